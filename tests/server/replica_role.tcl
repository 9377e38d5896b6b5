# Becoming a replica and a primary again, and the link between two servers.

source [project_file tests/harness/stream.tcl]

test "REPLICAOF, ROLE, HELLO, INFO and the log follow the role" {
    set primary [replication_server]
    set replica [replication_server --replica-priority 7]
    set leader [$primary connect]
    set client [$replica connect]
    $leader call SET a 1
    expect [$client call SLAVEOF localhost [$primary port]] is OK
    expect [$client call REPLICAOF LocalHost [$primary port]] is \
        "OK Already connected to specified master"
    wait_for_link $client
    $leader call SET b 2
    expect_same_data $leader $client
    expect [$client call ROLE] matches "slave localhost [$primary port] connected \[1-9\]*"
    wait_until {[string match "master * {{* [$replica port] *}}" [$leader call ROLE]]}
    expect [dict get [$client call HELLO] role] is replica
    expect [$client call INFO replication] matches [join [list "# Replication" role:slave \
        master_host:localhost master_port:[$primary port] master_link_status:up * \
        slave_priority:7 slave_read_only:1 replica_announced:1 *] \r\n]
    expect [$replica log] matches "*:S * Following the primary *"

    $client call REPLICAOF NO ONE
    expect [$client call INCR a] is 2
    expect [$client info master_replid2] is [$leader info master_replid]
    expect [dict get [$client call HELLO] role] is master
    expect [$replica log] matches "*:M * is now a primary*"
}

test "an address that makes no sense is refused" {
    foreach port {x -1 65536} { expect [refusal REPLICAOF a $port] is "ERR Invalid master port" }
    foreach host [list "" "a\r\nrole:master" [string repeat a 256]] {
        expect [refusal REPLICAOF $host 1] is "ERR Invalid master host"
    }
    expect [failed_start -config "replicaof a b"] contains "Invalid master port"
}

test "a Sentinel's transaction changes the role and the config file" {
    set source [SyncSource new]
    set server [new_server -config "hz 20\n"]
    set client [$server connect]
    set address "127.0.0.1 [$source port]"
    $client pipeline [list MULTI {SET a 1} "SLAVEOF $address" {CONFIG REWRITE} EXEC]
    expect [read_file [$server path redis.conf]] contains "\nreplicaof $address\n"
    expect [$client call CONFIG GET replicaof] is [list replicaof $address]
    expect [$client refusal SET a 2] matches READONLY*

    set server [$server restart]
    set client [$server connect]
    expect [$client call ROLE] matches "slave $address * -1"
    expect [$client info master_link_down_since_seconds] is -1
    set replies [$client pipeline {MULTI {SLAVEOF NO ONE} {CONFIG REWRITE} ROLE EXEC {INCR a}}]
    expect [lrange $replies end-1 end] matches "{OK OK {master *}} 2"
    expect [read_file [$server path redis.conf]] lacks replicaof
}

test "CONFIG REWRITE overrides an included replicaof" {
    set files [list part.conf "replicaof 127.0.0.1 [[SyncSource new] port]\n"]
    set server [new_server -config "include part.conf\n" -files $files]
    [$server connect] pipeline {{REPLICAOF NO ONE} {CONFIG REWRITE}}
    expect [[[$server restart] connect] info role] is master
}

test "a replica logs in, tries again, and announces itself" {
    set primary [replication_server --requirepass secret]
    set leader [$primary connect]
    $leader pipeline {{AUTH secret} {ACL SETUSER copier on >pass +psync +replconf +ping}}
    set replica [replication_server --replicaof 127.0.0.1 [$primary port] --masterauth guess \
        --replica-announce-ip far.example --replica-announce-port 1234]
    $replica wait_for_log "answered AUTH with '-WRONGPASS"
    expect [$replica log] lacks guess
    set client [$replica connect]
    $client call CONFIG SET masteruser copier masterauth pass
    wait_for_link $client
    expect [$leader info slave0] matches ip=far.example,port=1234,*
}

test "a replica follows over TLS" {
    set primary [new_server -via tls -options $REPLICATION_OPTIONS]
    set client [[new_replica $primary --tls-replication yes {*}[tls_options]] connect]
    set leader [$primary connect]
    $leader call SET big [string repeat x $MIB]
    expect_same_data $leader $client
}

test "over TLS, a primary's name is in the first message, for a proxy to route by" {
    set proxy [SyncSource new]
    replication_server --tls-replication yes {*}[tls_options] --replicaof localhost [$proxy port]
    set link [$proxy accept]
    binary scan [read $link 5] x3Su length
    expect [read $link $length] contains localhost
}

test "a silent primary is given up, in the stream and in the handshake" {
    start_following
    $client call CONFIG SET repl-timeout 1
    $server wait_for_log "Lost the link*repl-timeout"
    expect [$client info master_link_down_since_seconds] >= 0
    wait_until {[$client info master_current_sync_attempts] >= 3}
}

test "a script's writes reach the replica only if set_repl lets them" {
    set primary [replication_server]
    set client [[new_replica $primary] connect]
    set leader [$primary connect]
    $leader call EVAL {
        for _, name in ipairs{'NONE', 'AOF', 'REPLICA', 'ALL'} do
            redis.set_repl(redis['REPL_' .. name])
            redis.call('SET', name, 1)
        end} 0
    wait_in_step $leader $client
    expect [$client call KEYS *] has_items {REPLICA ALL}
}
