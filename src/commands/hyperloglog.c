/* The HyperLogLog commands. A dense string is changed where it lies. A sparse one may change its
 * length and form, so it is changed in a draft and then written back. */
#include "base/buf.h"
#include "commands/families.h"
#include "commands/restate.h"
#include "commands/string_value.h"
#include "exec/checks.h"
#include "exec/client.h"
#include "store/durable.h"
#include "types/forms.h"
#include "types/hll/hll.h"
#include "types/simd.h"

/* ---- Checks. Each has replied with an error when it returns false. ---- */

/* Looks at the header alone. A missing key gives the empty HyperLogLog. */
static bool recognise(Call *call, const Record *record, Str *hll) {
    if (!call_check_type(call, record, TYPE_STRING)) return false;
    *hll = record ? record_string(record) : hll_empty();
    if (LIKELY(hll_form(*hll) != HLL_NEITHER)) return true;
    reply_error(call->reply, "WRONGTYPE Key is not a valid HyperLogLog string value.");
    return false;
}

static bool check_sound(Call *call, Str hll) {
    if (LIKELY(hll_is_sound(hll))) return true;
    reply_error(call->reply, "INVALIDOBJ Corrupted HLL object detected");
    return false;
}

/* The union of all the keys. */
static bool merge_keys(Call *call, HllRegisters *registers, bool *any_is_dense) {
    *registers = (HllRegisters){0};
    *any_is_dense = false;
    for (size_t i = 1; i < call->argc; i++) {
        Str hll;
        if (!recognise(call, db_read(call->db, call_key(call, i)), &hll) || !check_sound(call, hll))
            return false;
        hll_merge(registers, hll);
        *any_is_dense |= hll_form(hll) == HLL_DENSE;
    }
    return true;
}

/* ---- Writing ---- */

static void open_draft(HllDraft *draft, Str hll) {
    hll_draft_open(draft, hll, (size_t)forms()->hll_sparse_max_bytes);
}

static char *store_draft(Entry *entry, const HllDraft *draft) {
    Str hll = hll_draft_string(draft);
    return memcpy(entry_fill_string(entry, hll.len), hll.ptr, hll.len);
}

/* When a string turns dense depends on a setting, so that is not left to a replay. */
static void finish_change(Call *call, const Entry *entry, char *hll, HllForm old_form) {
    hll_forget_count(hll);
    entry_announce(entry, EVENT_STRING, "pfadd");
    if (hll_form(record_string(entry->record)) != old_form && call_own_effects(call))
        restate_key(entry);
}

/* ---- Commands ---- */

/* These two return the string if they have changed it. */
static char *add_to_dense(const Call *call, Entry *entry, Str hll) {
    char *changed = NULL;
    for (size_t i = 2; i < call->argc; i++) {
        HllMark mark = hll_mark(call->argv[i]);
        if (LIKELY(hll_dense_get(hll_body(hll).ptr, mark.index) >= mark.value)) continue;
        if (!changed) hll.ptr = changed = entry_edit_string(entry, hll.len);
        hll_dense_set(changed + HLL_HEADER_SIZE, mark);
    }
    return changed;
}

static NOINLINE char *add_to_sparse(const Call *call, Entry *entry, Str hll) {
    HllDraft draft;
    open_draft(&draft, hll);
    bool changed = !entry->record;
    for (size_t i = 2; i < call->argc; i++)
        changed |= hll_draft_raise(&draft, hll_mark(call->argv[i]));
    return changed ? store_draft(entry, &draft) : NULL;
}

/* PFADD key [element ...] */
static void pfadd(Call *call) {
    Entry entry = call_open(call, 1);
    Str hll;
    if (!recognise(call, entry.record, &hll) || !check_sound(call, hll)) return;
    HllForm form = hll_form(hll);
    char *changed =
        form == HLL_DENSE ? add_to_dense(call, &entry, hll) : add_to_sparse(call, &entry, hll);
    if (changed) finish_change(call, &entry, changed, form);
    reply_integer(call->reply, changed != NULL);
}

