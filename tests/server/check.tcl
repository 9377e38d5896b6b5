# shrike check.

source [project_file tests/harness/log_files.tcl]

# Runs it in the folder, expects this exit status, and returns what it printed.
proc check {status folder args} {
    set run [launch_server -folder $folder -args [list check {*}$args]]
    expect "[$run wait_for_exit] [$run log]" matches "$status *"
    $run log
}

proc folder_with {files} {
    set folder [scratch_folder]
    dict for {name bytes} $files { write_file $folder/$name $bytes }
    return $folder
}

proc folder_with_log {bytes} { folder_with [dict get [with_log $bytes] -files] }

test "a dump is summed up, and its damage found" {
    set rdb [rdb_of {{SET a value EX 1000} {RPUSH l 1} {SELECT 3} {SET b 2}}]
    set folder [folder_with [list dump.rdb $rdb bad.rdb [string map {value valuf} $rdb]]]
    set output [check 0 $folder dump.rdb]
    foreach part {"checksum correct" "keys: 3, with a deadline: 1" "string: 2" "list: 1" "db3 keys: 1"} {
        expect $output contains $part
    }
    expect [check 1 $folder bad.rdb --fix] contains "--fix cannot repair that"
    expect [glob -tails -directory $folder *] has_items {dump.rdb bad.rdb}
}

test "a log can be named by its manifest, its folder, the server's folder or a file" {
    set folder [folder_with_log [batches {{SET a 1} {INCR a} {INCR a}}]]
    foreach path [list $MANIFEST appendonlydir . $INCREMENT] {
        set output [check 0 $folder $path]
        expect $output matches "*commands: 4, batches: 3, *under no checksum: 0\n    incr: 2\n*is sound*"
    }
}

test "--fix keeps a copy, says what is lost, and leaves a log that loads" {
    set bytes [string map {value valuf} [batches {{SET a 1} {SET b value}}]]
    set offset [last_batch_at $bytes]
    set folder [folder_with_log $bytes]
    expect [check 1 $folder $MANIFEST] contains "is damaged at offset $offset"
    expect [read_file $folder/$INCREMENT] is $bytes
    expect [check 0 $folder --fix $MANIFEST] contains "the [expr {[string length $bytes] - $offset}] bytes"
    expect [read_file $folder/$INCREMENT.copy-1] is $bytes
    expect [[[new_server -folder $folder -options $LOG_ON] connect] call KEYS *] is a
}

test "--fix on one file also empties those that build on it" {
    set folder [folder_with [list $MANIFEST "file a seq 1 type i\nfile b seq 2 type i\n" \
        appendonlydir/a [encode SET n 1]junk appendonlydir/b [encode INCR n]]]
    check 0 $folder appendonlydir/a --fix
    expect [read_file $folder/appendonlydir/b.copy-1] is [encode INCR n]
    expect [[[new_server -folder $folder -options $LOG_ON] connect] call GET n] is 1
}

test "--fix refuses while a server holds the log" {
    set server [new_server {*}[with_log [encode SET a 1]]]
    write_file [$server path appendonly.aof] *
    foreach path [list $MANIFEST $INCREMENT [$server path] appendonly.aof] {
        expect [check 2 [$server path] $path --fix] contains "nothing was changed"
    }
    expect [check 0 [$server path] $MANIFEST] contains "A server is using this log"
}

test "--fix leaves alone an unknown command, and a file that is no log" {
    set files [list a.aof [encode_all {{SET a 1} NOSUCH}] redis.conf "# port\nport 1\n"]
    set folder [folder_with $files]
    expect [check 1 $folder a.aof --fix] contains "NOSUCH is unknown"
    expect [check 1 $folder redis.conf --fix] contains "neither a dump nor a log"
    dict for {name bytes} $files { expect [read_file $folder/$name] is $bytes }
}

test "--truncate-to-timestamp ends the log before a later time" {
    set early "#TS:100\r\n[encode SET a 1]#TS:200\r\n[encode SET b 2]"
    set folder [folder_with_log "$early#TS:201\r\n[encode FLUSHALL]"]
    expect [check 0 $folder .] matches "*timestamps from *(100) to *(201)*"
    check 0 $folder . --truncate-to-timestamp 200
    expect [read_file $folder/$INCREMENT] is $early
}

test "a bad manifest or a missing part is a flaw, and bad usage is not" {
    expect [check 1 [folder_with [list $MANIFEST "file a\n"]] .] contains "line 1 is invalid"
    set folder [folder_with [list $MANIFEST "file a seq 1 type i\n"]]
    expect [check 1 $folder .] contains "No such file"
    expect [check 2 $folder absent] contains "No such file"
    expect [check 2 [scratch_folder] .] contains "no manifest"
    foreach arguments {{} {a b} {a --bogus} {a --truncate-to-timestamp}} {
        expect [check 2 $folder {*}$arguments] contains Usage:
    }
}

test "it answers to the names of Redis's checkers" {
    set folder [folder_with [list a.aof [encode SET a 1]]]
    foreach name {redis-check-aof redis-check-rdb} {
        set wrapper [list sh -c "ln -s \"\$0\" $name && exec ./$name \"\$@\""]
        set run [launch_server -folder $folder -wrapper $wrapper -args a.aof]
        expect [$run wait_for_exit] is 0
        expect [$run log] contains "a.aof is sound"
    }
}
