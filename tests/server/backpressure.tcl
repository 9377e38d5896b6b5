# What a client can make the server hold, and for how long: pausing, the limits, and `timeout`.

source [project_file tests/harness/load.tcl]

set megabyte [string repeat x $MIB]

# Sets `server`, `admin`, and `subject`, the client under test, with its `id`.
proc start {args} {
    upvar 1 server server admin admin subject subject id id
    set server [new_server -options $args]
    set admin [$server connect]
    set subject [$server connect]
    set id [$subject call CLIENT ID]
    $admin call SET big $::megabyte
}

# A field of CLIENT LIST. It is an error if the client has been closed.
proc field {admin id name} {
    dict get [split [string trim [$admin call CLIENT LIST ID $id]] " ="] $name
}

proc is_open {admin id} { expr {[$admin call CLIENT LIST ID $id] ne ""} }

proc skip_big_replies {client count} {
    for {set i 0} {$i < $count} {incr i} { expect [string length [$client read]] is $::MIB }
}

# The start of a SET whose value is `claimed` bytes long, up to the first `sent` of them.
proc partial_set {claimed sent} {
    return "*3\r\n\$3\r\nSET\r\n\$1\r\nk\r\n\$$claimed\r\n[string repeat x $sent]"
}

test "a client may write a pipeline of any length before it reads" {
    set request [encode ECHO $megabyte]
    for {set i 0} {$i < 100} {incr i} { client write $request }
    skip_big_replies client 100
    expect [call PING] is PONG
}

test "a long pipeline does not keep others waiting" {
    start
    at_once $server $subject [string repeat "BITCOUNT big\r\nINCR n\r\n" 1000] $admin "GET n\r\n"
    expect [string map {(nil) 0} [$admin read]] < 500
    expect [lindex [read_replies $subject 2000] end] is 1000
}

test "a client that does not read is paused, and goes on when it does" {
    start
    $subject write [string repeat "GET big\r\n" 80]
    $subject send SET done yes
    $subject close_output
    wait_until {[field $admin $id omem] > 30 * $MIB}
    wait_for_ticks $admin 2
    expect [field $admin $id omem] < [expr {34 * $MIB}]
    expect [$admin call EXISTS done] is 0

    skip_big_replies $subject 80
    expect [$subject rest] is "+OK\r\n"
}

test "a client whose input has ended does not stay blocked, however long its command took" {
    start
    $subject write [string repeat "GET big\r\n" 50]
    $subject send BZPOPMIN {*}[names queue 50000] 0
    $subject close_output
    wait_until {[field $admin $id omem] > 30 * $MIB && [field $admin $id qbuf] > 700000}
    wait_for_ticks $admin 2
    skip_big_replies $subject 50
    wait_until {![is_open $admin $id]}
    expect [$admin info total_blocking_keys] is 0
}

test "a paused client's memory is freed when it leaves" {
    start
    set before [$admin info used_memory]
    $subject write [string repeat "GET big\r\n" 150]
    wait_until {[$admin info mem_clients_normal] > 30 * $MIB}
    $subject close
    wait_until {[$admin info used_memory] < $before + $MIB}
}

test "before AUTH, a client that does not read is closed while it holds little" {
    set server [new_server -options {--requirepass secret}]
    set admin [$server connect]
    $admin call AUTH secret
    set guest [$server connect]
    set requests [string repeat "GET k\r\n" 10000]
    wait_until {[catch {$guest write $requests}]}
    expect [$admin info client_query_buffer_limit_disconnections] is 1
    expect [$admin info used_memory_peak] < [expr {[$admin info used_memory_startup] + 2 * $MIB}]
}

test "the hard output limit closes a client in the middle of a reply" {
    start --client-output-buffer-limit "normal 2mb 0 0"
    expect [$subject call GET big] is $megabyte
    expect [write_until_closed $subject "MGET big big big\r\nSET after 1\r\n"] is ""
    expect [$admin call EXISTS after] is 0
    expect [$admin info client_output_buffer_limit_disconnections] is 1
    expect [$server log] matches "*id=$id *client-output-buffer-limit*"
}

test "client-query-buffer-limit binds one request, and not a pipeline that can run" {
    start --client-query-buffer-limit 2mb
    expect [$subject pipeline [lrepeat 10 [list SET a $megabyte]]] is [lrepeat 10 OK]
    expect [write_until_closed $subject [encode SET k [string repeat $megabyte 5]]] is ""
    expect [$admin info client_query_buffer_limit_disconnections] is 1
}

test "client-query-buffer-limit closes a paused client that goes on writing" {
    start --client-query-buffer-limit 2mb
    set requests [string repeat "GET big\r\n" 10000]
    wait_until {[catch {$subject write $requests}]}
    expect [$admin info client_query_buffer_limit_disconnections] is 1
}

