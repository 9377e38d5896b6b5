/* Replies as text, in redis-cli's formats. */
#pragma once

#include "resp/response.h"

typedef enum { FORMAT_TERMINAL, FORMAT_RAW, FORMAT_CSV, FORMAT_JSON, FORMAT_QUOTED_JSON } Format;

typedef struct {
    Format format;
    const char *item_delimiter, *reply_delimiter; /* for FORMAT_RAW */
} Style;

/* Appends a whole reply, with what ends it. */
void format_reply(Buf *out, const Response *reply, const Style *style);

/* The same for a reply that is a page of text, such as INFO's, which no format quotes or ends. */
void format_page(Buf *out, const Response *reply, const Style *style);

/* Appends text that cannot steer a terminal. Lines, tabs and printable UTF-8 pass, and any other
 * byte becomes \xHH. */
void format_harmless(Buf *out, Str text);
