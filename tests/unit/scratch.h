/* A group's setup and teardown that run its tests in an empty folder of their own. */
#pragma once

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/core.h"

static char scratch_path[] = "/tmp/shrike-unit-XXXXXX";

static int scratch_enter(UNUSED void **state) {
    return mkdtemp(scratch_path) ? chdir(scratch_path) : -1;
}

static int scratch_remove(const char *path, UNUSED const struct stat *status, UNUSED int type,
                          UNUSED struct FTW *walk) {
    return remove(path);
}

static int scratch_leave(UNUSED void **state) {
    return nftw(scratch_path, scratch_remove, 8, FTW_DEPTH | FTW_PHYS);
}
