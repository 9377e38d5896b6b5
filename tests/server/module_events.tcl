# Keyspace events and server events, as modules hear them.

source [project_file tests/harness/module.tcl]
source [project_file tests/harness/raw_replica.tcl]

set ALL 10236
set EVERYTHING [expr {(1 << 17) - 4}]

proc notes {{count 0}} { await_journal [uplevel 1 {set client}] events $count }

# ---- Keyspace events

test "a module hears every class of event, whatever notify-keyspace-events says" {
    start_with_modules events
    $client call events.subscribe $EVERYTHING
    $client call SELECT 1
    $client pipeline {{SET k 1} {DEL k} {GET k}}
    expect [notes] is {{new k 16384 in 1} {set k 8 in 1} {del k 4 in 1} {keymiss k 2048 in 1}}
    $client pipeline {{RPUSH l 1} {SADD s 1} {HSET h f 1} {ZADD z 1 m} {XADD x * f 1}}
    expect [lsearch -all -inline -not [notes] new*] is \
        {{rpush l 16 in 1} {sadd s 32 in 1} {hset h 64 in 1} {zadd z 128 in 1} {xadd x 1024 in 1}}
    $client call SET l text
    expect [notes] is {{overwritten l 32768 in 1} {type_changed l 65536 in 1} {set l 8 in 1}}
}

test "a module hears of expiry and eviction, which have no command" {
    start_with_modules events --hz 100 --maxmemory-policy allkeys-lru
    $client call events.subscribe 768
    $client call SET brief 1 PX 1
    expect [notes 1] is {{expired brief 256 in 0}}
    $client call SET spare 1
    $client call CONFIG SET maxmemory 1
    expect [notes 1] is {{evicted spare 512 in 0}}
}

test "events that wait to be told take no room from keys" {
    shrike_only
    set counts [lmap types {8 512} {
        start_with_modules events --maxmemory-policy allkeys-random
        $client call DEBUG POPULATE 5000 [string repeat k 200] 1
        $client call events.subscribe $types
        limit_to_present $client
        $client pipeline [list [list SET large [string repeat x 20000]] {SET small 1}]
        $client info evicted_keys
    }]
    expect [lindex $counts 1] between 1 [expr {[lindex $counts 0] * 5 / 4}]
}

test "a subscription ends by its very terms, or with its module" {
    start_with_modules events
    $client call events.subscribe 8
    $client refusal events.unsubscribe 12
    $client call events.unsubscribe 8
    $client call SET k 1
    expect [notes] is {}
    $client call events.subscribe 8
    $client call events.hear flush
    $client call MODULE UNLOAD events
    expect [$client pipeline {{SET k 2} FLUSHALL}] is {OK OK}
}

test "each command of a transaction or script is heard before the next one runs" {
    start_with_modules {{events keys}}
    $client pipeline {MULTI {RPUSH size:l 1} {RPUSH size:l 2} EXEC}
    $client call EVAL {redis.call('LPOP', 'size:l') redis.call('RPUSH', 'size:l', 3, 4)} 0
    expect [lsearch -all -inline [notes] size*] is {{size 1} {size 2} {size 1} {size 3}}
}

test "a callback may delete the very key that a command has changed" {
    shrike_only
    start_with_modules {{events keys}} --appendonly yes
    foreach request {
        {SET doomed:k 1 EX 100} {HSETEX doomed:k EX 100 FIELDS 1 f 1} {RPUSH doomed:k 1 2}
        {MSET doomed:k 1 kept 1} {COPY kept doomed:k} {XADD doomed:k MAXLEN 1 * f 1}
    } {
        $client call {*}$request
        expect [$client call EXISTS doomed:k] is 0
    }
    $client call DEBUG LOADAOF
    expect [$client call KEYS *] is kept
}

test "a callback does not hear of its own changes, unless it asks to" {
    start_with_modules {{events keys}}
    $client call SET echo:k 1
    expect [notes] is {{set echo:k 8 in 0}}
    $client call events.options 8
    $client call SET echo:k 1
    expect [notes] is {{set echo:k 8 in 0} {incrby echoes 8 in 0}}
}

test "jobs run when the whole transaction is over, and are replicated inside it" {
    start_with_modules {{events keys}} {*}$REPLICATION_OPTIONS --repl-diskless-sync no \
        --repl-ping-replica-period 3600
    set link [new_raw_replica $server]
    $client call SET first 1
    expect [list [string toupper [$link read]] [$link read]] is {{SELECT 0} {SET first 1}}
    $client call SET job:a 1
    expect_stream $link MULTI {SET job:a 1} {INCR jobs} EXEC
    notes
    $client pipeline {MULTI {SET job:b 1} {SET c 1} EXEC}
    expect_stream $link MULTI {SET job:b 1} {SET c 1} {INCR jobs} EXEC
    expect [notes] is {{set job:b 8 in 0} {set c 8 in 0} {job job:b in 0} {incrby jobs 8 in 0}}
}

