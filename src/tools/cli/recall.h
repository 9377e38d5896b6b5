/* The lines that were typed before, in this run and in earlier ones. A line that may hold a
 * password is never among them. */
#pragma once

#include <histedit.h>

#include "base/buf.h"

typedef struct {
    History *lines;
    Buf path; /* empty if there is no file */
} Recall;

/* It needs the command table. */
Recall recall_open(void);
void recall_close(Recall *recall);

void recall_add(Recall *recall, Str line);
