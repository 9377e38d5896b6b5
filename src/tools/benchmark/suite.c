/* The built-in tests have redis-benchmark's titles, keys and order, so that results compare. */
#include "tools/benchmark/suite.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/random.h"
#include "resp/encode.h"
#include "tools/benchmark/volley.h"
#include "tools/tool.h"

/* In a command, '@' is where a cluster's hash tag goes and '#' is a number. As whole words, "$" is
 * the value and "%" a score. */
typedef struct {
    const char *name; /* for -t */
    const char *title, *command;
    bool is_inline, is_setup; /* a setup runs before any test that it names the family of */
} Row;

#define PAIR " key@:# $"

static const Row rows[] = {
    {"ping_inline", "PING_INLINE", "PING\r\n", .is_inline = true},
    {"ping_mbulk", "PING_MBULK", .command = "PING"},
    {"set", "SET", .command = "SET key@:# $"},
    {"get", "GET", .command = "GET key@:#"},
    {"incr", "INCR", .command = "INCR counter@:#"},
    {"lpush", "LPUSH", .command = "LPUSH mylist@ $"},
    {"rpush", "RPUSH", .command = "RPUSH mylist@ $"},
    {"lpop", "LPOP", .command = "LPOP mylist@"},
    {"rpop", "RPOP", .command = "RPOP mylist@"},
    {"sadd", "SADD", .command = "SADD myset@ element:#"},
    {"hset", "HSET", .command = "HSET myhash@ element:# $"},
    {"spop", "SPOP", .command = "SPOP myset@"},
    {"zadd", "ZADD", .command = "ZADD myzset@ % element:#"},
    {"zpopmin", "ZPOPMIN", .command = "ZPOPMIN myzset@"},
    {"lrange", "LPUSH (needed to benchmark LRANGE)", "LPUSH mylist@ $", .is_setup = true},
    {"lrange_100", "LRANGE_100 (first 100 elements)", .command = "LRANGE mylist@ 0 99"},
    {"lrange_300", "LRANGE_300 (first 300 elements)", .command = "LRANGE mylist@ 0 299"},
    {"lrange_500", "LRANGE_500 (first 500 elements)", .command = "LRANGE mylist@ 0 499"},
    {"lrange_600", "LRANGE_600 (first 600 elements)", .command = "LRANGE mylist@ 0 599"},
    {"mset", "MSET (10 keys)", .command = "MSET" PAIR PAIR PAIR PAIR PAIR PAIR PAIR PAIR PAIR PAIR},
    {"xadd", "XADD", .command = "XADD mystream@ * myfield $"},
};

void suite_free_trial(Trial *trial) {
    buf_free(&trial->title);
    buf_free(&trial->request);
}

/* ---- Choosing */

static Str next_piece(const char **text, const char *separators) {
    *text += strspn(*text, separators);
    Str piece = {*text, strcspn(*text, separators)};
    *text += piece.len;
    return piece;
}

/* "lrange" is the family of "lrange_100". */
static bool is_in_family(Str name, Str family) {
    return name.len > family.len && name.ptr[family.len] == '_' &&
           strncasecmp(name.ptr, family.ptr, family.len) == 0;
}

static bool is_named(const Row *row, Str name) {
    return str_is(name, row->name) || is_in_family(str_from(row->name), name);
}

static bool is_chosen(const Row *row, const char *names) {
    if (!names) return true;
    for (Str name; (name = next_piece(&names, ", ")).len > 0;)
        if (is_named(row, name) || (row->is_setup && is_in_family(name, str_from(row->name))))
            return true;
    return false;
}

static bool exists(Str name) {
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (is_named(&rows[i], name)) return true;
    return false;
}

bool suite_check_names(const char *names, UNUSED void *context, Buf *error) {
    Str name = next_piece(&names, ", ");
    while (exists(name))
        if ((name = next_piece(&names, ", ")).len == 0) return true;
    buf_printf(error, "there is no test '%.*s'. See --help", STR_ARG(name));
    return false;
}

/* ---- Making requests */

/* Random letters, which do not compress away and cannot spell a placeholder. */
static void write_value(Buf *out, const Plan *plan) {
    random_seed((uint64_t)plan->seed);
    buf_reserve(out, (size_t)plan->value_bytes);
    for (int64_t i = 0; i < plan->value_bytes; i++)
        out->ptr[out->len++] = (char)('a' + random_below(26));
}

static void expand(Buf *out, Str word, const Plan *plan) {
    for (size_t i = 0; i < word.len; i++) {
        switch (word.ptr[i]) {
        case '@': buf_append(out, plan->is_cluster ? STR(":" VOLLEY_TAG) : STR("")); break;
        case '#': buf_append(out, STR(VOLLEY_NUMBER)); break;
        case '%': buf_append(out, plan->keyspace ? STR(VOLLEY_NUMBER) : STR("0")); break;
        case '$': write_value(out, plan); break;
        default: buf_append_char(out, word.ptr[i]);
        }
    }
}

static void write_request(Buf *request, const char *command, const Plan *plan) {
    size_t count = 0;
    for (const char *rest = command; next_piece(&rest, " ").len > 0;) count++;
    buf_printf(request, "*%zu\r\n", count);
    Buf argument = {0};
    for (Str word; (word = next_piece(&command, " ")).len > 0; argument.len = 0) {
        expand(&argument, word, plan);
        encode_append_bulk(request, buf_str(&argument));
    }
    buf_free(&argument);
}

bool suite_make_next(const Plan *plan, size_t *cursor, Trial *trial) {
    while (*cursor < COUNT_OF(rows)) {
        const Row *row = &rows[(*cursor)++];
        if (!is_chosen(row, plan->tests)) continue;
        *trial = (Trial){.payload_bytes = (size_t)plan->value_bytes};
        buf_append(&trial->title, str_from(row->title));
        if (row->is_inline) buf_append(&trial->request, str_from(row->command));
        else write_request(&trial->request, row->command, plan);
        return true;
    }
    return false;
}

static bool add_standard_input(Buf *request) {
    Buf input = {0};
    bool ok = file_read_descriptor(STDIN_FILENO, GIB, &input) ||
              tool_complain("cannot read standard input: %s", strerror(errno));
    if (ok) encode_append_bulk(request, buf_str(&input));
    buf_free(&input);
    return ok;
}

bool suite_make_custom(const Plan *plan, Trial *trial) {
    *trial = (Trial){0};
    buf_printf(&trial->request, "*%d\r\n", plan->command.count + plan->reads_last_argument);
    for (int i = 0; i < plan->command.count; i++) {
        buf_printf(&trial->title, "%s%s", i ? " " : "", plan->command.items[i]);
        encode_append_bulk(&trial->request, str_from(plan->command.items[i]));
    }
    tool_printable(&trial->title);
    if (plan->reads_last_argument && !add_standard_input(&trial->request)) return false;
    trial->payload_bytes = trial->request.len;
    return true;
}
