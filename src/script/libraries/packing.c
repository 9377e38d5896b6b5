/* The `struct` library, which packs values by a format:
 *
 *   > <      big or little endian           b B h H l L T   integers of 1, 2, 8 and 8 bytes
 *   ![n]     align to at most n bytes       i[n] I[n]       of n bytes, or 4; capitals are unsigned
 *   x        a byte of padding              f d             a float, a double
 *   s        a string and a zero byte       c[n]            n bytes of a string; c0 is all of it
 *
 * When unpacking, c0 takes its length from the value before it. */
#include <ctype.h>

#include "script/libraries/libraries.h"

enum { MAX_INTEGER_BYTES = 32, NATIVE_ALIGNMENT = 8 };

typedef enum { FIELD_SIGNED, FIELD_UNSIGNED, FIELD_REAL, FIELD_PAD, FIELD_BYTES, FIELD_TEXT } Kind;

typedef struct {
    Kind kind;
    size_t size;
} Field;

typedef struct {
    lua_State *lua;
    const char *at;
    bool is_big_endian;
    size_t alignment;
    bool is_lenient; /* unknown letters and digits are skipped */
} Format;

/* ---- Formats ---- */

static Format format_open(lua_State *lua) {
    return (Format){lua, luaL_checkstring(lua, 1), __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__, 1,
                    false};
}

/* An unbounded count has overflowed before (CVE-2015-8080, CVE-2020-14147). */
static size_t take_count(Format *format, size_t fallback) {
    if (!isdigit((unsigned char)*format->at)) return fallback;
    size_t count = 0;
    while (isdigit((unsigned char)*format->at)) {
        count = 10 * count + (size_t)(*format->at++ - '0');
        if (count > INT32_MAX) luaL_error(format->lua, "integral size overflow");
    }
    return count;
}

static size_t take_integer_size(Format *format, char letter) {
    if (letter == 'b') return 1;
    if (letter == 'h') return 2;
    size_t size = letter == 'i' ? take_count(format, 4) : 8;
    if (size > MAX_INTEGER_BYTES)
        luaL_error(format->lua, "integral size %d is larger than limit of %d", (int)size,
                   MAX_INTEGER_BYTES);
    return size;
}

static void take_option(Format *format, char letter) {
    if (letter == '>' || letter == '<') {
        format->is_big_endian = letter == '>';
    } else if (letter == '!') {
        format->alignment = take_count(format, NATIVE_ALIGNMENT);
        if (__builtin_popcountll(format->alignment) != 1)
            luaL_error(format->lua, "alignment %d is not a power of 2", (int)format->alignment);
    } else if (letter != ' ' && !(format->is_lenient && isalnum((unsigned char)letter))) {
        luaL_argerror(format->lua, 1,
                      lua_pushfstring(format->lua, "invalid format option '%c'", letter));
    }
}

static bool take_field(Format *format, Field *field) {
    while (*format->at) {
        char letter = *format->at++;
        if (strchr("bhil", letter))
            *field = (Field){FIELD_SIGNED, take_integer_size(format, letter)};
        else if (strchr("BHILT", letter))
            *field = (Field){FIELD_UNSIGNED, take_integer_size(format, (char)tolower(letter))};
        else if (letter == 'f') *field = (Field){FIELD_REAL, sizeof(float)};
        else if (letter == 'd') *field = (Field){FIELD_REAL, sizeof(double)};
        else if (letter == 'x') *field = (Field){FIELD_PAD, 1};
        else if (letter == 'c') *field = (Field){FIELD_BYTES, take_count(format, 1)};
        else if (letter == 's') *field = (Field){FIELD_TEXT, 0};
        else {
            take_option(format, letter);
            continue;
        }
        return true;
    }
    return false;
}

/* The masks are Redis's, even for a size that is no power of two. */
static size_t padding_before(const Format *format, Field field, size_t offset) {
    if (field.size == 0 || field.kind == FIELD_BYTES) return 0;
    size_t unit = MIN(field.size, format->alignment);
    return (unit - (offset & (unit - 1))) & (unit - 1);
}

/* Where the byte with this rank of significance lies. */
static size_t position_of(const Format *format, Field field, size_t rank) {
    return format->is_big_endian ? field.size - 1 - rank : rank;
}

/* ---- Packing ---- */

typedef union {
    float single;
    uint32_t single_bits;
    double real;
    uint64_t bits;
} Real;

static uint64_t bits_of(Field field, double number) {
    if (field.kind == FIELD_REAL)
        return field.size == sizeof(float) ? (Real){.single = (float)number}.single_bits
                                           : (Real){.real = number}.bits;
    if (number >= 0x1p63) return number < 0x1p64 ? (uint64_t)number : 0;
    return (uint64_t)stack_truncate(number);
}

static size_t pack_number(const Format *format, Field field, int index, luaL_Buffer *out) {
    uint64_t bits = bits_of(field, luaL_checknumber(format->lua, index));
    char bytes[MAX_INTEGER_BYTES];
    for (size_t rank = 0; rank < field.size; rank++, bits >>= 8)
        bytes[position_of(format, field, rank)] = (char)bits;
    luaL_addlstring(out, bytes, field.size);
    return field.size;
}

