/* Reads nodes.conf, as Shrike, Valkey or any Redis since 3.0 writes it.
 *
 * A line may name a node that comes later, so there are two passes: one for what each node is by
 * itself, and one for its ties to others. */
#include "base/fields.h"
#include "base/words.h"
#include "cluster/nodes_flags.h"
#include "cluster/nodes_text.h"
#include "cluster/view_edit.h"

enum { MAX_QUOTED_LEN = 80 };

enum { ID, ADDRESS, FLAGS, PRIMARY, PING_SENT, PONG_RECEIVED, EPOCH, LINK_STATE, FIELD_COUNT };

typedef struct {
    ClusterView *view;
    bool is_tls;
    size_t line_number;
    Buf *error;
} Reader;

/* A node's line, and what is left of it after the fixed fields. */
typedef struct {
    Str fields[FIELD_COUNT];
    Str slots;
} Line;

static bool fail(const Reader *reader, const char *cause, Str culprit) {
    buf_printf(reader->error, "line %zu: %s: ", reader->line_number, cause);
    words_quote_always(reader->error, str_head(culprit, MAX_QUOTED_LEN));
    return false;
}

/* ---- Pieces of text */

static Str next_word(Str *rest) {
    *rest = words_skip_space(*rest);
    size_t len = 0;
    while (len < rest->len && rest->ptr[len] != ' ' && rest->ptr[len] != '\r') len++;
    Str word = str_head(*rest, len);
    *rest = str_skip(*rest, len);
    return word;
}

static bool parse_up_to(Str text, uint64_t max, uint64_t *value) {
    *value = 0;
    for (size_t i = 0; i < text.len; i++) {
        unsigned digit = (unsigned char)text.ptr[i] - '0';
        if (digit > 9 || *value > (max - digit) / 10) return false;
        *value = *value * 10 + digit;
    }
    return text.len > 0;
}

static bool parse_int(Str text, int max, int *value) {
    uint64_t wide;
    if (!parse_up_to(text, max, &wide)) return false;
    *value = (int)wide;
    return true;
}

static bool parse_port(Str text, int *port) { return parse_int(text, UINT16_MAX, port); }
static bool parse_slot(Str text, int *slot) { return parse_int(text, SLOT_COUNT - 1, slot); }

static bool read_epoch(const Reader *reader, Str text, uint64_t *epoch) {
    return parse_up_to(text, UINT64_MAX, epoch) || fail(reader, "invalid epoch", text);
}

/* ---- The first pass */

/* ip:port[@bus-port] */
static bool parse_endpoint(Str text, NodeAddress *address, int *port) {
    Str front = field_take(&text, '@');
    const char *colon = memrchr(front.ptr, ':', front.len);
    if (!colon) return false;
    Str ip = str_head(front, colon - front.ptr);
    if (!node_ip_parse(address->ip, ip) || !parse_port(str_skip(front, ip.len + 1), port))
        return false;
    if (text.len) return parse_port(text, &address->bus_port);
    address->bus_port = *port + BUS_PORT_OFFSET;
    return address->bus_port <= UINT16_MAX;
}

/* One that is unknown here tells nothing that the node's next ping will not. */
static bool parse_attribute(Str text, ClusterNode *node) {
    if (!memchr(text.ptr, '=', text.len)) return false;
    Str name = field_take(&text, '=');
    if (str_is(name, "shard-id")) return node_id_parse(&node->shard_id, text);
    if (str_is(name, "tcp-port")) return parse_port(text, &node->address.tcp_port);
    if (str_is(name, "tls-port")) return parse_port(text, &node->address.tls_port);
    if (str_is(name, "nodename")) node_name_parse(node->human_name, text);
    return true;
}

static bool read_address(const Reader *reader, Str text, ClusterNode *node) {
    NodeAddress *address = &node->address;
    int port;
    Str endpoint = field_take(&text, ',');
    if (!parse_endpoint(endpoint, address, &port)) return fail(reader, "invalid address", endpoint);
    node_name_parse(node->hostname, field_take(&text, ','));
    address->tcp_port = address->tls_port = -1;
    while (text.len) {
        Str attribute = field_take(&text, ',');
        if (!parse_attribute(attribute, node)) return fail(reader, "invalid field", attribute);
    }
    /* The port in the address is of the kind that no field gives. */
    if (address->tcp_port < 0 && address->tls_port < 0)
        *(reader->is_tls ? &address->tcp_port : &address->tls_port) = 0;
    if (address->tcp_port < 0) address->tcp_port = port;
    if (address->tls_port < 0) address->tls_port = port;
    return true;
}

static bool read_flags(const Reader *reader, Str text, ClusterNode *node) {
    for (Str rest = text; rest.len;) {
        Str word = field_take(&rest, ',');
        size_t i = 0;
        while (i < COUNT_OF(NODE_FLAG_WORDS) && !str_is(word, NODE_FLAG_WORDS[i].word)) i++;
        if (i < COUNT_OF(NODE_FLAG_WORDS)) node->flags |= NODE_FLAG_WORDS[i].flag;
        else if (!str_is(word, NO_FLAGS_WORD)) return fail(reader, "unknown flag", word);
    }
    node->flags &= ~NODE_HANDSHAKE;
    if (node_is(node, NODE_PRIMARY) && node_is(node, NODE_REPLICA))
        return fail(reader, "a node has two roles", text);
    if (!node_is(node, NODE_MYSELF)) return true;
    if (reader->view->myself) return fail(reader, "a second node is marked as myself", text);
    if (!node_is(node, NODE_PRIMARY | NODE_REPLICA))
        return fail(reader, "this node has no role", text);
    node->flags &= ~(NODE_SUSPECTED | NODE_FAILED | NODE_NO_ADDRESS);
    reader->view->myself = node;
    return true;
}

