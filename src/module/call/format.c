/* Parsing formats. A short command takes no allocation. */
#include "module/call/format.h"

#include "base/mem.h"
#include "base/number.h"

typedef struct Overflow {
    struct Overflow *older;
    char bytes[];
} Overflow;

static char *reserve(Formatted *out, size_t size) {
    if (LIKELY(size <= FORMAT_ROOM_BYTES - out->room_used)) {
        out->room_used += size;
        return out->room + out->room_used - size;
    }
    Overflow *block = mem_alloc(sizeof *block + size);
    block->older = out->overflow;
    out->overflow = block;
    return block->bytes;
}

static NOINLINE void grow(Formatted *out) {
    bool is_first = out->argv == out->few;
    out->capacity *= 2;
    out->argv = mem_resize_array(is_first ? NULL : out->argv, out->capacity, sizeof(Str));
    if (is_first) memcpy(out->argv, out->few, sizeof out->few);
}

static void add_word(Formatted *out, Str word) {
    if (UNLIKELY(out->argc == out->capacity)) grow(out);
    out->argv[out->argc++] = word;
}

/* The bytes may be StringDMA's, which the command could move as it reads them. */
static void add_copy(Formatted *out, Str bytes) {
    char *copy = reserve(out, bytes.len);
    str_copy(copy, bytes);
    add_word(out, (Str){copy, bytes.len});
}

static void add_number(Formatted *out, int64_t number) {
    char *digits = reserve(out, NUMBER_MAX_LEN);
    add_word(out, (Str){digits, number_format(digits, number)});
}

static bool add_flag(Formatted *out, char letter) {
    static const char letters[] = FORMAT_FLAG_LETTERS;
    const char *found = strchr(letters, letter);
    if (found) out->flags |= 1U << (found - letters);
    return found;
}

bool format_parse(Formatted *out, const char *name, const char *format, va_list arguments) {
    memset(out, 0, offsetof(Formatted, few));
    out->argv = out->few;
    out->capacity = FORMAT_FEW_WORDS;
    add_word(out, str_from(name));
    for (; *format; format++) {
        if (*format == 's') {
            add_word(out, module_string_str(va_arg(arguments, RedisModuleString *)));
        } else if (*format == 'c') {
            add_word(out, str_from(va_arg(arguments, const char *)));
        } else if (*format == 'l') {
            add_number(out, va_arg(arguments, long long));
        } else if (*format == 'b') {
            const char *bytes = va_arg(arguments, const char *);
            add_copy(out, (Str){bytes, va_arg(arguments, size_t)});
        } else if (*format == 'v') {
            RedisModuleString **strings = va_arg(arguments, RedisModuleString **);
            for (size_t left = va_arg(arguments, size_t); left > 0; left--)
                add_word(out, module_string_str(*strings++));
        } else if (!add_flag(out, *format)) {
            format_free(out);
            return false;
        }
    }
    return true;
}

void format_free(Formatted *formatted) {
    if (formatted->argv != formatted->few) mem_free(formatted->argv);
    while (formatted->overflow) {
        Overflow *block = formatted->overflow;
        formatted->overflow = block->older;
        mem_free(block);
    }
}
