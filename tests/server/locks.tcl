# Two servers cannot share one set of files.

set UNPROTECTED {--enable-protected-configs yes}

proc beside {server args} { list -folder [$server path] -options $args }

proc files_of {server} {
    lsort [lsearch -all -inline -not -regexp [glob -tails -directory [$server path] *] {put$}]
}

test "a second server on the same dump or log is told who has it, and what to do" {
    set first [new_server]
    set output [failed_start {*}[beside $first]]
    expect $output contains "dump.rdb is in use by another process (pid [$first pid])"
    expect $output contains "give this one its own 'dir' or 'dbfilename'"
    expect [failed_start {*}[beside $first --appendonly no]] contains "dump.rdb is in use"
    set output [failed_start {*}[beside $first --dbfilename b.rdb]]
    expect $output contains "appendonly.aof.manifest is in use"
    expect $output contains "'appendfilename'"
    expect [[$first connect] call SAVE] is OK
}

test "servers with their own file names share a folder" {
    set first [new_server]
    set servers [list $first \
        [new_server {*}[beside $first --dbfilename b.rdb --appendfilename b.aof]] \
        [new_server {*}[beside $first --dbfilename c.rdb --appenddirname c]]]
    foreach server $servers { [$server connect] pipeline [list SAVE [list SET k $server]] }
    foreach server $servers { $server stop KILL }
    foreach server $servers { expect [[[$server restart] connect] call GET k] is $server }
}

test "a server that keeps no files leaves none, and cannot take another's" {
    set first [new_server -options {--save ""}]
    expect [files_of $first] is ""
    set owner [new_server {*}[beside $first]]
    [$owner connect] call SET k v
    foreach server [list $first [new_server {*}[beside $first --save ""]]] {
        set client [$server connect]
        expect [$client refusal SAVE] matches ERR*
        expect [$server log] contains "Cannot save: dump.rdb is in use"
        expect [$client refusal CONFIG SET save "60 1"] contains "dump.rdb is in use"
        expect [$client refusal CONFIG SET appendonly yes] contains "is in use"
        expect [$client call CONFIG GET save appendonly] has_items {save {} appendonly no}
    }
}

test "a clean exit leaves no lock behind" {
    set server [new_server]
    expect [$server stop] is 0
    expect [glob -nocomplain -directory [$server path] *.lock */*.lock] is ""
}

test "the lock follows dbfilename" {
    set first [new_server -options [list --appendonly no {*}$UNPROTECTED]]
    [$first connect] call CONFIG SET dbfilename b.rdb
    new_server {*}[beside $first --appendonly no]
    expect [failed_start {*}[beside $first --dbfilename b.rdb]] contains "b.rdb is in use"
    expect [[$first connect] refusal CONFIG SET dbfilename dump.rdb] contains "dump.rdb is in use"
    expect [[$first connect] call CONFIG GET dbfilename] is {dbfilename b.rdb}
}

test "the lock follows dir, which changes only while the log is off" {
    set server [new_server -options $UNPROTECTED]
    set client [$server connect]
    set folder [scratch_folder]
    expect [$client refusal CONFIG SET dir $folder] contains "set appendonly to no first"
    $client call CONFIG SET dir [$server path]
    $client call CONFIG SET appendonly no
    expect [$client refusal CONFIG SET dir [[new_server] path] appendonly yes] contains "is in use"
    expect [$client call CONFIG GET dir] is [list dir [file normalize [$server path]]]

    $client call CONFIG SET dir $folder
    expect [failed_start -folder $folder] contains "is in use"
    expect [[[new_server {*}[beside $server]] connect] call SAVE] is OK
}

test "a dump saved after a visit to another folder is still recorded" {
    set server [new_server -options $UNPROTECTED]
    [$server connect] pipeline [list {CONFIG SET appendonly no} \
        [list CONFIG SET dir [scratch_folder]] SAVE [list CONFIG SET dir [$server path]] {SET k v}]
    expect [[[$server restart] connect] call GET k] is v
}

test "only a server that keeps no files starts in a folder that cannot be written" {
    if {![file isdirectory /proc]} { skip "it needs a folder that even root cannot write" }
    expect [failed_start -options {--dir /proc}] matches \
        "*cannot create dump.rdb.lock: *belong in /proc: make that writable*"
    expect [[[new_server -options {--dir /proc --save ""}] connect] call SET k v] is OK
}
