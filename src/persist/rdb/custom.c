/* The frame around what modules save. An id is a type's name above the version of its encoding. */
#include "persist/rdb/custom.h"

#include "persist/rdb/put.h"

enum { LETTER_BITS = 6, COMMON_LETTERS = 62 };

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

static const CustomKeeper *keeper;

void rdb_custom_register(const CustomKeeper *new_keeper) { keeper = new_keeper; }

/* ---- Names ---- */

bool rdb_custom_can_spell(const char *name) {
    return strlen(name) == CUSTOM_NAME_LEN && strspn(name, alphabet) == CUSTOM_NAME_LEN;
}

void rdb_custom_spell(uint64_t bits, char *name, size_t len, const char last_two[2]) {
    for (name[len] = '\0'; len-- > 0; bits >>= LETTER_BITS) {
        unsigned letter = bits % (1 << LETTER_BITS);
        name[len] =
            *(letter < COMMON_LETTERS ? &alphabet[letter] : &last_two[letter - COMMON_LETTERS]);
    }
}

static uint64_t id_of(const CustomType *type) {
    uint64_t bits = 0;
    for (const char *letter = type->name; *letter; letter++)
        bits = bits << LETTER_BITS | (uint64_t)(strchr(alphabet, *letter) - alphabet);
    return bits << CUSTOM_VERSION_BITS | (uint64_t)type->version;
}

/* ---- Writing ---- */

void rdb_custom_write(RdbOutput *out, const Custom *custom, Str key) {
    rdb_put_length(out, id_of(custom->type));
    keeper->save(out, custom, (Whereabouts){key, out->db});
    rdb_put_length(out, TAG_END);
}

void rdb_custom_write_aux(RdbOutput *out, AuxPlace place) {
    CHAIN_EACH (CustomType, type, custom_types(), link) {
        size_t start = out->bytes.len;
        rdb_put_byte(out, RDB_OP_MODULE_AUX);
        rdb_put_length(out, id_of(type));
        rdb_put_length(out, TAG_UNSIGNED);
        rdb_put_length(out, place);
        if (keeper->save_aux(out, type, place)) rdb_put_length(out, TAG_END);
        else out->bytes.len = start;
    }
}

void rdb_custom_note_walk(void) {
    if (keeper) keeper->on_walk();
}

/* ---- Reading ---- */

void rdb_custom_skip(RdbInput *in) {
    for (uint64_t tag; (tag = input_length(in)) != TAG_END; input_release(in)) {
        if (tag == TAG_SIGNED || tag == TAG_UNSIGNED) input_length(in);
        else if (tag == TAG_FLOAT) input_bytes(in, sizeof(float));
        else if (tag == TAG_DOUBLE) input_bytes(in, sizeof(double));
        else if (tag == TAG_STRING) input_string(in);
        else input_fail(in, "a module's data is damaged");
    }
}

/* Returns the type if it is to be loaded. */
static const CustomType *read_id(RdbInput *in, CustomUse use, const char *what, char *name,
                                 int *version) {
    uint64_t id = input_length(in);
    *version = (int)(id % (1 << CUSTOM_VERSION_BITS));
    rdb_custom_spell(id >> CUSTOM_VERSION_BITS, name, CUSTOM_NAME_LEN, alphabet + COMMON_LETTERS);
    const CustomType *type = custom_find_type(name);
    if (!type && use != CUSTOM_SKIP_ANY)
        input_fail(in, "no module is loaded for %s of the module type %s", what, name);
    return use == CUSTOM_LOAD && !in->has_failed ? type : NULL;
}

static void read_end(RdbInput *in, const CustomType *type) {
    if (input_length(in) != TAG_END)
        input_fail(in, "the module type %s has left some of its data unread", type->name);
}

Custom *rdb_custom_read(RdbInput *in, CustomUse use, Whereabouts where,
                        char name[CUSTOM_NAME_LEN + 1]) {
    int version;
    const CustomType *type = read_id(in, use, "a value", name, &version);
    if (!type) {
        rdb_custom_skip(in);
        return NULL;
    }
    Custom *custom = keeper->load(in, type, version, where);
    read_end(in, type);
    if (!in->has_failed) return custom;
    if (custom) large_free(&custom->large);
    return NULL;
}

void rdb_custom_read_aux(RdbInput *in, CustomUse use) {
    char name[CUSTOM_NAME_LEN + 1];
    int version;
    const CustomType *type = read_id(in, use, "the global data", name, &version);
    uint64_t tag = input_length(in), place = input_length(in);
    if (tag != TAG_UNSIGNED || (place != AUX_BEFORE_KEYS && place != AUX_AFTER_KEYS))
        input_fail(in, "the global data of the module type %s is damaged", name);
    if (!type || in->has_failed) {
        rdb_custom_skip(in);
        return;
    }
    keeper->load_aux(in, type, version, (AuxPlace)place);
    read_end(in, type);
}
