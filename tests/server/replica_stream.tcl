# How a replica applies and acknowledges its primary's stream, which the tests write themselves.

source [project_file tests/harness/stream.tcl]

proc wait_for_ack {words} { wait_until {[string match "REPLCONF ACK $words" [$::source request]]} }

test "the stream is applied and logged, in whatever pieces it comes" {
    start_following --appendonly yes
    set bytes [encode_all {{SET a 1} PING {SELECT 3} MULTI {INCR n} {INCR n} EXEC {RPUSH l x}}]\n
    foreach byte [split $bytes ""] {
        send_stream $byte
        wait_for_offset slave_read_repl_offset
    }
    wait_for_offset slave_repl_offset
    expect [$client info total_net_repl_input_bytes] > [string length $bytes]
    set reads {{GET a} {SELECT 3} {GET n} {LLEN l}}
    expect [$client pipeline $reads] is {1 OK 2 1}
    $server stop KILL
    expect [[[$server restart] connect] pipeline $reads] is {1 OK 2 1}
}

test "a long stream is applied in turns, whatever the limits on clients" {
    start_following --proto-max-bulk-len 1mb --client-query-buffer-limit 1mb --maxmemory-clients 1mb
    set increments [lrepeat 20000 {INCR n}]
    stream {*}$increments [list SET big [string repeat x [expr {3 * $MIB}]]] \
        MULTI {*}$increments {APPEND big x} EXEC
    expect [$client pipeline {{GET n} {STRLEN big}}] is [list 40000 [expr {3 * $MIB + 1}]]
}

test "the primary is sent acknowledgements, and no reply" {
    start_following --appendonly no
    expect [$source request] is "REPLCONF ACK 1000"
    stream {SET a 1} {INCR a} PING {REPLCONF GETACK *}
    while {[set request [$source request]] ne "REPLCONF ACK $offset"} {
        expect $request matches "REPLCONF ACK 1???"
    }
    expect [$source request] is "REPLCONF ACK $offset"
}

test "FACK says only what the log has synced" {
    start_on_faulty_disk --appendfsync everysec
    follow_source
    wait_for_ack "1000 FACK 1000"
    $disk inject hang fsync *.incr.aof
    stream {SET a 1} {REPLCONF GETACK *}
    wait_for_ack "$offset FACK 1000"
    $disk heal
    wait_for_ack "$offset FACK $offset"
}

test "a link that is lost amid a transaction applies none of it, and goes on in its database" {
    start_following
    stream {SELECT 2} {SET a 1}
    set before $offset
    send_stream [encode_all {MULTI {SET a 2} {SELECT 4} {SET b 2}}]
    wait_for_offset slave_read_repl_offset
    $source hang_up
    expect [$source greet] is [list $SYNC_ID [expr {$before + 1}]]
    expect [$client pipeline {{SELECT 2} {GET a}}] is {OK 1}

    set offset $before
    set new_id [string repeat b 40]
    $source write "\n+CONTINUE $new_id\r\n"
    stream {INCR a}
    expect [$client call GET a] is 2
    expect [list [$client info master_replid] [$client info master_replid2]] is "$new_id $SYNC_ID"
}

test "the primary is a client, which CLIENT KILL closes and nothing else hinders" {
    start_following
    expect [$client call CLIENT LIST TYPE master] matches "* flags=M * user=(superuser) *"
    expect [$client call CLIENT LIST TYPE normal] lacks flags=M
    $client call ACL SETUSER default -@write resetkeys
    $client call CONFIG SET maxmemory 1
    $client call CLIENT PAUSE 100000 WRITE
    stream {RPUSH l 2 1} {SORT l BY w* STORE sorted}
    expect [$client call DBSIZE] is 2
    expect [$client call CLIENT KILL TYPE master] is 1
    expect [$source greet] is [list $SYNC_ID [expr {$offset + 1}]]
}

test "monitors, subscribers, trackers, watchers, waiters and statistics hear of the stream" {
    start_following --notify-keyspace-events E$
    foreach name {monitor subscriber watcher waiter} { set $name [$server connect] }
    set tracker [$server connect -resp 3]
    $tracker pipeline {{CLIENT TRACKING on} {GET a}}
    $subscriber pipeline {{SUBSCRIBE __keyevent@0__:set} {SUBSCRIBE news} {SSUBSCRIBE local}}
    $watcher pipeline {{WATCH a} MULTI {GET a}}
    $waiter send XREAD BLOCK 0 STREAMS s 0
    wait_until {[$client info blocked_clients] == 1}
    $monitor call MONITOR

    set commands {MULTI {SET a 1} EXEC {PUBLISH news 1} {SPUBLISH local 2} {XADD s 1-1 f v} {DEL s}}
    stream {*}$commands
    set pattern "\\\[0 127.0.0.1:[$source port]\\\] (.*)"
    foreach command $commands {
        while {![regexp $pattern [$monitor read] - words]} {}
        expect [list {*}$words] is $command
    }
    expect [read_replies $subscriber 3] is \
        {{message __keyevent@0__:set a} {message news 1} {smessage local 2}}
    expect [$tracker read] is {invalidate a}
    expect [$watcher call EXEC] is (nil)
    expect [$waiter read] is {{s {{1-1 {f v}}}}}
    expect [$client info cmdstat_xadd] matches calls=1,*
}

