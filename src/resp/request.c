/* The request parser. A request that has arrived whole, as nearly all have, is sliced in one pass.
 * One that trickles in is only checked as it grows, and sliced once its last byte is there. */
#include "resp/request.h"

#include "base/mem.h"
#include "base/number.h"
#include "base/words.h"

enum { UNTRUSTED_MAX_COUNT = 10, UNTRUSTED_MAX_LENGTH = 16 * KIB };

typedef struct {
    const char *next; /* after the line, or NULL if its end has not arrived */
    int64_t number;   /* NOT_A_NUMBER if it is none */
} Header;

#define NOT_A_NUMBER INT64_MAX

static NOINLINE Header read_any_header(const char *at, const char *end) {
    const char *line_end = memchr(at, '\r', MIN((size_t)(end - at), REQUEST_MAX_LINE));
    if (!line_end || end - line_end < 2) return (Header){0};
    int64_t number;
    if (line_end == at || !number_parse((Str){at + 1, (size_t)(line_end - at - 1)}, &number))
        number = NOT_A_NUMBER;
    return (Header){line_end + 2, number};
}

/* Reads a line such as "$13\r\n". Like Redis, it takes the "\n" on trust. */
ALWAYS_INLINE Header read_header(const char *at, const char *end) {
    if (LIKELY(end - at >= 5)) {
        unsigned first = (uint8_t)at[1] - (unsigned)'0', second = (uint8_t)at[2] - (unsigned)'0';
        if (at[2] == '\r' && first <= 9 && at[0] != '\r') return (Header){at + 4, first};
        if (at[3] == '\r' && first - 1 <= 8 && second <= 9 && at[0] != '\r')
            return (Header){at + 5, first * 10 + second};
    }
    return read_any_header(at, end);
}

static RequestResult unfinished_line(const char *at, const char *end, RequestResult too_long) {
    return end - at > REQUEST_MAX_LINE ? too_long : REQUEST_INCOMPLETE;
}

static NOINLINE void grow(Arguments *arguments) {
    arguments->capacity = MAX(256, 2 * arguments->capacity);
    arguments->items = mem_resize_array(arguments->items, arguments->capacity, sizeof(Str));
}

ALWAYS_INLINE void push(Arguments *arguments, Str argument) {
    if (UNLIKELY(arguments->count == arguments->capacity)) grow(arguments);
    arguments->items[arguments->count++] = argument;
}

void request_add_argument(Arguments *arguments, Str argument) { push(arguments, argument); }

/* Advances over bulk strings until none is `left`, keeping them unless `arguments` is NULL. */
ALWAYS_INLINE RequestResult read_bulks(const char **at, const char *end, size_t *left,
                                       RequestLimits limits, Arguments *arguments) {
    for (; *left > 0; --*left) {
        Header header = read_header(*at, end);
        size_t len = (size_t)header.number;
        if (UNLIKELY(!header.next)) return unfinished_line(*at, end, REQUEST_LONG_LENGTH);
        if (UNLIKELY(**at != '$')) return REQUEST_NOT_BULK;
        if (UNLIKELY(len > UNTRUSTED_MAX_LENGTH)) {
            if (len > limits.max_bulk_len || len == NOT_A_NUMBER) return REQUEST_BAD_LENGTH;
            if (!limits.trusted) return REQUEST_UNTRUSTED_LENGTH;
        }
        if (UNLIKELY((size_t)(end - header.next) < len + 2)) return REQUEST_INCOMPLETE;
        if (arguments) push(arguments, (Str){header.next, len});
        *at = header.next + len + 2;
    }
    return REQUEST_READY;
}

/* Notes where read_bulks stopped short. */
static RequestResult stop(RequestParser *parser, Str *input, const char *at, size_t left,
                          RequestResult result) {
    size_t offset = (size_t)(at - input->ptr);
    if (result == REQUEST_INCOMPLETE) *parser = (RequestParser){offset, left};
    else *input = str_skip(*input, offset);
    return result;
}

static NOINLINE RequestResult resume_check(RequestParser *parser, Str *input,
                                           RequestLimits limits) {
    const char *at = input->ptr + parser->checked_bytes;
    size_t left = parser->arguments_left;
    *parser = (RequestParser){0};
    RequestResult result = read_bulks(&at, input->ptr + input->len, &left, limits, NULL);
    return result == REQUEST_READY ? result : stop(parser, input, at, left, result);
}

