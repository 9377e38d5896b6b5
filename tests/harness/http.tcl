# A client for the HTTP port.

# Sets $server, $client, which is a connection to it, and $port, its HTTP port.
proc start_http {args} {
    upvar server server client client port port
    set port [free_port]
    set server [new_server -options [list --http-port $port {*}$args]]
    set client [$server connect]
}

proc http_connect {port {tls no}} {
    open_client [expr {$tls eq "no" ? [list tcp 127.0.0.1 $port] : [list tls 127.0.0.1 $port {} $tls]}] 2
}

# Sends the bytes, and returns a dictionary of status, body and each header, by its name in lower
# case. `tls` is no, or options of tls::import.
proc http_exchange {port request {tls no}} {
    set connection [http_connect $port $tls]
    $connection write $request
    set answer [$connection rest]
    $connection close
    set end [string first \r\n\r\n $answer]
    set lines [split [string map {\r {}} [string range $answer 0 $end-1]] \n]
    set result [dict create status [lindex [split [lindex $lines 0]] 1] body [string range $answer $end+4 end]]
    foreach line [lrange $lines 1 end] {
        regexp {^([^:]+): (.*)$} $line -> name value
        dict set result [string tolower $name] $value
    }
    return $result
}

proc http_ask {port path args} {
    set choices [with_defaults {-method GET -host 127.0.0.1 -login {} -header {} -tls no} $args]
    dict with choices {}
    set lines [list "${-method} $path HTTP/1.1" "Host: ${-host}"]
    if {${-login} ne ""} { lappend lines "Authorization: Basic [binary encode base64 ${-login}]" }
    if {${-header} ne ""} { lappend lines ${-header} }
    http_exchange $port [join $lines \r\n]\r\n\r\n ${-tls}
}

proc http_status {args} { dict get [http_ask {*}$args] status }

proc http_body {args} {
    set answer [http_ask {*}$args]
    if {[dict get $answer status] != 200} { error "[lindex $args 1] gave [brief $answer]" }
    dict get $answer body
}

# The status and the words of /readyz.
proc readiness {port args} {
    set answer [http_ask $port /readyz {*}$args]
    return "[dict get $answer status] [string trim [dict get $answer body]]"
}
