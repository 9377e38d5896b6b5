# Rewriting the append-only file on a disk that is slow, full or failing.

source [project_file tests/harness/disk.tcl]

foreach {action calls} {EIO {pwrite pwritev} short {pwrite pwritev} ENOSPC fallocate EIO fsync} {
    test "a rewrite whose new increment meets $action in $calls fails, and leaves the log as it was" {
        start_on_faulty_disk
        set files [log_data_files $server]
        $client call INCR n
        $disk inject $action $calls *.incr
        pause_snapshots $client
        $client call BGREWRITEAOF
        if {$calls ne "fallocate"} { wait_for_snapshot_to_begin $client }
        $client call INCR n
        wait_for_rewrite $client
        expect [$client info aof_last_bgrewrite_status] is err
        expect [log_data_files $server] is $files
        expect [$client call INCR n] is 3
        $disk heal
        expect [[after_crash $server] call GET n] is 3
    }
}

foreach {calls path} {fsync *.base* rename *.base.rdb fsync *.manifest.* rename *.aof.manifest unlink *.rdb} {
    test "clients are served while a rewrite hangs in $calls of $path" {
        start_on_faulty_disk --appendfsync always
        $disk inject hang $calls $path
        $client pipeline {{INCR n} BGREWRITEAOF}
        $disk wait_for_hit
        expect [$client pipeline {{INCR n} {WAITAOF 1 0 0}}] is {2 {1 0}}
        $disk heal
        wait_for_rewrite $client
        expect [[after_crash $server] call GET n] is 2
    }
}

test "a manifest that may not be synced stops writes, and keeps the old files, until the next" {
    start_on_faulty_disk
    $client call INCR n
    $disk inject hang rename *.aof.manifest
    $client call BGREWRITEAOF
    $disk wait_for_hit
    $disk inject EIO fsync */appendonlydir
    wait_until {[$client info aof_last_write_status] eq "err"}
    expect [$client refusal INCR n] matches "MISCONF *"
    expect [log_data_files $server] contains appendonly.aof.1.incr.aof
    $disk heal
    wait_until {[$client info aof_last_write_status] eq "ok"}
    wait_for_rewrite $client
    expect [llength [log_data_files $server]] is 3
    $client call INCR n
    expect [[after_crash $server] call GET n] is 2
}

test "automatic rewrites that fail back off, and do not stop writes" {
    start_on_faulty_disk --auto-aof-rewrite-min-size 1 --hz 100
    $disk inject EIO rename
    set start [clock milliseconds]
    $client call SET a [string repeat x 1000]
    wait_until {[$client call INCR n] && [$client info aof_rewrites_consecutive_failures] >= 2}
    # The pauses are 1 s, 2 s, 4 s and so on.
    set failures [$client info aof_rewrites_consecutive_failures]
    expect [expr {[clock milliseconds] - $start}] >= [expr {990 * (2 ** ($failures - 1) - 1)}]
    expect [$client info aof_last_bgrewrite_status] is err
    $disk heal
    wait_until {[$client info aof_last_bgrewrite_status] eq "ok"}
    $client call CONFIG SET auto-aof-rewrite-percentage 0
    wait_for_rewrite $client
    expect [llength [log_data_files $server]] is 3
}

test "what a crash leaves just before the manifest is no stray, and is deleted" {
    foreach first {yes no} {
        start_on_faulty_disk --appendonly $first
        $client pipeline {{INCR n} SAVE}
        $disk inject kill rename *.incr.aof
        $client send {*}[dict get {yes BGREWRITEAOF no {CONFIG SET appendonly yes}} $first]
        $server wait_for_exit
        $disk heal
        set server [$server restart -options {--appendonly yes}]
        expect [[$server connect] call GET n] is 1
        expect [$server log] lacks "left alone"
        wait_until {[llength [log_data_files $server]] == 3}
    }
}

test "a rewrite does not replace a manifest that it cannot read, or write one too long to be read" {
    set server [new_server -options {--aof-disable-auto-gc yes}]
    set client [$server connect]
    $client call INCR n
    set path [$server path appendonlydir/appendonly.aof.manifest]
    set text [read_file $path]
    set line "file %0200d seq 1 type h\n"
    set room [expr {$MIB - [string length $text]}]
    for {set i 1} {[incr room -219] >= 0} {incr i} { append text [format $line $i] }
    append text [format "file %0[expr {$room + 200}]d seq 1 type h\n" 0]
    set files [log_data_files $server]

    file delete $path
    exec ln -s $path $path
    $client call BGREWRITEAOF
    $server wait_for_log "*has failed: Too many levels of symbolic links*"
    file delete $path
    write_file $path $text
    $client call BGREWRITEAOF
    $server wait_for_log "*has failed: File too large*"
    expect [log_data_files $server] is $files
    expect [[after_crash $server] call GET n] is 1
}
