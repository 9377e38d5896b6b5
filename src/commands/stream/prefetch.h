/* What each kind of stream command loads ahead of its turn, for the rows of the command table. */
#pragma once

#include "types/value.h"

#define PREFETCH(kind) .prefetch = prefetch_stream_##kind, .prefetch_type = TYPE_STREAM

/* Only the stream's own structure, and its last entry too. */
bool prefetch_stream_head(Prefetch *prefetch, const Str *argv, size_t argc);
bool prefetch_stream_end(Prefetch *prefetch, const Str *argv, size_t argc);
/* COMMAND key id */
bool prefetch_stream_entry(Prefetch *prefetch, const Str *argv, size_t argc);
/* COMMAND SUBCOMMAND key group */
bool prefetch_stream_group(Prefetch *prefetch, const Str *argv, size_t argc);
/* COMMAND key group ... id */
bool prefetch_stream_pending(Prefetch *prefetch, const Str *argv, size_t argc);
/* COMMAND key group consumer min-idle-time id */
bool prefetch_stream_claim(Prefetch *prefetch, const Str *argv, size_t argc);
