/* The settings that decide which form a collection takes. They are Redis's, with its defaults,
 * since programs lean on the order of a small collection and on what OBJECT ENCODING says. */
#pragma once

#include "base/core.h"

typedef struct {
    int64_t hash_max_entries, hash_max_value;
    int64_t set_max_integers, set_max_entries, set_max_value;
    int64_t zset_max_entries, zset_max_value;
    int64_t list_max_size;
    int64_t hll_sparse_max_bytes;
    int64_t stream_node_max_entries, stream_node_max_bytes;
    int64_t stream_idmp_duration, stream_idmp_maxsize;
} Forms;

const Forms *forms(void);

/* Gives each its default. */
void forms_register(void);
