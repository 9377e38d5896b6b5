/* libFuzzer's mutator for scenarios. It adds, drops and changes whole lines and words. New commands
 * follow the syntax in their rows, with values from small pools, so that most are valid and meet
 * each other's keys. */
#include "base/fields.h"
#include "base/random.h"
#include "base/words.h"
#include "exec/command_walk.h"
#include "exec/syntax.h"
#include "scenario.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

enum { LONGEST_MUTATED_WORD = 32 }; /* which leaves scripts alone, lest one never end */

/* ---- Pools: words with "|" between ---- */

#define SMALL "0|1|1|2|2|3|5|10|-1|-2|100"
#define EDGES                                                                                      \
    "63|64|127|128|255|256|-129|4096|8191|65535|65536|1048575|2147483647|2147483648|-2147483649|"  \
    "4294967296|281474976710655|281474976710656|9007199254740993|4611686018427387904|"             \
    "9223372036854775807|9223372036854775806|-9223372036854775807|-9223372036854775808|"           \
    "18446744073709551615"
#define REALS SMALL "|0.5|1.5|-0|1e-320|1e308|-1e308|inf|-inf|nan|3.0e3"
#define MEMBERS "a|a|b|b|c|d|1|2|3|-1|70000|''|1.5|m*65|n*300|0..6|0..140"
#define IDS                                                                                        \
    "0|1|1-1|2-0|3-*|5-5|1700000000000-0|1700000000000-1|18446744073709551615-"                    \
    "18446744073709551615"
#define ANYTHING MEMBERS "|" EDGES "|" REALS "|" IDS "|x*8191|x*8192|y*40000|z*140000|0..600|k|*"
#define CALL "'return redis.pcall(unpack(ARGV)) -- a command'"

/* A value takes the first row that has a part of its name, in its command's group or in any. */
static const struct {
    const char *group, *names, *pool;
} pools[] = {
    {"stream", "start|end", "-|+|-|+|(1-1|" IDS},
    {"stream", "pid|iid", "p|q|r"},
    {"stream", "idle", "0|0|0|10|1000"},
    {"stream", "id|threshold", ">|>|$|+|" IDS},
    {"stream", "group", "g|g|g|h"},
    {"stream", "consumer", "c|d"},
    {"sorted-set", "min|max|start|stop", "0|-1|1|2|(1|-inf|+inf|-inf|+inf|-|+|[a|(c"},
    {"geo", "longitude|latitude", "0|0.001|13.36|38.11|-85.05112878|85|180|-180"},
    {"geo", "radius|width|height", "0|1|500|6000|50000|1e300"},
    {"bitmap", "encoding", "u1|u8|i8|i5|u63|i64"},
    {"bitmap", "offset", "0|1|7|8|100|65530|70000"},
    {"bitmap", "bit|value", "0|1|0|1|-1|255"},
    {"hyperloglog", "subcommand", "GETREG|DECODE|ENCODING|TODENSE"},
    {NULL, "client-id", "#0|#1|#2|#3"},
    {NULL, "unix-time-milliseconds", "1|1700000000000|1700000000050|1700000005000"},
    {NULL, "unix-time", "1|1700000000|1700000001|1700000100"},
    {NULL, "seconds|timeout|ttl", "0|1|1|2|100|5000"},
    {NULL, "cursor", "0"},
    {NULL, "db|index1|index2", "0|1|0|1|2"},
    {NULL, "pattern", "*|*|a*|?|[a-c]|#|k*|h*->a|__key*"},
    {NULL, "channel", "a|b|__keyevent@0__:del|__redis__:invalidate"},
    {NULL, "protover", "2|3|3"},
    {NULL, "type", "string|list|hash|zset"},
    {NULL, "function-code",
     "\"#!lua name=l\\nredis.register_function('f', function(_, a) return "
     "redis.pcall(unpack(a)) end)\""},
    {NULL, "function|library", "f|l"},
    {NULL, "script", CALL},
    {NULL, "score|weight|float|increment", REALS},
    {NULL, "value", MEMBERS "|v*5000|v*9000"},
};

static bool one_in(uint64_t count) { return random_below(count) == 0; }

static void say(Buf *line, Str word) {
    buf_append(line, word);
    buf_append_char(line, ' ');
}

static void say_one_of(Buf *line, const char *pool) {
    Str rest = str_from(pool), chosen = STR("");
    for (uint64_t seen = 1; rest.len > 0; seen++) {
        Str choice = field_take(&rest, '|');
        if (one_in(seen)) chosen = choice;
    }
    say(line, chosen);
}

/* ---- Commands ---- */

typedef struct {
    Buf *line;
    const Command *command;
    uint64_t promised; /* by a word such as numkeys, for the next list */
    uint64_t last_count;
} Draft;

/* Mostly one that bears the name of the command's type. */
static void say_key(const Draft *draft) {
    static const char *const groups[] = {"string", "list", "set",    "hash",       "sorted-set",
                                         "stream", "geo",  "bitmap", "hyperloglog"};
    const char *group = groups[random_below(COUNT_OF(groups))];
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        if (!strcmp(groups[i], draft->command->group) && !one_in(12)) group = groups[i];
    buf_printf(draft->line, "%s%s ", group, one_in(3) ? "2" : "");
}

static const char *pool_for(const Draft *draft, const Argument *value) {
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        if (pools[i].group && strcmp(pools[i].group, draft->command->group) != 0) continue;
        for (Str names = str_from(pools[i].names); names.len > 0;) {
            Str part = field_take(&names, '|');
            if (memmem(value->name.ptr, value->name.len, part.ptr, part.len)) return pools[i].pool;
        }
    }
    return strcmp(value->type, "string") == 0 ? MEMBERS : one_in(6) ? EDGES : SMALL;
}

