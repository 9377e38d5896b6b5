/* Modules' values and their global data, in files and payloads. Each is the id of its type, then
 * any number of tagged items, then an end tag, so it can be passed over without its module. What
 * the items mean is for the keeper, a higher layer, to say. */
#pragma once

#include "persist/rdb/input.h"
#include "persist/rdb/write.h"
#include "types/custom.h"

typedef enum { TAG_END, TAG_SIGNED, TAG_UNSIGNED, TAG_FLOAT, TAG_DOUBLE, TAG_STRING } RdbTag;

/* Where global data stands in a file. */
typedef enum { AUX_BEFORE_KEYS = 1, AUX_AFTER_KEYS = 2 } AuxPlace;

/* The functions write or read only the items. A reader reports a failure to the input. */
typedef struct {
    void (*save)(RdbOutput *out, const Custom *custom, Whereabouts where);
    /* Returns NULL after a failure. */
    Custom *(*load)(RdbInput *in, const CustomType *type, int version, Whereabouts where);
    /* Returns whether the type has global data for this place. If not, it has written nothing. */
    bool (*save_aux)(RdbOutput *out, const CustomType *type, AuxPlace place);
    void (*load_aux)(RdbInput *in, const CustomType *type, int version, AuxPlace place);
    /* A walk has begun, so the values that modules have in hand need customs_preserve. */
    void (*on_walk)(void);
} CustomKeeper;

/* Before the first type is added. */
void rdb_custom_register(const CustomKeeper *keeper);

/* Whether the format can spell a type's name. */
bool rdb_custom_can_spell(const char *name);

/* ---- For the encoder ---- */

/* What follows the type and the key. */
void rdb_custom_write(RdbOutput *out, const Custom *custom, Str key);
/* That of every type. */
void rdb_custom_write_aux(RdbOutput *out, AuxPlace place);
void rdb_custom_note_walk(void);

/* ---- For the reader ---- */

typedef enum {
    CUSTOM_LOAD,
    /* Loading a value may start threads, or file it under its name, so a trial only passes over. */
    CUSTOM_SKIP,
    CUSTOM_SKIP_ANY, /* even if its type is unknown */
} CustomUse;

/* Leaves the type's name in `name`. Returns NULL if it has failed or only skipped. */
Custom *rdb_custom_read(RdbInput *in, CustomUse use, Whereabouts where,
                        char name[CUSTOM_NAME_LEN + 1]);
void rdb_custom_read_aux(RdbInput *in, CustomUse use);

/* Passes over items, and their end. */
void rdb_custom_skip(RdbInput *in);
/* A name has 6 bits for each letter, and ends in the lowest. Kinds of name differ in the last two
 * letters of their alphabet. */
void rdb_custom_spell(uint64_t bits, char *name, size_t len, const char last_two[2]);
