# A server with default settings that runs into the limit of its process.

source [project_file tests/harness/load.tcl]
source [project_file tests/harness/module.tcl]
source [project_file tests/harness/rdb.tcl]

set oom "OOM command not allowed when the server is short of memory."

# Sets `server` and `client`. The slabs have half of the addresses, and each half keeps 24 MiB.
proc start_limited {args} {
    upvar 1 server server client client
    if {[auto_execok prlimit] eq ""} { skip "it needs prlimit" }
    if {[info_field mem_allocator] eq "libc"} { skip "a sanitizer cannot start under the limit" }
    set server [new_server -wrapper [list prlimit --as=[expr {384 * $::MIB}]] -options $args]
    set client [$server connect]
}

# Makes strings of that length, which cost the log little, until one is refused. Returns how many.
proc fill_up {client len} {
    for {set count 0} true {incr count 100} {
        set keys [names k$count- 100]
        set replies [$client pipeline [lmap key $keys {list SETRANGE $key [expr {$len - 1}] x}]]
        if {[lindex $replies end] ne $len} break
    }
    expect [lindex $replies end] is "(error) $::oom"
    expr {$count + [llength [lsearch -all $replies $len]]}
}

test "a full server refuses writes, and goes on reading, saving and deleting" {
    start_limited
    set count [fill_up $client 100000]
    expect $count > 100
    expect [$server log] contains "Memory is short"
    expect [$client info mem_headroom] < [expr {25 * $MIB}]
    expect [$client refusal SET k [string repeat v 100000]] is $oom
    expect [$client refusal EVAL {redis.call('copy', 'k0-0', 'k')} 0] contains OOM
    expect [string length [$client call GET k0-0]] is 100000
    expect [$client call SAVE] is OK

    $client call DEL {*}[names k0- 100]
    wait_until {[$client pipeline {{SET k v}}] eq "OK"}
    $server stop KILL
    expect [[[$server restart] connect] call DBSIZE] is [expr {$count - 99}]
}

test "so does one that small records have filled" {
    start_limited --save ""
    $client call SET model [string repeat v 8000]
    set copies {for i = 1, 1e6 do redis.call('copy', 'model', 'k' .. i) end}
    expect [$client refusal EVAL $copies 0] contains $oom
    expect [$client info mem_slabs] > [expr {128 * $MIB}]
    expect [$client refusal SET k v] is $oom
    expect [$client pipeline {{STRLEN k1} FLUSHALL}] is {8000 OK}
    wait_until {[$client pipeline {{SET k v}}] eq "OK"}
}

test "a cache whose maxmemory is more than the process has evicts, and refuses nothing" {
    foreach {len count} {100000 3000 8000 30000} {
        start_limited --save "" --maxmemory 380mb --maxmemory-policy allkeys-lru
        set writes [lmap key [names k $count] {list SETRANGE $key [expr {$len - 1}] x}]
        expect [lsort -unique [$client pipeline $writes]] is $len
        expect [$client call EVAL {return redis.call('set', 'last', 'v')} 0] is OK
        expect [$client info evicted_keys] > 0
        set kept [$client call DBSIZE]
        expect [expr {$kept * $len}] > [expr {32 * $MIB}]

        foreach attempt {1 2 3} { expect [$client refusal SETRANGE k [expr {400 * $MIB}] x] is $oom }
        expect [$client call DBSIZE] > [expr {$kept * 9 / 10}]
    }
}

test "a small result is not refused for the size of its sources" {
    start_limited --save ""
    $client call EVAL {
        local padding = ('m'):rep(8000)
        for i = 1, 10000 do redis.call('zadd', 'big', i, i .. padding) end
        redis.call('zadd', 'small', 1, 1 .. padding, 2, 'other')
    } 0
    $client call GEOADD big 10 10 here
    foreach {command reply} {
        {ZRANGESTORE out big 0 9} 10
        {ZINTERSTORE out 2 big small} 1
        {ZDIFFSTORE out 2 small big} 1
        {GEORADIUS big 10 10 1 km} here
        {GEOSEARCHSTORE out big FROMLONLAT 10 10 BYRADIUS 1 km} 1
    } {
        expect [$client call {*}$command] is $reply
    }
    foreach command {
        {ZRANGESTORE out big 0 -1} {ZINTERSTORE out 2 big big} {ZDIFFSTORE out 2 big small}
        {ZUNIONSTORE out 2 small big} {GEORADIUS big 10 10 30000 km STORE out}
    } {
        expect [$client refusal {*}$command] is $oom
    }
}

