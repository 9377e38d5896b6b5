/* Wires the parts of the API together. */
#include "module/modules.h"

#include "module/parts.h"

static Loop *server_loop;

Loop *modules_loop(void) { return server_loop; }

/* A part comes after those that it builds on: hooks that forget a module run in reverse. */
void modules_register(void) {
    module_register_loading();
    module_register_directive();
    module_register_operator();
    module_register_basics();
    module_register_state();
    module_register_memory();
    module_register_strings();
    module_register_commands();
    module_register_command_info();
    module_register_command_keys();
    module_register_filters();
    module_register_shared();
    module_register_cluster();
}

bool modules_start(Loop *loop) {
    server_loop = loop;
    return module_load_configured();
}
