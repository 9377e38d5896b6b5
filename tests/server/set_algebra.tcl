# Intersections, unions and differences of sets.

set wrong_type "WRONGTYPE Operation against a key holding the wrong kind of value"
set operations {SINTER SUNION SDIFF}

proc numbers {first end {step 1}} {
    set result {}
    for {set i $first} {$i < $end} {incr i $step} { lappend result $i }
    return $result
}

proc model {operation first args} {
    foreach other $args {
        set has [dict create {*}[concat {*}[lmap item $other { list $item 1 }]]]
        if {$operation eq "SUNION"} {
            set first [lsort -unique [concat $first $other]]
        } else {
            set first [lmap item $first {
                if {[dict exists $has $item] != ($operation eq "SINTER")} continue
                set item
            }]
        }
    }
    return $first
}

test "Every pair of forms gives the right result, listed, stored and counted" {
    set sets [dict create none {} integers [numbers 0 300 2] wide {-70000 6 12 5000000000} \
                  strings [concat a b [numbers 0 100 3]] large [concat b c [numbers 50 2000]]]
    dict for {key members} $sets { if {$members ne ""} { call SADD $key {*}$members } }
    dict for {a a_members} $sets {
        dict for {b b_members} $sets {
            foreach operation $operations {
                set expected [model $operation $a_members $b_members]
                expect [call $operation $a $b] has_items $expected
                expect [call ${operation}STORE result $a $b] is [llength $expected]
                expect [call SMEMBERS result] has_items $expected
                expect [call EXISTS result] is [expr {$expected ne ""}]
            }
            expect [call SINTERCARD 2 $a $b] is [llength [model SINTER $a_members $b_members]]
        }
    }
}

test "Many sets may be combined" {
    set lists [list [concat shared [numbers 0 1000]]]
    foreach i [numbers 1 40] { lappend lists [list shared $i [expr {$i * 30}] own$i] }
    set keys [numbers 0 40]
    foreach key $keys members $lists { call SADD $key {*}$members }
    foreach operation $operations {
        set expected [model $operation {*}$lists]
        expect [call $operation {*}$keys] has_items $expected
        call ${operation}STORE result {*}$keys
        expect [call SMEMBERS result] has_items $expected
    }
}

test "Small sets of integers give sorted results" {
    call SADD a 9 -4 70000 2
    call SADD b 5000000000 2 3 -4
    expect [call SINTER a b] is {-4 2}
    expect [call SUNION a b] is {-4 2 3 9 70000 5000000000}
    expect [call SDIFF a b] is {9 70000}
}

test "A stored result of a few integers is sorted, whatever it came from" {
    call SADD a 9 x 7 3
    call SADD b x
    call SADD c 3 y 9 7
    foreach request {{SDIFFSTORE result a b} {SINTERSTORE result a c}} {
        call {*}$request
        expect [call OBJECT ENCODING result] is intset
        expect [call SMEMBERS result] is {3 7 9}
    }
}

test "An intersection is in the order of its smallest set" {
    call SADD a c b a x
    call SADD b b c a
    expect [call SINTER a b] is {b c a}
}

test "The destination may be one of the sources" {
    foreach size {5 1000} {
        foreach operation $operations {
            call DEL a b
            call SADD a x {*}[numbers 0 $size]
            call SADD b 1 y
            call ${operation}STORE a a b b
            expect [call SMEMBERS a] has_items [model $operation [concat x [numbers 0 $size]] {1 y}]
        }
    }
}

test "Storing replaces a key of any type and its deadline, and an empty result deletes it" {
    call SADD a x
    foreach operation $operations {
        call SET result text EX 1000
        expect [call ${operation}STORE result a] is 1
        expect [call TTL result] is -1
        call SET result text
        expect [call ${operation}STORE result none] is 0
        expect [call EXISTS result] is 0
    }
}

test "A source of another type is refused, even after a missing one" {
    call SET text x
    call SADD result kept
    foreach operation $operations {
        expect [refusal $operation none text] is $wrong_type
        expect [refusal ${operation}STORE result none text] is $wrong_type
    }
    expect [refusal SINTERCARD 2 none text] is $wrong_type
    expect [call SMEMBERS result] is kept
}

test "SINTERCARD stops at its last LIMIT, of which 0 is none" {
    call SADD a {*}[numbers 0 1000]
    call SADD b {*}[numbers 400 2000]
    foreach {limit count} {1 1  77 77  600 600  9223372036854775807 600  0 600} {
        expect [call SINTERCARD 2 a b LIMIT 5 limit $limit] is $count
    }
}

test "SINTERCARD checks its arguments" {
    foreach {arguments error} {
        {0 a} "numkeys should be greater than 0"
        {x a} "numkeys should be greater than 0"
        {9223372036854775807 a} "Number of keys can't be greater than number of args"
        {1 a b} "syntax error"
        {1 a LIMIT} "syntax error"
        {1 a LIMIT -1} "LIMIT can't be negative"
        {1 a LIMIT x} "LIMIT can't be negative"
    } {
        expect [refusal SINTERCARD {*}$arguments] is "ERR $error"
    }
}

test "RESP3 gives each result as a set" {
    set three [connect -resp 3]
    call SADD a x
    foreach operation $operations {
        foreach key {a none} {
            $three call $operation $key
            expect [$three type] is set
        }
    }
}

test "a union of thousands of sets of integers comes out sorted" {
    call SADD a 500
    call SADD b {*}[numbers 0 400]
    set keys [list a {*}[lrepeat 5000 b]]
    set union [concat [call SMEMBERS b] 500]
    expect [call SUNION {*}$keys] is $union
    call SUNIONSTORE all {*}$keys
    expect [call SMEMBERS all] is $union
    expect [call OBJECT ENCODING all] is intset
}