static size_t pack_string(lua_State *lua, Field field, int index, luaL_Buffer *out) {
    Str text = stack_check_text(lua, index);
    luaL_argcheck(lua, text.len >= field.size, index + 1, "string too short");
    size_t len = (field.size ? field.size : text.len) + (field.kind == FIELD_TEXT);
    luaL_addlstring(out, text.ptr, len); /* Lua's strings end with a zero byte */
    return len;
}

static int pack(lua_State *lua) {
    Format format = format_open(lua);
    lua_pushnil(lua); /* so that a missing argument is not taken from the buffer's pieces */
    luaL_Buffer out;
    luaL_buffinit(lua, &out);
    size_t offset = 0;
    int index = 2;
    for (Field field; take_field(&format, &field);) {
        size_t zeros = padding_before(&format, field, offset) + (field.kind == FIELD_PAD);
        for (offset += zeros; zeros > 0; zeros--) luaL_addchar(&out, '\0');
        if (field.kind < FIELD_PAD) offset += pack_number(&format, field, index++, &out);
        else if (field.kind > FIELD_PAD) offset += pack_string(lua, field, index++, &out);
    }
    luaL_pushresult(&out);
    return 1;
}

/* ---- Unpacking ---- */

static double read_number(const Format *format, Field field, const char *bytes) {
    uint64_t bits = 0;
    for (size_t rank = field.size; rank-- > 0;)
        bits = bits << 8 | (uint8_t)bytes[position_of(format, field, rank)];
    if (field.kind == FIELD_UNSIGNED || field.size == 0) return (double)bits;
    if (field.kind == FIELD_REAL)
        return field.size == sizeof(float) ? (Real){.single_bits = (uint32_t)bits}.single
                                           : (Real){.bits = bits}.real;
    size_t unused = 64 - 8 * MIN(field.size, sizeof bits);
    return (double)((int64_t)(bits << unused) >> unused);
}

enum { UNPACK_ARGUMENTS = 3 };

static size_t pop_size(lua_State *lua) {
    if (lua_gettop(lua) == UNPACK_ARGUMENTS || !lua_isnumber(lua, -1))
        luaL_error(lua, "format 'c0' needs a previous size");
    size_t size = (size_t)stack_truncate(lua_tonumber(lua, -1));
    lua_pop(lua, 1);
    return size;
}

/* Returns the offset after the field. No sum here can overflow (CVE-2018-11219). */
static size_t unpack_field(const Format *format, Field field, Str data, size_t offset) {
    lua_State *lua = format->lua;
    offset += padding_before(format, field, offset);
    if (field.kind == FIELD_BYTES && field.size == 0) field.size = pop_size(lua);
    luaL_argcheck(lua, offset <= data.len && field.size <= data.len - offset, 2,
                  "data string too short");
    luaL_checkstack(lua, 2, "too many results");
    Str rest = str_skip(data, offset);
    if (field.kind < FIELD_PAD) {
        lua_pushnumber(lua, read_number(format, field, rest.ptr));
    } else if (field.kind == FIELD_BYTES) {
        stack_push(lua, str_head(rest, field.size));
    } else if (field.kind == FIELD_TEXT) {
        field.size = strnlen(rest.ptr, rest.len) + 1;
        if (field.size > rest.len) luaL_error(lua, "unfinished string in data");
        lua_pushstring(lua, rest.ptr);
    }
    return offset + field.size;
}

static int unpack(lua_State *lua) {
    Format format = format_open(lua);
    Str data = stack_check_text(lua, 2);
    lua_Integer position = luaL_optinteger(lua, 3, 1);
    luaL_argcheck(lua, position != 0, 3, "offset must be 1 or greater");
    luaL_argcheck(lua, position > 0, 2, "data string too short");
    lua_settop(lua, UNPACK_ARGUMENTS);
    size_t offset = (size_t)position - 1;
    for (Field field; take_field(&format, &field);)
        offset = unpack_field(&format, field, data, offset);
    lua_pushnumber(lua, (double)offset + 1);
    return lua_gettop(lua) - UNPACK_ARGUMENTS;
}

static int size(lua_State *lua) {
    Format format = format_open(lua);
    format.is_lenient = true;
    size_t offset = 0;
    for (Field field; take_field(&format, &field);) {
        luaL_argcheck(lua, field.kind != FIELD_TEXT, 1, "option 's' has no fixed size");
        luaL_argcheck(lua, field.kind != FIELD_BYTES || field.size > 0, 1,
                      "option 'c0' has no fixed size");
        offset += padding_before(&format, field, offset) + field.size;
    }
    lua_pushnumber(lua, (double)offset);
    return 1;
}

void packing_open(lua_State *lua) {
    lua_newtable(lua);
    luaL_register(lua, NULL, (luaL_Reg[]){{"pack", pack}, {"unpack", unpack}, {"size", size}, {0}});
}
