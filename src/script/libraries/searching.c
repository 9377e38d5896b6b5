/* The functions of the `string` library that take a pattern. */
#include "script/libraries/libraries.h"
#include "script/libraries/pattern.h"
#include "script/watchdog.h"

enum { AT_SUBJECT = 1, AT_PATTERN, AT_REPLACEMENT };

static const char *end_of(Str text) { return text.ptr + text.len; }

static void push_position(lua_State *lua, Str subject, const char *at) {
    lua_pushinteger(lua, at - subject.ptr + 1);
}

/* ---- Captures. The whole match stands in for the first, if there are none. ---- */

static void push_capture(const Pattern *pattern, Str match, int index) {
    lua_State *lua = pattern->lua;
    const PatternCapture *capture = &pattern->captures[index];
    if (index == 0 && pattern->capture_count == 0) stack_push(lua, match);
    else if (index >= pattern->capture_count) luaL_error(lua, "invalid capture index");
    else if (capture->state == PATTERN_OPEN) luaL_error(lua, "unfinished capture");
    else if (capture->state == PATTERN_POSITION)
        push_position(lua, pattern->subject, capture->from);
    else stack_push(lua, (Str){capture->from, (size_t)(capture->to - capture->from)});
}

static int push_captures(const Pattern *pattern, Str match) {
    int count = MAX(pattern->capture_count, 1);
    luaL_checkstack(pattern->lua, count, "too many captures");
    for (int i = 0; i < count; i++) push_capture(pattern, match, i);
    return count;
}

/* ---- string.find and string.match ---- */

typedef struct {
    Str subject, sought;
    const char *start;
} Query;

static Query read_query(lua_State *lua) {
    Str subject = stack_check_text(lua, AT_SUBJECT), sought = stack_check_text(lua, AT_PATTERN);
    lua_Integer position = luaL_optinteger(lua, 3, 1), len = (lua_Integer)subject.len;
    lua_Integer offset = position < 0 ? len + position : position - 1;
    return (Query){subject, sought, subject.ptr + MIN(MAX(offset, 0), len)};
}

static Str search(lua_State *lua, Query query, Pattern *pattern) {
    bool is_anchored = query.sought.ptr[0] == '^';
    pattern_compile(pattern, lua, query.sought.ptr + is_anchored, query.subject);
    return pattern_search(pattern, query.start, is_anchored ? query.start : end_of(query.subject));
}

static int give_nil(lua_State *lua) {
    lua_pushnil(lua);
    return 1;
}

static int find(lua_State *lua) {
    Query query = read_query(lua);
    Pattern pattern;
    Str found = query.sought;
    bool is_plain = lua_toboolean(lua, 4) || !strpbrk(found.ptr, "%.[(^$*+-?");
    if (is_plain)
        found.ptr = memmem(query.start, (size_t)(end_of(query.subject) - query.start), found.ptr,
                           found.len);
    else found = search(lua, query, &pattern);
    if (!found.ptr) return give_nil(lua);
    push_position(lua, query.subject, found.ptr);
    lua_pushinteger(lua, end_of(found) - query.subject.ptr);
    return 2 + (is_plain || pattern.capture_count == 0 ? 0 : push_captures(&pattern, found));
}

static int match(lua_State *lua) {
    Pattern pattern;
    Str found = search(lua, read_query(lua), &pattern);
    return found.ptr ? push_captures(&pattern, found) : give_nil(lua);
}

/* ---- string.gmatch ---- */

enum { UP_SUBJECT = 1, UP_PATTERN, UP_OFFSET };

static int match_next(lua_State *lua) {
    Str subject = stack_text(lua, lua_upvalueindex(UP_SUBJECT));
    const char *start = subject.ptr + lua_tointeger(lua, lua_upvalueindex(UP_OFFSET));
    Pattern pattern;
    pattern_compile(&pattern, lua, lua_tostring(lua, lua_upvalueindex(UP_PATTERN)), subject);
    Str found = pattern_search(&pattern, start, end_of(subject));
    if (!found.ptr) return 0;
    lua_pushinteger(lua, end_of(found) - subject.ptr + (found.len == 0));
    lua_replace(lua, lua_upvalueindex(UP_OFFSET));
    return push_captures(&pattern, found);
}

