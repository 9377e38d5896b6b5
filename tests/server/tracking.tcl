# Client-side caching: CLIENT TRACKING, and the subcommands that go with it.

source [project_file tests/harness/load.tcl]

proc tracker {args} {
    set tracker [connect -resp 3]
    $tracker call CLIENT TRACKING ON {*}$args
    return $tracker
}

# All that the client is sent unasked. Broadcasts wait for the end of a pass, hence two rounds.
proc pushes {client} {
    set pushes {}
    foreach round {1 2} {
        $client send PING over
        while {[set reply [$client read]] ni {over {pong over}}} { lappend pushes $reply }
    }
    return $pushes
}

proc invalidated {client} { concat {*}[lmap push [pushes $client] {lindex $push end}] }

proc tracking_info {client name} { dict get [$client call CLIENT TRACKINGINFO] $name }

test "a key that was read is invalidated once, whether or not it existed" {
    call SET present 1
    set reader [tracker]
    $reader call MGET present absent
    call MSET present 2 absent 2 unread 2
    expect [$reader read] is {invalidate present}
    expect [$reader wire] is ">2\r\n\$10\r\ninvalidate\r\n*1\r\n\$7\r\npresent\r\n"
    expect [invalidated $reader] is absent
    call SET present 3
    expect [pushes $reader] is {}
}

test "every reader of a key hears, in any database" {
    set readers [lmap _ {1 2 3 4 5 6 7 8 9} {tracker}]
    foreach reader [concat $readers $readers] { $reader call GET k }
    call SELECT 1
    call SET k 1
    foreach reader $readers { expect [invalidated $reader] is k }
}

test "only commands that just read are tracked, by all their keys" {
    set reader [tracker]
    $reader call GETDEL a
    $reader call ZUNION 2 b c
    $reader call XREAD STREAMS d 0
    $reader call EXISTS e
    call MSET a 1 b 1 c 1 d 1 e 1 0 1 2 1
    expect [invalidated $reader] is {b c d e}
}

test "a write that changes nothing invalidates nothing" {
    call SADD s a
    set reader [tracker]
    $reader call SMEMBERS s
    call SADD s a
    call SET s 1 NX
    expect [pushes $reader] is {}
    call RENAME s t
    expect [invalidated $reader] is s
}

test "a client's own change is told after the whole reply" {
    set reader [tracker]
    $reader call GET a
    $reader pipeline {MULTI {SET a 1} {GET b} {SET b 2} {GET a}}
    expect [$reader call EXEC] is {OK (nil) OK 1}
    expect [invalidated $reader] is {a b}
    call SET a 2
    expect [invalidated $reader] is a
}

test "a script is tracked by what it reads, and not by what it declares" {
    set reader [tracker]
    foreach command {EVAL EVAL_RO} {
        $reader call $command {return redis.call('get', 'read')} 1 declared
        call MSET declared 1 read 1
        expect [invalidated $reader] is read
    }
    expect [$reader call EVAL {return {redis.call('get', 'k'), redis.call('incr', 'k')}} 0] is {(nil) 1}
    expect [invalidated $reader] is k
}

test "a read that had to wait is tracked when it is answered" {
    set reader [tracker OPTIN]
    $reader call CLIENT CACHING YES
    $reader send XREAD BLOCK 0 STREAMS s $
    wait_until {[info_field blocked_clients] == 1}
    call XADD s 1-1 a b
    expect [$reader read] is {invalidate s}
    expect [$reader read] is {s {{1-1 {a b}}}}
    call XADD s 1-2 a b
    expect [invalidated $reader] is s
}

test "the expiry of a key or a field invalidates it, even under NOLOOP" {
    foreach options {NOLOOP {NOLOOP BCAST}} {
        set reader [tracker {*}$options]
        $reader pipeline {MULTI {SET k 1 PX 20} {HSET h a 1 b 2} {HPEXPIRE h 20 FIELDS 1 a} {GET k}}
        $reader pipeline {{HGET h a} EXEC}
        set keys {}
        while {[llength $keys] < 2} { lappend keys {*}[lindex [$reader read] 1] }
        expect $keys has_items {k h}
        $reader close
    }
}

test "eviction invalidates" {
    call SET k 1
    set reader [tracker]
    $reader call GET k
    configure maxmemory-policy allkeys-random maxmemory 1
    expect [$reader read] is {invalidate k}
}

