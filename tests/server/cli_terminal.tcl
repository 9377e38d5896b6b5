# shrike cli at a terminal: the prompt, editing, history, hints, completion and Ctrl-C.

source [project_file tests/harness/cli.tcl]

set CTRL_C \003
set CTRL_D \004
set CTRL_U \025
set UP \033\[A

proc open_prompt {args} {
    set ::terminal [start_terminal {*}$args]
    $::terminal await "> "
}

# Returns what the line's command printed, and the next prompt.
proc enter {line} {
    $::terminal type $line\r
    $::terminal await \n
    string map {\r\n \n} [$::terminal await "> "]
}

proc leave {{keys "quit\r"}} {
    $::terminal type $keys
    $::terminal await "exit 0."
}

# Hints are grey. One is drawn whenever the typing pauses, so earlier ones may come first.
proc await_hint {typed hint} {
    $::terminal type $::CTRL_U$typed
    $::terminal await "\033\[90m$hint\033\[0m"
}

test "the prompt shows the server, the database and a transaction" {
    set name 127.0.0.1:[lindex [cli_command {}] 3]
    expect [open_prompt] matches "*$name> "
    expect [enter {SET k "a b"}] is "OK\n$name> "
    expect [enter "2 GET k"] is "\"a b\"\n\"a b\"\n$name> "
    expect [enter "SELECT 2"] is "OK\n$name\[2\]> "
    expect [enter "SELECT 99"] is "(error) ERR DB index is out of range\n$name\[2\]> "
    expect [enter MULTI] is "OK\n$name\[2\](TX)> "
    enter GET
    expect [enter EXEC] matches "(error) EXECABORT *\n$name?2?> "
    expect [enter RESET] is "RESET\n$name> "
    leave $CTRL_D
}

test "the line can be edited, and may hold UTF-8" {
    open_prompt
    $terminal type "ET k \xc3\xa9x\177\001S\r"
    $terminal await OK
    expect [call GET k] is \xc3\xa9
    leave
}

test "it starts without a server, and connect goes to one" {
    expect [open_prompt -p [free_port]] matches "*Connection refused*not connected> "
    expect [enter PING] matches "*Connection refused\nnot connected> "
    set port [lindex [cli_command {}] 3]
    expect [enter "connect 127.0.0.1 $port"] is "127.0.0.1:$port> "
    expect [enter help] contains "connect HOST PORT"
    expect [enter clear] contains "\033\[2J"
    leave
}

test "after the server has restarted, the next command logs in again" {
    set server [new_server -options {--requirepass secret}]
    open_prompt -p [$server port]
    enter "AUTH secret"
    enter "SELECT 1"
    enter "SET k v"
    set server [$server restart -port [$server port]]
    expect [enter "GET k"] matches "*\"v\"\n*"
    leave
}

test "the rest of a lost transaction is withheld, up to its EXEC or DISCARD" {
    open_prompt --verbose
    foreach ending {EXEC DISCARD} {
        enter MULTI
        call CLIENT KILL TYPE normal
        $terminal await "closed the connection"
        $terminal await "> "
        foreach _ {1 2} { expect [enter "SET k v"] contains "not sent" }
        enter $ending
        expect [enter "EXISTS k"] contains "(integer) 0"
    }
    leave
}

test "Ctrl-C drops a line, and on an empty one leaves" {
    open_prompt
    await_hint "APPEND k" " value"
    $terminal type $CTRL_C
    $terminal await "> "
    expect [enter PING] matches "PONG\n*"
    leave $CTRL_C
}

test "Ctrl-C leaves a blocking command, MONITOR and a repeat, and keeps the database" {
    open_prompt -n 1
    foreach {line condition} {
        "BLPOP jobs 0" {[info_field blocked_clients] == 1}
        MONITOR {[string match *flags=O* [call CLIENT LIST]]}
        "1000000000 SET k v" {[info_field db1] ne ""}
    } {
        $terminal type $line\r
        $terminal await \n
        wait_until "!\[catch {expr {$condition}} holds\] && \$holds"
        $terminal type $CTRL_C
        $terminal await "\[1\]> "
        expect [enter "CLIENT INFO"] matches "* flags=N db=1 *"
    }
    wait_until {[info_field blocked_clients] == 0}
    leave
}

test "messages appear above the line, until Ctrl-C ends the subscriptions" {
    foreach protocol {-2 -3} {
        open_prompt $protocol
        expect [enter "SUBSCRIBE news"] matches "*3) (integer) 1\n*(subscribed mode)> "
        await_hint "PING" " \[message\]"
        call PUBLISH news hello
        expect [$terminal await "mode)> PING"] contains "3) \"hello\"\r\n"
        expect [string toupper [enter ""]] contains PONG
        $terminal type $CTRL_C
        expect [$terminal await "> "] lacks subscribed
        expect [enter "GET k"] matches "(nil)\n*"
        leave
        wait_until {[call PUBSUB CHANNELS] eq ""}
    }
}

test "the history outlasts a run, in a private file" {
    write_file [new_home]/.rediscli_history "ECHO older"
    open_prompt
    enter "ECHO old"
    enter "ECHO old"
    leave $CTRL_D
    expect [read_file $home/.rediscli_history] is "ECHO older\nECHO old\n"
    expect [file attributes $home/.rediscli_history -permissions] is 00600
    open_prompt
    expect [enter $UP$UP] matches "\"older\"\n*"
    leave
}

test "a long history is cut to its last thousand lines" {
    for {set i 1} {$i <= 2500} {incr i} { append lines "ECHO $i\n" }
    write_file [new_home]/.rediscli_history $lines
    open_prompt
    leave $CTRL_D
    expect [read_file $home/.rediscli_history] matches "ECHO 1501\n*\nECHO 2500\n"
}

test "no line with a password enters the history" {
    open_prompt -p [[new_server -options {--requirepass main}] port] -a main
    enter "ECHO kept"
    foreach line {
        "AUTH s3cret" "auth ada s3cret" "2 AUTH s3cret" "AUTH \"s3cret" "AUTH\"s3cret" "AUTH\"s3cret\""
        "HELLO 2 AUTH ada s3cret" "ACL SETUSER ada >s3cret" "CONFIG SET hz 10 masterauth s3cret"
        "CONFIG SET requirepas s3cret" "MIGRATE 127.0.0.1 1 k 0 1 AUTH2 ada s3cret"
        "SENTINEL SET main auth-pass s3cret" "SENTINEL CONFIG SET sentinel-pass s3cret"
        "CONFIG SET \"requirepass s3cret" "CONFIG SET MasterAuth=s3cret" "CONFIG requirepass s3cret"
        "ACL SETUSR ada >s3cret" "redis-cli -a s3cret" "connect redis://:s3cret@127.0.0.1"
    } { enter $line }
    expect [enter $UP] matches "\"kept\"\n*"
    leave $CTRL_D
    expect [read_file $home/.rediscli_history] is "ECHO kept\n"
}

test "a hint has only what is left to type" {
    open_prompt
    foreach {typed hint} {
        getrange " key start end"
        "getrange k " "start end"
        "3 GETRANGE k 1" " end"
        "config get " "parameter ..."
        "mset k v k2" " value [key value] ..."
        "blpop a b " "[key ...] timeout"
        "zadd z ch gt " "[NX | XX] [INCR] <score member> ..."
        "zadd z ch 1 m " "[score member] ..."
        "scan 0 count " "count [MATCH pattern] [TYPE type]"
        "scan 0 type hash MA" " [MATCH pattern] [COUNT count]"
        "lmove a b left " "<LEFT | RIGHT>"
        "xread count 1 streams " "key ... id ..."
        "sort_ro k get # alpha limit 0 1 " "[GET get-pattern] ... [BY by-pattern] [ASC | DESC]"
        "getex k px " "milliseconds"
    } { await_hint $typed $hint }
    leave ${CTRL_U}quit\r
}

test "hints can be turned off, also in the preferences" {
    write_file [new_home]/.redisclirc "# Quiet.\r\n:set nohints\r\n"
    open_prompt
    $terminal type "GET "
    $terminal await "GET "
    $terminal type "k\r"
    expect [$terminal await (nil)] lacks "\033\[90m"
    $terminal await "> "
    enter ":set hints"
    await_hint "GET " key
    leave ${CTRL_U}quit\r
}

test "Tab completes commands, subcommands, keywords and topics, in the case that is typed" {
    open_prompt
    foreach typed {"incrbyf\tk 1" "OBJ\tENC\tk" "getex k pers\t" "help @hyp\t"} {
        $terminal type $typed\r
        $terminal await \n
        $terminal await "> "
    }
    $terminal type "zunion\t"
    expect [$terminal await "> zunion"] matches "*zunion  *zunionstore\r\n*"
    leave $CTRL_U$CTRL_D
    expect [read_file $home/.rediscli_history] is \
        "incrbyfloat k 1\nOBJECT ENCODING k\ngetex k persist \nhelp @hyperloglog \n"
}

test "the debugger has a prompt of its own" {
    write_file [set script [scratch_folder]/s.lua] "return 1 + 1"
    set terminal [start_terminal --ldb-sync-mode --eval $script]
    $terminal await "lua debugger> "
    expect [enter continue] matches "*(integer) 2\n*session ended*127.0.0.1:*> "
    leave
}
