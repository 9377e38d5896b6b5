# Kills a busy server at random moments, again and again in one folder. CRASH_KILLS says how often,
# and CRASH_SEED chooses the commands and the delays.

source [project_file tests/harness/disk.tcl]

proc from_environment {name default} {
    expr {[info exists ::env($name)] ? $::env($name) : $default}
}

set KILLS [from_environment CRASH_KILLS 25]
set KILLS_IN_A_TEST 25
set WRITERS 3

proc draw {count} {
    set ::seed [expr {($::seed * 1103515245 + 12345) % 2**31}]
    expr {($::seed >> 8) % $count}
}

proc pick {choices} { lindex $choices [draw [llength $choices]] }

# Each step of a writer changes three keys in two databases alike, which a torn one would not.
proc step_commands {writer} {
    set filler [string repeat x [pick {1 1 10 100 1000 30000}]]
    list MULTI "INCR count$writer" {SELECT 1} "APPEND trail$writer ." [list SET filler[draw 200] $filler] \
        {SELECT 0} "HINCRBY tally $writer 1" EXEC
}

# Now and then does what an operator might. `log_is_whole` says whether writes are promised to last.
proc meddle {admin} {
    global log_is_whole
    switch [draw 24] {
        0 - 1 - 2 { $admin pipeline BGREWRITEAOF }
        3 { $admin pipeline {{BGSAVE SCHEDULE}} }
        4 { $admin call CONFIG SET appendfsync [pick {always everysec no}] }
        5 {
            set log_is_whole false
            set commands {{CONFIG SET appendonly no} {CONFIG SET appendonly yes}}
            $admin pipeline [pick [list $commands [list MULTI {*}$commands EXEC]]]
        }
    }
    if {!$log_is_whole && [$admin call WAITAOF 0 0 0] eq {1 0}} { set log_is_whole true }
}

proc work_until_killed {server} {
    global WRITERS sent promised log_is_whole
    set log_is_whole true
    set admin [$server connect]
    set clients [lmap _ [lrepeat $WRITERS {}] {$server connect}]
    set killer [open |[list sh -c "sleep [format 0.%03d [draw 200]]; kill -KILL [$server pid]"]]
    catch {
        while true {
            set lengths {}
            foreach client $clients writer [names "" $WRITERS] {
                set commands {}
                for {set i [draw 4]} {$i >= 0} {incr i -1} {
                    lappend commands {*}[step_commands $writer]
                    incr sent($writer)
                }
                $client write [encode_all $commands]
                lappend lengths [llength $commands]
            }
            set was_whole $log_is_whole
            meddle $admin
            foreach client $clients writer [names "" $WRITERS] length $lengths {
                expect [lindex [read_replies $client $length] end 0] is $sent($writer)
                if {$was_whole && $log_is_whole} { set promised($writer) $sent($writer) }
            }
        }
    } message
    close $killer
    if {![is_hang_up $message]} { error $message }
    expect [$server wait_for_exit] is 137
    foreach client [list $admin {*}$clients] { $client close }
}

proc check_data {server} {
    global WRITERS sent promised
    set client [$server connect]
    foreach writer [names "" $WRITERS] {
        lassign [$client pipeline [list "INCRBY count$writer 0" "HINCRBY tally $writer 0" \
            {SELECT 1} "STRLEN trail$writer" {SELECT 0}]] count tally - trail
        expect $count between $promised($writer) $sent($writer)
        expect [list $tally $trail] is [list $count $count]
        set sent($writer) [set promised($writer) $count]
    }
    $client close
}

for {set first 1} {$first <= $KILLS} {incr first $KILLS_IN_A_TEST} {
    set last [expr {min($first + $KILLS_IN_A_TEST - 1, $KILLS)}]
    test "kills $first to $last lose nothing acknowledged, and tear no transaction" {
        set ::seed [expr {[from_environment CRASH_SEED 1] * 1000 + $first}]
        foreach writer [names "" $WRITERS] { set ::sent($writer) [set ::promised($writer) 0] }
        set server [new_server -options {--appendonly yes --auto-aof-rewrite-min-size 1mb --hz 100}]
        for {set kill $first} {$kill <= $last} {incr kill} {
            work_until_killed $server
            set server [$server restart]
            check_data $server
        }
        expect $::promised(0) > 0
    }
}
