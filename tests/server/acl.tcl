# Users, their rules and passwords, and the ACL command.

source [project_file tests/harness/acl.tcl]

set HASH_OF_ONE 7692c3ad3540bb803c020b3aee66cd8887123234ea0c6e7143c0add73ff431ed

proc field {name field} { dict get [$::admin call ACL GETUSER $name] $field }

proc rule_error {args} { $::admin refusal ACL SETUSER ann {*}$args }

proc one_by_one {client commands} {
    foreach command $commands { $client pipeline [list $command] }
}

# ---- Rules and their descriptions

test "the default user may do everything, and a new one nothing" {
    start
    $admin call ACL SETUSER ann
    expect [$admin call ACL LIST] is [list "user ann off sanitize-payload resetchannels -@all" \
        "user default on nopass sanitize-payload ~* &* +@all"]
    expect [$admin call ACL USERS] is {ann default}
    expect [$admin call ACL WHOAMI] is default
    expect [$admin call ACL GETUSER nobody] is (nil)
    $admin call CONFIG SET acl-pubsub-default allchannels
    $admin call ACL SETUSER bob ()
    expect [field bob channels] is &*
    expect [dict get [lindex [field bob selectors] 0] channels] is &*
}

test "GETUSER gives each part of the rules" {
    start
    $admin call ACL SETUSER ann on >one %R~a %W~a %r~b %W~c &news +@READ -Get +select|0 (+set ~x)
    set client [$server connect -resp 3]
    expect [$client call ACL GETUSER ann] is [list flags {on sanitize-payload} \
        passwords $HASH_OF_ONE commands {-@all +@read -get +select|0} keys {~a %R~b %W~c} \
        channels &news selectors {{commands {-@all +set} keys ~x channels {}}}]
    expect [$client wire] matches "%6\r\n*flags\r\n~2\r\n*"
    $admin call ACL SETUSER ann reset
    expect [lindex [$admin call ACL LIST] 0] is "user ann off sanitize-payload resetchannels -@all"
}

test "a rule takes the place of earlier ones on the same name" {
    start
    $admin call ACL SETUSER ann +get +config|get +@hash -config -get -@hash +config|set
    expect [field ann commands] is "-@all -config -get -@hash +config|set"
    $admin call ACL SETUSER ann +@all -keys
    expect [field ann commands] is "+@all -keys"
}

