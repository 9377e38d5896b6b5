# CLIENT: naming, listing and closing connections.

proc fields {line} {
    concat {*}[lmap {_ name value} [regexp -all -inline {([^ =]+)=(\S*)} $line] {list $name $value}]
}

proc field {client name} { dict get [fields [$client call CLIENT INFO]] $name }

proc listed {name args} {
    lmap line [split [string trim [call CLIENT LIST {*}$args]] \n] {dict get [fields $line] $name}
}

test "ids rise" {
    set earlier [call CLIENT ID]
    expect [[connect] call CLIENT ID] > $earlier
}

test "a name is one printable word, and an empty one removes it" {
    expect [call CLIENT GETNAME] is (nil)
    call CLIENT SETNAME !ada~
    foreach name [list "a b" "a\n" "\x00" "\x7f" "\xe9"] {
        expect [refusal CLIENT SETNAME $name] \
            is "ERR Client names cannot contain spaces, newlines or special characters."
    }
    expect [call CLIENT GETNAME] is !ada~
    call CLIENT SETNAME ""
    expect [call CLIENT GETNAME] is (nil)
}

test "SETINFO records the library" {
    call CLIENT SETINFO lib-name tcl
    call CLIENT SETINFO LIB-VER 1.2
    expect [refusal CLIENT SETINFO LIB-VER "1 2"] \
        is "ERR LIB-VER cannot contain spaces, newlines or special characters."
    expect [refusal CLIENT SETINFO colour red] is "ERR Unrecognized option 'colour'"
    expect [call CLIENT INFO] contains " lib-name=tcl lib-ver=1.2 "
}

test "LIST gives a connection's real state" {
    set other [connect]
    set id [$other call CLIENT ID]
    set sent [string length [$other wire]]
    $other call SELECT 3
    $other write "*1\r\n"
    set received [string length "[encode CLIENT ID][encode SELECT 3]*1\r\n"]
    wait_until {[listed tot-net-in ID $id] == $received}

    lassign [chan configure [$other channel] -sockname] host _ port
    set state [fields [call CLIENT LIST ID $id]]
    foreach {name value} [list addr $host:$port flags N db 3 cmd select user default resp 2 \
            multi -1 omem 0 tot-cmds 2 tot-net-out [expr {$sent + 5}]] {
        expect "$name=[dict get $state $name]" is $name=$value
    }
}

test "LIST shows the replies that a client has not read" {
    call SETRANGE big 20000000 x
    set slow [connect]
    set id [$slow call CLIENT ID]
    $slow send GET big
    wait_until {[listed omem ID $id] > 1000000}
    expect [listed oll ID $id] > 0
    expect [listed tot-mem ID $id] > 1000000
}

test "INFO is one line of text about the caller" {
    call HELLO 3
    expect [call CLIENT INFO] matches "id=[call CLIENT ID] addr=* cmd=client|info * resp=3 *\n"
    call CLIENT INFO
    expect [client type] is verbatim
}

test "LIST chooses by id and by type" {
    set ids [lmap _ {1 2 3} {[connect] call CLIENT ID}]
    lassign $ids first _ third
    expect [listed id ID $third 0 -1 $first] has_items [list $first $third]
    expect [listed id TYPE normal] contains $ids
    foreach type {master replica slave pubsub} { expect [call CLIENT LIST TYPE $type] is "" }
    expect [refusal CLIENT LIST TYPE odd] is "ERR Unknown client type 'odd'"
    expect [refusal CLIENT LIST ID 1 x] is "ERR Invalid client ID"
    foreach options {ID TYPE {TYPE normal ID 1}} {
        expect [refusal CLIENT LIST {*}$options] is "ERR syntax error"
    }
}

test "KILL closes the connection from an address" {
    set victim [connect]
    set address [field $victim addr]
    expect [call CLIENT KILL $address] is OK
    expect [$victim rest] is ""
    expect [refusal CLIENT KILL $address] is "ERR No such client"
}

test "KILL closes only those that meet every condition" {
    set victim [connect]
    set id [field $victim id]
    set all [list ID $id ADDR [field $victim addr] LADDR [field $victim laddr] \
        TYPE normal USER default]
    foreach miss {{ADDR 127.0.0.1:1} {LADDR 127.0.0.1:1} {TYPE pubsub} {MAXAGE 1000}} {
        expect [call CLIENT KILL {*}$all {*}$miss] is 0
    }
    expect [call CLIENT KILL {*}$all] is 1
    expect [$victim rest] is ""
}

test "KILL MAXAGE closes a connection once it is that old" {
    set id [[connect] call CLIENT ID]
    wait_until {[listed idle ID $id] >= 1}
    expect [listed age ID $id] >= 1
    expect [call CLIENT KILL ID $id MAXAGE 1] is 1
}

test "KILL spares its caller unless told not to, and then answers first" {
    set server [new_server]
    set others [lmap _ {1 2 3} {$server connect}]
    set caller [$server connect]
    expect [$caller call CLIENT KILL TYPE normal] is 3
    foreach other $others { expect [$other rest] is "" }
    $caller write "CLIENT KILL TYPE normal SKIPME no\r\nPING\r\n"
    expect [$caller rest] is ":1\r\n"
}

test "KILL checks all its options before it closes anything" {
    set victim [connect]
    foreach {options error} {
        {ID 0} "ERR client-id should be greater than 0"
        {ID x} "ERR client-id should be greater than 0"
        {MAXAGE 0} "ERR maxage should be greater than 0"
        {MAXAGE x} "ERR maxage is not an integer or out of range"
        {TYPE odd} "ERR Unknown client type 'odd'"
        {USER bob} "ERR No such user 'bob'"
        {SKIPME maybe} "ERR syntax error"
        {COLOUR red} "ERR syntax error"
        ADDR "ERR syntax error"
    } {
        expect [refusal CLIENT KILL ID [$victim call CLIENT ID] {*}$options] is $error
    }
    expect [$victim call PING] is PONG
}

test "UNBLOCK ends a wait as a timeout does, or with an error" {
    set waiter [connect]
    set id [$waiter call CLIENT ID]
    expect [call CLIENT UNBLOCK $id] is 0
    foreach {reason reply} {
        {} (nil) timeout (nil) ERROR "(error) UNBLOCKED client unblocked via CLIENT UNBLOCK"
    } {
        $waiter write [encode BLPOP jobs 0][encode PING]
        wait_until {[listed flags ID $id] eq "b"}
        expect [call CLIENT UNBLOCK $id {*}$reason] is 1
        expect [$waiter read] is $reply
        expect [$waiter read] is PONG
    }
    expect [call CLIENT UNBLOCK -1] is 0
    expect [refusal CLIENT UNBLOCK one] is "ERR value is not an integer or out of range"
    expect [refusal CLIENT UNBLOCK $id now] is "ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR"
    expect [refusal CLIENT UNBLOCK $id ERROR now] matches "ERR unknown subcommand or wrong number *"
}
