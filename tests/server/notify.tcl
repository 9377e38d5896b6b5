# Keyspace notifications: their setting, their channels, and the events of strings and keys.

proc listen {letters} {
    configure notify-keyspace-events $letters
    set ::listener [connect]
    $::listener call PSUBSCRIBE __*
}

# The channel and payload of each message since the last look.
proc heard {} {
    set messages {}
    for {set reply [$::listener call PING]} {[lindex $reply 0] ne "pong"} {set reply [$::listener read]} {
        lappend messages {*}[lrange $reply 2 3]
    }
    return $messages
}

# Runs each command, and expects its events, written as event:key.
proc expect_events {table} {
    foreach {command expected} $table {
        client send {*}$command
        client read
        set events [lmap {channel key} [heard] {string cat [lindex [split $channel :] 1] : $key}]
        expect "$command: $events" is "$command: [list {*}$expected]"
    }
}

test "the setting is a set of letters" {
    configure notify-keyspace-events ""
    foreach {given kept} {"" "" EKgg gKE VITSmcon nocmSTIV KA AK {g$lshzxetdaE} AE} {
        call CONFIG SET notify-keyspace-events $given
        expect [lindex [call CONFIG GET notify-keyspace-events] 1] is $kept
    }
    expect [refusal CONFIG SET notify-keyspace-events KQ] \
        contains {Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.}
    expect [lindex [call CONFIG GET notify-keyspace-events] 1] is AE
}

test "a config file turns them on, and a rewrite loses no letter" {
    set server [new_server -config "notify-keyspace-events EAn\n"]
    set client [$server connect -resp 3]
    $client call SUBSCRIBE __keyevent@0__:new
    $client call SET k v
    expect [$client read] is {message __keyevent@0__:new k}
    $client call CONFIG SET notify-keyspace-events KAnoc
    $client call CONFIG REWRITE
    expect [read_file [$server path redis.conf]] matches "*notify-keyspace-events *AnocK*"
}

test "K and E choose the channels, which name the database" {
    listen KE\$
    call SELECT 12
    call SET "a\x00b" v
    expect [heard] is [list __keyspace@12__:a\x00b set __keyevent@12__:set a\x00b]
    foreach {letters expected} {K$ {__keyspace@12__:k set} KEg {} A {} KE {} "" {}} {
        call CONFIG SET notify-keyspace-events $letters
        call SET k v
        expect [heard] is $expected
    }
}

test "each letter lets its own class through, and no other" {
    listen ""
    set commands {
        {SET s v} {RPUSH l a} {SADD e a} {HSET h f v} {ZADD z 1 a} {XADD x * f v} {GET none}
        {SET l v} {DEL s}
    }
    foreach {letter expected} {
        g del $ {set set} l rpush s sadd h hset z zadd t xadd m keymiss o overwritten
        c type_changed n {new new new new new new} A {set rpush sadd hset zadd xadd set del}
    } {
        call FLUSHALL
        call CONFIG SET notify-keyspace-events K$letter
        client pipeline $commands
        expect [lmap {_ event} [heard] {set event}] is $expected
    }
}

test "events of SET and its variants" {
    listen EAmnoc
    expect_events {
        {SET a 1} {new:a set:a}
        {SET a 2 EX 100} {overwritten:a set:a expire:a}
        {SET a 3 KEEPTTL} {overwritten:a set:a}
        {SET a 4 NX} {}
        {SET a 4 IFEQ 9} {}
        {SET a 4 PXAT 1} {del:a}
        {SET a 4 PXAT 1} {}
        {GETSET a 1} {keymiss:a new:a set:a}
        {SETNX a 1} {}
        {RPUSH l x} {new:l rpush:l}
        {SETEX l 100 v} {overwritten:l type_changed:l set:l expire:l}
        {MSET a 1 b 2} {overwritten:a set:a new:b set:b}
        {MSETNX a 1 c 2} {}
        {MSETEX 1 c 1 EX 100} {new:c expire:c set:c}
    }
}

