# Libraries of functions in dumps and in the log.

source [project_file tests/harness/functions.tcl]
source [project_file tests/harness/snapshot.tcl]
source [project_file tests/harness/log_files.tcl]

proc load_all {client args} {
    foreach name $args { $client call FUNCTION LOAD [library $name $name "return '$name'"] }
}

proc names_after_crash {server_variable} {
    upvar $server_variable server
    $server stop KILL
    set server [$server restart]
    library_names [$server connect]
}

test "each change to the libraries outlasts a crash, before a rewrite and after" {
    set server [new_server -options $LOG_ON]
    set client [$server connect]
    load_all $client a b
    set payload [$client call FUNCTION DUMP]
    $client call FUNCTION DELETE a
    $client refusal FUNCTION LOAD [library b b {}]
    $client refusal FUNCTION RESTORE $payload
    expect [names_after_crash server] is b

    set client [$server connect]
    $client call FUNCTION FLUSH
    load_all $client c
    $client call BGREWRITEAOF
    wait_until {![$client info aof_rewrite_in_progress] && ![$client info aof_rewrite_scheduled]}
    $client call FUNCTION RESTORE $payload
    expect [names_after_crash server] is {a b c}
    expect [[$server connect] call FCALL c 0] is c
}

test "a function is logged as its effects" {
    set log [batches [list [list FUNCTION LOAD [library lib f {return redis.call('INCR', keys[1])}]] \
        {FCALL f 1 hits}]]
    expect $log contains [encode INCR hits]
    expect $log lacks FCALL
}

test "a dump has the libraries of its instant" {
    set server [snapshot_server]
    set client [$server connect]
    $client call MSET a 1 b 2
    load_all $client early
    begin_held_snapshot $client
    $client call FUNCTION FLUSH
    load_all $client late
    $client call CONFIG SET rdb-key-save-delay 0
    wait_for_snapshot $client
    expect [$client info rdb_changes_since_last_save] is 2
    expect [names_after_crash server] is early
}

test "loading a library meets a save rule" {
    set server [new_server -options {--appendonly no --save {1 1}}]
    set client [$server connect]
    load_all $client a
    wait_until {[file exists [$server path dump.rdb]]}
    expect [names_after_crash server] is a
}

test "a dump from before a change to the libraries is not taken to be as new as the log" {
    set server [new_server -options $LOG_ON]
    set client [$server connect]
    $client call SAVE
    load_all $client a
    $server stop
    expect [failed_start {*}[$server successor -options {--appendonly no}]] contains appendonlydir
}

test "DEBUG RELOAD and LOADAOF bring the libraries back" {
    set client [[new_server -options $LOG_ON] connect]
    load_all $client a
    $client call DEBUG RELOAD
    load_all $client b
    $client call DEBUG LOADAOF
    expect [library_names $client] is {a b}
    $client call DEBUG RELOAD NOSAVE NOFLUSH MERGE
    expect [library_names $client] is {a b}
    $client call DEBUG RELOAD NOSAVE
    expect [library_names $client] is a
}

test "shrike check counts a dump's libraries, and finds one that would stop a start" {
    set path [scratch_folder]/dump.rdb
    write_file $path [rdb::dump \xf5[rdb::text [library a a {}]]]
    expect [program_output check $path] contains "libraries of functions: 1"

    set broken [rdb::dump \xf5[rdb::text "#!lua name=a\n("]]
    set cause "a library cannot be loaded: Error compiling function"
    write_file $path $broken
    expect [failed_start -args [list check $path]] contains $cause
    expect [failed_start -options {--appendonly no} -files [list dump.rdb $broken]] contains $cause
}
