/* Keys that hold streams. An iterator keeps the range of ids that it has still to give, and a copy
 * of its current entry, so the stream may change under it. */
#include <errno.h>

#include "base/mem.h"
#include "commands/stream/trim.h"
#include "module/key/key.h"
#include "module/parts.h"

static StreamId id_of(const RedisModuleStreamID *id) { return (StreamId){id->ms, id->seq}; }

static void give_id(RedisModuleStreamID *out, StreamId id) {
    if (out) *out = (RedisModuleStreamID){id.ms, id.seq};
}

/* ---- Changing ---- */

/* Returns an errno, or 0. */
static int append(RedisModuleKey *key, const Stream *old, StreamId id, const Str *fields,
                  size_t pairs) {
    StreamId last = old ? old->last_id : ID_MIN;
    if (id_equal(last, ID_MAX)) return EFBIG;
    if (!id_less(last, id)) return EDOM;
    if (!stream_can_hold(fields, pairs)) return ERANGE;
    Edit edit;
    key_edit(key, TYPE_STREAM, &edit);
    if (!old) value_promote(&edit.value, &stream_create()->large);
    stream_append(as_stream(&edit.value), id, fields, pairs);
    key_commit(key, &edit);
    return 0;
}

static int add(RedisModuleKey *key, int flags, RedisModuleStreamID *given, RedisModuleString **argv,
               long pairs) {
    bool is_automatic = flags == REDISMODULE_STREAM_ADD_AUTOID;
    if (pairs < 0 || (pairs > 0 && !argv) || !(is_automatic || (flags == 0 && given)))
        return api_fail(EINVAL);
    Value value;
    if (!key_view(key, TYPE_STREAM, REDISMODULE_WRITE | KEY_MAY_BE_MISSING, &value))
        return REDISMODULE_ERR;
    const Stream *stream = as_stream(&value);
    StreamId id = is_automatic ? id_following(stream ? stream->last_id : ID_MIN, clock_now_ms())
                               : id_of(given);
    Str *fields = module_string_views(argv, 2 * (size_t)pairs);
    int error = append(key, stream, id, fields, (size_t)pairs);
    mem_free(fields);
    if (error) return api_fail(error);
    give_id(given, id);
    return REDISMODULE_OK;
}

static int remove_entry(RedisModuleKey *key, StreamId id) {
    Edit edit;
    key_edit(key, TYPE_STREAM, &edit);
    if (!stream_delete(as_stream(&edit.value), id)) return api_fail(ENOENT);
    key_commit(key, &edit);
    return REDISMODULE_OK;
}

static int delete_entry(RedisModuleKey *key, RedisModuleStreamID *id) {
    if (!id) return api_fail(EINVAL);
    if (!key_view(key, TYPE_STREAM, REDISMODULE_WRITE, &(Value){0})) return REDISMODULE_ERR;
    return key_iterator(key, TYPE_STREAM) ? api_fail(EBADF) : remove_entry(key, id_of(id));
}

/* A `trim` of no kind stands for bad arguments. */
static long long trim_stream(RedisModuleKey *key, int flags, Trim trim) {
    Edit edit;
    if (!trim.kind || flags & ~REDISMODULE_STREAM_TRIM_APPROX) return errno = EINVAL, -1;
    if (!key_view(key, TYPE_STREAM, REDISMODULE_WRITE, &edit.value)) return -1;
    trim.is_approximate = flags;
    if (trim.is_approximate) trim.limit = trim_default_limit();
    key_edit(key, TYPE_STREAM, &edit);
    uint64_t count = stream_trim(as_stream(&edit.value), &trim);
    if (count > 0) key_commit(key, &edit);
    return (long long)count;
}

static long long trim_by_length(RedisModuleKey *key, int flags, long long length) {
    return trim_stream(key, flags,
                       (Trim){length < 0 ? TRIM_NONE : TRIM_TO_LENGTH, .max_length = length});
}

static long long trim_by_id(RedisModuleKey *key, int flags, RedisModuleStreamID *id) {
    return trim_stream(key, flags, id ? (Trim){TRIM_TO_ID, .min_id = id_of(id)} : (Trim){0});
}

/* ---- Iterating ---- */

typedef struct {
    KeyIterator base; /* its text is the current entry's names and values, packed */
    IdRange rest;
    bool goes_backward, is_done;
    StreamId current; /* zero if there is none */
    Str unread;       /* of the text */
} Iterator;

