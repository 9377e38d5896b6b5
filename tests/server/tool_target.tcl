# How the tools reach a server: addresses, URIs, passwords and TLS. The benchmark stands for them all.

source [project_file tests/harness/benchmark.tcl]

# Counts one visit, with these flags.
proc visit {status args} { benchmark $status -q -n 1 -c 1 {*}$args INCR visits }

proc visit_with {status settings args} {
    outcome $status [launch_benchmark [list -q -n 1 -c 1 {*}$args INCR visits] {*}$settings]
}

proc identity {{set main}} {
    list --cert [certificate client.crt $set] --key [certificate client.key $set]
}

test "a host is a name or a number, and a socket overrides it" {
    set server [new_server -options {--unixsocket s.sock --tcp-backlog 1}]
    set port [$server port]
    visit 0 -h localhost -p $port
    visit 0 -4 -h localhost -p $port
    visit 0 -p [free_port] -s [$server path s.sock]
    benchmark 0 -s [$server path s.sock] -c 100 -n 100 INCR visits
    expect [[$server connect] call GET visits] is 103
}

test "an IPv6 address is a host, and in a URI has brackets" {
    set server [new_server]
    if {[catch {$server connect -via ipv6} client]} { skip "there is no IPv6 here" }
    visit 0 -6 -h ::1 -p [$server port]
    visit 0 -u redis://\[::1\]:[$server port]
    expect [$client call GET visits] is 2
    $server stop
    expect [visit 1 -h ::1 -p [$server port]] contains "to \[::1\]:[$server port]: Connection refused"
}

test "a server that cannot be reached is named, with the cause" {
    set port [free_port]
    expect [visit 1 -p $port] is "shrike benchmark: Could not connect to 127.0.0.1:$port: Connection refused\n"
    expect [visit 1 -s missing.sock] contains "to missing.sock: No such file or directory"
    expect [visit 1 -s [string repeat x 200]] contains "File name too long"
}

test "the time limit covers the greeting" {
    set server [new_server]
    $server signal STOP
    defer $server signal CONT
    expect [visit 1 -p [$server port] -3 --connect-timeout 0.05] contains "Timed out"
}

test "a URI gives the user, password, address and database" {
    set server [new_server -options {--requirepass main}]
    set client [$server connect]
    $client call AUTH main
    $client call ACL SETUSER a:b on >p@s/s%:? +@all ~*
    set port [$server port]
    foreach uri [list redis://main@:$port/2 valkey://:main@127.0.0.1:$port/2?x=y \
                     REDIS://default:main@localhost:$port/2 redis://a%3Ab:p%40s%2fs%25%3A%3F@:$port/2 \
                     redis://a%3Ab:p@s/s%25:?@:$port/2] {
        visit 0 -u $uri
    }
    visit 0 -p $port --dbnum=2 -a main -u redis://127.0.0.1/
    $client call SELECT 2
    expect [$client call GET visits] is 6
}

test "a bad URI is refused without being quoted" {
    set port [free_port]
    foreach {uri message} {
        http://secret@127.0.0.1 "must begin with redis://"
        secret "must begin with redis://"
        redis://secret%@127.0.0.1 "Write a '%' as %25"
        redis://secret%00@127.0.0.1 "bad %-escape"
        redis://secret@127.0.0.1:65536 "its port"
        redis://secret@127.0.0.1/one "its database"
        redis://secret@[::1 "has no ']'"
        redis://secret@[::1]x "only a port"
    } {
        set output [visit 1 -p $port -u $uri]
        expect $output contains $message
        expect $output lacks secret
    }
}

