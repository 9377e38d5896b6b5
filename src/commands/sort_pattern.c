/* Reading SORT's patterns, and looking up the keys that they name, many at a time so that the cache
 * misses overlap. */
#include "commands/sort_pattern.h"

#include "types/hash/hash.h"

enum { BATCH_KEYS = 32, BATCH_NAME_BYTES = 64 * KIB };

/* As in Redis, the marks are sought only before any NUL. */
SortPattern sort_pattern_parse(Str text) {
    Str marks = {text.ptr, strnlen(text.ptr, text.len)};
    if (str_equal(marks, STR("#"))) return (SortPattern){.kind = PATTERN_ITEM};
    const char *star = memchr(marks.ptr, '*', marks.len);
    if (!star) return (SortPattern){.kind = PATTERN_NOTHING};

    size_t before = (size_t)(star - text.ptr);
    SortPattern pattern = {PATTERN_KEY, str_head(text, before), str_skip(text, before + 1), {0}};
    marks = str_skip(marks, before + 1);
    const char *arrow = memmem(marks.ptr, marks.len, "->", 2);
    if (arrow && arrow + 2 < marks.ptr + marks.len) {
        pattern.field = str_skip(pattern.suffix, (size_t)(arrow + 2 - marks.ptr));
        pattern.suffix.len = (size_t)(arrow - marks.ptr);
    }
    return pattern;
}

typedef struct {
    Db *db;
    Buf names; /* of the keys, end to end */
    size_t count;
    struct {
        Key key; /* its name's `ptr` is set last, since `names` may move */
        Str field;
        Str *result;
    } lookups[BATCH_KEYS];
    TablePrefetch prefetches[BATCH_KEYS];
} Batch;

static Str value_in(const Record *record, Str field) {
    Str value = {0};
    if (!record || record_type(record) != (field.len ? TYPE_HASH : TYPE_STRING)) return value;
    if (!field.len) return record_string(record);
    Value hash = record_value(record);
    return hash_get(&hash, field, &value) ? value : (Str){0};
}

static void batch_finish(Batch *batch) {
    db_prefetch_finish(batch->prefetches, batch->count);
    const char *name = batch->names.ptr;
    for (size_t i = 0; i < batch->count; i++) {
        Key key = {{name, batch->lookups[i].key.name.len}, batch->lookups[i].key.hash};
        *batch->lookups[i].result = value_in(db_read(batch->db, key), batch->lookups[i].field);
        name += key.name.len;
    }
    batch->count = batch->names.len = 0;
}

static void batch_add(Batch *batch, const SortPattern *pattern, Str item, Str *result) {
    size_t len = pattern->prefix.len + item.len + pattern->suffix.len;
    char *name = buf_reserve(&batch->names, len + 1);
    str_copy(name, pattern->prefix);
    str_copy(name + pattern->prefix.len, item);
    str_copy(name + pattern->prefix.len + item.len, pattern->suffix);
    batch->names.len += len;
    Key key = db_key((Str){name, len});
    batch->prefetches[batch->count] = db_prefetch_start(batch->db, key.hash);
    batch->lookups[batch->count].key = key;
    batch->lookups[batch->count].field = pattern->field;
    batch->lookups[batch->count++].result = result;
    if (batch->count == BATCH_KEYS || batch->names.len >= BATCH_NAME_BYTES) batch_finish(batch);
}

void sort_pattern_follow(Db *db, const SortPattern *patterns, size_t pattern_count,
                         const Str *items, size_t item_count, Str *results) {
    Batch batch;
    batch.db = db;
    batch.names = (Buf){0};
    batch.count = 0;
    for (const Str *item = items; item < items + item_count; item++) {
        for (const SortPattern *pattern = patterns; pattern < patterns + pattern_count; pattern++) {
            if (pattern->kind == PATTERN_KEY) batch_add(&batch, pattern, *item, results++);
            else *results++ = pattern->kind == PATTERN_ITEM ? *item : (Str){0};
        }
    }
    batch_finish(&batch);
    buf_free(&batch.names);
}
