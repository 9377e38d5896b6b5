# The list commands, except for waiting, which blocking.tcl tests.

set not_integer "ERR value is not an integer or out of range"
set max 9223372036854775807
set min -9223372036854775808

# Runs `body` with the key l holding `all`: packed, in many chunks, and with long items.
proc in_each_shape {body} {
    foreach {count padding} {12 0 3000 10 40 300} {
        set all {}
        for {set i 0} {$i < $count} {incr i} { lappend all [string repeat x $padding]$i }
        call DEL l other
        call RPUSH l {*}$all
        eval $body
    }
}

proc contents {key} { call LRANGE $key 0 -1 }

test "pushes add each item in turn, and count the list" {
    in_each_shape {
        expect [call LPUSH l a b] is [expr {$count + 2}]
        expect [call RPUSH l c {}] is [expr {$count + 4}]
        expect [call LPUSHX l e f] is [expr {$count + 6}]
        expect [call RPUSHX l g h] is [expr {$count + 8}]
        expect [contents l] is [list f e b a {*}$all c {} g h]
        expect [call LLEN l] is [expr {$count + 8}]
    }
}

test "a missing key is an empty list, and only a push creates it" {
    foreach {command wire} {
        {LPUSHX l a} :0 {RPUSHX l a} :0 {LLEN l} :0 {LREM l 0 a} :0 {LINSERT l BEFORE a b} :0
        {LPOP l} $-1 {RPOP l} $-1 {LINDEX l junk} $-1 {LPOS l a} $-1 {RPOPLPUSH l l} $-1
        {LMOVE l m LEFT LEFT} $-1 {LPOP l 2} *-1 {RPOP l 0} *-1 {LMPOP 1 l LEFT} *-1
        {LRANGE l 0 -1} *0 {LPOS l a COUNT 0} *0 {LTRIM l 0 1} +OK
    } {
        call {*}$command
        expect [client wire] is $wire\r\n
    }
    expect [refusal LSET l 0 a] is "ERR no such key"
    expect [call DBSIZE] is 0
}

test "RESP3 has one null" {
    set modern [connect -resp 3]
    foreach command {{LPOP l} {LPOP l 2} {LMPOP 1 l LEFT} {LPOS l a} {BLPOP l 0.001}} {
        $modern call {*}$command
        expect [$modern wire] is _\r\n
    }
}

test "another type is refused, and nothing changes" {
    call SET s text
    call RPUSH l a
    foreach command {
        {LPUSH s a} {RPUSH s a} {LPUSHX s a} {RPUSHX s a} {LPOP s} {RPOP s 0} {LLEN s} {LINDEX s 0}
        {LSET s 0 a} {LRANGE s 0 1} {LTRIM s 0 1} {LPOS s a} {LREM s 0 a} {LINSERT s AFTER a b}
        {LMOVE s l LEFT LEFT} {LMOVE l s LEFT LEFT} {RPOPLPUSH l s} {LMPOP 3 none s l LEFT}
        {BLPOP none s l 0} {BRPOP s 0} {BLMOVE l s LEFT LEFT 0} {BRPOPLPUSH s l 0}
        {BLMPOP 0 1 s LEFT} {GET l}
    } {
        expect [refusal {*}$command] matches WRONGTYPE*
    }
    expect [call GET s] is text
    expect [contents l] is a
}

test "LPOP and RPOP give items in the order in which they take them" {
    in_each_shape {
        set third [expr {$count / 3}]
        expect [call LPOP l] is [lindex $all 0]
        expect [call RPOP l] is [lindex $all end]
        expect [call LPOP l 0] is {}
        expect [call LPOP l $third] is [lrange $all 1 $third]
        expect [call RPOP l $third] is [lreverse [lrange $all end-$third end-1]]
        expect [call RPOP l $::max] is [lreverse [lrange $all $third+1 end-[incr third]]]
        expect [call EXISTS l] is 0
    }
}

