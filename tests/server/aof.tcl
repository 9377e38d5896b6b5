# The append-only file on a sound disk: its settings, its files, and WAITAOF.

source [project_file tests/harness/disk.tcl]

proc logging_server {args} { new_server -options [list --appendonly yes {*}$args] }

proc appendonly {client} { lindex [$client call CONFIG GET appendonly] 1 }

# ---- Whether it is on

foreach {config expected} {
    "hz 10" yes
    "save 60 1" yes
    "appendonly no" no
    {save ""} no
    "save \"\"\nsave 60 1" yes
    "save \"\"\nappendonly yes" yes
    "appendonly yes\nsave \"\"" yes
} {
    test "appendonly is $expected with the config [brief $config]" {
        set server [new_server -config $config]
        set client [$server connect]
        expect [appendonly $client] is $expected
        expect [$client info aof_enabled] is [string is true $expected]
        expect [file exists [$server path appendonlydir]] is [string is true $expected]
        $client call CONFIG REWRITE
        expect [read_file [$server path redis.conf]] lacks "REWRITE\nappendonly"
    }
}

foreach {config save expected} {"hz 10" "" yes {save ""} "60 1" no} {
    test "CONFIG SET save [list $save] leaves appendonly $expected, and CONFIG REWRITE keeps that" {
        set server [new_server -config $config]
        set client [$server connect]
        $client call CONFIG SET save $save
        expect [appendonly $client] is $expected
        $client call CONFIG REWRITE
        expect [appendonly [[$server restart] connect]] is $expected
    }
}

test "the log's settings refuse what Redis refuses" {
    expect [refusal CONFIG SET appendonly maybe] matches "*argument must be 'yes' or 'no'"
    expect [refusal CONFIG SET appendfsync often] matches "*everysec, always, no"
    expect [refusal CONFIG SET appendfilename x] matches "*immutable*"
    expect [failed_start -options {--appendfilename a/b}] contains "can't be a path"
    expect [failed_start -config {appenddirname ""}] contains "can't be empty"
}

# ---- The files

foreach policy {everysec always no} {
    test "no acknowledged write is lost to a crash with appendfsync $policy" {
        set server [logging_server --appendfsync $policy]
        set big [string repeat 0123456789 300000]
        [$server connect] pipeline \
            [list {SET a 1} {SELECT 3} {RPUSH list x y} [list SET big $big] MULTI {INCR n} {INCR n} EXEC]
        set client [after_crash $server]
        expect [$client pipeline {{GET a} {SELECT 3} {LRANGE list 0 -1} {GET n}}] is {1 OK {x y} 2}
        expect [$client call GET big] is $big
    }
}

