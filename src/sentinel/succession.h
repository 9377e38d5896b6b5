/* A failover, as its leader runs it: be elected, choose a replica, promote it, repoint the rest. */
#pragma once

#include "sentinel/model.h"

/* Begins one if the primary is objectively down, and takes a running one as far as it can go. It
 * may free any server's instance. */
void succession_tend(Service *service);

/* A forced one needs no agreement. There must be none running. */
void succession_begin(Service *service, bool is_forced);

/* The replica that would be promoted now, or NULL. */
Instance *succession_choose(const Service *service);
