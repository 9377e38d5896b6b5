# Modules' values and global data in snapshots, the log and full syncs.

source [project_file tests/harness/module.tcl]
source [project_file tests/harness/snapshot.tcl]
source [project_file tests/harness/replication.tcl]

proc fill_shelves {client} {
    $client call SHELF.GLOBALS 7 8
    $client call SHELF.SET a x y
    $client call SHELF.SETPLAIN b z
    $client call EXPIRE b 1000
    $client call SET text t
}

proc expect_shelves {client} {
    wait_until {![$client info loading]}
    expect [$client call SHELF.GLOBALS] is {7 8}
    expect [$client call SHELF.GET a] is {x y}
    expect [$client call TYPE b] is Shelf-Pln
    expect [$client call TTL b] > 0
}

proc dump_of {server} {
    set client [$server connect]
    $client call SAVE
    read_file [$server path dump.rdb]
}

proc reading {dump modules} {
    list -files [list dump.rdb $dump] \
        -options [list --appendonly no --save "" {*}[module_options $modules]]
}

# Redis's child cannot be hurried, so it gets a short delay.
proc begin_slow_snapshot {client} {
    $client call CONFIG SET rdb-key-save-delay [expr {[is_shrike] ? $::FOREVER_US : 10000}]
    $client call BGSAVE
}

proc load_slow_snapshot {server client} {
    $client call CONFIG SET rdb-key-save-delay 0
    wait_for_snapshot $client
    set reader [[new_server {*}[reading [read_file [$server path dump.rdb]] shelf]] connect]
    wait_until {![$reader info loading]}
    return $reader
}

test "values and global data outlast a restart, and DEBUG RELOAD" {
    start_with_modules shelf
    fill_shelves $client
    $client call SELECT 5
    $client call SHELF.SET far
    set digest [$client call DEBUG DIGEST]
    set client [[new_server {*}[reading [dump_of $server] shelf]] connect]
    expect_shelves $client
    expect [$client call SHELF.DIARY] matches "global::0 *load:a:0 *load:far:5 global::3"
    $client call DEBUG RELOAD
    expect [$client call SHELF.DIARY] matches "*save:far:5 *free::2 *global::0 *global::3"
    expect [$client call DEBUG DIGEST] is $digest
}

test "global data has Redis's frame, before and after the keys" {
    start_with_modules shelf
    fill_shelves $client
    set frame f781b217a57ffb72d40302
    expect [binary encode hex [dump_of $server]] \
        matches *${frame}01020700*74657874*${frame}02020800ff*
}

test "a file needs the modules whose data it has, and names their types" {
    start_with_modules shelf
    new_server {*}[reading [dump_of $server] {}]

    shrike_only
    $client call SHELF.SET k
    expect [failed_start {*}[reading [dump_of $server] {}]] contains shelf_ty1
    $client call DEL k
    $client call SHELF.GLOBALS 0 -1
    expect [failed_start {*}[reading [dump_of $server] {}]] contains shelf_ty1
    expect [failed_start {*}[reading [dump_of [module_server {{shelf old}}]] {}]] contains shelf_ty1
    expect [failed_start {*}[reading [dump_of $server] shelf]] \
        contains "the module type shelf_ty1 refuses its global data"
}

test "a snapshot has values and global data as they were at its start" {
    start_with_modules shelf
    fill_shelves $client
    foreach key {deleted renamed replaced kept} { $client call SHELF.SET $key old }
    $client call SHELF.KEEP kept
    set digest [$client call DEBUG DIGEST]
    begin_slow_snapshot $client
    foreach command {{SHELF.GLOBALS 1 2} {SHELF.ADD a z} {DEL deleted} {RENAME renamed new}
                     {SHELF.ADD new z} {SHELF.REPLACE replaced 2 z} {SHELF.FINISH z}
                     {SHELF.SET more}} {
        $client call {*}$command
    }
    set reader [load_slow_snapshot $server $client]
    expect_shelves $reader
    expect [$reader call DEBUG DIGEST] is $digest
}

