/* The longest common subsequence, 64 cells of the textbook table at a time.
 *
 * Neighbouring cells of that table differ by 0 or 1, so a row can be kept as a bit for each cell:
 * set where the row is flat, clear where it steps up. One addition then gives the next row
 * (Crochemore, Iliopoulos, Pinzon and Reid), and its carries are the steps between the two rows.
 *
 * The longer string runs across the table, so that words are full however lopsided the input. The
 * table is worked in strips one word wide, each from top to bottom, so that only 64 bytes of the
 * longer string are indexed at a time. */
#include "types/lcs.h"

#include "base/mem.h"

enum { STRIP_WIDTH = 64 };

typedef struct {
    Str across, down;
    bool b_is_across;
    /* For each strip, a word for each row: the cells that would be less without b's last byte.
     * NULL if only the length is wanted. */
    uint64_t *b_matters;
} Table;

static Table table_for(Str a, Str b) {
    return b.len >= a.len ? (Table){b, a, true, NULL} : (Table){a, b, false, NULL};
}

/* `places` says where each byte occurs in the strip. `carries` has a flag for each row, which comes
 * from the strip before and goes to the next. Returns the steps in the last row. */
static size_t fill_strip(Table table, size_t strip, const uint64_t *places, bool *carries) {
    uint64_t flat = UINT64_MAX;
    for (size_t row = 0; row < table.down.len; row++) {
        uint64_t matches = flat & places[(unsigned char)table.down.ptr[row]];
        uint64_t sum = flat + matches + carries[row];
        uint64_t steps_down = matches | (flat & ~sum);
        carries[row] = steps_down >> (STRIP_WIDTH - 1);
        flat = sum | (flat ^ matches);
        if (table.b_matters)
            table.b_matters[strip * table.down.len + row] = table.b_is_across ? ~flat : steps_down;
    }
    return (size_t)__builtin_popcountll(~flat);
}

/* Returns the length of the subsequence. */
static size_t fill(Table table) {
    if (table.down.len == 0) return 0;
    uint64_t places[UINT8_MAX + 1] = {0};
    bool *carries = mem_zalloc(table.down.len * sizeof *carries);
    size_t len = 0;
    for (size_t strip = 0; strip * STRIP_WIDTH < table.across.len; strip++) {
        Str bytes = str_head(str_skip(table.across, strip * STRIP_WIDTH), STRIP_WIDTH);
        for (size_t i = 0; i < bytes.len; i++)
            places[(unsigned char)bytes.ptr[i]] |= UINT64_C(1) << i;
        len += fill_strip(table, strip, places, carries);
        for (size_t i = 0; i < bytes.len; i++) places[(unsigned char)bytes.ptr[i]] = 0;
    }
    mem_free(carries);
    return len;
}

size_t lcs_length(Str a, Str b) { return fill(table_for(a, b)); }

static bool b_matters_at(const Table *table, size_t a_index, size_t b_index) {
    size_t column = table->b_is_across ? b_index : a_index;
    size_t row = table->b_is_across ? a_index : b_index;
    uint64_t word = table->b_matters[column / STRIP_WIDTH * table->down.len + row];
    return word >> column % STRIP_WIDTH & 1;
}

static void trace_back(const Table *table, Str a, Str b, Lcs *lcs) {
    for (size_t missing = lcs->len; missing > 0;) {
        size_t len = 0;
        for (; len < missing && a.ptr[a.len - 1] == b.ptr[b.len - 1]; len++) a.len--, b.len--;
        missing -= len;
        if (len > 0) lcs->runs[lcs->run_count++] = (LcsRun){a.len, b.len, len};
        else if (b_matters_at(table, a.len - 1, b.len - 1)) a.len--;
        else b.len--;
    }
}

Lcs lcs_find(Str a, Str b) {
    Table table = table_for(a, b);
    if (table.down.len == 0) return (Lcs){0};
    size_t strips = (table.across.len + STRIP_WIDTH - 1) / STRIP_WIDTH;
    table.b_matters = mem_resize_array(NULL, strips, table.down.len * sizeof(uint64_t));
    Lcs lcs = {.len = fill(table)};
    if (lcs.len > 0) lcs.runs = mem_resize_array(NULL, lcs.len, sizeof *lcs.runs);
    trace_back(&table, a, b, &lcs);
    mem_free(table.b_matters);
    return lcs;
}

void lcs_free(Lcs *lcs) {
    mem_free(lcs->runs);
    *lcs = (Lcs){0};
}
