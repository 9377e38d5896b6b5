# LCS.

test "LCS gives the subsequence, its length or its runs" {
    call MSET a "the grey shrike" b "a great strike"
    expect [call LCS a b] is " gre srike"
    expect [call LCS a b LEN] is 10
    expect [call LCS a b IDX] is {matches {{{11 14} {10 13}} {{8 9} {7 8}} {{3 6} {1 4}}} len 10}
    expect [call LCS a b IDX MINMATCHLEN 3 WITHMATCHLEN] is \
        {matches {{{11 14} {10 13} 4} {{3 6} {1 4} 4}} len 10}
    expect [call LCS a b IDX MINMATCHLEN -1] is [call LCS a b IDX]
    set modern [connect -resp 3]
    $modern call LCS a b IDX
    expect [$modern type] is map
}

test "LCS breaks ties as Redis does, whichever string is longer" {
    call MSET ab ab ba ba long ba[string repeat . 100]
    expect [call LCS ab ba] is b
    expect [call LCS ba ab] is a
    expect [call LCS ab long] is b
    expect [call LCS long ab] is a
}

test "LCS takes a missing key for an empty string" {
    call SET a text
    expect [call LCS a missing] is ""
    expect [call LCS missing a LEN] is 0
    expect [call LCS missing missing IDX] is {matches {} len 0}
}

test "LCS refuses bad options" {
    expect [refusal LCS a b LEN IDX] is \
        "ERR If you want both the length and indexes, please just use IDX."
    expect [refusal LCS a b MINMATCHLEN] is "ERR syntax error"
    expect [refusal LCS a b MINMATCHLEN few] is "ERR value is not an integer or out of range"
}

test "proto-max-bulk-len bounds the product of the lengths" {
    configure proto-max-bulk-len 1mb
    call MSET a [string repeat x 511] b [string repeat x 511]
    expect [call LCS a b LEN] is 511
    call APPEND b x
    expect [refusal LCS a b LEN] is \
        "ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len"
}
