# Runs each test file or program as a job in a process of its own, and counts the TAP that they
# print. A job that prints no result for too long is killed, and goes on from its next test.

namespace eval runner {
    variable worker [file join [file dirname [file normalize [info script]]] worker.tcl]
    variable usage {Usage: tests/run [OPTION]... [FILE.tcl | PROGRAM]...

With no file, runs tests/server/*.tcl.

  --server PATH        the server to start (build/shrike)
  --outside HOST:PORT  use this running server instead; it must be empty, as tests flush it
  --io-threads N       give each server this io-threads
  --match PATTERN      run only the Tcl tests whose names contain this glob pattern
  --jobs N             how many files run at a time (the number of processors)
  --timeout SECONDS    how long one test may take (120)
  --verbose            name every test}

    variable option
    array set option {
        server build/shrike outside {} io-threads {} match {} jobs {} timeout 120 verbose false
    }
    variable queue {}
    variable active 0
    variable total {passed 0 failed 0 skipped 0}
}

proc runner::give_up {message} {
    puts stderr "tests/run: $message"
    exit 2
}

# Returns the files.
proc runner::parse_arguments {arguments} {
    variable option
    variable usage
    set files {}
    while {[llength $arguments]} {
        set arguments [lassign $arguments word]
        switch -glob -- $word {
            --help { puts $usage; exit }
            --verbose { set option(verbose) true }
            --server - --outside - --io-threads - --match - --jobs - --timeout {
                if {![llength $arguments]} { give_up "$word needs a value" }
                set arguments [lassign $arguments option([string range $word 2 end])]
            }
            -* { give_up "there is no option $word\n$usage" }
            default { lappend files $word }
        }
    }
    if {$option(jobs) eq ""} { set option(jobs) [exec getconf _NPROCESSORS_ONLN] }
    foreach name {jobs timeout} {
        if {![regexp {^[1-9]\d*$} $option($name)]} { give_up "--$name takes a positive integer" }
    }
    if {$files eq ""} { set files [lsort [glob tests/server/*.tcl]] }
    foreach file $files {
        if {![file isfile $file]} { give_up "there is no file $file" }
    }
    return $files
}

proc runner::choose_outside_server {} {
    variable option
    if {![regexp {^\[?(.+?)\]?:(\d+)$} $option(outside) -> host port]} {
        give_up "--outside takes HOST:PORT"
    }
    set address [list tcp $host $port]
    if {[catch {[Client new $address] call INFO keyspace} keyspace]} {
        give_up "$option(outside): $keyspace"
    }
    if {[string match *keys=* $keyspace]} {
        give_up "$option(outside) holds keys, which the tests would delete"
    }
    foreach client [info class instances Client] { $client close }
    array set option [list server "" outside $address jobs 1]
}

proc runner::is_unit_program {file} {
    expr {[file extension $file] ne ".tcl" && [file tail [file dirname $file]] ne "client"}
}

proc runner::command_for {file first} {
    variable option
    variable worker
    if {[is_unit_program $file]} { return [list [file normalize $file]] }
    list [info nameofexecutable] $worker $file $option(server) $option(outside) $option(match) $first
}

# Waits for a line. Sets `line`, and returns "line", "end" or "late".
proc runner::next_line {channel deadline_ms line_name} {
    upvar 1 $line_name line
    while {[gets $channel line] < 0} {
        if {[eof $channel]} { return end }
        set timer [after [expr {max(0, $deadline_ms - [clock milliseconds])}] [info coroutine] late]
        chan event $channel readable [list [info coroutine] readable]
        set reason [yield]
        after cancel $timer
        chan event $channel readable {}
        if {$reason eq "late"} { return late }
    }
    return line
}

proc runner::deadline {} {
    variable option
    expr {[clock milliseconds] + 1000 * $option(timeout)}
}

# A job is a dictionary of counts and of the lines to show.
proc runner::record {job_name outcome name} {
    variable option
    variable total
    upvar 1 $job_name job
    dict incr job $outcome
    dict incr total $outcome
    if {$outcome eq "failed"} {
        dict lappend job lines "  FAILED: $name"
    } elseif {$option(verbose)} {
        dict lappend job lines "  $outcome: $name"
    }
}

# Runs the file from its test number `first`. Returns the number to go on from, or 0 if it is done.
proc runner::run_process {job_name file first} {
    variable option
    upvar 1 $job_name job
    set channel [open |[list {*}[command_for $file $first] </dev/null 2>@1]]
    set pid [pid $channel]
    process adopt $pid
    chan configure $channel -blocking 0

    set outside_tests {-1 "(outside any test, or in an unnamed one)"}
    lassign $outside_tests number name
    set awaited 0
    set deadline [deadline]
    while {[set event [next_line $channel $deadline line]] eq "line"} {
        switch -regexp -matchvar found -- $line {
            {^# running (\d+) (.*)} { lassign $found _ number name; continue }
            {^(?:not )?ok \d+ # SKIP (.*)} { record job skipped [lindex $found 1] }
            {^ok \d+ - (.*)} { record job passed [lindex $found 1] }
            {^not ok \d+ - (.*)} { record job failed [lindex $found 1] }
            {^1\.\.(\d+)$} { incr awaited [lindex $found 1]; continue }
            {^# (not )?ok - |^TAP version} continue
            default { dict lappend job lines "    [regsub {^# } $line {}]"; continue }
        }
        incr awaited -1
        lassign $outside_tests number name
        set deadline [deadline]
    }

    if {$event eq "late"} { process signal $pid KILL }
    set problem [collect $channel]
    if {$event eq "late"} {
        record job failed "$name: no result within $option(timeout) s"
    } elseif {$number > 0 || $awaited > 0} {
        record job failed "$name: the process ended early: $problem"
    } elseif {$problem ne "" && [dict get $job failed] == 0} {
        record job failed "$name: $problem"
    }
    expr {$number + 1}
}

# Waits for the end of the output, which comes once the job's reaper has killed its servers.
# Returns what was wrong with the way the process ended, if anything.
proc runner::collect {channel} {
    set pid [pid $channel]
    while {[next_line $channel [deadline] line] eq "line"} {}
    chan configure $channel -blocking 1
    catch {close $channel} problem
    process release $pid
    return $problem
}

proc runner::summary {counts} {
    dict with counts {}
    return "[expr {$skipped ? "$skipped skipped, " : ""}]$passed passed, $failed failed"
}

proc runner::run_job {file} {
    variable option
    set started_ms [clock milliseconds]
    set job {passed 0 failed 0 skipped 0 lines {}}
    try {
        for {set first 1} {$first > 0} {} { set first [run_process job $file $first] }
    } on error {problem} {
        record job failed $problem
    }
    set seconds [expr {([clock milliseconds] - $started_ms) / 1000.0}]
    puts [format "%-34s %5.1f s  %s" [file tail $file] $seconds [summary $job]]
    if {[dict get $job failed] || $option(verbose)} {
        foreach line [dict get $job lines] { puts $line }
    }
}

proc runner::work_through_queue {} {
    variable queue
    variable active
    incr active
    while {[llength $queue]} {
        set queue [lassign $queue file]
        run_job $file
    }
    incr active -1
}

# Returns the exit status.
proc runner::main {arguments} {
    variable option
    variable active
    variable total
    variable queue [parse_arguments $arguments]
    if {$option(match) ne ""} { set queue [lsearch -all -inline $queue *.tcl] }
    if {$option(outside) ne ""} {
        choose_outside_server
    } else {
        set option(server) [file normalize $option(server)]
    }
    set ::env(CMOCKA_MESSAGE_OUTPUT) TAP
    set ::env(TEST_IO_THREADS) $option(io-threads)
    if {![info exists ::env(UBSAN_OPTIONS)]} { set ::env(UBSAN_OPTIONS) print_stacktrace=1 }
    if {![info exists ::env(TSAN_OPTIONS)]} { set ::env(TSAN_OPTIONS) atexit_sleep_ms=0 }

    process start_reaper
    for {set i 0} {$i < $option(jobs)} {incr i} { coroutine lane$i work_through_queue }
    while {$active > 0} { vwait [namespace which -variable active] }
    process finish_reaper

    dict with total {}
    if {$skipped} { puts "$skipped skipped (--verbose says why)" }
    if {$passed + $failed + $skipped == 0} { give_up "no test was run" }
    puts "$passed passed, $failed failed"
    expr {$failed > 0}
}
