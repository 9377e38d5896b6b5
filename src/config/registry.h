/* The registered settings, as the rest of the configuration code sees them. */
#pragma once

#include "config/config.h"

/* A group of inert settings: those that are accepted, checked and shown, but do nothing. */
typedef struct {
    const char *title;
    const char *consequence; /* of the feature's absence; NULL if they have no meaning here */
    const Setting *rows;
    size_t count;
} InertGroup;

typedef struct {
    const Setting *row;
    const InertGroup *inert; /* NULL if the setting works */
    Buf initial;             /* the default, formatted */
    Buf filed;               /* the value that the config file, with its includes, gives it */
    bool is_given;           /* a file or the command line sets it; for a module's, only a file */
    bool included;           /* an included file sets it */
} SettingEntry;

/* Like config_register. */
void registry_add_inert(const InertGroup *group);

/* Entries lie in the order of their registration, and move only when some come or go. */
size_t registry_count(void);
SettingEntry *registry_at(size_t index);

/* By name or alias, in either case. NULL if there is none. */
SettingEntry *registry_find(Str name);
