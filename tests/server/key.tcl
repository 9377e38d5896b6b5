# Commands on keys of any type.

set same_key "ERR source and destination objects are the same"
set values [list small [string repeat large 20000]]

proc in_database {index args} {
    set other [connect]
    $other call SELECT $index
    $other call {*}$args
}

test "DEL and UNLINK count the keys that they remove" {
    foreach command {DEL UNLINK} {
        call MSET a 1 b 2 c 3
        expect [call $command a missing b a] is 2
        expect [call MGET a b c] is {(nil) (nil) 3}
    }
}

test "EXISTS and TOUCH count a key each time that it is named" {
    call SET a 1
    expect [call EXISTS a missing a] is 2
    expect [call TOUCH a missing a] is 2
}

test "TYPE names the type" {
    call SET a 1
    expect [call TYPE a] is string
    expect [client type] is status
    expect [call TYPE missing] is none
}

test "RENAME replaces the destination, and carries the deadline or its absence" {
    set long [string repeat name 500]
    foreach value $::values {
        call SET a $value PXAT 9000000000000
        expect [call RENAME a $long] is OK
        expect [call PEXPIRETIME $long] is 9000000000000
        call PERSIST $long
        call SET b old EX 1000
        call RENAME $long b
        expect [call MGET a $long b] is [list (nil) (nil) $value]
        expect [call TTL b] is -1
    }
}

test "RENAMENX needs a free name" {
    call MSET a 1 b 2
    expect [call RENAMENX a b] is 0
    expect [call RENAMENX a c] is 1
    expect [call MGET a b c] is {(nil) 2 1}
}

test "a key must exist to be renamed, even to itself" {
    expect [refusal RENAME a a] is "ERR no such key"
    expect [refusal RENAMENX a b] is "ERR no such key"
    call SET a 1
    expect [call RENAME a a] is OK
    expect [call RENAMENX a a] is 0
    expect [call GET a] is 1
}

test "MOVE takes a key and its deadline to a database where the name is free" {
    expect [call MOVE k 1] is 0
    call SET k first PXAT 9000000000000
    expect [call MOVE k 1] is 1
    expect [call SETNX k second] is 1
    expect [call MOVE k 1] is 0
    expect [call GET k] is second
    expect [in_database 1 GET k] is first
    expect [in_database 1 PEXPIRETIME k] is 9000000000000
}

test "COPY makes an independent key with the same deadline" {
    foreach value $::values {
        call DEL b
        call SET a $value PXAT 9000000000000
        expect [call COPY a b] is 1
        call SETRANGE a 0 changed
        expect [call GET b] is $value
        expect [call PEXPIRETIME b] is 9000000000000
    }
}

test "COPY overwrites only with REPLACE, in any database" {
    call SET a new
    call SET b old EX 1000
    expect [call COPY a b] is 0
    expect [call COPY missing b REPLACE] is 0
    expect [call GET b] is old
    expect [call COPY a b REPLACE] is 1
    expect [call TTL b] is -1
    expect [call COPY b b DB 2] is 1
    expect [in_database 2 GET b] is new
}

test "MOVE and COPY refuse a bad destination" {
    expect [refusal MOVE k 0] is $::same_key
    expect [refusal COPY k k DB 0 REPLACE] is $::same_key
    expect [refusal COPY a b DB] is "ERR syntax error"
    foreach {index error} {
        16 "DB index is out of range"
        -1 "DB index is out of range"
        x "value is not an integer or out of range"
        2147483648 "value is out of range, value must between -2147483648 and 2147483647"
    } {
        expect [refusal MOVE k $index] is "ERR $error"
        expect [refusal COPY a b DB $index] is "ERR $error"
    }
}

test "commands count hits and misses only where they read" {
    foreach {command count} {
        {GET k} 1   {MGET k k} 2   {GETEX k} 1   {GETDEL k} 1   {STRLEN k} 1   {GETRANGE k 0 1} 1
        {DIGEST k} 1   {LCS k k} 2   {SET k v GET} 1   {GETSET k v} 1   {DELEX k IFEQ 1} 1
        {GETBIT k 0} 1   {BITCOUNT k} 1   {BITPOS k 1} 1   {BITOP OR other k} 1
        {BITFIELD k GET u8 0} 1   {EXISTS k} 1   {TOUCH k} 1   {TYPE k} 1   {TTL k} 1
        {COPY k other} 1   {OBJECT ENCODING k} 1
        {SET k v NX} 0   {MSETNX k v} 0   {APPEND k v} 0   {INCR k} 0   {INCREX k} 0   {DELEX k} 0
        {SETBIT k 0 1} 0   {BITFIELD k SET u8 0 1} 0   {DEL k} 0   {EXPIRE k 100} 0   {MOVE k 1} 0
    } {
        call CONFIG RESETSTAT
        foreach preparation {{DEL k} {SET k 1}} { client pipeline [list $preparation $command] }
        expect "$command: [info_field keyspace_hits] [info_field keyspace_misses]" is \
            "$command: $count $count"
    }
}
