/* The commands that open, check and end a conversation: HELLO, AUTH, PING, QUIT and their like. */
#pragma once

void connection_commands_register(void);