test "a snapshot lacks a change through a kept pointer, under an open key or a blocked client" {
    start_with_modules shelf
    foreach {grab poke} {{} k BLOCK {}} {
        $client call SHELF.SET k old
        set grabber [$server connect]
        $grabber send SHELF.GRAB k {*}$grab
        if {$grab eq ""} { $grabber read } else { wait_for_blocked $client 1 }
        begin_slow_snapshot $client
        $client call SHELF.POKE new {*}$poke
        expect [$client call SHELF.GET k] is {old new}
        expect [[load_slow_snapshot $server $client] call SHELF.GET k] is old
    }
}

test "a snapshot lacks a change through a kept pointer, by a command that names the key" {
    start_with_modules shelf
    $client pipeline {{SHELF.SET k old} {SHELF.GRAB k}}
    begin_slow_snapshot $client
    $client call SHELF.NUDGE k new
    expect [[load_slow_snapshot $server $client] call SHELF.GET k] is old
}

test "a change through a kept pointer that only its effect tells of is logged once" {
    shrike_only
    start_with_modules shelf --appendonly yes --appendfsync always
    $client pipeline {{SHELF.SET k old} {SHELF.GRAB k}}
    foreach item {restarts follows} {
        $client call CONFIG SET rdb-key-save-delay $::FOREVER_US
        $client call BGREWRITEAOF
        wait_until {[$client info current_save_keys_total] == 1}
        $client call SHELF.SNEAK k $item
        $client call CONFIG SET rdb-key-save-delay 0
        wait_until {![$client info aof_rewrite_in_progress] && ![$client info aof_rewrite_scheduled]}
    }
    expect [regexp -all {The snapshot begins again} [$server log]] is 1
    $server stop KILL
    set client [[$server restart] connect]
    wait_until {![$client info loading]}
    expect [$client call SHELF.GET k] is {old restarts follows}
}

test "a snapshot has a value as it was before another's unlink method changed it" {
    start_with_modules shelf
    $client call SHELF.SET heir old
    $client call SHELF.SET will bequeath heir
    begin_slow_snapshot $client
    $client call DEL will
    expect [$client call SHELF.GET heir] is {old bequeath}
    expect [[load_slow_snapshot $server $client] call SHELF.GET heir] is old
}

test "a flush under a snapshot frees the values, which are saved first" {
    foreach manner {SYNC ASYNC} {
        start_with_modules shelf
        fill_shelves $client
        begin_slow_snapshot $client
        $client call SWAPDB 0 1
        $client call SELECT 1
        $client call FLUSHDB $manner
        if {$manner eq "SYNC"} { expect [$client call SHELF.COUNT] is 0 }
        expect_shelves [load_slow_snapshot $server $client]
        wait_until {[$client call SHELF.COUNT] == 0}
    }
}

test "the log keeps values through a rewrite and a crash" {
    start_with_modules shelf --appendonly yes --appendfsync always
    fill_shelves $client
    $client call BGREWRITEAOF
    $client call SHELF.SET later a
    wait_until {![$client info aof_rewrite_in_progress] && ![$client info aof_rewrite_scheduled]}
    $client call SHELF.ADD later b
    $server stop KILL
    set client [[$server restart] connect]
    expect_shelves $client
    expect [$client call SHELF.GET later] is {a b}

    shrike_only
    expect [program_output check [$server path]] \
        matches "*module: *shelf_ty1: *of modules: * is sound*"
}

test "a rewrite and a full sync wait for a write that has been replicated ahead of its work" {
    shrike_only
    start_with_modules shelf --appendonly yes --busy-reply-threshold 100000000 \
        --repl-diskless-sync-delay 0 --shutdown-timeout 0
    set replica [[module_server shelf] connect]
    $client call SHELF.SET k
    foreach {item connection command} [list rewrite $client BGREWRITEAOF \
        sync $replica "REPLICAOF 127.0.0.1 [$server port]"] {
        [$server connect] send SHELF.GRAB k BLOCK $item
        wait_for_blocked $client 1
        $connection call {*}$command
        wait_until {[$client info paused_reason] eq "module_writes"}
        $client call SHELF.POKE $item
        $client call SET after $item
        wait_until {![$client info aof_rewrite_in_progress]}
    }
    wait_in_step $client $replica
    expect [$replica call SHELF.GET k] is {rewrite sync}
    $server stop KILL
    set client [[$server restart] connect]
    expect [$client call SHELF.GET k] is {rewrite sync}
}

