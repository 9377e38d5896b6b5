/* The history's names, and its stream.
 *
 * A primary's stream is its effects, with asides between them: commands such as PING and PUBLISH
 * that the log does not get. Effects arrive in batches, so an aside waits in a queue for those that
 * came before it.
 *
 * Until a replica asks for it there is no stream, and the offset stands still while the data
 * changes. So a stream always begins under a new id. */
#include <inttypes.h>

#include "base/log.h"
#include "base/random.h"
#include "base/stats.h"
#include "config/config.h"
#include "exec/checks.h"
#include "exec/dispatch.h"
#include "exec/pubsub/commands.h"
#include "replication/history_private.h"
#include "resp/encode.h"

enum { BACKLOG_MIN_BYTES = 16 * KIB, MARK_COUNT = 256, KEPT_QUEUE_BYTES = 64 * KIB };

/* The effects up to one offset end at the other. */
typedef struct {
    uint64_t effect_offset;
    int64_t offset;
} Mark;

typedef struct {
    uint64_t effect_offset;
    size_t len;
} Aside;

static int64_t backlog_bytes;

static struct {
    char id[HISTORY_ID_LEN + 1], former_id[HISTORY_ID_LEN + 1];
    int64_t former_end; /* the offset up to which the former id is good, or -1 */
    bool is_following;
    int followed_db;
    Spool *stream;
    int64_t resting_offset; /* while there is no stream */
    EffectReader reader;
    void (*on_break)(void);
} history = {.former_end = -1, .followed_db = -1, .reader.kind = READERS_REPLICAS};

static struct {
    Buf queue, bytes;       /* of Aside, and their commands */
    Buf of_unit;            /* commands that wait for the end of a transaction or script */
    Mark marks[MARK_COUNT]; /* a ring, of where the latest ones came */
    uint64_t mark_count;
} asides;

/* ---- Ids and offsets ---- */

static void draw_id(void) { random_secret_hex(history.id, HISTORY_ID_LEN); }

static void forget_former_id(void) {
    memset(history.former_id, '0', HISTORY_ID_LEN);
    history.former_end = -1;
}

static bool takes_effects(void) { return history.stream && !history.is_following; }

static int64_t offset_now(void) {
    if (!history.stream) return history.resting_offset;
    size_t coming = takes_effects() ? effects_unpublished_bytes() + asides.bytes.len : 0;
    return (int64_t)(spool_end(history.stream) + coming);
}

void history_on_break(void (*drop_readers)(void)) { history.on_break = drop_readers; }

/* Replicas hear of the new id when they come back. */
static void retire_id(void) {
    memcpy(history.former_id, history.id, sizeof history.id);
    history.former_end = offset_now();
    history.on_break();
}

HistoryPoint history_now(void) {
    const Db *selected = takes_effects() ? effects_selected_db() : NULL;
    HistoryPoint point = {.offset = offset_now(), .db = selected ? db_index(selected) : -1};
    if (history.is_following) point.db = history.followed_db;
    memcpy(point.id, history.id, sizeof point.id);
    return point;
}

/* Between marks the two offsets keep step. Before those that the ring still has, they may not. */
int64_t history_offset_covering(uint64_t effect_offset) {
    if (effect_offset == 0) return 0;
    Mark mark = {effects_offset(), offset_now()};
    if (!takes_effects()) return mark.offset;
    for (uint64_t i = 1; i <= MIN(asides.mark_count, MARK_COUNT); i++) {
        Mark earlier = asides.marks[(asides.mark_count - i) % MARK_COUNT];
        if (earlier.effect_offset < effect_offset) break;
        if (i == MARK_COUNT) return earlier.offset;
        mark = earlier;
    }
    return MAX(mark.offset - (int64_t)(mark.effect_offset - MIN(effect_offset, mark.effect_offset)),
               0);
}

/* ---- A primary's stream ---- */

static void empty(Buf *buf) {
    buf->len = 0;
    if (buf->capacity > KEPT_QUEUE_BYTES) buf_free(buf);
}

