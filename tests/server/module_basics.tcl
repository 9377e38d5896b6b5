# Modules' strings and memory, and what they can ask of the server.

source [project_file tests/harness/module.tcl]
source [project_file tests/harness/cluster.tcl]
source [project_file tests/harness/load.tcl]

test "arguments of any length and number are terminated" {
    start_with_modules basics
    set words {}
    for {set len 300} {$len >= 0} {incr len -1} { lappend words [string repeat x $len] }
    foreach arguments [list $words [lreverse $words] [lrepeat 100 a] [list [string repeat y 100000]]] {
        expect [$client call basics.echo {*}$arguments] is $arguments
    }
}

test "strings convert to and from numbers and stream ids" {
    start_with_modules basics
    foreach {kind text result} {
        integer -9223372036854775808 -9223372036854775808  integer 9223372036854775808 (nil)
        integer +1 (nil)  integer 01 (nil)  integer {} (nil)
        unsigned 18446744073709551615 18446744073709551615  unsigned 18446744073709551616 (nil)
        unsigned -1 (nil)  unsigned +07 7  unsigned {} (nil)  unsigned 1x (nil)
        double 0.1 0.1  double 1e300 1e+300  double -inf -inf  double nan (nil)  double { 1} (nil)
        wide 1e30 1e+30  wide 2.5 2.5  wide -inf -inf  wide x (nil)
        plain 1e18 1000000000000000000  plain 2.50 2.5  plain inf inf
        id 5-6 5-6  id 5 5-0  id - 0-0  id + 18446744073709551615-18446744073709551615  id 5- (nil)
        printf a a-007
    } {
        expect "$kind $text [$client call basics.convert $kind $text]" is "$kind $text $result"
    }
    expect [lmap b {a a\0 b ""} { $client call basics.compare a $b }] is {0 -1 -1 1}
}

test "a string can be appended to, unless it is shared" {
    start_with_modules basics
    foreach whose {copy own} {
        foreach pieces [list {a b {} c} [lrepeat 200 abcdefg] {a b}] {
            expect [$client call basics.append $whose {*}$pieces] is [join $pieces ""]
        }
    }
    expect [$client call basics.shared a] is 1
}

test "a string that is retained or held outlasts its command" {
    start_with_modules basics
    $client call basics.keep one two three
    $client call basics.keep four [string repeat x 1000] six
    $client call basics.echo ONE TWO THREE FOUR
    expect [$client call basics.kept] is [list one two three four [string repeat x 1000] six]
}

test "automatic memory and the pool are freed with the command" {
    start_with_modules basics
    expect [$client call basics.litter 3] is 3
    set before [$client info used_memory]
    expect [$client call basics.litter 9000] is 27000000
    expect [$client call basics.allocate] is {0 0 0 1 1 1}
    expect [$client info used_memory] < [expr {$before + 100 * $::KIB}]
}

test "a module's memory counts as used, and against maxmemory" {
    start_with_modules basics
    expect [$client call basics.ratio] is 0
    set before [$client info used_memory]
    $client call CONFIG SET maxmemory [expr {$before + 10 * $::MIB}]
    expect [$client call basics.ratio] between 0.001 0.99
    expect [$client call basics.hoard [expr {20 * $::MIB}]] is 1
    expect [$client info used_memory] > [expr {$before + 19 * $::MIB}]
    expect [$client call basics.ratio] > 1
    expect [$client call basics.flags] contains "MAXMEMORY OOM OOM_WARNING"
    expect [$client refusal SET k v] matches OOM*
    expect [$client call basics.hoard 0] is 0
    expect [$client call SET k v] is OK
}

test "a module logs under its name, at a level" {
    start_with_modules basics
    $client pipeline {{basics.log warning one} {basics.log NOTICE two -} {basics.log debug three}
                      {basics.log odd four}}
    expect [$server log] matches "* # <basics> one!*\\* <module> two!*"
    expect [regexp {three|four} [$server log]] is 0
}

