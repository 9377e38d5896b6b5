# Hashes, but for the deadlines of their fields.

set max 9223372036854775807
set min -9223372036854775808
set not_integer "ERR value is not an integer or out of range"

proc numbered {count} {
    set pairs {}
    for {set i 0} {$i < $count} {incr i} { lappend pairs f$i v$i }
    return $pairs
}

proc joined {pairs} { lmap {name value} $pairs { list $name $value } }

proc test_both_forms {name body} {
    test "$name (packed)" $body
    test "$name (large)" "configure hash-max-listpack-entries 0\n$body"
}

test_both_forms "HSET counts new fields, and the last of a repeated one wins" {
    expect [call HSET h a 1 b 2 a 3] is 2
    expect [call HSET h b 4 c 5] is 1
    expect [call HMSET h d 6] is OK
    expect [call HMGET h a b none c d a] is {3 4 (nil) 5 6 3}
    expect [call HLEN h] is 4
    expect [call TYPE h] is hash
}

test_both_forms "names and values are any bytes, or none" {
    call HSET h "" empty a\0b "" a\0c \xff\r\n 1 one 01 007
    expect [call HMGET h "" a\0b a\0c a 1 01] is [list empty "" \xff\r\n (nil) one 007]
    expect [list [call HEXISTS h a\0b] [call HEXISTS h a] [call HEXISTS h empty]] is {1 0 0}
    expect [list [call HSTRLEN h a\0c] [call HSTRLEN h a\0b] [call HSTRLEN h a]] is {3 0 0}
}

test_both_forms "HSETNX leaves an existing field alone" {
    expect [call HSETNX h a 1] is 1
    expect [call HSETNX h a 2] is 0
    expect [call HGET h a] is 1
}

test_both_forms "HDEL and HGETDEL take a field once, and the key with the last" {
    call HSET h a 1 b 2 c 3 d 4
    expect [call HDEL h a a none] is 1
    expect [call HGETDEL h FIELDS 3 b b none] is {2 (nil) (nil)}
    expect [call HLEN h] is 2
    expect [call HDEL h c d c] is 2
    expect [call EXISTS h] is 0
    call HSET h a 1
    expect [call HGETDEL h FIELDS 2 a a] is {1 (nil)}
    expect [call EXISTS h] is 0
}

test_both_forms "a command may name hundreds of fields" {
    set pairs [numbered 300]
    expect [call HSET h {*}$pairs] is 300
    expect [call HMGET h {*}[dict keys $pairs]] is [dict values $pairs]
    expect [joined [call HGETALL h]] has_items [joined $pairs]
    expect [call HKEYS h] has_items [dict keys $pairs]
    expect [call HVALS h] has_items [dict values $pairs]
    expect [call HDEL h {*}[lrange [dict keys $pairs] 1 end]] is 299
    expect [call HGETALL h] is {f0 v0}
}

test_both_forms "changes keep the key's deadline, and a copy is independent" {
    call HSET h a 1
    call PEXPIREAT h 9000000000000
    call COPY h copy
    call HSET h {*}[numbered 600]
    call HDEL h a
    expect [call PEXPIRETIME h] is 9000000000000
    expect [call HGETALL copy] is {a 1}
}

test "a missing key is an empty hash" {
    foreach {command reply} {
        {HGET h a} (nil)   {HMGET h a b} {(nil) (nil)}   {HEXISTS h a} 0   {HSTRLEN h a} 0
        {HLEN h} 0   {HDEL h a} 0   {HGETDEL h FIELDS 1 a} (nil)   {HRANDFIELD h} (nil)
        {HSCAN h 7 junk} {0 {}}
    } {
        expect [call {*}$command] is $reply
    }
    foreach command {{HGETALL h} {HKEYS h} {HVALS h} {HRANDFIELD h 3} {HRANDFIELD h -3}} {
        call {*}$command
        expect [client wire] is "*0\r\n"
    }
    expect [call EXISTS h] is 0
}

test "another type is refused, and left as it was" {
    call SET s text
    foreach command {
        {HGET s a} {HMGET s a} {HEXISTS s a} {HSTRLEN s a} {HLEN s} {HGETALL s} {HKEYS s} {HVALS s}
        {HSET s a 1} {HMSET s a 1} {HSETNX s a 1} {HINCRBY s a 1} {HINCRBYFLOAT s a 1} {HDEL s a}
        {HGETDEL s FIELDS 1 a} {HSCAN s 0} {HRANDFIELD s} {HRANDFIELD s 0}
    } {
        expect [refusal {*}$command] matches "WRONGTYPE *"
    }
    expect [call GET s] is text
}

test "a field without a value sets nothing" {
    expect [refusal HSET h a 1 b] is "ERR wrong number of arguments for 'hset' command"
    expect [refusal HMSET h a 1 b] is "ERR wrong number of arguments for 'hmset' command"
    expect [call EXISTS h] is 0
}

test "a packed hash keeps its fields in the order of their arrival" {
    set pairs [numbered 512]
    call HSET h {*}$pairs
    call HSET h f3 [string repeat x 64] f500 ""
    call HDEL h f7
    call HSET h f7 back
    dict set pairs f3 [string repeat x 64]
    dict set pairs f500 ""
    dict unset pairs f7
    dict set pairs f7 back
    expect [call HGETALL h] is $pairs
    expect [call HKEYS h] is [dict keys $pairs]
    expect [call HSCAN h 0 COUNT 1] is [list 0 $pairs]
    expect [call OBJECT ENCODING h] is listpack
}

