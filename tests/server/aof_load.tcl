# Loading the log: what runs, Redis's layouts, torn tails and damage.

source [project_file tests/harness/log_files.tcl]

proc loaded {commands args} { [new_server {*}[with_log [encode_all $commands] {*}$args]] connect }

# ---- Replay

test "plain commands, comments and batches load in any order, and outlast further restarts" {
    set bytes "[encode INCR n]# a note\n[batches {{INCR n} {INCR n}}]#TS:1\r\n[encode INCR n]"
    set server [new_server {*}[with_log $bytes]]
    expect [[$server connect] call INCR n] is 5
    expect [[[$server restart] connect] call GET n] is 5
}

test "the base and the increments load in order, each from database 0, and history does not" {
    set client [[new_server -options $LOG_ON -files [list \
        $MANIFEST "file \"a b\" seq 1 type b\nfile gone seq 1 type h\nfile c seq 4 type i\nfile d seq 9 type i\n" \
        "appendonlydir/a b" [encode_all {{RPUSH l 1} {SELECT 3} {SET far 1}}] \
        appendonlydir/c [encode RPUSH l 2] appendonlydir/d [encode RPUSH l 3]]] connect]
    expect [$client call LRANGE l 0 -1] is {1 2 3}
    expect [$client pipeline {{SELECT 3} {GET far}}] is {OK 1}
}

test "nothing expires until the log has been replayed" {
    set client [loaded {
        {SET kept 1 PXAT 1000} {INCR kept} {PERSIST kept}
        {SET gone 1} {PEXPIREAT gone 1000} {INCR gone}
        {HSET h f 1} {HPEXPIREAT h 1000 FIELDS 1 f} {HINCRBY h f 1} {HPERSIST h FIELDS 1 f}
    }]
    expect [$client pipeline {{GET kept} {EXISTS gone} {HGET h f}}] is {2 0 2}
}

test "a key that has expired in the base is there for the increments" {
    set deadline [expr {[clock milliseconds] + 1000000}]
    set rdb [rdb_of [list [list SET k 1 PXAT $deadline]]]
    # Without its checksum, the file can be given a deadline in the past.
    set rdb [string map [list [binary format w $deadline] [binary format w 1000]] $rdb]
    expect $rdb contains [binary format w 1000]
    set rdb [string range $rdb 0 end-8][binary format w 0]
    set client [[new_server -options $LOG_ON -files [list \
        $MANIFEST "file b.rdb seq 1 type b\nfile i seq 1 type i\n" \
        appendonlydir/b.rdb $rdb appendonlydir/i [encode_all {{INCR k} {PERSIST k}}]]] connect]
    expect [$client call GET k] is 2
}

test "replayed commands are not counted, and never wait" {
    set client [loaded {
        MULTI {SET a 1} {SET b 2} EXEC {BLPOP nothing 0} {GET a} PING {PUBLISH c m}
        {SCRIPT LOAD {return 1}} {FLUSHALL SYNC} {SET c 3}
    }]
    expect [$client call KEYS *] is c
    expect [$client call INFO commandstats] lacks cmdstat_set
    expect [$client info connected_clients] is 1
}

test "limits that are lower than they were refuse and evict nothing" {
    set big [string repeat x [expr {2 * $MIB}]]
    set client [loaded [list [list SET a $big] {APPEND a y} {SETBIT b 20000000 1}] \
        --proto-max-bulk-len 1mb --maxmemory 1mb --requirepass secret]
    $client call AUTH secret
    expect [$client call STRLEN a] is [expr {2 * $MIB + 1}]
    expect [$client call BITCOUNT b] is 1
    expect [$client refusal GETBIT b 20000000] matches "ERR bit offset*"
}

test "a LIMIT that Redis has left in an exact trim is ignored" {
    set client [loaded {
        {XADD s 1-1 a 1} {XADD s 2-1 a 1} {XADD s 3-1 a 1} {XTRIM s MINID = 2 LIMIT 1}
        {XADD s MAXLEN = 1 LIMIT 1 4-1 a 1}
    }]
    expect [$client call XLEN s] is 1
}

test "the last deadline counts in an MSETEX that Redis has logged with two" {
    set client [loaded {{MSETEX 1 a 1 EX 10 NX PXAT 4102444800000}}]
    expect [$client call PEXPIRETIME a] is 4102444800000
    expect [$client refusal MSETEX 1 a 1 EX 10 PXAT 4102444800000] is "ERR syntax error"
}

test "a command with a long reply is replayed" {
    set items [names item 5000]
    set client [loaded [list [list SADD s {*}$items] [list RPUSH l {*}$items] {LPOP l 4999} \
        {SORT s ALPHA STORE sorted} {SPOP s 4000}]]
    expect [$client pipeline {{LLEN l} {LLEN sorted} {SCARD s}}] is {1 5000 1000}
}

