# What modules do with strings, lists, hashes, sorted sets and streams, and their scans.

set STEPS_COMMAND keys.run
source [project_file tests/harness/steps.tcl]
source [project_file tests/harness/snapshot.tcl]

set FAR 4102444800000

# ---- Strings

test "StringSet replaces a value of any type, and its deadline" {
    start
    $client pipeline {{RPUSH k a} {EXPIRE k 1000}}
    expect [run {open k r} {set v} {dma r} {open k w} {set v} ttl {dma r}] is {1 ERR ERR 1 OK -1 v}
}

test "StringDMA reads and writes in place, and StringTruncate cuts and pads" {
    start
    ask SET k 12345 PXAT $::FAR
    steps {
        open k r
        resize 2 -> ERR
        open k w
        dma w -> 12345
        poke 1 ab
        dma r -> 1ab45
        resize 3 -> OK
        resize 600000000 -> ERR
        dma r -> 1ab
        resize 5 -> OK
        deadline -> $::FAR
        open missing w
        dma w ->
        resize 0 -> OK
        type -> 0
        resize 2 -> OK
    }
    expect [ask MGET k missing] is [list "1ab\0\0" "\0\0"]
}

test "DMA bytes have a terminator, and stay where they are when a deadline is set" {
    start
    foreach len {1 100 2000 16384} {
        ask MSET k [string repeat x $len] next [string repeat y $len]
        steps {
            open k w
            dma r
            terminated -> 1
            dma w
            terminated -> 1
            expire 100000
            poke 0 X
        }
        expect [ask GET k] is X[string repeat x [expr {$len - 1}]]
    }
}

test "a long string that is cut and then padded has zeros there" {
    start
    ask SET k [string repeat x 50000]
    run {open k w} {resize 40000} {resize 45000}
    expect [ask GET k] is [string repeat x 40000][string repeat \0 5000]
    expect [run {open k w} {resize 3} {dma r} {resize 0} type length] is {1 OK xxx OK 1 0}
}

test "a command may be given its own key's DMA bytes" {
    start
    foreach len {20 20000} {
        ask SET k [string repeat ab $len]
        run {open k w} {dma w} append_own
        expect [ask GET k] is [string repeat ab [expr {2 * $len}]]
    }
}

# ---- Lists

test "list functions count from either end, and say why they fail" {
    start
    ask SET string v
    steps {
        open k rw
        pop head -> ENOTSUP
        lget 0 -> ENOTSUP
        linsert -1 c -> OK
        push head a -> OK
        push tail e -> OK
        linsert 1 b -> OK
        linsert -2 d -> OK
        linsert 5 f -> OK
        linsert -7 0 -> OK
        linsert 8 x -> EDOM
        linsert -9 x -> EDOM
        lget -7 -> 0
        lget 7 -> EDOM
        lget -8 -> EDOM
        lset -1 F -> OK
        lset 7 x -> EDOM
        lset 0 -> EINVAL
        push head -> EINVAL
        ldel 0 -> OK
        ldel 6 -> EDOM
        open k r
        push head x -> EBADF
        pop head -> EBADF
        lset 0 x -> EBADF
        ldel 0 -> EBADF
        open k w
        lget 0 -> EBADF
        open string w
        push head x -> ENOTSUP
        open missing r
        lget 0 -> EINVAL
    }
    expect [ask LRANGE k 0 -1] is {a b c d e F}
    expect [run {open k w} {pop head} {pop tail} {ldel 1} {ldel -1} {ldel 0} {pop head} type] \
        is {1 a F OK OK OK d 0}
    expect [ask EXISTS k] is 0
}

test "a long list follows a model under changes at random places" {
    start
    expr {srand(9)}
    set model [names item 1500]
    ask RPUSH k {*}$model
    for {set i 0} {$i < 1800} {incr i} {
        set at [expr {int(rand() * [llength $model])}]
        set item [string repeat $i [expr {$i % 50 ? 1 : 300}]]
        lappend steps close {open k w}
        switch [expr {$i % 6}] {
            0 { lappend steps "linsert $at $item"; set model [linsert $model $at $item] }
            1 { lappend steps "lset $at $item"; lset model $at $item }
            default { lappend steps "ldel $at"; set model [lreplace $model $at $at] }
        }
    }
    run {*}$steps
    expect [ask LRANGE k 0 -1] is $model
    set reads [lmap at [names "" [llength $model]] { list lget $at }]
    expect [lrange [run {open k r} {*}$reads] 1 end] is $model
}

# ---- Hashes

