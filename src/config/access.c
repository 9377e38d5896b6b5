/* Reading and changing settings while the server runs. */
#include "config/access.h"

#include "base/glob.h"
#include "base/log.h"
#include "base/mem.h"
#include "config/builtin.h"
#include "config/inert.h"
#include "config/value.h"

static bool (*reviewer)(Buf *error);

void config_review_changes(bool (*review)(Buf *error)) { reviewer = review; }

static bool is_pattern(Str text) {
    return memchr(text.ptr, '*', text.len) || memchr(text.ptr, '?', text.len) ||
           memchr(text.ptr, '[', text.len);
}

/* Names are numbered so that each row has two: its own, then its alias or NULL. */
static const char *name_at(size_t index) {
    const Setting *row = registry_at(index / 2)->row;
    return index % 2 ? row->alias : row->name;
}

void config_get(const Str *patterns, size_t count, ConfigVisitor *visit, void *context) {
    size_t names = 2 * registry_count();
    bool *visited = mem_zalloc(names * sizeof(bool));
    Buf value = {0};
    for (const Str *pattern = patterns; pattern < patterns + count; pattern++) {
        bool wild = is_pattern(*pattern);
        for (size_t i = 0; i < names; i++) {
            const char *name = name_at(i);
            if (!name || visited[i] || (wild && registry_at(i / 2)->row->flags & SETTING_HIDDEN))
                continue;
            visited[i] =
                wild ? glob_match_nocase(*pattern, str_from(name)) : str_is(*pattern, name);
            /* A client that spells a name out gets its own spelling back. */
            if (visited[i])
                visit(context, wild ? str_from(name) : *pattern,
                      value_format(registry_at(i / 2)->row, &value));
        }
    }
    buf_free(&value);
    mem_free(visited);
}

typedef struct {
    const SettingEntry *entry;
    const char *name; /* the row's name or its alias, whichever was given */
    Str value;
    Buf old;
    bool differs; /* the value is in place, and is not the old one */
    bool is_due;  /* to be applied */
} Change;

typedef struct {
    Change *changes;
    size_t count;
    Str culprit; /* the name to blame for a failure */
    Buf cause;
} Transaction;

static bool admit(Transaction *transaction, const SettingEntry *entry, const Str *pair,
                  bool is_local) {
    const Setting *row = entry->row;
    const char *name = str_is(pair[0], row->name) ? row->name : row->alias;
    Buf *cause = &transaction->cause;
    transaction->culprit = pair[0];
    if (row->flags & SETTING_IMMUTABLE) return value_refuse(cause, "can't set immutable config");
    if ((row->flags & SETTING_PROTECTED) && !builtin_allows_protected(is_local))
        return value_refuse(cause, "can't set protected config");
    for (size_t i = 0; i < transaction->count; i++)
        if (transaction->changes[i].name == name) return value_refuse(cause, "duplicate parameter");

    Change *change = &transaction->changes[transaction->count++];
    *change = (Change){.entry = entry, .name = name, .value = pair[1]};
    value_format(row, &change->old);
    return true;
}

static bool store_values(Transaction *transaction) {
    Buf value = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < transaction->count; i++) {
        Change *change = &transaction->changes[i];
        const Setting *row = change->entry->row;
        transaction->culprit = str_from(change->name);
        ok = value_parse(row, change->value, &transaction->cause);
        change->differs = !str_equal(value_format(row, &value), buf_str(&change->old));
        change->is_due = change->differs || row->flags & SETTING_REAPPLIED;
    }
    buf_free(&value);
    return ok;
}

static bool apply_together(const Setting *a, const Setting *b) {
    return a->owner == b->owner &&
           (a->owner ? a->owner->apply_together(a, b) : a->apply == b->apply);
}

/* Settings may share a function, as `bind` and `port` do. It is called once, for the first. */
static bool apply_change(const Transaction *transaction, size_t index, Buf *cause) {
    const Change *changes = transaction->changes;
    const Setting *row = changes[index].entry->row;
    if (!(row->apply || row->owner) || !changes[index].is_due) return true;
    for (size_t i = 0; i < index; i++)
        if (changes[i].is_due && apply_together(changes[i].entry->row, row)) return true;
    return row->owner ? row->owner->apply(row, cause) : row->apply(cause);
}

static void roll_back(const Transaction *transaction, size_t applied) {
    Buf cause = {0};
    bool ok = true;
    for (size_t i = transaction->count; i-- > 0;) {
        Change *change = &transaction->changes[i];
        change->is_due = change->differs;
        if (change->differs) ok &= value_parse(change->entry->row, buf_str(&change->old), &cause);
    }
    if (reviewer) ok &= reviewer(&cause);
    for (size_t i = 0; i < applied; i++) ok &= apply_change(transaction, i, &cause);
    if (!ok) log_warning("A failed CONFIG SET could not be wholly undone: %s", buf_cstr(&cause));
    buf_free(&cause);
}

static bool commit(Transaction *transaction) {
    bool ok = store_values(transaction) && (!reviewer || reviewer(&transaction->cause));
    size_t applied = 0;
    for (; ok && applied < transaction->count; applied++) {
        transaction->culprit = str_from(transaction->changes[applied].name);
        ok = apply_change(transaction, applied, &transaction->cause);
    }
    if (!ok) roll_back(transaction, applied);
    for (size_t i = 0; ok && i < transaction->count; i++) {
        const Change *change = &transaction->changes[i];
        if (change->differs && change->entry->row->adopt) change->entry->row->adopt();
        inert_warn(change->entry);
    }
    return ok;
}

bool config_set_one(Str name, Str value, Buf *cause) {
    Change change = {registry_find(name), .value = value};
    change.name = change.entry->row->name;
    value_format(change.entry->row, &change.old);
    Transaction transaction = {&change, 1, .cause = *cause};
    bool ok = commit(&transaction);
    *cause = transaction.cause;
    buf_free(&change.old);
    return ok;
}

bool config_set(const Str *pairs, size_t count, bool is_local, Buf *error) {
    /* No name or alias is admitted twice. */
    size_t most = MIN(count, 2 * registry_count());
    Transaction transaction = {.changes = mem_resize_array(NULL, most, sizeof(Change))};
    const Str *unknown = NULL;
    bool ok = true;
    for (const Str *pair = pairs; ok && pair < pairs + 2 * count; pair += 2) {
        const SettingEntry *entry = registry_find(pair[0]);
        if (!entry) unknown = pair;
        ok = entry && admit(&transaction, entry, pair, is_local);
    }
    ok = ok && commit(&transaction);

    if (unknown)
        buf_printf(error, "Unknown option or number of arguments for CONFIG SET - '%.*s'",
                   STR_ARG(str_head(*unknown, KIB)));
    else if (!ok)
        buf_printf(error, "CONFIG SET failed (possibly related to argument '%.*s')%s%s",
                   STR_ARG(transaction.culprit), transaction.cause.len ? " - " : "",
                   buf_cstr(&transaction.cause));
    for (size_t i = 0; i < transaction.count; i++) buf_free(&transaction.changes[i].old);
    mem_free(transaction.changes);
    buf_free(&transaction.cause);
    return ok;
}
