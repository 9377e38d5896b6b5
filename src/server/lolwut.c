/* A shrike keeps its stores on the thorns of a hedge. LOLWUT grows a new hedge each time, row by
 * row from the ground: each twig goes on, bends, forks or ends, and an end may bear a catch. */
#include "server/lolwut.h"

#include "base/number.h"
#include "base/random.h"
#include "base/version.h"
#include "exec/call.h"

enum { USUAL_COLUMNS = 66, MAX_COLUMNS = 200, USUAL_ROWS = 12, MAX_ROWS = 50, STEM_SPACING = 11 };

/* A row has a margin at each side, for twigs that leave the picture. */
typedef char Row[MAX_COLUMNS + 2];

static const char twigs[] = "\\|/";

static void grow_row(Row row, const Row below, size_t columns, uint64_t ending_percent) {
    for (size_t x = 1; x <= columns; x++) {
        const char *twig = strchr(twigs, below[x]);
        if (!twig) continue;
        size_t lean = (size_t)(twig - twigs);
        if (random_below(100) < ending_percent) {
            row[x + lean - 1] = random_below(4) ? '\'' : 'o';
        } else if (lean == 1 && random_below(2)) {
            row[x - 1] = '\\';
            row[x + 1] = '/';
        } else {
            row[x + lean - 1] = twigs[random_below(3) ? lean : 1];
        }
    }
}

static void write_hedge(Buf *out, size_t columns, size_t height) {
    Row rows[MAX_ROWS];
    memset(rows, ' ', sizeof rows);
    for (size_t x = MIN(columns, STEM_SPACING) / 2 + 1; x <= columns; x += STEM_SPACING)
        rows[0][x] = '|';
    for (size_t y = 1; y < height; y++)
        grow_row(rows[y], rows[y - 1], columns, y + 1 == height ? 100 : 30 * y / height);
    for (size_t y = height; y-- > 0;) {
        buf_append(out, (Str){rows[y] + 1, columns});
        buf_append_char(out, '\n');
    }
}

/* Redis's versions take various words here, so one that is no number is no error. */
static size_t size_at(const Call *call, size_t index, int64_t usual, int64_t most) {
    int64_t size;
    if (index >= call->argc || !number_parse(call->argv[index], &size)) size = usual;
    return (size_t)MIN(MAX(size, 1), most);
}

/* LOLWUT [VERSION version] [columns [rows]]. Every version gets the hedge. */
static void lolwut(Call *call) {
    size_t first = call->argc >= 3 && str_is(call->argv[1], "version") ? 3 : 1;
    if (first > 1 && !call_parse_integer(call, call->argv[2], &(int64_t){0})) return;
    Buf text = {0};
    write_hedge(&text, size_at(call, first, USUAL_COLUMNS, MAX_COLUMNS),
                size_at(call, first + 1, USUAL_ROWS, MAX_ROWS));
    buf_append(&text,
               STR("The larder. Shrike " SHRIKE_VERSION ", as Redis ver. " REDIS_VERSION "\n"));
    reply_verbatim(call->reply, buf_str(&text));
    buf_free(&text);
}

static const CommandRow rows[] = {
    {"lolwut", lolwut, -1, CMD_READONLY | CMD_FAST | CMD_UNEVEN, 0, "5.0.0",
     "[VERSION version:int] [columns:int [rows:int]]",
     "Draws a thorn hedge, and gives the server's version.", NO_KEYS},
};

void lolwut_register(void) { command_register("server", rows, COUNT_OF(rows)); }
