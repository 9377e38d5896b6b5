# TLS connections: who gets one, and how it ends. tls_settings.tcl has the settings.

source [project_file tests/harness/load.tcl]
source [project_file tests/harness/disk.tcl]

set ANONYMOUS {-certfile "" -keyfile ""}

proc tls_server {args} { new_server -via tls -options $args }

proc identity {name {set main}} {
    list -certfile [certificate $name.crt $set] -keyfile [certificate $name.key $set]
}

# With TLS 1.3, a client hears of its refusal only when it reads.
proc gets_in {server options} { expr {![catch {[$server connect -tls $options] call PING}]} }

# The server's answer to a client that sends the bytes, and then close_notify.
proc answer_after_end {server bytes} {
    set files cafile=[certificate ca.crt],cert=[certificate client.crt],key=[certificate client.key]
    exec socat -t 30 - OPENSSL:127.0.0.1:[$server port],$files << $bytes
}

# ---- Requests

test "values of every size around a record's arrive whole, alone and in a pipeline" {
    set client [[tls_server] connect]
    set text [join [names "" 400000] \x00\xff]
    set values [lmap size {0 1 16370 16384 16385 32768 49153 131072 524289 2500000} {
        string range $text 1 $size
    }]
    foreach value $values { expect [$client call ECHO $value] is $value }
    expect [$client pipeline [lmap value $values {list ECHO $value}]] is $values
}

test "a long pipeline of short commands is answered in order, and counted as plain text" {
    set client [[tls_server] connect]
    expect [$client pipeline [lrepeat 30000 {INCR n}]] is [lrange [names "" 30001] 1 end]
    set bytes [string length [string repeat [encode INCR n] 30000][encode CLIENT INFO]]
    expect [$client call CLIENT INFO] contains " tot-net-in=$bytes "
}

test "what came while a client was blocked runs once it is served, though no more comes" {
    set server [tls_server]
    lassign [list [$server connect] [$server connect]] waiter admin
    $waiter write [encode BLPOP queue 0][string repeat [encode INCR n] 5000]
    wait_until {[$admin info blocked_clients] == 1}
    $admin call RPUSH queue item
    expect [lindex [read_replies $waiter 5001] end] is 5000
}

test "after close_notify, complete commands run and are answered" {
    set server [tls_server]
    set answer [answer_after_end $server "[string repeat "INCR n\r\n" 20000]INCR n"]
    expect [lindex $answer end] is :20000
    expect [[$server connect] call GET n] is 20000
}

test "a blocked client that sends close_notify takes nothing" {
    set server [tls_server]
    expect [answer_after_end $server "BLPOP queue 0\r\n"] is ""
    expect [[$server connect] pipeline {{RPUSH queue item} {LLEN queue}}] is {1 1}
}

test "records that wait for the socket count as the client's memory" {
    without_io_threads
    set server [tls_server]
    lassign [list [$server connect] [$server connect]] admin subject
    set id [$subject call CLIENT ID]
    proc beyond_replies {admin id} {
        set fields [split [string trim [$admin call CLIENT LIST ID $id]] " ="]
        expr {[dict get $fields tot-mem] - [dict get $fields omem]}
    }
    $subject call SUBSCRIBE news
    set idle_bytes [beyond_replies $admin $id]
    set message [string repeat x [expr {100 * $KIB}]]
    for {set count 0} {[beyond_replies $admin $id] <= $idle_bytes} {incr count} {
        expect [$admin call PUBLISH news $message] is 1
    }
    expect [beyond_replies $admin $id] < [expr {160 * $KIB}]
    expect [read_replies $subject $count] is [lrepeat $count [list message news $message]]
    expect [beyond_replies $admin $id] is $idle_bytes
}

test "a reply that waits for the log stays, while those before it leave" {
    set disk [Disk new]
    set server [new_server -via tls -wrapper [$disk wrapper] \
        -options {--appendonly yes --appendfsync always}]
    defer $disk heal
    lassign [list [$server connect] [$server connect]] client admin
    set id [$client call CLIENT ID]
    $client call SET big [string repeat x $MIB]
    $client send MGET {*}[lrepeat 24 big]
    wait_until {![string match "* omem=0 *" [$admin call CLIENT LIST ID $id]]}
    $disk inject hang fsync
    $client send SET a 1
    $disk wait_for_hit
    expect [llength [$client read]] is 24
    $admin send CLIENT KILL ID $id
    expect [$client rest] is ""
}

