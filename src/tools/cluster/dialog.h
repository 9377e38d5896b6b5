/* The manager's dialogue with the operator. As with redis-cli, all of it is on stdout. */
#pragma once

#include "base/buf.h"
#include "cluster/slot_bits.h"

/* Prints a line. The second returns false, for `return dialog_fail(...)`. */
PRINTF_LIKE(1) void dialog_say(const char *format, ...);
PRINTF_LIKE(1) bool dialog_fail(const char *format, ...);

/* Prints the text, and then the slots as "[0-99],[200]". */
void dialog_say_slots(const char *before, const SlotBits *slots, const char *after);

/* Reads a line, less the space around it. At the end of the input it says so, and fails. */
enum { ANSWER_BYTES = 256 };
MUST_USE bool dialog_ask(const char *prompt, char answer[ANSWER_BYTES]);

typedef enum { CONSENT_GIVEN, CONSENT_REFUSED, CONSENT_UNHEARD } Consent;
Consent dialog_confirm(const char *prompt, bool is_given_already);
