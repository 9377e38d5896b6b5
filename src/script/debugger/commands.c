/* The commands of a stopped session. redis-cli goes by the tags and marks in their answers. */
#include "script/debugger/commands.h"

#include "base/number.h"
#include "script/debugger/depict.h"

enum { CONTEXT_LINES = 5, SHORTEST_MAX_LEN = 60 };

typedef struct {
    Session *session;
    Console *console;
    lua_State *lua;
    const Str *argv;
    size_t argc;
} Order;

/* Anything but a number counts as 0. Any number is brought within the range of an int. */
static int64_t number_at(const Order *order, size_t index) {
    int64_t number;
    if (!number_parse(order->argv[index], &number)) return 0;
    return MIN(MAX(number, -INT32_MAX), INT32_MAX);
}

/* ---- Going on ---- */

static void resume(const Order *order) { order->session->is_stopped = false; }

static void step(const Order *order) {
    order->session->stop_reason = DEBUGGER_STEP_REASON;
    order->session->shows_commands = true;
    resume(order);
}

static void abort_script(UNUSED const Order *order) {
    run_stop("ERR script aborted for user request");
}

/* ---- The source ---- */

void debugger_show_line(Session *session, int64_t number) {
    const SourceLine *source = debugger_find_line(session, number);
    Buf line = {0};
    buf_printf(&line, "%s%c%-3d ", number == session->current_line ? "->" : "  ",
               source && source->has_breakpoint ? '#' : ' ', (int)number);
    buf_append(&line, source ? source->text : STR("<out of range source code line>"));
    console_add(&session->console, &line);
}

static void show_around(Session *session, int64_t middle, int64_t context) {
    int64_t last = MIN(middle + context, (int64_t)session->line_count);
    for (int64_t number = MAX(middle - context, 1);
         number <= last && console_admits_line(&session->console); number++)
        debugger_show_line(session, number);
}

static void list(const Order *order) {
    int64_t middle = order->argc > 1 ? number_at(order, 1) : 0;
    show_around(order->session, middle > 0 ? middle : order->session->current_line,
                order->argc > 2 ? number_at(order, 2) : CONTEXT_LINES);
}

static void whole(const Order *order) { show_around(order->session, 0, INT32_MAX); }

static void trace(const Order *order) {
    const char *relation = "In";
    lua_Debug frame;
    for (int level = 0; lua_getstack(order->lua, level, &frame); level++) {
        lua_getinfo(order->lua, "Snl", &frame);
        if (!debugger_has_source(&frame) || !console_admits_line(order->console)) continue;
        console_say(order->console, "%s %s:", relation, frame.name ? frame.name : "top level");
        debugger_show_line(order->session, frame.currentline);
        relation = "From";
    }
}

/* ---- Breakpoints ---- */

static void list_breakpoints(Session *session) {
    size_t count = 0;
    for (size_t i = 0; i < session->line_count; i++) count += session->lines[i].has_breakpoint;
    if (count) console_say(&session->console, "%zu breakpoints set:", count);
    else console_say(&session->console, "No breakpoints set. Use 'b <line>' to add one.");
    for (size_t i = 0; i < session->line_count; i++)
        if (session->lines[i].has_breakpoint) debugger_show_line(session, (int64_t)i + 1);
}

static void change_breakpoint(Session *session, int64_t number) {
    Console *console = &session->console;
    SourceLine *line = debugger_find_line(session, number < 0 ? -number : number);
    if (number == 0) {
        for (size_t i = 0; i < session->line_count; i++) session->lines[i].has_breakpoint = false;
        console_say(console, "All breakpoints removed.");
    } else if (number < 0) {
        console_say(console, line && line->has_breakpoint ? "Breakpoint removed."
                                                          : "No breakpoint in the specified line.");
        if (line) line->has_breakpoint = false;
    } else if (line) {
        line->has_breakpoint = true;
        show_around(session, number, 1);
    } else {
        console_say(console, "Wrong line number.");
    }
}