test "one field or byte too many makes a hash large, for good" {
    call HSET many {*}[numbered 512]
    call HSET many extra 1
    call HSET name a 1 [string repeat x 65] 1
    call HSET value a 1 b 2
    call HSET value b [string repeat x 65]
    call HDEL value b
    foreach {key count} {many 513 name 2 value 1} {
        expect [call OBJECT ENCODING $key] is hashtable
        expect [call HLEN $key] is $count
    }
}

test "a raised limit keeps long values packed" {
    configure hash-max-listpack-value 5000
    set pairs [list {*}[numbered 40] long [string repeat x 5000] last 1]
    call HSET h {*}$pairs
    expect [call OBJECT ENCODING h] is listpack
    expect [call HGETALL h] is $pairs
    expect [call HGET h last] is 1
}

test "names and values may take megabytes" {
    set name [string repeat n 2000000]
    set value [string repeat v 3000000]
    call HSET h $name $value
    expect [expr {[call HGETALL h] eq [list $name $value]}] is 1
    expect [call HSTRLEN h $name] is 3000000
    expect [call HDEL h $name] is 1
}

test_both_forms "HINCRBY reaches the limits of 64 bits and stops there" {
    expect [call HINCRBY h high 9] is 9
    expect [call HINCRBY h high [expr {$::max - 9}]] is $::max
    expect [call HINCRBY h low $::min] is $::min
    expect [refusal HINCRBY h high 1] is "ERR increment or decrement would overflow"
    expect [refusal HINCRBY h low -1] is "ERR increment or decrement would overflow"
    expect [call HMGET h high low] is [list $::max $::min]
    foreach text {"" " 1" 01 1.0 9223372036854775808} {
        call HSET h text $text
        expect [refusal HINCRBY h text 1] is "ERR hash value is not an integer"
        expect [refusal HINCRBY other a $text] is $::not_integer
    }
    expect [call EXISTS other] is 0
}

test_both_forms "HINCRBYFLOAT keeps a long double's digits, and only finite sums" {
    call HSET h big 33554432 text x endless inf
    expect [call HINCRBYFLOAT h big 0.25] is 33554432.25
    expect [call HINCRBYFLOAT h small 3e-7] is 0.0000003
    expect [call HMGET h big small] is {33554432.25 0.0000003}
    expect [refusal HINCRBYFLOAT h text 1] is "ERR hash value is not a float"
    expect [refusal HINCRBYFLOAT h endless 1] is "ERR increment would produce NaN or Infinity"
    expect [refusal HINCRBYFLOAT other a inf] is "ERR value is NaN or Infinity"
    expect [refusal HINCRBYFLOAT other a nan] is "ERR value is not a valid float"
    expect [call EXISTS other] is 0
}

test "RESP3 has a map for HGETALL, and pairs for HRANDFIELD" {
    call HSET h a 1
    set modern [connect -resp 3]
    $modern call HGETALL h
    expect [$modern type] is map
    $modern call HGETALL none
    expect [$modern wire] is "%0\r\n"
    expect [$modern call HRANDFIELD h -2 WITHVALUES] is {{a 1} {a 1}}
    expect [call HRANDFIELD h -2 WITHVALUES] is {a 1 a 1}
    $modern call HINCRBYFLOAT h a 1
    expect [$modern type] is bulk
}

test_both_forms "HRANDFIELD repeats a field only for a negative count" {
    set pairs [numbered 40]
    call HSET h {*}$pairs
    expect [dict exists $pairs [call HRANDFIELD h]] is 1
    foreach count {0 1 5 39 40} {
        set picked [call HRANDFIELD h $count WITHVALUES]
        expect [dict size $picked] is $count
        expect [dict merge $pairs $picked] is $pairs
    }
    expect [call HRANDFIELD h $::max] has_items [dict keys $pairs]
    set picked [call HRANDFIELD h -4000]
    expect [llength $picked] is 4000
    expect [lsort -unique $picked] has_items [dict keys $pairs]
}

test "HRANDFIELD checks its count and its option" {
    expect [refusal HRANDFIELD h x] is $::not_integer
    expect [refusal HRANDFIELD h $::min] matches "ERR value is out of range, *"
    expect [refusal HRANDFIELD h $::max WITHVALUES] is "ERR value is out of range"
    expect [refusal HRANDFIELD h 1 WITHSCORES] is "ERR syntax error"
}

test_both_forms "HSCAN matches names, and can leave values out" {
    call HSET h ab 1 ac 2 x ab
    expect [joined [lindex [call HSCAN h 0 MATCH a* COUNT 100] 1]] has_items {{ab 1} {ac 2}}
    expect [lindex [call HSCAN h 0 NOVALUES COUNT 100] 1] has_items {ab ac x}
    expect [refusal HSCAN h x] is "ERR invalid cursor"
    expect [refusal HSCAN h 0 COUNT 0] is "ERR syntax error"
    expect [refusal HSCAN h 0 TYPE hash] is "ERR syntax error"
}

test "HSCAN finds every field that stays, while the hash grows" {
    set pairs [numbered 2000]
    call HSET h {*}$pairs
    set found {}
    set cursor 0
    while 1 {
        lassign [call HSCAN h $cursor MATCH f* COUNT 100] cursor page
        set found [dict merge $found $page]
        if {$cursor == 0} break
        set more {}
        for {set i 0} {$i < 50} {incr i} { lappend more new[incr added] 1 }
        call HSET h {*}$more
    }
    expect [joined $found] has_items [joined $pairs]
}
