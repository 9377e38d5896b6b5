/* With a large data set, a command spends most of its time waiting for two cache misses, one for
 * its bucket and one for its record. A batch takes those misses for all its keys at once, and its
 * commands then find everything in the cache. That is only a hint: they look their keys up anew. */
#include "exec/batch.h"

#include "base/mem.h"
#include "base/stats.h"
#include "exec/dispatch.h"
#include "exec/limits.h"
#include "exec/observe/timing.h"
#include "exec/preparse.h"
#include "exec/tracking/table.h"
#include "persist/aof/entry.h"

enum {
    MAX_REQUESTS = 32,
    ENOUGH_ARGUMENTS = 96,
    MAX_PREFETCHES = 1024,
    ARGUMENTS_KEPT = 16 * KIB, /* the arrays of a longer request are freed after it */
    LONG_INPUT_BYTES = 128 * KIB,
    TURN_US = 2 * SLICE_US,
};

typedef struct {
    Client *client;
    Command *command;
    size_t first, argc; /* in the batch's arguments */
    const char *end;    /* in the client's input */
} Request;

struct Batch {
    size_t count;
    Request requests[MAX_REQUESTS];
    bool looks_into_values, has_long_input, has_preparsed;
    const Preparsed *preparsed[MAX_REQUESTS]; /* beside the requests, or NULL; until the prefetch */
    Arguments arguments;
    uint64_t *hashes; /* beside the arguments */
    size_t hash_capacity;
    uint64_t turn_ticks, turn_end;
    TablePrefetch prefetches[MAX_PREFETCHES];
    char words[2 * REQUEST_MAX_LINE];
};

static struct { uint64_t batches, keys; } prefetched;

void batch_register(void) {
    static const Stat rows[] = {
        {"Stats", "io_threaded_total_prefetch_batches", .counter = &prefetched.batches},
        {"Stats", "io_threaded_total_prefetch_entries", .counter = &prefetched.keys},
    };
    stats_register(rows, COUNT_OF(rows));
}

Batch *batch_create(void) {
    Batch *batch = mem_zalloc(sizeof *batch);
    batch->arguments.words = batch->words;
    batch->turn_ticks = (uint64_t)(clock_ticks_per_us() * TURN_US);
    return batch;
}

static void free_arguments(Batch *batch) {
    mem_free(batch->arguments.items);
    mem_free(batch->hashes);
    batch->arguments = (Arguments){.words = batch->words};
    batch->hashes = NULL;
    batch->hash_capacity = 0;
}

void batch_free(Batch *batch) {
    free_arguments(batch);
    mem_free(batch);
}

/* Prefetching is compiled once for each, so that the usual batch tests for neither of the others.
 */
typedef enum { KEYS_PLAIN, KEYS_SLOTTED, KEYS_ANY } KeyKind;

ALWAYS_INLINE TablePrefetch start_key(Batch *batch, const Request *request, size_t index,
                                      KeyKind kind) {
    size_t at = request->first + index;
    const Preparsed *known = kind == KEYS_ANY ? batch->preparsed[request - batch->requests] : NULL;
    uint64_t hash = known ? known->arguments[index].hash : 0;
    bool has_slots = kind == KEYS_ANY ? db_has_slots() : kind == KEYS_SLOTTED;
    batch->hashes[at] = hash ? hash : db_key_if(batch->arguments.items[at], has_slots).hash;
    return db_prefetch_start(request->client->db, batch->hashes[at]);
}

/* Takes and returns the count of prefetches, and leaves room for one for each request. */
static NOINLINE FLATTEN size_t start_keys(Batch *batch, const Request *request, size_t count) {
    const Str *argv = batch->arguments.items + request->first;
    const KeySpec *specs = request->command->row.keys;
    for (const KeySpec *spec = specs; spec < specs + COMMAND_MAX_KEY_SPECS && spec->first; spec++) {
        KeyRange keys = command_key_range(spec, argv, request->argc);
        for (size_t i = keys.first; i < keys.end && count < MAX_PREFETCHES - MAX_REQUESTS;
             i += keys.step)
            batch->prefetches[count++] = start_key(batch, request, i, KEYS_ANY);
    }
    return count;
}

