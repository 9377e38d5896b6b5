/* Describing clients, and choosing some of them to describe or to close. */
#include "exec/client_list.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/mem.h"
#include "exec/acl/acl.h"
#include "exec/client_command.h"
#include "exec/crowding.h"
#include "exec/pubsub/pubsub.h"
#include "exec/tracking/tracker.h"
#include "exec/traffic.h"
#include "exec/transaction.h"
#include "net/address.h"
#include "net/relay.h"

/* ---- Describing clients */

static const char *or_empty(const char *label) { return label ? label : ""; }

static int64_t seconds_since(int64_t time_ms) { return (clock_steady_ms() - time_ms) / 1000; }

static void write_flags(Buf *out, const Client *client) {
    const Tracker *tracker = client->tracker;
    size_t start = out->len;
    if (client->mode & MODE_MONITOR) buf_append_char(out, 'O');
    if (client->mode & MODE_REPLICA) buf_append_char(out, 'S');
    if (client->mode & MODE_PRIMARY) buf_append_char(out, 'M');
    if (client->mode & MODE_SUBSCRIBED) buf_append_char(out, 'P');
    if (client->mode & MODE_MULTI) buf_append_char(out, 'x');
    if (client_is_blocked(client)) buf_append_char(out, 'b');
    if (tracker) buf_append_char(out, 't');
    if (tracker && tracker->is_redirect_broken) buf_append_char(out, 'R');
    if (tracker && tracker->options & TRACK_BCAST) buf_append_char(out, 'B');
    if (transaction_state(client).is_dirty) buf_append_char(out, 'd');
    if (client->halt & HALT_CLOSING) buf_append_char(out, 'c');
    if (client->connection.is_unix) buf_append_char(out, 'U');
    if (client->mode & MODE_READONLY) buf_append_char(out, 'r');
    if (crowding_is_exempt(client) && !(client->mode & (MODE_PRIMARY | MODE_REPLICA)))
        buf_append_char(out, 'e');
    if (client->mode & MODE_NO_TOUCH) buf_append_char(out, 'T');
    if (out->len == start) buf_append_char(out, 'N');
}

/* Arguments lie in the input, and there is no fixed reply buffer, so four of these are 0. */
static void write_buffers(Buf *out, const Client *client) {
    size_t input_bytes = client->connection.input.len, capacity = client->connection.kept.capacity;
    buf_printf(out, " qbuf=%zu qbuf-free=%zu argv-mem=0 multi-mem=%zu", input_bytes,
               capacity - MIN(capacity, input_bytes), transaction_state(client).queued_bytes);
    size_t output_bytes = client_output_bytes(client);
    size_t shared_bytes = output_shared_size(&client->reply.output);
    buf_printf(out, " rbs=0 rbp=0 obl=0 oll=%zu omem=%zu omem-shared=%zu omem-unshared=%zu",
               output_block_count(&client->reply.output), output_bytes, shared_bytes,
               output_bytes - shared_bytes);
    buf_printf(out, " tot-mem=%zu", client_memory(client));
}

static void write_traffic(Buf *out, const Client *client) {
    const Connection *connection = &client->connection;
    buf_printf(out,
               " io-thread=%d tot-net-in=%" PRIu64 " tot-net-out=%" PRIu64 " tot-cmds=%" PRIu64,
               connection->relay ? relay_thread(connection->relay) : 0, connection->received_bytes,
               connection->sent_bytes, client->commands_run);
    buf_printf(out,
               " read-events=%" PRIu64 " avg-pipeline-len-sum=%" PRIu64
               " avg-pipeline-len-cnt=%" PRIu64,
               client->read_events, client->commands_run, client->read_events);
}

static void write_interests(Buf *out, const Client *client) {
    TransactionState transaction = transaction_state(client);
    buf_printf(out, " db=%d sub=%zu psub=%zu ssub=%zu multi=%" PRId64 " watch=%zu",
               db_index(client->db), pubsub_count(client, PUBSUB_CHANNEL),
               pubsub_count(client, PUBSUB_PATTERN), pubsub_count(client, PUBSUB_SHARD),
               transaction.queued, transaction.watched_keys);
}

