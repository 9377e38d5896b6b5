# The append-only file on a disk that is slow, full or failing.

source [project_file tests/harness/disk.tcl]

set FULL "MISCONF Errors writing to the AOF file: No space left on device"
set BROKEN "MISCONF Errors writing to the AOF file: Input/output error"
set WRITES {pwrite pwritev}

proc wait_for_status {client status} { wait_until {[$client info aof_last_write_status] eq $status} }

# The loop writes with pwritev, and the writer thread with pwrite. One slow write hands over to it.
proc hang_writes {disk client} {
    $disk inject slow pwritev
    $client call SET slow 1
    $disk inject hang pwrite
}

# Waits until what has been sent so far is read. A reply would be held, but a hang-up is not.
proc wait_for_loop {server} {
    set visitor [$server connect]
    $visitor write "POST / HTTP/1.1\r\n"
    $visitor rest
    $visitor close
}

# ---- The order of things

test "with appendfsync always, no reply leaves between a write and its sync" {
    start_on_faulty_disk --appendfsync always
    $disk start_trace
    for {set i 0} {$i < 20} {incr i} { $client call INCR n }
    set steps [lmap line [$disk trace] {
        dict get {pwrite w pwritev w fsync f send s fallocate "" unlink ""} [lindex $line 0]
    }]
    expect [join $steps ""] is [string repeat wfs 20]
}

test "with appendfsync always, clients wait for a sync that began after their writes, and share it" {
    start_on_faulty_disk --appendfsync always
    set others [lmap _ [lrepeat 10 {}] {$server connect}]
    $disk inject hang fsync
    $client send INCR n
    $disk wait_for_hit
    foreach other $others { $other send INCR n }
    wait_for_loop $server
    expect [has_reply $client] is 0
    $disk inject hang fsync
    expect [$client read] is 1
    $disk wait_for_hit
    foreach other $others { expect [has_reply $other] is 0 }
    $disk start_trace
    $disk heal
    expect [lmap other $others {$other read}] has_items {2 3 4 5 6 7 8 9 10 11}
    expect [llength [lsearch -all [$disk trace] fsync*]] <= 2
}

test "a rewrite syncs each file and name before the manifest, and deletes only after" {
    start_on_faulty_disk --appendfsync no
    $client call SET a 1
    pause_snapshots $client
    $client call BGREWRITEAOF
    wait_for_snapshot_to_begin $client
    $disk start_trace
    $client call SET a 2
    resume_snapshots $client
    wait_for_rewrite $client
    set trace [join [$disk trace] ,]
    set ending [join {
        {fsync *.next.manifest.} {rename *.next.manifest} {fsync appendonlydir}
        {rename *.2.base.rdb} {rename *.2.incr.aof} {fsync appendonlydir}
        {rename *.aof.manifest} {fsync appendonlydir} {unlink *.1.base.rdb} {unlink *.1.incr.aof}
    } *]
    expect $trace matches "*fsync temp-*.base*$ending*"
    expect $trace matches "*pwrite* temp-*.incr*fsync temp-*.incr*$ending*"
}

# ---- A slow disk

test "a sync that hangs holds up neither writes nor replies with everysec" {
    start_on_faulty_disk
    $disk inject hang fsync
    $client call INCR n
    $disk wait_for_hit
    $disk start_trace
    expect [$client call INCR n] is 2
    expect [$disk trace] lacks pwritev
    expect [$client info aof_pending_bio_fsync] is 1
    wait_until {[$client info aof_delayed_fsync] > 0}
    expect [$client call WAITAOF 1 0 10] is {0 0}
    $disk heal
    expect [$client call WAITAOF 1 0 0] is {1 0}
}

test "a write that hangs holds back replies, even to reads of what it wrote, but not the loop" {
    start_on_faulty_disk
    set reader [$server connect]
    hang_writes $disk $client
    $client send SET a 1
    $disk wait_for_hit
    $reader send GET a
    wait_for_loop $server
    expect [list [has_reply $client] [has_reply $reader]] is {0 0}
    $disk heal
    expect [list [$client read] [$reader read]] is {OK 1}
}

