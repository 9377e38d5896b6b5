# Which connections are let in: maxclients, the limit on descriptors, and protected mode.

proc limited {soft hard} {
    if {[auto_execok prlimit] eq ""} { skip "it needs prlimit" }
    list prlimit --nofile=$soft:$hard
}

proc setting {client name} { lindex [$client call CONFIG GET $name] 1 }

test "a client past maxclients is told so, and gets in once another has left" {
    set server [new_server -options {--maxclients 2 --unixsocket s.sock}]
    set first [$server connect]
    set second [$server connect]
    $second call CONFIG RESETSTAT
    foreach via {ipv4 s.sock} {
        expect [[$server connect -via $via] rest] is "-ERR max number of clients reached\r\n"
    }
    $second close
    wait_until {[$first info connected_clients] == 1}
    expect [[$server connect] call PING] is PONG
    expect [$first info rejected_connections] is 2
    expect [$first info total_connections_received] is 1
}

test "lowering maxclients keeps those who are connected" {
    set server [new_server]
    set clients [lmap _ {1 2 3} {$server connect}]
    [lindex $clients end] call CONFIG SET maxclients 1
    foreach client $clients { expect [$client info maxclients] is 1 }
    expect [[$server connect] rest] contains "max number of clients"
}

test "maxclients is lowered at start to what the hard limit allows" {
    without_io_threads
    set server [new_server -wrapper [limited 40 100]]
    expect [setting [$server connect] maxclients] is 68
    expect [$server log] contains "maxclients is lowered from 10000 to 68"
    expect [failed_start -wrapper [limited 32 32]] contains "must be at least 33"
}

test "raising maxclients makes room in the process and in the loop" {
    without_io_threads
    set server [new_server -wrapper [limited 40 400] -options {--maxclients 1}]
    set admin [$server connect]
    expect [$admin refusal CONFIG SET maxclients 369] matches "*number of clients, try with 368"
    expect [setting $admin maxclients] is 1

    $admin call CONFIG SET maxclients 368
    for {set i 1} {$i < 368} {incr i} { expect [[$server connect] call PING] is PONG }
    expect [[$server connect] rest] contains "max number of clients"
}

test "a refused maxclients takes no memory" {
    without_io_threads
    set admin [[new_server -wrapper [limited 40 4000] -options {--maxclients 1}] connect]
    set before [$admin info used_memory]
    expect [$admin refusal CONFIG SET maxclients 4000000000] matches "*try with 3968"
    expect [$admin info used_memory] < [expr {$before + 64 * 1024}]
}

proc cpu_seconds {client} { expr {[$client info used_cpu_sys] + [$client info used_cpu_user]} }

