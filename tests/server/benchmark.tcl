# shrike benchmark.

source [project_file tests/harness/benchmark.tcl]
source [project_file tests/harness/cli.tcl]
source [project_file tests/harness/cluster.tcl]

# A server of the test's own, as $server and $client, and `bench`, which loads it.
proc start {args} {
    set ::server [new_server -options [list --save "" --appendonly no {*}$args]]
    set ::client [$::server connect]
    uplevel 1 {lassign [list $::server $::client] server client}
}

proc bench {args} { benchmark 0 -p [$::server port] {*}$args }

proc launch {args} { launch_benchmark [list -p [$::server port] {*}$args] }

proc completed {report} { lindex [regexp -inline {(\d+) requests completed} $report] 1 }

test "the built-in tests have redis-benchmark's titles, keys and order" {
    start
    set titles {}
    foreach line [split [string trim [bench -q -n 30 -c 4 -d 5]] \n] {
        expect [regexp {^(.*): \d+\.\d\d requests per second, p50=\d+\.\d{3} msec$} $line - title] is 1
        lappend titles $title
    }
    expect $titles is [list PING_INLINE PING_MBULK SET GET INCR LPUSH RPUSH LPOP RPOP SADD HSET SPOP \
        ZADD ZPOPMIN "LPUSH (needed to benchmark LRANGE)" "LRANGE_100 (first 100 elements)" \
        "LRANGE_300 (first 300 elements)" "LRANGE_500 (first 500 elements)" \
        "LRANGE_600 (first 600 elements)" "MSET (10 keys)" XADD]
    expect [$client call KEYS *] has_items {key:__rand_int__ counter:__rand_int__ mylist myhash mystream}
    expect [$client call STRLEN key:__rand_int__] is 5
    expect [$client call GET counter:__rand_int__] is 30
    expect [$client call LLEN mylist] is 30
    expect [$client call HKEYS myhash] is element:__rand_int__
    expect [calls_of $client lrange] is 120
}

test "-t names tests in any case, or their family" {
    start
    foreach {names titles} {
        GET,set {SET GET}
        ping {PING_INLINE PING_MBULK}
        lrange_300 {LPUSH LRANGE_300}
        lrange {LPUSH LRANGE_100 LRANGE_300 LRANGE_500 LRANGE_600}
    } {
        expect [regexp -all -inline -line {^\w+} [bench -q -n 1 -c 1 -t $names]] is $titles
    }
}

test "exactly -n requests are sent, whatever the depth, connections and threads" {
    start
    foreach flags {{-c 1} {-P 16} {-P 1000} {-c 200 -P 3 --threads 3} {-c 2 --threads 8} {-k 0 -P 7 --threads 2}} {
        $client call DEL n
        expect [completed [bench -n 501 {*}$flags INCR n]] is 501
        expect [$client call GET n] is 501
    }
}

