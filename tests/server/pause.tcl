# CLIENT PAUSE and UNPAUSE.

source [project_file tests/harness/load.tcl]

# Each test has a server of its own, so that a failure cannot leave a shared one paused.
proc start {args} {
    set ::server [new_server -options [list --enable-debug-command yes {*}$args]]
    set ::admin [$::server connect]
}

proc pause_writes {} { $::admin call CLIENT PAUSE 1000000 WRITE }

# Sends commands on a new connection, and returns it once it is kept waiting.
proc detained {args} {
    set expected [expr {[$::admin info blocked_clients] + 1}]
    set client [$::server connect]
    $client write [encode_all $args]
    wait_until {[$::admin info blocked_clients] == $expected}
    return $client
}

# Runs the commands and pauses in one instant, and returns once their deadlines of 20 ms are past.
proc pause_past_deadlines {args} {
    $::admin pipeline [list MULTI {*}$args {SET clock 1 PX 20} {CLIENT PAUSE 1000000 WRITE} EXEC]
    wait_until {![$::admin call EXISTS clock]}
    wait_for_ticks $::admin 2
}

test "whatever may write waits, and nothing else does" {
    start
    pause_writes
    set reading "#!lua flags=no-writes\nreturn 7"
    expect [$::admin pipeline [list {GET k} {EVAL_RO {return 7} 0} [list EVAL $reading 0] \
        MULTI {GET k} EXEC]] is {(nil) 7 7 OK QUEUED (nil)}
    expect [$::admin refusal SET k] matches "ERR wrong number *"
    set waiters [lmap command {{SET k 1} {PUBLISH a b} {PFCOUNT p} {EVAL {return 7} 0} {DEL x}} {
        detained $command
    }]
    expect [$::admin call GET k] is (nil)
    expect [regexp -all { flags=b } [$::admin call CLIENT LIST]] is 5
    $::admin call CLIENT UNPAUSE
    expect [lmap waiter $waiters {$waiter read}] is {OK 0 0 7 0}
}

test "EXEC waits if its queue writes" {
    start
    set writer [$::server connect]
    $writer pipeline {MULTI {GET k} {INCR k}}
    pause_writes
    $writer send EXEC
    wait_until {[$::admin info blocked_clients] == 1}
    expect [$::admin call GET k] is (nil)
    $::admin call CLIENT UNPAUSE
    expect [$writer read] is {(nil) 1}
}

test "a pause begins when its transaction is over" {
    start
    $::admin pipeline {MULTI {CLIENT PAUSE 1000000 WRITE} {INCR k}}
    expect [$::admin call EXEC] is {OK 1}
    detained {INCR k}
}

test "clients go on in the order in which they were paused" {
    start
    pause_writes
    set waiters [lmap name {a b c d e} {detained [list RPUSH order $name] PING}]
    $::admin call CLIENT UNPAUSE
    expect [lmap waiter $waiters {$waiter read}] is {1 2 3 4 5}
    foreach waiter $waiters { expect [$waiter read] is PONG }
}

test "a pause of all holds reads too, and ends by itself" {
    start
    set began [clock milliseconds]
    expect [$::admin pipeline {{CLIENT PAUSE 300} {CLIENT UNPAUSE} PING}] is {OK OK PONG}
    expect [expr {[clock milliseconds] - $began}] >= 299
}

test "a second pause never shortens the first" {
    start
    pause_writes
    $::admin call CLIENT PAUSE 0 WRITE
    detained {SET k 1}
    wait_for_ticks $::admin 2
    expect [$::admin call GET k] is (nil)
}

test "INFO describes the pause" {
    start
    pause_writes
    expect [$::admin info paused_reason] is client_pause
    expect [$::admin info paused_actions] is write
    expect [$::admin info paused_timeout_milliseconds] between 800000 1000000
    $::admin call CLIENT UNPAUSE
    expect [$::admin call INFO clients] contains \
        "paused_reason:none\r\npaused_actions:none\r\npaused_timeout_milliseconds:0\r\n"
}

test "expired keys are hidden, and go only afterwards" {
    start
    pause_past_deadlines {SET k 1 PX 20}
    expect [$::admin pipeline {{GET k} {TTL k} {KEYS *} DBSIZE}] is {(nil) -2 {} 2}
    expect [$::admin call RANDOMKEY] is_not (nil)
    expect [$::admin info expired_keys] is 0
    $::admin call CLIENT UNPAUSE
    wait_until {[$::admin call DBSIZE] == 0}
}