static bool read_node(const Reader *reader, Line *line) {
    const Str *fields = line->fields;
    NodeId id;
    if (!node_id_parse(&id, fields[ID])) return fail(reader, "invalid node id", fields[ID]);
    if (view_find(reader->view, fields[ID])) return fail(reader, "node listed twice", fields[ID]);
    if (reader->view->nodes.count == VIEW_MAX_NODES)
        return fail(reader, "too many nodes", fields[ID]);
    ClusterNode *node = view_add(reader->view, id, 0);
    if (!read_address(reader, fields[ADDRESS], node) || !read_flags(reader, fields[FLAGS], node) ||
        !read_epoch(reader, fields[EPOCH], &node->config_epoch))
        return false;
    reader->view->current_epoch = MAX(reader->view->current_epoch, node->config_epoch);
    if (node_is(node, NODE_REPLICA)) node->config_epoch = 0; /* the line has its primary's */
    return true;
}

static bool read_variables(const Reader *reader, Str rest) {
    ClusterView *view = reader->view;
    for (Str name; (name = next_word(&rest)).len;) {
        Str value = next_word(&rest);
        bool is_vote = str_is(name, "lastVoteEpoch");
        if (!is_vote && !str_is(name, "currentEpoch")) continue;
        uint64_t epoch;
        if (!read_epoch(reader, value, &epoch)) return false;
        if (is_vote) view->last_vote_epoch = epoch;
        view->current_epoch = MAX(view->current_epoch, epoch);
    }
    return true;
}

/* ---- The second pass */

/* [slot->-id] or [slot-<-id] */
static bool read_migration(const Reader *reader, Str word) {
    ClusterView *view = reader->view;
    Str rest = str_skip(word, 1);
    int slot;
    bool has_slot = parse_slot(field_take(&rest, '-'), &slot);
    Str arrow = field_take(&rest, '-');
    if (!has_slot || !(str_is(arrow, ">") || str_is(arrow, "<")) || word.ptr[word.len - 1] != ']')
        return fail(reader, "invalid migration", word);
    ClusterNode *other = view_find(view, field_take(&rest, ']'));
    if (!other) return fail(reader, "a migration names an unknown node", word);
    if (node_is(view->myself, NODE_PRIMARY)) view_open_slot(view, slot, str_is(arrow, ">"), other);
    return true;
}

static bool read_slots(const Reader *reader, Str word, ClusterNode *node) {
    Str rest = word, front = field_take(&rest, '-');
    int first, last;
    if (!parse_slot(front, &first) || !parse_slot(front.len < word.len ? rest : front, &last) ||
        last < first)
        return fail(reader, "invalid slots", word);
    if (!node_is(node, NODE_PRIMARY)) return true; /* Redis lets ADDSLOTS give a replica some */
    for (int slot = first; slot <= last; slot++) {
        if (reader->view->owner[slot]) return fail(reader, "a slot has two owners", word);
        view_assign(reader->view, slot, node);
    }
    return true;
}

static bool read_ties(const Reader *reader, Line *line) {
    ClusterNode *node = view_find(reader->view, line->fields[ID]);
    Str primary_id = line->fields[PRIMARY];
    if (!str_is(primary_id, "-")) {
        ClusterNode *primary = view_find(reader->view, primary_id);
        if (!primary) return fail(reader, "the primary is not listed", primary_id);
        if (primary == node) return fail(reader, "a node is its own primary", primary_id);
        if (node_is(node, NODE_REPLICA)) node_make_replica(node, primary);
    }
    for (Str word; (word = next_word(&line->slots)).len;)
        if (!(*word.ptr == '[' ? read_migration(reader, word) : read_slots(reader, word, node)))
            return false;
    return true;
}

/* ---- The whole */

static bool read_lines(Reader *reader, Str text, bool (*visit)(const Reader *, Line *)) {
    for (reader->line_number = 1; text.len; reader->line_number++) {
        Str whole = field_take(&text, '\n');
        Line line = {.slots = whole};
        line.fields[ID] = next_word(&line.slots);
        if (line.fields[ID].len == 0 || *line.fields[ID].ptr == '#') continue;
        if (str_is(line.fields[ID], "vars")) {
            if (!read_variables(reader, line.slots)) return false;
            continue;
        }
        for (int i = ID + 1; i < FIELD_COUNT; i++) line.fields[i] = next_word(&line.slots);
        if (line.fields[LINK_STATE].len == 0) return fail(reader, "too few fields", whole);
        if (!visit(reader, &line)) return false;
    }
    return true;
}

bool nodes_text_read(ClusterView *view, Str text, bool is_tls, Buf *error) {
    Reader reader = {.view = view, .is_tls = is_tls, .error = error};
    if (!read_lines(&reader, text, read_node)) return false;
    if (view->nodes.count && !view->myself) {
        buf_printf(error, "no node is marked as myself");
        return false;
    }
    return read_lines(&reader, text, read_ties);
}
