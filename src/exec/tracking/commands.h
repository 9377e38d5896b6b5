/* CLIENT TRACKING, and the subcommands that go with it. */
#pragma once

void tracking_commands_register(void);