test "the full report is consistent" {
    start --save "900 1"
    set report [bench -n 1000 -c 7 -P 3 -t set]
    expect $report matches [join {
        "====== SET ======" "  1000 requests completed in *.?? seconds" "  7 parallel clients"
        "  3 bytes payload" "  keep alive: 1" {  host configuration "save": 900 1}
        {  host configuration "appendonly": no} "  multi-thread: no" ""
        "Latency by percentile distribution:" "0.000% <= *" "100.000% <= * (cumulative count 1000)" ""
        "Cumulative distribution of latencies:*" "100.000% <= * (cumulative count 1000)" "" "Summary:"
        "  throughput summary: *.?? requests per second" "  latency summary (msec):"
        "          avg       min       p50       p95       p99       max" *
    } \n]
    set order [lassign [lindex [split [string trim $report] \n] end] mean]
    expect [lsort -real $order] is $order
    expect $mean between [lindex $order 0] [lindex $order end]

    set tables [regexp -inline {percentile distribution:(.*)Cumulative(.*)Summary} $report]
    foreach table [lrange $tables 1 end] {
        set before 0
        foreach {- percent count} [regexp -all -inline {([\d.]+)% <= [\d.]+ \w+ \(\w+ count (\d+)} $table] {
            expect $count >= [expr {max($before, $percent * 10 - 0.01)}]
            set before $count
        }
    }
    expect [bench -n 1 --precision 1 --threads 2 PING] matches "*threads: 2\n*<= *\[0-9\].? milliseconds*"
}

test "latency is never less than the server took" {
    start --enable-debug-command yes
    set row [lindex [split [bench --csv -n 2 -c 1 DEBUG SLEEP 0.02] \n] 1]
    set latencies [lassign [split [string map {\" ""} $row] ,] - rate]
    expect [llength $latencies] is 6
    foreach latency $latencies { expect $latency >= 20 }
    expect $rate between 0.01 50
}

test "--csv has a heading, and quotes a title" {
    start
    lassign [split [bench --csv -q -e -n 5 SET {a"b} c,d] \n] heading row rest
    expect $heading is {"test","rps","avg_latency_ms","min_latency_ms","p50_latency_ms","p95_latency_ms","p99_latency_ms","max_latency_ms"}
    expect [regexp {^"SET a""b c,d","\d+\.\d\d"(,"\d+\.\d{3}"){6}$} $row] is 1
    expect $rest is ""
}

test "-r draws each placeholder by itself, from the whole range" {
    start
    bench -n 2000 -P 8 -r 4 SADD pairs __rand_int__:__rand_int__
    expect [$client call SCARD pairs] is 16
    expect [lindex [lsort [$client call SMEMBERS pairs]] end] is 000000000003:000000000003
    bench -n 200 -r 1000000000000 SADD wide __rand_int__
    expect [lindex [lsort [$client call SMEMBERS wide]] end] matches {[5-9]???????????}
    bench -n 12346 -c 1 -P 1000 -r 1000000 --sequential SET last __rand_int__
    expect [$client call GET last] is 000000012345
    bench -n 50 -r 3 -t zadd
    expect [$client call ZCARD myzset] is 3
}

test "a seed repeats the requests, however they are spread" {
    start
    foreach {key flags} {a {--seed 7} b {--seed 7 -c 3 -P 9 --threads 2} c {--seed 8} d {} e {}} {
        bench -n 100 -r 1000000000 {*}$flags SADD $key __rand_int__
    }
    expect [$client call SINTERCARD 2 a b] is 100
    expect [$client call SINTERCARD 2 a c] < 5
    expect [$client call SINTERCARD 2 d e] < 5
    bench -n 100 -r 1000000000 -t set,get
    expect [$client info keyspace_misses] > 95
}

test "--sequential writes each key once" {
    start
    bench -n 1000 -r 1000 -P 7 --threads 2 --sequential -t incr
    expect [$client call DBSIZE] is 1000
    expect [$client call MGET counter:000000000000 counter:000000000999] is {1 1}

    foreach flags {{-n 1001 SET k__rand_int__ __rand_int__} {-n 101 -t mset}} {
        $client call FLUSHALL
        bench -r 1001 --sequential {*}$flags
        expect [$client call DBSIZE] is 1001
    }
}

test "requests and replies larger than a socket holds stay whole" {
    start
    set padding [string repeat x 2000000]
    set run [launch_benchmark [list -p [$server port] -q -n 12 -c 3 -P 4 -r 24 --sequential -x \
        SET __rand_int__] -stdin ${padding}__rand_int__]
    expect [outcome 0 $run] matches "SET __rand_int__: *"
    for {set i 0} {$i < 12} {incr i} {
        expect [$client call GETRANGE [format %012d $i] 1999999 -1] is [format x%012d [expr {$i + 12}]]
    }
    expect [completed [bench -n 9 -c 2 -P 2 GET 000000000000]] is 9
}

test "-x takes any bytes" {
    start
    outcome 0 [launch_benchmark [list -p [$server port] -n 1 -x SET k] -stdin "a\x00\xff\r\n"]
    expect [$client call GET k] is "a\x00\xff\r\n"
}

test "-k 0 connects and greets for each pipeline" {
    start
    set before [$client info total_connections_received]
    bench -q -k 0 -n 40 -P 2 -c 3 --dbnum 3 INCR n
    expect [expr {[$client info total_connections_received] - $before}] is 21
    $client call SELECT 3
    expect [$client call GET n] is 40
}

test "-k 0 does not blame TLS for a loss once the server has answered" {
    set port [start_impostor]
    set run [launch_benchmark [list -p $port -q -k 0 -n 2 -c 1 PING]]
    impersonate
    impersonate PING +PONG\r\n
    close [impersonate PING ""]
    expect [outcome 1 $run] is \
        "shrike benchmark: Lost the connection to 127.0.0.1:$port: Server closed the connection\n"
}

test "pushes are not taken for replies" {
    start
    set script {redis.call('GET', KEYS[1]) redis.call('SET', KEYS[1], 1) return redis.call('GET', KEYS[1])}
    expect [completed [bench -3 --enable-tracking -n 300 -c 5 -P 2 EVAL $script 1 k]] is 300
    expect [calls_of $client eval] is 300
    expect [calls_of $client {client\|tracking}] is 5
}

test "--duration ends a test, unless -n does first" {
    start
    expect [completed [bench --duration 0.05 -c 2 INCR a]] is [$client call GET a]
    expect [completed [bench --duration 1000 -n 10 INCR b]] is 10
}

test "-I holds connections until Ctrl-C, and fails if it loses one" {
    start
    set run [launch -I -c 150]
    wait_until {[$client info connected_clients] == 151}
    expect [$run stop INT] is 0
    expect [$run log] is "Creating 150 idle connections and waiting forever (Ctrl+C when done)\n"

    wait_until {[$client info connected_clients] == 1}
    set run [launch -I -c 2]
    wait_until {[$client info connected_clients] == 3}
    $client call CLIENT KILL TYPE normal
    expect [outcome 1 $run] contains "Lost the connection to 127.0.0.1:[$server port]"
}

test "Ctrl-C ends -l well, and reports a single test as far as it went" {
    start
    set run [launch -l -q -n 5 -c 1 -t ping_mbulk]
    $run wait_for_log "PING_MBULK*PING_MBULK*PING_MBULK"
    expect [$run stop INT] is 0

    $client call RPUSH list a b c
    set run [launch -c 1 BLPOP list 0]
    wait_until {[$client info blocked_clients] == 1}
    expect [$run stop INT] is 1
    expect [$run log] matches "*  3 requests completed*shrike benchmark: interrupted\n"
}

test "progress is redrawn on a terminal while the server is silent" {
    start
    lassign [open_terminal] terminal screen
    $client call RPUSH list a
    set run [launch_benchmark [list -p [$server port] -q -n 2 -c 1 BLPOP list 0] \
        -wrapper [list sh -c {exec "$@" 2>"$0"} $terminal]]
    wait_until {[string match "*\rBLPOP list *: 50% rps=*\rBLPOP list *: 50% rps=0 *" [append shown [read $screen]]]}
    $client call RPUSH list b
    expect [outcome 0 $run] matches "BLPOP list 0: * msec\n"
    wait_until {[string match "*\r\x1b?K" [append shown [read $screen]]]}
}

test "an error reply, or a lost connection, is one message and status 1" {
    start --maxclients 20
    $client call SET k text
    expect [benchmark 1 -p [$server port] -c 4 --threads 2 INCR k] is \
        "shrike benchmark: Error from server: ERR value is not an integer or out of range\n"
    expect [benchmark 1 -p [$server port] -c 1 SUBSCRIBE a b] contains "more replies than there were requests"
    expect [benchmark 1 -p [$server port] -c 1 EVAL {return {err = 'a\27[2Jb'}} 0] contains {a?[2Jb}
    set refusal [benchmark 1 -p [$server port] -c 30 PING]
    expect [regexp {max number of clients|Lost the connection} $refusal] is 1

    wait_until {[$client info connected_clients] == 1}
    set run [launch -c 2 BLPOP list 0]
    wait_until {[$client info blocked_clients] == 2}
    $server stop KILL
    expect [outcome 1 $run] matches "shrike benchmark: Lost the connection to 127.0.0.1:*"
}

test "a user who may not run CONFIG is measured all the same, and a refused greeting is named" {
    start
    $client call ACL SETUSER ann on >secret +ping
    expect [bench --user ann -a secret -n 1 PING] lacks configuration
    expect [benchmark 1 -p [$server port] --user ann -a secret --enable-tracking PING] matches \
        "shrike benchmark: CLIENT TRACKING failed: NOPERM *"
}

test "--duration does not wait for ever for replies" {
    start
    expect [benchmark 1 -p [$server port] --duration 0.01 BLPOP list 0] contains "5 seconds overdue"
}

test "--connect-timeout covers the questions before the first test" {
    start
    $server signal STOP
    defer $server signal CONT
    foreach flags {PING --cluster} {
        expect [benchmark 1 -p [$server port] --connect-timeout 0.05 $flags] contains "Timed out"
    }
}

test "flags that make no sense are refused" {
    start
    foreach {flags message} {
        {-t set,nope} "-t: there is no test 'nope'"
        {-t ,} "-t: there is no test ''"
        {-c 0} "-c: '0' is not a whole number from 1 to"
        {-n 1e6} "-n: '1e6' is not a whole number from 1 up"
        {-r 1000000000001} "from 0 to 1000000000000"
        {--duration inf} "'inf' is not a number"
        -P "-P takes <depth>"
        --csv=yes "--csv takes no argument"
        --nope "there is no flag --nope"
        -x "-x takes a command"
        --sequential "--sequential takes -r"
        {-t set -d 100000 -P 1000000} "would take over 4 GiB"
        --cluster "cluster support disabled"
    } {
        expect [benchmark 1 -p [$server port] {*}$flags] contains $message
    }
    expect [$client call DBSIZE] is 0
}

test "a link named redis-benchmark is the benchmark, and its help has each flag once" {
    set link [scratch_folder]/redis-benchmark
    file link $link [file normalize $::harness::program]
    expect [exec $link --version] matches "shrike-benchmark 8.8.0 *"
    set help [exec $link --help]
    expect [benchmark 0 -h] is $help\n
    set flags [regexp -all -inline -line {^  -[-\w]+} $help]
    expect [lsort $flags] is [lsort -unique $flags]
    expect $help contains "\n  --dbnum <database> "
    foreach line [split $help \n] { expect [string length $line] <= 100 }
}

test "--cluster loads every primary, in all its slots" {
    set nodes [new_cluster 3]
    set port [[lindex $nodes 1] port]
    set report [benchmark 0 -p $port --cluster -c 6 -n 300 -P 2 -r 100]
    expect $report matches "Cluster has 3 master nodes:*cluster mode: yes (3 masters)*threads: 3*XADD*"
    foreach node $nodes {
        expect $report contains "[$node id] 127.0.0.1:[$node port]\n"
        expect [$node call INFO errorstats] lacks MOVED
        $node call FLUSHALL
    }

    # The first pipeline of each connection is enough to reach any slot of its node.
    set report [benchmark 0 -p $port --cluster --threads 1 -c 3 -n 16386 -P 5462 -r 5462 --sequential \
        SET {k{tag}__rand_int__} v]
    expect [completed $report] is 16386
    foreach node $nodes {
        lassign [split [$node view [$node id] slots] -] first last
        set counts [$node call CLUSTER SLOT-STATS SLOTSRANGE $first $last]
        expect [lsearch -all -inline -index {1 1} $counts 0] is ""
    }

    expect [benchmark 1 -p $port --cluster -c 2] contains "at least the number of primaries, which is 3"
    expect [benchmark 1 -p $port --cluster --threads 1 GET k] matches "*MOVED *. Put {tag} in*"
    expect [benchmark 1 -p $port GET foo] matches "*MOVED *. Use --cluster\n"
}

test "--cluster keeps away from a slot that is moving" {
    lassign [new_cluster 2] source destination
    $destination call CLUSTER SETSLOT 0 IMPORTING [$source id]
    $source call CLUSTER SETSLOT 0 MIGRATING [$destination id]
    set report [benchmark 0 -p [$source port] --cluster --threads 1 -c 2 -n 100 INCR {n{tag}}]
    expect [completed $report] is 99
    expect $report contains "redirected, and so not counted: 1\n"
    expect [expr {[calls_of $source incr] + [calls_of $destination incr]}] is 99
}

test "make bench's script measures every figure, and leaves nothing behind" {
    if {![file exists /proc/self/smaps_rollup]} { skip "it needs Linux" }
    set folder [scratch_folder]
    set script [list [project_file utils/bench] --quick --folder $folder]
    set table [exec {*}$script $::harness::program]
    expect [regexp -all -line {^[a-z0-9-]+ +(CPU ns|ms|extra \w+) +-?\d+\.\d$} $table] is 9

    set table [exec {*}$script --only get-64 --rounds 2 $::harness::program $::harness::program]
    lassign [lindex [split $table \n] end] name - - own other ratio
    expect $name is get-64
    expect [expr {abs($other / $own - $ratio)}] < [expr {0.01 + $ratio / 100}]

    catch {exec {*}$script --only full-sync $::harness::program false} message
    expect $message contains "false did not start"
    expect [glob -nocomplain $folder/*] is ""
    expect [exec ps -eo args] lacks $folder/bench
}
