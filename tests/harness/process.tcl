# Child processes, and the reaper that ends them if this process does not.

namespace eval process {
    namespace export *
    namespace ensemble create
    variable scripts [file dirname [file normalize [info script]]]
    variable reaper

    # The reaper shares our standard output, so whoever reads that sees its end only after clean-up.
    proc start_reaper {args} {
        variable scripts
        variable reaper [open |[list $scripts/reaper {*}$args >@stdout 2>@stderr] w]
        chan configure $reaper -buffering line
    }

    proc finish_reaper {} {
        variable reaper
        close $reaper
    }

    proc adopt {pid} {
        variable reaper
        puts $reaper "add $pid"
    }

    # Call this once the process has ended, before its id can be given to another.
    proc release {pid} {
        variable reaper
        puts $reaper "drop $pid"
    }

    # Returns the process id, and a non-blocking channel that will yield the exit status. Its
    # input and output are files in the folder `console`, or else in its own.
    proc spawn {folder command {console ""}} {
        variable scripts
        if {$console eq ""} { set console $folder }
        set channel [open |[list $scripts/spawn $folder $console {*}$command]]
        set pid [gets $channel]
        adopt $pid
        chan configure $channel -blocking 0
        list $pid $channel
    }

    proc signal {pid name} {
        catch {exec kill -$name $pid}
        return
    }

    # A zombie counts as ended: in a container, nobody may ever collect an orphan.
    proc running {pid} {
        expr {![catch {exec ps -o stat= -p $pid} state] && ![string match Z* $state]}
    }
}
