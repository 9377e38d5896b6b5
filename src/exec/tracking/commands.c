/* CLIENT TRACKING, CACHING, GETREDIR and TRACKINGINFO. */
#include "exec/tracking/commands.h"

#include <stdlib.h>

#include "base/mem.h"
#include "exec/client_command.h"
#include "exec/limits.h"
#include "exec/tracking/broadcast.h"
#include "exec/tracking/tracking.h"

/* ---- Prefixes ---- */

typedef struct {
    Str text;
    size_t argument; /* where the command gives it, or 0 if the client has it already */
} Prefix;

typedef struct {
    Prefix *items;
    size_t count, capacity;
} Prefixes;

static void add_prefix(Prefixes *prefixes, Prefix prefix) {
    if (prefixes->count == prefixes->capacity) {
        prefixes->capacity = 2 * prefixes->count + 1;
        prefixes->items = mem_resize_array(prefixes->items, prefixes->capacity, sizeof prefix);
    }
    prefixes->items[prefixes->count++] = prefix;
}

static int compare_prefixes(const void *a, const void *b) {
    return str_compare(((const Prefix *)a)->text, ((const Prefix *)b)->text);
}

/* Adds those that the client has, and sorts them all. */
static void complete_prefixes(Prefixes *prefixes, const Tracker *tracker) {
    if (tracker) {
        CHAIN_EACH (Seat, seat, &tracker->prefixes, in_owner)
            add_prefix(prefixes, (Prefix){seat->topic->key.name, 0});
    }
    if (prefixes->count > 1)
        qsort(prefixes->items, prefixes->count, sizeof(Prefix), compare_prefixes);
}

static bool refuse_overlap(Call *call, Prefix a, Prefix b) {
    bool both_are_new = a.argument && b.argument;
    bool blames_a = both_are_new ? a.argument < b.argument : a.argument;
    Str blamed = blames_a ? a.text : b.text, other = blames_a ? b.text : a.text;
    reply_error(call->reply,
                "ERR Prefix '%.*s' overlaps with %s prefix '%.*s'. Prefixes for a single client "
                "must not overlap.",
                STR_ARG(blamed), both_are_new ? "another provided" : "an existing", STR_ARG(other));
    return false;
}

/* In sorted order, all that begin with a prefix come straight after it. */
static bool check_overlaps(Call *call, Prefixes *prefixes) {
    complete_prefixes(prefixes, call->client->tracker);
    for (size_t i = 1, last_apart = 0; i < prefixes->count; i++) {
        Prefix shorter = prefixes->items[last_apart], longer = prefixes->items[i];
        if (!str_equal(str_head(longer.text, shorter.text.len), shorter.text)) last_apart = i;
        else if (shorter.argument || longer.argument) return refuse_overlap(call, shorter, longer);
    }
    return true;
}

/* ---- CLIENT TRACKING ---- */

typedef struct {
    unsigned options;
    int64_t redirect_id;
    Prefixes prefixes;
} Wishes;

static bool parse_redirect(Call *call, Str text, int64_t *id) {
    if (*id) return call_refuse(call, "ERR A client can only redirect to a single other client");
    return call_parse_integer(call, text, id) &&
           (client_find((uint64_t)*id) ||
            call_refuse(call, "ERR The client ID you want redirect to does not exist"));
}

static bool parse_wishes(Call *call, Wishes *wishes) {
    for (size_t i = 3; i < call->argc; i++) {
        Str word = call->argv[i];
        bool has_value = i + 1 < call->argc;
        if (str_is(word, "bcast")) wishes->options |= TRACK_BCAST;
        else if (str_is(word, "optin")) wishes->options |= TRACK_OPTIN;
        else if (str_is(word, "optout")) wishes->options |= TRACK_OPTOUT;
        else if (str_is(word, "noloop")) wishes->options |= TRACK_NOLOOP;
        else if (str_is(word, "prefix") && has_value) {
            i++;
            add_prefix(&wishes->prefixes, (Prefix){call->argv[i], i});
        } else if (str_is(word, "redirect") && has_value) {
            if (!parse_redirect(call, call->argv[++i], &wishes->redirect_id)) return false;
        } else {
            return call_refuse(call, "ERR syntax error");
        }
    }
    return true;
}

#define SWITCH_ERROR(mode)                                                                         \
    "ERR You can't switch " mode " before disabling tracking for this client, and then "           \
    "re-enabling it with a different mode."

static bool check_options(Call *call, const Wishes *wishes) {
    enum { EITHER_OPT = TRACK_OPTIN | TRACK_OPTOUT };
    const Tracker *tracker = call->client->tracker;
    unsigned wanted = wishes->options, present = tracker ? tracker->options : wanted;
    if (wishes->prefixes.count > 0 && !(wanted & TRACK_BCAST))
        return call_refuse(call, "ERR PREFIX option requires BCAST mode to be enabled");
    if ((wanted ^ present) & TRACK_BCAST)
        return call_refuse(call, SWITCH_ERROR("BCAST mode on/off"));
    if (wanted & TRACK_BCAST && wanted & EITHER_OPT)
        return call_refuse(call, "ERR OPTIN and OPTOUT are not compatible with BCAST");
    if ((wanted & EITHER_OPT) == EITHER_OPT)
        return call_refuse(call, "ERR You can't specify both OPTIN mode and OPTOUT mode");
    return ((wanted | present) & EITHER_OPT) != EITHER_OPT ||
           call_refuse(call, SWITCH_ERROR("OPTIN/OPTOUT mode"));
}

