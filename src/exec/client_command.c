/* The CLIENT command itself, and its subcommands that label a connection or set its modes. */
#include "exec/client_command.h"

#include "base/mem.h"
#include "exec/blocking.h"
#include "exec/crowding.h"
#include "exec/help.h"

/* ---- Labels: the name of a client, and the name and version of its library */

/* A label must be one printable word, or it could forge a field or a line of CLIENT LIST. */
bool client_command_is_label(Str text) {
    for (size_t i = 0; i < text.len; i++)
        if (text.ptr[i] < '!' || text.ptr[i] > '~') return false;
    return true;
}

static bool check_label(Call *call, Str what, Str label) {
    if (client_command_is_label(label)) return true;
    reply_error(call->reply, "ERR %.*s cannot contain spaces, newlines or special characters.",
                STR_ARG(what));
    return false;
}

static void set_label(Client *client, char **label, Str text) {
    client_add_to_share(client, SHARE_LABELS, text.len - (*label ? strlen(*label) : 0));
    mem_free(*label);
    *label = text.len ? mem_strdup(text) : NULL;
}

bool client_command_check_name(Call *call, Str name) {
    return check_label(call, STR("Client names"), name);
}

void client_command_set_name(Client *client, Str name) { set_label(client, &client->name, name); }

/* CLIENT ID */
static void get_id(Call *call) { reply_integer(call->reply, (int64_t)call->client->id); }

/* CLIENT GETNAME */
static void getname(Call *call) {
    if (call->client->name) reply_bulk_text(call->reply, call->client->name);
    else reply_null(call->reply);
}

/* CLIENT SETNAME name */
static void setname(Call *call) {
    if (!client_command_check_name(call, call->argv[2])) return;
    client_command_set_name(call->client, call->argv[2]);
    reply_ok(call->reply);
}

/* CLIENT SETINFO <LIB-NAME name | LIB-VER version> */
static void setinfo(Call *call) {
    Str option = call->argv[2], text = call->argv[3];
    bool is_name = str_is(option, "lib-name");
    if (!is_name && !str_is(option, "lib-ver")) {
        reply_error(call->reply, "ERR Unrecognized option '%.*s'", STR_ARG(option));
    } else if (check_label(call, option, text)) {
        set_label(call->client,
                  is_name ? &call->client->library_name : &call->client->library_version, text);
        reply_ok(call->reply);
    }
}

/* ---- Modes */

bool client_command_parse_switch(Call *call, bool *on) {
    *on = str_is(call->argv[2], "on");
    return *on || str_is(call->argv[2], "off") || call_refuse(call, "ERR syntax error");
}

static void set_mode(Client *client, unsigned modes, bool on) {
    client->mode = on ? client->mode | modes : client->mode & ~modes;
}

/* CLIENT REPLY <ON | OFF | SKIP>. A transaction's reply stays whole, or it could not be parsed. */
static void reply_mode(Call *call) {
    Client *client = call->client;
    bool on;
    if (str_is(call->argv[2], "skip")) client_set_for_next_command(client, MODE_SKIPPING);
    else if (!client_command_parse_switch(call, &on)) return;
    else set_mode(client, on ? MODE_MUTED | MODE_SKIPPING : MODE_MUTED, !on);
    reply_ok(call->atomic ? call->reply : client_reply(client));
}

/* CLIENT NO-EVICT <ON | OFF> */
static void no_evict(Call *call) {
    bool on;
    if (!client_command_parse_switch(call, &on)) return;
    crowding_exempt(call->client, on);
    reply_ok(call->reply);
}

/* CLIENT NO-TOUCH <ON | OFF> */
static void no_touch(Call *call) {
    bool on;
    if (!client_command_parse_switch(call, &on)) return;
    set_mode(call->client, MODE_NO_TOUCH, on);
    reply_ok(call->reply);
}

static void reset_modes(Client *client) {
    set_mode(client, MODE_MUTED | MODE_NO_TOUCH, false);
    crowding_exempt(client, false);
}

/* ---- Other clients */

/* CLIENT UNBLOCK id [TIMEOUT | ERROR] */
static void unblock(Call *call) {
    bool with_error = call->argc == 4 && str_is(call->argv[3], "error");
    int64_t id;
    if (call->argc > 4) {
        call_subcommand_error(call);
    } else if (call->argc == 4 && !with_error && !str_is(call->argv[3], "timeout")) {
        reply_error(call->reply, "ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR");
    } else if (call_parse_integer(call, call->argv[2], &id)) {
        Client *client = client_find((uint64_t)id);
        reply_integer(call->reply, client && blocking_interrupt(client, with_error));
    }
}

#define ON_ALL_NODES "request_policy:all_nodes response_policy:all_succeeded"

static const CommandRow rows[] = {
    {"client", NULL, -2, 0, 0, "2.4.0", "", "Describes and controls connections.", NO_KEYS},
    {"client|id", get_id, 2, CLIENT_OWN, ACL_CONNECTION, "5.0.0", "",
     "Returns this connection's number, which is never reused.", NO_KEYS},
    {"client|getname", getname, 2, CLIENT_OWN, ACL_CONNECTION, "2.6.9", "",
     "Returns this connection's name, if it has one.", NO_KEYS},
    {"client|setname", setname, 3, CLIENT_OWN, ACL_CONNECTION, "2.6.9", "connection-name",
     "Names this connection. An empty name removes the old one.", NO_KEYS, .tips = ON_ALL_NODES},
    {"client|setinfo", setinfo, 4, CLIENT_OWN, ACL_CONNECTION, "7.2.0",
     "<LIB-NAME libname | LIB-VER libver>", "Records which library drives this connection.",
     NO_KEYS, .tips = ON_ALL_NODES},
    {"client|reply", reply_mode, 3, CLIENT_OWN, ACL_CONNECTION, "3.2.0", "<ON | OFF | SKIP>",
     "Turns this connection's replies on or off, or drops the next. Pushes still come.", NO_KEYS},
    {"client|no-evict", no_evict, 3, CLIENT_ADMIN, ACL_CONNECTION, "7.0.0", "<ON | OFF>",
     "Exempts this connection from maxmemory-clients.", NO_KEYS},
    {"client|no-touch", no_touch, 3, CLIENT_OWN, ACL_CONNECTION, "7.2.0", "<ON | OFF>",
     "Keeps this connection's commands, TOUCH apart, from counting as uses of keys.", NO_KEYS},
    {"client|unblock", unblock, -3, CLIENT_ADMIN, ACL_CONNECTION, "5.0.0",
     "client-id:int [TIMEOUT | ERROR]",
     "Ends a connection's wait in a blocking command, as if its time were up or with an error.",
     NO_KEYS},
    {"client|help", help_command, 2, CMD_LOADING | CMD_STALE, ACL_CONNECTION, "5.0.0", "",
     "Lists the subcommands.", NO_KEYS},
};

void client_command_register(void) {
    command_register("connection", rows, COUNT_OF(rows));
    client_on_reset(reset_modes);
}
