/* A connection is made when a command needs one. The target always holds what a new connection must
 * say to be like the last: AUTH, HELLO and SELECT update it as they succeed. */
#include "tools/cli/talk.h"

#include <inttypes.h>

#include "base/number.h"
#include "tools/cli/print.h"

enum { MAX_REDIRECTS = 16 };

typedef struct {
    const Str *argv;
    size_t argc;
} Request;

/* `subcommand` may be NULL for any. */
static bool is_command(Request request, const char *name, const char *subcommand) {
    return str_is(request.argv[0], name) &&
           (!subcommand || (request.argc > 1 && str_is(request.argv[1], subcommand)));
}

static const char *keep(Buf *copy, Str text) {
    copy->len = 0;
    buf_append(copy, text);
    return buf_cstr(copy);
}

/* ---- The connection ---- */

Talk talk_begin(const Options *options) {
    Talk talk = {.options = options, .target = options->target};
    if (options->client_name) keep(&talk.name, str_from(options->client_name));
    return talk;
}

void talk_disconnect(Talk *talk) {
    session_close(talk->session);
    talk->session = NULL;
    talk->standing = (Standing){0};
}

void talk_end(Talk *talk) {
    talk_disconnect(talk);
    buf_free(&talk->user);
    buf_free(&talk->password);
    buf_free(&talk->name);
}

/* A server that wants a name but refuses this one can still be used. */
static bool give_name(Talk *talk) {
    if (talk->name.len == 0) return true;
    const Response *reply =
        SESSION_CALL(talk->session, STR("CLIENT"), STR("SETNAME"), buf_str(&talk->name));
    return print_unless(RESPONSE_STATUS, reply, talk->session, "CLIENT SETNAME") || reply;
}

typedef enum { GREETING_DONE, GREETING_FAILED, GREETING_NEEDS_NO_PASSWORD } Greeting;

/* A script must not go on as another user or in another database than it has asked for. After
 * NOAUTH it may, since nothing works until its own AUTH, which begins anew. */
static Greeting greet(Talk *talk) {
    Buf error = {0};
    Greeting result = GREETING_DONE;
    talk->session = session_connect(&talk->target, &error);
    talk->standing.is_greeted = talk->session && session_greet(talk->session, &error);
    if (!talk->standing.is_greeted) {
        const char *text = buf_cstr(&error);
        if (!tool_is_interrupted()) tool_complain("%s", text);
        bool is_open = talk->session && session_state(talk->session) == SESSION_FINE;
        if (is_open && talk->target.password && strstr(text, "without any password configured"))
            result = GREETING_NEEDS_NO_PASSWORD;
        else if (!is_open || !(talk->is_interactive || strstr(text, "NOAUTH")))
            result = GREETING_FAILED;
    }
    buf_free(&error);
    return result;
}

bool talk_connect(Talk *talk) {
    if (talk->session) return true;
    Greeting greeting = greet(talk);
    if (greeting == GREETING_NEEDS_NO_PASSWORD) {
        talk_disconnect(talk);
        talk->target.password = NULL;
        greeting = greet(talk);
    }
    talk->has_failed_to_connect = greeting != GREETING_DONE || !give_name(talk);
    if (talk->has_failed_to_connect) {
        talk_disconnect(talk);
        return false;
    }
    if (talk->options->is_verbose) tool_complain("connected to %s", session_name(talk->session));
    return true;
}

/* The commands that follow may count on what ends with the connection. */
static void lose_connection(Talk *talk) {
    const Standing *standing = &talk->standing;
    talk->has_lost_guard = standing->is_in_transaction || standing->is_watching ||
                           (standing->debug_mode && !standing->is_debugging);
    talk_disconnect(talk);
}

static TalkResult break_off(Talk *talk) {
    print_loss(talk->session);
    lose_connection(talk);
    return TALK_BROKEN;
}

static bool is_lost(const Talk *talk) {
    return talk->session && session_state(talk->session) == SESSION_LOST;
}

static bool is_listening(const Talk *talk) {
    return talk->standing.is_monitoring || subscriptions_exist(&talk->standing.subscriptions);
}

/* ---- What comes unasked ---- */

