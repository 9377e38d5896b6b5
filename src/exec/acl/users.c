/* A user keeps its place in memory while its rules are replaced, and knows its clients, so a change
 * takes time for those alone. */
#include "exec/acl/users.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/mem.h"
#include "event/news.h"
#include "exec/dispatch.h"
#include "exec/pubsub/pubsub.h"

static UserTable users;
static Chain everyone; /* those outside it too */
static User *default_user;

/* For a client that is being closed, and may have the rest of a transaction still to run. */
static Selector nothing;
static User nobody = {.name = {"(none)", 6}, .rules = {.selectors = &nothing, .selector_count = 1}};

/* ---- Tables ---- */

User *acl_table_find(const UserTable *table, Str name) {
    for (IndexNode *node = index_first(&table->by_name, hash_bytes(name)); node;
         node = node->next) {
        User *user = CONTAINER_OF(node, User, by_name);
        if (str_equal(user->name, name)) return user;
    }
    return NULL;
}

static void put(UserTable *table, size_t place, User *user) {
    table->all[place] = user;
    user->place = place;
    table->is_sorted = false;
}

User *acl_user_create(Str name, Rules rules) {
    User *user = mem_alloc(sizeof *user);
    *user = (User){.name = {mem_strdup(name), name.len}, .rules = rules};
    chain_append(&everyone, &user->among_all);
    return user;
}

void acl_user_destroy(User *user) {
    while (user->clients.first)
        acl_users_dismiss(CONTAINER_OF(user->clients.first, Client, of_user));
    chain_remove(&everyone, &user->among_all);
    acl_rules_free(&user->rules);
    mem_free((char *)user->name.ptr);
    mem_free(user);
}

User *acl_table_add(UserTable *table, Str name, Rules rules) {
    size_t count = table->count++;
    if ((count & (count - 1)) == 0)
        table->all = mem_resize_array(table->all, MAX(2 * count, 1), sizeof(User *));
    User *user = acl_user_create(name, rules);
    index_add(&table->by_name, &user->by_name, hash_bytes(name));
    put(table, count, user);
    return user;
}

/* The last user takes its place. */
static void free_user(UserTable *table, User *user) {
    index_remove(&table->by_name, &user->by_name);
    put(table, user->place, table->all[--table->count]);
    acl_user_destroy(user);
}

void acl_table_free(UserTable *table) {
    while (table->count > 0) free_user(table, table->all[table->count - 1]);
    mem_free(table->all);
    *table = (UserTable){0};
}

static int compare_names(const void *a, const void *b) {
    return str_compare((*(User *const *)a)->name, (*(User *const *)b)->name);
}

static void sort(UserTable *table) {
    qsort(table->all, table->count, sizeof(User *), compare_names);
    for (size_t i = 0; i < table->count; i++) table->all[i]->place = i;
    table->is_sorted = true;
}

/* ---- The users in force ---- */

void acl_users_init(void) {
    default_user = acl_table_add(&users, STR(ACL_DEFAULT_USER), acl_rules_open());
}

const UserTable *acl_users(void) {
    if (!users.is_sorted) sort(&users);
    return &users;
}

User *acl_default_user(void) { return default_user; }

User *acl_nobody(void) { return &nobody; }

User *acl_find_user(Str name) { return acl_table_find(&users, name); }

Str acl_user_name(const User *user) { return user->name; }

/* ---- Their clients ---- */

static void set_mode(Client *client) {
    if (acl_rules_allow_everything(&client->user->rules))
        client->mode &= ~(unsigned)MODE_RESTRICTED;
    else client->mode |= MODE_RESTRICTED;
}

/* The news comes last, since its listener may free the former user, with that one's clients. */
static void move(Client *client, User *user) {
    User *former = client->user;
    if (former) chain_remove(&former->clients, &client->of_user);
    client->user = user;
    if (user) {
        chain_append(&user->clients, &client->of_user);
        set_mode(client);
    }
    if (former) news_tell((News){NEWS_CLIENT_LEFT_USER, .subject = client});
}

void acl_forget(Client *client) { move(client, NULL); }

void acl_users_assign(Client *client, User *user) { move(client, user); }

void acl_users_dismiss(Client *client) {
    acl_users_assign(client, &nobody);
    if (client == dispatch_current_client()) client_close_after_reply(client);
    else client_close(client);
}

static bool may_stay_subscribed(const Client *client, PubsubKind kind, Str name) {
    return acl_rules_allow_channel(&client->user->rules, name, kind == PUBSUB_PATTERN);
}

/* ---- Changes ---- */

void acl_users_set(Str name, Rules rules) {
    User *user = acl_find_user(name);
    acl_user_change(user ? user : acl_table_add(&users, name, (Rules){0}), rules);
}

void acl_user_change(User *user, Rules rules) {
    acl_rules_free(&user->rules);
    user->rules = rules;
    bool has_all_channels = rules.selectors->channels.allows_all;
    CHAIN_EACH (Client, client, &user->clients, of_user) {
        set_mode(client);
        if (!has_all_channels && !pubsub_all_pass(client, may_stay_subscribed))
            acl_users_dismiss(client);
    }
}

void acl_users_delete(User *user) {
    ASSERT(user != default_user);
    free_user(&users, user);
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

void acl_review_commands(void) {
    CHAIN_EACH (User, user, &everyone, among_all) {
        for (size_t j = 0; j < user->rules.selector_count; j++)
            acl_command_set_review(&user->rules.selectors[j].commands);
        CHAIN_EACH (Client, client, &user->clients, of_user) set_mode(client);
    }
}
