/* The arguments of LMPOP and ZMPOP, and of their blocking forms:
 *
 *   [timeout] numkeys key ... <end | end> [COUNT count] */
#pragma once

#include "exec/blocking.h"

typedef struct {
    Wait wait;   /* the keys and the timeout; the caller adds the type */
    bool is_far; /* it names the second of the two ends */
    uint64_t count;
} MultiPop;

/* There is a timeout if the command's row has CMD_BLOCKING. Has replied with an error when it
 * returns false. */
MUST_USE bool multi_pop_parse(Call *call, const char *near_end, const char *far_end, MultiPop *pop);
