# A snapshot equals the data of its starting instant, under seeded random commands of every type.

source [project_file tests/harness/snapshot.tcl]

set TYPES {list set hash zset stream}
set MEMBERS 2500
set STRINGS 1500
set SMALL 20
set LARGE 3

proc below {bound} { expr {int(rand() * $bound)} }

proc pick {args} { lindex $args [below [llength $args]] }

proc member {} { return m[below [pick 5 $::MEMBERS]] }

proc text {} { string repeat [below 1000] [pick 1 1 10 100 3000] }

proc key_of {type} {
    if {[below 2]} { return $type:large[below $::LARGE] }
    if {$type eq "string"} { return key:[below $::STRINGS] }
    return $type:small[below $::SMALL]
}

proc any_key {} { key_of [pick string {*}$::TYPES] }

# In the order of how much they change: the later ones are drawn less often.
set COMMANDS {
    string {
        {SETBIT $k [below [pick 100 10000000]] [below 2]}
        {SETRANGE $k [below [pick 10 1300000]] [text]}
        {BITFIELD $k INCRBY i64 [expr {[below 300] * 32768 + 32750}] 77777}
        {APPEND $k [text]} {INCR $k} {PFADD $k [member]} {SET $k [text]} {GETDEL $k}
        {BITOP NOT $k $k}
    }
    list {
        {[pick LPUSH RPUSH] $k [text]} {[pick LPOP RPOP] $k [below 50]}
        {LSET $k [below 500] [text]} {LMOVE $k [key_of list] LEFT RIGHT}
        {LINSERT $k BEFORE [member]x new} {LREM $k 0 [member]x} {LTRIM $k 100 -100}
    }
    set {
        {SADD $k [member] [below 100] [text]} {SREM $k [member]x} {SPOP $k [below 50]}
        {SMOVE $k [key_of set] [member]x} {SUNIONSTORE $k $k [key_of set]}
    }
    hash {
        {HSET $k [member] [text]} {HDEL $k [member]} {HINCRBY $k n 1}
        {HPEXPIRE $k [pick 1 100000000] FIELDS 1 [member]} {HPERSIST $k FIELDS 1 [member]}
    }
    zset {
        {ZADD $k [below 9999] [member]x} {ZINCRBY $k 0.5 [member]x} {ZREM $k [member]x}
        {ZPOPMIN $k [below 50]} {ZREMRANGEBYRANK $k 100 400} {ZUNIONSTORE $k 2 $k [key_of zset]}
    }
    stream {
        {XADD $k * f [text]} {XREADGROUP GROUP g [member] COUNT 20 STREAMS $k >}
        {XAUTOCLAIM $k g [member] 0 0 COUNT 5} {XGROUP CREATE $k [member] 0}
        {XTRIM $k MAXLEN [below 4000]} {XGROUP DESTROY $k g}
    }
}

set KEY_COMMANDS {
    {SELECT [below 3]} {RENAME $k [any_key]} {MOVE $k [below 3]} {COPY $k [any_key] REPLACE}
    {PEXPIRE $k [pick 1 100000000]} {PERSIST $k} {[pick DEL UNLINK] $k} {SET $k [text]}
}

set RARE_COMMANDS {
    {SWAPDB [below 3] [below 3]} {SWAPDB 0 1} {DEBUG POPULATE 5000 grown[below 99]}
    {FLUSHDB [pick SYNC ASYNC]}
}

proc random_command {} {
    set type [pick string {*}$::TYPES]
    set k [key_of $type]
    set choices [dict get $::COMMANDS $type]
    if {[below 10] == 0} { set choices $::KEY_COMMANDS }
    if {[below 300] == 0} { set choices $::RARE_COMMANDS }
    set index [expr {min([below [llength $choices]], [below [expr {2 * [llength $choices]}]])}]
    eval list [lindex $choices $index]
}

proc build_originals {client} {
    foreach type $::TYPES {
        grow $client $type $type:small0 5
        grow $client $type $type:large0 $::MEMBERS
        grow $client $type $type:large1 600 [expr {$type eq "hash" ? 3000 : 100}]
    }
    foreach key {stream:small0 stream:large0} {
        $client call XGROUP CREATE $key g 0
        $client call XREADGROUP GROUP g reader COUNT 300 STREAMS $key >
    }
    $client call HEXPIRE hash:large0 100000 FIELDS 2 m1 m2
    $client call SETRANGE string:large0 1200000 end
    $client call SET string:large1 [string repeat abcdefg 30000] EX 100000
}

proc build_data {client} {
    build_originals $client
    set copies {}
    foreach key [$client call KEYS *] {
        lappend copies [list COPY $key $key DB 1] [list COPY $key $key DB 2]
        if {[string match *large0 $key]} { lappend copies [list COPY $key [string map {0 2} $key]] }
        for {set i 1} {$i < $::SMALL && [string match *small0 $key]} {incr i} {
            lappend copies [list COPY $key [string map [list 0 $i] $key] DB [below 3]]
        }
    }
    $client pipeline $copies
    foreach db {2 1 0} size {10 100 1000} {
        $client call SELECT $db
        $client call DEBUG POPULATE $::STRINGS key $size
    }
}

proc evict_some {client} {
    set used [expr {[$client info used_memory_startup] + [$client info used_memory_dataset]}]
    $client call CONFIG SET maxmemory-policy allkeys-random maxmemory [expr {$used * 9 / 10}]
}

# While the list is at the front of the queue, the hash's old fields and the strings are spooled.
proc overflow_lanes {client} {
    $client call LPOP list:large0
    grow $client hash hash:large1 500
    fill $client [names key: 1200]
}

foreach seed {1 2 3 4} upheaval {{} {evict_some $client} {$client call FLUSHALL} {}} {
    test "a snapshot holds the data of its first instant, with seed $seed" {
        expr {srand($seed)}
        set server [snapshot_server]
        set client [$server connect]
        build_data $client
        set digest [begin_held_snapshot $client]
        if {$seed % 2} { overflow_lanes $client }
        for {set round 0} {$round < 30} {incr round} {
            $client pipeline [lmap _ [lrepeat [pick 10 100 300] {}] random_command]
            if {$round == 8} { eval $upheaval }
            $client call CONFIG SET rdb-key-save-delay [pick $::FOREVER_US 5000 500 50]
        }
        check_snapshot $server $client $digest
    }
}
