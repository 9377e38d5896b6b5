/* The scan takes a slice every few milliseconds, so a small part of one core, and rests between
 * passes. The list lasts from pass to pass, and is brought up to date when it is shown. */
#include "server/http/big_keys.h"

#include "base/mem.h"
#include "exec/checks.h"
#include "server/http/attention.h"
#include "server/http/jot.h"
#include "server/http/viewer.h"

enum { KEYS_KEPT = 128, NAME_BYTES = KIB, KEYS_PER_STEP = 64 };
enum { SLICE_PERIOD_MS = 4, REST_MS = 10 * 1000 };

typedef struct {
    int db;
    Buf head; /* of its name */
    size_t name_len, bytes;
    Buf type;
    uint64_t pass; /* that last saw it */
} BigKey;

typedef struct {
    BigKey keys[KEYS_KEPT]; /* biggest first */
    size_t count;
    uint64_t passes; /* that are complete */
    int db;
    uint64_t cursor, visited;
    Attention attention;
} Survey;

static Loop *event_loop;
static Survey *survey; /* NULL while nobody looks */

/* Amid a load or a script, the data is not as any client could see it. */
static bool may_look(void) { return !(checks_conditions() & (CONDITION_LOADING | CONDITION_BUSY)); }

/* ---- The list ---- */

static void drop(size_t index) {
    BigKey *key = &survey->keys[index];
    buf_free(&key->head);
    buf_free(&key->type);
    memmove(key, key + 1, (--survey->count - index) * sizeof *key);
}

static void drop_named(int db, Str name) {
    for (size_t i = survey->count; i--;) {
        const BigKey *key = &survey->keys[i];
        if (key->db == db && key->name_len == name.len &&
            str_equal(buf_str(&key->head), str_head(name, NAME_BYTES)))
            drop(i);
    }
}

static void put(int db, const Record *record) {
    Str name = record_key(record);
    drop_named(db, name);
    if (survey->count == KEYS_KEPT) drop(KEYS_KEPT - 1);
    BigKey key = {db, .name_len = name.len, .bytes = record_memory(record), .pass = survey->passes};
    buf_append(&key.head, str_head(name, NAME_BYTES));
    buf_append(&key.type, str_from(record_type_name(record)));
    size_t place = survey->count++;
    for (; place > 0 && survey->keys[place - 1].bytes < key.bytes; place--)
        survey->keys[place] = survey->keys[place - 1];
    survey->keys[place] = key;
}

/* A key whose name has been cut cannot be looked up, and has to wait for the next pass. */
static void refresh(void) {
    for (size_t i = 0; i < survey->count;) {
        const BigKey *key = &survey->keys[i];
        if (key->head.len < key->name_len) {
            i++;
            continue;
        }
        const Record *record = db_glance(db_at(key->db), db_key(buf_str(&key->head)));
        if (!record) drop(i);
        else if (record_memory(record) == key->bytes) i++;
        else put(key->db, record);
    }
}

/* ---- The scan ---- */

static void consider(const Record *record, UNUSED void *context) {
    survey->visited++;
    if (survey->count < KEYS_KEPT || record_memory(record) > survey->keys[KEYS_KEPT - 1].bytes)
        put(survey->db, record);
}

/* Returns whether the pass is over. */
static bool scan_slice(void) {
    for (Slice slice = slice_begin(); survey->db < db_count(); survey->db += survey->cursor == 0) {
        if (slice_is_over(slice)) return false;
        survey->cursor =
            db_scan(db_at(survey->db), survey->cursor, SLOT_ANY, KEYS_PER_STEP, consider, NULL);
    }
    return true;
}

static void end_pass(void) {
    for (size_t i = survey->count; i--;) {
        const BigKey *key = &survey->keys[i];
        if (key->head.len < key->name_len && key->pass < survey->passes) drop(i);
    }
    survey->passes++;
    survey->db = 0;
    survey->visited = 0;
}

static int64_t scan(UNUSED Loop *loop, UNUSED void *context) {
    if (attention_has_lapsed(&survey->attention)) return TIMER_DONE;
    if (!may_look()) return SLICE_PERIOD_MS;
    if (survey->visited == 0) refresh();
    if (!scan_slice()) return SLICE_PERIOD_MS;
    end_pass();
    return REST_MS;
}

static void end_survey(UNUSED void *context) {
    while (survey->count > 0) drop(survey->count - 1);
    mem_free(survey);
    survey = NULL;
}

/* ---- Showing ---- */

void big_keys_start(Loop *loop) { event_loop = loop; }

static void pay_attention(void) {
    if (!survey) {
        survey = mem_zalloc(sizeof *survey);
        loop_add_timer(event_loop, 0, scan, NULL, end_survey);
    }
    attention_renew(&survey->attention);
}

static bool is_shown(const BigKey *key, const Client *viewer) {
    Str head = buf_str(&key->head);
    return viewer_may_read(viewer, head, key->name_len) &&
           viewer_may_run(viewer, "memory|usage", &head);
}

void big_keys_write(Buf *out, const char *name, const Client *viewer, size_t most) {
    pay_attention();
    if (may_look()) refresh();
    double share = (double)survey->visited / (double)MAX(db_total_size(), 1);
    jot_open(out, name, '{');
    jot_number(out, "scanned", survey->passes ? 1 : MIN(share, 0.99));
    jot_open(out, "keys", '[');
    for (const BigKey *key = survey->keys; key < survey->keys + survey->count && most > 0; key++) {
        if (!is_shown(key, viewer)) continue;
        jot_open(out, NULL, '{');
        jot_bytes(out, "key", buf_str(&key->head));
        jot_number(out, "length", (double)key->name_len);
        jot_number(out, "db", key->db);
        jot_bytes(out, "type", buf_str(&key->type));
        jot_number(out, "bytes", (double)key->bytes);
        jot_close(out, '}');
        most--;
    }
    jot_close(out, ']');
    jot_close(out, '}');
}