test "so are expired fields, in either form" {
    foreach limit {128 0} {
        start --hash-max-listpack-entries $limit
        pause_past_deadlines {HSET h due 1 kept 2} {HPEXPIRE h 20 FIELDS 1 due} \
            {HSETEX gone PX 20 FIELDS 1 due 1}
        expect [$::admin pipeline {{HGET h due} {HEXISTS h due} {HGETALL h} {HGETALL gone}}] \
            is {(nil) 0 {kept 2} {}}
        expect [$::admin pipeline {{HRANDFIELD h -3} {HRANDFIELD h 2} {HRANDFIELD gone} {HSCAN h 0}}] \
            is {{kept kept kept} kept (nil) {0 {kept 2}}}
        expect [$::admin call HTTL h FIELDS 2 due kept] is {-2 -1}
        expect [$::admin info expired_subkeys] is 0
        $::admin call SAVE
        $::admin call CLIENT UNPAUSE
        wait_until {[$::admin info expired_subkeys] == 2}
        $::admin call DEBUG RELOAD NOSAVE
        expect [$::admin call HGETALL h] is {kept 2}
    }
}

test "nothing is evicted" {
    start --maxmemory-policy allkeys-random
    $::admin call SET k 1
    pause_writes
    $::admin call CONFIG SET maxmemory 1
    detained {SET other 1}
    wait_for_ticks $::admin 2
    expect [$::admin call GET k] is 1
    $::admin call CLIENT UNPAUSE
    wait_until {[$::admin info evicted_keys] == 1}
}

test "a blocked client takes nothing until the pause is over" {
    start
    set waiter [detained {BLPOP jobs 0}]
    $::admin pipeline {MULTI {CLIENT PAUSE 1000000 WRITE} {RPUSH jobs a} EXEC}
    wait_for_ticks $::admin 2
    expect [$::admin call LLEN jobs] is 1
    $::admin call CLIENT UNPAUSE
    expect [$waiter read] is {jobs a}
}

test "a paused client does not time out, and cannot be unblocked" {
    start
    $::admin pipeline {{HELLO 3} {SUBSCRIBE never-idle}}
    pause_writes
    set waiter [detained {CLIENT ID} {SET k 1}]
    set id [$waiter read]
    set idle [$::server connect]
    $idle call CONFIG SET timeout 1
    expect [$idle rest] is ""
    expect [$::admin call CLIENT UNBLOCK $id] is 0
    $::admin call CLIENT UNPAUSE
    expect [$waiter read] is OK
}

test "the write of a client that goes or ends its input during a pause is dropped" {
    start
    pause_writes
    set closed [detained {SET closed 1}]
    set killed [detained {CLIENT ID} {SET killed 1}]
    set ended [detained {SET ended 1}]
    $ended close_output
    expect [$ended rest] matches "-ERR Input ended while clients were paused, *not been run\r\n"
    $closed close
    $::admin call CLIENT KILL ID [$killed read]
    wait_until {[$::admin info connected_clients] == 1}
    $::admin call CLIENT UNPAUSE
    wait_for_ticks $::admin 2
    expect [$::admin call DBSIZE] is 0
}

test "a paused client's pipeline stays in its socket" {
    start
    pause_writes
    set writer [detained {CLIENT ID} {SET k 1}]
    set id [$writer read]
    set channel [$writer channel]
    chan configure $channel -blocking 0
    $writer write [string repeat [encode APPEND k [string repeat x $::KIB]] 1000]
    wait_until {[string match "* events= *" [$::admin call CLIENT LIST ID $id]]}
    regexp {qbuf=(\d+)} [$::admin call CLIENT LIST ID $id] _ waiting
    expect $waiting < [expr {200 * $::KIB}]
    $::admin call CLIENT UNPAUSE
    chan configure $channel -blocking 1
    flush $channel
    expect [lindex [read_replies $writer 1001] end] is [expr {1000 * $::KIB + 1}]
}

test "CLIENT REPLY SKIP still applies to the command that had to wait" {
    start
    pause_writes
    set waiter [detained {CLIENT REPLY SKIP} {INCR k} {INCR k}]
    $::admin call CLIENT UNPAUSE
    expect [$waiter read] is 2
}

test "DEBUG cannot change the data" {
    start
    pause_writes
    foreach command {{POPULATE 1} RELOAD LOADAOF} {
        expect [$::admin refusal DEBUG {*}$command] is "ERR Writes are paused"
    }
}

test "bad arguments begin no pause" {
    foreach {arguments error} {
        x "ERR timeout is not an integer or out of range"
        -1 "ERR timeout is negative"
        9223372036854775807 "ERR timeout is out of range"
        {1000000 READ} "ERR CLIENT PAUSE mode must be WRITE or ALL"
        {1000000 ALL now} "ERR unknown subcommand or wrong number *"
    } {
        expect [refusal CLIENT PAUSE {*}$arguments] matches $error
    }
    expect [call SET k 1] is OK
}

# It is the first write that finds the pause over, since serverCron is slow to.
test "a pipeline that meets the end of a pause loses no request" {
    set client [[new_server -options {--hz 1}] connect]
    foreach first {{INCR first} {EVAL {return redis.call('INCR', 'script')} 0}} {
        $client call CLIENT PAUSE 20 WRITE
        after 40
        $client write [encode {*}$first][encode ECHO second]
        expect [$client read] is 1
        expect [$client read] is second
    }
}
