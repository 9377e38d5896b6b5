# Consumer groups: reading, acknowledging, releasing and claiming entries, and XINFO.

# Makes the stream s of that many entries, with a group g that has read none.
proc prepare {count} {
    for {set i 1} {$i <= $count} {incr i} { lappend commands [list XADD s $i n $i] }
    client pipeline $commands
    call XGROUP CREATE s g 0
}
proc ids {entries} { lmap entry $entries {lindex $entry 0} }
proc take {consumer args} { lindex [call XREADGROUP GROUP g $consumer {*}$args STREAMS s >] 0 1 }
proc group_fact {name} { dict get [lindex [call XINFO GROUPS s] 0] $name }

# The id, owner and count of deliveries of each pending entry.
proc pending {} { concat {*}[lmap row [call XPENDING s g - + 1000] {lreplace $row 2 2}] }

proc start_waiting {consumer args} {
    set count [info_field blocked_clients]
    set reader [connect]
    $reader send XREADGROUP GROUP g $consumer BLOCK 0 {*}$args STREAMS s >
    wait_until {[info_field blocked_clients] > $count}
    return $reader
}

test "XGROUP makes, moves and removes groups and consumers" {
    expect [refusal XGROUP CREATE s g 0] matches "ERR The XGROUP subcommand requires the key to exist*"
    expect [refusal XGROUP CREATE s g x MKSTREAM] matches "ERR Invalid stream ID *"
    expect [call EXISTS s] is 0
    call XGROUP CREATE s h $ MKSTREAM
    prepare 3
    expect [refusal XGROUP CREATE s g 0] matches "BUSYGROUP *"
    expect [call XGROUP CREATECONSUMER s g ann] is 1
    expect [call XGROUP CREATECONSUMER s g ann] is 0
    call XGROUP SETID s g 1 ENTRIESREAD 1
    expect [ids [take ann COUNT 1]] is 2-0
    take bob
    expect [call XGROUP DELCONSUMER s g ann] is 1
    expect [pending] is {3-0 bob 1}
    expect [call XGROUP DELCONSUMER s g bob] is 1
    expect [pending] is {}
    expect [ids [call XRANGE s - +]] is {1-0 2-0 3-0}
    expect [call XGROUP DESTROY s g] is 1
    expect [call XGROUP DESTROY s g] is 0
    expect [refusal XGROUP SETID s g 0] is "NOGROUP No such consumer group 'g' for key name 's'"
}

