# MIGRATE between two servers. A stopped process stands in for a slow target.

source [project_file tests/harness/load.tcl]
source [project_file tests/harness/slots.tcl]
source [project_file tests/harness/sync.tcl]

# Sets $source and $target, and $here and $there, which are connections to them.
proc two_servers {{target_options {}} {source_options {}}} {
    upvar source source target target here here there there
    set source [new_server -options $source_options]
    set target [new_server -options $target_options]
    set here [$source connect]
    set there [$target connect]
}

test "MIGRATE moves a key with its lifetime, and tells watchers" {
    two_servers {} {--notify-keyspace-events EA}
    $here call RPUSH k a b
    $here call EXPIRE k 1000
    set listener [$source connect]
    $listener call SUBSCRIBE __keyevent@0__:del
    expect [$here call MIGRATE localhost [$target port] k 3 30000] is OK
    expect [$here call EXISTS k] is 0
    expect [lindex [$listener read] 2] is k
    $there call SELECT 3
    expect [$there call LRANGE k 0 -1] is {a b}
    expect [$there call TTL k] between 900 1000
    expect [$here call {*}[migrate $target k]] is NOKEY
}

test "COPY keeps the key, and only REPLACE overwrites one" {
    two_servers
    $here call MSET a 1 b 2 c 3
    $there call SET b old
    expect [$here call {*}[migrate $target a COPY]] is OK
    expect [list [$here call GET a] [$there call GET a]] is {1 1}
    expect [$here refusal {*}[migrate $target "" KEYS b c c missing]] \
        is "ERR Target instance replied with error: BUSYKEY Target key name already exists."
    expect [$here call MGET b c] is {2 (nil)}
    expect [$there call MGET b c] is {old 3}
    expect [$here call {*}[migrate $target "" REPLACE KEYS a b]] is OK
    expect [$there call MGET a b] is {1 2}
    expect [$here call DBSIZE] is 0
    expect [$here info migrate_cached_sockets] is 1
}

test "MIGRATE checks its arguments" {
    expect [refusal MIGRATE h 1 k 0 1 odd] is "ERR syntax error"
    expect [refusal MIGRATE h 1 k 0 1 AUTH2 ann] is "ERR syntax error"
    expect [refusal MIGRATE h 1 k zero 1] is "ERR value is not an integer or out of range"
    expect [refusal MIGRATE h 1 k 0 1 KEYS a] matches "ERR When using MIGRATE KEYS option, *"
    expect [call COMMAND GETKEYS MIGRATE h 1 k 0 1 AUTH keys COPY] is k
    expect [call COMMAND GETKEYS MIGRATE h 1 "" 0 1 AUTH2 keys keys KEYS a keys] is {a keys}
}

test "a user may migrate only their own keys" {
    two_servers
    $here call MSET own:1 a other b
    $here call ACL SETUSER ann on nopass +@all ~own:*
    $here call AUTH ann any
    expect [$here refusal {*}[migrate $target "" KEYS own:1 other]] matches "NOPERM *"
    expect [$here call {*}[migrate $target "" KEYS own:1]] is OK
}

test "a password opens a connection only for those who give it" {
    two_servers {--requirepass secret}
    $there call AUTH secret
    $there call ACL SETUSER ann on >word +@all ~*
    $here call MSET a 1 b 2
    expect [$here refusal {*}[migrate $target a AUTH wrong]] contains WRONGPASS
    expect [$here call {*}[migrate $target a AUTH secret]] is OK
    expect [$here refusal {*}[migrate $target b]] contains NOAUTH
    expect [$here call {*}[migrate $target b AUTH2 ann word]] is OK
}

test "no key lands in another database than the one named" {
    two_servers
    $here call SET k new
    $there call SET k old
    expect [$here refusal MIGRATE 127.0.0.1 [$target port] k 99 30000 REPLACE] \
        contains "DB index is out of range"
    expect [list [$here call GET k] [$there call GET k]] is {new old}
}

