/* The user's own files, which have the names and the variables that redis-cli gives them. */
#pragma once

#include "base/buf.h"

/* Appends the path that the environment variable has, or else that of `name` in the home folder.
 * Returns false if there is to be no such file: there is no home, or the path is /dev/null. */
bool home_find(const char *variable, const char *name, Buf *path);
