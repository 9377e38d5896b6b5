/* The status page's files, which are built into the binary. */
#pragma once

#include "server/http/exchange.h"

/* Returns false if the path names none of them. */
bool assets_answer(Exchange *exchange);
