/* A log holds only commands that changed the data when they first ran, so one that fails now shows
 * that the data would differ, and ends the replay. MULTI and EXEC do nothing here: the reader has
 * seen that each transaction is whole, and no client can look in between. */
#include "exec/replay.h"

#include "base/words.h"
#include "exec/batch.h"
#include "exec/dispatch.h"
#include "exec/limits.h"
#include "exec/pubsub/notify.h"
#include "store/evict.h"
#include "store/flush.h"

enum { NAME_ECHO_MAX = 64, REPLY_ROOM = 2 * OUTPUT_RESERVE_MAX };

typedef struct {
    AofPlayer player;
    Client client;
    Batch *batch;
    Buf *cause;
} Replay;

/* ---- Which commands run ---- */

static bool is_one_of(Str name, const char *const *names) {
    while (*names && !str_is(name, *names)) names++;
    return *names != NULL;
}

static ReplayVerdict refuse(Str name, const char *why, Buf *cause) {
    buf_append(cause, STR("the command "));
    words_quote(cause, str_head(name, NAME_ECHO_MAX));
    buf_printf(cause, " %s", why);
    return REPLAY_REFUSE;
}

static NOINLINE ReplayVerdict judge_other(const Command *command, const Str *argv, size_t argc,
                                          Buf *cause) {
    /* Some version of Redis logs each of these, and none of them changes a key. */
    static const char *const idle[] = {"multi",    "exec",   "ping", "publish",
                                       "spublish", "script", NULL};
    bool is_built = command && command_accepts(command, argc);
    if (is_built && strcmp(command->row.name, "script|load") == 0) return REPLAY_RUN;
    if (is_one_of(argv[0], idle)) return REPLAY_SKIP;
    if (!command) return refuse(argv[0], "is unknown", cause);
    if (!command_accepts(command, argc))
        return refuse(argv[0], "has the wrong number of arguments", cause);
    unsigned flags = command->row.flags;
    if (str_is(argv[0], "select") || flags & CMD_MODULE ||
        (flags & CMD_MAY_WRITE && !(flags & CMD_ADMIN)))
        return REPLAY_RUN;
    return flags & CMD_READONLY ? REPLAY_SKIP : refuse(argv[0], "has no place in a log", cause);
}

ReplayVerdict replay_judge(const Command *command, const Str *argv, size_t argc, Buf *cause) {
    if (LIKELY(replay_is_write(command, argc))) return REPLAY_RUN;
    return judge_other(command, argv, argc, cause);
}

/* ---- Holds ---- */

static void (*await_hold)(void);

void replay_hold(void (*await)(void)) { await_hold = await; }

bool replay_is_held(void) { return await_hold; }

/* ---- Running them ---- */

static bool never_grow(UNUSED Output *output, UNUSED size_t extra) { return false; }

static COLD bool explain_failure(const Call *call, const Output *output, const char *reply,
                                 Buf *cause) {
    buf_printf(cause, "%s has failed", call->command->row.name);
    if (!output->broken && reply[0] == '-')
        buf_printf(cause, " with '%.*s'", (int)(output->at - reply) - 3, reply + 1);
    return false;
}

/* Only the start of a reply is kept, for the sake of errors. A module may log a command that fails.
 */
bool replay_run(Call *call, void (*run)(Call *call), Buf *cause) {
    char room[REPLY_ROOM];
    Reply reply = {.output = {.at = room, .end = room + REPLY_ROOM, .may_grow = never_grow}};
    uint64_t errors = reply_error_count();
    call->reply = &reply;
    call->atomic = true;
    run(call);
    call->reply = &call->client->reply;
    return LIKELY(reply_error_count() == errors + call->inner_errors) ||
           call->command->row.flags & CMD_MODULE ||
           explain_failure(call, &reply.output, room, cause);
}

/* Shrike logs a command under its own name, and Redis under the one that the client sent. */
static COLD void prefer_original(Call *call) {
    Command *command = command_find_original(call->argv[0]);
    if (command && command->subcommands && call->argc > 1)
        command = command_find_sub(command, call->argv[1]);
    if (command) call->command = command;
}

void replay_resolve(Call *call) {
    if (UNLIKELY(!call->command || call->command->new_name)) prefer_original(call);
}

static bool perform(Call *call) {
    replay_resolve(call);
    Replay *replay = CONTAINER_OF(call->client, Replay, client);
    ReplayVerdict verdict = replay_judge(call->command, call->argv, call->argc, replay->cause);
    if (UNLIKELY(verdict != REPLAY_RUN)) return verdict == REPLAY_SKIP;
    bool has_run = replay_run(call, dispatch_again, replay->cause);
    if (UNLIKELY(await_hold)) await_hold();
    flush_collect(SLICE_ENDLESS);
    return has_run;
}

static bool play(AofPlayer *player, Str *entries, Buf *cause) {
    Replay *replay = CONTAINER_OF(player, Replay, player);
    replay->cause = cause;
    limits_lift_bulk_len(true); /* only here, since clients are served between the pieces */
    bool played = batch_replay(replay->batch, &replay->client, entries, perform);
    limits_lift_bulk_len(false);
    if (!played && cause->len == 0) buf_append(cause, STR("a command is malformed"));
    return played;
}

static void begin_file(AofPlayer *player, UNUSED const char *path, UNUSED const RdbReport *rdb) {
    CONTAINER_OF(player, Replay, player)->client.db = db_at(0);
}

/* The log says itself what expired and what was evicted, and its changes are no news. */
static void suspend_reactions(bool suspended) {
    clock_suspend_expiry(suspended);
    evict_suspend(suspended);
    effects_suspend(suspended);
    notify_suspend(suspended);
}

AofOutcome replay_log(const char *folder, const char *stem, Buf *error) {
    Replay replay = {
        .player = {begin_file, play, {.keeps_expired = true}},
        .client = {.connection.fd = -1, .mode = MODE_REPLAY, .authenticated = true},
        .batch = batch_create(),
    };
    suspend_reactions(true);
    AofOutcome outcome = aof_read(folder, stem, &replay.player, error);
    suspend_reactions(false);
    batch_free(replay.batch);
    return outcome;
}
