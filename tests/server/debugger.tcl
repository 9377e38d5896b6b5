# SCRIPT DEBUG.

source [project_file tests/harness/snapshot.tcl]
source [project_file tests/harness/log_files.tcl]

set SOURCE {local t = {1, 'x\n', {k = true}}
local function double(n)
  return n * 2
end
redis.call('SET', KEYS[1], ARGV[1])
local four = double(2)
redis.debug(four, 'seen')
redis.breakpoint()
return redis.call('GET', KEYS[1])}

proc stop_at {line reason} { return "* Stopped at $line, stop reason = $reason" }

# Returns the client, stopped at the first line.
proc begin {client mode source} {
    $client call SCRIPT DEBUG $mode
    expect [lindex [$client call EVAL $source 1 k v] 0] is [stop_at 1 "step over"]
    return $client
}

# Sends the last command, and returns the script's reply.
proc finish {client {command continue}} {
    expect [lindex [$client call $command] end] is <endsession>
    set reply [$client read]
    expect [$client rest] is ""
    return $reply
}

proc child_of {server} {
    [$server connect] call PING ;# by then the server has logged it
    lindex [regexp -all -inline {begins in process (\d+)} [$server log]] end
}

proc is_alive {pid} { expr {![catch {read_file /proc/$pid/stat} stat] && [lindex $stat 2] ne "Z"} }

proc need_proc {} { if {![file exists /proc/self/fd]} { skip "it needs /proc" } }

foreach mode {YES SYNC} {
    test "$mode: stepping shows each line, and the commands that it calls" {
        set session [begin [connect] $mode $SOURCE]
        expect [$session call step] is [list [stop_at 4 "step over"] "-> 4   end"]
        $session call n
        expect [lrange [$session call s] 0 2] \
            is [list "<redis> SET k v" {<reply> "+OK"} [stop_at 6 "step over"]]
        expect [lrange [$session call c] 0 1] \
            is [list {<debug> line 7: 4, "seen"} [stop_at 9 "redis.breakpoint() called"]]
        expect [finish $session] is v
        expect [call EXISTS k] is [expr {$mode eq "SYNC"}]
    }

    test "$mode: abort ends the script, and an error in it is passed on" {
        set session [begin [connect] $mode "redis.call('SET', 'k', 1)\nredis.call('SET', 'k', 2)"]
        $session call step
        expect [finish $session abort] matches "(error) ERR script aborted for user request *:2."
        expect [call GET k] is [expr {$mode eq "SYNC" ? 1 : "(nil)"}]
        expect [finish [begin [connect] $mode {error('no')}]] matches "*user_script:1: no *"
    }

    test "$mode: an endless loop stops for the client, and an endless eval ends the session" {
        set server [new_server -options {--busy-reply-threshold 20}]
        set session [begin [$server connect] $mode {while true do end}]
        expect [lindex [$session call c] 0] is [stop_at 1 "timeout reached, infinite loop?"]
        $session send eval {while true do pcall(function() while true do end end) end}
        expect [lindex [$session read] end] is <endsession>
        expect [$session read] matches "(error) ERR The debugger's eval took too long*"
    }

    test "$mode: an eval that does not compile leaves the script where it was" {
        set session [begin [connect] $mode "local a = type(1)\nlocal b = 2\nlocal c = 3"]
        $session call step
        $session call eval )
        expect [finish $session abort] matches "(error) ERR script aborted for user request *:2."
    }

    test "$mode: a user's rules hold for the debugger's commands" {
        set server [new_server -config "user ann on nopass ~k +@all -del"]
        set session [$server connect]
        $session call AUTH ann any
        begin $session $mode {return 1}
        foreach command {{redis GET secret} {redis DEL k} {eval redis.call('GET','secret')}} {
            expect [lindex [$session call {*}$command] end] matches "<error> *ACL failure in script*"
        }
        expect [lindex [$session call redis SHUTDOWN] end] matches "<error> *not allowed from script"
        expect [finish $session] is 1
    }

    test "$mode: a session works over TLS" {
        set session [begin [[new_server -via tls] connect] $mode $SOURCE]
        expect [lindex [$session call redis ECHO hi] end] is {<reply> "hi"}
        $session call c
        expect [finish $session] is v
    }
}

