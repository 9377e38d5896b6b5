# The tls-* settings, at start and at CONFIG SET.

proc tls_server {args} { new_server -via tls -options $args }

proc status {client name} { dict get [tls::status [$client channel]] $name }

# What OpenSSL's client prints about a connection that sends QUIT.
proc visit {server args} {
    catch {
        exec openssl s_client -connect 127.0.0.1:[$server port] -ign_eof {*}$args \
            -cert [certificate client.crt] -key [certificate client.key] << "QUIT\r\n" 2>@1
    } report
    return $report
}

proc connect_to {port} { open_client [list tls 127.0.0.1 $port] 2 }

proc encrypted_key {password} {
    exec openssl pkey -in [certificate server.key] -aes128 -passout pass:$password \
        -out [certificate encrypted.key]
    certificate encrypted.key
}

# ---- Ports

test "with port 0, only TLS is listened for" {
    set server [tls_server]
    set client [$server connect]
    expect [$client info listener2] matches "name=tls,bind=127.0.0.1*,port=[$server port]"
    expect [$client info tcp_port] is [$server port]
    expect [$client call INFO server] lacks listener0
    $server wait_for_log "Ready to accept connections tls"
    expect [$server log] lacks "has no effect"
}

test "CONFIG SET turns the TLS port on, moves it and turns it off, and connections stay" {
    set server [new_server]
    set admin [$server connect]
    lassign [list [free_port] [free_port]] first second
    expect [$admin refusal CONFIG SET tls-port $first] contains "No tls-cert-file configured"
    $admin call CONFIG SET tls-port $first {*}[string map {--tls tls} [tls_options]]
    set client [connect_to $first]
    expect [$client call CONFIG SET tls-port $second] is OK
    expect [catch {connect_to $first}] is 1
    expect [$admin refusal CONFIG SET tls-port [$server port]] contains "Unable to listen"
    expect [[connect_to $second] call CONFIG SET tls-cert-file "" tls-port 0] is OK
    expect [catch {connect_to $second}] is 1
    expect [list [$client call PING] [[$server connect] call PING]] is {PONG PONG}
}

test "the two ports can trade places, and both follow bind" {
    set port [free_port]
    set server [new_server -options [list --tls-port $port {*}[tls_options]]]
    set admin [$server connect]
    $admin call CONFIG SET port $port tls-port [$server port]
    $admin call CONFIG SET bind 127.0.0.1
    set client [$server connect -via tls]
    expect [$client info listener2] is name=tls,bind=127.0.0.1,port=[$server port]
    expect [[open_client [list tcp 127.0.0.1 $port] 2] call PING] is PONG
}

# ---- Files

test "a bad setting is named, stops a start, and at CONFIG SET changes nothing" {
    set server [tls_server]
    set admin [$server connect]
    set folder [scratch_folder]
    exec mkfifo $folder/pipe
    foreach {name value cause} [list \
        tls-cert-file      ""                             "No tls-cert-file configured" \
        tls-cert-file      $folder/gone                   "No such file" \
        tls-cert-file      $folder/pipe                   "not a regular file" \
        tls-cert-file      [certificate server.key]       "no PEM certificate" \
        tls-key-file       [certificate server.crt]       "no PEM private key" \
        tls-key-file       [certificate client.key]       "not the key of the certificate" \
        tls-key-file       [encrypted_key secret]         "it is encrypted" \
        tls-ca-cert-file   ""                             "or set 'tls-auth-clients no'" \
        tls-ca-cert-file   [certificate ca.key]           "no certificate" \
        tls-ca-cert-dir    [certificate ca.crt]           "not a folder" \
        tls-dh-params-file [certificate ca.crt]           "no PEM DH parameters" \
        tls-protocols      "TLSv1.2 SSLv3"                "the choices are" \
        tls-ciphers        nothing                        "no cipher match" \
        tls-ciphersuites   nothing                        "no cipher match" \
    ] {
        set before [$admin call CONFIG GET $name]
        expect [$admin refusal CONFIG SET $name $value] \
            matches "*Unable to update TLS configuration. *$cause*"
        expect [$admin call CONFIG GET $name] is $before
        expect [failed_start -via tls -options [list --$name $value]] contains $cause
    }
    expect [[$server connect] call PING] is PONG
}

test "setting a file's name again reloads it, unless it is bad, and open connections stay" {
    set folder [scratch_folder]
    file copy [certificate server.crt] [certificate server.key] $folder
    set server [tls_server --tls-cert-file $folder/server.crt --tls-key-file $folder/server.key]
    set admin [$server connect]
    set old_serial [status $admin serial]

    file copy -force [certificate server.crt other] $folder
    expect [$admin refusal CONFIG SET tls-cert-file $folder/server.crt] contains "not the key"
    expect [status [$server connect] serial] is $old_serial
    expect [$server log] lacks "undone"

    file copy -force [certificate server.key other] $folder
    $admin call CONFIG SET tls-cert-file $folder/server.crt
    set client [$server connect -tls [list -cafile [certificate ca.crt other]]]
    expect [status $client serial] is_not $old_serial
    expect [list [$client call PING] [$admin call PING]] is {PONG PONG}
}

