/* INFO's fields on replication, the cluster, modules and I/O threads, for a server that has none.
 */
#pragma once

void alone_register(void);