test "behind a write that hangs, later ones run only as far as there is room" {
    start_on_faulty_disk
    lassign [lmap _ {1 2 3} {$server connect}] writer first second
    set ids [lmap victim [list $first $second] {$victim call CLIENT ID}]
    hang_writes $disk $client
    $client send SET a 1
    $disk wait_for_hit
    # No reply can show how far the writer has come, but the connections that it closes do.
    $writer write [encode_all [list {SET b 1} "CLIENT KILL ID [lindex $ids 0]" \
        [list SET c [string repeat x [expr {2 * $MIB}]]] "CLIENT KILL ID [lindex $ids 1]"]]
    $first rest
    for {set i 0} {$i < 100} {incr i} { wait_for_loop $server }
    expect [list [has_reply $second] [eof [$second channel]]] is {0 0}
    $disk heal
    expect [read_replies $writer 4] is {OK 1 OK 1}
    expect [[after_crash $server] call EXISTS a b c] is 3
}

# ---- A full disk

test "a full disk refuses a write before it runs, and the server recovers" {
    start_on_faulty_disk
    $client call SET a 1
    $disk inject ENOSPC fallocate
    set piece [string repeat x 50000]
    for {set length 0} {![catch {$client call APPEND text $piece} reply]} {} { set length $reply }
    expect $reply contains $FULL
    expect $length > 0
    expect [$client pipeline {{STRLEN text} PING}] is [list $length PONG]
    expect [$client info aof_last_write_status] is err
    expect [join [$client pipeline {MULTI {SET a 2} EXEC}]] matches "OK (error) $FULL*EXECABORT*"
    $disk heal
    wait_for_status $client ok
    $client call SET b 2
    expect [[after_crash $server] pipeline {{STRLEN text} {MGET a b}}] is [list $length {1 2}]
}

test "a server starts on a full disk, and serves reads" {
    start_on_faulty_disk
    $client call SET a 1
    $disk inject ENOSPC fallocate
    set client [after_crash $server]
    expect [$client pipeline {{GET a} {SET a 2}}] is [list 1 "(error) $FULL"]
}

# ---- A failing disk

foreach {action error} [list EIO $BROKEN short $FULL] {
    test "a write that fails ($action) is answered only once it is logged, while reads go on" {
        start_on_faulty_disk
        set other [$server connect]
        $other call SET a 1
        $disk inject $action $WRITES
        $client send INCR n
        wait_for_status $other err
        expect [$other pipeline {PING {GET a} {SET a 2}}] is [list PONG 1 "(error) $error"]
        expect [$other info aof_buffer_length] > 0
        expect [has_reply $client] is 0
        $disk heal
        expect [$client read] is 1
        expect [$other call INCR n] is 2
        expect [[after_crash $server] call MGET a n] is {1 2}
    }
}

test "one short write is completed unnoticed" {
    start_on_faulty_disk
    $disk inject short $WRITES * 0 2
    expect [$client pipeline {{INCR n} {INCR n}}] is {1 2}
    expect [$client call INCR n] is 3
    expect [$server log] lacks refused
    expect [[after_crash $server] call GET n] is 3
}

test "shutdown is refused while a write cannot be logged, and FORCE never answers it" {
    start_on_faulty_disk --save ""
    set other [$server connect]
    $other call SET a 1
    set whole [read_file [increment_path $server]]
    $disk inject short $WRITES
    $client send SET a 2
    wait_for_status $other err
    expect [$other refusal SHUTDOWN] matches "ERR Errors trying to SHUTDOWN*"
    $other send SHUTDOWN FORCE
    expect [$client rest] is ""
    $server wait_for_exit
    expect [read_file [increment_path $server]] is $whole
}

test "after a failed sync, only a rewrite has writes answered and accepted again" {
    start_on_faulty_disk --appendfsync always
    set other [$server connect]
    $other call SET a 1
    pause_snapshots $other
    $disk inject EIO fsync *.incr.aof 0 1
    $client send INCR n
    wait_for_snapshot_to_begin $other
    expect [$other pipeline {{GET a} {SET a 2}}] is [list 1 "(error) $BROKEN"]
    expect [has_reply $client] is 0
    resume_snapshots $other
    expect [$client read] is 1
    wait_for_rewrite $other
    expect [file tail [increment_path $server]] is appendonly.aof.2.incr.aof
    expect [$other call INCR n] is 2
    $disk heal
    expect [[after_crash $server] call MGET a n] is {1 2}
}

