# Which file a start loads, and the two cases in which it stops to ask.

source [project_file tests/harness/disk.tcl]

set ON {-options {--appendonly yes}}
set OFF {-options {--appendonly no}}
set LOG appendonlydir
set LEDGER appendonlydir.appendonly.aof.ledger

proc run {server args} { lindex [[$server connect] pipeline $args] end }

proc value {server} { run $server {GET k} }

proc crash {server} {
    $server stop KILL
    return $server
}

proc switch_log {server state} {
    set client [$server connect]
    $client call CONFIG SET appendonly $state
    wait_for_rewrite $client
}

# A server that has crashed with k at "dumped" in its dump, and at "logged" in its log.
proc with_newer_log {args} {
    set server [new_server {*}$args]
    run $server {SET k dumped} SAVE {SET k logged}
    crash $server
}

proc dump_with {value} {
    set server [new_server {*}$::OFF]
    run $server [list SET k $value] SAVE
    read_file [$server path dump.rdb]
}

proc data_files {server} {
    set paths [glob -types f -directory [$server path] dump.rdb *.ledger appendonlydir/*]
    concat {*}[lmap path [lsort $paths] {
        if {[file extension $path] eq ".lock"} continue
        list $path [read_file $path]
    }]
}

proc move_away {server name} { file rename [$server path $name] [scratch_folder] }

proc refused {server args} {
    set settings [$server successor {*}$args]
    set before [data_files $server]
    set output [failed_start {*}$settings]
    expect [data_files $server] is $before
    return $output
}

proc append_file {path bytes} { write_file $path [read_file $path]$bytes }

# ---- Starts that need no choice

test "the log wins over the dump, at every restart" {
    set server [with_newer_log]
    foreach round {1 2} {
        set server [$server restart]
        expect [value $server] is logged
        crash $server
    }
}

test "a dump with no log is loaded, and the log is begun from it" {
    set server [new_server -files [list dump.rdb [dump_with restored]]]
    expect [value $server] is restored
    expect [[$server connect] info rdb_last_load_keys_loaded] is 1
    set server [[crash $server] restart]
    expect [value $server] is restored
    move_away [crash $server] dump.rdb
    expect [value [$server restart]] is restored
}

test "after a clean shutdown the log may be off, and then on again" {
    set server [new_server]
    run $server {SET k first}
    set server [$server restart {*}$OFF]
    expect [value $server] is first
    run $server {SET k second}
    set server [$server restart {*}$ON]
    expect [value $server] is second
    run $server {SET k third}
    expect [value [[crash $server] restart]] is third
}

test "a log with nothing newer than the dump may be off" {
    expect [value [[crash [new_server]] restart {*}$OFF]] is (nil)

    set server [new_server -files [list dump.rdb [dump_with restored]]]
    expect [value [[crash $server] restart {*}$OFF]] is restored

    set server [new_server -options {--shutdown-on-sigterm nosave}]
    run $server {SET k saved} SAVE
    expect [value [[$server restart] restart {*}$OFF]] is saved
}

test "a rewrite does not make the log newer than the dump, but a write after it does" {
    foreach commands {{SAVE BGREWRITEAOF} {BGSAVE BGREWRITEAOF}} {
        set server [new_server]
        run $server {SET k saved} {*}$commands
        wait_for_rewrite [$server connect]
        expect [value [[crash $server] restart {*}$OFF]] is saved
    }
    foreach commands {{{SET k logged} BGREWRITEAOF} {BGREWRITEAOF {SET k logged}}} {
        set server [new_server]
        run $server {SET k saved} SAVE {*}$commands
        wait_for_rewrite [$server connect]
        expect [refused [crash $server] {*}$OFF] contains "holds newer data"
    }
}

test "a server that keeps no files still records a dump that it is told to save" {
    set server [[new_server] restart -options {--save ""}]
    run $server {SET k saved} SAVE
    expect [value [$server restart {*}$ON]] is saved
}

test "a damaged dump stops the start, and is left alone" {
    set dump [string range [dump_with restored] 0 end-12]
    set server [launch_server -files [list dump.rdb $dump]]
    expect [$server wait_for_exit] is 1
    expect [$server log] contains "Cannot start: dump.rdb: "
    expect [read_file [$server path dump.rdb]] is $dump
    expect [glob -nocomplain [$server path $LOG/*]] is ""
}

test "one line says what the settings can lose" {
    expect [[new_server {*}$OFF] log] contains "a crash loses every write since the last snapshot"
    expect [[new_server -options {--save ""}] log] contains "is lost when the server stops"
    expect [[new_server] log] contains "power"
}

# ---- The two stops

test "a restored dump stops the start, and either remedy works" {
    foreach {moved kept} [list dump.rdb logged $LOG restored] {
        set server [with_newer_log]
        write_file [$server path dump.rdb] [dump_with restored]
        set output [refused $server]
        expect $output contains "dump.rdb is not the dump that belongs with the log"
        expect $output contains "To keep the log's data, move dump.rdb out of the folder"
        expect $output contains "To start from dump.rdb instead, move $LOG/appendonly.aof* out"
        expect [refused $server {*}$OFF] contains "is not the dump"
        move_away $server $moved
        set server [$server restart]
        expect [value $server] is $kept
        expect [value [[crash $server] restart]] is $kept
    }
}

test "the server's own previous dump counts as restored, with or without checksums" {
    foreach checksum {yes no} {
        set server [new_server -options [list --rdbchecksum $checksum]]
        run $server {SET k old} SAVE
        set backup [read_file [$server path dump.rdb]]
        run $server {SET k new} SAVE
        set server [[crash $server] restart]
        write_file [[crash $server] path dump.rdb] $backup
        expect [refused $server] contains "is not the dump"
    }
}

test "a newer log that is off stops the start, and either remedy works" {
    set server [with_newer_log]
    set output [refused $server {*}$OFF]
    expect $output contains "the log is off, but $LOG/appendonly.aof* holds newer data than dump.rdb"
    expect $output contains "To keep the log's data, start again with 'appendonly yes'"
    expect [refused $server -options {--save ""}] contains "holds newer data"
    set server [$server restart {*}$ON]
    switch_log $server no
    expect [value [[crash $server] restart {*}$OFF]] is logged

    set server [with_newer_log]
    file rename {*}[glob [$server path $LOG/appendonly.aof*]] [scratch_folder]
    expect [value [$server restart {*}$OFF]] is dumped
}

test "a log that is off and has no dump stops the start" {
    set server [new_server]
    run $server {SET k logged}
    expect [refused [crash $server] {*}$OFF] contains "dump.rdb, which does not exist"
}

# ---- CONFIG SET appendonly, and a restart with either setting

test "after the log is switched off, the newer of the two files is loaded" {
    foreach setting [list $ON $OFF] {
        foreach {last newest} {PING logged SAVE unlogged} {
            set server [new_server]
            run $server {SET k dumped} SAVE {SET k logged} {CONFIG SET appendonly no} \
                {SET k unlogged} $last
            foreach round {1 2} {
                set server [[crash $server] restart {*}$setting]
                expect [value $server] is $newest
            }
        }
    }
}

test "after the log is switched on, it is loaded" {
    foreach setting [list $ON $OFF] {
        set server [new_server {*}$OFF]
        run $server {SET k dumped} SAVE
        switch_log $server yes
        run $server {SET k logged}
        set server [[crash $server] restart {*}$setting]
        expect [value $server] is logged
        run $server {SET k last}
        expect [value [$server restart {*}$ON]] is last
    }
}

test "a log that is switched on while a dump is being saved knows that dump" {
    set server [new_server -options {--appendonly no --rdb-key-save-delay 100000}]
    run $server {SET k dumped} BGSAVE {CONFIG SET appendonly yes}
    switch_log $server yes
    run $server {SET k logged}
    expect [value [[crash $server] restart]] is logged
}

test "a rewrite while the log is off is loaded only until the next dump" {
    set server [new_server {*}$OFF]
    run $server {SET k dumped} SAVE {SET k rewritten} BGREWRITEAOF
    switch_log $server no
    set server [[crash $server] restart]
    expect [value $server] is rewritten
    run $server BGREWRITEAOF {SET k last} SAVE
    switch_log $server no
    expect [value [[crash $server] restart {*}$ON]] is last
}

test "a crash soon after any of these steps never leads to a stop" {
    expr {srand(4)}
    set steps {BGSAVE BGREWRITEAOF {CONFIG SET appendonly no} {CONFIG SET appendonly yes}}
    foreach setting [list $ON $OFF] {
        set server [new_server {*}$setting]
        for {set round 1} {$round <= 12} {incr round} {
            run $server [list SET k $round] SAVE {INCR noise} \
                {*}[lmap _ {1 2 3} { lindex $steps [expr {int(rand() * 4)}] }]
            after [expr {int(rand() * 4)}]
            set server [[crash $server] restart]
            expect [value $server] is $round
        }
    }
}

# ---- Names, copies and other writers

test "a copy of the folder starts as the original would, whatever its dates" {
    set server [with_newer_log]
    set copy [scratch_folder]/copy
    file copy [$server path] $copy
    file mtime $copy/dump.rdb [expr {[clock seconds] + 60}]
    expect [failed_start -folder $copy {*}$OFF] contains "holds newer data"
    expect [value [new_server -folder $copy]] is logged
}

test "a dump may be renamed, but dbfilename may not point at a stranger" {
    set server [with_newer_log]
    write_file [$server path other.rdb] [dump_with restored]
    expect [refused $server -options {--dbfilename other.rdb}] contains "other.rdb is not the dump"
    file rename [$server path dump.rdb] [$server path renamed.rdb]
    expect [value [$server restart -options {--dbfilename renamed.rdb}]] is logged
}

test "saving a backup under another name leaves the usual dump known" {
    set server [new_server -options {--enable-protected-configs yes}]
    run $server {SET k dumped} SAVE {SET k copied} {CONFIG SET dbfilename backup.rdb} SAVE \
        {SET k logged}
    set server [[crash $server] restart]
    expect [value $server] is logged
    file copy -force [[crash $server] path backup.rdb] [$server path dump.rdb]
    expect [refused $server] contains "is not the dump"
}

test "without a ledger the log wins if it is on, and dates decide if it is off" {
    foreach ledger {missing damaged} {
        set server [with_newer_log]
        file delete [$server path $LEDGER]
        if {$ledger eq "damaged"} { write_file [$server path $LEDGER] junk }
        file mtime [$server path dump.rdb] [expr {[clock seconds] - 60}]
        expect [refused $server {*}$OFF] contains "holds newer data"
        expect [value [$server restart]] is logged
    }
    set server [with_newer_log]
    file delete [$server path $LEDGER]
    foreach part [glob [$server path $LOG/*]] { file mtime $part [expr {[clock seconds] - 60}] }
    set server [$server restart {*}$OFF]
    expect [value $server] is dumped
    expect [value [[crash $server] restart {*}$ON]] is dumped
}

test "a folder in which Redis has since written both files starts as it is" {
    set server [with_newer_log]
    append_file [glob [$server path $LOG/*.incr.aof]] \
        [string repeat [encode SET k theirs] 2000]
    write_file [$server path dump.rdb] [dump_with theirs]
    set server [$server restart]
    expect [value $server] is theirs

    write_file [[crash $server] path dump.rdb] [dump_with restored]
    expect [refused $server] contains "is not the dump"
}

test "so does one in which Redis has cut a torn batch, and written less than was lost" {
    set server [new_server]
    run $server SAVE [list SET k [string repeat x 1000]]
    set path [increment_path [crash $server]]
    set bytes [read_file $path]
    write_file $path [string range $bytes 0 [string last * $bytes]-1][encode_all {{SELECT 0} {SET k theirs}}]
    write_file [$server path dump.rdb] [dump_with theirs]
    expect [value [$server restart]] is theirs
}

test "so does one in which Redis has rewritten the log" {
    set theirs [new_server -options {--appendonly no --rdbchecksum no}]
    run $theirs {SET k theirs} SAVE
    set dump [string map {shrike-ver others-ver} [read_file [$theirs path dump.rdb]]]
    set server [with_newer_log]
    write_file [glob [$server path $LOG/*.incr.aof]] ""
    write_file [glob [$server path $LOG/*.base.rdb]] $dump
    write_file [$server path dump.rdb] $dump
    expect [value [$server restart]] is theirs
}

test "without a ledger, a dump that has only been touched is no newer for it" {
    set server [with_newer_log]
    file delete [$server path $LEDGER]
    foreach part [glob [$server path $LOG/*]] { file mtime $part [expr {[clock seconds] + 60}] }
    file mtime [$server path dump.rdb] [expr {[clock seconds] + 120}]
    expect [refused $server {*}$OFF] contains "holds newer data"
}

test "a dump that DEBUG RELOAD has loaded is no stranger" {
    set server [new_server -options {--enable-debug-command yes}]
    run $server {SET k logged}
    write_file [$server path dump.rdb] [dump_with restored]
    expect [run $server {DEBUG RELOAD NOSAVE}] is OK
    expect [value [[crash $server] restart]] is restored
}

test "Redis 6's single file is a log like any other" {
    set files [list appendonly.aof [encode SET k logged]]
    expect [failed_start -files $files {*}$OFF] contains "move appendonly.aof out of the folder"
    set server [new_server -files [list {*}$files dump.rdb [dump_with dumped]]]
    expect [value $server] is logged
    expect [value [[crash $server] restart]] is logged
}

test "no data file is open to others" {
    set server [new_server]
    run $server {SET k v} SAVE
    foreach path [glob -directory [$server path] dump.rdb* $LOG* $LOG/*] {
        expect "$path [file attributes $path -permissions]" matches "* 0*00"
    }
}
