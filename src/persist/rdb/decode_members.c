/* Lists, sets, hashes and sorted sets. Each has a plain layout, which is a count and then strings,
 * and layouts whose members lie in blobs. Members are gathered into batches either way. */
#include <math.h>

#include "base/mem.h"
#include "persist/rdb/decode.h"
#include "types/bulk.h"
#include "types/list/list.h"
#include "types/set/set.h"

enum { BATCH_MAX_BYTES = 2 * MIB };

/* ---- Members ---- */

typedef struct {
    RdbInput *in;
    uint64_t left;
    bool is_packed;
    Blob blob;
} Members;

static Members open_members(RdbInput *in, BlobKind kind, size_t items_each) {
    if (kind == BLOB_NONE)
        return (Members){in, input_length(in), .blob.items = cursor_over(STR(""))};
    Blob blob = blob_read(in, kind);
    if (blob.left % items_each != 0) input_fail(in, "a member lacks a part");
    return (Members){in, blob.left / items_each, true, blob};
}

ALWAYS_INLINE Str next_string(Members *members) {
    return members->is_packed ? blob_string(&members->blob) : input_string(members->in);
}

/* Whether to read another batch. The strings of the one before are then gone. */
static bool next_batch(Members *members) {
    if (!members->is_packed) input_release(members->in);
    return members->left > 0 && !members->in->has_failed;
}

/* Whether to read another member into a batch that has `count`. */
ALWAYS_INLINE bool next_member(Members *members, size_t count) {
    if (count == BULK_BATCH || members->left == 0 || members->in->has_failed) return false;
    if (members->in->held_bytes > BATCH_MAX_BYTES && !members->is_packed) return false;
    members->left--;
    return true;
}

/* As types/bulk.h wants it. */
static size_t more_to_come(const Members *members) {
    enum { MEMBER_MIN_BYTES = 2 };
    if (members->is_packed || members->left == 0) return members->left;
    return MAX(input_credit(members->in, members->left, MEMBER_MIN_BYTES), 1);
}

ALWAYS_INLINE size_t gather_strings(Members *members, Str strings[BULK_BATCH]) {
    size_t count = 0;
    if (members->is_packed) {
        count = MIN(members->left, BULK_BATCH);
        members->left -= count;
        blob_strings(&members->blob, strings, count);
        return count;
    }
    while (next_member(members, count)) strings[count++] = input_string(members->in);
    return count;
}

static void check_distinct(RdbInput *in, bool are_distinct) {
    if (!are_distinct) input_fail(in, "a member is repeated");
}

/* ---- Lists ---- */

static void push_items(Decoder *decoder, Members members) {
    Str items[BULK_BATCH];
    while (next_batch(&members))
        list_push(&decoder->built.value, LIST_TAIL, items, gather_strings(&members, items));
}

void decode_list(Decoder *decoder, const Encoding *encoding) {
    push_items(decoder, open_members(&decoder->in, encoding->blob, 1));
}

void decode_quicklist(Decoder *decoder, const Encoding *encoding) {
    RdbInput *in = &decoder->in;
    for (uint64_t nodes = input_length(in); nodes > 0 && !in->has_failed; nodes--) {
        uint64_t node = encoding->blob == BLOB_LISTPACK ? input_length(in) : RDB_NODE_PACKED;
        if (node == RDB_NODE_PACKED) decode_list(decoder, encoding);
        else if (node == RDB_NODE_PLAIN) push_items(decoder, (Members){.in = in, .left = 1});
        else input_fail(in, "a list has a node of an unknown kind");
        input_release(in);
    }
}

/* ---- Sets ---- */

void decode_set(Decoder *decoder, const Encoding *encoding) {
    Members members = open_members(&decoder->in, encoding->blob, 1);
    Value *set = &decoder->built.value;
    Str batch[BULK_BATCH];
    while (next_batch(&members)) {
        size_t count = gather_strings(&members, batch), more = more_to_come(&members);
        check_distinct(members.in, members.is_packed ? bulk_set_of_text(set, batch, count, more)
                                                     : bulk_set(set, batch, count, more));
    }
}

