# Commands that wait for a key, shown with lists.

# Sends a command that must wait, and returns the connection once it does.
proc waiting {command {connection {}}} {
    if {$connection eq ""} { set connection [connect] }
    set others [info_field blocked_clients]
    $connection send {*}$command
    expect_waiting [incr others]
    return $connection
}

proc expect_waiting {count} { wait_until "\[info_field blocked_clients\] == $count" }

# A test begins once the connections of the one before are gone.
proc waiting_test {name body} { test $name "expect_waiting 0; $body" }

proc transaction {args} { client pipeline [list MULTI {*}$args EXEC] }

waiting_test "each command answers alike at once and after waiting" {
    foreach {command reply left moved} {
        {BLPOP q 0} {q a} {b c} {}
        {BRPOP none q 100} {q c} {a b} {}
        {BLMPOP 0 2 none q RIGHT COUNT 2} {q {c b}} a {}
        {BLMOVE q out LEFT RIGHT 0} a {b c} a
        {BLMOVE q q LEFT RIGHT 0} a {b c a} {}
        {BRPOPLPUSH q out 0} c {a b} c
    } {
        foreach waits {no yes} {
            call DEL q out
            if {$waits} { set taker [waiting $command] }
            expect [call RPUSH q a b c] is 3
            expect [expr {$waits ? [$taker read] : [call {*}$command]}] is $reply
            expect [call LRANGE q 0 -1] is $left
            expect [call LRANGE out 0 -1] is $moved
        }
    }
}

waiting_test "the first to wait is the first served, and the rest keep their places" {
    set takers [lmap i {1 2 3 4} {waiting {BLPOP q 0}}]
    call RPUSH q a b
    expect [[lindex $takers 0] read] is {q a}
    expect [[lindex $takers 1] read] is {q b}
    waiting {BLPOP q 0} [lindex $takers 0]
    call RPUSH q c d e f
    expect [lmap i {2 3 0} {[lindex $takers $i] read}] is {{q c} {q d} {q e}}
    expect [call LRANGE q 0 -1] is f
}

waiting_test "a waiter is served before the pusher's next command" {
    set taker [waiting {BLPOP q 0}]
    expect [client pipeline {{RPUSH q a} {LPOP q}}] is {1 (nil)}
    expect [$taker read] is {q a}
}

waiting_test "a client that waits for several keys takes one item and leaves every queue" {
    set taker [waiting {BLPOP p q q r 0}]
    expect [info_field total_blocking_keys] is 3
    call RPUSH q a b
    expect [$taker read] is {q a}
    expect [info_field total_blocking_keys] is 0
    call RPUSH p c
    expect [list [call LLEN p] [call LLEN q] [$taker call PING]] is {1 1 PONG}
}

waiting_test "of keys that become ready together, the first that it named is taken" {
    set taker [waiting {BLPOP p q 0}]
    transaction {RPUSH q a} {RPUSH p b}
    expect [$taker read] is {p b}
    expect [call LLEN q] is 1
}

waiting_test "any command that makes the key ready wakes a waiter" {
    foreach commands {
        {{LPUSH q 1}} {{RENAME from q}} {{RENAMENX from q}} {{COPY from q}} {{SORT from STORE q}}
        {{LMOVE from q LEFT LEFT}} {{RPOPLPUSH from q}} {{BLMOVE from q LEFT LEFT 0}}
        {MULTI {RPUSH q 1} EXEC} {{SELECT 1} {MOVE q 0}} {{SELECT 1} {COPY q q DB 0}}
        {{SWAPDB 0 1}} {{SWAPDB 1 0}}
    } {
        client pipeline {FLUSHALL {SELECT 1} {RPUSH q 1} {SELECT 0} {RPUSH from 1}}
        set taker [waiting {BLPOP q 0}]
        client pipeline [list {*}$commands {SELECT 0}]
        expect [$taker read] is {q 1}
        expect [call EXISTS q] is 0
    }
}

waiting_test "a list that replaces another type wakes a waiter" {
    if {![string match *server_name:shrike* [call INFO server]]} { skip "Redis sleeps on" }
    set taker [waiting {BLPOP q 0}]
    client pipeline {{SET q text} {RPUSH from 1} {SORT from STORE q}}
    expect [$taker read] is {q 1}
}

