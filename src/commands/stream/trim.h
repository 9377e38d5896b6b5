/* The options with which XADD and XTRIM trim a stream. */
#pragma once

#include "commands/stream/call.h"

/* It starts zeroed. */
typedef struct {
    Trim trim;
    bool has_limit, has_refs;
} TrimOptions;

typedef enum { OPTION_OTHER, OPTION_TAKEN, OPTION_REFUSED } OptionResult;

/* Takes the option at `*at`, and leaves that at its last argument. A refusal has been answered. */
OptionResult trim_take_option(TrimOptions *options, Call *call, size_t *at);
/* Checks the options together, and completes `trim`. Has replied when it returns false. */
MUST_USE bool trim_finish_options(TrimOptions *options, Call *call, bool is_required);

/* For an approximate trim: a hundred blocks' worth. */
uint64_t trim_default_limit(void);

#define TRIM_SYNTAX "<MAXLEN | MINID> [= | ~] threshold [LIMIT count:int]"
