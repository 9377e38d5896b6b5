# The ways to stop the server, and what they leave behind.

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

test "SHUTDOWN SAVE keeps the data, since it cannot save it" {
    set server [new_server]
    set client [$server connect]
    $client call SET k v
    expect [$client refusal SHUTDOWN SAVE] is "ERR Errors trying to SHUTDOWN. Check logs."
    expect [$server log] contains "cannot save"
    expect [$client call GET k] is v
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
