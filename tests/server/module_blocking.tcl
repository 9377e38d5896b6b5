# Clients that modules block: until they say so, on keys, and through Call.

source [project_file tests/harness/module.tcl]
source [project_file tests/harness/cluster.tcl]

# Returns a new connection that has sent the command, and waits. Its id is left in `id`.
proc waiting {args} {
    upvar 1 server server client client id id
    set waiter [$server connect]
    set id [$waiter call CLIENT ID]
    $waiter send {*}$args
    wait_until {[string match "*flags=b *" [$client call CLIENT LIST ID $id]]}
    return $waiter
}

proc notes {count} { await_journal [uplevel 1 {set client}] blocking $count }

test "a blocked client gets its callback's reply, and then goes on with its pipeline" {
    start_with_modules blocking
    set waiter [waiting blocking.hold]
    $waiter send ECHO next
    expect [$client info blocked_clients] is 1
    expect [$client refusal MODULE UNLOAD blocking] contains "the module has blocked clients"
    $client call blocking.release done
    expect [$waiter read] is done
    expect [$waiter read] is next
    expect [notes 2] is {{reply 1 0 blocking.hold} {freed done, disconnected 0}}
    expect [$client call MODULE UNLOAD blocking] is OK
}

test "an error from the callback counts as a failed call" {
    start_with_modules blocking
    set waiter [waiting blocking.hold]
    $client call blocking.release "-SORRY no"
    expect [$waiter read] is "(error) SORRY no"
    expect [$client call INFO commandstats] matches "*blocking.hold:calls=1,*failed_calls=1*"
}

test "after a timeout the handle is still the module's to unblock" {
    start_with_modules blocking
    expect [$client call blocking.hold 1] is "timed out"
    $client call blocking.release late
    expect [notes 2] is {{timeout 0 1} {freed late, disconnected 1}}
}

test "a module hears when a blocked client goes" {
    start_with_modules blocking
    [waiting blocking.hold] close
    expect [notes 1] is [list "disconnect $id 1"]
    $client call blocking.release late
    expect [notes 1] is {{freed late, disconnected 1}}

    waiting blocking.hold
    $client call CLIENT KILL ID $id
    expect [notes 1] is [list "disconnect $id 1"]
    $client call blocking.release late
}

test "CLIENT UNBLOCK needs a timeout callback" {
    start_with_modules blocking
    set waiter [waiting blocking.hold]
    expect [$client call CLIENT UNBLOCK $id] is 0
    $client call blocking.release done
    notes 2

    set waiter [waiting blocking.hold 0]
    expect [$client call CLIENT UNBLOCK $id] is 1
    expect [$waiter read] is "timed out"
    $client call blocking.release late
    notes 2

    set waiter [waiting blocking.hold 0]
    expect [$client call CLIENT UNBLOCK $id ERROR] is 1
    expect [$waiter read] matches "(error) UNBLOCKED *"
    expect [notes 1] is [list "disconnect $id 1"]
    $client call blocking.release late
}

test "an aborted block calls nothing" {
    start_with_modules blocking
    expect [$client pipeline {blocking.change_mind blocking.journal}] is {{at once} {}}
}

test "transactions and scripts cannot block" {
    start_with_modules blocking
    expect [lindex [$client pipeline {MULTI blocking.hold EXEC}] end 0] \
        is "(error) ERR Blocking module command called from transaction"
    $client call blocking.release late
    expect [notes 1] is {{freed late, disconnected 1}}
    expect [$client refusal EVAL {return redis.call('blocking.hold')} 0] \
        matches "ERR Blocking module command called from Lua script*"
    $client call blocking.release late
}

test "a reply callback cannot block" {
    shrike_only
    start_with_modules blocking
    set waiter [waiting blocking.hold]
    $client call blocking.release again
    expect [$waiter read] \
        is "(error) ERR Blocking module command called from a Reply callback context"
}

test "a thread replies without the lock, and its time and errors are the command's" {
    start_with_modules blocking --slowlog-log-slower-than 15000
    $client call HELLO 3
    expect [$client call blocking.work hush] is {1 {(error) TIRED of work}}
    expect [$client type] is map
    expect [$client info errorstat_TIRED] is count=1
    regexp {blocking.work:calls=1,usec=(\d+)} [$client call INFO commandstats] -> usec
    expect $usec >= 15000
    expect [lmap entry [$client call SLOWLOG GET] { lindex $entry 3 }] \
        contains {blocking.work (redacted)}
}

test "a waiter on keys is asked when one appears or is signalled, until it is content" {
    start_with_modules blocking
    set waiter [waiting blocking.pair 0 a b]
    $client call RPUSH b 1
    $client call RPUSH b 2
    expect [$client call LLEN b] is 2
    $client call blocking.signal b
    expect [$waiter read] is {b 1 2}
    expect [notes 1] matches "{freed pair, *}"

    set waiter [waiting blocking.pair 0 text]
    $client call SET text hello
    expect [$client call EXISTS text] is 1
    $client call blocking.signal text
    expect [$waiter read] is hello
}

