/* The commands that open, check and end a conversation. */
#include "exec/connection_commands.h"

#include "base/number.h"
#include "base/version.h"
#include "exec/acl/acl.h"
#include "exec/checks.h"
#include "exec/client.h"
#include "exec/client_command.h"
#include "exec/identity.h"
#include "resp/fields.h"

/* PING [message]. A RESP2 subscriber takes all that it reads for a push, so it gets that shape. */
static void ping(Call *call) {
    if (call->argc > 2) {
        call_arity_error(call);
    } else if (call->client->mode & MODE_SUBSCRIBED && !call->reply->resp3) {
        reply_array(call->reply, 2);
        reply_bulk(call->reply, STR("pong"));
        reply_bulk(call->reply, call->argc == 2 ? call->argv[1] : STR(""));
    } else if (call->argc == 2) {
        reply_bulk(call->reply, call->argv[1]);
    } else {
        reply_status(call->reply, "PONG");
    }
}

/* ECHO message */
static void echo(Call *call) { reply_bulk(call->reply, call->argv[1]); }

/* AUTH [username] password */
static void auth(Call *call) {
    Str user = call->argc == 3 ? call->argv[1] : STR(ACL_DEFAULT_USER);
    if (call->argc > 3) call_syntax_error(call);
    else if (call->argc == 2 && !acl_default_has_password())
        reply_error(call->reply, "ERR AUTH <password> called without any password configured for "
                                 "the default user. Are you sure your configuration is correct?");
    else if (acl_log_in(call, user, call->argv[call->argc - 1])) reply_ok(call->reply);
}

typedef struct {
    int64_t protocol;
    const Str *credentials; /* the user and the password, or NULL */
    const Str *name;        /* or NULL */
} Greeting;

static bool parse_protocol(Call *call, int64_t *protocol) {
    if (!call_parse_integer_or(call, call->argv[1], protocol,
                               "ERR Protocol version is not an integer or out of range"))
        return false;
    if (*protocol == 2 || *protocol == 3) return true;
    reply_error(call->reply, "NOPROTO unsupported protocol version");
    return false;
}

static bool parse_greeting(Call *call, Greeting *greeting) {
    *greeting = (Greeting){.protocol = call->reply->resp3 ? 3 : 2};
    if (call->argc > 1 && !parse_protocol(call, &greeting->protocol)) return false;

    for (size_t i = 2; i < call->argc; i++) {
        Str option = call->argv[i];
        if (str_is(option, "auth") && i + 2 < call->argc) {
            greeting->credentials = &call->argv[i + 1];
            i += 2;
        } else if (str_is(option, "setname") && i + 1 < call->argc) {
            greeting->name = &call->argv[++i];
            if (!client_command_check_name(call, *greeting->name)) return false;
        } else {
            reply_error(call->reply, "ERR Syntax error in HELLO option '%.*s'", STR_ARG(option));
            return false;
        }
    }
    return true;
}

static void reply_greeting(Call *call) {
    Reply *reply = call->reply;
    bool has_role = strcmp(identity_mode(), "sentinel") != 0;
    reply_map(reply, 6 + has_role);
    reply_text_field(reply, "server", "redis");
    reply_text_field(reply, "version", REDIS_VERSION);
    reply_integer_field(reply, "proto", reply->resp3 ? 3 : 2);
    reply_integer_field(reply, "id", (int64_t)call->client->id);
    reply_text_field(reply, "mode", identity_mode());
    bool is_replica = checks_conditions() & CONDITION_REPLICA;
    if (has_role) reply_text_field(reply, "role", is_replica ? "replica" : "master");
    reply_bulk_text(reply, "modules");
    identity_reply_modules(reply);
}

/* HELLO [protover [AUTH username password] [SETNAME name]] */
static void hello(Call *call) {
    Greeting greeting;
    if (!parse_greeting(call, &greeting)) return;
    if (greeting.credentials && !acl_log_in(call, greeting.credentials[0], greeting.credentials[1]))
        return;
    if (!client_is_trusted(call->client)) {
        reply_error(call->reply,
                    "NOAUTH HELLO must be called with the client already authenticated, otherwise "
                    "the HELLO <proto> AUTH <user> <pass> option can be used to authenticate the "
                    "client and select the RESP protocol version at the same time");
        return;
    }
    if (greeting.name) client_command_set_name(call->client, *greeting.name);
    call->client->reply.resp3 = greeting.protocol == 3;
    reply_greeting(call);
}

/* SELECT index */
static void select_db(Call *call) {
    Db *db;
    int64_t index;
    bool is_other = number_parse(call->argv[1], &index) && index != 0 && index == (int32_t)index;
    if (is_other && !call_check_not_in_cluster(call, "SELECT")) return;
    if (!call_parse_db(call, call->argv[1], &db)) return;
    call->client->db = db;
    reply_ok(call->reply);
}

/* RESET. The library's name and version stay, since it is still the same library. */
static void reset(Call *call) {
    Client *client = call->client;
    client_reset(client);
    client->db = db_at(0);
    acl_log_out(client);
    client_command_set_name(client, STR(""));
    client->reply.resp3 = false;
    reply_status(client_reply(client), "RESET");
}

/* QUIT */
static void quit(Call *call) {
    reply_ok(call->reply);
    client_close_after_reply(call->client);
}

enum {
    ANY_TIME = CMD_LOADING | CMD_STALE | CMD_FAST,
    HANDSHAKE = ANY_TIME | CMD_NOSCRIPT | CMD_NO_AUTH | CMD_ALLOW_BUSY,
};

static const CommandRow rows[] = {
    {"ping", ping, -1, CMD_FOR_SUBSCRIBERS | CMD_FAST, ACL_CONNECTION, "1.0.0", "[message]",
     "Answers PONG, or the message.", NO_KEYS,
     .tips = "request_policy:all_shards response_policy:all_succeeded"},
    {"echo", echo, 2, ANY_TIME, ACL_CONNECTION, "1.0.0", "message", "Answers with the message.",
     NO_KEYS},
    {"hello", hello, -1, HANDSHAKE, ACL_CONNECTION, "6.0.0",
     "[protover:int [AUTH username password] [SETNAME clientname]]",
     "Chooses RESP2 or RESP3, may log in and name the connection, and describes the server.",
     NO_KEYS},
    {"auth", auth, -2, HANDSHAKE, ACL_CONNECTION, "1.0.0", "[username] password", "Logs in.",
     NO_KEYS},
    {"select", select_db, 2, ANY_TIME, ACL_CONNECTION, "1.0.0", "index:int",
     "Moves the connection to another database.", NO_KEYS},
    {"reset", reset, 1, CMD_FOR_SUBSCRIBERS | CMD_UNQUEUED | HANDSHAKE, ACL_CONNECTION, "6.2.0", "",
     "Makes the connection as new: database 0, RESP2, no name, mode, transaction or "
     "subscription, logged out.",
     NO_KEYS},
    {"quit", quit, -1, CMD_FOR_SUBSCRIBERS | CMD_UNQUEUED | HANDSHAKE, ACL_CONNECTION, "1.0.0", "",
     "Ends the connection once its replies are sent.", NO_KEYS},
};

void connection_commands_register(void) { command_register("connection", rows, COUNT_OF(rows)); }
