# Sorted sets. Most tests run once on each form, since no reply may depend on it.

proc test_both_forms {name body} {
    foreach {form entries} {packed 128 large 0} {
        test "$name ($form)" "configure zset-max-listpack-entries $entries\n$body"
    }
}

proc scored {key} { call ZRANGE $key 0 -1 WITHSCORES }
proc add_letters {} { call ZADD z 1 a 2 b 2 c 3 d 5 e }

# Members m0, m1, ... with their numbers as scores.
proc add_numbered {key count} {
    for {set i 0} {$i < $count} {incr i} { lappend pairs $i m$i }
    call ZADD $key {*}$pairs
}

proc wait_for_blocked {count} { wait_until {[info_field blocked_clients] == $count} }

test_both_forms "ZADD orders by score and then by bytes, and counts a repeat once" {
    expect [call ZADD z 2 b 2 \xff 2 ab 2 a 2 "" -inf low 9 high 3 high] is 7
    expect [call ZRANGE z 0 -1] is [list low "" a ab b \xff high]
    expect [call ZSCORE z high] is 3
    expect [call ZCARD z] is 7
    expect [call TYPE z] is zset
}

test_both_forms "ZADD's conditions" {
    expect [call ZADD z XX 1 a] is 0
    expect [call EXISTS z] is 0
    call ZADD z 5 a 5 b
    expect [call ZADD z NX 1 a 1 c] is 1
    expect [call ZADD z XX CH 6 a 5 b 1 d] is 1
    expect [call ZADD z GT CH 7 a 4 b 2 e] is 2
    expect [call ZADD z LT 8 a 4 b] is 0
    expect [scored z] is {c 1 e 2 b 4 a 7}
}

test_both_forms "ZINCRBY and ZADD INCR give the sum, or null if held back" {
    expect [call ZINCRBY z 0.1 a] is 0.1
    expect [call ZADD z INCR 0.2 a] is 0.30000000000000004
    foreach condition {NX LT} { expect [call ZADD z $condition INCR 1 a] is (nil) }
    expect [call ZADD z GT INCR 0 a] is (nil)
    expect [call ZINCRBY z inf a] is inf
    expect [refusal ZINCRBY z -inf a] is "ERR resulting score is not a number (NaN)"
    expect [scored z] is {a inf}
}

test "a faulty ZADD changes nothing" {
    foreach score {x nan "" " 1" "1 " 1e999 1e-999} {
        expect [refusal ZADD z 1 a $score b] is "ERR value is not a valid float"
    }
    expect [refusal ZADD z 1 a 2] is "ERR syntax error"
    expect [refusal ZADD z NX XX 1 a] matches "ERR XX and NX *"
    foreach flags {{GT LT} {NX GT} {NX LT}} {
        expect [refusal ZADD z {*}$flags 1 a] matches "ERR GT, LT, and/or NX *"
    }
    expect [refusal ZADD z INCR 1 a 2 b] matches "ERR INCR option supports a single *"
    expect [call EXISTS z] is 0
}

test_both_forms "scores of every width come back as they went in" {
    foreach score {0 -1 127 128 -129 999999999 1000000000 -100000000 140737488355327
                   -140737488355328 9007199254740992 1e+19 0.5 1234.12345678 5e-324 -inf} {
        call ZADD z $score a $score a-longer-name
        expect [call ZMSCORE z a missing a-longer-name] is [list $score (nil) $score]
    }
}

test "a set becomes large when it has too many members or too long a name" {
    add_numbered many 128
    call ZADD long 1 [string repeat x 64]
    foreach key {many long} { expect [call OBJECT ENCODING $key] is listpack }
    call EXPIRE many 1000
    call ZADD many 0.5 extra
    call ZADD long 0 [string repeat x 100000]
    foreach key {many long} { expect [call OBJECT ENCODING $key] is skiplist }
    expect [call ZRANGE many 0 2] is {m0 extra m1}
    expect [call TTL many] > 0
    expect [call ZRANK long [string repeat x 100000]] is 0
}

test_both_forms "ZREM counts a repeat once, and the last removal deletes the key" {
    call ZADD z 1 a 2 b
    expect [call ZREM z a a x] is 1
    expect [call ZREM z b b] is 1
    expect [call EXISTS z] is 0
}

