/* Reading strings, and changing parts of them. */
#include "commands/families.h"
#include "exec/call.h"

/* GET key */
static void get(Call *call) {
    const Record *record = db_read(call->db, call_key(call, 1));
    if (!record) reply_null(call->reply);
    else if (call_check_type(call, record, TYPE_STRING))
        reply_bulk(call->reply, record_string(record));
}

static const CommandRow rows[] = {
    {"get", get, 2, CMD_READONLY | CMD_FAST, ACL_STRING, "1.0.0", "key", "Returns a string.",
     KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS))},
};

void string_commands_register(void) { command_register("string", rows, COUNT_OF(rows)); }
