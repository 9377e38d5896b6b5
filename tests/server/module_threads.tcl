# Modules' threads, the lock, timers, descriptors in the loop, and yielding.

source [project_file tests/harness/module.tcl]
source [project_file tests/harness/raw_replica.tcl]

test "a thread runs commands under the lock, in its client's database" {
    start_with_modules threads
    $client call SELECT 3
    expect [$client call threads.call SET name ada] is OK
    expect [$client call GET name] is ada
    expect [$client refusal threads.call LPOP name] matches "WRONGTYPE *"
    expect [$client call threads.call EVAL {return redis.call('GET', 'name')} 0] is ada
}

test "the lock is not to be had while a command runs" {
    start_with_modules threads
    expect [$client call threads.is_locked] is 1
}

test "threads and clients lose none of each other's writes, and see none half done" {
    start_with_modules threads
    set workers [lmap _ {1 2 3} { $server connect }]
    foreach worker $workers { $worker send threads.count 100 }
    for {set i 0} {$i < 100} {incr i} {
        lassign [lindex [$client pipeline {MULTI {INCR a} {INCR b} EXEC}] end] a b
        expect $a is $b
    }
    foreach worker $workers { expect [$worker read] is OK }
    expect [$client call MGET a b] is {400 400}
}

test "a busy thread and a server that is never idle both get their turns" {
    shrike_only
    start_with_modules threads
    $client call threads.spin
    wait_until {[string is entier [set count [$client call GET a]]] && $count > 100}
    expect [$client pipeline [lrepeat 1000 PING]] is [lrepeat 1000 PONG]
}

test "what a thread does in one turn reaches replicas as one transaction" {
    start_with_modules threads {*}$REPLICATION_OPTIONS --repl-diskless-sync no \
        --repl-ping-replica-period 3600
    set link [new_raw_replica $server]
    $client call threads.count 1
    while {[set command [$link read]] ne {INCR a}} { lappend before [string toupper $command] }
    expect $before has_items {MULTI {SELECT 0}}
    expect_stream $link {INCR b} EXEC
}

test "a thread's writes outlast a crash, and the server stops while it still runs" {
    shrike_only
    start_with_modules threads --appendonly yes
    $client call threads.count 5
    $server stop KILL
    set server [$server restart]
    set client [$server connect]
    expect [$client call MGET a b] is {5 5}
    $client call threads.spin
    wait_until {[$client call GET a] > 5}
    expect [$server stop] is 0
    lassign [[[$server restart] connect] call MGET a b] a b
    expect $a is $b
}

set LATE_WRITES {{SELECT 1} {threads.append k} {APPEND k "next "} {threads.nap k} {APPEND k last}}
set IN_ORDER "thread callback next callback last"

test "the log waits for a command that blocks" {
    shrike_only
    start_with_modules threads --appendonly yes
    wait_for_rewrite $client
    $client pipeline $LATE_WRITES
    $client call DEBUG LOADAOF
    expect [$client call GET k] is $IN_ORDER
    $server stop KILL
    expect [[[$server restart] connect] pipeline {{SELECT 1} {GET k}}] is [list OK $IN_ORDER]
}

test "a primary's stream waits for a command that blocks, whose writes are no drift" {
    set primary [module_server threads {*}$REPLICATION_OPTIONS]
    set leader [$primary connect]
    start_with_modules threads {*}$REPLICATION_OPTIONS --replicaof 127.0.0.1 [$primary port]
    wait_for_link $client
    $leader pipeline [concat {*}[lrepeat 10 $LATE_WRITES]]
    wait_in_step $leader $client
    expect [$client pipeline {{SELECT 1} {GET k}}] is [list OK [string repeat $IN_ORDER 10]]
    $client call REPLICAOF NO ONE
    expect [$client info master_replid2] is [$leader info master_replid]
}

test "a command of the stream that blocks outlasts its link, and is not sent again" {
    shrike_only
    set primary [module_server threads {*}$REPLICATION_OPTIONS]
    set leader [$primary connect]
    start_with_modules threads {*}$REPLICATION_OPTIONS --replicaof 127.0.0.1 [$primary port]
    wait_for_link $client
    $leader write [string repeat [encode threads.nap k] 50]
    wait_until {[$client call STRLEN k] > 0}
    $client call CLIENT KILL TYPE master
    read_replies $leader 50
    wait_until {[$client call STRLEN k] == [$leader call STRLEN k]}
    wait_in_step $leader $client
    expect [$client call GET k] is [string repeat "callback " 50]
    expect [$leader info sync_full] is 1
}

