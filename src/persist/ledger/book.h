/* The ledger's one page, in memory and in its file. The loop shares it with the helper threads of
 * the snapshot and the rewrite, so it is used only between book_open and one of the two ends. */
#pragma once

#include "persist/ledger/page.h"

/* In the working directory. */
const char *book_path(void);

Page *book_open(void);
void book_close(void);
/* Writes the page, and closes the book. Returns 0 or an errno, which it has logged. Blocks. */
int book_commit(void);

typedef enum {
    BOOK_READ,
    BOOK_MISSING /* or damaged */,
    BOOK_UNREADABLE /* see errno */
} BookResult;

/* Replaces the open book's page with the file's, or else with a blank one. Blocks. */
BookResult book_read(void);
