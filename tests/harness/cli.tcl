# Running `shrike cli`: to its end, in the background, or on a terminal. It goes to the file's shared
# server, unless the arguments have a -p of their own.

proc cli_command {arguments} {
    if {$::harness::program eq ""} { skip "it needs the program" }
    list $::harness::program cli -p [lindex [harness::shared_address] 2] {*}$arguments
}

# Runs a script that ends with a child's end, and returns that child's status as a shell has it.
proc exit_status {script} {
    try {
        uplevel 1 $script
        return 0
    } trap CHILDSTATUS {_ options} {
        lindex [dict get $options -errorcode] 2
    } trap CHILDKILLED {_ options} {
        lindex [dict get $options -errorcode] 2
    }
}

# Expects the status, and returns stdout. $::stderr has the rest.
proc cli_with {input status args} {
    set folder [scratch_folder]
    write_file $folder/in $input
    set actual [exit_status {exec {*}[cli_command $args] <$folder/in >$folder/out 2>$folder/err}]
    set ::stderr [read_file $folder/err]
    if {$actual ne $status || [string match *Sanitizer* $::stderr]} {
        error "the exit status is $actual, and not $status:\n$::stderr"
    }
    read_file $folder/out
}

proc cli {args} { cli_with "" 0 {*}$args }

proc failed_cli {args} { cli_with "" 1 {*}$args }

# A process that is spoken to while it runs. Its stderr comes with its stdout.
oo::class create Job {
    variable channel unread pid

    constructor {command} {
        set channel [open |[list {*}$command 2>@1] r+]
        chan configure $channel -translation binary -buffering none -blocking 0
        set unread ""
        process adopt [set pid [pid $channel]]
    }

    destructor {
        if {$pid eq ""} return
        my signal KILL
        my finish
    }

    method type {bytes} { puts -nonewline $channel $bytes }

    method signal {name} { process signal $pid $name }

    # Waits for the text, and returns all that is new up to its end.
    method await {text} {
        try {
            wait_until {[set at [string first $text [append unread [read $channel]]]] >= 0}
        } on error {} {
            error "[brief $text] has not come, after:\n$unread"
        }
        set end [expr {$at + [string length $text]}]
        set seen [string range $unread 0 $end-1]
        set unread [string range $unread $end end]
        return $seen
    }

    # Waits for its end, and returns the exit status and the rest of the output.
    method finish {} {
        chan configure $channel -blocking 1
        append unread [read $channel]
        set status [exit_status {close $channel}]
        process release $pid
        set pid ""
        list $status $unread
    }

    method close_input {} { chan close $channel write }
}

proc start_job {command} {
    set job [Job new $command]
    defer $job destroy
    return $job
}

proc start_cli {args} { start_job [cli_command $args] }

# The job's last words are "exit STATUS.". Its history and preferences are in $::home, which it
# makes unless the test has.
proc start_terminal {args} {
    if {![info exists ::home]} { new_home }
    set script [scratch_folder]/run
    write_file $script "trap : INT; stty cols 200 rows 50
        unset REDISCLI_HISTFILE REDISCLI_RCFILE EDITRC; export TERM=xterm HOME='$::home'
        '[join [cli_command $args] {' '}]'; echo exit \$?."
    start_job [list socat -t 30 - "EXEC:sh $script,pty,setsid,ctty,stderr"]
}

proc new_home {} {
    defer unset ::home
    set ::home [scratch_folder]
}

# A server whose part the test plays. Returns its port.
proc start_impostor {} {
    set listener [socket -server {apply {{channel args} {set ::caller $channel}}} \
        -myaddr 127.0.0.1 0]
    defer close $listener
    lindex [chan configure $listener -sockname] 2
}

# Takes the next connection. For each word and reply, reads up to that word and sends the reply.
proc impersonate {args} {
    vwait ::caller
    defer catch [list close $::caller]
    chan configure $::caller -translation binary -buffering none
    foreach {word reply} $args {
        while {[gets $::caller] ne "$word\r"} {
            if {[eof $::caller]} { error "$word has not come" }
        }
        puts -nonewline $::caller $reply
    }
    return $::caller
}