test "breakpoints are set, listed and cleared, and trace shows the calls" {
    set session [begin [connect] YES $SOURCE]
    expect [lindex [$session call break 3] 1] is "  #3     return n * 2"
    $session call b 5
    expect [$session call b 99 x -4 -5] is [list "Wrong line number." "Invalid argument:'x'" \
        "No breakpoint in the specified line." "Breakpoint removed."]
    expect [$session call b] is [list "1 breakpoints set:" "  #3     return n * 2"]
    expect [$session call c] is [list [stop_at 3 "break point"] "->#3     return n * 2"]
    expect [$session call trace] is [list "In double:" "->#3     return n * 2" \
        "From top level:" "   6   local four = double(2)"]
    expect [$session call print] is [list "<value> n = 2"]
    expect [$session call p t] is [list {<value> {1; "x\n"; {["k"]=true}}}]
    expect [$session call p ARGV] is [list {<value> {"v"}}]
    expect [$session call p nothing] is [list "No such variable."]
    expect [$session call b 0] is [list "All breakpoints removed."]
    expect [llength [$session call whole]] is 9
    expect [llength [$session call list]] is 8
    expect [$session call list 4 0] is [list "   4   end"]
}

test "eval and redis run more code, and maxlen bounds what is shown" {
    set session [begin [connect] YES {return 1}]
    expect [$session call eval 1 + #KEYS] is [list "<retval> 2"]
    expect [$session call e local x = 5 return {{a = x}}] is [list {<retval> {["a"]=5}}]
    expect [$session call e x = 1] is [list "<error> ldb_eval:1: Attempt to modify a readonly table"]
    expect [$session call redis MGET a b] is [list "<redis> MGET a b" {<reply> [NULL,NULL]}]
    expect [$session call maxlen 1] is [list "<value> replies are truncated at 60 bytes."]
    set tangle {local t = {} for i = 1, 1000 do t[i] = t end return t}
    expect [string length [lindex [$session call eval $tangle] 0]] is 64
    expect [lindex [$session call what] 0] matches "<error> Unknown Redis Lua debugger command*"
    expect [llength [$session call help]] > 12
    expect [finish $session] is 1
}

test "a script that cannot begin, or a garbled request, ends the session" {
    set client [connect]
    $client call SCRIPT DEBUG YES
    expect [$client call EVAL ( 0] is <endsession>
    expect [$client read] matches "(error) ERR Error compiling script*"
    expect [$client rest] is ""

    set session [begin [connect] SYNC {return 1}]
    $session write "*1\r\n\$9999999\r\n"
    expect [$session read] is <endsession>
    expect [$session read] matches "(error) ERR protocol error*"
}

test "only EVAL is debugged, until SCRIPT DEBUG NO" {
    expect [refusal SCRIPT DEBUG maybe] is "ERR Use SCRIPT DEBUG YES/SYNC/NO"
    expect [lindex [client pipeline {MULTI {SCRIPT DEBUG YES} EXEC}] end] matches "*outside a pipeline*"
    call SCRIPT DEBUG YES
    expect [refusal EVALSHA [string repeat a 40] 0] matches "ERR Please use EVAL instead*"
    call SCRIPT DEBUG NO
    expect [call EVAL {redis.debug(1) return redis.breakpoint()} 0] is (nil)
}

test "a transaction cannot keep changes that were to be thrown away" {
    call SCRIPT DEBUG YES
    set replies [client pipeline {MULTI {EVAL "redis.call('SET', 'k', 1)" 0} EXEC}]
    expect [lindex $replies end] matches "*cannot be debugged inside a transaction*"
    expect [call EXISTS k] is 0
}

test "YES: nothing reaches the log, a running snapshot or another client" {
    set server [snapshot_server --appendonly yes --notify-keyspace-events KEA]
    set client [$server connect]
    grow $client hash big 2000 100
    $client call SET k old
    set listener [$server connect]
    $listener call PSUBSCRIBE *
    set digest [begin_held_snapshot $client]

    set session [begin [$server connect] YES {for _, field in ipairs(redis.call('HKEYS', 'big'))
        do redis.call('HDEL', 'big', field) end
        redis.call('SET', 'k', 'new') redis.call('PUBLISH', 'news', 1) redis.call('INFO')
        return redis.call('FLUSHALL')}]
    expect [finish $session] is OK
    expect [$listener call PING] is {pong {}}
    expect [read_file [$server path $INCREMENT]] lacks HDEL
    expect [$client call DEBUG FULL-DIGEST] is $digest
    check_snapshot $server $client $digest
}

test "YES: replies to earlier requests come first, and once" {
    set session [[new_server -options {--appendfsync always}] connect]
    $session call SCRIPT DEBUG YES
    $session write [encode INCR n][encode EVAL {return redis.call('INCR', 'n')} 0]
    expect [$session read] is 1
    expect [lindex [$session read] 0] is [stop_at 1 "step over"]
    expect [finish $session] is 2
}

test "YES: the child holds only its socket, and a signal to it does not stop the server" {
    need_proc
    set server [new_server]
    set other [$server connect]
    set session [begin [$server connect] YES {return 1}]
    set pid [child_of $server]
    expect [llength [glob /proc/$pid/fd/*]] is 4
    exec sh -c "kill $pid"
    expect [$session rest] is ""
    wait_until {![file exists /proc/$pid]}
    expect [$other call PING] is PONG
}

test "YES: the child ends with its client, and with the server" {
    need_proc
    set server [new_server]
    foreach ending {
        {$session close}
        {[$server connect] call CLIENT KILL TYPE normal}
        {$server stop; set server [$server restart]}
        {$server stop KILL; set server [$server restart]}
    } {
        set session [begin [$server connect] YES {return 1}]
        set pid [child_of $server]
        eval $ending
        wait_until {![is_alive $pid]}
    }
    expect [[$server connect] call PING] is PONG
}

test "YES: there are at most eight sessions" {
    set server [new_server]
    set sessions [lmap _ [names s 8] { begin [$server connect] YES {return 1} }]
    set late [$server connect]
    $late call SCRIPT DEBUG YES
    expect [$late call EVAL {return 1} 0] is <endsession>
    expect [$late read] matches "(error) ERR Fork() failed: *too many debugging sessions"
    expect [[$server connect] info total_forks] is 8
    finish [lindex $sessions 0]
    $server wait_for_log "*debugging session in process * is over*"
    expect [finish [begin [$server connect] YES {return 2}]] is 2
}

test "SYNC: acknowledged changes outlast a crash, and a script outlasts its client" {
    set server [new_server -options $LOG_ON]
    set session [begin [$server connect] SYNC "redis.call('INCR', 'n')\nredis.call('INCR', 'n')"]
    $session call step
    $session close
    set session [begin [$server connect] SYNC {return 1}]
    $session call redis INCR n
    expect [finish $session] is 1
    $server stop KILL
    expect [[[$server restart] connect] call GET n] is 3
}

test "SYNC: a stopped script makes the server busy, and can be killed" {
    set server [new_server -options {--busy-reply-threshold 1}]
    set other [$server connect]
    set session [begin [$server connect] SYNC {return 1}]
    expect [$other refusal PING] matches "BUSY *"
    expect [$session call eval 7] is [list "<retval> 7"]
    $other call SCRIPT KILL
    expect [$session read] is <endsession>
    expect [$session read] matches "(error) ERR Script killed by user*"
    expect [$other call PING] is PONG
}
