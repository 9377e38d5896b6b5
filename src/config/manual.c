/* Writes docs/configuration.md: a fixed introduction, then tables made from the settings' rows. */
#include <inttypes.h>

#include "config/directive.h"
#include "config/load.h"
#include "config/registry.h"
#include "config/value.h"

static const char introduction[] =
    "# Configuration\n"
    "\n"
    "Shrike reads the config files of Redis 6 to 8.8 and Valkey 7.2 to 9.1 as they are.\n"
    "`shrike --manual configuration` writes this page.\n"
    "\n"
    "## Command line\n"
    "\n"
    "```sh\n"
    "shrike                                    # the defaults\n"
    "shrike redis.conf --port 6380 --save ''   # a file, then options that override it\n"
    "shrike --bind 127.0.0.1 ::1               # an option takes the words up to the next\n"
    "echo 'maxmemory 1gb' | shrike -           # lines from standard input\n"
    "```\n"
    "\n"
    "The file is the first argument. `-` comes before the options or last. Shrike reads the file,\n"
    "then standard input, then the options, and the last value of a setting wins.\n"
    "\n"
    "## Files\n"
    "\n"
    "A line is a directive and its arguments, with spaces or tabs between them.\n"
    "\n"
    "| Form | Rule |\n"
    "|---|---|\n"
    "| `\"two words\"` | Takes `\\n`, `\\r`, `\\t`, `\\b`, `\\a`, `\\xHH`, `\\\"` and `\\\\`. |\n"
    "| `'two words'` | Takes only `\\'`. |\n"
    "| `# comment` | A line that begins with `#` is a comment. |\n"
    "| `port 6380 # comment` | After a directive, a comment's `#` is unquoted and stands alone. |\n"
    "| `64k`, `1.5gb`, `100 mb` | `k`, `m` and `g` count in 1000s; `kb`, `mb` and `gb` in 1024s. "
    "|\n"
    "| `include conf.d/*.conf` | Reads files in sorted order. A pattern may match none. |\n"
    "\n"
    "Names, choices and units may be in either case. Files are UTF-8, with or without a "
    "byte-order\n"
    "mark, and lines end in LF, CRLF or CR. Relative paths start from `dir` as it is at that "
    "line.\n"
    "A file holds up to 16 MiB. Includes nest 16 deep, number up to 1,000 and cannot form a "
    "cycle.\n"
    "\n"
    "A mistake stops the start. The message gives the place and the cause, but never the value:\n"
    "\n"
    "```\n"
    "redis.conf:3: unknown directive 'max-memory'; did you mean 'maxmemory'?\n"
    "```\n"
    "\n"
    "## While running\n"
    "\n"
    "| Command | Effect |\n"
    "|---|---|\n"
    "| `CONFIG GET pattern...` | Shows the settings that match, aliases included. |\n"
    "| `CONFIG SET name value...` | Changes all of the settings named, or none. |\n"
    "| `CONFIG REWRITE` | Makes the config file give the settings in force, options included. |\n"
    "| `CONFIG RESETSTAT` | Zeroes the counters of INFO. |\n"
    "\n"
    "A rewrite is atomic. It touches only the lines of settings that changed, and keeps comments,\n"
    "line endings, the file's mode and, if the process may, its owner. One that writes a password\n"
    "takes away the access that all the world had. It follows a symbolic link, and needs write\n"
    "access to the file's directory. It neither edits nor rereads an included file: a new value\n"
    "goes after the `include`.\n"
    "\n"
    "## Settings\n"
    "\n"
    "CONFIG SET cannot change a *fixed* setting, and changes a *protected* one only as\n"
    "`enable-protected-configs` allows.\n"
    "\n";

static const char directives_introduction[] =
    "\n"
    "## Directives\n"
    "\n"
    "These are no settings: they may repeat, and CONFIG GET and SET do not see them.\n"
    "\n"
    "| Directive | Meaning |\n"
    "|---|---|\n";