test "HashSet and HashGet follow their flags" {
    start
    ask SET string v
    steps {
        open k w
        hget {} a -> none
        hget e a -> 0
        hset x a 1 -> ENOENT
        type -> 0
        hset {} a 1 b 2 -> ENOENT
        hset {} a 3 c 4 -> 1
        hset ca a 5 d 6 -> 2
        hset na a 0 e 7 -> 1
        hset x b 8 f 0 -> 1
        hset a c delete g delete -> 1
        hset e a 1 -> EINVAL
        hget {} a c -> 5 none
        hget c b e -> 8 7
        hget ce d f -> 1 0
        hget et a -> ERR
        open k r
        hset {} a 1 -> EBADF
        open string w
        hset {} a 1 -> ENOTSUP
        hget {} a -> ERR
    }
    expect [ask HGETALL k] is {a 5 b 8 d 6 e 7}
    expect [run {open k w} {hset {} a delete b delete} {hset {} d delete e delete} type] \
        is {1 2 2 0}
}

test "fields' deadlines are read, and a write ends one" {
    start
    foreach size {3 1000} {
        ask DEL k
        grow $client hash k $size
        expect [run {open k r} hsoonest] is {1 -1}
        ask HPEXPIREAT k $::FAR FIELDS 1 m1
        ask HPEXPIREAT k 4102454800000 FIELDS 1 m2
        steps {
            open k w
            hget t m1 none -> $::FAR -1
            hsoonest -> $::FAR
            hset {} m1 new -> 1
            hget t m1 -> -1
            hsoonest -> 4102454800000
        }
    }
}

test "a handle that may see what has expired sees such fields too" {
    start
    ask DEBUG SET-ACTIVE-EXPIRE 0
    ask HSET k old 1 new 2
    ask HPEXPIRE k 1 FIELDS 1 old
    after 3
    expect [run {open k ra} {hget {} old new} {scan members}] is {1 {1 2} {old 1 new 2 ENOENT}}
    expect [run {open k r} {hget {} old new} {scan members}] is {1 {none 2} {new 2 ENOENT}}
}

# ---- Sorted sets

test "sorted sets are changed as their flags say" {
    start
    ask SET string v
    steps {
        open k w
        zscore a -> ERR
        zrem a -> 0
        zadd 1 a -> added
        zadd 1 a -> same
        zadd 2 a -> updated
        zadd 3 a n -> skipped
        zadd 3 b x -> skipped
        zadd 1 a g -> skipped
        zadd 1 a l -> updated
        zadd nan a -> ERR
        zincr 1.5 a -> 2.5
        zincr 1 a n -> skipped
        zincr inf b -> inf
        zincr -inf b -> ERR
        zscore a -> 2.5
        zscore c -> ERR
        open k r
        zadd 1 c -> ERR
        zrem a -> ERR
        open string w
        zadd 1 c -> ERR
        by_score first 0 1 -> ERR
        zended -> 1
        open k w
        zrem a -> 1
        zrem a -> 0
        zrem b -> 1
        type -> 0
    }
}

