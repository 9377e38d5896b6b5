/* The ledger's file, and the mutex on its page. */
#include "persist/ledger/book.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>

#include "base/file.h"
#include "base/log.h"
#include "persist/aof/settings.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static Page page;

/* Neither setting can change, and the first call comes before any thread's. */
const char *book_path(void) {
    static char path[PATH_MAX];
    if (!path[0]) snprintf(path, sizeof path, "%s.%s.ledger", aof_folder(), aof_name());
    return path;
}

Page *book_open(void) {
    pthread_mutex_lock(&mutex);
    return &page;
}

void book_close(void) { pthread_mutex_unlock(&mutex); }

int book_commit(void) {
    Buf text = {0};
    page_format(&page, &text);
    int cause = file_replace(book_path(), buf_str(&text)) ? 0 : errno;
    if (cause) log_warning("Cannot write %s: %s", book_path(), strerror(cause));
    buf_free(&text);
    book_close();
    return cause;
}

BookResult book_read(void) {
    Buf text = {0};
    page = (Page){0};
    BookResult result = BOOK_READ;
    if (!file_read(book_path(), PAGE_MAX_BYTES, &text) && errno != EFBIG) {
        result = errno == ENOENT ? BOOK_MISSING : BOOK_UNREADABLE;
    } else if (!page_parse(&page, buf_cstr(&text))) {
        log_warning("%s is damaged, so the files are taken as if Redis had left them", book_path());
        result = BOOK_MISSING;
    }
    int cause = errno;
    buf_free(&text);
    errno = cause;
    return result;
}