/* Returns false if it is the reply to a command instead. */
static bool show_if_unasked(Talk *talk, const Response *reply, bool awaits_confirmation) {
    bool is_push = reply->type == RESPONSE_PUSH;
    bool may_be_message =
        is_push || (talk->target.protocol != 3 && (awaits_confirmation || is_listening(talk)));
    bool is_message =
        may_be_message && subscriptions_note(&talk->standing.subscriptions, reply).len > 0;
    if (is_message || (is_push && talk->options->shows_pushes))
        print_reply(reply, &talk->options->style);
    return is_message || is_push;
}

static void show_news(Talk *talk, const Response *reply) {
    if (!show_if_unasked(talk, reply, false)) print_reply(reply, &talk->options->style);
}

bool talk_has_news(void *context) {
    const Talk *talk = context;
    return talk->session && session_has_news(talk->session);
}

/* The end of an idle connection is no failure: the next command makes another. */
TalkResult talk_take_news(Talk *talk) {
    if (!talk->session) return TALK_DONE;
    for (const Response *reply; (reply = session_poll(talk->session));) show_news(talk, reply);
    if (is_lost(talk)) {
        if (is_listening(talk)) return break_off(talk);
        if (talk->options->is_verbose) print_loss(talk->session);
        lose_connection(talk);
    }
    return print_flush() ? TALK_DONE : TALK_BROKEN;
}

TalkResult talk_listen(Talk *talk) {
    while (is_listening(talk)) {
        const Response *reply = session_next(talk->session);
        if (!reply) return break_off(talk);
        show_news(talk, reply);
        if (talk_take_news(talk) == TALK_BROKEN) return TALK_BROKEN;
    }
    return TALK_DONE;
}

/* ---- What commands make of the connection ---- */

static void note_login(Talk *talk, const Str *user, Str password) {
    talk->target.user = user ? keep(&talk->user, *user) : NULL;
    talk->target.password = keep(&talk->password, password);
    if (!talk->standing.is_greeted) talk_disconnect(talk);
}

static void note_hello(Talk *talk, Request request) {
    const Str *argv = request.argv;
    if (request.argc > 1) talk->target.protocol = str_is(argv[1], "3") ? 3 : 2;
    for (size_t i = 2; i + 1 < request.argc; i += 2) {
        if (str_is(argv[i], "setname")) keep(&talk->name, argv[i + 1]);
        else if (str_is(argv[i], "auth") && ++i + 1 < request.argc)
            note_login(talk, &argv[i], argv[i + 1]);
    }
}

static void note_reset(Talk *talk) {
    talk->standing = (Standing){.is_greeted = true};
    talk->target.user = talk->target.password = NULL;
    talk->target.database = 0;
    talk->target.protocol = 2;
    talk->name.len = 0;
}

/* A refused EXEC ends the transaction too. */
static void note_in_transaction(Talk *talk, Request request, const Response *reply) {
    bool is_exec = is_command(request, "exec", NULL), is_done = reply->type != RESPONSE_ERROR;
    if (is_exec || (is_done && is_command(request, "discard", NULL)))
        talk->standing.is_in_transaction = talk->standing.is_watching = false;
    if (is_exec && reply->count > 0 && talk->queued_database >= 0) {
        const Response *outcome = response_item(reply, talk->queued_select_at);
        if (outcome && outcome->type != RESPONSE_ERROR)
            talk->target.database = talk->queued_database;
    }
    if (!is_done) return;
    if (is_command(request, "select", NULL) && request.argc == 2 &&
        number_parse(request.argv[1], &talk->queued_database))
        talk->queued_select_at = talk->queued_count;
    talk->queued_count++;
}

static void note_success(Talk *talk, Request request) {
    Standing *standing = &talk->standing;
    const Str *argv = request.argv;
    Str last = argv[request.argc - 1];
    int64_t database;
    if (is_command(request, "select", NULL) && number_parse(last, &database)) {
        talk->target.database = database;
        standing->is_greeted = true;
    } else if (is_command(request, "multi", NULL)) {
        standing->is_in_transaction = true;
        talk->queued_count = 0;
        talk->queued_database = -1;
    } else if (is_command(request, "auth", NULL)) {
        note_login(talk, request.argc > 2 ? &argv[1] : NULL, last);
    } else if (is_command(request, "hello", NULL)) note_hello(talk, request);
    else if (is_command(request, "client", "setname")) keep(&talk->name, last);
    else if (is_command(request, "watch", NULL)) standing->is_watching = true;
    else if (is_command(request, "unwatch", NULL)) standing->is_watching = false;
    else if (is_command(request, "monitor", NULL)) standing->is_monitoring = true;
    else if (is_command(request, "script", "debug")) standing->debug_mode = ldb_mode_named(last);
}

