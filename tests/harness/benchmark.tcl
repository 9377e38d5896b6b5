# Running shrike benchmark.

proc launch_benchmark {arguments args} { launch_server -args [list benchmark {*}$arguments] {*}$args }

# Waits for a run to end with this status, and returns what it printed.
proc outcome {status run} {
    expect "[$run wait_for_exit] [$run log]" matches "$status *"
    $run log
}

# Runs it to its end, expects that exit status, and returns the output.
proc benchmark {status args} { outcome $status [launch_benchmark $args] }

proc calls_of {client command} {
    set row [regexp -inline "cmdstat_$command:calls=(\\d+)" [$client call INFO commandstats]]
    expr {$row eq "" ? 0 : [lindex $row 1]}
}

# Returns the path of a pseudo-terminal, and a channel for its keyboard and screen.
proc open_terminal {} {
    set path [scratch_folder]/terminal
    set channel [open |[list socat - PTY,link=$path] r+]
    chan configure $channel -blocking 0 -buffering none -translation binary
    defer close $channel
    defer process signal [pid $channel] TERM
    wait_until {[file exists $path]}
    list $path $channel
}
