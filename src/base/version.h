/* Shrike's version, and that of the Redis whose behaviour it has. Clients are told the second,
 * because they choose the features to use by it. */
#pragma once

#define SHRIKE_VERSION "0.1.0"
#define REDIS_VERSION "8.8.0"
#define REDIS_VERSION_NUMBER 0x080800
