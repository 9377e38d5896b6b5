/* A refusal like a recent one only adds to that one's count, so that one misconfigured client does
 * not push everything else out. */
#include "exec/acl/log.h"

#include "base/mem.h"
#include "base/stats.h"
#include "config/config.h"
#include "exec/client_list.h"
#include "exec/dispatch.h"
#include "resp/fields.h"
#include "resp/reply_double.h"

enum { RECENT_ENTRIES = 10, RECENT_MS = 60 * 1000, MAX_TEXT_BYTES = 4 * KIB };

typedef struct {
    Link link;
    DenialKind kind;
    const char *context;
    Buf user, object, client_info;
    int64_t id, count, created_ms, updated_ms;
} Denial;

static struct {
    Chain entries; /* the latest first */
    size_t count;
    int64_t next_id;
} denials;

static int64_t max_entries;
static uint64_t counts[DENIAL_KINDS];

static void trim(size_t most) {
    for (; denials.count > most; denials.count--) {
        Denial *oldest = CONTAINER_OF(denials.entries.first->previous, Denial, link);
        chain_remove(&denials.entries, &oldest->link);
        buf_free(&oldest->user);
        buf_free(&oldest->object);
        buf_free(&oldest->client_info);
        mem_free(oldest);
    }
}

void acl_log_clear(void) { trim(0); }

static Denial *find_recent(DenialKind kind, const char *context, Str user, Str object) {
    size_t seen = 0;
    CHAIN_EACH (Denial, entry, &denials.entries, link) {
        if (seen++ == RECENT_ENTRIES) break;
        if (entry->kind == kind && strcmp(entry->context, context) == 0 &&
            clock_now_ms() - entry->updated_ms <= RECENT_MS &&
            str_equal(buf_str(&entry->user), user) && str_equal(buf_str(&entry->object), object))
            return entry;
    }
    return NULL;
}

static void keep_description(Denial *entry, const Client *client) {
    Buf line = {0};
    client_describe(&line, client);
    line.len--; /* its end */
    entry->client_info.len = 0;
    buf_append(&entry->client_info, str_head(buf_str(&line), CLIENT_LOGGED_BYTES));
    buf_free(&line);
}

void acl_log_add(const Client *client, DenialKind kind, bool in_script, Str user, Str object) {
    const char *context = in_script                    ? "lua"
                          : client->mode & MODE_MODULE ? "module"
                          : client->mode & MODE_MULTI  ? "multi"
                                                       : "toplevel";
    /* A module's client says nothing of who has asked. */
    if (client->mode & MODE_MODULE && dispatch_current_client()) client = dispatch_current_client();
    acl_log_add_in(context, client, kind, user, object);
}

void acl_log_add_in(const char *context, const Client *client, DenialKind kind, Str user,
                    Str object) {
    counts[kind]++;
    user = str_head(user, MAX_TEXT_BYTES);
    object = str_head(object, MAX_TEXT_BYTES);
    Denial *entry = find_recent(kind, context, user, object);
    if (entry) {
        chain_remove(&denials.entries, &entry->link);
    } else {
        entry = mem_alloc(sizeof *entry);
        *entry = (Denial){.kind = kind,
                          .context = context,
                          .id = denials.next_id++,
                          .created_ms = clock_now_ms()};
        buf_append(&entry->user, user);
        buf_append(&entry->object, object);
        denials.count++;
    }
    chain_prepend(&denials.entries, &entry->link);
    entry->count++;
    entry->updated_ms = clock_now_ms();
    if (client) keep_description(entry, client);
    trim((size_t)max_entries);
}

static void reply_bytes_field(Reply *reply, const char *name, const Buf *value) {
    reply_bulk_text(reply, name);
    reply_bulk(reply, buf_str(value));
}

static void reply_entry(Reply *reply, const Denial *entry) {
    static const char *const reasons[DENIAL_KINDS] = {
        [DENIED_COMMAND] = "command",      [DENIED_KEY] = "key",
        [DENIED_CHANNEL] = "channel",      [DENIED_PASSWORD] = "auth",
        [DENIED_CERTIFICATE] = "tls-cert",
    };
    reply_map(reply, 10);
    reply_integer_field(reply, "count", entry->count);
    reply_text_field(reply, "reason", reasons[entry->kind]);
    reply_text_field(reply, "context", entry->context);
    reply_bytes_field(reply, "object", &entry->object);
    reply_bytes_field(reply, "username", &entry->user);
    reply_bulk_text(reply, "age-seconds");
    reply_double(reply, (double)(clock_now_ms() - entry->updated_ms) / 1000);
    reply_bytes_field(reply, "client-info", &entry->client_info);
    reply_integer_field(reply, "entry-id", entry->id);
    reply_integer_field(reply, "timestamp-created", entry->created_ms);
    reply_integer_field(reply, "timestamp-last-updated", entry->updated_ms);
}

void acl_log_reply(Reply *reply, size_t most) {
    size_t left = MIN(most, denials.count);
    reply_array(reply, left);
    CHAIN_EACH (Denial, entry, &denials.entries, link) {
        if (left-- == 0) break;
        reply_entry(reply, entry);
    }
}

void acl_log_register(void) {
    static const Setting settings[] = {
        {"acllog-max-len", .type = SETTING_INTEGER, .value = &max_entries, .initial = "128",
         .max = INT64_MAX, .summary = "The most entries that ACL LOG keeps."},
    };
    static const Stat stats[] = {
        {"Stats", "acl_access_denied_auth", .counter = &counts[DENIED_PASSWORD]},
        {"Stats", "acl_access_denied_cmd", .counter = &counts[DENIED_COMMAND]},
        {"Stats", "acl_access_denied_key", .counter = &counts[DENIED_KEY]},
        {"Stats", "acl_access_denied_channel", .counter = &counts[DENIED_CHANNEL]},
        {"Stats", "acl_access_denied_tls_cert", .counter = &counts[DENIED_CERTIFICATE]},
    };
    config_register(settings, COUNT_OF(settings));
    stats_register(stats, COUNT_OF(stats));
}
