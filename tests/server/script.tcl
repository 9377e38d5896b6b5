# EVAL, SCRIPT and the redis table: what Shrike has in common with Redis.

source [project_file tests/harness/load.tcl]
source [project_file tests/harness/lua.tcl]

test "a script gets its keys and arguments, and may use other keys" {
    expect [call EVAL {return {KEYS, ARGV}} 2 a b c "\0"] is [list {a b} [list c "\0"]]
    expect [call EVAL {KEYS[1] = 'mine' return #KEYS + #ARGV} 0] is 1
    expect [lua {return #KEYS}] is 0
    expect [lua {return redis.call('SET', 'undeclared', 1)}] is OK
    expect [refusal EVAL {} -1] is "ERR Number of keys can't be negative"
    expect [refusal EVAL {} 2 a] is "ERR Number of keys can't be greater than number of args"
    expect [refusal EVAL {} x] is "ERR value is not an integer or out of range"
}

test "scripts are cached by their digest, until SCRIPT FLUSH" {
    set sha e0e1f9fabfc9d4800c877a703b823ac0578ff8db
    expect [call SCRIPT FLUSH] is OK
    expect [refusal EVALSHA $sha 0] is "NOSCRIPT No matching script. Please use EVAL."
    expect [call SCRIPT LOAD {return 1}] is $sha
    expect [call EVALSHA [string toupper $sha] 0] is 1
    lua {return 2}
    expect [call SCRIPT EXISTS $sha [lua {return redis.sha1hex('return 2')}] short] is {1 1 0}
    expect [refusal SCRIPT FLUSH soon] is "ERR SCRIPT FLUSH only support SYNC|ASYNC option"
    expect [call SCRIPT FLUSH ASYNC] is OK
    expect [call SCRIPT EXISTS $sha] is 0
    expect [info_field number_of_cached_scripts] is 0
    expect [refusal SCRIPT KILL] is "NOTBUSY No scripts in execution right now."
    expect [call SCRIPT HELP] contains KILL
}

test "only the last 500 scripts of EVAL are kept, beside those that were loaded" {
    call SCRIPT FLUSH
    call CONFIG RESETSTAT
    set loaded [call SCRIPT LOAD {return 'loaded'}]
    set used [lua {return redis.sha1hex('return "used"')}]
    foreach group [groups [names "return -- " 600] 100] {
        lua {return "used"}
        client pipeline [lmap source $group {list EVAL $source 0}]
    }
    expect [info_field number_of_cached_scripts] is 501
    expect [info_field evicted_scripts] is 102
    expect [call SCRIPT EXISTS $loaded $used] is {1 1}
}

test "Lua values become replies" {
    set resp3 [connect -resp 3]
    foreach {value in_resp2 in_resp3} {
        {{7.9, -7.9, 10/2}} {*3 :7 :-7 :5} {*3 :7 :-7 :5}
        {tonumber('12.75')} :12 :12
        {{true, false}} {*2 :1 $-1} {*2 :1 _}
        {{1, nil, 3, x = 4}} {*1 :1} {*1 :1}
        {{ok = 'a\r\nb', 1}} {{+a  b}} {{+a  b}}
        {{{err = 'CODE x'}}} {*1 {-CODE x}} {*1 {-CODE x}}
        {{double = 1.5}} {$3 1.5} ,1.5
        {{big_number = '12'}} {$2 12} (12
        {{map = {a = 1}}} {*2 $1 a :1} {%1 $1 a :1}
        {{set = {a = 1}}} {*1 $1 a} {~1 $1 a}
        {{verbatim_string = {format = 'md', string = 'hi'}}} {$2 hi} {=6 {md :hi}}
        {setmetatable({}, {__index = function() return 'x' end})} *0 *0
        {redis.setresp(3) or {true, false}} {*2 :1 :0} {*2 #t #f}
    } {
        set source "return $value"
        lua $source
        expect [client wire] is "[join $in_resp2 \r\n]\r\n"
        $resp3 call EVAL $source 0
        expect [$resp3 wire] is "[join $in_resp3 \r\n]\r\n"
    }
}

test "replies become Lua values, in the protocol that the script chooses" {
    client pipeline {{HSET h f v} {SADD s m} {ZADD z 1.5 m} {SET k text}}
    foreach {command in_resp2 in_resp3} {
        {GET k} {"text"} {"text"}
        {GET missing} false null
        {BLPOP missing 0} false null
        {STRLEN k} 4 4
        {TYPE k} {{"ok":"string"}} {{"ok":"string"}}
        {HGETALL h} {["f","v"]} {{"map":{"f":"v"}}}
        {SUNION s s} {["m"]} {{"set":{"m":true}}}
        {ZSCORE z m} {"1.5"} {{"double":1.5}}
        {KEYS k} {["k"]} {["k"]}
        {SSCAN s 0} {["0",["m"]]} {["0",["m"]]}
    } {
        foreach version {2 3} expected [list $in_resp2 $in_resp3] {
            set source "redis.setresp($version) return cjson.encode((redis.call(unpack(ARGV))))"
            expect [lua $source {*}$command] is $expected
        }
    }
    expect [lua {redis.setresp(3) return redis.call('INFO').verbatim_string.format}] is txt
}

test "a reply that is returned at once is the same as one that has been a Lua value" {
    call RPUSH list a "" [string repeat x 70000]
    call SET big 9007199254740993
    call HSET hash field value
    call ZADD zset 1.5 member
    call XADD stream 1-1 field value
    set commands {
        {LRANGE list 0 -1} {MGET big none} {INCRBY big 0} {LPOP none 1} {TYPE list} {HGETALL hash}
        {ZRANGE zset 0 -1 WITHSCORES} {XRANGE stream - +} {SMEMBERS none} {INCR list}
    }
    foreach protocol {2 3} {
        foreach choice {"" redis.setresp(3)} {
            set replies [lmap ending {
                {return redis.pcall(unpack(ARGV))}
                {local reply = redis.pcall(unpack(ARGV)) return reply}
                {return (function() return redis.pcall(unpack(ARGV)) end)()}
                {return coroutine.wrap(function() return redis.pcall(unpack(ARGV)) end)()}
            } {
                set reader [connect]
                $reader call HELLO $protocol
                foreach command $commands { $reader send EVAL "$choice $ending" 0 {*}$command }
                $reader send QUIT
                $reader rest
            }]
            expect [llength [lsort -unique $replies]] is 1
        }
    }
    expect [lua {local function get() return redis.call('GET', 'big') end return #get()}] is 16
}

test "a table's items are returned up to the first nil, wherever Lua keeps them" {
    expect [lua {return {'a', 'b', nil, 'd'}}] is {a b}
    expect [lua {local t = {'a'} t[3] = 'c' t[2] = 'b' t.x = 1 return t}] is {a b c}
    expect [lua {return {[1] = 'a', [2] = 2}}] is {a 2}
    expect [lua {return {'a', 'b', ok = 'fine'}}] is fine
}

test "numbers are passed to commands with all their digits" {
    foreach {number text} {
        0.1 0.1  1/3 0.3333333333333333  2^53 9007199254740992  1e17 100000000000000000
        1e30 1e+30  -1/0 -inf  1e-7 1e-7  tonumber('-0') 0
    } {
        expect [lua "return redis.call('ECHO', $number)"] is $text
    }
}

test "a command may have thousands of arguments, and a long reply" {
    set items [names item 5000]
    expect [lua {redis.call('RPUSH', 'l', unpack(ARGV)) return redis.call('LRANGE', 'l', 0, -1)} \
        {*}$items] is $items
}

test "an error names the script and the line" {
    set source "local function f()\nredis.call('INCRBY', 'k', 'x')\nend\nf()"
    expect [refusal EVAL $source 0] is "ERR value is not an integer or out of range script:\
        [call SCRIPT LOAD $source], on @user_script:2."
    foreach {source error} {
        {error('a')} {ERR user_script:1: a}
        {error()} {ERR nil}
        {error({err = 'MINE b'})} {MINE b}
        {error({})} {ERR unknown error}
        {redis.call()} {ERR Please specify at least one argument for this redis lib call}
        {redis.call('GET', {})} {ERR Lua redis lib command arguments must be strings or integers}
        {redis.call('NOSUCH')} {ERR Unknown Redis command called from script}
        {redis.call('GET')} {ERR Wrong number of args calling Redis command from script}
        {redis.call('MULTI')} {ERR This Redis command is not allowed from script}
        {redis.call('EVAL', '', 0)} {ERR This Redis command is not allowed from script}
        {redis.setresp(4)} {ERR RESP version must be 2 or 3.}
        {redis.log(9, 'x')} {ERR Invalid log level.}
        {redis.acl_check_cmd('GET')} {ERR Wrong number of args for redis.acl_check_cmd()}
        {local function f() return 1 + f() end f()} {ERR user_script:1: stack overflow}
    } {
        expect [lua_error $source] is $error
    }
    expect [refusal EVAL {return (} 0] is \
        "ERR Error compiling script (new function): user_script:1: unexpected symbol near '<eof>'"
}

test "errors can be caught, and made" {
    expect [lua {return redis.pcall('GET').err}] matches "ERR Wrong number of args*"
    expect [lua {return select(2, pcall(redis.call, 'NOSUCH'))}] matches "ERR Unknown Redis*"
    expect [lua {return select(2, xpcall(function() error('x', 0) end, string.upper))}] is X
    expect [refusal EVAL {return redis.error_reply('lone')} 0] is "ERR lone"
    expect [refusal EVAL {return redis.error_reply('-CODE a\r\nb\r\n')} 0] is "CODE a  b"
    expect [lua {return redis.status_reply('FINE')}] is FINE
    expect [client type] is status
}

test "a command's error is counted once" {
    call CONFIG RESETSTAT
    lua {redis.pcall('INCRBY', 'k', 'x')}
    refusal EVAL {redis.call('INCRBY', 'k', 'x')} 0
    expect [info_field total_error_replies] is 2
    expect [info_field cmdstat_incrby] matches "calls=2,*,failed_calls=2*"
    expect [info_field cmdstat_eval] matches "calls=2,*,failed_calls=1*"
}

test "a shebang declares flags" {
    expect [lua "#!lua flags=no-cluster,allow-stale\nreturn redis.call('INCR', 'k')"] is 1
    foreach {line error} {
        {#!js} {Unexpected engine in script shebang: #!js}
        {#!lua name=x} {Unknown lua shebang option: name=x}
        {#!lua flags=no-writes,odd} {Unexpected flag in script shebang: odd}
        {#!lua "open} {Invalid engine in script shebang}
    } {
        expect [refusal EVAL "$line\nreturn 1" 0] is "ERR $error"
    }
    expect [refusal EVAL "#!lua" 0] is "ERR Invalid script shebang"
    expect [lua_error "#!lua\nerror('x')"] is "ERR user_script:2: x"
}

test "a read-only script cannot write or publish" {
    set error "ERR Write commands are not allowed from read-only scripts. *"
    foreach command {{DEL k} {PUBLISH c m} {PFCOUNT k}} {
        expect [refusal EVAL_RO {redis.call(unpack(ARGV))} 0 {*}$command] matches $error
        expect [refusal EVAL "#!lua flags=no-writes\nredis.call(unpack(ARGV))" 0 {*}$command] \
            matches $error
    }
    expect [call EVALSHA_RO [call SCRIPT LOAD {return redis.call('EXISTS', 'k')}] 0] is 0
    expect [refusal EVAL_RO "#!lua\nreturn 1" 0] is \
        "ERR Can not execute a script with write flag using *_ro command."
}

test "SELECT lasts only for the script, and the clock stands still for it" {
    lua {redis.call('SELECT', 1) redis.call('SET', 'k', 'v')}
    expect [call EXISTS k] is 0
    expect [lua {
        redis.call('SET', 'brief', 'v', 'PX', 1)
        local start = os.clock()
        while os.clock() - start < 0.02 do end
        return redis.call('GET', 'brief')
    }] is v
}

test "scripts run in transactions, spoil watches, and serve the blocked once they end" {
    set other [connect]
    $other send BLPOP queue 0
    wait_until {[info_field blocked_clients] == 1}
    set push {redis.call('RPUSH', 'queue', 'a', 'b') return redis.call('LPOP', 'queue')}
    expect [client pipeline [list MULTI [list EVAL $push 0] {LLEN queue} EXEC]] is \
        {OK QUEUED QUEUED {a 1}}
    expect [$other read] is {queue b}
    $other call WATCH k
    lua {redis.call('SET', 'k', 1)}
    expect [$other pipeline {MULTI EXEC}] is {OK (nil)}
}

test "a script serves a client whose earlier replies have been sent" {
    set other [connect]
    $other write [encode_all {{INCR polls} {BRPOPLPUSH in out 0}}]
    expect [$other read] is 1
    expect [call EVAL {return redis.call('LPUSH', KEYS[1], 'w')} 1 in] is 1
    expect [$other read] is w
}

test "at maxmemory a script is refused before its first write, or at once if it has a shebang" {
    set oom "OOM command not allowed when used memory > 'maxmemory'."
    configure maxmemory 1
    expect [lua {return redis.call('EXISTS', 'k')}] is 0
    expect [lua_error {redis.call('SET', 'k', 1)}] is $oom
    expect [lua {redis.call('DEL', 'k') return redis.call('SET', 'k', 1)}] is OK
    expect [refusal EVAL "#!lua\nreturn 1" 0] is $oom
    expect [lua "#!lua flags=allow-oom\nreturn redis.call('INCR', 'k')"] is 2
    expect [lua "#!lua flags=no-writes\nreturn redis.call('GET', 'k')"] is 2
}

test "scripts have keys evicted for them, in a transaction too" {
    set client [[new_server -options {--maxmemory-policy allkeys-random --save {}}] connect]
    set write [list EVAL {return redis.call('SETRANGE', KEYS[1], 20000, 'x')} 1]
    $client call {*}$write first
    fill $client [names filler 100] [string repeat x 20000]
    limit_to_present $client
    foreach key [names key 100] {
        expect [$client call {*}$write $key] is 20001
        expect [lindex [$client pipeline [list MULTI [list {*}$write m$key] EXEC]] end] is 20001
    }
    expect [$client info evicted_keys] > 100
}

test "while saving fails, scripts may read but not write" {
    set server [new_server -options {--save "3600 1" --appendonly no}]
    set client [$server connect]
    file mkdir [$server path dump.rdb/obstacle]
    $client call BGSAVE
    wait_until {[$client info rdb_last_bgsave_status] eq "err"}
    expect [$client call EVAL {return redis.call('EXISTS', 'k')} 0] is 0
    expect [$client refusal EVAL {redis.call('DEL', 'k')} 0] matches "MISCONF * script: *"
    expect [$client refusal EVAL "#!lua\nreturn 1" 0] matches "MISCONF *"
    expect [$client call EVAL "#!lua flags=no-writes\nreturn 1" 0] is 1
    $client call CONFIG SET save ""
}

test "tostring gives Lua's text for whole numbers too" {
    expect [lua {return {tostring(-12), tostring(1e14 - 1), tostring(1e14), tostring(-0.5), tostring(0)}}] \
        is {-12 99999999999999 1e+14 -0.5 0}
}

test "redis.log writes one line" {
    set server [new_server]
    [$server connect] call EVAL {redis.log(redis.LOG_WARNING, 'from', 1, 'script')} 0
    $server wait_for_log "*# from 1 script*"
}

test "a seed gives Redis's random numbers" {
    expect [lua {math.randomseed(0) return {math.random(1e6), math.random(1e6)}}] is {170829 749902}
    expect [lua {math.randomseed(5) return math.random(-1e6, 1e6)}] is 49679
    expect [lua_error {math.random(0)}] matches "*bad argument #1 to 'random' (interval is empty)"
}

test "coroutines call commands, yield and fail" {
    expect [lua {
        local step = coroutine.wrap(function(n)
            while true do n = coroutine.yield(redis.call('INCRBY', 'k', n)) end
        end)
        local failing = coroutine.create(function() error('x', 0) end)
        return {step(1), step(10), select(2, coroutine.resume(failing)),
                select(2, coroutine.resume(failing)), coroutine.status(failing)}
    }] is {1 11 x {cannot resume dead coroutine} dead}
}

test "cjson encodes and decodes" {
    expect [lua {return cjson.encode({1, 'a/b', {k = 1/3}, {}, cjson.null})}] is \
        {[1,"a\/b",{"k":0.33333333333333},{},null]}
    expect [lua {return cjson.decode('{"a": [1, "\\u0041"]}').a}] is {1 A}
    expect [lua_error {cjson.decode('[1,')}] is \
        "ERR user_script:1: Expected value but found T_END at character 4"
    expect [lua_error {local t = {} t[1] = t cjson.encode(t)}] is \
        "ERR user_script:1: Cannot serialise, excessive nesting (1001)"
    expect [lua {
        local json = cjson.new()
        json.decode_array_with_array_mt(true)
        return json.encode(json.decode(ARGV[1]))
    } {[[ ],{},"[]\"[]",{"k":[[]]}]}] is {[[],{},"[]\"[]",{"k":[[]]}]}
}

test "cmsgpack packs and unpacks" {
    expect [lua {return cmsgpack.pack({1, -33, 1.5, 'a', {k = true}}, nil)}] is \
        "\x95\x01\xd0\xdf\xca\x3f\xc0\0\0\xa1a\x81\xa1k\xc3\xc0"
    expect [lua {
        local long = {}
        for i = 1, 70000 do long[i] = i end
        local a, b = cmsgpack.unpack(cmsgpack.pack(long, {k = 2^40}))
        return {#a, a[70000], b.k}
    }] is {70000 70000 1099511627776}
    expect [lua {return {cmsgpack.unpack_limit('\1\2\3', 2)}}] is {2 1 2}
    expect [lua {return {cmsgpack.unpack_one('\1\2', 1)}}] is {-1 2}
    expect [lua {return type(cmsgpack.unpack(('\145'):rep(100) .. '\1'))}] is table
    expect [lua_error {cmsgpack.unpack('\146\1')}] is "ERR user_script:1: Missing bytes in input."
    expect [lua_error {cmsgpack.unpack('\193')}] is "ERR user_script:1: Bad data format in input."
}

test "struct packs and unpacks, and bit is there" {
    expect [lua {return struct.pack('>I2<i3!4bfsc2', 1, -2, 3, 1.5, 'a', 'bcd')}] is \
        "\0\1\xfe\xff\xff\3\0\0\0\0\xc0\x3fa\0bc"
    expect [lua {return {struct.unpack('>hsBc0', '\255\254ab\0\2xyz')}}] is {-2 ab xy 9}
    expect [lua {return struct.size('!bid')}] is 16
    expect [lua {return {bit.band(12, 10), bit.tohex(255, -4)}}] is {8 00FF}
}
