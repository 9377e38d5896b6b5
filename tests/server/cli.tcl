# shrike cli: commands from its arguments and from a pipe, and the formats of their replies.

source [project_file tests/harness/cli.tcl]
source [project_file tests/harness/slots.tcl]

# What it prints for a Lua value.
proc shown {value args} { cli {*}$args EVAL "redis.setresp(3); return $value" 0 }

# What it prints for these bytes from a server.
proc shown_from_wire {command bytes args} {
    set job [start_cli -p [start_impostor] {*}$args $command]
    close [impersonate $command $bytes]
    $job finish
}

set NESTED {{1, {}, {2, {'a\0\255\n"'}}, {err='E x'}, {ok='fine'}}}

# ---- Formats

test "the terminal format numbers, indents and quotes" {
    expect [shown $NESTED --no-raw] is {1) (integer) 1
2) (empty array)
3) 1) (integer) 2
   2) 1) "a\x00\xff\n\""
4) (error) E x
5) fine
}
    expect [cli --no-raw GET missing] is "(nil)\n"
    expect [shown {{1, 2, 3, 4, 5, 6, 7, 8, {9, 9}, 10}} --no-raw] matches \
        " 1) (integer) 1\n*\n 9) 1) (integer) 9\n    2) (integer) 9\n10) (integer) 10\n"
}

test "the raw format, which is the default off a terminal, has the bare bytes" {
    expect [shown $NESTED] is "1\n\n2\na\0\xff\n\"\nE x\n\nfine\n"
    expect [cli GET missing] is "\n"
    expect [shown {{1, {2, 3}}} -d , -D !] is 1,2,3!
}

test "CSV flattens, and JSON nests" {
    expect [shown $NESTED --csv] is {1,,2,"a\x00\xff\n\"",ERROR,"E x","fine"
}
    expect [shown $NESTED --json] is "\[1,\[\],\[2,\[\"a\\u0000\xff\\n\\\"\"\]\],error:\"E x\",\"fine\"\]\n"
    expect [shown $NESTED --quoted-json] is {[1,[],[2,["a\\x00\\xff\\n\\\""]],error:"E x","fine"]
}
}

