/* What modules are told of clients. */
#pragma once

#include "exec/client.h"
#include "module/api.h"

RedisModuleClientInfo module_client_info(const Client *client);
