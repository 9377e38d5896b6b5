/* A user keeps its place in memory while its rules are replaced, and knows its clients, so a change
 * takes time for those alone. */
#include "exec/acl_users.h"

#include "base/mem.h"
#include "exec/dispatch.h"
#include "exec/pubsub.h"

static UserTable users;
static User *default_user;

/* For a client that is being closed, and may have the rest of a transaction still to run. */
static Selector nothing;
static User nobody = {{"(none)", 6}, {.selectors = &nothing, .selector_count = 1}, {0}};

/* ---- Tables ---- */

/* Where the name is, or belongs. */
static size_t place_of(const UserTable *table, Str name) {
    size_t low = 0;
    for (size_t high = table->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (str_compare(table->all[middle]->name, name) < 0) low = middle + 1;
        else high = middle;
    }
    return low;
}

User *acl_table_find(const UserTable *table, Str name) {
    size_t at = place_of(table, name);
    return at < table->count && str_equal(table->all[at]->name, name) ? table->all[at] : NULL;
}

User *acl_table_add(UserTable *table, Str name, Rules rules) {
    size_t at = place_of(table, name);
    table->all = mem_resize_array(table->all, table->count + 1, sizeof(User *));
    memmove(table->all + at + 1, table->all + at, (table->count++ - at) * sizeof(User *));
    User *user = table->all[at] = mem_alloc(sizeof *user);
    *user = (User){.name = {mem_strdup(name), name.len}, .rules = rules};
    return user;
}

static void free_user(User *user) {
    ASSERT(!user->clients.first);
    acl_rules_free(&user->rules);
    mem_free((char *)user->name.ptr);
    mem_free(user);
}

void acl_table_free(UserTable *table) {
    for (size_t i = 0; i < table->count; i++) free_user(table->all[i]);
    mem_free(table->all);
    *table = (UserTable){0};
}

/* ---- The users in force ---- */

void acl_users_init(void) {
    default_user = acl_table_add(&users, STR(ACL_DEFAULT_USER), acl_rules_open());
}

const UserTable *acl_users(void) { return &users; }

User *acl_default_user(void) { return default_user; }

User *acl_find_user(Str name) { return acl_table_find(&users, name); }

Str acl_user_name(const User *user) { return user->name; }

/* ---- Their clients ---- */

static void set_mode(Client *client) {
    if (acl_rules_allow_everything(&client->user->rules))
        client->mode &= ~(unsigned)MODE_RESTRICTED;
    else client->mode |= MODE_RESTRICTED;
}

void acl_forget(Client *client) {
    if (client->user) chain_remove(&client->user->clients, &client->of_user);
    client->user = NULL;
}

void acl_users_assign(Client *client, User *user) {
    acl_forget(client);
    client->user = user;
    chain_append(&user->clients, &client->of_user);
    set_mode(client);
}

static void dismiss(Client *client) {
    acl_users_assign(client, &nobody);
    if (client == dispatch_current_client()) client_close_after_reply(client);
    else client_close(client);
}

static bool may_stay_subscribed(const Client *client, PubsubKind kind, Str name) {
    const Rules *rules = &client->user->rules;
    for (size_t i = 0; i < rules->selector_count; i++) {
        const PatternSet *channels = &rules->selectors[i].channels;
        if (kind == PUBSUB_PATTERN ? acl_patterns_include(channels, name)
                                   : acl_patterns_match(channels, name, ACCESS_BOTH))
            return true;
    }
    return false;
}

/* ---- Changes ---- */

void acl_users_set(Str name, Rules rules) {
    User *user = acl_find_user(name);
    if (!user) user = acl_table_add(&users, name, (Rules){0});
    acl_rules_free(&user->rules);
    user->rules = rules;
    bool has_all_channels = rules.selectors->channels.allows_all;
    CHAIN_EACH (Client, client, &user->clients, of_user) {
        set_mode(client);
        if (!has_all_channels && !pubsub_all_pass(client, may_stay_subscribed)) dismiss(client);
    }
}

void acl_users_delete(User *user) {
    ASSERT(user != default_user);
    CHAIN_EACH (Client, client, &user->clients, of_user) dismiss(client);
    size_t at = place_of(&users, user->name);
    memmove(users.all + at, users.all + at + 1, (--users.count - at) * sizeof(User *));
    free_user(user);
}

void acl_users_replace(UserTable *table) {
    for (size_t i = users.count; i-- > 0;)
        if (!acl_table_find(table, users.all[i]->name)) acl_users_delete(users.all[i]);
    for (size_t i = 0; i < table->count; i++) {
        acl_users_set(table->all[i]->name, table->all[i]->rules);
        table->all[i]->rules = (Rules){0};
    }
    acl_table_free(table);
}