# Returns a client that got in first, and a crowd whose last members are still in the backlog.
proc exhaust_descriptors {server} {
    set admin [$server connect]
    $admin call PING
    exec {*}[limited [expr {[llength [glob /proc/[$server pid]/fd/*]] + 10}] ""] --pid [$server pid]
    set crowd [lmap _ [lrepeat 30 x] {$server connect}]
    $server wait_for_log "Cannot accept connections for now"
    list $admin $crowd
}

test "out of descriptors, the server waits without spinning and then accepts" {
    lassign [exhaust_descriptors [new_server]] admin crowd
    set before [cpu_seconds $admin]
    wait_for_ticks $admin 10
    expect [expr {[cpu_seconds $admin] - $before}] < 0.3

    foreach client [lrange $crowd 0 end-1] { $client close }
    expect [[lindex $crowd end] call PING] is PONG
}

test "a listener that is waiting for descriptors can be rebound" {
    set server [new_server -options {--bind 127.0.0.1}]
    lassign [exhaust_descriptors $server] admin crowd
    $admin call CONFIG SET port 0
    foreach client $crowd { $client close }
    wait_for_ticks $admin 3
    $admin call CONFIG SET port [$server port]
    expect [[$server connect] call PING] is PONG
}

# ---- Protected mode

# A server with the default bind, in a network namespace of its own that has addresses other than
# loopback's. The test reaches it by a Unix socket.
proc isolated_server {args} { isolated_process --unixsocket s.sock {*}$args }

proc isolated_process {args} {
    set wrapper {unshare --map-root-user --net sh -ec {
        ip link set lo up
        ip address add 198.51.100.1/32 dev lo
        ip address add 2001:db8::1/128 dev lo nodad
        exec "$@"
    } sh}
    if {[catch {exec {*}$wrapper nsenter --version}]} { skip "it cannot make a network namespace" }
    new_server -wrapper $wrapper -via s.sock -args $args
}

# What the server says to a connection from `address`, within its namespace.
proc answer_from {server address {request "PING\r\n"} {kind TCP} {options ""}} {
    # A refusal comes with a reset if the request was not read, so socat's status says nothing.
    catch {
        exec nsenter --target [$server pid] --user --net --preserve-credentials \
            socat -t 30 - $kind:$address:6379,bind=$address$options << $request 2>/dev/null
    } answer
    return $answer
}

set outside {198.51.100.1 [2001:db8::1]}

test "protected mode refuses other addresses, and admits loopback" {
    set server [isolated_server]
    set admin [$server connect]
    expect [setting $admin bind] is "* -::*"
    foreach address $::outside {
        expect [answer_from $server $address ""] \
            matches "-DENIED Redis is running in protected mode *"
    }
    foreach address {127.0.0.1 127.9.9.9 [::1]} { expect [answer_from $server $address] is +PONG }
    expect [$admin info rejected_connections] is 2
}

test "protected mode holds on the TLS port" {
    set server [isolated_server --port 0 --tls-port 6379 --tls-auth-clients no {*}[tls_options]]
    expect [answer_from $server 198.51.100.1 "" OPENSSL ,verify=0] matches "-DENIED *"
    expect [answer_from $server 127.0.0.1 "PING\r\n" OPENSSL ,verify=0] is +PONG
}

test "protected mode holds on the cluster's bus" {
    set server [isolated_server --cluster-enabled yes --port 6380 --cluster-port 6379 \
        --loglevel verbose]
    set junk [string repeat x 100]
    answer_from $server 198.51.100.1 $junk
    $server wait_for_log "keeps another machine off the cluster's bus"
    expect [$server log] lacks malformed
    [$server connect] call CONFIG SET protected-mode no
    answer_from $server 198.51.100.1 $junk
    $server wait_for_log "with 198.51.100.1 over a malformed packet"
}

test "a Sentinel is in protected mode only if its file says so" {
    foreach {line request answer} {"" "PING\r\n" +PONG "protected-mode yes" "" "-DENIED *"} {
        set path [scratch_folder]/sentinel.conf
        write_file $path "port 6379\nunixsocket s.sock\n$line\n"
        expect [answer_from [isolated_process sentinel $path] 198.51.100.1 $request] matches $answer
    }
}

test "a password lifts protected mode, until it is removed" {
    set server [isolated_server --requirepass secret]
    foreach address $::outside { expect [answer_from $server $address "AUTH secret\r\n"] is +OK }
    [$server connect] pipeline {{AUTH secret} {CONFIG SET requirepass ""}}
    expect [answer_from $server 198.51.100.1 ""] matches "-DENIED *"
}

test "protected mode goes by the default user's passwords, and by no other's" {
    set server [isolated_server]
    [$server connect] call ACL SETUSER ann on >secret +@all
    expect [answer_from $server 198.51.100.1 ""] matches "-DENIED *"
    [$server connect] call ACL SETUSER default >secret
    expect [answer_from $server 198.51.100.1 "AUTH ann secret\r\n"] is +OK
}

test "protected mode can be turned off, and holds for an address that is bound later" {
    set server [isolated_server --bind 127.0.0.1]
    set admin [$server connect]
    $admin call CONFIG SET bind 198.51.100.1
    expect [answer_from $server 198.51.100.1 ""] matches "-DENIED *"
    $admin call CONFIG SET protected-mode no
    expect [answer_from $server 198.51.100.1] is +PONG
}
