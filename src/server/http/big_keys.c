/* Each user who looks has a survey of their own, since the keys that they may see need not be among
 * the biggest of all. A survey scans in slices, and rests between passes. Together they take a
 * small part of one core. The list lasts from pass to pass, and is brought up to date when it is
 * shown. */
#include "server/http/big_keys.h"

#include <stdio.h>

#include "base/mem.h"
#include "exec/acl/users.h"
#include "exec/checks.h"
#include "server/http/attention.h"
#include "server/http/jot.h"
#include "server/http/viewer.h"
#include "store/customs.h"

enum { KEYS_KEPT = 128, NAME_BYTES = KIB, KEYS_PER_STEP = 64 };
enum { PAUSE_PER_WORK = 16, REST_MS = 10 * 1000 };

typedef struct {
    int db;
    Buf head; /* of its name */
    size_t name_len, bytes;
    char type[CUSTOM_NAME_LEN + 1];
    uint64_t pass; /* that last saw it */
} BigKey;

typedef struct {
    Client viewer; /* with a copy of the user, which a module may have made for one request */
    BigKey keys[KEYS_KEPT]; /* biggest first */
    size_t count;
    uint64_t passes; /* that are complete */
    int db;
    uint64_t cursor, visited;
    Attention attention;
    Link link;
} Survey;

static Loop *event_loop;
static Chain surveys;
static int64_t survey_count;

/* Amid a load or a script, the data is not as any client could see it. */
static bool may_look(void) { return !(checks_conditions() & (CONDITION_LOADING | CONDITION_BUSY)); }

static bool may_weigh(const Survey *survey, Str head, size_t name_len) {
    const Client *viewer = &survey->viewer;
    return viewer_may_read(viewer, head, name_len) && viewer_may_run(viewer, "memory|usage", &head);
}

/* ---- The list ---- */

static bool is_cut(const BigKey *key) { return key->head.len < key->name_len; }

static bool has_room_for(const Survey *survey, size_t bytes) {
    return survey->count < KEYS_KEPT || bytes > survey->keys[KEYS_KEPT - 1].bytes;
}

static void weigh(BigKey *key, const Record *record) {
    key->bytes = customs_weigh(db_at(key->db), record, CUSTOMS_USUAL_SAMPLES);
    snprintf(key->type, sizeof key->type, "%s", record_type_name(record));
}

static void drop(Survey *survey, size_t index) {
    BigKey *key = &survey->keys[index];
    buf_free(&key->head);
    memmove(key, key + 1, (--survey->count - index) * sizeof *key);
}

/* The keys before that place must be in order. */
static void rise(Survey *survey, size_t place) {
    BigKey key = survey->keys[place];
    for (; place > 0 && survey->keys[place - 1].bytes < key.bytes; place--)
        survey->keys[place] = survey->keys[place - 1];
    survey->keys[place] = key;
}

static void put(Survey *survey, const Record *record, Str head) {
    BigKey key = {survey->db, .name_len = record_key(record).len, .pass = survey->passes};
    for (size_t i = survey->count; i--;) {
        const BigKey *old = &survey->keys[i];
        if (old->db == key.db && old->name_len == key.name_len &&
            str_equal(buf_str(&old->head), head))
            drop(survey, i);
    }
    weigh(&key, record);
    if (!has_room_for(survey, key.bytes)) return;
    if (survey->count == KEYS_KEPT) drop(survey, KEYS_KEPT - 1);
    buf_append(&key.head, head);
    survey->keys[survey->count] = key;
    rise(survey, survey->count++);
}

/* Returns whether it is still there. Two kinds have to wait for the next pass: a key whose name has
 * been cut cannot be looked up, and a module may take long to weigh its value. */
static bool update(BigKey *key) {
    if (is_cut(key) || !may_look()) return true;
    const Record *record = db_glance(db_at(key->db), db_key(buf_str(&key->head)));
    if (record && !customs_in(record)) weigh(key, record);
    return record != NULL;
}

