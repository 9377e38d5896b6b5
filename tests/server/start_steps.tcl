# A crash at each step in turn of a start, a switch of the log and a shutdown: the next start never
# stops to ask, and finds the newest data.

source [project_file tests/harness/disk.tcl]

set STEPS {fsync rename unlink}

proc copy_of {server} {
    set copy [scratch_folder]/copy
    file copy [$server path] $copy
    return $copy
}

proc crashed_after {options args} {
    set server [new_server -options $options]
    [$server connect] pipeline $args
    $server stop KILL
    return $server
}

proc expect_newest {folder options step} {
    set server [new_server -folder $folder -options $options]
    expect "$step: [[$server connect] call GET k]" is "$step: newest"
    $server stop KILL
}

foreach {source options commands} {
    "a dump alone" {--appendonly no} {{SET k newest} SAVE}
    "a dump that is newer than the log" {} {{SET k old} {CONFIG SET appendonly no} {SET k newest} SAVE}
    "the log" {} {{SET k old} SAVE {SET k newest}}
} {
    test "a start from $source may crash at any step" {
        set original [crashed_after $options {*}$commands]
        for {set step 0} true {incr step} {
            set disk [Disk new]
            $disk inject kill $STEPS * $step 1
            set server [launch_server -folder [copy_of $original] -wrapper [$disk wrapper]]
            wait_until {![$server running] || [string match "*Ready to accept*" [$server log]]}
            $server stop KILL
            expect_newest [$server path] {} [$disk hits]
            if {[$disk hits] eq ""} break
        }
        expect $step >= 3
    }
}

foreach {work commands} {
    "a shutdown" SHUTDOWN
    "switching the log off and saving" {{CONFIG SET appendonly no} SAVE SHUTDOWN}
} {
    test "$work may crash at any step" {
        for {set step 0} true {incr step} {
            start_on_faulty_disk
            $client pipeline {{SET k old} SAVE {SET k newest}}
            $disk inject kill $STEPS * $step 1
            $client write [encode_all $commands]
            set status [$server wait_for_exit]
            expect_newest [$server path] {} [$disk hits]
            if {$status == 0} break
        }
        expect $step >= 6
    }
}

test "a shutdown is refused while the log cannot be synced, unless it is forced" {
    start_on_faulty_disk --appendfsync no
    $client call SET k newest
    $disk inject EIO fsync */appendonlydir/*
    expect [$client refusal SHUTDOWN] is "ERR Errors trying to SHUTDOWN. Check logs."
    expect [$server log] contains "cannot be brought up to date"
    expect [$client call GET k] is newest
    $client send SHUTDOWN FORCE
    expect [$server wait_for_exit] is 0
    expect_newest [$server path] {} forced
}

test "a dump that the ledger cannot record does not replace the old one" {
    start_on_faulty_disk
    $client pipeline {{SET k old} SAVE {SET k newest}}
    set dump [read_file [$server path dump.rdb]]
    $disk inject EIO rename *.ledger
    expect [$client refusal SAVE] matches ERR*
    expect [read_file [$server path dump.rdb]] is $dump
    $server stop KILL
    expect_newest [$server path] {} unrecorded
}
