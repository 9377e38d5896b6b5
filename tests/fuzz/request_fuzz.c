/* The input is a byte that chooses the limits, and then a client's requests. They must read the
 * same whole, trickled in, parsed on an I/O thread, and written out again. */
#include "base/mem.h"
#include "exec/preparse.h"
#include "fuzz.h"
#include "resp/request.h"
#include "store/db.h"

static Arguments whole, other;
static char whole_words[REQUEST_MAX_LINE], other_words[REQUEST_MAX_LINE];

static void restart(Arguments *arguments) {
    arguments->count = 0;
    arguments->words = arguments == &whole ? whole_words : other_words;
}

static void check_same_arguments(void) {
    ASSERT(whole.count == other.count);
    for (size_t i = 0; i < whole.count; i++) ASSERT(str_equal(whole.items[i], other.items[i]));
}

/* Each part ends where its block does, so that the sanitizer sees a read past it. */
static void check_trickled(Str input, size_t step, RequestLimits limits, RequestResult expected,
                           size_t taken) {
    RequestParser parser = {0};
    RequestResult result = REQUEST_INCOMPLETE;
    restart(&other);
    char *block = mem_alloc(input.len + 1), *end = block + input.len + 1;
    for (size_t len = 0; result == REQUEST_INCOMPLETE && len < input.len;) {
        len = MIN(len + step, input.len);
        Str part = {memcpy(end - len, input.ptr, len), len};
        restart(&other);
        result = request_parse(&parser, &part, limits, &other);
        if (result != REQUEST_INCOMPLETE) ASSERT(len - part.len == taken);
    }
    ASSERT(result == expected);
    check_same_arguments();
    mem_free(block);
}

static void check_preparsed(Str *notes, Str text) {
    const Preparsed *request = preparse_take(notes);
    ASSERT(request->len == text.len && request->argc == whole.count);
    for (size_t i = 0; i < whole.count; i++) {
        PreparsedArgument argument = request->arguments[i];
        ASSERT(text.ptr + argument.offset == whole.items[i].ptr);
        ASSERT(argument.len == whole.items[i].len);
        ASSERT(!argument.hash || argument.hash == db_key(whole.items[i]).hash);
    }
}

static void check_rewritten(void) {
    Output output = {0};
    request_write(&output, whole.items, whole.count);
    size_t len = output_size(&output);
    char *bytes = mem_alloc(len);
    output_take(&output, bytes, len);
    Str text = {bytes, len};
    restart(&other);
    ASSERT(request_parse(&(RequestParser){0}, &text, (RequestLimits){len, .trusted = true},
                         &other) == REQUEST_READY);
    ASSERT(text.len == 0);
    check_same_arguments();
    mem_free(bytes);
}

/* Whatever byte is at fault, the error is one line. */
static void check_error(RequestResult error, Str input) {
    Reply reply = {0};
    request_reply_error(&reply, error, input);
    struct iovec line;
    ASSERT(output_peek(&reply.output, &line, 1) == 1);
    ASSERT(memchr(line.iov_base, '\n', line.iov_len) == (char *)line.iov_base + line.iov_len - 1);
    output_clear(&reply.output);
}

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv) {
    fuzz_start();
    output_keep_pool();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0) return 0;
    RequestLimits limits = {data[0] & 2 ? MIB : INT64_MAX, .trusted = data[0] & 1};
    limits.max_arguments = data[0] & 4 ? 12 : 0;
    size_t step = 1 + data[0] / 8;
    Str input = {(const char *)data + 1, size - 1};
    Buf preparsed = {0};
    if (limits.trusted && !limits.max_arguments) preparse(input, &preparsed);
    Str notes = buf_str(&preparsed);
    RequestResult result = REQUEST_READY;
    while (result == REQUEST_READY) {
        Str start = input;
        restart(&whole);
        result = request_parse(&(RequestParser){0}, &input, limits, &whole);
        size_t taken = start.len - input.len;
        check_trickled(start, step, limits, result, taken);
        if (result != REQUEST_READY) break;
        if (notes.len > 0) check_preparsed(&notes, str_head(start, taken));
        check_rewritten();
    }
    ASSERT(notes.len == 0);
    if (result != REQUEST_INCOMPLETE) check_error(result, input);
    buf_free(&preparsed);
    return 0;
}