test "a group's entries are handed out once, and pending until acknowledged" {
    prepare 5
    expect [take ann COUNT 2] is {{1-0 {n 1}} {2-0 {n 2}}}
    expect [ids [take bob COUNT 1 NOACK]] is 3-0
    expect [ids [take bob]] is {4-0 5-0}
    expect [call XREADGROUP GROUP g bob STREAMS s >] is (nil)
    expect [call XPENDING s g] is {4 1-0 5-0 {{ann 2} {bob 2}}}
    expect [ids [call XPENDING s g (1-0 + 2]] is {2-0 4-0}
    expect [ids [call XPENDING s g - + 9 bob]] is {4-0 5-0}
    expect [call XPENDING s g IDLE 3600000 - + 9] is {}
    expect [refusal XACK s g 1 x] matches "ERR Invalid stream ID *"
    expect [call XACK s g 1 1 3 5] is 2
    expect [call XACK s nobody 2] is 0
    expect [pending] is {2-0 ann 1 4-0 bob 1}
    call XGROUP SETID s g 3
    take ann COUNT 1
    expect [pending] is {2-0 ann 1 4-0 ann 1}
}

test "a consumer reads its own history, deleted entries included" {
    prepare 3
    take ann
    call XDEL s 2
    expect [call XREADGROUP GROUP g ann STREAMS s 1] is {{s {{2-0 (nil)} {3-0 {n 3}}}}}
    expect [call XREADGROUP GROUP g bob STREAMS s 0] is {{s {}}}
    expect [pending] is {1-0 ann 1 2-0 ann 1 3-0 ann 2}
}

test "XREADGROUP checks all keys before it reads any, and may name one twice" {
    prepare 1
    expect [refusal XREADGROUP GROUP g ann STREAMS s t > >] matches "NOGROUP No such key 't' *"
    expect [refusal XREADGROUP GROUP g ann STREAMS s s > $] matches {ERR The $ ID is meaningless *}
    expect [group_fact consumers] is 0
    expect [call XREADGROUP GROUP g ann STREAMS s s > >] is {{s {{1-0 {n 1}}}}}
}

test "waiting consumers are served in turn, and told when their group is lost" {
    call XGROUP CREATE s g $ MKSTREAM
    set readers [lmap name {ann bob eve} {start_waiting $name}]
    call XADD s 1 n 1
    call XADD s 2 n 2
    call XGROUP DESTROY s g
    expect [[lindex $readers 0] read] is {{s {{1-0 {n 1}}}}}
    expect [[lindex $readers 1] read] is {{s {{2-0 {n 2}}}}}
    expect [[lindex $readers 2] read] matches "(error) NOGROUP *"
    foreach {loss error} {{DEL s} NOGROUP FLUSHALL NOGROUP {SET s text} WRONGTYPE} {
        call XGROUP CREATE s g $ MKSTREAM
        set reader [start_waiting ann]
        call {*}$loss
        expect [$reader read] matches "(error) $error *"
    }
}

test "XCLAIM takes idle entries, and drops those that were deleted" {
    prepare 5
    take ann COUNT 4
    call XDEL s 4
    expect [call XCLAIM s g bob 3600000 1] is {}
    expect [call XCLAIM s g bob 0 1 4 5 IDLE 7200000] is {{1-0 {n 1}}}
    expect [call XCLAIM s g eve 3600000 1 2 JUSTID] is 1-0
    expect [call XCLAIM s g bob 0 2 5 9 FORCE RETRYCOUNT 7 TIME 1 LASTID 5 JUSTID] is {2-0 5-0}
    expect [pending] is {1-0 eve 2 2-0 bob 7 3-0 ann 1 5-0 bob 7}
    expect [ids [call XPENDING s g IDLE 3600000 - + 9]] is {2-0 5-0}
    expect [group_fact last-delivered-id] is 5-0
    expect [refusal XCLAIM s g bob 0 3 SOON] is "ERR Unrecognized XCLAIM option 'SOON'"
}

test "XAUTOCLAIM goes on from a cursor, and looks at ten entries for each that it may take" {
    prepare 30
    take ann
    call XDEL s 2
    expect [call XAUTOCLAIM s g bob 0 - COUNT 2] is {3-0 {{1-0 {n 1}}} 2-0}
    expect [call XAUTOCLAIM s g bob 3600000 3 COUNT 2] is {23-0 {} {}}
    expect [call XAUTOCLAIM s g bob 0 (28 JUSTID] is {0-0 {29-0 30-0} {}}
    expect [call XPENDING s g] is {29 1-0 30-0 {{ann 26} {bob 3}}}
    expect [refusal XAUTOCLAIM s g bob 0 - COUNT 0] is "ERR COUNT must be > 0"
}

test "XNACK releases entries, which any consumer can then claim first" {
    prepare 6
    take ann COUNT 5
    expect [call XNACK s g SILENT IDS 2 3 6] is 1
    call XNACK s g FATAL IDS 1 1
    call XNACK s g FAIL IDS 1 2
    expect [call XNACK s g FAIL IDS 2 6 7 FORCE RETRYCOUNT 4] is 1
    set most 9223372036854775807
    expect [pending] is "1-0 {} $most 2-0 {} 1 3-0 {} 0 4-0 ann 1 5-0 ann 1 6-0 {} 4"
    expect [call XPENDING s g - + 1] is "{1-0 {} -1 $most}"
    expect [ids [take bob CLAIM 3600000 COUNT 3]] is {3-0 1-0 2-0}
    expect [lrange [pending] 0 8] is "1-0 bob $most 2-0 bob 2 3-0 bob 1"
    expect [refusal XNACK s g LATER IDS 1 1] is "ERR mode must be SILENT, FAIL, or FATAL"
    expect [refusal XNACK s g FAIL IDS 2 1] is "ERR number of IDs doesn't match numids"
}

test "CLAIM gives the longest idle first, then what is new" {
    prepare 4
    take ann COUNT 3
    call XCLAIM s g ann 0 1 IDLE 4000000
    call XCLAIM s g ann 0 3 IDLE 5000000 RETRYCOUNT 9
    lassign [take bob CLAIM 3600000] first second new
    expect [lreplace $first 2 2] is {3-0 {n 3} 9}
    expect [lindex $first 2] between 5000000 5100000
    expect [lindex $second 0] is 1-0
    expect $new is {4-0 {n 4} 0 0}
    expect [pending] is {1-0 bob 3 2-0 ann 1 3-0 bob 10 4-0 bob 1}
}

test "a waiting CLAIM wakes when an entry is released, or has lain long enough" {
    prepare 1
    take ann
    expect [ids [take bob CLAIM 50 BLOCK 0]] is 1-0
    set reader [start_waiting eve CLAIM 3600000]
    call XNACK s g FAIL IDS 1 1
    expect [ids [lindex [$reader read] 0 1]] is 1-0
}

test "deletion keeps, removes or respects the groups' references" {
    prepare 9
    call XGROUP CREATE s h 0
    take ann
    call XREADGROUP GROUP h ann COUNT 5 STREAMS s >
    call XACK s h 3 5
    expect [call XACKDEL s g ACKED IDS 5 2 3 6 3 99] is {2 1 2 -1 -1}
    expect [call XACKDEL s g DELREF IDS 1 1] is 1
    expect [call XDELEX s KEEPREF IDS 1 2] is 1
    expect [call XDELEX s ACKED IDS 1 4] is 2
    expect [ids [call XPENDING s h - + 9]] is {2-0 4-0}
    call XACK s g 5
    expect [call XTRIM s MAXLEN 0 ACKED] is 1
    expect [ids [call XRANGE s - +]] is {4-0 6-0 7-0 8-0 9-0}
    call XADD s DELREF MINID 9 10 n 10
    expect [pending] is {9-0 ann 1}
    expect [ids [call XPENDING s h - + 9]] is 2-0
}

test "lag is known unless a deletion lies ahead of the group" {
    prepare 5
    proc progress {} { list [group_fact entries-read] [group_fact lag] }
    expect [progress] is {(nil) 5}
    take ann COUNT 2
    expect [progress] is {2 3}
    call XDEL s 4
    expect [progress] is {2 (nil)}
    take ann
    expect [progress] is {5 0}
    foreach id {6 7 8} { call XADD s $id n $id }
    call XTRIM s MAXLEN 1
    expect [progress] is {5 1}
}

test "XINFO describes groups and consumers in the order of their names" {
    prepare 12
    take bob COUNT 11
    call XNACK s g FAIL IDS 1 1
    call XGROUP CREATECONSUMER s g ann
    lassign [call XINFO CONSUMERS s g] ann bob
    expect [dict remove $ann idle] is {name ann pending 0 inactive -1}
    expect [dict get $bob inactive] between 0 60000
    set full [call XINFO STREAM s FULL]
    expect [llength [dict get $full entries]] is 10
    expect [llength [dict get [call XINFO STREAM s FULL COUNT 0] entries]] is 12
    set group [lindex [dict get $full groups] 0]
    expect [dict remove $group pending consumers] is \
        {name g last-delivered-id 11-0 entries-read 11 lag 1 pel-count 11 nacked-count 1}
    expect [lindex [dict get $group pending] 0] is {1-0 {} 0 1}
    expect [dict get [lindex [dict get $group consumers] 1] pel-count] is 10
    expect [refusal XINFO GROUPS nothing] is "ERR no such key"
}

test "a copy and its original go separate ways" {
    prepare 300
    take ann COUNT 200
    call COPY s t
    set before [call XINFO STREAM t FULL COUNT 0]
    call XADD s 301 n 301
    call XACKDEL s g IDS 2 1 150
    take bob
    call XGROUP DELCONSUMER s g ann
    expect [call XINFO STREAM t FULL COUNT 0] is $before
    call XADD t 301 n other
    call DEL t
    expect [call XRANGE s 301 +] is {{301-0 {n 301}}}
}

test "MEMORY USAGE counts the names of consumers, producers and messages" {
    set long [string repeat x 100000]
    call XGROUP CREATE s g 0 MKSTREAM
    call XCFGSET s IDMP-MAXSIZE 2
    foreach {command names} [list \
        [list XGROUP CREATECONSUMER s g $long] 1 \
        [list XADD s IDMP $long 1$long * f v] 3 \
        [list XADD s IDMP $long 2$long * f v] 4 \
        [list XADD s IDMP $long 3$long * f v] 4 \
        [list XGROUP DELCONSUMER s g $long] 3 \
        {XCFGSET s IDMP-DURATION 1} 0 \
    ] {
        call {*}$command
        expect [expr {[call MEMORY USAGE s] / 100000}] is $names
    }
    call XADD s IDMP $long $long * f v
    wait_until {[call MEMORY USAGE s] < 100000}
}

test "bad options are refused, and change nothing" {
    prepare 1
    set before [call XINFO STREAM s FULL]
    foreach {command error} {
        {XADD s IDMP {} m * a b}                    {*IDMP requires a non-empty producer ID}
        {XSETID s 5 ENTRIESADDED}                   {ERR syntax error}
        {XCFGSET s}                                 {ERR At least one parameter must be specified}
        {XCFGSET s IDMP-MAXSIZE}                    {ERR syntax error}
        {XCFGSET s IDMP-MAXSIZE 1 IDMP-MAXSIZE 2}   {ERR IDMP-MAXSIZE specified multiple times}
        {XIDMPRECORD s p {} 1}                      {ERR idempotent ID must be non-empty}
        {XCLAIM s g ann 0 1 IDLE x}                 {ERR Invalid IDLE option argument for XCLAIM}
        {XAUTOCLAIM s g ann 0 0 COUNT}              {ERR syntax error}
        {XDELEX s ACKED DELREF IDS 1 1}             {ERR syntax error}
        {XREADGROUP GROUP g ann CLAIM -1 STREAMS s >} {ERR min-idle-time must be a positive integer}
        {XREADGROUP COUNT 1 NOACK STREAMS s >}      {ERR Missing GROUP option for XREADGROUP}
        {XREAD COUNT 1 BLOCK 1}                     {ERR syntax error}
        {XGROUP SETID s g 0 MKSTREAM}               {ERR unknown subcommand or wrong number *}
        {XINFO STREAM s ALL}                        {ERR unknown subcommand or wrong number *}
        {XINFO CONSUMERS s h}                       {NOGROUP No such consumer group 'h' *}
        {XNACK s g FAIL IDS 1 1 NOW}                {ERR Unrecognized XNACK option 'NOW'}
        {XNACK s g FAIL IDS 0 1}                    {ERR numids must be a positive integer}
        {XPENDING s g -}                            {ERR syntax error}
    } {
        expect [refusal {*}$command] matches $error
    }
    expect [call XINFO STREAM s FULL] is $before
}

# A pipeline's commands look ahead into their streams, unless they have met them lately.
test "a pipeline over many streams answers as single commands do" {
    configure stream-node-max-entries 40
    prepare 1500
    take ann COUNT 1200
    call XNACK s g FAIL IDS 1 700
    call XADD short 700 n 700
    call XGROUP CREATE empty g 0 MKSTREAM
    foreach template {
        {XLEN @}   {XADD @ 2000 n 1}   {XTRIM @ MAXLEN 3}   {XDEL @ 699}   {XRANGE @ - + COUNT 1}
        {XRANGE @ 715 + COUNT 2}   {XREVRANGE @ + - COUNT 1}   {XRANGE @ 1x +}   {XACK @ g 33}
        {XACK @ g 700}   {XACK @ g 1400}   {XACK @ h 1}   {XCLAIM @ g bob 0 1199}
        {XAUTOCLAIM @ g bob 0 - COUNT 2}   {XGROUP CREATECONSUMER @ g bob}
    } {
        foreach source {s short empty} {
            foreach copy {alone piped} { call COPY $source $copy[incr keys] }
            lappend commands [string map [list @ piped$keys] $template]
            client send {*}[string map [list @ alone[expr {$keys - 1}]] $template]
            lappend expected [regsub {alone\d+} [client read] piped$keys]
        }
    }
    expect [client pipeline $commands] is $expected
}

test "reading one stream over and over stops once the reply has been given up" {
    prepare 500
    take ann
    configure client-output-buffer-limit "normal 100kb 0 0"
    foreach command {XREAD {XREADGROUP GROUP g ann}} {
        set hits [info_field keyspace_hits]
        set greedy [connect]
        $greedy send {*}$command STREAMS {*}[lrepeat 1000 s] {*}[lrepeat 1000 0]
        expect [$greedy rest] is ""
        # Each key is looked up once to check it, and once more to read it.
        expect [expr {[info_field keyspace_hits] - $hits}] < 1100
    }
}
