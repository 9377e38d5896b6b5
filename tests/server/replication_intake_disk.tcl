# What a full sync does to a replica's files: the log's new base, the dump, and kept dumps.

source [project_file tests/harness/sync.tcl]

set WITH_LOG {--appendonly yes --save {3600 1}}
set WITH_DUMP {--appendonly no --save {3600 1}}

# Sets `disk`, `server`, `client` and `source` in the caller. The dump holds the old data too.
proc start_with_old_files {args} {
    upvar 1 disk disk server server client client source source
    start_on_faulty_disk --hz 100 --enable-debug-command yes {*}$args
    set source [SyncSource new]
    give_old_data $client
    $client call SAVE
}

proc sync_new_data {source client} {
    $source call_up $client
    $source write [with_mark $::NEW_RDB]
}

proc base_of {server} { read_file [glob [$server path appendonlydir]/*.base.rdb] }

test "the received bytes become the log's base, and the stream follows them" {
    start_with_old_files {*}$WITH_LOG
    sync_new_data $source $client
    $source write [encode SET both streamed]
    wait_until {[$client info master_repl_offset] > 1000}
    wait_until {[llength [log_data_files $server]] == 3}
    expect [base_of $server] is $NEW_RDB
    expect [$client info aof_rewrites] is 0
    expect [holdings_after_crash $server] is {{both new} streamed new}
}

test "a base in Valkey's dialect is soon rewritten in Redis's" {
    start_with_old_files {*}$WITH_LOG
    $source call_up $client
    $source write [with_mark [rdb::dump $NEW_BODY 80]]
    wait_until {[$client info aof_rewrites] == 1}
    wait_for_rewrite $client
    expect [base_of $server] matches REDIS*
    expect [holdings_after_crash $server] is $NEW
}

test "without a log, the received bytes become the dump" {
    start_with_old_files {*}$WITH_DUMP
    sync_new_data $source $client
    wait_for_link $client
    expect [read_file [$server path dump.rdb]] is $NEW_RDB
    expect [$client info rdb_changes_since_last_save] is 0
}

foreach command {BGSAVE BGREWRITEAOF} {
    test "a running $command of the old data does not land after a sync" {
        start_with_old_files {*}[expr {$command eq "BGSAVE" ? $WITH_DUMP : $WITH_LOG}]
        pause_snapshots $client
        $client call $command
        wait_for_snapshot_to_begin $client
        sync_new_data $source $client
        wait_for_link $client
        resume_snapshots $client
        wait_for_rewrite $client
        expect [$client info rdb_bgsave_in_progress] is 0
        expect [holdings_after_crash $server] is $NEW
    }
}

test "a log that is switched on around a sync ends up with the new data" {
    start_with_old_files {*}$WITH_DUMP
    $source call_up $client
    $source write [string range [with_mark $NEW_RDB] 0 end-1]
    wait_until {[temporary_files $server] ne ""}
    pause_snapshots $client
    $client call CONFIG SET appendonly yes
    $source write [string index $SYNC_MARK end]
    $source offer
    expect [holdings $client] is $OLD
    $source write [with_mark $NEW_RDB]
    wait_for_link $client
    expect [$client info aof_rewrite_scheduled] is 0
    expect [holdings_after_crash $server] is $NEW
}

test "REPLICAOF NO ONE that comes too late accepts no write until the new data is there" {
    start_with_old_files {*}$WITH_LOG
    $disk inject hang rename *.manifest
    sync_new_data $source $client
    $disk wait_for_hit
    expect [holdings $client] is $OLD
    $client call REPLICAOF NO ONE
    expect [$client refusal SET both mine] matches LOADING*
    $disk heal
    wait_until {![regexp {loading:1} [$client call INFO persistence]]}
    expect [holdings $client] is $NEW
    expect [$client info role] is master
    $client call SET both mine
    expect [holdings_after_crash $server] is {{both new} mine new}
}

test "a shutdown that comes too late saves the new data" {
    start_with_old_files {*}$WITH_LOG
    $disk inject hang rename *.manifest
    sync_new_data $source $client
    $disk wait_for_hit
    $server signal TERM
    $server wait_for_log "*shutting down*"
    $disk heal
    expect [$server wait_for_exit] is 0
    expect [holdings_after_crash $server -options $WITH_DUMP] is $NEW
}

foreach {files options} [list log $WITH_LOG dump $WITH_DUMP] {
    test "a crash at any step leaves wholly the old data or the new ($files)" {
        set outcomes ""
        for {lassign {0 1} step was_hit} {$was_hit} {incr step} {
            start_with_old_files {*}$WITH_LOG --appendfsync no
            if {$files eq "dump"} { $client pipeline {{CONFIG SET appendonly no} SAVE} }
            $disk inject kill rename * $step 1
            sync_new_data $source $client
            wait_until {[llength [$disk hits]] || [string match "*Full sync: done*" [$server log]]}
            set was_hit [llength [$disk hits]]
            lappend outcomes [holdings_after_crash $server -options $options]
            expect [temporary_files $server] is ""
        }
        expect [lsort -unique $outcomes] has_items [list $OLD $NEW]
        expect [lindex $outcomes end] is $NEW
    }
}

foreach {files options mode} [list log $WITH_LOG disabled dump $WITH_DUMP swapdb] {
    test "a disk that fails at any step leaves wholly the old data or the new ($files, $mode)" {
        start_with_old_files {*}$options --repl-diskless-load $mode --appendfsync no
        for {set step 0} true {incr step} {
            set logged [string length [$server log]]
            $disk inject ENOSPC {write fsync rename} * $step 1
            sync_new_data $source $client
            wait_until {[regexp -start $logged {Full sync: (done|failed)} [$server log] - outcome]}
            $disk heal
            if {$outcome eq "done"} break
            $client call REPLICAOF NO ONE
            expect [holdings $client] is $OLD
            wait_until {[temporary_files $server] eq ""}
            $client call DEBUG {*}[expr {$files eq "log" ? "LOADAOF" : "RELOAD NOSAVE"}]
            expect [holdings $client] is $OLD
        }
        expect $step >= 3
        expect [holdings $client] is $NEW
        expect [holdings_after_crash $server] is $NEW
    }
}

# ---- Kept dumps

proc kept_dumps {server} { lsort [glob -nocomplain -tails -directory [$server path] *.kept-*] }

# The server has so many keys, and connects by itself to `source`, which is set in the caller.
proc start_unbidden {keys {files {}} args} {
    upvar 1 disk disk server server client client source source
    set source [SyncSource new]
    set disk [Disk new]
    set server [new_server -wrapper [$disk wrapper] \
        -files [list dump.rdb [rdb::dump [rdb_strings [names k $keys]]] {*}$files] \
        -options [list --hz 100 --replicaof 127.0.0.1 [$source port] {*}$args]]
    set client [$server connect]
}

proc send_keys {source keys {id ""}} {
    $source offer $id
    $source write [with_mark [rdb::dump [rdb_strings [names new $keys]]]]
}

foreach mode {disabled swapdb} {
    test "the old data is kept when a stranger sends under half as many keys ($mode)" {
        start_unbidden 101 {} --repl-diskless-load $mode
        send_keys $source 50
        wait_for_link $client
        set name [$client info replica_kept_dump]
        expect $name matches dump.rdb.kept-20??????-??????-101-keys.rdb
        expect [$server log] contains "kept in $name"
        expect [$client call DBSIZE] is 50
        set reader [new_server -files [list dump.rdb [read_file [$server path $name]]]]
        expect [[$reader connect] call KEYS *] has_items [names k 101]
    }
}

test "nothing is kept for half as many keys, the same history, or a primary that was asked for" {
    start_unbidden 100
    send_keys $source 50
    wait_for_link $client
    send_keys $source 10
    wait_until {[regexp {(Full sync: done.*){2}} [$server log]]}
    set other [SyncSource new]
    $client call REPLICAOF 127.0.0.1 [$other port]
    send_keys $other 1 [string repeat b 40]
    wait_for_link $client
    expect [$client call DBSIZE] is 1
    expect [kept_dumps $server] is ""
}

test "three dumps are kept, and a fuller one never gives way to an emptier" {
    set earlier [lmap keys {30 10 20} { string cat dump.rdb.kept-2020010[incr day]-000000-$keys-keys.rdb }]
    foreach {keys left} {9 {30 10 20} 10 {30 20 10} 25 {30 20 25}} {
        start_unbidden $keys [concat {*}[lmap name $earlier { list $name x }]]
        send_keys $source 0
        wait_for_link $client
        expect [lmap name [kept_dumps $server] { lindex [split $name -] end-1 }] is $left
    }
}

test "the old data stays for as long as it cannot be kept" {
    start_unbidden 10
    $disk inject ENOSPC write *.kept-*
    send_keys $source 0
    $server wait_for_log "*the old data cannot be kept*No space left*"
    expect [$client call DBSIZE] is 10
    expect [kept_dumps $server] is ""
    expect [[after_crash $server] call DBSIZE] is 10
}
