# Keys that the server removes by itself: under maxmemory, and at their deadlines.

source [project_file tests/harness/load.tcl]

set value [string repeat v 100]
set oom "OOM command not allowed when used memory > 'maxmemory'."

proc start {policy args} {
    [new_server -options [list --maxmemory-policy $policy {*}$args]] connect
}

proc counted_bytes {client} {
    expr {[$client info used_memory_startup] + [$client info used_memory_dataset]}
}

# Fixes maxmemory where memory stands, and writes `count` keys more, each by a command of its own.
proc overfill {client count} {
    set limit [limit_to_present $client]
    set writes [lmap key [names new $count] {list SET $key $::value EX 100000}]
    expect [lsort -unique [$client pipeline $writes]] is OK
    expect [counted_bytes $client] between [expr {$limit * 0.98}] [expr {$limit + 32 * $::KIB}]
}

set hot [names hot 500]
set cold [names cold 5000]
set lasting [names lasting 2000]

test "noeviction refuses what needs memory, and nothing else" {
    set client [start noeviction]
    fill $client $cold $value
    limit_to_present $client
    foreach command {{SET k v} {APPEND cold0 v} {INCR n} {MSET a 1} {COPY cold0 k} {SETBIT b 1 1}} {
        expect [$client refusal {*}$command] is $oom
    }
    expect [$client pipeline {{GET cold0} {EXPIRE cold0 100} {RENAME cold1 k} DBSIZE}] is \
        [list $value 1 OK 5000]
    expect [$client info cmdstat_set] contains rejected_calls=1
    expect [$client info evicted_keys] is 0

    $client call DEL {*}[lrange $cold 0 999]
    expect [$client call SET k v] is OK
}

test "a write waits for flushed keys to be freed, and is not refused" {
    set client [start noeviction]
    fill $client [names k 50000] $value
    $client call CONFIG SET maxmemory [expr {[$client info used_memory_startup] + $MIB}]
    expect [$client pipeline {{FLUSHALL ASYNC} {INCR n} {INCR n}}] is {OK 1 2}
}

foreach policy {lru lfu lrm random} {
    test "allkeys-$policy evicts from every database to stay at the limit" {
        set client [start allkeys-$policy]
        fill $client $lasting $value
        $client call SELECT 9
        fill $client $cold $value
        overfill $client 7000
        set left [$client call DBSIZE]
        $client call SELECT 0
        expect [$client call DBSIZE] < 2000
        expect [expr {$left + [$client call DBSIZE] + [$client info evicted_keys]}] is 14000
    }
}

foreach policy {lru lfu lrm random ttl} {
    test "volatile-$policy evicts only keys with deadlines, and then refuses" {
        set client [start volatile-$policy]
        fill $client $lasting $value EX 500
        $client pipeline [lmap key $lasting {list PERSIST $key}]
        fill $client $cold $value EX 1000
        overfill $client 7000
        $client call CONFIG SET maxmemory 1
        expect [$client refusal SET k v] is $oom
        expect [$client call KEYS *] has_items $lasting
        expect [$client info evicted_keys] is 12000
    }
}

foreach scope {allkeys volatile} {
    foreach {policy use} {lru {GET %} lrm {SETRANGE % 0 w} lfu {GET %}} {
        test "$scope-$policy keeps the keys that had [lindex $use 0]" {
            set client [start $scope-$policy --lfu-decay-time 0]
            fill $client [concat $hot $cold] $value EX 1000
            if {$policy ne "lfu"} { wait_until {[$client call OBJECT IDLETIME cold4999] > 0} }
            $client pipeline [lmap key $hot {string map [list % $key] $use}]
            if {$policy eq "lrm"} { $client call MGET {*}$cold }
            overfill $client 2500
            expect [$client call EXISTS {*}$hot] >= 480
        }
    }
}

test "volatile-ttl evicts the nearest deadline first, in any database" {
    set client [start volatile-ttl]
    fill $client $hot $value EX 2000
    $client call SELECT 1
    fill $client $cold $value EX 1000
    overfill $client 2500
    expect [$client call EXISTS {*}[names new 2500]] is 2500
    $client call SELECT 0
    expect [$client call DBSIZE] is 500
}