test "bad arguments are refused, and nothing changes" {
    set unnegatable "ERR value is out of range, value must between -$::max and $::max"
    set negative "ERR value is out of range, must be positive"
    set syntax "ERR syntax error"
    call RPUSH l a b
    foreach {command error} [list \
        {LPOP l -1} $negative {RPOP l x} $negative \
        {LPOP l 1 1} "ERR wrong number of arguments for 'lpop' command" \
        {LINDEX l 1.0} $::not_integer {LSET l x a} $::not_integer {LRANGE l 0 x} $::not_integer \
        {LTRIM l 9223372036854775808 0} $::not_integer {LREM l x a} $::not_integer \
        "LREM l $::min a" $unnegatable "LPOS l a RANK $::min" $unnegatable \
        {LPOS l a RANK 0} "ERR RANK can't be zero: *" {LPOS l a RANK} $syntax \
        {LPOS l a COUNT -1} "ERR COUNT can't be negative" {LPOS l a NEAR 1} $syntax \
        {LPOS l a MAXLEN -1} "ERR MAXLEN can't be negative" \
        {LINSERT l NEAR a b} $syntax {LMOVE l m UP LEFT} $syntax {LMOVE l m LEFT UP} $syntax \
        {LMPOP 0 l LEFT} "ERR numkeys should be greater than 0" \
        {LMPOP 2 l LEFT} $syntax "LMPOP $::max l LEFT" $syntax {LMPOP 1 l UP} $syntax \
        {LMPOP 1 l LEFT COUNT} $syntax {LMPOP 1 l LEFT COUNT 1 COUNT 1} $syntax \
        {LMPOP 1 l LEFT COUNT 0} "ERR count should be greater than 0"] {
        expect [refusal {*}$command] matches $error
    }
    expect [contents l] is {a b}
}

test "LINDEX and LSET count from either end" {
    in_each_shape {
        foreach index [list 0 1 [expr {$count / 2}] [expr {$count - 1}]] {
            foreach item [list {} short [string repeat y 254] [string repeat z 255]] {
                expect [call LINDEX l [expr {$index - $count}]] is [lindex $all $index]
                expect [call LSET l $index $item] is OK
                lset all $index $item
            }
        }
        foreach index [list $count [expr {-$count - 1}] $::max $::min] {
            expect [call LINDEX l $index] is (nil)
        }
        foreach index [list $count [expr {-$count - 1}] 2147483647] {
            expect [refusal LSET l $index a] is "ERR index out of range"
        }
        expect [contents l] is $all
    }
}

test "LSET does not cut its index to 32 bits" {
    if {![string match *server_name:shrike* [call INFO server]]} { skip "Redis does" }
    call RPUSH l a
    foreach index [list 4294967296 $::max $::min] {
        expect [refusal LSET l $index b] is "ERR index out of range"
    }
}

test "LTRIM keeps what LRANGE reads" {
    foreach {first last from to} [list \
        0 -1 0 end  2 5 2 5  -3 -1 end-2 end  3 -4 3 end-3  $::min $::max 0 end  0 0 0 0 \
        5 2 1 0  -1 -2 1 0  $::max $::max 1 0  0 $::min 1 0  0 -5000 1 0] {
        in_each_shape [format {
            set kept [lrange $all %3$s %4$s]
            expect [call LRANGE l %1$s %2$s] is $kept
            expect [call LTRIM l %1$s %2$s] is OK
            expect [contents l] is $kept
            expect [call EXISTS l] is [expr {[llength $kept] > 0}]
        } $first $last $from $to]
    }
}

test "LINSERT goes by the first pivot" {
    in_each_shape {
        set pivot [lindex $all 7]
        call RPUSH l $pivot
        expect [call LINSERT l BEFORE $pivot a] is [expr {$count + 2}]
        call LINSERT l after $pivot b
        call LINSERT l BEFORE [lindex $all 0] c
        expect [call LINSERT l AFTER absent d] is -1
        expect [contents l] is [list c {*}[lreplace $all 7 7 a $pivot b] $pivot]
    }
}

test "LPOS finds matches from either end, within its limits" {
    in_each_shape {
        set item [lindex $all 2]
        set far [expr {$count - 2}]
        call LSET l 5 $item
        call LSET l $far $item
        expect [call LPOS l $item] is 2
        expect [call LPOS l $item RANK 3] is $far
        expect [call LPOS l $item RANK -2] is 5
        expect [call LPOS l $item RANK $::max] is (nil)
        expect [call LPOS l $item COUNT 0] is [list 2 5 $far]
        expect [call LPOS l $item COUNT 2 RANK -1] is [list $far 5]
        expect [call LPOS l $item COUNT $::max RANK 2 MAXLEN 0] is [list 5 $far]
        expect [call LPOS l $item COUNT 0 MAXLEN 5] is 2
        expect [call LPOS l $item RANK -1 MAXLEN 1] is (nil)
        expect [call LPOS l $item RANK -1 MAXLEN 2] is $far
    }
}

