/* The command table, and its index by name. */
#include "exec/command.h"

#include "base/buf.h"
#include "base/mem.h"

enum { INDEX_BITS = 11, INDEX_SLOTS = 1 << INDEX_BITS, DIGEST_BYTES = 8 };

typedef struct {
    uint64_t digest;
    size_t len;
    Command *command;
    const char *name;
} Slot;

static struct {
    Command *first;
    size_t count, top_count;
    Command *by_id[COMMAND_MAX_COUNT];
    Slot index[INDEX_SLOTS], original_index[INDEX_SLOTS];
} table;

/* Lowers the case of the ASCII letters among eight bytes. */
static uint64_t lower_case(uint64_t word) {
    const uint64_t each = 0x0101010101010101, low = word & 0x7f * each;
    uint64_t from_a = low + (0x80 - 'A') * each, past_z = low + (0x7f - 'Z') * each;
    return word | (from_a & ~past_z & ~word & 0x80 * each) >> 2;
}

/* A name's two ends, in lower case. With the length, that is all of one of up to DIGEST_BYTES. */
static uint64_t digest_of(Str name) {
    const uint8_t *bytes = (const uint8_t *)name.ptr;
    size_t len = name.len;
    if (len >= 4) return lower_case(load_u32(bytes) | (uint64_t)load_u32(bytes + len - 4) << 32);
    return len ? lower_case(bytes[0] | (uint64_t)bytes[len / 2] << 8 |
                            (uint64_t)bytes[len - 1] << 16)
               : 0;
}

/* The slot that holds the name, or else the free one where it belongs. */
ALWAYS_INLINE Slot *slot_for(Slot *index, Str name) {
    uint64_t digest = digest_of(name);
    for (size_t at = digest * 0x9e3779b97f4a7c15 >> (64 - INDEX_BITS);;
         at = (at + 1) % INDEX_SLOTS) {
        Slot *slot = &index[at];
        if (LIKELY(slot->digest == digest && slot->len == name.len) &&
            (name.len <= DIGEST_BYTES || str_is(name, slot->name)))
            return slot;
        if (!slot->command) return slot;
    }
}

Command *command_first(void) { return table.first; }

Command *command_with_id(size_t id) { return id < table.count ? table.by_id[id] : NULL; }

Command *command_find(Str name) { return slot_for(table.index, name)->command; }

Command *command_find_original(Str name) { return slot_for(table.original_index, name)->command; }

static void enter(Slot *index, const char *text, Command *command) {
    Str name = str_from(text);
    Slot *slot = slot_for(index, name);
    ASSERT(!slot->command);
    *slot = (Slot){digest_of(name), name.len, command, text};
}

static void unlink_command(Command *command) {
    Command **link = command->parent ? &command->parent->subcommands : &table.first;
    while (*link != command) link = &(*link)->next;
    *link = command->next;
}

static void rebuild_index(void) {
    memset(table.index, 0, sizeof table.index);
    for (Command *each = table.first; each; each = each->next)
        enter(table.index, each->new_name ? each->new_name : each->row.name, each);
}

void command_rename(Command *command, Str name) {
    mem_free((char *)command->new_name);
    command->new_name = mem_strdup(name);
    for (Command *sub = command->subcommands; sub; sub = sub->next)
        sub->new_name = command->new_name;
    if (name.len == 0) unlink_command(command);
    rebuild_index();
}

Command *command_find_sub(const Command *container, Str name) {
    size_t prefix_len = strlen(container->row.name) + 1;
    Command *command = container->subcommands;
    while (command && !str_is(name, command->row.name + prefix_len)) command = command->next;
    return command;
}

Command *command_find_by_full_name(Str name) {
    const char *bar = memchr(name.ptr, '|', name.len);
    if (!bar) return command_find(name);
    size_t container_len = (size_t)(bar - name.ptr);
    const Command *container = command_find(str_head(name, container_len));
    return container ? command_find_sub(container, str_skip(name, container_len + 1)) : NULL;
}

Command *command_resolve(const Str *argv, size_t argc) {
    Command *command = command_find(argv[0]);
    if (UNLIKELY(command && command->subcommands && argc > 1))
        return command_find_sub(command, argv[1]);
    return command;
}

