# What clients, signals and the service manager meet while the data is being loaded.

source [project_file tests/harness/load.tcl]

set KEYS 40000
set LOADING "LOADING Redis is loading the dataset in memory"

# A stopped server whose keys lie in its dump, or with "yes", in its log.
proc with_data {log} {
    set server [new_server -options [list --appendonly $log]]
    fill [$server connect] [names key: $::KEYS] [string repeat v 16]
    expect [$server stop] is 0
    return $server
}

# Its successor, held partway through the load until key-load-delay is set to 0.
proc loading {server args} {
    set next [launch_server {*}[$server successor -options [list {*}$args --key-load-delay 1000000]]]
    $next wait_for_log "Loading "
    set client [$next connect]
    wait_until {[string match *keys=* [$client call INFO keyspace]]}
    return $next
}

proc finish_load {server} {
    [$server connect] call CONFIG SET key-load-delay 0
    $server wait_until_ready
}

test "clients get LOADING, and INFO shows the progress" {
    foreach log {yes no} {
        set server [loading [with_data $log] --appendonly $log]
        set client [$server connect]
        foreach command {PING {GET key:1} {SET k v} FLUSHALL SAVE BGREWRITEAOF} {
            expect [$client refusal {*}$command] is $LOADING
        }
        expect [$client info loading] is 1
        expect [$client info loading_loaded_bytes] between 1 [$client info loading_total_bytes]
        expect [$client info loading_loaded_perc] between 0.01 100
        expect [$client info loading_eta_seconds] >= 0
        expect [$client info loading_start_time] between 1 [expr {[clock seconds] + 1}]
        expect [$server log] lacks "Ready to accept"

        finish_load $server
        expect [$client call DBSIZE] is $KEYS
        expect [$client info loading] is 0
        expect [$client call INFO persistence] lacks loading_total_bytes
        expect [$server log] matches "*DB loaded from *$KEYS keys*Ready to accept*"
    }
}

test "what is allowed while loading does not harm the load" {
    set server [loading [with_data yes] --enable-protected-configs yes --enable-debug-command yes]
    set client [$server connect]
    foreach change {{appendonly no} {hz 20 SAVE ""} {dbfilename b.rdb} {dir ..}} {
        expect [$client refusal CONFIG SET {*}$change] is $LOADING
    }
    foreach tool {RELOAD {RELOAD NOSAVE} LOADAOF {POPULATE 10 extra}} {
        expect [$client refusal DEBUG {*}$tool] is $LOADING
    }
    $client pipeline {
        {CONFIG SET maxmemory 1 maxmemory-policy allkeys-random} {SELECT 3} {WATCH key:1} MULTI
        {DEL key:1} EXEC {PUBLISH news hello} {CLIENT KILL TYPE normal} {CONFIG SET maxmemory 0} RESET
    }
    finish_load $server
    expect [$client call DBSIZE] is $KEYS
}

test "SIGTERM and SHUTDOWN abandon the load, and save nothing" {
    foreach log {yes no} {
        set server [with_data $log]
        set dump [read_file [$server path dump.rdb]]
        set server [loading $server]
        expect [$server stop] is 0
        expect [$server log] contains "The load is abandoned"

        set server [loading $server]
        [$server connect] send SHUTDOWN SAVE
        expect [$server wait_for_exit] is 0
        expect [string equal [read_file [$server path dump.rdb]] $dump] is 1
        expect [[[$server restart -options {}] connect] call DBSIZE] is $KEYS
    }
}

test "the pid file is written only after the load" {
    set server [loading [with_data no] --pidfile s.pid]
    expect [file exists [$server path s.pid]] is 0
    finish_load $server
    expect [file exists [$server path s.pid]] is 1
}

test "loaded data is not part of the memory baseline" {
    set empty [[[new_server] connect] info used_memory_startup]
    set client [[[with_data no] restart] connect]
    expect [$client info used_memory_startup] < [expr {$empty + 64 * $KIB}]
    expect [$client info used_memory_dataset] > [expr {$KEYS * 16}]
}
