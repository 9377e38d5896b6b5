# DEBUG.

proc debugged {args} {
    [new_server -options [list --enable-debug-command yes {*}$args]] connect
}

set ZEROS [string repeat 0 40]

test "DEBUG is off by default, and cannot be turned on while running" {
    expect [[[new_server] connect] refusal DEBUG HELP] matches "ERR DEBUG command not allowed. *"
    expect [refusal CONFIG SET enable-debug-command yes] contains "immutable"
}

test "with local, DEBUG is allowed from this machine" {
    set client [[new_server -options {--enable-debug-command local}] connect]
    expect [$client call DEBUG HELP] contains POPULATE
    expect [$client refusal DEBUG SLEEP] is \
        "ERR unknown subcommand or wrong number of arguments for 'SLEEP'. Try DEBUG HELP."
}

test "DIGEST gives what Redis 8.8 gives, in small forms and in large" {
    foreach options {{} {
        --hash-max-listpack-entries 0 --set-max-listpack-entries 0 --zset-max-listpack-entries 0
    }} {
        set client [debugged {*}$options]
        expect [$client call DEBUG DIGEST] is $::ZEROS
        $client pipeline {
            {SET a b EX 1000} {RPUSH l a b 1} {SADD s 1 2 x} {ZADD z 1.5 a inf b 1e30 c}
            {HSETEX h EX 1000 FIELDS 1 a 1} {HSET h b 2}
            {SELECT 3} {XADD x 1-1 a b c d} {DEBUG POPULATE 3000 k 12}
        }
        expect [$client call DEBUG DIGEST] is 3454d7926b583cdced3eedbd32a904f3aef1fe1b
        expect [$client call DEBUG DIGEST-VALUE x missing] is \
            [list 2f06edaefc387eea993b3104d4b133e527de184b $::ZEROS]
    }
}

test "FULL-DIGEST sees the changes that DIGEST does not" {
    set client [debugged]
    $client pipeline {{SET k v EX 1000} {HSETEX h EX 1000 FIELDS 1 f v} {XADD x * f v}}
    set id [$client call XADD x IDMP p m * f v]
    set plain [$client call DEBUG DIGEST]
    set seen [list [$client call DEBUG FULL-DIGEST]]
    foreach change [list {EXPIRE k 2000} {HEXPIRE h 2000 FIELDS 1 f} {XGROUP CREATE x g 0} \
            {XGROUP CREATECONSUMER x g c} {XREADGROUP GROUP g c STREAMS x >} \
            {XREADGROUP GROUP g c STREAMS x 0} [list XNACK x g FAIL IDS 1 $id] \
            {XADD x IDMP p m * f v} [list XIDMPRECORD x p other $id] {XCFGSET x IDMP-MAXSIZE 5} \
            {XSETID x 99999999999999}] {
        $client call {*}$change
        set digest [$client call DEBUG FULL-DIGEST]
        expect $seen lacks $digest
        lappend seen $digest
        expect [$client call DEBUG DIGEST] is $plain
    }
    $client call COPY x y
    lassign [$client call DEBUG FULL-DIGEST-VALUE x y] original copy
    expect $copy is $original
}

test "without active expiry, what is due stays until it is looked up, but is in no digest" {
    set server [new_server -options {--enable-debug-command yes --hz 100}]
    set client [$server connect]
    $client pipeline {
        {DEBUG SET-ACTIVE-EXPIRE 0} {SET k v PX 1} {HSETEX h PX 1 FIELDS 1 f v} {DEBUG SLEEP 0.005}
    }
    wait_for_ticks $client 3
    expect [$client call DEBUG DIGEST] is $::ZEROS
    expect [$client call DBSIZE] is 2
    $client call DEBUG SET-ACTIVE-EXPIRE 1
    wait_until {[$client call DBSIZE] == 0}
}

test "POPULATE spares the keys that exist, sizes the values, and outlasts a crash" {
    set server [new_server -options {--enable-debug-command yes --appendonly yes}]
    set client [$server connect]
    $client pipeline {{SET key:1 mine} {DEBUG POPULATE 50000} {DEBUG POPULATE 1 short 3}}
    $client pipeline {MULTI {DEBUG POPULATE 1 long 9} EXEC}
    expect [$client call MGET key:0 key:1 short:0 long:0] is [list value:0 mine val value:0\0\0]
    expect [$client refusal DEBUG POPULATE -1] is "ERR value is out of range, must be positive"
    expect [$client refusal DEBUG POPULATE 1 huge 9999999999] matches "ERR string exceeds *"
    set digest [$client call DEBUG FULL-DIGEST]
    $server stop KILL
    expect [[[$server restart] connect] call DEBUG FULL-DIGEST] is $digest
}

test "SLEEP takes at least as long as it is told" {
    set client [debugged]
    set start [clock milliseconds]
    $client call DEBUG SLEEP 0.05
    expect [expr {[clock milliseconds] - $start}] >= 49
}

test "OBJECT describes a key" {
    set client [debugged]
    $client call SET a b
    expect [$client call DEBUG OBJECT a] matches \
        "Value at:0x* refcount:1 encoding:embstr serializedlength:2 lru_seconds_idle:*"
    expect [$client refusal DEBUG OBJECT missing] is "ERR no such key"
}

test "PROTOCOL has a sample of each type, for each protocol" {
    set server [new_server -options {--enable-debug-command yes}]
    set old [$server connect]
    set new [$server connect -resp 3]
    foreach {name old_type new_type} {
        string bulk bulk  integer integer integer  double bulk double  bignum bulk bignum
        null null null  array array array  set array set  map array map  verbatim bulk verbatim
        true integer boolean  false integer boolean
    } {
        foreach client [list $old $new] type [list $old_type $new_type] {
            $client call DEBUG PROTOCOL $name
            expect [$client type] is $type
        }
    }
    expect [$old call DEBUG PROTOCOL attrib] is "Some real reply following the attribute"
    expect [$old refusal DEBUG PROTOCOL push] is "ERR RESP2 is not supported by this command"
    expect [$old refusal DEBUG PROTOCOL other] matches "ERR Wrong protocol type name. *"
    $new call DEBUG PROTOCOL push
    expect [$new read] is {server-cpu-usage 42}
    expect [$new type] is push
}

test "RELOAD saves unless NOSAVE, and flushes unless NOFLUSH" {
    set server [new_server -options {--enable-debug-command yes --appendonly yes}]
    set client [$server connect]
    $client pipeline {{SET a 1} {DEBUG RELOAD} {SET a 2} {SET b 2}}
    $client call DEBUG RELOAD NOSAVE NOFLUSH MERGE
    expect [$client call MGET a b] is {1 2}
    $client call DEBUG RELOAD NOSAVE
    expect [$client call MGET a b] is {1 (nil)}
    expect [$client refusal DEBUG RELOAD SOON] matches "ERR DEBUG RELOAD only supports *"
    $server stop KILL
    expect [[[$server restart] connect] call MGET a b] is {1 (nil)}
}

test "LOADAOF brings back the same data, but not inside a transaction" {
    set client [debugged --appendonly yes]
    $client pipeline {{INCR n} {RPUSH l a b} {SELECT 2} {SET k v EX 1000}}
    set digest [$client call DEBUG FULL-DIGEST]
    foreach round {1 2} {
        $client call DEBUG LOADAOF
        expect [$client call DEBUG FULL-DIGEST] is $digest
    }
    expect [lindex [$client pipeline {MULTI {SET a 1} {DEBUG LOADAOF} EXEC}] end 1] is \
        "(error) ERR Command not allowed inside a transaction"
}
