/* Popping from the first of several keys. LMPOP, ZMPOP and their blocking forms take:
 *
 *   [timeout] numkeys key ... <end | end> [COUNT count] */
#pragma once

#include "exec/blocking.h"

typedef struct {
    Wait wait;   /* the keys and the timeout */
    bool is_far; /* it names the second of the two ends */
    uint64_t count;
} MultiPop;

/* There is a timeout if the command's row has CMD_BLOCKING. Has replied with an error when it
 * returns false. */
MUST_USE bool multi_pop_parse(Call *call, const char *near_end, const char *far_end, MultiPop *pop);

/* Opens the first of the keys that exists. Otherwise it returns false, having answered or, if the
 * command is one that blocks, begun to wait. */
MUST_USE bool multi_pop_open(Call *call, Wait wait, ValueType type, Edit *edit);
