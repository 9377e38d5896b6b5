/* Finds what to prefetch among the arguments of stream commands. */
#include "commands/stream/prefetch.h"

#include <ctype.h>

#include "commands/stream/call.h"
#include "types/stream/prefetch.h"

/* Anything but a plain id stands for one of the ends. */
ALWAYS_INLINE bool prefetch_at(Prefetch *prefetch, StreamNeeds needs, Str text) {
    StreamId id = ID_MAX;
    if (prefetch->stage == 0 && !(text.len && isdigit((uint8_t)*text.ptr) && id_parse(text, &id)))
        id = is_symbol(text, '-') ? ID_MIN : ID_MAX;
    return stream_prefetch(prefetch, needs, id);
}

bool prefetch_stream_head(Prefetch *prefetch, UNUSED const Str *argv, UNUSED size_t argc) {
    return stream_prefetch(prefetch, (StreamNeeds){0}, ID_MAX);
}

bool prefetch_stream_end(Prefetch *prefetch, UNUSED const Str *argv, UNUSED size_t argc) {
    return stream_prefetch(prefetch, (StreamNeeds){.entries = true}, ID_MAX);
}

bool prefetch_stream_entry(Prefetch *prefetch, const Str *argv, UNUSED size_t argc) {
    return prefetch_at(prefetch, (StreamNeeds){.entries = true}, argv[2]);
}

bool prefetch_stream_group(Prefetch *prefetch, const Str *argv, UNUSED size_t argc) {
    return stream_prefetch(prefetch, (StreamNeeds){.group = &argv[3]}, ID_MAX);
}

bool prefetch_stream_pending(Prefetch *prefetch, const Str *argv, size_t argc) {
    return prefetch_at(prefetch, (StreamNeeds){.group = &argv[2], .pending = true}, argv[argc - 1]);
}

bool prefetch_stream_claim(Prefetch *prefetch, const Str *argv, UNUSED size_t argc) {
    return prefetch_at(prefetch, (StreamNeeds){true, &argv[2], true}, argv[5]);
}