test "LREM removes from the head, from the tail or everywhere" {
    in_each_shape {
        set item [lindex $all 3]
        call LPUSH l $item $item
        call RPUSH l $item last $item
        expect [call LREM l 1 $item] is 1
        expect [call LREM l -2 $item] is 2
        expect [contents l] is [list $item {*}$all last]
        expect [call LREM l 0 $item] is 2
        expect [call LREM l $::max $item] is 0
        expect [contents l] is [list {*}[lreplace $all 3 3] last]
    }
    call RPUSH same {*}[lrepeat 2000 a]
    expect [call LREM same -$::max a] is 2000
    expect [call EXISTS same] is 0
}

test "items are bytes, and numbers are not equal by value" {
    set items [list 1 01 1.0 -0 0 a\0b a\0c \xff\r\n {}]
    call RPUSH l {*}$items
    expect [contents l] is $items
    expect [lmap item $items {call LPOS l $item COUNT 0}] is {0 1 2 3 4 5 6 7 8}
}

test "LMOVE goes between any two ends" {
    in_each_shape {
        expect [call LMOVE l other LEFT LEFT] is [lindex $all 0]
        call LMOVE l other LEFT RIGHT
        call LMOVE l other right right
        expect [call RPOPLPUSH l other] is [lindex $all end-1]
        expect [contents other] is [lmap index {end-1 0 1 end} {lindex $all $index}]
        expect [contents l] is [lrange $all 2 end-2]
    }
}

test "LMOVE within a list rotates it, and keeps the key" {
    in_each_shape {
        call LMOVE l l LEFT LEFT
        call LMOVE l l RIGHT RIGHT
        call LMOVE l l LEFT RIGHT
        expect [contents l] is [list {*}[lrange $all 1 end] [lindex $all 0]]
        call RPOPLPUSH l l
        expect [contents l] is $all
        call LTRIM l 0 0
        call EXPIRE l 1000
        expect [call RPOPLPUSH l l] is [lindex $all 0]
        expect [call TTL l] > 0
    }
}

test "LMPOP takes from the first list only" {
    call RPUSH b 1 2 3
    call RPUSH c 4
    call SET s text
    expect [call LMPOP 4 a b b s LEFT] is {b 1}
    expect [call LMPOP 2 b c RIGHT COUNT $::max] is {b {3 2}}
    expect [call BLMPOP 0 2 b c LEFT COUNT 2] is {c 4}
    expect [call KEYS *] is s
}

test "a list keeps its deadline as it grows, and loses it with its last item" {
    call RPUSH l a
    call EXPIRE l 1000
    set huge [string repeat h 2000000]
    call RPUSH l {*}[lrepeat 1000 b] $huge
    expect [call TTL l] > 0
    expect [expr {[call RPOP l] eq $huge}] is 1
    call LPOP l 1001
    call RPUSH l a
    expect [call TTL l] is -1
}

test "a copy of a list goes its own way" {
    in_each_shape {
        call COPY l other
        call LSET l 3 changed
        call DEL l
        expect [contents other] is $all
    }
}

test "OBJECT ENCODING follows list-max-listpack-size" {
    call RPUSH small {*}[lrepeat 300 item]
    call RPUSH big {*}[lrepeat 3000 item]
    configure list-max-listpack-size 4
    call RPUSH five 1 2 3 4 5
    expect [call OBJECT ENCODING five] is quicklist
    configure list-max-listpack-size -2
    expect [call OBJECT ENCODING small] is listpack
    expect [call OBJECT ENCODING big] is quicklist
    expect [call TYPE big] is list
}

test "each change has its events, in order" {
    configure notify-keyspace-events Elg
    set listener [connect]
    $listener call PSUBSCRIBE __keyevent@*
    foreach {command events} {
        {RPUSH l a b c d} rpush {LPUSHX l e} lpush {LPOP l 0} {} {LSET l 0 f} lset {LREM l 0 z} {}
        {LINSERT l AFTER z y} {} {LINSERT l AFTER a g} linsert {LREM l 0 g} lrem
        {LTRIM l 0 -1} ltrim {LMOVE l m LEFT RIGHT} {rpush lpop} {RPOPLPUSH m l} {lpush rpop del}
        {BLPOP l 0} lpop {LMPOP 1 l RIGHT COUNT 9} {rpop del} {LPUSH l a} lpush
    } {
        call {*}$command
        foreach event $events { expect [lindex [$listener read] 2] matches *:$event }
    }
}
