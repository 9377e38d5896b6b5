# For the test files that need many keys, or requests that arrive together. They source it.

set KIB 1024
set MIB [expr {1024 * $KIB}]

# PREFIX0, PREFIX1 and so on.
proc names {prefix count} {
    set names {}
    for {set i 0} {$i < $count} {incr i} { lappend names $prefix$i }
    return $names
}

proc groups {items size} {
    set groups {}
    for {set i 0} {$i < [llength $items]} {incr i $size} {
        lappend groups [lrange $items $i [expr {$i + $size - 1}]]
    }
    return $groups
}

# Gives all the keys one value. Further arguments are MSETEX's options, such as EX 100.
proc fill {client keys {value v} args} {
    foreach group [groups $keys 500] {
        set pairs {}
        foreach key $group { lappend pairs $key $value }
        $client call MSETEX [llength $group] {*}$pairs {*}$args
    }
}

# Has a stopped server find the bytes of every client waiting, in the order given, as it goes on.
proc at_once {server args} {
    # Connections have an order only within one poller. Going by way of the executor leaves no
    # socket on the right thread that is about to be recalled from it.
    if {$::harness::io_threads ne ""} {
        foreach thread {0 1} {
            [lindex $args 0] call CONFIG SET io-threads [expr {$thread + 1}]
            foreach {client _} $args {
                wait_until {[string match "* io-thread=$thread *" [$client call CLIENT INFO]]}
            }
        }
    }
    # The poller looks first at the socket that it reported last.
    [lindex $args 0] call PING
    [lindex $args 0] call PING
    $server signal STOP
    try {
        foreach {client bytes} $args { $client write $bytes }
    } finally {
        $server signal CONT
    }
}

proc encode_all {commands} { join [lmap command $commands {encode {*}$command}] "" }

proc read_replies {client count} { lmap _ [lrepeat $count {}] {$client read} }

# For bytes that make the server close the connection, perhaps before the last has been written.
proc write_until_closed {client bytes} {
    catch {$client write $bytes}
    $client rest
}

# Follows SCAN to its end, and returns the keys. `between` runs after each call, and sees `batch`.
proc scan_all {client {options {}} {between {}}} {
    upvar 1 batch batch
    set keys {}
    set cursor 0
    while true {
        lassign [$client call SCAN $cursor {*}$options] cursor batch
        expect $cursor between 0 [expr {2**53 - 1}]
        lappend keys {*}$batch
        uplevel 1 $between
        if {$cursor == 0} { return $keys }
    }
}

# Sets maxmemory to what the server counts against it now, and returns that.
proc limit_to_present {client} {
    set limit [expr {[$client info used_memory_startup] + [$client info used_memory_dataset]}]
    $client call CONFIG SET maxmemory $limit
    return $limit
}