test "a failed assertion ends the server, and says where" {
    start_with_modules basics --crash-log-enabled no
    $client send basics.assert
    expect [$server wait_for_exit] is_not 0
    expect [$server log] matches "*basics.c:*argc == 0*"
}

test "clocks, chance, versions and latency samples" {
    start_with_modules basics --latency-monitor-threshold 10000
    set before [clock milliseconds]
    lassign [$client call basics.clocks] wall precise cached monotonic
    foreach time [list $wall $precise $cached] { expect $time between [expr {$before - 1000}] [clock milliseconds] }
    expect [lindex [$client call basics.clocks] 3] > $monotonic
    set drawn [$client call basics.draw]
    expect [regexp {^[0-9a-f]+$} [string range $drawn 0 299]] is 1
    expect [string range [$client call basics.draw] 580 end] is_not [string range $drawn 580 end]
    expect [$client call basics.versions] is [list [expr {0x080800}] 1 1 1]
    $client pipeline {{basics.latency slow 20000} {basics.latency fast 5} {MODULE UNLOAD basics}}
    expect [$client call LATENCY LATEST] matches {{slow * 20000 20000}}
}

test "context flags tell of the client and the server" {
    start_with_modules basics --enable-debug-command no
    expect [$client call basics.flags] has_items MASTER
    expect [$client call basics.flags at-load] has_items {MASTER SERVER_STARTUP}
    expect [[$server connect -resp 3] call basics.flags] has_items {MASTER RESP3}
    expect [lindex [$client pipeline {MULTI basics.flags EXEC}] 2 0] has_items {MASTER MULTI DENY_BLOCKING}
    expect [$client call EVAL {return redis.call('basics.flags')} 0] has_items {MASTER LUA DENY_BLOCKING}
    expect [lindex [$client pipeline {{WATCH k} {SET k v} basics.flags UNWATCH}] 2] contains MULTI_DIRTY
    expect [$client pipeline {basics.avoids {CLIENT PAUSE 100000 WRITE} basics.avoids {CLIENT UNPAUSE}}] is {0 OK 1 OK}
    $client call CONFIG SET save "1000 1000" maxmemory 1gb maxmemory-policy allkeys-lru
    expect [$client call basics.flags] has_items {MASTER RDB MAXMEMORY EVICT}

    set replica [[module_server basics --appendonly yes] connect]
    $replica call REPLICAOF 127.0.0.1 [free_port]
    expect [$replica call basics.flags] has_items {SLAVE READONLY AOF REPLICA_IS_STALE DEBUG_ENABLED}
    $client call CONFIG SET repl-diskless-sync-delay 0
    $replica call REPLICAOF 127.0.0.1 [$server port]
    wait_until {[$replica info master_link_status] eq "up"}
    expect [$replica call basics.flags] has_items {SLAVE READONLY AOF REPLICA_IS_ONLINE DEBUG_ENABLED}
    $replica call CONFIG SET appendonly no ;# or Redis will not stop while it rewrites its log
}

test "a module learns of the cluster's nodes and slots" {
    start_with_modules basics
    expect [$client call basics.nodes] is (nil)
    expect [$client call basics.ranges] is {{0 16383}}
    set node [new_node -options [module_options basics]]
    $node call CLUSTER ADDSLOTSRANGE 0 5 7 7 12000 16383
    expect [$node call basics.nodes] is [list [$node id] 1 [$node id] [list [$node port] 3 0]]
    expect [$node call basics.ranges] is {{0 5} {7 7} {12000 16383}}
    expect [$node call basics.slot foo] is {12182 12182 1}
    expect [$node call basics.slot bar] is {5061 5061 0}
    expect [$node call basics.flags] contains CLUSTER
}

test "a node takes no orders from a module before it has started" {
    shrike_only
    set node [new_node -options [module_options [list [list life one meet [free_port]]]]]
    expect [$node call CLUSTER INFO] contains cluster_known_nodes:1
}
