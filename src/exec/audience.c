/* Who may use a dangerous command. */
#include "exec/audience.h"

#include "net/address.h"

const char *const audience_names[] = {"no", "yes", "local", NULL};

bool audience_includes(Audience audience, const Client *client) {
    if (audience != AUDIENCE_LOCAL) return audience == AUDIENCE_ALL;
    Address peer = address_of_peer(client->connection.fd);
    return address_is_local(&peer);
}

bool audience_check(Call *call, Audience audience, const char *command, const char *setting) {
    if (audience_includes(audience, call->client)) return true;
    reply_error(call->reply,
                "ERR %s command not allowed. If the %s option is set to \"local\", you can run it "
                "from a local connection, otherwise you need to set this option in the "
                "configuration file, and then restart the server.",
                command, setting);
    return false;
}
