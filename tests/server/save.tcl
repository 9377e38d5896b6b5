# When the dump is saved: SAVE, BGSAVE, the rules and FLUSHALL, and what follows a failure.

source [project_file tests/harness/load.tcl]

set BUSY "ERR Background save already in progress"

# Sets `server` and `client`. There is no log unless the options ask for one, and there is one key.
proc start {rules args} {
    upvar 1 server server client client
    set server [new_server -options \
        [list --save $rules --appendonly no --enable-protected-configs yes {*}$args]]
    set client [$server connect]
    $client call SET k first
}

# No snapshot of any key ends between these two.
proc hold_saves {client} { $client call CONFIG SET rdb-key-save-delay 2000000000 }
proc release_saves {client} { $client call CONFIG SET rdb-key-save-delay 0 }

proc wait_for_saves {client count} {
    wait_until {[$client info rdb_saves] >= $count && ![$client info rdb_bgsave_in_progress]}
}

proc after_crash {server args} {
    $server stop KILL
    [[$server restart] connect] call {*}$args
}

proc has_dump {server {name dump.rdb}} { file isfile [$server path $name] }

# No file can be renamed over a folder, not even by root.
proc obstruct {server} { file mkdir [$server path dump.rdb] }
proc clear_obstruction {server} { file delete [$server path dump.rdb] }

proc fail_in_background {client} {
    $client call BGSAVE
    wait_until {[$client info rdb_last_bgsave_status] eq "err"}
}

# ---- Settings

test "the first save line replaces the default rules, and later ones add to it" {
    foreach {config options rules} {
        "" {} "3600 1 300 100 60 10000"
        "save 900 1" {} "900 1"
        "save 900 1\nsave 800 2" {--save 700 3} "900 1 800 2 700 3"
        "save 900 1" {--save ""} ""
    } {
        set client [[new_server -config $config -options $options] connect]
        expect [$client call CONFIG GET save] is [list save $rules]
        $client call CONFIG SET save "600 4"
        expect [$client call CONFIG GET save] is {save {600 4}}
    }
}

test "bad rules and file names are refused" {
    start ""
    foreach rules {60 "0 1" "1 -1" "a 1" "1 1 1"} {
        expect [$client refusal CONFIG SET save $rules] contains "Invalid save parameters"
    }
    expect [$client refusal CONFIG SET dbfilename a/b] contains "can't be a path, just a filename"
    expect [$client refusal CONFIG SET dbfilename ""] contains "can't be empty"
}

# ---- SAVE and BGSAVE

test "SAVE answers once a private file is in place" {
    start "" --dbfilename my.rdb
    expect [$client info rdb_changes_since_last_save] is 1
    expect [$client call SAVE] is OK
    expect [file attributes [$server path my.rdb] -permissions] is 00600
    expect [$client info rdb_changes_since_last_save] is 0
    expect [$server log] contains "DB saved on disk"
    $client call SET k second
    expect [after_crash $server GET k] is first
}

test "LASTSAVE gives the time of the start, and then of the last success" {
    set before [clock seconds]
    start ""
    set started [$client call LASTSAVE]
    expect $started between $before [clock seconds]
    wait_until {[clock seconds] > $started}
    obstruct $server
    $client refusal SAVE
    expect [$client call LASTSAVE] is $started
    clear_obstruction $server
    $client call SAVE
    expect [$client call LASTSAVE] > $started
    expect [$client info rdb_last_save_time] is [$client call LASTSAVE]
}

test "SAVE holds up nobody else, and a SAVE or BGSAVE that comes meanwhile follows it" {
    start ""
    hold_saves $client
    lassign [list [$server connect] [$server connect] [$server connect]] first second quitter
    $first send SAVE
    wait_until {[$client info rdb_bgsave_in_progress]}
    $client call SET k second
    $second write "PING\r\nSAVE\r\n"
    $quitter write "CLIENT ID\r\nSAVE\r\n"
    $second read
    $client call CLIENT KILL ID [$quitter read]
    expect [$client call BGSAVE] is "Background saving scheduled"
    release_saves $client
    expect [list [$first read] [$second read]] is {OK OK}
    expect [after_crash $server GET k] is second
}

