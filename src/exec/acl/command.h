/* The ACL command. */
#pragma once

void acl_command_register(void);
