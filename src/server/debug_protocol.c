/* The samples, as they go on the wire. Clients' tests expect exactly Redis's. */
#include "server/debug_protocol.h"

#define THREE_INTEGERS "3\r\n:0\r\n:1\r\n:2\r\n"
#define BIG_NUMBER "1234567999999999999999999999999999999\r\n"
#define VERBATIM "This is a verbatim\nstring\r\n"
#define AFTER_ATTRIBUTE "$39\r\nSome real reply following the attribute\r\n"

static const struct {
    const char *name;
    const char *resp2, *resp3; /* NULL if RESP2 has no such thing, and if RESP3's is the same */
} samples[] = {
    {"string", "$11\r\nHello World\r\n", NULL},
    {"integer", ":12345\r\n", NULL},
    {"double", "$5\r\n3.141\r\n", ",3.141\r\n"},
    {"bignum", "$37\r\n" BIG_NUMBER, "(" BIG_NUMBER},
    {"null", "$-1\r\n", "_\r\n"},
    {"array", "*" THREE_INTEGERS, NULL},
    {"set", "*" THREE_INTEGERS, "~" THREE_INTEGERS},
    {"map", "*6\r\n:0\r\n:0\r\n:1\r\n:1\r\n:2\r\n:0\r\n",
     "%3\r\n:0\r\n#f\r\n:1\r\n#t\r\n:2\r\n#f\r\n"},
    {"attrib", AFTER_ATTRIBUTE,
     "|1\r\n$14\r\nkey-popularity\r\n*2\r\n$7\r\nkey:123\r\n:90\r\n" AFTER_ATTRIBUTE},
    {"push", NULL,
     "$40\r\nSome real reply following the push reply\r\n"
     ">2\r\n$16\r\nserver-cpu-usage\r\n:42\r\n"},
    {"verbatim", "$25\r\n" VERBATIM, "=29\r\ntxt:" VERBATIM},
    {"true", ":1\r\n", "#t\r\n"},
    {"false", ":0\r\n", "#f\r\n"},
};

void debug_protocol(Call *call) {
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        if (!str_is(call->argv[2], samples[i].name)) continue;
        const char *bytes =
            call->reply->resp3 && samples[i].resp3 ? samples[i].resp3 : samples[i].resp2;
        if (bytes) output_write(&call->reply->output, str_from(bytes));
        else reply_error(call->reply, "ERR RESP2 is not supported by this command");
        return;
    }
    reply_error(call->reply,
                "ERR Wrong protocol type name. Please use one of the following: string|integer|"
                "double|bignum|null|array|set|map|attrib|push|verbatim|true|false");
}
