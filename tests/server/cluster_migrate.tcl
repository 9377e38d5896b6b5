# MIGRATE in a cluster. Of two primaries, the first has keys b (slot 3300) and c (slot 7365).

source [project_file tests/harness/slots.tcl]

proc seize {slot from to} {
    $to call CLUSTER SETSLOT $slot IMPORTING [$from id]
    $to call CLUSTER SETSLOT $slot NODE [$to id]
}

test "those who wait for a moving key are sent after it" {
    lassign [new_cluster 2] first second
    set id [$second id]
    $first call SET b 1
    $first call XGROUP CREATE "{b}stream" g $ MKSTREAM
    set waiters [list [block $first XREADGROUP GROUP g c BLOCK 0 STREAMS "{b}stream" >]]
    $second call CLUSTER SETSLOT 3300 IMPORTING [$first id]
    set mover [stalled_migration $first $second "" KEYS b "{b}stream" "{b}missing"]
    lappend waiters [block $first INCR b]
    $first call CLUSTER SETSLOT 3300 MIGRATING $id
    lappend waiters [block $first GET b]
    expect [$first call INCR c] is 1
    expect [$first refusal CLUSTER SETSLOT 3300 NODE $id] contains "I still hold keys"
    $second signal CONT
    expect [$mover read] is OK
    foreach waiter $waiters { expect [$waiter read] is "(error) [redirection ASK 3300 $second]" }
    expect [$first call {*}[migrate $second b]] is NOKEY
    expect [[$second client] pipeline {ASKING {GET b}}] is {OK 1}
}

test "no write overtakes the old value of a moving key that has gone" {
    lassign [new_cluster 2] first second
    set id [$second id]
    $first call SET b old
    $second call CLUSTER SETSLOT 3300 IMPORTING [$first id]
    set mover [stalled_migration $first $second b REPLACE]
    $first call CLUSTER SETSLOT 3300 MIGRATING $id
    $first call EVAL "redis.call('PEXPIRE', 'b', 1)" 0
    wait_until {[$first call DBSIZE] == 0}
    set writer [block $first SET b new]
    $second signal CONT
    expect [$writer read] is "(error) [redirection ASK 3300 $second]"
    expect [$mover read] is OK
    expect [[$second client] pipeline {ASKING {GET b}}] is {OK (nil)}
}

test "a reshard gets past keys and fields that have expired and are still there" {
    lassign [new_cluster 2 0 -options {--enable-debug-command yes}] first second
    $first call DEBUG SET-ACTIVE-EXPIRE 0
    $first call EVAL {
        redis.call('SET', 'b', 1)
        for i = 1, 30 do redis.call('SET', '{b}' .. i, 1, 'PX', 1) end
        for i = 1, 3000 do redis.call('HSETEX', '{b}hash', 'PX', 1, 'FIELDS', 1, i, 1) end
    } 0
    wait_for_ticks $first 2
    open_slot 3300 $first $second
    set left 32
    while {[set keys [$first call CLUSTER GETKEYSINSLOT 3300 10]] ne ""} {
        expect [$first call CLUSTER COUNTKEYSINSLOT 3300] is $left
        $first call {*}[migrate $second "" KEYS {*}$keys]
        incr left -[llength $keys]
    }
    foreach node [list $second $first] { $node call CLUSTER SETSLOT 3300 NODE [$second id] }
    wait_until {[$second call CLUSTER GETKEYSINSLOT 3300 10] eq "b"}
}

test "a key that MIGRATE has yet to send outlasts its slot" {
    lassign [new_cluster 2] first second
    set target [new_server]
    foreach key {b c} { $first call SET $key 1 }
    suspend $target
    set mover [block $first {*}[migrate $target b]]
    foreach slot {3300 7365} { seize $slot $first $second }
    wait_until {[$first call CLUSTER COUNTKEYSINSLOT 7365] == 0}
    $target signal CONT
    expect [$mover read] is OK
    expect [[$target connect] call GET b] is 1
}

test "a slot that comes back has none of its old keys, even in a pause" {
    lassign [new_cluster 2] first second
    $first call SET b old
    $first call CLIENT PAUSE 100000 WRITE
    seize 3300 $first $second
    wait_until {3300 in [$first view [$second id] slots]}
    expect [$first call DBSIZE] is 1
    seize 3300 $second $first
    $first call CLIENT UNPAUSE
    expect [$first call GET b] is (nil)
}

test "a replica that takes over deletes the keys of a lost slot, and goes on with an import" {
    lassign [new_cluster 2 1] first second replica
    foreach key {b c} { $first call SET $key old }
    $second call SET a 1
    open_slot 15495 $second $first
    $second call {*}[migrate $first a]
    wait_until {[$replica call DBSIZE] == 3}
    $first call CLIENT PAUSE 100000 WRITE
    seize 3300 $first $second
    wait_until {3300 in [$replica view [$second id] slots]}
    $first stop KILL
    $replica call CLUSTER FAILOVER TAKEOVER
    wait_until {[$replica call CLUSTER COUNTKEYSINSLOT 3300] == 0}
    wait_until_up $replica
    wait_until {[$second refusal GET a] eq [redirection ASK 15495 $replica]}
    expect [[$replica client] pipeline {ASKING {GET a} {GET c}}] is {OK 1 old}
}

test "a replica that takes over keeps what has been imported into a slot that was lost" {
    lassign [new_cluster 2 1] first second replica
    $first call SET b old
    wait_until {[$replica call DBSIZE] == 1}
    $first call CLIENT PAUSE 100000 WRITE
    seize 3300 $first $second
    foreach node [list $first $replica] { wait_until {3300 in [$node view [$second id] slots]} }
    $second call SET b new
    open_slot 3300 $second $first
    $first call CLIENT UNPAUSE
    $second call {*}[migrate $first b]
    $replica call CLUSTER FAILOVER
    wait_for_replica $first $replica
    expect [[$replica client] pipeline {ASKING {GET b}}] is {OK new}
}

test "a failover leaves a moving key with the new primary, and releases its waiters" {
    lassign [new_cluster 1 1] primary replica
    set target [new_server]
    $primary call SET b 1
    set mover [stalled_migration $primary $target b]
    set writer [block $primary INCR b]
    set popper [block $primary BLPOP "{b}list" 0]
    $replica call CLUSTER FAILOVER
    wait_for_replica $primary $replica
    expect [$replica call INCR b] is 2
    expect [$replica call WAIT 1 0] is 1
    $target signal CONT
    expect [$mover read] matches "(error) READONLY *"
    expect [$writer read] is "(error) [redirection MOVED 3300 $replica]"
    expect [$popper read] matches "(error) UNBLOCKED *"
    expect [[$primary client] pipeline {READONLY {GET b}}] is {OK 2}
}
