/* HOTKEYS: the keys that take the most time and traffic during a session. */
#pragma once

void hotkeys_register(void);
