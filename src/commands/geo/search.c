/* GEOSEARCH, and the older GEORADIUS commands, which give the same area in fixed positions. */
#include "types/geo/search.h"

#include "base/double.h"
#include "base/mem.h"
#include "commands/families.h"
#include "commands/geo/text.h"
#include "commands/restate.h"
#include "exec/acl/acl.h"
#include "exec/demand.h"

/* The options that a command takes, beyond those that all do. */
typedef enum {
    TAKES_AREA = 1,        /* FROMMEMBER, FROMLONLAT, BYRADIUS and BYBOX */
    TAKES_DESTINATION = 2, /* STORE key and STOREDIST key */
    TAKES_STOREDIST = 4,   /* with no key */
} Grammar;

typedef struct {
    Call *call;
    unsigned grammar;
    Value zset;
    GeoQuery query;
    double unit; /* in metres */
    bool from_member, from_point, by_radius, by_box;
    bool with_distance, with_code, with_point;
    size_t destination; /* an argument, or 0 */
    bool stores_distances;
} Request;

/* ---- Parsing. Each function has replied with an error when it returns false. ---- */

static bool refuse(const Request *request, const char *why) {
    reply_error(request->call->reply, "ERR %s", why);
    return false;
}

/* With a missing key, any member will do. */
static bool parse_member(Request *request, const Str *name) {
    double score = 0;
    if (value_exists(&request->zset) && !zset_score(&request->zset, *name, &score))
        return refuse(request, "could not decode requested zset member");
    request->query.area.centre = geo_point(score);
    return request->from_member = true;
}

static bool parse_point(Request *request, const Str *arguments) {
    request->from_point = true;
    return geo_parse_point(request->call, arguments, &request->query.area.centre);
}

static bool parse_circle(Request *request, const Str *arguments) {
    double radius;
    if (!double_parse(arguments[0], &radius)) return refuse(request, "need numeric radius");
    if (radius < 0) return refuse(request, "radius cannot be negative");
    if (!geo_parse_unit(request->call, arguments[1], &request->unit)) return false;
    request->query.area.reach_east = request->query.area.reach_north = radius * request->unit;
    return request->by_radius = true;
}

static bool parse_box(Request *request, const Str *arguments) {
    double width, height;
    if (!double_parse(arguments[0], &width)) return refuse(request, "need numeric width");
    if (!double_parse(arguments[1], &height)) return refuse(request, "need numeric height");
    if (width < 0 || height < 0) return refuse(request, "height or width cannot be negative");
    if (!geo_parse_unit(request->call, arguments[2], &request->unit)) return false;
    request->query.area.reach_east = width * request->unit / 2;
    request->query.area.reach_north = height * request->unit / 2;
    return request->query.area.is_box = request->by_box = true;
}

static bool parse_count(Request *request, const Str *text) {
    int64_t count;
    if (!call_parse_integer(request->call, *text, &count)) return false;
    if (count <= 0) return refuse(request, "COUNT must be > 0");
    request->query.limit = (size_t)count;
    return true;
}

/* `key` follows STORE or STOREDIST. */
static bool parse_destination(Request *request, const Str *key) {
    request->destination = (size_t)(key - request->call->argv);
    request->stores_distances = str_is(key[-1], "storedist");
    return true;
}

/* Returns whether the word is an option that has no arguments. It never replies. */
static bool take_flag(Request *request, Str word) {
    if (str_is(word, "asc")) request->query.order = GEO_NEAREST_FIRST;
    else if (str_is(word, "desc")) request->query.order = GEO_FARTHEST_FIRST;
    else if (str_is(word, "any")) request->query.takes_any = true;
    else if (str_is(word, "withdist")) request->with_distance = true;
    else if (str_is(word, "withhash")) request->with_code = true;
    else if (str_is(word, "withcoord")) request->with_point = true;
    else if (request->grammar & TAKES_STOREDIST && str_is(word, "storedist"))
        request->stores_distances = true;
    else return false;
    return true;
}

typedef struct {
    bool (*parse)(Request *request, const Str *arguments); /* NULL if there is no such option */
    size_t argument_count;
} Option;

static Option option_named(const Request *request, Str word) {
    if (request->grammar & TAKES_AREA) {
        if (str_is(word, "frommember") && !request->from_point) return (Option){parse_member, 1};
        if (str_is(word, "fromlonlat") && !request->from_member) return (Option){parse_point, 2};
        if (str_is(word, "byradius") && !request->by_box) return (Option){parse_circle, 2};
        if (str_is(word, "bybox") && !request->by_radius) return (Option){parse_box, 3};
    }
    if (request->grammar & TAKES_DESTINATION &&
        (str_is(word, "store") || str_is(word, "storedist")))
        return (Option){parse_destination, 1};
    return str_is(word, "count") ? (Option){parse_count, 1} : (Option){0};
}

