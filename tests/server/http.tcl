# The HTTP port: its settings, its limits, who gets in, and the health checks.

source [project_file tests/harness/http.tcl]
source [project_file tests/harness/disk.tcl]
source [project_file tests/harness/replication.tcl]
source [project_file tests/harness/cluster.tcl]

proc is_listening {port} { expr {![catch {close [socket 127.0.0.1 $port]}]} }
proc last_denial {client} { lindex [$client call ACL LOG 1] 0 }

# ---- The port

test "the port is off until it is set, and can move and close" {
    set client [[new_server] connect]
    expect [$client call CONFIG GET http-port] is {http-port 0}
    foreach port [list [free_port] [free_port]] {
        $client call CONFIG SET http-port $port
        expect [http_body $port /healthz] is ok\n
        lappend ports $port
    }
    expect [is_listening [lindex $ports 0]] is 0
    expect [$client refusal CONFIG SET http-port [$client info tcp_port]] contains "Unable to listen"
    expect [http_body $port /healthz] is ok\n
    $client call CONFIG SET http-port 0
    expect [is_listening $port] is 0
}

test "libmicrohttpd is loaded only for the port, and nothing else needs it" {
    set folder [scratch_folder]
    write_file $folder/libmicrohttpd.so.12 "no library"
    set server [new_server -wrapper [list env LD_LIBRARY_PATH=$folder]]
    set client [$server connect]
    set port [free_port]
    expect [$client refusal CONFIG SET http-port $port] contains "Check server logs"
    $server wait_for_log "http-port needs libmicrohttpd"
    expect [is_listening $port] is 0
    file delete $folder/libmicrohttpd.so.12
    $client call CONFIG SET http-port $port
    expect [http_body $port /healthz] is ok\n
}

test "it listens on the addresses of bind" {
    start_http
    expect [catch {socket 127.0.0.2 $port}] is 1
    $client call CONFIG SET bind "127.0.0.1 127.0.0.2"
    close [socket 127.0.0.2 $port]
    expect [http_status $port /healthz] is 200
}

test "a port that is taken stops the start" {
    set port [free_port]
    expect [failed_start -port $port -options [list --http-port $port]] contains "Cannot listen"
}

test "the page's files come with their types, under a strict policy" {
    start_http
    foreach {path type} {/ text/html /page.css text/css /page.js text/javascript /plot.js text/javascript
            /text.js text/javascript /icon.svg image/svg+xml} {
        set answer [http_ask $port $path]
        set file src/server/http/page[expr {$path eq "/" ? "/index.html" : $path}]
        expect [dict get $answer body] is [read_file [project_file $file]]
        expect [dict get $answer content-type] matches $type*
        expect [dict get $answer content-security-policy] matches "default-src 'none'; *"
        expect [dict get $answer content-security-policy] lacks unsafe
        expect [dict get $answer x-content-type-options] is nosniff
    }
    foreach path {/nothing /../redis.conf /%2e%2e/dump.rdb} { expect [http_status $port $path] is 404 }
    expect [http_body $port / -method HEAD] is ""
    expect [dict get [http_ask $port /metrics -method POST] allow] is "GET, HEAD"
}

test "a request that is too long, or no HTTP, is refused, and a body is never awaited" {
    start_http
    expect [http_status $port /healthz -header "X-Pad: [string repeat x 4000]"] is 200
    expect [http_status $port /healthz -header "X-Pad: [string repeat x 20000]"] is 431
    expect [http_status $port /[string repeat x 20000]] is 414
    expect [http_status $port / -method PUT -header "Content-Length: 9000000000"] is 405
    expect [dict get [http_exchange $port [encode SET k v]] status] is_not 200
    expect [$client call DBSIZE] is 0
    expect [$client info connected_clients] is 1
}

test "idle connections make way for new ones" {
    start_http
    for {set i 0} {$i < 40} {incr i} {
        lappend idle [http_connect $port]
        [lindex $idle end] write "GET /healthz HT"
    }
    expect [http_body $port /healthz] is ok\n
    expect [[lindex $idle 0] rest] is ""
    [lindex $idle end] write "TP/1.0\r\n\r\n"
    expect [[lindex $idle end] rest] matches "HTTP/1.1 200 *"
}

test "it works with descriptors beyond those of select" {
    start_http
    if {[$client info maxclients] < 2000} { skip "it needs 2,000 descriptors" }
    set holder [open |[list bash -c {
        ulimit -n 2048; for i in {1..1100}; do exec {fd}<>"/dev/tcp/127.0.0.1/$0"; done; read -r
    } [$server port]] w]
    defer catch [list close $holder]
    wait_until {[$client info connected_clients] > 1100}
    expect [http_body $port /metrics] contains "\nredis_connected_clients 1101\n"
}

