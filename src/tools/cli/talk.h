/* A conversation with a server: it runs commands, prints their replies, and keeps track of what
 * they have made of the connection, so that it can show that, and restore it on a new one. */
#pragma once

#include "tools/cli/ldb.h"
#include "tools/cli/options.h"
#include "tools/cli/subscriptions.h"
#include "tools/session.h"

/* What ends with a connection. */
typedef struct {
    bool is_greeted; /* so the target's user, protocol and database are in force */
    bool is_in_transaction, is_watching, is_monitoring;
    DebugMode debug_mode; /* for the next script */
    bool is_debugging;
    Subscriptions subscriptions;
} Standing;

typedef struct {
    const Options *options;
    bool is_interactive; /* a person is there, to whom Ctrl-C gives the prompt back */
    bool tells_of_redirects, stops_at_error;

    Target target;              /* where the next connection goes, and what it says first */
    Session *session;           /* or NULL */
    bool has_failed_to_connect; /* at the last try */
    Standing standing;

    /* Private. */
    Buf user, password, name;
    bool has_lost_guard;                   /* MULTI, WATCH or SCRIPT DEBUG, with the connection */
    size_t queued_count, queued_select_at; /* in the transaction */
    int64_t queued_database;               /* of its last SELECT, or negative */
} Talk;

Talk talk_begin(const Options *options);
void talk_end(Talk *talk);

/* Does nothing if it is connected. Complains if it fails. */
bool talk_connect(Talk *talk);
void talk_disconnect(Talk *talk);

typedef enum {
    TALK_DONE,
    TALK_REFUSED, /* with an error reply, or a complaint */
    TALK_BROKEN,  /* the connection or stdout has failed, or the user has interrupted */
} TalkResult;

/* Runs a command that many times, or if negative for ever, and connects first if need be. A command
 * that may have run is never sent again. MONITOR goes on until it is broken. */
TalkResult talk_run(Talk *talk, const Str *argv, size_t argc, int64_t times);

/* Begins to debug the script of an EVAL. Returns false if that is refused. */
bool talk_debug(Talk *talk, const Phrase *eval, bool is_in_sync);

/* Between commands: whether a message, a push or the connection's end has come. */
bool talk_has_news(void *talk);
/* Prints those that have. */
TalkResult talk_take_news(Talk *talk);
/* Prints all that comes, for as long as it is subscribed or monitoring. */
TalkResult talk_listen(Talk *talk);
