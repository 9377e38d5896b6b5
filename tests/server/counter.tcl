# Strings as counters.

set max 9223372036854775807
set min -9223372036854775808
set not_integer "ERR value is not an integer or out of range"

test "counters start at zero and keep their deadline" {
    expect [call INCR n] is 1
    expect [client type] is integer
    call PEXPIREAT n 9000000000000
    expect [call INCRBY n 999] is 1000
    expect [call DECR n] is 999
    expect [call DECRBY n 1004] is -5
    expect [call INCRBYFLOAT n 0.5] is -4.5
    expect [call GET n] is -4.5
    expect [call PEXPIRETIME n] is 9000000000000
}

test "an integer has one spelling" {
    foreach text {"" " 1" "1 " +1 01 -0 1.0 0x1 9223372036854775808} {
        call SET n $text
        expect [refusal INCR n] is $::not_integer
        expect [refusal DECRBY other $text] is $::not_integer
        expect [call MGET n other] is [list $text (nil)]
    }
}

test "counters reach the limits of 64 bits and stop there" {
    expect [call INCRBY high $::max] is $::max
    expect [call INCRBY low $::min] is $::min
    expect [refusal INCR high] is "ERR increment or decrement would overflow"
    expect [refusal DECR low] is "ERR increment or decrement would overflow"
    expect [refusal DECRBY low $::min] is "ERR decrement would overflow"
    expect [call MGET high low] is [list $::max $::min]
}

test "INCRBYFLOAT writes up to 17 places and no exponent" {
    foreach {value increment sum} {
        10.50 0.1 10.6   5.0e3 2.0e2 5200   1.5 -1.5 0   0 -1e-20 0   0x10 +.5 16.5
        1e20 0 100000000000000000000   0 0.123456789012345678 0.12345678901234568
    } {
        call SET n $value
        expect [call INCRBYFLOAT n $increment] is $sum
        expect [call GET n] is $sum
    }
    set modern [connect -resp 3]
    $modern call INCRBYFLOAT n 1
    expect [$modern type] is bulk
}

test "INCRBYFLOAT refuses what is not a finite number" {
    foreach text {"" " 1" "1 " nan one 1e5000} {
        call SET n $text
        expect [refusal INCRBYFLOAT n 1] is "ERR value is not a valid float"
        expect [refusal INCRBYFLOAT other $text] is "ERR value is not a valid float"
    }
    expect [refusal INCRBYFLOAT other inf] is "ERR increment would produce NaN or Infinity"
    expect [call EXISTS other] is 0
}

test "INCREX steps within its bounds, or up to them with SATURATE" {
    foreach {value options reply} [subst {
        10 {} {11 1}
        10 {BYINT -15} {-5 -15}
        10 {BYINT 5 UBOUND 15} {15 5}
        10 {BYINT 6 UBOUND 15} {10 0}
        10 {BYINT 6 UBOUND 15 SATURATE} {15 5}
        10 {LBOUND 20} {10 0}
        10 {SATURATE LBOUND 20} {20 10}
        10 {BYINT -1 UBOUND 5 SATURATE} {5 -5}
        $::max {} {$::max 0}
        -1 {BYINT $::min SATURATE} {$::min -$::max}
        1.5 {BYFLOAT 0.25} {1.75 0.25}
        1.5 {BYFLOAT 1 UBOUND 2} {1.5 0}
        1.5 {BYFLOAT 1 UBOUND 2 SATURATE} {2 0.5}
        1.5 {LBOUND -0.5 UBOUND inf BYFLOAT -9 SATURATE} {-0.5 -2}
    }] {
        call SET n $value
        expect [call INCREX n {*}$options] is $reply
        expect [call GET n] is [lindex $reply 0]
    }
}

test "INCREX replies with doubles only for BYFLOAT in RESP3" {
    set modern [connect -resp 3]
    $modern call INCREX n
    expect [$modern wire] is "*2\r\n:1\r\n:1\r\n"
    $modern call INCREX n BYFLOAT 0.5
    expect [$modern wire] is "*2\r\n,1.5\r\n,0.5\r\n"
    call INCREX n BYFLOAT 0.5
    expect [client wire] is "*2\r\n\$1\r\n2\r\n\$3\r\n0.5\r\n"
}

test "INCREX sets, keeps and clears the deadline" {
    foreach by {{} {BYFLOAT 1}} {
        foreach {options deadline} {
            {EXAT 9000000000 ENX} 9000000000000
            {} 9000000000000
            {ENX EXAT 1} 9000000000000
            {UBOUND 0 PERSIST} 9000000000000
            {UBOUND 0 SATURATE PXAT 9000000000001} 9000000000001
            PERSIST -1
            {PXAT 1} -2
            {UBOUND 0 EX 1000} -2
        } {
            call INCREX n {*}$by {*}$options
            expect [call PEXPIRETIME n] is $deadline
        }
    }
    call INCREX a EX 1000
    call INCREX b PX 1000000
    foreach key {a b} { expect [call TTL $key] between 800 1000 }
}

test "INCREX refuses bad options, in Redis's order" {
    foreach {options error} {
        {BYINT 1 BYFLOAT 1} "syntax error"
        {SATURATE SATURATE} "syntax error"
        {LBOUND 1 LBOUND 1} "syntax error"
        {EX 1 EX 1} "syntax error"
        {ENX PERSIST} "syntax error"
        {LBOUND x KEEPTTL} "syntax error"
        UBOUND "syntax error"
        {BYINT 1.5 nonsense} "Increment is not an integer or out of range"
        {BYFLOAT nan} "Increment is not a valid float"
        {BYFLOAT -inf} "BYFLOAT increment cannot be Infinity"
        {UBOUND x LBOUND 0.5} "LBOUND is not an integer or out of range"
        {EX x UBOUND 0.5} "UBOUND is not an integer or out of range"
        {BYFLOAT 1 LBOUND x} "LBOUND is not a valid float"
        {BYFLOAT 1 UBOUND x} "UBOUND is not a valid float"
        {ENX LBOUND 2 UBOUND 1} "LBOUND can't be greater than UBOUND"
        {BYFLOAT 1 LBOUND inf} "LBOUND can't be greater than UBOUND"
        ENX "ENX flag requires an expiration"
        {EX 0} "invalid expire time in 'increx' command"
    } {
        expect [refusal INCREX n {*}$options] is "ERR $error"
    }
    expect [call EXISTS n] is 0
}

test "INCREX refuses a value or a move that its type cannot hold" {
    foreach {value options error} [subst {
        1.5 {} {value is not an integer or out of range}
        one {BYFLOAT 1} {value is not a valid float}
        inf {BYFLOAT 1} {value cannot be Infinity}
        $::max {UBOUND -5 SATURATE} {applied increment would overflow}
        1e4932 {BYFLOAT 1e4932 UBOUND inf SATURATE} {applied increment would be Infinity}
    }] {
        call SET n $value
        expect [refusal INCREX n {*}$options] is "ERR $error"
        expect [call GET n] is $value
    }
}
