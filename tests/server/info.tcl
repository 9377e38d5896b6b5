# INFO, TIME and serverCron.

proc headings {args} {
    lmap {_ name} [regexp -all -inline -line {^# (\w+)} [call INFO {*}$args]] {set name}
}

test "INFO selects sections, in its own order" {
    set usual {Server Clients Memory Persistence Threads Stats Replication CPU Hotkeys Modules
        Errorstats Cluster Keyspace}
    set usual [list {*}$usual]
    foreach request {{} default {DEFAULT cpu}} { expect [headings {*}$request] is $usual }
    foreach request {all everything {commandstats default latencystats}} {
        expect [headings {*}$request] is [linsert [linsert $usual 11 Latencystats] 10 Commandstats]
    }
    expect [headings keyspace nothing SERVER server] is {Server Keyspace}
    expect [call INFO nothing] is ""
    expect [call INFO cluster replication] matches "# Replication\r\n*\r\n\r\n# Cluster\r\n*:0\r\n"
}

test "every line of INFO is a heading or a field, and no field comes twice" {
    set names {}
    foreach line [split [string map {\r\n \n} [call INFO everything]] \n] {
        if {$line eq "" || [string match "# *" $line]} continue
        expect $line matches {[a-z]*:*}
        lappend names [lindex [split $line :] 0]
    }
    expect [lsort $names] is [lsort -unique $names]
}

test "INFO answers the checks that clients make before they begin" {
    foreach {field value} {
        redis_version 8.8.0  server_name shrike  redis_mode standalone  loading 0  role master
        connected_slaves 0  cluster_enabled 0
    } {
        expect [info_field $field] is $value
    }
}

test "INFO describes the process" {
    set server [new_server -config "hz 20"]
    set client [$server connect]
    expect [$client info process_id] is [$server pid]
    expect [$client info tcp_port] is [$server port]
    expect [$client info config_file] is [$server path redis.conf]
    expect [regexp {^[0-9a-f]{40}$} [$client info run_id]] is 1
    expect [$client info run_id] is_not [info_field run_id]
    wait_until {[$client info uptime_in_seconds] >= 1}
    expect [$client info used_cpu_user] matches {*.[0-9][0-9][0-9][0-9][0-9][0-9]}
}

test "a line break in a path cannot forge a field" {
    set name "a\r\nrole:slave"
    set port [free_port]
    set server [new_server -files [list $name ""] -port $port \
        -args [list $name --port $port --bind 127.0.0.1 --unixsocket $name.sock]]
    expect [[$server connect] call INFO] lacks "\nrole:slave"
}

test "the peak of memory outlasts the data, though no INFO saw it" {
    set client [[new_server] connect]
    $client call SETRANGE big 20000000 x
    wait_for_ticks $client 3
    $client call DEL big
    wait_until {[$client info used_memory] < 10000000}
    expect [$client info used_memory_peak] > 20000000
}

test "sizes are also given for people" {
    set text [call INFO memory]
    regexp {used_memory_rss:(\d+)\r\nused_memory_rss_human:(\S+)} $text -> bytes human
    expect $human is [format %.2fM [expr {$bytes / 1048576.0}]]
}

test "commandstats count calls, failures and rejections, until RESETSTAT" {
    call CONFIG RESETSTAT
    client pipeline {{SELECT 0} {SELECT x} SELECT {CLIENT ID}}
    expect [info_field cmdstat_select] \
        matches "calls=2,usec=*,usec_per_call=*.??,rejected_calls=1,failed_calls=1"
    expect [info_field {cmdstat_client\|id}] matches "calls=1,*"
    call CONFIG RESETSTAT
    expect [call INFO commandstats] lacks cmdstat_select
    expect [call INFO commandstats] lacks cmdstat_client
}

test "errorstats count errors by code, until RESETSTAT" {
    client pipeline {{CONFIG RESETSTAT} {SET a b} {LPOP a} NOTHING GET {EVAL "return {err='a:b c'}" 0}
        {EVAL "return {err='nocode'}" 0} {EVAL "return redis.call('lpop', 'a')" 0}}
    expect [lrange [call INFO errorstats] 2 end] \
        is {errorstat_ERR:count=3 errorstat_WRONGTYPE:count=2 errorstat_a_b:count=1}
    expect [info_field total_error_replies] is 6
    call CONFIG RESETSTAT
    expect [call INFO errorstats] is "# Errorstats\r\n"
}

test "errorstats give up past 128 codes" {
    set client [[new_server] connect]
    set script {return {err = 'E' .. ARGV[1] .. ' text'}}
    for {set i 0} {$i < 128} {incr i} { $client refusal EVAL $script 0 $i }
    expect [regexp -all errorstat_E [$client call INFO errorstats]] is 128
    $client pipeline {NOTHING NOTHING}
    expect [lrange [$client call INFO errorstats] 2 end] is errorstat_ERRORSTATS_DISABLED:count=1
    $client pipeline {{CONFIG RESETSTAT} NOTHING}
    expect [$client info errorstat_ERR] is count=1
}

test "the loop's passes and busy time are counted" {
    without_io_threads
    set client [[new_server -options {--enable-debug-command yes}] connect]
    for {set i 0} {$i < 20} {incr i} { $client call DEBUG SLEEP 0.002 }
    expect [$client info eventloop_cycles] >= 20
    expect [$client info eventloop_duration_sum] >= 39000
    wait_until {[$client info instantaneous_eventloop_cycles_per_sec] > 0}
    expect [$client info io_thread_0] matches "clients=1,reads=??*,writes=??*"
}

test "waiting clients and large buffers show in INFO clients" {
    set server [new_server]
    set client [$server connect]
    $client call XGROUP CREATE log readers $ MKSTREAM
    [$server connect] send BLPOP a b 1000
    [$server connect] send XREADGROUP GROUP readers ada BLOCK 0 STREAMS log >
    [$server connect] write "*2\r\n\$4\r\nECHO\r\n\$99999\r\n[string repeat x 50000]"
    wait_until {[$client info blocked_clients] == 2}
    foreach {field value} {
        clients_in_timeout_table 1  total_blocking_keys 3  total_blocking_keys_on_nokey 1
    } {
        expect [$client info $field] is $value
    }
    wait_until {[$client info client_recent_max_input_buffer] >= 50000}
    wait_until {[$client info active_clients] == 1}
}

test "LOLWUT draws within bounds, and gives the version" {
    expect [call LOLWUT] matches "*Redis ver. 8.8.0\n"
    expect [refusal LOLWUT VERSION x] is "ERR value is not an integer or out of range"
    foreach {sizes columns rows} {{30 5} 30 5  {999999999 999999999} 200 50  {-1 0} 1 1} {
        set lines [lrange [split [call LOLWUT VERSION 5 {*}$sizes] \n] 0 end-2]
        expect [lmap line $lines {string length $line}] is [lrepeat $rows $columns]
    }
}

test "the instantaneous rates follow the traffic, and survive RESETSTAT" {
    foreach field {ops_per_sec input_kbps output_kbps} {
        wait_until {[info_field instantaneous_$field] > 0}
    }
    client pipeline [lrepeat 1000 PING]
    wait_for_ticks client 2
    call CONFIG RESETSTAT
    wait_for_ticks client 2
    # A counter that ran backwards would give nearly 2^64.
    expect [info_field instantaneous_ops_per_sec] < 1e9
}

test "TIME reads the wall clock" {
    set before [clock microseconds]
    lassign [call TIME] seconds microseconds
    expect $microseconds between 0 999999
    expect [expr {$seconds * 1000000 + $microseconds}] between $before [clock microseconds]
}

test "hz is held between 1 and 500" {
    set client [[new_server -options {--hz 9999}] connect]
    expect [$client call CONFIG GET hz] is {hz 500}
    wait_for_ticks $client 100
    $client call CONFIG SET hz 0
    expect [$client info configured_hz] is 1
}

test "dynamic-hz raises the rate for many clients" {
    set server [new_server -options {--hz 1}]
    for {set i 0} {$i < 502} {incr i} { set client [$server connect] }
    expect [$client info hz] is 2
    $client call CONFIG SET dynamic-hz no
    expect [$client info hz] is 1
}

test "at loglevel debug, serverCron reports clients and memory" {
    set server [new_server -options {--loglevel debug}]
    $server wait_for_log {[0-9] clients connected (0 replicas), [1-9]* bytes in use}
}
