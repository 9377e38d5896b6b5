/* The registry of statistics. */
#include "base/stats.h"

#include <inttypes.h>

enum { MAX_STATS = 512 };

static const Stat *stats[MAX_STATS];
static size_t stat_count;

void stats_register(const Stat *rows, size_t count) {
    ASSERT(count <= MAX_STATS - stat_count);
    for (size_t i = 0; i < count; i++) stats[stat_count++] = &rows[i];
}

static uint64_t number_of(const Stat *stat) {
    return stat->counter ? *stat->counter : stat->gauge();
}

/* A text may hold a user's bytes, such as a path, which must not begin a line of their own. */
static void write_text(Buf *out, const Stat *stat) {
    size_t start = out->len;
    stat->text(out);
    for (size_t i = start; i < out->len; i++)
        if (out->ptr[i] == '\r' || out->ptr[i] == '\n') out->ptr[i] = ' ';
}

static void write_line(Buf *out, const Stat *stat) {
    buf_printf(out, "%s:", stat->name);
    if (stat->text) write_text(out, stat);
    else buf_printf(out, "%" PRIu64, number_of(stat));
    buf_append(out, STR("\r\n"));
}

void stats_write_section(Buf *out, const char *section) {
    for (size_t i = 0; i < stat_count; i++) {
        if (strcmp(stats[i]->section, section) != 0) continue;
        if (stats[i]->lines) stats[i]->lines(out);
        else write_line(out, stats[i]);
    }
}

uint64_t stats_value(const char *name) {
    for (size_t i = 0; i < stat_count; i++)
        if ((stats[i]->counter || stats[i]->gauge) && strcmp(stats[i]->name, name) == 0)
            return number_of(stats[i]);
    panic("There is no statistic called %s", name);
}

bool stats_is_counter(Str name) {
    for (size_t i = 0; i < stat_count; i++)
        if (stats[i]->counter && str_is(name, stats[i]->name)) return true;
    return false;
}

void stats_reset(void) {
    for (size_t i = 0; i < stat_count; i++) {
        if (stats[i]->counter) *stats[i]->counter = 0;
        if (stats[i]->reset) stats[i]->reset();
    }
}

void stats_write_name(Buf *out, const char *name) {
    for (; *name; name++) buf_append(out, strchr("\r\n:#", *name) ? STR("_") : (Str){name, 1});
}

void stats_write_human_bytes(Buf *out, uint64_t bytes) {
    const char *unit = "BKMGTP";
    double amount = (double)bytes;
    for (; amount >= KIB && unit[1]; unit++) amount /= KIB;
    buf_printf(out, "%.*f%c", *unit == 'B' ? 0 : 2, amount, *unit);
}
