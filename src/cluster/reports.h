/* CLUSTER, and those of its subcommands that only tell what the node knows. */
#pragma once

#include "base/buf.h"

void reports_register(void);

/* Appends the text of CLUSTER INFO. */
void reports_write_info(Buf *out);
