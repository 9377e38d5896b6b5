/* Commands that write data out in the RDB format: to the dump file, or to the client. */
#include "base/mem.h"
#include "commands/families.h"
#include "exec/client.h"
#include "persist/aof/aof.h"
#include "persist/dump.h"
#include "persist/rdb/write.h"
#include "persist/snapshot/snapshot.h"

#define BUSY_ERROR "ERR Background save already in progress"

/* DUMP key */
static void dump(Call *call) {
    const Record *record = db_read(call->db, call_key(call, 1));
    if (!record) {
        reply_null(call->reply);
        return;
    }
    Buf payload = {0};
    if (rdb_write_payload(&payload, record, db_index(call->db), rdb_chosen_dialect()))
        reply_bulk(call->reply, buf_str(&payload));
    else if (record_type(record) == TYPE_MODULE) reply_error(call->reply, RDB_UNSAVED_ERROR);
    else
        reply_error(call->reply, "ERR Valkey's format has no room for this stream's idempotent "
                                 "producers or released entries. Set rdb-dialect to redis");
    buf_free(&payload);
}

/* SAVE answers once the file is in place, and meanwhile holds up nobody else. */
typedef struct {
    Client *client;
    Parking parking;
    DumpWaiter waiter;
} Saver;

static void saver_done(DumpWaiter *waiter, bool saved) {
    Saver *saver = CONTAINER_OF(waiter, Saver, waiter);
    client_resume(saver->client);
    if (saved) reply_ok(client_reply(saver->client));
    else reply_error(client_reply(saver->client), "ERR");
    mem_free(saver);
}

static void saver_cancel(Parking *parking) {
    Saver *saver = CONTAINER_OF(parking, Saver, parking);
    dump_cancel_wait(&saver->waiter);
    mem_free(saver);
}

/* SAVE */
static void save(Call *call) {
    if (dump_is_saving_in_background()) {
        call_refuse(call, BUSY_ERROR);
        return;
    }
    Saver *saver = mem_alloc(sizeof *saver);
    *saver = (Saver){call->client, {.cancel = saver_cancel}, {.done = saver_done}};
    dump_wait(&saver->waiter);
    client_park(call->client, &saver->parking);
}

static void cancel(Call *call) {
    DumpCancelled cancelled = dump_cancel();
    if (cancelled == CANCELLED_RUNNING) reply_status(call->reply, "Background saving cancelled");
    else if (cancelled == CANCELLED_SCHEDULED)
        reply_status(call->reply, "Scheduled background saving cancelled");
    else call_refuse(call, "ERR Background saving is currently not in progress or scheduled");
}

/* BGSAVE [SCHEDULE | CANCEL]. A save that someone waits for is no reason to refuse: in Redis this
 * command would only have been read after it. Nor is a rewrite that has been given up. */
static void bgsave(Call *call) {
    bool may_wait = call->argc == 2 && str_is(call->argv[1], "schedule");
    bool is_busy = snapshot_running() || aof_is_rewriting();
    if (call->argc == 2 && str_is(call->argv[1], "cancel")) {
        cancel(call);
    } else if (call->argc > 1 && !may_wait) {
        call_syntax_error(call);
    } else if (dump_is_saving_in_background()) {
        call_refuse(call, BUSY_ERROR);
    } else if (call->atomic || dump_is_saving() || aof_rewrite_is_abandoned() ||
               (is_busy && may_wait)) {
        dump_schedule();
        reply_status(call->reply, "Background saving scheduled");
    } else if (is_busy) {
        call_refuse(call, "ERR Another child process is active (AOF?): can't BGSAVE right now. Use "
                          "BGSAVE SCHEDULE in order to schedule a BGSAVE whenever possible.");
    } else {
        dump_save_in_background();
        reply_status(call->reply, "Background saving started");
    }
}

/* LASTSAVE */
static void lastsave(Call *call) { reply_integer(call->reply, dump_last_save_s()); }

enum { SAVING = CMD_ADMIN | CMD_NOSCRIPT | CMD_NO_ASYNC_LOADING };

static const CommandRow server_rows[] = {
    {"save", save, 1, SAVING | CMD_NO_MULTI, 0, "1.0.0", "",
     "Writes the dump, and answers once it is on the disk.", NO_KEYS},
    {"bgsave", bgsave, -1, SAVING, 0, "1.0.0", "[SCHEDULE | CANCEL]",
     "Begins to write the dump, or calls that off.", NO_KEYS},
    {"lastsave", lastsave, 1, CMD_LOADING | CMD_STALE | CMD_FAST, ACL_ADMIN | ACL_DANGEROUS,
     "1.0.0", "", "Gives the Unix time at which the dump was last saved.", NO_KEYS,
     .tips = "nondeterministic_output"},
};

static const CommandRow generic_rows[] = {
    {"dump", dump, 2, CMD_READONLY, ACL_KEYSPACE, "2.6.0", "key",
     "Encodes a key's value for RESTORE.", KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS)),
     .tips = "nondeterministic_output"},
};

void save_commands_register(void) {
    command_register("generic", generic_rows, COUNT_OF(generic_rows));
    command_register("server", server_rows, COUNT_OF(server_rows));
}
