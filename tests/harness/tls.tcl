# Certificates and handshakes, for servers that are reached with `-via tls`.

# A file of utils/make-test-certs. Each set has an authority of its own, and is made on first use.
proc certificate {name {set main}} {
    set folder $::harness::scratch/certificates-$set
    if {![file exists $folder]} { exec [project_file utils/make-test-certs] $folder client ann }
    file join $folder $name
}

# A server's options for them.
proc tls_options {{set main}} {
    list --tls-cert-file [certificate server.crt $set] \
        --tls-key-file [certificate server.key $set] --tls-ca-cert-file [certificate ca.crt $set]
}

# Checks the server, and shows the client's certificate. The options, of tls::import, override that.
proc shake_hands {channel options} {
    # Otherwise tcl-tls reads all the system's authorities for each connection.
    set ::env(SSL_CERT_FILE) [certificate ca.crt]
    package require tls
    set defaults [list -require 1 -cafile [certificate ca.crt] \
        -certfile [certificate client.crt] -keyfile [certificate client.key]]
    tls::import $channel {*}[dict merge $defaults $options]
    if {[catch {tls::handshake $channel} problem]} {
        catch {close $channel}
        error $problem
    }
}

# Runs the tests of other files in tests/server, with every server reached over TLS.
proc repeat_over_tls {args} {
    set ::harness::via tls
    foreach name $args {
        set ::harness::file tests/server/$name
        uplevel #0 [list source -encoding iso8859-1 [project_file $::harness::file]]
    }
}
