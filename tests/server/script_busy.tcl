# Scripts that take too long, and scripts and the log.

source [project_file tests/harness/log_files.tcl]

set BUSY "BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE."
set KILLED "(error) ERR Script killed by user with SCRIPT KILL... script: *"
set FOREVER {while true do end}

# Sets `server`, `runner` and `other`.
proc start {args} {
    upvar server server runner runner other other
    set server [new_server -options [list --busy-reply-threshold 1 {*}$args]]
    set runner [$server connect]
    set other [$server connect]
}

proc wait_for_busy {client} { wait_until {[$client pipeline PING] ne "PONG"} }

proc increment_of {server} { read_file [$server path $::INCREMENT] }

test "SCRIPT KILL ends a script, whatever it does to go on" {
    start
    foreach source {
        {while true do end}
        {while true do pcall(function() while true do end end) end}
        {return pcall(function() while true do end end)}
        {local function spin() while true do end end while true do xpcall(spin, spin) end}
        {xpcall(error, function() while true do end end)}
        {while true do coroutine.resume(coroutine.create(function() while true do end end)) end}
        {local f = coroutine.wrap(function() while true do coroutine.yield() end end)
         while true do pcall(f) end}
        {while true do load(function() while true do end end) end}
        {load(collectgarbage)}
        {local s, t = ('x'):rep(1e7), {} for i = 1, 1e5 do t[i] = s end table.sort(t)}
        {local s, t = ('0'):rep(1e7), {} for i = 1, 1e5 do t[i] = s end table.sort(t, math.randomseed)}
        {local t, all = {}, {} for i = 1, 2e5 do t[i], all[i] = 1, t end
         for i = 1, 2e5 do t[i] = nil end cmsgpack.pack(all)}
        {loadstring(('x = ' .. ('a or '):rep(5e4) .. 'a '):rep(50))}
        {return ('a'):rep(1e7):find('[' .. ('b'):rep(1e5) .. 'a]*')}
        {while true do pcall(string.find, ('a'):rep(100), ('a*'):rep(100) .. 'b') end}
        {return ('a'):rep(1e5):match('(.-)(.-)(.-)b')}
        {for _ in ('('):rep(1e7):gmatch('%b()') do end}
        {local live = {} for i = 1, 1e4 do live[i] = {} end
         return ('collect'):rep(1e6):gsub('collect', collectgarbage)}
        {table.sort({1, 2, 3}, function() while true do redis.pcall('GET', 'k') end end)}
    } {
        $runner send EVAL $source 0
        wait_for_busy $other
        expect [$other refusal GET k] is $BUSY
        expect [$other call SCRIPT KILL] is OK
        expect [$runner read] matches $KILLED
        expect [$other call EVAL {return 1} 0] is 1
    }
}

test "a busy server takes connections, and lets them prepare a transaction that then fails" {
    start
    $runner send EVAL $FOREVER 0
    wait_for_busy $other
    set newcomer [$server connect -resp 3]
    expect [$newcomer pipeline {{WATCH k} MULTI {SET k v}}] is [list OK OK "(error) $BUSY"]
    expect [$newcomer refusal EXEC] is "EXECABORT Transaction discarded because of: $BUSY"
    expect [$other refusal SHUTDOWN] is $BUSY
    $other call SCRIPT KILL
    expect [$runner read] matches $KILLED
    expect [$newcomer call EXISTS k] is 0
}

test "requests that arrived with the script are answered, each once and in order" {
    start
    set third [$server connect]
    set script [list EVAL $FOREVER 0]
    at_once $server $other [encode INCR n] $runner [encode_all [list {INCR n} $script {INCR n}]] \
        $third "[encode INCR n]*2\r\n\$4\r\nINCR"
    expect [$other read] is 1
    expect [$third read] is "(error) $BUSY"
    $other call SCRIPT KILL
    expect [read_replies $runner 3] matches "2 {$KILLED} 3"
    $third write "\r\n\$1\r\nn\r\n"
    expect [$third read] is 4
    expect [$other call GET n] is 4
}

test "a transaction goes on after its script is killed, and its keys have not expired meanwhile" {
    start
    $runner write [encode_all [list MULTI {SET k v PX 1} [list EVAL $FOREVER 0] {GET k} EXEC]]
    wait_for_busy $other
    foreach _ {1 2 3 4 5} { [$server connect] call WATCH k }
    $other call SCRIPT KILL
    expect [lindex [read_replies $runner 5] end] matches "OK {$KILLED} v"
}

