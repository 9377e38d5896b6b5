# Setting strings whole: SET, MSET and their variants.

# Each way of saying "for 1000 seconds".
proc lifetimes {} {
    set later [expr {[lindex [call TIME] 0] + 1000}]
    list {EX 1000} {px 1000000} "EXAT $later" "PXAT ${later}000" {EX soon EX 1000}
}

test "SET replaces the value, and the deadline unless it is kept" {
    expect [call SET k 1 PXAT 9223372036854775807] is OK
    call SET k 2 KEEPTTL
    expect [call PEXPIRETIME k] is 9223372036854775807
    expect [call SET k 3] is OK
    expect [call GET k] is 3
    expect [call TTL k] is -1
}

test "SET and MSETEX take a deadline in four forms" {
    foreach lifetime [lifetimes] {
        call DEL a b c
        call SET a v {*}$lifetime
        expect [call MSETEX 2 b v c v {*}$lifetime] is 1
        foreach key {a b c} { expect [call TTL $key] between 800 1000 }
    }
}

test "a deadline in the past leaves no key" {
    call MSET a old b old
    expect [call SET a new PXAT 1 GET] is old
    expect [call MSETEX 2 b new c new EXAT 1] is 1
    expect [call EXISTS a b c] is 0
}

test "SET obeys its conditions, with and without GET" {
    # The condition, and whether it lets SET write over "abc" and over nothing.
    foreach {condition over_abc over_nothing} {
        NX 0 1                        XX 1 0
        {IFEQ abc} 1 0                {IFEQ abd} 0 0
        {IFNE abc} 0 1                {IFNE abd} 1 1
        {IFDEQ 78AF5F94892F3950} 1 0  {IFDEQ 0000000000000000} 0 0
        {IFDNE 78af5f94892f3950} 0 1  {IFDNE 0000000000000000} 1 1
        {IFEQ abd IFEQ abc} 1 0       {IFNE abd XX} 1 0
    } {
        foreach old {abc (nil)} writes [list $over_abc $over_nothing] {
            foreach get {{} GET} reply [list [expr {$writes ? "OK" : "(nil)"}] $old] {
                if {$old eq "abc"} { call SET k abc } else { call DEL k }
                expect [call SET k new {*}$condition {*}$get] is $reply
                expect [call GET k] is [expr {$writes ? "new" : $old}]
            }
        }
    }
}

test "SET refuses options that conflict or are incomplete" {
    foreach options {
        {NX XX} {XX NX} {NX IFEQ a} {IFEQ a IFNE b} {EX 1 PX 1} {EX 1 KEEPTTL} {KEEPTTL EXAT 1}
        EX IFEQ PERSIST {{}} {EX soon nonsense}
    } {
        expect [refusal SET k v {*}$options] is "ERR syntax error"
    }
    expect [call EXISTS k] is 0
}

test "SET refuses a digest of the wrong length" {
    call SET k abc
    expect [refusal SET k new IFDNE 78af] is "ERR must be exactly 16 hexadecimal characters"
    expect [call GET k] is abc
}

test "SET with GET answers a bad digest with the error alone" {
    if {![string match *server_name:shrike* [call INFO server]]} { skip "Redis answers twice" }
    call SET k abc
    expect [refusal SET k new IFDEQ 78af GET] matches "ERR must be exactly 16 *"
    expect [call PING] is PONG
}

test "a lifetime must be positive and end within 64 bits" {
    foreach lifetime {
        {EX 0} {PX -1} {EXAT 0} {EX 9223372036854775} {EXAT 9223372036854776}
        {PX 9223372036854775807}
    } {
        expect [refusal SET k v {*}$lifetime] is "ERR invalid expire time in 'set' command"
    }
    expect [refusal SET k v EX 1.5] is "ERR value is not an integer or out of range"
    expect [refusal SETEX k 0 v] is "ERR invalid expire time in 'setex' command"
    expect [refusal PSETEX k -1 v] is "ERR invalid expire time in 'psetex' command"
    expect [refusal MSETEX 1 k v PX 0] is "ERR invalid expire time in 'msetex' command"
    expect [call EXISTS k] is 0
}

test "SETEX and PSETEX set a value and its lifetime" {
    expect [call SETEX a 1000 one] is OK
    expect [call PSETEX b 1000000 two] is OK
    expect [call MGET a b] is {one two}
    foreach key {a b} { expect [call TTL $key] between 800 1000 }
}

test "SETNX sets only a missing key" {
    expect [call SETNX k first] is 1
    expect [call SETNX k second] is 0
    expect [call GET k] is first
}

test "GETSET returns the old value and clears the deadline" {
    expect [call GETSET k first] is (nil)
    call EXPIRE k 1000
    expect [call GETSET k second] is first
    expect [call TTL k] is -1
}

test "MSET sets its pairs in order" {
    call SET b old EX 1000
    expect [call MSET a 1 b 2 a 3] is OK
    expect [call MGET a b] is {3 2}
    expect [call TTL b] is -1
    expect [refusal MSET a 1 b] is "ERR wrong number of arguments for 'mset' command"
}

test "MSETNX sets all of its keys or none" {
    expect [call MSETNX a 1 b 2 a 3] is 1
    expect [call MSETNX c 4 b 5] is 0
    expect [call MGET a b c] is {3 2 (nil)}
    expect [refusal MSETNX c 1 d] is "ERR wrong number of arguments for 'msetnx' command"
}

test "MSETEX applies NX and XX to all of its keys together" {
    expect [call MSETEX 2 a 1 b 1 NX] is 1
    expect [call MSETEX 2 c 2 b 2 NX] is 0
    expect [call MSETEX 2 a 3 c 3 XX] is 0
    expect [call MGET a b c] is {1 1 (nil)}
    expect [call MSETEX 2 a 4 b 4 XX] is 1
    expect [call MGET a b] is {4 4}
}

test "MSETEX with KEEPTTL keeps each key's own deadline" {
    call SET a 1 PXAT 9000000000000
    call MSETEX 2 a 2 b 2 KEEPTTL
    expect [call PEXPIRETIME a] is 9000000000000
    expect [call PEXPIRETIME b] is -1
    call MSETEX 1 a 3
    expect [call PEXPIRETIME a] is -1
}

test "MSETEX refuses a bad count, and SET's other options" {
    foreach count {0 -1 one 2147483648 9223372036854775807} {
        expect [refusal MSETEX $count k v] is "ERR invalid numkeys value"
    }
    expect [refusal MSETEX 2 k v k] is "ERR wrong number of key-value pairs"
    foreach options {GET {IFEQ v} {NX XX} {k v}} {
        expect [refusal MSETEX 1 k v {*}$options] is "ERR syntax error"
    }
}
