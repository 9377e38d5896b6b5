/* The files of data commands, in the order in which the manual lists them. Each has a function that
 * adds its rows to the command table. */
#pragma once

// clang-format off
#define COMMAND_FILES(X) \
    X(string) X(assign) X(counter) X(lcs) \
    X(bitfield) X(bitmap) \
    X(list) X(list_pop) X(list_search) \
    X(set) X(set_algebra) \
    X(hash) X(hash_listing) X(hash_expire) \
    X(zset) X(zset_range) X(zset_pop) X(zset_algebra) X(zset_browse) \
    X(stream) X(stream_add) X(stream_range) X(stream_follow) X(stream_delete) \
    X(stream_group) X(stream_pending) X(stream_claim) X(stream_info) \
    X(hyperloglog) \
    X(geo) X(geo_search) \
    X(key) X(restore) X(expire) X(object) X(sort) X(scan) X(database) X(memory) \
    X(save)
// clang-format on

#define AS_DECLARATION(file) void file##_commands_register(void);
COMMAND_FILES(AS_DECLARATION)