static int match_each(lua_State *lua) {
    stack_check_text(lua, AT_SUBJECT);
    stack_check_text(lua, AT_PATTERN);
    lua_settop(lua, AT_PATTERN);
    lua_pushinteger(lua, 0);
    lua_pushcclosure(lua, match_next, UP_OFFSET);
    return 1;
}

/* ---- string.gsub ---- */

/* A `%` at the very end gives the string's terminator, as in Lua. */
static void fill_template(const Pattern *pattern, Str found, luaL_Buffer *out) {
    Str template = stack_text(pattern->lua, AT_REPLACEMENT);
    for (const char *at = template.ptr; at < end_of(template); at++) {
        bool is_escaped = *at == '%';
        at += is_escaped;
        if (!is_escaped || *at < '0' || *at > '9') {
            luaL_addchar(out, *at);
            continue;
        }
        if (*at == '0') stack_push(pattern->lua, found);
        else push_capture(pattern, found, *at - '1');
        luaL_addvalue(out);
    }
}

/* Asks the function or table. If that has nothing, the match stays. */
static void look_up_replacement(const Pattern *pattern, Str found, luaL_Buffer *out) {
    lua_State *lua = pattern->lua;
    if (lua_istable(lua, AT_REPLACEMENT)) {
        push_capture(pattern, found, 0);
        lua_gettable(lua, AT_REPLACEMENT);
    } else {
        lua_pushvalue(lua, AT_REPLACEMENT);
        lua_call(lua, push_captures(pattern, found), 1);
    }
    if (!lua_toboolean(lua, -1)) {
        lua_pop(lua, 1);
        stack_push(lua, found);
    }
    if (!lua_isstring(lua, -1))
        luaL_error(lua, "invalid replacement value (a %s)", luaL_typename(lua, -1));
    luaL_addvalue(out);
}

static int substitute(lua_State *lua) {
    Str subject = stack_check_text(lua, AT_SUBJECT), sought = stack_check_text(lua, AT_PATTERN);
    int most = luaL_optint(lua, 4, INT32_MAX), count = 0;
    bool is_template = lua_isstring(lua, AT_REPLACEMENT), is_anchored = sought.ptr[0] == '^';
    luaL_argcheck(
        lua, is_template || lua_istable(lua, AT_REPLACEMENT) || lua_isfunction(lua, AT_REPLACEMENT),
        AT_REPLACEMENT, "string/function/table expected");
    Pattern pattern;
    pattern_compile(&pattern, lua, sought.ptr + is_anchored, subject);

    luaL_Buffer out;
    luaL_buffinit(lua, &out);
    const char *copied = subject.ptr, *last = is_anchored ? subject.ptr : end_of(subject);
    for (const char *start = copied; count < most; count++) {
        Str found = pattern_search(&pattern, start, last);
        if (!found.ptr) break;
        luaL_addlstring(&out, copied, (size_t)(found.ptr - copied));
        (is_template ? fill_template : look_up_replacement)(&pattern, found, &out);
        copied = end_of(found);
        start = copied + (found.len == 0);
        watchdog_poll(lua);
    }
    luaL_addlstring(&out, copied, (size_t)(end_of(subject) - copied));
    luaL_pushresult(&out);
    lua_pushinteger(lua, count);
    return 2;
}

void searching_amend(lua_State *lua) {
    static const luaL_Reg functions[] = {
        {"find", find},        {"match", match},     {"gmatch", match_each},
        {"gfind", match_each}, {"gsub", substitute}, {0},
    };
    luaL_register(lua, NULL, functions);
}
