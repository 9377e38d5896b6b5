/* The actions that send one command to every node: call and set-timeout. */
#include "base/mem.h"
#include "tools/cli/format.h"
#include "tools/cluster/request.h"

static bool call_on(Member *member, const Str *argv, size_t argc) {
    const Response *reply = session_call(member->session, argv, argc);
    if (!reply) return fleet_accept(member, reply);
    Buf text = {0};
    format_reply(&text, reply, &(Style){FORMAT_RAW, "\n", ""});
    dialog_say("%s: %s", member->name, tool_printable(&text));
    buf_free(&text);
    return reply->type != RESPONSE_ERROR;
}

bool manager_call(Fleet *fleet, const Request *request) {
    Str *argv = mem_resize_array(NULL, request->word_count, sizeof *argv);
    Buf command = {0};
    for (size_t i = 0; i < request->word_count; i++) {
        argv[i] = str_from(request->words[i]);
        buf_printf(&command, " %s", request->words[i]);
    }
    dialog_say(">>> Calling%s", buf_cstr(&command));
    buf_free(&command);
    bool ok = fleet->unreachable_count == 0;
    MEMBERS_EACH (member, fleet)
        if (!(member->is_primary ? request->only_replicas : request->only_primaries))
            ok &= call_on(member, argv, request->word_count);
    mem_free(argv);
    return ok;
}

bool manager_set_timeout(Fleet *fleet, const Request *request) {
    enum { SHORTEST_MS = 100 };
    Str text = str_from(request->words[0]);
    int64_t timeout_ms;
    if (!number_parse(text, &timeout_ms) || timeout_ms < SHORTEST_MS)
        return dialog_fail("[ERR] The node timeout must be at least %d milliseconds.", SHORTEST_MS);
    size_t failures = fleet->unreachable_count, successes = 0;
    MEMBERS_EACH (member, fleet) {
        bool is_set =
            MEMBER_CALL(member, STR("CONFIG"), STR("SET"), STR("cluster-node-timeout"), text) &&
            MEMBER_CALL(member, STR("CONFIG"), STR("REWRITE"));
        if (is_set) dialog_say("*** New timeout set for %s", member->name);
        ++*(is_set ? &successes : &failures);
    }
    dialog_say(">>> New node timeout set. %zu OK, %zu ERR.", successes, failures);
    return failures == 0;
}
