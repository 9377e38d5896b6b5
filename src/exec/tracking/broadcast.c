/* A key's prefixes are found by one lookup for each length that some prefix has. Changed keys are
 * gathered and then sorted, which brings together both the repeats and the keys of each prefix. */
#include "exec/tracking/broadcast.h"

#include <stdlib.h>

#include "base/mem.h"
#include "exec/acl/acl.h"
#include "resp/encode.h"

enum { MAX_CHANGES = 1024, ENOUGH_NAME_BYTES = 64 * KIB };

typedef struct {
    size_t len, seat_count;
} Length;

static struct {
    Roster roster;
    Length *lengths; /* shortest first */
    size_t length_count;
} prefixes;

typedef struct {
    Str key; /* until they are sent, only its length is set */
    uint64_t writer_id;
} ChangedKey;

static struct {
    ChangedKey keys[MAX_CHANGES];
    size_t count;
    Buf names;
} changes;

/* ---- Prefixes ---- */

static void count_length(size_t len, bool joins) {
    size_t at = 0;
    while (at < prefixes.length_count && prefixes.lengths[at].len < len) at++;
    size_t later = prefixes.length_count - at;
    if (later == 0 || prefixes.lengths[at].len != len) {
        prefixes.lengths =
            mem_resize_array(prefixes.lengths, ++prefixes.length_count, sizeof(Length));
        memmove(prefixes.lengths + at + 1, prefixes.lengths + at, later * sizeof(Length));
        prefixes.lengths[at] = (Length){len, 1};
    } else if (joins) {
        prefixes.lengths[at].seat_count++;
    } else if (--prefixes.lengths[at].seat_count == 0) {
        memmove(prefixes.lengths + at, prefixes.lengths + at + 1, (later - 1) * sizeof(Length));
        prefixes.length_count--;
    }
}

void broadcast_join(Tracker *tracker, Str prefix) {
    if (!roster_join(&prefixes.roster, 0, key_named(prefix), tracker, &tracker->prefixes)) return;
    count_length(prefix.len, true);
    client_add_to_share(tracker->client, SHARE_PREFIXES, roster_seat_bytes(prefix));
}

void broadcast_leave_all(Tracker *tracker) {
    CHAIN_EACH (Seat, seat, &tracker->prefixes, in_owner)
        count_length(seat->topic->key.name.len, false);
    roster_leave_all(&prefixes.roster, &tracker->prefixes);
    client_set_share(tracker->client, SHARE_PREFIXES, 0);
}

uint64_t broadcast_prefix_count(void) { return roster_topic_count(&prefixes.roster); }

static const Topic *find_prefix(Str key, size_t len) {
    return len <= key.len ? roster_find(&prefixes.roster, 0, key_named(str_head(key, len))) : NULL;
}

/* ---- Sending ---- */

/* Some keys that have one prefix. */
typedef struct {
    const ChangedKey *keys;
    size_t count;
} Run;

static void append_key(Buf *list, Str key) { encode_append_bulk(list, key); }

static void send_list(Tracker *tracker, size_t count, Str list, SharedBytes *shared) {
    Output *output = count > 0 ? tracker_begin_invalidation(tracker) : NULL;
    if (!output) return;
    char head[ENCODE_HEADER_MAX];
    Str header = {head, (size_t)(encode_header(head, '*', (int64_t)count) - head)};
    if (shared) {
        output_write_shared(output, header, shared);
    } else {
        output_write(output, header);
        output_write(output, list);
    }
}

static bool wants_all(const Tracker *tracker, Str prefix) {
    return !(tracker->options & TRACK_NOLOOP) && acl_may_read_prefix(tracker->client, prefix);
}

/* A key's name is as secret as its value to a user who may not read it. */
static void send_selection(Tracker *tracker, Run run) {
    Buf list = {0};
    size_t count = 0;
    for (const ChangedKey *change = run.keys; change < run.keys + run.count; change++) {
        if (tracker_ignores(tracker, change->writer_id) ||
            !acl_may_read_key(tracker->client, change->key))
            continue;
        append_key(&list, change->key);
        count++;
    }
    send_list(tracker, count, buf_str(&list), NULL);
    buf_free(&list);
}

static void send_run(const Topic *prefix, Run run) {
    Buf list = {0};
    for (size_t i = 0; i < run.count; i++) append_key(&list, run.keys[i].key);
    SharedBytes *shared =
        list.len >= OUTPUT_SHARE_MIN ? output_share(buf_str(&list), STR("")) : NULL;
    CHAIN_EACH (Seat, seat, &prefix->seats, in_topic) {
        Tracker *tracker = seat->owner;
        if (wants_all(tracker, prefix->key.name))
            send_list(tracker, run.count, buf_str(&list), shared);
        else send_selection(tracker, run);
    }
    if (shared) output_release(shared);
    buf_free(&list);
}

static void send_to_prefixes_of_length(size_t len) {
    const ChangedKey *keys = changes.keys;
    for (size_t first = 0, end = 0; first < changes.count; first = end) {
        Str head = str_head(keys[first].key, len);
        while (end < changes.count && str_equal(str_head(keys[end].key, len), head)) end++;
        const Topic *prefix = find_prefix(keys[first].key, len);
        if (prefix) send_run(prefix, (Run){keys + first, end - first});
    }
}

static int compare_keys(const void *a, const void *b) {
    return str_compare(((const ChangedKey *)a)->key, ((const ChangedKey *)b)->key);
}

static void sort_and_merge_changes(void) {
    ChangedKey *keys = changes.keys;
    const char *name = buf_str(&changes.names).ptr;
    for (size_t i = 0; i < changes.count; name += keys[i++].key.len) keys[i].key.ptr = name;
    qsort(keys, changes.count, sizeof *keys, compare_keys);
    size_t last = 0;
    for (size_t i = 1; i < changes.count; i++) {
        if (!str_equal(keys[i].key, keys[last].key)) keys[++last] = keys[i];
        else if (keys[i].writer_id != keys[last].writer_id) keys[last].writer_id = 0;
    }
    changes.count = last + 1;
}

void broadcast_send(void) {
    if (LIKELY(changes.count == 0)) return;
    sort_and_merge_changes();
    for (size_t i = 0; i < prefixes.length_count; i++)
        send_to_prefixes_of_length(prefixes.lengths[i].len);
    changes.count = 0;
    buf_free(&changes.names);
}

void broadcast_note_change(Str key, uint64_t writer_id) {
    size_t i = 0;
    while (i < prefixes.length_count && !find_prefix(key, prefixes.lengths[i].len)) i++;
    if (i == prefixes.length_count) return;
    changes.keys[changes.count++] = (ChangedKey){{NULL, key.len}, writer_id};
    buf_append(&changes.names, key);
    if (changes.count == MAX_CHANGES || changes.names.len >= ENOUGH_NAME_BYTES) broadcast_send();
}
