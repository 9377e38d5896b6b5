/* Reads a scenario, and plays it in the make-believe world. */
#include "scenario.h"

#include "base/fields.h"
#include "base/mem.h"
#include "base/number.h"
#include "base/words.h"
#include "config/access.h"
#include "config/registry.h"
#include "exec/command.h"
#include "world.h"

enum { MOST_WORDS = 700, MOST_BYTES = 200 * KIB, LONGEST_WAIT_MS = 1000 * 1000 * 1000 };

const char *const scenario_settings[SCENARIO_SETTINGS] = {
    "hash-max-listpack-entries",
    "list-max-listpack-size",
    "set-max-intset-entries",
    "set-max-listpack-entries",
    "stream-node-max-entries",
    "zset-max-listpack-entries",
    "hash-max-listpack-value",
    "set-max-listpack-value",
    "zset-max-listpack-value",
    "stream-node-max-bytes",
    "hll-sparse-max-bytes",
    "maxmemory",
    "maxmemory-policy",
    "maxmemory-samples",
    "notify-keyspace-events",
    "rdbcompression",
    "slowlog-log-slower-than",
    "slowlog-max-len",
    "timeout",
    "tracking-table-max-keys",
};

static struct {
    size_t client;
    Str argv[MOST_WORDS];
    size_t argc;
    char bytes[MOST_BYTES];
    size_t used;
    bool has_changed_settings;
} scene;

static void configure(const char *name, Str value) {
    Buf cause = {0};
    if (!config_set_one(str_from(name), value, &cause)) panic("%s: %s", name, buf_cstr(&cause));
}

void scenario_start(void) {
    static const char *const banned[] = {"acl",      "bgrewriteaof", "bgsave",    "debug",
                                         "failover", "migrate",      "module",    "pfselftest",
                                         "psync",    "replconf",     "replicaof", "save",
                                         "shutdown", "slaveof",      "sync"};
    for (size_t i = 0; i < COUNT_OF(banned); i++)
        command_rename(command_find(str_from(banned[i])), STR(""));
    configure("save", STR(""));
    configure("proto-max-bulk-len", STR("1mb"));
    configure("client-output-buffer-limit", STR("normal 1mb 0 0"));
    configure("lua-max-memory", STR("16mb"));
}

/* ---- Words ---- */

static void add_word(Str pattern, size_t len) {
    if (scene.argc == MOST_WORDS || len > MOST_BYTES - scene.used) return;
    char *word = scene.bytes + scene.used;
    memcpy(word, pattern.ptr, MIN(pattern.len, len));
    for (size_t done = pattern.len; done < len; done *= 2)
        memcpy(word + done, word, MIN(done, len - done));
    scene.argv[scene.argc++] = (Str){word, len};
    scene.used += len;
}

static void add_number(int64_t number) {
    Str text = NUMBER_TEXT(number);
    add_word(text, text.len);
}

/* Whether the word is something, the mark, and a number that is not negative. */
static bool split(Str word, Str mark, Str *before, int64_t *number) {
    const char *at = memmem(word.ptr, word.len, mark.ptr, mark.len);
    if (!at) return false;
    *before = str_head(word, (size_t)(at - word.ptr));
    return number_parse(str_skip(word, before->len + mark.len), number) && *number >= 0;
}

static void expand(Str word) {
    Str before;
    int64_t first, number;
    if (split(word, STR("*"), &before, &number) && before.len > 0) add_word(before, (size_t)number);
    else if (split(word, STR("#"), &before, &number) && before.len == 0)
        add_number((int64_t)world_client_id((size_t)number % WORLD_CLIENTS));
    else if (split(word, STR(".."), &before, &number) && number_parse(before, &first))
        for (int i = 0; i < MOST_WORDS && first < number; i++) add_number(++first);
    else add_word(word, word.len);
}

/* ---- Lines ---- */

static bool is_allowed(void) {
    const Command *command = command_resolve(scene.argv, scene.argc);
    const char *name = command ? command->row.name : "";
    if (strcmp(name, "config|set") != 0) return strcmp(name, "script|debug") != 0;
    scene.has_changed_settings = true;
    for (size_t i = 0; i < SCENARIO_SETTINGS && scene.argc == 4; i++)
        if (str_is(scene.argv[2], scenario_settings[i])) return true;
    return false;
}

static void set_limits(int64_t limit) {
    scene.has_changed_settings = true;
    for (size_t i = 0; i < SCENARIO_LIMITS; i++)
        configure(scenario_settings[i], NUMBER_TEXT(limit));
}

static void play_line(void) {
    Str name = scene.argv[0];
    int64_t number = 0;
    if (scene.argc > 1 && number_parse(scene.argv[1], &number)) number %= LONGEST_WAIT_MS;
    int64_t size = number < 0 ? -number : number;
    if (str_is(name, "@client")) scene.client = (size_t)size % WORLD_CLIENTS;
    else if (str_is(name, "@hangup")) world_hang_up(scene.client);
    else if (str_is(name, "@wait")) world_wait(size);
    else if (str_is(name, "@jump")) world_jump(number);
    else if (str_is(name, "@pace")) world_set_pace(1 + size % 300);
    else if (str_is(name, "@small")) set_limits(size);
    else if (is_allowed()) world_send(scene.client, scene.argv, scene.argc);
}

static void tidy_up(void) {
    world_quiet();
    for (size_t i = 0; i < SCENARIO_SETTINGS && scene.has_changed_settings; i++) {
        const SettingEntry *entry = registry_find(str_from(scenario_settings[i]));
        configure(scenario_settings[i], buf_str(&entry->initial));
    }
    scene.has_changed_settings = false;
    scene.client = 0;
    world_send(0, (Str[]){STR("CLIENT"), STR("UNPAUSE")}, 2);
    world_quiet();
}

void scenario_play(Str text) {
    char *unquoted = mem_alloc(text.len + 1);
    while (text.len > 0) {
        Str line = field_take_line(&text), word;
        scene.argc = scene.used = 0;
        while (words_next(&line, unquoted, &word) == WORDS_FOUND) expand(word);
        if (scene.argc > 0) play_line();
    }
    mem_free(unquoted);
    tidy_up();
}
