/* The registry of typed settings. A subsystem declares each of its own in one row, which serves the
 * config file, the command line, CONFIG GET, SET and REWRITE, and the manual. */
#pragma once

#include "base/buf.h"

/* Each type names what a row's `value` points to. */
typedef enum {
    SETTING_BOOL,    /* bool */
    SETTING_INTEGER, /* int64_t, from `min` to `max` */
    SETTING_OCTAL,   /* the same, written in octal */
    SETTING_BYTES,   /* the same, written with an optional unit */
    SETTING_ENUM,    /* int, an index into `choices` */
    SETTING_STRING,  /* Buf, which is also terminated, so that `ptr` is a C string */
    SETTING_CUSTOM,  /* whatever `parse` and `format` agree on */
} SettingType;

typedef enum {
    SETTING_IMMUTABLE = 1 << 0,  /* CONFIG SET refuses it */
    SETTING_PROTECTED = 1 << 1,  /* CONFIG SET needs enable-protected-configs */
    SETTING_SECRET = 1 << 2,     /* its value is never logged */
    SETTING_WORDS = 1 << 3,      /* a custom or string setting that takes any number of words */
    SETTING_CUMULATIVE = 1 << 4, /* a string of words to which each line of a file adds */
    SETTING_WARNS = 1 << 5,      /* an inert setting that would be dangerous to ignore in silence */
    SETTING_REAPPLIED =
        1 << 6,              /* `apply` is called even for the same value, to read a file again */
    SETTING_HIDDEN = 1 << 7, /* no pattern of CONFIG GET matches it */
    SETTING_AFTER_LOADING = 1 << 8, /* it cannot be set while data is loading */
} SettingFlag;

struct Setting;

/* The owner of settings whose values lie elsewhere: a module. A row's `value` is then only a tray.
 */
typedef struct {
    void (*fetch)(const struct Setting *row);
    bool (*store)(const struct Setting *row, Buf *error);
    /* In the place of the row's own, and whether one call of it serves both rows. */
    bool (*apply)(const struct Setting *row, Buf *error);
    bool (*apply_together)(const struct Setting *a, const struct Setting *b);
} SettingOwner;

typedef struct Setting {
    const char *name, *alias;
    SettingType type;
    unsigned flags;
    void *value;
    const char *initial; /* the default, as CONFIG SET would take it; NULL to leave `value` be */
    int64_t min, max;
    const char *const *choices; /* ends with NULL; may also limit the words of a string */

    /* On failure `parse` changes nothing, and writes the cause. It gets one word, unless the row
     * has SETTING_WORDS, for which "" is no words. A string may have one too, as a check. */
    bool (*parse)(const Str *words, size_t count, Buf *error);
    void (*format)(Buf *out);

    /* Optional: puts a value from CONFIG SET into effect. If it fails, every setting of that
     * command gets its old value back and is applied again. Not called at start. */
    bool (*apply)(Buf *error);

    /* Optional: the same for what cannot fail or be taken back. Called once all else has worked. */
    void (*adopt)(void);

    /* Optional, where the default follows other settings: whether a file that has their present
     * values, and is silent on this one, would give it another value than it has. */
    bool (*needs_saying)(void);

    /* Optional, for words: once there are none, CONFIG REWRITE drops the setting's lines, or if an
     * included file must be overridden, says this. */
    const char *said_if_empty;

    const SettingOwner *owner; /* NULL for the server */
    const char *summary;
} Setting;

/* Gives each its default. The rows must last as long as they are registered. */
void config_register(const Setting *rows, size_t count);
void config_unregister(const Setting *row);

/* Reads a size as users write it: "4096", "64k", "1.5gb", "100 mb". */
MUST_USE bool config_parse_bytes(Str text, int64_t *bytes);