waiting_test "a waiter goes on waiting unless a list is left at its key" {
    set taker [waiting {BLPOP q 0}]
    transaction {RPUSH q a} {DEL q}
    transaction {RPUSH q b} {LPOP q}
    transaction {RPUSH q c} {PEXPIREAT q 1}
    transaction {RPUSH q d} {SET q text}
    client pipeline {
        {DEL q} {SADD q e} FLUSHALL {SELECT 1} {RPUSH q f} {SWAPDB 0 2} {SELECT 0} {RPUSH Q g}
    }
    expect [info_field blocked_clients] is 1
    call RPUSH q h
    expect [$taker read] is {q h}
}

waiting_test "a waiter sees only the end of a transaction" {
    set taker [waiting {BLPOP q 0}]
    expect [lindex [transaction {LPUSH q a} {LPUSH q b} {LLEN q}] end] is {1 2 2}
    expect [$taker read] is {q b}
}

waiting_test "waiters for different types share a key" {
    set scorer [waiting {BZPOPMIN q 0}]
    set taker [waiting {BLPOP q 0}]
    call RPUSH q a
    expect [$taker read] is {q a}
    call ZADD q 1 b
    expect [$scorer read] is {q b 1}
}

waiting_test "moves wake one another in a chain, and round a ring" {
    set movers [lmap {from to} {c d b c a b d a} {waiting [list BLMOVE $from $to LEFT LEFT 0]}]
    set taker [waiting {BLPOP a 0}]
    call RPUSH a item item2
    expect [lmap mover $movers {$mover read}] is {item item item item}
    expect [$taker read] is {a item2}
    expect [call KEYS *] is a
}

waiting_test "an item that comes back to its key serves the next waiter" {
    set there [waiting {BLMOVE p q LEFT LEFT 0}]
    set back [waiting {BLMOVE q p LEFT LEFT 0}]
    set turn [waiting {BLMOVE p p LEFT RIGHT 0}]
    set taker [waiting {BLPOP p 0}]
    call RPUSH p a
    expect [list [$there read] [$back read] [$turn read] [$taker read]] is {a a a {p a}}
}

waiting_test "a move to another type fails when it wakes, and leaves the item to the next" {
    set mover [waiting {BLMOVE q out LEFT LEFT 0}]
    set taker [waiting {BLPOP q 0}]
    call SET out text
    call RPUSH q a
    expect [$mover read] matches "(error) WRONGTYPE*"
    expect [$taker read] is {q a}
}

waiting_test "a move that wakes disturbs WATCH" {
    set mover [waiting {BLMOVE q out LEFT LEFT 0}]
    set watcher [connect]
    $watcher call WATCH out
    call RPUSH q a
    expect [lindex [$watcher pipeline {MULTI PING EXEC}] end] is (nil)
}

waiting_test "nothing waits inside a transaction" {
    client pipeline {MULTI {BLPOP q 0} {BLMPOP 0 1 q LEFT} {BLMOVE q r LEFT LEFT 0}}
    call EXEC
    expect [client wire] is "*3\r\n*-1\r\n*-1\r\n\$-1\r\n"
}

waiting_test "a timeout gives a null array, and never early" {
    foreach command {
        {BLPOP q 0.05} {BRPOP q r 5e-2} {BLMPOP 0.05 1 q LEFT} {BLMOVE q r LEFT LEFT 0.05}
        {BRPOPLPUSH q r 0.05}
    } {
        set start [clock milliseconds]
        call {*}$command
        expect [client wire] is *-1\r\n
        expect [expr {[clock milliseconds] - $start}] >= 49
    }
    expect [call BLPOP q 0.0001] is (nil)
    expect [info_field total_blocking_keys] is 0
}

test "timeouts do not wait for the cron" {
    set patient [[new_server -options {--hz 1 --dynamic-hz no}] connect]
    if {[catch {cron_loops $patient} before] || $before eq ""} { skip "it counts no cron ticks" }
    for {set i 0} {$i < 30} {incr i} { $patient call BLPOP q 0.001 }
    expect [expr {[cron_loops $patient] - $before}] < 25
}

