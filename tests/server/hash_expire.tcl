# The deadlines of a hash's fields.

set later 9000000000000
set latest 70368744177663

proc test_both_forms {name body} {
    test "$name (packed)" $body
    test "$name (large)" "configure hash-max-listpack-entries 0\n$body"
}

proc deadlines {key args} { call HPEXPIRETIME $key FIELDS [llength $args] {*}$args }

# Returns a connection that hears every event of a key, by its name.
proc listen {key} {
    configure notify-keyspace-events KA
    set listener [connect]
    $listener call SUBSCRIBE __keyspace@0__:$key
    return $listener
}

proc heard {listener} {
    $listener send PING
    set events {}
    while {[lindex [set message [$listener read]] 0] ne "pong"} {
        lappend events [lindex $message end]
    }
    return $events
}

test_both_forms "deadlines are set and read in four ways, rounded up" {
    call HSET h a 1 b 2 c 3 d 4 e 5
    expect [call HEXPIRE h 1000 FIELDS 2 a none] is {1 -2}
    expect [call HPEXPIRE h 1000000 FIELDS 1 b] is 1
    expect [call HEXPIREAT h 9000000000 FIELDS 1 c] is 1
    expect [call HPEXPIREAT h 9000000000001 FIELDS 1 d] is 1
    expect [call HTTL h FIELDS 1 b] between 900 1000
    expect [call HPTTL h FIELDS 1 a] between 900000 1000000
    expect [call HEXPIRETIME h FIELDS 4 c d e none] is {9000000000 9000000001 -1 -2}
    expect [deadlines h c d] is {9000000000000 9000000000001}
    expect [call HMGET h a b c d e] is {1 2 3 4 5}
    expect [call TTL h] is -1
}

test "a missing key has no fields, and is not created" {
    foreach command {{HEXPIRE h 1} {HPERSIST h} {HTTL h} {HPEXPIRETIME h}} {
        expect [call {*}$command FIELDS 2 a b] is {-2 -2}
    }
    expect [call HGETEX h EX 1 FIELDS 1 a] is (nil)
    expect [call HSETEX h FXX FIELDS 1 a 1] is 0
    expect [call HSETEX h EX 0 FIELDS 1 a 1] is 1
    expect [call EXISTS h] is 0
}

test_both_forms "conditions take no deadline for the latest of all" {
    foreach {condition step answers} {
        NX 1 {0 1}   XX 1 {1 0}   GT 1 {1 0}   GT 0 {0 0}   GT -1 {0 0}
        LT -1 {1 1}   LT 0 {0 1}   LT 1 {0 1}
    } {
        call HSET h timed 1 plain 2
        call HPEXPIREAT h $::later FIELDS 1 timed
        set time [expr {$::later + $step}]
        expect [call HPEXPIREAT h $time $condition FIELDS 2 timed plain] is $answers
        expect [deadlines h timed plain] is \
            [lmap answer $answers old [list $::later -1] { expr {$answer ? $time : $old} }]
    }
    expect [call HEXPIRE h 100 FIELDS 1 plain NX] is 0
}

test_both_forms "a deadline that has come deletes the field at once" {
    call HSET h a 1 b 2 c 3
    set before [info_field expired_subkeys]
    expect [call HEXPIRE h 0 XX FIELDS 1 a] is 0
    expect [call HEXPIRE h 0 FIELDS 2 a a] is {2 -2}
    expect [call HGETEX h PXAT 1 FIELDS 3 b b c] is {2 (nil) 3}
    expect [call EXISTS h] is 0
    expect [info_field expired_subkeys] is [expr {$before + 3}]
}

test_both_forms "HSET and HPERSIST clear a deadline, and counting keeps it" {
    call HSETEX h PXAT $::later FIELDS 5 a 1 b 2 c 3 d 4 e 5
    call HSET h a 1
    expect [call HPERSIST h FIELDS 3 b b none] is {1 -1 -2}
    call HINCRBY h c 1000
    call HINCRBYFLOAT h d 0.5
    call HSETNX h e 6
    expect [deadlines h a b c d e] is [list -1 -1 $::later $::later $::later]
}

test_both_forms "HGETEX changes deadlines only when told to" {
    call HSET h a 1 b 2
    expect [call HGETEX h PXAT $::later FIELDS 3 a b none] is {1 2 (nil)}
    expect [call HGETEX h FIELDS 1 a] is 1
    expect [call HGETEX h FIELDS 1 b PERSIST] is 2
    expect [deadlines h a b none] is [list $::later -1 -2]
}

