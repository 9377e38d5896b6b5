/* What every part of the agent may do: read the clock, log, and note that something has changed. */
#include <stdio.h>

#include "cluster/agent/private.h"

void agent_log(Agent *agent, LogLevel level, const char *format, ...) {
    char message[LOG_MAX_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    HOST(agent, log, level, message);
}

NodeId agent_random_id(Agent *agent) {
    NodeId id;
    for (size_t at = 0; at < NODE_ID_LEN; at += 8)
        snprintf(id.text + at, 9, "%08" PRIx32, (uint32_t)HOST(agent, random));
    return id;
}

void agent_changed(Agent *agent) { agent->saving.is_due = agent->needs_verdict = true; }

void agent_claims_changed(Agent *agent) {
    agent_changed(agent);
    agent->saving.has_claims_unwritten = agent->has_news = true;
}

void agent_enter(Agent *agent) { agent->now_ms = HOST(agent, now_ms); }