static void take_effects(UNUSED EffectReader *reader, Str effects) {
    if (!takes_effects()) return;
    const Aside *queue = (const Aside *)asides.queue.ptr;
    Str commands = buf_str(&asides.bytes);
    for (size_t i = 0; i < asides.queue.len / sizeof *queue; i++) {
        size_t before = effects.len - (effects_offset() - queue[i].effect_offset);
        spool_append(history.stream, str_head(effects, before));
        spool_append(history.stream, str_head(commands, queue[i].len));
        effects = str_skip(effects, before);
        commands = str_skip(commands, queue[i].len);
    }
    spool_append(history.stream, effects);
    empty(&asides.queue);
    empty(&asides.bytes);
}

static void encode_command(Buf *out, const Str *argv, size_t argc) {
    encode_append_header(out, '*', (int64_t)argc);
    for (size_t i = 0; i < argc; i++) encode_append_bulk(out, argv[i]);
}

/* The stream is about to gain other bytes than the effects do. */
static void add_mark(void) {
    uint64_t count = asides.mark_count;
    if (count == 0 || asides.marks[(count - 1) % MARK_COUNT].effect_offset != effects_offset())
        asides.marks[asides.mark_count++ % MARK_COUNT] = (Mark){effects_offset(), offset_now()};
}

/* Empties `commands`. */
static void add_asides(Buf *commands) {
    if (takes_effects()) {
        add_mark();
        if (effects_unpublished_bytes() == 0) {
            spool_append(history.stream, buf_str(commands));
        } else {
            Aside aside = {effects_offset(), commands->len};
            buf_append(&asides.queue, (Str){(const char *)&aside, sizeof aside});
            buf_append(&asides.bytes, buf_str(commands));
        }
    }
    empty(commands);
}

void history_add_aside(const Str *argv, size_t argc) {
    static Buf command;
    encode_command(&command, argv, argc);
    add_asides(&command);
}

static void add_asides_of_unit(void) { add_asides(&asides.of_unit); }

/* A message from a transaction follows all of its writes, so that whoever gets it can read them. */
static void relay_message(const Call *call, bool is_sharded) {
    static Sequel sequel = {.run = add_asides_of_unit};
    if (!takes_effects() || !effects_are_wanted() || effects_withheld() & READERS_REPLICAS) return;
    Str argv[] = {is_sharded ? STR("SPUBLISH") : STR("PUBLISH"), call->argv[1], call->argv[2]};
    if (call->atomic) {
        encode_command(&asides.of_unit, argv, COUNT_OF(argv));
        dispatch_add_sequel(&sequel);
    } else {
        history_add_aside(argv, COUNT_OF(argv));
    }
}

/* Effects are not even encoded while nobody reads them. */
static void review_subscription(void) {
    bool is_subscribed = chain_is_linked(&history.reader.link);
    history.reader.take = take_effects;
    history.reader.expect_gap = add_mark;
    if (takes_effects() && !is_subscribed) effects_subscribe(&history.reader);
    else if (!takes_effects() && is_subscribed && !effects_in_unit())
        effects_unsubscribe(&history.reader);
}

/* ---- The backlog ---- */

uint64_t history_backlog_size(void) { return (uint64_t)MAX(backlog_bytes, BACKLOG_MIN_BYTES); }

Spool *history_stream(void) { return history.stream; }

bool history_is_leading(void) { return !history.is_following; }

bool history_is_resumable(void) { return history.stream != NULL; }

static void begin_stream(void) {
    effects_cut();
    asides.mark_count = 0;
    history.stream = spool_create((uint64_t)history.resting_offset,
                                  (SpoolLimits){history_backlog_size(), UINT64_MAX});
    review_subscription();
}

void history_disown(void) {
    history.on_break();
    history.resting_offset = offset_now();
    if (history.stream) spool_free(history.stream);
    history.stream = NULL;
    history.followed_db = -1;
    buf_free(&asides.queue);
    buf_free(&asides.bytes);
    draw_id();
    forget_former_id();
    review_subscription();
}