static NOINLINE void count_union(Call *call) {
    HllRegisters registers;
    bool any_is_dense;
    if (merge_keys(call, &registers, &any_is_dense))
        reply_integer(call->reply, (int64_t)hll_count_registers(&registers));
}

/* The cache is part of the string, so it is a write. A read does without it rather than wait for a
 * log that is failing or has no room, or make a replica differ from its primary. */
static void cache_count(const Call *call, Entry *entry, uint64_t count) {
    if (checks_conditions() & CONDITION_REPLICA && !(call->client->mode & MODE_REPLAY)) return;
    if (effects_are_wanted() && durable_check_write(entry->key.name.len) != WRITE_GOES) return;
    hll_cache_count(entry_edit_string(entry, record_string(entry->record).len), count);
    entry_announce(entry, EVENT_STRING, NULL); /* WATCH notices, as in Redis */
}

/* PFCOUNT key ... */
static void pfcount(Call *call) {
    if (call->argc > 2) {
        count_union(call);
        return;
    }
    Entry entry = entry_open_read(call->db, call_key(call, 1));
    Str hll;
    uint64_t count;
    if (!recognise(call, entry.record, &hll)) return;
    if (!hll_cached_count(hll, &count)) {
        if (!check_sound(call, hll)) return;
        count = hll_count(hll);
        cache_count(call, &entry, count);
    }
    reply_integer(call->reply, (int64_t)count);
}

static char *store_dense(Entry *entry, Str old, const HllRegisters *registers) {
    char header[HLL_HEADER_SIZE];
    memcpy(header, old.ptr, sizeof header);
    char *hll = memcpy(entry_fill_string(entry, HLL_DENSE_SIZE), header, sizeof header);
    hll_pack(hll, registers);
    return hll;
}

static NOINLINE char *store_sparse(Entry *entry, Str old, const HllRegisters *registers) {
    HllDraft draft;
    open_draft(&draft, old);
    hll_draft_raise_all(&draft, registers);
    return store_draft(entry, &draft);
}

/* PFMERGE destkey [sourcekey ...] */
static void pfmerge(Call *call) {
    HllRegisters registers;
    bool any_is_dense;
    if (!merge_keys(call, &registers, &any_is_dense)) return;
    Entry entry = call_open(call, 1);
    Str old = entry.record ? record_string(entry.record) : hll_empty();
    HllForm form = hll_form(old);
    char *hll = (any_is_dense ? store_dense : store_sparse)(&entry, old, &registers);
    finish_change(call, &entry, hll, form);
    reply_ok(call->reply);
}

/* ---- Debugging ---- */

static void debug_simd(Call *call) {
    bool on = str_is(call->argv[2], "on");
    if (!on && !str_is(call->argv[2], "off")) {
        reply_error(call->reply, "ERR Argument must be ON or OFF");
        return;
    }
    simd_limit(on ? SIMD_BEST : SIMD_PORTABLE);
    reply_status(call->reply, simd_level() > SIMD_PORTABLE ? "enabled" : "disabled");
}

static void debug_decode(Call *call, Str hll) {
    if (hll_form(hll) == HLL_DENSE) {
        reply_error(call->reply, "ERR HLL encoding is not sparse");
        return;
    }
    Buf text = {0};
    for (Str runs = hll_body(hll); runs.len > 0;) {
        HllRun run = hll_sparse_take(&runs);
        if (run.value) buf_printf(&text, " v:%u,%u", run.value, run.length);
        else buf_printf(&text, " %c:%u", run.size == 1 ? 'z' : 'Z', run.length);
    }
    reply_bulk(call->reply, str_skip(buf_str(&text), 1));
    buf_free(&text);
}