test "libraries, scripts, renamed commands and Valkey's own forms are applied" {
    start_following --rename-command SET put
    set digest [$client call SCRIPT LOAD "return 1"]
    stream [list FUNCTION LOAD [library lib one "return 1" no-writes]] {SCRIPT FLUSH} {SET a 1} \
        {CLUSTER SETSLOT 1 STABLE} {HSETEX h PXAT 4611686018427387904 FIELDS 1 f v}
    expect [$client pipeline [list {FCALL one 0} "SCRIPT EXISTS $digest" {GET a} {HGET h f}]] is \
        {1 0 1 v}
}

test "the stream waits for a slow script" {
    start_following --busy-reply-threshold 1
    set runner [$server connect]
    $runner send EVAL {while not redis.call('GET', 'a') do end} 0
    wait_until {[$client pipeline PING] ne "PONG"}
    send_stream [encode SET a 1]
    for {set i 0} {$i < 5} {incr i} { expect [$client refusal PING] matches BUSY* }
    $client call SCRIPT KILL
    expect [$runner read] contains "killed by user"
    wait_for_offset slave_repl_offset
    expect [$client call GET a] is 1
}

foreach ignores {no yes} {
    test "on a full disk, with replica-ignore-disk-write-errors $ignores" {
        start_on_faulty_disk --replica-ignore-disk-write-errors $ignores
        follow_source
        $disk inject ENOSPC fallocate
        set append [encode APPEND text [string repeat x 50000]]
        while {[$client info aof_last_write_status] eq "ok"} {
            send_stream $append
            wait_until {[$client info slave_repl_offset] == $offset
                        || [$client info aof_last_write_status] ne "ok"}
        }
        send_stream [encode SET last 1]
        $server wait_for_log [expr {$ignores ? "applied in memory only" : "wait for the disk"}]
        if {$ignores} { wait_for_offset slave_repl_offset }
        expect [$client call EXISTS last] is [expr {$ignores ? 1 : 0}]
        $disk heal
        wait_for_offset slave_repl_offset
        wait_until {[$client info aof_last_write_status] eq "ok"}
        expect [[after_crash $server] call GET last] is 1
    }
}

# ---- What cannot be applied

test "a command that cannot be applied stops the following, until REPLICAOF" {
    start_following
    foreach {commands cause} {
        {{JSON.SET j . 1}} "JSON.SET is unknown"
        {MULTI {SET a 2} {ARSET r 0 x} EXEC} "ARSET is unknown"
        {{LPUSH a x}} "lpush has failed with 'WRONGTYPE"
        {{TRIMSLOTS RANGES 1 0 1}} "TRIMSLOTS is unknown"
        {{SELECT 99}} "select has failed"
        {{SET a}} "wrong number of arguments"
        {{CONFIG SET dir /}} "CONFIG has no place"
        {{migrate 127.0.0.1 0 a 0 1}} migrate
        {{EVAL {while true do end} 0}} "eval has no place"
    } {
        stream {SET a 1}
        send_stream [encode_all [list {*}$commands {SET a 3}]]
        $source wait_for_hang_up
        expect [$client info replica_stopped_by] contains $cause
        expect [$server log] contains $cause
        expect [$client call GET a] is 1
        expect [$client call REPLICAOF 127.0.0.1 [$source port]] is OK
        expect [$source greet] is {? -1}
        $source write "+FULLRESYNC $SYNC_ID [set offset 1000]\r\n[with_length [rdb::dump {} 10]]"
        wait_for_link $client
    }
    expect [$client info unexpected_error_replies] is 9
}

test "a replica that has stopped does not connect again by itself" {
    start_following
    send_stream [encode NONSENSE]
    wait_for_link $client down
    wait_for_ticks $client 110
    expect [$client info master_total_sync_attempts] is 1
}

test "a writable replica passes over a command that fails" {
    start_following --replica-read-only no
    $client call SET l text
    stream {RPUSH l x} {SET a 1}
    expect [$client info unexpected_error_replies] is 1
    expect [$server log] contains "Passed over"
}

test "propagation-error-behavior can ask for a crash" {
    start_following --propagation-error-behavior panic-on-replicas
    send_stream [encode NONSENSE]
    expect [$server wait_for_exit] is_not 0
    expect [$server log] contains "NONSENSE is unknown"
}

test "a broken stream closes the link" {
    start_following
    set multi [encode MULTI]
    foreach {bytes cause} [list "SET a 2\r\n" "stray bytes" "*1\r\n:1\r\n" malformed \
        "*1\r\n\$99999999999999999\r\n" malformed [encode EXEC] "without MULTI" \
        $multi$multi "inside another" "$multi[encode SET a 2]x" "stray bytes" \
        "$multi*x\r\n" malformed [string repeat x 70000] malformed] {
        stream {SET a 1}
        send_stream $bytes
        $source wait_for_hang_up
        expect [$client call GET a] is 1
        expect [lindex [regexp -all -inline {broken stream[^\n]*} [$server log]] end] contains $cause
        follow_source
    }
}

test "a senseless answer to PSYNC closes the link" {
    set server [replication_server]
    set client [$server connect]
    foreach answer [list "+FULLRESYNC $SYNC_ID -5" "+FULLRESYNC short 1" +OK -LOADING \
        "+CONTINUE [string repeat : 40]" [string repeat x 5000]] {
        set source [SyncSource new]
        $client call REPLICAOF 127.0.0.1 [$source port]
        $source greet
        $source write $answer\r\n
        $source wait_for_hang_up
        $server wait_for_log "with '[string range $answer 0 60]"
    }
}
