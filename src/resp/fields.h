/* Shorthand for the pairs of a map whose keys are fixed names. */
#pragma once

#include "resp/reply.h"

static inline void reply_text_field(Reply *reply, const char *name, const char *value) {
    reply_bulk_text(reply, name);
    reply_bulk_text(reply, value);
}

static inline void reply_integer_field(Reply *reply, const char *name, int64_t value) {
    reply_bulk_text(reply, name);
    reply_integer(reply, value);
}
