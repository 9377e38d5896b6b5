/* Unlike a config file it has no quoting: a quote is part of its password or pattern. */
#include "exec/acl/file.h"

#include <errno.h>

#include "base/file.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/words.h"
#include "config/config.h"
#include "config/grammar.h"
#include "config/value.h"
#include "event/task.h"
#include "exec/acl/config.h"

enum { MAX_FILE_BYTES = 64 * MIB, MAX_ERRORS = 10 };

static Buf path;
static Worker saver = WORKER_INITIALIZER;

void acl_file_register(void) {
    static const Setting settings[] = {
        {"aclfile", .type = SETTING_STRING, .value = &path, .initial = "",
         .flags = SETTING_IMMUTABLE,
         .summary = "The file that defines the users, in place of `user` lines."},
    };
    config_register(settings, COUNT_OF(settings));
}

bool acl_file_is_set(void) { return path.len > 0; }

/* ---- Loading ---- */

/* After the first word, only a '#' that stands alone begins a comment, as in a config file. */
static void split(Line *line, Str text) {
    line->count = 0;
    for (text = grammar_skip_mark(text); (text = words_skip_space(text)).len > 0;) {
        Str word = str_head(text, 1);
        while (word.len < text.len && acl_is_one_word((Str){word.ptr + word.len, 1})) word.len++;
        if (word.ptr[0] == '#' && (line->count == 0 || (line->count > 1 && word.len == 1))) return;
        grammar_add_word(line, word);
        text = str_skip(text, word.len);
    }
}

static bool read_line(UserTable *table, Line *line, Str text, Buf *error) {
    if (memchr(text.ptr, '\0', text.len))
        return value_refuse(error, ": a NUL byte: the file is damaged, or UTF-16 and not UTF-8");
    split(line, text);
    if (line->count == 0) return true;
    if (line->count < 2 || !str_is(line->words[0], "user"))
        return value_refuse(error, " should start with user keyword followed by the username");
    buf_append(error, STR(": "));
    return acl_config_define(table, line->words + 1, line->count - 1, error);
}

bool acl_file_parse(const char *name, Str rest, UserTable *table, Buf *error) {
    Line line = {0};
    size_t failures = 0;
    Str text, ending;
    for (size_t number = 1; failures < MAX_ERRORS && grammar_next_line(&rest, &text, &ending);
         number++) {
        size_t start = error->len;
        buf_printf(error, "%s%s:%zu", failures ? ". " : "", name, number);
        if (read_line(table, &line, text, error)) error->len = start;
        else failures++;
    }
    grammar_free_line(&line);
    return failures == 0;
}

static bool read_file(Buf *text, Buf *error) {
    /* Reading a pipe could block for ever. */
    const char *cause = file_is_special(path.ptr)                    ? "not a regular file"
                        : !file_read(path.ptr, MAX_FILE_BYTES, text) ? strerror(errno)
                                                                     : NULL;
    return !cause ||
           value_refuse(error, "Error loading ACLs, opening file '%s': %s", path.ptr, cause);
}

bool acl_file_load(Buf *error) {
    task_drain(&saver);
    Buf text = {0};
    UserTable table = {0};
    bool ok = read_file(&text, error) && acl_file_parse(path.ptr, buf_str(&text), &table, error);
    bool omits_default = !acl_table_find(&table, STR(ACL_DEFAULT_USER));
    if (ok) acl_config_install(&table);
    if (ok && omits_default && !acl_requires_login())
        log_warning("%s does not define the default user, which may therefore do everything "
                    "without a password",
                    path.ptr);
    acl_table_free(&table);
    buf_free(&text);
    return ok;
}

/* ---- Saving ---- */

typedef struct {
    Task task;
    Parking parking;
    Client *client; /* NULL once it has gone */
    Reply *reply;
    Buf text;
    int cause; /* of a failure */
} Save;

void acl_file_write_user(Buf *out, const User *user, bool must_parse) {
    buf_printf(out, "user %.*s", STR_ARG(user->name));
    acl_rules_describe(&user->rules, must_parse, out);
}

static void write_file(Task *task) {
    Save *save = CONTAINER_OF(task, Save, task);
    if (save->text.len > MAX_FILE_BYTES) save->cause = EFBIG; /* it could not be loaded */
    else if (!file_replace_privately(path.ptr, buf_str(&save->text))) save->cause = errno;
}

static void answer(Task *task) {
    Save *save = CONTAINER_OF(task, Save, task);
    Client *client = save->client;
    if (save->cause) log_warning("ACL SAVE cannot replace %s: %s", path.ptr, strerror(save->cause));
    if (client && client->parking) client_resume(client);
    if (client && !save->cause) reply_ok(save->reply);
    else if (client)
        reply_error(save->reply, "ERR There was an error trying to save the ACLs. Please check "
                                 "the server logs for more information");
    buf_free(&save->text);
    mem_free(save);
}

static void forget_client(Parking *parking) { CONTAINER_OF(parking, Save, parking)->client = NULL; }

void acl_file_save(Call *call) {
    Save *save = mem_alloc(sizeof *save);
    *save = (Save){.task = {.work = write_file, .done = answer},
                   .parking.cancel = forget_client,
                   .client = call->client,
                   .reply = call->reply};
    for (size_t i = 0; i < acl_users()->count; i++) {
        acl_file_write_user(&save->text, acl_users()->all[i], true);
        buf_append_char(&save->text, '\n');
    }
    if (!call->atomic) client_park(call->client, &save->parking);
    task_submit(&saver, &save->task);
    if (call->atomic) task_drain(&saver);
}