test "a bad rule is named, and none of its neighbours is applied" {
    start
    foreach {rule cause} {
        junk "Syntax error" %X~a "Syntax error" "~a b" "Syntax error" (on) "Syntax error"
        +get| "Syntax error" -flushal "Unknown command*" +@raed "Unknown command*"
        -select|0 "Unknown command*" +config|junk "Unknown command*"
        +config|get|a "Allowing first-arg*" "(~* ~a)" "Adding a pattern*'resetkeys'*"
        "(&* &a)" "Adding a pattern*'resetchannels'*"
    } {
        expect [rule_error on $rule] matches "ERR Error in ACL SETUSER modifier '$rule': $cause"
    }
    expect [rule_error (+get] is "ERR Unmatched parenthesis in acl selector starting at '(+get'."
    expect [$admin refusal ACL SETUSER "a b"] matches "ERR Usernames can't contain spaces*"
    expect [$admin call ACL USERS] is default
    $admin call ACL SETUSER ann +get
    rule_error +set junk
    expect [field ann commands] is "-@all +get"
}

test "Shrike refuses a rule that could not be read back, or would be too slow" {
    start
    foreach rule [list "+select|0 +@all" "(~a) +get)" {("~a\"b")} "+get\0x"] {
        expect [rule_error $rule] matches "*: Syntax error"
    }
    expect [rule_error ~[string repeat {*[ab]} 2000]] matches "*: pattern is too complex"
    expect [$admin refusal ACL SETUSER ""] matches "ERR Usernames*"
}

test "CAT names the categories and their commands" {
    start
    expect [lrange [$admin call ACL CAT] 0 2] is {keyspace read write}
    expect [$admin call ACL CAT Transaction] has_items {multi exec discard watch unwatch}
    expect [$admin call ACL CAT dangerous] contains config|set
    expect [$admin refusal ACL CAT junk] is "ERR Unknown category 'junk'"
}

test "GENPASS draws as many digits as the bits need" {
    start
    expect [regexp {^[0-9a-f]{64}$} [$admin call ACL GENPASS]] is 1
    expect [$admin call ACL GENPASS] is_not [$admin call ACL GENPASS]
    foreach {bits digits} {1 1 5 2 4096 1024} {
        expect [string length [$admin call ACL GENPASS $bits]] is $digits
    }
    foreach bits {0 4097} { expect [$admin refusal ACL GENPASS $bits] contains "up to 4096" }
}

# ---- Logging in

test "any of a user's passwords lets it in, while it is on" {
    start
    $admin call ACL SETUSER ann on #$HASH_OF_ONE >two >one >a\0b +acl
    expect [llength [field ann passwords]] is 3
    set client [$server connect]
    foreach password [list one two a\0b] { $client call AUTH ann $password }
    $admin call ACL SETUSER ann <one
    foreach {name password} {ann one ann a ann "" Ann two nobody two} {
        expect [$client refusal AUTH $name $password] matches "WRONGPASS *"
    }
    $admin call ACL SETUSER ann off
    expect [$client refusal HELLO 3 AUTH ann two] matches "WRONGPASS *"
    expect [$client call ACL WHOAMI] is ann
    expect [$admin info acl_access_denied_auth] is 6
    $client call RESET
    expect [$client call ACL WHOAMI] is default
}

test "nopass takes any password, and resetpass none" {
    start
    $admin call ACL SETUSER ann on >one nopass
    [$server connect] call HELLO 3 AUTH ann anything
    $admin call ACL SETUSER ann resetpass
    expect [[$server connect] refusal AUTH ann one] matches "WRONGPASS *"
}

test "requirepass replaces the default user's passwords, and does not follow them" {
    start
    $admin call ACL SETUSER default >two
    expect [$admin call CONFIG GET requirepass] is {requirepass {}}
    expect [[$server connect] refusal PING] matches "NOAUTH *"
    $admin call CONFIG SET requirepass one
    expect [field default passwords] is $HASH_OF_ONE
    expect [$admin call CONFIG GET requirepass] is {requirepass one}
    $admin call CONFIG SET requirepass ""
    expect [[$server connect] call PING] is PONG
}

test "Shrike keeps the default user's passwords when a CONFIG SET fails" {
    start
    $admin call ACL SETUSER default >one
    $admin refusal CONFIG SET requirepass two port [[new_server] port]
    expect [field default passwords] is $HASH_OF_ONE
}

test "with the default user off, a new client must log in as another" {
    start
    $admin call ACL SETUSER ann on >one +ping
    $admin call ACL SETUSER default off
    set client [$server connect]
    expect [$client refusal PING] matches "NOAUTH *"
    expect [$client refusal AUTH default x] matches "WRONGPASS *"
    $client call AUTH ann one
    expect [$client call PING] is PONG
}

test "Shrike repeats no password in an error" {
    start -config "rename-command AUTH ''"
    foreach rule {<hunter2 #hunter2 !hunter2 "(+get >hunter2)" "(>hunter2"} {
        expect [rule_error $rule] lacks hunter2
    }
    expect [$admin refusal AUTH ann hunter2] lacks hunter2
}

test "passwords reach neither SLOWLOG, MONITOR, ACL LOG nor the server's log" {
    start -options {--slowlog-log-slower-than 0 --loglevel debug}
    set monitor [$server connect]
    $monitor call MONITOR
    one_by_one $admin {
        {ACL SETUSER ann on >hunter2 +@all} {AUTH ann hunter2x} {AUTH ann hunter2}
        {HELLO 2 AUTH ann hunter2} {CONFIG SET hz 11 requirepass hunter2}
        {ACL DRYRUN ann CONFIG SET requirepass hunter2} {ECHO end}
    }
    while {![string match *end* [set line [$monitor read]]]} { expect $line lacks hunter2 }
    set slow [$admin call SLOWLOG GET -1]
    expect $slow contains "hz 11 requirepass (redacted)"
    expect "$slow [$admin call ACL LOG] [$server log]" lacks hunter2
}

# ---- ACL LOG

test "the log has each refusal, newest first, and counts repeats" {
    start
    set client [log_in +get +publish +multi +discard +eval ~a]
    one_by_one $client {
        {SET a 1} {GET b} {PUBLISH news x} {AUTH bob x} {EVAL "redis.call('get', 'c')" 0}
        MULTI {GET b} DISCARD {SET a 2}
    }
    set entries [$admin call ACL LOG]
    expect [lmap entry $entries {
        lmap name {count reason context object username entry-id} { dict get $entry $name }
    }] is [list {2 command toplevel set ann 0} {1 key multi b ann 5} {1 key lua c ann 4} \
        {1 auth toplevel AUTH bob 3} {1 channel toplevel news ann 2} {1 key toplevel b ann 1}]
    expect [dict get [lindex $entries 0] client-info] matches "id=* user=ann *"
    foreach {kind count} {cmd 2 key 3 channel 1 auth 1} {
        expect [$admin info acl_access_denied_$kind] is $count
    }
    expect [$admin info cmdstat_set] contains rejected_calls=2
    expect [llength [$admin call ACL LOG 2]] is 2
    $admin call ACL LOG RESET
    expect [$admin call ACL LOG] is ""
}

test "the log keeps acllog-max-len entries" {
    start -options {--acllog-max-len 2}
    [log_in +get] pipeline {{GET a} {GET b} {GET c}}
    expect [lmap entry [$admin call ACL LOG] { dict get $entry object }] is {c b}
}

test "each of many patterns is kept once, in order, and gains access when repeated" {
    start
    set keys [lmap i [lrepeat 3000 {}] { string cat k [incr n] }]
    $admin call ACL SETUSER ann {*}[lmap key $keys { string cat %R~ $key }]
    $admin call ACL SETUSER ann {*}[lmap key [lreverse $keys] { string cat %W~ $key }]
    expect [dict get [$admin call ACL GETUSER ann] keys] is [lmap key $keys { string cat ~ $key }]
}
