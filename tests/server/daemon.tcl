# The server as a process: the background, the pid file, service managers, signals and the log.

# Collects the datagrams sent to a socat address, and returns the file that they go to.
proc receive_datagrams {address} {
    set folder [scratch_folder]
    write_file $folder/input ""
    write_file $folder/output ""
    lassign [process spawn $folder [list socat -d -d -u $address CREATE:received]] pid channel
    defer apply {{pid channel} {
        process signal $pid KILL
        wait_until {[gets $channel status] >= 0}
        close $channel
        process release $pid
    }} $pid $channel
    wait_until {[string match "*starting data transfer*" [read_file $folder/output]]}
    return $folder/received
}

proc wait_for_text {path pattern} {
    wait_until {[file exists $path] && [string match *$pattern* [read_file $path]]}
}

proc process_field {pid field} { string trim [exec ps -o $field= -p $pid] }

set unsupervised {env -u NOTIFY_SOCKET -u UPSTART_JOB}

# ---- The background and the pid file

test "a daemon is ready, with its pid file, when the launching command returns" {
    set server [launch_server -options {--daemonize yes --pidfile shrike.pid}]
    wait_until {![$server running]}
    set written [read_file [$server path shrike.pid]]
    $server wait_until_ready
    expect $written is [$server pid]\n
    expect [process_field [$server pid] sid] is [$server pid]
    $server stop
    expect [file exists [$server path shrike.pid]] is 0
}

test "a daemon that cannot listen fails its launch, and leaves the pid file alone" {
    set first [new_server -options {--pidfile shrike.pid}]
    set pid_file [$first path shrike.pid]
    set output [failed_start -port [$first port] -options [list --daemonize yes --pidfile $pid_file]]
    expect $output contains "Address already in use"
    expect $output contains "The server failed to start"
    expect [read_file $pid_file] is [$first pid]\n
}

test "a pid file that cannot be written is only a warning" {
    set server [new_server -options {--pidfile missing/shrike.pid}]
    expect [$server log] contains "Failed to write PID file 'missing/shrike.pid'"
}

test "closed standard descriptors are not given to sockets" {
    set server [new_server -wrapper {sh -c {exec "$@" <&- >&- 2>&-} sh}]
    foreach fd {0 1 2} { expect [file readlink /proc/[$server pid]/fd/$fd] is /dev/null }
}

# ---- Service managers

foreach {kind mode} {path systemd abstract auto} {
    test "supervised $mode tells a socket ($kind) of the start and the stop" {
        set name [scratch_folder]/notify
        set received [receive_datagrams [expr {$kind eq "path" ? "UNIX" : "ABSTRACT"}]-RECV:$name]
        if {$kind eq "abstract"} { set name @$name }
        set server [new_server -wrapper [list {*}$unsupervised NOTIFY_SOCKET=$name] \
            -options [list --supervised $mode]]
        wait_for_text $received READY=1\n
        expect [read_file $received] lacks STOPPING
        expect [$server stop] is 0
        wait_for_text $received STOPPING=1\n
    }
}

test "systemd hears that the server is ready only once the data is loaded" {
    set name [scratch_folder]/notify
    set received [receive_datagrams UNIX-RECV:$name]
    set log [string repeat [encode SET k [string repeat v 1000]] 1000]
    set server [launch_server -wrapper [list {*}$unsupervised NOTIFY_SOCKET=$name] \
        -files [list appendonly.aof $log] -options {--supervised systemd --key-load-delay 600000000}]
    $server wait_for_log "Loading "
    set client [$server connect]
    wait_until {[string match *keys=1* [$client call INFO keyspace]]}
    expect [$client info loading] is 1
    expect [read_file $received] is ""
    $client call CONFIG SET key-load-delay 0
    wait_for_text $received READY=1\n
}