test "a password in the wrong place is not quoted either" {
    foreach {flags message} {
        -asecret "-a takes <password> after a space" -uredis://secret@127.0.0.1 "-u takes <uri>"
        --password=secret "no flag --password." {-h redis://secret@127.0.0.1} "A URI goes after -u"
    } {
        set output [visit 1 -p [free_port] {*}$flags]
        expect $output contains $message
        expect $output lacks secret
    }
}

test "a password comes from a flag, the environment or standard input" {
    set server [new_server -options {--requirepass secret}]
    set at [list -p [$server port]]
    visit 0 {*}$at -3 --pass secret
    visit_with 0 {-wrapper {env REDISCLI_AUTH=secret}} {*}$at --user default
    visit_with 0 {-wrapper {env REDISCLI_AUTH=wrong}} {*}$at -a secret
    visit_with 0 {-stdin secret} {*}$at --askpass
    outcome 0 [launch_benchmark [list {*}$at -n 1 --askpass -x SET k] -stdin "secret\r\nthe rest"]

    expect [visit 1 {*}$at] contains "Error from server: NOAUTH"
    expect [visit 1 {*}$at -a wrong --dbnum 1] matches "shrike benchmark: AUTH failed: WRONGPASS *disabled.\n"
    expect [visit 1 {*}$at --askpass] contains "no password was given"
    expect [visit 1 {*}$at --user default] contains "--user takes a password"

    set client [$server connect]
    $client call AUTH secret
    expect [$client call MGET visits k] is {4 {the rest}}
}

test "--askpass hides what is typed" {
    set server [new_server -options {--requirepass secret}]
    lassign [open_terminal] terminal screen
    set run [launch_benchmark [list -p [$server port] -n 1 --askpass PING] \
        -wrapper [list sh -c {exec "$@" <"$0"} $terminal]]
    $run wait_for_log "password: "
    puts $screen secret
    outcome 0 $run
    wait_until {[string match *\n [append shown [read $screen]]]}
    expect $shown lacks secret
    expect [exec stty -a < $terminal] contains " echo "
}

test "TLS checks the server against the authorities" {
    set server [new_server -via tls]
    set at [list -p [$server port] {*}[identity]]
    set trusted [list --cacert [certificate ca.crt]]
    visit 0 {*}$at --tls {*}$trusted --tls-ciphersuites TLS_AES_128_GCM_SHA256
    visit 0 {*}$at {*}$trusted -u rediss://localhost
    visit 0 {*}$at --tls --insecure
    foreach flags [list {} [list --cacert [certificate ca.crt other]]] {
        expect [visit_with 1 {-wrapper {env -u SSL_CERT_FILE}} {*}$at --tls {*}$flags] matches \
            "*Could not connect*TLS handshake failed: *certificate*"
    }

    set folder [scratch_folder]
    file copy [certificate ca.crt] $folder
    exec openssl rehash $folder
    write_file $folder/both [read_file [certificate client.crt]][read_file [certificate client.key]]
    visit 0 -p [$server port] --tls --cacertdir $folder --cert $folder/both
    expect [[$server connect] call GET visits] is 4
}

test "a certificate from the system's authorities must name the host" {
    set server [new_server -via tls]
    set system [list -wrapper [list env SSL_CERT_FILE=[certificate ca.crt]]]
    set at [list --tls -p [$server port] {*}[identity]]
    visit_with 0 $system {*}$at
    visit_with 0 $system {*}$at -h localhost
    expect [visit_with 1 $system {*}$at --sni other.test] contains "hostname mismatch"
    expect [visit_with 1 $system {*}$at --sni 127.0.0.2] contains "IP address mismatch"
}

test "one from --cacert must too, if it lists hosts and the server is not on this machine" {
    set folder [scratch_folder]
    foreach {name extension} {listed subjectAltName=DNS:db.test unlisted keyUsage=digitalSignature} {
        exec openssl req -x509 -config /dev/null -subj /CN=server -key [certificate server.key] \
            -CA [certificate ca.crt] -CAkey [certificate ca.key] -addext $extension -out $folder/$name
    }
    set server [new_server -via tls]
    set client [$server connect]
    set at [list --tls -p [$server port] {*}[identity] --cacert [certificate ca.crt]]
    $client call CONFIG SET tls-cert-file $folder/listed
    foreach flags {{} {-h localhost} {--sni ::1} {--sni db.test} {--sni other.test --tls-any-name}} {
        visit 0 {*}$at {*}$flags
    }
    expect [visit 1 {*}$at --sni other.test] contains "hostname mismatch. See --sni"
    expect [visit 1 {*}$at --sni 127.0.0.2] contains "IP address mismatch. See --sni"
    $client call CONFIG SET tls-cert-file $folder/unlisted
    visit 0 {*}$at --sni other.test
    expect [visit 1 {*}$at --tls-any-name --cacert [certificate ca.crt other]] contains "handshake failed"
}

test "TLS carries large pipelines, and reconnections on several threads" {
    set server [new_server -via tls]
    set at [list -p [$server port] --tls --insecure {*}[identity] -q]
    benchmark 0 {*}$at -t set,get -d 1000000 -n 12 -c 2 -P 6 -r 12 --sequential
    benchmark 0 {*}$at -k 0 --threads 2 -c 4 -n 12 INCR n
    set client [$server connect]
    expect [$client call STRLEN key:000000000011] is 1000000
    expect [$client call GET n] is 12
}

test "mistakes about TLS are explained" {
    set server [new_server -via tls]
    set at [list -p [$server port]]
    expect [visit 1 {*}$at] contains "Does it want --tls?"
    lappend at --tls --insecure
    expect [visit 1 {*}$at] contains "Does it want --cert and --key?"
    expect [visit 1 {*}$at {*}[identity other]] contains "Does it trust that --cert?"
    expect [visit 1 {*}$at --cacert missing] contains "--cacert 'missing': No such file"
    expect [visit 1 {*}$at {*}[identity] --key [certificate ann.key]] contains "not the key of the certificate"
    expect [visit 1 {*}$at --tls-ciphers nope] contains "--tls-ciphers 'nope': "
}
