/* What the files of the list family share. */
#pragma once

#include "commands/span.h"
#include "exec/call.h"
#include "types/list/list.h"

static inline const char *list_push_event(ListEnd end) {
    return end == LIST_HEAD ? "lpush" : "rpush";
}

/* Replies with an array of the items in `span`, starting from that end of it. */
void list_reply_span(Reply *reply, const Value *list, Span span, ListEnd from);

/* For the rows of commands that work at one end. */
bool list_prefetch_head(Prefetch *prefetch, const Str *argv, size_t argc);
bool list_prefetch_tail(Prefetch *prefetch, const Str *argv, size_t argc);
#define LIST_PREFETCH(function) .prefetch = (function), .prefetch_type = TYPE_LIST
