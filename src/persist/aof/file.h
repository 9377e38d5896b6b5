/* The system calls on one increment of the log. They block, are safe from any thread, and return 0
 * or an errno. */
#pragma once

#include "base/str.h"

/* Writes all of `bytes` at `position`. After a failure some may be there, and the same call can be
 * made again. */
int aof_file_write(int fd, uint64_t position, Str bytes);

/* One attempt at both pieces. Returns whether all of them went. */
bool aof_file_try_write(int fd, uint64_t position, Str first, Str second);

/* Sets disk space aside up to position `least`, and up to `most` if the disk can spare that. The
 * file's size stays as it is. `reserved` is how far the space reaches, before and after. */
int aof_file_reserve(int fd, uint64_t *reserved, uint64_t least, uint64_t most);

int aof_file_sync(int fd);

/* Cuts off whatever lies beyond `size`, which also gives back the space set aside there. */
int aof_file_trim(int fd, uint64_t size);
