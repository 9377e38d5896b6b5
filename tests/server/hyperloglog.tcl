# PFADD, PFCOUNT, PFMERGE, PFDEBUG and PFSELFTEST. The exact counts and bytes are Redis's.

set not_hll "WRONGTYPE Key is not a valid HyperLogLog string value."
set damaged "INVALIDOBJ Corrupted HLL object detected"
set stale_header "HYLL\x01\0\0\0\0\0\0\0\0\0\0\x80"

proc add_range {key first count} {
    set elements {}
    for {set i $first} {$i < $first + $count} {incr i} {lappend elements "element:$i"}
    call PFADD $key {*}$elements
}

test "PFADD tells whether it changed anything, and creates a key with no elements" {
    expect [call PFADD h] is 1
    expect [call PFADD h] is 0
    expect [call GET h] is "$::stale_header\x7f\xff"
    expect [call PFCOUNT h] is 0
    expect [call PFADD h a b a ""] is 1
    expect [call PFADD h b ""] is 0
    expect [call PFCOUNT h] is 3
    expect [call TYPE h] is string
    expect [call OBJECT ENCODING h] is raw
}

test "the strings and counts are Redis's, in both forms" {
    foreach {count form estimate digest} {
        10 sparse 10 5dc304cc0dfeb803
        1000 sparse 997 3b7aadd7e32d3851
        1600 sparse 1604 c1ed5bc0a5724667
        1700 dense 1706 e8f7a33fe364f46c
        50000 dense 49716 a2f8dc45490753f1
    } {
        add_range h$count 0 $count
        expect [call PFDEBUG ENCODING h$count] is $form
        expect [call PFCOUNT h$count] is $estimate
        expect [call DIGEST h$count] is $digest
    }
}

test "a PFADD that changes nothing is no write" {
    add_range sparse 0 10
    add_range dense 0 5000
    set other [connect]
    foreach {elements outcome} {{element:1 element:2} PONG {a b c d e f g h} (nil)} {
        foreach key {sparse dense} {
            call WATCH $key
            $other call PFADD $key {*}$elements
            call MULTI
            call PING
            expect [call EXEC] is $outcome
        }
    }
}

test "PFCOUNT caches its estimate in the string until a change" {
    call PFADD h a b c
    expect [call GETRANGE h 15 15] is \x80
    call PFCOUNT h
    expect [call GETRANGE h 8 15] is \3\0\0\0\0\0\0\0
    call SETRANGE h 8 \x09
    call PFADD h a
    expect [call PFCOUNT h] is 9
    call PFADD h d
    expect [call PFCOUNT h] is 4
}

test "PFCOUNT of several keys counts their union and changes none" {
    add_range a 0 100
    add_range b 50 5000
    add_range all 0 5050
    set before [call MGET a b]
    expect [call PFCOUNT a missing b a] is [call PFCOUNT all]
    expect [call MGET a b] is $before
    expect [call PFCOUNT missing] is 0
    expect [call PFCOUNT missing absent] is 0
    expect [call EXISTS missing] is 0
}

test "PFMERGE includes its destination, and is dense if any source is" {
    add_range a 0 100
    add_range b 50 100
    add_range c 150 5000
    add_range all 0 5150
    expect [call PFMERGE a b a missing] is OK
    expect [call PFDEBUG ENCODING a] is sparse
    expect [call PFCOUNT a] between 147 153
    call PFMERGE a c
    expect [call PFDEBUG ENCODING a] is dense
    expect [call GETRANGE a 16 -1] is [call GETRANGE all 16 -1]
    call PFMERGE empty
    expect [call GET empty] is "$::stale_header\x7f\xff"
}

test "hll-sparse-max-bytes bounds the sparse form" {
    configure hll-sparse-max-bytes 100
    add_range a 0 20
    add_range b 20 20
    expect [call PFDEBUG ENCODING a] is sparse
    call PFMERGE merged a b
    add_range a 20 20
    expect [call PFDEBUG ENCODING a] is dense
    expect [call GETRANGE merged 16 -1] is [call GETRANGE a 16 -1]
}

