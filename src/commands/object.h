/* What OBJECT says of a key. */
#pragma once

#include "store/record.h"

/* The name of the form that Redis would have chosen. */
const char *object_encoding(const Record *record);