test "modules' waiters and built-in ones are served in the order in which they came" {
    start_with_modules blocking
    set waiters [list [waiting BLPOP jobs 0] [waiting blocking.pair 0 jobs] [waiting BLPOP jobs 0]]
    $client call RPUSH jobs 1 2 3 4
    expect [lmap waiter $waiters { $waiter read }] is {{jobs 1} {jobs 2 3} {jobs 4}}
}

test "a waiter that opens its keys in vain does not wake itself" {
    start_with_modules blocking
    set waiter [waiting blocking.pair 0 a b]
    $client pipeline {MULTI {RPUSH a 1} {RPUSH b 1} EXEC}
    $client call RPUSH other 1 2
    $client call RENAME other a
    expect [$waiter read] is {a 1 2}
}

test "only a waiter that asks for it wakes when its key is deleted" {
    start_with_modules blocking
    $client call RPUSH a 1
    set guard [waiting blocking.guard 0 a]
    waiting blocking.pair 0 a
    $client call DEL a
    expect [$guard read] is gone
    expect [$client info blocked_clients] is 1
}

test "a wait on keys ends by a timeout, by its module or with its client, and frees its data" {
    start_with_modules blocking
    expect [$client call blocking.pair 1 a] is "timed out"
    expect [notes 2] matches "{timeout 0 1} {freed pair, *}"
    set waiter [waiting blocking.pair 0 a]
    expect [$client call blocking.give_up] is 0
    expect [$waiter read] is "timed out"
    expect [notes 2] matches "{timeout 0 1} {freed pair, *}"
    [waiting blocking.pair 0 a] close
    expect [notes 1] is {{freed pair, disconnected 1}}
    expect [$client call MODULE UNLOAD blocking] is OK
}

test "what a waiter on keys takes is logged" {
    start_with_modules blocking --appendonly yes
    set waiter [waiting blocking.pair 0 jobs]
    $client call RPUSH jobs 1 2 3
    $waiter read
    $client call DEBUG LOADAOF
    expect [$client call LRANGE jobs 0 -1] is 3
}

test "Call with K gives a promise for a command that blocks, and else the reply" {
    start_with_modules blocking
    $client call RPUSH jobs 1
    expect [$client call blocking.call Kv BLPOP jobs 0] is {jobs 1}
    expect [$client call blocking.call v BLPOP jobs 0] is (nil)
    expect [$client call blocking.call Kv BLPOP jobs 0.001] is (nil)
    expect [lindex [$client pipeline {MULTI {blocking.call v BLPOP jobs 0} EXEC}] end] is (nil)
    set waiter [waiting blocking.call Kv BLPOP jobs 0]
    $client call RPUSH jobs 2
    expect [$waiter read] is {jobs 2}

    set waiter [waiting blocking.call Kv blocking.hold]
    $client call blocking.release done
    expect [$waiter read] is done
}

test "a promise's effects are logged only if Call has asked for that" {
    start_with_modules blocking --appendonly yes
    foreach {format key} {K!v loud Kv quiet} {
        set waiter [waiting blocking.call $format BLPOP $key 0]
        $client call RPUSH $key 1
        $waiter read
    }
    $client call DEBUG LOADAOF
    expect [$client call KEYS *] is quiet
}

test "an aborted promise takes nothing" {
    start_with_modules blocking
    set waiter [waiting blocking.call Kv BLPOP jobs 0]
    expect [$client call blocking.abort_call] is 1
    expect [$waiter read] is aborted
    $client call RPUSH jobs 1
    expect [$client call LLEN jobs] is 1
}

test "a promise that has taken something can no longer be aborted" {
    shrike_only
    start_with_modules blocking
    $client call blocking.abort_on_pop
    set waiter [waiting blocking.call Kv BLPOP jobs 0]
    $client call RPUSH jobs 1
    expect [notes 1] is 1
    expect [$waiter read] is {jobs 1}
}

test "a cluster's node serves waiters, and sends on only those whose keys it loses" {
    shrike_only
    lassign [new_cluster 2 0 -options [module_options blocking]] server other
    set client [$server connect]
    set waiter [waiting blocking.pair 0 bar]
    $client call RPUSH bar 1 2
    expect [$waiter read] is {bar 1 2}
    expect [$client refusal blocking.pair 0 foo] matches "MOVED 12182 *"

    set waiter [waiting blocking.pair 0 bar]
    set holder [waiting blocking.hold]
    foreach node [list $other $server] { $node call CLUSTER SETSLOT 5061 NODE [$other id] }
    expect [$waiter read] is "(error) MOVED 5061 127.0.0.1:[$other port]"
    $client call blocking.release done
    expect [$holder read] is done
    expect [$client call MODULE UNLOAD blocking] is OK
}

test "becoming a replica ends a promise's wait" {
    shrike_only
    start_with_modules blocking
    waiting blocking.call Kv BLPOP jobs 0
    $client call REPLICAOF 127.0.0.1 [free_port]
    expect [$client info total_blocking_keys] is 0
    expect [$client call MODULE UNLOAD blocking] is OK
}
