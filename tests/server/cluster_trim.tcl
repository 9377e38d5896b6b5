# A node whose primary, played by the test, moves slots as Redis and Valkey do.

source [project_file tests/harness/cluster.tcl]
source [project_file tests/harness/stream.tcl]

# As start_following, for a node.
proc start_node_following {} {
    global server client source offset
    set source [SyncSource new]
    lassign [lmap digit {a b} {string repeat $digit 40}] own primary
    set server [new_node -options {--appendonly yes}]
    $server stop
    write_file [$server path nodes.conf] "$own :0@0 myself,slave $primary 0 0 1 connected
$primary 127.0.0.1:[$source port]@[free_port] master - 0 0 1 connected 0-16383\n"
    set server [$server restart]
    set client [$server connect]
    $source offer
    $source write [with_length [rdb::dump "" 10]]
    wait_for_link $client
    set offset 1000
}

test "TRIMSLOTS and FLUSHSLOT empty slots, in the log too" {
    start_node_following
    stream [list MSET {*}[names "{b}" 20000]] {SET c 1} {SET a 1} {SET 123456789 1} {SET d 1}
    stream {CLUSTER SYNCSLOTS CONF SLOT-INFO 3300:1:0} {TRIMSLOTS RANGES 2 0 3300 7365 7365} \
        {SET b new}
    expect [$client call KEYS *] has_items {a b d 123456789}
    stream {cluster flushslot 15495 async} MULTI {TRIMSLOTS RANGES 1 12739 12739} EXEC
    expect [$client call KEYS *] has_items {b d}
    $server stop KILL
    expect [[$server restart] call KEYS *] has_items {b d}
}

test "a trim of slots that do not exist stops the following" {
    start_node_following
    stream {SET b 1}
    send_stream [encode TRIMSLOTS RANGES 2 3300 3300 16383 16384]
    $source wait_for_hang_up
    expect [$client info replica_stopped_by] contains TRIMSLOTS
    expect [$client call DBSIZE] is 1
}
