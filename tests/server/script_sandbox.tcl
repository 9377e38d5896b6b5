# What scripts cannot do: change what others see, exhaust memory, or use the known faults of Lua.

source [project_file tests/harness/load.tcl]
source [project_file tests/harness/lua.tcl]

test "there is no way to the system" {
    foreach name {
        io debug package require module dofile loadfile print newproxy getfenv setfenv
    } {
        expect [lua_error "return $name"] is \
            "ERR user_script:1: Script attempted to access nonexistent global variable '$name'"
    }
    expect [lua {local names = {} for name in pairs(os) do names[#names + 1] = name end return names}] \
        is clock
}

test "no table that a script can reach from the globals can be changed" {
    expect [lua {
        local seen, count = {[KEYS] = true, [ARGV] = true}, 0
        local changes = {
            function(t) t.added = 1 end,
            function(t) t[next(t)] = 1 end,
            function(t) rawset(t, 'added', 1) end,
            function(t) setmetatable(t, {}) end,
            function(t) table.insert(t, 1) end,
            function(t) table.insert(t, 1, 1) end,
            function(t) coroutine.wrap(function() t.added = 1 end)() end,
        }
        local function visit(t)
            if type(t) ~= 'table' or seen[t] then return end
            seen[t], count = true, count + 1
            for _, change in ipairs(changes) do
                local _, error = pcall(change, t)
                assert(error:find('Attempt to modify a readonly table'))
            end
            visit(getmetatable(t))
            visit((select(2, pairs(t))))
            table.foreach(t, function(key, value) visit(value) visit(t[key]) visit(rawget(t, key)) end)
        end
        visit(_G)
        visit(getmetatable(''))
        return count
    }] is 13
}

test "globals cannot be assigned, from any kind of function" {
    foreach source {
        {added = 1} {redis = 1} {KEYS = {}} {function added() end} {_G.added = 1}
        {local function f() return function() type = 1 end end f()()}
        {loadstring('type = 1')()} {coroutine.wrap(loadstring('type = 1'))()}
        {local library = math library.floor = 1} {math.floor = 1} {(math or {}).floor = 1}
        {local t = {redis} t[1].call = 1} {rawset(math, 'floor', 1)} {_G.math.floor = 1}
        {local library library = math library.floor = 1} {(function() return math end)().x = 1}
        {local t = setmetatable({}, {__index = function(_, key) key.x = 1 end}) return t[math]}
        {local a, b = math, KEYS[1] a.x = 1} {math.x, math.y = math.pi, math.pi}
        {local function f() local _ = true, nil, 1.5 end local function g() f() os.x = 1 end g()}
    } {
        expect [lua_error $source] matches "*Attempt to modify a readonly table"
    }
}

test "libraries can be read in all the usual ways" {
    expect [lua {
        local call, count = redis.call, 0
        for name, value in pairs(bit) do count = count + 1 end
        local pieces = {'return ', 'ARGV', '[1]'}
        return {count, call('PING').ok, rawget(_G, 'redis') == redis, type(next(math)),
                getmetatable('').__index == string, getmetatable(redis) == nil, ('a'):upper(),
                loadstring('return ...')(5), load(function() return table.remove(pieces, 1) end)()}
    } given] is {12 PONG 1 string 1 1 A 5 given}
}

test "a script sees its own arguments, by any route" {
    foreach route {
        ARGV _G.ARGV rawget(_G,'ARGV') {loadstring('return ARGV')()}
        {load(('return ARGV'):gmatch('.+'))()} {(function() return ARGV end)()}
    } {
        lua {return ARGV} other
        lua {return _G.ARGV} other
        expect [lua "return $route" own] is own
    }
}

test "settings do not pass from one script to the next" {
    set look {return {cjson.encode({1/3, cjson.decode('[]')}), cjson.encode_max_depth(),
                      cjson.encode_sparse_array(), collectgarbage('setpause', 200)}}
    set before [lua $look]
    lua_error {
        cjson.encode_number_precision(2)
        cjson.encode_max_depth(1)
        cjson.decode_array_with_array_mt(true)
        collectgarbage('setpause', 1e6)
        collectgarbage('stop')
        cjson.encode_sparse_array(true, 'refused')
    }
    expect [lua $look] is $before
    expect [lua {for i = 1, 1e5 do local _ = {i} end return collectgarbage('count')}] < 4096

    set draw {return {math.random(1e9), math.random(1e9)}}
    lua {math.randomseed(1)}
    set first [lua $draw]
    lua {math.randomseed(1)}
    expect [lua $draw] is_not $first
}

test "bytecode is not loaded (CVE-2015-4335)" {
    set code [lua {return string.dump(function() return 1 end)}]
    expect [refusal EVAL $code 0] matches "ERR Error compiling*unexpected symbol*"
    expect [lua {return select(2, loadstring(ARGV[1]))} $code] matches "*unexpected symbol*"
    expect [lua {return select(2, load(function() return table.remove(ARGV) end))} $code] \
        matches "*unexpected symbol*"
}

test "a chunk keeps its name though the collector runs (CVE-2025-49844)" {
    expect [lua {
        for i = 1, 300 do
            local source = ('local _ = "' .. i .. '" '):rep(100) .. 'error("x")'
            local chunk = i % 2 == 0 and loadstring(source, '=name\0' .. i) or load(function()
                collectgarbage()
                local piece = source
                source = nil
                return piece
            end)
            collectgarbage('step', i % 7)
            local _, error = pcall(chunk)
            assert(error == (i % 2 == 0 and 'name' or '(load)') .. ':1: x', error)
        end
        return 1
    }] is 1
}

test "a source has a size limit (CVE-2025-46819)" {
    expect [lua {
        local equals = '='
        for i = 1, 26 do equals = equals .. equals end
        return select(2, loadstring('[' .. equals))
    }] is "the source is longer than 67108864 bytes"
}

test "extreme numbers and counts are harmless" {
    foreach {cve source error} {
        2025-46817 {unpack({}, -2^31, 2^31 - 1)} {too many results to unpack}
        2025-46817 {unpack({}, 0, 2^31 - 1)} {too many results to unpack}
        2015-8080 {struct.pack('>I2147483648', 1)} {integral size overflow}
        2018-11219 {struct.unpack('bc0', '\255')} {data string too short)}
        2018-11219 {struct.unpack('f', 'data', -3)} {data string too short)}
        2018-11219 {struct.unpack(('b'):rep(9000), ('x'):rep(9000))} {(too many results)}
        2018-11218 {cmsgpack.unpack(('\1'):rep(9000))} {unpack_limit instead.)}
        2018-11218 {cmsgpack.unpack(('\145'):rep(1e5))} {mp_decode_to_lua_array)}
        2022-24834 {cmsgpack.unpack('\221\255\255\255\255')} {Missing bytes in input.}
        2022-24834 {cmsgpack.unpack('\219\255\255\255\255')} {Missing bytes in input.}
        none {cjson.decode(('\91'):rep(1e5))} {at character 1001}
    } {
        expect [lua_error $source] matches "*$error"
    }
    # CVE-2024-31449, CVE-2025-46817, CVE-2018-11218 and CVE-2014-5461.
    expect [lua {return {bit.tohex(65535, -2^31), bit.tohex(65535, 2^31)}}] is {0000FFFF 0000FFFF}
    expect [lua {local t = {1, [-2^31] = 2} return {unpack(t, -2^31, -2^31)}}] is 2
    expect [lua {return #cmsgpack.pack(unpack({}, 1, 7000))}] is 7000
    set parameters [join [names p 150] ,]
    expect [lua "return coroutine.wrap(function() return (function($parameters, ...)
        return 1 end)() end)()"] is 1
    expect [lua {return {('a'):rep(3e5):find(('a?'):rep(3e5))}}] is {1 300000}
}