test "a supervised server stays in the foreground" {
    set name [scratch_folder]/notify
    set received [receive_datagrams UNIX-RECV:$name]
    set server [launch_server -wrapper [list env NOTIFY_SOCKET=$name] \
        -options {--supervised systemd --daemonize yes --pidfile shrike.pid}]
    wait_for_text $received READY=1
    expect [read_file [$server path shrike.pid]] is [$server pid]\n
}

test "a service manager that is not there is a warning" {
    set server [new_server -wrapper $unsupervised -options {--supervised systemd}]
    expect [$server log] contains "systemd supervision requested, but NOTIFY_SOCKET not found"
}

test "under upstart the server stops itself once it is ready" {
    set server [launch_server -wrapper {env UPSTART_JOB=shrike} -options {--supervised upstart}]
    wait_until {[string match T* [process_field [$server pid] stat]]}
    $server signal CONT
    expect [[$server connect] call PING] is PONG
}

# ---- Signals

foreach signal {TERM INT} {
    test "SIG$signal ends the server cleanly" {
        set server [new_server -options {--pidfile shrike.pid}]
        expect [$server stop $signal] is 0
        expect [$server log] contains SIG$signal
        expect [file exists [$server path shrike.pid]] is 0
    }
}

test "SIGHUP and SIGPIPE are ignored" {
    set server [new_server]
    $server signal HUP
    $server signal PIPE
    expect [[$server connect] call PING] is PONG
}

foreach signal {SEGV BUS FPE ILL ABRT} {
    test "SIG$signal logs a stack trace, and is the cause of death" {
        set server [new_server -wrapper {prlimit --core=0} -options {--logfile shrike.log}]
        expect [exec sh -c "kill -l [$server stop $signal]"] is $signal
        expect [read_file [$server path shrike.log]] matches \
            "*crashed by signal: * (SIG$signal)*loop_run* at *loop.c:*End of the crash report\n"
    }
}

test "crash-log-enabled no leaves the trace out" {
    set server [new_server -wrapper {prlimit --core=0}]
    [$server connect] call CONFIG SET crash-log-enabled no
    expect [$server stop SEGV] is 139
    expect [$server log] lacks crashed
}

# ---- The log

test "the log file has Redis's line format, and can be rotated" {
    set server [new_server -options {--logfile shrike.log}]
    set log [$server path shrike.log]
    file rename $log $log.1
    $server stop
    set format "^[$server pid]:M \\d\\d \[A-Z\]\\w\\w \\d{4} \\d\\d:\\d\\d:\\d\\d\\.\\d{3} \[*#\] "
    foreach line [split [string trimright [read_file $log.1][read_file $log]] \n] {
        if {![regexp $format $line]} { error "not in the format: $line" }
    }
    expect [read_file $log] contains SIGTERM
    expect [$server log] is ""
}

test "a log file that cannot be written stops the start" {
    expect [failed_start -options {--logfile missing/shrike.log}] contains \
        "Can't open the log file 'missing/shrike.log': No such file or directory"
}

test "loglevel can be changed while the server runs" {
    set server [new_server -options {--loglevel nothing}]
    expect [$server log] is ""
    [$server connect] call CONFIG SET loglevel notice
    $server stop
    expect [$server log] contains SIGTERM
}

test "syslog gets each line, with the ident and facility" {
    # The server sees a /dev of its own, where the log socket is this test's.
    set dev [scratch_folder]
    foreach device {null urandom} { write_file $dev/$device "" }
    set wrapper [list unshare --map-root-user --mount sh -c {
        mount --bind /dev/null "$0/null" && mount --bind /dev/urandom "$0/urandom" &&
            mount --rbind "$0" /dev && exec "$@"
    } $dev]
    if {[catch {exec {*}$wrapper true}]} { skip "it needs a mount namespace" }
    set received [receive_datagrams UNIX-RECV:$dev/log]
    set server [new_server -wrapper $wrapper \
        -options {--syslog-enabled yes --syslog-ident cache --syslog-facility local3}]
    set local3_notice [expr {19 * 8 + 5}]
    wait_for_text $received "<$local3_notice>* cache?[$server pid]?: Ready to accept"
}
