/* Doubles in replies. */
#pragma once

#include "resp/reply.h"

/* A double in RESP3, a bulk string in RESP2. */
void reply_double(Reply *reply, double value);

/* The same text, as a bulk string in both. */
void reply_bulk_double(Reply *reply, double value);
