# Modules' replies, the commands that they call, and their effects.

set STEPS_COMMAND calls.run
source [project_file tests/harness/steps.tcl]
source [project_file tests/harness/raw_replica.tcl]
source [project_file tests/harness/cluster.tcl]

# The bytes of a reply, with a space for each line end.
proc wire {client args} {
    $client send {*}$args
    $client send ECHO over
    set text ""
    while {![string match "*\$4 over " $text]} {
        append text [string trimright [gets [$client channel]] \r] " "
    }
    string range $text 0 end-9
}

# ---- Replies

# What calls.say is told, and what that comes to in RESP2 and in RESP3.
set SAMPLES {
    +fine {+fine} {+fine}
    {{-OOPS no}} {-OOPS no} {-OOPS no}
    {{fERR at}} {-ERR at 42} {-ERR at 42}
    :-7 :-7 :-7
    {#1} :1 {#t}
    ,0.1 {$3 0.1} ,0.1
    ,-inf {$4 -inf} ,-inf
    L2.5 {$3 2.5} ,2.5
    L1e20 {$21 100000000000000000000} ,100000000000000000000
    L1.00000000000000001 {$19 1.00000000000000001} ,1.00000000000000001
    (123 {$3 123} (123
    {$text} {$4 text} {$4 text}
    ctext {$4 text} {$4 text}
    e {$0 } {$0 }
    =a {$1 a} {=5 txt:a}
    va {$1 a} {=5 mkd:a}
    _ {$-1} _
    n *-1 _
    0 *0 *0
    {*2 :1 ~1 :2} {*2 :1 *1 :2} {*2 :1 ~1 :2}
    {%1 :1 :2} {*2 :1 :2} {%1 :1 :2}
    {*-1 :1 %-1 :2 ~-1 s0 m1 *-1 :3 a1 a3} {*3 :1 *2 :2 *0 *1 :3} {*3 :1 %1 :2 ~0 *1 :3}
    {*2 *-1 a0 *-1 n a1} {*2 *0 *1 *-1} {*2 *0 *1 _}
}

test "every kind of reply is the same however the command is reached" {
    start
    foreach resp {2 3} {
        set client [$server connect -resp $resp]
        foreach {words in(2) in(3)} $::SAMPLES {
            set bytes $in($resp)
            expect [wire $client calls.say {*}$words] is $bytes
            expect [wire $client calls.say *-1 {*}$words a1] is "*1 $bytes"
            expect [wire $client calls.run call 0 calls.say {*}$words] is "*1 $bytes"
            expect [wire $client calls.thread {*}$words] is $bytes
            set proto [$client call calls.run proto 0 calls.say {*}$words]
            expect [string map {\r\n " "} [lindex $proto 0]] is "$bytes "
            $client pipeline [list MULTI [list calls.say {*}$words]]
            expect [wire $client EXEC] is "*1 $bytes"
        }
    }
}

test "attributes are for RESP3 alone" {
    start
    expect [wire $client calls.say |1] is {$2 no}
    set client [$server connect -resp 3]
    expect [wire $client calls.say |1 +a :1 :2] is {|1 +a :1 :2}
    expect [wire $client calls.say *1 |-1 +a :1 t1 :2] is {*1 |1 +a :1 :2}
}

test "a script gets a module's replies as values" {
    start
    set script {redis.setresp(3); return cjson.encode(redis.pcall('calls.say', unpack(ARGV)))}
    foreach {words json} {
        {*-1 :1 %-1 ck ,1.5 m1 #1 a3} {[1,{"map":{"k":{"double":1.5}}},true]}
        {*2 |1 +a :1 :2 :3} {[2,3]}
    } {
        expect [ask EVAL $script 0 {*}$words] is $json
    }
}

test "WrongArity names the command, and a module's errors are counted" {
    start
    expect [$client refusal calls.say w] is "ERR wrong number of arguments for 'calls.say' command"
    expect [$client refusal calls.say "-OOPS a\r\nb\r\n"] is "OOPS a  b"
    wire $client calls.say *-1 "-OOPS within" a1
    $client refusal calls.thread "-OOPS from afar"
    expect [$client info errorstat_OOPS] is count=3
    expect [$client info cmdstat_calls.say] matches *failed_calls=3*
}

test "a reply that a module leaves unfinished is mended" {
    shrike_only
    start
    expect [wire $client calls.say *-1 :1 *-1 :2 :3] is {*2 :1 *2 :2 :3}
    expect [wire $client calls.say :1 a1] is :1
    expect [$server log] matches "*misuse*never set*misuse*none was postponed*"
    expect [ask EVAL {return #redis.call('calls.say', '*3', ':1')} 0] is 3
    expect [wire $client EVAL {return redis.call('calls.say')} 0] is {$-1}
    expect [wire $client calls.run call "" calls.say *2 :1] is {*1 *2 :1 $-1}
}

# ---- Call

test "every letter of a format gives its argument" {
    start
    set many [names item 100]
    run [list letters k {*}$many]
    expect [ask LRANGE k 0 -1] is [list text "a\0b" -7 {*}$many 8]
}

test "a call's reply gives its type, length and contents" {
    start
    steps {
        inspect {} SET k v -> 0 2 OK
        inspect {} GET k -> 0 1 v
        inspect {} GET missing -> 4 0 {}
        inspect {} INCR k -> 1 43 {ERR value is not an integer or out of range}
        inspect {} calls.say *3 :5 *1 cab n -> 3 3 {{2 0 5} {3 1 {{0 2 ab}}} {4 0 {}}}
        inspect {} calls.say %1 #1 ,1.5 -> 3 2 {{2 0 1} {0 3 1.5}}
        inspect 3 calls.say %1 #1 ,1.5 -> 5 1 {{7 0 1} {8 0 1.5}}
        inspect 3 calls.say ~2 (12 vhi -> 6 2 {{9 0 12} {10 0 mkd/hi}}
        inspect 3 calls.say *2 |1 ca :1 :2 :3 -> 3 2 {{2 0 2 {11 1 *}} {2 0 3}}
        string {} GET k -> v
        string {} DBSIZE -> 1
        string {} KEYS * -> ERR
        second {} calls.say *3 *1 :1 *2 :2 :3 :4 -> 2 3
    }
}

test "an attribute gives its pairs" {
    shrike_only
    start
    expect [run {inspect 3 calls.say |1 ca :1 :2}] is {{2 0 2 {11 1 {{0 1 a} {2 0 1}}}}}
}

test "a RESP3 reply is not passed on to a RESP2 client" {
    shrike_only
    start
    expect [run {call 3 calls.say *1 #1} {call 3 calls.say *1 :1}] is {unfit 1}
}

test "a call that cannot be made sets errno, or with E, answers with an error" {
    start
    steps {
        call ? PING -> EBADF
        call {} nonesuch -> ENOENT
        call {} CONFIG nonesuch -> ENOENT
        call {} GET -> EINVAL
        call S CONFIG GET hz -> ESPIPE
        call W SET k v -> ENOSPC
        call W GET k -> (nil)
        call D SET k v -> OK
        string E nonesuch a -> ERR unknown command 'nonesuch', with args beginning with: 'a'*
        string E GET -> ERR wrong number of arguments for 'get' command
        string SE CONFIG GET hz -> ERR command 'config|get' is not allowed on script mode
        string WD SET k v -> ERR Write command 'set' was called while write is not allowed.
    }
    expect [ask DBSIZE] is 0
}

test "M minds maxmemory, in a script too" {
    start --maxmemory 1 --maxmemory-policy noeviction
    set script {{return redis.call('SET', 'k', 'v')}}
    steps {
        call M SET k v -> ENOSPC
        string ME SET k v -> OOM command not allowed*
        string M EVAL $script 0 -> OOM command not allowed*
        call M GET k -> (nil)
        call {} SET k v -> OK
        call {} EVAL $script 0 -> OK
    }
}

test "S minds a lack of replicas, and a replica that is read-only or stale" {
    start --min-replicas-to-write 1
    expect [run {call S SET k v} {string SE SET k v} {call {} SET k v}] \
        matches {ESPIPE {NOREPLICAS *} OK}
    ask CONFIG SET min-replicas-to-write 0
    ask REPLICAOF 127.0.0.1 [free_port]
    expect [run {string SE SET k w} {call S GET k} {call {} SET k w}] matches {{READONLY *} v OK}
    ask CONFIG SET replica-serve-stale-data no
    expect [run {string SE GET k} {call {} GET k}] matches {{MASTERDOWN *} w}
}

test "C runs as the client's user, and other calls as nobody" {
    start
    ask ACL SETUSER ann on nopass ~a* +calls.run +get +eval
    set guest [$server connect]
    $guest call AUTH ann x
    set script {return redis.call('GET', 'b')}
    set answers [$guest call {*}[request_for [list {call {} SET b 1} {call C GET a} {call C GET b} \
        {string CE SET a 1} [list call {} EVAL $script 0] [list string C EVAL $script 0]]]]
    expect $answers matches \
        {OK (nil) EACCES {NOPERM User ann has no permissions to run the 'set'*} 1 {ERR ACL*}}
    set entry [lindex [ask ACL LOG] end]
    expect [dict get $entry context] is module
    expect [dict get $entry object] is b
}

test "a cluster's node refuses a call for keys that it does not serve" {
    set node [new_node -options [module_options calls]]
    set ::client [$node connect]
    expect [run {call {} GET k}] is EPERM
    ask CLUSTER ADDSLOTSRANGE 0 16000
    expect [run {call {} GET k}] is ENETDOWN
    ask CONFIG SET cluster-allow-reads-when-down yes
    expect [run {call {} SET k v} {call {} GET k}] is {EROFS (nil)}
    ask CLUSTER ADDSLOTSRANGE 16001 16383
    wait_until_up $node
    expect [run {call {} SET k v} {call {} MGET a b} {select 1}] is {OK EPERM ERR}
}

test "a call never blocks, and leaves its caller's connection alone" {
    start
    run {swallow {} BLPOP list 0} {swallow {} SELECT 5} {swallow {} MULTI} {swallow {} HELLO 3} \
        {swallow {} SUBSCRIBE news} {swallow {} CLIENT SETNAME other} {swallow {} WATCH k} \
        {swallow {} CLIENT TRACKING ON} {swallow {} AUTH default x} {swallow {} CLIENT INFO}
    expect [run {call {} SET k v} {call {} CLIENT GETNAME} {call {} PUBLISH news x}] is {OK (nil) 0}
    expect [ask CLIENT INFO] matches "* name= *flags=N db=0 *resp=2 *"
    expect [ask GET k] is v
}

test "what would leave the server stuck is refused" {
    shrike_only
    start
    expect [run {call {} PSYNC ? -1} {call {} QUIT} {call {} PING}] is {ESPIPE OK PONG}
    set script {return redis.call('calls.run', 'call', '', 'EVAL', 'return 1', '0')}
    expect [ask EVAL $script 0] is ESPIPE
}

test "a slow script that a module calls can be killed" {
    shrike_only
    start --busy-reply-threshold 1
    set other [$server connect]
    foreach request {{calls.run string {} EVAL {while true do end} 0} {calls.thread spin}} {
        $client send {*}$request
        wait_until {[string match *BUSY* [$other pipeline PING]]}
        expect [$other call SCRIPT KILL] is OK
        expect [$client read] contains "Script killed by user"
    }
}

test "a call's error is its command's failure, and is counted only if it is passed on" {
    start
    ask SET k v
    run {swallow {} LPOP k} {swallow E nonesuch}
    expect [$client info total_error_replies] is 0
    expect [$client info cmdstat_lpop] matches calls=1,*failed_calls=1*
    expect [$client info cmdstat_calls.run] matches *failed_calls=0*
    wire $client calls.run call "" LPOP k
    expect [$client info errorstat_WRONGTYPE] is count=1
    expect [$client info cmdstat_calls.run] matches *failed_calls=1*
}

test "MONITOR shows a module's calls" {
    start
    set monitor [$server connect]
    $monitor call MONITOR
    run {call {} GET k}
    expect [$monitor read] matches {* \[0 *\] "GET" "k"}
}

test "a call writes during a pause, even to a key that has expired" {
    shrike_only
    start
    ask DEBUG SET-ACTIVE-EXPIRE 0
    ask SET k 5 PX 1
    after 3
    ask CLIENT PAUSE 100000 WRITE
    expect [run {call {} INCR k} {call {} DBSIZE}] is {1 1}
}

# ---- Effects

proc start_streaming {args} {
    uplevel {global server client link}
    start --repl-diskless-sync-delay 0 --repl-ping-replica-period 3600 --shutdown-timeout 0 {*}$args
    set ::link [new_raw_replica $server]
    wait_for_replicas $::client 1 online
    $::link send REPLCONF ACK 0
    ask SET mark 0
    streamed
}

# What the stream has gained, in lower case.
proc streamed {} {
    ask SET mark 1
    set commands {}
    while {[set command [string tolower [$::link read]]] ne "set mark 1"} {
        lappend commands $command
    }
    join $commands "; "
}

test "a module's command has only the effects that it asks for, as a transaction if several" {
    start_streaming
    foreach {steps effects} {
        {{call {} SET a 1} {call ! GET a} {call ! DEL none} {call !AR INCR a}} {}
        {{call ! INCR a}} {incr a}
        {{call ! SADD s m} {call ! SPOP s}} {multi; sadd s m; srem s m; exec}
        {{replicate {} INCR a} {call ! INCR b} {replicate AR INCR c}} {multi; incr a; incr b; exec}
        {{call {} INCR a} verbatim} {calls.run call {} incr a {;} verbatim}
        {{call {} calls.run replicate {} INCR a}} {}
        {{call ! calls.run replicate {} INCR a}} {incr a}
        {{call ! calls.run call {} INCR a}} {}
        {{call ! EVAL {redis.call('INCR', 'a')} 0}
         {call {} EVAL {redis.call('INCR', 'b')} 0}} {incr a}
        {{call {} PUBLISH news a} {publish news b}} {}
        {{call ! PUBLISH news a}} {publish news a}
        {{select 2} {replicate {} INCR a} {select 0}} {select 2; incr a; select 0}
    } {
        run {*}$steps
        expect [streamed] is $effects
    }
    expect [run {replicate {} nonesuch} {replicate ? INCR a}] is {ERR ERR}
}

test "its effects join those of a transaction or a script" {
    start_streaming
    $client pipeline {MULTI {INCR a} {calls.run replicate {} INCR b} EXEC}
    expect [streamed] is {multi; incr a; incr b; exec}
    ask EVAL {redis.call('calls.run', 'call', '!', 'INCR', 'a'); redis.call('INCR', 'b')} 0
    expect [streamed] is {multi; incr a; incr b; exec}
}

test "a timer's effects are a transaction, and so are those of a thread under the lock" {
    start_streaming
    run timer
    wait_until {[ask GET second] == 1}
    expect [streamed] is {multi; incr first; incr second; exec}
    ask calls.thread
    expect [streamed] is {multi; incr first; incr second; exec}
}

test "WATCH hears of a key that a thread closes without the lock" {
    start
    ask WATCH held
    ask calls.thread
    expect [lindex [$client pipeline {MULTI PING EXEC}] end] is (nil)
}

test "a key that expires in a call without effects is still deleted downstream" {
    start_streaming
    ask DEBUG SET-ACTIVE-EXPIRE 0
    ask SET k 5 PX 1
    streamed
    after 3
    run {call {} INCR k}
    expect [streamed] is {del k}
}

test "an effect counts for the save rules, and for WAIT" {
    start_streaming
    set before [$client info rdb_changes_since_last_save]
    run {replicate {} INCR a}
    expect [$client info rdb_changes_since_last_save] > $before
    set writer [$server connect]
    $link send REPLCONF ACK [$client info master_repl_offset]
    wait_until {[ask WAIT 1 1] == 1}
    $writer call calls.run replicate "" INCR a
    expect [$writer call WAIT 1 1] is 0
}

test "no reply leaves between a module's effect and its sync, whatever the command's flags" {
    shrike_only
    start_on_faulty_disk --appendfsync always {*}[module_options calls]
    foreach request {{calls.run call ! INCR n} calls.thread} {
        $disk start_trace
        $client call {*}$request
        set calls [regexp -all -inline {pwrite|fsync|send} [$disk trace]]
        expect $calls is {pwrite fsync send}
    }
}

test "a command that is replayed may call scripts, and commands that fail" {
    start --appendonly yes
    run {swallow {} SET k v} {swallow {} INCR k} \
        {swallow {} EVAL {return redis.call('INCR', 'n')} 0} verbatim
    $server stop KILL
    expect [[[$server restart] connect] call MGET k n] is {v 1}
}

test "an effect that would make the log unfit to load, or stop a replica, is refused" {
    shrike_only
    start
    foreach effect {{SET k} SHUTDOWN {SELECT 3} MULTI EXEC {EVAL return 0}
        {MIGRATE 127.0.0.1 1 k 0 1}} {
        expect [run "replicate {} $effect"] is ERR
    }
    expect [$server log] contains "Refused an effect of module calls"
}

test "the log and a replica each get only the effects that are meant for them" {
    start --appendonly yes --repl-diskless-sync-delay 0 --shutdown-timeout 0
    set replica [[new_replica $server] connect]
    set log {EVAL {redis.set_repl(redis.REPL_AOF); redis.call('RPUSH', 'k', 'script')} 0}
    foreach steps [list {{replicate A RPUSH k a}} {{replicate R RPUSH k r}} {{call !A RPUSH k ca}} \
        {{replicate R RPUSH k r} {replicate {} RPUSH k both} {call !R RPUSH k cr}} \
        {{select 1} {replicate A RPUSH k a} {replicate R RPUSH k r} {select 0}} \
        [list [list call ! {*}$log] {call ! RPUSH k both}]] {
        run {*}$steps
        expect [ask WAIT 1 10000] is 1
    }
    expect [ask WAITAOF 1 0 0] matches {1 *}
    $server stop KILL
    set restarted [[$server restart] connect]
    foreach {reader items far} [list $replica {a ca both both} a \
        $restarted {r r both cr script both} r] {
        expect [$reader call LRANGE k 0 -1] is $items
        $reader call SELECT 1
        expect [$reader call LRANGE k 0 -1] is $far
    }
}

test "WAIT covers a write, however much is kept from the replicas after it" {
    start_streaming --appendonly yes
    set writer [$server connect]
    foreach count {1 300} {
        set before [$client info master_repl_offset]
        $writer call INCR a
        set after [$client info master_repl_offset]
        $client pipeline [lrepeat $count {calls.run replicate R INCR b}]
        run {call !R PUBLISH news a}
        expect [$client info master_repl_offset] is $after
        $link send REPLCONF ACK [expr {$after - 1}]
        wait_until {[string match *offset=[expr {$after - 1}],* [$client info slave0]]}
        expect [$writer call WAIT 1 1] is 0
        $link send REPLCONF ACK $after
        expect [$writer call WAIT 1 0] is 1
    }
}

test "a module publishes to channels and to shard channels" {
    start
    set listener [$server connect]
    $listener call SUBSCRIBE news
    $listener call SSUBSCRIBE local
    expect [run {publish news a} {publish local b} {spublish local c}] is {1 0 1}
    expect [heard $listener] is {news a local c}
}
