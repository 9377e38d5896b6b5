/* A member is one heap block:
 *
 *   name [deadline:8] [value]
 *
 * The name, and a value whose length is not fixed, is a text: one byte of length and the bytes; or
 * LONG, two bytes of length and the bytes; or APART, and where the bytes are. The top bit of the
 * name's first byte says whether there is a deadline. */
#include "types/dict.h"

#include "base/buf.h"
#include "base/heap.h"
#include "base/mem.h"

enum { TIMED = 0x80, TEXT_LONG = 0x7e, TEXT_APART = 0x7f, INLINE_MAX = 8 * KIB };

enum { SAVE_STEP_BYTES = 128 * KIB };

typedef struct DictSave {
    DictSink *sink;
    void *context;
    uint64_t from;
    bool is_walked;
    Dict *handled; /* names ahead of the walk that have been given out, or are new */
    size_t step_bytes;
    Buf late; /* pointers to members behind the walk that were too much for their step */
} DictSave;

static size_t saves_bytes;

/* ---- Members ---- */

static size_t text_size(Str text) {
    return 1 + (text.len < TEXT_LONG     ? text.len
                : text.len <= INLINE_MAX ? 2 + text.len
                                         : sizeof text);
}

ALWAYS_INLINE Str text_read(const char *at) {
    Str text = {at + 1, (uint8_t)*at & ~TIMED};
    if (LIKELY(text.len < TEXT_LONG)) return text;
    if (text.len == TEXT_LONG) return (Str){at + 3, (uint8_t)at[1] | (size_t)(uint8_t)at[2] << 8};
    memcpy(&text, at + 1, sizeof text);
    return text;
}

static char *text_write(char *at, Str text) {
    if (LIKELY(text.len < TEXT_LONG)) {
        *at = (char)text.len;
        str_copy(at + 1, text);
    } else if (text.len <= INLINE_MAX) {
        memcpy(at, (uint8_t[]){TEXT_LONG, (uint8_t)text.len, (uint8_t)(text.len >> 8)}, 3);
        memcpy(at + 3, text.ptr, text.len);
    } else {
        *at = TEXT_APART;
        text.ptr = memcpy(heap_alloc_pinned(text.len), text.ptr, text.len);
        memcpy(at + 1, &text, sizeof text);
    }
    return at + text_size(text);
}

static size_t apart_size(Str text) { return text.len > INLINE_MAX ? text.len : 0; }

static bool is_timed(const Member *member) { return *(const uint8_t *)member & TIMED; }

Str member_name(const Member *member) { return text_read((const char *)member); }

static char *after_name(const Member *member) {
    return (char *)member + text_size(member_name(member));
}

Deadline member_deadline(const Member *member) {
    return is_timed(member) ? load_u64(after_name(member)) : NO_DEADLINE;
}

Str dict_value(const Dict *dict, const Member *member) {
    const char *at = after_name(member) + (is_timed(member) ? sizeof(Deadline) : 0);
    return dict->value_len == DICT_ANY_VALUE ? text_read(at) : (Str){at, (size_t)dict->value_len};
}

static size_t member_size(const Dict *dict, Str name, Str value, bool timed) {
    return text_size(name) + (timed ? sizeof(Deadline) : 0) +
           (dict->value_len == DICT_ANY_VALUE ? text_size(value) : value.len);
}

static Member *member_create(Dict *dict, Str name, Str value, Deadline deadline) {
    DEBUG_ASSERT(dict->value_len == DICT_ANY_VALUE || value.len == (size_t)dict->value_len);
    size_t size = member_size(dict, name, value, deadline != NO_DEADLINE);
    char *start = heap_alloc(size), *at = text_write(start, name);
    if (deadline != NO_DEADLINE) {
        *(uint8_t *)start |= TIMED;
        memcpy(at, &deadline, sizeof deadline);
        at += sizeof deadline;
        dict->timed_count++;
    }
    if (dict->value_len == DICT_ANY_VALUE) text_write(at, value);
    else str_copy(at, value);
    dict->member_bytes += size + apart_size(name) + apart_size(value);
    return (Member *)start;
}

