# The ways to stop the server, and what they leave behind.

source [project_file tests/harness/load.tcl]

proc server_with_files {} {
    set server [new_server -options {--pidfile s.pid --unixsocket s.sock}]
    expect [lsort [glob -tails -directory [$server path] s.*]] is {s.pid s.sock}
    return $server
}

proc leftovers {server} { glob -nocomplain -directory [$server path] s.* }

test "SIGTERM and SIGINT stop the server cleanly, whatever its clients are doing" {
    foreach signal {TERM INT} {
        set server [server_with_files]
        set named [$server connect]
        $named pipeline {{CLIENT SETNAME ada} {SET k v}}
        set halfway [$server connect]
        $halfway write "*2\r\n\$3\r\nGET"
        expect [$server stop $signal] is 0
        expect [$server log] contains "Received SIG$signal"
        expect [leftovers $server] is ""
        expect [$named rest] is ""
    }
}

test "SHUTDOWN frees the port and the files before its client sees the end" {
    foreach options {{} NOSAVE {nosave now force} {SAVE FORCE}} {
        set server [server_with_files]
        set client [$server connect]
        $client send SHUTDOWN {*}$options
        expect [$client rest] is ""
        expect [leftovers $server] is ""
        close [socket -server {} -myaddr 127.0.0.1 [$server port]]
        expect [$server wait_for_exit] is 0
    }
}

test "commands before SHUTDOWN are answered, and those after it do not run" {
    set server [new_server]
    set client [$server connect]
    $client write "ECHO a\r\nSHUTDOWN\r\nECHO b\r\n"
    expect [$client rest] is "\$1\r\na\r\n"
    expect [$server wait_for_exit] is 0
}

test "whether a dump is saved depends on the rules and the options" {
    foreach {rules options saved} {{60 1} {} 1  {60 1} NOSAVE 0  {} {} 0  {} SAVE 1} {
        set server [new_server -options [list --save $rules --appendonly yes]]
        set client [$server connect]
        $client call SET k v
        $client send SHUTDOWN {*}$options
        expect [$server wait_for_exit] is 0
        expect [file exists [$server path dump.rdb]] is $saved
        expect [[[$server restart] connect] call GET k] is v
    }
}

test "each signal has its own options" {
    foreach {signal saved} {TERM 0 INT 1} {
        set server [new_server -options {--shutdown-on-sigterm nosave now}]
        expect [$server stop $signal] is 0
        expect [file exists [$server path dump.rdb]] is $saved
    }
    expect [[[new_server] connect] refusal CONFIG SET shutdown-on-sigint "save nosave"] \
        contains "SAVE and NOSAVE can't be used simultaneously"
}

# Even root cannot rename a file over a folder.
proc server_that_cannot_save {args} {
    set server [new_server -options $args]
    file mkdir [$server path dump.rdb/obstacle]
    return $server
}

test "a final save that fails keeps the server running, until the cause is gone" {
    set server [server_that_cannot_save --appendonly no]
    set client [$server connect]
    $server signal TERM
    $server wait_for_log "Errors trying to shut down"
    expect [$client pipeline {{SET k v} SHUTDOWN {GET k}}] is \
        {OK {(error) ERR Errors trying to SHUTDOWN. Check logs.} v}
    file delete -force [$server path dump.rdb]
    expect [[[$server restart] connect] call GET k] is v
}

test "FORCE exits though the save fails" {
    set server [server_that_cannot_save]
    [$server connect] send SHUTDOWN FORCE
    expect [$server wait_for_exit] is 0
    expect [[server_that_cannot_save --shutdown-on-sigterm force] stop] is 0
}

test "a running snapshot is cancelled, and leaves no file behind" {
    foreach {snapshot options} {BGSAVE NOSAVE BGREWRITEAOF NOSAVE BGSAVE SAVE BGREWRITEAOF SAVE} {
        set server [new_server -options {--rdb-key-save-delay 100000}]
        set client [$server connect]
        fill $client [names key: 1000]
        $client call $snapshot
        $client write [encode CONFIG SET rdb-key-save-delay 0][encode SHUTDOWN $options]
        expect [$server wait_for_exit] is 0
        expect [glob -nocomplain -directory [$server path] temp* */temp*] is ""
        expect [[[$server restart -options {}] connect] call DBSIZE] is 1000
    }
}

test "a log that has just been switched on is finished" {
    set server [new_server -options {--save ""}]
    [$server connect] write [encode_all {{SET a 1} {CONFIG SET appendonly yes} {SET b 2} SHUTDOWN}]
    expect [$server wait_for_exit] is 0
    expect [[[$server restart] connect] call MGET a b] is {1 2}
}

test "a write that arrives with SHUTDOWN is in the files if it is acknowledged" {
    foreach log {yes no} {
        set server [new_server -options [list --appendonly $log]]
        lassign [list [$server connect] [$server connect] [$server connect]] before stopper after
        set writes [string repeat [encode INCR count] 200]
        at_once $server $before $writes $stopper [encode SHUTDOWN] $after $writes
        set acknowledged [regexp -all : [$before rest][$after rest]]
        expect [$server wait_for_exit] is 0
        expect $acknowledged > 0
        expect [[[$server restart -options {--appendonly no}] connect] call GET count] is $acknowledged
    }
}

test "SHUTDOWN refuses options that make no sense" {
    set client [[new_server] connect]
    foreach options {SOON {SAVE NOSAVE} {ABORT NOW} {FORCE ABORT}} {
        expect [$client refusal SHUTDOWN {*}$options] is "ERR syntax error"
    }
    expect [$client refusal SHUTDOWN ABORT] is "ERR No shutdown in progress."
}

test "SHUTDOWN needs the password" {
    set client [[new_server -options {--requirepass secret}] connect]
    expect [$client refusal SHUTDOWN] matches "NOAUTH *"
}
