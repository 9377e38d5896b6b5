# That a user's rules hold, on every route to a command, and from the moment that they change.

source [project_file tests/harness/acl.tcl]

set NO_KEY "NOPERM No permissions to access a key"
set NO_CHANNEL "NOPERM No permissions to access a channel"

# Takes pairs of a request and whether ann may send it.
proc expect_verdicts {cases} {
    foreach {request allowed} $cases {
        set verdict [$::admin call ACL DRYRUN ann {*}$request]
        expect "$request: [expr {$verdict eq "OK" ? "yes" : "no"}]" is "$request: $allowed"
    }
}

# ---- Commands, keys and channels

test "rules on commands, subcommands, categories and first arguments apply in order" {
    start
    set client [log_in ~* +@read -@hash +hget +config -config|set +select|1]
    expect_verdicts {
        {GET a} yes {SET a 1} no {HGET a b} yes {HLEN a} no {CONFIG GET a} yes {CONFIG SET a b} no
        {SELECT 1} yes {SELECT 2} no {AUTH x} yes HELLO yes RESET yes QUIT yes PING no
    }
    expect [$client refusal CONFIG SET hz 1] is \
        "NOPERM User ann has no permissions to run the 'config|set' command"
    $admin call ACL SETUSER ann -@connection
    expect_verdicts {{SELECT 1} no}
}

test "a key needs the access that the command makes of it" {
    start
    log_in +@all %R~r* %W~w* ~rw ~h?t:\[ab\]* ~exact
    expect_verdicts {
        {GET r} yes {GET w} no {SET w 1} yes {SET r 1} no {SET w 1 GET} no {SET rw 1 GET} yes
        {EXISTS r w} yes {EXISTS r x} no {COPY r w} yes {COPY w r} no {LPOP w} no {MSET w 1 x 2} no
        {GET hot:b1} yes {GET hot:c} no {GET exact} yes {GET exactly} no {GET exac} no {GET ""} no
        {BITFIELD r GET u8 0} yes {BITFIELD r SET u8 0 1} no {ZUNIONSTORE w 2 r r2} yes
        {ZUNIONSTORE w 2 r x} no {XREAD STREAMS r x 0 0} no {SORT r STORE w} yes {SORT r STORE r} no
        {EVAL "" 1 r} no {EVAL_RO "" 1 r} yes {EVAL "" 0 x} yes {OBJECT FREQ x} no {WATCH x} no
    }
    expect [$admin call ACL DRYRUN ann MGET r x] is \
        "User ann has no permissions to access the 'x' key"
}

test "one selector must allow the whole of a request" {
    start
    set client [log_in +get ~a (+@all %R~b) (+@all %W~c)]
    expect_verdicts {{GET a} yes {GET b} yes {SET c 1} yes {SET a 1} no {COPY b c} no}
    expect [$client refusal SET a 1] is $NO_KEY
    $admin call ACL SETUSER ann clearselectors
    expect [$client refusal SET a 1] contains "the 'set' command"
}

test "a channel must match a pattern, and a subscription's pattern must be one" {
    start
    set client [log_in +@all &news:*]
    expect_verdicts {
        {PUBLISH news:1 x} yes {PUBLISH x news:1} no {SPUBLISH x y} no {SUBSCRIBE news:1 x} no
        {SSUBSCRIBE news:1} yes {SSUBSCRIBE x} no {PSUBSCRIBE news:*} yes {PSUBSCRIBE news:1*} no
        {UNSUBSCRIBE x} yes {SUNSUBSCRIBE x} yes
    }
    expect [$client refusal PUBLISH x y] is $NO_CHANNEL
}

test "DRYRUN needs a user, a command and the right number of arguments" {
    start
    expect [$admin refusal ACL DRYRUN ann GET a] is "ERR User 'ann' not found"
    expect [$admin refusal ACL DRYRUN default JUNK] is "ERR Command 'JUNK' not found"
    expect [$admin refusal ACL DRYRUN default GET] contains "wrong number of arguments for 'get'"
}

