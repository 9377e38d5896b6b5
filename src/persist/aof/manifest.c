/* A manifest has a line for each file, of keys and values with the config file's quoting:
 *
 *     file appendonly.aof.1.incr.aof seq 1 type i startoffset 0
 */
#include "persist/aof/manifest.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/mem.h"
#include "base/number.h"
#include "base/words.h"

enum { MAX_TEXT_BYTES = MIB, MAX_LINE_BYTES = 2 * KIB };
enum { TYPE_BASE = 'b', TYPE_INCREMENT = 'i', TYPE_HISTORY = 'h' };

#define MAX_SEQUENCE (INT64_MAX / 2) /* so that counting on cannot overflow */
#define BYTE_ORDER_MARK STR("\xef\xbb\xbf")

static ManifestFile file_named(Str name, int64_t sequence) {
    return (ManifestFile){mem_strdup(name), sequence, MANIFEST_NO_OFFSET, MANIFEST_NO_OFFSET};
}

static void append(ManifestList *list, ManifestFile file) {
    list->files = mem_resize_array(list->files, list->count + 1, sizeof file);
    list->files[list->count++] = file;
}

static void free_list(ManifestList *list) {
    for (size_t i = 0; i < list->count; i++) mem_free(list->files[i].name);
    mem_free(list->files);
    *list = (ManifestList){0};
}

void manifest_free(Manifest *manifest) {
    mem_free(manifest->base.name);
    free_list(&manifest->increments);
    free_list(&manifest->history);
    *manifest = (Manifest){0};
}

size_t manifest_part_count(const Manifest *manifest) {
    return (manifest->base.name != NULL) + manifest->increments.count;
}

const ManifestFile *manifest_part(const Manifest *manifest, size_t index) {
    if (!manifest->base.name) return &manifest->increments.files[index];
    return index == 0 ? &manifest->base : &manifest->increments.files[index - 1];
}

static bool list_has(ManifestList list, const char *name) {
    for (size_t i = 0; i < list.count; i++)
        if (strcmp(list.files[i].name, name) == 0) return true;
    return false;
}

bool manifest_lists(const Manifest *manifest, const char *name) {
    return (manifest->base.name && strcmp(manifest->base.name, name) == 0) ||
           list_has(manifest->increments, name) || list_has(manifest->history, name);
}

static int64_t last_sequence(ManifestList list) {
    return list.count ? list.files[list.count - 1].sequence : 0;
}

/* ---- Parsing. A function that returns text returns what is wrong, or NULL. ---- */

typedef struct {
    Str name, type, sequence, start_offset, end_offset;
    char words[MAX_LINE_BYTES];
} Line;

static const char *split_line(Str text, Line *line) {
    if (text.len > MAX_LINE_BYTES) return "it is too long";
    if (memchr(text.ptr, '\0', text.len)) return "it is not text";
    for (char *out = line->words;;) {
        Str key, value;
        WordsResult result = words_next(&text, out, &key);
        if (result == WORDS_END) return NULL;
        if (result == WORDS_FOUND) result = words_next(&text, out + key.len, &value);
        if (result == WORDS_END) return "a key has no value";
        if (result != WORDS_FOUND) return "its quotes are unbalanced";
        out += key.len + value.len;

        if (str_is(key, "file") && line->name.len) return "it names two files";
        if (str_is(key, "file")) line->name = value;
        else if (str_is(key, "type")) line->type = value;
        else if (str_is(key, "seq")) line->sequence = value;
        else if (str_is(key, "startoffset")) line->start_offset = value;
        else if (str_is(key, "endoffset")) line->end_offset = value;
    }
}

static bool stays_in_folder(Str name) {
    return !memchr(name.ptr, '/', name.len) && !memchr(name.ptr, '\0', name.len) &&
           !str_is(name, ".") && !str_is(name, "..");
}

/* Offsets are only advice to replication, so a senseless one is as good as none. */
static int64_t parse_offset(Str text) {
    int64_t offset;
    bool is_valid = text.len > 0 && number_parse(text, &offset) && offset >= 0;
    return is_valid ? offset : MANIFEST_NO_OFFSET;
}

/* Takes the file over if it succeeds. */
static const char *add_file(Manifest *manifest, ManifestFile file, char type) {
    switch (type) {
    case TYPE_BASE:
        if (manifest->base.name) return "there is a base file already";
        manifest->base = file;
        return NULL;
    case TYPE_INCREMENT:
        if (file.sequence <= last_sequence(manifest->increments))
            return "its seq is not above that of the increment before it";
        append(&manifest->increments, file);
        return NULL;
    case TYPE_HISTORY: append(&manifest->history, file); return NULL;
    default: return "its type is not b, i or h";
    }
}

static const char *parse_line(Manifest *manifest, Str text) {
    text = words_skip_space(text);
    if (text.len == 0) return NULL;
    /* Even in a comment, where it would hide what an editor shows as the next line. */
    const char *cr = memchr(text.ptr, '\r', text.len);
    if (cr && words_skip_space(str_skip(text, (size_t)(cr - text.ptr))).len > 0)
        return "it has a CR with no LF";
    if (text.ptr[0] == '#') return NULL;
    Line line = {0};
    const char *fault = split_line(text, &line);
    if (fault) return fault;
    if (!line.name.len || !line.sequence.len || !line.type.len)
        return "it needs a file, a seq and a type";
    if (line.name.len > NAME_MAX || !stays_in_folder(line.name))
        return "the file must be a plain name in the manifest's folder";
    int64_t sequence;
    if (!number_parse(line.sequence, &sequence) || sequence < 1 || sequence > MAX_SEQUENCE)
        return "its seq is not a positive number";

    ManifestFile file = file_named(line.name, sequence);
    file.start_offset = parse_offset(line.start_offset);
    file.end_offset = parse_offset(line.end_offset);
    fault = add_file(manifest, file, line.type.ptr[0]);
    if (fault) mem_free(file.name);
    return fault;
}

