/* SUBSCRIBE, PUBLISH, PUBSUB and their variants. */
#pragma once

void pubsub_commands_register(void);
