/* Surveys: asking a server for INFO, which finds the replicas, and shows who follows whom. */
#pragma once

#include "sentinel/model.h"

/* Asks if that is due. */
void survey_tend(Instance *server);
/* Asks now, unless an answer is on its way. */
void survey_hasten(Instance *server);
void survey_take(Instance *server, Str text);

/* Makes the server a replica of `primary`, or with NULL a primary, and disconnects its clients so
 * that they look again. Returns false if it cannot be reached. */
MUST_USE bool survey_assign(Instance *server, const Instance *primary);

/* A server can be known under several addresses, and must never be told to follow itself. */
static inline bool survey_is_same(const Instance *a, const Instance *b) {
    return a == b || (a->id.text[0] && run_id_equal(&a->id, &b->id));
}

/* Whether it last said that it is a replica of that one. */
bool survey_follows(const Instance *server, const Instance *primary);