waiting_test "each waiter has its own timeout, which ends with its wait" {
    set patient [waiting {BLPOP q 1000}]
    expect [call BLPOP q 0.01] is (nil)
    set served [connect]
    $served send BLPOP r 0.3
    call RPUSH r a
    $served read
    waiting {BLPOP s 0} $served
    call BLPOP none 0.4
    expect [info_field blocked_clients] is 2
}

waiting_test "a bad timeout is refused" {
    call RPUSH q a
    foreach {timeout error} {
        x "is not a float or out of range" nan "is not a float or out of range"
        {} "is not a float or out of range" -1 "is negative" inf "is out of range"
        9223372036854775 "is out of range"
    } {
        expect [refusal BLPOP q $timeout] is "ERR timeout $error"
        expect [refusal BLMPOP $timeout 1 q LEFT] is "ERR timeout $error"
        expect [refusal BLMOVE q r LEFT LEFT $timeout] is "ERR timeout $error"
    }
    set patient [waiting {BLPOP r 9000000000000000}]
    call BLPOP none 0.01
    call RPUSH r b
    expect [$patient read] is {r b}
}

waiting_test "CLIENT UNBLOCK ends a wait as a timeout or with an error" {
    set taker [connect]
    set id [$taker call CLIENT ID]
    expect [call CLIENT UNBLOCK $id] is 0
    foreach {how reply} {
        {} (nil) TIMEOUT (nil) ERROR "(error) UNBLOCKED client unblocked via CLIENT UNBLOCK"
    } {
        waiting {BLPOP q 1000} $taker
        expect [call CLIENT LIST ID $id] matches "* flags=b *cmd=blpop *"
        expect [call CLIENT UNBLOCK $id {*}$how] is 1
        expect [$taker read] is $reply
    }
    call RPUSH q a
    expect [call LLEN q] is 1
}

waiting_test "in a pipeline, earlier replies are sent at once and later commands wait" {
    set taker [connect]
    $taker write [encode INCR n][encode BLPOP q 0][encode INCR n][encode BLPOP q 0]
    expect [$taker read] is 1
    expect_waiting 1
    $taker send INCR n
    expect [call GET n] is 1
    call RPUSH q a
    expect [list [$taker read] [$taker read]] is {{q a} 2}
    call RPUSH q b
    expect [list [$taker read] [$taker read]] is {{q b} 3}
}

waiting_test "a client that has gone takes nothing" {
    set killed [connect]
    set id [$killed call CLIENT ID]
    waiting {BLPOP q 0} $killed
    set closed [waiting {BLMOVE q out LEFT LEFT 1000}]
    set half_closed [waiting {BLPOP q 0}]
    $half_closed send INCR n
    set taker [waiting {BLPOP q 0}]
    $closed close
    $half_closed close_output
    expect_waiting 2
    client pipeline [list [list CLIENT KILL ID $id] {RPUSH q a b}]
    expect [$taker read] is {q a}
    expect [call LRANGE q 0 -1] is b
    expect [call KEYS *] is q
}

waiting_test "a waiting client is not idle" {
    set idle [connect]
    set taker [waiting {BLPOP q 0}]
    configure timeout 1
    wait_until {[llength [split [string trim [call CLIENT LIST]] \n]] == 2}
    call RPUSH q a
    expect [$taker read] is {q a}
}

waiting_test "a command that waited is counted once" {
    call CONFIG RESETSTAT
    set taker [waiting {BLPOP q 0}]
    transaction {RPUSH q a} {DEL q}
    call RPUSH q b
    $taker read
    call BLPOP q 0.001
    expect [info_field cmdstat_blpop] matches calls=2,*
}

waiting_test "one push serves many waiters, in order" {
    for {set i 0} {$i < 100} {incr i} {
        lappend takers [waiting [list BLPOP own:$i q 0]]
        lappend items $i
    }
    call RPUSH q {*}$items
    expect [lmap taker $takers {lindex [$taker read] 1}] is $items
}

test "a stored result wakes waiters even when it replaces another type" {
    set server [new_server]
    set writer [$server connect]
    set waiter [$server connect]
    $waiter send BZPOPMIN ready 0
    wait_until {[$writer info blocked_clients] == 1}
    $writer pipeline {{SET ready text} {ZADD source 1 m} {ZUNIONSTORE ready 1 source}}
    expect [$waiter read] is {ready m 1}
}
