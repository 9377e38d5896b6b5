/* What a client may make the server hold: the limits on its input, on its output, and on all
 * clients' buffers together. A client past one of them is closed. */
#pragma once

#include "exec/client.h"

void limits_register(void);

size_t limits_max_bulk_len(void);
/* For replaying what an earlier, higher limit let through. Then only the machine's memory bounds
 * it. */
void limits_lift_bulk_len(bool lifted);

/* In one request, or 0 if there is no limit. */
uint32_t limits_max_arguments(const Client *client);

/* Call when a client is left holding input, or commands that are queued or waiting. */
void limits_check_input(Client *client);

/* Call before its output grows by `extra` bytes, and now and then. Returns false if it closed the
 * client, and may pause it. */
bool limits_check_output(Client *client, size_t extra);

/* Call as one of its shares grows. Returns false if it is closed, and then nothing more may be
 * taken on its behalf. */
MUST_USE bool limits_check_total(Client *client);
/* maxmemory-clients in bytes, or 0 if there is no limit. */
size_t limits_max_total_bytes(void);

/* Call when its output has shrunk: lets a paused client go on if it may. */
void limits_review_pause(Client *client);

/* 0 is no limit. */
typedef struct {
    int64_t hard_bytes, soft_bytes, soft_seconds;
} OutputLimit;

/* What a replica has yet to be sent is not in its output, so replication applies this itself, and
 * says when it has closed one. */
OutputLimit limits_of_replicas(void);
void limits_count_output_closure(void);
