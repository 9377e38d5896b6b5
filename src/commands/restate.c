/* Stating a command's outcome in the effect stream. */
#include "commands/restate.h"

#include "base/double.h"
#include "base/number.h"
#include "types/list.h"
#include "types/zset.h"

enum { SPREAD_WORDS = 1024 };

void restate_spread(Spread *spread, Str word) {
    if (spread->room == 0) {
        spread->room = MIN(spread->left, SPREAD_WORDS);
        spread->left -= spread->room;
        effects_begin(spread->entry->db, 2 + spread->room);
        effects_word(spread->name);
        effects_word(spread->entry->key.name);
    }
    spread->room--;
    effects_word(word);
}

static void restate_string(const Entry *entry) {
    Str key = entry->key.name, value = record_string(entry->record);
    Deadline deadline = record_deadline(entry->record);
    char digits[NUMBER_MAX_LEN];
    if (deadline == NO_DEADLINE) EFFECT(entry->db, STR("SET"), key, value);
    else
        EFFECT(entry->db, STR("SET"), key, value, STR("PXAT"),
               (Str){digits, number_format(digits, (int64_t)deadline)});
}

static void restate_list(const Entry *entry) {
    Value list = record_value(entry->record);
    Spread spread = {entry, STR("RPUSH"), .left = list_count(&list)};
    Str items[64];
    for (size_t start = 0, all = spread.left, count; start < all; start += count) {
        count = MIN(all - start, COUNT_OF(items));
        list_read(&list, start, count, items);
        for (size_t i = 0; i < count; i++) restate_spread(&spread, items[i]);
    }
}

static void restate_zset(const Entry *entry) {
    Value zset = record_value(entry->record);
    Spread spread = {entry, STR("ZADD"), .left = 2 * zset_count(&zset)};
    ZsetReader reader;
    zset_read(&reader, &zset, 0, zset_count(&zset), 0);
    for (ZsetItem item; zset_next(&reader, &item);) {
        char score[DOUBLE_MAX_LEN];
        restate_spread(&spread, (Str){score, double_format(score, item.score)});
        restate_spread(&spread, item.name);
    }
}

void restate_key(const Entry *entry) {
    const Record *record = entry->record;
    if (record && record_type(record) == TYPE_STRING) {
        restate_string(entry);
        return;
    }
    EFFECT(entry->db, STR("DEL"), entry->key.name);
    if (!record) return;
    ASSERT(record_type(record) == TYPE_LIST || record_type(record) == TYPE_ZSET);
    (record_type(record) == TYPE_LIST ? restate_list : restate_zset)(entry);
}

static void restate_with_number(const Entry *entry, Str name, uint64_t number) {
    char digits[NUMBER_MAX_LEN];
    EFFECT(entry->db, name, entry->key.name, (Str){digits, number_format(digits, (int64_t)number)});
}

void restate_deadline(const Entry *entry) {
    Deadline deadline = entry_deadline(entry);
    if (deadline != NO_DEADLINE) restate_with_number(entry, STR("PEXPIREAT"), deadline);
    else EFFECT(entry->db, entry->record ? STR("PERSIST") : STR("DEL"), entry->key.name);
}

void restate_pop(const Entry *entry, Str name, size_t count) {
    if (count == 1) EFFECT(entry->db, name, entry->key.name);
    else restate_with_number(entry, name, count);
}