test "an encrypted key opens with its password, which is never logged" {
    set options [list --tls-key-file [encrypted_key hunter2] --tls-key-file-pass]
    expect [[[tls_server {*}$options hunter2] connect] call PING] is PONG
    set log [failed_start -via tls -options [list {*}$options hunter3]]
    expect $log contains "tls-key-file-pass does not open it"
    expect $log lacks hunter
}

test "authorities can come from a folder" {
    set folder [scratch_folder]
    file copy [certificate ca.crt] $folder
    exec openssl rehash $folder
    set server [tls_server --tls-ca-cert-file "" --tls-ca-cert-dir $folder]
    expect [[$server connect] call PING] is PONG
}

# ---- Choices

test "TLS 1.2 and 1.3 are allowed, or what tls-protocols names" {
    set server [tls_server]
    foreach flag {-tls1_2 -tls1_3} { expect [visit $server $flag] contains +OK }
    expect [visit $server -tls1_1 -cipher DEFAULT@SECLEVEL=0] contains "alert protocol version"
    [$server connect] call CONFIG SET tls-protocols tlsv1.3
    expect [visit $server -tls1_2] contains "alert protocol version"
    [$server connect] call CONFIG SET tls-protocols "TLSv1.2"
    expect [visit $server -tls1_3] contains "alert protocol version"
}

test "ciphers are chosen from the settings, in the client's order or the server's" {
    lassign {ECDHE-ECDSA-AES128-GCM-SHA256 ECDHE-ECDSA-AES256-GCM-SHA384} small large
    set server [tls_server --tls-ciphers $small:$large --tls-ciphersuites TLS_AES_128_GCM_SHA256]
    expect [visit $server] contains "Cipher is TLS_AES_128_GCM_SHA256"
    expect [visit $server -tls1_2 -cipher CHACHA20] lacks +OK
    expect [visit $server -tls1_2 -cipher $large:$small] contains "Cipher is $large"
    [$server connect] call CONFIG SET tls-prefer-server-ciphers yes
    expect [visit $server -tls1_2 -cipher $large:$small] contains "Cipher is $small"
}

test "DHE uses the parameters given" {
    if {[catch {exec openssl ciphers DHE}]} { skip "this OpenSSL has no DHE ciphers" }
    set folder [scratch_folder]
    exec [project_file utils/make-test-certs] --rsa $folder
    exec openssl genpkey -genparam -algorithm DH -pkeyopt group:ffdhe3072 -out $folder/dh
    set server [tls_server]
    [$server connect] call CONFIG SET tls-cert-file $folder/server.crt \
        tls-key-file $folder/server.key tls-dh-params-file $folder/dh tls-ciphers DHE
    expect [visit $server -tls1_2 -cipher DHE] contains "DH, 3072 bits"
}

foreach {manner flags} {
    "a TLS 1.3 ticket" -tls1_3
    "a TLS 1.2 ticket" -tls1_2
    "its id"           {-tls1_2 -no_ticket}
} {
    test "a session resumes by $manner, but not after a reload or without caching" {
        set server [tls_server]
        set session [scratch_folder]/session
        expect [visit $server {*}$flags -sess_out $session] contains "New, "
        expect [visit $server {*}$flags -sess_in $session] matches "*Reused, *+OK*"
        [$server connect] call CONFIG SET tls-ca-cert-file [certificate ca.crt]
        expect [visit $server {*}$flags -sess_in $session] matches "*New, *+OK*"

        [$server connect] call CONFIG SET tls-session-caching no
        expect [visit $server {*}$flags -sess_out $session] contains +OK
        expect [visit $server {*}$flags -sess_in $session] lacks "Reused, "
    }
}

test "tls-session-cache-size bounds the sessions that resume by their ids" {
    set server [tls_server --tls-session-cache-size 3]
    set folder [scratch_folder]
    foreach name {1 2 3 4} { visit $server -tls1_2 -no_ticket -sess_out $folder/$name }
    expect [visit $server -tls1_2 -no_ticket -sess_in $folder/4] contains "Reused, "
    expect [visit $server -tls1_2 -no_ticket -sess_in $folder/1] contains "New, "
}

test "a ticket lasts for tls-session-cache-timeout" {
    expect [visit [tls_server --tls-session-cache-timeout 77] -tls1_2] contains "hint: 77 "
}
