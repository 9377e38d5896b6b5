# What sets, hashes and sorted sets have in common: being made in one command, and their limits.

source [project_file tests/harness/load.tcl]

# The words that give a type's adding command these names, each with its position as its value.
proc additions {type names} {
    set i 0
    concat {*}[lmap name $names {
        incr i
        dict get [dict create SADD [list $name] HSET [list $name $i] ZADD [list [expr {$i % 7}] $name]] $type
    }]
}

proc contents {type key} {
    set encoding [call OBJECT ENCODING $key]
    set all [switch $type {
        SADD { call SMEMBERS $key }
        HSET { call HGETALL $key }
        ZADD { call ZRANGE $key 0 -1 WITHSCORES }
    }]
    if {$encoding eq "hashtable"} { set all [lsort {*}[expr {$type eq "HSET" ? "-stride 2" : ""}] $all] }
    list $encoding $all
}

test "a key that is made in one command equals one that is made in two" {
    set cases [list {d c b a e} {9 -3 70000 1 4} {9 3 b a 1} {b 9 3 1 a} {a b c a d} {5 4 3 5 2} \
        [list a b c {} [string repeat x 65]] [names m 128] [names m 131] [names {} 600] \
        [concat [names m 1100] m5] [names m 1100]]
    foreach type {SADD HSET ZADD} {
        set step [expr {$type eq "SADD" ? 1 : 2}]
        foreach names $cases {
            set words [additions $type $names]
            call DEL whole parts
            expect [call $type whole {*}$words] is [llength [lsort -unique $names]]
            call $type parts {*}[lrange $words 0 $step-1]
            call $type parts {*}[lrange $words $step end]
            expect [contents $type whole] is [contents $type parts]
        }
    }
}

test "options hold for a key that is made in one command" {
    expect [call ZADD z XX 1 a 2 b 3 c 4 d] is 0
    expect [call EXISTS z] is 0
    expect [call ZADD z GT CH 1 a 2 b 3 c -0 d] is 4
    expect [call ZRANGE z 0 0 WITHSCORES] is {d 0}
    expect [call HSETEX h PXAT 4000000000000 FIELDS 4 a 1 b 2 c 3 d 4] is 1
    expect [call HPEXPIRETIME h FIELDS 2 a d] is {4000000000000 4000000000000}
    expect [call HSETEX gone PXAT 1 FIELDS 4 a 1 b 2 c 3 d 4] is 1
    expect [call EXISTS gone] is 0
}

test "a packed collection stays short whatever the settings" {
    foreach type {hash set zset} {
        configure $type-max-listpack-entries 1000000000 $type-max-listpack-value 1000000000
    }
    set names [names [string repeat x 60000] 19]
    foreach {type large} {SADD hashtable HSET hashtable ZADD skiplist} {
        call DEL whole parts
        call $type whole {*}[additions $type $names]
        call $type parts {*}[additions $type [lrange $names 0 0]]
        expect [call OBJECT ENCODING parts] is listpack
        expect [call $type parts {*}[additions $type $names]] is 18
        expect [call OBJECT ENCODING whole] is $large
        expect [call OBJECT ENCODING parts] is $large
    }
}

test "a packed collection gives its memory back once it has lost much" {
    call RPUSH l {*}[names item- 100]
    set full [call MEMORY USAGE l]
    call LPOP l 5
    expect [call MEMORY USAGE l] is $full
    call LPOP l 45
    call COPY l m
    expect [call MEMORY USAGE l] is [call MEMORY USAGE m]
    expect [call LRANGE l 0 -1] is [lrange [names item- 100] 50 end]
}

test "a union of many sorted sets that share nothing has every member" {
    set keys [names z 12]
    foreach key $keys { call ZADD $key {*}[additions ZADD [names $key: 20]] }
    call ZADD z11 100 z0:0
    expect [call ZUNIONSTORE all 12 {*}$keys] is 240
    expect [call ZSCORE all z0:0] is 101
}

test "pipelined reads of a large sorted set answer as single ones do" {
    call ZADD z {*}[additions ZADD [names m 5000]]
    set reads {
        {ZSCORE z m77} {ZSCORE z none} {ZMSCORE z m1 none m2 m3 m4 m5} {ZRANK z m4000} {ZREVRANK z none}
        {ZCOUNT z (2 +inf} {ZRANGE z 3 4 BYSCORE LIMIT 5 2} {ZREVRANGEBYSCORE z 6 -inf LIMIT 0 3}
    }
    set singly [lmap read $reads {call {*}$read}]
    expect [lindex $singly 0] is 1
    expect [client pipeline $reads] is $singly
}

test "a sorted set that is named again counts again, with its own weight" {
    call ZADD a 1 x 2 y 3 z
    call ZADD b 10 y 20 z 30 v 40 w
    expect [call ZINTER 3 a a a WEIGHTS 1 10 100 WITHSCORES] is {x 111 y 222 z 333}
    expect [call ZINTER 4 a b a b WEIGHTS 1 1 5 2 WITHSCORES] is {y 42 z 78}
    expect [call ZDIFF 3 a none a] is {}
    expect [call ZDIFFSTORE b 2 b b] is 0
    expect [call EXISTS b] is 0
}
