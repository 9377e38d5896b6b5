/* What the rows of the sorted-set commands share. */
#pragma once

#define ZSET_GROUP "sorted-set"

/* Ends a row that has a way to prefetch. */
#define ZSET_PREFETCH(function) .prefetch = (function), .prefetch_type = TYPE_ZSET
