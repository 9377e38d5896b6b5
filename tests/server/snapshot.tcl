# What a running snapshot keeps, and what it must not hold up.

source [project_file tests/harness/snapshot.tcl]

proc leftovers {server} { glob -nocomplain -tails -directory [$server path] *.shrike-tmp }

test "INFO shows a snapshot's progress, and zeros without one" {
    set server [snapshot_server]
    set client [$server connect]
    $client call DEBUG POPULATE 8
    set digest [begin_held_snapshot $client]
    $client call MSET key:0 new key:1 new fresh new
    expect [$client info current_save_keys_total] is 8
    expect [$client info current_save_keys_processed] is 2
    expect [$client info current_fork_perc] is 25.00
    expect [$client info current_cow_size] > 0
    check_snapshot $server $client $digest
    foreach field {save_keys_total save_keys_processed cow_size cow_peak} {
        expect [$client info current_$field] is 0
    }
}

test "rdb-key-save-delay holds a snapshot open even when every key has been changed" {
    set client [[snapshot_server] connect]
    $client call SET only old
    begin_held_snapshot $client
    $client call SET only new
    wait_for_ticks $client 5
    expect [$client info rdb_bgsave_in_progress] is 1
    $client call CONFIG SET rdb-key-save-delay 1000
    wait_for_snapshot $client
}

test "a new rdb-key-save-delay takes no account of the time under the old one" {
    set client [[snapshot_server] connect]
    $client call DEBUG POPULATE 1000
    begin_held_snapshot $client
    wait_for_ticks $client 100
    set start_ms [clock milliseconds]
    $client call CONFIG SET rdb-key-save-delay 10000
    wait_until {[set saved [$client info current_save_keys_processed]] > 0}
    expect $saved <= [expr {([clock milliseconds] - $start_ms) / 10 + 1}]
}

test "a huge string is saved as it was, and only its changed pieces are copied" {
    set server [snapshot_server]
    set client [$server connect]
    foreach key {bits appended overwritten deleted renamed} {
        $client call SETRANGE $key [expr {2 * $::MIB}] $key
    }
    set digest [begin_held_snapshot $client]
    $client call SETBIT bits 12345 1
    $client call BITFIELD bits SET i64 [expr {8 * $::MIB - 30}] -1
    $client call APPEND appended more
    $client call RENAME renamed other
    $client call SETRANGE other [expr {2 * $::MIB - 3}] changed
    expect [$client info current_cow_size] < [expr {64 * $::KIB}]
    $client call SET overwritten [string repeat y [$client call STRLEN overwritten]]
    $client call DEL deleted
    check_snapshot $server $client $digest
    expect [file size [$server path dump.rdb]] < $::MIB
}

foreach type {list set hash zset stream} {
    test "a large $type outlasts whatever ends it during a snapshot" {
        set server [snapshot_server]
        set client [$server connect]
        grow $client $type flushed 1000 50
        foreach key {deleted overwritten renamed expired} { $client call COPY flushed $key }
        set digest [begin_held_snapshot $client]
        $client pipeline {
            {DEL deleted} {SET overwritten 1} {RENAME renamed other} {PEXPIRE expired 1}
        }
        grow $client $type other 10 3
        grow $client $type flushed 10 3
        wait_until {![$client call EXISTS expired]}
        $client call FLUSHALL SYNC
        check_snapshot $server $client $digest
        wait_until {[$client info used_memory_dataset] == 0}
    }
}

test "what cannot be written yet is spooled, and not kept in memory" {
    set server [snapshot_server]
    set client [$server connect]
    grow $client hash h0 100 8000
    foreach key [lrange [names h 16] 1 end] { $client call COPY h0 $key }
    set digest [begin_held_snapshot $client]
    foreach key [names h 16] { grow $client hash $key 100 }
    wait_until {[$client info current_cow_size] < 5 * $::MIB}
    check_snapshot $server $client $digest
    expect [leftovers $server] is {}
}

test "small records wait while a large value is going out" {
    set server [snapshot_server]
    set client [$server connect]
    grow $client list queue 3000 100
    $client call SELECT 1
    $client call DEBUG POPULATE 2000 key 4000
    set digest [begin_held_snapshot $client]
    $client pipeline {{SELECT 0} {LPOP queue} {SELECT 1}}
    wait_for_ticks $client 2
    fill $client [names key: 2000]
    wait_until {[$client info current_cow_size] < 2 * $::MIB}
    check_snapshot $server $client $digest
}

