/* The texts of events. */
#include "sentinel/events.h"

#include "sentinel/place.h"

enum { COMPLAINT_PERIOD_MS = 1000 };

const char *instance_kind_name(InstanceKind kind) {
    static const char *const names[] = {"master", "slave", "sentinel"};
    return names[kind];
}

void instance_write_name(Buf *out, const Instance *instance) {
    const char *host = place_shown(instance_sentinel(instance), &instance->place);
    if (instance->kind == INSTANCE_PRIMARY) buf_append(out, instance->service->name);
    else if (instance->kind == INSTANCE_PEER) buf_append(out, str_from(instance->id.text));
    else buf_printf(out, strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, instance->place.port);
}

static void write_name_and_place(Buf *out, const Instance *instance) {
    instance_write_name(out, instance);
    buf_printf(out, " %s %d", place_shown(instance_sentinel(instance), &instance->place),
               instance->place.port);
}

static Buf describe(const Instance *instance) {
    Buf text = {0};
    buf_printf(&text, "%s ", instance_kind_name(instance->kind));
    write_name_and_place(&text, instance);
    if (instance->kind != INSTANCE_PRIMARY) {
        buf_append(&text, STR(" @ "));
        write_name_and_place(&text, instance->service->primary);
    }
    return text;
}

/* Frees the text. */
static void tell(Sentinel *sentinel, SentinelEvent event, Buf *text) {
    event.text = buf_cstr(text);
    sentinel->host->tell(sentinel, &event);
    buf_free(text);
}

#define APPEND_FORMATTED(text, format)                                                             \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        buf_vprintf(text, format, arguments);                                                      \
        va_end(arguments);                                                                         \
    } while (0)

void instance_announce(const Instance *instance, LogLevel level, const char *type) {
    Buf text = describe(instance);
    tell(instance_sentinel(instance), (SentinelEvent){level, type, instance->service, NULL}, &text);
}

void instance_announce_with(const Instance *instance, LogLevel level, const char *type,
                            const char *format, ...) {
    Buf text = describe(instance);
    buf_append_char(&text, ' ');
    APPEND_FORMATTED(&text, format);
    tell(instance_sentinel(instance), (SentinelEvent){level, type, instance->service, NULL}, &text);
}

void service_announce(const Service *service, LogLevel level, const char *type, const char *format,
                      ...) {
    Buf text = {0};
    APPEND_FORMATTED(&text, format);
    tell(service->sentinel, (SentinelEvent){level, type, service, NULL}, &text);
}

void sentinel_announce(Sentinel *sentinel, LogLevel level, const char *type, const char *format,
                       ...) {
    Buf text = {0};
    APPEND_FORMATTED(&text, format);
    tell(sentinel, (SentinelEvent){.level = level, .type = type}, &text);
}

void service_announce_monitoring(const Service *service) {
    instance_announce_with(service->primary, LEVEL_WARNING, "+monitor", "quorum %d",
                           (int)service->quorum);
}

void sentinel_complain(Sentinel *sentinel, const char *format, ...) {
    if (!throttle_allows(&sentinel->complaints, sentinel->now_ms, COMPLAINT_PERIOD_MS)) return;
    Buf text = {0};
    APPEND_FORMATTED(&text, format);
    tell(sentinel, (SentinelEvent){.level = LEVEL_WARNING}, &text);
}
