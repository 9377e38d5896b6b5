# Rewriting the append-only file, and switching it on and off.

source [project_file tests/harness/disk.tcl]

proc start {args} {
    upvar 1 server server client client
    set server [new_server -options [list --appendonly yes {*}$args]]
    set client [$server connect]
}

proc generation {number} {
    list appendonly.aof.$number.base.rdb appendonly.aof.$number.incr.aof appendonly.aof.manifest
}

proc begin_paused_rewrite {client} {
    pause_snapshots $client
    $client call BGREWRITEAOF
    wait_for_snapshot_to_begin $client
}

test "BGREWRITEAOF replaces the files with shorter ones" {
    start
    $client pipeline [lrepeat 1000 {INCR n}]
    set size [$client info aof_current_size]
    expect [$client call BGREWRITEAOF] is "Background append only file rewriting started"
    wait_for_rewrite $client
    expect [log_data_files $server] is [generation 2]
    expect [read_file [$server path appendonlydir/appendonly.aof.manifest]] lacks "type h"
    expect [$client info aof_current_size] < [expr {$size / 10}]
    expect [$client info aof_base_size] is [$client info aof_current_size]
    expect [$client info aof_rewrites] is 1
    expect [$client info aof_last_bgrewrite_status] is ok
    expect [$client info aof_last_rewrite_time_sec] >= 0
    $client call INCR n
    expect [[after_crash $server] call GET n] is 1001
}

foreach ending {finishes {is killed} {is shut down}} {
    test "writes during a rewrite count once, if the server $ending" {
        start
        $client pipeline {{SELECT 4} {INCR n}}
        begin_paused_rewrite $client
        $client call INCR n
        expect [$client info aof_rewrite_in_progress] is 1
        expect [$client info aof_current_rewrite_time_sec] >= 0
        if {$ending eq "finishes"} {
            resume_snapshots $client
            wait_for_rewrite $client
        }
        $client call INCR n
        if {$ending eq "is shut down"} { expect [$server stop] is 0 }
        expect [[after_crash $server] pipeline {{SELECT 4} {GET n}}] is {OK 3}
        wait_until {[llength [log_data_files $server]] == 3}
    }
}

test "a rewrite refuses another, and BGSAVE" {
    start
    $client call SET a 1
    pause_snapshots $client
    lassign [$client pipeline {BGREWRITEAOF BGREWRITEAOF BGSAVE {BGSAVE SCHEDULE}}] - again save later
    expect $again is "(error) ERR Background append only file rewriting already in progress"
    expect $save matches "(error) ERR Another child process is active*"
    expect $later is "Background saving scheduled"
    resume_snapshots $client
    wait_for_rewrite $client
    wait_until {[file exists [$server path dump.rdb]]}
    expect [log_data_files $server] is [generation 2]
}

test "a rewrite is scheduled behind a running snapshot" {
    start
    $client call SET a 1
    pause_snapshots $client
    $client call BGSAVE
    expect [$client call BGREWRITEAOF] is "Background append only file rewriting scheduled"
    expect [$client info aof_rewrite_scheduled] is 1
    expect [$client info aof_rewrite_in_progress] is 0
    resume_snapshots $client
    wait_for_rewrite $client
    expect [log_data_files $server] is [generation 2]
}

test "a rewrite inside MULTI begins after it" {
    start
    expect [lindex [$client pipeline {MULTI {INCR n} BGREWRITEAOF {INCR n} EXEC}] end] is \
        {1 {Background append only file rewriting scheduled} 2}
    wait_for_rewrite $client
    expect [file size [increment_path $server]] is 0
    expect [[after_crash $server] call GET n] is 2
}

test "the log is rewritten when it is both large enough and has grown enough" {
    start --auto-aof-rewrite-min-size 100kb --hz 100
    set value [binary format i* [lmap _ [lrepeat 15000 {}] {expr {int(rand() * 2**31)}}]]
    foreach {key rewrites} {a 0 b 1 a 1 a 1 a 2} {
        if {$key eq "b"} { $client call MSET b $value c [string range $value 0 30000] } else {
            $client call SET $key $value
        }
        wait_for_ticks $client 2
        wait_for_rewrite $client
        expect [$client info aof_rewrites] is $rewrites
    }
    $client call CONFIG SET auto-aof-rewrite-percentage 0
    $client pipeline [lrepeat 10 [list SET a $value]]
    wait_for_ticks $client 2
    expect [$client info aof_rewrites] is 2
}

test "aof-disable-auto-gc keeps the old files until it is off" {
    start --aof-disable-auto-gc yes
    $client call BGREWRITEAOF
    wait_for_rewrite $client
    expect [llength [log_data_files $server]] is 5
    $client pipeline {{CONFIG SET aof-disable-auto-gc no} BGREWRITEAOF}
    wait_for_rewrite $client
    expect [log_data_files $server] is [generation 3]
}

