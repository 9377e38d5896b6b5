/* The modes that measure delays. */
#pragma once

#include "tools/cli/options.h"
#include "tools/session.h"

/* Whether the mode is one of these, and goes on until it is stopped. */
bool latency_is_endless(const Options *options);

/* --latency and --latency-history. */
bool latency_run(Session *session, const Options *options);
/* --latency-dist. */
bool latency_run_spectrum(Session *session, const Options *options);
/* --intrinsic-latency. */
bool latency_run_intrinsic(const Options *options);
