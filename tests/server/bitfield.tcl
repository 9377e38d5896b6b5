# Single bits, and small integers at any bit offset.

set bad_offset "ERR bit offset is not an integer or out of range"

test "SETBIT and GETBIT count from the top of the first byte" {
    expect [call GETBIT k 0] is 0
    expect [call SETBIT k 1 1] is 0
    call PEXPIREAT k 9000000000000
    expect [call SETBIT k 1 1] is 1
    expect [call SETBIT k 23 0] is 0
    expect [call GET k] is "\x40\0\0"
    expect [call GETBIT k 1] is 1
    expect [call GETBIT k 4294967295] is 0
    expect [call SETBIT k 1 0] is 1
    expect [call GET k] is "\0\0\0"
    expect [call PEXPIRETIME k] is 9000000000000
}

test "SETBIT and GETBIT refuse a bad offset or bit" {
    foreach offset {-1 4294967296 9223372036854775807 #1 x} {
        expect [refusal SETBIT k $offset 2] is $::bad_offset
        expect [refusal GETBIT k $offset] is $::bad_offset
    }
    foreach bit {2 -1 x} {
        expect [refusal SETBIT k 0 $bit] is "ERR bit is not an integer or out of range"
    }
    expect [call EXISTS k] is 0
}

test "BITFIELD runs its operations in order" {
    expect [call BITFIELD k SET u8 4 255 GET i8 4 INCRBY u4 #2 -1 GET u16 0 GET u8 100] is \
        {0 -1 14 4064 0}
    expect [call GET k] is "\x0f\xe0"
    expect [call BITFIELD k SET i64 3 -2 GET i64 3 GET u63 3] is \
        {9151314442816847872 -2 9223372036854775807}
}

test "BITFIELD wraps, saturates or fails on overflow" {
    set max 9223372036854775807
    set min -9223372036854775808
    foreach {type start verb operand wrapped saturated} [subst {
        u8 250 INCRBY 10 4 255        u8 5 INCRBY -10 251 0
        i8 120 INCRBY 10 -126 127     i8 -120 INCRBY -10 126 -128
        i1 0 INCRBY 1 -1 0            u63 1 INCRBY $max 0 $max
        i64 1 INCRBY $max $min $max   i64 -1 INCRBY $min $max $min
        u8 1 SET 256 0 255            u8 1 SET -2 254 255
        i8 1 SET -129 127 -128        i8 1 SET $min 0 127
    }] {
        foreach mode {WRAP SAT FAIL} result [list $wrapped $saturated $start] {
            set replies [call BITFIELD k SET $type 5 $start OVERFLOW $mode \
                $verb $type 5 $operand GET $type 5]
            set reply [expr {$mode eq "FAIL" ? "(nil)" : $verb eq "SET" ? $start : $result}]
            expect [lrange $replies 1 2] is [list $reply $result]
        }
    }
}

test "OVERFLOW holds for the operations after it" {
    expect [call BITFIELD k INCRBY u2 0 5 OVERFLOW SAT INCRBY u2 0 5 INCRBY u2 0 5] is {1 3 3}
}

test "BITFIELD creates a key only if it may write" {
    expect [call BITFIELD k] is {}
    expect [call BITFIELD k OVERFLOW SAT GET u8 0] is 0
    expect [call EXISTS k] is 0
    expect [call BITFIELD k OVERFLOW FAIL INCRBY u1 100 2] is (nil)
    expect [call STRLEN k] is 13
}

test "BITFIELD checks every operation before it runs any" {
    set write {SET u8 0 1}
    foreach type {u64 i65 i0 U8 u08 8 ""} {
        expect [refusal BITFIELD k {*}$write GET $type 0] matches "ERR Invalid bitfield type. *"
    }
    foreach offset {-1 #-1 # 4294967296 #536870912 #1152921504606846976} {
        expect [refusal BITFIELD k {*}$write GET u8 $offset] is $::bad_offset
    }
    foreach {operation error} {
        {GET u8} "syntax error"
        {INCRBY u8 0} "syntax error"
        {DECRBY u8 0 1} "syntax error"
        {SET u8 0 x} "value is not an integer or out of range"
        {OVERFLOW x} "Invalid OVERFLOW type specified"
    } {
        expect [refusal BITFIELD k {*}$write {*}$operation] is "ERR $error"
    }
    expect [call EXISTS k] is 0
}

test "an offset in fields does not wrap around 64 bits" {
    if {![string match *server_name:shrike* [call INFO server]]} { skip "Redis lets it wrap" }
    expect [refusal BITFIELD k SET i64 #288230376151711744 1] is $::bad_offset
}

test "BITFIELD_RO only reads" {
    call SET k a
    expect [call BITFIELD_RO k GET u8 0 GET u4 #1] is {97 1}
    expect [refusal BITFIELD_RO k INCRBY u8 0 1] is \
        "ERR BITFIELD_RO only supports the GET subcommand"
}
