# MONITOR.

proc new_monitor {{server ""} args} {
    set monitor [expr {$server eq "" ? [connect {*}$args] : [$server connect {*}$args]}]
    expect [$monitor call MONITOR] is OK
    return $monitor
}

# The lines so far, less their times, ports and quotes.
proc lines_of {monitor {client client}} {
    $client call ECHO end
    set lines {}
    while {![string match {*"ECHO" "end"} [set line [$monitor read]]]} {
        lappend lines [string map {\" ""} [regsub {^\S+ \[(\d+) ([^:\]]+)\S*?\]} $line {\1 \2}]]
    }
    return [string map {" 127.0.0.1" ""} $lines]
}

test "a line has the time, the database, the address and the quoted arguments" {
    regexp {addr=(\S+)} [call CLIENT INFO] -> address
    foreach resp {2 3} {
        set monitor [new_monitor "" -resp $resp]
        set before [clock microseconds]
        call set "a b" "\"\\\n\r\t\a\b\x00\xff'"
        regexp {^(\d+)\.(\d{6}) (.*)$} [$monitor read] -> seconds fraction rest
        expect [$monitor type] is status
        expect $seconds$fraction between $before [clock microseconds]
        expect $rest is "\[0 $address\] [string trim {
            "set" "a b" "\"\\\n\r\t\a\b\x00\xff'"
        }]"
        $monitor close
    }
}

test "a long line is whole, or closes the monitor as soon as it is over its limit" {
    set server [new_server -options {--client-output-buffer-limit "normal 1mb 0 0"}]
    set monitor [new_monitor $server]
    set client [$server connect]
    $client call EXISTS [string repeat a\x00 30000] ""
    expect [regsub {^.*?\] } [$monitor read] ""] is \
        "\"EXISTS\" \"[string repeat {a\x00} 30000]\" \"\""
    expect [$client call EXISTS [string repeat \x00 1000000]] is 0
    expect [$monitor rest] is ""
}

test "every command of a pipeline is shown, to every monitor" {
    call PING
    set monitors [list [new_monitor] [new_monitor]]
    client pipeline [lmap key {a b c d} {list GET $key}]
    foreach monitor $monitors {
        expect [lines_of $monitor] is {{0 GET a} {0 GET b} {0 GET c} {0 GET d}}
    }
}

test "queued commands are shown as they run, and a script before its commands" {
    set monitor [new_monitor]
    client pipeline {{SELECT 1} MULTI {SET a 1}}
    [connect] call GET other
    client pipeline {{EVAL "redis.call('select',2);return(redis.call('get','a'))" 0} EXEC}
    client pipeline {{SELECT 0} {EVALSHA nothing 0}}
    expect [join [lines_of $monitor] |] is [join {
        {1 SELECT 1} {1 MULTI} {0 GET other} {1 SET a 1}
        {1 EVAL redis.call('select',2);return(redis.call('get','a')) 0} {2 lua select 2}
        {2 lua get a} {1 EXEC} {0 SELECT 0} {0 EVALSHA nothing 0}
    } |]
}

test "read-only scripts and functions come before their commands too" {
    call FUNCTION LOAD {#!lua name=shown
        redis.register_function('peek', function() return redis.call('get', 'a') end)}
    defer call FUNCTION DELETE shown
    set monitor [new_monitor]
    client pipeline {{EVAL_RO return(redis.call('get','a')) 0} {FCALL peek 0}}
    expect [lines_of $monitor] is {{0 EVAL_RO return(redis.call('get','a')) 0} {0 lua get a}\
        {0 FCALL peek 0} {0 lua get a}}
}

test "a failed command is shown, but no refused, unknown or administrative one" {
    set monitor [new_monitor]
    client pipeline {GET NOTHING {CONFIG GET hz} {SLOWLOG LEN} {INCRBY a b} {CLIENT ID}}
    expect [lines_of $monitor] is {{0 INCRBY a b} {0 CLIENT ID}}
}

test "a blocked command is shown once, when it arrives" {
    set monitor [new_monitor]
    set waiter [connect]
    $waiter send BLPOP jobs 0
    expect [$monitor read] matches {*"BLPOP" "jobs" "0"}
    call RPUSH jobs one
    expect [$waiter read] is {jobs one}
    expect [lines_of $monitor] is {{0 RPUSH jobs one}}
}

test "passwords are not shown" {
    set monitor [new_monitor]
    foreach command {{AUTH secret} {AUTH nobody secret} {HELLO 2 AUTH nobody secret}} {
        refusal {*}$command
    }
    expect [lines_of $monitor] is {{0 AUTH (redacted)} {0 AUTH (redacted) (redacted)}\
        {0 HELLO 2 AUTH (redacted) (redacted)}}
}

test "a monitor may not touch the data, until RESET" {
    set monitor [new_monitor]
    foreach command {{GET a} {SET a b} {PUBLISH a b} {EVAL return 0}} {
        expect [$monitor refusal {*}$command] is "ERR Replica can't interact with the keyspace"
    }
    $monitor send MONITOR
    expect [$monitor call PING] is PONG
    expect [$monitor read] matches {*"PING"}
    expect [call CLIENT LIST] contains " flags=O "
    expect [$monitor call RESET] is RESET
    call SET a b
    expect [$monitor call GET a] is b
}

test "a monitor can QUIT" {
    set monitor [new_monitor]
    expect [$monitor call QUIT] is OK
    expect [string match *ECHO* [call ECHO a][$monitor rest]] is 0
}

test "MONITOR is refused in a transaction" {
    expect [lindex [client pipeline {MULTI MONITOR EXEC}] end 0] \
        is "(error) ERR MONITOR isn't allowed for DENY BLOCKING client"
}

test "a Unix socket's client goes by its path" {
    set server [new_server -options {--unixsocket local.sock}]
    set client [$server connect -via local.sock]
    set monitor [new_monitor $server]
    $client call PING
    expect [$monitor read] matches {* \[0 unix:*local.sock\] "PING"}
}

test "a monitor that does not read is closed at its output limit" {
    set server [new_server -options {--client-output-buffer-limit "normal 1mb 0 0"}]
    set client [$server connect]
    new_monitor $server
    set value [string repeat x 200000]
    wait_until {[$client call SET a $value] eq "OK" && [$client info connected_clients] == 1}
    expect [$client info client_output_buffer_limit_disconnections] is 1
}

test "a quiet monitor is not idle" {
    set server [new_server -options {--timeout 1}]
    set monitor [new_monitor $server]
    expect [[$server connect] rest] is ""
    [$server connect] call PING
    expect [$monitor read] matches {*"PING"}
}
