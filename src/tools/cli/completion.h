/* What Tab does: it completes commands, subcommands, keywords and the topics of "help". */
#pragma once

#include "base/buf.h"

typedef struct {
    Buf addition; /* what all the candidates go on with, in the case that has been typed */
    Buf listing;  /* of the candidates in columns, if there are several */
} Completion;

/* It needs the command table. */
Completion completion_of(Str typed, size_t screen_columns);
void completion_free(Completion *completion);
