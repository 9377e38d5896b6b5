/* The reply parser, for RESP2 and RESP3. It copies no text, and allocates only for values that have
 * arrived. Attributes are passed over. */
#pragma once

#include "base/buf.h"

/* Each is its first byte. RESP2's two nulls become RESPONSE_NULL, and a bulk error an error. */
typedef enum {
    RESPONSE_STATUS = '+',
    RESPONSE_ERROR = '-',
    RESPONSE_INTEGER = ':',
    RESPONSE_BULK = '$',
    RESPONSE_NULL = '_',
    RESPONSE_BOOLEAN = '#',
    RESPONSE_DOUBLE = ',',
    RESPONSE_BIG_NUMBER = '(',
    RESPONSE_VERBATIM = '=',
    RESPONSE_ARRAY = '*',
    RESPONSE_SET = '~',
    RESPONSE_MAP = '%',
    RESPONSE_PUSH = '>',
} ResponseType;

/* A value. Those inside it follow it in memory, in the order of the reply. */
typedef struct {
    ResponseType type;
    Str text;        /* in the input; empty for a null or an aggregate, and without "txt:" */
    int64_t integer; /* of an integer or a boolean */
    size_t count;    /* of an aggregate's items, in which a map's pairs count twice */
    size_t span;     /* itself and all the values inside it */
} Response;

static inline const Response *response_next(const Response *item) { return item + item->span; }
/* NULL if there is no such item. It takes `index` steps. */
const Response *response_item(const Response *aggregate, size_t index);

/* The limit on a line is not for a status or an error. */
enum { RESPONSE_MAX_DEPTH = 1024, RESPONSE_MAX_LINE = 64 * KIB };

/* A zeroed one is ready. It remembers how far an incomplete reply has been checked. */
typedef struct {
    size_t checked_bytes, searched_bytes, values_owed;
    Buf values;
} ResponseParser;

typedef enum { RESPONSE_READY, RESPONSE_INCOMPLETE, RESPONSE_MALFORMED } ResponseResult;

/* Parses the reply at the front of `input`, and if it is ready, takes it off. The response lasts as
 * long as those bytes, and until the parser's next use. */
ResponseResult response_parse(ResponseParser *parser, Str *input, const Response **response);
/* The same for a caller that only counts replies. `notice` is NULL unless it is an error or a push.
 */
ResponseResult response_skim(ResponseParser *parser, Str *input, const Response **notice);
void response_parser_free(ResponseParser *parser);
