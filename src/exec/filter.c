/* The way from the request path to the filters of modules. */
#include "exec/filter.h"

#include "exec/checks.h"

static CallFilter *installed;

void filter_set(CallFilter *filter) {
    installed = filter;
    checks_set_condition(CONDITION_FILTERED, filter != NULL);
}

bool filter_apply(Call *call, Buf *room) { return UNLIKELY(installed) && installed(call, room); }
