# The commands on whole databases: DBSIZE, RANDOMKEY, SWAPDB, FLUSHDB and FLUSHALL.

source [project_file tests/harness/load.tcl]

proc connect_to {index} {
    set client [connect]
    $client call SELECT $index
    return $client
}

set many [names k 60000]

test "DBSIZE counts the keys of the selected database" {
    expect [call DBSIZE] is 0
    call MSET a 1 b 2 a 3
    expect [call DBSIZE] is 2
    call RENAME a b
    expect [call DBSIZE] is 1
    expect [[connect_to 15] call DBSIZE] is 0
}

test "RANDOMKEY gives a null for an empty database, and any key of another" {
    expect [call RANDOMKEY] is (nil)
    call SET "" v
    expect [call RANDOMKEY] is ""
    expect [[connect_to 1] call RANDOMKEY] is (nil)
    fill client [names k 49]
    expect [lsort -unique [client pipeline [lrepeat 5000 RANDOMKEY]]] has_items [call KEYS *]
}

test "RANDOMKEY finds the few keys that a large database is left with" {
    fill client [names k 20000]
    set order [scan_all client {COUNT 1000}]
    call DEL {*}[lrange $order 0 end-3]
    set picks [client pipeline [lrepeat 500 RANDOMKEY]]
    expect [lsort -unique $picks] has_items [lrange $order end-2 end]
}

test "RANDOMKEY passes over keys that are past their deadline" {
    set client [[new_server -options {--hz 1}] connect]
    fill $client [names k 100] v PX 1
    after 3
    expect [$client call RANDOMKEY] is (nil)
    fill $client [names k 100] v PX 1
    $client call SET stays v
    after 3
    expect [$client call RANDOMKEY] is stays
}

test "SWAPDB exchanges keys and deadlines under the clients' feet" {
    set other [connect_to 15]
    call SET k zero EX 1000
    $other call MSET k fifteen extra v
    expect [client pipeline {{GET k} {SWAPDB 0 15} {GET k} {TTL k} DBSIZE}] is \
        {zero OK fifteen -1 2}
    expect [$other call GET k] is zero
    expect [$other call TTL k] between 900 1000
    expect [call SWAPDB 0 0] is OK
    expect [call GET k] is fifteen
}

test "keys expire in the database that they were swapped to" {
    client pipeline {{SET k v PX 50} {SWAPDB 0 1}}
    call SELECT 1
    wait_until {[call DBSIZE] == 0}
}

test "SWAPDB refuses a bad index" {
    expect [refusal SWAPDB x y] is "ERR invalid first DB index"
    expect [refusal SWAPDB 99 4294967296] is "ERR invalid second DB index"
    foreach pair {{0 16} {16 0} {-1 0}} {
        expect [refusal SWAPDB {*}$pair] is "ERR DB index is out of range"
    }
}

test "databases sets how many there are" {
    set client [[new_server -options {--databases 100}] connect]
    expect [$client pipeline {{SET k v} {SWAPDB 0 99} {SELECT 99} DBSIZE FLUSHALL DBSIZE}] is \
        {OK OK OK 1 OK 0}
    expect [$client refusal SELECT 100] is "ERR DB index is out of range"
}

test "FLUSHDB empties one database and FLUSHALL all, in each mode" {
    set other [connect_to 15]
    foreach mode {{} SYNC async} {
        foreach client [list client $other] { fill $client {a b c} v EX 1000 }
        expect [call FLUSHDB {*}$mode] is OK
        expect [list [call DBSIZE] [$other call DBSIZE]] is {0 3}
        call SET a v
        expect [call FLUSHALL {*}$mode] is OK
        expect [list [call DBSIZE] [$other call DBSIZE]] is {0 0}
    }
}

test "a flush with a bad mode removes nothing" {
    call SET k v
    foreach command {FLUSHDB FLUSHALL} {
        foreach mode {now {SYNC ASYNC} {ASYNC ASYNC}} {
            expect [refusal $command {*}$mode] is "ERR syntax error"
        }
    }
    expect [call DBSIZE] is 1
}

# Sets `server`, `flusher` and `other`, and gives the server more keys than one slice can free.
proc start {} {
    upvar 1 server server flusher flusher other other
    set server [new_server]
    set flusher [$server connect]
    set other [$server connect]
    fill $other $::many
}

test "a SYNC flush answers once the memory is free, and others go on meanwhile" {
    start
    at_once $server $flusher "FLUSHALL SYNC\r\nINFO memory\r\n" $other "INFO clients\r\nDBSIZE\r\n"
    expect [$other read] contains blocked_clients:1
    expect [$other read] is 0
    expect [$flusher read] is OK
    expect [$flusher read] contains "used_memory_dataset:0\r\n"
}

test "an ASYNC flush answers first, and spares the keys that come after it" {
    start
    lassign [$flusher pipeline {{FLUSHDB ASYNC} {INFO memory} {GET k1} {SET k1 new}}] _ memory old
    expect $memory lacks "used_memory_dataset:0\r\n"
    expect $old is (nil)
    wait_until {[$other info used_memory_dataset] < $KIB}
    expect [$other call GET k1] is new
}

test "flushes that overlap are all answered" {
    start
    $other call SELECT 1
    fill $other $many
    at_once $server $flusher "FLUSHDB\r\nFLUSHDB\r\n" $other "FLUSHDB\r\nFLUSHALL\r\n"
    foreach client [list $flusher $other] { expect [read_replies $client 2] is {OK OK} }
    expect [$other info used_memory_dataset] is 0
}

test "a flush is finished though its client is killed" {
    start
    set id [$flusher call CLIENT ID]
    at_once $server $flusher "FLUSHALL\r\n" $other "CLIENT KILL ID $id\r\n"
    expect [$other read] is 1
    expect [$flusher rest] is ""
    wait_until {[$other info used_memory_dataset] == 0}
}
