/* SYNC is answered with newlines while the server prepares, and then with one of these:
 *
 *     $LENGTH\r\n RDB
 *     $EOF:MARK\r\n RDB MARK
 *
 * The socket is not read while a piece is being written, so a slow disk slows the server. */
#include "tools/cli/sync.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fields.h"
#include "base/file.h"
#include "base/number.h"
#include "base/stats.h"
#include "persist/staged.h"
#include "replication/intake_transfer.h"
#include "tools/cli/print.h"
#include "tools/progress.h"

typedef struct {
    Session *session;
    /* Where the RDB goes: a file that replaces another, or a stream, or with neither, nowhere. */
    const char *path;
    Staged *file;
    int stream;

    bool has_begun, has_mark;
    char mark[TRANSFER_MARK_LEN];
    uint64_t total_bytes, received_bytes;
} Fetch;

static void write_progress(Buf *line, void *context) {
    const Fetch *fetch = context;
    if (fetch->total_bytes > 0) {
        progress_write_bar(line, fetch->received_bytes, fetch->total_bytes);
        buf_append_char(line, ' ');
    }
    if (fetch->has_begun) stats_write_human_bytes(line, fetch->received_bytes);
    buf_append(line, fetch->has_begun ? STR(" received") : STR("Waiting for the snapshot"));
}

static bool cannot_write(const Fetch *fetch, int error) {
    return tool_complain("cannot write %s: %s", fetch->path, strerror(error));
}

/* ---- The transfer ---- */

static bool receive(Fetch *fetch) {
    return session_receive(fetch->session) || print_loss(fetch->session);
}

static bool take_opening(Fetch *fetch, Str line) {
    Str prefix = STR("$EOF:");
    int64_t length = 0;
    fetch->has_mark =
        line.len == prefix.len + TRANSFER_MARK_LEN && str_equal(str_head(line, prefix.len), prefix);
    if (fetch->has_mark) memcpy(fetch->mark, line.ptr + prefix.len, TRANSFER_MARK_LEN);
    else if (line.ptr[0] != '$' || !number_parse(str_skip(line, 1), &length) || length <= 0)
        return tool_complain("SYNC failed: %.*s", STR_ARG(str_skip(line, line.ptr[0] == '-')));
    fetch->total_bytes = (uint64_t)length;
    return fetch->has_begun = true;
}

static bool await_opening(Fetch *fetch) {
    for (;;) {
        Str *input = session_input(fetch->session);
        while (memchr(input->ptr, '\n', input->len)) {
            Str line = field_take_line(input);
            if (line.len > 0) return take_opening(fetch, line);
        }
        if (input->len > RESPONSE_MAX_LINE) return tool_complain("SYNC failed: an overlong line");
        if (!receive(fetch)) return false;
    }
}

/* Takes what is sure to be the RDB's off the input, whose last bytes may begin the mark. */
static Str take_piece(Fetch *fetch, bool *is_last) {
    Str *input = session_input(fetch->session);
    Str piece = str_head(*input, fetch->total_bytes - fetch->received_bytes);
    *is_last = fetch->received_bytes + piece.len == fetch->total_bytes;
    if (fetch->has_mark) {
        const char *mark = memmem(input->ptr, input->len, fetch->mark, TRANSFER_MARK_LEN);
        size_t sure_len = input->len - MIN(input->len, TRANSFER_MARK_LEN - 1);
        piece = str_head(*input, mark ? (size_t)(mark - input->ptr) : sure_len);
        *is_last = mark != NULL;
    }
    *input = str_skip(*input, piece.len + (*is_last && fetch->has_mark ? TRANSFER_MARK_LEN : 0));
    fetch->received_bytes += piece.len;
    return piece;
}

static bool store(Fetch *fetch, Str piece) {
    if (fetch->file) {
        staged_append(fetch->file, piece);
        return !fetch->file->error || cannot_write(fetch, fetch->file->error);
    }
    return !fetch->path || file_write_all(fetch->stream, piece) || cannot_write(fetch, errno);
}

