/* The ledger's text. Numbers are hexadecimal:
 *
 *     shrike-ledger 1
 *     log LAST_SEEN WAS_SWITCHED
 *     history MARK ID OFFSET DB        (optional)
 *     dump NAME SIZE CHECKSUM HOLDS IS_AHEAD */
#include "persist/ledger/page.h"

#include <inttypes.h>
#include <stdio.h>

#define HEAD(number) "shrike-ledger 1\nlog %" number " %" number "\n"
#define ENTRY(number) "dump %" number " %" number " %" number " %" number " %" number "\n"
#define HISTORY(number, id) "history %" number " %" id " %" number " %" number "\n"

/* Returns the text after it. */
static const char *parse_history(Page *page, const char *text) {
    Bookmark bookmark;
    uint64_t offset, db;
    int used = 0;
    if (sscanf(text, HISTORY(SCNx64, "40s") "%n", &page->bookmarked, bookmark.id, &offset, &db,
               &used) != 4)
        return text;
    bookmark.offset = (int64_t)offset;
    bookmark.db = (int64_t)db;
    page->bookmark = bookmark;
    return text + used;
}

bool page_parse(Page *page, const char *text) {
    *page = (Page){0};
    uint64_t flag = 0;
    int used = 0;
    bool ok = sscanf(text, HEAD(SCNx64) "%n", &page->last_seen, &flag, &used) == 2;
    page->log_was_switched = flag;
    for (text = parse_history(page, text + used); ok && *text; text += used) {
        DumpEntry entry = {0};
        ok = sscanf(text, ENTRY(SCNx64) "%n", &entry.name, &entry.identity.size,
                    &entry.identity.checksum, &entry.holds, &flag, &used) == 5;
        entry.is_ahead = flag;
        page_add(page, entry);
    }
    if (!ok) *page = (Page){0};
    return ok;
}

void page_format(const Page *page, Buf *out) {
    buf_printf(out, HEAD(PRIx64), page->last_seen, (uint64_t)page->log_was_switched);
    if (page->bookmark.id[0])
        buf_printf(out, HISTORY(PRIx64, "s"), page->bookmarked, page->bookmark.id,
                   (uint64_t)page->bookmark.offset, (uint64_t)page->bookmark.db);
    for (const DumpEntry *entry = page->entries; entry < page->entries + page->count; entry++)
        buf_printf(out, ENTRY(PRIx64), entry->name, entry->identity.size, entry->identity.checksum,
                   entry->holds, (uint64_t)entry->is_ahead);
}

size_t page_count_named(const Page *page, uint64_t name) {
    size_t count = 0;
    for (size_t i = 0; i < page->count; i++) count += page->entries[i].name == name;
    return count;
}

/* Two dumps of the same data in the same second are the same file, so the newest entry counts. */
DumpEntry *page_find(Page *page, uint64_t name, DumpIdentity identity) {
    bool any_name = page_count_named(page, name) == 0;
    for (size_t i = page->count; i-- > 0;) {
        DumpEntry *entry = &page->entries[i];
        if ((any_name || entry->name == name) && entry->identity.size == identity.size &&
            entry->identity.checksum == identity.checksum)
            return entry;
    }
    return NULL;
}

static void remove_at(Page *page, size_t index) {
    DumpEntry *entry = &page->entries[index];
    memmove(entry, entry + 1, (--page->count - index) * sizeof *entry);
}

void page_add(Page *page, DumpEntry entry) {
    if (page->count == PAGE_MAX_ENTRIES) remove_at(page, 1);
    page->entries[page->count++] = entry;
}

void page_set(Page *page, DumpEntry entry) {
    size_t first = 0;
    while (first < page->count && page->entries[first].name != entry.name) first++;
    if (first == page->count) {
        page_add(page, entry);
        return;
    }
    page->entries[first] = entry;
    for (size_t i = page->count - 1; i > first; i--)
        if (page->entries[i].name == entry.name) remove_at(page, i);
}
