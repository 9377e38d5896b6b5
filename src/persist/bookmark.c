/* Bookmarks. The aux fields are Redis's. */
#include "persist/bookmark.h"

#include "persist/rdb/needs.h"
#include "store/db.h"

static Bookmark (*ask)(void);
static Bookmark found;

void bookmark_register(Bookmark (*now)(void)) { ask = now; }

/* Both ids and files come from outside. */
static Bookmark checked(Bookmark bookmark) {
    bool makes_sense = strspn(bookmark.id, "0123456789abcdef") == RDB_REPL_ID_LEN &&
                       bookmark.offset >= 0 && bookmark.offset < INT64_MAX / 2 &&
                       bookmark.db >= 0 && bookmark.db < db_count();
    return makes_sense ? bookmark : (Bookmark){0};
}

Bookmark bookmark_now(void) { return ask ? checked(ask()) : (Bookmark){0}; }

void bookmark_write_aux(RdbOutput *out) {
    Bookmark bookmark = bookmark_now();
    bool is_partial = out->dialect == DIALECT_VALKEY && rdb_needs_of_streams() != NEEDS_NOTHING;
    if (!bookmark.id[0] || is_partial) return;
    rdb_write_aux_integer(out, STR("repl-stream-db"), bookmark.db);
    rdb_write_aux(out, STR("repl-id"), str_from(bookmark.id));
    rdb_write_aux_integer(out, STR("repl-offset"), bookmark.offset);
}

Bookmark bookmark_in(const RdbReport *report) {
    Bookmark bookmark = {.offset = report->repl_offset, .db = report->repl_stream_db};
    memcpy(bookmark.id, report->repl_id, sizeof bookmark.id);
    return bookmark;
}

void bookmark_set_found(Bookmark bookmark) { found = checked(bookmark); }

Bookmark bookmark_found(void) { return found; }