test "each format has RESP3's types" {
    foreach {value terminal raw csv json} {
        nil (nil) {} NULL null
        true (true) (true) true true
        {{double=1.5}} {(double) 1.5} 1.5 1.5 1.5
        {{big_number='123'}} {(big number) 123} 123 123 123
        {{set={a=true}}} {1~ "a"} a {"a"} {["a"]}
        {{set={}}} {(empty set)} {} {} {[]}
        {{map={}}} {(empty hash)} {} {} {{}}
        {{map={[1]='b'}}} {1# (integer) 1 => "b"} {1 b} {1,"b"} {{"1":"b"}}
        {{map={a={1, 2}}}} "1# \"a\" => \n   1) (integer) 1\n   2) (integer) 2" "a 1\n2" {"a",1,2} {{"a":[1,2]}}
        {{verbatim_string={format='txt', string='a b'}}} {a b} {a b} {"a b"} {"a b"}
    } {
        foreach flag {--no-raw --raw --csv --json} text [list $terminal $raw $csv $json] {
            expect [shown $value -3 $flag] is $text\n
        }
    }
}

test "JSON speaks RESP3, unless told otherwise" {
    call HSET h f v
    expect [cli --json HGETALL h] is "{\"f\":\"v\"}\n"
    expect [cli --json -2 HGETALL h] is "\[\"f\",\"v\"\]\n"
}

test "a page of text is shown as it is in every format" {
    foreach flag {--no-raw --raw --csv --json} {
        expect [cli $flag INFO cluster] is "# Cluster\r\ncluster_enabled:0\r\n"
    }
}

test "no reply can steer the terminal" {
    set attack "\033\]0;x\007\r\xc2\x9b\x9b\xe0\x80\x9b\xc3\xa9"
    set harmless "\\x1b\]0;x\\x07\\x0d\\xc2\\x9b\\x9b\\xe0\\x80\\x9b\xc3\xa9"
    set length [string length $attack]
    foreach {command reply} [list PING +$attack PING -$attack PING ,$attack PING \($attack \
            PING =[expr {$length + 4}]\r\ntxt:$attack INFO \$$length\r\n$attack \
            PING >2\r\n+invalidate\r\n*1\r\n+$attack\r\n+OK] {
        set output [lindex [shown_from_wire $command $reply\r\n --no-raw --show-pushes yes] 1]
        expect $output contains $harmless
    }
    expect [shown_from_wire PING -$attack\r\n -e] is [list 1 $harmless\n]
}

test "a huge reply is printed whole" {
    set lines [split [cli --no-raw EVAL {
        local items = {}
        for i = 1, 100000 do items[i] = i end
        return {items, string.rep('x', 5000000)}} 0] \n]
    expect [llength $lines] is 100002
    expect [lindex $lines 99999] is "   100000) (integer) 100000"
    expect [string length [lindex $lines 100000]] is 5000005
}

# ---- A command as arguments

test "an error reply gives status 1, and with -e goes to stderr" {
    expect [failed_cli GET] is "ERR wrong number of arguments for 'get' command\n\n"
    expect [failed_cli -e -r 3 GET] is ""
    expect $::stderr is "ERR wrong number of arguments for 'get' command\n"
}

test "-r repeats, with -i between" {
    expect [cli -r 3 -i 0.001 INCR n] is "1\n2\n3\n"
    expect [cli -r 0 INCR n] is ""
    [start_cli -r -1 INCR n] await "\n100\n"
}

test "it ends quietly once nobody reads" {
    expect [[start_job [list sh -c {"$@" | head -n 1} sh {*}[cli_command {-r -1 PING}]]] finish] \
        is {0 {PONG
}}
}

test "a closed stdin is an error" {
    foreach flags {{} --pipe {-x ECHO}} {
        set job [start_job [list sh -c {exec "$@" <&-} sh {*}[cli_command $flags]]]
        expect [$job finish] matches "1 *cannot read stdin: Bad file descriptor*"
    }
}

test "-x and -X take an argument from stdin, byte for byte" {
    cli_with "a\0b\r\n" 0 -x SET k
    expect [call GET k] is "a\0b\r\n"
    cli_with [cli -D "" DUMP k] 0 -X payload RESTORE copy 0 payload REPLACE
    expect [call GET copy] is "a\0b\r\n"
    failed_cli -X payload SET k v
    expect $::stderr contains "no argument is -X's tag"
}

test "--quoted-input takes escapes" {
    cli --quoted-input SET {"a\x00b"} {'c d'}
    expect [call GET a\0b] is "c d"
    foreach word [list \"a "a b"] {
        failed_cli --quoted-input GET $word
        expect $::stderr contains "argument 2 is not one quoted string"
    }
}

test "words after the command are not flags" {
    cli RPUSH l -x --cluster --help
    expect [call LRANGE l 0 -1] is {-x --cluster --help}
}

test "--eval parts keys from arguments at the first comma" {
    write_file [set script [scratch_folder]/s.lua] "\xef\xbb\xbfreturn {KEYS, ARGV}\r\n"
    expect [cli --json --eval $script a b , c , d] is {[["a","b"],["c",",","d"]]
}
    expect [cli --json --eval $script] is "\[\[\],\[\]\]\n"
    failed_cli --eval $script.not
    expect $::stderr contains "s.lua.not: No such file or directory"
}

test "--name names the connection, and --verbose tells of it" {
    expect [cli --name ada --verbose CLIENT GETNAME] is "ada\n"
    expect $::stderr matches "shrike cli: connected to 127.0.0.1:*\n"
}

test "a command does not run in another database than was asked for" {
    failed_cli -n 99 SET k v
    expect $::stderr contains "SELECT failed: ERR DB index is out of range"
    expect [call EXISTS k] is 0
}

test "a password that the server does not need is only warned of" {
    expect [cli -a secret -n 1 SET k v] is "OK\n"
    expect $::stderr contains "AUTH failed"
    expect [cli -n 1 GET k] is "v\n"
}

test "SHUTDOWN succeeds by getting no reply" {
    set server [new_server]
    expect [cli -p [$server port] SHUTDOWN NOSAVE] is ""
    expect [$server wait_for_exit] is 0
    failed_cli -p [$server port] PING
    expect $::stderr contains "Connection refused"
}

test "an error that quotes a long argument is shown whole" {
    set group [string repeat g 100000]
    expect [failed_cli XPENDING stream $group] contains "consumer group '$group'"
}

test "MONITOR goes on past a long value" {
    set job [start_cli MONITOR]
    $job await OK
    call SET long [string repeat v 300000]
    call SET short v
    $job await {"short"}
}

test "a reply that is cut short or is not RESP is an error" {
    expect [shown_from_wire PING "\$5\r\nab"] is {1 {shrike cli: Server closed the connection
}}
    expect [shown_from_wire PING "HTTP/1.1 400\r\n"] matches "1 *Protocol error*"
}

test "bad flags, and those that are not built, are refused by name" {
    foreach {flags message} {
        --bogus "no flag --bogus" {-r x} "-r: 'x' is not"
        {--lru-test 5} "--lru-test: *not built" {--show-pushes maybe} "yes or no" --ldb "needs --eval"
        {-x -X t GET} "cannot both" {--scan GET} "takes no command" SYNC "use --rdb or --replica"
    } {
        failed_cli {*}$flags
        expect $::stderr matches "shrike cli: *$message*"
    }
}

test "help needs no server" {
    expect [cli -p [free_port] help getrange] matches \
        "\n  GETRANGE key start end\n  summary: *\n  since: 2.4.0\n  group: string\n\n"
    expect [cli help @hyperloglog] matches "*PFADD*PFCOUNT*"
    expect [cli help config] matches "*CONFIG GET*CONFIG SET*"
    expect [cli help sentinel masters] contains "SENTINEL MASTERS"
    expect [cli --help] contains "--pipe-timeout <seconds>"
    failed_cli help nothing
}

test "links named redis-cli and redis-server take those roles" {
    set folder [scratch_folder]
    lassign [cli_command {}] program _ _ port
    foreach name {redis-cli redis-server} { file link $folder/$name $program }
    expect [exec $folder/redis-cli -p $port PING] is PONG
    expect [lindex [exec $folder/redis-cli --version] 1] is 8.8.0
    expect [exec $folder/redis-server --version] matches "Shrike server *"
    expect [[start_job [list $folder/redis-server cli]] finish] matches "1 *cli*No such file*"
}

# ---- Commands from a pipe

test "lines are split with quotes, whatever a file's marks and line ends" {
    expect [cli_with "\xef\xbb\xbfSET k \"a b\\x21\"\r\n\r\n2 APPEND k '?'\nGET k" 0] is "OK\n5\n6\na b!??\n"
    set long [string repeat x 300000]
    expect [cli_with "SET k $long\nSTRLEN k\nquit\nPING\n" 0] is "OK\n300000\n"
}

test "UTF-16 is refused by name" {
    foreach flags {{} --pipe {--eval /dev/stdin}} {
        cli_with "\xff\xfeP\0I\0N\0G\0\n\0" 1 {*}$flags
        expect $::stderr matches "shrike cli: * is UTF-16. Save it as UTF-8\n"
    }
}

test "a line that fails gives status 1, and the rest still run" {
    foreach {line message} {"GET \"k" "do not match" "SET k a\0b" NUL "0 PING" "at least once" GET ""} {
        expect [cli_with $line\nPING\n 1] matches "*PONG\n"
        expect $::stderr matches *$message*
    }
    expect [call EXISTS k] is 0
}

test "a script may log in by itself, and then gets the database of -n" {
    set server [new_server -options {--requirepass secret}]
    cli_with "AUTH secret\nSET k v\n" 0 -p [$server port] -n 2
    expect [cli -p [$server port] -a secret -n 2 GET k] is "v\n"
    expect [cli_with "PING\n" 1 -p [$server port] -a wrong] is ""
}

test "a new connection gets the user, protocol, name and database of the last" {
    set server [new_server -config "user ada on >pw +@all ~*"]
    set job [start_cli --verbose -p [$server port]]
    $job type "HELLO 3 AUTH ada pw SETNAME first\nMULTI\nSELECT 3\nEXEC\nECHO ready\n"
    $job await ready\n
    expect [[$server connect] call CLIENT KILL USER ada] is 1
    $job await "closed the connection"
    $job type "CLIENT INFO\nRESET\nECHO ready\n"
    expect [$job await ready\n] matches "* name=first * db=3 * user=ada * resp=3 *"
    [$server connect] call CLIENT KILL TYPE normal
    $job await "closed the connection"
    $job type "CLIENT INFO\nquit\n"
    expect [$job finish] matches "0 * name= * db=0 * user=default * resp=2 *"
}

test "a command never runs outside a transaction that was lost" {
    foreach opening {MULTI "WATCH k" "SCRIPT DEBUG YES"} {
        set job [start_cli --verbose]
        $job type $opening\n
        $job await OK
        call CLIENT KILL TYPE normal
        $job await "closed the connection"
        $job type "SET k v\nSET k v\n"
        expect [$job finish] matches "1 *not sent: MULTI*"
        expect [call EXISTS k] is 0
    }
}

test "a command that may have run is not sent again" {
    set job [start_cli]
    $job type "BLPOP jobs 0\nSET k v\n"
    wait_until {[info_field blocked_clients] == 1}
    call CLIENT KILL TYPE normal
    expect [$job finish] matches "1 *closed the connection*"
    expect [call EXISTS k] is 0
}

test "pushes are shown only on request" {
    set script "CLIENT TRACKING on\nGET k\nSET k 1\nPING\n"
    expect [cli_with $script 0 -3] is "OK\n\nOK\nPONG\n"
    expect [cli_with $script 0 -3 --no-raw --show-pushes yes] contains "-> invalidate: 'k'\n"
}

# ---- Listening

test "SUBSCRIBE prints messages until the connection ends" {
    foreach protocol {-2 -3} {
        set job [start_cli $protocol --csv SUBSCRIBE a b]
        $job await "\"subscribe\",\"a\",1\n\"subscribe\",\"b\",2\n"
        call PUBLISH b hello
        expect [$job await \n] is "\"message\",\"b\",\"hello\"\n"
        call CLIENT KILL TYPE pubsub
        expect [lindex [$job finish] 0] is 1
    }
}

test "replies stay in step through subscribing and unsubscribing" {
    call RPUSH l message a b
    set script "SUBSCRIBE a b\nPSUBSCRIBE c\nSSUBSCRIBE d\nUNSUBSCRIBE\nPUNSUBSCRIBE\nSUNSUBSCRIBE\n"
    foreach protocol {-2 -3} {
        set lines [split [cli_with "${script}UNSUBSCRIBE\nLRANGE l 0 -1\nPING\n" 0 $protocol --csv] \n]
        expect [lrange $lines 8 end] is [list {"unsubscribe",NULL,0} {"message","a","b"} {"PONG"} {}]
    }
}

test "MONITOR prints commands as they run" {
    set job [start_cli MONITOR]
    $job await OK\n
    call SET k v
    $job await "\"SET\" \"k\" \"v\"\n"
}

# ---- A cluster

test "-c follows MOVED and ASK, but not out of a transaction" {
    lassign [new_cluster 2] low high
    set flags [list -c -p [$low port]]
    expect [failed_cli -p [$low port] SET foo 1] is "[redirection MOVED 12182 $high]\n\n"
    expect [cli {*}$flags SET foo 1] is "OK\n"
    expect [cli_with "GET foo\nGET foo\n" 0 {*}$flags] is \
        "-> Redirected to slot \[12182\] located at 127.0.0.1:[$high port]\n1\n1\n"
    expect [cli_with "MULTI\nDEL foo\nEXEC\n" 1 {*}$flags] matches "OK\nMOVED *EXECABORT *"

    open_slot 12182 $high $low
    expect [cli {*}$flags SET "{foo}2" 2] is "OK\n"
    expect [$low call CLUSTER COUNTKEYSINSLOT 12182] is 1
}

test "redirects that go in a circle end with the last of them" {
    set port [start_impostor]
    set job [start_cli -c -p $port GET k]
    for {set i 0} {$i <= 16} {incr i} { impersonate GET "-MOVED 1 :$port\r\n" }
    expect [$job finish] is [list 1 "MOVED 1 :$port\n\n"]
}

# ---- The debugger

test "--ldb steps through a script, and only --ldb-sync-mode keeps its writes" {
    write_file [set script [scratch_folder]/s.lua] "local n = redis.call('INCR', KEYS\[1\])\nreturn n"
    set screen [cli_with "step\neval 'a  b' .. 1\nrestart\ncontinue\nEXISTS n\n" 0 --ldb --eval $script n]
    expect $screen matches \
        "Lua debugging session started*-> 2 *<retval> \"a  b1\"*session started*\n1\n\n(* rolled back)\n\n0\n"
    expect [cli_with "continue\nGET n\n" 0 --ldb-sync-mode --eval $script n] matches "*session ended)\n\n1\n"
}
