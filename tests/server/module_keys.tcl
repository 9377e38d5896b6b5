# Modules' keys: handles, and what the rest of the server sees of their changes.

set STEPS_COMMAND keys.run
source [project_file tests/harness/steps.tcl]
source [project_file tests/harness/snapshot.tcl]
source [project_file tests/harness/replication.tcl]

set FAR 4102444800000

proc add_expired {key} {
    ask DEBUG SET-ACTIVE-EXPIRE 0
    ask SET $key old PX 1
    after 3
}

test "a handle gives its key's type, length, name and database" {
    start
    $client pipeline {{SET string abc} {RPUSH list a b} {HSET hash f v} {SADD set a b c d}
                      {ZADD zset 1 a} {XADD stream * f v}}
    foreach {key type length} {string 1 3 list 2 2 hash 3 1 set 4 4 zset 5 1 stream 7 1} {
        expect [run "open $key r" type length name key_db] is [list 1 $type $length $key 0]
    }
    steps {
        open missing r -> 0
        type -> 0
        length -> 0
        close
        open missing w -> 1
        type -> 0
        exists missing -> 0
        exists list -> 1
        modes -> 8323075
    }
    expect [ask DBSIZE] is 6
}

test "only a handle for writing deletes, and can then make the key anew" {
    start
    ask MSET a 1 b 2
    steps {
        open a r
        delete -> ERR
        unlink -> ERR
        open a w
        delete -> OK
        delete -> OK
        push head x -> OK
        open b w
        unlink -> OK
        type -> 0
    }
    expect [ask KEYS *] is a
    expect [ask LRANGE a 0 -1] is x
}

test "deadlines are read and set, relative and absolute" {
    start
    ask SET k v
    steps {
        open missing w
        expire 10 -> ERR
        open k r
        expire 10 -> ERR
        deadline -> -1
        open k w
        expire -2 -> ERR
        expire_at -2 -> ERR
        expire 100000 -> OK
        ttl -> 100000
        expire -1 -> OK
        ttl -> -1
        expire_at $::FAR -> OK
        deadline -> $::FAR
    }
    expect [ask PEXPIRETIME k] is $::FAR
}

test "a deadline in the past leaves the key to expiry" {
    start
    ask SET k v
    expect [run {open k w} {expire_at 5} ttl type] is {1 OK 0 1}
    expect [ask EXISTS k] is 0
    expect [$client info expired_keys] is 1
}

test "opening counts, notifies and expires, unless its mode says otherwise" {
    start --notify-keyspace-events Emx
    set listener [$server connect]
    $listener call PSUBSCRIBE *
    ask SET k v
    run {open k r} {open k rs} {open k re} {open k w} {open a r} {open b rn} {open c rs} \
        {open d re} {open e w}
    expect [list [$client info keyspace_hits] [$client info keyspace_misses]] is {1 2}
    expect [dict values [dict merge [heard $listener]]] is c
    add_expired old
    expect [run {open old rxn} {open old re} size {open old ra} {dma r} ttl] is {0 0 2 1 old 0}
    expect [run {open old rn} size] is {0 1}
    expect [heard $listener] is {__keyevent@0__:expired old}
}

test "a write to a key that has expired unseen begins from nothing" {
    shrike_only
    start
    add_expired k
    expect [run {open k wx} type {push head a} length size] is {1 0 OK 1 1}
    expect [ask TTL k] is -1
}

test "idle time and frequency are read and set under their own policies" {
    start --maxmemory-policy allkeys-lru
    ask SET k v
    expect [run {open k rt} {set_lru 5000000} lfu {set_lfu 9}] is {1 OK -1 ERR}
    expect [lindex [run {open k rt} lru] 1] between 5000000 5030000
    expect [lindex [run {exists k} {open k rt} lru] 2] >= 5000000
    expect [lindex [run {open k r} lru] 1] < 30000
    ask CONFIG SET maxmemory-policy allkeys-lfu lfu-decay-time 0
    expect [run {open k rt} {set_lfu 100} lfu lru {set_lru 5}] is {1 OK 100 -1 ERR}
    expect [ask OBJECT FREQ k] is 100
    expect [run {open missing w} lru lfu {set_lru 1} {set_lfu 1}] is {1 ERR ERR ERR ERR}
}

test "SelectDb outlasts the command, and a handle stays in its database" {
    start
    steps {
        open a w
        select 16 -> ERR
        select -1 -> ERR
        select 3 -> OK
        db -> 3
        set zero
        key_db -> 0
        size -> 0
        open b w
        set three
        size -> 1
        random -> b
    }
    expect [ask KEYS *] is b
}

test "ResetDataset empties every database, and the log if it is asked to" {
    start --appendonly yes
    $client pipeline {{SET a 1} {SELECT 2} {SET b 2}}
    expect [run {reset 1} size {select 0} size] is {OK 0 OK 0}
    wait_until {![$client info aof_rewrite_in_progress] && ![$client info aof_rewrite_scheduled]}
    expect [[[$server restart] connect] call DBSIZE] is 0
}

# ---- Handles while keys change

