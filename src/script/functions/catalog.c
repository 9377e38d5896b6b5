/* Libraries' names are told apart by case, and functions' are not. */
#include "script/functions/catalog.h"

#include "base/hash.h"
#include "base/mem.h"

enum { HASHED_NAME_MAX = 256 };

/* ---- Finding ---- */

/* The bit that is set here is the one that tells the cases of a letter apart. */
static uint64_t hash_name(Str name) {
    char folded[HASHED_NAME_MAX];
    size_t len = MIN(name.len, sizeof folded);
    for (size_t i = 0; i < len; i++) folded[i] = (char)(name.ptr[i] | 0x20);
    return hash_bytes((Str){folded, len});
}

static bool is_called(const Function *function, Str name) {
    return function->name.len == name.len &&
           strncasecmp(function->name.ptr, name.ptr, name.len) == 0;
}

Library *catalog_find_library(const Catalog *catalog, Str name) {
    IndexNode *node = index_first(&catalog->library_index, hash_bytes(name));
    while (node && !str_equal(CONTAINER_OF(node, Library, by_name)->name, name)) node = node->next;
    return node ? CONTAINER_OF(node, Library, by_name) : NULL;
}

const Function *catalog_find_function(const Catalog *catalog, Str name) {
    const Function *alike = NULL;
    for (IndexNode *node = index_first(&catalog->function_index, hash_name(name)); node;
         node = node->next) {
        const Function *function = CONTAINER_OF(node, Function, by_name);
        if (str_equal(function->name, name)) return function;
        if (is_called(function, name)) alike = function;
    }
    return alike;
}

/* ---- Adding and deleting ---- */

static void enter(Catalog *catalog, Library *library) {
    chain_append(&catalog->libraries, &library->listed);
    index_add(&catalog->library_index, &library->by_name, hash_bytes(library->name));
    CHAIN_EACH (Function, function, &library->functions, listed)
        index_add(&catalog->function_index, &function->by_name, hash_name(function->name));
}

static void withdraw(Catalog *catalog, Library *library) {
    chain_remove(&catalog->libraries, &library->listed);
    index_remove(&catalog->library_index, &library->by_name);
    CHAIN_EACH (Function, function, &library->functions, listed)
        index_remove(&catalog->function_index, &function->by_name);
}

Library *catalog_add_library(Catalog *catalog, Library library) {
    Library *copy = mem_alloc(sizeof *copy);
    *copy = library;
    enter(catalog, copy);
    return copy;
}

void catalog_add_function(Catalog *catalog, Function function) {
    Function *copy = mem_alloc(sizeof *copy);
    *copy = function;
    chain_append(&copy->library->functions, &copy->listed);
    copy->library->function_count++;
    index_add(&catalog->function_index, &copy->by_name, hash_name(copy->name));
}

void catalog_delete(Catalog *catalog, Library *library) {
    withdraw(catalog, library);
    CHAIN_EACH (Function, function, &library->functions, listed) mem_free(function);
    luaL_unref(engine_lua(library->engine), LUA_REGISTRYINDEX, library->belongings);
    engine_collect_soon(library->engine);
    mem_free(library);
}

void catalog_clear(Catalog *catalog) {
    CHAIN_EACH (Library, library, &catalog->libraries, listed) catalog_delete(catalog, library);
}

/* ---- Clashes ---- */

/* The libraries that have a namesake in `replacements` are as good as gone. */
static bool check_functions(const Catalog *catalog, const Library *library,
                            const Catalog *replacements, Buf *error) {
    CHAIN_EACH (Function, function, &library->functions, listed) {
        for (IndexNode *node = index_first(&catalog->function_index, function->by_name.hash); node;
             node = node->next) {
            const Function *other = CONTAINER_OF(node, Function, by_name);
            if (other->library == library || !is_called(other, function->name) ||
                catalog_find_library(replacements, other->library->name))
                continue;
            buf_printf(error, "Function %.*s already exists", STR_ARG(function->name));
            return false;
        }
    }
    return true;
}

bool catalog_check_library(const Catalog *catalog, const Library *library, Buf *error) {
    return check_functions(catalog, library, &(Catalog){0}, error);
}

bool catalog_merge(Catalog *catalog, Catalog *incoming, bool replaces, Buf *error) {
    CHAIN_EACH (Library, library, &incoming->libraries, listed) {
        if (replaces || !catalog_find_library(catalog, library->name)) continue;
        buf_printf(error, "Library %.*s already exists", STR_ARG(library->name));
        return false;
    }
    CHAIN_EACH (Library, library, &incoming->libraries, listed)
        if (!check_functions(catalog, library, incoming, error)) return false;

    CHAIN_EACH (Library, library, &incoming->libraries, listed) {
        Library *old = catalog_find_library(catalog, library->name);
        if (old) catalog_delete(catalog, old);
        withdraw(incoming, library);
        enter(catalog, library);
    }
    return true;
}

size_t catalog_bytes(const Catalog *catalog) {
    const Index *libraries = &catalog->library_index, *functions = &catalog->function_index;
    return libraries->count * sizeof(Library) + functions->count * sizeof(Function) +
           mem_size(libraries->buckets) + mem_size(functions->buckets);
}