test_both_forms "HSETEX sets all of its fields or none" {
    expect [call HSETEX h FNX PXAT $::later FIELDS 2 a 1 b 2] is 1
    expect [call HSETEX h FNX FIELDS 2 c 3 a 0] is 0
    expect [call HSETEX h FXX FIELDS 2 a 0 c 3] is 0
    expect [call HMGET h a b c] is {1 2 (nil)}
    expect [call HSETEX h KEEPTTL FIELDS 2 a longer c 3] is 1
    expect [call HSETEX h FIELDS 1 b 4 FXX] is 1
    expect [call HMGET h a b c] is {longer 4 3}
    expect [deadlines h a b c] is [list $::later -1 -1]
}

test "each option of HGETEX and HSETEX has its unit" {
    foreach option {{EX 1000} {PX 1000000} {EXAT 9000000000} {PXAT 9000000000000}} {
        call HSETEX h {*}$option FIELDS 1 a 1
        call HSET h b 2
        call HGETEX h {*}$option FIELDS 1 b
        if {[string match *AT* $option]} {
            expect [deadlines h a b] is [list $::later $::later]
        } else {
            foreach left [call HTTL h FIELDS 2 a b] { expect $left between 900 1000 }
        }
    }
}

test "deadlines survive growing large, COPY and RENAME" {
    call HSETEX h PXAT $::latest FIELDS 1 a 1
    expect [call OBJECT ENCODING h] is listpackex
    call COPY h packed
    call HSET h b [string repeat x 100]
    call COPY h large
    call RENAME h moved
    foreach key {packed large moved} { expect [deadlines $key a] is $::latest }
}

test_both_forms "fields expire unread, wherever their key has gone, and the key with the last" {
    call HSET stays b 2
    call MULTI
    foreach key {stays goes renamed moved} { call HSETEX $key PX 50 FIELDS 1 a 1 }
    call COPY goes copied
    call RENAME renamed other
    call MOVE moved 1
    call EXEC
    wait_until {[call DBSIZE] == 1 && ![string match *db1:* [call INFO keyspace]]}
    wait_until {[call HLEN stays] == 1}
    expect [call HGETALL stays] is {b 2}
}

test_both_forms "a deadline that was cleared or put off does not strike" {
    call MULTI
    call HSETEX h PX 200 FIELDS 4 a 1 b 2 c 3 d 4
    call HPERSIST h FIELDS 1 a
    call HSET h b 2
    call HEXPIRE h 1000 FIELDS 1 c
    call EXEC
    wait_until {[call HLEN h] < 4}
    expect [call HKEYS h] has_items {a b c}
}

test "a due field is hidden while thousands more wait to be removed" {
    for {set i 0} {$i < 100000} {incr i} { lappend pairs f$i 7 }
    call HSET h kept 1
    call HSETEX h PX 300 FIELDS 100000 {*}$pairs
    wait_until {![call HEXISTS h f0]}
    expect [client pipeline {
        {HGET h f1} {HSTRLEN h f2} {HTTL h FIELDS 1 f3} {HGETALL h} {HRANDFIELD h} {HRANDFIELD h 5}
        {HRANDFIELD h -2} {HINCRBY h f4 1} {HTTL h FIELDS 1 f4} {HSETNX h f5 1}
    }] is {(nil) 0 -2 {kept 1} kept kept {kept kept} 1 -1 1}
    wait_until {[call HLEN h] == 3}
}

# Each lookup removes some due fields, so for half the hashes the last go at a command's second.
test "a command may name a hash twice while its last fields expire" {
    set own [[new_server -options {--hz 1}] connect]
    for {set i 0} {$i < 1000} {incr i} { lappend pairs f$i 7 }
    foreach {command answers} {
        {RENAMENX h h} {0 {(error) ERR no such key}}
        {SMOVE h h m} {0 {(error) WRONGTYPE Operation against a key holding the wrong kind of value}}
        {LCS h h} {{} {(error) ERR The specified keys must contain string values}}
    } {
        foreach lookups_before {0 1} {
            $own pipeline [list [list HSETEX h PX 10 FIELDS 1000 {*}$pairs] {SET timer 1 PX 10}]
            wait_until {![$own call EXISTS timer]}
            $own pipeline [lrepeat $lookups_before {HLEN h}]
            foreach reply [$own pipeline [lrepeat 500 $command]] {
                expect [expr {$reply in $answers}] is 1
            }
            expect [$own call DBSIZE] is 0
        }
    }
}