static void breakpoints(const Order *order) {
    if (order->argc == 1) list_breakpoints(order->session);
    for (size_t i = 1; i < order->argc; i++) {
        if (number_parse(order->argv[i], &(int64_t){0}))
            change_breakpoint(order->session, number_at(order, i));
        else console_say(order->console, "Invalid argument:'%.*s'", STR_ARG(order->argv[i]));
    }
}

/* ---- Values ---- */

/* Shows the value at the top. `name` may be NULL. */
static void show_value(const Order *order, const char *tag, const char *name) {
    if (!console_admits_line(order->console)) return;
    Buf line = {0};
    buf_printf(&line, "%s %s%s", tag, name ? name : "", name ? " = " : "");
    depict_value(&line, order->session->max_len, order->lua, -1);
    console_add(order->console, &line);
}

static void print_locals(const Order *order) {
    lua_State *lua = order->lua;
    lua_Debug frame;
    lua_getstack(lua, 0, &frame);
    bool has_any = false;
    const char *name;
    for (int i = 1; (name = lua_getlocal(lua, &frame, i)); i++, lua_pop(lua, 1)) {
        if (strcmp(name, "(*temporary)") == 0) continue;
        show_value(order, "<value>", name);
        has_any = true;
    }
    if (!has_any) console_say(order->console, "No local variables in the current context.");
}

/* Of a function's variables with one name, the last hides the others. */
static bool push_variable(lua_State *lua, Str wanted) {
    lua_Debug frame;
    for (int level = 0; lua_getstack(lua, level, &frame); level++) {
        int found = 0;
        const char *name;
        for (int i = 1; (name = lua_getlocal(lua, &frame, i)); i++, lua_pop(lua, 1))
            if (name[0] != '(' && str_equal(wanted, str_from(name))) found = i;
        if (found) return lua_getlocal(lua, &frame, found);
    }
    if (!str_equal(wanted, STR("KEYS")) && !str_equal(wanted, STR("ARGV"))) return false;
    stack_push(lua, wanted);
    lua_gettable(lua, LUA_GLOBALSINDEX);
    return true;
}

static void print(const Order *order) {
    if (order->argc != 2) print_locals(order);
    else if (push_variable(order->lua, order->argv[1])) show_value(order, "<value>", NULL);
    else console_say(order->console, "No such variable.");
}

static void maxlen(const Order *order) {
    size_t *max_len = &order->session->max_len;
    if (order->argc > 1) {
        int64_t wanted = number_at(order, 1);
        *max_len = wanted > 0 ? (size_t)MIN(MAX(wanted, SHORTEST_MAX_LEN), DEBUGGER_LONGEST_LINE)
                              : DEBUGGER_LONGEST_LINE;
    }
    if (*max_len == DEBUGGER_LONGEST_LINE)
        console_say(order->console, "<value> replies are unlimited.");
    else console_say(order->console, "<value> replies are truncated at %zu bytes.", *max_len);
}

/* ---- Running more code ---- */

static void push_field_of_global(lua_State *lua, const char *table, const char *field) {
    lua_getglobal(lua, table);
    lua_getfield(lua, -1, field);
    lua_remove(lua, -2);
}

static void show_error(const Order *order) {
    lua_State *lua = order->lua;
    if (lua_istable(lua, -1)) stack_push_field(lua, lua_gettop(lua), STR("err"));
    console_say(order->console, "<error> %s",
                lua_isstring(lua, -1) ? lua_tostring(lua, -1) : "unknown error");
}

/* Pushes the arguments as a function: an expression if they are one, and otherwise statements. */
static bool compile(const Order *order) {
    lua_State *lua = order->lua;
    luaL_Buffer code;
    luaL_buffinit(lua, &code);
    luaL_addstring(&code, "return");
    for (size_t i = 1; i < order->argc; i++) {
        luaL_addchar(&code, ' ');
        luaL_addlstring(&code, order->argv[i].ptr, order->argv[i].len);
    }
    luaL_pushresult(&code);
    Str expression = stack_text(lua, -1);
    return engine_load(lua, expression, "@ldb_eval") ||
           engine_load(lua, str_skip(expression, strlen("return")), "@ldb_eval");
}