test "each batch has its length, and a transaction lies within one" {
    set server [logging_server]
    set client [$server connect]
    $client call SET a 1
    $client pipeline {MULTI {INCR a} {GET a} {INCR b} EXEC}
    set batches [list [encode_all {{select 0} {SET a 1}}] [encode_all {MULTI {INCR a} {INCR b} EXEC}]]
    set rest [read_file [increment_path $server]]
    foreach batch $batches {
        expect [regexp {^#B:(\w+):[^\r]*\r\n(.*)$} $rest -> length rest] is 1
        expect [string range $rest 0 [string length $batch]-1] is $batch
        set rest [string range $rest [string length $batch] end]
        expect [scan $length %x] is [string length $batch]
    }
    expect $rest is ""
}

test "the files have Redis's names, and only their owner may read them" {
    set server [logging_server --appenddirname logs --appendfilename mine]
    expect [file attributes [$server path logs] -permissions] is 040700
    foreach name {mine.1.base.rdb mine.1.incr.aof mine.manifest} {
        expect [file attributes [$server path logs/$name] -permissions] is 00600
    }
}

test "a restart goes on in the same file, and in the right database" {
    set server [logging_server]
    [$server connect] pipeline {{SELECT 2} {SET a 1}}
    set files [log_data_files $server]
    set server [$server restart]
    [$server connect] call SET b 2
    expect [log_data_files $server] is $files
    expect [[after_crash $server] pipeline {{KEYS *} {SELECT 2} {KEYS *}}] is {b OK a}
}

test "space that was set aside is given back at shutdown" {
    set server [logging_server]
    [$server connect] call SET a 1
    expect [$server stop] is 0
    file stat [increment_path $server] status
    expect [expr {$status(blocks) * 512}] < [expr {128 * $KIB}]
}

test "aof-timestamp-enabled notes the time between batches" {
    set server [logging_server --aof-timestamp-enabled yes]
    set before [clock seconds]
    [$server connect] call SET a 1
    expect [regexp {^#TS:(\d+)\r\n#B:} [read_file [increment_path $server]] -> stamp] is 1
    expect $stamp between [expr {$before - 1}] [expr {[clock seconds] + 1}]
    expect [[after_crash $server] call GET a] is 1
}

test "INFO gives the size of the files" {
    set server [logging_server]
    set client [$server connect]
    set base [file size [$server path appendonlydir/appendonly.aof.1.base.rdb]]
    $client call SET a 1
    expect [$client info aof_base_size] is $base
    expect [$client info aof_current_size] is [expr {$base + [file size [increment_path $server]]}]
    expect [$client info aof_buffer_length] is 0
    expect [$client info aof_last_write_status] is ok
    expect [$client info aof_last_rewrite_time_sec] is -1
}

test "a client that has stopped sending still gets its held replies" {
    set client [[logging_server --appendfsync always] connect]
    $client write [encode_all {{INCR n} {INCR n}}]
    $client close_output
    expect [$client rest] is ":1\r\n:2\r\n"
}

test "QUIT after a write closes the connection only once the write is answered" {
    set client [[logging_server --appendfsync always] connect]
    $client write [encode_all {{INCR n} QUIT}]
    expect [$client rest] is ":1\r\n+OK\r\n"
}

# ---- WAITAOF

test "WAITAOF checks its arguments" {
    expect [refusal WAITAOF 2 0 0] is "ERR value is out of range, value must between 0 and 1"
    expect [refusal WAITAOF x 0 0] is "ERR value is not an integer or out of range"
    expect [refusal WAITAOF 0 -1 0] is "ERR value is out of range, must be positive"
    expect [refusal WAITAOF 0 0 -1] is "ERR timeout is negative"
    expect [refusal WAITAOF 0 0 x] is "ERR timeout is not an integer or out of range"
}

test "WAITAOF without a log" {
    set client [[new_server -options {--appendonly no}] connect]
    expect [$client call WAITAOF 0 0 0] is {0 0}
    expect [$client refusal WAITAOF 1 0 0] is \
        "ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled."
}

test "WAITAOF has a write synced even with appendfsync no, but does not wait inside MULTI" {
    set client [[logging_server --appendfsync no] connect]
    $client call SET a 1
    expect [$client call WAITAOF 0 0 0] is {0 0}
    expect [$client pipeline {MULTI {WAITAOF 1 0 0} EXEC}] is {OK QUEUED {{0 0}}}
    expect [$client pipeline {{SET a 2} {WAITAOF 1 0 0} {GET a}}] is {OK {1 0} 2}
}

test "everysec syncs unasked, as does a change to always" {
    set client [[logging_server] connect]
    $client call SET a 1
    wait_until {[$client call WAITAOF 0 0 0] eq {1 0}}
    $client pipeline {{CONFIG SET appendfsync no} {SET a 2} {CONFIG SET appendfsync always}}
    expect [$client call WAITAOF 0 0 0] is {1 0}
}

test "WAITAOF for a replica ends with its timeout, or with CLIENT UNBLOCK" {
    set server [logging_server]
    set client [$server connect]
    set other [$server connect]
    set id [$client call CLIENT ID]
    expect [$client call WAITAOF 1 1 10] is {1 0}
    foreach {reason reply} {
        TIMEOUT {1 0} ERROR {(error) UNBLOCKED client unblocked via CLIENT UNBLOCK}
    } {
        $client send WAITAOF 1 1 0
        wait_until {[$other info blocked_clients] == 1}
        expect [$other call CLIENT UNBLOCK $id $reason] is 1
        expect [$client read] is $reply
    }
    $client send WAITAOF 1 1 0
    wait_until {[$other info blocked_clients] == 1}
    $client close
    wait_until {[$other info blocked_clients] == 0}
}

test "WAITAOF waits for the base of a new log, and fails if the log is switched off" {
    set server [new_server -options {--appendonly no}]
    set client [$server connect]
    set other [$server connect]
    $client call SET a 1
    foreach {ending reply} {{appendonly no} {(error) ERR WAITAOF*} {rdb-key-save-delay 0} {1 0}} {
        pause_snapshots $other
        $other call CONFIG SET appendonly yes
        $client send WAITAOF 1 0 0
        wait_until {[$other info blocked_clients] == 1}
        $other call CONFIG SET {*}$ending
        expect [$client read] matches $reply
    }
    expect [[after_crash $server -options {--appendonly yes}] call GET a] is 1
}