# ---- Who gets in

test "all but the health checks needs the password, and a wrong one reaches ACL LOG" {
    start_http
    $client call CONFIG SET requirepass s:cret
    foreach path {/ /page.js /metrics /status.json /nothing} {
        set answer [http_ask $port $path]
        expect [dict get $answer status] is 401
        expect [dict get $answer www-authenticate] matches "Basic realm=*"
    }
    foreach path {/healthz /readyz} { expect [http_status $port $path] is 200 }
    foreach login {default:s:cret :s:cret} { expect [http_status $port /metrics -login $login] is 200 }
    foreach header {"Bearer s:cret" "Basic !!!" "Basic YQ=="} {
        expect [http_status $port /metrics -header "Authorization: $header"] is 401
    }
    expect [$client call ACL LOG] is {}
    expect [http_status $port /metrics -login default:guess] is 401
    set denial [last_denial $client]
    expect [lmap name {reason object username} {dict get $denial $name}] is {auth HTTP default}
    expect [dict get $denial client-info] matches "* addr=127.0.0.1:* laddr=127.0.0.1:$port *"
    expect [$client info acl_access_denied_auth] is 1
}

test "a user is judged anew at each request" {
    start_http
    $client call ACL SETUSER scraper on >pw +info
    expect [http_status $port /metrics -login scraper:pw] is 200
    expect [http_status $port /metrics -login scraper:wrong] is 401
    $client call ACL SETUSER scraper -info
    expect [http_status $port /metrics -login scraper:pw] is 403
    expect [dict get [last_denial $client] object] is info
    $client call ACL SETUSER scraper +info off
    expect [http_status $port /metrics -login scraper:pw] is 401
    $client call ACL DELUSER scraper
    expect [http_status $port /metrics -login scraper:pw] is 401
    $client call ACL SETUSER default -info
    foreach path {/metrics /status.json} { expect [http_status $port $path] is 401 }
}

