/* An intrusive doubly linked list. A zeroed Chain is empty, and a zeroed Link is in no chain. */
#pragma once

#include "base/core.h"

typedef struct Link {
    struct Link *next;
    struct Link *previous; /* the first link's is the last, so a linked one's is never NULL */
} Link;

typedef struct {
    Link *first;
} Chain;

static inline bool chain_is_linked(const Link *link) { return link->previous != NULL; }

static inline void chain_append(Chain *chain, Link *link) {
    Link *first = chain->first;
    *link = (Link){.previous = first ? first->previous : link};
    if (first && !first->previous) __builtin_unreachable();
    if (first) first->previous = first->previous->next = link;
    else chain->first = link;
}

static inline void chain_prepend(Chain *chain, Link *link) {
    Link *first = chain->first;
    *link = (Link){.next = first, .previous = first ? first->previous : link};
    if (first) first->previous = link;
    chain->first = link;
}

static inline void chain_remove(Chain *chain, Link *link) {
    (link->next ? link->next : chain->first)->previous = link->previous;
    if (link == chain->first) chain->first = link->next;
    else link->previous->next = link->next;
    *link = (Link){0};
}

/* The object that holds `link` as `member`, or NULL. */
#define CHAIN_ITEM(link, Type, member) ((link) ? CONTAINER_OF(link, Type, member) : NULL)

/* Visits each object in order. The body may remove the current one, and no other. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments form a declaration
#define CHAIN_EACH(Type, item, chain, member)                                                      \
    for (Type *item = CHAIN_ITEM((chain)->first, Type, member), *item##_next;                      \
         item && (item##_next = CHAIN_ITEM(item->member.next, Type, member), true);                \
         item = item##_next)
// NOLINTEND(bugprone-macro-parentheses)
