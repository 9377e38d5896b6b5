/* A save is a CONFIG REWRITE. A `sentinel` line that is still true stays where its author put it,
 * and one that an included file has is not copied out of it. The others go, and what is missing is
 * added at the end. */
#include "sentinel/state_file.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/fields.h"
#include "base/file.h"
#include "base/mem.h"
#include "config/access.h"
#include "config/directive.h"
#include "config/load.h"
#include "config/value.h"
#include "event/task.h"
#include "exec/client.h"
#include "sentinel/hooks.h"
#include "sentinel/machine.h"
#include "sentinel/services.h"
#include "sentinel/state_text.h"

enum { RETRY_MS = 1000 };

typedef struct {
    Client *client;
    Parking parking;
    uint64_t version;
    SavedAnswer *answer;
    Buf subject;
    Link link;
} Waiter;

static Sentinel *sentinel;
static Chain waiters;

/* ---- Reading ---- */

static Buf included_lines;

/* The main file has the newest address, so its `monitor` line outranks any other. */
static bool accept_line(const Str *words, size_t count, DirectiveOrigin origin, Buf *error) {
    if (count == 0) return true; /* the bare --sentinel */
    if (origin == ORIGIN_INCLUDE) {
        state_text_write_line(&included_lines, words, count);
        buf_append_char(&included_lines, '\n');
    }
    Service *service =
        count > 1 && str_is(words[0], "monitor") ? service_find(sentinel, words[1]) : NULL;
    if (service && service->is_in_main_file)
        return origin != ORIGIN_FILE || value_refuse(error, "Duplicate master name.");
    if (!state_text_read(sentinel, words, count, error)) return false;
    if (origin == ORIGIN_FILE && str_is(words[0], "monitor"))
        service_find(sentinel, words[1])->is_in_main_file = true;
    return true;
}

static bool check_script(const Buf *path, Buf *error) {
    return path->len == 0 || hooks_can_run(buf_str(path)) ||
           value_refuse(error, "The script %.*s seems non existing or non executable.",
                        STR_ARG(buf_str(path)));
}

bool state_file_check(Buf *error) {
    const char *path = config_file_path();
    if (!path[0]) return value_refuse(error, "Sentinel needs config file on disk to save state.");
    if (access(path, W_OK) != 0)
        return value_refuse(error, "Sentinel config file %s is not writable: %s.", path,
                            strerror(errno));
    SERVICE_EACH (service, sentinel)
        if (!check_script(&service->notification_script, error) ||
            !check_script(&service->reconfig_script, error))
            return false;
    return state_text_finish(sentinel, error);
}

/* ---- The new text ---- */

typedef struct {
    Str text;
    bool is_written;
} Wanted;

/* During a rewrite: the lines that the state comes to, and an index of them. */
static struct {
    Buf text, scratch;
    Wanted *sorted;
    size_t count;
} wanted;

static int compare_lines(const void *a, const void *b) {
    return str_compare(((const Wanted *)a)->text, ((const Wanted *)b)->text);
}

/* Returns whether the line is wanted, and was not yet written. */
static bool claim(Str text) {
    Wanted *line =
        bsearch(&(Wanted){.text = text}, wanted.sorted, wanted.count, sizeof *line, compare_lines);
    if (!line || line->is_written) return false;
    line->is_written = true;
    return true;
}

static bool keeps_line(const Str *words, size_t count) {
    wanted.scratch.len = 0;
    state_text_write_line(&wanted.scratch, words, count);
    return claim(buf_str(&wanted.scratch));
}

static void add_lines(Buf *out) {
    for (Str rest = buf_str(&included_lines); rest.len > 0;) claim(field_take(&rest, '\n'));
    for (Str rest = buf_str(&wanted.text); rest.len > 0;) {
        Str line = field_take(&rest, '\n');
        if (claim(line)) buf_printf(out, "%.*s\n", STR_ARG(line));
    }
}

