# Reading strings, deleting them, and changing parts of them.

set not_integer "ERR value is not an integer or out of range"
set too_long "ERR string exceeds maximum allowed size (proto-max-bulk-len)"

test "GET returns any bytes, and a null in each protocol's form" {
    call SET "k\0\r\n" "a\0\xff\r\n"
    expect [call GET "k\0\r\n"] is "a\0\xff\r\n"
    call SET "" ""
    call GET ""
    expect [client wire] is "\$0\r\n\r\n"
    call GET missing
    expect [client wire] is "\$-1\r\n"
    set modern [connect -resp 3]
    $modern call GET missing
    expect [$modern wire] is "_\r\n"
}

test "keys and values keep their bytes at every size" {
    foreach key_len {1 40 300 70000} {
        set key [string repeat k $key_len]
        foreach len {0 1 63 64 255 256 1023 1024 4096 65536 300000 5} {
            set value [string range [string repeat "$len-" $len] 0 $len-1]
            call SET $key $value
            expect [call GET $key] is $value
            expect [call STRLEN $key] is $len
        }
    }
    expect [call STRLEN missing] is 0
}

test "MGET answers for each key in turn" {
    call MSET a 1 b 2
    expect [call MGET b missing a b] is {2 (nil) 1 2}
}

test "GETDEL returns the string that it deletes" {
    call SET k v
    expect [call GETDEL k] is v
    expect [call GETDEL k] is (nil)
}

test "GETEX sets, keeps and clears the deadline" {
    call SET k v
    expect [call GETEX k EX 1000] is v
    expect [call TTL k] between 800 1000
    call GETEX k px 5000000
    expect [call TTL k] between 4800 5000
    call GETEX k EXAT 9000000000
    expect [call PEXPIRETIME k] is 9000000000000
    call GETEX k PXAT 9000000000123
    expect [call GETEX k] is v
    expect [call PEXPIRETIME k] is 9000000000123
    expect [call GETEX k PERSIST] is v
    expect [call TTL k] is -1
    expect [call GETEX k EXAT 1] is v
    expect [call EXISTS k] is 0
}

test "GETEX checks its syntax, then the key, then the time" {
    foreach options {EX KEEPTTL NX {EX 1 PERSIST} {EX 1 PX 1}} {
        expect [refusal GETEX k {*}$options] is "ERR syntax error"
    }
    expect [call GETEX k EX soon] is (nil)
    call SET k v
    expect [refusal GETEX k EX soon] is $::not_integer
    expect [refusal GETEX k EXAT 0] is "ERR invalid expire time in 'getex' command"
    expect [call TTL k] is -1
}

test "DIGEST is the XXH3 of the value" {
    call MSET text abc number 1
    expect [call DIGEST text] is 78af5f94892f3950
    expect [call DIGEST number] is 65cd25028f98f158
    expect [call DIGEST missing] is (nil)
}

test "DELEX deletes only if the comparison holds" {
    foreach {condition deleted} {
        {} 1
        {IFEQ abc} 1                {IFEQ ABC} 0
        {IFNE abc} 0                {IFNE ab} 1
        {IFDEQ 78AF5F94892F3950} 1  {IFDEQ 0000000000000000} 0
        {IFDNE 78af5f94892f3950} 0  {IFDNE 0000000000000000} 1
    } {
        call SET k abc
        expect [call DELEX k {*}$condition] is $deleted
        expect [call EXISTS k] is_not $deleted
        expect [call DELEX missing {*}$condition] is 0
    }
}

test "DELEX refuses a bad condition" {
    call SET k abc
    expect [refusal DELEX k IFEQ] is "ERR wrong number of arguments for 'delex' command"
    expect [refusal DELEX k IF abc] is "ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE"
    expect [refusal DELEX k IFDNE 78af] is "ERR must be exactly 16 hexadecimal characters"
    expect [call EXISTS k] is 1
}

test "GETRANGE and SUBSTR clamp their positions" {
    call SET k abcdef
    foreach {first last part} {
        0 -1 abcdef   1 3 bcd   -3 -2 de   4 100 ef   3 1 {}   6 10 {}   -1 0 {}
        0 -100 a   -200 -100 a   -100 -200 {}
        -9223372036854775808 9223372036854775807 abcdef
    } {
        expect [call GETRANGE k $first $last] is $part
        expect [call SUBSTR k $first $last] is $part
    }
    expect [call GETRANGE missing 0 -1] is ""
    expect [refusal GETRANGE missing 0 end] is $::not_integer
}

test "SETRANGE overwrites, pads with zeros and keeps the deadline" {
    expect [call SETRANGE k 2 cd] is 4
    call PEXPIREAT k 9000000000000
    expect [call SETRANGE k 0 a] is 4
    expect [call SETRANGE k 5000 z] is 5001
    expect [call GET k] is "a\0cd[string repeat \0 4996]z"
    expect [call PEXPIRETIME k] is 9000000000000
}

test "SETRANGE of no bytes changes nothing" {
    expect [call SETRANGE k 99999999999 ""] is 0
    expect [call EXISTS k] is 0
    call SET k abc
    expect [call SETRANGE k 10 ""] is 3
}

test "APPEND creates and grows a string, and keeps the deadline" {
    expect [call APPEND k ""] is 0
    call PEXPIREAT k 9000000000000
    set whole ""
    for {set i 0} {$i < 300} {incr i} {
        append whole [set piece [string repeat "$i," [expr {$i / 4}]]]
        expect [call APPEND k $piece] is [string length $whole]
    }
    expect [call GET k] is $whole
    expect [call PEXPIRETIME k] is 9000000000000
}

test "no string grows past proto-max-bulk-len" {
    expect [refusal SETRANGE k -1 x] is "ERR offset is out of range"
    expect [refusal SETRANGE k 9223372036854775807 x] is $::too_long
    configure proto-max-bulk-len 1mb
    expect [refusal SETRANGE k 1048576 x] is $::too_long
    expect [call EXISTS k] is 0
    expect [call SETRANGE k 1048575 x] is 1048576
    expect [refusal APPEND k x] is $::too_long
    expect [call STRLEN k] is 1048576
}

test "a pipeline that looks ahead into a long string takes any position" {
    call SET long [string repeat ab 10000]
    expect [client pipeline {
        {GETRANGE long 19999 20005}   {GETRANGE long -2 -1}   {GETBIT long 99999999}
        {SETRANGE long 20000 c}   {APPEND long d}   {BITFIELD long}   {BITFIELD long GET u8 8}
        {BITFIELD_RO long GET u8 #20001}
    }] is {b ab 0 20001 20002 {} 98 100}
}
