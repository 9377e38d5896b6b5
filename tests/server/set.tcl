# Commands on the members of sets.

set wrong_type "WRONGTYPE Operation against a key holding the wrong kind of value"

proc members {prefix count} {
    set result {}
    for {set i 0} {$i < $count} {incr i} { lappend result $prefix$i }
    return $result
}

# Runs `body` with the key s holding `all`, once for each form.
proc in_each_form {body} {
    foreach {form prefix count} {intset {} 40 listpack m 40 hashtable m 3000} {
        set all [members $prefix $count]
        call DEL s
        call SADD s {*}$all
        expect [call OBJECT ENCODING s] is $form
        eval $body
    }
}

proc without {list unwanted} {
    foreach item $unwanted { set drop($item) 1 }
    lmap item $list { if {[info exists drop($item)]} continue; set item }
}

test "SADD and SREM count a repeated member once" {
    in_each_form {
        expect [call SADD s -7 -8 -7 -7 [lindex $all 0]] is 2
        expect [call SCARD s] is [expr {$count + 2}]
        expect [call SREM s -7 -7 -8 missing -8] is 2
        expect [call SMEMBERS s] has_items $all
    }
}

test "SISMEMBER and SMISMEMBER find exactly the members" {
    in_each_form {
        expect [call SISMEMBER s [lindex $all 5]] is 1
        expect [call SISMEMBER s 05] is 0
        expect [call SMISMEMBER s x [lindex $all end] {} -1] is {0 1 0 0}
        expect [call SMISMEMBER s {*}$all x] is [concat [lrepeat $count 1] 0]
    }
}

test "A set that loses its last member is gone, with its deadline" {
    in_each_form {
        call EXPIRE s 1000
        expect [call SREM s {*}$all extra] is $count
        expect [call EXISTS s] is 0
        call SADD s 1
        expect [call TTL s] is -1
    }
}

test "A missing key is an empty set, and stays missing" {
    expect [call SCARD s] is 0
    expect [call SMEMBERS s] is {}
    expect [call SMISMEMBER s a b] is {0 0}
    expect [call SREM s a] is 0
    foreach command {SPOP SRANDMEMBER} {
        expect [call $command s] is (nil)
        expect [call $command s 3] is {}
    }
    expect [call SRANDMEMBER s -3] is {}
    expect [call SSCAN s 0 junk] is {0 {}}
    expect [call DBSIZE] is 0
}

test "Integers come out sorted, whatever their width" {
    call SADD s 5 -3 32767 -32768
    call SADD s 32768 -2147483648
    call SADD s 9223372036854775807 -9223372036854775808 2147483648
    expect [call OBJECT ENCODING s] is intset
    expect [call SMEMBERS s] is [list -9223372036854775808 -2147483648 -32768 -3 5 32767 32768 \
                                     2147483648 9223372036854775807]
}

test "Text that only resembles an integer is a member of its own" {
    foreach text {01 +1 -0 " 1" 1.0 "" 9223372036854775808 1\0} {
        call DEL s
        call SADD s 0 1
        expect [call SREM s $text] is 0
        expect [call SADD s $text] is 1
        expect [call SMEMBERS s] is [list 0 1 $text]
    }
}

test "A small set of strings keeps the order of arrival" {
    call SADD s 5 3 pear 1 apple fig
    call SREM s apple
    expect [call SMEMBERS s] is {3 5 pear 1 fig}
}

test "A set changes its form at the limits, and keeps its deadline" {
    configure set-max-intset-entries 4 set-max-listpack-entries 3 set-max-listpack-value 5
    foreach {first more form} {
        {1 2 3} 4 intset       {1 2 3 4} 5 hashtable   {1 2} abcde listpack
        {1 2 3} a hashtable    1 abcdef hashtable      123456 a hashtable
        {a b} c listpack       {a b c} d hashtable     a abcdef hashtable
        a {b b b b} hashtable
    } {
        call DEL s
        call SADD s {*}$first
        call EXPIRE s 1000
        call SADD s {*}$more
        expect [call OBJECT ENCODING s] is $form
        expect [call SMEMBERS s] has_items [lsort -unique [concat $first $more]]
        expect [call TTL s] between 800 1000
    }
}

test "Members may be long and binary, in either form" {
    set all [list \0\xff\r\n [string repeat a 200] [string repeat b 9000] [string repeat c 300000]]
    foreach limit {64 1000000} {
        configure set-max-listpack-value $limit
        expect [call SADD s$limit {*}$all] is 4
        expect [call SREM s$limit [lindex $all 2]] is 1
        expect [call SMEMBERS s$limit] has_items [lreplace $all 2 2]
    }
}

