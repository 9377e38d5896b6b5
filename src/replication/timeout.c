/* The setting. */
#include "replication/timeout.h"

#include "config/config.h"

static int64_t timeout_seconds;

int64_t replication_timeout_ms(void) { return timeout_seconds * 1000; }

void timeout_register(void) {
    static const Setting settings[] = {
        {"repl-timeout", .type = SETTING_INTEGER, .value = &timeout_seconds, .initial = "60",
         .min = 1, .max = INT32_MAX,
         .summary = "Seconds of silence after which a primary or a replica gives up their link."},
    };
    config_register(settings, COUNT_OF(settings));
}
