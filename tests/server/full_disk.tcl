# A disk that really fills, and descriptors that really run out, under the default settings.

source [project_file tests/harness/snapshot.tcl]
source [project_file tests/harness/disk.tcl]

set NO_ROOM "MISCONF Errors writing to the AOF file: No space left on device"

# Sets `server`, `client` and `disk`, the path of its folder: a tmpfs that only it has mounted.
# `setup` is a shell command to run there first.
proc start_on_small_disk {{setup :} args} {
    upvar 1 server server client client disk disk
    set wrapper [list unshare --map-root-user --mount sh -ec \
        "mount -t tmpfs -o size=8m none \"\$0\"; cd \"\$0\"; $setup; cd \"\$OLDPWD\"; exec \"\$@\"" \
        [set folder [scratch_folder]]]
    if {[catch {exec {*}$wrapper true}]} { skip "it needs a mount namespace" }
    set server [new_server -wrapper $wrapper \
        -options [list --dir $folder --enable-debug-command yes {*}$args]]
    set client [$server connect]
    set disk /proc/[$server pid]/root$folder
    defer file delete $disk/ballast
}

proc fill_disk {disk {spare_bytes 0}} {
    catch {exec dd if=/dev/zero of=$disk/ballast bs=64k}
    exec truncate --size=-$spare_bytes $disk/ballast
}

proc noise {bytes} {
    set channel [open /dev/urandom rb]
    try { read $channel $bytes } finally { close $channel }
}

proc accepts_writes {client} { expr {![catch {$client call SET probe 1}]} }

proc drafts {disk} { glob -nocomplain -tails -directory $disk *tmp* appendonlydir/temp* }

# A copy of the files is what a crash would leave.
proc expect_safe {client disk {file appendonlydir}} {
    set folder [scratch_folder]
    exec cp -r $disk/$file $folder
    set copy [new_server -folder $folder -options {--enable-debug-command yes}]
    wait_until {[[set reader [$copy connect]] info loading] == 0}
    expect [$reader call DEBUG DIGEST] is [$client call DEBUG DIGEST]
}

test "writes are refused once the disk is full, none is lost, and they go on when there is room" {
    start_on_small_disk
    $client call SET first 1
    fill_disk $disk
    set value [string repeat v 50000]
    for {set count 0} {![catch {$client call SET k$count $value} error]} {incr count} {}
    expect $error contains $NO_ROOM
    expect [$client call DBSIZE] is [expr {$count + 1}]
    expect [$client info aof_last_write_status] is err
    expect_safe $client $disk

    file delete $disk/ballast
    wait_until {[accepts_writes $client]}
    expect_safe $client $disk
}

test "a rewrite that does not fit leaves nothing behind, and stops no writes" {
    start_on_small_disk
    $client call SET noise [noise $MIB]
    foreach spare_bytes [list 0 [expr {600 * $KIB}]] {
        fill_disk $disk $spare_bytes
        set failures [$client info aof_rewrites_consecutive_failures]
        $client call BGREWRITEAOF
        wait_until {[$client info aof_rewrites_consecutive_failures] > $failures}
        expect [drafts $disk] is {}
        $client call INCR count
    }
    $server wait_for_log "*rewrite of the append-only file has failed: No space left on device*"
    expect_safe $client $disk

    file delete $disk/ballast
    $client call BGREWRITEAOF
    wait_until {[$client info aof_last_bgrewrite_status] eq "ok"}
    expect_safe $client $disk
}

test "a snapshot that does not fit keeps the old dump, and is made once there is room" {
    start_on_small_disk
    $client call SET old 1
    $client call SAVE
    set old [read_file $disk/dump.rdb]
    $client call SET noise [noise $MIB]
    fill_disk $disk [expr {600 * $KIB}]
    $client call BGSAVE
    wait_until {[$client info rdb_last_bgsave_status] eq "err"}
    $server wait_for_log "*saving DB to the disk(dump.rdb): No space left on device*"
    expect [$client refusal SET k v] matches "MISCONF *RDB snapshots*"
    expect [$client refusal SHUTDOWN] matches "ERR Errors trying to SHUTDOWN*"
    expect [read_file $disk/dump.rdb] is $old
    expect [drafts $disk] is {}

    file delete $disk/ballast
    wait_until {[$client info rdb_last_bgsave_status] eq "ok"}
    expect_safe $client $disk dump.rdb
    $client call SET k v
}

test "a snapshot whose spool does not fit fails, and gives its room back" {
    start_on_small_disk : --appendonly no
    foreach key [names k 20] { $client call HSET h $key [noise [expr {100 * $KIB}]] }
    begin_held_snapshot $client
    fill_disk $disk [expr {100 * $KIB}]
    $client call HDEL h {*}[names k 20]
    wait_until {[$client info rdb_last_bgsave_status] eq "err"}
    $server wait_for_log "*saving DB to the disk(dump.rdb): No space left on device*"
    resume_snapshots $client
    wait_until {[accepts_writes $client]}
}

test "a server starts on a full disk, and serves its data" {
    set origin [new_server]
    [$origin connect] call SET k v
    $origin stop
    start_on_small_disk "cp -r [$origin path]/append* [$origin path dump.rdb] .;
        cat /dev/zero > ballast 2>&- || :"
    wait_until {[$client info loading] == 0}
    expect [$client call GET k] is v
    expect [$client refusal SET k w] is $NO_ROOM
    file delete $disk/ballast
    wait_until {[accepts_writes $client]}
    expect_safe $client $disk
}

# ---- Descriptors

# The lowest limit under which the server can open that many more.
proc limit_with_spare {server spare} {
    set open [glob -tails -directory /proc/[$server pid]/fd *]
    for {set limit 0} {$limit in $open || [incr spare -1] >= 0} {incr limit} {}
    return $limit
}

test "a save or a rewrite that runs out of descriptors fails whole, at whichever step" {
    if {![file isdirectory /proc/self/fd]} { skip "it needs Linux" }
    set server [new_server -options {--enable-debug-command yes}]
    set client [$server connect]
    foreach spare {0 1 2 3} {
        $client call INCR count
        exec prlimit --pid [$server pid] --nofile=[limit_with_spare $server $spare]:
        catch {$client call SAVE}
        $client call BGREWRITEAOF
        wait_for_rewrite $client
        $client call INCR count
        exec prlimit --pid [$server pid] --nofile=1000:
        expect [drafts [$server path]] is {}
        expect [log_data_files $server] matches "*.base.rdb *.incr.aof *.manifest"
        expect [llength [log_data_files $server]] is 3
    }
    expect [$server log] contains "saving DB to the disk(dump.rdb): Too many open files"
    expect [$server log] contains "append-only file has failed: Too many open files"
    expect [[after_crash $server] call GET count] is 8
}