ALWAYS_INLINE void prefetch_keys(Batch *batch, KeyKind kind) {
    if (UNLIKELY(batch->hash_capacity < batch->arguments.capacity)) {
        batch->hash_capacity = batch->arguments.capacity;
        batch->hashes = mem_resize_array(batch->hashes, batch->hash_capacity, sizeof(uint64_t));
    }
    if (batch->arguments.count > 0)
        memset(batch->hashes, 0, batch->arguments.count * sizeof(uint64_t));

    size_t count = 0;
    unsigned flags = 0;
    for (const Request *request = batch->requests; request < batch->requests + batch->count;
         request++) {
        if (UNLIKELY(!request->command || request->argc < 2)) continue;
        flags |= request->command->row.flags;
        batch->looks_into_values |= request->command->row.prefetch != NULL;
        if (LIKELY(request->command->has_sole_key))
            batch->prefetches[count++] = start_key(batch, request, 1, kind);
        else count = start_keys(batch, request, count);
    }
    prefetched.batches += count > 0;
    prefetched.keys += count;
    if (kind != KEYS_PLAIN && flags & CMD_WRITE && db_has_slots())
        db_prefetch_finish_for_writes(batch->prefetches, count);
    else db_prefetch_finish(batch->prefetches, count);
}

static FLATTEN void prefetch_plain_keys(Batch *batch) { prefetch_keys(batch, KEYS_PLAIN); }
static NOINLINE FLATTEN void prefetch_slotted_keys(Batch *batch) {
    prefetch_keys(batch, KEYS_SLOTTED);
}

static NOINLINE FLATTEN void prefetch_preparsed_keys(Batch *batch) {
    prefetch_keys(batch, KEYS_ANY);
    memset(batch->preparsed, 0, sizeof batch->preparsed);
    batch->has_preparsed = false;
}

/* Whether a request will look into a large value, and its command can prefetch there. */
static bool begin_prefetch(const Batch *batch, const Request *request, Prefetch *prefetch) {
    const Command *command = request->command;
    if (!command || !command->row.prefetch || !command_accepts(command, request->argc))
        return false;
    const Str *argv = batch->arguments.items + request->first;
    KeyRange keys = command_key_range(command->row.keys, argv, request->argc);
    if (keys.first >= keys.end) return false;
    Key key = {argv[keys.first], batch->hashes[request->first + keys.first]};
    return db_begin_prefetch(request->client->db, key, command->row.prefetch_type, prefetch);
}

/* Each round takes one stage for every request that has one left. */
static NOINLINE void prefetch_values(const Batch *batch) {
    struct {
        Prefetch prefetch;
        const Request *request;
    } pending[MAX_REQUESTS], *live[MAX_REQUESTS];
    size_t count = 0;
    for (const Request *request = batch->requests; request < batch->requests + batch->count;
         request++) {
        if (!begin_prefetch(batch, request, &pending[count].prefetch)) continue;
        live[count] = &pending[count];
        live[count++]->request = request;
    }
    while (count > 0) {
        size_t unfinished = 0;
        for (size_t i = 0; i < count; i++) {
            const Request *request = live[i]->request;
            const Str *argv = batch->arguments.items + request->first;
            if (!request->command->row.prefetch(&live[i]->prefetch, argv, request->argc)) continue;
            live[i]->prefetch.stage++;
            live[unfinished++] = live[i];
        }
        count = unfinished;
    }
}

/* For the keys that are about to be tracked, or invalidated. */
static NOINLINE void prefetch_tracking(const Batch *batch) {
    uint64_t hashes[ENOUGH_ARGUMENTS];
    size_t count = 0;
    for (const Request *request = batch->requests; request < batch->requests + batch->count;
         request++) {
        bool writes = request->command && request->command->row.flags & CMD_WRITE;
        if (!writes && !request->client->tracker) continue;
        for (size_t i = 1; i < request->argc && count < COUNT_OF(hashes); i++)
            if (batch->hashes[request->first + i])
                hashes[count++] = batch->hashes[request->first + i];
    }
    tracking_table_prefetch(hashes, count);
}

