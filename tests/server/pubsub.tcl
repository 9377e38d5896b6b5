# Pub/sub: channels, patterns and shard channels, and what a subscriber may cost the server.

proc subscriber {args} {
    set client [connect]
    $client call {*}$args
    return $client
}

proc read_several {client count} { lmap _ [lrepeat $count {}] {$client read} }

# A RESP2 subscriber's PING comes back behind all that it has been sent.
proc expect_silence {client} { expect [$client call PING] is {pong {}} }

proc wait_for_no_subscribers {} { wait_until {[info_field pubsub_clients] == 0} }

foreach {join leave publish message} {
    subscribe unsubscribe PUBLISH message
    ssubscribe sunsubscribe SPUBLISH smessage
} {
    test "$join confirms each name, and a repeat adds nothing" [string map [list JOIN $join] {
        client send JOIN a b a
        expect [read_several client 3] is {{JOIN a 1} {JOIN b 2} {JOIN a 2}}
        expect [refusal JOIN] is "ERR wrong number of arguments for 'JOIN' command"
    }]

    set words [list JOIN $join LEAVE $leave PUBLISH $publish MESSAGE $message]
    test "$publish reaches each subscriber once, in its own protocol" [string map $words {
        wait_for_no_subscribers
        set old [subscriber JOIN news]
        set new [connect -resp 3]
        $new call JOIN news
        expect [$new type] is push
        set other [subscriber JOIN sport]
        expect [call PUBLISH news "a\r\n\x00"] is 2
        expect [$old read] is [list MESSAGE news "a\r\n\x00"]
        $new read
        expect [$new wire] is ">[string range [$old wire] 1 end]"
        expect_silence $old
        expect_silence $other
        expect [call PUBLISH weather rain] is 0
    }]

    test "$leave leaves the channels named, or all" [string map $words {
        expect [call LEAVE] is {LEAVE (nil) 0}
        client send JOIN a b c
        read_several client 3
        client send LEAVE b never
        expect [read_several client 2] is {{LEAVE b 2} {LEAVE never 2}}
        expect [[connect] call PUBLISH b text] is 0
        client send LEAVE
        set replies [read_several client 2]
        expect [lmap reply $replies {lindex $reply 1}] has_items {a c}
        expect [lmap reply $replies {lindex $reply 2}] is {1 0}
        expect [call PING] is PONG
    }]
}

test "a pattern hears the channels that it matches, beside a subscription by name" {
    wait_for_no_subscribers
    set listener [subscriber PSUBSCRIBE n?ws.*]
    expect [$listener call SUBSCRIBE news.art] is {subscribe news.art 2}
    expect [call PUBLISH news.art hi] is 2
    expect [read_several $listener 2] is {{message news.art hi} {pmessage n?ws.* news.art hi}}
    expect [call PUBLISH NEWS.art hi] is 0
    expect [$listener call PUNSUBSCRIBE news.*] is {punsubscribe news.* 2}
    expect [$listener call PUNSUBSCRIBE] is {punsubscribe n?ws.* 1}
    expect [$listener call PUNSUBSCRIBE] is {punsubscribe (nil) 1}
    expect [call PUBLISH news.art hi] is 1
}

test "the empty channel exists, but a star does not match it" {
    wait_for_no_subscribers
    subscriber PSUBSCRIBE *
    set listener [subscriber SUBSCRIBE ""]
    expect [call PUBLISH "" ""] is 1
    expect [$listener read] is {message {} {}}
}

test "a pattern that is too costly is refused, with the rest of its command" {
    set server [new_server]
    set client [$server connect]
    set costly *[string repeat ? 300]*
    expect [$client refusal PSUBSCRIBE a* $costly] is "ERR pattern is too complex"
    expect [$client refusal PUBSUB CHANNELS $costly] is "ERR pattern is too complex"
    expect [$client call PUBSUB NUMPAT] is 0
}

