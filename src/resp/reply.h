/* The reply writer. Commands say what a reply means, and it writes that in RESP2 or RESP3. */
#pragma once

#include "resp/capture.h"
#include "resp/output.h"

typedef struct {
    Output output;
    bool resp3;
    /* If set, replies go here, as the types that the protocol would give them, and `output` stays
     * empty. It still becomes `broken` when they no longer fit. */
    Capture *capture;
    /* If set, errors enter no statistic, but are noted here for reply_count_errors. Such a reply
     * may be written from any thread. */
    Buf *uncounted;
} Reply;

void reply_ok(Reply *reply);
/* Line breaks in the text become spaces. */
void reply_status(Reply *reply, const char *text);
void reply_integer(Reply *reply, int64_t value);
void reply_bulk(Reply *reply, Str value);
void reply_bulk_text(Reply *reply, const char *text);
void reply_bulk_integer(Reply *reply, int64_t value);
void reply_null(Reply *reply);
/* The same in RESP3. In RESP2, the null that stands for an array. */
void reply_null_array(Reply *reply);

/* In RESP2, an integer and a bulk string. */
void reply_boolean(Reply *reply, bool value);
void reply_big_number(Reply *reply, Str digits);

/* A number that is already text: a double in RESP3, a bulk string in RESP2. */
void reply_double_text(Reply *reply, Str number);

/* Text for people to read, such as INFO's. */
void reply_verbatim(Reply *reply, Str text);
void reply_verbatim_as(Reply *reply, const char *format, Str text);

/* Each is followed by that many replies, or pairs of them. */
void reply_array(Reply *reply, size_t count);
void reply_set(Reply *reply, size_t count);
void reply_map(Reply *reply, size_t pairs);
void reply_push(Reply *reply, size_t count);
/* For RESP3 alone. The pairs describe the reply that follows them. */
void reply_attribute(Reply *reply, size_t pairs);

/* The text begins with its code: "ERR syntax error". Line breaks in it become spaces. */
PRINTF_LIKE(2) void reply_error(Reply *reply, const char *format, ...);

/* The same with a ready text. */
void reply_error_text(Reply *reply, Str text);
void reply_count_errors(const Buf *uncounted);

/* Passes on an error that was counted when it was captured. */
void reply_error_again(Reply *reply, Str text);

/* Moves all of `from` to the end of `reply`. Either both capture, or neither does. */
void reply_splice(Reply *reply, Reply *from);

/* Writes captured values anew. Their errors are not counted. */
void reply_captured(Reply *reply, Str values);

/* For writers in this folder. */
void reply_capture(Reply *reply, Captured value);

/* How many errors have been written, to anyone. */
uint64_t reply_error_count(void);

void reply_register_stats(void);
