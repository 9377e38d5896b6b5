/* The system calls behind a draft, and the arithmetic that corrects its checksum. */
#include "persist/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/mem.h"
#include "persist/rdb.h"

enum { WRITE_BACK_BYTES = 4 * MIB, COPY_BYTES = 256 * KIB };

/* Returns `ok`. */
static bool check(Draft *draft, bool ok) {
    if (!ok && !draft->error) draft->error = errno;
    return ok;
}

void draft_init(Draft *draft, const char *path, bool writes_back) {
    *draft = (Draft){.file = -1, .spool = -1, .writes_back = writes_back};
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    buf_printf(&draft->name, "%s", name);
    buf_printf(&draft->temporary_name, "%s" DRAFT_SUFFIX, name);
    buf_printf(&draft->spool_name, "%s.spool" DRAFT_SUFFIX, name);
    char *folder = mem_strdup(slash ? (Str){path, (size_t)(name - path)} : STR("."));
    check(draft, (draft->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0);
    mem_free(folder);
}

static int create(Draft *draft, const char *name) {
    int fd = openat(draft->folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    check(draft, fd >= 0);
    return fd;
}

/* Leftovers are removed and not reused, so that no link is followed and no mode inherited. */
void draft_create(Draft *draft) {
    if (draft->error) return;
    unlinkat(draft->folder, draft->temporary_name.ptr, 0);
    unlinkat(draft->folder, draft->spool_name.ptr, 0);
    draft->file = create(draft, draft->temporary_name.ptr);
}

/* ---- Writing ---- */

static void put(Draft *draft, int fd, Str bytes) {
    while (bytes.len > 0 && !draft->error) {
        ssize_t written = write(fd, bytes.ptr, bytes.len);
        if (written >= 0) bytes = str_skip(bytes, (size_t)written);
        else check(draft, errno == EINTR);
    }
}

/* Only Linux can start the disk's work without waiting for it. A failure there shows in fsync. */
static void write_back(Draft *draft) {
#ifdef __linux__
    sync_file_range(draft->file, (off_t)draft->written_back,
                    (off_t)(draft->size - draft->written_back), SYNC_FILE_RANGE_WRITE);
#else
    draft_sync(draft);
#endif
    draft->written_back = draft->size;
}

void draft_append(Draft *draft, Str bytes) {
    put(draft, draft->file, bytes);
    if (draft->error) return;
    draft->size += bytes.len;
    draft->checksum = rdb_checksum(draft->checksum, bytes);
    if (draft->writes_back && draft->size - draft->written_back >= WRITE_BACK_BYTES)
        write_back(draft);
}

/* The product of two polynomials, modulo that of the CRC. The top bit stands for x^0. */
static uint64_t multiply(uint64_t a, uint64_t b) {
    static const uint64_t modulus = 0x95ac9329ac4bc9b5;
    uint64_t product = 0;
    for (; a; a <<= 1) {
        product ^= b & -(a >> 63);
        b = b >> 1 ^ (modulus & -(b & 1));
    }
    return product;
}

/* Each zero byte multiplies a checksum by x^8. */
static uint64_t checksum_after_zeros(uint64_t checksum, uint64_t count) {
    for (uint64_t factor = 1ULL << (63 - 8); count; count >>= 1, factor = multiply(factor, factor))
        if (count & 1) checksum = multiply(checksum, factor);
    return checksum;
}

/* A CRC is linear: it changes by the CRC of a file that is all zeros but for these bytes. */
void draft_fill_in(Draft *draft, uint64_t offset, Str bytes) {
    if (draft->error || !check(draft, lseek(draft->file, (off_t)offset, SEEK_SET) >= 0)) return;
    put(draft, draft->file, bytes);
    check(draft, lseek(draft->file, 0, SEEK_END) >= 0);
    draft->checksum ^=
        checksum_after_zeros(rdb_checksum(0, bytes), draft->size - offset - bytes.len);
}

/* ---- The spool ---- */

static void create_spool(Draft *draft) {
    draft->spool = create(draft, draft->spool_name.ptr);
    if (draft->spool >= 0) check(draft, unlinkat(draft->folder, draft->spool_name.ptr, 0) == 0);
}

Spooled draft_spool(Draft *draft, Str bytes) {
    if (!draft->error && draft->spool < 0) create_spool(draft);
    put(draft, draft->spool, bytes);
    draft->spool_size += bytes.len;
    return (Spooled){draft->spool_size - bytes.len, bytes.len};
}

void draft_append_spooled(Draft *draft, Spooled spooled) {
    char *bytes = mem_alloc(MIN(spooled.len, COPY_BYTES));
    for (uint64_t done = 0; done < spooled.len && !draft->error;) {
        ssize_t got = pread(draft->spool, bytes, MIN(spooled.len - done, COPY_BYTES),
                            (off_t)(spooled.offset + done));
        if (got > 0) draft_append(draft, (Str){bytes, (size_t)got});
        else if (got == 0) draft->error = EIO;
        else check(draft, errno == EINTR);
        done += (uint64_t)MAX(got, 0);
    }
    mem_free(bytes);
}

/* ---- Ending ---- */

static void close_if_open(int *fd) {
    if (*fd >= 0) close(*fd);
    *fd = -1;
}

void draft_sync(Draft *draft) {
    if (!draft->error) check(draft, fsync(draft->file) == 0);
}

void draft_rename(Draft *draft) {
    int folder = draft->folder;
    if (draft->error ||
        !check(draft, renameat(folder, draft->temporary_name.ptr, folder, draft->name.ptr) == 0))
        return;
    close_if_open(&draft->file);
    check(draft, fsync(folder) == 0);
}

void draft_close(Draft *draft) {
    if (draft->file >= 0) unlinkat(draft->folder, draft->temporary_name.ptr, 0);
    close_if_open(&draft->file);
    close_if_open(&draft->spool);
    close_if_open(&draft->folder);
    buf_free(&draft->name);
    buf_free(&draft->temporary_name);
    buf_free(&draft->spool_name);
}
