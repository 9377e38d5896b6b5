# The request parser as a client meets it: framing, inline commands, errors and the end of input.

source [project_file tests/harness/load.tcl]

proc protocol_error {cause} { return "-ERR Protocol error: $cause\r\n" }

# Writes each piece only when the server has received the one before it.
proc write_pieces {client pieces} {
    set id [$client call CLIENT ID]
    set received [bytes_received $id]
    foreach piece $pieces {
        $client write $piece
        incr received [string length $piece]
        wait_until {[bytes_received $id] == $received}
    }
}

proc bytes_received {id} { lindex [regexp -inline {tot-net-in=(\d+)} [call CLIENT LIST ID $id]] 1 }

set mixed [encode_all [list [list SET k "a\r\n\$1\r\n\0"] {GET k} {ECHO {}}]]
append mixed "*0\r\nECHO \"x y\"\r\n\r\n" [encode ECHO [string repeat z 100]] "PING\n"
set mixed_replies [list OK "a\r\n\$1\r\n\0" "" "x y" [string repeat z 100] PONG]

test "a pipeline may be cut in two anywhere" {
    for {set cut 1} {$cut < [string length $mixed]} {incr cut} {
        set sender [connect]
        write_pieces $sender [list [string range $mixed 0 $cut-1]]
        $sender write [string range $mixed $cut end]
        expect [read_replies $sender 6] is $mixed_replies
        $sender close
    }
}

test "a pipeline may arrive a byte at a time" {
    set sender [connect]
    write_pieces $sender [split $mixed ""]
    expect [read_replies $sender 6] is $mixed_replies
}

test "requests of any size may arrive in pieces of any size" {
    expr {srand(1)}
    set texts [lmap size {1 9 10 99 100 16383 16384 16385 3 65535 65536 65537 300000 0 70000} {
        string range [string repeat "$size\r\n" $size] 0 $size-1
    }]
    set bytes [encode_all [lmap text $texts {list ECHO $text}]]
    foreach largest {3000 20000 150000} {
        set pieces {}
        for {set at 0} {$at < [string length $bytes]} {incr at $size} {
            set size [expr {1 + int(rand() * $largest)}]
            lappend pieces [string range $bytes $at [expr {$at + $size - 1}]]
        }
        set sender [connect]
        write_pieces $sender $pieces
        foreach text $texts { expect [$sender read] is $text }
    }
}

test "the partial requests of many clients do not mix" {
    set server [new_server]
    set clients [lmap _ [lrepeat 70 {}] {$server connect}]
    foreach client $clients {
        $client call PING
        lappend heads $client "ECHO first$client\r\n[string range [encode ECHO $client] 0 end-4]"
    }
    at_once $server {*}$heads
    foreach client $clients {
        expect [$client read] is first$client
        $client write [string range [encode ECHO $client] end-3 end]
    }
    foreach client $clients { expect [$client read] is $client }
}

test "a request may have a great many arguments" {
    call SET k v
    expect [call EXISTS {*}[lrepeat 100000 k absent]] is 100000
    expect [call EXISTS k] is 1
}

test "empty requests get no reply" {
    client write "*0\r\n*-1\r\n*-100\r\n\r\n\n \t \r\n"
    expect [call ECHO next] is next
}