static void member_free(void *member, void *context) {
    Dict *dict = context;
    Str name = member_name(member), value = dict_value(dict, member);
    size_t size = member_size(dict, name, value, is_timed(member));
    if (UNLIKELY(apart_size(name))) heap_free_pinned((char *)name.ptr);
    if (UNLIKELY(apart_size(value))) heap_free_pinned((char *)value.ptr);
    dict->member_bytes -= size + apart_size(name) + apart_size(value);
    dict->timed_count -= is_timed(member);
    heap_free(member, size);
}

static Str item_name(const void *item) { return member_name(item); }

static uint64_t item_hash(const void *item) { return hash_bytes(member_name(item)); }

static Deadline item_deadline(const void *item) { return member_deadline(item); }

/* ---- Saving ---- */

static void give(const Dict *dict, const Member *member) {
    DictSave *save = dict->save;
    Str name = member_name(member), value = dict_value(dict, member);
    save->step_bytes += name.len + value.len;
    save->sink(name, value, member_deadline(member), save->context);
}

static const Member **late_members(const DictSave *save) { return (const Member **)save->late.ptr; }

static size_t late_count(const DictSave *save) { return save->late.len / sizeof(Member *); }

static void give_late(const Dict *dict, size_t index) {
    DictSave *save = dict->save;
    give(dict, late_members(save)[index]);
    late_members(save)[index] = late_members(save)[late_count(save) - 1];
    save->late.len -= sizeof(Member *);
}

/* `member` is NULL for one that is about to be added. */
// NOLINTNEXTLINE(misc-no-recursion): `handled` is never being saved itself
static NOINLINE void save_before_change(Dict *dict, Key name, const Member *member) {
    DictSave *save = dict->save;
    if (save->is_walked || name.hash < save->from) {
        for (size_t i = 0; member && i < late_count(save); i++)
            if (late_members(save)[i] == member) give_late(dict, i);
    } else if (!dict_find(save->handled, name)) {
        if (member) give(dict, member);
        saves_bytes -= dict_memory(save->handled);
        dict_add(save->handled, name, STR(""), NO_DEADLINE);
        saves_bytes += dict_memory(save->handled);
    }
}

static void give_unless_handled(void *member, void *context) {
    const Dict *dict = context, *handled = dict->save->handled;
    if (dict_count(handled) > 0 && dict_find(handled, key_named(member_name(member)))) return;
    if (LIKELY(dict->save->step_bytes < SAVE_STEP_BYTES)) give(dict, member);
    else buf_append(&dict->save->late, (Str){(char *)&member, sizeof member});
}

void dict_save_begin(Dict *dict, DictSink *sink, void *context) {
    ASSERT(!dict->save);
    dict->save = mem_alloc(sizeof *dict->save);
    *dict->save = (DictSave){.sink = sink, .context = context, .handled = dict_create(0)};
    saves_bytes += dict_memory(dict->save->handled);
}

bool dict_save_step(Dict *dict) {
    DictSave *save = dict->save;
    save->step_bytes = 0;
    if (late_count(save) == 0 && !save->is_walked)
        save->is_walked = !table_walk(&dict->table, &save->from, give_unless_handled, dict);
    while (late_count(save) > 0 && save->step_bytes < SAVE_STEP_BYTES) give_late(dict, 0);
    if (late_count(save) > 0 || !save->is_walked) return true;
    dict_save_cancel(dict);
    return false;
}

void dict_save_cancel(Dict *dict) {
    saves_bytes -= dict_memory(dict->save->handled);
    large_free(&dict->save->handled->large);
    buf_free(&dict->save->late);
    mem_free(dict->save);
    dict->save = NULL;
}

