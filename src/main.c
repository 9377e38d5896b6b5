/* The program's entry: picks what to do from the first argument, or from the program's name. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/mem.h"
#include "base/random.h"
#include "base/version.h"
#include "config/load.h"
#include "module/lacking.h"
#include "sentinel/commands.h"
#include "sentinel/role.h"
#include "server/manual.h"
#include "server/server.h"
#include "tools/benchmark/benchmark.h"
#include "tools/check.h"
#include "tools/cli/cli.h"

static const char usage[] =
    "Usage: shrike [redis.conf] [--option value ...] [-]\n"
    "       shrike sentinel sentinel.conf [--option value ...]\n"
    "       shrike cli [FLAG...] [COMMAND...]\n"
    "       shrike benchmark [FLAG...] [COMMAND...]\n"
    "       shrike check FILE [--fix]\n"
    "       shrike --manual commands|configuration|modules\n"
    "       shrike --version | -v\n"
    "       shrike --help | -h\n"
    "\n"
    "Any directive of the config file can be given as an option, which overrides the file.\n"
    "With \"-\", directives are also read from standard input.\n"
    "\n"
    "Examples:\n"
    "       shrike --port 7000 --maxmemory 1gb\n"
    "       shrike /etc/redis/redis.conf --loglevel verbose\n"
    "       echo 'requirepass secret' | shrike -\n";

/* Scripts read "v=" to learn which features of Redis there are. */
static void write_version(Buf *out) {
    buf_printf(out, "Shrike server v=%s shrike=%s malloc=%s bits=%zu\n", REDIS_VERSION,
               SHRIKE_VERSION, mem_allocator(), sizeof(void *) * CHAR_BIT);
}

static void write_usage(Buf *out) { buf_append(out, str_from(usage)); }

static int print(void (*write_text)(Buf *out)) {
    Buf text = {0};
    write_text(&text);
    bool printed = fwrite(text.ptr, 1, text.len, stdout) == text.len && fflush(stdout) == 0;
    if (!printed) perror("shrike: cannot write to standard output");
    buf_free(&text);
    return printed ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int print_manual(Str page) {
    sentinel_commands_declare();
    if (str_is(page, "commands")) return print(manual_write_commands);
    if (str_is(page, "configuration")) return print(config_write_manual);
    if (str_is(page, "modules")) return print(lacking_write_manual);
    fputs("shrike: --manual takes one page: commands, configuration or modules\n", stderr);
    return EXIT_FAILURE;
}

static Str program_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return str_from(slash ? slash + 1 : path);
}

/* "--sentinel" may also come before the config file. */
static int serve(Str name, int argc, char **argv) {
    bool is_told_first =
        argc > 0 && (strcmp(argv[0], "sentinel") == 0 || strcmp(argv[0], "--sentinel") == 0);
    bool is_sentinel = is_told_first || str_is(name, "redis-sentinel");
    for (int i = 1; i < argc; i++) is_sentinel |= strcmp(argv[i], "--sentinel") == 0;
    if (is_sentinel) sentinel_role_take();
    return server_run(argc - is_told_first, argv + is_told_first) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void seed_randomness(void) {
    uint64_t seed;
    random_secret(&seed, sizeof seed);
    random_seed(seed);
    hash_init();
}

typedef struct {
    const char *word, *program; /* "shrike WORD", or through a link named PROGRAM */
    int (*main)(int argc, char **argv);
} Tool;

static const Tool tools[] = {
    {"cli", "redis-cli", cli_main},
    {"benchmark", "redis-benchmark", benchmark_main},
    {"check", "redis-check-aof", check_main},
    {"check", "redis-check-rdb", check_main},
};

int main(int argc, char **argv) {
    Str name = program_name(argc > 0 ? argv[0] : "");
    Str first = str_from(argc > 1 ? argv[1] : "");
    seed_randomness();
    for (size_t i = 0; i < COUNT_OF(tools); i++)
        if (str_is(name, tools[i].program)) return tools[i].main(argc - 1, argv + 1);
    /* Under Redis's names for the server, a word such as "check" is a config file. */
    bool is_server = str_is(name, "redis-server") || str_is(name, "redis-sentinel");
    for (size_t i = 0; i < COUNT_OF(tools) && !is_server; i++)
        if (str_is(first, tools[i].word)) return tools[i].main(argc - 2, argv + 2);

    server_register();
    if (str_is(first, "--version") || str_is(first, "-v")) return print(write_version);
    if (str_is(first, "--help") || str_is(first, "-h")) return print(write_usage);
    if (str_is(first, "--manual")) return print_manual(str_from(argc == 3 ? argv[2] : ""));
    return serve(name, argc - 1, argv + 1);
}
