/* The HTTP port's paths, and the wiring of its parts. */
#include "server/http/http.h"

#include "exec/acl/acl.h"
#include "exec/admission.h"
#include "net/listener.h"
#include "server/http/assets.h"
#include "server/http/big_keys.h"
#include "server/http/hot_keys.h"
#include "server/http/metrics.h"
#include "server/http/page_data.h"
#include "server/http/readiness.h"
#include "server/http/trend.h"
#include "server/http/viewer.h"
#include "server/http/visits.h"

static Loop *event_loop;

/* These tell next to nothing, and those who ask seldom have a password. */
static bool answer_probe(Exchange *exchange) {
    bool asks_if_ready = strcmp(exchange->path, "/readyz") == 0;
    if (!asks_if_ready && strcmp(exchange->path, "/healthz") != 0) return false;
    const char *obstacle = asks_if_ready ? readiness_obstacle() : NULL;
    if (obstacle) exchange_refuse(exchange, HTTP_UNAVAILABLE, obstacle);
    else buf_append(&exchange->body, STR("ok\n"));
    return true;
}

static void answer_viewer(Exchange *exchange, Client *viewer) {
    if (strcmp(exchange->path, "/metrics") == 0) {
        if (viewer_require(exchange, viewer, "info")) metrics_answer(exchange, viewer);
    } else if (strcmp(exchange->path, "/status.json") == 0) {
        /* Lest the default user be shown an empty page, and never be asked to log in. */
        if (exchange->has_credentials || viewer_require(exchange, viewer, "info"))
            page_data_answer(exchange, viewer);
    } else if (!assets_answer(exchange)) {
        exchange_refuse(exchange, HTTP_NOT_FOUND, "Try /, /metrics, /healthz or /readyz.");
    }
}

static bool check_request(Exchange *exchange) {
    if (admission_is_protected_from(&exchange->peer))
        return exchange_refuse(exchange, HTTP_FORBIDDEN,
                               "In protected mode only this machine may connect. To let others in, "
                               "set a password with 'requirepass'.");
    return strcmp(exchange->method, "GET") == 0 || strcmp(exchange->method, "HEAD") == 0 ||
           exchange_refuse(exchange, HTTP_METHOD_NOT_ALLOWED, "This port only reads.");
}

static void answer(Exchange *exchange) {
    if (!check_request(exchange) || answer_probe(exchange)) return;
    Client viewer;
    if (viewer_log_in(exchange, &viewer)) answer_viewer(exchange, &viewer);
    acl_forget(&viewer);
}

static bool prepare(void) {
    if (visits_are_started()) return true;
    if (!visits_start(event_loop, answer)) return false;
    trend_start();
    hot_keys_start();
    big_keys_start(event_loop);
    return true;
}

void http_register(void) {
    viewer_register();
    trend_register();
}

void http_start(Loop *loop) {
    event_loop = loop;
    metrics_start();
    listener_serve_http(prepare, visits_accept);
}

void http_stop(void) { visits_stop(); }
