# Where the server listens, and how that changes while it runs.

proc accepts {host port} {
    expr {![catch {close [socket $host $port]}]}
}

proc need_ipv6 {} {
    if {[catch {close [socket -server {} -myaddr ::1 0]}]} { skip "there is no IPv6 loopback" }
}

proc occupy_port {} {
    set port [free_port]
    defer close [socket -server {} -myaddr 127.0.0.1 $port]
    return $port
}

proc unix_server {path args} {
    new_server -via $path -options [list --port 0 --unixsocket $path {*}$args]
}

test "bind takes IPv4 and IPv6 together" {
    need_ipv6
    set server [new_server -options {--bind 127.0.0.1 ::1}]
    expect [[$server connect] call CLIENT INFO] contains "laddr=127.0.0.1:[$server port] "
    expect [[$server connect -via ipv6] call CLIENT INFO] contains "laddr=\[::1\]:[$server port] "
    expect [[$server connect] info listener0] \
        is "name=tcp,bind=127.0.0.1,bind=::1,port=[$server port]"
}

test "bind takes a host name, and listens nowhere else" {
    set server [new_server -options {--bind localhost}]
    expect [[$server connect] call PING] is PONG
    expect [accepts ::1 [$server port]] is 0
}

test "an address that the machine lacks stops the start, unless it is marked optional" {
    expect [failed_start -options {--bind 127.0.0.1 203.0.113.7}] \
        contains "Cannot listen on 203.0.113.7"
    set client [[new_server -options {--bind -203.0.113.7 127.0.0.1}] connect]
    expect [$client call CONFIG GET bind] is {bind {-203.0.113.7 127.0.0.1}}
}

test "a port in use stops the start, even on an optional address" {
    expect [failed_start -port [occupy_port] -options {--bind -127.0.0.1}] \
        contains "Address already in use"
}

test "a server with nowhere to listen does not start" {
    foreach config {{bind ""} {bind -203.0.113.7}} {
        expect [failed_start -config $config] contains "nowhere to listen"
    }
    expect [failed_start -options {--port 0}] contains "nowhere to listen"
}

test "a Unix socket serves alone, with its permissions, and is removed at exit" {
    set server [unix_server s.sock --unixsocketperm 640]
    set client [$server connect]
    expect [$client call CLIENT INFO] matches "* addr=s.sock:0 laddr=s.sock:0 * flags=U *"
    expect [$client info tcp_port] is 0
    expect [accepts 127.0.0.1 [$server port]] is 0
    expect [file attributes [$server path s.sock] -permissions] matches *0640
    expect [$server stop] is 0
    expect [file exists [$server path s.sock]] is 0
}

test "a Unix socket is removed at exit after dir has changed" {
    set server [unix_server s.sock --enable-protected-configs yes --appendonly no]
    [$server connect] call CONFIG SET dir [scratch_folder]
    expect [$server stop] is 0
    expect [file exists [$server path s.sock]] is 0
}

test "the socket of a killed server is replaced" {
    set path [scratch_folder]/s.sock
    [unix_server $path] stop KILL
    expect [file type $path] is socket
    expect [[[unix_server $path] connect] call PING] is PONG
}

test "the socket of a live server is left alone" {
    set path [scratch_folder]/s.sock
    set first [unix_server $path]
    expect [failed_start -options [list --unixsocket $path]] contains "Address already in use"
    expect [[$first connect] info process_id] is [$first pid]
}

test "a file that is no socket is left alone" {
    set path [scratch_folder]/precious
    write_file $path data
    expect [failed_start -options [list --unixsocket $path]] contains "Cannot listen on the Unix"
    expect [read_file $path] is data
}

test "a file that has taken the socket's place survives the exit" {
    set server [unix_server s.sock]
    file delete [$server path s.sock]
    write_file [$server path s.sock] data
    expect [$server stop] is 0
    expect [read_file [$server path s.sock]] is data
}

test "a socket's path that is too long is refused, not cut" {
    expect [failed_start -options [list --unixsocket [string repeat s 200]]] contains "too long"
}

test "CONFIG SET port moves the listener, and keeps the clients" {
    set server [new_server]
    set client [$server connect]
    set port [free_port]
    $client call CONFIG SET port $port
    expect [accepts 127.0.0.1 [$server port]] is 0
    expect [[open_client [list tcp 127.0.0.1 $port] 2] info tcp_port] is $port

    $client call CONFIG SET port 0
    expect [accepts 127.0.0.1 $port] is 0
    $client call CONFIG SET port [$server port]
    expect [[$server connect] call PING] is PONG
}

test "CONFIG SET bind changes the addresses" {
    need_ipv6
    set server [new_server -options {--bind 127.0.0.1}]
    set client [$server connect]
    $client call CONFIG SET bind ::1
    expect [accepts 127.0.0.1 [$server port]] is 0
    expect [[$server connect -via ipv6] call PING] is PONG
    $client call CONFIG SET bind ""
    expect [accepts ::1 [$server port]] is 0
    expect [$client call CONFIG GET bind] is {bind {}}
}

test "a failed rebinding leaves the server where it was" {
    set server [new_server -options {--bind 127.0.0.1}]
    set client [$server connect]
    set unused [free_port]
    foreach {change cause} [list \
        [list port [occupy_port]] "Unable to listen on this port. Check server logs." \
        {bind {127.0.0.1 203.0.113.7}} "Failed to bind to specified addresses." \
        [list bind {127.0.0.1 203.0.113.7} port $unused] "Failed to bind to specified addresses." \
        [list bind [lrepeat 17 127.0.0.1]] "Too many bind addresses specified." \
    ] {
        expect [$client refusal CONFIG SET {*}$change] contains $cause
        expect [[$server connect] call CONFIG GET port] is "port [$server port]"
        expect [$client call CONFIG GET bind] is {bind 127.0.0.1}
    }
    expect [accepts 127.0.0.1 $unused] is 0
}

# The kernel's table shows timer 2 on an idle connection that has keep-alive.
proc has_keepalive {server client} {
    set port [lindex [chan configure [$client channel] -sockname] 2]
    set ends [format {:%04X \w+:%04X} [$server port] $port]
    regexp "$ends \\w+ \\w+:\\w+ 02:" [read_file /proc/net/tcp]
}

test "tcp-keepalive applies to new connections" {
    if {![file exists /proc/net/tcp]} { skip "it reads Linux's table of connections" }
    set server [new_server -options {--tcp-keepalive 0}]
    set before [$server connect]
    $before call CONFIG SET tcp-keepalive 2147483647
    set after [$server connect]
    wait_until {[has_keepalive $server $after]}
    expect [has_keepalive $server $before] is 0
}
