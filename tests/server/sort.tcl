# SORT and SORT_RO.

proc numbers {count} {
    for {set i 0} {$i < $count} {incr i} { lappend all [expr {$i * 7919 % $count - 5}] }
    return $all
}

proc add_people {} {
    call RPUSH ids 3 1 2 4
    call MSET age:1 30 age:2 20 age:3 40 name:1 ada name:2 Bob name:3 cy
    foreach {id town} {1 Oslo 2 Rome 3 Bern} { call HSET person:$id town $town rank -$id }
}

test "SORT orders lists, sets and sorted sets of any size" {
    foreach count {10 2000} {
        set all [numbers $count]
        call DEL l s z
        call RPUSH l {*}$all
        call SADD s {*}$all
        call ZADD z {*}[concat {*}[lmap item $all {list [expr {-$item}] $item}]]
        foreach key {l s z} {
            expect [call SORT $key] is [lsort -integer $all]
            expect [call SORT_RO $key DESC] is [lsort -integer -decreasing $all]
            expect [call SORT $key DESC ALPHA ASC] is [lsort $all]
            expect [call SORT $key LIMIT 3 4] is {-2 -1 0 1}
        }
        expect [call LRANGE l 0 -1] is $all
    }
    expect [call SORT missing] is {}
}

test "equal numbers are ordered by their text" {
    call RPUSH l 1.0 inf 0x1 -0 1 -inf 0 1e-320 +1
    expect [call SORT l] is {-inf -0 0 1e-320 +1 0x1 1 1.0 inf}
    expect [call SORT l DESC] is {inf 1.0 1 0x1 +1 1e-320 0 -0 -inf}
}

test "what is not a number is refused, and nothing is stored" {
    call SET out kept
    foreach item [list x {} { 1} {1 } nan 1e999 1\0] {
        call DEL l
        call RPUSH l 1 $item
        expect [refusal SORT l LIMIT 0 0 STORE out] is \
            "ERR One or more scores can't be converted into double"
    }
    expect [call GET out] is kept
}

test "bad arguments and types are refused" {
    call SET s text
    expect [refusal SORT s] matches WRONGTYPE*
    expect [refusal SORT s LIMIT 0 x] is "ERR value is not an integer or out of range"
    foreach options {{LIMIT 0} BY GET STORE SIDEWAYS} {
        expect [refusal SORT l {*}$options] is "ERR syntax error"
    }
    expect [refusal SORT_RO l STORE out] is "ERR syntax error"
}

test "LIMIT takes any numbers" {
    set max 9223372036854775807
    call RPUSH l 1 2 3
    foreach {offset count result} [list -5 2 {1 2}  1 -1 {2 3}  1 0 {}  3 1 {}  1 $max {2 3} \
                                       $max $max {}  -$max -$max {1 2 3}] {
        expect [call SORT l LIMIT $offset $count] is $result
        expect [call SORT l BY nosort LIMIT $offset $count] is $result
    }
}

test "BY follows strings and hash fields, and what is missing comes first" {
    add_people
    expect [call SORT ids BY age:*] is {4 2 1 3}
    expect [call SORT ids BY age:* DESC LIMIT 0 2] is {3 1}
    expect [call SORT ids BY person:*->rank] is {3 2 1 4}
    expect [call SORT ids BY person:*->town ALPHA] is {4 3 1 2}
    expect [call SORT ids BY person:*] is {1 2 3 4}
    call SET name:1 {}
    expect [call SORT ids BY name:* ALPHA DESC] is {3 2 1 4}
    expect [refusal SORT ids BY name:*] matches "ERR One or more scores*"
}

test "GET gives a value or a null for each pattern" {
    add_people
    expect [call SORT ids LIMIT 2 2 GET # GET name:* GET person:*->town] is \
        {3 cy Bern 4 (nil) (nil)}
    call SET person:1-> arrow
    call SET 1:* star
    expect [call SORT ids LIMIT 0 1 GET person:*-> GET *:* GET name:1 GET name:*->f GET person:*] \
        is {arrow star (nil) (nil) (nil)}
}

test "patterns reach many keys, and none that has expired" {
    set all [numbers 500]
    call RPUSH l {*}$all
    call MSET {*}[concat {*}[lmap item $all {list w:$item [expr {-$item}]}]]
    expect [call SORT l BY w:* GET w:*] is [lsort -integer [lmap item $all {expr {-$item}}]]
    call PEXPIRE w:-5 1
    wait_until {[call SORT l LIMIT 0 1 GET w:*] eq "(nil)"}
}

test "a BY without a star keeps the order" {
    call RPUSH l b c a
    call ZADD z 1 b 2 c 3 a
    foreach key {l z} {
        expect [call SORT $key BY nosort] is {b c a}
        expect [call SORT $key BY nosort BY w:* DESC LIMIT 0 2] is {a c}
    }
    call SADD s 9 10 b a
    expect [call SORT s BY nosort] has_items {9 10 a b}
    call SORT s BY nosort STORE out
    expect [call LRANGE out 0 -1] is {10 9 a b}
}

test "STORE replaces any key with a list, or deletes it" {
    add_people
    call SET out text EX 1000
    expect [call SORT ids GET name:* STORE out] is 4
    expect [call LRANGE out 0 -1] is {ada Bob cy {}}
    expect [call TTL out] is -1
    expect [call SORT ids GET name:* STORE name:1] is 4
    expect [call LINDEX name:1 0] is ada
    expect [call SORT missing STORE out] is 0
    expect [call EXISTS out] is 0

    call RPUSH l {*}[numbers 2000]
    expect [call SORT l STORE l] is 2000
    expect [call LRANGE l 0 -1] is [lsort -integer [numbers 2000]]
}

test "COMMAND GETKEYS finds the last STORE" {
    expect [call COMMAND GETKEYS SORT a STORE b GET store STORE c BY store] is {a c}
    expect [call COMMAND GETKEYS SORT_RO a BY w:*] is a
}

test "ALPHA follows locale-collate, except for what is stored" {
    expect [refusal CONFIG SET locale-collate nowhere] matches "*Invalid locale name"
    call RPUSH l b A a B
    configure locale-collate C
    expect [call SORT l ALPHA] is {A B a b}
    if {[catch {configure locale-collate en_US.UTF-8}]} { skip "en_US.UTF-8 is not installed" }
    expect [call SORT l ALPHA] is {a A b B}
    call SORT l ALPHA STORE out
    expect [call LRANGE out 0 -1] is {A B a b}
}

test "SORT stops looking keys up once its reply has been given up" {
    call RPUSH l {*}[lrepeat 5000 1]
    configure client-output-buffer-limit "normal 100kb 0 0"
    set misses [info_field keyspace_misses]
    set greedy [connect]
    $greedy send SORT_RO l {*}[concat {*}[lrepeat 500 {GET x*}]]
    expect [$greedy rest] is ""
    expect [expr {[info_field keyspace_misses] - $misses}] < 50000
}
