# Modules' users, their questions to access control, logging in, and what they learn of clients.

source [project_file tests/harness/module.tcl]
source [project_file tests/harness/http.tcl]

proc notes {{count 0}} { await_journal [uplevel 1 {set client}] users $count }

test "a module's user has rules, and is in no list" {
    start_with_modules users
    expect [$client call users.rules] matches "off *resetchannels -@all"
    expect [$client call users.rule on] is 0
    expect [$client call users.rule +nonsense] is_not 0
    expect [$client call users.rules "~a* +get (~b* +set)"] \
        matches "on *~a* resetchannels -@all +get (~b* resetchannels -@all +set)"
    expect [$client call users.rules "+del +nonsense"] \
        is "Error in ACL SETUSER modifier '+nonsense': Unknown command or category name in ACL"
    expect [$client call users.rules] lacks +del
    expect [$client call ACL USERS] is default
}

test "Call runs as the context's user" {
    start_with_modules users
    $client call users.rules "on ~a* +set"
    expect [$client call users.as SET a 1] is OK
    expect [notes] is robot
    expect [$client refusal users.as SET b 1] matches "NOPERM *"
    expect [$client refusal users.as GET a] matches "NOPERM *"
    expect [dict get [lindex [$client call ACL LOG] 0] client-info] matches "id=[$client call CLIENT ID] *"
}

test "a module can ask what a user may do" {
    start_with_modules users
    $client call ACL SETUSER ada on +get ~own:* %R~shared:* &news* (+set ~notes)
    $client call ACL SETUSER ada ~team?:* ~*:log {~star\*} {~slash\\*}
    expect [$client call users.check nobody command PING] is (nil)
    foreach {question answer} {
        {command GET own:1} OK        {command GET other} EACCES   {command SET notes 1} OK
        {command SET own:1 1} EACCES  {command NONSENSE} ENOENT
        {key shared:1 16} OK          {key shared:1 32} EACCES     {key notes 240} OK
        {key own:1 1} EINVAL
        {prefix own:a 48} OK          {prefix ow 16} EACCES        {prefix shared: 128} EACCES
        {prefix team1:a 16} OK        {prefix team1 16} EACCES     {prefix a:log 16} EACCES
        {prefix star* 16} EACCES      {prefix slash\\ 16} OK
        {channel news.uk 2} OK        {channel sport 4} EACCES     {channel sport 8} OK
        {channel news* 5} OK          {channel news.* 5} EACCES    {channel news 16} EINVAL
    } {
        expect "$question [$client call users.check ada {*}$question]" is "$question $answer"
    }
}

test "a module can write to ACL LOG" {
    start_with_modules users
    expect [$client call users.log 2 diary] is 0
    expect [$client call users.log 0 door ada] is 0
    expect [$client call users.log 9 door] is 1
    expect [lmap entry [$client call ACL LOG] {
        lmap field {reason context object username} { dict get $entry $field }
    }] is {{auth module door ada} {key module diary robot}}
}

test "a module logs a client in, and hears when it becomes another user or goes" {
    start_with_modules users
    $client call ACL SETUSER ada on +@all
    set guest [$server connect]
    expect [$guest call users.enter] is 0
    expect [$guest call users.enter nobody] is 0
    set id [$guest call users.enter ada]
    expect [$guest call users.me] is [list $id ada]
    $guest call AUTH default any
    expect [notes] is [list "left $id"]
    $guest call users.enter ada
    $guest close
    expect [notes 1] is [list "left $id"]
}

test "a module's user governs its clients, and takes them with it" {
    start_with_modules users
    $client call users.rules "on ~* +get +acl"
    set guest [$server connect]
    set id [$guest call users.enter]
    expect [$guest call ACL WHOAMI] is robot
    expect [$guest refusal SET k 1] matches "NOPERM *"
    $client call users.rule +set
    expect [$guest call SET k 1] is OK
    $client call users.renew
    expect [$guest rest] is ""
    expect [notes] is [list "left $id"]
}

test "a module can expel a client" {
    start_with_modules users
    set guest [$server connect]
    set id [$guest call users.enter default]
    expect [$client call users.expel $id] is 0
    expect [$guest rest] is ""
    expect [notes] is [list "left $id"]
    expect [$client call users.expel 99999] is 1
}