size_t dict_saves_memory(void) { return saves_bytes; }

bool dict_is_pinned(const Dict *dict) { return dict->save && late_count(dict->save) > 0; }

/* ---- Lookup and change ---- */

FLATTEN const Member *dict_find(const Dict *dict, Key name) {
    return table_find(&dict->table, name.hash, name.name, item_name);
}

// NOLINTNEXTLINE(misc-no-recursion): as above
const Member *dict_add(Dict *dict, Key name, Str value, Deadline deadline) {
    if (UNLIKELY(dict->save)) save_before_change(dict, name, NULL);
    Member *member = member_create(dict, name.name, value, deadline);
    table_insert(&dict->table, name.hash, member, deadline);
    return member;
}

const Member *dict_update(Dict *dict, uint64_t hash, const Member *member, Str value,
                          Deadline deadline) {
    if (UNLIKELY(dict->save)) save_before_change(dict, (Key){member_name(member), hash}, member);
    Str old = dict_value(dict, member);
    Deadline old_deadline = member_deadline(member);
    if (value.len == old.len && is_timed(member) == (deadline != NO_DEADLINE)) {
        if (value.ptr != old.ptr) str_copy((char *)old.ptr, value);
        if (is_timed(member)) memcpy(after_name(member), &deadline, sizeof deadline);
    } else {
        Member *replacement = member_create(dict, member_name(member), value, deadline);
        table_replace(&dict->table, hash, member, replacement);
        member_free((void *)member, dict);
        member = replacement;
    }
    if (deadline < old_deadline) table_advance_deadline(&dict->table, hash, member, deadline);
    return member;
}

void dict_remove(Dict *dict, uint64_t hash, const Member *member) {
    if (UNLIKELY(dict->save)) save_before_change(dict, (Key){member_name(member), hash}, member);
    table_remove(&dict->table, hash, member);
    member_free((void *)member, dict);
}

/* ---- Many members ---- */

ALWAYS_INLINE void load_entry(DictLoad *load, TableEntry entry) {
    ASSERT(load->count < load->capacity);
    load->entries[load->count++] = entry;
}

static void load_member(void *member, void *load) {
    load_entry(load, (TableEntry){member, item_hash(member), item_deadline(member)});
}

void dict_load_begin(DictLoad *load, Dict *dict, size_t most) {
    ASSERT(!dict->save);
    *load = (DictLoad){dict, mem_resize_array(NULL, most + 1, sizeof(TableEntry)), 0, most};
    for (uint64_t from = 0; table_dismantle(&dict->table, &from, load_member, load);) continue;
}

void dict_load(DictLoad *load, Str name, Str value, Deadline deadline) {
    Member *member = member_create(load->dict, name, value, deadline);
    load_entry(load, (TableEntry){member, hash_bytes(name), deadline});
}

void dict_load_end(DictLoad *load) {
    table_fill(&load->dict->table, load->entries, load->count);
    mem_free(load->entries);
}

void dict_visit(const Dict *dict, TableVisitor *visit, void *context) {
    for (uint64_t from = 0; table_walk(&dict->table, &from, visit, context);) continue;
}

static const void *prefetch_member(TablePrefetch *probe) {
    const char *member = probe->bucket ? table_prefetch_step(probe) : NULL;
    if (member) table_prefetch_item(member);
    return member;
}

FLATTEN bool dict_prefetch(Prefetch *prefetch, const Str *names, size_t count, size_t step) {
    enum { HASH, FIND, FIND_SPILLED };
    const Table *table = &CONTAINER_OF(prefetch->large, Dict, large)->table;
    bool has_more = false;
    for (size_t i = 0; i < MIN(count, DICT_PREFETCH_NAMES); i++) {
        if (prefetch->stage == HASH) prefetch->words[i] = hash_bytes(names[i * step]);
        else if (prefetch->pointers[i]) continue;
        TablePrefetch probe = table_prefetch(table, prefetch->words[i]);
        for (unsigned stage = FIND; stage <= prefetch->stage && !prefetch->pointers[i]; stage++)
            prefetch->pointers[i] = prefetch_member(&probe);
        has_more |= probe.bucket != NULL;
    }
    return has_more && prefetch->stage < FIND_SPILLED;
}

