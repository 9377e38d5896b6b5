/* The limits on clients' buffers. */
#include "exec/limits.h"

#include <inttypes.h>

#include "base/headroom.h"
#include "base/log.h"
#include "base/number.h"
#include "base/stats.h"
#include "config/config.h"
#include "config/value.h"
#include "exec/client_stats.h"
#include "exec/crowding.h"
#include "exec/demand.h"
#include "exec/traffic.h"
#include "store/evict.h"

enum {
    PAUSE_BYTES = 32 * MIB,
    UNTRUSTED_PAUSE_BYTES = 32 * KIB,
    UNTRUSTED_INPUT_BYTES = 256 * KIB,
    MIN_TOTAL_BYTES = 128 * KIB, /* so that CONFIG SET can still be answered */
    AUTO_SHARE_DIVISOR = 4,
    MIN_AUTO_BYTES = 4 * MIB,
    MIN_MAX_ARGUMENTS = 64 * KIB, /* more than an I/O thread parses at once */
    ARGUMENT_BYTES = 2 * (sizeof(Str) + sizeof(uint64_t)), /* in a batch's arrays, which double */
};

typedef enum { CLASS_NORMAL, CLASS_REPLICA, CLASS_PUBSUB, CLASS_COUNT } ClientClass;

static const char *const class_names[] = {"normal", "slave", "pubsub"};

static int64_t max_bulk_len, max_input_bytes;
static OutputLimit output_limits[CLASS_COUNT];
static struct TotalLimit {
    enum { TOTAL_AUTO, TOTAL_BYTES, TOTAL_PERCENT } unit;
    int64_t amount;
} total_limit;
static size_t machine_bytes, lifted_bulk_len;

static struct { uint64_t input, output, total; } closed_for;

size_t limits_max_bulk_len(void) { return MAX((size_t)max_bulk_len, lifted_bulk_len); }

void limits_lift_bulk_len(bool lifted) { lifted_bulk_len = lifted ? machine_bytes : 0; }

static void close_for(Client *client, uint64_t *counter, const char *limit) {
    log_at(client_is_trusted(client) ? LEVEL_WARNING : LEVEL_VERBOSE,
           "Closing client id=%" PRIu64 " name=%.*s, which holds %zu bytes: over %s", client->id,
           CLIENT_LOGGED_BYTES, client->name ? client->name : "", client_memory(client), limit);
    ++*counter;
    client_close(client);
}

/* A third of what the data has left over, since a buffer that grows is copied. */
static size_t auto_total_bytes(void) {
    size_t share = (client_total_buffer_bytes() + headroom_left()) / 3;
    return MIN(machine_bytes / AUTO_SHARE_DIVISOR, MAX(share, MIN_AUTO_BYTES));
}

size_t limits_max_total_bytes(void) {
    size_t amount = (size_t)total_limit.amount;
    if (total_limit.unit == TOTAL_AUTO) return auto_total_bytes();
    size_t bytes = total_limit.unit == TOTAL_BYTES ? amount : evict_limit() / 100 * amount;
    return bytes ? MAX(bytes, MIN_TOTAL_BYTES) : 0;
}

/* Closes the largest clients until `asker` can have `extra` bytes more, or is closed itself. */
static NOINLINE void make_room(Client *asker, size_t extra) {
    if (crowding_is_exempt(asker)) return;
    crowding_note_growth(asker);
    size_t limit = limits_max_total_bytes();
    if (!limit || client_total_buffer_bytes() + extra <= limit) return;
    limit += crowding_exempt_bytes();
    while (client_total_buffer_bytes() + extra > limit && !(asker->halt & HALT_CLOSED)) {
        Client *largest = crowding_largest();
        close_for(largest ? largest : asker, &closed_for.total, "maxmemory-clients");
    }
}

static void check_total(Client *asker, size_t extra) {
    size_t least_limit = total_limit.unit == TOTAL_AUTO ? MIN_AUTO_BYTES : MIN_TOTAL_BYTES;
    if (client_total_buffer_bytes() + extra > least_limit || UNLIKELY(crowding_is_ranking()))
        make_room(asker, extra);
}

bool limits_check_total(Client *client) {
    if (!client_is_real(client)) return true;
    check_total(client, 0);
    return !(client->halt & HALT_CLOSED);
}

