# SCAN and KEYS, on keyspaces that stand still and on ones that change meanwhile.

source [project_file tests/harness/load.tcl]

proc missing {wanted found} {
    foreach key $found { set seen($key) {} }
    lmap key $wanted { if {[info exists seen($key)]} continue; set key }
}

# ---- SCAN

test "SCAN of an empty database ends at once" {
    expect [call SCAN 0] is {0 {}}
    expect [client wire] is "*2\r\n\$1\r\n0\r\n*0\r\n"
}

test "SCAN gives each key of a still database once, at any size and COUNT" {
    foreach size {1 10 11 100 1024 1025 5000} {
        set keys [names k $size]
        fill client $keys
        foreach options {{} {COUNT 1} {COUNT 333} {COUNT 9223372036854775807}} {
            expect [scan_all client $options] has_items $keys
        }
    }
}

test "COUNT sets the size of a batch, roughly" {
    fill client [names k 10000]
    expect [llength [lindex [call SCAN 0] 1]] between 1 100
    expect [llength [lindex [call SCAN 0 COUNT 2000] 1]] between 1500 2500
}

test "MATCH and TYPE filter, and the last of a repeated option counts" {
    fill client [list {*}[names a 100] {*}[names b 100] "" "\0\xff"]
    expect [scan_all client {MATCH a?}] has_items [names a 10]
    expect [scan_all client {match a* count 7 MATCH b* type STRING}] has_items [names b 100]
    expect [scan_all client [list MATCH "\0*"]] is [list "\0\xff"]
    expect [scan_all client {MATCH {}}] is {{}}
    expect [scan_all client {TYPE list}] is {}
}

test "SCAN refuses a bad cursor or option" {
    foreach cursor {x 1x 1.5 -1 18446744073709551616} {
        expect [refusal SCAN $cursor] is "ERR invalid cursor"
    }
    foreach options {COUNT {COUNT 0} {COUNT -1} MATCH TYPE {LIMIT 1} {COUNT 1 extra}} {
        expect [refusal SCAN 0 {*}$options] is "ERR syntax error"
    }
    expect [refusal SCAN 0 COUNT x] is "ERR value is not an integer or out of range"
    expect [refusal SCAN 0 NOVALUES] is "ERR NOVALUES option can only be used in HSCAN"
}

test "SCAN takes a cursor that it never gave" {
    set keys [names k 3000]
    fill client $keys
    foreach cursor {1 65535 65536 4294967296 9007199254740993 18446744073709551615} {
        lassign [call SCAN $cursor] next batch
        expect $next < [expr {2**53}]
        expect [missing $batch $keys] is {}
    }
}

test "SCAN misses nothing while the table grows" {
    set keys [names k 2000]
    fill client $keys
    set waves [groups [names extra 40000] 1000]
    set found [scan_all client {COUNT 50} {
        set waves [lassign $waves wave]
        fill client $wave
    }]
    expect $waves is {}
    expect [missing $keys $found] is {}
}

test "SCAN misses nothing while the table shrinks" {
    set keys [names k 500]
    set extra [names extra 40000]
    fill client [concat $keys $extra]
    set waves [groups $extra 2000]
    set found [scan_all client {COUNT 50} {
        set waves [lassign $waves wave]
        if {$wave ne ""} { call DEL {*}$wave }
    }]
    expect $waves is {}
    expect [missing $keys $found] is {}
}

test "a SCAN that moves what it finds moves everything" {
    set keys [names k 20000]
    fill client $keys
    scan_all client {COUNT 500} { client pipeline [lmap key $batch {list MOVE $key 1}] }
    expect [call DBSIZE] is 0
    call SELECT 1
    expect [call EXISTS {*}$keys] is 20000
    expect [scan_all client {COUNT 500}] has_items $keys
}

# ---- KEYS

test "KEYS matches patterns in the selected database" {
    fill client {hat hot heat h*t {} other}
    foreach {pattern keys} {
        * {hat hot heat h*t {} other}  h?t {hat hot h*t}  {h[a-e]*} {hat heat}  {h[^a]t} {hot h*t}
        {h\*t} h*t  hat hat  HAT {}  {} {{}}
    } {
        expect [call KEYS $pattern] has_items $keys
    }
    call SELECT 1
    expect [call KEYS *] is {}
}