void history_prepare_for_newcomer(void) {
    if (history.stream) {
        effects_cut();
    } else {
        draw_id();
        begin_stream();
        log_notice("Replication backlog created, my new replication ID is '%s'", history.id);
    }
}

static int64_t backlog_start(void) {
    uint64_t end = (uint64_t)offset_now();
    return (int64_t)MAX(spool_start(history.stream), end - MIN(end, history_backlog_size()));
}

const char *history_check_resumption(Str id, int64_t offset) {
    if (!history.stream) return "there is no backlog";
    if (!str_is(id, history.id)) {
        if (history.former_end < 0 || !str_is(id, history.former_id))
            return "it has another history";
        if (offset > history.former_end) return "it has writes that were lost in a failover";
    }
    effects_publish();
    if (offset > offset_now()) return "it is ahead of this server";
    return offset < backlog_start() ? "the backlog no longer reaches back to it" : NULL;
}

bool history_settle(void) {
    review_subscription();
    if (history.stream) effects_publish();
    return history.stream != NULL;
}

/* ---- Changes of role ---- */

void history_follow(void) {
    if (history.is_following) return;
    effects_cut();
    history.is_following = true;
    history.followed_db = -1;
    review_subscription();
}

void history_lead(void) {
    effects_cut();
    if (history.stream) retire_id();
    draw_id();
    history.is_following = false;
    asides.mark_count = 0;
    review_subscription();
}

void history_adopt(HistoryPoint point) {
    history_disown();
    memcpy(history.id, point.id, HISTORY_ID_LEN);
    history.resting_offset = point.offset;
    history.followed_db = point.db;
    begin_stream();
}

void history_continue_as(Str id) {
    if (id.len != HISTORY_ID_LEN || str_equal(id, str_from(history.id))) return;
    retire_id();
    memcpy(history.id, id.ptr, id.len);
    log_notice("Master replication ID changed to %s", history.id);
}

void history_extend(Str bytes, int db) {
    if (history.stream) spool_append(history.stream, bytes);
    else history.resting_offset += (int64_t)bytes.len;
    history.followed_db = db;
}

/* ---- Settings and statistics ---- */

HistoryPoint history_former(void) {
    HistoryPoint point = {.offset = history.former_end < 0 ? -1 : history.former_end + 1, .db = -1};
    memcpy(point.id, history.former_id, sizeof point.id);
    return point;
}

static void write_lines(Buf *out) {
    int64_t offset = offset_now(), start = history.stream ? backlog_start() : offset;
    buf_printf(out, "master_replid:%s\r\nmaster_replid2:%s\r\n", history.id, history.former_id);
    buf_printf(out, "master_repl_offset:%" PRId64 "\r\nsecond_repl_offset:%" PRId64 "\r\n", offset,
               history_former().offset);
    buf_printf(out, "repl_backlog_active:%d\r\nrepl_backlog_size:%" PRIu64 "\r\n",
               history.stream != NULL, history_backlog_size());
    buf_printf(out,
               "repl_backlog_first_byte_offset:%" PRId64 "\r\nrepl_backlog_histlen:%" PRId64 "\r\n",
               history.stream ? start + 1 : 0, offset - start);
}

void history_register(void) {
    static const Setting settings[] = {
        {"repl-backlog-size", .type = SETTING_BYTES, .value = &backlog_bytes, .initial = "1mb",
         .min = 1, .max = INT64_MAX,
         .summary = "How much of the stream is kept in memory for replicas that lose their link. "
                    "At least 16kb is."},
    };
    static const Stat stats[] = {{"Replication", "history", .lines = write_lines}};
    config_register(settings, COUNT_OF(settings));
    stats_register(stats, COUNT_OF(stats));
    pubsub_commands_on_publish(relay_message);
    draw_id();
    forget_former_id();
}