static int start(RedisModuleKey *key, int flags, RedisModuleStreamID *first,
                 RedisModuleStreamID *last) {
    if (flags & ~(REDISMODULE_STREAM_ITERATOR_EXCLUSIVE | REDISMODULE_STREAM_ITERATOR_REVERSE))
        return api_fail(EINVAL);
    if (!key_view(key, TYPE_STREAM, 0, &(Value){0})) return REDISMODULE_ERR;
    if (key_iterator(key, TYPE_STREAM)) return api_fail(EBADF);
    IdRange range = {first ? id_of(first) : ID_MIN, last ? id_of(last) : ID_MAX};
    if (flags & REDISMODULE_STREAM_ITERATOR_EXCLUSIVE) {
        if (id_equal(range.first, ID_MAX) || id_is_zero(range.last)) return api_fail(EDOM);
        if (first) range.first = id_after(range.first);
        if (last) range.last = id_before(range.last);
    }
    Iterator *iterator = key_begin_iteration(key, TYPE_STREAM, sizeof *iterator);
    iterator->rest = range;
    iterator->goes_backward = flags & REDISMODULE_STREAM_ITERATOR_REVERSE;
    iterator->is_done = id_less(range.last, range.first);
    return REDISMODULE_OK;
}

/* A failure sets errno. */
static Iterator *find_iterator(const RedisModuleKey *key, int needs, Value *stream) {
    if (!key_view(key, TYPE_STREAM, needs, stream)) return NULL;
    Iterator *iterator = key_iterator(key, TYPE_STREAM);
    if (!iterator) errno = EBADF;
    return iterator;
}

static int stop(RedisModuleKey *key) {
    if (!find_iterator(key, 0, &(Value){0})) return REDISMODULE_ERR;
    key_end_iteration(key);
    return REDISMODULE_OK;
}

static void leave_entry(Iterator *iterator) {
    iterator->current = ID_MIN;
    iterator->unread.len = iterator->base.text.len = 0;
}

static void enter_entry(Iterator *iterator, StreamEntry entry) {
    Buf *text = &iterator->base.text;
    for (size_t i = 0; i < entry.pairs; i++) {
        packed_append_str(text, packed_take_str(&entry.names));
        packed_append_str(text, packed_take_str(&entry.values));
    }
    iterator->unread = buf_str(text);
    iterator->current = entry.id;
    IdRange *rest = &iterator->rest;
    iterator->is_done = id_equal(entry.id, iterator->goes_backward ? rest->first : rest->last);
    if (iterator->goes_backward) rest->last = id_before(entry.id);
    else rest->first = id_after(entry.id);
}

static int next_id(RedisModuleKey *key, RedisModuleStreamID *id, long *pairs) {
    Value value;
    Iterator *iterator = find_iterator(key, 0, &value);
    if (!iterator) return REDISMODULE_ERR;
    leave_entry(iterator);
    if (iterator->is_done) return api_fail(ENOENT);
    StreamReader reader;
    (iterator->goes_backward ? stream_read_backward : stream_read)(&reader, as_stream(&value),
                                                                   iterator->rest, 1);
    if (reader.left == 0) return api_fail(ENOENT);
    StreamEntry entry = stream_next(&reader);
    enter_entry(iterator, entry);
    give_id(id, entry.id);
    if (pairs) *pairs = (long)entry.pairs;
    return REDISMODULE_OK;
}

static void give_text(RedisModuleKey *key, Str *unread, RedisModuleString **out) {
    Str text = packed_shift_str(unread);
    if (out) *out = module_string_create(key->ctx, text);
}

static int next_field(RedisModuleKey *key, RedisModuleString **name, RedisModuleString **value) {
    Iterator *iterator = find_iterator(key, 0, &(Value){0});
    if (!iterator) return REDISMODULE_ERR;
    if (iterator->unread.len == 0) return api_fail(ENOENT);
    give_text(key, &iterator->unread, name);
    give_text(key, &iterator->unread, value);
    return REDISMODULE_OK;
}

static int delete_current(RedisModuleKey *key) {
    Iterator *iterator = find_iterator(key, REDISMODULE_WRITE, &(Value){0});
    if (!iterator) return REDISMODULE_ERR;
    StreamId id = iterator->current;
    leave_entry(iterator);
    return remove_entry(key, id);
}

void module_register_stream_keys(void) {
    static const ApiRow rows[] = {
        API(StreamAdd, add),
        API(StreamDelete, delete_entry),
        API(StreamTrimByLength, trim_by_length),
        API(StreamTrimByID, trim_by_id),
        API(StreamIteratorStart, start),
        API(StreamIteratorStop, stop),
        API(StreamIteratorNextID, next_id),
        API(StreamIteratorNextField, next_field),
        API(StreamIteratorDelete, delete_current),
    };
    api_register(rows, COUNT_OF(rows));
}
