/* The language of ACL rules: from words to all that a user is, but for its name, and back. */
#pragma once

#include "exec/acl/command_set.h"
#include "exec/acl/passwords.h"
#include "exec/acl/patterns.h"

/* A request needs one selector that allows its command, its keys and its channels together. */
typedef struct {
    PatternSet keys, channels;
    CommandSet commands;
} Selector;

typedef struct {
    bool is_on;
    bool skips_sanitizing; /* only shown, since every payload is checked */
    Passwords passwords;
    Selector *selectors; /* the first is the root, which rules outside parentheses change */
    size_t selector_count;
} Rules;

/* Declares acl-pubsub-default. */
void acl_rules_register(void);

/* A new user's, which allow nothing, and the default user's, which allow everything. */
Rules acl_rules_closed(void);
Rules acl_rules_open(void);
Rules acl_rules_copy(const Rules *rules);
void acl_rules_free(Rules *rules);

typedef struct {
    const char *cause; /* NULL if a parenthesis was left open */
    Buf rule;          /* the one at fault, with any password masked. The caller frees it. */
    size_t position;   /* of its first word, from 1 */
} RuleError;

/* A failure leaves the rules half changed. */
MUST_USE bool acl_rules_apply(Rules *rules, const Str *words, size_t count, RuleError *error);

/* Appends ACL SETUSER's words for the error, and frees that. */
void acl_rules_explain(RuleError *error, Buf *out);

bool acl_rules_allow_everything(const Rules *rules);
bool acl_rules_allow_channel(const Rules *rules, Str name, bool is_pattern);

/* The words for its flags. Returns how many there are. */
enum { RULES_MAX_FLAGS = 3 };
size_t acl_rules_flags(const Rules *rules, const char **flags);

/* Appends each rule after a space. See acl_patterns_describe for `must_parse`. */
void acl_rules_describe(const Rules *rules, bool must_parse, Buf *out);
bool acl_rules_equal(const Rules *a, const Rules *b);

/* Whether the text could be one word of an ACL file. */
bool acl_is_one_word(Str text);