test "SORT's patterns need the right to read every key" {
    start
    $admin call RPUSH list 1
    set client [log_in +sort ~list ~w* (+get ~*)]
    foreach option {BY GET} {
        expect [$client refusal SORT list $option w*] is \
            "ERR $option option of SORT denied due to insufficient ACL permissions."
    }
    expect [$client call SORT list BY nosort] is 1
    $admin call ACL SETUSER ann %R~*
    expect [$client call SORT list BY w* GET #] is 1
}

test "Shrike checks the keys that a command really uses, however its options are repeated" {
    start
    $admin pipeline {{GEOADD a 0 0 m} {XADD B 1 f v} {XGROUP CREATE B g 0}}
    set client [log_in +@all ~\[a-z\]*]
    expect [$client refusal GEORADIUS a 0 0 1 km STORE a2 STORE B] is $NO_KEY
    expect [$client refusal XREADGROUP GROUP g c GROUP streams c streams B >] is $NO_KEY
    expect [$admin call TYPE B] is stream
}

# ---- Routes

test "a transaction is checked as it is queued" {
    start
    set replies [[log_in +@all ~a] pipeline {MULTI {SET a 1} {SET b 1} EXEC}]
    expect [lindex $replies 2] is "(error) $NO_KEY"
    expect [lindex $replies 3] contains EXECABORT
    expect [$admin call DBSIZE] is 0
}

test "Shrike checks a transaction again when it runs, keys included" {
    start
    set client [log_in +@all ~* &*]
    $client pipeline {MULTI {SET a 1} {SET b 1} {INCR a} {PUBLISH c 1}}
    $admin call ACL SETUSER ann resetkeys ~a -incr resetchannels
    lassign [$client call EXEC] first key command channel
    expect $first is OK
    expect $key matches "(error) NOPERM ACLs rules changed * to touch the specified keys"
    expect $command matches "* no permission to execute the command or subcommand"
    expect $channel matches "* no permission to access one of the channels used as arguments"
    expect [$admin call MGET a b] is {1 (nil)}
}

test "a script has its caller's rights, declared keys or not" {
    start
    set client [log_in +eval +get ~a]
    expect [$client refusal EVAL "return redis.call('get', 'b')" 0] matches \
        "ERR ACL failure in script: No permissions to access a key*"
    expect [$client refusal EVAL "return redis.call('set', 'a', 1)" 0] contains \
        "User ann has no permissions to run the 'set' command"
    expect [$client call EVAL {
        return {redis.acl_check_cmd('get', 'a'), redis.acl_check_cmd('get', 'b')}
    } 0] is {1 (nil)}
    expect [$client refusal EVAL "return 1" 1 b] is $NO_KEY
}

test "a blocked client is checked when it wakes, and the next one is served" {
    start
    set client [log_in +@all ~* &*]
    set other [$server connect]
    $client send BLPOP list 0
    wait_until {[$admin info blocked_clients] == 1}
    $other send BLPOP list 0
    wait_until {[$admin info blocked_clients] == 2}
    $admin call ACL SETUSER ann resetkeys
    $admin call RPUSH list item
    expect [$client read] is "(error) $NO_KEY"
    expect [$other read] is {list item}
    expect [$client call PING] is PONG
}

# ---- Changes

test "a change reaches the rest of a pipeline, in both directions" {
    start
    set replies [$admin pipeline {
        {ACL SETUSER default -get} {GET a} {ACL SETUSER default +@all} {GET a}
    }]
    expect [lindex $replies 1] contains NOPERM
    expect [lindex $replies 3] is (nil)
}

test "a subscriber is closed when it loses a channel, and only then" {
    start
    foreach {command name} {SUBSCRIBE a1 PSUBSCRIBE a* SSUBSCRIBE a1} {
        set client [log_in +@all &*]
        $client call $command $name
        $admin call ACL SETUSER ann resetchannels &b (&a*)
        expect [$client call PING] is {pong {}}
        $admin call ACL SETUSER ann clearselectors
        expect [$client rest] is ""
    }
}

test "deleting a user closes its clients, blocked ones too" {
    start
    set idle [log_in +@all ~*]
    set blocked [log_in +@all ~*]
    $blocked send BLPOP list 0
    wait_until {[$admin info blocked_clients] == 1}
    expect [$admin refusal ACL DELUSER ann default] is "ERR The 'default' user cannot be removed"
    expect [$admin call ACL DELUSER ann nobody ann] is 1
    expect [$idle rest][$blocked rest] is ""
    expect [$admin call RPUSH list item] is 1
    expect [$admin call LLEN list] is 1
}

test "a client that deletes its own user is answered first" {
    start
    set client [log_in +@all]
    expect [$client call ACL DELUSER ann] is 1
    expect [$client rest] is ""
}

test "Shrike runs nothing more of a transaction that has deleted its own user" {
    start
    set replies [[log_in +@all ~a] pipeline {MULTI {ACL DELUSER ann} {SET a 1} EXEC}]
    expect [lindex $replies end 1] contains NOPERM
    expect [$admin call DBSIZE] is 0
}

test "CLIENT knows each connection's user" {
    start
    set client [log_in +@all]
    expect [$client call CLIENT INFO] contains " user=ann "
    expect [$admin call CLIENT KILL USER ann] is 1
    expect [$client rest] is ""
}

test "the directory, the file names and DEBUG are protected by default" {
    start
    foreach name {dir dbfilename} {
        expect [$admin refusal CONFIG SET $name x] contains "can't set protected config"
    }
    foreach name {appendfilename appenddirname logfile pidfile aclfile unixsocket
                  enable-protected-configs enable-debug-command enable-module-command} {
        expect [$admin refusal CONFIG SET $name yes] contains "can't set immutable config"
    }
    expect [$admin refusal DEBUG DIGEST] matches "ERR DEBUG command not allowed*"
}
