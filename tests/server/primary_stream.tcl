# What a primary sends its replicas once they are in step, and what it takes from them.

source [project_file tests/harness/raw_replica.tcl]
source [project_file tests/harness/rdb.tcl]

test "the stream has every effect, and its offset counts their bytes" {
    start_primary
    expect [$client info repl_backlog_active] is 0
    set link [new_raw_replica $server]
    $client pipeline {{SET a 1} {GET a} {SELECT 3} MULTI {INCR n} {SADD s m} EXEC {SPOP s}}
    set commands {{select 0} {SET a 1} MULTI {select 3} {INCR n} {SADD s m} EXEC {SREM s m}}
    expect_stream $link {*}$commands
    set length [string length [encode_all $commands]]
    expect [$client info master_repl_offset] is $length
    expect [$client info repl_backlog_first_byte_offset] is 1
    expect [$client info repl_backlog_histlen] is $length
    expect [$client info total_net_repl_output_bytes] > $length
}

test "messages reach replicas in their place, and neither they nor pings reach the log" {
    start_primary --appendonly yes
    set link [new_raw_replica $server]
    $client pipeline {{PUBLISH c 1} {SET a 1} {SPUBLISH c 2} {PUBLISH c 3} {SET a 2}
                      MULTI {PUBLISH c 4} {SET a 3} EXEC
                      {EVAL "redis.call('PUBLISH', 'c', 5)" 0} {SET a 4}}
    expect_stream $link {PUBLISH c 1} {select 0} {SET a 1} {SPUBLISH c 2} {PUBLISH c 3} {SET a 2} \
        {SET a 3} {PUBLISH c 4} {PUBLISH c 5} {SET a 4}
    $client call CONFIG SET repl-ping-replica-period 1
    expect_stream $link ping
    $client call SET a last
    set log [string tolower [read_file [increment_path $server]]]
    expect $log contains last
    expect $log lacks publish
    expect $log lacks ping
}

test "RESTORE's effect has the oldest version that holds the value" {
    start_primary
    set link [new_raw_replica $server]
    set far [expr {[clock milliseconds] + 1000000}]
    $client call HSETEX timed PXAT $far FIELDS 1 f v
    $client call HSET timed lasting w
    set timed [$client call DUMP timed]
    $client call RESTORE-ASKING a 0 [rdb::payload {0 \x04plum} 14]
    $client call RESTORE timed $far $timed REPLACE ABSTTL
    while {[lindex [set effect [$link read]] 0] ne "RESTORE"} {}
    expect $effect is [list RESTORE a 0 [$client call DUMP a]]
    expect [string range [lindex $effect 3] 0 end-8] is \x00\x04plum\x0a\x00
    expect_stream $link MULTI {DEL timed} {HSET timed f v lasting w} \
        [list HPEXPIREAT timed $far FIELDS 1 f] [list PEXPIREAT timed $far] EXEC
}

test "a replica resumes from any offset in the backlog, and from no other" {
    start_primary --repl-backlog-size 20000
    set first [ask_to_sync $server]
    set id [dict get [take_full_sync $first] id]
    $first close
    $client call SET old [string repeat x 30000]
    set offset [$client info master_repl_offset]
    $client call SET new 1
    set end [$client info master_repl_offset]
    expect [$client info repl_backlog_first_byte_offset] is [expr {$end - 20000 + 1}]

    set link [ask_to_sync $server {capa psync2} [list PSYNC $id [expr {$offset + 1}]]]
    expect [next_line $link] is "+CONTINUE $id"
    expect_stream $link {SET new 1}
    foreach next [list [expr {$end - 20000 + 1}] [expr {$end + 1}]] {
        expect [next_line [ask_to_sync $server {} [list PSYNC $id $next]]] is +CONTINUE
    }
    foreach next [list [expr {$end - 20000}] [expr {$end + 2}] 0 -9223372036854775808 \
                      9223372036854775807] {
        expect [next_line [ask_to_sync $server {} [list PSYNC $id $next]]] is "+FULLRESYNC $id $end"
    }
    foreach other [list [string repeat 0 40] [string repeat f 40] ""] {
        expect [next_line [ask_to_sync $server {} [list PSYNC $other $end]]] matches +FULLRESYNC*
    }
    expect [lmap field {full partial_ok partial_err} {$client info sync_$field}] is {9 3 8}
}