/* Listing a request's arguments can take eight times its own size. That is done for one request at
 * a time, so it is not added to the total. For a short input the lowest limit serves as well. */
uint32_t limits_max_arguments(const Client *client) {
    if (LIKELY(client->connection.input.len < MIN_MAX_ARGUMENTS)) return MIN_MAX_ARGUMENTS;
    size_t limit = limits_max_total_bytes();
    if (!limit || crowding_is_exempt(client)) return 0;
    return (uint32_t)MIN(MAX(limit / ARGUMENT_BYTES, MIN_MAX_ARGUMENTS), INT32_MAX);
}

/* A client that writes a whole pipeline before it reads must be able to finish writing, so a long
 * input lets the output be as long. */
static bool should_pause(const Client *client) {
    if (client->mode & (MODE_SUBSCRIBED | MODE_MONITOR)) return false;
    size_t unsent = output_size(&client->reply.output);
    if (!client_is_trusted(client)) return unsent > UNTRUSTED_PAUSE_BYTES;
    return unsent > PAUSE_BYTES && unsent > client->connection.input.len;
}

void limits_review_pause(Client *client) {
    if (UNLIKELY(client->halt & HALT_OUTPUT) && !should_pause(client))
        traffic_wake(client, HALT_OUTPUT);
}

/* The rest of it cannot be skipped, so the connection ends, as after a protocol error. */
static void refuse_request_too_big(Client *client) {
    size_t len = client->connection.input.len;
    if (LIKELY(len < MIB) || client->halt || len < headroom_left() / DEMAND_REQUEST_COPIES) return;
    /* This also gets back the pages of buffers that have just been freed. */
    if (headroom_allows_to_finish(DEMAND_REQUEST_COPIES * len)) return;
    log_warning("Closing client id=%" PRIu64 ": memory has no room for a request of over %zu bytes",
                client->id, len);
    reply_error(client_reply(client), DEMAND_OOM_ERROR);
    client_close_after_reply(client);
}

void limits_check_input(Client *client) {
    bool trusted = client_is_trusted(client);
    if (client->halt & HALT_CLOSED) return;
    client_stats_sample(client);
    if (client->connection.input.len + client->shares[SHARE_COMMANDS] >
        (trusted ? (size_t)max_input_bytes : UNTRUSTED_INPUT_BYTES))
        close_for(client, &closed_for.input,
                  trusted ? "client-query-buffer-limit" : "the input allowed before AUTH");
    refuse_request_too_big(client);
    if (!(client->halt & HALT_CLOSING)) check_total(client, 0);
    limits_review_pause(client);
}

static bool is_over_output_limit(Client *client, size_t bytes) {
    const OutputLimit *limit =
        &output_limits[client->mode & MODE_SUBSCRIBED ? CLASS_PUBSUB : CLASS_NORMAL];
    if (limit->hard_bytes && bytes >= (size_t)limit->hard_bytes) return true;
    if (!limit->soft_bytes || bytes < (size_t)limit->soft_bytes) {
        client->over_soft_limit_ms = 0;
        return false;
    }
    if (!client->over_soft_limit_ms) client->over_soft_limit_ms = clock_steady_ms();
    return (clock_steady_ms() - client->over_soft_limit_ms) / 1000 > limit->soft_seconds;
}

bool limits_check_output(Client *client, size_t extra) {
    if (UNLIKELY(is_over_output_limit(client, client_output_bytes(client))))
        close_for(client, &closed_for.output, "client-output-buffer-limit");
    check_total(client, extra);
    if (UNLIKELY(should_pause(client))) client->halt |= HALT_OUTPUT;
    return !(client->halt & HALT_CLOSED);
}

OutputLimit limits_of_replicas(void) { return output_limits[CLASS_REPLICA]; }

void limits_count_output_closure(void) { closed_for.output++; }

/* ---- Settings ---- */

