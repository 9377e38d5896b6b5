/* Glob matching done the plain way: after each token, every length of text that it can end at. */
#pragma once

#include <ctype.h>

#include "base/mem.h"

typedef struct {
    const signed char *at, *end;
    bool nocase;
} GlobModel;

static inline int glob_model_fold(const GlobModel *model, int byte) {
    return model->nocase && byte > 0 ? tolower(byte) : byte;
}

/* Steps over one member of a class, or one literal, and says whether it accepts the byte. */
static inline bool glob_model_member(GlobModel *model, signed char byte, bool in_class) {
    const signed char *first = model->at, *last = first;
    if (*first == '\\' && model->end - first > 1) last = ++first;
    else if (in_class && model->end - first > 2 && first[1] == '-') last += 2;
    model->at = last + 1;
    return glob_model_fold(model, MIN(*first, *last)) <= glob_model_fold(model, byte) &&
           glob_model_fold(model, byte) <= glob_model_fold(model, MAX(*first, *last));
}

static inline bool glob_model_skip(GlobModel *model, char byte) {
    bool is_next = model->at < model->end && *model->at == byte;
    model->at += is_next;
    return is_next;
}

/* The same for any token but a star. */
static inline bool glob_model_token(GlobModel *model, signed char byte) {
    if (glob_model_skip(model, '?')) return true;
    if (!glob_model_skip(model, '[')) return glob_model_member(model, byte, false);
    bool negated = glob_model_skip(model, '^'), listed = false;
    while (model->at < model->end && !glob_model_skip(model, ']'))
        listed |= glob_model_member(model, byte, true);
    return listed != negated;
}

/* For patterns of no more than GLOB_MAX_PARTS parts. */
static inline bool glob_model_match(Str pattern, Str text, bool nocase) {
    if (text.len == 0) return pattern.len == 0 || str_equal(pattern, STR("*"));
    GlobModel model = {(const void *)pattern.ptr, (const void *)(pattern.ptr + pattern.len),
                       nocase};
    bool *ends = mem_zalloc(text.len + 1);
    ends[0] = true;
    while (model.at < model.end) {
        if (glob_model_skip(&model, '*')) {
            for (size_t len = 1; len <= text.len; len++) ends[len] |= ends[len - 1];
            continue;
        }
        for (size_t len = text.len; len > 0; len--) {
            GlobModel trial = model;
            ends[len] = ends[len - 1] && glob_model_token(&trial, (signed char)text.ptr[len - 1]);
        }
        ends[0] = false;
        glob_model_token(&model, 0);
    }
    bool matches = ends[text.len];
    mem_free(ends);
    return matches;
}