static bool turn_on(Call *call, Wishes *wishes) {
    Prefixes *prefixes = &wishes->prefixes;
    bool names_prefixes = prefixes->count > 0;
    if (!check_options(call, wishes) || (names_prefixes && !check_overlaps(call, prefixes)))
        return false;
    Tracker *tracker =
        tracking_enable(call->client, wishes->options, (uint64_t)wishes->redirect_id);
    for (size_t i = 0; i < prefixes->count && limits_check_total(call->client); i++)
        broadcast_join(tracker, prefixes->items[i].text);
    if (wishes->options & TRACK_BCAST && !names_prefixes) broadcast_join(tracker, STR(""));
    return true;
}

/* CLIENT TRACKING <ON | OFF> [REDIRECT id] [PREFIX prefix ...] [BCAST] [OPTIN] [OPTOUT] [NOLOOP] */
static void tracking(Call *call) {
    Wishes wishes = {0};
    bool on;
    if (parse_wishes(call, &wishes) && client_command_parse_switch(call, &on)) {
        if (!on) tracking_disable(call->client);
        if (!on || turn_on(call, &wishes)) reply_ok(call->reply);
    }
    mem_free(wishes.prefixes.items);
}

/* ---- The others ---- */

/* CLIENT CACHING <YES | NO> */
static void caching(Call *call) {
    const Tracker *tracker = call->client->tracker;
    bool yes = str_is(call->argv[2], "yes");
    if (!tracker) {
        reply_error(call->reply, "ERR CLIENT CACHING can be called only when the client is in "
                                 "tracking mode with OPTIN or OPTOUT mode enabled");
    } else if (!yes && !str_is(call->argv[2], "no")) {
        call_syntax_error(call);
    } else if (!(tracker->options & (yes ? TRACK_OPTIN : TRACK_OPTOUT))) {
        reply_error(call->reply,
                    "ERR CLIENT CACHING %s is only valid when tracking is enabled in %s mode.",
                    yes ? "YES" : "NO", yes ? "OPTIN" : "OPTOUT");
    } else {
        client_set_for_next_command(call->client, MODE_CACHING);
        reply_ok(call->reply);
    }
}

/* CLIENT GETREDIR */
static void getredir(Call *call) {
    reply_integer(call->reply, tracker_redirection(call->client->tracker));
}

static void reply_flags(Reply *reply, const Client *client) {
    const Tracker *tracker = client->tracker;
    unsigned options = tracker ? tracker->options : 0;
    bool is_caching = client->mode & MODE_CACHING;
    const char *flags[] = {
        tracker ? "on" : "off",
        options & TRACK_BCAST ? "bcast" : NULL,
        options & TRACK_OPTIN ? "optin" : NULL,
        options & TRACK_OPTIN && is_caching ? "caching-yes" : NULL,
        options & TRACK_OPTOUT ? "optout" : NULL,
        options & TRACK_OPTOUT && is_caching ? "caching-no" : NULL,
        options & TRACK_NOLOOP ? "noloop" : NULL,
        tracker && tracker->is_redirect_broken ? "broken_redirect" : NULL,
    };
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (flags[i]) flags[count++] = flags[i];
    reply_set(reply, count);
    for (size_t i = 0; i < count; i++) reply_bulk_text(reply, flags[i]);
}

/* CLIENT TRACKINGINFO */
static void trackinginfo(Call *call) {
    reply_map(call->reply, 3);
    reply_bulk_text(call->reply, "flags");
    reply_flags(call->reply, call->client);
    reply_bulk_text(call->reply, "redirect");
    getredir(call);

    Prefixes prefixes = {0};
    complete_prefixes(&prefixes, call->client->tracker);
    reply_bulk_text(call->reply, "prefixes");
    reply_array(call->reply, prefixes.count);
    for (size_t i = 0; i < prefixes.count; i++) reply_bulk(call->reply, prefixes.items[i].text);
    mem_free(prefixes.items);
}

static const CommandRow rows[] = {
    {"client|tracking", tracking, -3, CLIENT_OWN, ACL_CONNECTION, "6.0.0",
     "<ON | OFF> [REDIRECT client-id:int] [PREFIX prefix] ... [BCAST] [OPTIN] [OPTOUT] [NOLOOP]",
     "Has the server say when keys change that this connection has read, or that have a prefix.",
     NO_KEYS},
    {"client|caching", caching, 3, CLIENT_OWN, ACL_CONNECTION, "6.0.0", "<YES | NO>",
     "Under OPTIN or OPTOUT, says whether to track the next command or transaction.", NO_KEYS},
    {"client|getredir", getredir, 2, CLIENT_OWN, ACL_CONNECTION, "6.0.0", "",
     "Returns the connection that gets this one's invalidations: 0 for itself, -1 for none.",
     NO_KEYS},
    {"client|trackinginfo", trackinginfo, 2, CLIENT_OWN, ACL_CONNECTION, "6.2.0", "",
     "Describes how this connection tracks keys.", NO_KEYS},
};

void tracking_commands_register(void) { command_register("connection", rows, COUNT_OF(rows)); }
