# What a test file may call, besides `test` itself. docs/writing-tests.md describes each procedure.

# ---- Checks

proc expect {actual relation args} {
    lassign $args expected upper
    set holds [switch -- $relation {
        is { string equal $actual $expected }
        is_not { expr {$actual ne $expected} }
        matches { string match $expected $actual }
        contains { expr {[string first $expected $actual] >= 0} }
        lacks { expr {[string first $expected $actual] < 0} }
        has_items { string equal [lsort $actual] [lsort $expected] }
        between { expr {$actual + 0 >= $expected + 0 && $actual <= $upper + 0} }
        < - <= - > - >= { ::tcl::mathop::$relation [expr {$actual + 0}] [expr {$expected + 0}] }
        default { error "there is no relation \"$relation\"" }
    }]
    if {!$holds} { error "got:      [brief $actual]\nexpected: $relation [brief [join $args]]" }
}

proc wait_until {condition {seconds 30}} {
    set deadline [expr {[clock milliseconds] + 1000 * $seconds}]
    set pause_ms 1
    while {![uplevel 1 [list expr $condition]]} {
        if {[clock milliseconds] > $deadline} { error "still false after $seconds s: $condition" }
        after $pause_ms
        set pause_ms [expr {min(2 * $pause_ms, 20)}]
    }
}

proc cron_loops {client} { lindex [regexp -inline {cron_loops:(\d+)} [$client call INFO server]] 1 }

proc wait_for_ticks {client count} {
    set target [expr {[cron_loops $client] + $count}]
    wait_until {[cron_loops $client] >= $target}
}

proc skip {reason} { throw SKIP $reason }

# Runs the command when the test ends, however it ends. The last one given runs first.
proc defer {args} { lappend ::harness::deferred $args }

# ---- The file's shared server

proc connect {args} {
    open_client [harness::shared_address] [dict get [with_defaults {-resp 2} $args] -resp]
}

# The test's own connection to the shared server, made on first use.
proc client {args} {
    if {![info object isa object $::harness::client]} { set ::harness::client [connect] }
    $::harness::client {*}$args
}

proc call {args} { client call {*}$args }

proc refusal {args} { client refusal {*}$args }

proc info_field {field} { client info $field }

# Changes settings until the test ends.
proc configure {args} {
    dict for {name value} $args {
        defer call CONFIG SET $name [lindex [call CONFIG GET $name] 1]
        call CONFIG SET $name $value
    }
}

# ---- Servers of the test's own

# For a test that the runner's --io-threads would put off its point: its servers get no such option.
proc without_io_threads {} {
    defer set ::harness::io_threads $::harness::io_threads
    set ::harness::io_threads ""
}

proc launch_server {args} {
    if {$::harness::program eq ""} { skip "it needs a server of its own" }
    set server [Server new {*}$args]
    defer $server finish
    return $server
}

proc new_server {args} {
    set server [launch_server {*}$args]
    $server wait_until_ready
    return $server
}

# Returns what the server printed before it gave up.
proc failed_start {args} {
    set server [launch_server {*}$args]
    if {[$server wait_for_exit] != 1} { error "the exit status is not 1:\n[$server log]" }
    $server log
}

# Runs the program with exactly these arguments, expects success, and returns what it printed.
proc program_output {args} {
    set server [launch_server -args $args]
    if {[$server wait_for_exit] != 0} { error "the exit status is not 0:\n[$server log]" }
    $server log
}

# ---- Odds and ends

proc open_client {address resp} {
    set client [Client new $address]
    lappend ::harness::clients $client
    if {$resp != 2} { $client call HELLO $resp }
    return $client
}

proc with_defaults {defaults given} {
    foreach name [dict keys $given] {
        if {![dict exists $defaults $name]} { error "$name is not one of [dict keys $defaults]" }
    }
    dict merge $defaults $given
}

proc project_file {name} { file join $::harness::root $name }

proc scratch_folder {} {
    set folder $::harness::scratch/[incr ::harness::folder_count]
    file mkdir $folder
    return $folder
}

proc read_file {path} {
    set channel [open $path rb]
    try { read $channel } finally { close $channel }
}

proc write_file {path bytes} {
    file mkdir [file dirname $path]
    set channel [open $path wb]
    try { puts -nonewline $channel $bytes } finally { close $channel }
}
