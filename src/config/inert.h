/* The settings of Redis and Valkey that Shrike accepts but does not act on. */
#pragma once

#include "config/registry.h"

void inert_register(void);

/* Logs a warning if the setting now asks for security or durability that Shrike does not give. */
void inert_warn(const SettingEntry *entry);

/* The same for every setting, at start. */
void inert_log_warnings(void);
