/* `sentinel rename-command`: what a service's servers call the commands that are sent to them. */
#pragma once

#include "sentinel/model.h"

/* An alias that equals the command's name is removed. */
void aliases_set(Service *service, Str from, Str to);
Str aliases_apply(const Service *service, Str name);
void aliases_clear(Service *service);