static void say_value(Draft *draft, const Argument *value) {
    Str name = value->name;
    if (str_is(name, "numkeys") || str_is(name, "numfields") || str_is(name, "numids"))
        buf_printf(draft->line, "%d ", (int)(draft->promised = 1 + random_below(3)));
    else if (strcmp(value->type, "key") == 0) say_key(draft);
    else say_one_of(draft->line, one_in(25) ? ANYTHING : pool_for(draft, value));
}

// NOLINTBEGIN(misc-no-recursion): the depth is that of a row's syntax
static void say_argument(Draft *draft, const Argument *argument);

static void say_body(Draft *draft, const Argument *argument) {
    const Argument *child = argument->children;
    if (strcmp(argument->type, "oneof") == 0) {
        const Argument *chosen = child;
        for (uint64_t seen = 1; child; child = child->next)
            if (one_in(seen++)) chosen = child;
        say_argument(draft, chosen);
    } else if (child) {
        for (; child; child = child->next) say_argument(draft, child);
    } else if (strcmp(argument->type, "pure-token") != 0) {
        say_value(draft, argument);
    }
}

/* Two lists in one command, such as keys and their weights, are mostly of one length. */
static void say_argument(Draft *draft, const Argument *argument) {
    if (argument->optional && !(argument->multiple && draft->promised) && !one_in(3)) return;
    uint64_t count = 1;
    if (argument->multiple) {
        if (draft->promised) draft->last_count = draft->promised;
        else if (!draft->last_count || one_in(8)) draft->last_count = 1 + random_below(4);
        count = draft->last_count;
        draft->promised = 0;
    }
    for (uint64_t i = 0; i < count; i++) {
        if (argument->token.len && (i == 0 || argument->multiple_token))
            say(draft->line, argument->token);
        say_body(draft, argument);
    }
}
// NOLINTEND(misc-no-recursion)

/* Writes are drawn most, and commands without keys least. */
static const Command *draw_command(void) {
    static const Command *all[COMMAND_MAX_COUNT];
    static size_t count;
    if (count == 0)
        for (const Command *command = command_first(); command;
             command = command_following(command))
            if (command->row.handler && strcmp(command->group, "cluster") != 0)
                all[count++] = command;
    for (;;) {
        const Command *command = all[random_below(count)];
        if (one_in(command->row.flags & CMD_WRITE ? 1 : command->row.keys->kind ? 2 : 5))
            return command;
    }
}

static void say_command(Buf *line) {
    Draft draft = {line, .command = draw_command()};
    syntax_write_name(line, str_from(draft.command->row.name));
    buf_append_char(line, ' ');
    Argument *first = syntax_parse(draft.command->row.syntax);
    for (const Argument *argument = first; argument; argument = argument->next)
        say_argument(&draft, argument);
    syntax_free(first);
}

static void say_line(Buf *out) {
    if (one_in(6)) {
        say_one_of(out, "@client 0|@client 1|@client 2|@client 3|@hangup|@wait 1|@wait 60|"
                        "@wait 1000|@wait 101000|@jump -2000|@jump 2000|@pace 0|@pace 100|"
                        "@pace 260|@small 1|@small 2|@small 4|MULTI|EXEC|EXEC|HELLO 3");
    } else if (one_in(40)) {
        buf_printf(out, "CONFIG SET %s ", scenario_settings[random_below(SCENARIO_SETTINGS)]);
        say_one_of(out, SMALL "|AKEmnoc|allkeys-lfu|allkeys-lru|volatile-ttl|volatile-random|no");
    } else {
        if (one_in(12)) say_one_of(out, "EVAL " CALL " 0|FCALL f 0");
        say_command(out);
    }
    buf_append_char(out, '\n');
}

/* ---- Mutations ---- */

static void change_word(Buf *out, Str word) {
    uint8_t bytes[LONGEST_MUTATED_WORD];
    if (one_in(8)) return;
    if (word.len > sizeof bytes || one_in(2)) {
        say_one_of(out, ANYTHING);
        return;
    }
    memcpy(bytes, word.ptr, word.len);
    words_quote(out, (Str){(char *)bytes, LLVMFuzzerMutate(bytes, word.len, sizeof bytes)});
    buf_append_char(out, ' ');
}

static void change_line(Buf *out, Str line) {
    Buf room = {0};
    char *unquoted = buf_reserve(&room, line.len + 1);
    Str word;
    for (size_t i = 0; words_next(&line, unquoted, &word) == WORDS_FOUND; i++) {
        if (i > 0 && one_in(3)) {
            change_word(out, word);
        } else {
            words_quote(out, word);
            buf_append_char(out, ' ');
        }
    }
    buf_append_char(out, '\n');
    buf_free(&room);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    random_seed(seed);
    size_t cut = random_below(size + 1);
    while (cut > 0 && data[cut - 1] != '\n') cut--;
    Str after = {(const char *)data + cut, size - cut};
    Buf out = {0};
    buf_append(&out, (Str){(const char *)data, cut});
    if (one_in(5)) field_take_line(&after);
    else if (one_in(3)) change_line(&out, field_take_line(&after));
    else
        for (uint64_t lines = 1 + random_below(4); lines > 0; lines--) say_line(&out);
    buf_append(&out, after);
    size = MIN(out.len, max_size);
    memcpy(data, buf_str(&out).ptr, size);
    buf_free(&out);
    return size;
}
