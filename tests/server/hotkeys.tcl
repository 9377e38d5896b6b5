# HOTKEYS. Bytes are exact, so most tests rank by them.

source [project_file tests/harness/load.tcl]
source [project_file tests/harness/replication.tcl]
source [project_file tests/harness/cluster.tcl]

proc track {args} {
    call HOTKEYS START {*}$args
    defer apply {{} { [connect] pipeline {{HOTKEYS STOP} {HOTKEYS RESET}} }}
}

proc report {{from client}} { lindex [$from call HOTKEYS GET] 0 }
proc field {name {from client}} { dict get [report $from] $name }

# The bytes of a request and of its reply.
proc cost {request reply} { expr {[string length [encode {*}$request]] + [string length $reply]} }

test "a session goes from START to STOP to RESET" {
    expect [call HOTKEYS GET] is (nil)
    expect [call HOTKEYS STOP] is (nil)
    expect [call HOTKEYS RESET] is OK
    expect [call INFO hotkeys] is "# Hotkeys\r\n"
    track METRICS 1 NET
    expect [info_field hotkeys-tracking-active] is 1
    expect [refusal HOTKEYS START METRICS 1 NET] is "ERR hotkey tracking session already in progress"
    expect [refusal HOTKEYS RESET] is "ERR hotkey tracking session in progress, stop tracking first"
    call GET during
    expect [call HOTKEYS STOP] is OK
    expect [call HOTKEYS STOP] is (nil)
    call GET after
    expect [field tracking-active] is 0
    expect [info_field hotkeys-tracking-active] is 0
    expect [dict keys [field by-net-bytes]] is during
    call HOTKEYS START METRICS 1 NET
    expect [field by-net-bytes] is {}
    call HOTKEYS STOP
    call HOTKEYS RESET
    expect [call HOTKEYS GET] is (nil)
}

test "GET has the fields of the metrics that were asked for" {
    set common {tracking-active sample-ratio selected-slots all-commands-all-slots-us
        net-bytes-all-commands-all-slots collection-start-time-unix-ms collection-duration-ms}
    set times {total-cpu-time-user-ms total-cpu-time-sys-ms}
    foreach {metrics fields} [list {1 cpu} "$times by-cpu-time-us" {2 NET other} {total-net-bytes by-net-bytes} \
            {2 NET CPU} "$times total-net-bytes by-cpu-time-us by-net-bytes"] {
        track METRICS {*}$metrics
        expect [dict keys [report]] is [list {*}$common {*}$fields]
        expect [field selected-slots] is {{0 16383}}
        call HOTKEYS STOP
    }
    set modern [connect -resp 3]
    $modern call HOTKEYS GET
    expect [$modern wire] matches "\\*1\r\n%12\r\n*"
    expect [call HOTKEYS HELP] contains "START METRICS"
}

test "START refuses bad options, and begins nothing" {
    foreach {words error} {
        {} {METRICS parameter is required}
        {METRICS} {METRICS parameter is required}
        {COUNT 1 METRICS 1 CPU} {METRICS parameter is required}
        {METRICS 0} {METRICS count must be > 0 and <= 2}
        {METRICS 3 CPU NET CPU} {METRICS count must be > 0 and <= 2}
        {METRICS 2 CPU} {METRICS count does not match number of metric types provided}
        {METRICS 2 net NET} {METRICS NET defined more than once!}
        {METRICS 1 DISK} {METRICS no valid metrics passed. Supported: CPU|NET}
        {METRICS 1 CPU COUNT 65} {COUNT must be between 1 and 64}
        {METRICS 1 CPU COUNT x} {COUNT must be between 1 and 64}
        {METRICS 1 CPU DURATION 0} {DURATION must be between 1 and 1000000}
        {METRICS 1 CPU SAMPLE 2147483648} {SAMPLE ratio must be positive}
        {METRICS 1 CPU SLOTS 1 0} {SLOTS parameter cannot be used in non-cluster mode}
        {METRICS 1 CPU COUNT} {syntax error}
        {METRICS 1 CPU NET 1} {syntax error}
    } {
        expect [refusal HOTKEYS START {*}$words] is "ERR $error"
    }
    expect [call HOTKEYS GET] is (nil)
}

test "a command's bytes are shared among its keys, and only commands with keys count" {
    track METRICS 1 NET COUNT 3
    client pipeline {{SET a 1} {MGET a bb} {GET c} {EXISTS d} PING {SPUBLISH channel m} {GET x y}}
    set half [expr {[cost {MGET a bb} "*2\r\n\$1\r\n1\r\n\$-1\r\n"] / 2}]
    expect [field by-net-bytes] is [list a [expr {[cost {SET a 1} +OK\r\n] + $half}] \
        d [cost {EXISTS d} :0\r\n] c [cost {GET c} \$-1\r\n]]
    expect [field total-net-bytes] is 128
    expect [field net-bytes-all-commands-all-slots] is 129
}

