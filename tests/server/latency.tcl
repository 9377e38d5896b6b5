# LATENCY, and INFO latencystats.

source [project_file tests/harness/disk.tcl]

proc debuggable {} { [new_server -options {--enable-debug-command yes}] connect }

# On a busy machine any command may be a spike, so the monitor is off afterwards.
proc sleep_watched {client args} {
    $client pipeline [list {CONFIG SET latency-monitor-threshold 20} \
        {*}[lmap seconds $args {list DEBUG SLEEP $seconds}] {CONFIG SET latency-monitor-threshold 0}]
}

proc latest {client event} { lsearch -inline -index 0 [$client call LATENCY LATEST] $event }

test "nothing is recorded until there is a threshold" {
    set client [debuggable]
    $client call DEBUG SLEEP 0.03
    expect [$client call LATENCY LATEST] is {}
    expect [$client call LATENCY HISTORY command] is {}
    expect [$client refusal LATENCY GRAPH command] is "ERR No samples available for event 'command'"
    expect [$client call LATENCY DOCTOR] contains latency-monitor-threshold
    sleep_watched $client 0.03
    expect [lindex [latest $client command] 2] >= 29
}

test "a second keeps its worst spike, and an event its worst ever" {
    set client [debuggable]
    sleep_watched $client 0.03 0.2 0.03
    set first [lindex [latest $client command] 1]
    wait_until {[clock seconds] > $first}
    sleep_watched $client 0.03
    set history [$client call LATENCY HISTORY command]
    expect $history is [lsort -unique -integer -index 0 $history]
    expect [llength $history] >= 2
    set worst [lindex [lsort -integer -index 1 $history] end 1]
    expect $worst >= 199
    expect [latest $client command] is [list command {*}[lindex $history end] $worst]
    expect [$client call LATENCY GRAPH command] \
        matches "command - high $worst ms, low * ms (all time high $worst ms)\n---*#*"
    expect [$client call LATENCY DOCTOR] matches "*command: [llength $history] latency spikes*"
}

test "RESET drops the named events, or all" {
    set client [debuggable]
    sleep_watched $client 0.03
    expect [$client call LATENCY RESET nothing] is 0
    expect [$client call LATENCY RESET nothing COMMAND] is 1
    sleep_watched $client 0.03
    expect [$client call LATENCY RESET] >= 1
    expect [latest $client command] is {}
}

test "a slow disk is an event" {
    start_on_faulty_disk --appendfsync always --latency-monitor-threshold 1
    $disk inject slow {pwrite pwritev fsync}
    foreach event {aof-write aof-fsync-always} {
        wait_until {[$client call INCR n] && [latest $client $event] ne ""}
    }
    $disk heal
    expect [$client call LATENCY DOCTOR] contains "The disk is slow"
}

test "a histogram counts every call, by powers of two" {
    set client [debuggable]
    $client pipeline [list {DEBUG SLEEP 0.02} {*}[lrepeat 100 {GET a}] MULTI {GET a} EXEC GET]
    set histograms [$client call LATENCY HISTOGRAM get nothing DEBUG set]
    expect [dict keys $histograms] is {get debug}
    expect [dict get $histograms get calls] is 101
    expect [lindex [dict get $histograms get histogram_usec] end] is 101
    expect [lindex [dict get $histograms debug histogram_usec] 0] >= 16384
}

test "a container's histograms are its subcommands', until RESETSTAT" {
    client pipeline {{CONFIG RESETSTAT} {CONFIG GET hz} PING}
    expect [dict keys [call LATENCY HISTOGRAM config]] has_items {config|get config|resetstat}
    expect [dict keys [call LATENCY HISTOGRAM config|get]] is config|get
    expect [dict keys [call LATENCY HISTOGRAM]] \
        has_items {config|get config|resetstat ping latency|histogram}
}

test "latencystats gives the percentiles that are asked for" {
    set client [debuggable]
    $client pipeline [list {DEBUG SLEEP 0.05} {*}[lrepeat 9 {DEBUG SLEEP 0}]]
    set field latency_percentiles_usec_debug
    expect [scan [$client info $field] p50=%f,p99=%f,p99.9=%f median high highest] is 3
    expect $median < $high
    expect $highest >= 45000
    $client call CONFIG SET latency-tracking-info-percentiles "0 50.500 1e2"
    expect [lindex [$client call CONFIG GET latency-tracking-info-percentiles] 1] is "0 50.5 100"
    expect [$client info $field] matches "p0=*,p50.5=*,p100=*"
    foreach {value error} {x "Invalid latency-tracking-*" 101 "should sit between *"} {
        expect [$client refusal CONFIG SET latency-tracking-info-percentiles $value] matches *$error
    }
}

test "with latency-tracking off, nothing is added" {
    configure latency-tracking no
    client pipeline {{CONFIG RESETSTAT} PING}
    expect [call INFO latencystats] is "# Latencystats\r\n"
    expect [call LATENCY HISTOGRAM] is {}
}