static bool parse_lines(Manifest *manifest, Str text, Buf *error) {
    for (size_t number = 1; text.len > 0; number++) {
        const char *end = memchr(text.ptr, '\n', text.len);
        Str line = str_head(text, end ? (size_t)(end + 1 - text.ptr) : text.len);
        const char *fault = parse_line(manifest, line);
        if (fault) {
            buf_printf(error, "line %zu is invalid: %s", number, fault);
            return false;
        }
        text = str_skip(text, line.len);
    }
    if (manifest_part_count(manifest) > 0) return true;
    buf_append(error, STR("it names no base file and no increment"));
    return false;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* A file that is listed twice would be replayed twice, or deleted while it is in use. */
static bool check_names_differ(const Manifest *manifest, Buf *error) {
    size_t parts = manifest_part_count(manifest), count = parts + manifest->history.count;
    const char **names = mem_resize_array(NULL, count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] =
            i < parts ? manifest_part(manifest, i)->name : manifest->history.files[i - parts].name;
    qsort(names, count, sizeof *names, compare_names);
    size_t next = 1;
    while (next < count && strcmp(names[next - 1], names[next]) != 0) next++;
    if (next < count) {
        words_quote(error, str_from(names[next]));
        buf_append(error, STR(" is listed twice"));
    }
    mem_free(names);
    return next >= count;
}

bool manifest_parse(Manifest *manifest, Str text, Buf *error) {
    if (str_equal(str_head(text, BYTE_ORDER_MARK.len), BYTE_ORDER_MARK))
        text = str_skip(text, BYTE_ORDER_MARK.len);
    bool is_valid = parse_lines(manifest, text, error) && check_names_differ(manifest, error);
    if (!is_valid) manifest_free(manifest);
    return is_valid;
}

bool manifest_read(Manifest *manifest, const char *path, Buf *error) {
    Buf text = {0};
    int cause = EINVAL;
    if (file_is_special(path)) buf_append(error, STR("it is not a regular file"));
    else if (!file_read(path, MAX_TEXT_BYTES, &text))
        buf_printf(error, "%s", strerror(cause = errno));
    else if (manifest_parse(manifest, buf_str(&text), error)) cause = 0;
    buf_free(&text);
    errno = cause;
    return !cause;
}

/* ---- Writing ---- */

static void format_file(const ManifestFile *file, char type, Buf *out) {
    buf_append(out, STR("file "));
    words_quote(out, str_from(file->name));
    buf_printf(out, " seq %" PRId64 " type %c", file->sequence, type);
    if (file->start_offset != MANIFEST_NO_OFFSET)
        buf_printf(out, " startoffset %" PRId64, file->start_offset);
    if (file->end_offset != MANIFEST_NO_OFFSET)
        buf_printf(out, " endoffset %" PRId64, file->end_offset);
    buf_append_char(out, '\n');
}

void manifest_format(const Manifest *manifest, Buf *out) {
    if (manifest->base.name) format_file(&manifest->base, TYPE_BASE, out);
    for (size_t i = 0; i < manifest->history.count; i++)
        format_file(&manifest->history.files[i], TYPE_HISTORY, out);
    for (size_t i = 0; i < manifest->increments.count; i++)
        format_file(&manifest->increments.files[i], TYPE_INCREMENT, out);
}

bool manifest_write(const Manifest *manifest, const char *path) {
    Buf text = {0};
    manifest_format(manifest, &text);
    int cause = text.len > MAX_TEXT_BYTES ? EFBIG : file_replace(path, buf_str(&text)) ? 0 : errno;
    buf_free(&text);
    errno = cause;
    return !cause;
}

/* ---- Changes ---- */

static ManifestFile new_file(const Manifest *manifest, ManifestNaming naming, int64_t after,
                             const char *suffix) {
    Buf name = {0};
    do {
        name.len = 0;
        buf_printf(&name, "%s.%" PRId64 "%s", naming.stem, ++after, suffix);
    } while (manifest_lists(manifest, buf_cstr(&name)) ||
             (naming.is_taken && naming.is_taken(naming.folder, buf_cstr(&name))));
    ManifestFile file = file_named(buf_str(&name), after);
    buf_free(&name);
    return file;
}

const char *manifest_add_increment(Manifest *manifest, ManifestNaming naming) {
    ManifestFile file =
        new_file(manifest, naming, last_sequence(manifest->increments), ".incr.aof");
    append(&manifest->increments, file);
    return file.name;
}

const char *manifest_replace_base(Manifest *manifest, ManifestNaming naming,
                                  size_t increments_kept) {
    ManifestList *increments = &manifest->increments;
    ASSERT(increments_kept <= increments->count);
    ManifestFile base = new_file(manifest, naming, manifest->base.sequence, ".base.rdb");
    if (manifest->base.name) append(&manifest->history, manifest->base);
    manifest->base = base;

    size_t dropped = increments->count - increments_kept;
    for (size_t i = 0; i < dropped; i++) append(&manifest->history, increments->files[i]);
    for (size_t i = 0; i < increments_kept; i++)
        increments->files[i] = increments->files[dropped + i];
    increments->count = increments_kept;
    return base.name;
}

void manifest_forget_history(Manifest *manifest) { free_list(&manifest->history); }