/* The clock stands still for a turn, and a turn ends with the command that outlasts it. */
static uint64_t begin_turn(Batch *batch) {
    clock_advance();
    uint64_t now = clock_ticks();
    batch->turn_end = now + batch->turn_ticks;
    return now;
}

ALWAYS_INLINE Call call_for(const Batch *batch, const Request *request) {
    return client_call(request->client, request->command, batch->arguments.items + request->first,
                       request->argc, batch->hashes + request->first);
}

/* Returns false if the request is to be tried again. */
static bool execute_one(const Batch *batch, const Request *request) {
    Client *client = request->client;
    Call call = call_for(batch, request);
    if (LIKELY(call.argc > 0) && UNLIKELY(!dispatch(&call))) return false;
    Str *input = &client->connection.input;
    *input = str_skip(*input, (size_t)(request->end - input->ptr));
    return true;
}

static bool is_timed_with_next(const Batch *batch, const Request *request) {
    const Request *next = request + 1;
    return next < batch->requests + batch->count && next->command == request->command &&
           next->client == request->client && !request->client->halt && request->command &&
           timing_may_share(request->command);
}

static COLD void report(const Batch *batch, const Request *request, uint64_t ticks) {
    Call call = call_for(batch, request);
    timing_report(&call, ticks);
}

/* Each takes the reading at which a request's time began, and returns that for the next. */
ALWAYS_INLINE uint64_t finish(const Batch *batch, const Request *request, uint64_t start) {
    uint64_t end = clock_ticks();
    if (LIKELY(request->command) && UNLIKELY(timing_book(request->command, end - start))) {
        report(batch, request, end - start);
        end = clock_ticks();
    }
    return UNLIKELY(dispatch_run_sequels()) ? clock_ticks() : end;
}

/* A sequel may lift the client's halt, yet its later requests must not overtake this one. */
static COLD uint64_t put_off(const Request *request, uint64_t start) {
    timing_book_attempt(request->command, clock_ticks() - start);
    dispatch_run_sequels();
    if (!request->client->halt) request->client->halt = HALT_YIELDED;
    return clock_ticks();
}

static void execute(Batch *batch) {
    uint64_t start = timing_begin(batch->has_long_input);
    for (const Request *request = batch->requests; request < batch->requests + batch->count;
         request++) {
        Client *client = request->client;
        bool is_halted = client->halt;
        if (UNLIKELY(is_halted || !execute_one(batch, request))) {
            if (!is_halted) start = put_off(request, start);
            client->parser = (RequestParser){0}; /* its input will be parsed again from here */
            continue;
        }
        if (is_timed_with_next(batch, request)) continue;
        start = finish(batch, request, start);
        if (UNLIKELY(start > batch->turn_end)) {
            client->halt |= HALT_YIELDED;
            start = begin_turn(batch);
        }
    }
}

ALWAYS_INLINE void prefetch(Batch *batch) {
    if (batch->has_preparsed) prefetch_preparsed_keys(batch);
    else if (db_has_slots()) prefetch_slotted_keys(batch);
    else prefetch_plain_keys(batch);
    if (batch->looks_into_values && batch->count > 1) prefetch_values(batch);
    if (UNLIKELY(!tracking_table_is_empty())) prefetch_tracking(batch);
}

ALWAYS_INLINE void clear(Batch *batch) {
    batch->count = batch->arguments.count = 0;
    batch->looks_into_values = false;
    batch->arguments.words = batch->words;
    if (UNLIKELY(batch->arguments.capacity > ARGUMENTS_KEPT)) free_arguments(batch);
}

static NOINLINE void run(Batch *batch) {
    if (batch->count > 0) {
        prefetch(batch);
        execute(batch);
    }
    clear(batch);
}

/* Returns whether the batch should run before anything more is parsed. */
static bool add(Batch *batch, Client *client, size_t first, const char *end) {
    size_t argc = batch->arguments.count - first;
    Command *command = argc ? command_resolve(batch->arguments.items + first, argc) : NULL;
    batch->requests[batch->count++] = (Request){client, command, first, argc, end};
    /* AUTH and CONFIG SET may change the limits that the next request is parsed under. */
    return batch->count == MAX_REQUESTS || batch->arguments.count >= ENOUGH_ARGUMENTS ||
           batch->arguments.words > batch->words + REQUEST_MAX_LINE ||
           (command && command->row.flags & (CMD_NO_AUTH | CMD_ADMIN));
}

