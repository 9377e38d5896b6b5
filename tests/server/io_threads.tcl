# I/O threads: who has which socket, and what must hold while sockets move. The other files cover the
# rest, when they are run with --io-threads.

source [project_file tests/harness/load.tcl]
source [project_file tests/harness/replication.tcl]

proc threaded_server {count args} {
    new_server -options [list --io-threads $count --save "" {*}$args]
}

proc thread_of {client} {
    regexp {io-thread=(\d+)} [$client call CLIENT INFO] -> thread
    return $thread
}

proc threads_of {clients} { lsort -integer [lmap client $clients {thread_of $client}] }

proc connect_many {server count args} { lmap _ [lrepeat $count {}] {$server connect {*}$args} }

# How often the I/O threads have gone to sleep.
proc sleeps {server} {
    set count 0
    foreach task [glob /proc/[$server pid]/task/*] {
        if {![string match io_thread_* [read_file $task/comm]]} continue
        regexp {\nvoluntary_ctxt_switches:\s*(\d+)} [read_file $task/status] -> switches
        incr count $switches
    }
    return $count
}

proc wait_until_sockets_are_full {operator} {
    set sizes {}
    while {$sizes ne [set sizes [regexp -all -inline {omem=\d+} [$operator call CLIENT LIST]]]} {
        wait_for_ticks $operator 3
    }
}

test "by default a server that is not busy has no I/O thread" {
    without_io_threads
    set client [[new_server] connect]
    expect [$client call CONFIG GET io-threads] is {io-threads auto}
    wait_for_ticks $client 3
    expect [thread_of $client] is 0
    expect [$client info io_threads_active] is 0
    expect [$client call INFO threads] lacks io_thread_1
}

test "io-threads takes auto or a number, and survives CONFIG REWRITE" {
    set server [new_server -config "io-threads 3"]
    set client [$server connect]
    foreach bad {0 257 -1 many 2.5 ""} {
        expect [$client refusal CONFIG SET io-threads $bad] contains "auto, or between 1 and 256"
    }
    expect [$client info io_threads_engaged] is 2
    $client call CONFIG SET io-threads 5
    $client call CONFIG REWRITE
    expect [[[$server restart] connect] info io_threads_engaged] is 4
}

test "clients are spread evenly, and INFO counts each thread's work" {
    set clients [connect_many [threaded_server 4] 6]
    expect [threads_of $clients] is {1 1 2 2 3 3}
    set client [lindex $clients 0]
    $client call CONFIG RESETSTAT
    foreach each $clients { $each call PING }
    set info [$client call INFO threads stats]
    set own [thread_of $client]
    expect $info contains "io_thread_0:clients=0,reads=0,writes=0\r\n"
    expect $info contains "io_thread_$own:clients=2,reads=3,writes=3\r\n"
    expect $info contains "io_thread_[expr {$own % 3 + 1}]:clients=2,reads=2,writes=2\r\n"
    expect $info contains "io_threaded_reads_processed:7\r\n"
    expect $info contains "total_reads_processed:7\r\n"
    $client call MGET a b c
    expect [$client info io_threaded_total_prefetch_batches] is 1
    expect [$client info io_threaded_total_prefetch_entries] is 3
}

test "CONFIG SET deals the clients anew" {
    set clients [connect_many [threaded_server 1] 4]
    foreach {count threads} {3 {1 1 2 2} 5 {1 2 3 4} 2 {1 1 1 1} 1 {0 0 0 0}} {
        [lindex $clients 0] call CONFIG SET io-threads $count
        wait_until {[threads_of $clients] eq $threads}
    }
}

test "serverCron parks idle threads, which then never wake" {
    set server [threaded_server 4 --hz 100]
    set client [$server connect]
    set idle [$server connect]
    $idle call SUBSCRIBE news
    $client call CONFIG SET io-threads auto
    wait_until {[string match io_thread_0:clients=2,* [lindex [$client call INFO threads] 2]]}
    expect [$client info io_threads_active] is 0
    $client call PUBLISH news parked
    expect [$idle read] is {message news parked}
    if {![file exists /proc/self/task]} return
    wait_for_ticks $client 10
    set before [sleeps $server]
    expect $before > 0
    wait_for_ticks $client 30
    expect [sleeps $server] is $before
}

foreach via {ipv4 tls} {
    test "no byte is lost, doubled or out of order while sockets move, by $via" {
        set server [new_server -via $via -options {--io-threads 2 --save ""}]
        set operator [$server connect]
        set clients [connect_many $server 4]
        expr {srand(8)}
        for {set round 0} {$round < 25} {incr round} {
            set expected {}
            foreach client $clients {
                set words [lmap number [names "" 20] {
                    string repeat $round-$number. [expr {int(pow(30000, rand() * rand()))}]
                }]
                set bytes [encode_all [lmap word $words {list ECHO $word}]]
                set cut [expr {int(rand() * [string length $bytes])}]
                $client write [string range $bytes 0 $cut]
                $operator call CONFIG SET io-threads [expr {1 + int(rand() * 4)}]
                $client write [string range $bytes $cut+1 end]
                lappend expected $words
            }
            foreach client $clients words $expected {
                expect [expr {[read_replies $client 20] eq $words}] is 1
            }
        }
    }

    test "a long reply arrives whole before QUIT closes, by $via" {
        set client [[new_server -via $via -options {--io-threads 2 --save ""}] connect]
        $client call SETRANGE long [expr {12 * $MIB - 1}] x
        $client write [encode GET long][encode QUIT]
        expect [string length [$client read]] is [expr {12 * $MIB}]
        expect [$client rest] is "+OK\r\n"
    }
}

test "a client that does not read keeps its thread until it does, and may go on writing" {
    set server [threaded_server 2 --hz 100]
    set operator [$server connect]
    set slow [$server connect]
    $operator call SETRANGE long [expr {24 * $MIB - 1}] x
    $slow write [encode GET long][encode INCR after]
    wait_until {[$operator call GET after] eq 1}
    wait_until_sockets_are_full $operator
    $operator call CONFIG SET io-threads 1
    wait_until {[thread_of $operator] == 0}
    foreach count {2 3 4 5} {
        $slow send INCR after
        wait_until {[$operator call GET after] eq $count}
    }
    expect [string length [$slow read]] is [expr {24 * $MIB}]
    expect [read_replies $slow 5] is {1 2 3 4 5}
    wait_until {[thread_of $slow] == 0}
}

test "the output that a thread holds counts as its client's memory" {
    set server [threaded_server 2 --hz 100]
    lassign [connect_many $server 2] operator slow
    set id [$slow call CLIENT ID]
    set held {
        regexp {omem=(\d+).* tot-mem=(\d+)} [$operator call CLIENT LIST ID $id] -> queued all
        expr {$all - $queued}
    }
    set idle [eval $held]
    $operator call SETRANGE long [expr {24 * $MIB - 1}] x
    $slow send GET long
    wait_until {[eval $held] > $idle}
    $slow read
    wait_until {[eval $held] <= $idle}

    $slow send GET long
    wait_until {[eval $held] > $idle}
    $slow close
    wait_until {[$operator info mem_clients_normal] < 32 * $KIB}
}

test "a recalled client gets its replies while its further requests wait" {
    set server [threaded_server 2]
    lassign [connect_many $server 3] operator paused idle
    set idle_id [$idle call CLIENT ID]
    $operator call SETRANGE long [expr {24 * $MIB - 1}] x
    $operator call CLIENT PAUSE 1000000 WRITE
    set word [string repeat x [expr {130 * $KIB}]]
    $paused write [encode GET long][encode INCR after][encode ECHO $word]
    wait_until {[regexp {flags=b [^\n]* events=w } [$operator call CLIENT LIST]]}
    $operator call CONFIG SET io-threads 1
    wait_until {[string match "* io-thread=0 *" [$operator call CLIENT LIST ID $idle_id]]}
    expect [string length [$paused read]] is [expr {24 * $MIB}]
    $operator call CLIENT UNPAUSE
    expect [read_replies $paused 2] is [list 1 $word]
    wait_until {[thread_of $paused] == 0}
}

test "a subscriber is dealt at its next message, and leaves a thread that cannot keep up" {
    lassign [connect_many [threaded_server 1] 2] operator subscriber
    set listing {CLIENT LIST TYPE pubsub}
    $subscriber call SUBSCRIBE news
    $operator call CONFIG SET io-threads 2
    $operator call PUBLISH news first
    expect [$subscriber read] is {message news first}
    expect [$operator call {*}$listing] contains " io-thread=1 "
    set messages [lmap number [names "" 10] {string repeat $number [expr {2 * $MIB}]}]
    foreach message $messages { $operator call PUBLISH news $message }
    foreach message $messages { expect [expr {[lindex [$subscriber read] 2] eq $message}] is 1 }
    wait_until {[string match "* io-thread=0 *" [$operator call {*}$listing]]}
}

test "bytes that look like a request, but go on from an earlier read, are not taken for one" {
    set server [threaded_server 2]
    set client [$server connect]
    set operator [$server connect]
    set inner [encode FLUSHALL]
    set request [encode SET key $inner]
    set cut [string first $inner $request]
    $operator call SET kept 1
    $client write [string range $request 0 $cut-1]
    wait_until {[string match "* qbuf=$cut *" [$operator call CLIENT LIST]]}
    $client write [string range $request $cut end]
    expect [$client read] is OK
    expect [$client call MGET key kept] is [list $inner 1]
}

test "a thread's parsing does not lift the limits before AUTH" {
    set server [threaded_server 2 --requirepass secret]
    set long [encode DEL {*}[names key 20]]
    expect [write_until_closed [$server connect] $long] contains "unauthenticated multibulk length"
    set client [$server connect]
    $client write [encode AUTH secret]$long[encode RESET]$long
    expect [read_replies $client 3] is {OK 0 RESET}
    expect [$client rest] contains "unauthenticated multibulk length"
}

test "keys that a thread has hashed are the executor's own, short or long" {
    set server [threaded_server 2]
    set client [$server connect]
    set keys [lmap length {0 1 255 256 257 5000} {string repeat k $length}]
    $client call MSET {*}[concat {*}[lmap key $keys {list $key value}]]
    expect [$client call EVAL {return redis.call('EXISTS', unpack(ARGV))} 0 {*}$keys] is 6
}

test "a replica's socket comes back to the executor for good" {
    set primary [replication_server --io-threads 3]
    set client [$primary connect]
    $client call SET before 1
    set replica [new_replica $primary --io-threads 3]
    $client call CONFIG SET io-threads 2
    $client call SET after 2
    expect_same_data $client [$replica connect]
    expect [$client call CLIENT LIST TYPE replica] contains " io-thread=0 "
}

test "threads that cannot start are refused, and the old number stays" {
    set server [new_server -options {--io-threads 2 --save ""} -wrapper {prlimit --nofile=128}]
    set client [$server connect]
    expect [$client info maxclients] is 91
    expect [$client refusal CONFIG SET io-threads 200] contains "Cannot start an I/O thread"
    expect [$client info io_threads_engaged] is 1
    expect [$client info maxclients] is 91
    expect [[$server connect] call PING] is PONG
}