test "a transaction counts command by command, and a script as a whole" {
    track METRICS 2 CPU NET
    client pipeline {MULTI {GET one} {GET two} EXEC MULTI {GET dropped} DISCARD}
    call EVAL {for i = 1, 100000 do end return redis.call('GET', 'inner')} 1 outer
    expect [dict keys [field by-net-bytes]] has_items {one two outer}
    expect [dict get [field by-cpu-time-us] outer] between 1 [field all-commands-all-slots-us]
}

test "a blocked command counts its request once, and its answer" {
    track METRICS 1 NET
    set waiter [connect]
    $waiter send BLPOP list 0
    wait_until {[info_field blocked_clients] == 1}
    call RPUSH list x
    $waiter read
    expect [field by-net-bytes] is \
        [list list [expr {[cost {RPUSH list x} :1\r\n] + [cost {BLPOP list 0} [$waiter wire]]}]]
}

test "SAMPLE ranks some of the commands, and totals all" {
    track METRICS 1 NET SAMPLE 4
    client pipeline [lrepeat 2000 {GET a}]
    set each [cost {GET a} \$-1\r\n]
    expect [field sample-ratio] is 4
    expect [field net-bytes-all-commands-all-slots] is [expr {2000 * $each}]
    expect [dict get [field by-net-bytes] a] between [expr {350 * $each}] [expr {650 * $each}]
}

test "DURATION ends the session" {
    track METRICS 1 NET DURATION 1
    wait_until {![field tracking-active]}
    expect [field collection-duration-ms] >= 1000
}

test "a hot key is found among many, and long names take bounded memory" {
    track METRICS 1 NET COUNT 1
    client pipeline [lmap keys [groups [names cold: 20000] 100] {list EXISTS {*}$keys hot hot}]
    expect [dict keys [field by-net-bytes]] is hot
    set before [info_field used_memory]
    set long [string repeat \xff $MIB]
    for {set i 0} {$i < 12} {incr i} { call GET $long$i }
    call GET ${long}0
    expect [dict keys [field by-net-bytes]] is \
        [list "[string range $long 0 1023]... ([expr {$MIB + 1 - 1024}] more bytes)"]
    wait_until {[info_field used_memory] < $before + 4 * $MIB}
}

test "a replica counts its primary's commands" {
    set primary [replication_server]
    set writer [$primary connect]
    set reader [[new_replica $primary] connect]
    $reader call HOTKEYS START METRICS 1 NET
    $writer call SET copied 1
    wait_in_step $writer $reader
    expect [dict keys [field by-net-bytes $reader]] is copied
}

test "SLOTS keeps to some of a node's slots" {
    set node [new_node]
    $node call CLUSTER ADDSLOTSRANGE 0 16000 16002 16002
    $node call CONFIG SET cluster-require-full-coverage no
    wait_until {[$node cluster_info cluster_state] eq "ok"}
    foreach {words error} {
        {0 1} {SLOTS count must be between 1 and 16384}
        {2 1} {not enough slot numbers provided}
        {1 16384} {Invalid or out of range slot}
        {1 16001} {slot 16001 not handled by this node}
        {3 1 2 1} {duplicate slot number}
        {1 1 SLOTS 1 2} {SLOTS parameter already specified}
    } {
        expect [$node refusal HOTKEYS START METRICS 1 NET SLOTS {*}$words] is "ERR $error"
    }
    $node call HOTKEYS START METRICS 1 NET
    expect [field selected-slots $node] is {{0 16000} 16002}
    $node call HOTKEYS STOP

    $node call HOTKEYS START METRICS 1 NET SLOTS 4 [$node call CLUSTER KEYSLOT a] 7 5 6
    foreach key {a b} { $node call GET $key }
    expect [field selected-slots $node] is {{5 7} 15495}
    expect [field by-net-bytes $node] is {a 25}
    expect [field net-bytes-all-commands-selected-slots $node] is 25
    expect [field net-bytes-all-commands-all-slots $node] is 50
    $node call HOTKEYS STOP

    $node call HOTKEYS START METRICS 1 NET SLOTS 1 0 SAMPLE 2
    expect [lrange [dict keys [report $node]] 3 8] is [list sampled-commands-selected-slots-us \
        all-commands-selected-slots-us all-commands-all-slots-us \
        net-bytes-sampled-commands-selected-slots net-bytes-all-commands-selected-slots \
        net-bytes-all-commands-all-slots]
}