/* The user's rights may have changed too. */
static void refresh(Survey *survey) {
    for (size_t i = 0; i < survey->count;) {
        BigKey *key = &survey->keys[i];
        if (may_weigh(survey, buf_str(&key->head), key->name_len) && update(key)) rise(survey, i++);
        else drop(survey, i);
    }
}

/* ---- The scan ---- */

static void consider(const Record *record, void *context) {
    Survey *survey = context;
    Str name = record_key(record), head = str_head(name, NAME_BYTES);
    survey->visited++;
    if ((customs_in(record) || has_room_for(survey, record_memory(record))) &&
        may_weigh(survey, head, name.len))
        put(survey, record, head);
}

/* Returns whether the pass is over. */
static bool scan_slice(Survey *survey) {
    if (survey->visited == 0) refresh(survey);
    for (Slice slice = slice_begin(); survey->db < db_count(); survey->db += survey->cursor == 0) {
        if (slice_is_over(slice)) return false;
        survey->cursor =
            db_scan(db_at(survey->db), survey->cursor, SLOT_ANY, KEYS_PER_STEP, consider, survey);
    }
    return true;
}

static void end_pass(Survey *survey) {
    for (size_t i = survey->count; i--;)
        if (is_cut(&survey->keys[i]) && survey->keys[i].pass < survey->passes) drop(survey, i);
    survey->passes++;
    survey->db = 0;
    survey->visited = 0;
}

/* A slice that overruns, as a module can make it, is followed by a longer pause. */
static int64_t take_turn(UNUSED Loop *loop, void *context) {
    Survey *survey = context;
    if (attention_has_lapsed(&survey->attention)) return TIMER_DONE;
    int64_t began_us = clock_monotonic_us();
    bool is_over = may_look() && scan_slice(survey);
    int64_t work_us = MAX(clock_monotonic_us() - began_us, SLICE_US);
    int64_t pause_ms = work_us * PAUSE_PER_WORK * survey_count / 1000;
    if (is_over) end_pass(survey);
    return is_over ? REST_MS : MIN(pause_ms, REST_MS);
}

static void end_survey(void *context) {
    Survey *survey = context;
    while (survey->count > 0) drop(survey, survey->count - 1);
    chain_remove(&surveys, &survey->link);
    survey_count--;
    User *user = survey->viewer.user;
    acl_forget(&survey->viewer);
    acl_user_destroy(user);
    mem_free(survey);
}

static Survey *survey_for(Str name) {
    CHAIN_EACH (Survey, survey, &surveys, link)
        if (str_equal(survey->viewer.user->name, name)) return survey;
    Survey *survey = mem_zalloc(sizeof *survey);
    acl_users_assign(&survey->viewer, acl_user_create(name, acl_rules_closed()));
    chain_append(&surveys, &survey->link);
    survey_count++;
    loop_add_timer(event_loop, 0, take_turn, survey, end_survey);
    return survey;
}

/* ---- Showing ---- */

void big_keys_start(Loop *loop) { event_loop = loop; }

void big_keys_write(Buf *out, const char *name, const Client *viewer, size_t most) {
    Survey *survey = survey_for(viewer->user->name);
    acl_user_change(survey->viewer.user, acl_rules_copy(&viewer->user->rules));
    attention_renew(&survey->attention);
    refresh(survey);
    double share = (double)survey->visited / (double)MAX(db_total_size(), 1);
    jot_open(out, name, '{');
    jot_number(out, "scanned", survey->passes ? 1 : MIN(share, 0.99));
    jot_open(out, "keys", '[');
    for (const BigKey *key = survey->keys; key < survey->keys + MIN(survey->count, most); key++) {
        jot_open(out, NULL, '{');
        jot_bytes(out, "key", buf_str(&key->head));
        jot_number(out, "length", (double)key->name_len);
        jot_number(out, "db", key->db);
        jot_bytes(out, "type", str_from(key->type));
        jot_number(out, "bytes", (double)key->bytes);
        jot_close(out, '}');
    }
    jot_close(out, ']');
    jot_close(out, '}');
}