test "a handle shows what other handles and commands have done to its key" {
    shrike_only
    start
    set long [string repeat x 5000]
    steps {
        open k rw
        open k rw
        push tail a
        pick 0
        lget 0 -> a
        call RPUSH k $long -> 2
        length -> 2
        call SET k text -> OK
        type -> 1
        push tail b -> ENOTSUP
        call RENAME k other -> OK
        type -> 0
        ttl -> -1
        hset a f v -> 1
        call FLUSHALL -> OK
        length -> 0
        random -> ERR
        zadd 1 m -> added
        call SWAPDB 0 1 -> OK
        type -> 0
    }
}

test "a handle and its DMA outlast their command, while other records move" {
    start --hz 500
    fill $client [names filler 2000] value
    ask MSET k abcdef read-only ghijkl
    foreach {key mode value} {k w abcdef read-only r ghijkl} {
        expect [run "keep $key $mode" "dma $mode"] is [list 1 $value]
        ask DEL {*}[names filler 1900]
        if {[is_shrike]} { wait_for_ticks $client 10 }
        expect [run peek] is $value
        if {$mode eq "w"} { run {poke 2 XY} }
        run {pick kept} close
    }
    expect [ask GET k] is abXYef
}

# ---- Who hears of a change

proc spoils_watch {args} {
    set watcher [$::server connect]
    $watcher call WATCH k
    run {*}$args
    expr {[lindex [$watcher pipeline {MULTI PING EXEC}] end] ne "PONG"}
}

test "WATCH hears when a key that is open for writing is closed, or signalled" {
    start
    ask SET k v
    expect [spoils_watch {open k r}] is 0
    expect [spoils_watch {open k w}] is 1
    expect [spoils_watch {options 2} {open k w} {set new} close] is 0
    expect [spoils_watch {signal k}] is 1
}

test "tracking hears of a module's write, and of what its calls read" {
    start
    set cacher [$server connect -resp 3]
    $cacher call CLIENT TRACKING ON
    $cacher call keys.run call GET k
    run {open k w} {set v}
    expect [$cacher read] is {invalidate k}
}

test "a module's writes wake clients that wait for a list, a sorted set or a stream" {
    start
    ask XADD stream 1-1 f old
    foreach {request step answer} {
        {BLPOP list 0} {push tail a} {list a}
        {BZPOPMIN zset 0} {zadd 2 m} {zset m 2}
        {XREAD BLOCK 0 STREAMS stream $} {xadd 2-1 f new} {{stream {{2-1 {f new}}}}}
    } {
        set waiter [$server connect]
        $waiter send {*}$request
        wait_for_blocked $client 1
        run "open [lindex $answer 0 0] w" $step
        expect [$waiter read] is $answer
    }
}

test "a module's writes notify of nothing but new keys" {
    start --notify-keyspace-events EAnoc
    set listener [$server connect]
    $listener call PSUBSCRIBE *
    run {open a w} {push head x} {pop head} {open b w} {hset {} f v} {expire 100000} {set v} delete
    expect [heard $listener] is [concat {*}[lmap key {a b b} { list __keyevent@0__:new $key }]]
}

# ---- Snapshots, the log and replicas

set WRITES {
    {open short w} {dma w} {poke 0 X}
    {open long w} {resize 250000} {resize 300000} {dma w} {poke 100000 X}
    {open list w} {ldel 1500} {lset 7 X} {linsert 9 Y} {pop head} {push tail Z}
    {open hash w} {hset {} m1 X m2 delete} {expire_at 4102444800000}
    {open zset w} {zincr 5 m1x} {zrem m2x}
    {open stream w} {xtrim length 5 0} {xadd 99999999999999-1 f v}
    {open gone w} delete
    {open fresh w} {set v}
}

proc add_samples {} {
    ask MSET short abc long [string repeat y 300000] gone soon
    foreach {type size} {list 20 hash 20 zset 1 stream 20} { grow $::client $type $type 3000 $size }
}

test "a running snapshot holds none of a module's later writes" {
    shrike_only
    start --hz 500
    add_samples
    set digest [begin_held_snapshot $client]
    run {*}$::WRITES
    check_snapshot $server $client $digest
}

test "nor those through a pointer that it got before the snapshot began" {
    shrike_only
    start --hz 500
    foreach value [list abc [string repeat y 300000]] {
        ask SET k $value
        run {keep k w} {dma w}
        set digest [begin_held_snapshot $client]
        run {poke 1 X} {pick kept} close
        check_snapshot $server $client $digest
        expect [ask GETRANGE k 1 1] is X
    }
}

test "a module's writes reach the log and a replica only if it says so" {
    start --appendonly yes --repl-diskless-sync-delay 0 --shutdown-timeout 0
    add_samples
    set replica [[new_replica $server {*}[module_options keys]] connect]
    run {*}$::WRITES verbatim
    wait_in_step $client $replica
    set digest [ask DEBUG DIGEST]
    expect [$replica call DEBUG DIGEST] is $digest
    run {open secret w} {set v}
    wait_in_step $client $replica
    expect [$replica call EXISTS secret] is 0
    expect [[[$server restart] connect] call DEBUG DIGEST] is $digest
}