void dict_prefetch_many(const Dict *dict, const Key *names, size_t count) {
    TablePrefetch probes[DICT_PREFETCH_MANY];
    count = MIN(count, DICT_PREFETCH_MANY);
    for (size_t i = 0; i < count; i++) probes[i] = table_prefetch(&dict->table, names[i].hash);
    for (size_t i = 0; i < count; i++) table_guess(probes[i]);
}

/* Whether a name is there is unpredictable, so each pass gathers bits for the next to go through.
 */
FLATTEN uint32_t dict_find_many(const Dict *dict, const Str *names, size_t count,
                                const Member **members) {
    TablePrefetch probes[DICT_PREFETCH_MANY];
    uint32_t likely = 0, open = 0, found = 0;
    for (size_t i = 0; i < count; i++)
        probes[i] = table_prefetch(&dict->table, hash_bytes(names[i]));
    for (size_t i = 0; i < count; i++) {
        TableGuess guess = table_guess(probes[i]);
        members[i] = guess.item;
        likely |= (uint32_t)guess.is_likely << i;
        open |= (uint32_t)guess.may_be_other << i;
    }
    for (; likely; likely &= likely - 1) {
        int i = __builtin_ctz(likely);
        found |= (uint32_t)str_equal_short(member_name(members[i]), names[i]) << i;
    }
    for (open &= ~found; open; open &= open - 1) {
        int i = __builtin_ctz(open);
        members[i] = dict_find(dict, (Key){names[i], probes[i].hash});
        found |= (uint32_t)(members[i] != NULL) << i;
    }
    return found;
}

/* ---- The whole ---- */

void dict_init(Dict *dict, int value_len) {
    static const TableKind kind = {item_hash, item_deadline};
    dict->table = (Table){.kind = &kind};
    dict->value_len = value_len;
}

bool dict_dismantle(Dict *dict, uint64_t *cursor) {
    ASSERT(!dict->save);
    return table_dismantle(&dict->table, cursor, member_free, dict);
}

bool dict_compact(Dict *dict, uint64_t *cursor, void *(*relocate)(void *member, void *context),
                  void *context) {
    return !dict_is_pinned(dict) && table_compact(&dict->table, cursor, relocate, context);
}

size_t dict_memory(const Dict *dict) {
    return sizeof *dict + dict->member_bytes + dict_count(dict) * TABLE_BYTES_PER_ITEM;
}

static bool dismantle(Large *large, uint64_t *cursor) {
    if (dict_dismantle(CONTAINER_OF(large, Dict, large), cursor)) return true;
    heap_free_pinned(large);
    return false;
}

static bool compact(Large *large, uint64_t *cursor) {
    return dict_compact(CONTAINER_OF(large, Dict, large), cursor, NULL, NULL);
}

static void load_copy(void *member, void *context) {
    DictLoad *load = context;
    dict_load(load, member_name(member), dict_value(load->dict, member), member_deadline(member));
}

static Large *copy(const Large *large) {
    const Dict *dict = CONTAINER_OF(large, Dict, large);
    DictLoad load;
    dict_load_begin(&load, dict_create(dict->value_len), dict_count(dict));
    dict_visit(dict, load_copy, &load);
    dict_load_end(&load);
    return &load.dict->large;
}

static size_t memory(const Large *large) { return dict_memory(CONTAINER_OF(large, Dict, large)); }

Dict *dict_create(int value_len) {
    static const LargeKind kind = {dismantle, compact, copy, .memory = memory};
    Dict *dict = large_create(&kind, sizeof *dict);
    dict_init(dict, value_len);
    return dict;
}