test "endless recursion ends in an error, by any route" {
    foreach {source error} {
        {local function f() return 1 + f() end f()} {stack overflow}
        {local function f() ('a'):gsub('a', f) end f()} {C stack overflow}
        {local function f() table.sort({1, 2}, f) end f()} {C stack overflow}
        {local function f() assert(load(f)) end f()} {C stack overflow}
        {local function f() coroutine.wrap(f)() end f()} {C stack overflow}
        {local t = setmetatable({}, {__index = function(t, k) return t[k].x end}) return t.x}
            {C stack overflow}
        {assert(loadstring('return ' .. ('('):rep(1e5)))} {too many syntax levels}
        {cjson.decode_max_depth(1e9) cjson.decode(('\91'):rep(1e6))} {too many nested data}
        {cjson.encode_max_depth(1e9) local t = {} t[1] = t cjson.encode(t)} {excessive nesting}
    } {
        expect [lua_error $source] contains $error
    }
}

test "a result that holds itself ends in an error (CVE-2021-32626)" {
    client send EVAL {local t = {} t[1] = t return t} 0
    client send QUIT
    expect [client rest] matches "*\r\n-ERR reached lua stack limit\r\n+OK\r\n"
}

test "an endless result closes its client" {
    configure client-output-buffer-limit "normal 1mb 0 0"
    set greedy [connect]
    expect [write_until_closed $greedy [encode EVAL {local t = {} t[1] = t t[2] = t return t} 0]] is ""
    expect [call PING] is PONG
}

