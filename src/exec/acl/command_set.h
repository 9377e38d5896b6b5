/* The commands that an ACL selector allows: the rules as they were given, to describe it, and a bit
 * for each command, to enforce it. */
#pragma once

#include "base/buf.h"
#include "exec/command.h"

#define ACL_SYNTAX_ERROR "Syntax error"
#define ACL_UNKNOWN_NAME_ERROR "Unknown command or category name in ACL"

/* A zeroed CommandSet allows nothing. */
typedef struct {
    uint64_t allowed[COMMAND_MAX_COUNT / 64];
    bool starts_full; /* its rules follow +@all, and not -@all */
    struct CommandRule *rules;
    size_t rule_count;
} CommandSet;

/* `rule` begins with + or -. Returns NULL, or else an error and has changed nothing. */
const char *acl_command_set_apply(CommandSet *set, Str rule);
void acl_command_set_reset(CommandSet *set, bool allows_all);
CommandSet acl_command_set_copy(const CommandSet *set);

/* For acl_command_set_allows. */
bool acl_command_set_allows_argument(const CommandSet *set, const Command *command, Str first);

static inline bool acl_command_set_allows(const CommandSet *set, const Command *command,
                                          const Str *argv, size_t argc) {
    return LIKELY(set->allowed[command->id / 64] >> command->id % 64 & 1) ||
           command->row.flags & CMD_NO_AUTH ||
           (argc > 1 && acl_command_set_allows_argument(set, command, argv[1]));
}

bool acl_command_set_is_full(const CommandSet *set);

/* Appends each rule after a space. */
void acl_command_set_describe(const CommandSet *set, Buf *out);

/* The name of the category with that bit, or NULL past the last. */
const char *acl_category_name(size_t bit);
/* Its flag, or 0. */
uint64_t acl_category_named(Str name);
size_t acl_category_count(void);

/* ---- For modules ---- */

/* Returns the flag of a new category, or 0 if there are too many. */
uint64_t acl_category_add(const char *name);
/* Drops all but the first so many. */
void acl_category_keep(size_t count);

/* Works the bits out again from the rules, once commands have come or gone. A rule that names one
 * that has gone is kept, and holds again if it comes back. */
void acl_command_set_review(CommandSet *set);

/* Meanwhile a rule may have any name, since a module that has yet to be loaded may bring it. */
void acl_command_set_accept_any_name(bool accepts);
