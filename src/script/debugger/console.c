/* The client's own input still holds the EVAL that is running, so requests have another buffer. */
#include "script/debugger/console.h"

#include <poll.h>

#include "base/mem.h"

enum { MAX_REQUEST_BYTES = MIB, ENOUGH_ANSWER_BYTES = 4 * MIB, POLL_MS = 10 };

/* ---- Lines ---- */

void console_add(Console *console, Buf *line) {
    for (size_t i = 0; i < line->len; i++)
        if (line->ptr[i] == '\0') line->ptr[i] = ' ';
    reply_status(&console->lines, buf_cstr(line));
    console->line_count++;
    buf_free(line);
}

void console_say(Console *console, const char *format, ...) {
    Buf line = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&line, format, arguments);
    va_end(arguments);
    console_add(console, &line);
}

bool console_admits_line(Console *console) {
    if (output_size(&console->lines.output) < ENOUGH_ANSWER_BYTES) return true;
    if (console->dropped_count++ == 0) console_say(console, "<hint> The rest is too long to show.");
    return false;
}

void console_answer(Console *console) {
    reply_array(&console->client->reply, console->line_count);
    reply_splice(&console->client->reply, &console->lines);
    console->line_count = console->dropped_count = 0;
}

/* ---- The socket ---- */

static bool is_open(const Console *console) { return !(console->client->halt & HALT_CLOSED); }

static bool wait_for(Console *console, short event) {
    poll(&(struct pollfd){.fd = console->client->connection.fd, .events = event}, 1, POLL_MS);
    return console->keeps_waiting();
}

bool console_send(Console *console) {
    Client *client = console->client;
    while (is_open(console)) {
        IoResult result = connection_send(&client->connection, &client->reply.output, SIZE_MAX);
        if (result != IO_BLOCKED) return result == IO_DONE;
        if (!wait_for(console, POLLOUT)) break;
    }
    return false;
}

/* Returns false if no more will come. */
static bool receive_more(Console *console) {
    if (!wait_for(console, POLLIN) || !is_open(console)) return false;
    Connection *connection = &console->client->connection;
    Room room = {buf_reserve(&console->room, CONNECTION_ROOM_BYTES), CONNECTION_ROOM_BYTES};
    Str own_input = connection->input;
    connection->input.len = 0;
    IoResult result = connection_receive(connection, &room);
    buf_append(&console->input, connection->input);
    bool has_more = connection->input.len > 0 || result == IO_BLOCKED || result == IO_DONE;
    connection->input = own_input;
    return has_more;
}

static RequestResult parse(Console *console, RequestParser *parser) {
    Str rest = str_skip(buf_str(&console->input), console->taken_bytes);
    console->request.count = 0;
    console->request.words = buf_reserve(&console->room, REQUEST_MAX_LINE);
    RequestResult result = request_parse(
        parser, &rest, (RequestLimits){MAX_REQUEST_BYTES, .trusted = true}, &console->request);
    if (result == REQUEST_READY) console->taken_bytes = console->input.len - rest.len;
    return result;
}

static void drop_taken(Console *console) {
    Buf *input = &console->input;
    if (console->taken_bytes == 0) return;
    input->len -= console->taken_bytes;
    memmove(input->ptr, input->ptr + console->taken_bytes, input->len);
    console->taken_bytes = 0;
}

ConsoleResult console_receive(Console *console) {
    for (RequestParser parser = {0};;) {
        RequestResult result = parse(console, &parser);
        if (result == REQUEST_READY && console->request.count > 0) return CONSOLE_REQUEST;
        if (result == REQUEST_READY) continue;
        drop_taken(console);
        if (result != REQUEST_INCOMPLETE || console->input.len > MAX_REQUEST_BYTES)
            return CONSOLE_GARBLED;
        if (!receive_more(console)) return CONSOLE_GONE;
    }
}

void console_free(Console *console) {
    output_clear(&console->lines.output);
    buf_free(&console->input);
    buf_free(&console->room);
    mem_free(console->request.items);
}
