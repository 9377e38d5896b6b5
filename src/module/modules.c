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
    module_register_threads();
    module_register_timers();
    module_register_event_loop();
    module_register_blocked();
    module_register_promises();
    module_register_keyspace_events();
    module_register_server_events();
    module_register_clients();
    module_register_users();
    module_register_login();
    module_register_types();
    module_register_type_io();
    module_register_type_methods();
    module_register_dicts();
    module_register_info();
    module_register_settings();
    module_register_setting_access();
    module_register_replies();
    module_register_call_replies();
    module_register_calls();
    module_register_effects();
    module_register_databases();
    module_register_keys();
    module_register_string_keys();
    module_register_list_keys();
    module_register_hash_keys();
    module_register_zset_keys();
    module_register_stream_keys();
    module_register_scans();
}

bool modules_start(Loop *loop) {
    server_loop = loop;
    return module_load_configured();
}