test "a flush invalidates everything with one null, even if there was nothing" {
    set readers [list [tracker] [tracker BCAST PREFIX other]]
    foreach command {FLUSHALL FLUSHALL {FLUSHDB ASYNC}} filled {1 0 1} {
        if {$filled} { client pipeline {{SELECT 1} {SET k 1} {SELECT 0} {SET k 1}} }
        [lindex $readers 0] call GET k
        call {*}$command
        foreach reader $readers { expect [pushes $reader] is {{invalidate (nil)}} }
        wait_until {[info_field tracking_total_keys] == 0}
    }
}

test "SWAPDB invalidates everything" {
    set reader [tracker]
    $reader call GET k
    call SWAPDB 0 1
    expect [pushes $reader] is {{invalidate (nil)}}
}

test "NOLOOP spares a client its own changes only" {
    foreach options {NOLOOP {NOLOOP BCAST}} {
        set reader [tracker {*}$options]
        $reader call MGET mine theirs
        $reader call SET mine 1
        call SET theirs 1
        expect [invalidated $reader] is theirs
    }
}

test "CACHING covers the next command, or a whole transaction" {
    foreach {mode answer expected} {OPTIN YES {b d e} OPTOUT NO {a c f g}} {
        set reader [tracker $mode]
        set caching [list CLIENT CACHING $answer]
        $reader pipeline [list {GET a} $caching {CLIENT ID} {GET b} {GET c} \
            $caching MULTI {GET d} {GET e} EXEC {GET f} MULTI $caching EXEC {GET g}]
        call MSET a 1 b 1 c 1 d 1 e 1 f 1 g 1
        expect [invalidated $reader] is $expected
    }
}

test "BCAST gives one message for each prefix, with each key once" {
    set some [tracker BCAST PREFIX a: PREFIX bb:]
    set all [tracker BCAST]
    wait_until {[info_field tracking_total_prefixes] == 3}
    call MSET a:2 1 bb: 1 a:1 1 a 1 bb 1 a:2 2
    expect [pushes $some] is {{invalidate {a:1 a:2}} {invalidate bb:}}
    expect [pushes $all] is {{invalidate {a a:1 a:2 bb bb:}}}
    $some call GET a:1
    wait_until {[info_field tracking_total_keys] == 0}
    $some call CLIENT TRACKING OFF
    $all close
    wait_until {[info_field tracking_total_prefixes] == 0}
}

test "BCAST tells of every key of a large write" {
    set readers [list [tracker BCAST] [tracker BCAST PREFIX long]]
    set keys [names long[string repeat - 30] 3000]
    call MSET {*}[concat {*}[lmap key $keys {list $key 1}]]
    foreach reader $readers { expect [invalidated $reader] has_items $keys }
}

test "BCAST keeps quiet about keys that the user may not read" {
    set server [new_server]
    set admin [$server connect]
    $admin call ACL SETUSER ada on nopass +@all %R~ada:* %W~drop:*
    set reader [$server connect -resp 3]
    $reader pipeline {{AUTH ada x} {CLIENT TRACKING ON BCAST}}
    $admin call MSET ada:1 1 bob:1 1 drop:1 1
    expect [pushes $reader] is {{invalidate ada:1}}
    $admin call ACL SETUSER ada resetkeys
    $admin call SET ada:1 2
    expect [pushes $reader] is {}
}

test "RESP2 hears by way of a subscriber, and in no other way" {
    set listener [connect]
    set id [$listener call CLIENT ID]
    call CLIENT TRACKING ON
    client pipeline {{GET k} {SET k 1}}
    expect [pushes client] is {}
    call CLIENT TRACKING ON REDIRECT $id
    client pipeline {{GET k} {SET k 2}}
    expect [pushes $listener] is {}

    $listener call SUBSCRIBE __redis__:invalidate
    client pipeline {{GET k} {SET k 3} FLUSHALL}
    expect [pushes $listener] is \
        {{message __redis__:invalidate k} {message __redis__:invalidate (nil)}}
}

test "a redirection to a connection that has gone is reported" {
    set listener [connect -resp 3]
    set id [$listener call CLIENT ID]
    set reader [tracker REDIRECT $id]
    $reader call MGET a b
    call SET a 1
    expect [invalidated $listener] is a
    call CLIENT KILL ID $id
    call SET b 1
    expect [pushes $reader] is [list [list tracking-redir-broken $id]]
    expect [tracking_info $reader flags] is {on broken_redirect}
    expect [$reader call CLIENT INFO] matches "* flags=tR * redir=$id *"
}