void client_describe(Buf *out, const Client *client) {
    const Connection *connection = &client->connection;
    Address peer = address_of_peer(connection->fd), local = address_of_socket(connection->fd);
    buf_printf(out, "id=%" PRIu64 " addr=", client->id);
    address_write(out, &peer);
    buf_append(out, STR(" laddr="));
    address_write(out, &local);
    buf_printf(out, " fd=%d name=%s age=%" PRId64 " idle=%" PRId64 " flags=", connection->fd,
               or_empty(client->name), seconds_since(client->created_ms),
               seconds_since(client->active_ms));
    write_flags(out, client);
    write_interests(out, client);
    write_buffers(out, client);
    unsigned events = traffic_watched(client);
    Str user = client->user ? acl_user_name(client->user) : STR("(superuser)");
    buf_printf(out, " events=%s%s cmd=%s user=%.*s", events & LOOP_READABLE ? "r" : "",
               events & LOOP_WRITABLE ? "w" : "",
               client->last_command ? client->last_command->row.name : "NULL", STR_ARG(user));
    buf_printf(out, " redir=%" PRId64 " resp=%d lib-name=%s lib-ver=%s",
               tracker_redirection(client->tracker), client->reply.resp3 ? 3 : 2,
               or_empty(client->library_name), or_empty(client->library_version));
    write_traffic(out, client);
    buf_append_char(out, '\n');
}

/* CLIENT INFO */
static void info(Call *call) {
    Buf text = {0};
    client_describe(&text, call->client);
    reply_verbatim(call->reply, buf_str(&text));
    buf_free(&text);
}

/* ---- Choosing clients */

typedef enum { ROLE_ANY, ROLE_NORMAL, ROLE_SUBSCRIBER, ROLE_PRIMARY, ROLE_REPLICA } Role;

/* A zeroed Filter passes every client. */
typedef struct {
    int64_t *ids; /* owned, and sorted */
    size_t id_count;
    const Str *peer, *local;
    int64_t min_age_seconds;
    Role role;
    const User *user;
    const Client *spared;
} Filter;