test "a job for an expired key runs without any request" {
    start_with_modules events --hz 100
    $client call events.subscribe 256
    $client call SET job:a 1 PX 1
    wait_until {[$client call GET jobs] == 1}
}

test "a callback's failed command fails neither its cause nor a replay" {
    start_with_modules {{events keys}} --appendonly yes
    $client call SET fail:k 1
    expect [$client call INFO commandstats] matches "*cmdstat_set:*failed_calls=0*"
    $client call DEBUG LOADAOF
    expect [notes] is {{set fail:k 8 in 0} {set fail:k 8 in 0}}
}

test "a module hears a hash's fields if it asks for them" {
    start_with_modules events
    $client call events.subscribe $ALL 0
    $client pipeline {{HSET h a 1 b 2} {DEL h}}
    expect [notes] is {{hset h with 2} a b {del h with 0}}
    $client call events.unsubscribe $ALL 0
    $client call events.subscribe $ALL 1
    $client pipeline {{SET k 1} {events.notify moved k x}}
    expect [notes] is {{moved k with 1} x}
}

test "a module's own events reach modules, and subscribers of class d, and spoil no WATCH" {
    start_with_modules {{events keys}} --notify-keyspace-events Kd
    expect [$client call events.configured] is 8193
    set subscriber [$server connect]
    $subscriber call PSUBSCRIBE __key*
    $client call WATCH k
    $client call events.notify polished k
    expect [lindex [$client pipeline {MULTI PING EXEC}] end] is PONG
    expect [notes] is {{polished k 8192 in 0}}
    expect [lrange [$subscriber read] 2 end] is {__keyspace@0__:k polished}
}

# ---- Server events

test "an unknown event, or a newer version of one, cannot be subscribed to" {
    start_with_modules events
    $client refusal events.hear unknown
    $client refusal events.hear client 2
    foreach {event subevent answer} {flush 1 1 flush 2 0 key 3 1 persistence 5 1 unknown 0 0} {
        expect [$client call events.supports $event $subevent] is $answer
    }
}

test "serverCron and the loop's sleeps are events, until they are ignored" {
    start_with_modules events --hz 50
    $client call events.hear cron
    expect [lsort -unique [notes 2]] is {{cron 50}}
    $client pipeline {{events.ignore cron} events.journal {events.hear loop}}
    expect [lrange [notes 4] 0 3] is {{loop 0} {loop 1} {loop 0} {loop 1}}
}

test "flushes, swaps, settings and other modules are events" {
    start_with_modules {{events flush swapdb config module}}
    notes
    $client pipeline {{SELECT 2} {SET k 1} {FLUSHDB ASYNC} {SWAPDB 1 2}}
    expect [notes] is {{flush 0 of 2, sync 0, 1 keys} {flush 1 of 2, sync 0, 0 keys} {swapdb 1 2}}
    $client pipeline {MULTI {FLUSHALL SYNC} EXEC}
    expect [notes] is {{flush 0 of -1, sync 1, 0 keys} {flush 1 of -1, sync 1, 0 keys}}
    $client refusal CONFIG SET hz many
    $client call CONFIG SET HZ 20 timeout 0
    expect [notes] is {{config hz} {config timeout}}
    $client call MODULE LOAD [module_path blocking]
    $client call MODULE UNLOAD blocking
    expect [notes] is {{module 0 blocking 1} {module 1 blocking 1}}
}

test "clients' coming and going are events" {
    start_with_modules events
    $client call events.hear client
    set other [$server connect]
    regexp {id=(\d+) addr=([\d.]+):(\d+)} [$other call CLIENT INFO] -> id host port
    $client call CLIENT KILL ID $id
    expect [notes 2] is [list "client 0 $id $host $port" "client 1 $id $host $port"]
}

test "a key can be read just before it is deleted, overwritten, expired or evicted" {
    start_with_modules {{events key}} --hz 100 --maxmemory-policy allkeys-lru
    $client pipeline {{SELECT 1} {RPUSH k 1 2 3} {SET k 1234} {INCR k} {RENAME k j} {DEL j}}
    expect [notes] is {{key 3 k of 3 in 1} {key 0 k of 4 in 1} {key 0 j of 4 in 1}}
    $client call SET brief 12 PX 1
    expect [notes 1] is {{key 1 brief of 2 in 1}}
    $client call SET spare 123
    $client call CONFIG SET maxmemory 1
    expect [notes 1] is {{key 2 spare of 3 in 1}}
}