test_both_forms "events say what happened to the fields, and then to the key" {
    set listener [listen h]
    foreach {command events} {
        {HSETEX h EX 1000 FIELDS 2 a 1 b 2} {hset hexpire}
        {HEXPIRE h 1000 NX FIELDS 1 a} {}
        {HPERSIST h FIELDS 1 a} hpersist
        {HGETEX h PERSIST FIELDS 1 a} {}
        {HGETEX h EX 1000 FIELDS 1 a} hexpire
        {HINCRBY h a 1} hincrby
        {HINCRBYFLOAT h a 1} hincrbyfloat
        {HDEL h none} {}
        {HGETDEL h FIELDS 1 a} hdel
        {HEXPIRE h 0 FIELDS 1 b} {hdel del}
        {HSETEX h EX 0 FIELDS 1 a 1} {hset hdel del}
    } {
        call {*}$command
        expect [heard $listener] is $events
    }
    call HSETEX h PX 100 FIELDS 1 a 1
    wait_until {[call DBSIZE] == 0}
    expect [heard $listener] is {hset hexpire hexpired del}
}

test "an event names the fields that it changed" {
    configure notify-keyspace-events hS
    call HSET h a 1 bb 2 c 3
    set listener [connect]
    $listener call SUBSCRIBE __subkeyspace@0__:h
    call HSET h a 1 bb 2
    call HEXPIRE h 1000 FIELDS 3 none bb c
    call HDEL h a a none
    expect [heard $listener] is {hset|1:a,2:bb hexpire|2:bb,1:c hdel|1:a}
}

test "bad arguments are refused, and change nothing" {
    call HSET h a 1
    foreach {command error} {
        {HEXPIRE h x FIELDS 1 a} "value is not an integer or out of range"
        {HEXPIRE h -1 FIELDS 1 a} "invalid expire time, must be >= 0"
        {HEXPIRE h 9223372036854775807 FIELDS 1 a} "invalid expire time in 'hexpire' command"
        {HPEXPIREAT h 70368744177664 FIELDS 1 a} "invalid expire time in 'hpexpireat' command"
        {HEXPIRE h 0 NX XX FIELDS 1 a} "Multiple condition flags specified"
        {HEXPIRE h 0 NX NX NX} "missing FIELDS argument"
        {HEXPIRE h 0 NX FIELDS 1} "FIELDS requires at least numfields and one field argument"
        {HEXPIRE h 0 FIELDS 0 a} "Parameter `numFields` should be greater than 0"
        {HEXPIRE h 0 FIELDS 2147483648 a} "Parameter `numFields` should be greater than 0"
        {HEXPIRE h 0 FIELDS 2 a} "wrong number of arguments"
        {HEXPIRE h 0 FIELDS 1 a b} "unknown argument: b"
        {HEXPIRE h 0 FIELDS 1 a FIELDS 1 a} "FIELDS keyword specified multiple times"
        {HTTL h FIELD 1 a} "Mandatory argument FIELDS is missing or not at the right position"
        {HPERSIST h FIELDS 0 a} "Number of fields must be a positive integer"
        {HGETDEL h FIELDS 1 a b} "The `numfields` parameter must match the number of arguments"
        {HGETEX h EX 0 FIELDS} "wrong number of arguments for 'hgetex' command"
        {HGETEX h FIELDS 1 a EX} "missing expire time"
        {HGETEX h KEEPTTL FIELDS 1 a} "unknown argument: KEEPTTL"
        {HGETEX h FNX FIELDS 1 a} "unknown argument: FNX"
        {HGETEX h EX 0 EX 0 FIELDS 1 a}
            "Only one of EX, PX, EXAT, PXAT or PERSIST arguments can be specified"
        {HSETEX h EX 0 KEEPTTL FIELDS 1 a 2}
            "Only one of EX, PX, EXAT, PXAT or KEEPTTL arguments can be specified"
        {HSETEX h FXX FXX FIELDS 1 a 2} "Only one of FXX or FNX arguments can be specified"
        {HSETEX h PERSIST FIELDS 1 a 2} "unknown argument: PERSIST"
        {HSETEX h FIELDS 9223372036854775807 a 2} "invalid number of fields"
        {HSETEX h FIELDS 2 a 2 b} "wrong number of arguments"
    } {
        expect [refusal {*}$command] is "ERR $error"
    }
    expect [call HGETALL h] is {a 1}
    expect [deadlines h a] is -1
}

test "another type is refused before the arguments are read, except by HSETEX" {
    call SET s text
    foreach command {HEXPIRE HPEXPIREAT HPERSIST HTTL HPEXPIRETIME HGETEX HGETDEL} {
        expect [refusal $command s x x x x] matches "WRONGTYPE *"
    }
    expect [refusal HSETEX s x x x x] is "ERR unknown argument: x"
    expect [refusal HSETEX s FIELDS 1 a 1] matches "WRONGTYPE *"
}