test "shard channels are apart from the others, and channels know no databases" {
    wait_for_no_subscribers
    set listener [subscriber PSUBSCRIBE *]
    expect [$listener call SSUBSCRIBE a] is {ssubscribe a 1}
    call SELECT 5
    expect [call SPUBLISH a one] is 1
    expect [call PUBLISH a two] is 1
    expect [read_several $listener 2] is {{smessage a one} {pmessage * a two}}
}

test "a RESP2 subscriber has few commands, and a PING of another shape" {
    call SUBSCRIBE a
    call SSUBSCRIBE b
    expect [call PING] is {pong {}}
    expect [call PING hello] is {pong hello}
    expect [refusal GET k] is "ERR Can't execute 'get': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE /\
        PING / QUIT / RESET are allowed in this context"
    call UNSUBSCRIBE
    expect [refusal MULTI] matches "ERR Can't execute 'multi'*"
    call SUNSUBSCRIBE
    expect [call GET k] is (nil)
}

test "a RESP3 subscriber has every command, and its own message follows the whole reply" {
    wait_for_no_subscribers
    set client [connect -resp 3]
    $client call SUBSCRIBE a
    expect [$client call PING] is PONG
    set long [string repeat x 100000]
    expect [$client call PUBLISH a one] is 1
    expect [$client read] is {message a one}
    set commands [list MULTI {PUBLISH a two} [list PUBLISH a $long] {INCR n} EXEC]
    expect [lindex [$client pipeline $commands] end] is {1 1 1}
    expect [read_several $client 2] is [list {message a two} [list message a $long]]
}

test "a blocked RESP3 subscriber goes on receiving" {
    wait_for_no_subscribers
    set waiter [connect -resp 3]
    $waiter call SUBSCRIBE a
    $waiter send BLPOP jobs 0
    wait_until {[info_field blocked_clients] == 1}
    call PUBLISH a hello
    expect [$waiter read] is {message a hello}
    call RPUSH jobs one
    expect [$waiter read] is {jobs one}
}

test "inside MULTI, SUBSCRIBE runs and SSUBSCRIBE does not" {
    expect [lindex [client pipeline {MULTI {SSUBSCRIBE a} {SUBSCRIBE a} {INCR n} EXEC}] end] is \
        {{(error) ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client} {subscribe a 1} 1}
    expect_silence client
}

test "PUBSUB, INFO and CLIENT LIST count subscriptions" {
    wait_for_no_subscribers
    set first [connect]
    set id [$first call CLIENT ID]
    $first pipeline {{SUBSCRIBE ab} {SUBSCRIBE cd} {PSUBSCRIBE a*} {SSUBSCRIBE sh}}
    [connect] pipeline {{SUBSCRIBE ab} {PSUBSCRIBE a*}}
    expect [call PUBSUB CHANNELS] has_items {ab cd}
    expect [call PUBSUB CHANNELS c*] is cd
    expect [call PUBSUB SHARDCHANNELS] is sh
    expect [call PUBSUB SHARDCHANNELS a*] is {}
    expect [call PUBSUB NUMSUB ab cd sh] is {ab 2 cd 1 sh 0}
    expect [call PUBSUB NUMSUB] is {}
    expect [call PUBSUB SHARDNUMSUB ab sh] is {ab 0 sh 1}
    expect [call PUBSUB NUMPAT] is 1
    expect [refusal PUBSUB CHANNELS a b] matches "ERR unknown subcommand or wrong number of *"
    foreach {field count} {
        pubsub_clients 2 pubsub_channels 2 pubsub_patterns 1 pubsubshard_channels 1
    } { expect [info_field $field] is $count }
    expect [call CLIENT LIST ID $id] contains " flags=P db=0 sub=2 psub=1 ssub=1 "
    expect [regexp -all \n [call CLIENT LIST TYPE pubsub]] is 2
    expect [call CLIENT LIST TYPE normal] lacks flags=P
    expect [call CLIENT KILL TYPE pubsub] is 2
    expect [call PUBSUB CHANNELS] is {}
}

