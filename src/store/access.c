/* The access field. By use or by write, it is the time in seconds, which wraps after 194 days. By
 * frequency, it is the time in minutes above an 8-bit counter that rises ever more slowly and falls
 * while the key is idle. Both match what OBJECT and the RDB format expect. */
#include "store/access.h"

#include "base/random.h"
#include "base/stats.h"
#include "config/config.h"
#include "store/store_private.h"

/* A new key starts above zero, or it would be evicted before it could be used twice. */
enum { COUNTER_BITS = 8, COUNTER_MAX = UINT8_MAX, COUNTER_INITIAL = 5 };

static AccessMode mode;
static AccessMode mode_for_uses; /* the same, or while they are ignored, ACCESS_BY_WRITE */
static bool ignores_uses;
static int64_t log_factor, decay_minutes;

bool access_ignore_uses(bool ignores) {
    bool before = ignores_uses;
    ignores_uses = ignores;
    mode_for_uses = ignores ? ACCESS_BY_WRITE : mode;
    return before;
}

void access_set_mode(AccessMode new_mode) {
    mode = new_mode;
    access_ignore_uses(ignores_uses);
}

bool access_tracks_frequency(void) { return mode == ACCESS_BY_FREQUENCY; }

static uint32_t now_seconds(void) { return (uint64_t)clock_steady_ms() / 1000 & RECORD_ACCESS_MAX; }

static uint16_t now_minutes(void) { return (uint16_t)((uint64_t)clock_steady_ms() / 60000); }

static uint32_t frequency_field(int counter) {
    return (uint32_t)now_minutes() << COUNTER_BITS | (uint32_t)counter;
}

int64_t access_idle_seconds(const Record *record) {
    return (now_seconds() - record_access(record)) & RECORD_ACCESS_MAX;
}

int access_frequency(const Record *record) {
    uint32_t field = record_access(record);
    uint16_t idle_minutes = (uint16_t)(now_minutes() - (field >> COUNTER_BITS));
    int64_t decay = idle_minutes && decay_minutes ? idle_minutes / decay_minutes : 0;
    return (int)MAX((int64_t)(field & COUNTER_MAX) - decay, 0);
}

uint32_t access_initial(void) {
    return access_tracks_frequency() ? frequency_field(COUNTER_INITIAL) : now_seconds();
}

uint32_t access_recalled(int64_t idle_s, int64_t frequency) {
    enum { IDLE_MAX_S = RECORD_ACCESS_MAX / 2 }; /* so that it does not wrap soon after */
    if (access_tracks_frequency())
        return frequency < 0 ? access_initial() : frequency_field((int)frequency);
    return (now_seconds() - (uint32_t)MIN(MAX(idle_s, 0), IDLE_MAX_S)) & RECORD_ACCESS_MAX;
}

void access_recall(Record *record, int64_t idle_s, int64_t frequency) {
    record_set_access(record, access_recalled(idle_s, frequency));
}

static NOINLINE void count_use(Record *record) {
    int counter = access_frequency(record);
    uint64_t odds = (uint64_t)(MAX(counter - COUNTER_INITIAL, 0) * log_factor + 1);
    if (counter < COUNTER_MAX && random_below(odds) == 0) counter++;
    record_set_access(record, frequency_field(counter));
}

void access_note_use(Record *record) {
    if (LIKELY(mode_for_uses == ACCESS_BY_USE)) record_set_access(record, now_seconds());
    else if (mode_for_uses == ACCESS_BY_FREQUENCY) count_use(record);
}

void access_note_write(Record *record) {
    if (UNLIKELY(mode == ACCESS_BY_WRITE)) record_set_access(record, now_seconds());
}

uint32_t access_coldness(const Record *record) {
    return (uint32_t)(access_tracks_frequency() ? COUNTER_MAX - access_frequency(record)
                                                : access_idle_seconds(record));
}

static uint64_t lru_clock(void) { return now_seconds(); }

void access_register(void) {
    static const Stat stats[] = {{"Server", "lru_clock", .gauge = lru_clock}};
    static const Setting settings[] = {
        {"lfu-log-factor", .type = SETTING_INTEGER, .value = &log_factor, .initial = "10",
         .max = INT32_MAX,
         .summary = "The higher it is, the more uses it takes to raise a key's LFU counter."},
        {"lfu-decay-time", .type = SETTING_INTEGER, .value = &decay_minutes, .initial = "1",
         .max = INT32_MAX,
         .summary = "Idle minutes that lower a key's LFU counter by one. 0 never lowers it."},
    };
    stats_register(stats, COUNT_OF(stats));
    config_register(settings, COUNT_OF(settings));
}