test "but not for ever" {
    shrike_only
    start_with_modules shelf --appendonly yes --busy-reply-threshold 1
    $client call SHELF.SET k
    [$server connect] send SHELF.GRAB k BLOCK item
    wait_for_blocked $client 1
    $client call BGREWRITEAOF
    $server wait_for_log "*has yet to finish a write*has been rewritten*"
    expect [$client call SHELF.POKE item] is OK
    expect [$client info paused_reason] is none
}

test "a full sync frees the old values first, and loads each new one once" {
    set primary [module_server shelf --repl-diskless-sync-delay 0 --shutdown-timeout 0]
    set writer [$primary connect]
    fill_shelves $writer
    foreach mode {disabled swapdb} {
        start_with_modules shelf --repl-diskless-load $mode
        $client call SHELF.SET a old
        $client call REPLICAOF 127.0.0.1 [$primary port]
        wait_for_link $client
        set diary [lsearch -all -inline -not [$client call SHELF.DIARY] save:*]
        expect [lrange $diary 0 1] is {free::1 global::0}
        expect [lrange $diary 2 end] has_items {load:a:0 load:b:0 global::2}
        expect_shelves $client
    }
    $writer call SHELF.ADD a z
    wait_in_step $writer $client
    expect [$client call SHELF.GET a] is {x y z}
}

test "a replica that dies while it saves its spare copy leaves no file of it" {
    shrike_only
    set primary [module_server shelf --repl-diskless-sync-delay 0 --shutdown-timeout 0]
    start_with_modules shelf --rdb-key-save-delay 2000000000
    fill_shelves $client
    $client call REPLICAOF 127.0.0.1 [$primary port]
    wait_until {[$client info current_save_keys_total] > 0}
    set descriptors /proc/[$server pid]/fd
    if {![file isdirectory $descriptors]} { skip "it needs Linux" }
    wait_until {[string match "*spare* (deleted)*" [exec sh -c "ls -l $descriptors 2>&1 || :"]]}
    $server stop KILL
    expect [glob -nocomplain -directory [$server path] *spare*] is {}
}

test "a replica whose module refuses what it is sent keeps its data and its files" {
    shrike_only
    set primary [module_server shelf --repl-diskless-sync-delay 0 --shutdown-timeout 0]
    set writer [$primary connect]
    $writer pipeline {{SHELF.SET new a} {SET text new} {SHELF.GLOBALS 1 -1}}
    foreach options {{--appendonly yes} {--save "3600 1"}} {
        start_with_modules shelf {*}$options
        fill_shelves $client
        if {"--save" in $options} { $client call SAVE }
        set digest [$client call DEBUG DIGEST]
        $client call REPLICAOF 127.0.0.1 [$primary port]
        $server wait_for_log "*shelf_ty1 refuses its global data*The old data stays*"
        $client call REPLICAOF NO ONE
        expect_shelves $client
        expect [$client call DEBUG DIGEST] is $digest
        expect [$client call SHELF.COUNT] is 2
        expect [glob -nocomplain -directory [$server path] *spare*] is {}
        $server stop KILL
        expect [[[$server restart] connect] call DEBUG DIGEST] is $digest
    }
}

test "a replica that lacks the module keeps its data, and says why" {
    shrike_only
    set primary [module_server shelf --repl-diskless-sync-delay 0 --shutdown-timeout 0]
    [$primary connect] call SHELF.SET k a
    start_with_modules {}
    $client call SET old 1
    $client call REPLICAOF 127.0.0.1 [$primary port]
    $server wait_for_log "*no module is loaded for a value of the module type shelf_ty1*"
    expect [$client call GET old] is 1
}
