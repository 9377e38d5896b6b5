/* Turns a library's code into its functions, in the interpreter that all libraries share. */
#pragma once

#include "script/functions/catalog.h"

typedef struct {
    Catalog *into;
    const Catalog *rivals; /* optional: more libraries whose names it must not have */
    /* It was accepted once, so it is not refused now for a slow machine or a full interpreter. */
    bool is_reloaded;
} Loading;

/* A failure writes the cause, and adds nothing. */
MUST_USE bool loader_load(Loading loading, Str code, Buf *error);

/* The interpreter's memory. It is made when it is first needed. */
size_t loader_engine_bytes(void);