test "BGSAVE saves its own instant, and reports on itself" {
    start ""
    expect [$client info rdb_last_bgsave_time_sec] is -1
    hold_saves $client
    expect [$client call BGSAVE] is "Background saving started"
    $client call MSET k second other 1
    expect [$client info rdb_bgsave_in_progress] is 1
    expect [$client info rdb_current_bgsave_time_sec] >= 0
    foreach command {SAVE BGSAVE {BGSAVE SCHEDULE}} { expect [$client refusal {*}$command] is $BUSY }

    release_saves $client
    wait_for_saves $client 1
    expect [$client info rdb_changes_since_last_save] is 2
    expect [$client info rdb_last_bgsave_status] is ok
    expect [$client info rdb_last_bgsave_time_sec] >= 0
    expect [$client info rdb_current_bgsave_time_sec] is -1
    expect [$server log] matches "*Background saving started by pid*terminated with success*"
    expect [after_crash $server MGET k other] is {first (nil)}
}

test "BGSAVE refuses unknown options, and SAVE refuses MULTI" {
    foreach options {NOW {SCHEDULE CANCEL} {CANCEL CANCEL}} {
        expect [refusal BGSAVE {*}$options] is "ERR syntax error"
    }
    call MULTI
    expect [refusal SAVE] is "ERR Command not allowed inside a transaction"
}

test "BGSAVE inside MULTI saves the whole transaction" {
    start ""
    expect [lindex [$client pipeline {MULTI BGSAVE {SET k second} EXEC}] end 0] is \
        "Background saving scheduled"
    wait_for_saves $client 1
    expect [after_crash $server GET k] is second
}

test "BGSAVE CANCEL keeps the old dump, and is no failure" {
    start "3600 1"
    expect [$client refusal BGSAVE CANCEL] matches "ERR * not in progress or scheduled"
    $client call SAVE
    set files [glob -directory [$server path] *]
    hold_saves $client
    $client pipeline {{SET k second} BGSAVE}
    expect [$client call BGSAVE CANCEL] is "Background saving cancelled"
    wait_for_saves $client 2
    expect [$client info rdb_last_bgsave_status] is ok
    expect [glob -directory [$server path] *] has_items $files

    expect [lindex [$client pipeline {MULTI BGSAVE {BGSAVE CANCEL} EXEC}] end 1] is \
        "Scheduled background saving cancelled"
    wait_for_ticks $client 2
    expect [$client info rdb_saves] is 2
    expect [after_crash $server GET k] is first
}

test "behind a rewrite of the log, BGSAVE needs SCHEDULE, and SAVE waits" {
    foreach command {{BGSAVE SCHEDULE} SAVE} {
        start "" --appendonly yes
        hold_saves $client
        $client call BGREWRITEAOF
        wait_until {[$client info current_save_keys_total]}
        expect [$client refusal BGSAVE] matches "ERR Another child process is active*"
        set saver [$server connect]
        $saver send {*}$command
        wait_for_ticks $client 2
        expect [$client info rdb_saves] is 0
        release_saves $client
        expect [$saver read] is [expr {$command eq "SAVE" ? "OK" : "Background saving scheduled"}]
        wait_for_saves $client 1
        expect [has_dump $server] is 1
    }
}

test "a running save keeps its name and its folder" {
    start ""
    hold_saves $client
    $client call BGSAVE
    expect [$client refusal CONFIG SET dir [scratch_folder]] contains "a snapshot is being written"
    $client call CONFIG SET dbfilename new.rdb
    release_saves $client
    wait_for_saves $client 1
    expect [list [has_dump $server] [has_dump $server new.rdb]] is {1 0}
    expect [$client info rdb_changes_since_last_save] is 1
    $client call SAVE
    expect [has_dump $server new.rdb] is 1
}

# ---- Rules

test "a rule needs both its seconds and its changes" {
    start "3600 1 1 3" --hz 100
    $client call SET k second
    wait_until {[$client info uptime_in_seconds] >= 2}
    expect [$client info rdb_saves] is 0
    $client call SET k third
    wait_for_saves $client 1
    expect [$server log] contains "3 changes in 1 seconds. Saving..."
    expect [after_crash $server GET k] is third
}

# ---- FLUSHALL