static bool transfer(Fetch *fetch) {
    SESSION_SEND(fetch->session, STR("SYNC"));
    progress_start(write_progress, fetch);
    bool ok = await_opening(fetch);
    for (bool is_last = false; ok && !is_last;)
        ok = store(fetch, take_piece(fetch, &is_last)) && (is_last || receive(fetch));
    progress_stop();
    return ok;
}

/* A server that does not know the option is used without it, unless it `is_needed`. */
static bool configure(Session *session, const char *option, const char *value, bool is_needed) {
    const Response *reply =
        SESSION_CALL(session, STR("REPLCONF"), str_from(option), str_from(value));
    return (reply && !is_needed) || print_unless(RESPONSE_STATUS, reply, session, "REPLCONF");
}

/* ---- Fetching ---- */

static bool fetch_rdb(Fetch *fetch, const Options *options) {
    Session *session = fetch->session;
    return configure(session, "capa", "eof", false) && configure(session, "rdb-only", "1", false) &&
           (options->mode != MODE_FUNCTIONS_RDB ||
            configure(session, "rdb-filter-only", "functions", true)) &&
           transfer(fetch);
}

/* A later fetch to the same path takes the temporary name for its own unfinished file. */
static bool put_in_place(Fetch *fetch) {
    Staged *file = fetch->file;
    staged_sync(file);
    struct stat status;
    if (fstat(file->file, &status) == 0 && status.st_nlink == 0) {
        close(file->file);
        file->file = -1; /* so that staged_close leaves that name alone */
        return tool_complain("cannot write %s: another fetch has taken over", fetch->path);
    }
    staged_rename(file);
    return !file->error || cannot_write(fetch, file->error);
}

/* A symbolic link is followed, and not replaced. */
static bool fetch_to_file(Fetch *fetch, const Options *options) {
    char *resolved = realpath(fetch->path, NULL);
    Staged file;
    staged_init(&file, resolved ? resolved : fetch->path, true);
    free(resolved);
    tool_catch_interrupt(true);
    staged_create(&file);
    fetch->file = &file;
    bool ok = file.error ? cannot_write(fetch, file.error) : fetch_rdb(fetch, options);
    ok = ok && put_in_place(fetch);
    staged_close(&file);
    fetch->file = NULL;
    return ok;
}

static bool fetch_to_device(Fetch *fetch, const Options *options) {
    fetch->stream = open(fetch->path, O_WRONLY | O_CLOEXEC);
    if (fetch->stream < 0) return cannot_write(fetch, errno);
    bool ok = fetch_rdb(fetch, options);
    close(fetch->stream);
    return ok;
}

bool sync_fetch(Session *session, const Options *options) {
    bool is_stdout = strcmp(options->rdb_path, "-") == 0;
    Fetch fetch = {session, is_stdout ? "stdout" : options->rdb_path, .stream = STDOUT_FILENO};
    bool ok;
    if (is_stdout) ok = fetch_rdb(&fetch, options);
    else if (file_is_special(fetch.path)) ok = fetch_to_device(&fetch, options);
    else ok = fetch_to_file(&fetch, options);
    if (ok)
        fprintf(stderr, "Transfer finished with success after %" PRIu64 " bytes\n",
                fetch.received_bytes);
    return ok;
}

/* ---- Following ---- */

/* After a mark, the server holds its writes back until it hears that the snapshot has ended. */
bool sync_follow(Session *session, UNUSED const Options *options) {
    Fetch fetch = {.session = session};
    if (!configure(session, "capa", "eof", false) ||
        !configure(session, "rdb-filter-only", "", false) || !transfer(&fetch))
        return false;
    if (fetch.has_mark) SESSION_SEND(session, STR("REPLCONF"), STR("ACK"), STR("0"));
    fputs("Full resync done. Logging commands from master.\n", stderr);
    for (const Response *write; (write = session_next(session));) {
        do print_reply(write, &(Style){.format = FORMAT_CSV});
        while ((write = session_poll(session)));
        if (!print_flush()) return false;
    }
    return print_loss(session);
}
