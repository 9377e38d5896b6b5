# SLOWLOG, and the times of commands.

source [project_file tests/harness/load.tcl]

proc log_everything {} {
    configure slowlog-log-slower-than 0
    call SLOWLOG RESET
}

# The logged requests, oldest first.
proc logged {{client client}} {
    set requests [lmap entry [lreverse [$client call SLOWLOG GET -1]] {lindex $entry 3}]
    return [lsearch -all -inline -not -glob $requests {SLOWLOG *}]
}

proc usec {client command} {
    regexp {usec=(\d+)} [$client info cmdstat_$command] -> usec
    return $usec
}

proc debuggable {args} { [new_server -options [list --enable-debug-command yes {*}$args]] connect }

test "an entry has an id, a time, a duration, the request and the client" {
    set client [debuggable]
    $client call CLIENT SETNAME ada
    regexp {addr=(\S+)} [$client call CLIENT INFO] -> address
    set before [clock microseconds]
    $client pipeline {{DEBUG SLEEP 0.02} {DEBUG SLEEP 0.03}}
    set after [clock microseconds]
    set entries [lsearch -all -inline -index 3 [$client call SLOWLOG GET] DEBUG*]
    lassign [lindex $entries 0] id time duration request peer name
    expect $id > [lindex $entries 1 0]
    expect $time between [expr {$before / 1000000}] [expr {$after / 1000000}]
    expect $duration between 29000 [expr {$after - $before - 19000}]
    expect [list $request $peer $name] is [list {DEBUG SLEEP 0.03} $address ada]
    expect [$client info slowlog_commands_count] >= 2
    expect [$client info slowlog_commands_time_ms_max] >= 29
    expect [$client info cmdstat_debug] matches *,slowlog_count=2,slowlog_time_ms_sum=*
}

test "at a threshold of 0 every command is there, and at -1 none" {
    log_everything
    set commands [lmap key [names key 70] {list GET $key}]
    client pipeline $commands
    expect [logged] is $commands
    call CONFIG SET slowlog-log-slower-than -1
    call SLOWLOG RESET
    call PING
    expect [call SLOWLOG LEN] is 0
}

test "GET takes a count, and the log keeps only the newest" {
    configure slowlog-max-len 15
    log_everything
    client pipeline [lmap word [names word 20] {list ECHO $word}]
    expect [lindex [call SLOWLOG GET 1] 0 3 1] is [lindex [names word 20] end]
    foreach {count length} {{} 10  0 0  3 3  99 15  -1 15} {
        expect [llength [call SLOWLOG GET {*}$count]] is $length
    }
    call CONFIG SET slowlog-max-len 2
    expect [call SLOWLOG LEN] is 2
    foreach count {-2 x} {
        expect [refusal SLOWLOG GET $count] is "ERR count should be greater than or equal to -1"
    }
    expect [refusal SLOWLOG GET 1 2] matches "ERR unknown subcommand or wrong number of *"
}

test "long requests and arguments are cut short" {
    log_everything
    call MGET {*}[lrepeat 31 k]
    call MGET {*}[lrepeat 32 k]
    call MGET [string repeat a 128] [string repeat b 129]
    expect [logged] is [list "MGET [lrepeat 31 k]" "MGET [lrepeat 30 k] {... (2 more arguments)}" \
        "MGET [string repeat a 128] {[string repeat b 128]... (1 more bytes)}"]
    configure slowlog-entry-max-argc 3 slowlog-entry-max-string-len 4
    call MGET abcdefgh b c d
    expect [lindex [logged] end] is {MGET {abcd... (4 more bytes)} {... (3 more arguments)}}
}

test "secrets are not logged" {
    log_everything
    refusal AUTH nobody secret
    refusal HELLO 2 AUTH nobody secret
    client pipeline {{ACL SETUSER ada >secret} {ACL DELUSER ada} {CONFIG SET masterauth secret}
        {CONFIG SET masterauth {}} {ACL DRYRUN default AUTH secret}
        {COMMAND GETKEYS MIGRATE host 1 key 0 1 AUTH secret} {COMMAND GETKEYSANDFLAGS AUTH secret}}
    expect [llength [logged]] is 9
    expect [logged] lacks secret
}

test "commands are logged as they run, and not as they are queued or refused" {
    log_everything
    set script "return redis.call('get', 'a')"
    client pipeline [list GET NOTHING MULTI {SET a 1} [list EVAL $script 0] EXEC]
    expect [logged] is [list MULTI {SET a 1} {get a} [list EVAL $script 0]]
}

test "a blocked command is logged when it answers, without its wait" {
    set waiter [connect]
    log_everything
    $waiter send BLPOP jobs 0
    wait_until {[info_field blocked_clients] == 1}
    expect [logged] lacks BLPOP
    call SLOWLOG RESET
    call RPUSH jobs one
    $waiter read
    set before [clock microseconds]
    $waiter call BLPOP jobs 0.2
    set elapsed [expr {[clock microseconds] - $before}]
    expect [lindex [call SLOWLOG GET 1] 0 2] < [expr {$elapsed - 150000}]
    expect [logged] is {{RPUSH jobs one} {BLPOP jobs 0} {BLPOP jobs 0.2}}
}

# Each takes milliseconds on any machine. A neighbour may be logged too, if the machine is busy.
foreach {name quick slow} {
    "a long reply" {GET small} {GET large}
    "a long value" {DIGEST small} {DIGEST large}
} {
    test "a quick command that is slow for $name is found among its like" [format {
        set client [debuggable --slowlog-log-slower-than 1000 --appendonly no]
        $client call SET small x
        $client call SETRANGE large [expr {120 * $MIB}] x
        $client pipeline [list %1$s %1$s %2$s %1$s %1$s]
        expect [logged $client] contains %2$s
    } [list $quick] [list $slow]]
}

test "commands of a transaction have their own times, as well as EXEC's" {
    set client [debuggable]
    $client pipeline {MULTI {DEBUG SLEEP 0.02} {DEBUG SLEEP 0.02} EXEC}
    expect [usec $client debug] between 39000 [usec $client exec]
    expect [$client info eventloop_duration_cmd_sum] \
        between 39000 [expr {[$client info eventloop_duration_sum] + 1000}]
    expect [logged $client] contains {DEBUG SLEEP 0.02}
    expect [logged $client] lacks EXEC
}

test "a script's commands have their own times, and a queued command has none" {
    call CONFIG RESETSTAT
    call EVAL {for i = 1, 20000 do redis.call('incr', 'n') end} 0
    expect [usec client incr] between 20 [usec client eval]
    client pipeline [list MULTI {*}[lrepeat 1000 {DECR n}] DISCARD DECR]
    expect [info_field cmdstat_decr] matches "calls=0,usec=0,*"
}
