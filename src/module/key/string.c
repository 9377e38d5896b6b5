/* Keys that hold strings.
 *
 * StringDMA gives out a pointer, which must outlast compaction, and after whose bytes modules
 * expect a terminator. A long string lies in a block that never moves. A short one lies in its
 * record, so a reader gets a copy, and for a writer it is moved to such a block. */
#include "event/news.h"
#include "module/key/key.h"
#include "module/parts.h"
#include "store/hold.h"

enum { TRUNCATE_MAX_BYTES = 512 * MIB };

static bool has_lent_to_write; /* and some such handle may still be open */

static bool holds_other_type(const Record *record) {
    return record && record_type(record) != TYPE_STRING;
}

static int string_set(RedisModuleKey *key, RedisModuleString *value) {
    if (!key || !key_is_writable(key) || key_iterator(key, TYPE_STREAM)) return REDISMODULE_ERR;
    Entry entry = key_entry(key);
    /* In Redis the key is deleted and made anew, which shows only to those who watch. */
    if (entry.record && (gate_is_watched() || news_listeners[NEWS_KEY_LEAVING]))
        entry_delete(&entry);
    entry_set_string(&entry, module_string_str(value), NO_DEADLINE);
    key_note_change(key);
    return REDISMODULE_OK;
}

static char *lend_to_write(RedisModuleKey *key) {
    Entry entry = key_entry(key);
    key->lent_bytes = entry_lend_string(&entry, true);
    has_lent_to_write = true;
    key_note_loan(key);
    key_note_change(key);
    return key->lent_bytes;
}

/* A copy stays in place for as long as the string keeps its length. */
static char *lend_to_read(RedisModuleKey *key, const Record *record) {
    if (hold_is_possible(record))
        return entry_lend_string(&(Entry){key->db, key->key, (Record *)record}, false);
    Str string = record_string(record);
    char *copy = string.len < sizeof key->short_copy ? key->short_copy
                                                     : buf_reserve(&key->copy, string.len + 1);
    str_copy(copy, string);
    copy[string.len] = '\0';
    return copy;
}

static char *string_dma(RedisModuleKey *key, size_t *len, int mode) {
    const Record *record = key_record(key);
    if (holds_other_type(record)) return NULL;
    *len = record ? record_string(record).len : 0;
    if (!record) return (char *)"";
    if (!(mode & REDISMODULE_WRITE)) return lend_to_read(key, record);
    return keyspace_events_is_intruded() ? NULL : lend_to_write(key);
}

static void resume(RedisModuleKey *key, UNUSED void *context) {
    const Record *record = key->lent_bytes ? key_record(key) : NULL;
    if (!record || holds_other_type(record) || record_string(record).ptr != key->lent_bytes) return;
    has_lent_to_write = true;
    Entry entry = key_entry(key);
    entry_lend_string(&entry, true);
}

void key_resume_all(void) {
    if (LIKELY(!has_lent_to_write)) return;
    has_lent_to_write = false;
    key_visit_lent(resume, NULL);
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
