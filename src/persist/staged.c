/* The system calls behind a staged file, and the arithmetic that corrects its checksum. */
#include "persist/staged.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"
#include "persist/rdb/format.h"

enum { WRITE_BACK_BYTES = 4 * MIB, COPY_BYTES = 256 * KIB };

/* Returns `ok`. */
static bool check(Staged *staged, bool ok) {
    if (!ok && !staged->error) staged->error = errno;
    return ok;
}

void staged_init(Staged *staged, const char *path, bool writes_back) {
    *staged = (Staged){.file = -1, .spool = -1, .writes_back = writes_back};
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    buf_printf(&staged->name, "%s", name);
    buf_printf(&staged->temporary_name, "%s" STAGED_SUFFIX, name);
    buf_printf(&staged->spool_name, "%s.spool" STAGED_SUFFIX, name);
    char *folder = mem_strdup(slash ? (Str){path, (size_t)(name - path)} : STR("."));
    check(staged, (staged->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0);
    mem_free(folder);
}

static int create(Staged *staged, const char *name) {
    int fd = openat(staged->folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    check(staged, fd >= 0);
    return fd;
}

/* Leftovers are removed and not reused, so that no link is followed and no mode inherited. */
void staged_create(Staged *staged) {
    if (staged->error) return;
    unlinkat(staged->folder, staged->temporary_name.ptr, 0);
    unlinkat(staged->folder, staged->spool_name.ptr, 0);
    staged->file = create(staged, staged->temporary_name.ptr);
}

void staged_unname(Staged *staged) {
    if (!staged->error) check(staged, unlinkat(staged->folder, staged->temporary_name.ptr, 0) == 0);
}

/* ---- Writing ---- */

static void put(Staged *staged, int fd, Str bytes) {
    if (!staged->error && bytes.len > 0) check(staged, file_write_all(fd, bytes));
}

/* Only Linux can start the disk's work without waiting for it. A failure there shows in fsync. */
static void write_back(Staged *staged) {
#ifdef __linux__
    sync_file_range(staged->file, (off_t)staged->written_back,
                    (off_t)(staged->size - staged->written_back), SYNC_FILE_RANGE_WRITE);
#else
    staged_sync(staged);
#endif
    staged->written_back = staged->size;
}

void staged_append(Staged *staged, Str bytes) {
    put(staged, staged->file, bytes);
    if (staged->error) return;
    staged->size += bytes.len;
    staged->checksum = rdb_checksum(staged->checksum, bytes);
    if (staged->writes_back && staged->size - staged->written_back >= WRITE_BACK_BYTES)
        write_back(staged);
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
void staged_fill_in(Staged *staged, uint64_t offset, Str bytes) {
    if (staged->error || !check(staged, lseek(staged->file, (off_t)offset, SEEK_SET) >= 0)) return;
    put(staged, staged->file, bytes);
    check(staged, lseek(staged->file, 0, SEEK_END) >= 0);
    staged->checksum ^=
        checksum_after_zeros(rdb_checksum(0, bytes), staged->size - offset - bytes.len);
}

/* ---- The spool ---- */

static void create_spool(Staged *staged) {
    staged->spool = create(staged, staged->spool_name.ptr);
    if (staged->spool >= 0) check(staged, unlinkat(staged->folder, staged->spool_name.ptr, 0) == 0);
}

Spooled staged_spool(Staged *staged, Str bytes) {
    if (!staged->error && staged->spool < 0) create_spool(staged);
    put(staged, staged->spool, bytes);
    staged->spool_size += bytes.len;
    return (Spooled){staged->spool_size - bytes.len, bytes.len};
}

void staged_read_spooled(Staged *staged, Spooled spooled, Buf *out) {
    char *bytes = buf_reserve(out, spooled.len);
    for (uint64_t done = 0; done < spooled.len && !staged->error;) {
        ssize_t got =
            pread(staged->spool, bytes + done, spooled.len - done, (off_t)(spooled.offset + done));
        if (got == 0) staged->error = EIO;
        else if (got < 0) check(staged, errno == EINTR);
        done += (uint64_t)MAX(got, 0);
    }
    if (!staged->error) out->len += spooled.len;
}

void staged_append_spooled(Staged *staged, Spooled spooled) {
    Buf bytes = {0};
    for (uint64_t done = 0; done < spooled.len && !staged->error; done += COPY_BYTES) {
        Spooled part = {spooled.offset + done, MIN(spooled.len - done, COPY_BYTES)};
        bytes.len = 0;
        staged_read_spooled(staged, part, &bytes);
        staged_append(staged, buf_str(&bytes));
    }
    buf_free(&bytes);
}

/* ---- Ending ---- */

static void close_if_open(int *fd) {
    if (*fd >= 0) close(*fd);
    *fd = -1;
}

void staged_sync(Staged *staged) {
    if (!staged->error) check(staged, fsync(staged->file) == 0);
}

void staged_rename(Staged *staged) {
    int folder = staged->folder;
    if (staged->error ||
        !check(staged, renameat(folder, staged->temporary_name.ptr, folder, staged->name.ptr) == 0))
        return;
    close_if_open(&staged->file);
    check(staged, fsync(folder) == 0);
}

int staged_detach(Staged *staged) {
    if (staged->error || !check(staged, lseek(staged->file, 0, SEEK_SET) == 0)) return -1;
    int fd = staged->file;
    staged->file = -1;
    return fd;
}

void staged_close(Staged *staged) {
    if (staged->file >= 0) unlinkat(staged->folder, staged->temporary_name.ptr, 0);
    close_if_open(&staged->file);
    close_if_open(&staged->spool);
    close_if_open(&staged->folder);
    buf_free(&staged->name);
    buf_free(&staged->temporary_name);
    buf_free(&staged->spool_name);
}
