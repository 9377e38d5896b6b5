# MULTI, EXEC, DISCARD, WATCH and UNWATCH.

proc transact {args} { lindex [client pipeline [list MULTI {*}$args EXEC]] end }

# Whether another client's commands spoil a watch on the key.
proc spoils {key args} {
    call WATCH $key
    [connect] pipeline $args
    expr {[transact PING] eq "(nil)"}
}

test "EXEC runs what was queued, and nothing runs before it" {
    expect [client pipeline {MULTI {SET k 1} {INCR k} {GET k}}] is {OK QUEUED QUEUED QUEUED}
    expect [[connect] call EXISTS k] is 0
    expect [call EXEC] is {OK 2 2}
    expect [transact] is {}
}

test "queued arguments outlive their request" {
    call MULTI
    foreach size {0 10 100000 3000000} { call APPEND k [string repeat x $size] }
    expect [call EXEC] is {0 10 100010 3100010}
}

test "DISCARD and RESET drop the queue" {
    foreach ending {DISCARD RESET} {
        client pipeline [list MULTI {SET k v} $ending]
        expect [call EXISTS k] is 0
        expect [refusal EXEC] is "ERR EXEC without MULTI"
    }
    expect [refusal DISCARD] is "ERR DISCARD without MULTI"
}

test "a connection that ends inside MULTI runs none of it" {
    set other [connect]
    expect [$other pipeline {{WATCH k} MULTI {SET k v} QUIT}] is {OK OK QUEUED OK}
    wait_until {[info_field watching_clients] == 0}
    expect [call EXISTS k] is 0
}

test "MULTI and WATCH inside MULTI are refused, and do no harm" {
    call MULTI
    expect [refusal MULTI] is "ERR MULTI calls can not be nested"
    expect [refusal WATCH k] is "ERR WATCH inside MULTI is not allowed"
    call INCR k
    expect [call EXEC] is 1
}

test "a command that cannot be queued dooms the transaction, and only that one" {
    foreach bad {NOSUCH GET {CONFIG NOSUCH} {SHUTDOWN NOSAVE}} {
        client pipeline {MULTI {INCR n}}
        refusal {*}$bad
        expect [call INCR n] is QUEUED
        expect [refusal EXEC] is "EXECABORT Transaction discarded because of previous errors."
    }
    expect [transact {INCR n}] is 1
}

test "a malformed EXEC ends the transaction" {
    client pipeline {MULTI {INCR n}}
    expect [refusal EXEC now] is "EXECABORT Transaction discarded because of: wrong number of\
        arguments for 'exec' command"
    expect [call GET n] is (nil)
}

test "an error at run time is one of the replies, and the rest still run" {
    expect [transact {SET k v} {INCR k} {SET k v BAD} {APPEND k w}] is \
        {OK {(error) ERR value is not an integer or out of range} {(error) ERR syntax error} 2}
}

test "SELECT and HELLO take effect at their place in the queue" {
    expect [transact {SET k zero} {SELECT 1} {SET k one} {GET k}] is {OK OK OK one}
    expect [call GET k] is one
    transact {GET none} {HELLO 3} {GET none}
    expect [client wire] matches "\\*3\r\n\$-1\r\n%*_\r\n"
}

test "commands that would wait answer at once" {
    for {set i 0} {$i < 50000} {incr i} { lappend pairs k$i v }
    call MSET {*}$pairs
    expect [transact {KEYS k4999?} {BLPOP none 0} FLUSHALL {KEYS *} {SET k v} FLUSHDB DBSIZE] \
        matches "{k4999* k4999*} (nil) OK {} OK OK 0"
}

test "a waiter is served after the whole transaction" {
    set waiter [connect]
    $waiter send BLPOP jobs 0
    wait_until {[info_field blocked_clients] == 1}
    expect [transact {RPUSH jobs a} {DEL jobs} {RPUSH jobs b c} {LLEN jobs}] is {1 1 2 2}
    expect [$waiter read] is {jobs b}
}

test "the clock stands still during EXEC" {
    call SETRANGE big 20000000 x
    set replies [transact {SET k v PX 1} {*}[lrepeat 30 {BITOP NOT big big}] {GET k}]
    expect [lindex $replies end] is v
}

test "CLIENT LIST and INFO show transactions and watches" {
    set other [connect]
    set id [$other call CLIENT ID]
    $other pipeline {{WATCH a b a} MULTI {SET k value} PING}
    expect [call CLIENT LIST ID $id] matches "* flags=x * multi=2 watch=2 * multi-mem=\[1-9\]*"
    expect [info_field total_watched_keys] is 2
    call SET a 1
    expect [call CLIENT LIST ID $id] contains " flags=xd "
    $other call EXEC
    expect [call CLIENT LIST ID $id] matches "* flags=N * multi=-1 watch=0 * multi-mem=0 *"
}

# ---- Limits

test "with no memory left, a command that needs some cannot be queued" {
    set client [[new_server -options {--maxmemory 1}] connect]
    $client call MULTI
    expect [$client call GET k] is QUEUED
    expect [$client refusal SET k v] matches "OOM *"
    expect [$client refusal EXEC] matches "EXECABORT * previous errors."
}

