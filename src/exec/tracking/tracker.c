/* Invalidations. RESP3 has a push for them. In RESP2 they can only pose as pub/sub messages, to a
 * subscriber that another client redirects them to. */
#include "exec/tracking/tracker.h"

#include "exec/push.h"

static bool is_leaving(const Client *client) { return client->halt & (HALT_CLOSING | HALT_CLOSED); }

static COLD void report_broken_redirect(Tracker *tracker) {
    tracker->is_redirect_broken = true;
    if (!tracker->client->reply.resp3) return;
    Output *output = push_output(tracker->client);
    output_write(output, STR(">2\r\n$21\r\ntracking-redir-broken\r\n"));
    output_write_header(output, ':', (int64_t)tracker->redirect_id);
}

static Client *listener_of(Tracker *tracker) {
    if (is_leaving(tracker->client)) return NULL;
    if (!tracker->redirect_id) return tracker->client->reply.resp3 ? tracker->client : NULL;
    Client *listener = client_find(tracker->redirect_id);
    if (listener && !is_leaving(listener))
        return listener->reply.resp3 || listener->mode & MODE_SUBSCRIBED ? listener : NULL;
    report_broken_redirect(tracker);
    return NULL;
}

static Output *begin(Client *listener) {
    Output *output = push_output(listener);
    output_write(output, listener->reply.resp3
                             ? STR(">2\r\n$10\r\ninvalidate\r\n")
                             : STR("*3\r\n$7\r\nmessage\r\n$20\r\n__redis__:invalidate\r\n"));
    return output;
}

Output *tracker_begin_invalidation(Tracker *tracker) {
    Client *listener = listener_of(tracker);
    return listener ? begin(listener) : NULL;
}

void tracker_invalidate(Tracker *tracker, Str key) {
    Output *output = tracker_begin_invalidation(tracker);
    if (!output) return;
    output_write_header(output, '*', 1);
    output_write_bulk(output, key);
}

void tracker_invalidate_all(Tracker *tracker) {
    Client *listener = listener_of(tracker);
    if (listener)
        output_write(begin(listener), listener->reply.resp3 ? STR("_\r\n") : STR("$-1\r\n"));
}
