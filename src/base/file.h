/* Reading and replacing whole files. These calls block, and on failure leave the cause in errno. */
#pragma once

#include "base/buf.h"

/* Append all that there is to read. More than `limit` bytes fails with EFBIG. */
MUST_USE bool file_read(const char *path, size_t limit, Buf *out);
MUST_USE bool file_read_descriptor(int fd, size_t limit, Buf *out);

MUST_USE bool file_write_all(int fd, Str bytes);

/* Makes the path's own entry in its folder last through a power failure. */
MUST_USE bool file_sync_folder_of(const char *path);

/* Whether the path leads to something other than a regular file, such as a device or a pipe. */
bool file_is_special(const char *path);

/* Gives a file new contents, so that a crash at any moment leaves either the old or the new. It
 * follows symbolic links, keeps the mode, and keeps the owner as far as the process may. A new file
 * is private to its owner. A special file is refused with EINVAL. */
MUST_USE bool file_replace(const char *path, Str contents);
/* The same, but takes away any access that all the world had. */
MUST_USE bool file_replace_privately(const char *path, Str contents);