static uint64_t implied_categories(const CommandRow *row) {
    unsigned flags = row->flags, categories = flags & CMD_FAST ? ACL_FAST : ACL_SLOW;
    if (flags & CMD_WRITE) categories |= ACL_WRITE;
    if (flags & CMD_READONLY && !(row->categories & ACL_SCRIPTING)) categories |= ACL_READ;
    if (flags & CMD_ADMIN) categories |= ACL_ADMIN | ACL_DANGEROUS;
    if (flags & CMD_PUBSUB) categories |= ACL_PUBSUB;
    if (flags & CMD_BLOCKING) categories |= ACL_BLOCKING;
    return categories;
}

static Command *allocate(void) {
    ASSERT(table.count < COMMAND_MAX_COUNT);
    Command *command = mem_alloc(sizeof *command);
    *command = (Command){.id = table.count};
    return table.by_id[table.count++] = command;
}

void command_set_keys(Command *command, const KeySpec *specs, KeyFinder *finder) {
    static const KeySpec unknown[COMMAND_MAX_KEY_SPECS] = {KEY_UNKNOWN(0)};
    const KeySpec *keys = memcpy(command->row.keys, finder ? unknown : specs, sizeof unknown);
    command->find_keys = finder;
    command->has_sole_key = keys[0].kind == SPEC_RANGE && keys[0].first == 1 && keys[0].last == 1 &&
                            keys[1].kind == SPEC_UNUSED;
}

static void install(Command *command, Command *parent, const char *group, const CommandRow *row) {
    *command = (Command){.row = *row, .id = command->id, .group = group, .parent = parent};
    command_set_keys(command, row->keys, NULL);
    if (!parent) {
        table.top_count++;
        ASSERT(table.top_count <= INDEX_SLOTS / 2);
        enter(table.index, row->name, command);
        enter(table.original_index, row->name, command);
    }
    Command **end = parent ? &parent->subcommands : &table.first;
    while (*end) end = &(*end)->next;
    *end = command;
}

static void add(const char *group, CommandRow row) {
    row.categories |= implied_categories(&row);
    if (row.flags & CMD_PUBSUB && row.flags & CMD_NOSCRIPT) row.flags |= CMD_FOR_SUBSCRIBERS;
    Str name = {row.name, strcspn(row.name, "|")};
    Command *parent = row.name[name.len] ? command_find_original(name) : NULL;
    ASSERT(parent || !row.name[name.len]);
    install(allocate(), parent, group, &row);
}

void command_register(const char *group, const CommandRow *rows, size_t count) {
    for (size_t i = 0; i < count; i++) add(group, rows[i]);
}

/* ---- Commands that come and go ---- */

bool command_is_taken(const Command *parent, Str name) {
    return parent ? command_find_sub(parent, name) != NULL
                  : command_find(name) || command_find_original(name);
}

static bool is_retired(const Command *command) { return !command->group; }

static Command *find_retired(Str name) {
    for (size_t id = 0; id < table.count; id++)
        if (is_retired(table.by_id[id]) && str_is(name, table.by_id[id]->row.name))
            return table.by_id[id];
    return NULL;
}

Command *command_add(Command *parent, const CommandRow *row) {
    if (!parent && table.top_count == INDEX_SLOTS / 2) return NULL;
    Buf name = {0};
    buf_printf(&name, "%s%s%s", parent ? parent->row.name : "", parent ? "|" : "", row->name);
    Command *command = find_retired(buf_str(&name));
    if (!command && table.count < COMMAND_MAX_COUNT) command = allocate();
    if (command) {
        CommandRow named = *row;
        named.name = mem_strdup(buf_str(&name));
        mem_free((char *)command->row.name);
        mem_free(command->stats.histogram);
        install(command, parent, "module", &named);
    }
    buf_free(&name);
    return command;
}

void command_retire(Command *command, void (*handler)(Call *call)) {
    ASSERT(!command->subcommands);
    unlink_command(command);
    table.top_count -= !command->parent;
    *command = (Command){{command->row.name, handler, -1, NO_KEYS},
                         command->stats,
                         .id = command->id,
                         .parent = command->parent};
    if (command->parent) return;
    rebuild_index();
    memset(table.original_index, 0, sizeof table.original_index);
    for (size_t id = 0; id < table.count; id++)
        if (!table.by_id[id]->parent && !is_retired(table.by_id[id]))
            enter(table.original_index, table.by_id[id]->row.name, table.by_id[id]);
}
