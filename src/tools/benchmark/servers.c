/* A cluster is learnt from CLUSTER SLOTS, which every kind of server answers. */
#include "tools/benchmark/servers.h"

#include "base/mem.h"
#include "base/slot.h"
#include "tools/session.h"

/* ---- Hash tags */

static HashTag tag_of_slot[SLOT_COUNT];

static void find_tags(void) {
    static const char letters[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    const size_t base = sizeof letters - 1;
    if (tag_of_slot[0]) return;
    for (size_t i = 0; i < base * base * base; i++) {
        char tag[] = {letters[i / base / base], letters[i / base % base], letters[i % base], '}'};
        tag_of_slot[slot_of((Str){tag, 3})] = load_u32(tag);
    }
}

void servers_give_up_slot(const Server *server, unsigned slot) {
    HashTag gone = tag_of_slot[slot], substitute = gone;
    for (size_t i = 0; i < server->tag_count && substitute == gone; i++)
        substitute = server->tags[(slot + i) % server->tag_count];
    for (size_t i = 0; i < server->tag_count; i++)
        if (server->tags[i] == gone) server->tags[i] = substitute;
}

/* ---- One server */

static Session *open_or_complain(const Target *target) {
    Buf error = {0};
    Session *session = session_open(target, &error);
    if (session) session_set_timeout(session, tool_timeout_ms(target->connect_seconds));
    else tool_complain("%s", buf_cstr(&error));
    buf_free(&error);
    return session;
}

static bool read_setting(Session *session, Str name, Buf *value) {
    const Response *reply = SESSION_CALL(session, STR("CONFIG"), STR("GET"), name);
    const Response *item = reply ? response_item(reply, 1) : NULL;
    if (item) buf_append(value, item->text);
    tool_printable(value);
    return item;
}

static bool visit(Server *server, const Plan *plan) {
    Session *session = open_or_complain(&server->target);
    if (!session) return false;
    server->endpoint = target_endpoint(&server->target);
    server->tls = *server->endpoint.tls_client;
    if (!server->tls.name) server->tls.name = server->target.host;
    server->endpoint.tls_client = &server->tls;
    address_format_host(session_peer(session), server->address);
    server->endpoint.host = server->address;

    bool has_hung_up = session_peer(session)->any.sa_family == AF_UNSPEC;
    if (!has_hung_up && !plan->is_csv && !plan->is_quiet && !plan->idles)
        server->tells = read_setting(session, STR("save"), &server->save) &&
                        read_setting(session, STR("appendonly"), &server->appendonly);
    bool ok = !has_hung_up && session_state(session) == SESSION_FINE;
    if (!ok)
        tool_complain("Lost the connection to %s: %s%s", session_name(session),
                      has_hung_up ? "it was closed at once" : session_error(session),
                      has_hung_up ? target_guess_mismatch(&server->target) : "");
    session_close(session);
    return ok;
}

static Server *add(Servers *servers, const Target *target) {
    Server *server = mem_alloc(sizeof *server);
    *server = (Server){.target = *target};
    target_write_name(target, &server->name);
    tool_printable(&server->name);
    servers->items = mem_resize_array(servers->items, servers->count + 1, sizeof(Server *));
    return servers->items[servers->count++] = server;
}

/* ---- A cluster */

static Server *find_or_add(Servers *servers, const Target *target) {
    for (size_t i = 0; i < servers->count; i++) {
        const Target *known = &servers->items[i]->target;
        if (known->port == target->port && strcmp(known->host, target->host) == 0)
            return servers->items[i];
    }
    return add(servers, target);
}

/* A range is its first slot, its last, and then the primary's host, port and id. */
static bool add_range(Servers *servers, const Response *range, Target target) {
    const Response *primary = response_item(range, 2);
    if (!primary || primary->count < 3) return false;
    int64_t first = response_item(range, 0)->integer, last = response_item(range, 1)->integer;
    Str host = response_item(primary, 0)->text;
    if (first < 0 || first > last || last >= SLOT_COUNT ||
        !target_move(&target, str_is(host, "?") ? STR("") : host,
                     response_item(primary, 1)->integer))
        return false;

    Server *server = find_or_add(servers, &target);
    size_t count = server->tag_count + (size_t)(last - first + 1);
    if (count > SLOT_COUNT) return false;
    if (!server->id.ptr) buf_append(&server->id, response_item(primary, 2)->text);
    tool_printable(&server->id);
    server->tags = mem_resize_array((void *)server->tags, count, sizeof *server->tags);
    for (int64_t slot = first; slot <= last; slot++)
        server->tags[server->tag_count++] = tag_of_slot[slot];
    return true;
}

static bool add_primaries(Servers *servers, Session *session) {
    const Response *reply = SESSION_CALL(session, STR("CLUSTER"), STR("SLOTS"));
    if (!reply || reply->type == RESPONSE_ERROR) {
        Str cause = reply ? reply->text : str_from(session_error(session));
        return tool_complain("CLUSTER SLOTS failed on %s: %.*s", session_name(session),
                             STR_ARG(cause));
    }
    find_tags();
    const Response *range = reply + 1;
    for (size_t i = 0; i < reply->count; i++, range = response_next(range))
        if (!add_range(servers, range, *session_target(session)))
            return tool_complain("%s gave a malformed reply to CLUSTER SLOTS",
                                 session_name(session));
    return servers->count > 0 || tool_complain("no node of the cluster has a slot");
}

static bool find_cluster(const Plan *plan, Servers *servers) {
    Session *session = open_or_complain(&plan->target);
    bool ok = session && add_primaries(servers, session);
    session_close(session);
    return ok && ((size_t)plan->clients >= servers->count ||
                  tool_complain("-c must be at least the number of primaries, which is %zu",
                                servers->count));
}

bool servers_find(const Plan *plan, Servers *servers) {
    *servers = (Servers){0};
    if (!plan->is_cluster) add(servers, &plan->target);
    else if (!find_cluster(plan, servers)) return false;
    for (size_t i = 0; i < servers->count; i++)
        if (!visit(servers->items[i], plan)) return false;
    return true;
}

void servers_free(Servers *servers) {
    for (size_t i = 0; i < servers->count; i++) {
        Server *server = servers->items[i];
        buf_free(&server->name);
        buf_free(&server->id);
        buf_free(&server->save);
        buf_free(&server->appendonly);
        mem_free((void *)server->tags);
        mem_free(server);
    }
    mem_free(servers->items);
    *servers = (Servers){0};
}