test "inline commands are split and unquoted" {
    foreach {line text} {
        {ECHO plain}             plain
        {  echo    spaced  }     spaced
        "ECHO\ttab"              tab
        {ECHO "two words"}       {two words}
        {ECHO ""}                {}
        {ECHO "\x41\xff\n\t\""}  "A\xff\n\t\""
        {ECHO "\xzz"}            xzz
        {ECHO 'it\'s \n'}        {it's \n}
        {ECHO bare"ly quoted"}   {barely quoted}
    } {
        foreach ending [list \r\n \n] {
            client write $line$ending
            expect [client read] is $text
        }
    }
}

test "long inline commands may follow each other" {
    set texts [lmap letter {a b c d e} {string repeat $letter 65000}]
    client write [join [lmap text $texts {string cat "ECHO " $text \r\n}] ""]
    foreach text $texts { expect [client read] is $text }
}

set endless [string repeat 1 [expr {64 * $KIB + 1}]]
foreach {fault bytes cause} [list \
    "a count that is no number"   "*x\r\n"                     "invalid multibulk length" \
    "a missing count"             "*\r\n"                      "invalid multibulk length" \
    "a padded count"              "*01\r\n"                    "invalid multibulk length" \
    "a count past 31 bits"        "*2147483648\r\n"            "invalid multibulk length" \
    "a count past 64 bits"        "*18446744073709551617\r\n"  "invalid multibulk length" \
    "an endless count"            "*$endless"                  "too big mbulk count string" \
    "a length that is no number"  "*1\r\n\$4x\r\n"             "invalid bulk length" \
    "a missing length"            "*1\r\n\$\r\n"               "invalid bulk length" \
    "a signed length"             "*1\r\n\$+4\r\nPING\r\n"     "invalid bulk length" \
    "a padded length"             "*1\r\n\$04\r\nPING\r\n"     "invalid bulk length" \
    "a negative length"           "*1\r\n\$-1\r\n"             "invalid bulk length" \
    "a length past 512 MiB"       "*1\r\n\$536870913\r\n"      "invalid bulk length" \
    "an endless length"           "*1\r\n\$$endless"           "too big bulk count string" \
    "an integer as an argument"   "*2\r\n\$4\r\nECHO\r\n:1\r\n" "expected '\$', got ':'" \
    "a nested array"              "*1\r\n*1\r\n"               "expected '\$', got '*'" \
    "a blank line in an array"    "*1\r\n\r\n"                 "expected '\$', got ' '" \
    "an endless inline command"   $endless                     "too big inline request" \
    "an open double quote"        "ECHO \"a\r\n"               "unbalanced quotes in request" \
    "an open single quote"        "ECHO 'a\r\n"                "unbalanced quotes in request" \
    "text after a closing quote"  "ECHO \"a\"b\r\n"            "unbalanced quotes in request" \
] {
    test "$fault is a protocol error, after the replies before it" {
        expect [write_until_closed [connect] "INCR n\r\n$bytes"] is ":1\r\n[protocol_error $cause]"
        expect [call GET n] is 1
    }
}

test "nothing runs after a protocol error, even one in a request that came in pieces" {
    set sender [connect]
    write_pieces $sender [list "*3\r\n\$3\r\nSET\r\n" "\$1\r\nk\r\n"]
    expect [write_until_closed $sender "+v\r\nSET k v\r\n"] is \
        [protocol_error "expected '\$', got '+'"]
    expect [call DBSIZE] is 0
}

test "a protocol error waits its turn behind a long pipeline" {
    set answer [write_until_closed [connect] "[string repeat "PING\r\n" 50000]*x\r\n"]
    expect $answer is "[string repeat "+PONG\r\n" 50000][protocol_error {invalid multibulk length}]"
}

test "proto-max-bulk-len binds the very next request" {
    configure proto-max-bulk-len 2mb
    set sender [connect]
    $sender call SET k [string repeat x [expr {2 * $MIB}]]
    set bytes "CONFIG SET proto-max-bulk-len 1mb\r\n*1\r\n\$[expr {$MIB + 1}]\r\n"
    expect [write_until_closed $sender $bytes] is "+OK\r\n[protocol_error {invalid bulk length}]"
}

test "before AUTH, a request has at most 10 arguments of 16 KiB" {
    set server [new_server -options {--requirepass secret}]
    set longest [string repeat x [expr {16 * $KIB}]]
    expect [[$server connect] refusal DEL {*}[lrepeat 9 $longest]] matches "NOAUTH *"
    expect [write_until_closed [$server connect] "*11\r\n"] is \
        [protocol_error "unauthenticated multibulk length"]
    expect [write_until_closed [$server connect] "*1\r\n\$16385\r\n"] is \
        [protocol_error "unauthenticated bulk length"]
}

test "AUTH, HELLO and RESET change the limits within a pipeline" {
    set server [new_server -options {--requirepass secret}]
    set wide [encode DEL {*}[names k 20] [string repeat x 20000]]
    set refused [protocol_error "unauthenticated multibulk length"]
    foreach login {{AUTH secret} {HELLO 2 AUTH default secret}} {
        expect [write_until_closed [$server connect] "$login\r\n${wide}RESET\r\n$wide"] matches \
            "*:0\r\n+RESET\r\n$refused"
    }
    expect [write_until_closed [$server connect] "AUTH no\r\n$wide"] matches "-WRONGPASS*$refused"
}

test "an HTTP request is dropped before its body runs, with one warning" {
    set server [new_server]
    foreach head [list "POST / HTTP/1.1" "PUT / HTTP/1.1\r\nHost: a" "GET / HTTP/1.1\r\nhOsT: a"] {
        write_until_closed [$server connect] "$head\r\n\r\nSET k v\r\n"
    }
    expect [[$server connect] call DBSIZE] is 0
    expect [regexp -all {spoke HTTP} [$server log]] is 1
}

test "at the end of input, complete commands run and a partial one does not" {
    set sender [connect]
    $sender write "[string repeat "INCR n\r\n" 50000][string range [encode SET k v] 0 end-1]"
    $sender close_output
    expect [$sender rest] is :[join [lrange [names "" 50001] 1 end] "\r\n:"]\r\n
    expect [call EXISTS k] is 0
}

test "a command runs even if its sender has gone" {
    set sender [connect]
    $sender send SET k v
    $sender close
    wait_until {[call EXISTS k]}
}