test "a client that is closed as another is freed is freed too" {
    shrike_only
    start_with_modules users
    set guest [$server connect]
    set escort [$server connect]
    $escort call users.escort [$guest call CLIENT ID]
    $guest call SUBSCRIBE news
    $escort close
    $guest rest
    expect [$client call PUBSUB CHANNELS] is {}
}

test "an unload closes the clients of the module's users, and tells it of no others" {
    shrike_only
    start_with_modules users
    $client call users.rules "on +@all"
    set robot [$server connect]
    $robot call users.enter
    $client call users.enter default
    $client call users.judge_logins
    $client call MODULE UNLOAD users
    expect [$robot rest] is ""
    expect [$client call AUTH default x:refuse] is OK
}

foreach {how pace asked} {"at once" quick newer "after blocking" slow {newer {late data}}} {
    test "authenticators judge AUTH and HELLO $how, the newest first and passwords last" {
        start_with_modules users
        $client call ACL SETUSER ada on +@all >$pace:pass
        $client call users.judge_logins
        set guest [$server connect]
        expect [$guest refusal AUTH ada $pace:refuse] matches "WRONGPASS *"
        expect [$guest refusal AUTH ada $pace:explain] is "ERR not today"
        expect [$guest refusal AUTH bob $pace:pass] matches "WRONGPASS *"
        expect [$guest call ACL WHOAMI] is default
        expect [$client info acl_access_denied_auth] is 1
        notes
        expect [$guest pipeline [list [list AUTH ada $pace:pass] {ACL WHOAMI}]] is {OK ada}
        expect [lsearch -all -inline -not [notes] freed] is [concat $asked older]

        set guest [$server connect]
        expect [dict get [$guest call HELLO 3 AUTH ada $pace:admit SETNAME visitor] proto] is 3
        expect [$guest pipeline {{ACL WHOAMI} {CLIENT GETNAME}}] is {ada visitor}
    }
}

test "a client outlasts the user that it has left" {
    start_with_modules users
    $client call users.judge_logins
    expect [$client pipeline {{AUTH any quick:guest} {ACL WHOAMI}}] is {OK guest}
    expect [$client pipeline {{AUTH default any} {ACL WHOAMI}}] is {OK default}
    expect [notes] contains "guest freed"
}

test "authenticators judge logins at the HTTP port, where they cannot block" {
    shrike_only
    set port [free_port]
    start_with_modules users --http-port $port
    $client call ACL SETUSER ada on +@all >quick:pass >quick:refuse >slow:pass
    $client call users.judge_logins
    foreach {password status} {
        quick:pass 200 quick:admit 200 quick:guest 200 quick:refuse 401 slow:pass 401 wrong 401
    } {
        expect "$password [http_status $port /metrics -login ada:$password]" is "$password $status"
    }
    expect [$client info total_error_replies] is 0
}

test "an authenticator cannot block in a transaction" {
    start_with_modules users
    $client call users.judge_logins
    expect [lindex [$client pipeline {MULTI {AUTH default slow:admit} EXEC}] end 0] \
        is "(error) ERR Blocking module command called from transaction"
}

test "a module can describe and name a client" {
    start_with_modules users
    set other [$server connect]
    regexp {id=(\d+) addr=(\S+)} [$other call CLIENT INFO] -> id address
    expect [$client call users.about $id] is [list 0 $address 0 (nil) default]
    expect [$client call users.name $id "two words"] is EINVAL
    expect [$client call users.name 99999 ada] is ENOENT
    expect [$client call users.name $id ada] is OK
    $other pipeline {{SELECT 5} {CLIENT TRACKING ON} MULTI}
    expect [$client call users.about $id] is [list 40 $address 5 ada default]
    expect [$client call users.about 99999] is (nil)
    expect [$client call users.certificate] is (nil)
}

test "a module can read a client's certificate" {
    set client [[new_server -via tls -options [module_options users]] connect]
    expect [read_file [certificate client.crt]] contains [$client call users.certificate]
    expect [lindex [$client call users.about [$client call CLIENT ID]] 0] is 1
}