/* TODENSE, and GETREG, which also leaves the string dense. */
static void debug_dense(Call *call, Entry *entry, Str hll, bool lists_registers) {
    HllRegisters registers = {0};
    hll_merge(&registers, hll);
    bool converts = hll_form(hll) == HLL_SPARSE;
    if (converts) {
        store_dense(entry, hll, &registers);
        entry_announce_quietly(entry);
        if (call_own_effects(call)) restate_key(entry);
    }
    if (!lists_registers) {
        reply_integer(call->reply, converts);
        return;
    }
    reply_array(call->reply, HLL_REGISTERS);
    for (size_t i = 0; i < HLL_REGISTERS; i++) reply_integer(call->reply, registers.values[i]);
}

static void debug_key(Call *call, Entry *entry, Str hll) {
    Str action = call->argv[1];
    bool decodes = str_is(action, "decode"), lists_registers = str_is(action, "getreg");
    if (str_is(action, "encoding"))
        reply_status(call->reply, hll_form(hll) == HLL_DENSE ? "dense" : "sparse");
    else if (!decodes && !lists_registers && !str_is(action, "todense"))
        reply_error(call->reply, "ERR Unknown PFDEBUG subcommand '%.*s'", STR_ARG(action));
    else if (!check_sound(call, hll)) return;
    else if (decodes) debug_decode(call, hll);
    else debug_dense(call, entry, hll, lists_registers);
}

/* PFDEBUG <DECODE | ENCODING | GETREG | TODENSE> key, or PFDEBUG SIMD <ON | OFF> */
static void pfdebug(Call *call) {
    if (str_is(call->argv[1], "simd")) {
        debug_simd(call);
        return;
    }
    Entry entry = call_open(call, 2);
    Str hll;
    if (!entry.record) reply_error(call->reply, "ERR The specified key does not exist");
    else if (recognise(call, entry.record, &hll)) debug_key(call, &entry, hll);
}

/* PFSELFTEST */
static void pfselftest(Call *call) {
    const char *failure = hll_self_test();
    if (failure) reply_error(call->reply, "TESTFAILED %s", failure);
    else reply_ok(call->reply);
}

static const CommandRow rows[] = {
    {"pfadd", pfadd, -2, CMD_WRITE | CMD_DENYOOM | CMD_FAST, ACL_HYPERLOGLOG, "2.8.9",
     "key [element ...]", "Notes elements in a HyperLogLog, and tells whether that changed it.",
     KEYS(KEY_AT(1, KEY_RW | KEY_INSERT))},
    {"pfcount", pfcount, -2, CMD_READONLY | CMD_MAY_WRITE, ACL_HYPERLOGLOG, "2.8.9", "key ...",
     "Estimates how many different elements these HyperLogLogs have seen between them.",
     KEYS(KEY_RANGE(1, -1, 1, KEY_RW | KEY_ACCESS))},
    {"pfmerge", pfmerge, -2, CMD_WRITE | CMD_DENYOOM, ACL_HYPERLOGLOG, "2.8.9",
     "destkey:key [sourcekey:key ...]", "Adds all that other HyperLogLogs have seen to the first.",
     KEYS(KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_INSERT), KEY_RANGE(2, -1, 1, KEY_RO | KEY_ACCESS))},
    {"pfdebug", pfdebug, 3, CMD_WRITE | CMD_DENYOOM | CMD_ADMIN, ACL_HYPERLOGLOG, "2.8.9",
     "subcommand key", "Shows a HyperLogLog's form or registers, or makes it dense.",
     KEYS(KEY_AT(2, KEY_RW | KEY_ACCESS))},
    {"pfselftest", pfselftest, 1, CMD_ADMIN, ACL_HYPERLOGLOG, "2.8.9", "",
     "Checks the HyperLogLog code on this machine.", NO_KEYS},
};

void hyperloglog_commands_register(void) { command_register("hyperloglog", rows, COUNT_OF(rows)); }
