/* The parts of the API. Each registers its functions and its hooks, and has a line in modules.c. */
#pragma once

#include "event/loop.h"

/* The server's loop, from before the first module is loaded. */
Loop *modules_loop(void);

void module_register_basics(void);
void module_register_memory(void);
void module_register_strings(void);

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
