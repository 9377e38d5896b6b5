# DUMP, and the version and dialect of what is written, in payloads and in files.

source [project_file tests/harness/load.tcl]

set LATER 4102444800000

proc version_of {payload} {
    binary scan [string range $payload end-9 end-8] su version
    return $version
}

proc body_of {payload} { binary encode hex [string range $payload 0 end-10] }

proc saved_header {server client} {
    $client call SAVE
    string range [read_file [$server path dump.rdb]] 0 8
}

proc add_pending_entries {client key} {
    $client pipeline [list "XADD $key 1-1 a 1" "XADD $key 2-1 a 2" "XGROUP CREATE $key g 0" \
        "XREADGROUP GROUP g ada STREAMS $key >"]
}

test "DUMP gives null for a missing key, and otherwise a payload with Redis's checksum" {
    expect [call DUMP k] is (nil)
    call SET k 10 EX 100
    expect [binary encode hex [call DUMP k]] is 00c00a0a006e9f57450eae63bb
}

test "a string is written as an integer only if that gives the same text back" {
    foreach {text body} {
        "" 0000 -128 00c080 128 00c18000 -32769 00c2ff7fffff 2147483647 00c2ffffff7f
        2147483648 000a32313437343833363438 -0 00022d30 01 00023031 - 00012d
    } {
        call SET k $text
        expect [body_of [call DUMP k]] is $body
    }
}

test "collections are written in the plain types" {
    client pipeline {{RPUSH l a 1} {SADD s a} {HSET h a b} {ZADD z -2 a}}
    expect [lmap key {l s h z} {body_of [call DUMP $key]}] is \
        {010201610131 02010161 040101610162 0501016100000000000000c0}
}

test "a small set of integers is written as an array of them" {
    call SADD s 2 -1
    expect [body_of [call DUMP s]] is 0b0c0200000002000000ffff0200
    call SADD s 70000 5000000000
    call RESTORE copy 0 [call DUMP s]
    expect [call SMEMBERS copy] is {-1 2 70000 5000000000}
}

test "rdbcompression shrinks long strings, wherever they lie" {
    set text [string repeat abc 1000]
    client pipeline [list "SET a $text" "RPUSH b x $text y $text" "XADD c 1-1 f $text"]
    foreach key {a b c} {
        expect [string length [call DUMP $key]] < 200
        call RESTORE $key:copy 0 [call DUMP $key]
    }
    configure rdbcompression no
    foreach key {a b c} {
        expect [call DUMP $key] contains $text
        expect [call DUMP $key:copy] is [call DUMP $key]
    }
}

test "a long string is compressed only if its start yields" {
    expr {srand(1)}
    set noise [binary format c* [lmap _ [lrepeat 5000 0] {expr {int(rand() * 256)}}]]
    set text [string repeat abc 10000]
    call MSET yields $text$noise resists $noise$text
    expect [string length [call DUMP yields]] < 6000
    expect [call DUMP resists] contains $text
    call RESTORE copy 0 [call DUMP yields]
    expect [call GET copy] is $text$noise
}

test "field deadlines raise the version only while there are any" {
    foreach count {2 2000} {
        call DEL h
        call HSET h {*}[names f $count] a 1 b 2
        call HPEXPIREAT h $LATER FIELDS 2 a b
        expect [version_of [call DUMP h]] is 12
        call HPERSIST h FIELDS 1 a
        expect [version_of [call DUMP h]] is 12
        call HDEL h b
        expect [version_of [call DUMP h]] is 10
    }
}

test "each dialect has its own form for field deadlines" {
    call HSET h a x b y c z
    call HPEXPIREAT h 4398046511104 FIELDS 1 b
    call HPEXPIREAT h 4398046511106 FIELDS 1 c
    expect [body_of [call DUMP h]] is 1800000000000400000300016101780101620179030163017a
    configure rdb-dialect valkey
    expect [body_of [call DUMP h]] is [join {
        1603 01610178 ffffffffffffffff 01620179 0000000000040000 0163017a 0200000000040000
    } ""]
    expect [version_of [call DUMP h]] is 80
}

test "a stream's version rises for producers and released entries, and not for active times" {
    add_pending_entries client s
    expect [version_of [call DUMP s]] is 10
    call XNACK s g FAIL IDS 1 1-1
    expect [version_of [call DUMP s]] is 14
    call XACK s g 1-1
    expect [version_of [call DUMP s]] is 10
    foreach ending {{XCLAIM s g ada 0 2-1} {XDELEX s DELREF IDS 1 2-1}} {
        call XNACK s g FAIL IDS 1 2-1
        call {*}$ending
        expect [version_of [call DUMP s]] is 10
    }
    expect [call XNACK s g FAIL IDS 1 1-1 FORCE] is 1
    call XGROUP DESTROY s g
    expect [version_of [call DUMP s]] is 10
    call XADD s IDMP p m * a 1
    expect [version_of [call DUMP s]] is 13

    call XADD t 1-1 a 1
    call XCFGSET t IDMP-MAXSIZE 5
    expect [version_of [call DUMP t]] is 13
}

