/* Debts: writes that a module has replicated, and has left to a thread while their client waits.
 *
 * A snapshot that began now would lack such a write, and so would the effects that follow the
 * snapshot. So one that is to be followed by effects first pauses writes until the debts are paid.
 */
#pragma once

#include "base/chain.h"

void debts_register(void);

/* Each does nothing the second time. */
void debts_add(Link *debt);
void debts_remove(Link *debt);