test "maxmemory-clients closes the largest client, and not the one that asks" {
    start --maxmemory-clients 12mb
    $subject write [partial_set [expr {100 * $MIB}] [expr {7 * $MIB}]]
    wait_until {[field $admin $id qbuf] >= 7 * $MIB}
    expect [llength [$admin call MGET {*}[lrepeat 5 big]]] is 5
    expect [$subject rest] is ""
    expect [$admin info evicted_clients] is 1
}

test "a client holds no buffer between requests" {
    start
    set idle_bytes [field $admin $id tot-mem]
    expect $idle_bytes < $KIB
    $subject call ECHO $megabyte
    expect [field $admin $id tot-mem] is $idle_bytes
}

test "a large input buffer is trimmed to the partial request that is left in it" {
    start
    $subject write [encode SET a [string repeat $megabyte 8]][partial_set 30000 20000]
    expect [$subject read] is OK
    wait_until {[field $admin $id tot-mem] < 128 * $KIB}
    $subject write [string repeat x 10000]\r\n
    expect [$subject read] is OK
    expect [$admin call GET k] is [string repeat x 30000]
}

# The rest would be no different over TLS.
if {$harness::via eq "tls"} return

# While its replies wait unread, the subject is paused until its input is as long as they are.
test "a client that is both paused and waiting for KEYS can finish writing its pipeline" {
    start
    fill $admin [names [string repeat a 200] 50000]
    $subject send MGET {*}[lrepeat 50 big]
    $subject write [string repeat [encode SET pad $megabyte] 30]
    $subject send KEYS *a?a?b*
    $subject write [string repeat [encode SET pad $megabyte] 80]
    expect [llength [$subject read]] is 50
    expect [read_replies $subject 111] is [concat [lrepeat 30 OK] {{}} [lrepeat 80 OK]]
}

foreach command {{KEYS *} {SCAN 0 COUNT 1000}} {
    test "the hard output limit binds [lindex $command 0]" {
        start --client-output-buffer-limit "normal 64kb 0 0"
        fill $admin [names [string repeat k 4000] 32]
        expect [string length [write_until_closed $subject "$command\r\nQUIT\r\n"]] is 0
    }
}

test "the soft output limit closes only a client that stays over it" {
    start --client-output-buffer-limit "normal 0 2mb 1000"
    set reader [$server connect]
    foreach client [list $subject $reader] { $client write [string repeat "GET big\r\n" 30] }
    wait_until {[field $admin $id omem] > 2 * $MIB}
    skip_big_replies $reader 30
    expect [is_open $admin $id] is 1

    $admin call CONFIG SET client-output-buffer-limit "normal 0 2mb 1"
    wait_until {![is_open $admin $id]}
    expect [$reader call PING] is PONG
    expect [$admin info client_output_buffer_limit_disconnections] is 1
}

test "client-output-buffer-limit changes the classes named, or none" {
    start --client-output-buffer-limit "pubsub 1kb 2 3"
    $admin call CONFIG SET client-output-buffer-limit "REPLICA 4 5 6 normal 1gb 0 0"
    foreach {value cause} {
        "normal 0 0"               "Wrong number of arguments"
        "normal 0 0 0 other 0 0 0" "Invalid client class"
        "normal x 0 0"             "Error in hard, soft or soft_seconds"
        "normal 0 0 -1"            "Error in hard, soft or soft_seconds"
    } {
        expect [$admin refusal CONFIG SET client-output-buffer-limit $value] contains $cause
    }
    expect [lindex [$admin call CONFIG GET client-output-buffer-limit] 1] is \
        "normal 1073741824 0 0 slave 4 5 6 pubsub 1024 2 3"
}

test "client-query-buffer-limit counts each queued command once" {
    start --client-query-buffer-limit 2mb
    set value [string repeat x [expr {1500 * $KIB}]]
    expect [$subject pipeline [list MULTI [list SET k $value] EXEC]] is {OK QUEUED OK}
}

test "client-query-buffer-limit binds a transaction's queue as soon as it is over" {
    start --client-query-buffer-limit 2mb
    set value [string repeat x [expr {10 * $KIB}]]
    $subject call MULTI
    for {set queued 0} {![catch {$subject call SET k $value}]} {incr queued} {}
    expect $queued between 200 204
    expect [$admin info client_query_buffer_limit_disconnections] is 1
}

test "client-query-buffer-limit spares a pipeline that only waits for its own KEYS" {
    start --client-query-buffer-limit 2mb
    fill $admin [names [string repeat a 200] 50000]
    set requests [string repeat [encode SET k [string repeat x 1000]] 8000]
    set answer [write_until_closed $subject "KEYS *a?a?b*\r\n${requests}QUIT\r\n"]
    expect $answer is "*0\r\n[string repeat "+OK\r\n" 8001]"
}

test "maxmemory-clients stops one enormous reply" {
    start --maxmemory 100mb --maxmemory-clients 10%
    expect [write_until_closed $subject [encode MGET {*}[lrepeat 100000 big]]] is ""
    expect [$admin info evicted_clients] is 1
    expect [$admin info used_memory_rss] < [expr {200 * $MIB}]
}

