/* math.random. A seed gives the numbers that it gives in Redis, which are those of rand48. It lasts
 * only for its script, so that no script can steer the next. */
#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "script/libraries/libraries.h"

static struct {
    bool is_seeded;
    unsigned short state[3];
} chance;

void chance_reset(void) { chance.is_seeded = false; }

static void set_state(uint64_t bits) {
    for (size_t i = 0; i < COUNT_OF(chance.state); i++)
        chance.state[i] = (uint16_t)(bits >> 16 * i);
    chance.is_seeded = true;
}

void chance_seed(int32_t seed) { set_state((uint64_t)(uint32_t)seed << 16 | 0x330e); /* srand48 */ }

static int randomseed(lua_State *lua) {
    chance_seed(luaL_checkint(lua, 1));
    return 0;
}

static int random_number(lua_State *lua) {
    if (!chance.is_seeded) set_state(random_next());
    double number = (double)(nrand48(chance.state) % INT32_MAX) / INT32_MAX;
    int argc = lua_gettop(lua);
    if (argc > 2) return luaL_error(lua, "wrong number of arguments");
    if (argc > 0) {
        double low = argc == 2 ? luaL_checkint(lua, 1) : 1, high = luaL_checkint(lua, argc);
        luaL_argcheck(lua, low <= high, argc, "interval is empty");
        number = floor(number * (high - low + 1)) + low;
    }
    lua_pushnumber(lua, number);
    return 1;
}

void chance_amend(lua_State *lua) {
    luaL_register(lua, NULL,
                  (luaL_Reg[]){{"random", random_number}, {"randomseed", randomseed}, {0}});
}