test_both_forms "ZRANK and ZREVRANK" {
    add_letters
    expect [call ZRANK z c] is 2
    expect [call ZREVRANK z b WITHSCORE] is {3 2}
    call ZRANK z x
    expect [client wire] is "\$-1\r\n"
    call ZRANK z x WITHSCORE
    expect [client wire] is "*-1\r\n"
    expect [refusal ZRANK z a WITHSCORES] is "ERR syntax error"
}

test_both_forms "ranges of ranks" {
    add_letters
    expect [call ZRANGE z 1 -2] is {b c d}
    expect [call ZRANGE z 0 1 REV WITHSCORES] is {e 5 d 3}
    expect [call ZREVRANGE z -2 100] is {b a}
    expect [call ZRANGE z -9223372036854775808 9223372036854775807] is {a b c d e}
    foreach {start stop} {3 2 5 9 0 -6} { expect [call ZRANGE z $start $stop] is {} }
}

test_both_forms "ranges of scores" {
    add_letters
    foreach {min max members} {2 3 {b c d} (2 +inf {d e} -inf (2 a (2 (2 {} 3 2 {} 6 9 {} -9 0 {}} {
        expect [call ZRANGEBYSCORE z $min $max] is $members
        expect [call ZRANGE z $max $min BYSCORE REV] is [lreverse $members]
        expect [call ZCOUNT z $min $max] is [llength $members]
    }
    expect [call ZREVRANGEBYSCORE z 3 0 WITHSCORES LIMIT 1 2] is {c 2 b 2}
    foreach {offset count members} {3 -5 {d e} -1 2 {} 0 0 {} 9223372036854775807 1 {}
                                    4 9223372036854775807 e} {
        expect [call ZRANGE z -inf inf BYSCORE LIMIT $offset $count] is $members
    }
}

test_both_forms "ranges of names" {
    call ZADD z 0 a 0 ab 0 b 0 c
    foreach {min max members} {- + {a ab b c} (a \[b {ab b} \[aa (b ab + - {} \[ (a {} (c + {}} {
        expect [call ZRANGEBYLEX z $min $max] is $members
        expect [call ZREVRANGEBYLEX z $max $min] is [lreverse $members]
        expect [call ZLEXCOUNT z $min $max] is [llength $members]
    }
    expect [call ZRANGE z + - BYLEX REV LIMIT 1 2] is {b ab}
}

test "faulty ranges are refused" {
    expect [refusal ZRANGE z 0 1.5] is "ERR value is not an integer or out of range"
    expect [refusal ZCOUNT z nan 1] is "ERR min or max is not a float"
    expect [refusal ZRANGEBYLEX z a +] is "ERR min or max not valid string range item"
    expect [refusal ZRANGE z 0 1 LIMIT 0 1] matches "ERR syntax error, LIMIT is only *"
    expect [refusal ZRANGE z - + BYLEX WITHSCORES] matches "ERR syntax error, WITHSCORES not *"
    expect [refusal ZRANGE z 0 1 BYLEX BYSCORE] is "ERR syntax error"
    expect [refusal ZRANGEBYSCORE z 0 1 REV] is "ERR syntax error"
    expect [refusal ZRANGESTORE to z 0 1 WITHSCORES] is "ERR syntax error"
}

test_both_forms "removing ranges" {
    add_letters
    expect [call ZREMRANGEBYSCORE z 50 60] is 0
    expect [call ZREMRANGEBYSCORE z (2 3] is 1
    expect [call ZREMRANGEBYRANK z -1 -1] is 1
    call ZADD z 2 a
    expect [call ZREMRANGEBYLEX z (a (c] is 1
    expect [scored z] is {a 2 c 2}
    expect [call ZREMRANGEBYRANK z 0 -1] is 2
    expect [call EXISTS z] is 0
}

test "long ranges of a large set, and of its copy" {
    add_numbered z 10000
    call COPY z copy
    expect [call ZREMRANGEBYSCORE z 100 (9900] is 9800
    expect [call ZRANGE z 99 100] is {m99 m9900}
    expect [call ZRANK copy m9900] is 9900
    expect [call ZREVRANGE copy 0 -1] is [lreverse [call ZRANGEBYSCORE copy -inf +inf]]
    expect [call ZRANGE copy 1000 +inf BYSCORE LIMIT 7000 1] is m8000
}

test_both_forms "ZRANGESTORE replaces its destination, which may be its source" {
    add_letters
    call SET to text EX 1000
    expect [call ZRANGESTORE to z 5 2 BYSCORE REV LIMIT 0 2] is 2
    expect [scored to] is {d 3 e 5}
    expect [call TTL to] is -1
    expect [call ZRANGESTORE z z 1 2] is 2
    expect [scored z] is {b 2 c 2}
    expect [call ZRANGESTORE to missing 0 -1] is 0
    expect [call EXISTS to] is 0
}

test_both_forms "popping from either end" {
    add_letters
    expect [call ZPOPMIN z] is {a 1}
    expect [call ZPOPMIN z 0] is {}
    expect [call ZPOPMAX z 2] is {e 5 d 3}
    expect [call ZMPOP 2 missing z MAX COUNT 9223372036854775807] is {z {{c 2} {b 2}}}
    expect [call EXISTS z] is 0
    expect [call ZPOPMAX z] is {}
    expect [call ZMPOP 1 z MIN] is (nil)
    expect [refusal ZPOPMIN z -1] is "ERR value is out of range, must be positive"
    expect [refusal ZMPOP 1 z MIN COUNT 0] is "ERR count should be greater than 0"
}

test "blocking pops answer at once if they can, and never wait in a transaction" {
    add_letters
    expect [call BZPOPMIN missing z 0] is {z a 1}
    expect [call BZPOPMAX z 0] is {z e 5}
    expect [call BZMPOP 0 1 z MIN COUNT 2] is {z {{b 2} {c 2}}}
    expect [call BZPOPMIN missing 0.01] is (nil)
    expect [lindex [client pipeline {MULTI {BZMPOP 0 1 missing MIN} EXEC}] end] is (nil)
    expect [refusal BZPOPMAX z -1] is "ERR timeout is negative"
}

test "waiting pops are served in order, by whatever fills the key" {
    set waiters [lmap command {{BZPOPMAX other to 0} {BZMPOP 0 1 to MIN COUNT 2} {BZPOPMIN to 0}} {
        set waiter [connect]
        $waiter send {*}$command
        wait_for_blocked [incr blocked]
        set waiter
    }]
    add_letters
    call ZUNIONSTORE to 1 z
    expect [lmap waiter $waiters {$waiter read}] is {{to e 5} {to {{a 1} {b 2}}} {to c 2}}
}

test_both_forms "unions and intersections weigh and aggregate, and take plain sets" {
    call ZADD x 1 a 2 b 3 c
    call ZADD y 10 b 1 c 5 7
    call SADD plain 7 8
    expect [call ZUNION 3 x y plain WITHSCORES] is {8 1 a 1 c 4 7 6 b 12}
    expect [call ZINTER 2 x y WEIGHTS 2 -1 WITHSCORES] is {b -6 c 5}
    foreach {aggregate result} {MIN {c 1 b 2} MAX {c 3 b 10} COUNT {b 2 c 2}} {
        expect [call ZINTER 2 x y AGGREGATE $aggregate WITHSCORES] is $result
    }
    expect [call ZINTER 2 plain y WITHSCORES] is {7 6}
    expect [call ZINTER 2 x missing] is {}
    expect [call ZUNION 2 x x WEIGHTS inf -inf WITHSCORES] is {a 0 b 0 c 0}
    expect [call ZINTERCARD 2 x y] is 2
    expect [call ZINTERCARD 2 x x LIMIT 2] is 2
    expect [call ZDIFF 2 y x WITHSCORES] is {7 5}
    expect [call ZDIFF 2 plain y] is 8
    expect [call ZDIFF 2 x x] is {}
}

test_both_forms "algebra may store into one of its sources" {
    call ZADD x 1 a 2 b
    call SADD y b c
    expect [call ZUNIONSTORE x 3 x x y] is 3
    expect [scored x] is {c 1 a 2 b 5}
    expect [call ZINTERSTORE y 2 x y] is 2
    expect [call ZDIFFSTORE x 2 x y] is 1
    expect [scored x] is {a 2}
    expect [call ZINTERSTORE x 2 x y] is 0
    expect [call EXISTS x] is 0
}

test "faulty algebra is refused" {
    expect [refusal ZUNION 0 z] is "ERR at least 1 input key is needed for 'zunion' command"
    expect [refusal ZINTERSTORE to 1 z WEIGHTS nan] is "ERR weight value is not a float"
    expect [refusal ZINTERCARD 1 z LIMIT -1] is "ERR LIMIT can't be negative"
    foreach command {{ZINTER 9223372036854775807 z} {ZUNION 2 x y WEIGHTS 1} {ZDIFF 1 z WEIGHTS 1}
                     {ZUNION 1 z AGGREGATE MEAN} {ZUNIONSTORE to 1 z WITHSCORES}} {
        expect [refusal {*}$command] is "ERR syntax error"
    }
}

test_both_forms "ZRANDMEMBER repeats members only for a negative count" {
    add_letters
    expect [call ZRANDMEMBER z] matches {[a-e]}
    expect [call ZRANDMEMBER z 9223372036854775807] is {e d c b a}
    expect [llength [lsort -unique [call ZRANDMEMBER z 4]]] is 4
    set picked [call ZRANDMEMBER z -500 WITHSCORES]
    expect [llength $picked] is 1000
    expect [lsort -stride 2 [dict create {*}$picked]] is [scored z]
    expect [call ZRANDMEMBER missing] is (nil)
    expect [call ZRANDMEMBER missing -3] is {}
    expect [refusal ZRANDMEMBER z -9223372036854775808] matches "ERR value is out of range*"
}

test "ZSCAN gives a small set at once, and all of a large one in pages" {
    add_letters
    expect [call ZSCAN z 0 MATCH {[b-d]} COUNT 1] is {0 {b 2 c 2 d 3}}
    expect [call ZSCAN missing 0] is {0 {}}
    add_numbered big 1000
    set cursor 0
    while {$cursor != 0 || ![info exists found]} {
        lassign [call ZSCAN big $cursor COUNT 30] cursor page
        expect [llength $page] < 2000
        lappend found {*}$page
    }
    expect [lsort -stride 2 -index 1 -integer [dict create {*}$found]] is [scored big]
}

test "RESP3 has doubles, and pairs wherever a count could be given" {
    add_letters
    set modern [connect -resp 3]
    expect [$modern call ZSCORE z a] is 1
    expect [$modern type] is double
    expect [$modern call ZRANGE z 0 1 WITHSCORES] is {{a 1} {b 2}}
    expect [$modern call ZPOPMIN z] is {a 1}
    expect [$modern call ZPOPMIN z 1] is {{b 2}}
    expect [$modern call ZINTER 1 z WITHSCORES] is {{c 2} {d 3} {e 5}}
}

test "each change has its event, and no change has none" {
    configure notify-keyspace-events Kzg
    set listener [connect]
    $listener call SUBSCRIBE __keyspace@0__:z
    add_letters
    client pipeline {{ZADD z 1 a} {ZINCRBY z 1 a} {ZREM z x} {ZREM z a} {ZPOPMIN z} {BZPOPMAX z 0}
                     {ZUNIONSTORE z 1 z} {ZREMRANGEBYRANK z 9 9} {ZREMRANGEBYSCORE z 0 9}}
    foreach event {zadd zincr zrem zpopmin zpopmax zunionstore zremrangebyscore del} {
        expect [lindex [$listener read] 2] is $event
    }
}

test "a key of another type is refused" {
    call SET k text
    foreach command {{ZADD k 1 a} {ZINCRBY k 1 a} {ZREM k a} {ZCARD k} {ZSCORE k a} {ZMSCORE k a}
                     {ZRANK k a} {ZRANGE k 0 1} {ZRANGESTORE to k 0 1} {ZCOUNT k 0 1} {ZPOPMIN k 0}
                     {ZREMRANGEBYRANK k 0 1} {BZPOPMIN missing k 0} {ZMPOP 1 k MIN} {ZSCAN k 0}
                     {ZRANDMEMBER k} {ZINTER 2 missing k} {ZDIFFSTORE k 1 k}} {
        expect [refusal {*}$command] matches "WRONGTYPE *"
    }
    expect [call GET k] is text
}
