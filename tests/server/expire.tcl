# Setting, reading and clearing the deadlines of keys.

test "EXPIRE and PEXPIRE count from now" {
    call MSET a 1 b 2
    expect [call EXPIRE a 1000] is 1
    expect [call PEXPIRE b 1000000] is 1
    foreach key {a b} {
        expect [call TTL $key] between 800 1000
        expect [call PTTL $key] between 800000 1000000
    }
    expect [call MGET a b] is {1 2}
}

test "deadlines are kept to the millisecond, and rounded to the nearest second" {
    call SET k v
    expect [call EXPIREAT k 9000000000] is 1
    expect [call PEXPIRETIME k] is 9000000000000
    foreach {ms seconds} {
        9000000000499 9000000000   9000000000500 9000000001   9223372036854775807 9223372036854776
    } {
        expect [call PEXPIREAT k $ms] is 1
        expect [call PEXPIRETIME k] is $ms
        expect [call EXPIRETIME k] is $seconds
    }
}

test "a key with no deadline gives -1, and a missing key -2" {
    call SET k v
    expect [call EXPIRE missing 1000] is 0
    foreach command {TTL PTTL EXPIRETIME PEXPIRETIME} {
        expect [call $command k] is -1
        expect [call $command missing] is -2
    }
}

test "PERSIST says whether it cleared a deadline" {
    call SET k v EX 1000
    expect [call PERSIST k] is 1
    expect [call PERSIST k] is 0
    expect [call PERSIST missing] is 0
    expect [call TTL k] is -1
    expect [call GET k] is v
}

test "a time that is not in the future deletes the key" {
    foreach {command time} {
        EXPIRE 0   EXPIRE -1   PEXPIRE -9223372036854775808   EXPIREAT 1   PEXPIREAT -1
    } {
        call SET k v
        expect [call $command k $time] is 1
        expect [call DBSIZE] is 0
    }
}

test "conditions compare with the current deadline, where none is the latest" {
    # Whether each allows a deadline for a key that has: none, an earlier, the same, a later one.
    foreach {conditions answers} {
        NX {1 0 0 0}   XX {0 1 1 1}   GT {0 1 0 0}   lt {1 0 0 1}   {XX LT} {0 0 0 1}
    } {
        foreach current {-1 9000000001 9000000002 9000000003} allowed $answers {
            call SET k v
            if {$current > 0} { call EXPIREAT k $current }
            expect [call EXPIREAT k 9000000002 {*}$conditions] is $allowed
            expect [call EXPIRETIME k] is [expr {$allowed ? 9000000002 : $current}]
        }
    }
}

test "bad conditions are refused before a bad time" {
    expect [refusal EXPIRE k soon NX XX ever] is "ERR Unsupported option ever"
    expect [refusal EXPIRE k soon NX GT] is \
        "ERR NX and XX, GT or LT options at the same time are not compatible"
    expect [refusal EXPIRE k soon GT LT] is \
        "ERR GT and LT options at the same time are not compatible"
    expect [refusal EXPIRE k soon] is "ERR value is not an integer or out of range"
}

test "a deadline beyond 64 bits is refused" {
    call SET k v
    foreach {command time} {
        expire 9223372036854775   expire -9223372036854776   pexpire 9223372036854775807
        expireat 9223372036854776
    } {
        expect [refusal $command k $time] is "ERR invalid expire time in '$command' command"
    }
    expect [call TTL k] is -1
}

test "a key whose deadline has passed is missing to every command" {
    set cases {
        {GET a} (nil)   {INCR b} 1   {APPEND c x} 1   {SETNX d x} 1   {DEL e} 0   {PERSIST f} 0
        {SET g x KEEPTTL} OK   {TTL g} -1   {COPY g h} 1
    }
    call MSETEX 9 a 5 b 5 c 5 d 5 e 5 f 5 g 5 h 5 last 5 PX 5
    wait_until {![call EXISTS last]}
    foreach {command reply} $cases { expect [call {*}$command] is $reply }
}
