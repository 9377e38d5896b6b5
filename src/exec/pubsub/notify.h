/* Keyspace notifications, and their setting. */
#pragma once

#include "store/gate.h"

void notify_register(void);

/* The letter of notify-keyspace-events for a class, and whether the setting has a letter. */
char notify_letter(EventClass class);
bool notify_wants(char letter);

/* For an event that passes no gate. Its class is not looked at. */
void notify_publish(const Db *db, Str key, const Event *event);

/* Meanwhile no event is published. */
void notify_suspend(bool suspended);