test "large values that the log deletes are not left to be freed later" {
    set commands [list [list SADD s {*}[names member 20000]]]
    for {set i 0} {$i < 50} {incr i} { lappend commands {COPY s t} {DEL t} }
    set client [loaded $commands]
    lassign [$client pipeline {{DEBUG LOADAOF} {INFO memory}}] answer info
    expect $answer is OK
    regexp {used_memory_dataset:(\d+)} $info -> bytes
    expect $bytes < [expr {2 * [$client call MEMORY USAGE s]}]
}

test "DEBUG LOADAOF neither logs nor announces what it replays" {
    set server [new_server {*}[with_log "" --notify-keyspace-events KA]]
    set client [$server connect]
    set listener [$server connect]
    $client pipeline {{SELECT 2} {INCR n} MULTI {INCR n} {INCR n} EXEC}
    $listener call PSUBSCRIBE *
    set size [file size [$server path $INCREMENT]]
    expect [$client pipeline {{DEBUG LOADAOF} {GET n}}] is {OK 3}
    expect [file size [$server path $INCREMENT]] is $size
    $client call PUBLISH first news
    expect [$listener read] is {pmessage * first news}
}

foreach {command cause} {
    {NOSUCH a} {the command NOSUCH is unknown}
    {"A\nB"} {the command "A\nB" is unknown}
    {SET a} {the command SET has the wrong number of arguments}
    {CONFIG SET port 1} {the command CONFIG has no place in a log}
    {SHUTDOWN} {the command SHUTDOWN has no place in a log}
    {SUBSCRIBE c} {the command SUBSCRIBE has no place in a log}
    {SELECT 16} {select has failed with 'ERR DB index is out of range'}
    {LPUSH a 1} {lpush has failed with 'WRONGTYPE}
} {
    test "$command in the log stops the start" {
        set before [encode SET a 1]#TS:1\r\n
        set output [failed_start {*}[with_log $before[encode {*}$command][encode SET b 2]]]
        expect $output contains "$INCREMENT cannot be replayed at offset [string length $before]: $cause"
    }
}

# ---- Torn tails

set whole [encode SET a 1]
foreach {name tail} [list \
    "inside a command" [string range [encode SET b 2] 0 end-3] \
    "inside a transaction" [encode_all {MULTI {SET b 2}}] \
    "in zeros" [string range [encode SET b 2] 0 end-3][string repeat \0 5000]] {
    test "a log that ends $name is cut, and later writes last" {
        set server [new_server {*}[with_log $whole$tail]]
        expect [$server log] contains "$INCREMENT is torn at offset [string length $whole]"
        expect [read_file [$server path $INCREMENT.tail-1]] is $tail
        expect [file attributes [$server path $INCREMENT.tail-1] -permissions] is 00600
        [$server connect] call SET c 3
        $server stop KILL
        set server [$server restart]
        expect [[$server connect] call KEYS *] has_items {a c}
        expect [$server log] lacks torn
    }
}

test "none of a torn batch is applied, and a second tail is kept beside the first" {
    set bytes [batches {{SET a 1} MULTI {SET b 2} {SET c 3} EXEC}]
    set server [new_server {*}[with_log [string range $bytes 0 end-1]]]
    expect [[$server connect] call KEYS *] is a
    expect [file size [$server path $INCREMENT]] is [last_batch_at $bytes]
    $server stop KILL
    write_file [$server path $INCREMENT] [string range $bytes 0 end-2]
    $server restart
    expect [llength [glob [$server path $INCREMENT.tail-*]]] is 2
}

test "a torn batch that Redis has cut and appended to loads as Redis had it" {
    set server [new_server {*}[with_log ""]]
    [$server connect] pipeline [list {RPUSH l a} MULTI {RPUSH l b} {RPUSH l c} EXEC \
        [list RPUSH l [string repeat d 300]]]
    $server stop KILL
    set bytes [read_file [$server path $INCREMENT]]
    foreach {lost kept} {{RPUSH l a} {} {RPUSH l c} a {RPUSH l ddd} {a b c}} {
        set cut [string last * $bytes [string first \n[lindex $lost end] $bytes]]
        foreach {theirs items} [list \
            [encode_all {{SELECT 0} {RPUSH l x}}] x \
            #TS:1\r\n[encode_all [list MULTI {SELECT 0} {*}[lrepeat 30 {RPUSH l x}] EXEC]] [lrepeat 30 x]] {
            set server [new_server {*}[with_log [string range $bytes 0 $cut-1]$theirs]]
            [$server connect] call RPUSH l y
            $server stop KILL
            expect [[[$server restart] connect] call LRANGE l 0 -1] is [concat $kept $items y]
        }
    }
}

test "if Redis's first write there is torn too, the whole batch is cut" {
    set bytes [batches [list {SET a 1} [list SET b [string repeat x 300]]]]
    set remains [string range $bytes 0 [string last * $bytes]-1]
    set server [new_server {*}[with_log $remains[encode_all {MULTI {SELECT 0} {SET c 3}}]]]
    expect [file size [$server path $INCREMENT]] is [last_batch_at $bytes]
}

test "a hole among unsynced batches is cut off, but not once a shutdown has synced them" {
    set server [new_server {*}[with_log "" --appendfsync no]]
    set client [$server connect]
    foreach key {a b c} { $client call SET $key [string repeat v 2000] }
    $server stop
    set holed [string replace [read_file [$server path $INCREMENT]] 2560 3071 [string repeat \0 512]]
    expect [failed_start {*}[with_log $holed]] contains "is damaged at offset"
    set unsynced [string range $holed 0 [last_batch_at $holed]-1]
    expect [[[new_server {*}[with_log $unsynced]] connect] call KEYS *] is a
}

test "an increment may be torn just as a rewrite lists the next" {
    set files [list $MANIFEST "file a seq 1 type i\nfile b seq 2 type i\n" appendonlydir/a $whole*3]
    set server [new_server -options $LOG_ON -files [list {*}$files appendonlydir/b ""]]
    [$server connect] call SET b 2
    expect [[[$server restart] connect] call KEYS *] has_items {a b}
    expect [failed_start -options $LOG_ON -files [list {*}$files appendonlydir/b $whole]] \
        contains "appendonlydir/a is damaged"
}

test "with aof-load-truncated no, a torn log stops the start and is left alone" {
    set server [launch_server {*}[with_log $whole*3 --aof-load-truncated no]]
    expect [$server wait_for_exit] is 1
    expect [$server log] contains "Set aof-load-truncated to yes"
    expect [read_file [$server path $INCREMENT]] is $whole*3
}

# ---- Damage

test "a flipped byte in the last batch stops the start, unless the tail is allowed to go" {
    set bytes [string map {value valuf} [batches {{SET a 1} {SET b value}}]]
    set offset [last_batch_at $bytes]
    set lost [expr {[string length $bytes] - $offset}]
    set output [failed_start {*}[with_log $bytes --aof-load-corrupt-tail-max-size $lost]]
    expect $output contains "$INCREMENT is damaged at offset $offset"
    expect $output contains "shrike check $MANIFEST --fix"
    set server [new_server {*}[with_log $bytes --aof-load-corrupt-tail-max-size [incr lost]]]
    expect [[$server connect] call KEYS *] is a
    expect [read_file [$server path $INCREMENT.tail-1]] is [string range $bytes $offset end]
}

test "a missing file, a spoiled base and a bad manifest each stop the start" {
    set base "file b.rdb seq 1 type b\n"
    foreach {files cause} [list \
        [list $MANIFEST $base] "b.rdb cannot be read: No such file" \
        [list $MANIFEST $base appendonlydir/b.rdb ""] "does not begin as an RDB does" \
        [list $MANIFEST $base appendonlydir/b.rdb [string range [rdb_of {{SET a 1}}] 0 end-9]] \
            "b.rdb cannot be read" \
        [list $MANIFEST "file ../b seq 1 type b\n"] "$MANIFEST cannot be used: line 1"] {
        expect [failed_start -options $LOG_ON -files $files] contains $cause
    }
}

test "files that have lost their manifest stop the start, and the remedy works" {
    foreach name [list $INCREMENT appendonlydir/appendonly.aof.7.base.aof appendonlydir/appendonly.aof] {
        set server [launch_server -options $LOG_ON -files [list $name $whole]]
        expect [$server wait_for_exit] is 1
        expect [$server log] contains "$MANIFEST is missing, but files of its log are there: [file tail $name]."
        write_file [$server path $MANIFEST] "file [file tail $name] seq 1 type b\n"
        expect [[[$server restart] connect] call GET a] is 1
    }
}

# ---- Redis 6's single file

test "a single file becomes the base, with or without a preamble, and even if it is torn" {
    foreach start [list $whole [rdb_of {{SET a 1}}]] {
        set bytes $start[encode INCR a]
        set server [new_server -options $LOG_ON -files [list appendonly.aof $bytes*2\r\n]]
        expect [[$server connect] call INCR a] is 3
        expect [file exists [$server path appendonly.aof]] is 0
        expect [read_file [$server path appendonlydir/appendonly.aof]] is $bytes
        expect [[[$server restart] connect] call GET a] is 3
    }
}

test "a move that a crash has interrupted is finished" {
    set server [new_server -options $LOG_ON -files [list \
        appendonly.aof $whole $MANIFEST "file appendonly.aof seq 1 type b\n"]]
    expect [[$server connect] call GET a] is 1
    expect [read_file [$server path appendonlydir/appendonly.aof]] is $whole
}

test "a single file is not moved if it is damaged, nor onto another" {
    foreach files [list [list appendonly.aof ${whole}junk] \
                        [list appendonly.aof $whole appendonlydir/appendonly.aof other]] {
        set server [launch_server -options $LOG_ON -files $files]
        expect [$server wait_for_exit] is 1
        dict for {name bytes} $files { expect [read_file [$server path $name]] is $bytes }
        expect [file exists [$server path $MANIFEST]] is 0
    }
}
