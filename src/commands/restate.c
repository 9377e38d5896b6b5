/* Stating a command's outcome in the effect stream. */
#include "commands/restate.h"

#include "base/double.h"
#include "base/number.h"
#include "types/list/list.h"
#include "types/zset/zset.h"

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

static bool has_hexadecimal(const Call *call, size_t first, size_t width) {
    for (const Str *group = call->argv + first; group < call->argv + call->argc; group += width)
        for (size_t i = 0; i + 1 < width; i++)
            if (double_is_hexadecimal(group[i])) return true;
    return false;
}

void restate_if_hexadecimal(Call *call, size_t first, size_t width) {
    if (LIKELY(!has_hexadecimal(call, first, width)) || !call_own_effects(call)) return;
    effects_begin(call->db, call->argc);
    effects_word(str_from(call->command->row.name));
    for (size_t i = 1; i < call->argc; i++) {
        char digits[DOUBLE_MAX_LEN];
        double number;
        bool is_number = i >= first && (i - first + 1) % width != 0;
        if (is_number && double_parse(call->argv[i], &number))
            effects_word((Str){digits, double_format(digits, number)});
        else effects_word(call->argv[i]);
    }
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