test "no-appendfsync-on-rewrite lets replies go unsynced only during one" {
    start --appendfsync always --no-appendfsync-on-rewrite yes
    $client call SET a 1
    begin_paused_rewrite $client
    $client call SET a 2
    expect [$client call WAITAOF 0 0 0] is {0 0}
    resume_snapshots $client
    wait_for_rewrite $client
    $client call SET a 3
    expect [$client call WAITAOF 0 0 0] is {1 0}
}

test "BGREWRITEAOF with the log off leaves a base, which a later log goes on from" {
    start --appendonly no --save ""
    $client pipeline {{SET a 1} BGREWRITEAOF}
    wait_for_rewrite $client
    expect [log_data_files $server] is {appendonly.aof.1.base.rdb appendonly.aof.manifest}
    expect [$client info aof_enabled] is 0
    set server [$server restart -options {--appendonly yes}]
    [$server connect] call SET b 2
    expect [[after_crash $server] call MGET a b] is {1 2}
}

test "no rewrite overwrites files that no manifest lists, and each start names them" {
    set strays {appendonly.aof.1.incr.aof appendonly.aof.2.base.rdb appendonly.aof.3.incr.aof}
    set files [concat {*}[lmap name $strays { list appendonlydir/$name precious }]]
    set server [new_server -options {--appendonly no} -files $files]
    set client [$server connect]
    foreach command {{CONFIG SET appendonly yes} BGREWRITEAOF BGREWRITEAOF} {
        $client pipeline [list {INCR n} $command]
        wait_for_rewrite $client
    }
    dict for {name bytes} $files { expect [read_file [$server path $name]] is $bytes }
    expect [llength [log_data_files $server]] is 6
    set next [$server restart -options {--appendonly yes}]
    foreach log [list [$server log] [$next log]] { expect $log contains "alone: [join $strays {, }]" }
    expect [[$next connect] call GET n] is 3
}

# ---- CONFIG SET

test "a rewrite that has been given up does not have BGSAVE refused" {
    start
    $client call SET a 1
    begin_paused_rewrite $client
    set replies [$client pipeline {{CONFIG SET appendonly no rdb-key-save-delay 0} BGSAVE}]
    expect [lindex $replies 1] matches "Background saving s*"
    wait_until {[$client info rdb_changes_since_last_save] == 0}
}

test "switching the log on begins it from the data" {
    start --appendonly no
    $client pipeline {{INCR n} {CONFIG SET appendonly yes} {INCR n}}
    wait_for_rewrite $client
    $client call INCR n
    expect [[after_crash $server -options {--appendonly yes}] call GET n] is 3
}

test "switching the log off ends the file, and any rewrite" {
    start
    $client call INCR n
    begin_paused_rewrite $client
    $client pipeline {{INCR n} {CONFIG SET appendonly no}}
    set contents [read_file [increment_path $server]]
    expect [regexp -all INCR $contents] is 2
    $client call INCR n
    wait_for_rewrite $client
    expect [log_data_files $server] is [generation 1]
    expect [read_file [increment_path $server]] is $contents
    expect [$client info aof_last_bgrewrite_status] is ok
}

foreach switches {{no yes} {no yes no yes} {yes no yes no yes}} {
    foreach {manner opening closing} {pipeline PING PING transaction MULTI EXEC} {
        test "appendonly may go [join $switches {, }] between the writes of one $manner" {
            start --appendonly [expr {[lindex $switches 0] eq "yes" ? "no" : "yes"}]
            set commands [list $opening {INCR n}]
            foreach value $switches { lappend commands "CONFIG SET appendonly $value" {INCR n} }
            $client pipeline [list {*}$commands $closing]
            wait_for_rewrite $client
            set count [$client call INCR n]
            expect $count is [expr {[llength $switches] + 2}]
            expect [[after_crash $server -options {--appendonly yes}] call GET n] is $count
        }
    }
}

test "a transaction that switches the log off is not half logged" {
    start
    $client pipeline {{SET a 0} MULTI {INCR a} {INCR a} {CONFIG SET appendonly no} {INCR a} EXEC}
    expect [[after_crash $server] call GET a] is 0
}

test "shutdown finishes the base of a log that has just been switched on" {
    start --appendonly no --save ""
    $client call SET a 1
    pause_snapshots $client
    $client pipeline {{CONFIG SET appendonly yes} {SET b 2}}
    expect [[[$server restart -options {--appendonly yes}] connect] call MGET a b] is {1 2}
}

test "the log moves to another dir by being switched off and on" {
    start --enable-protected-configs yes
    set folder [scratch_folder]
    $client call SET a 1
    expect [$client refusal CONFIG SET dir $folder] contains "append-only file is on"
    foreach change [list {appendonly no} [list dir $folder] {appendonly yes}] {
        $client call CONFIG SET {*}$change
    }
    wait_for_rewrite $client
    $client call SET b 2
    expect [[after_crash $server -folder $folder] call MGET a b] is {1 2}
}