/* For a request that claims more arguments than are allowed. It is only checked, and not listed. */
static COLD RequestResult await_excess(RequestParser *parser, Str *input, const char *first,
                                       RequestLimits limits) {
    *parser = (RequestParser){(size_t)(first - input->ptr), (size_t)limits.max_arguments + 1};
    RequestResult result = resume_check(parser, input, limits);
    return result == REQUEST_READY ? REQUEST_TOO_MANY_ARGUMENTS : result;
}

ALWAYS_INLINE RequestResult parse_array(RequestParser *parser, Str *input, RequestLimits limits,
                                        Arguments *arguments) {
    const char *end = input->ptr + input->len;
    Header header = read_header(input->ptr, end);
    if (UNLIKELY(!header.next)) return unfinished_line(input->ptr, end, REQUEST_LONG_COUNT);
    if (header.number > UNTRUSTED_MAX_COUNT) {
        if (header.number > INT32_MAX) return REQUEST_BAD_COUNT;
        if (!limits.trusted) return REQUEST_UNTRUSTED_COUNT;
        if (limits.max_arguments && header.number > limits.max_arguments)
            return await_excess(parser, input, header.next, limits);
    }
    const char *at = header.next;
    size_t left = (size_t)MAX(header.number, 0);
    RequestResult result = read_bulks(&at, end, &left, limits, arguments);
    if (UNLIKELY(result != REQUEST_READY)) return stop(parser, input, at, left, result);
    *input = (Str){at, (size_t)(end - at)};
    return REQUEST_READY;
}

static NOINLINE RequestResult parse_inline(Str *input, Arguments *arguments) {
    const char *line_end = memchr(input->ptr, '\n', MIN(input->len, REQUEST_MAX_LINE + 1));
    if (!line_end) return unfinished_line(input->ptr, input->ptr + input->len, REQUEST_LONG_INLINE);
    size_t line_len = (size_t)(line_end - input->ptr);
    Str line = str_head(*input, line_len - (line_len > 0 && line_end[-1] == '\r')), word;
    WordsResult result;
    while ((result = words_next(&line, arguments->words, &word)) == WORDS_FOUND) {
        push(arguments, word);
        arguments->words += word.len;
    }
    if (result == WORDS_UNBALANCED) return REQUEST_UNBALANCED;
    *input = str_skip(*input, line_len + 1);
    return REQUEST_READY;
}

RequestResult request_parse(RequestParser *parser, Str *input, RequestLimits limits,
                            Arguments *arguments) {
    if (input->len == 0) return REQUEST_INCOMPLETE;
    if (UNLIKELY(parser->checked_bytes)) {
        RequestResult result = resume_check(parser, input, limits);
        if (result != REQUEST_READY) return result;
    }
    size_t count = arguments->count;
    RequestResult result = LIKELY(input->ptr[0] == '*')
                               ? parse_array(parser, input, limits, arguments)
                               : parse_inline(input, arguments);
    if (UNLIKELY(result != REQUEST_READY)) arguments->count = count;
    return result;
}

void request_write(Output *output, const Str *argv, size_t argc) {
    output_write_header(output, '*', (int64_t)argc);
    for (size_t i = 0; i < argc; i++) output_write_bulk(output, argv[i]);
}

void request_reply_error(Reply *reply, RequestResult error, Str input) {
    static const char *const causes[] = {
        [REQUEST_BAD_COUNT] = "invalid multibulk length",
        [REQUEST_BAD_LENGTH] = "invalid bulk length",
        [REQUEST_LONG_COUNT] = "too big mbulk count string",
        [REQUEST_LONG_LENGTH] = "too big bulk count string",
        [REQUEST_LONG_INLINE] = "too big inline request",
        [REQUEST_UNBALANCED] = "unbalanced quotes in request",
        [REQUEST_TOO_MANY_ARGUMENTS] = "more arguments than maxmemory-clients has room for",
        [REQUEST_UNTRUSTED_COUNT] = "unauthenticated multibulk length",
        [REQUEST_UNTRUSTED_LENGTH] = "unauthenticated bulk length",
    };
    if (error == REQUEST_NOT_BULK)
        reply_error(reply, "ERR Protocol error: expected '$', got '%c'", input.ptr[0]);
    else reply_error(reply, "ERR Protocol error: %s", causes[error]);
}