test "after a promotion the former id is good up to that point" {
    start_primary
    set heir [new_replica $server]
    set successor [$heir connect]
    $client call SET a 1
    wait_in_step $client $successor
    set id [$client info master_replid]
    set next [expr {[$client info master_repl_offset] + 1}]
    $successor call REPLICAOF NO ONE
    $successor call SET b 2
    expect [$successor info master_replid2] is $id
    expect [$successor info second_repl_offset] is $next

    set link [ask_to_sync $heir {capa psync2} [list PSYNC $id $next]]
    expect [next_line $link] is "+CONTINUE [$successor info master_replid]"
    expect_stream $link {select 0} {SET b 2}
    expect [next_line [ask_to_sync $heir {} [list PSYNC $id [incr next]]]] matches +FULLRESYNC*
}

test "a replica passes on its primary's bytes, and its RDB says which database they are for" {
    start_primary
    set middle [new_replica $server --replica-read-only no]
    set relay [$middle connect]
    $client pipeline {{SELECT 5} {SET a 1}}
    wait_in_step $client $relay
    set link [new_raw_replica $middle]
    set last [[new_replica $middle] connect]
    $relay call PUBLISH c local
    $client pipeline {{set b 2} {PUBLISH c m}}
    expect_stream $link {set b 2} {PUBLISH c m}
    expect_same_data $client $relay $last

    $relay call SET local 1
    $client call SET c 3
    expect_stream $link {SET c 3}
    $server stop
    wait_for_link $relay down
    expect [[$middle connect] refusal PSYNC ? -1] is \
        "NOMASTERLINK Can't SYNC while not connected with my master"
}

test "INFO and CLIENT show a replica as it has described itself" {
    start_primary
    set link [ask_to_sync $server {listening-port 7001 ip-address db2.example capa unheard-of}]
    take_full_sync $link
    $client call SET a 1
    $link send REPLCONF ACK 20 FACK 10
    wait_until {[string match ip=db2.example,port=7001,state=online,offset=20,lag=* \
        [$client info slave0]]}
    expect [$client info connected_clients] is 1
    expect [$client call CLIENT LIST TYPE replica] matches "* flags=S *"
    expect [$client call CLIENT LIST TYPE normal] lacks flags=S

    # No acknowledgement goes back, or beyond what there is.
    $link write [encode_all {{REPLCONF ACK 5} {REPLCONF ACK junk} {REPLCONF ACK 999999}}]
    set end [$client info master_repl_offset]
    wait_until {[string match *offset=$end,* [$client info slave0]]}
    lassign [$client pipeline {{CLIENT KILL TYPE slave} {INFO replication}}] killed info
    expect $killed is 1
    expect $info contains connected_slaves:0
}