foreach command {{KEYS *} {SCAN 0 COUNT 1000}} {
    test "maxmemory-clients blames the caller of [lindex $command 0] for its reply" {
        start
        fill $admin [names $megabyte 8]
        $admin call CONFIG SET maxmemory-clients 4mb
        set bystander [$server connect]
        $bystander write "PING\r\nECHO par"
        $bystander read
        expect [write_until_closed $subject $command\r\n] is ""
        expect [$admin info evicted_clients] is 1
        $bystander write "tial\r\n"
        expect [$bystander read] is partial
    }
}

test "watched keys count towards maxmemory-clients, until they are dropped" {
    start --maxmemory-clients 4mb
    set idle_bytes [field $admin $id tot-mem]
    $subject call WATCH $megabyte
    expect [field $admin $id tot-mem] > $MIB
    $subject call UNWATCH
    expect [field $admin $id tot-mem] is $idle_bytes
    write_until_closed $subject [encode_all [lmap key [names k 50000] {list WATCH $key}]]QUIT\r\n
    expect [$admin info evicted_clients] is 1
}

test "a reply that is built aside is stopped as it grows" {
    start --maxmemory-clients 4mb
    $admin call XADD log * field $megabyte
    $subject send XREAD STREAMS {*}[lrepeat 200 log] {*}[lrepeat 200 0]
    expect [$subject rest] is ""
    expect [$admin info evicted_clients] is 1
    expect [$server log] matches "*id=$id name=, which holds 4?????? bytes*"
}

foreach {command each ending} {
    WATCH {} {}  SUBSCRIBE {} {}  BLPOP {} 0  {CLIENT TRACKING ON BCAST} PREFIX {}
} {
    test "maxmemory-clients stops $command within one request" {
        start
        $admin call CONFIG SET maxmemory-clients 1mb
        set words [concat {*}[lmap key [names k 9000] {list {*}$each $key.}]]
        expect [write_until_closed $subject [encode {*}$command {*}$words {*}$ending]] is ""
        expect [$admin info evicted_clients] is 1
        expect [$admin info mem_clients_normal] < [expr {64 * $KIB}]
    }
}

test "maxmemory-clients bounds the number of a request's arguments" {
    start --maxmemory-clients 4800000
    set keys [string repeat "\$1\r\nk\r\n" 99999]
    $subject write "*100000\r\n\$6\r\nEXISTS\r\n$keys"
    expect [$subject read] is 0
    expect [write_until_closed $subject "*900000\r\n\$6\r\nEXISTS\r\n$keys\$1\r\nk\r\n"] is \
        "-ERR Protocol error: more arguments than maxmemory-clients has room for\r\n"
}

test "the names of tracked keys take no more than half of maxmemory-clients" {
    start --maxmemory-clients 4mb
    $subject call CLIENT TRACKING ON
    foreach key [names [string repeat k 100000] 40] { $subject call GET $key }
    expect [$admin info tracking_total_keys] is 20
}

test "a tiny maxmemory-clients does not lock everyone out" {
    start
    expect [$admin call CONFIG SET maxmemory-clients 1kb] is OK
    expect [[$server connect] call CONFIG SET maxmemory-clients 0] is OK
}

test "maxmemory-clients is auto, a size or a percentage" {
    start
    expect [lindex [$admin call CONFIG GET maxmemory-clients] 1] is auto
    foreach {given shown} {1gb 1073741824 100% 100% 0 0 AUTO auto} {
        $admin call CONFIG SET maxmemory-clients $given
        expect [lindex [$admin call CONFIG GET maxmemory-clients] 1] is $shown
    }
    foreach {given cause} {101% "less or equal to 100" -1% "memory or percent" % "memory or"} {
        expect [$admin refusal CONFIG SET maxmemory-clients $given] contains $cause
    }
}

test "memory is taken as bytes arrive, and not as lengths claim" {
    start
    set before [$admin info used_memory]
    set counter [$server connect]
    $counter write "PING\r\n*2147483647\r\n\$3\r\nDEL\r\n"
    $counter read
    $subject write [partial_set [expr {512 * $MIB}] 100000]
    wait_until {[field $admin $id qbuf] >= 100000}
    expect [$admin info used_memory] < [expr {$before + $MIB}]
}

test "timeout closes clients that are silent, stuck in a request, or not reading" {
    start
    set stuck [$server connect]
    $stuck write [partial_set 10 5]
    [$server connect] write [string repeat "GET big\r\n" 100]
    set began_ms [clock milliseconds]
    $subject call CONFIG SET timeout 2
    wait_until {![is_open $admin $id]}
    expect [expr {[clock milliseconds] - $began_ms}] >= 2000
    wait_until {[$admin info connected_clients] == 1}
    expect [$stuck rest] is ""
}
