/* Commands that wait for keys. A handler that finds nothing to give calls blocking_wait. When one
 * of its keys has become ready it is simply run again, and if it then waits again, it keeps its
 * place in the queues and its timeout. */
#pragma once

#include "base/buf.h"
#include "event/loop.h"
#include "exec/call.h"

/* Acts for a waiter whose command is not to be run again: a module's. Its keys are ready when they
 * are signalled, when they appear as a type that can be waited for, or when a stream grows. The
 * calls are the waiting request's, and last only for the function. */
typedef struct Delegate {
    bool (*offer)(struct Delegate *delegate, Call *call, Str key); /* true if it has answered */
    /* Must answer: with `error`, or if that is NULL, as for a timeout. */
    void (*interrupt)(struct Delegate *delegate, Call *call, const char *error);
    /* The wait is over. Unanswered, it may be amid anything, as the client's closing may. */
    void (*end)(struct Delegate *delegate, bool is_answered);
    bool is_steadfast;      /* CLIENT UNBLOCK cannot end it */
    _Atomic uint64_t ticks; /* of work on any thread, which count as the command's */
} Delegate;

typedef struct {
    size_t first_key, key_count; /* among the arguments */
    ValueType type;              /* a key is ready when it is changed, and is then of this type */
    int64_t timeout_ms;          /* 0 for none; when it passes, the reply is a null array */
    bool wakes_on_loss;          /* also ready when it is deleted or becomes another type */
    /* Optional: the arguments to run it with from now on, as many as before. They are copied. */
    const Str *argv;
    int64_t retry_ms; /* unless 0, its keys count as ready after this long */
    /* Optional, and then the keys are `key_count` of `keys` in `db`, and `type` is unused. */
    Delegate *delegate;
    const Str *keys;
    Db *db;
} Wait;

/* Returns false if the call cannot wait, as in a transaction: the handler must then answer. */
MUST_USE bool blocking_wait(Call *call, Wait wait);

/* For delegates: makes a key ready, and ends a client's wait with what `answer` replies. */
void blocking_signal(Db *db, Key key);
void blocking_answer(Client *client, void (*answer)(Delegate *delegate, Call *call));

/* Whether its command, or its delegate, is trying to answer it just now. */
bool blocking_is_answering(const Client *client);

/* Each has replied with an error when it returns false. */
MUST_USE bool blocking_parse_seconds(Call *call, Str text, int64_t *timeout_ms);
MUST_USE bool blocking_parse_milliseconds(Call *call, Str text, int64_t *timeout_ms);

/* Ends a client's wait as a timeout does, or with an error. Returns whether it was waiting. */
bool blocking_interrupt(Client *client, bool with_error);

/* Ends each wait that `may_go_on` refuses, with the error that it writes. */
void blocking_review(bool (*may_go_on)(const Call *call, Buf *error));

/* Returns whether the client waits for keys. If so, `ticks` count towards its command's time when
 * that has answered. */
bool blocking_defer_ticks(const Client *client, uint64_t ticks);

/* Serves those whose keys became ready while they were paused. */
void blocking_end_pause(void);

void blocking_register(void);
void blocking_start(Loop *loop);