test "without a password, a name that a stranger could have pointed here is refused" {
    start_http
    $client call ACL SETUSER open on nopass +@all ~*
    $client call ACL SETUSER locked on >pw +@all ~*
    foreach host [list localhost LOCALHOST:$port 127.0.0.1:$port {[::1]:80} 192.0.2.7] {
        expect [http_status $port /status.json -host $host] is 200
    }
    foreach host {example.com localhost.example.com 127.0.0.1.example.com:80 cache {[} {}} {
        expect [http_status $port /status.json -host $host] is 421
    }
    expect [http_status $port /metrics -host example.com -login open:anything] is 421
    expect [http_status $port /metrics -host example.com -login locked:pw] is 200
    expect [http_status $port /healthz -host example.com] is 200
    $client call CONFIG SET http-hostnames "cache *.example.net"
    foreach {host status} {cache:9121 200 a.Example.net 200 example.com 421} {
        expect [http_status $port /metrics -host $host] is $status
    }
}

test "protected mode keeps other machines out" {
    set wrapper {unshare --map-root-user --net sh -ec {
        ip link set lo up; ip address add 198.51.100.1/32 dev lo; exec "$@"
    } sh}
    if {[catch {exec {*}$wrapper nsenter --version}]} { skip "it cannot make a network namespace" }
    set server [new_server -wrapper $wrapper -via s.sock -args {--unixsocket s.sock --http-port 8080}]
    set ask {{server address} {
        exec nsenter --target [$server pid] --user --net --preserve-credentials \
            socat -t 30 - TCP:$address:8080,shut-none << "GET /metrics HTTP/1.0\r\n\r\n"
    }}
    expect [apply $ask $server 198.51.100.1] matches "HTTP/1.1 403 *protected mode*"
    expect [apply $ask $server 127.0.0.1] matches "HTTP/1.1 200 *"
    [$server connect] call CONFIG SET protected-mode no
    expect [apply $ask $server 198.51.100.1] matches "HTTP/1.1 200 *"
}

# ---- TLS

test "where clients must use TLS, so must HTTP, with their certificates" {
    set port [free_port]
    set server [new_server -via tls -options [list --http-port $port]]
    set client [$server connect]
    expect [http_status $port /healthz] is ""
    expect [http_body $port /metrics -tls {} -host example.com] matches "*\nredis_up 1\n*duration_seconds 0\n"
    catch {http_status $port /healthz -tls {-certfile {} -keyfile {}}} status
    expect $status is_not 200
    catch {http_status $port /healthz -tls {} -header "X-Pad: [string repeat x 100000]"} status
    expect $status is_not 200

    $client call ACL SETUSER ann on +info
    $client call CONFIG SET requirepass secret tls-auth-clients-user CN
    set as_ann [list -certfile [certificate ann.crt] -keyfile [certificate ann.key]]
    expect [http_body $port /status.json -tls $as_ann] contains {"user":"ann"}
    expect [http_status $port /status.json -tls {}] is 401
    expect [http_status $port /status.json -tls {} -login default:secret] is 200

    http_connect $port {}
    $client call CONFIG SET http-tls no
    expect [http_status $port /healthz] is 200
}

test "http-tls yes needs no TLS port, but does need certificates" {
    start_http
    expect [$client refusal CONFIG SET http-tls yes] contains tls-cert-file
    expect [http_status $port /healthz] is 200
    $client call CONFIG SET http-tls yes {*}[string map {--tls- tls-} [tls_options]]
    for {set i 0} {$i < 40} {incr i} { http_connect $port {} }
    expect [http_status $port /healthz -tls {}] is 200
}

test "connections that never shake hands make way too" {
    start_http --http-tls yes {*}[tls_options]
    for {set i 0} {$i < 40} {incr i} { lappend silent [http_connect $port] }
    expect [http_body $port /healthz -tls {}] is ok\n
    expect [[lindex $silent 0] rest] is ""
}

test "INFO does not take the port's traffic for that of clients" {
    start_http --http-tls yes {*}[tls_options]
    for {set i 0} {$i < 2} {incr i} { set text [http_body $port /metrics -tls {}] }
    foreach way {input output} {
        regexp -line "^redis_net_${way}_bytes_total (.*)" $text -> bytes
        expect $bytes < 10000
    }
}

# ---- Health

test "a server that is loading is alive, and not ready" {
    set port [free_port]
    set log [string repeat [encode SET k [string repeat v 1000]] 1000]
    set server [launch_server -files [list appendonly.aof $log] \
        -options [list --http-port $port --key-load-delay 600000000]]
    $server wait_for_log "Loading "
    expect [readiness $port] is "503 loading the data"
    expect [http_body $port /healthz] is ok\n
    expect [http_body $port /metrics] contains "\nredis_loading_dump_file 1\n"
    expect [http_body $port /status.json] contains {"obstacle":"loading the data"}
    [$server connect] call CONFIG SET key-load-delay 0
    wait_until {[readiness $port] eq "200 ok"}
}

test "so is one in a slow script, with TLS and without" {
    foreach {choice tls} {no no yes {}} {
        start_http --busy-reply-threshold 1 --http-tls $choice {*}[tls_options]
        $client send EVAL "while true do end" 0
        wait_until {[readiness $port -tls $tls] eq "503 busy with a slow script or command"}
        expect [http_body $port /healthz -tls $tls] is ok\n
        expect [http_body $port /metrics -tls $tls] contains "\nredis_up 1\n"
        expect [http_body $port /status.json -tls $tls] contains {"clients":}
        [$server connect] call SCRIPT KILL
        $client read
        expect [readiness $port -tls $tls] is "200 ok"
    }
}

test "a replica is ready while its link is up" {
    set primary [replication_server]
    set port [free_port]
    new_replica $primary --http-port $port
    expect [readiness $port] is "200 ok"
    $primary stop
    wait_until {[readiness $port] eq "503 the link to the primary is down"}
}

test "a primary is ready without the replicas that its writes need" {
    start_http --min-replicas-to-write 1
    expect [$client refusal SET k v] matches "NOREPLICAS *"
    expect [readiness $port] is "200 ok"
}

test "a server is not ready while its log is failing" {
    set port [free_port]
    start_on_faulty_disk --http-port $port
    $disk inject EIO {write pwrite pwritev} *.aof
    $client send SET k v
    wait_until {[readiness $port] eq "503 cannot write to the disk"}
    expect [http_body $port /metrics] contains "\nredis_aof_last_write_status 0\n"
    $disk heal
    wait_until {[readiness $port] eq "200 ok"}
}

test "a node is ready while its cluster is up" {
    set port [free_port]
    set node [new_node -options [list --http-port $port]]
    expect [readiness $port] is "503 the cluster is down"
    $node call CLUSTER ADDSLOTSRANGE 0 16383
    wait_until {[readiness $port] eq "200 ok"}
    expect [http_body $port /metrics] contains "\nredis_cluster_state 1\n"
}
