/* A setting that a module has registered. It is a row like any other, whose value is only a tray:
 * that is filled from the module before it is read, and handed to the module once it is parsed. */
#pragma once

#include "config/config.h"
#include "module/string.h"

typedef struct {
    Setting row;
    RedisModuleConfigType type;
    Module *module;
    const char *own_name; /* as its callbacks know it */
    void *data;           /* for them */
    union {
        RedisModuleConfigGetBoolFunc as_int; /* an enum's too */
        RedisModuleConfigGetNumericFunc as_number;
        RedisModuleConfigGetStringFunc as_string;
    } get;
    union {
        RedisModuleConfigSetBoolFunc as_int;
        RedisModuleConfigSetNumericFunc as_number;
        RedisModuleConfigSetStringFunc as_string;
    } set;
    RedisModuleConfigApplyFunc apply;
    int *choice_values; /* of an enum, whose tray is the text of its names */

    bool flag;
    int64_t number; /* a numeric one's tray, and any default but a string's */
    Buf text;
    bool is_set;    /* the module has been given a value, and may be asked for it */
    bool is_loaded; /* LoadConfigs has seen to it */
    Link link;
} ModuleSetting;

/* Points its row at the tray, and fills that with `number`, unless it is a string. */
void setting_prepare(ModuleSetting *setting);
/* Hands the module what is on the tray, which until then is the default. */
MUST_USE bool setting_store_default(ModuleSetting *setting, Buf *error);