static bool parse_output_limits(const Str *words, size_t count, Buf *error) {
    if (count % 4)
        return value_refuse(error, "Wrong number of arguments in buffer limit configuration.");
    OutputLimit limits[CLASS_COUNT];
    memcpy(limits, output_limits, sizeof limits);
    for (const Str *word = words; word < words + count; word += 4) {
        ClientClass class = str_is(word[0], "replica") ? CLASS_REPLICA : CLASS_NORMAL;
        if (class == CLASS_NORMAL)
            while (class < CLASS_COUNT && !str_is(word[0], class_names[class])) class ++;
        if (class == CLASS_COUNT)
            return value_refuse(error,
                                "Invalid client class specified in buffer limit configuration.");
        OutputLimit *limit = &limits[class];
        if (!config_parse_bytes(word[1], &limit->hard_bytes) ||
            !config_parse_bytes(word[2], &limit->soft_bytes) ||
            !number_parse(word[3], &limit->soft_seconds) || limit->soft_seconds < 0)
            return value_refuse(error,
                                "Error in hard, soft or soft_seconds setting in buffer limit "
                                "configuration.");
    }
    memcpy(output_limits, limits, sizeof limits);
    return true;
}

static void format_output_limits(Buf *out) {
    for (size_t i = 0; i < CLASS_COUNT; i++)
        buf_printf(out, "%s%s %" PRId64 " %" PRId64 " %" PRId64, i ? " " : "", class_names[i],
                   output_limits[i].hard_bytes, output_limits[i].soft_bytes,
                   output_limits[i].soft_seconds);
}

static bool parse_total_limit(const Str *words, UNUSED size_t count, Buf *error) {
    Str text = words[0];
    struct TotalLimit limit = {TOTAL_AUTO, 0};
    if (text.len > 1 && text.ptr[text.len - 1] == '%' &&
        number_parse(str_head(text, text.len - 1), &limit.amount) && limit.amount >= 0)
        limit.unit = TOTAL_PERCENT;
    else if (config_parse_bytes(text, &limit.amount)) limit.unit = TOTAL_BYTES;
    else if (!str_is(text, "auto"))
        return value_refuse(error, "argument must be a memory or percent value");
    if (limit.unit == TOTAL_PERCENT && limit.amount > 100)
        return value_refuse(error, "percentage argument must be less or equal to 100");
    total_limit = limit;
    return true;
}

static void format_total_limit(Buf *out) {
    if (total_limit.unit == TOTAL_AUTO) buf_append(out, STR("auto"));
    else
        buf_printf(out, "%" PRId64 "%s", total_limit.amount,
                   total_limit.unit == TOTAL_PERCENT ? "%" : "");
}

void limits_register(void) {
    static const Setting settings[] = {
        {"proto-max-bulk-len", .type = SETTING_BYTES, .value = &max_bulk_len, .initial = "512mb",
         .min = MIB, .max = INT64_MAX, .summary = "The longest argument, and the longest string."},
        {"client-query-buffer-limit", .type = SETTING_BYTES, .value = &max_input_bytes,
         .initial = "1gb", .min = MIB, .max = INT64_MAX,
         .summary = "A client with more input than this waiting to run is closed."},
        {"client-output-buffer-limit", .type = SETTING_CUSTOM, .flags = SETTING_WORDS,
         .initial = "normal 0 0 0 replica 256mb 64mb 60 pubsub 32mb 8mb 60",
         .parse = parse_output_limits, .format = format_output_limits,
         .summary =
             "Class, hard limit, soft limit and seconds: a client whose unsent replies reach "
             "the hard limit, or stay over the soft one for that long, is closed. 0 is no limit."},
        {"maxmemory-clients", .type = SETTING_CUSTOM, .initial = "auto", .parse = parse_total_limit,
         .format = format_total_limit,
         .summary =
             "The most memory for all clients' buffers, past which the largest client is "
             "closed: a size, a percentage of maxmemory, 0 for no limit, or auto for a quarter "
             "of the machine's or container's memory, and less once the data leaves little."},
    };
    static const Stat stats[] = {
        {"Stats", "evicted_clients", .counter = &closed_for.total},
        {"Stats", "client_query_buffer_limit_disconnections", .counter = &closed_for.input},
        {"Stats", "client_output_buffer_limit_disconnections", .counter = &closed_for.output},
    };
    machine_bytes = headroom_limit();
    config_register(settings, COUNT_OF(settings));
    stats_register(stats, COUNT_OF(stats));
}