test "a script whose effects pile up is stopped while they can still be logged" {
    start_limited
    set writes {local v = string.rep('v', 10000) for i = 1, 1e6 do redis.call('set', 'k', v) end}
    expect [$client refusal EVAL $writes 0] contains $oom
    set renames {
        local a, b = string.rep('a', 9000), string.rep('b', 9000)
        redis.call('set', a, 1)
        for i = 1, 1e6 do redis.call('rename', a, b) a, b = b, a end
    }
    wait_until {[$client pipeline {{SET other v}}] eq "OK"}
    expect [$client refusal EVAL $renames 0] contains $oom
    $server stop KILL
    expect [[[$server restart] connect] call STRLEN k] is 10000
}

test "one command cannot ask for more than there is" {
    start_limited --enable-debug-command yes
    set far [expr {400 * $MIB}]
    foreach command [list "SETRANGE k $far x" "SETBIT k [expr {8 * $far}] 1" \
        "BITFIELD k SET u8 #$far 1"] {
        expect [$client refusal {*}$command] is $oom
        expect [lindex [$client pipeline [list MULTI $command EXEC]] end] is [list "(error) $oom"]
    }
    expect [$client refusal DEBUG POPULATE 1 k $far] is $oom
    expect [$client call DBSIZE] is 0

    $client call SETRANGE big [expr {([$client info mem_headroom] - 24 * $MIB) / 2}] x
    foreach command {{COPY big k} {BITOP NOT k big} {APPEND big x}} {
        expect [$client refusal {*}$command] is $oom
    }
}

test "a request that there is no room to receive gets an error, and its connection ends" {
    start_limited
    set sender [$server connect]
    $sender write "*3\r\n\$3\r\nSET\r\n\$1\r\nk\r\n\$[expr {400 * $MIB}]\r\n"
    set piece [string repeat v $MIB]
    catch { for {set i 0} {$i < 400} {incr i} { $sender write $piece } }
    expect [$client info errorstat_OOM] is count=1
    expect [$client call SET k v] is OK
}

test "nor can SORT or LCS, which make much of little" {
    start_limited --proto-max-bulk-len 100gb --save ""
    $client call MSET v1 [string repeat v 1000000] out kept
    $client call RPUSH ones {*}[lrepeat 2000 1]
    expect [$client refusal SORT ones GET v* STORE out] is $oom
    expect [$client call GET out] is kept
    $client call SETRANGE text 100000 x
    expect [$client refusal LCS text text] is $oom
    $client call EVAL {
        local ones = redis.call('lrange', 'ones', 0, -1)
        for _ = 1, 2000 do redis.call('rpush', 'many', unpack(ones)) end
    } 0
    expect [$client refusal SORT_RO many] is $oom
    expect [$client call SORT_RO many BY nosort LIMIT 5 2] is {1 1}
}

test "nor can a payload, however it expands" {
    start_limited
    set repeats 300000
    set packed \x00v[string repeat \xe0\xff\x00 $repeats]
    set text \xc3[rdb::lengths [string length $packed] [expr {1 + 264 * $repeats}]]$packed
    expect [$client refusal RESTORE k 0 [rdb::payload [list 0 $text]]] is $oom
    set library [rdb::payload [list 245 $text]]
    expect [$client refusal FUNCTION RESTORE $library] contains "not enough memory"

    set name [string repeat n 100000]
    set entries [lmap ms [names "" 400] {list 1$ms-0 [list $name 1]}]
    set stream [rdb::counted [rdb::node {*}$entries]][rdb::lengths 400 9999 0 0]
    expect [$client refusal RESTORE k 0 [rdb::payload [list 15 $stream]]] is $oom

    $client call EVAL {
        for i = 1, 5e4 do redis.call('hsetex', 'h', 'ex', 1e6, 'fields', 1, i, 1) end
    } 0
    expect [$client refusal RESTORE [string repeat k 1000] 0 [$client call DUMP h]] is $oom
    expect [$client call DBSIZE] is 1
    $client call SETRANGE zeros 999999 x
    $client call RPUSH list [$client call GET zeros]
    expect [$client call RESTORE k 0 [$client call DUMP list]] is OK
}

test "a script that needs more than the process has fails, though lua-max-memory allows it" {
    start_limited
    $client call SETRANGE large [expr {4 * $MIB}] x
    foreach source {
        {local t = {} for i = 1, 1e9 do t[i] = ('x'):rep(4000) .. i end}
        {return ('x'):rep(5e8)}
        {return cjson.encode({('x'):rep(2e7)})}
        {local t = {} for i = 1, 200 do t[i] = 'large' end return redis.call('MGET', unpack(t))}
    } {
        expect [$client refusal EVAL $source 0] matches "ERR*not enough memory*"
        expect [$client call EVAL {return redis.call('STRLEN', 'large')} 0] is [expr {4 * $MIB + 1}]
    }
}

test "a module's call gets an error for a reply that memory has no room for" {
    start_limited --loadmodule [module_path calls]
    $client call SETRANGE large [expr {4 * $MIB}] x
    expect [$client call calls.run call 0 MGET {*}[lrepeat 200 large]] contains "no room for its reply"
    expect [$client call calls.run call 0 EXISTS large] is 1
}