static const char unbuilt_introduction[] =
    "\n"
    "## Features that Shrike lacks\n"
    "\n"
    "These settings are checked, shown by CONFIG GET and kept by CONFIG REWRITE, and have no "
    "effect.\n"
    "One marked *warns* logs a warning, at start or at CONFIG SET, when it asks for something.\n"
    "\n"
    "Each of these directives logs a warning.\n"
    "\n"
    "| Directive | What happens instead |\n"
    "|---|---|\n";

static const char meaningless_introduction[] =
    "\n"
    "## Settings with no meaning here\n"
    "\n"
    "These tune parts of Redis or Valkey that Shrike does not share. They are checked, shown by\n"
    "CONFIG GET and kept by CONFIG REWRITE, and have no effect.\n"
    "\n";

static void write_range(Buf *out, const char *kind, const Setting *row) {
    buf_printf(out, "%s", kind);
    if (row->max < INT32_MAX) buf_printf(out, ", %" PRId64 " to %" PRId64, row->min, row->max);
    else if (row->min != 0 && row->min > INT32_MIN) buf_printf(out, ", from %" PRId64, row->min);
}

static void write_values(Buf *out, const Setting *row) {
    if (row->choices) value_list_choices(row, out);
    else if (row->type == SETTING_BOOL) buf_printf(out, "yes, no");
    else if (row->type == SETTING_INTEGER) write_range(out, "integer", row);
    else if (row->type == SETTING_BYTES) write_range(out, "size", row);
    else if (row->type == SETTING_OCTAL) buf_printf(out, "octal");
    else buf_printf(out, row->flags & SETTING_WORDS ? "words" : "text");

    if (row->flags & SETTING_IMMUTABLE) buf_printf(out, "; *fixed*");
    if (row->flags & SETTING_PROTECTED) buf_printf(out, "; *protected*");
    if (row->flags & SETTING_WARNS) buf_printf(out, "; *warns*");
}

static void write_row(Buf *out, const Setting *row) {
    buf_printf(out, "| `%s`", row->name);
    if (row->alias) buf_printf(out, ", `%s`", row->alias);
    if (row->initial) buf_printf(out, " | `%s` | ", *row->initial ? row->initial : "\"\"");
    else buf_printf(out, " | | ");
    write_values(out, row);
    if (row->summary) buf_printf(out, " | %s", row->summary);
    buf_printf(out, " |\n");
}

/* The working settings if `group` is NULL. Those of a subsystem stay together and in its order,
 * since a summary may lean on the one before. */
static void write_table(Buf *out, const InertGroup *group) {
    buf_printf(out, "| Setting | Default | Values |%s\n", group ? "" : " Meaning |");
    buf_printf(out, "|---|---|---|%s\n", group ? "" : "---|");
    for (size_t i = 0; i < registry_count(); i++)
        if (registry_at(i)->inert == group) write_row(out, registry_at(i)->row);
}

static void write_directives(Buf *out, bool that_work) {
    for (size_t i = 0; directive_at(i); i++)
        if ((directive_at(i)->accept != NULL) == that_work)
            buf_printf(out, "| `%s` | %s |\n", directive_at(i)->name, directive_at(i)->summary);
}

void config_write_manual(Buf *out) {
    buf_append(out, str_from(introduction));
    write_table(out, NULL);

    buf_append(out, str_from(directives_introduction));
    write_directives(out, true);
    buf_append(out, str_from(unbuilt_introduction));
    write_directives(out, false);

    for (size_t i = 0; i < registry_count(); i++) {
        const InertGroup *group = registry_at(i)->inert;
        if (!group || registry_at(i)->row != group->rows) continue;
        if (group->consequence)
            buf_printf(out, "\n### %s\n\n%s\n\n", group->title, group->consequence);
        else buf_append(out, str_from(meaningless_introduction));
        write_table(out, group);
    }
}
