# Users that outlast the process: the ACL file, `user` lines, and CONFIG REWRITE.

source [project_file tests/harness/acl.tcl]
source [project_file tests/harness/disk.tcl]

proc with_file {text args} {
    list -options [list --aclfile users.acl {*}$args] -files [list users.acl $text]
}

proc rewritten {} {
    $::admin call CONFIG REWRITE
    read_file [$::server path redis.conf]
}

# The file must have been rewritten, so that it has the port.
proc users_after_restart {} {
    $::server stop
    set next [new_server -folder [$::server path] -args redis.conf -port [$::server port]]
    [$next connect] call ACL LIST
}

set ODD_RULES [list on >one >two %R~a\"b ~it's %W~\xff\\* &# +@read -get +select|0 {(~x +set)} ()]

# ---- The ACL file

test "SAVE writes what LIST shows, and LOAD and the next start read it back" {
    start {*}[with_file ""]
    $admin call ACL SETUSER ann {*}$ODD_RULES
    set users [$admin call ACL LIST]
    expect [$admin pipeline {{ACL SAVE} {ACL DELUSER ann} {ACL LOAD}}] is {OK 1 OK}
    expect [read_file [$server path users.acl]] is [join $users \n]\n
    expect [$admin call ACL LIST] is $users
    expect [[[$server restart] connect] call ACL LIST] is $users
}

test "SAVE and LOAD work in a transaction" {
    start {*}[with_file "user ann"]
    set replies [$admin pipeline {
        MULTI {ACL SETUSER bob} {ACL SAVE} {ACL DELUSER bob} {ACL LOAD} EXEC
    }]
    expect [lindex $replies end] is {OK OK 1 OK}
    expect [$admin call ACL USERS] is {ann bob default}
}

test "Shrike answers SAVE in a transaction that turns replies off" {
    start {*}[with_file ""]
    $admin pipeline {MULTI {CLIENT REPLY OFF} {ACL SAVE}}
    $admin write [encode_all {EXEC QUIT}]
    expect [$admin rest] is "*2\r\n+OK\r\n+OK\r\n"
}

test "Shrike saves a file that the world cannot read, and that loads whatever the patterns" {
    start {*}[with_file ""]
    file attributes [$server path users.acl] -permissions 0644
    $admin call ACL SETUSER ann %R~* ~a %W~*
    $admin call ACL SAVE
    expect [file attributes [$server path users.acl] -permissions] is 00640
    $admin call ACL LOAD
    expect [dict get [$admin call ACL GETUSER ann] keys] is "~* ~a"
}

test "a failed SAVE is reported" {
    start -options {--aclfile folder/users.acl} -files {folder/users.acl ""}
    file delete -force [$server path folder]
    expect [$admin refusal ACL SAVE] contains "error trying to save the ACLs"
    expect [$admin refusal ACL LOAD] contains "No such file or directory"
}

test "a SAVE that the disk fails leaves the old file, and no other" {
    set disk [Disk new]
    start -wrapper [$disk wrapper] {*}[with_file "user ann on\n" --appendonly no]
    $admin call ACL SETUSER bob
    set files [glob [$server path]/*]
    foreach {action calls} {ENOSPC {write pwrite pwritev} EIO fsync EIO rename} {
        $disk inject $action $calls *.acl*
        expect [$admin refusal ACL SAVE] contains "error trying to save the ACLs"
        expect [read_file [$server path users.acl]] is "user ann on\n"
        expect [glob [$server path]/*] has_items $files
    }
}

test "a SAVE that hangs holds up nobody else, and outlasts its client" {
    set disk [Disk new]
    start -wrapper [$disk wrapper] {*}[with_file "" --appendonly no]
    defer $disk heal
    set saver [log_in +@all]
    $disk inject hang fsync *.acl*
    $saver send ACL SAVE
    $disk wait_for_hit
    expect [$admin call ACL DELUSER ann] is 1
    expect [$saver rest] is ""
    $disk heal
    wait_until {[string match "user ann *" [read_file [$server path users.acl]]]}
}

proc lines_for {names} { join [lmap name $names {list user $name}] \n }

test "many users are found, listed in order and replaced, whatever their order in the file" {
    set names [names user 20000]
    start {*}[with_file [lines_for [lreverse $names]]]
    expect [$admin call ACL USERS] is [lsort [list default {*}$names]]
    set kept [lmap {name _} $names {set name}]
    write_file [$server path users.acl] [lines_for [list {*}$kept ann]]
    $admin call ACL LOAD
    expect [$admin call ACL USERS] is [lsort [list default ann {*}$kept]]
    expect [$admin call ACL DELUSER {*}$names] is 10000
    expect [$admin call ACL USERS] is {ann default}
}

test "LOAD changes nothing if any line is wrong, and says which" {
    start {*}[with_file "user ann on"]
    foreach {line complaint} {
        "user bob +junk" "users.acl:2: Error in applying operation '+junk': Unknown command"
        "user bob hunter2" "users.acl:2: Syntax error"
        "user bob (+get" "users.acl:2: Unmatched parenthesis"
        "bob on" "users.acl:2 should start with user keyword"
        "user cy" "Duplicate user 'cy' found"
    } {
        write_file [$server path users.acl] "user cy\n$line\n"
        set error [$admin refusal ACL LOAD]
        expect $error contains $complaint
        expect $error lacks hunter2
        expect [$admin call ACL USERS] is {ann default}
    }
}

test "LOAD keeps the clients of users that stay, under their new rules" {
    start {*}[with_file "user ann on nopass +@all ~* &*\nuser bob on nopass +@all"]
    foreach {name user} {stays ann listens ann goes bob} {
        [set $name [$server connect]] call AUTH $user any
    }
    $listens call SUBSCRIBE news
    write_file [$server path users.acl] "user ann on nopass +ping"
    $admin call ACL LOAD
    expect [$listens rest][$goes rest] is ""
    expect [$stays call PING] is PONG
    expect [$stays refusal GET a] matches NOPERM*
}

test "without a file, LOAD and SAVE say so" {
    foreach subcommand {LOAD SAVE} {
        expect [refusal ACL $subcommand] contains "not configured to use an ACL file"
    }
}

test "Shrike does not start with users that it cannot make" {
    expect [failed_start {*}[with_file "user ann on junk"]] contains \
        "users.acl:1: Syntax error, at word 2 after the name"
    expect [failed_start {*}[with_file "\xff\xfeu\0s\0"]] contains UTF-16
    expect [failed_start -options {--aclfile gone}] contains "'gone': No such file"
    expect [failed_start {*}[with_file "" --user ann]] contains "keep one or the other"
    expect [failed_start -config "user ann\nuser ann"] contains "redis.conf:2: user: Duplicate user"
    expect [failed_start -config "user ann >hunter2 hunter2"] lacks hunter2
    expect [failed_start -config "user ann &a\nacl-pubsub-default allchannels"] contains \
        "redis.conf:1: user: Adding a pattern after"
}

test "Shrike reads a file as editors leave it" {
    start {*}[with_file \
        "\xEF\xBB\xBF# staff\r\n\r\n  USER\tann  on >it's +ping # note\r\nuser bob\ruser cy"]
    expect [$admin call ACL USERS] is {ann bob cy default}
    expect [[$server connect] pipeline {{AUTH ann it's} PING}] is {OK PONG}
}

test "Shrike loads rules about features that it lacks, keeps them, and grants nothing for them" {
    set rules "+@json +@search -@timeseries +@bloom +json.get +ft.search"
    append rules " +ft.config|get +cluster|slots +vadd"
    start {*}[with_file \
        "user ann on nopass alldbs ~* $rules\nuser bob on ~* +@all -cluster -@topk -keys"]
    expect [dict get [$admin call ACL GETUSER ann] commands] is "-@all $rules"
    expect [$admin call ACL DRYRUN ann GET a] contains "no permissions"
    expect [$admin call ACL DRYRUN bob GET a] is OK
    expect [$admin call ACL DRYRUN bob KEYS *] contains "no permissions"
    expect [$admin refusal ACL SETUSER ann db=0] contains "Syntax error"
}

test "Shrike lets no file lift requirepass" {
    foreach settings [list [with_file "user ann" --requirepass one] \
        {-config "user default on nopass ~* +@all\nrequirepass one"}] {
        start {*}$settings
        expect [$admin refusal PING] matches NOAUTH*
        $admin call AUTH one
    }
}

test "Shrike warns of a file that leaves the default user open by saying nothing" {
    start {*}[with_file "user ann" --logfile log]
    expect [read_file [$server path log]] contains "users.acl does not define the default user"
}

# ---- `user` lines

test "user lines define users, and the default's password overrides requirepass" {
    start -config \
        "user ann on >one (+get ~a) \"(+set ~b)\"\nuser default on >two +@all\nrequirepass one"
    expect [$admin refusal AUTH one] matches WRONGPASS*
    $admin call AUTH two
    expect [llength [dict get [$admin call ACL GETUSER ann] selectors]] is 2
    expect [$admin refusal GET a] matches NOPERM*
}

test "a rewrite brings back every user as it is" {
    start -config "user ann on +get\nuser bob on\nuser cy on"
    $admin call ACL SETUSER ann {*}$ODD_RULES
    $admin call ACL SETUSER new on
    $admin call ACL SETUSER default -keys
    $admin call ACL DELUSER bob
    $admin call CONFIG SET acl-pubsub-default allchannels
    set users [$admin call ACL LIST]
    rewritten
    expect [users_after_restart] is $users
}

test "Shrike rewrites only the lines of users that have changed" {
    start -config "user ann  on >one # first\nuser bob on # second\n"
    $admin call ACL SETUSER bob +get
    $admin call CONFIG SET requirepass two
    set file [rewritten]
    expect $file matches "user ann  on >one # first\n# second\n*\nuser bob on * -@all +get\n"
    expect $file lacks "user default"
    expect [rewritten] is $file
}

test "Shrike overrides the users of an included file, and copies none" {
    start -config "include more.conf" -files {more.conf "user ann on\nuser bob on\nuser cy on +get"}
    $admin call ACL SETUSER bob +set
    $admin call ACL DELUSER cy
    expect [rewritten] lacks "user ann"
    set users [$admin call ACL LIST]
    expect [users_after_restart] has_items \
        [list {*}$users "user cy off sanitize-payload resetchannels -@all"]
}

test "with an ACL file, a rewrite writes no user" {
    start -config "aclfile users.acl" -files {users.acl "user ann"}
    expect [rewritten] lacks "user "
}