test "events of the other string commands" {
    listen EA
    expect_events {
        {APPEND s a} {append:s}
        {APPEND s b} {append:s}
        {SETRANGE s 1 c} {setrange:s}
        {SETRANGE s 1 ""} {}
        {INCR s} {}
        {GETEX s EX 100} {expire:s}
        {GETEX s PERSIST} {persist:s}
        {GETEX s PERSIST} {}
        {GETEX s PXAT 1} {del:s}
        {DECR n} {incrby:n}
        {INCRBYFLOAT n 2} {incrbyfloat:n}
        {INCREX n EX 100} {incrby:n expire:n}
        {INCREX n EX 100 ENX} {incrby:n}
        {INCREX n UBOUND 0} {}
        {INCREX n BYFLOAT 1 PERSIST} {incrbyfloat:n persist:n}
        {DELEX n IFEQ 0} {}
        {INCREX n PXAT 1} {del:n}
        {MSET a 1 b 2} {set:a set:b}
        {GETDEL a} {del:a}
        {DELEX b IFEQ 2} {del:b}
    }
}

test "a bitmap command that changes nothing has no event" {
    listen EAo
    expect_events {
        {SETBIT b 1 0} {setbit:b}
        {SETBIT b 1 0} {}
        {SETBIT b 1 1} {setbit:b}
        {BITFIELD b SET u8 0 64} {}
        {BITFIELD b INCRBY u8 0 1 INCRBY u8 0 1} {setbit:b}
        {BITOP NOT d b} {set:d}
        {BITOP NOT d b} {overwritten:d set:d}
        {BITOP NOT d none} {del:d}
        {BITOP NOT d none} {}
    }
}

test "events of the commands on keys" {
    call MSET a 1 b 2
    call RPUSH l x
    listen EAmnoc
    expect_events {
        {RENAME a a} {}
        {RENAMENX a b} {}
        {RENAME a c} {new:c rename_from:a rename_to:c}
        {RENAME c l} {new:l rename_from:c rename_to:l overwritten:l type_changed:l}
        {COPY b l} {}
        {COPY b l REPLACE} {new:l copy_to:l overwritten:l}
        {MOVE l 1} {new:l move_from:l move_to:l}
        {EXPIRE b 100} {expire:b}
        {EXPIRE b 200 NX} {}
        {PERSIST b} {persist:b}
        {COPY b c} {new:c copy_to:c}
        {EXPIRE b -1} {del:b}
        {UNLINK b c} {del:c}
        {EXISTS b} {keymiss:b}
        {OBJECT ENCODING b} {}
        {FLUSHALL} {}
    }
}

test "expiry is announced with no command to cause it" {
    listen Ex
    call SET k v PX 1
    expect [lrange [$::listener read] 2 3] is {__keyevent@0__:expired k}
    call CONFIG SET notify-keyspace-events Sh
    call HSETEX h PX 20 FIELDS 1 f v
    while {[lindex [set message [$::listener read]] 3] ne "hexpired|1:f"} {}
    expect [lindex $message 2] is __subkeyspace@0__:h
}

test "eviction is announced" {
    set server [new_server -options {--notify-keyspace-events Ee --maxmemory-policy allkeys-lru}]
    set listener [$server connect]
    $listener call SUBSCRIBE __keyevent@0__:evicted
    [$server connect] pipeline {{SET k v} {CONFIG SET maxmemory 1}}
    expect [$listener read] is {message __keyevent@0__:evicted k}
}

test "S, T, I and V tell which fields of a hash changed" {
    listen ""
    foreach {letter expected} {
        S {__subkeyspace@0__:h hset|1:a,3:b,c}
        T {__subkeyevent@0__:hset 1:h|1:a,3:b,c}
        I {"__subkeyspaceitem@0__:h\na" hset "__subkeyspaceitem@0__:h\nb,c" hset}
        V {__subkeyspaceevent@0__:hset|h 1:a,3:b,c}
    } {
        call CONFIG SET notify-keyspace-events A$letter
        client pipeline {{HSET h a 1 b,c 2} {SET s v}}
        expect [heard] is [list {*}$expected]
    }
    call CONFIG SET notify-keyspace-events AI
    call HSET "h\na" f v
    expect [heard] is {}
}

test "a client's own events never land inside its reply" {
    configure notify-keyspace-events Em
    set client [connect -resp 3]
    $client call SUBSCRIBE __keyevent@0__:keymiss
    expect [$client call MGET a b] is {(nil) (nil)}
    expect [lindex [$client read] 2] is a
    expect [lindex [$client read] 2] is b
}
