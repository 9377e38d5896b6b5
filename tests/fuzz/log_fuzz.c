/* The input is a file of the log. It is also tried as the commands of a batch, whose checksum the
 * fuzzer could not guess. Commands are parsed and judged, but not run. */
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"
#include "exec/replay.h"
#include "fuzz.h"

static char path[] = "/tmp/shrike-fuzz-XXXXXX";
static int fd;

static void begin_file(UNUSED AofPlayer *player, UNUSED const char *name,
                       UNUSED const RdbReport *rdb) {}

static bool play(UNUSED AofPlayer *player, Str *entries, Buf *cause) {
    Arguments words = {0};
    for (; aof_entry_take_command(entries, &words); words.count = 0)
        replay_judge(command_resolve(words.items, words.count), words.items, words.count, cause);
    mem_free(words.items);
    return entries->len == 0;
}

static AofFinding read_first(uint64_t len) {
    ASSERT(ftruncate(fd, (off_t)len) == 0);
    AofPlayer player = {begin_file, play, {.keeps_expired = true}};
    AofFinding finding = aof_parts_play(&(AofParts){&(AofPart){.path = path}, 1}, &player);
    buf_free(&finding.cause);
    fuzz_empty_store();
    return finding;
}

/* A log that is cut where it says must be sound. */
static AofFlaw read_log(Str head, Str body) {
    ASSERT(lseek(fd, 0, SEEK_SET) == 0 && file_write_all(fd, head) && file_write_all(fd, body));
    AofFinding finding = read_first(head.len + body.len);
    if (finding.flaw == FLAW_TORN || finding.flaw == FLAW_DAMAGE) {
        ASSERT(finding.tail_bytes > 0 &&
               finding.offset + finding.tail_bytes == head.len + body.len);
        ASSERT(read_first(finding.offset).flaw == FLAW_NONE);
    }
    return finding.flaw;
}

static void remove_file(void) { unlink(path); }

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv) {
    fuzz_start();
    ASSERT((fd = mkstemp(path)) >= 0);
    return atexit(remove_file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Str input = {(const char *)data, size};
    read_log(STR(""), input);

    char line[AOF_BATCH_LINE_MAX];
    Str annotation = {line, aof_batch_annotate(line, input, 0)};
    AofFlaw flaw = read_log(annotation, input);
    ASSERT(flaw == FLAW_NONE || flaw == FLAW_COMMAND);
    flaw = read_log(annotation, str_head(input, size / 2));
    /* No batch has that word, which is taken for where Redis has appended. */
    ASSERT(flaw == FLAW_TORN || size == 0 || memmem(data, size, "SELECT", strlen("SELECT")));
    return 0;
}