test "volatile-ttl evicts while keys are expiring in bulk" {
    set server [new_server -options {--maxmemory-policy volatile-ttl}]
    set client [$server connect]
    set due_ms [expr {[clock milliseconds] + 1000}]
    foreach keys [groups [names k 50000] 100] { fill $client $keys v PXAT [incr due_ms] }
    fill $client [names k 5000] v EX 1000

    # They all fall due while it is stopped, and it goes on to expire and evict by turns.
    $server signal STOP
    wait_until {[clock milliseconds] > $due_ms}
    $client write "CONFIG SET maxmemory 1\r\nSET k v\r\n"
    $server signal CONT
    chan configure [$client channel] -blocking false
    try {
        wait_until {[string match *OOM* [append answer [read [$client channel]]]]} 10
    } on error {} {
        $server stop KILL
        error "the server hangs"
    }
}

test "lowering maxmemory evicts without a write, and writes go on meanwhile" {
    set client [start allkeys-lru]
    fill $client [names k 20000] [string repeat v 1000]
    set limit [expr {[$client info used_memory_startup] + 2 * $MIB}]
    lassign [$client pipeline [list [list CONFIG SET maxmemory $limit] {SET k v} DBSIZE]] _ set size
    expect $set is OK
    expect $size > 10000
    wait_until {[counted_bytes $client] <= $limit}
    expect [$client call DBSIZE] between 1800 2100
}

test "lifting maxmemory ends the refusals" {
    set client [start noeviction --maxmemory 1]
    expect [$client refusal SET k v] is $oom
    expect [$client pipeline {{CONFIG SET maxmemory 0} {SET k v}}] is {OK OK}
}

test "a large write evicts as much as it needs, and the next command runs once" {
    set client [start allkeys-random]
    fill $client [names k 50000] $value
    set limit [limit_to_present $client]
    $client write [encode SET big [string repeat x [expr {3 * $MIB}]]][encode INCR n][encode PING]
    expect [read_replies $client 3] is {OK 1 PONG}
    expect [counted_bytes $client] < [expr {$limit + 32 * $KIB}]
}

test "clients' buffers evict no keys" {
    set server [new_server -options {--maxmemory-policy allkeys-lru}]
    set client [$server connect]
    fill $client $cold $value
    $client call SET big [string repeat x $MIB]
    set limit [expr {[counted_bytes $client] + 100 * $KIB}]
    $client call CONFIG SET maxmemory $limit
    [$server connect] write [string repeat "GET big\r\n" 100]
    [$server connect] write "*1\r\n\$100000000\r\n[string repeat x [expr {8 * $MIB}]]"
    wait_until {[$client info mem_not_counted_for_evict] > 38 * $MIB}
    $client call SET k v
    wait_for_ticks $client 2
    expect [$client info evicted_keys] is 0
}

test "due keys are removed from every database without being asked for" {
    set client [start noeviction]
    foreach index {0 7 15} {
        $client call SELECT $index
        fill $client $lasting v
        fill $client $hot v EX 1000
        fill $client $cold v PX 100
    }
    wait_until {[$client info expired_keys] == 15000}
    expect [$client info expired_keys_active] is 15000
    foreach index {0 7 15} { expect [$client info db$index] matches keys=2500,expires=500,* }
}

test "the sweep follows a deadline that is moved, cleared or carried to another key" {
    fill client $cold v EX 1000
    client pipeline {
        {PEXPIRE cold0 100}
        {MSETEX 4 later v cleared v replaced v renamed v PX 1000}
        {EXPIRE later 1000} {PERSIST cleared} {SET replaced v} {RENAME renamed cold1}
        {COPY cold1 cold2 REPLACE}
    }
    wait_until {[call DBSIZE] == 5000}
    expect [call MGET later cleared replaced cold0 cold1 cold2] is {v v v (nil) (nil) (nil)}
}
