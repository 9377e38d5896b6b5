/* /status.json: all that the status page shows. A part that the viewer may not see is left out. */
#pragma once

#include "exec/client.h"
#include "server/http/exchange.h"

void page_data_answer(Exchange *exchange, const Client *viewer);
