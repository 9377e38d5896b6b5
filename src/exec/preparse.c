/* The command table changes with modules, so a thread does not read it to find the keys. It hashes
 * every argument that is short enough to be one. */
#include "exec/preparse.h"

#include "resp/request.h"
#include "store/db.h"

enum { LIKELY_KEY_BYTES = 256 };

static void add_request(Buf *requests, Str text, const Arguments *arguments) {
    size_t size = sizeof(Preparsed) + arguments->count * sizeof(PreparsedArgument);
    Preparsed *request = (Preparsed *)buf_reserve(requests, size);
    requests->len += size;
    request->len = (uint32_t)text.len;
    request->argc = (uint32_t)arguments->count;
    for (size_t i = 0; i < arguments->count; i++) {
        Str word = arguments->items[i];
        bool may_be_key = i > 0 && word.len <= LIKELY_KEY_BYTES;
        request->arguments[i] =
            (PreparsedArgument){(uint32_t)(word.ptr - text.ptr), (uint32_t)word.len,
                                may_be_key ? db_key(word).hash : 0};
    }
}

/* An input is far shorter than the lowest proto-max-bulk-len. */
void preparse(Str input, Buf *requests) {
    static _Thread_local Arguments arguments;
    RequestLimits limits = {input.len, .trusted = true};
    for (Str rest = input; rest.len > 0 && rest.ptr[0] == '*'; input = rest) {
        arguments.count = 0;
        if (request_parse(&(RequestParser){0}, &rest, limits, &arguments) != REQUEST_READY) return;
        add_request(requests, str_head(input, input.len - rest.len), &arguments);
    }
}
