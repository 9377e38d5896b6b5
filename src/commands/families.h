/* The families of data commands. Each function adds one file's rows to the command table. */
#pragma once

void string_commands_register(void);
void assign_commands_register(void);
void counter_commands_register(void);
void lcs_commands_register(void);
void bitfield_commands_register(void);
void bitmap_commands_register(void);
void key_commands_register(void);
void expire_commands_register(void);
void object_commands_register(void);
void memory_commands_register(void);
void scan_commands_register(void);
void database_commands_register(void);
void stream_commands_register(void);
void set_commands_register(void);
void set_algebra_commands_register(void);
void hyperloglog_commands_register(void);
void zset_commands_register(void);
void hash_commands_register(void);
void geo_commands_register(void);
void geo_search_commands_register(void);
void list_commands_register(void);
void sort_commands_register(void);