static int compare_ids(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static bool address_reads(Address address, Str expected) {
    Buf text = {0};
    address_write(&text, &address);
    bool same = str_equal(buf_str(&text), expected);
    buf_free(&text);
    return same;
}

static bool passes(const Filter *filter, const Client *client) {
    int64_t id = (int64_t)client->id;
    int fd = client->connection.fd;
    Role role = client->mode & MODE_PRIMARY      ? ROLE_PRIMARY
                : client->mode & MODE_REPLICA    ? ROLE_REPLICA
                : client->mode & MODE_SUBSCRIBED ? ROLE_SUBSCRIBER
                                                 : ROLE_NORMAL;
    return client != filter->spared && (!filter->role || filter->role == role) &&
           (!filter->user || filter->user == client->user) &&
           seconds_since(client->created_ms) >= filter->min_age_seconds &&
           (!filter->ids || bsearch(&id, filter->ids, filter->id_count, sizeof id, compare_ids)) &&
           (!filter->peer || address_reads(address_of_peer(fd), *filter->peer)) &&
           (!filter->local || address_reads(address_of_socket(fd), *filter->local));
}

static bool parse_type(Call *call, Str type, Filter *filter) {
    bool replicates = str_is(type, "replica") || str_is(type, "slave");
    filter->role = str_is(type, "normal")   ? ROLE_NORMAL
                   : str_is(type, "pubsub") ? ROLE_SUBSCRIBER
                   : str_is(type, "master") ? ROLE_PRIMARY
                   : replicates             ? ROLE_REPLICA
                                            : ROLE_ANY;
    if (!filter->role) reply_error(call->reply, "ERR Unknown client type '%.*s'", STR_ARG(type));
    return filter->role != ROLE_ANY;
}

static bool parse_ids(Call *call, const Str *ids, size_t count, Filter *filter, const char *error) {
    filter->ids = mem_resize_array(filter->ids, count, sizeof *filter->ids);
    filter->id_count = count;
    for (size_t i = 0; i < count; i++)
        if (!call_parse_integer_or(call, ids[i], &filter->ids[i], error)) return false;
    qsort(filter->ids, count, sizeof *filter->ids, compare_ids);
    return true;
}

static bool parse_list_filter(Call *call, Filter *filter) {
    if (call->argc == 2) return true;
    if (call->argc == 4 && str_is(call->argv[2], "type"))
        return parse_type(call, call->argv[3], filter);
    if (call->argc > 3 && str_is(call->argv[2], "id"))
        return parse_ids(call, call->argv + 3, call->argc - 3, filter, "ERR Invalid client ID");
    call_syntax_error(call);
    return false;
}

/* CLIENT LIST [TYPE type | ID id ...] */
static void list(Call *call) {
    Filter filter = {0};
    if (parse_list_filter(call, &filter)) {
        Buf text = {0};
        CHAIN_EACH (Client, client, client_list(), listed)
            if (passes(&filter, client)) client_describe(&text, client);
        reply_verbatim(call->reply, buf_str(&text));
        buf_free(&text);
    }
    mem_free(filter.ids);
}

static bool check_positive(Call *call, int64_t value, const char *name) {
    if (value < 1) reply_error(call->reply, "ERR %s should be greater than 0", name);
    return value >= 1;
}

static bool parse_user(Call *call, Str user, Filter *filter) {
    filter->user = acl_find_user(user);
    if (filter->user) return true;
    reply_error(call->reply, "ERR No such user '%.*s'", STR_ARG(user));
    return false;
}

static bool parse_kill_option(Call *call, Str option, const Str *value, Filter *filter) {
    if (str_is(option, "id"))
        return parse_ids(call, value, 1, filter, "ERR client-id should be greater than 0") &&
               check_positive(call, filter->ids[0], "client-id");
    if (str_is(option, "maxage"))
        return call_parse_integer_or(call, *value, &filter->min_age_seconds,
                                     "ERR maxage is not an integer or out of range") &&
               check_positive(call, filter->min_age_seconds, "maxage");
    if (str_is(option, "type")) return parse_type(call, *value, filter);
    if (str_is(option, "user")) return parse_user(call, *value, filter);

    if (str_is(option, "addr")) filter->peer = value;
    else if (str_is(option, "laddr")) filter->local = value;
    else if (str_is(option, "skipme") && str_is(*value, "yes")) filter->spared = call->client;
    else if (str_is(option, "skipme") && str_is(*value, "no")) filter->spared = NULL;
    else {
        call_syntax_error(call);
        return false;
    }
    return true;
}

static bool parse_kill_filter(Call *call, Filter *filter) {
    size_t i = 2;
    for (; i + 1 < call->argc; i += 2)
        if (!parse_kill_option(call, call->argv[i], &call->argv[i + 1], filter)) return false;
    if (i < call->argc) call_syntax_error(call);
    return i == call->argc;
}

static int64_t close_matching(Call *call, const Filter *filter) {
    int64_t count = 0;
    CHAIN_EACH (Client, client, client_list(), listed) {
        if (!passes(filter, client)) continue;
        if (client == call->client) client_close_after_reply(client);
        else client_close(client);
        count++;
    }
    return count;
}

/* CLIENT KILL <ip:port | <option value> ...> */
static void kill_clients(Call *call) {
    if (call->argc == 3) {
        if (close_matching(call, &(Filter){.peer = &call->argv[2]})) reply_ok(call->reply);
        else reply_error(call->reply, "ERR No such client");
        return;
    }
    Filter filter = {.spared = call->client};
    if (parse_kill_filter(call, &filter)) reply_integer(call->reply, close_matching(call, &filter));
    mem_free(filter.ids);
}

static const CommandRow rows[] = {
    {"client|info", info, 2, CLIENT_OWN, ACL_CONNECTION, "6.2.0", "",
     "Describes this connection in one line.", NO_KEYS, .tips = "nondeterministic_output"},
    {"client|list", list, -2, CLIENT_ADMIN, ACL_CONNECTION, "2.4.0",
     "[TYPE <NORMAL | MASTER | REPLICA | PUBSUB> | ID client-id:int ...]",
     "Describes connections, one on each line, oldest first.", NO_KEYS,
     .tips = "nondeterministic_output"},
    {"client|kill", kill_clients, -3, CLIENT_ADMIN, ACL_CONNECTION, "2.4.0",
     "<ip:port | <ID client-id:int | TYPE <NORMAL | MASTER | REPLICA | PUBSUB> | USER username | "
     "ADDR ip:port | LADDR ip:port | SKIPME <YES | NO> | MAXAGE seconds:int> ...>",
     "Closes the connection from one address, or all that meet every condition.", NO_KEYS},
};

void client_list_register(void) { command_register("connection", rows, COUNT_OF(rows)); }
