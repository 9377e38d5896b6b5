/* The commands and ACL categories that Redis 8 or Valkey has and Shrike may lack. Their users'
 * rules name them, and must load. A name that nobody has is still refused: it is a slip, and a slip
 * in a rule that forbids would leave the command allowed. */
#pragma once

#include "base/str.h"

/* Takes "cluster" or "cluster|info", in either case. */
bool acl_is_absent_command(Str name);
bool acl_is_absent_category(Str name);
