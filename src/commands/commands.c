/* Registers the families of data commands, in the order in which the manual lists them. */
#include "commands/commands.h"

#include "commands/families.h"

void commands_register(void) {
    string_commands_register();
    assign_commands_register();
    counter_commands_register();
    lcs_commands_register();
    bitfield_commands_register();
    bitmap_commands_register();
    hyperloglog_commands_register();
    geo_commands_register();
    hash_commands_register();
    stream_commands_register();
    key_commands_register();
    expire_commands_register();
    object_commands_register();
    scan_commands_register();
    database_commands_register();
    list_commands_register();
    sort_commands_register();
    set_commands_register();
    zset_commands_register();
    memory_commands_register();
}