test "REPLCONF and PSYNC refuse what makes no sense" {
    start_primary
    foreach {request error} [list \
        {REPLCONF capa} "ERR syntax error" \
        {REPLCONF colour red} "ERR Unrecognized REPLCONF option: colour" \
        {REPLCONF listening-port x} "ERR value is not an integer or out of range" \
        {REPLCONF rdb-only 2} "ERR value is out of range, value must between 0 and 1" \
        {REPLCONF rdb-filter-only keys} "ERR Unsupported rdb-filter-only option: keys" \
        {REPLCONF version nine} "ERR Unrecognized version format: nine" \
        [list REPLCONF ip-address [string repeat a 256]] "ERR *too long: 256 bytes" \
        [list REPLCONF ip-address "a\r\nrole:slave"] "ERR *must be an address or a host name" \
        {REPLCONF ip-address a,port=1} "ERR *must be an address or a host name" \
        {PSYNC ? x} "ERR value is not an integer or out of range"] {
        expect [$client refusal {*}$request] matches $error
    }
    expect [$client pipeline {PING SYNC}] is \
        {PONG {(error) ERR SYNC and PSYNC are invalid with pending output}}
    $client call REPLCONF rdb-filter-only functions
    expect [$client refusal SYNC] is "ERR Filtered replica requires EOF capability"
    $client write [encode_all {{REPLCONF ACK 1} {REPLCONF GETACK *}}]
    expect [$client call PING] is PONG
    expect [$client info connected_slaves] is 0
}

test "a replica that sends anything but acknowledgements is closed, and changes nothing" {
    start_primary
    set bystander [new_raw_replica $server]
    foreach bytes [list [encode SET a 1] [encode PING] [encode RESET] [encode NOSUCH] \
                       [encode EVAL "redis.call('SET', 'a', 1)" 0] [encode SUBSCRIBE c] \
                       [encode MONITOR] [encode MULTI] [encode REPLCONF rdb-only 1] \
                       [encode BLPOP l 0] "*1\r\n\$-5\r\n" "*99999999999\r\n"] {
        expect [write_until_closed [new_raw_replica $server] $bytes] is ""
    }
    $bystander write "\n\n[encode PSYNC ? -1][encode SYNC]"
    $client call SET b 2
    expect_stream $bystander {select 0} {SET b 2}
    expect [$client call KEYS *] is b
    expect [$client info connected_slaves] is 1
}

test "a pause stops pings but not acknowledgements, and a replica is never idle" {
    start_primary --repl-ping-replica-period 1
    set link [new_raw_replica $server]
    [$server connect] call PING
    $client pipeline {{SET a 1} {CONFIG SET timeout 1} {CLIENT PAUSE 600000 WRITE}}
    set offset [$client info master_repl_offset]
    wait_until {[$client info connected_clients] == 1}
    expect [$client info master_repl_offset] is $offset
    $link send REPLCONF ACK $offset
    wait_until {[string match *offset=$offset,* [$client info slave0]]}
    $client call CLIENT UNPAUSE
    wait_until {[$client info master_repl_offset] > $offset}
}

test "a silent replica times out, unless it came with SYNC, and then the backlog expires" {
    start_primary --repl-backlog-ttl 1
    set old [ask_to_sync $server {listening-port 2} SYNC]
    read_rdb $old
    set link [new_raw_replica $server]
    set id [$client info master_replid]
    $client call CONFIG SET repl-timeout 1
    expect [$link rest] is ""
    expect [$server log] contains "it has timed out"
    $client call SET a 1
    expect_stream $old {select 0} {SET a 1}
    $old close
    wait_until {![$client info repl_backlog_active]}
    expect [$client info mem_total_replication_buffers] is 0
    expect [$client info master_replid] is_not $id
}

test "neither the stream nor an RDB goes ahead of the log" {
    start_on_faulty_disk {*}$REPLICATION_OPTIONS --appendfsync always \
        --repl-ping-replica-period 3600
    set link [new_raw_replica $server]
    set newcomer [$server connect]
    $newcomer call REPLCONF capa eof
    $disk inject hang fsync *.incr.aof
    $client send SET a 1
    $disk wait_for_hit
    $newcomer send PSYNC ? -1
    expect [next_line $newcomer] matches +FULLRESYNC*
    # A keep-alive comes only while the RDB is held back.
    expect [read [$newcomer channel] 1] is \n
    expect [has_reply $link] is 0
    $disk heal
    expect_stream $link {select 0} {SET a 1}
    expect [[load_rdb [read_rdb $newcomer]] call GET a] is 1
}
