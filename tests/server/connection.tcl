# PING, ECHO, HELLO, AUTH, SELECT, RESET and QUIT.

set wrongpass "WRONGPASS invalid username-password pair or user is disabled."

proc guest {{password secret}} { [new_server -options [list --requirepass $password]] connect }

test "PING and ECHO answer with any bytes" {
    call PING
    expect [client wire] is "+PONG\r\n"
    foreach command {PING ECHO} { expect [call $command "a\r\n\x00\xff"] is "a\r\n\x00\xff" }
    expect [refusal PING a b] is "ERR wrong number of arguments for 'ping' command"
}

test "HELLO describes the server, and changes the protocol only when asked" {
    set id [call CLIENT ID]
    expect [lrange [call HELLO] 0 end-1] \
        is "server redis version 8.8.0 proto 2 id $id mode standalone role master modules"
    expect [client type] is array
    foreach {request protocol type} {3 3 map {} 3 map 2 2 array} {
        expect [dict get [call HELLO {*}$request] proto] is $protocol
        expect [client type] is $type
    }
}

test "a HELLO that fails changes nothing" {
    foreach {request error} [list \
        4 "NOPROTO unsupported protocol version" \
        1 "NOPROTO unsupported protocol version" \
        three "ERR Protocol version is not an integer or out of range" \
        {3 SETNAME ada loudly} "ERR Syntax error in HELLO option 'loudly'" \
        {3 AUTH default} "ERR Syntax error in HELLO option 'AUTH'" \
        {3 SETNAME} "ERR Syntax error in HELLO option 'SETNAME'" \
        {3 SETNAME {a b}} \
            "ERR Client names cannot contain spaces, newlines or special characters." \
        {3 SETNAME ada AUTH bob x} $::wrongpass \
    ] {
        expect [refusal HELLO {*}$request] is $error
        expect [call CLIENT INFO] matches "* name= * resp=2 *"
    }
}

test "HELLO logs in, names the connection and changes the protocol at once" {
    set client [guest]
    expect [$client refusal HELLO 3] matches "NOAUTH HELLO must be called with the client *"
    expect [$client refusal HELLO 3 AUTH default wrong] is $::wrongpass
    expect [dict get [$client call HELLO 3 setname ada auth default secret] proto] is 3
    expect [$client call CLIENT GETNAME] is ada
}

test "AUTH takes the password and nothing like it" {
    set client [guest abab]
    foreach guess [list "" a ab aba ababa ababab ABAB abaB Abab "abab\x00"] {
        expect [$client refusal AUTH $guess] is $::wrongpass
    }
    foreach user {bob DEFAULT ""} { expect [$client refusal AUTH $user abab] is $::wrongpass }
    expect [$client refusal AUTH default abab more] is "ERR syntax error"
    expect [$client refusal PING] is "NOAUTH Authentication required."
    expect [$client call AUTH abab] is OK
    expect [$client call AUTH default abab] is OK
}

test "a failed AUTH does not log a client out" {
    set client [guest]
    $client call AUTH secret
    expect [$client refusal AUTH wrong] is $::wrongpass
    expect [$client call PING] is PONG
}

test "without a password, only the form of AUTH with a user succeeds" {
    expect [refusal AUTH x] matches "ERR AUTH <password> called without any password configured *"
    expect [call AUTH default anything] is OK
    expect [refusal AUTH bob anything] is $::wrongpass
}

test "a new password binds new clients, and may hold any bytes" {
    set server [new_server]
    set old [$server connect]
    $old call CONFIG SET requirepass "a\x00 \xff"
    expect [$old call PING] is PONG
    set new [$server connect]
    expect [$new refusal AUTH a] is $::wrongpass
    expect [$new call AUTH "a\x00 \xff"] is OK
}

test "SELECT moves one connection, even within a pipeline" {
    expect [client pipeline {{SET k zero} {SELECT 15} {GET k} {SET k fifteen} {GET k}}] \
        is {OK OK (nil) OK fifteen}
    expect [[connect] call GET k] is zero
    foreach index {16 -1} { expect [refusal SELECT $index] is "ERR DB index is out of range" }
    expect [refusal SELECT one] is "ERR value is not an integer or out of range"
    expect [call GET k] is fifteen
}

test "RESET makes the connection as new, but for its library" {
    set client [guest]
    $client call HELLO 3 AUTH default secret SETNAME ada
    $client pipeline {{SELECT 2} {CLIENT SETINFO LIB-NAME x}}
    expect [$client call RESET] is RESET
    expect [$client refusal PING] matches "NOAUTH *"
    $client call AUTH secret
    expect [$client call CLIENT INFO] matches "* name= * db=0 * resp=2 lib-name=x *"
}

test "QUIT answers, closes, and drops what follows it" {
    client write "PING\r\nQUIT\r\nSET k v\r\n"
    expect [client rest] is "+PONG\r\n+OK\r\n"
    expect [[connect] call GET k] is (nil)
}