test "a script can be killed after its client has gone" {
    start
    $runner send EVAL $FOREVER 0
    wait_for_busy $other
    $runner close
    $other call SCRIPT KILL
    wait_until {[$other pipeline PING] eq "PONG" && [$other info connected_clients] == 1}
}

test "a blocked client is not served from a script that is still running" {
    start
    set waiter [$server connect]
    $other call CONFIG RESETSTAT
    $waiter send BLPOP queue 0
    wait_until {[$other info blocked_clients] == 1}
    $runner send EVAL {
        redis.call('RPUSH', 'queue', 'first')
        repeat until redis.call('INFO', 'stats'):find('total_error_replies:[1-9]')
        return redis.call('LSET', 'queue', 0, 'last')
    } 0
    wait_for_busy $other
    expect [$runner read] is OK
    expect [$waiter read] is {queue last}
}

test "SIGTERM ends a script that has not written" {
    start
    $runner send EVAL $FOREVER 0
    wait_for_busy $other
    expect [$server stop] is 0
}

test "only SHUTDOWN NOSAVE ends a script that has written, and its writes are not kept" {
    start --appendonly yes --appendfsync always --save "3600 1"
    set source "redis.call('SET', 'half', 1) redis.call('INCR', 'whole') $FOREVER"
    $runner write [encode_all [list {INCR whole} [list EVAL $source 0] {INCR whole}]]
    wait_for_busy $other
    expect [$other refusal SCRIPT KILL] matches "UNKILLABLE *"
    $server signal TERM
    $server wait_for_log "*Received SIGTERM*"
    $other send SHUTDOWN NOSAVE
    expect [$server wait_for_exit] is 0
    expect [[[$server restart] connect] call MGET whole half] is {1 (nil)}
}

test "a script's effects are logged as one transaction, even if it then fails" {
    set server [new_server {*}[with_log ""]]
    set client [$server connect]
    $client refusal EVAL {
        redis.call('SADD', 's', 'm')
        redis.call('GET', 'k')
        redis.call('SPOP', 's')
        error('late')
    } 0
    expect [increment_of $server] matches "*MULTI*SADD*[encode EXEC]"
    foreach word {EVAL GET SPOP} { expect [increment_of $server] lacks $word }
}

test "set_repl keeps writes out of the log, but not the expiry that they find" {
    set server [new_server {*}[with_log ""]]
    set client [$server connect]
    $client pipeline {{DEBUG SET-ACTIVE-EXPIRE 0} {SET n 10 PX 1}}
    set set_at [clock milliseconds]
    wait_until {[clock milliseconds] > $set_at + 2}
    $client call EVAL {
        for _, name in ipairs({'NONE', 'AOF', 'REPLICA', 'ALL'}) do
            redis.set_repl(redis['REPL_' .. name])
            redis.call('SET', name, 1)
            redis.call('PERSIST', 'n')
        end
        redis.call('INCR', 'n')
        redis.set_repl(redis.REPL_NONE)
    } 0
    $client call SET later 1
    $server stop KILL
    expect [[[$server restart] connect] call MGET NONE AOF REPLICA ALL n later] is {(nil) 1 (nil) 1 1 1}
}

test "the scripts in a log of Redis 6 are run again, with the same random numbers" {
    set source {redis.call('RPUSH', KEYS[1], math.random(1e6)) redis.pcall('NOSUCH') error('x')}
    set sha [call SCRIPT LOAD $source]
    set log [encode_all [list [list SCRIPT LOAD $source] [list EVALSHA $sha 1 l] \
        [list EVAL $source 1 l]]]
    expect [[[new_server {*}[with_log $log]] connect] call LRANGE l 0 -1] is {170829 170829}
    expect [failed_start {*}[with_log [encode EVALSHA $sha 0]]] contains NOSCRIPT
}

test "the scripts in a log of Redis 6 get unordered replies sorted, as they did then" {
    set log [encode_all [list {SADD s z a m} {HSET h y 2 b 1} [list EVAL {
        for _, read in ipairs({{'SMEMBERS', 's'}, {'hkeys', 'h'}, {'HGETALL', 'h'}}) do
            redis.call('RPUSH', 'l', unpack(redis.call(unpack(read))))
        end
    } 0]]]
    expect [[[new_server {*}[with_log $log]] connect] call LRANGE l 0 -1] is {a m z b y y 2 b 1}
}
