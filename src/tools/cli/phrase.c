/* The quoting is that of base/words.h. */
#include "tools/cli/phrase.h"

#include "base/number.h"
#include "base/words.h"

void phrase_add(Phrase *phrase, Str word) {
    buf_append(&phrase->words, (Str){(const char *)&word, sizeof word});
    phrase->argv = (Str *)phrase->words.ptr;
    phrase->argc++;
}

Phrase phrase_split(Str text) {
    Phrase phrase = {0};
    char *room = buf_reserve(&phrase.room, text.len + 1);
    WordsResult result;
    for (Str word; (result = words_next(&text, room, &word)) == WORDS_FOUND; room += word.len)
        phrase_add(&phrase, word);
    phrase.is_unbalanced = result == WORDS_UNBALANCED;
    if (phrase.is_unbalanced) phrase_add(&phrase, words_skip_space(text));
    return phrase;
}

void phrase_free(Phrase *phrase) {
    buf_free(&phrase->words);
    buf_free(&phrase->room);
    *phrase = (Phrase){0};
}

size_t phrase_prefix_len(const Phrase *phrase) {
    return phrase->argc > 1 && number_parse(phrase->argv[0], &(int64_t){0});
}

bool phrase_unquote(Buf *out, Str text) {
    Phrase phrase = phrase_split(text);
    bool is_one_word = phrase.argc == 1 && !phrase.is_unbalanced;
    if (is_one_word) buf_append(out, phrase.argv[0]);
    phrase_free(&phrase);
    return is_one_word;
}