test "RESET, QUIT and a lost connection each end all subscriptions" {
    wait_for_no_subscribers
    set clients [lmap _ {1 2 3} {connect}]
    foreach client $clients { $client pipeline {{SUBSCRIBE a} {PSUBSCRIBE *} {SSUBSCRIBE a}} }
    expect [[lindex $clients 0] call RESET] is RESET
    expect [[lindex $clients 1] call QUIT] is OK
    [lindex $clients 2] close
    wait_for_no_subscribers
    expect [client pipeline {{PUBLISH a b} {SPUBLISH a b} {PUBSUB NUMPAT}}] is {0 0 0}
    expect [[lindex $clients 0] call PING] is PONG
}

test "messages of every size arrive whole and in order" {
    wait_for_no_subscribers
    set by_name [subscriber SUBSCRIBE a]
    set by_pattern [connect -resp 3]
    $by_pattern call PSUBSCRIBE a*
    set sizes {0 480 490 16383 16384 1 16385 3000000 2 70000 70000 5}
    set texts [lmap size $sizes {string range [string repeat $size. $size] 1 $size}]
    client pipeline [lmap text $texts {list PUBLISH a $text}]
    foreach text $texts {
        expect [$by_name read] is [list message a $text]
        expect [$by_pattern read] is [list pmessage a* a $text]
    }
}

test "a client may hold 100,000 subscriptions" {
    wait_for_no_subscribers
    set listener [connect]
    for {set i 0} {$i < 100000} {incr i} { lappend names c$i }
    $listener send SUBSCRIBE {*}$names
    expect [lindex [read_several $listener 100000] end] is {subscribe c99999 100000}
    expect [call PUBLISH c77777 hi] is 1
    $listener close
    wait_until {[info_field pubsub_channels] == 0}
}

# ---- Limits

test "a long message is held once, however many have yet to read it" {
    set server [new_server]
    set publisher [$server connect]
    for {set i 0} {$i < 20} {incr i} { [$server connect] call SUBSCRIBE a }
    set before [$publisher info used_memory]
    expect [$publisher call PUBLISH a [string repeat x 20000000]] is 20
    expect [$publisher info used_memory] < [expr {$before + 70000000}]
    expect [$publisher call CLIENT KILL TYPE pubsub] is 20
    wait_until {[$publisher info mem_clients_normal] < 1000000}
}

foreach {size count} {1000 40000 40000000 1} {
    test "a subscriber that falls behind by $count of $size bytes is closed" [string map \
            [list SIZE $size COUNT $count] {
        set server [new_server -options {--client-output-buffer-limit "pubsub 1mb 0 0"}]
        [$server connect] call SUBSCRIBE a
        set publisher [$server connect]
        $publisher pipeline [lrepeat COUNT [list PUBLISH a [string repeat x SIZE]]]
        wait_until {[$publisher call PUBSUB NUMSUB a] eq {a 0}}
        expect [$publisher info client_output_buffer_limit_disconnections] is 1
    }]
}

test "subscriptions count towards maxmemory-clients, and evict no key" {
    set server [new_server -options {
        --maxmemory 4mb --maxmemory-policy allkeys-lru --maxmemory-clients 10mb
    }]
    set client [$server connect]
    $client call SET k v
    set greedy [$server connect]
    set long [string repeat x 100000]
    for {set i 0} {$i < 60} {incr i} { $greedy call SUBSCRIBE $i$long }
    $client call SET other v
    expect [$client call GET k] is v
    catch { for {} {$i < 200} {incr i} { $greedy call SUBSCRIBE $i$long } }
    expect [$client info evicted_clients] is 1
}

test "a subscriber is never closed for being idle" {
    set server [new_server -options {--timeout 1}]
    set listener [$server connect]
    $listener call SUBSCRIBE a
    set idler [$server connect]
    expect [$idler rest] is ""
    expect_silence $listener
}
