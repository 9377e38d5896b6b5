/* The credentials end at the last '@', so that a password which was not escaped still works. */
#include "tools/uri.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/number.h"

static Str without_brackets(Str host) {
    bool has_them = host.len >= 2 && host.ptr[0] == '[' && host.ptr[host.len - 1] == ']';
    return has_them ? (Str){host.ptr + 1, host.len - 2} : host;
}

bool uri_split_address(Str address, Str *host, int64_t *port) {
    const char *colon = memrchr(address.ptr, ':', address.len);
    if (!colon) return false;
    size_t host_len = (size_t)(colon - address.ptr);
    *host = without_brackets(str_head(address, host_len));
    return number_parse(str_skip(address, host_len + 1), port) && *port > 0 && *port <= UINT16_MAX;
}

static bool decode(char *text, Str *decoded) {
    char *to = text;
    for (const char *from = text; *from; to++) {
        if (*from != '%') {
            *to = *from++;
            continue;
        }
        if (!isxdigit((unsigned char)from[1]) || !isxdigit((unsigned char)from[2])) return false;
        *to = (char)strtol((char[]){from[1], from[2], 0}, NULL, 16);
        if (!*to) return false;
        from += 3;
    }
    *to = 0;
    *decoded = (Str){text, (size_t)(to - text)};
    return true;
}

/* Ends a text at `mark`, and returns what follows, or NULL if there is no mark. */
static char *cut_at(char *mark) {
    if (mark) *mark++ = 0;
    return mark;
}

static bool parse_credentials(char *text, Uri *uri) {
    char *password = cut_at(strchr(text, ':'));
    if (!password) return !*text || decode(text, &uri->password);
    return (!*text || decode(text, &uri->user)) && decode(password, &uri->password);
}

static const char *parse_address(char *text, Uri *uri) {
    char *host_end = text;
    if (*text == '[' && !(host_end = cut_at(strchr(++text, ']')))) return "its '[' has no ']'";
    if (host_end != text && *host_end && *host_end != ':') return "only a port may follow its ']'";
    const char *port = cut_at(strchr(host_end, ':'));
    if (port && *port &&
        (!number_parse(str_from(port), &uri->port) || uri->port < 1 || uri->port > UINT16_MAX))
        return "its port is not a number from 1 to 65535";
    return !*text || decode(text, &uri->host) ? NULL : "its host has a bad %-escape";
}

const char *uri_parse(char *text, Uri *uri) {
    *uri = (Uri){.port = -1, .database = -1};
    char *rest = strstr(text, "://");
    Str scheme = {text, rest ? (size_t)(rest - text) : 0};
    uri->is_tls = str_is(scheme, "rediss") || str_is(scheme, "valkeys");
    if (!rest || !(uri->is_tls || str_is(scheme, "redis") || str_is(scheme, "valkey")))
        return "it must begin with redis://, rediss://, valkey:// or valkeys://";
    rest += strlen("://");

    char *address = cut_at(strrchr(rest, '@'));
    if (!address) address = rest;
    else if (!parse_credentials(rest, uri))
        return "its user or password has a bad %-escape. Write a '%' as %25";

    cut_at(strchr(address, '?'));
    const char *database = cut_at(strchr(address, '/'));
    if (database && *database &&
        (!number_parse(str_from(database), &uri->database) || uri->database < 0))
        return "its database is not a number";
    return parse_address(address, uri);
}