static size_t detail_count(const Request *request) {
    return request->with_distance + request->with_code + request->with_point;
}

static bool check_options(const Request *request) {
    Call *call = request->call;
    bool takes_area = request->grammar & TAKES_AREA;
    if (request->destination && detail_count(request) > 0)
        reply_error(call->reply,
                    "ERR %s is not compatible with WITHDIST, WITHHASH and WITHCOORD options",
                    takes_area ? "GEOSEARCHSTORE" : "STORE option in GEORADIUS");
    else if (takes_area && !request->from_member && !request->from_point)
        reply_error(call->reply,
                    "ERR exactly one of FROMMEMBER or FROMLONLAT can be specified for %.*s",
                    STR_ARG(call->argv[0]));
    else if (takes_area && !request->by_radius && !request->by_box)
        reply_error(call->reply, "ERR exactly one of BYRADIUS and BYBOX can be specified for %.*s",
                    STR_ARG(call->argv[0]));
    else if (request->query.takes_any && request->query.limit == SIZE_MAX)
        refuse(request, "the ANY argument requires COUNT argument");
    else return true;
    return false;
}

static bool parse_options(Request *request, size_t first) {
    Call *call = request->call;
    for (size_t i = first; i < call->argc; i++) {
        if (take_flag(request, call->argv[i])) continue;
        Option option = option_named(request, call->argv[i]);
        if (!option.parse || i + option.argument_count >= call->argc) {
            call_syntax_error(call);
            return false;
        }
        if (!option.parse(request, call->argv + i + 1)) return false;
        i += option.argument_count;
    }
    GeoQuery *query = &request->query;
    if (query->limit != SIZE_MAX && !query->takes_any && query->order == GEO_UNSORTED)
        query->order = GEO_NEAREST_FIRST;
    /* The row finds the first STORE, and it is the last that counts. */
    return check_options(request) &&
           (!request->destination || acl_check_keys(call, request->destination, 1, KEY_UPDATE));
}

/* ---- Results ---- */

static double distance_to(const Request *request, GeoPoint point) {
    return geo_distance(request->query.area.centre, point) / request->unit;
}

static void reply_hits(const Request *request, const GeoHits *found) {
    Reply *reply = request->call->reply;
    size_t details = detail_count(request);
    reply_array(reply, found->count);
    for (const GeoHit *hit = found->hits; hit < found->hits + found->count; hit++) {
        if (details > 0) reply_array(reply, 1 + details);
        reply_bulk(reply, hit->item.name);
        if (details == 0) continue;
        GeoPoint point = geo_point(hit->item.score);
        if (request->with_distance) geo_reply_distance(reply, distance_to(request, point));
        if (request->with_code) reply_integer(reply, (int64_t)hit->item.score);
        if (request->with_point) geo_reply_point(reply, point);
    }
}

static void store_hits(const Request *request, const GeoHits *found) {
    ZsetItem *items = mem_resize_array(NULL, MAX(found->count, 1), sizeof *items);
    for (size_t i = 0; i < found->count; i++) {
        items[i] = found->hits[i].item;
        if (request->stores_distances)
            items[i].score = distance_to(request, geo_point(items[i].score));
    }
    zset_sort(items, found->count);
    LooseValue result = value_loose();
    zset_fill(&result.value, items, found->count);
    mem_free(items);

    Entry entry = call_open(request->call, request->destination);
    bool changes = entry.record || found->count > 0;
    edit_store(&entry, TYPE_ZSET, &result, EVENT_ZSET,
               request->grammar & TAKES_AREA ? "geosearchstore" : "georadiusstore");
    /* Distances depend on the machine's mathematics, and ANY and ties on the way of searching. */
    if (changes && call_own_effects(request->call)) restate_key(&entry);
    reply_integer(request->call->reply, (int64_t)found->count);
}

/* ---- Commands ---- */

static bool begin(Request *request, Call *call, size_t source, unsigned grammar) {
    *request = (Request){.call = call, .grammar = grammar, .query.limit = SIZE_MAX};
    return call_read(call, source, TYPE_ZSET, &request->zset);
}