test "one command may change very many large values" {
    set server [snapshot_server]
    set client [$server connect]
    grow $client hash h0 20 1000
    $client call SET s0 [string repeat s 20000]
    $client pipeline [lmap key [names h 100] {list COPY h0 $key}]
    $client pipeline [lmap key [names s 100] {list COPY s0 $key}]
    set digest [begin_held_snapshot $client]
    $client call DEL {*}[names h 100] {*}[names s 100]
    check_snapshot $server $client $digest
}

foreach policy {noeviction allkeys-lru} {
    test "flushed keys that a snapshot needs do not count against maxmemory under $policy" {
        set server [snapshot_server --maxmemory-policy $policy]
        set client [$server connect]
        $client call DEBUG POPULATE 20000 key 100
        $client call CONFIG SET maxmemory [expr {[limit_to_present $client] + 100 * $::KIB}]
        set digest [begin_held_snapshot $client]
        set evicted [$client info evicted_keys]
        $client call FLUSHALL SYNC
        fill $client [names new 15000] [string repeat v 100]
        check_snapshot $server $client $digest
        $client call SET last 1
        expect [$client info evicted_keys] is $evicted
    }
}

test "flushing a small database during a snapshot makes only a little room" {
    set client [[snapshot_server] connect]
    $client call DEBUG POPULATE 20000 key 100
    $client pipeline {{SELECT 1} {SET small 1}}
    set dataset [$client info used_memory_dataset]
    begin_held_snapshot $client
    $client call FLUSHDB
    wait_until {[$client info used_memory_dataset] > $dataset * 0.99}
}

test "the copies that a snapshot keeps evict nothing" {
    set server [snapshot_server]
    set client [$server connect]
    foreach type {list hash stream} { grow $client $type $type 2000 500 }
    grow $client zset zset 2000 500
    $client call SETRANGE string [expr {2 * $::MIB}] end
    $client call CONFIG SET maxmemory [expr {[limit_to_present $client] + 200 * $::KIB}] \
        maxmemory-policy allkeys-random
    set digest [begin_held_snapshot $client]
    set padding [string repeat x 500]
    $client pipeline [lmap m [names m 2000] {list ZINCRBY zset 0.25 $m$padding}]
    $client pipeline [lmap i [names "" 2000] {list LSET list $i $padding}]
    $client pipeline {{DEL hash string} {XTRIM stream MAXLEN 0}}
    foreach type {hash stream} { grow $client $type $type 2000 500 }
    $client call SETRANGE string $::MIB end
    check_snapshot $server $client $digest
    expect [$client info evicted_keys] is 0
}

test "a cancelled snapshot leaves no file, and the next one is whole" {
    set server [snapshot_server]
    set client [$server connect]
    $client call DEBUG POPULATE 5000
    foreach type {list set stream} { grow $client $type $type 1000 50 }
    $client call SETRANGE string [expr {2 * $::MIB}] end
    begin_held_snapshot $client
    $client pipeline {{LPOP list} {DEL set} {XADD stream * a b} {SETBIT string 1 1} {DEL key:1}}
    wait_until {[leftovers $server] ne ""}
    $client call BGSAVE CANCEL
    wait_for_snapshot $client
    expect [leftovers $server] is {}
    expect [file exists [$server path dump.rdb]] is 0
    check_snapshot $server $client [begin_held_snapshot $client]
}

test "a snapshot whose spool cannot be written fails at once, and the next one is whole" {
    set server [new_server -wrapper [list prlimit --fsize=$::MIB] \
        -options [concat $::SNAPSHOT_OPTIONS --rdbcompression no]]
    set client [$server connect]
    grow $client list list 1000 50
    grow $client hash hash 300 8000
    begin_held_snapshot $client
    $client call LPOP list
    grow $client hash hash 300
    wait_for_snapshot $client
    expect [$client info rdb_last_bgsave_status] is err
    expect [leftovers $server] is {}
    check_snapshot $server $client [begin_held_snapshot $client]
}

test "what a crash leaves is removed by the next snapshot" {
    set server [snapshot_server]
    set client [$server connect]
    $client call SET k v
    begin_held_snapshot $client
    wait_until {[leftovers $server] ne ""}
    $server stop KILL
    [[$server restart] connect] call SAVE
    expect [leftovers $server] is {}
}

test "rdbchecksum no writes a checksum of zero, and rdbcompression no leaves strings whole" {
    set server [snapshot_server --rdbchecksum no --rdbcompression no]
    set client [$server connect]
    $client call SETRANGE string [expr {2 * $::MIB}] end
    check_snapshot $server $client [begin_held_snapshot $client]
    set file [read_file [$server path dump.rdb]]
    expect [string length $file] > [expr {2 * $::MIB}]
    expect [string range $file end-7 end] is [string repeat \0 8]
}
