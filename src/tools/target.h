/* The server that a tool talks to, and how: its address, TLS, and what to say on connecting.
 *
 *     Target target;
 *     target_init(&target);
 *     target_add_flags(&target, &flags);
 *     ... flags_parse ...
 *     if (target_prepare(&target)) ... session_open(&target, &error) ...
 *     target_free(&target);
 *
 * A prepared Target may be copied and changed, as for another node of a cluster. A copy borrows
 * from the original, and is not freed. */
#pragma once

#include "net/dial.h"
#include "tools/flags.h"

enum { TARGET_HOST_BYTES = 256 };

typedef struct {
    char host[TARGET_HOST_BYTES];
    int64_t port;
    const char *socket_path; /* unless NULL, it is used instead */
    int family;              /* AF_UNSPEC, or the only one that a name may have */
    double connect_seconds;  /* for connecting and the greeting; 0 is no limit */

    const char *user, *password; /* or NULL */
    int64_t database;
    int protocol; /* 2 or 3, or 0 if no flag has chosen, which is spoken as 2 */

    bool is_tls;
    struct TargetPrivate *own;
} Target;

/* 127.0.0.1:6379, in the plain. */
void target_init(Target *target);
void target_free(Target *target);

/* -h -p -s -t -u -4 -6, -a --pass --user --askpass --no-auth-warning, -n -2 -3, --tls and its kin.
 */
void target_add_flags(Target *target, Flags *flags);

/* What a message may show of a word that could be a misplaced URI. */
static inline const char *target_without_login(const char *word) {
    const char *at = strrchr(word, '@');
    return at ? at : word;
}

/* After the flags: takes the password from the terminal or REDISCLI_AUTH, warns of one on the
 * command line, and reads the TLS files. Complains if it fails. */
MUST_USE bool target_prepare(Target *target);
/* Before that, for a tool that never warns. */
void target_skip_auth_warning(Target *target);

/* Points it at another server, by TCP. An empty host, as in a redirect, is the same host. Fails,
 * changing nothing, if the host is too long or the port is none. */
MUST_USE bool target_move(Target *target, Str host, int64_t port);
/* The same for "host:port", "[::1]:6379" or "::1:6379", less any "@bus-port". */
MUST_USE bool target_move_to(Target *target, Str address);

/* "host:port", or the socket's path. */
void target_write_name(const Target *target, Buf *out);

/* Advice to add to the error, if the server hangs up before its first word. It may be empty. */
const char *target_guess_mismatch(const Target *target);

/* It borrows from the target. */
Endpoint target_endpoint(const Target *target);

/* Writes AUTH, HELLO and SELECT, or those that are needed, and names them in `steps`. */
enum { TARGET_GREETING_MAX = 3 };
size_t target_write_greeting(const Target *target, Output *output,
                             const char *steps[TARGET_GREETING_MAX]);