static COLD void refuse(Batch *batch, Client *client, RequestResult error, Str input) {
    run(batch);
    if (client->halt) return; /* the error comes up again, in its turn */
    request_reply_error(&client->reply, error, input);
    client_close_after_reply(client);
}

/* Returns the input that is left. An untrusted client has limits that the thread does not know. */
static NOINLINE FLATTEN Str feed_preparsed(Batch *batch, Client *client, Str input) {
    while (client->preparsed.len > 0 && !client->halt && client_is_trusted(client)) {
        const Preparsed *request = preparse_take(&client->preparsed);
        size_t first = batch->arguments.count;
        for (size_t i = 0; i < request->argc; i++) {
            PreparsedArgument argument = request->arguments[i];
            request_add_argument(&batch->arguments,
                                 (Str){input.ptr + argument.offset, argument.len});
        }
        input = str_skip(input, request->len);
        batch->has_preparsed = true;
        batch->preparsed[batch->count] = request;
        if (add(batch, client, first, input.ptr)) run(batch);
    }
    return input;
}

static FLATTEN void feed(Batch *batch, Client *client) {
    Str input = client->connection.input;
    if (client->preparsed.len > 0) input = feed_preparsed(batch, client, input);
    batch->has_long_input |= input.len > LONG_INPUT_BYTES;
    uint32_t max_arguments = limits_max_arguments(client);
    while (!client->halt) {
        RequestLimits limits = {limits_max_bulk_len(), client_is_trusted(client), max_arguments};
        size_t first = batch->arguments.count;
        RequestResult result = request_parse(&client->parser, &input, limits, &batch->arguments);
        if (UNLIKELY(result != REQUEST_READY)) {
            if (result != REQUEST_INCOMPLETE) refuse(batch, client, result, input);
            return;
        }
        if (add(batch, client, first, input.ptr)) run(batch);
    }
}

void batch_serve(Batch *batch, Client *const *clients, size_t count) {
    begin_turn(batch);
    batch->has_long_input = false;
    for (size_t i = 0; i < count; i++) feed(batch, clients[i]);
    run(batch);
}

FLATTEN bool batch_load(Batch *batch, Client *client, size_t *count) {
    clear(batch);
    Str input = client->connection.input;
    RequestLimits limits = {limits_max_bulk_len(), .trusted = true};
    RequestResult result;
    size_t first;
    do first = batch->arguments.count;
    while ((result = request_parse(&client->parser, &input, limits, &batch->arguments)) ==
               REQUEST_READY &&
           !add(batch, client, first, input.ptr));
    *count = batch->count;
    if (batch->count == 0) return result == REQUEST_INCOMPLETE;
    client->parser = (RequestParser){0}; /* the caller may stop short of an unfinished request */
    prefetch(batch);
    return true;
}

Call batch_call(const Batch *batch, size_t index, const char **end) {
    *end = batch->requests[index].end;
    return call_for(batch, &batch->requests[index]);
}

static FLATTEN void feed_entries(Batch *batch, Client *client, Str entries) {
    size_t first;
    do first = batch->arguments.count;
    while (aof_entry_take_command(&entries, &batch->arguments) &&
           !add(batch, client, first, entries.ptr));
}

static bool perform_all(const Batch *batch, Str *entries, bool (*perform)(Call *call)) {
    for (size_t i = 0; i < batch->count; i++) {
        const Request *request = &batch->requests[i];
        Call call = call_for(batch, request);
        if (UNLIKELY(!perform(&call))) return false;
        *entries = str_skip(*entries, (size_t)(request->end - entries->ptr));
    }
    return batch->count > 0;
}

bool batch_replay(Batch *batch, Client *client, Str *entries, bool (*perform)(Call *call)) {
    clock_advance();
    for (bool ok = true;;) {
        *entries = aof_entry_skip_lines(*entries);
        if (!ok || entries->len == 0) return ok;
        feed_entries(batch, client, *entries);
        prefetch(batch);
        ok = perform_all(batch, entries, perform);
        clear(batch);
    }
}