# ---- Handshakes

test "by default a client needs a certificate from the authority" {
    set server [tls_server]
    expect [gets_in $server {}] is 1
    expect [gets_in $server $ANONYMOUS] is 0
    $server wait_for_log "handshake with 127.0.0.1:* failed: peer did not return a certificate"
    expect [gets_in $server [identity client other]] is 0
}

test "tls-auth-clients optional refuses only a bad certificate, and no refuses none" {
    set server [tls_server --tls-auth-clients optional]
    expect [gets_in $server $ANONYMOUS] is 1
    expect [gets_in $server [identity client other]] is 0
    [$server connect] call CONFIG SET tls-auth-clients no tls-ca-cert-file ""
    expect [gets_in $server [identity client other]] is 1
}

test "tls-auth-clients-user logs a client in by its common name" {
    set server [tls_server --tls-auth-clients optional]
    set admin [$server connect]
    $admin call ACL SETUSER ann on +acl|whoami
    expect [[$server connect -tls [identity ann]] call ACL WHOAMI] is default
    $admin call CONFIG SET tls-auth-clients-user CN requirepass secret
    expect [[$server connect -tls [identity ann]] call ACL WHOAMI] is ann
    expect [[$server connect -tls [identity ann]] refusal GET k] matches "NOPERM *"

    $admin call ACL SETUSER ann off
    foreach options [list [identity ann] [identity client] $ANONYMOUS] {
        expect [[$server connect -tls $options] refusal PING] matches "NOAUTH *"
    }
    expect [$admin info acl_access_denied_tls_cert] is 2
}

test "tls-auth-clients-user URI takes the first URI that is a user" {
    exec openssl req -x509 -config /dev/null -subj /CN=nobody -key [certificate client.key] \
        -CA [certificate ca.crt] -CAkey [certificate ca.key] -out [certificate uri.crt] \
        -addext subjectAltName=DNS:default,URI:urn:unknown,URI:urn:first,URI:urn:second
    set server [tls_server --tls-auth-clients-user URI]
    foreach user {urn:first urn:second} { [$server connect] call ACL SETUSER $user on +@all }
    expect [[$server connect -tls "-certfile [certificate uri.crt]"] call ACL WHOAMI] is urn:first
}

test "plain text is named in the log, a silent visit is not, and a flood of failures is cut short" {
    set server [tls_server]
    [$server connect -via ipv4] close
    for {set i 0} {$i < 60} {incr i} {
        expect [write_until_closed [$server connect -via ipv4] *] is ""
    }
    set count [regexp -all {failed: it sent plain text to the TLS port} [$server log]]
    expect $count between 10 40
    expect [regexp -all {handshake with} [$server log]] is $count
}

test "handshakes that stall hold up nobody, take places, and are closed" {
    set server [tls_server --maxclients 4]
    set admin [$server connect]
    set began_ms [clock milliseconds]
    set silent [$server connect -via ipv4]
    set stuck [$server connect -via ipv4]
    $stuck write "\x16\x03\x01\x01\x00\x01"
    expect [[$server connect] call PING] is PONG
    expect [[$server connect] rest] is "-ERR max number of clients reached\r\n"

    expect [list [$silent rest] [$stuck rest]] is {{} {}}
    expect [expr {[clock milliseconds] - $began_ms}] >= 9900
    expect [$server log] contains "it kept the server waiting for 10 seconds"
    expect [[$server connect] call PING] is PONG
}

test "only a few refusals at once get a handshake, and none is sent as plain text" {
    set server [tls_server --maxclients 1]
    set admin [$server connect]
    $admin call CONFIG RESETSTAT
    set lingering [lmap _ {1 2 3 4} {$server connect -via ipv4}]
    expect [[$server connect -via ipv4] rest] is ""
    expect [$server log] lacks "kept the server waiting"
    expect [$admin info rejected_connections] is 5
    foreach client $lingering { $client close }
    wait_until {![catch {[$server connect] rest} answer] && [string match "-ERR max*" $answer]}
}

test "the server stops cleanly amid handshakes" {
    set server [tls_server]
    foreach bytes {"" \x16 \x16\x03\x01\x00\x04junk} { [$server connect -via ipv4] write $bytes }
    [$server connect] call PING
    expect [$server stop] is 0
}
