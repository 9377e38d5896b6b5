/* Listening sends every command the long way through dispatch. So it is done in bursts, which end
 * after so many keys or commands, and the cost has a bound however busy the server is. */
#include "server/http/hot_keys.h"

#include "base/mem.h"
#include "event/cron.h"
#include "exec/observe/heat.h"
#include "server/http/attention.h"
#include "server/http/jot.h"
#include "server/http/viewer.h"

enum { COUNTERS = 512, BURST_PERIOD_MS = 100, BURST_KEYS = 1000, HALF_LIFE_MS = 5000 };
enum { WEIGHT_OF_A_USE = 64 }; /* so a single use is forgotten after seven halvings */

static struct {
    TopK *top; /* NULL while nobody looks */
    Attention attention;
    size_t burst_keys;
    int64_t halved_ms;
} hot;

static void hear(const Heat *heat);
static HeatListener listener = {.hear = hear};

static void hear(const Heat *heat) {
    heat_add_keys(heat, hot.top, WEIGHT_OF_A_USE);
    hot.burst_keys += MAX(heat->key_count, 1);
    if (hot.burst_keys >= BURST_KEYS) heat_listen(&listener, false);
}

static void begin_burst(void) {
    hot.burst_keys = 0;
    heat_listen(&listener, true);
}

static JobResult tend(UNUSED Slice slice) {
    if (!hot.top) return JOB_DONE;
    if (attention_has_lapsed(&hot.attention)) {
        heat_listen(&listener, false);
        topk_free(hot.top);
        hot.top = NULL;
        return JOB_DONE;
    }
    if (clock_steady_ms() - hot.halved_ms >= HALF_LIFE_MS) {
        topk_halve(hot.top);
        hot.halved_ms = clock_steady_ms();
    }
    begin_burst();
    return JOB_DONE;
}

void hot_keys_start(void) {
    static CronJob job = {.run = tend, .period_ms = BURST_PERIOD_MS};
    cron_register(&job);
}

static void pay_attention(void) {
    attention_renew(&hot.attention);
    if (hot.top) return;
    hot.top = topk_create(COUNTERS);
    hot.halved_ms = clock_steady_ms();
    begin_burst();
}

void hot_keys_write(Buf *out, const char *name, const Client *viewer, size_t most) {
    pay_attention();
    size_t count;
    TopItem *items = topk_list(hot.top, &count);
    jot_open(out, name, '[');
    for (const TopItem *item = items; item < items + count && most > 0; item++) {
        if (!viewer_may_read(viewer, item->head, item->name_len)) continue;
        jot_open(out, NULL, '{');
        jot_bytes(out, "key", item->head);
        jot_number(out, "length", (double)item->name_len);
        jot_number(out, "share", (double)item->weight / (double)topk_total(hot.top));
        jot_close(out, '}');
        most--;
    }
    jot_close(out, ']');
    mem_free(items);
}
