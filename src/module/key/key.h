/* RedisModuleKey: a key that a module has open.
 *
 * A handle keeps the key's name, and looks its record up again whenever a record of that database
 * has come, gone or moved. So it outlasts whatever other handles, commands, expiry and compaction
 * do, and shows what the key holds now. */
#pragma once

#include "module/events/agenda.h"
#include "module/events/keyspace.h"
#include "module/string.h"

/* A position in a sorted set or a stream. Each type's begins with this. */
typedef struct {
    ValueType type;
    Buf text; /* a copy of what it has reached */
} KeyIterator;

struct RedisModuleKey {
    RedisModuleCtx *ctx;
    Db *db;
    Key key;
    RedisModuleString *name;
    Record *record; /* or NULL; good while the database has that stamp */
    uint64_t stamp;
    int mode;
    bool is_adopted, signals_at_close, is_lent;
    Deadline least_deadline; /* a record with an earlier one counts as missing */
    KeyIterator *iterator;   /* owned, or NULL */
    Buf copy;                /* of a short string, for StringDMA to read */
    char *lent_bytes;        /* what StringDMA has given out to be written, or NULL */
    Link lending;
    union {                  /* last, since it is not zeroed */
        char short_copy[48]; /* used instead of `copy` where it is enough */
        Chore closing;       /* once a thread has closed it without the lock */
    };
};

/* For a handle that the server passes to a callback. Neither looks the key up, or signals it. */
void key_init(RedisModuleKey *key, RedisModuleCtx *ctx, Db *db, RedisModuleString *name, int mode);
void key_finish(RedisModuleKey *key);

/* NULL if the key is missing, or `key` is. It lasts until the next change to the store. */
const Record *key_record(const RedisModuleKey *key);

/* None is while the store calls a module in the middle of a change. */
static inline bool key_is_writable(const RedisModuleKey *key) {
    return key->mode & REDISMODULE_WRITE && !keyspace_events_is_intruded();
}

/* Every change is made to an entry from the first, and followed by the second. Nobody is notified,
 * and WATCH and tracking hear when the key is closed. */
Entry key_entry(RedisModuleKey *key);
void key_note_change(const RedisModuleKey *key);

/* The same pair for a collection. */
void key_edit(RedisModuleKey *key, ValueType type, Edit *edit);
void key_commit(const RedisModuleKey *key, Edit *edit);

/* What a function on a collection needs, besides REDISMODULE_READ or REDISMODULE_WRITE. */
enum { KEY_MAY_BE_MISSING = 1 << 2 };

/* Finds the collection. A failure sets errno to EINVAL for no handle, ENOTSUP for the wrong type or
 * EBADF for the wrong mode. */
MUST_USE bool key_view(const RedisModuleKey *key, ValueType type, int needs, Value *value);

/* Between these two, a handle that may see what has expired sees such fields of a hash too. The
 * second takes the first's result. */
bool key_reveal_fields(const RedisModuleKey *key);
void key_hide_fields(bool are_revealed);

/* Replaces the handle's iterator with a zeroed one of that size. */
void *key_begin_iteration(RedisModuleKey *key, ValueType type, size_t size);
/* NULL unless it has one for that type. */
void *key_iterator(const RedisModuleKey *key, ValueType type);
void key_end_iteration(RedisModuleKey *key);

/* The module has been given a pointer through which it may change the value unannounced, until it
 * closes the key. The visitor gets each such handle, and may close only those that it opens. */
void key_note_loan(RedisModuleKey *key);
void key_visit_lent(void (*visit)(RedisModuleKey *key, void *context), void *context);

/* Call when a module goes on after a snapshot may have begun, as when its thread takes the lock:
 * the strings that it is writing directly pass the gate again. */
void key_resume_all(void);
