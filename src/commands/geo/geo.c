/* Adding places to a sorted set, and reading them by name. search.c finds them by area. */
#include "base/double.h"
#include "base/mem.h"
#include "commands/families.h"
#include "commands/geo/text.h"
#include "commands/restate.h"
#include "types/zset/zset.h"

enum { PLACE_ARGUMENTS = 3, FEW_PLACES = 64 };

typedef struct {
    unsigned options;
    bool counts_updates;
    const Str *places;
    size_t count;
} Addition;

/* Returns false for a syntax error. */
static bool parse_addition(const Str *argv, size_t argc, Addition *addition) {
    *addition = (Addition){0};
    size_t i = 2;
    for (; i < argc; i++) {
        if (str_is(argv[i], "nx")) addition->options |= ZSET_ONLY_NEW;
        else if (str_is(argv[i], "xx")) addition->options |= ZSET_ONLY_EXISTING;
        else if (str_is(argv[i], "ch")) addition->counts_updates = true;
        else break;
    }
    addition->places = argv + i;
    addition->count = (argc - i) / PLACE_ARGUMENTS;
    return i < argc && (argc - i) % PLACE_ARGUMENTS == 0 &&
           addition->options != (ZSET_ONLY_NEW | ZSET_ONLY_EXISTING);
}

static void add_places(Call *call, const Addition *addition, double *scores) {
    for (size_t i = 0; i < addition->count; i++) {
        GeoPoint point;
        if (!geo_parse_point(call, addition->places + i * PLACE_ARGUMENTS, &point)) return;
        scores[i] = geo_score(point);
    }
    Edit edit;
    if (!call_edit(call, 1, TYPE_ZSET, &edit)) return;
    int64_t added = 0, updated = 0;
    for (size_t i = 0; i < addition->count; i++) {
        Str name = addition->places[i * PLACE_ARGUMENTS + 2];
        ZsetOutcome outcome = zset_add(&edit.value, name, &scores[i], addition->options);
        added += outcome == ZSET_ADDED;
        updated += outcome == ZSET_UPDATED;
    }
    if (added || updated) {
        edit_commit(&edit, "zadd");
        restate_if_hexadecimal(call, (size_t)(addition->places - call->argv), PLACE_ARGUMENTS);
    }
    reply_integer(call->reply, added + (addition->counts_updates ? updated : 0));
}

/* GEOADD key [NX | XX] [CH] longitude latitude member ... */
static void geoadd(Call *call) {
    Addition addition;
    if (!parse_addition(call->argv, call->argc, &addition)) {
        call_syntax_error(call);
        return;
    }
    double few[FEW_PLACES], *scores = few;
    if (addition.count > FEW_PLACES) scores = mem_resize_array(NULL, addition.count, sizeof *few);
    add_places(call, &addition, scores);
    if (scores != few) mem_free(scores);
}

/* Loads the way to the last place, which is mostly the only one. */
static bool prefetch_addition(Prefetch *prefetch, const Str *argv, size_t argc) {
    GeoPoint point;
    if (prefetch->stage == 0 && double_parse(argv[argc - 3], &point.longitude) &&
        double_parse(argv[argc - 2], &point.latitude))
        zset_prefetch_place(prefetch, geo_score(point));
    return zset_prefetch_change(prefetch, argv[argc - 1]);
}

static bool prefetch_members(Prefetch *prefetch, const Str *argv, size_t argc) {
    return argc > 2 && dict_prefetch(prefetch, argv + 2, argc - 2, 1);
}

static bool prefetch_pair(Prefetch *prefetch, const Str *argv, UNUSED size_t argc) {
    return dict_prefetch(prefetch, argv + 2, 2, 1);
}

/* Replies with an item for each member that the command names. */
static void reply_for_members(Call *call, void (*for_point)(Reply *reply, GeoPoint point),
                              void (*for_missing)(Reply *reply)) {
    Value zset;
    if (!call_read(call, 1, TYPE_ZSET, &zset)) return;
    reply_array(call->reply, call->argc - 2);
    for (size_t first = 2; first < call->argc; first += FEW_PLACES) {
        double scores[FEW_PLACES];
        size_t count = MIN(call->argc - first, FEW_PLACES);
        zset_scores(&zset, call->argv + first, count, scores);
        for (size_t i = 0; i < count; i++) {
            if (isnan(scores[i])) for_missing(call->reply);
            else for_point(call->reply, geo_point(scores[i]));
        }
    }
}

/* GEOPOS key [member ...] */
static void geopos(Call *call) { reply_for_members(call, geo_reply_point, reply_null_array); }

static void reply_hash(Reply *reply, GeoPoint point) {
    char text[GEO_HASH_LEN];
    geo_hash(point, text);
    reply_bulk(reply, (Str){text, sizeof text});
}

/* GEOHASH key [member ...] */
static void geohash(Call *call) { reply_for_members(call, reply_hash, reply_null); }

/* GEODIST key member1 member2 [unit] */
static void geodist(Call *call) {
    if (call->argc > 5) {
        call_syntax_error(call);
        return;
    }
    double unit = 1, scores[2];
    Value zset;
    if (call->argc == 5 && !geo_parse_unit(call, call->argv[4], &unit)) return;
    if (!call_read(call, 1, TYPE_ZSET, &zset)) return;
    zset_scores(&zset, call->argv + 2, 2, scores);
    if (isnan(scores[0]) || isnan(scores[1])) reply_null(call->reply);
    else
        geo_reply_distance(call->reply,
                           geo_distance(geo_point(scores[0]), geo_point(scores[1])) / unit);
}

static const CommandRow rows[] = {
    {"geoadd", geoadd, -5, CMD_WRITE | CMD_DENYOOM, ACL_GEO, "3.2.0",
     "key [NX | XX] [CH] <longitude:double latitude:double member> ...",
     "Puts members of a sorted set at places on the Earth.", KEYS(KEY_AT(1, KEY_RW | KEY_UPDATE)),
     .prefetch = prefetch_addition, .prefetch_type = TYPE_ZSET},
    {"geopos", geopos, -2, CMD_READONLY, ACL_GEO, "3.2.0", "key [member ...]",
     "Tells where members are.", KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS)), .prefetch = prefetch_members,
     .prefetch_type = TYPE_ZSET},
    {"geohash", geohash, -2, CMD_READONLY, ACL_GEO, "3.2.0", "key [member ...]",
     "Tells where members are, as geohashes.", KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS)),
     .prefetch = prefetch_members, .prefetch_type = TYPE_ZSET},
    {"geodist", geodist, -4, CMD_READONLY, ACL_GEO, "3.2.0",
     "key member1 member2 [" GEO_UNIT_SYNTAX "]", "Tells how far apart two members are.",
     KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS)), .prefetch = prefetch_pair, .prefetch_type = TYPE_ZSET},
};

void geo_commands_register(void) { command_register("geo", rows, COUNT_OF(rows)); }
