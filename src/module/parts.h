/* The parts of the API. Each registers its functions and its hooks, and has a line in modules.c. */
#pragma once

#include "event/loop.h"

/* The server's loop, from before the first module is loaded. */
Loop *modules_loop(void);

/* Obeys the `loadmodule` lines. Logs the cause of a failure. */
MUST_USE bool module_load_configured(void);

void module_register_loading(void);
void module_register_directive(void);
void module_register_operator(void);
void module_register_commands(void);
void module_register_command_info(void);
void module_register_command_keys(void);
void module_register_filters(void);
void module_register_shared(void);
void module_register_cluster(void);
void module_register_state(void);
void module_register_basics(void);
void module_register_memory(void);
void module_register_strings(void);

void module_register_dicts(void);
void module_register_info(void);
void module_register_settings(void);
void module_register_setting_access(void);
void module_register_types(void);
void module_register_type_io(void);
void module_register_type_methods(void);

void module_register_call_replies(void);
void module_register_calls(void);
void module_register_databases(void);
void module_register_effects(void);
void module_register_hash_keys(void);
void module_register_keys(void);
void module_register_list_keys(void);
void module_register_replies(void);
void module_register_scans(void);
void module_register_stream_keys(void);
void module_register_string_keys(void);
void module_register_zset_keys(void);

void module_register_blocked(void);
void module_register_clients(void);
void module_register_event_loop(void);
void module_register_keyspace_events(void);
void module_register_login(void);
void module_register_promises(void);
void module_register_server_events(void);
void module_register_threads(void);
void module_register_timers(void);
void module_register_users(void);