test "an endless result closes even a client that has no limit" {
    configure lua-max-memory 8mb
    foreach source {
        {local t = {} t[1] = t t[2] = t return t}
        {local t = {} t.map = {[t] = t} return t}
        {local s, t = ('x'):rep(1e5), {} for i = 1, 1e5 do t[i] = s end return t}
        {local t = {map = {}} for i = 1, 1e5 do t.map[i] = 1 end for i = 1, 1e5 do t.map[i] = nil end
         local all = {} for i = 1, 1e5 do all[i] = t end return all}
    } {
        set greedy [connect]
        $greedy call CLIENT NO-EVICT on
        expect [write_until_closed $greedy [encode EVAL $source 0]] is ""
    }
    expect [call PING] is PONG
}

# A tick needs room on the thread's stack, and fails if that has to grow while memory is full.
test "an error between two instructions does not leave a library in a variable" {
    configure lua-max-memory 8mb
    expect [lua [string map [list UNUSED [join [names v 30] ,]] {
        local peek, hoard
        local function fill() while true do hoard = {hoard} end end
        local function spin()
            local held
            peek = function() return held end
            pcall(fill)
            local UNUSED
            for i = 1, 1e6 do held = math held = held.pi end
        end
        for attempt = 1, 8 do
            coroutine.resume(coroutine.create(spin))
            hoard = nil
            collectgarbage()
            if pcall(function() peek().pi = 3 end) then break end
        end
        return math.pi == 3
    }]] is (nil)
}

test "a script's text cannot break a reply's line or the log's (CVE-2025-67733)" {
    expect [lua_error {error('a\r\n+b', 0)}] is "ERR a  +b"
    expect [lua_error {error({err = 'a\r\n+b', ignore_error_stats_update = true})}] is "a  +b"
    expect [refusal EVAL {loadstring('error()', 'a\r\n+b')()} 0] matches "*, on a  +b:1."
    expect [call PING] is PONG
    set server [new_server]
    [$server connect] call EVAL {redis.log(redis.LOG_WARNING, 'first\nsecond')} 0
    $server wait_for_log *second*
    expect [$server log] lacks "\nsecond"
}

test "a script that needs too much memory fails, and the next has it all again" {
    configure lua-max-memory 8mb
    call SETRANGE large [expr {9 * $MIB}] x
    call SADD set [string repeat x 1000]
    set shared {local t = {('x'):rep(1000)} for i = 1, 15 do t = {t, t, t, t} end}
    foreach source [list \
        {local t = {} for i = 1, 1e9 do t[i] = {i} end} \
        {string.rep('abc', 2^40)} \
        {string.rep('abcd', 2^62)} \
        {string.rep('x', 5e6)} \
        {local s, t = ('x'):rep(1e6), {} for i = 1, 1e4 do t[i] = s end table.concat(t)} \
        {return redis.call('GET', 'large')} \
        {local s = 'x' while true do s = s .. s end} \
        {local t = {} for i = 1, 1e9 do t[i] = coroutine.wrap(function() coroutine.yield() end) t[i]() end} \
        {local t = {} for i = 1, 1e9 do t[i] = cjson.new() end} \
        {assert(loadstring(('x = {} '):rep(4e5)))} \
        {redis.call('GET', 'large')} \
        {redis.call('SRANDMEMBER', 'set', -1e7)} \
        "$shared cjson.encode(t)" \
        "$shared cmsgpack.pack(t)" \
        {cjson.encode_sparse_array(false, 0) cjson.encode({[2^31 - 1] = 1})} \
        {cjson.decode('[' .. ('[],'):rep(3e5) .. '1]')} \
    ] {
        expect [lua_error $source] matches "ERR*not enough memory"
        expect [lua {return #('x'):rep(1e6)}] is 1000000
    }
}

test "garbage is freed without waiting for another script" {
    lua {local t = {} for i = 1, 2e5 do t[i] = {i} end} [string repeat x [expr {4 * $MIB}]]
    wait_until {[info_field used_memory_lua] < 2 * $MIB}
}

test "the cache is bounded in number and in size" {
    call SCRIPT FLUSH
    set shas [client pipeline [lmap source [names "return -- " 10001] {list SCRIPT LOAD $source}]]
    expect [call SCRIPT EXISTS {*}[lrange $shas 0 1]] is {0 1}
    call SCRIPT FLUSH
    configure lua-max-memory 8mb
    foreach name [names s 100] { call SCRIPT LOAD "return '$name[string repeat x 100000]'" }
    expect [info_field number_of_cached_scripts] between 5 11
    call SCRIPT FLUSH
}