test "SCAN and KEYS leave out a key that is past its deadline" {
    set client [[new_server -options {--hz 1}] connect]
    $client call SET stays v
    $client call SET goes v PX 1
    after 3
    expect [$client call KEYS *] is stays
    expect [scan_all $client] is stays
}

test "SCAN and KEYS refuse a pattern that is too complex" {
    set pattern *[string repeat ? 300]a*
    expect [refusal KEYS $pattern] is "ERR pattern is too complex"
    expect [refusal SCAN 0 MATCH $pattern] is "ERR pattern is too complex"
}

set wanted [names k 1000]
set padding [names padding 60000]

# Sets `server`, `lister` and `other`, and gives the server enough keys to make KEYS take slices.
# With save rules, FLUSHALL would wait for the dump, and KEYS end meanwhile.
proc start {} {
    upvar 1 server server lister lister other other
    set server [new_server -options {--save "" --appendonly yes}]
    set lister [$server connect]
    set other [$server connect]
    fill $other [concat $::wanted $::padding]
}

# Has `lister` send `request`, and `other` begin on `commands` while that is under way. Returns the
# replies to the commands.
proc during {request commands} {
    upvar 1 server server lister lister other other
    at_once $server $lister $request $other [encode_all [list {INFO clients} {*}$commands]]
    expect [$other read] contains blocked_clients:1
    read_replies $other [llength $commands]
}

# The commands for each wanted key in turn, with % standing for it.
proc for_each_key {args} {
    concat {*}[lmap key $::wanted {string map [list % $key] $args}]
}

foreach {change commands} [list \
    "renamed"                [for_each_key {RENAME % %:new}] \
    "renamed and back"       [for_each_key {RENAME % %:new} {RENAME %:new %}] \
    "deleted and made again" [for_each_key {DEL %} {SET % again} {DEL %} {SET % again}] \
    "made and changed"       [for_each_key {SET %:new v} {APPEND % more} {PEXPIRE % 1}] \
    "deleted by thousands"   [lmap keys [groups [concat $wanted [lrange $padding 0 4999]] 1000] {
        list DEL {*}$keys
    }] \
    "flushed"                [list FLUSHALL {*}[for_each_key {SET %:new v}]] \
    "swapped"                [list {SWAPDB 0 1} {SELECT 1} {*}[for_each_key {MOVE % 0}]] \
] {
    test "KEYS gives the keys of one instant while they are $change" {
        start
        expect [during "KEYS k*\r\n" $commands] lacks (error)
        expect [$lister read] has_items $wanted
    }
}

test "commands behind KEYS wait for it, even past the end of input" {
    start
    during "KEYS k999\r\nDEL k999\r\nKEYS k999\r\nPING\r\n" {}
    $lister close_output
    expect [$lister rest] is "*1\r\n\$4\r\nk999\r\n:1\r\n*0\r\n+PONG\r\n"
}

test "several clients may run KEYS at once" {
    start
    set listers [lmap _ {1 2 3 4} {$server connect}]
    foreach client $listers { $client send KEYS k* }
    foreach client $listers { expect [$client read] has_items $wanted }
}

test "KEYS lets go of a flushed database when its client is killed or leaves" {
    start
    set id [$lister call CLIENT ID]
    expect [during "KEYS *\r\n" [list {FLUSHALL ASYNC} [list CLIENT KILL ID $id]]] is {OK 1}
    expect [$lister rest] is ""

    fill $other $padding
    set lister [$server connect]
    during "KEYS *\r\n" {{FLUSHALL ASYNC}}
    $lister close
    wait_until {[$other info used_memory_dataset] == 0 && [$other info connected_clients] == 1}
    expect [$other info blocked_clients] is 0
}

test "FLUSHALL makes room under maxmemory, though KEYS still holds the old keys" {
    start
    limit_to_present $other
    expect [during "KEYS k*\r\n" {FLUSHALL {SET k v}}] is {OK OK}
}

test "the server may be shut down during KEYS" {
    start
    at_once $server $lister "KEYS *\r\n" $other "SHUTDOWN\r\n"
    expect [$server wait_for_exit] is 0
}
