# Runs one test file, or one client program, and reports to the runner in TAP, as cmocka does.
# Before each test it prints "# running NUMBER NAME", so that the runner can name one that hangs
# and start another worker after it.

namespace eval harness {
    variable folder [file dirname [file normalize [info script]]]
    variable root [file dirname [file dirname $folder]]

    # From the runner. One of `program` and `outside`, which is an address, is empty.
    variable file; variable program; variable outside; variable pattern; variable first
    lassign $argv file program outside pattern first

    variable scratch [exec mktemp -d]
    variable shared ""
    variable via ipv4 ;# how servers are reached, unless a test says otherwise
    variable io_threads $::env(TEST_IO_THREADS) ;# what they are told, if anything
    variable number 0

    # What the current test has taken.
    variable deferred {} clients {} client "" used_shared false
}

foreach part {process client server tls api} { source $harness::folder/$part.tcl }

proc test {name body} {
    if {[incr harness::number] < $harness::first} return
    if {![string match *$harness::pattern* $name]} return
    puts "# running $harness::number $name"

    set code [uplevel 1 [list catch $body ::harness::message ::harness::details]]
    set skipped [expr {$code == 1 && [dict get $harness::details -errorcode] eq "SKIP"}]
    set problems {}
    if {$code == 1 && !$skipped} {
        set start [info frame -1]
        set line [expr {[dict get $start line] + [dict get $harness::details -errorline] - 1}]
        lappend problems "$harness::file:$line" $harness::message
    }
    lappend problems {*}[harness::clean_up]

    if {$skipped && $problems eq ""} {
        puts "ok $harness::number # SKIP $name: $harness::message"
    } else {
        harness::report $name $problems
    }
}

proc harness::report {name problems} {
    variable number
    puts "[expr {$problems eq "" ? "ok" : "not ok"}] $number - $name"
    foreach line [split [join $problems \n] \n] { puts "# $line" }
}

proc harness::shared_address {} {
    variable outside
    variable shared
    variable used_shared true
    if {$outside ne ""} { return $outside }
    if {$shared eq ""} {
        set shared [Server new]
        $shared wait_until_ready
    }
    list [expr {$::harness::via eq "tls" ? "tls" : "tcp"}] 127.0.0.1 [$shared port]
}

# Gives back all that a test took. Returns the problems met on the way.
proc harness::clean_up {} {
    variable deferred
    variable clients
    variable used_shared
    set problems {}
    foreach command [lreverse $deferred] {
        if {[catch {uplevel #0 $command} problem]} { lappend problems $problem }
    }
    if {$used_shared && [catch empty_shared problem]} {
        lappend problems "could not empty the shared server: $problem" {*}[finish_shared]
    }
    foreach client $clients {
        if {[info object isa object $client]} { $client close }
    }
    lassign {{} {} false} deferred clients used_shared
    return $problems
}

proc harness::empty_shared {} { [connect] call FLUSHALL }

# The next test to ask for the shared server gets a new one.
proc harness::finish_shared {} {
    variable shared
    if {$shared eq ""} return
    set failed [catch {$shared finish} problem]
    set shared ""
    if {$failed} { list $problem }
}

# A client program learns from its environment where the server is.
proc harness::run_client_program {} {
    variable file
    lassign [shared_address] _ ::env(SHRIKE_HOST) ::env(SHRIKE_PORT)
    set channel [open |[list [file normalize $file] 2>@1]]
    set pid [pid $channel]
    process adopt $pid
    chan copy $channel stdout
    try { close $channel } finally { process release $pid }
}

proc harness::main {} {
    variable file
    variable scratch
    variable outside
    variable first
    chan configure stdout -buffering line
    process start_reaper $scratch
    # The worker before this one was killed, and could not tidy up.
    if {$outside ne "" && $first > 1} empty_shared

    set problems {}
    try {
        if {[file extension $file] eq ".tcl"} {
            # Latin-1 maps each byte of the file to one character, which is how clients send them.
            uplevel #0 [list source -encoding iso8859-1 $file]
        } else {
            run_client_program
        }
    } on error {- details} {
        lappend problems [dict get $details -errorinfo]
    }
    lappend problems {*}[clean_up] {*}[finish_shared]
    if {$problems ne ""} { report "(outside any test)" $problems }
    process finish_reaper
}

harness::main
