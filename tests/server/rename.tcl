# rename-command.

source [project_file tests/harness/acl.tcl]
source [project_file tests/harness/log_files.tcl]

set RENAMES {
    --rename-command SET put --rename-command KEYS "" --rename-command xgroup a-longer-name
}

test "a command answers to its new name alone, from a client or a script" {
    start -options $RENAMES
    expect [$admin call PUT a 1] is OK
    expect [$admin call A-Longer-Name CREATE s g 0 MKSTREAM] is OK
    foreach name {SET KEYS XGROUP ""} {
        expect [$admin refusal $name a 1] matches "ERR unknown command*"
    }
    expect [$admin call EVAL "return redis.call('put', 'a', 2)" 0] is OK
    expect [$admin refusal EVAL "return redis.call('set', 'a', 3)" 0] contains "Unknown Redis"
}

test "rules, errors, statistics and COMMAND keep to its own name" {
    start -options $RENAMES
    set client [log_in +@all ~* -set -keys]
    expect [$client refusal PUT a 1] contains "the 'set' command"
    expect [$admin refusal ACL SETUSER ann -put] contains "Unknown command"
    expect [$admin refusal PUT a] contains "for 'set' command"
    expect [$admin info cmdstat_set] contains rejected_calls=2
    expect [$admin call COMMAND INFO keys set] is {(nil) (nil)}
    expect [lindex [$admin call COMMAND INFO put] 0 0] is set
    expect [$admin call COMMAND LIST FILTERBY PATTERN keys] is ""
    expect [$admin call COMMAND GETKEYS put a 1] is a
}

test "a rename needs a command and a free name" {
    expect [failed_start -config "rename-command JUNK x"] contains "No such command"
    expect [failed_start -config "rename-command GET set"] contains "already exists"
    start -config "rename-command CLUSTER ''\nrename-command GET x\nrename-command X y"
    expect [$admin call Y a] is (nil)
}

test "a log that holds the new names is replayed" {
    start {*}[with_log [encode_all {{PUT a 1} {a-longer-name CREATE s g 0 MKSTREAM}}] {*}$RENAMES]
    expect [$admin call EXISTS a s] is 2
}

test "Shrike's log is replayed whatever the renames were, or are" {
    set log [batches {
        {PUT a 1} {a-longer-name CREATE s g 0 MKSTREAM} {RPUSH l x} {shift l m LEFT LEFT 0}
        {EVAL "redis.call('put', 'b', 2)" 0}
    } {*}$RENAMES --rename-command BLMOVE shift]
    foreach renames {
        {} {--rename-command SET "" --rename-command DEL set --rename-command SELECT ""}
    } {
        start {*}[with_log $log {*}$renames]
        expect [$admin call MGET a b] is {1 2}
        expect [$admin call EXISTS s m] is 2
    }
}