static void note(Talk *talk, Request request, const Response *reply) {
    bool is_done = reply->type != RESPONSE_ERROR;
    if (is_done && is_command(request, "reset", NULL)) note_reset(talk);
    else if (is_done && is_command(request, "quit", NULL)) talk_disconnect(talk);
    else if (talk->standing.is_in_transaction) note_in_transaction(talk, request, reply);
    else if (is_done) note_success(talk, request);
}

/* ---- Running a command ---- */

static bool is_answered_by_page(Request request) {
    static const char *const commands[][2] = {
        {"info"},
        {"lolwut"},
        {"client", "list"},
        {"client", "info"},
        {"cluster", "nodes"},
        {"cluster", "info"},
        {"memory", "doctor"},
        {"memory", "malloc-stats"},
        {"latency", "doctor"},
        {"latency", "graph"},
        {"debug", "htstats"},
        {"debug", "htstats-key"},
        {"debug", "client-eviction"},
        {"proxy", "info"},
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (is_command(request, commands[i][0], commands[i][1])) return true;
    return false;
}

static TalkResult show(Talk *talk, Request request, const Response *reply) {
    bool is_error = reply->type == RESPONSE_ERROR;
    Buf text = {0};
    if (is_error && talk->stops_at_error) print_refusal(reply);
    else if (is_answered_by_page(request)) format_page(&text, reply, &talk->options->style);
    else format_reply(&text, reply, &talk->options->style);
    print_text(&text);
    return is_error ? TALK_REFUSED : TALK_DONE;
}

/* Waits for the reply, and prints what comes before it. `*reply` is NULL if confirmations of
 * subscriptions were the whole answer. */
static bool await_reply(Talk *talk, Request request, const Response **reply) {
    size_t owed = subscriptions_owed(&talk->standing.subscriptions, request.argv, request.argc);
    while ((*reply = session_next(talk->session))) {
        if (!show_if_unasked(talk, *reply, owed > 0)) return true;
        Str kind = (*reply)->count > 0 ? (*reply)[1].text : STR("");
        bool confirms = owed > 0 && kind.len == request.argv[0].len &&
                        strncasecmp(kind.ptr, request.argv[0].ptr, kind.len) == 0;
        if (confirms && --owed == 0) {
            *reply = NULL;
            return true;
        }
        print_flush();
    }
    return false;
}

/* If the reply is "MOVED 3999 host:6381" or the like with ASK, points the target there. A
 * transaction cannot follow, since its MULTI and WATCH would stay behind. */
static bool take_redirect(Talk *talk, const Response *reply, bool *is_asking) {
    if (!reply || reply->type != RESPONSE_ERROR || !talk->options->follows_redirects ||
        talk->standing.is_in_transaction || talk->standing.is_watching)
        return false;
    Phrase words = phrase_split(reply->text);
    int64_t slot;
    *is_asking = words.argc == 3 && str_is(words.argv[0], "ask");
    bool moves = words.argc == 3 && (*is_asking || str_is(words.argv[0], "moved")) &&
                 number_parse(words.argv[1], &slot) && target_move_to(&talk->target, words.argv[2]);
    phrase_free(&words);
    if (moves && talk->tells_of_redirects) {
        Buf text = {0};
        buf_printf(&text, "-> Redirected to slot [%" PRId64 "] located at ", slot);
        format_harmless(&text, str_from(talk->target.host));
        buf_printf(&text, ":%" PRId64 "\n", talk->target.port);
        print_text(&text);
    }
    return moves;
}

/* SHUTDOWN succeeds by closing the connection. */
static TalkResult miss_reply(Talk *talk, Request request) {
    if (!is_command(request, "shutdown", NULL) || !is_lost(talk)) return break_off(talk);
    talk_disconnect(talk);
    return TALK_DONE;
}

/* While a script is being debugged, each command is answered with lines. After the last of them
 * comes the script's own reply. */
static TalkResult debug(Talk *talk, Request request) {
    const Response *reply = session_call(talk->session, request.argv, request.argc);
    bool has_lines = reply && reply->type == RESPONSE_ARRAY;
    talk->standing.is_debugging = has_lines && ldb_print_lines(reply);
    if (talk->standing.is_debugging) return TALK_DONE;
    if (has_lines) reply = session_next(talk->session);
    if (!reply) return break_off(talk);
    TalkResult result = show(talk, request, reply);
    if (has_lines) {
        ldb_print_farewell(talk->standing.debug_mode);
        talk_disconnect(talk);
    }
    return result;
}

static TalkResult exchange(Talk *talk, Request request) {
    const Response *reply;
    bool is_asking = false;
    for (int redirects = 0;; redirects++) {
        if (!talk_connect(talk)) return TALK_BROKEN;
        if (is_asking && !SESSION_CALL(talk->session, STR("ASKING"))) return break_off(talk);
        session_send(talk->session, request.argv, request.argc);
        if (!await_reply(talk, request, &reply)) return miss_reply(talk, request);
        if (redirects == MAX_REDIRECTS || !take_redirect(talk, reply, &is_asking)) break;
        talk_disconnect(talk);
    }
    if (!reply) return TALK_DONE;
    TalkResult result = show(talk, request, reply);
    note(talk, request, reply);
    return result;
}

/* The rest of a transaction must not run on its own, even if it was pasted all at once. */
static TalkResult withhold(Talk *talk, Request request) {
    bool gives_up = is_command(request, "discard", NULL);
    if (gives_up || is_command(request, "exec", NULL)) talk->has_lost_guard = false;
    if (gives_up) return TALK_DONE;
    tool_complain("not sent: MULTI, WATCH or SCRIPT DEBUG has ended with the connection%s",
                  talk->has_lost_guard ? ". DISCARD begins afresh" : "");
    return TALK_BROKEN;
}

static TalkResult run_once(Talk *talk, Request request) {
    if (is_command(request, "sync", NULL) || is_command(request, "psync", NULL)) {
        tool_complain("use --rdb or --replica to sync");
        return TALK_REFUSED;
    }
    /* Finds out whether the connection has ended since the last command, while that does no harm.
     */
    if (talk->session) loop_run_once(tool_loop(), LOOP_FILES);
    if (talk_take_news(talk) == TALK_BROKEN) return TALK_BROKEN;
    if (talk->has_lost_guard) return withhold(talk, request);

    const Standing *standing = &talk->standing;
    bool debugs = standing->is_debugging ||
                  (standing->debug_mode && !standing->is_in_transaction &&
                   (is_command(request, "eval", NULL) || is_command(request, "eval_ro", NULL)));
    TalkResult result = debugs ? debug(talk, request) : exchange(talk, request);
    if (!print_flush()) return TALK_BROKEN;
    return standing->is_monitoring ? talk_listen(talk) : result;
}

TalkResult talk_run(Talk *talk, const Str *argv, size_t argc, int64_t times) {
    int64_t pause_ms = options_interval_ms(talk->options, 0);
    TalkResult worst = TALK_DONE;
    for (int64_t done = 0; done != times; done++) {
        if (done > 0 && (pause_ms > 0 ? !tool_sleep(pause_ms) : tool_is_interrupted()))
            return TALK_BROKEN;
        TalkResult result = run_once(talk, (Request){argv, argc});
        worst = MAX(worst, result);
        if (result == TALK_BROKEN || (result == TALK_REFUSED && talk->stops_at_error)) break;
    }
    return worst;
}

bool talk_debug(Talk *talk, const Phrase *eval, bool is_in_sync) {
    if (!talk_connect(talk)) return false;
    Str mode = is_in_sync ? STR("SYNC") : STR("YES");
    const Response *reply = SESSION_CALL(talk->session, STR("SCRIPT"), STR("DEBUG"), mode);
    if (!print_unless(RESPONSE_STATUS, reply, talk->session, "SCRIPT DEBUG")) return false;
    talk->standing.debug_mode = ldb_mode_named(mode);
    ldb_print_greeting();
    return debug(talk, (Request){eval->argv, eval->argc}) == TALK_DONE;
}
