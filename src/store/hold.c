/* Holds are found by the address of their value, which survives a change of name or of record. */
#include "store/hold.h"

#include "base/heap.h"
#include "base/mem.h"
#include "store/store_private.h"
#include "types/dict.h"

enum { PIECE_BYTES = 4 * KIB, READ_BYTES = 32 * PIECE_BYTES };

static Dict *by_address; /* NULL while it would be empty */
static size_t heap_bytes, aside_bytes;

size_t hold_heap_bytes(void) { return heap_bytes + (by_address ? dict_memory(by_address) : 0); }

size_t hold_aside_bytes(void) { return aside_bytes; }

/* ---- Finding holds ---- */

static Key key_for(void *const *block) { return key_named((Str){(char *)block, sizeof *block}); }

static Hold *find(void *block) {
    const Member *member = by_address && block ? dict_find(by_address, key_for(&block)) : NULL;
    Hold *hold = NULL;
    if (member) memcpy(&hold, dict_value(by_address, member).ptr, sizeof(Hold *));
    return hold;
}

static void attach(Hold *hold, void *block) {
    if (!by_address) by_address = dict_create(sizeof(Hold *));
    hold->block = block;
    dict_add(by_address, key_for(&block), (Str){(char *)&hold, sizeof(Hold *)}, NO_DEADLINE);
}

static void detach(Hold *hold) {
    Key key = key_for(&hold->block);
    dict_remove(by_address, key.hash, dict_find(by_address, key));
    hold->block = NULL;
    if (dict_count(by_address) > 0) return;
    large_free(&by_address->large);
    by_address = NULL;
}

bool hold_is_possible(const Record *record) {
    return record_outer_value(record) && record_type(record) != TYPE_MODULE;
}

bool hold_exists(void *block) { return find(block) != NULL; }

void *hold_realloc(void *block, size_t size) {
    Hold *hold = find(block);
    if (hold) detach(hold);
    block = heap_realloc_pinned(block, size);
    if (hold) attach(hold, block);
    return block;
}

/* ---- Changes ---- */

static bool saver_has_copy(const Hold *hold) {
    return hold->type == TYPE_LIST || hold->type == TYPE_STREAM;
}

static size_t memory_of(const Large *large) { return large->kind->memory(large); }

static void set_heap_bytes(Hold *hold, size_t bytes) {
    heap_bytes += bytes - hold->heap_bytes;
    hold->heap_bytes = bytes;
}

/* A copy shares all its memory at first. Nothing counts how much it comes to own once the original
 * changes, so it is then taken to own all. */
void hold_note_change(const Record *record) {
    Hold *hold = UNLIKELY(by_address) ? find(record_outer_value(record)) : NULL;
    if (!hold) return;
    if (saver_has_copy(hold)) set_heap_bytes(hold, hold->size);
    if (hold->before_change) hold->before_change(hold);
}

bool hold_adopt(void *block) {
    Hold *hold = find(block);
    if (!hold) return false;
    if (saver_has_copy(hold)) {
        set_heap_bytes(hold, hold->size);
        detach(hold);
        return false;
    }
    hold->is_orphan = true;
    set_heap_bytes(hold, hold->type == TYPE_STRING ? mem_size(block) : memory_of(block));
    return true;
}

/* ---- Strings ---- */

static Str piece_at(const Hold *hold, size_t offset) {
    return (Str){(char *)hold->block + offset, MIN(hold->size - offset, PIECE_BYTES)};
}

void hold_before_edit(const Record *record, size_t start, size_t end) {
    Hold *hold = UNLIKELY(by_address) ? find(record_outer_value(record)) : NULL;
    if (!hold) return;
    end = MIN(end, hold->size);
    if (start >= end) return;
    for (size_t at = MAX(start - start % PIECE_BYTES, hold->read); at < end; at += PIECE_BYTES) {
        if (!hold->aside) hold->aside = mem_zalloc((hold->size / PIECE_BYTES + 1) * sizeof(char *));
        char **copy = &hold->aside[at / PIECE_BYTES];
        if (*copy) continue;
        Str piece = piece_at(hold, at);
        *copy = memcpy(mem_alloc(piece.len), piece.ptr, piece.len);
        aside_bytes += piece.len;
    }
}

bool hold_read(Hold *hold, Buf *out) {
    size_t end = MIN(hold->read + READ_BYTES, hold->size);
    if (out) buf_reserve(out, end - hold->read);
    while (hold->read < end) {
        Str piece = piece_at(hold, hold->read);
        char *copy = hold->aside ? hold->aside[hold->read / PIECE_BYTES] : NULL;
        if (out) buf_append(out, (Str){copy ? copy : piece.ptr, piece.len});
        if (copy) aside_bytes -= piece.len;
        mem_free(copy);
        hold->read += piece.len;
    }
    return hold->read < hold->size;
}

/* ---- The whole ---- */

void hold_begin(Hold *hold, const Record *record) {
    *hold = (Hold){.before_change = hold->before_change, .type = record_type(record)};
    attach(hold, record_outer_value(record));
    hold->size = hold->type == TYPE_STRING ? record_string(record).len : memory_of(hold->block);
}

void hold_end(Hold *hold) {
    void *block = hold->block;
    if (block) detach(hold);
    set_heap_bytes(hold, 0);
    mem_free(hold->aside);
    if (!hold->is_orphan) return;
    if (hold->type == TYPE_STRING) heap_free_pinned(block);
    else large_free(block);
}
