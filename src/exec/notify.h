/* Keyspace notifications, and their setting. */
#pragma once

void notify_register(void);