static void finish(Request *request, size_t first_option) {
    if (!parse_options(request, first_option)) return;
    GeoHits found;
    geo_search(&request->zset, &request->query, &found);
    if (!request->destination) reply_hits(request, &found);
    else if (demand_check_part(request->call, found.count, zset_count(&request->zset)))
        store_hits(request, &found);
    geo_hits_free(&found);
}

/* GEOSEARCH key centre shape [option ...] */
static void geosearch(Call *call) {
    Request request;
    if (begin(&request, call, 1, TAKES_AREA)) finish(&request, 2);
}

/* GEOSEARCHSTORE destination source centre shape [option ...] */
static void geosearchstore(Call *call) {
    Request request;
    if (!begin(&request, call, 2, TAKES_AREA | TAKES_STOREDIST)) return;
    request.destination = 1;
    finish(&request, 3);
}

/* The _RO commands share their handlers with those that may store. */
static unsigned radius_grammar(const Call *call) {
    return call->command->row.flags & CMD_WRITE ? TAKES_DESTINATION : 0;
}

/* GEORADIUS key longitude latitude radius unit [option ...] */
static void georadius(Call *call) {
    Request request;
    if (begin(&request, call, 1, radius_grammar(call)) && parse_point(&request, call->argv + 2) &&
        parse_circle(&request, call->argv + 4))
        finish(&request, 6);
}

/* GEORADIUSBYMEMBER key member radius unit [option ...]. For a missing key, Redis does not look at
 * the radius. */
static void georadiusbymember(Call *call) {
    Request request;
    if (begin(&request, call, 1, radius_grammar(call)) && parse_member(&request, call->argv + 2) &&
        (!value_exists(&request.zset) || parse_circle(&request, call->argv + 3)))
        finish(&request, 5);
}

#define POINT "longitude:double latitude:double"
#define RADIUS "radius:double <" GEO_UNIT_SYNTAX ">"
#define AREA                                                                                       \
    "<FROMMEMBER member | FROMLONLAT " POINT "> <BYRADIUS " RADIUS                                 \
    " | BYBOX width:double height:double <" GEO_UNIT_SYNTAX ">>"
#define CHOICE " [ASC | DESC] [COUNT count:int [ANY]]"
#define DETAILS " [WITHCOORD] [WITHDIST] [WITHHASH]"
#define STORE " [STORE key | STOREDIST key]"
#define SOURCE_AT(index) KEY_AT(index, KEY_RO | KEY_ACCESS)
#define STORES_FROM(index)                                                                         \
    KEY_AFTER("STORE", index, KEY_OW | KEY_UPDATE),                                                \
        KEY_AFTER("STOREDIST", index, KEY_OW | KEY_UPDATE)

static const CommandRow rows[] = {
    {"geosearch", geosearch, -7, CMD_READONLY, ACL_GEO, "6.2.0", "key " AREA CHOICE DETAILS,
     "Finds the members in a circle or a box.", KEYS(SOURCE_AT(1))},
    {"geosearchstore", geosearchstore, -8, CMD_WRITE | CMD_DENYOOM, ACL_GEO, "6.2.0",
     "destination:key source:key " AREA CHOICE " [STOREDIST]",
     "Stores the members in a circle or a box, scored by place or by distance.",
     KEYS(KEY_AT(1, KEY_OW | KEY_UPDATE), SOURCE_AT(2)), .sources = SOURCES_PART},
    {"georadius", georadius, -6, CMD_WRITE | CMD_DENYOOM, ACL_GEO, "3.2.0",
     "key " POINT " " RADIUS DETAILS CHOICE STORE, "The older way to search around a point.",
     KEYS(SOURCE_AT(1), STORES_FROM(6)), .sources = SOURCES_PART},
    {"georadius_ro", georadius, -6, CMD_READONLY, ACL_GEO, "3.2.10",
     "key " POINT " " RADIUS DETAILS CHOICE, "GEORADIUS without storing.", KEYS(SOURCE_AT(1))},
    {"georadiusbymember", georadiusbymember, -5, CMD_WRITE | CMD_DENYOOM, ACL_GEO, "3.2.0",
     "key member " RADIUS DETAILS CHOICE STORE, "The older way to search around a member.",
     KEYS(SOURCE_AT(1), STORES_FROM(5)), .sources = SOURCES_PART},
    {"georadiusbymember_ro", georadiusbymember, -5, CMD_READONLY, ACL_GEO, "3.2.10",
     "key member " RADIUS DETAILS CHOICE, "GEORADIUSBYMEMBER without storing.", KEYS(SOURCE_AT(1))},
};

void geo_search_commands_register(void) { command_register("geo", rows, COUNT_OF(rows)); }
