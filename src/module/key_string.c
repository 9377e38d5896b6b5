/* Keys that hold strings.
 *
 * StringDMA gives out a pointer. A long string lies in a block that never moves. A short one lies
 * in its record, so a reader gets a copy, and a writer holds compaction off until it closes the
 * key. */
#include "module/key.h"
#include "module/parts.h"
#include "store/hold.h"
#include "store/store.h"

enum { TRUNCATE_MAX_BYTES = 512 * MIB };

static bool holds_other_type(const Record *record) {
    return record && record_type(record) != TYPE_STRING;
}

static int string_set(RedisModuleKey *key, RedisModuleString *value) {
    if (!key || !key_is_writable(key) || key_iterator(key, TYPE_STREAM)) return REDISMODULE_ERR;
    Entry entry = key_entry(key);
    /* In Redis the key is deleted and made anew, which shows only to those who watch. */
    if (entry.record && gate_is_watched()) entry_delete(&entry);
    entry_set_string(&entry, module_string_str(value), NO_DEADLINE);
    key_note_change(key);
    return REDISMODULE_OK;
}

static char *lend_to_write(RedisModuleKey *key, size_t len) {
    Entry entry = key_entry(key);
    char *bytes = entry_edit_string(&entry, len);
    if (!key->lent_bytes) store_pin(true);
    key->lent_bytes = bytes;
    key_note_loan(key);
    key_note_change(key);
    return bytes;
}

/* The copy has a terminator, as Redis's strings do, and stays in place while its length does. */
static char *lend_to_read(RedisModuleKey *key, const Record *record) {
    Str string = record_string(record);
    if (hold_is_possible(record) || string.ptr == key->lent_bytes) return (char *)string.ptr;
    key->copy.len = 0;
    buf_reserve(&key->copy, string.len + 1);
    buf_append(&key->copy, string);
    return (char *)buf_cstr(&key->copy);
}

static char *string_dma(RedisModuleKey *key, size_t *len, int mode) {
    const Record *record = key_record(key);
    if (holds_other_type(record)) return NULL;
    *len = record ? record_string(record).len : 0;
    if (!record) return (char *)"";
    return mode & REDISMODULE_WRITE ? lend_to_write(key, *len) : lend_to_read(key, record);
}

static void resume(RedisModuleKey *key, UNUSED void *context) {
    const Record *record = key->lent_bytes ? key_record(key) : NULL;
    if (!record || holds_other_type(record) || record_string(record).ptr != key->lent_bytes) return;
    Entry entry = key_entry(key);
    entry_edit_string(&entry, record_string(record).len);
}

void key_resume_all(void) {
    if (UNLIKELY(store_is_pinned())) key_visit_lent(resume, NULL);
}

static int string_truncate(RedisModuleKey *key, size_t len) {
    const Record *record = key_record(key);
    if (!key || !key_is_writable(key) || holds_other_type(record) || len > TRUNCATE_MAX_BYTES)
        return REDISMODULE_ERR;
    size_t old_len = record ? record_string(record).len : 0;
    if (len == old_len) return REDISMODULE_OK;
    Entry entry = key_entry(key);
    if (len > old_len) entry_edit_range(&entry, old_len, len);
    else entry_shorten_string(&entry, len);
    key_note_change(key);
    return REDISMODULE_OK;
}

void module_register_string_keys(void) {
    static const ApiRow rows[] = {
        API(StringSet, string_set),
        API(StringDMA, string_dma),
        API(StringTruncate, string_truncate),
    };
    api_register(rows, COUNT_OF(rows));
}