test "EXEC needs memory only if a queued command does" {
    set server [new_server]
    lassign [lmap _ {1 2 3} {$server connect}] writer reader admin
    $writer pipeline {MULTI {DEL k} {SET other v}}
    $reader pipeline {MULTI {GET k}}
    $admin pipeline {{SET k v} {CONFIG SET maxmemory 1}}
    expect [$writer refusal EXEC] matches "EXECABORT Transaction discarded because of: OOM *"
    expect [$writer refusal EXEC] is "ERR EXEC without MULTI"
    expect [$reader call EXEC] is v
}

test "the queue counts towards client-query-buffer-limit" {
    set server [new_server -options {--client-query-buffer-limit 1mb}]
    set greedy [$server connect]
    $greedy call MULTI
    catch { for {set i 0} {$i < 100} {incr i} { $greedy call SET k [string repeat x 50000] } }
    expect [[$server connect] info client_query_buffer_limit_disconnections] is 1
}

# ---- WATCH

test "a spoiled EXEC runs nothing, and answers with a null array" {
    call WATCH a b
    call SET b 1
    transact {SET k v}
    expect [client wire] is "*-1\r\n"
    expect [call EXISTS k] is 0
    call WATCH k
    expect [transact {SET k v} UNWATCH {GET k}] is {OK OK v}
}

test "every change spoils a watch" {
    foreach commands {
        {{SET k 1}} {{INCR k}} {{APPEND k ""}} {{SETBIT k 0 1}} {{DEL k}} {{EXPIRE k 100}}
        {{RENAME k new}} {{RENAME other k}} {{COPY other k REPLACE}} {{MOVE k 1}}
        {{BITOP NOT k other}} {{SET k 2} {SET k 1}} FLUSHDB {{FLUSHALL ASYNC}} {{SWAPDB 0 1}}
    } {
        client pipeline {FLUSHALL {MSET k 1 other 2}}
        expect "$commands: [spoils k {*}$commands]" is "$commands: 1"
    }
    expect [spoils list {RPUSH list a} {LPOP list}] is 1
}

test "what changes nothing spoils nothing" {
    client pipeline {{MSET k 1 other 2} {SADD set a}}
    foreach commands {
        {{GET k}} {{SETNX k 2}} {{PERSIST k}} {{RENAME k k}} {{COPY k new}} {{LPUSH k a}}
        {{SETBIT k 0 0}} {{SET other 3}} {{SELECT 1} {SET k 2} FLUSHDB} {{SWAPDB 1 2}}
    } {
        expect "$commands: [spoils k {*}$commands]" is "$commands: 0"
    }
    expect [spoils set {SADD set a} {SREM set b}] is 0
    expect [spoils none {DEL none} {GET none} {SWAPDB 0 1} FLUSHALL] is 0
}

test "SWAPDB spoils the watch on a key that it brings" {
    client pipeline {{SELECT 1} {SET k v} {SELECT 0}}
    expect [spoils k {SWAPDB 0 1}] is 1
}

test "a watch stays in the database where it was set" {
    client pipeline {{WATCH k} {SELECT 1} {SET k v}}
    expect [transact PING] is PONG
    client pipeline {{WATCH k} {SELECT 0}}
    [connect] pipeline {{SELECT 1} {DEL k}}
    expect [transact PING] is (nil)
}

test "EXEC, DISCARD, UNWATCH and RESET each end the watches, spoiled or not" {
    foreach ending {{MULTI EXEC} {MULTI NOSUCH EXEC} {MULTI DISCARD} UNWATCH RESET} {
        client pipeline [list {WATCH a b} {INCR a} {*}$ending {INCR b}]
        expect [transact PING] is PONG
    }
}

test "each watcher of a key is spoiled, and one that leaves takes no other's watch" {
    set watchers [lmap _ {1 2 3} {connect}]
    foreach watcher $watchers { $watcher call WATCH k }
    [lindex $watchers 1] call UNWATCH
    call SET k v
    expect [lmap watcher $watchers {lindex [$watcher pipeline {MULTI PING EXEC}] end}] \
        is {(nil) PONG (nil)}
}

test "a watched key that expires spoils the watch, whether or not it has been removed" {
    foreach pause {0 100} {
        transact {SET k v PX 200}
        lassign [client pipeline {{WATCH k} {PEXPIRETIME k}}] _ deadline
        if {$deadline < 0} { skip "the machine is too slow" }
        after [expr {$deadline - [clock milliseconds] + 2 + $pause}]
        expect [transact PING] is (nil)
    }
}

test "a key that had expired before WATCH does not spoil it by being removed" {
    call SET k v PX 1
    after 3
    expect [spoils k {GET k} {DEL k}] is 0
}

test "eviction spoils a watch" {
    set server [new_server -options {--maxmemory-policy allkeys-lru}]
    set client [$server connect]
    $client pipeline {{SET k v} {WATCH k} {CONFIG SET maxmemory 1}}
    wait_until {[$client call DBSIZE] == 0}
    $client call CONFIG SET maxmemory 0
    expect [$client pipeline {MULTI PING EXEC}] is {OK QUEUED (nil)}
}
