/* Lines for the operator, and questions. */
#include "tools/cluster/dialog.h"

#include <ctype.h>
#include <stdio.h>

#include "base/words.h"
#include "tools/progress.h"
#include "tools/tool.h"

static void say(const char *format, va_list arguments) {
    Buf line = {0};
    buf_vprintf(&line, format, arguments);
    progress_hide();
    puts(tool_printable(&line));
    fflush(stdout);
    buf_free(&line);
}

void dialog_say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

bool dialog_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    return false;
}

void dialog_say_slots(const char *before, const SlotBits *slots, const char *after) {
    Buf list = {0};
    for (SlotRun run = SLOT_RUNS; slot_bits_next_run(slots, &run);) {
        buf_printf(&list, "%s[%d", list.len ? "," : "", run.first);
        if (run.last > run.first) buf_printf(&list, "-%d", run.last);
        buf_append_char(&list, ']');
    }
    dialog_say("%s%s%s", before, buf_cstr(&list), after);
    buf_free(&list);
}

bool dialog_ask(const char *prompt, char answer[ANSWER_BYTES]) {
    fputs(prompt, stdout);
    fflush(stdout);
    if (!fgets(answer, ANSWER_BYTES, stdin))
        return dialog_fail("\n*** The input has ended with no answer.");
    Str word = words_skip_space(str_from(answer));
    while (word.len && isspace((unsigned char)word.ptr[word.len - 1])) word.len--;
    memmove(answer, word.ptr, word.len);
    answer[word.len] = '\0';
    return true;
}

Consent dialog_confirm(const char *prompt, bool is_given_already) {
    char answer[ANSWER_BYTES];
    if (is_given_already) return CONSENT_GIVEN;
    if (!dialog_ask(prompt, answer)) return CONSENT_UNHEARD;
    return str_is(str_from(answer), "yes") ? CONSENT_GIVEN : CONSENT_REFUSED;
}