/* width:4 count:4 and then the values, rising. */
void decode_intset(Decoder *decoder, UNUSED const Encoding *encoding) {
    Cursor bytes = cursor_over(input_string(&decoder->in));
    const uint8_t *header = cursor_take(&bytes, 8);
    size_t width = header ? load_u32(header) : 0, count = header ? load_u32(header + 4) : 0;
    bool is_sound = (width == 2 || width == 4 || width == 8) && count * width == cursor_left(bytes);
    int64_t *values = mem_resize_array(NULL, is_sound ? count + 1 : 1, sizeof *values);
    for (size_t i = 0; is_sound && i < count; i++) {
        values[i] = integers_at((Integers){(const char *)bytes.at, count, width}, i);
        is_sound = i == 0 || values[i - 1] < values[i];
    }
    if (is_sound) set_assign_integers(&decoder->built.value, values, count);
    else input_fail(&decoder->in, "a set of integers is damaged");
    mem_free(values);
}

/* ---- Sorted sets ---- */

static double text_score(RdbInput *in) {
    enum { NOT_A_NUMBER = 253, PLUS_INFINITY, MINUS_INFINITY };
    uint8_t len = input_byte(in);
    if (len > NOT_A_NUMBER) return len == PLUS_INFINITY ? INFINITY : -INFINITY;
    return input_parse_score(in, input_bytes(in, len == NOT_A_NUMBER ? 0 : len));
}

static double binary_score(RdbInput *in) {
    double score;
    memcpy(&score, input_word(in, sizeof score), sizeof score);
    if (!isnan(score)) return score;
    input_fail(in, "a score is not a number");
    return 0;
}

void decode_zset(Decoder *decoder, const Encoding *encoding) {
    Members members = open_members(&decoder->in, encoding->blob, 2);
    ZsetItem items[BULK_BATCH];
    Unranked unranked = {0};
    while (next_batch(&members)) {
        size_t count = 0;
        for (; next_member(&members, count); count++) {
            items[count].name = next_string(&members);
            items[count].score = members.is_packed           ? blob_score(&members.blob)
                                 : encoding->has_text_scores ? text_score(members.in)
                                                             : binary_score(members.in);
        }
        check_distinct(members.in, bulk_zset(&decoder->built.value, &unranked, items, count,
                                             more_to_come(&members)));
    }
    bulk_zset_end(&unranked);
}

/* ---- Hashes ---- */

/* Valkey allows later deadlines than the year 4199. They become that. */
static Deadline field_deadline(RdbInput *in, int64_t time_ms) {
    if (time_ms < 0) input_fail(in, "a field's deadline is out of range");
    return MIN((Deadline)time_ms, HASH_DEADLINE_MAX);
}

ALWAYS_INLINE HashField next_field(Members *members, Timing timing, int64_t base_ms) {
    RdbInput *in = members->in;
    HashField field = {.deadline = NO_DEADLINE};
    int64_t time_ms;
    if (timing == LENGTH_BEFORE) {
        uint64_t later_ms = input_length(in);
        if (__builtin_add_overflow(base_ms, later_ms, &time_ms)) time_ms = -1;
        if (later_ms != 0) field.deadline = field_deadline(in, time_ms);
    }
    field.name = next_string(members);
    field.value = next_string(members);
    if ((timing == ITEM_AFTER && (time_ms = blob_integer(&members->blob)) != 0) ||
        (timing == WORD_AFTER && (time_ms = input_int64(in)) != -1))
        field.deadline = field_deadline(in, time_ms);
    return field;
}

void decode_hash(Decoder *decoder, const Encoding *encoding) {
    Timing timing = encoding->timing;
    /* The earliest is then written as 1, since 0 stands for none. */
    int64_t base_ms =
        encoding->has_earliest ? (int64_t)((uint64_t)input_int64(&decoder->in) - 1) : 0;
    Members members = open_members(&decoder->in, encoding->blob, timing == ITEM_AFTER ? 3 : 2);
    HashField fields[BULK_BATCH];
    while (next_batch(&members)) {
        size_t count = 0;
        while (next_member(&members, count)) {
            fields[count] = next_field(&members, timing, base_ms);
            if (fields[count].deadline < decoder->now) decoder->has_expired_part = true;
            else count++;
        }
        check_distinct(members.in,
                       bulk_hash(&decoder->built.value, fields, count, more_to_come(&members)));
    }
}
