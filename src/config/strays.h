/* Lines of the configuration that name no setting. Modules are loaded once all of it has been read,
 * so such a line waits for a module to claim it, and is an error only if none does. */
#pragma once

#include "config/directive.h"
#include "config/registry.h"

/* `error` names the line already. Fails if there are too many. */
MUST_USE bool strays_add(const Str *words, size_t count, DirectiveOrigin origin, Buf *error);

/* Takes the lines that name the setting, and gives the last one's value, and the words with which
 * a complaint about it begins. Returns false if there are none. */
bool strays_claim(SettingEntry *entry, Buf *value, Buf *place);

/* Fails with a complaint about the first, if any is left. */
MUST_USE bool strays_check(Buf *error);

/* Takes out a module's setting. Its lines would stop the next start, so CONFIG REWRITE drops those
 * for which strays_was_retired holds. */
void strays_retire(const Setting *row);
bool strays_was_retired(Str name);