test "while syncs keep failing the rewrite is tried again, and leaves no files" {
    start_on_faulty_disk
    set files [log_data_files $server]
    $disk inject EIO fsync
    $client call SET a 1
    wait_until {[$client info aof_rewrites_consecutive_failures] >= 2}
    expect [$client refusal SET a 2] is $BROKEN
    expect [$client call WAITAOF 1 0 10] is {0 0}
    expect [log_data_files $server] is $files
    $disk heal
    expect [$client call WAITAOF 1 0 0] is {1 0}
    wait_for_status $client ok
}

# ---- Effects that no write has asked room for

test "reads of every kind are answered while the log fails, even if they expire a key" {
    start_on_faulty_disk --enable-debug-command yes
    set other [$server connect]
    $other pipeline {{DEBUG SET-ACTIVE-EXPIRE 0} {PFADD hll a b}}
    fill $other {a b c d} 1 PX 1
    set deadline [expr {[clock milliseconds] + 1}]
    $disk inject EIO $WRITES
    $client send INCR n
    wait_for_status $other err
    wait_until {[clock milliseconds] > $deadline}
    expect [$other pipeline {
        {GET a} {PFCOUNT b} {PFCOUNT hll} MULTI {EXISTS c} EXEC {EVAL "return redis.call('EXISTS', 'd')" 0}
    }] is {(nil) 0 2 OK QUEUED 0 0}
    expect [$other refusal EVAL "return redis.call('SET', 'a', 1)" 0] contains $BROKEN
    $disk heal
    expect [$client read] is 1
}

test "keys expire and are evicted while the log fails, and it catches up" {
    start_on_faulty_disk --enable-debug-command yes --maxmemory-policy allkeys-random
    set other [$server connect]
    $other call DEBUG SET-ACTIVE-EXPIRE 0
    $other pipeline [lmap key [names due 3000] { list SET $key 1 PX 50 }]
    $other pipeline [lmap key [names kept 3000] { list SET $key [string repeat v 1000] }]
    $disk inject ENOSPC [list {*}$WRITES fallocate]
    $other call DEBUG SET-ACTIVE-EXPIRE 1
    $client send INCR n
    wait_for_status $other err
    wait_until {[$other call DBSIZE] <= 3001}
    $other call CONFIG SET maxmemory 1
    wait_until {[$other call DBSIZE] == 0}
    $other call CONFIG SET maxmemory 0
    $disk heal
    wait_for_status $other ok
    $other call SET last 1
    expect [[after_crash $server] call KEYS *] is last
}

test "a write that logs more than the disk has room for is answered once there is" {
    start_on_faulty_disk
    set other [$server connect]
    $other call SADD s {*}[lmap name [names m 2000] { string cat $name [string repeat x 1000] }]
    $disk inject ENOSPC [list {*}$WRITES fallocate]
    $client send SPOP s 1999
    wait_for_status $other err
    expect [$other pipeline {PING {SADD s a}}] is [list PONG "(error) $FULL"]
    expect [has_reply $client] is 0
    $disk heal
    expect [llength [$client read]] is 1999
    expect [[after_crash $server] call SCARD s] is 1
}

test "writes wait once 64 MiB have yet to reach a rewrite's new increment" {
    start_on_faulty_disk --appendfsync no --auto-aof-rewrite-percentage 0
    set other [$server connect]
    $client call SETRANGE big [expr {$MIB - 1}] x
    pause_snapshots $client
    $client call BGREWRITEAOF
    wait_for_snapshot_to_begin $client
    $disk inject hang pwrite *.incr
    set piece [string repeat x $MIB]
    for {set i 0} {$i < 64} {incr i} { $client call SET big $piece }
    $client send INCR n
    for {set i 0} {$i < 20} {incr i} { expect [$other call GET n] is (nil) }
    $disk heal
    expect [$client read] is 1
}
