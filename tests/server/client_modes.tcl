# CLIENT REPLY, NO-TOUCH and NO-EVICT, and whom maxmemory-clients closes.

source [project_file tests/harness/load.tcl]

# The bytes that a connection of its own is sent for these commands.
proc answers {args} {
    set client [connect]
    $client write [encode_all [concat $args QUIT]]
    return [$client rest]
}

test "REPLY OFF drops all replies, errors too, until ON or RESET" {
    set muted {{CLIENT REPLY OFF} {INCR k} NONSENSE GET MULTI {INCR k} EXEC {KEYS *} {CLIENT REPLY SKIP}}
    expect [answers {*}$muted {CLIENT REPLY ON} {GET k}] is "+OK\r\n\$1\r\n2\r\n+OK\r\n"
    expect [answers {CLIENT REPLY OFF} RESET] is "+RESET\r\n+OK\r\n"
    expect [answers {CLIENT REPLY OFF} {HELLO 3} {CLIENT REPLY ON} {GET none}] is "+OK\r\n_\r\n+OK\r\n"
}

test "REPLY SKIP drops one reply" {
    set skip {CLIENT REPLY SKIP}
    expect [answers $skip {INCR k} {INCR k} $skip $skip {INCR k} $skip NONSENSE {INCR k}] \
        is ":2\r\n:4\r\n+OK\r\n"
    expect [answers $skip {CLIENT REPLY ON} PING] is "+OK\r\n+PONG\r\n+OK\r\n"
}

test "REPLY also drops a reply that comes late" {
    set skip {CLIENT REPLY SKIP}
    expect [answers $skip {BLPOP jobs 0.01} $skip SAVE $skip FLUSHALL PING] is "+PONG\r\n+OK\r\n"
    set waiter [connect]
    $waiter write [encode_all [list $skip {BLPOP jobs 0} {LLEN jobs}]]
    wait_until {[info_field blocked_clients] == 1}
    call RPUSH jobs a b
    expect [$waiter read] is 1
}

test "pushes come whatever REPLY says" {
    set muted [connect -resp 3]
    $muted call CLIENT TRACKING ON
    $muted write [encode_all {{CLIENT REPLY OFF} {GET k} {SUBSCRIBE news} {PUBLISH news own}}]
    expect [read_replies $muted 2] is {{subscribe news 1} {message news own}}
    call SET k 1
    expect [$muted read] is {invalidate k}
}

test "REPLY in a transaction leaves its reply whole" {
    expect [answers MULTI {CLIENT REPLY SKIP} PING EXEC {ECHO skipped}] \
        is "+OK\r\n+QUEUED\r\n+QUEUED\r\n*2\r\n+OK\r\n+PONG\r\n+OK\r\n"
}

test "under NO-TOUCH only TOUCH is a use of a key, and others' uses still count" {
    configure maxmemory-policy allkeys-lfu lfu-log-factor 0 lfu-decay-time 0
    call SET k 1
    set before [call OBJECT FREQ k]
    set quiet [connect]
    $quiet pipeline {{CLIENT NO-TOUCH ON} {GET k} MULTI {GET k} EXEC {EVAL {redis.call('get', 'k')} 0}}
    expect [call OBJECT FREQ k] is $before
    $quiet call TOUCH k
    call GET k
    $quiet pipeline {{GET k} {CLIENT NO-TOUCH OFF} {GET k}}
    expect [call OBJECT FREQ k] is [expr {$before + 3}]
}

test "the modes show in INFO, take only ON and OFF, and end with RESET" {
    client pipeline {{CLIENT NO-EVICT ON} {CLIENT NO-TOUCH ON}}
    foreach mode {REPLY NO-EVICT NO-TOUCH} {
        expect [refusal CLIENT $mode MAYBE] is "ERR syntax error"
    }
    expect [call CLIENT INFO] contains " flags=eT "
    call RESET
    expect [call CLIENT INFO] contains " flags=N "
}

# A connection that holds a queued command of this size.
proc hoarder {server name kib args} {
    set client [$server connect]
    $client pipeline [list [list CLIENT SETNAME $name] {*}$args MULTI]
    foreach _ [names "" [expr {$kib / 50}]] { $client call ECHO [string repeat x 51200] }
    return $client
}

proc survivors {client} {
    lmap {_ name} [regexp -all -inline { name=(\S+)} [$client call CLIENT LIST]] {set name}
}

test "maxmemory-clients closes the largest, as their sizes change" {
    set server [new_server -options {--maxmemory-clients 5mb}]
    set admin [$server connect]
    hoarder $server first 3000
    set shrinks [hoarder $server shrinks 1500]
    hoarder $server small 1000
    expect [survivors $admin] is {shrinks small}
    $shrinks call DISCARD
    hoarder $server late 3500
    hoarder $server last 1000
    expect [survivors $admin] is {shrinks small last}
    expect [$admin info evicted_clients] is 2
}

test "NO-EVICT spares a client, and others do not pay for it" {
    set server [new_server -options {--maxmemory-clients 2mb}]
    set admin [$server connect]
    set spared [hoarder $server spared 4000 {CLIENT NO-EVICT ON}]
    hoarder $server large 1500
    expect [survivors $admin] is {spared large}
    hoarder $server small 800
    expect [survivors $admin] is {spared small}
    expect [llength [$spared call EXEC]] is 80
}

test "a tracker's prefixes, and invalidations that it does not read, count" {
    set server [new_server -options {--maxmemory-clients 2mb}]
    set admin [$server connect]
    set long [string repeat x [expr {100 * $::KIB}]]
    set greedy [$server connect]
    write_until_closed $greedy \
        [encode_all [lmap name [names "" 30] {list CLIENT TRACKING ON BCAST PREFIX $name:$long}]]
    expect [$admin info evicted_clients] is 1

    [$server connect -resp 3] call CLIENT TRACKING ON BCAST
    wait_until {[$admin call INCR $long] && [$admin info evicted_clients] == 2}
}

test "a client's labels count as its memory, and logs keep only their start" {
    set server [new_server -options {--maxmemory-clients 5mb --slowlog-log-slower-than 0}]
    lassign [list [$server connect] [$server connect]] admin client
    set label [string repeat x $MIB]
    for {set i 0} {$i < 8} {incr i} { $client call CLIENT SETNAME $label }
    expect [$admin info mem_clients_normal] between $MIB [expr {2 * $MIB}]
    $client refusal AUTH nobody secret
    expect [string length [lindex [$admin call SLOWLOG GET 1] 0 5]] is 4096
    expect [string length [dict get [lindex [$admin call ACL LOG] 0] client-info]] is 4096
    $admin call CONFIG SET maxmemory-clients 512kb
    write_until_closed $client [encode PING]
    expect [$admin info evicted_clients] is 1
    expect [$admin info mem_clients_normal] < $MIB
}
