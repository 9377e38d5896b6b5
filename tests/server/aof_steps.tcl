# A fault at each step in turn of a rewrite, of switching the log on, and of BGSAVE.

source [project_file tests/harness/disk.tcl]

proc is_busy {client} {
    regexp {(aof_rewrite|rdb_bgsave)_in_progress:1} [$client call INFO persistence]
}

# Writes until the command's work is over or the server is gone. Returns the last count that was
# acknowledged, or `count` if there was none.
proc count_during {client command count} {
    try {
        $client pipeline [list $command]
        while true {
            set is_over [expr {![is_busy $client]}]
            lassign [$client pipeline {{INCR n}}] reply
            if {[$client type] eq "error"} { expect $reply matches "(error) MISCONF *" }
            if {[$client type] eq "integer"} { set count $reply }
            if {$is_over} { return $count }
            after 1
        }
    } on error {message options} {
        if {![is_hang_up $message]} { return -options $options $message }
        return $count
    }
}

foreach command {BGREWRITEAOF {CONFIG SET appendonly yes} BGSAVE} {
    foreach action {EIO kill} {
        test "nothing is lost to $action at any step of $command" {
            set switches [string match CONFIG* $command]
            start_on_faulty_disk --hz 100 --stop-writes-on-bgsave-error no
            for {set step 0} true {incr step} {
                set before [$client call INCR n]
                if {$switches} { $client call CONFIG SET appendonly no }
                # The calls that append to a log are as many as chance has it, and are no steps.
                $disk inject $action {write fsync rename} !(*.incr.aof) $step 1
                set acknowledged [count_during $client $command $before]
                set hits [$disk hits]
                if {$action ne "kill"} { expect [$client call PING] is PONG }
                $server stop KILL
                $disk heal

                set server [$server restart]
                set client [$server connect]
                # Until a new log has its base, it promises nothing.
                set promised [expr {$switches && $hits ne "" ? $before : $acknowledged}]
                expect [$client call GET n] between $promised [expr {$acknowledged + 1}]
                if {$hits eq ""} break
            }
            expect $step >= 4
        }
    }
}