test "a file has the highest version of its keys" {
    set server [new_server -options {--save ""}]
    set client [$server connect]
    add_pending_entries $client s
    $client call HSET h {*}[names f 20000]
    expect [saved_header $server $client] is REDIS0010
    $client call CONFIG SET rdb-dialect valkey
    expect [saved_header $server $client] is REDIS0010
    $client call HPEXPIREAT h $LATER FIELDS 1 f0
    expect [saved_header $server $client] is VALKEY080
    $client call CONFIG SET rdb-dialect redis
    expect [saved_header $server $client] is REDIS0012
    $client call XNACK s g FAIL IDS 1 1-1
    expect [saved_header $server $client] is REDIS0014
}

test "what Valkey's dialect cannot hold is refused by DUMP, and reported by a save" {
    set server [new_server -options {--save "" --rdb-dialect valkey}]
    set client [$server connect]
    add_pending_entries $client s
    $client call SAVE
    expect [$server log] lacks "has no room"

    $client call XNACK s g FAIL IDS 1 1-1
    $client call XADD t IDMP p m * a 1
    foreach key {s t} { expect [$client refusal DUMP $key] matches "ERR *rdb-dialect*" }
    set pending [$client call XPENDING s g]
    expect [saved_header $server $client] is REDIS0010
    expect [$server log] matches "*WARNING: Valkey's format has no room*: 2.*"
    expect [$client call XPENDING s g] is $pending

    set client [[$server restart] connect]
    expect [$client call XPENDING s g] is {2 1-1 2-1 {{{} 1} {ada 1}}}
    expect [$client call XAUTOCLAIM s g bob 1000000 0 JUSTID] is {0-0 1-1 {}}
    expect [$client call XLEN t] is 1
}

test "a file holds idle times or frequencies only under a policy that goes by them" {
    set server [new_server -options {--save ""}]
    set client [$server connect]
    foreach {policy option before} {
        noeviction IDLETIME fb0100 allkeys-lru IDLETIME fb0100f8* volatile-lfu FREQ fb0100f928
    } {
        $client call CONFIG SET maxmemory-policy $policy lfu-decay-time 0
        $client call SET k v
        $client call RESTORE k 0 [$client call DUMP k] REPLACE $option 40
        $client call SAVE
        expect [binary encode hex [read_file [$server path dump.rdb]]] matches \
            "*${before}00016b0176ff*"
    }
}

# ---- What is written can be read

proc debug_client {args} {
    [new_server -options [list --appendonly no --save "" --enable-debug-command yes {*}$args]] connect
}

proc expect_round_trip {client key} {
    $client call RESTORE copy 0 [$client call DUMP $key] REPLACE
    lassign [$client call DEBUG FULL-DIGEST-VALUE $key copy] original copy
    expect $copy is $original
}

test "a stream is saved although trimming has left a block with no entry" {
    set client [debug_client --stream-node-max-entries 3]
    foreach key {alone first} count {3 5} {
        for {set id 1} {$id <= $count} {incr id} { $client call XADD $key $id a b }
        $client pipeline [list "XDEL $key 3" "XTRIM $key MINID 3"]
        expect_round_trip $client $key
    }
    set digest [$client call DEBUG FULL-DIGEST]
    $client call DEBUG RELOAD
    expect [$client call DEBUG FULL-DIGEST] is $digest
}

test "a stream of long names is read back, however large its blocks may be" {
    set client [debug_client --stream-node-max-entries 0 --stream-node-max-bytes 0]
    foreach len {4000 5500 7000} {
        $client pipeline [lrepeat 1700 [list XADD $len 1-* [string repeat n $len] ""]]
        expect_round_trip $client $len
    }
}

test "a stream is read back after any commands" {
    expr {srand(1)}
    set client [debug_client --stream-node-max-entries 4]
    proc pick {args} { lindex $args [expr {int(rand() * [llength $args])}] }
    proc near {} { expr {max($::top - [pick 0 0 1 2 3 5 8], 0)} }
    proc refs {} { pick KEEPREF DELREF ACKED }
    set commands {
        {XADD s [incr ::top] [pick a b ""] [pick 1 text ""]} {XADD s [incr ::top] a 1}
        {XADD s [incr ::top] a 1 b 2} {XADD s [near]-* a 1} {XDEL s [near]} {XDEL s [near] [near]}
        {XTRIM s MINID [pick = ~] [near] [refs]} {XTRIM s MAXLEN [pick = ~] [pick 0 5 9] [refs]}
        {XSETID s [near] ENTRIESADDED [pick 9 99] MAXDELETEDID [pick 0-1 [near]]}
        {XGROUP CREATE s $g [near]} {XGROUP SETID s $g [near] ENTRIESREAD [pick -1 0 99]}
        {XGROUP [pick CREATECONSUMER DELCONSUMER] s $g $c} {XGROUP DESTROY s [pick g x y z]}
        {XREADGROUP GROUP $g $c COUNT 3 STREAMS s [pick > > 0]} {XACK s $g [near]}
        {XCLAIM s $g $c 0 [near] FORCE} {XNACK s $g FAIL IDS 2 [near] [near] FORCE}
        {XACKDEL s $g [refs] IDS 1 [near]} {XAUTOCLAIM s $g $c 0 0 COUNT 2}
    }
    set ::top 0
    $client pipeline {{XGROUP CREATE s g 0 MKSTREAM} {XCFGSET s IDMP-MAXSIZE 2}}
    for {set round 0} {$round < 1000} {incr round} {
        $client pipeline [lmap _ {1 2 3 4} {
            lassign [list [pick g ""] [pick c d ""]] g c
            eval list [pick {*}$commands]
        }]
        expect_round_trip $client s
    }
}