test "SMOVE moves only what the source has" {
    in_each_form {
        set member [lindex $all 0]
        call DEL t
        expect [call SMOVE s t missing] is 0
        expect [call EXISTS t] is 0
        expect [call SMOVE s s $member] is 1
        expect [call SMOVE s s missing] is 0
        expect [call SMOVE s t $member] is 1
        expect [call SISMEMBER s $member] is 0
        call SADD s $member
        expect [call SMOVE t s $member] is 1
        expect [call EXISTS t] is 0
        expect [call SMEMBERS s] has_items $all
    }
}

test "SMOVE loses nothing to a destination of another type" {
    call SET text x
    call SADD s a
    expect [refusal SMOVE s text a] is $wrong_type
    expect [call SMEMBERS s] is a
    expect [call SMOVE missing text a] is 0
}

test "SPOP removes just what it returns" {
    in_each_form {
        set popped [list [call SPOP s]]
        foreach wanted [list 0 1 3 [expr {$count / 2}]] {
            set reply [call SPOP s $wanted]
            expect [llength $reply] is $wanted
            lappend popped {*}$reply
            expect [call SMEMBERS s] has_items [without $all $popped]
        }
        expect [concat $popped [call SPOP s 9223372036854775807]] has_items $all
        expect [call EXISTS s] is 0
    }
    call SADD s last
    expect [call SPOP s] is last
    expect [call EXISTS s] is 0
}

test "SRANDMEMBER gives distinct members, or with a negative count that many" {
    in_each_form {
        expect [call SISMEMBER s [call SRANDMEMBER s]] is 1
        foreach wanted [list 0 1 7 [expr {$count - 1}]] {
            set reply [call SRANDMEMBER s $wanted]
            expect [llength $reply] is $wanted
            expect [llength [without $all $reply]] is [expr {$count - $wanted}]
        }
        expect [call SRANDMEMBER s 9223372036854775807] has_items $all
        set reply [call SRANDMEMBER s -5000]
        expect [llength $reply] is 5000
        expect [without $reply $all] is {}
        expect [llength [lsort -unique $reply]] >= 40
    }
}

test "SPOP and SRANDMEMBER check their counts first" {
    call SET s x
    foreach count {-1 x 9223372036854775808} {
        expect [refusal SPOP s $count] is "ERR value is out of range, must be positive"
    }
    expect [refusal SRANDMEMBER s 1.5] is "ERR value is not an integer or out of range"
    expect [refusal SRANDMEMBER s -9223372036854775808] matches "ERR value is out of range, *"
    foreach command {SPOP SRANDMEMBER} { expect [refusal $command s x x] is "ERR syntax error" }
}

test "SSCAN finds every member that matches" {
    in_each_form {
        set found {}
        set cursor 0
        while 1 {
            lassign [call SSCAN s $cursor COUNT 25 MATCH *7] cursor page
            lappend found {*}$page
            if {$cursor == 0} break
        }
        expect [lsort -unique $found] has_items [lsearch -all -inline $all *7]
    }
    expect [refusal SSCAN s x] is "ERR invalid cursor"
    expect [refusal SSCAN s 0 COUNT 0] is "ERR syntax error"
    expect [refusal SSCAN s 0 NOVALUES] is "ERR NOVALUES option can only be used in HSCAN"
}

test "RESP3 gives members as a set, but samples as an array" {
    set three [connect -resp 3]
    call SADD s a b c
    foreach {request type} {
        {SMEMBERS s} set  {SMEMBERS none} set  {SPOP s 1} set  {SPOP none 1} set  {SPOP none} null
        {SRANDMEMBER s 1} array  {SRANDMEMBER s 9} array  {SPOP s 9} set
    } {
        $three call {*}$request
        expect [$three type] is $type
    }
}

test "Set commands refuse a key of another type" {
    call SET s x
    foreach request {
        {SADD s a} {SREM s a} {SCARD s} {SISMEMBER s a} {SMISMEMBER s a} {SMEMBERS s} {SPOP s}
        {SPOP s 0} {SRANDMEMBER s} {SRANDMEMBER s 0} {SSCAN s 0} {SMOVE s t a}
    } {
        expect [refusal {*}$request] is $wrong_type
    }
    expect [call GET s] is x
}

test "A copy of a set is independent of it" {
    in_each_form {
        call COPY s t REPLACE
        call SPOP s 10
        expect [call TYPE t] is set
        expect [call SMEMBERS t] has_items $all
    }
}

test "Only a real change to a set spoils a transaction" {
    call SADD s a
    call SADD other a
    foreach {request outcome} {
        {SADD s a} PONG  {SREM s b} PONG  {SPOP s 0} PONG  {SMOVE s s a} PONG
        {SMOVE other s a} PONG  {SADD s b} (nil)  {SPOP s} (nil)  {SPOP s 5} (nil)
    } {
        set watcher [connect]
        $watcher call WATCH s
        call {*}$request
        expect [lindex [$watcher pipeline {MULTI PING EXEC}] end] is $outcome
    }
}