test "TRACKINGINFO and GETREDIR give the state, and RESET ends it" {
    call HELLO 3
    set off {flags off redirect -1 prefixes {}}
    expect [call CLIENT TRACKINGINFO] is $off
    call CLIENT TRACKING ON BCAST NOLOOP PREFIX b PREFIX a
    expect [call CLIENT TRACKINGINFO] is {flags {on bcast noloop} redirect 0 prefixes {a b}}
    expect [call CLIENT INFO] contains " flags=tB "
    expect [info_field tracking_clients] is 1
    call RESET
    expect [call CLIENT TRACKINGINFO] is $off
    expect [info_field tracking_clients] is 0

    set id [call CLIENT ID]
    client pipeline [list [list CLIENT TRACKING ON OPTOUT REDIRECT $id] {CLIENT CACHING NO}]
    expect [call CLIENT GETREDIR] is $id
    expect [tracking_info client flags] is {on optout caching-no}
    call PING
    expect [tracking_info client flags] is {on optout}
}

test "options that cannot go together are refused" {
    foreach {before options error} {
        OFF MAYBE "syntax error"
        OFF {ON REDIRECT} "syntax error"
        OFF {ON REDIRECT x} "value is not an integer *"
        OFF {ON REDIRECT 0} "The client ID you want redirect to does not exist"
        OFF {ON PREFIX a} "PREFIX option requires BCAST mode to be enabled"
        OFF {ON BCAST OPTIN} "OPTIN and OPTOUT are not compatible with BCAST"
        OFF {ON OPTIN OPTOUT} "You can't specify both OPTIN mode and OPTOUT mode"
        ON {ON BCAST} "You can't switch BCAST mode on/off before *"
        {ON OPTIN} {ON OPTOUT} "You can't switch OPTIN/OPTOUT mode before *"
        OFF {ON BCAST PREFIX ab PREFIX c PREFIX a} "Prefix 'ab' overlaps with another provided prefix 'a'. *"
        {ON BCAST PREFIX ab} {ON BCAST PREFIX a} "Prefix 'a' overlaps with an existing prefix 'ab'. *"
        {ON BCAST} {ON BCAST PREFIX a} "Prefix 'a' overlaps with an existing prefix ''. *"
    } {
        client pipeline [list {CLIENT TRACKING OFF} [list CLIENT TRACKING {*}$before]]
        set state [call CLIENT TRACKINGINFO]
        expect [refusal CLIENT TRACKING {*}$options] matches "ERR $error"
        expect [call CLIENT TRACKINGINFO] is $state
    }
    expect [refusal CLIENT CACHING NO] matches "ERR CLIENT CACHING NO is only valid when *"
    call CLIENT TRACKING OFF
    expect [refusal CLIENT CACHING YES] matches "ERR CLIENT CACHING can be called only when *"
}

test "a lower limit on the table invalidates the keys that no longer fit" {
    set server [new_server]
    set admin [$server connect]
    set reader [$server connect -resp 3]
    set keys [names k 5000]
    $reader pipeline [list {CLIENT TRACKING ON} [list MGET {*}$keys]]
    $admin call CONFIG SET tracking-table-max-keys 100
    wait_until {[$admin info tracking_total_keys] == 100}
    set dropped [invalidated $reader]
    expect [llength $dropped] is 4900
    fill $admin $keys
    expect [concat $dropped [invalidated $reader]] has_items $keys
}

test "a reader cannot take the table past its limit, and gets its values first" {
    set server [new_server -options {--tracking-table-max-keys 10}]
    set reader [$server connect -resp 3]
    $reader pipeline [list {CLIENT TRACKING ON} MULTI [list MGET {*}[names k 1000]] {INFO stats}]
    expect [lindex [$reader call EXEC] 1] contains "tracking_total_keys:10\r\n"
    expect [llength [invalidated $reader]] is 990
}

test "what clients have read goes when they do, and what others have read stays" {
    set server [new_server]
    set admin [$server connect]
    set readers [lmap count {100 3000 6000} {
        set reader [$server connect -resp 3]
        $reader pipeline [list {CLIENT TRACKING ON} [list MGET {*}[names k $count]]]
        set reader
    }]
    expect [$admin info tracking_total_items] is 9100
    lassign $readers stays stops leaves
    $stops call CLIENT TRACKING OFF
    $leaves close
    wait_until {[$admin info tracking_total_items] == 100}
    expect [$admin info tracking_total_keys] is 100
    $stops call CLIENT TRACKING ON
    fill $admin [names k 6000]
    expect [invalidated $stays] has_items [names k 100]
    expect [pushes $stops] is {}
}
