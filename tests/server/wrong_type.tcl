# The string and key commands, on keys of the other types.

proc each_type {body} {
    foreach {type command} {
        list {RPUSH k a} set {SADD k a} hash {HSET k f v} zset {ZADD k 1 a} stream {XADD k 1-1 f v}
    } {
        client pipeline [list FLUSHALL $command {SET text 1}]
        apply [list type $body] $type
    }
}

test "a string command refuses another type, and changes nothing" {
    each_type {
        foreach command {
            {GET k} {GETEX k EX 9} {GETDEL k} {GETSET k v} {SET k v GET} {SET k v IFEQ a}
            {SET k v IFDNE 0123456789abcdef} {DIGEST k} {STRLEN k} {APPEND k v} {GETRANGE k 0 1}
            {SETRANGE k 0 v} {SETRANGE k 0 ""} {INCR k} {DECRBY k 1} {INCRBYFLOAT k 1} {INCREX k}
            {INCREX k BYFLOAT 1} {GETBIT k 0} {SETBIT k 0 1} {BITCOUNT k} {BITPOS k 1}
            {BITFIELD k} {BITFIELD k SET u8 0 1} {BITFIELD_RO k GET u8 0} {BITOP OR text text k}
        } {
            expect [refusal {*}$command] \
                is "WRONGTYPE Operation against a key holding the wrong kind of value"
        }
        expect [refusal LCS text k] is "ERR The specified keys must contain string values"
        expect [refusal DELEX k IFEQ a] \
            is "ERR Key should be of string type if conditions are specified"
        expect [client pipeline {{MGET k text} {SETNX k v} {MSETNX k v} {TTL k} {TYPE k}}] \
            is [list {(nil) 1} 0 0 -1 $type]
    }
}

test "a command that sets a whole string replaces any type" {
    foreach command {
        {SET k 1} {SET k 1 XX KEEPTTL} {SETEX k 100 1} {MSET k 1} {MSETEX 1 k 1 XX}
        {BITOP OR k text} {RENAME text k} {COPY text k REPLACE}
    } {
        each_type "call $command; expect \[call GET k\] is 1"
    }
}

test "the commands on keys carry any type, with its deadline" {
    each_type {
        client pipeline {{EXPIRE k 1000} {RENAME k text} {COPY text k DB 1} {MOVE text 1} {SELECT 1}}
        foreach key {k text} {
            expect [call TYPE $key] is $type
            expect [call TTL $key] between 900 1000
        }
        expect [client pipeline {{PERSIST k} {DELEX k} {UNLINK text} DBSIZE {SELECT 0}}] \
            is {1 1 1 0 OK}
    }
}