test "a key event's callback is refused writes" {
    shrike_only
    start_with_modules {{events key}}
    $client call MSET meddle:k 1 kept 1
    expect [$client call DEL meddle:k] is 1
    expect [notes] is {{key 0 meddle:k of 1 in 0} {calls 1 1} {handles 1 1 1 1 1}}
    expect [$client call KEYS *] is kept
}

test "no module is unloaded while subscribers are being told" {
    shrike_only
    start_with_modules {{events swapdb} threads}
    $client call SWAPDB 9 0
    expect [$client call MODULE UNLOAD threads] is OK
}

test "saving and loading are events, and so is each key that is loaded" {
    start_with_modules {{events persistence loading flush keys}}
    $client call RPUSH size:l 1 2
    notes
    $client call DEBUG RELOAD
    expect [notes] is {{persistence 2} {persistence 3} {flush 0 of -1, sync 1, 1 keys}\
        {flush 1 of -1, sync 1, 0 keys} {loading 0} {loaded size:l 4096 in 0} {size 2} {loading 3}}
    set server [$server restart]
    set client [$server connect]
    expect [notes] is {{loading 0} {loaded size:l 4096 in 0} {size 2} {loading 3}}
}

test "a long load reports its progress, and a log's has a subevent of its own" {
    start_with_modules {{events loading progress}} --rdbcompression no
    $client call DEBUG POPULATE 50 key 100000
    $client call DEBUG RELOAD
    expect [lsort -unique [notes]] is {{loading 0} {loading 3} {progress 0 1}}
    start_with_modules {{events loading}} --appendonly yes
    $client call SET k 1
    notes
    $client call DEBUG LOADAOF
    expect [notes] is {{loading 1} {loading 3}}
}

test "background saves are events in the server's own process" {
    shrike_only
    start_with_modules events --appendonly yes
    wait_until {![$client info aof_rewrite_in_progress]}
    $client call events.hear persistence
    $client call BGSAVE
    expect [notes 2] is {{persistence 0} {persistence 3}}
    $client call BGREWRITEAOF
    expect [notes 2] is {{persistence 1} {persistence 3}}
}

test "a shutdown is an event" {
    start_with_modules {{events shutdown client}}
    expect [$server stop] is 0
    expect [$server log] contains Goodbye
}

proc start_follower {args} {
    upvar 1 server server client client primary primary leader leader
    set primary [module_server {{events replica}} {*}$::REPLICATION_OPTIONS]
    set leader [$primary connect]
    $leader call RPUSH size:l 1 2
    start_with_modules {{events role link loading async keys}} {*}$::REPLICATION_OPTIONS {*}$args
}

foreach {what before} {"an empty replica" PING "a replica with data" {SET old 1}} {
    test "roles, links and a full sync are events on $what" {
        start_follower
        $client pipeline [list $before events.journal]
        $client call REPLICAOF 127.0.0.1 [$primary port]
        wait_for_link $client
        expect [notes 7] is [list "role 1 0 '127.0.0.1' 40" "port [$primary port]" {loading 2} \
            {loaded size:l 4096 in 0} {size 2} {loading 3} {link 0}]
        expect [await_journal $leader events 1] is {{replica 0}}
        $leader call SET job:k 1
        expect [notes 1] is {{set job:k 8 in 0}}
        $client call REPLICAOF NO ONE
        expect [lrange [notes 2] end-1 end] is {{link 1} {role 0 1 '' 40}}
        expect [await_journal $leader events 1] is {{replica 1}}
    }
}

foreach {what options expected} {
    "is ready for it" 4 {{async 0} {loaded size:l 4096 in 0} {async 2}}
    "is not" 0 {{flush 0 of -1, sync 1, 1 keys} {loaded size:l 4096 in 0}}
} {
    test "a full sync with swapdb replaces the old data in the eyes of a module that $what" {
        start_follower --repl-diskless-load swapdb
        $client pipeline [list {SET old 1} {events.hear flush} [list events.options $options]]
        $client call REPLICAOF 127.0.0.1 [$primary port]
        wait_for_link $client
        expect [lsearch -all -inline -regexp [notes] {^(async|loaded|flush 0)}] is $expected
    }
}

test "every key of a large full sync is told once" {
    start_follower
    $leader call DEBUG POPULATE 20000
    $client call REPLICAOF 127.0.0.1 [$primary port]
    wait_for_link $client
    expect [$client call events.heard] is 20001
}
