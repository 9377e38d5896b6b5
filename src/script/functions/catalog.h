/* Libraries and their functions, by name. New ones are gathered in a catalog of their own, and join
 * the server's all at once or not at all. */
#pragma once

#include "base/chain.h"
#include "script/engine.h"
#include "types/index.h"

/* Every text below is a string of Lua's, and so within the interpreter's bound. */
typedef struct {
    Str name, code;
    Engine *engine;
    int belongings; /* in the registry: an array that keeps its texts and callbacks alive */
    Chain functions;
    size_t function_count;
    Link listed;
    IndexNode by_name;
} Library;

typedef struct {
    Str name;
    Str description; /* `ptr` is NULL if it has none */
    unsigned flags;  /* ScriptFlag */
    int callback;    /* among its library's belongings */
    Library *library;
    Link listed;
    IndexNode by_name;
} Function;

/* A zeroed Catalog is empty and ready. */
typedef struct {
    Chain libraries; /* oldest first */
    Index library_index, function_index;
} Catalog;

Library *catalog_find_library(const Catalog *catalog, Str name);
/* In either case. Of two in one library that differ only in that, the exact one. */
const Function *catalog_find_function(const Catalog *catalog, Str name);

/* Each adds a copy, whatever names are taken. The catalog takes over the library's belongings. */
Library *catalog_add_library(Catalog *catalog, Library library);
void catalog_add_function(Catalog *catalog, Function function);

void catalog_delete(Catalog *catalog, Library *library);
void catalog_clear(Catalog *catalog);

/* Moves all of `incoming` in, unless a name would clash. Then nothing changes, and the cause is
 * written. With `replaces`, libraries give way to those of the same names. */
MUST_USE bool catalog_merge(Catalog *catalog, Catalog *incoming, bool replaces, Buf *error);

/* Whether no function of this library, which is in the catalog, has the name of another's. */
MUST_USE bool catalog_check_library(const Catalog *catalog, const Library *library, Buf *error);

/* Its memory outside the interpreter. */
size_t catalog_bytes(const Catalog *catalog);