test "deadlines survive growing, shrinking and turning dense" {
    # Its zeros are spelled at length, so the first change makes it shorter.
    call SET h "$::stale_header[string repeat \x40\x00 16384]" PXAT 4102444800000
    call PFADD h a
    expect [call STRLEN h] is 32783
    call PFMERGE h
    call PFDEBUG TODENSE h
    expect [call STRLEN h] is 12304
    add_range h 0 5000
    call PFCOUNT h
    expect [call PEXPIRETIME h] is 4102444800000
}

test "other values are refused" {
    call ZADD zset 1 a
    expect [refusal PFADD zset a] matches "WRONGTYPE Operation *"
    expect [refusal PFMERGE good zset] matches "WRONGTYPE Operation *"
    call PFADD good a
    set tail [string repeat \0 11]
    foreach value [list "" 12 HYLL "hYLL\1$tail\x7f\xff" "HYLL\2$tail\x7f\xff" "HYLL\0$tail\x7f\xff"] {
        call SET bad $value
        foreach command {
            {PFADD bad} {PFCOUNT bad} {PFCOUNT good bad} {PFMERGE bad good} {PFMERGE good bad}
            {PFDEBUG ENCODING bad}
        } {
            expect [refusal {*}$command] is $::not_hll
        }
        expect [call GET bad] is $value
    }
}

# Too few registers, too many, a run cut short, and enough to overflow 32 bits.
set damaged_runs [list "" \x7f\xfe \x7f\xff\x80 \x7f\xfe\x83 \x00\x7f [string repeat \x7f\xff 262145]]

test "damaged runs are not counted or merged" {
    foreach runs $::damaged_runs {
        call SET bad $::stale_header$runs
        foreach command {{PFCOUNT bad} {PFCOUNT new bad} {PFMERGE new bad} {PFDEBUG TODENSE bad}} {
            expect [refusal {*}$command] is $::damaged
        }
        expect [call GET bad] is $::stale_header$runs
        expect [call EXISTS new] is 0
    }
}

test "PFADD sees damage that lies beyond its register" {
    if {![string match *server_name:shrike* [call INFO server]]} { skip "Redis overlooks it" }
    foreach runs $::damaged_runs {
        call SET bad $::stale_header$runs
        expect [refusal PFADD bad a b c] is $::damaged
        expect [refusal PFDEBUG DECODE bad] is $::damaged
        expect [call GET bad] is $::stale_header$runs
    }
}

test "PFDEBUG shows runs and registers" {
    call PFADD h a b c
    expect [call PFDEBUG DECODE h] is "Z:8436 v:1,1 Z:4274 v:2,1 Z:3068 v:1,1 Z:603"
    set registers [call PFDEBUG GETREG h]
    expect [llength $registers] is 16384
    expect [lsearch -all -not $registers 0] is {8436 12711 15780}
    expect [call PFDEBUG TODENSE h] is 0
    expect [refusal PFDEBUG DECODE h] is "ERR HLL encoding is not sparse"
    call PFADD other a
    expect [call PFDEBUG TODENSE other] is 1
    expect [call PFCOUNT other] is 1
    expect [refusal PFDEBUG what h] is "ERR Unknown PFDEBUG subcommand 'what'"
    expect [refusal PFDEBUG what missing] is "ERR The specified key does not exist"
}

test "counts are the same without vector instructions" {
    add_range a 0 5000
    add_range b 4000 5000
    set count [call PFCOUNT a b]
    expect [call PFDEBUG SIMD OFF] is disabled
    expect [call PFCOUNT a b] is $count
    expect [call PFDEBUG SIMD ON] matches *abled
    expect [refusal PFDEBUG SIMD maybe] is "ERR Argument must be ON or OFF"
}

test "PFSELFTEST passes" {
    expect [call PFSELFTEST] is OK
}