test "ranges of scores and of names are walked both ways, in either form" {
    start
    foreach size {20 400} {
        ask DEL scores names
        foreach name [names "" $size] { lappend pairs($size) [expr {$name / 2}] m$name }
        ask ZADD scores {*}$pairs($size)
        ask ZADD names {*}[concat {*}[lmap name [names m $size] { list 0 $name }]]
        foreach {step key by bounds} {
            by_score scores BYSCORE {-inf inf  2 7  (2 (7  3 3  (3 3  7 2  1000 2000}
            by_name names BYLEX {- +  [m12 [m5  (m12 (m5  [m3 [m3  (m3 [m3  + -  [z +}
        } {
            foreach {min max} $bounds {
                lassign [run "open $key r" [list $step first $min $max] {zwalk next} \
                             [list $step last $min $max] {zwalk prev}] - - rising - falling
                set members [ask ZRANGE $key $min $max $by]
                expect [dict keys $rising] is $members
                expect [dict keys $falling] is [lreverse $members]
                if {$key eq "names"} continue
                expect $rising is [ask ZRANGE $key $min $max $by WITHSCORES]
            }
        }
    }
}

test "a range's iterator turns round, stays on its last member, and stops" {
    start
    ask ZADD k 1 a 2 b 3 c
    steps {
        open k r
        znext -> 0
        by_name first a c -> ERR
        by_score first 1 2 -> OK
        znext -> 1
        zprev -> 1
        znext -> 1
        zended -> 0
        znext -> 0
        zended -> 1
        zcurrent -> b
        zstop
        zcurrent -> ERR
        zprev -> 0
    }
}

test "a range's iterator goes on when members come and go" {
    shrike_only
    start
    ask ZADD k 1 a 2 b 3 c 4 d
    steps {
        open k w
        by_score first 2 9
        zrem b
        zrem a
        znext -> 1
        zcurrent -> c
        zadd 0 z
        zadd 3 cc
        zwalk next -> c 3 cc 3 d 4
        by_score first 0 9
        delete
        znext -> 0
    }
}

# ---- Streams

test "entries are added and deleted, and failures say why" {
    start
    ask SET string v
    steps {
        open k w
        xdel 1-1 -> ENOTSUP
        xadd 0-0 f v -> EDOM
        xadd 5-1 f v g w -> 5-1
        xadd 5-1 f v -> EDOM
        xadd 99999999999999-7 f v
        xadd none f v -> 99999999999999-8
        xdel 99999999999999-7 -> OK
        xdel 99999999999999-7 -> ENOENT
        xdel none -> EINVAL
        xadd 18446744073709551615-18446744073709551615 f last
        xadd none f v -> EFBIG
        open k r
        xadd none f v -> EBADF
        xdel 5-1 -> EBADF
        open string w
        xadd none f v -> ENOTSUP
        open fresh w
        xadd none f v -> 1????????????-0
    }
    expect [ask XLEN k] is 3
    expect [ask XRANGE k - 6] is {{5-1 {f v g w}}}
}

test "a stream is trimmed by length or id, exactly or by whole blocks" {
    start
    $client pipeline [lmap n [names "" 450] { list XADD k [expr {$n + 1}]-0 f v }]
    steps {
        open k w
        xtrim length -1 0 -> EINVAL
        xtrim length 1 2 -> EINVAL
        xtrim id none 0 -> EINVAL
        xtrim length 320 1 -> 100
        xtrim length 320 0 -> 30
        xtrim length 0 0 -> 320
        type -> 7
        xadd 500-0 f v
        xadd 600-0 f v
        xtrim id 600-0 0 -> 1
        open k r
        xtrim length 0 0 -> EBADF
    }
}

test "a stream's iterator gives what XRANGE and XREVRANGE do" {
    start
    $client pipeline [lmap n [names "" 250] { list XADD k [expr {$n + 1}]-0 f$n v g "" }]
    foreach {first last flags request} {
        none none {} {XRANGE k - +}             none none r {XREVRANGE k + -}
        95-0 105-0 {} {XRANGE k 95 105}         95-0 105-0 xr {XREVRANGE k (105-0 (95-0}
        none 3-0 x {XRANGE k - (3-0}            9-0 8-0 {} {XRANGE k 9 8}
    } {
        lassign [run {open k r} [list xstart $first $last $flags] xwalk] - - entries
        expect $entries is [ask {*}$request]
    }
}

test "a stream's iterator deletes as it goes, and says when it is misused" {
    start
    foreach id {1-0 2-0 3-0} { ask XADD k $id f v }
    steps {
        open k w
        xnext -> EBADF
        xstop -> EBADF
        xstart none none ? -> EINVAL
        xstart none 0-0 x -> EDOM
        xstart none none -> OK
        xstart none none -> EBADF
        xdel 1-0 -> EBADF
        set v -> ERR
        xdrop -> ENOENT
        xskip -> ENOENT
        xnext -> 1-0
        xskip -> OK
        xskip -> ENOENT
        xnext -> 2-0
        xskip
        xdrop -> OK
        xdrop -> ENOENT
        xnext -> 3-0
        xskip
        xnext -> ENOENT
        xstop -> OK
        open k r
        xstart none none
        xnext
        xdrop -> EBADF
    }
    expect [ask XRANGE k - +] is {{1-0 {f v}} {3-0 {f v}}}
}

# ---- Scans

test "Scan gives every key with a handle, and its callback may delete it" {
    start
    fill $client [names k 500]
    ask SADD set a
    set found [lindex [run {scan keys}] 0]
    expect [lindex $found end] is ENOENT
    expect [dict keys [lrange $found 0 end-1]] has_items [concat set [names k 500]]
    expect [dict get [lrange $found 0 end-1] set] is 4
    expect [llength [lindex [run {scan keys 2}] 0]] is 2005
    run {scan delete}
    expect [ask DBSIZE] is 0
}

test "ScanKey gives the members of a set, a hash or a sorted set, in either form" {
    start
    foreach size {5 700} {
        ask FLUSHALL
        foreach {type request} {
            set {SMEMBERS set} hash {HGETALL hash} zset {ZRANGE zset 0 -1 WITHSCORES}
        } {
            grow $client $type $type $size
            set found [lrange [lindex [run "open $type r" {scan members}] 1] 0 end-1]
            set stride [expr {$type eq "set" ? "" : "-stride 2"}]
            expect [lsort {*}$stride $found] is [lsort {*}$stride [ask {*}$request]]
        }
    }
    ask SADD numbers 1 2 3
    ask SET string v
    expect [run {open numbers r} {scan members} {open string r} {scan members}] \
        is {1 {1 2 3 ENOENT} 1 EINVAL}
}