test "threads get turns while a full sync is being received" {
    shrike_only
    set primary [replication_server]
    set leader [$primary connect]
    $leader call SET k 1
    pause_snapshots $leader
    start_with_modules threads --hz 100 --replicaof 127.0.0.1 [$primary port]
    wait_until {[$client info master_sync_in_progress]}
    wait_for_ticks $client 1
    expect [$client call threads.timer_aside 3600000 bell] is OK
    expect [$client info master_sync_in_progress] is 1
    resume_snapshots $leader
}

test "no thread, timer or reply callback runs while a full sync is being loaded" {
    shrike_only
    set primary [replication_server]
    set leader [$primary connect]
    $leader call SET k 1
    pause_snapshots $leader
    start_with_modules threads {*}$REPLICATION_OPTIONS
    $client pipeline [list {SET old 1} threads.spin [list REPLICAOF 127.0.0.1 [$primary port]]]
    set waiter [$server connect]
    $waiter send threads.await_load
    wait_for_blocked $client 1
    resume_snapshots $leader
    expect [$waiter read] is OK
    wait_for_link $client
    expect [$client call threads.amid_loads] is 0
}

test "a command that a thread calls cannot let go of the lock" {
    shrike_only
    start_with_modules threads
    expect [$client call threads.call threads.breathe] is OK
    expect [$client call threads.breathe] is OK
}

test "a thread wakes waiters and subscribers without any other request" {
    start_with_modules threads --hz 1
    set waiter [$server connect]
    $waiter send BLPOP jobs 0
    wait_until {[$client info blocked_clients] == 1}
    set subscriber [$server connect]
    $subscriber call SUBSCRIBE news
    $client call threads.call RPUSH jobs one
    expect [$waiter read] is {jobs one}
    $client call threads.call PUBLISH news hello
    expect [$subscriber read] is {message news hello}
}

proc wait_until_busy {client} {
    wait_until {[string match "(error) *" [set reply [lindex [$client pipeline PING] 0]]]}
    string range $reply 8 end
}

test "a thread's slow script can be killed" {
    shrike_only
    start_with_modules threads --busy-reply-threshold 1
    set runner [$server connect]
    $runner send threads.call EVAL {while true do end} 0
    expect [wait_until_busy $client] matches "BUSY *SCRIPT KILL*"
    $client call SCRIPT KILL
    expect [$runner read] matches "(error) ERR Script killed*"
    expect [$client call PING] is PONG
}

foreach {who request refusal} {
    "a command" threads.dawdle "BUSY Redis is busy running a module command."
    "a command with a reason" {threads.dawdle thinking} "BUSY thinking"
    "a thread" {threads.dawdle_aside thinking} "BUSY thinking"
} {
    test "$who that yields has others answered BUSY, but for commands that allow it" {
        start_with_modules threads --busy-reply-threshold 1 --hz 100
        set runner [$server connect]
        $runner write [encode {*}$request][encode ECHO after]
        expect [wait_until_busy $client] is $refusal
        expect [$client call threads.stop] is OK
        expect [$runner read] is OK
        expect [$runner read] is after
        expect [$client call PING] is PONG
    }
}

test "timers fire in order, in the database that they were set in" {
    start_with_modules threads
    $client call SELECT 2
    $client pipeline {MULTI {threads.timer 1 early} {threads.timer 30 late} EXEC}
    expect [$client call BLPOP late 0] is {late fired}
    expect [$client call LLEN early] is 1
    expect [$client call GET timers] is 2
}

test "a thread can set a timer" {
    start_with_modules threads --hz 1
    $client call threads.timer_aside 1 bell
    expect [$client call BLPOP bell 0] is {bell fired}
}

test "a timer can be asked about and stopped, and until then its module stays" {
    start_with_modules threads
    set id [$client call threads.timer 3600000 bell]
    lassign [$client call threads.timer_info $id] data remaining
    expect $data is bell
    expect $remaining between 3000000 3600000
    expect [$client refusal MODULE UNLOAD threads] contains "holds timer that is not fired"
    expect [$client call threads.timer_stop $id] is 1
    expect [$client call threads.timer_stop $id] is 0
    expect [$client call threads.timer_info $id] is (nil)
    expect [$client call MODULE UNLOAD threads] is OK
}

test "the loop watches a module's descriptors" {
    start_with_modules threads
    $client call threads.relay
    expect [await_journal $client threads 2] is {{wrote 5} {read hello}}
    expect [$client call threads.misuse_loop] is [lrepeat 7 1]
}

test "a thread's one-shots run on the loop's thread, in order" {
    start_with_modules threads
    $client call threads.shoot
    expect [await_journal $client threads 2] is {{first 1} {second 1}}
}

test "a failed load leaves no timer, descriptor or one-shot behind" {
    shrike_only
    start_with_modules {} --hz 100
    $client refusal MODULE LOAD [module_path threads] fail
    wait_for_ticks $client 2
    $client call MODULE LOAD [module_path threads]
    expect [$client call threads.journal] is {}
}