test "the key stays if the target is absent, silent or killed" {
    two_servers
    $here call SET k v
    expect [$here refusal MIGRATE 127.0.0.1 [free_port] k 0 30000] \
        is "IOERR error or timeout writing to target instance"
    $target signal STOP
    expect [$here refusal MIGRATE 127.0.0.1 [$target port] k 0 50] matches "IOERR *"
    $target signal CONT
    set mover [stalled_migration $source $target k]
    $target stop KILL
    expect [$mover read] matches "(error) IOERR *"
    expect [$here call GET k] is v
    expect [$here info migrate_cached_sockets] is 0
}

test "a target that talks nonsense gets no key" {
    set source [new_server]
    set here [$source connect]
    $here call SET k v
    set listener [socket -server {apply {{channel args} {set ::accepted $channel}}} \
        -myaddr 127.0.0.1 0]
    defer close $listener
    foreach {replies error} {"+OK\r\n:1\r\n" "ERR *neither*" "hello\r\n" "IOERR *"} {
        $here send MIGRATE 127.0.0.1 [lindex [chan configure $listener -sockname] 2] k 0 30000
        vwait ::accepted
        chan configure $::accepted -translation binary -buffering none
        foreach reply [regexp -all -inline {[^\n]*\n} $replies] word {SELECT RESTORE} {
            if {$reply eq ""} continue
            while {[gets $::accepted] ne "$word\r"} {}
            puts -nonewline $::accepted $reply
        }
        expect [$here read] matches "(error) $error"
        close $::accepted
        wait_until {[$here info migrate_cached_sockets] == 0}
    }
    expect [$here call GET k] is v
}

test "a target that refuses a payload's version is sent the other dialect" {
    set here [[new_server] connect]
    $here call HSETEX k EX 1000 FIELDS 1 f v
    set target [SyncSource new]
    $here send {*}[migrate $target k]
    $target accept
    set versions [lmap answer {+OK "-ERR DUMP payload version or checksum are wrong" +OK} {
        set request [$target request]
        $target write $answer\r\n
        if {[lindex $request 0] ne "RESTORE"} continue
        scan [string index [lindex $request 3] end-9] %c
    }]
    expect $versions is {12 80}
    expect [$here read] is OK
    expect [$here call EXISTS k] is 0
}

test "a slow target holds up only those who touch the moving keys" {
    two_servers
    $here call MSET k 1 other 1
    set mover [stalled_migration $source $target k]
    set waiters [lmap request {{{INCR k}} {MULTI {GET k} EXEC} {{EVAL "return 1" 1 k}} FLUSHDB} {
        set waiter [$source connect]
        $waiter write [encode_all $request]
        set waiter
    }]
    wait_until {[blocked_count $here] == 5}
    expect [$here call INCR other] is 2
    expect [$here call EVAL {return redis.call('GET', KEYS[1])} 1 other] is 2
    $target signal CONT
    expect [$mover read] is OK
    expect [$there call GET k] is 1
    expect [[lindex $waiters 0] read] is 1
    expect [[lindex $waiters 3] read] is OK
}

test "what a script does to a moving key that it has not named reaches the target" {
    two_servers
    $here call MSET changed 1 deleted 1
    set mover [stalled_migration $source $target "" KEYS changed deleted]
    expect [$here refusal EVAL {return redis.call('MIGRATE', 'h', 1, 'changed', 0, 1)} 0] \
        matches "TRYAGAIN *"
    $here call EVAL {redis.call('INCR', 'changed') redis.call('DEL', 'deleted')} 0
    $target signal CONT
    expect [$mover read] is OK
    expect [$there call MGET changed deleted] is {2 (nil)}
    expect [$here call DBSIZE] is 0
}

test "scripts wait only for the key that a script has changed, even in a transaction" {
    two_servers
    set other_target [new_server]
    $here call MSET deleted 1 slow 1
    set slow_mover [stalled_migration $source $other_target slow]
    set mover [stalled_migration $source $target deleted]
    $here pipeline {MULTI {EVAL "redis.call('DEL', 'deleted')" 0} EXEC}
    set script [block $source EVAL "return 7" 0]
    $target signal CONT
    expect [list [$mover read] [$script read] [$there call EXISTS deleted]] is {OK 7 0}
    expect [$here call KEYS *] is slow
}

