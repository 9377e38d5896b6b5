/* libmicrohttpd, which is loaded only when the port is first set. It brings GnuTLS and eight more
 * libraries, and linking it would make every server and every tool pay for them at its start. */
#pragma once

#include <microhttpd.h>

#include "base/core.h"

#define MHD_EACH_FUNCTION(X)                                                                       \
    X(add_connection)                                                                              \
    X(add_response_header)                                                                         \
    X(basic_auth_get_username_password)                                                            \
    X(create_response_from_buffer_with_free_callback)                                              \
    X(destroy_response)                                                                            \
    X(free)                                                                                        \
    X(get_connection_info)                                                                         \
    X(get_daemon_info)                                                                             \
    X(get_timeout)                                                                                 \
    X(lookup_connection_value)                                                                     \
    X(queue_response)                                                                              \
    X(run)                                                                                         \
    X(start_daemon)                                                                                \
    X(stop_daemon)

typedef struct {
#define X(name) __typeof__(MHD_##name) *(name);
    MHD_EACH_FUNCTION(X)
#undef X
} MhdFunctions;

extern MhdFunctions mhd;

/* Fills `mhd`. Logs the cause of a failure. */
MUST_USE bool mhd_load(void);
