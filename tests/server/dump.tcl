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
        {01020161c001 02010161 040101610162 0501016100000000000000c0}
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