test "a server that becomes a replica meanwhile keeps its primary's key" {
    two_servers {} {--repl-diskless-load swapdb}
    set primary [new_server -options {--repl-diskless-sync-delay 0}]
    [$primary connect] call SET k theirs
    $here call SET k ours
    set mover [stalled_migration $source $target k]
    $here call REPLICAOF 127.0.0.1 [$primary port]
    wait_until {[$here info master_link_status] eq "up"}
    $target signal CONT
    expect [$mover read] matches "(error) READONLY *"
    expect [list [$here call GET k] [$there call GET k]] is {theirs ours}
}

test "keys move even if looking them up gets the client closed" {
    two_servers {} {--notify-keyspace-events Em --client-output-buffer-limit "pubsub 1kb 0 0"}
    $here call SET k v
    set mover [$source connect -resp 3]
    $mover call SUBSCRIBE __keyevent@0__:keymiss
    set past_limit [encode PING [string repeat x 2000]]
    $mover write $past_limit[encode {*}[migrate $target "" KEYS k missing]]
    wait_until {[$here call DBSIZE] == 0}
    expect [$here info client_output_buffer_limit_disconnections] is 1
    expect [$there call GET k] is v
}

test "a client that leaves does not stop its keys, and a pause keeps them until it ends" {
    two_servers
    $here call SET k v
    set mover [stalled_migration $source $target k]
    $here call CLIENT KILL TYPE normal
    $here call CLIENT PAUSE 100000 WRITE
    $target signal CONT
    wait_until {[$there call EXISTS k]}
    wait_for_ticks $here 2
    expect [$here call DBSIZE] is 1
    $here call CLIENT UNPAUSE
    expect [$here call EXISTS k] is 0
}

test "MIGRATE works in a transaction and a script, and its deletions are logged" {
    two_servers
    $here call MSET a 1 b 2 c 3 stays 4
    $here call {*}[migrate $target a]
    expect [lindex [$here pipeline [list MULTI [migrate $target b] {EXISTS b} EXEC]] end] is {OK 0}
    expect [$here call EVAL {return redis.call('MIGRATE', 'localhost', ARGV[1], KEYS[1], 0, 30000)} \
        1 c [$target port]] is OK
    expect [$there call MGET a b c] is {1 2 3}
    $source stop KILL
    expect [[[$source restart] connect] call KEYS *] is stays
}

test "a connection that the target has closed is replaced" {
    two_servers
    $here call MSET a 1 b 2 c 3
    foreach key {a b} {
        expect [lindex [$here pipeline [list MULTI [migrate $target $key] EXEC]] end] is OK
        $there call CLIENT KILL TYPE normal
    }
    expect [$there call MGET a b] is {1 2}
}

test "large values and many keys go over TLS" {
    set source [new_server -options [list {*}[tls_options] --tls-cluster yes]]
    set target [new_server -via tls]
    set here [$source connect]
    set keys [names key 2000]
    fill $here $keys
    $here call CONFIG SET rdbcompression no
    $here call SETRANGE long [expr {8 * $::MIB}] end
    expect [$here call {*}[migrate $target "" KEYS long {*}$keys]] is OK
    $here call SET last 1
    $here call CONFIG SET tls-cluster yes tls-ciphers HIGH
    expect [lindex [$here pipeline [list MULTI [migrate $target last] EXEC]] end] is OK
    set there [$target connect]
    expect [$there call DBSIZE] is 2002
    expect [$there call GETRANGE long -3 -1] is end
}

test "a target with a stranger's certificate gets no key" {
    set source [new_server -options [list {*}[tls_options other] --tls-cluster yes]]
    set target [new_server -via tls]
    set here [$source connect]
    $here call SET k v
    expect [$here refusal {*}[migrate $target k]] matches "IOERR *"
    expect [$source log] contains "The TLS handshake with"
}

test "connections come from bind-source-addr" {
    two_servers {} {--bind-source-addr 127.0.0.2}
    $here call SET k v
    $here call {*}[migrate $target k]
    expect [$there call CLIENT LIST] contains " addr=127.0.0.2:"
    expect [$here refusal CONFIG SET bind-source-addr nowhere] contains "IPv4 or IPv6"
}