/* Sets errno on failure. */
static bool compose(Buf *out) {
    state_text_write(&wanted.text, sentinel);
    Buf lines = {0};
    for (Str rest = buf_str(&wanted.text); rest.len > 0; wanted.count++)
        buf_append(&lines,
                   (Str){(char *)&(Wanted){.text = field_take(&rest, '\n')}, sizeof(Wanted)});
    wanted.sorted = (Wanted *)lines.ptr;
    ASSERT(wanted.sorted);
    qsort(wanted.sorted, wanted.count, sizeof(Wanted), compare_lines);

    int cause = config_compose_rewrite(out) ? 0 : errno;
    buf_free(&lines);
    buf_free(&wanted.text);
    buf_free(&wanted.scratch);
    wanted.count = 0;
    errno = cause;
    return cause == 0;
}

static bool has_passwords(void) {
    SERVICE_EACH (service, sentinel)
        if (service->auth_pass.len > 0) return true;
    return sentinel->peer_pass.len > 0 || sentinel->own_pass.len > 0;
}

/* ---- Saving ---- */

static Worker writer = WORKER_INITIALIZER;

static struct {
    Task task;
    bool is_running, is_private;
    uint64_t version;
    int64_t began_ms;
    Buf text;
    int cause;
} save;

static void write_file(UNUSED Task *task) {
    if (!save.cause && !(save.is_private ? file_replace_privately
                                         : file_replace)(config_file_path(), buf_str(&save.text)))
        save.cause = errno;
}

static void release(Waiter *waiter) {
    chain_remove(&waiters, &waiter->link);
    buf_free(&waiter->subject);
    mem_free(waiter);
}

static void on_written(UNUSED Task *task) {
    save.is_running = false;
    buf_free(&save.text);
    if (!save.cause) log_notice("Sentinel new configuration saved on disk");
    else if (!sentinel->cannot_save || waiters.first)
        log_warning("WARNING: Sentinel was not able to save the new configuration on disk!!!: %s. "
                    "It casts no vote until it can",
                    strerror(save.cause));
    sentinel_on_saved(sentinel, save.version, !save.cause);

    CHAIN_EACH (Waiter, waiter, &waiters, link) {
        if (waiter->version > save.version) return;
        Client *client = waiter->client;
        waiter->answer(client_reply(client), !save.cause, buf_str(&waiter->subject));
        release(waiter);
        client_resume(client);
    }
}

static void begin_save(void) {
    save.task = (Task){.work = write_file, .done = on_written, .is_prompt = true};
    save.is_running = true;
    save.is_private = has_passwords();
    save.version = sentinel->version;
    save.began_ms = sentinel->now_ms;
    save.cause = compose(&save.text) ? 0 : errno;
    task_submit(&writer, &save.task);
}

void state_file_tend(void) {
    if (save.is_running || sentinel->saved_version == sentinel->version) return;
    if (!sentinel->cannot_save || waiters.first ||
        sentinel_since(sentinel, save.began_ms) >= RETRY_MS)
        begin_save();
}

bool state_file_save_now(void) {
    task_drain(&writer);
    if (sentinel->saved_version == sentinel->version) return true;
    begin_save();
    task_drain(&writer);
    return !save.cause;
}

void state_file_stop(void) {
    CHAIN_EACH (Waiter, waiter, &waiters, link) client_cancel_parking(waiter->client);
    buf_free(&included_lines);
}

/* ---- Clients that wait ---- */

static void forget_waiter(Parking *parking) { release(CONTAINER_OF(parking, Waiter, parking)); }

void state_file_answer_when_saved(Client *client, SavedAnswer *answer, Str subject) {
    if (sentinel->saved_version == sentinel->version) {
        answer(client_reply(client), true, subject);
        return;
    }
    Waiter *waiter = mem_alloc(sizeof *waiter);
    *waiter = (Waiter){client, {.cancel = forget_waiter}, sentinel->version, .answer = answer};
    buf_append(&waiter->subject, subject);
    chain_append(&waiters, &waiter->link);
    client_park(client, &waiter->parking);
}

static void confirm(Reply *reply, bool is_saved, UNUSED Str subject) {
    if (is_saved) reply_ok(reply);
    else reply_error(reply, "ERR Failed to save config file. Check server logs.");
}

void state_file_confirm(Client *client) {
    sentinel_changed(sentinel);
    state_file_answer_when_saved(client, confirm, STR(""));
}

void state_file_register(Sentinel *owner) {
    static const Directive directive = {"sentinel",  0,          SIZE_MAX, "Sets up a Sentinel.",
                                        accept_line, keeps_line, add_lines};
    sentinel = owner;
    directive_register(&directive);
}
