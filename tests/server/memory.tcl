# The subcommands of MEMORY that concern the whole server, and INFO's like of them.

source [project_file tests/harness/load.tcl]

test "MEMORY STATS follows the data, and its parts add up" {
    set client [[new_server] connect -resp 3]
    set empty [$client call MEMORY STATS]
    fill $client [names key 1000] [string repeat x 1000]
    set stats [$client call MEMORY STATS]
    expect [$client type] is map
    dict with stats {}
    expect ${keys.count} is 1000
    expect ${keys.bytes-per-key} between 900 1500
    expect [expr {${dataset.bytes} - [dict get $empty dataset.bytes]}] >= 900000
    expect [expr {${dataset.bytes} + ${overhead.total}}] is ${total.allocated}
    expect ${dataset.percentage} between 10 100
    expect ${allocator.active} >= ${allocator.allocated}
    expect ${startup.allocated} is [$client info used_memory_startup]
    expect [$client call PING] is PONG
}

test "MEMORY DOCTOR tells of a high peak" {
    set client [[new_server -options {--appendonly no}] connect]
    expect [$client call MEMORY DOCTOR] lacks peak
    $client pipeline [list [list SETRANGE large [expr {50 * $MIB}] x] {INFO memory} {DEL large}]
    wait_until {[string match -nocase *peak* [$client call MEMORY DOCTOR]]}
}

test "MEMORY MALLOC-STATS is text, and MEMORY PURGE keeps the data" {
    set client [connect -resp 3]
    $client call SET a b
    expect [$client call MEMORY MALLOC-STATS] is_not ""
    expect [$client type] is verbatim
    expect [$client call MEMORY PURGE] is OK
    expect [$client call GET a] is b
}

test "flushed keys are pending until they are freed" {
    set client [[new_server] connect]
    fill $client [names key 500]
    set replies [$client pipeline {MULTI {FLUSHDB ASYNC} {INFO memory} EXEC}]
    expect $replies contains "lazyfree_pending_objects:500\r"
    wait_until {[$client info lazyfree_pending_objects] == 0}
    expect [$client info lazyfreed_objects] is 500
}

test "the time over maxmemory is counted" {
    set client [[new_server] connect]
    $client pipeline {{SET a b} {CONFIG SET maxmemory 1} {SET c d}}
    wait_until {[$client info current_eviction_exceeded_time] >= 20}
    $client pipeline {{CONFIG SET maxmemory 0} {SET c d}}
    wait_until {[$client info current_eviction_exceeded_time] == 0}
    expect [$client info total_eviction_exceeded_time] >= 20
    $client call CONFIG RESETSTAT
    expect [$client info total_eviction_exceeded_time] is 0
}
