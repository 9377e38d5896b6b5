# Counting, searching and combining whole bitmaps.

test "BITCOUNT counts in bytes or in bits" {
    call SET k "\xff\x0f\x01"
    foreach {range count} {
        {} 13   {1 1} 4   {-2 -1 BYTE} 5   {2 1} 0   {3 9} 0   {-200 -100} 8   {-100 -200} 0
        {5 13 BIT} 5   {2 4 bit} 3   {-1 -1 BIT} 1
        {-9223372036854775808 9223372036854775807 BIT} 13
    } {
        expect [call BITCOUNT k {*}$range] is $count
        expect [call BITCOUNT missing {*}$range] is 0
    }
    call SET k [string repeat "\x07" 10001]
    expect [call BITCOUNT k] is 30003
}

test "BITPOS finds the first 0 or 1 of a range" {
    call SET k "\xff\xf0\x00"
    foreach {range zero one} {
        {} 12 0   1 12 8   2 16 -1   3 -1 -1   {0 0} -1 0   {-1 -1 BYTE} 16 -1   {2 1} -1 -1
        {3 11 BIT} -1 3   {12 -1 BIT} 12 -1   {-100 -200} -1 0
    } {
        expect [call BITPOS k 0 {*}$range] is $zero
        expect [call BITPOS k 1 {*}$range] is $one
    }
    call SETBIT far 100003 1
    expect [call BITPOS far 1] is 100003
}

test "BITPOS sees zeros past the string unless the range has an end" {
    call MSET ones "\xff\xff" empty ""
    expect [call BITPOS ones 0] is 16
    expect [call BITPOS ones 0 1] is 16
    expect [call BITPOS ones 0 0 -1] is -1
    expect [call BITPOS empty 0] is -1
    expect [call BITPOS missing 0 5 2] is 0
    expect [call BITPOS missing 1] is -1
}

test "BITCOUNT and BITPOS refuse bad ranges, even for a missing key" {
    foreach command {
        {BITCOUNT k 0} {BITCOUNT k 0 1 WORD} {BITCOUNT k 0 1 BIT more}
        {BITPOS k 1 0 x WORD} {BITPOS k 1 0 1 BIT more}
    } {
        expect [refusal {*}$command] is "ERR syntax error"
    }
    foreach command {{BITCOUNT k 0 x WORD} {BITPOS k x} {BITPOS k 1 x 1 WORD} {BITPOS k 1 0 x}} {
        expect [refusal {*}$command] is "ERR value is not an integer or out of range"
    }
    expect [refusal BITPOS k 2] is "ERR The bit argument must be 1 or 0."
}

test "BITOP follows each operation's truth table, and pads with zeros" {
    foreach len {1 1000} {
        call MSET a [string repeat \xf0 $len]\xff b [string repeat \xcc $len] \
            c [string repeat \xaa $len]
        foreach {operation byte last} {
            AND \x80 \0   OR \xfe \xff   XOR \x96 \xff   ONE \x16 \xff
            DIFF \x10 \xff   DIFF1 \x0e \0   andor \xe0 \0
        } {
            expect [call BITOP $operation result a b c] is [expr {$len + 1}]
            expect [call GET result] is [string repeat $byte $len]$last
        }
        call BITOP NOT result a
        expect [call GET result] is [string repeat \x0f $len]\0
    }
}

test "BITOP may write to one of its sources" {
    call MSET short \x0f long [string repeat \xff 5000]
    expect [call BITOP XOR short short long short short] is 5000
    expect [call GET short] is \xf0[string repeat \xff 4999]
    call BITOP DIFF long long short
    expect [call GET long] is \x0f[string repeat \0 4999]
}

test "BITOP replaces its destination, deadline and all" {
    call SET source ab
    foreach old {x "a longer value"} {
        call SET result $old EX 1000
        call BITOP OR result source missing
        expect [call GET result] is ab
        expect [call TTL result] is -1
    }
    expect [call BITOP NOT result missing] is 0
    expect [call EXISTS result] is 0
}

test "BITOP checks the operation and the number of sources" {
    expect [refusal BITOP NAND result a] is "ERR syntax error"
    expect [refusal BITOP NOT result a b] is \
        "ERR BITOP NOT must be called with a single source key."
    foreach operation {DIFF DIFF1 ANDOR} {
        expect [refusal BITOP $operation result a] is \
            "ERR BITOP $operation must be called with at least two source keys."
    }
}