/* It runs as a coroutine, since within a hook this thread could not be interrupted. */
static void evaluate(const Order *order) {
    lua_State *lua = order->lua;
    bool has_run = compile(order);
    if (has_run) {
        push_field_of_global(lua, "coroutine", "resume");
        push_field_of_global(lua, "coroutine", "create");
        lua_pushvalue(lua, -3);
        has_run =
            lua_pcall(lua, 1, 1, 0) == 0 && lua_pcall(lua, 1, 2, 0) == 0 && lua_toboolean(lua, -2);
    }
    if (has_run) show_value(order, "<retval>", NULL);
    else show_error(order);
}

/* It goes the way of the script's own commands, with all their checks. */
static void call_command(const Order *order) {
    lua_State *lua = order->lua;
    if (!lua_checkstack(lua, (int)order->argc + 1)) {
        console_say(order->console, "<error> max lua stack reached");
        return;
    }
    push_field_of_global(lua, "redis", "pcall");
    for (size_t i = 1; i < order->argc; i++) stack_push(lua, order->argv[i]);
    order->session->shows_commands = true;
    if (lua_pcall(lua, (int)order->argc - 1, 1, 0) != 0) show_error(order);
    order->session->shows_commands = false;
}

/* ---- The table ---- */

static void help(const Order *order);

/* redis-cli sees to `restart` itself. */
static const struct {
    const char *name, *syntax;
    size_t least_argc;
    void (*carry_out)(const Order *order);
    const char *summary;
} rows[] = {
    {"help", "", 1, help, "Lists the commands. The first letter stands for each."},
    {"step", "", 1, step, "Runs one line, and shows the commands that it calls."},
    {"next", "", 1, step, "The same as step."},
    {"continue", "", 1, resume, "Runs on to a breakpoint, or to the end."},
    {"list", "[LINE [COUNT]]", 1, list, "Shows COUNT lines on each side of LINE, or of this one."},
    {"whole", "", 1, whole, "Shows every line."},
    {"print", "[NAME]", 1, print, "Shows a local variable, KEYS or ARGV, or else every local."},
    {"break", "[LINE ...]", 1, breakpoints,
     "Sets breakpoints, or lists them. -LINE clears one, and 0 all."},
    {"trace", "", 1, trace, "Shows the calls that led here."},
    {"eval", "CODE", 1, evaluate, "Runs Lua, which sees the globals but no local variable."},
    {"redis", "COMMAND", 2, call_command, "Runs a command as the script would."},
    {"maxlen", "[BYTES]", 1, maxlen, "Sets how much of a value is shown. 0 is all of it."},
    {"abort", "", 1, abort_script, "Ends the script. With SYNC, its changes so far stay."},
};

static void help(const Order *order) {
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        console_say(order->console, "%-9s%-15s%s", rows[i].name, rows[i].syntax, rows[i].summary);
    console_say(order->console, "In a script, redis.debug(VALUE, ...) shows values here, and "
                                "redis.breakpoint() stops at the next line.");
}

void debugger_obey(Session *session, lua_State *lua) {
    Console *console = &session->console;
    Order order = {session, console, lua, console->request.items, console->request.count};
    Str word = order.argv[0];
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        bool is_named = str_is(word, rows[i].name) ||
                        (word.len == 1 && (word.ptr[0] | 0x20) == rows[i].name[0]);
        if (!is_named || order.argc < rows[i].least_argc) continue;
        int top = lua_gettop(lua);
        rows[i].carry_out(&order);
        lua_settop(lua, top);
        return;
    }
    console_say(console,
                "<error> Unknown Redis Lua debugger command or wrong number of arguments.");
}