test "with rules, what FLUSHALL has removed does not come back" {
    foreach command {FLUSHALL {FLUSHALL ASYNC}} {
        start "3600 1"
        $client call SAVE
        $client call {*}$command
        expect [after_crash $server DBSIZE] is 0
    }
    start "3600 1"
    $client pipeline {SAVE MULTI FLUSHALL {SET other 1} EXEC}
    wait_for_saves $client 2
    expect [after_crash $server KEYS *] is other
}

test "without rules FLUSHALL leaves the dump alone, as FLUSHDB always does" {
    foreach {rules command} {"" FLUSHALL "3600 1" FLUSHDB} {
        start $rules
        $client pipeline [list SAVE $command]
        wait_for_ticks $client 2
        expect [after_crash $server GET k] is first
    }
}

test "FLUSHALL lets a running save end, and answers after another" {
    start "3600 1"
    hold_saves $client
    $client call BGSAVE
    set flusher [$server connect]
    $flusher send FLUSHALL
    wait_until {[$client call DBSIZE] == 0}
    release_saves $client
    expect [$flusher read] is OK
    expect [$client info rdb_saves] is 2
    expect [$server log] contains "Background saving terminated with success"
    expect [after_crash $server DBSIZE] is 0
}

test "with the log on, FLUSHALL does not wait for a running save" {
    start "3600 1" --appendonly yes
    hold_saves $client
    $client call BGSAVE
    expect [$client call FLUSHALL] is OK
    expect [after_crash $server DBSIZE] is 0
}

test "the save after FLUSHALL is tried until it succeeds, and refuses no writes" {
    start "3600 1"
    obstruct $server
    expect [$client call FLUSHALL] is OK
    wait_until {[$client info rdb_saves_consecutive_failures] >= 2}
    expect [$client call SET other 1] is OK
    clear_obstruction $server
    wait_until {[has_dump $server]}
}

# ---- Failures

test "a failed SAVE is reported to its client alone" {
    start "3600 1"
    obstruct $server
    expect [$client refusal SAVE] is ERR
    expect [$server log] matches "*Write error while saving DB*dump.rdb*directory*"
    expect [$client info rdb_saves_consecutive_failures] is 1
    expect [$client call SET k second] is OK
    clear_obstruction $server
}

test "a failed BGSAVE stops writes and not reads, until a retry succeeds" {
    start "3600 100"
    obstruct $server
    fail_in_background $client
    expect [$client refusal SET k second] matches "MISCONF Redis is configured to save RDB*"
    expect [$client call GET k] is first
    expect [$server log] contains "Background saving error"
    clear_obstruction $server
    wait_until {[$client info rdb_last_bgsave_status] eq "ok"}
    expect [$client info rdb_saves_consecutive_failures] is 0
    expect [$client call SET k second] is OK
    expect [after_crash $server GET k] is first
}

test "writes are stopped only while there are rules and stop-writes-on-bgsave-error" {
    start ""
    obstruct $server
    fail_in_background $client
    expect [$client call SET k second] is OK
    $client call CONFIG SET save "3600 1"
    expect [$client refusal DEL k] matches "MISCONF *"
    $client call CONFIG SET stop-writes-on-bgsave-error no
    expect [$client call DEL k] is 1
    $client call CONFIG SET save ""
}

test "a save fails if its folder has gone, and works once dir names another" {
    start "3600 1"
    set doomed [scratch_folder]
    $client call CONFIG SET dir $doomed
    file delete -force $doomed
    fail_in_background $client
    expect [$client refusal DEL k] matches "MISCONF *"
    $client call CONFIG SET dir [$server path]
    wait_until {[$client info rdb_last_bgsave_status] eq "ok"}
    expect [after_crash $server GET k] is first
}

test "a limit on the size of files fails the save, and leaves the old dump and no other file" {
    set server [new_server -wrapper "prlimit --fsize=$MIB" -options {--save "" --rdbcompression no}]
    set client [$server connect]
    $client pipeline {{SET k first} SAVE}
    set files [glob -directory [$server path] *]
    $client call SETRANGE k [expr {2 * $MIB}] x
    expect [$client refusal SAVE] is ERR
    expect [$server log] contains "File too large"
    expect [glob -directory [$server path] *] has_items $files
    expect [after_crash $server GET k] is first
}
