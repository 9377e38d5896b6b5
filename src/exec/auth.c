/* The default user's password. */
#include "exec/auth.h"

#include "config/config.h"

static Buf required;

bool auth_has_password(void) { return required.len > 0; }

/* The work depends on the length of the guess alone: the secret, which is not empty, is read round
 * and round, and no branch looks at its bytes or its length. */
static bool matches_secret(Str guess, Str secret) {
    volatile size_t difference = guess.len ^ secret.len;
    for (size_t i = 0, at = 0; i < guess.len; i++) {
        difference |= (unsigned char)(guess.ptr[i] ^ secret.ptr[at++]);
        at &= -(size_t)(at < secret.len);
    }
    return difference == 0;
}

bool auth_check(Str user, Str password) {
    bool password_is_right = !auth_has_password() || matches_secret(password, buf_str(&required));
    return str_equal(user, STR(AUTH_DEFAULT_USER)) && password_is_right;
}

static const Setting settings[] = {
    {.name = "requirepass",
     .type = SETTING_STRING,
     .value = &required,
     .initial = "",
     .flags = SETTING_SECRET,
     .summary = "The password that clients must give to AUTH or HELLO. Empty means none."},
};

void auth_register(void) { config_register(settings, COUNT_OF(settings)); }
