# For the test files that drive a module built on tests/modules/steps.h. They source it, and set
# STEPS_COMMAND.

source [project_file tests/harness/module.tcl]

# Gives the test a server with the module, and a connection to it, as the global `server` and
# `client`, which the caller then sees by those names.
proc start {args} {
    uplevel {global server client}
    set ::server [module_server [lindex [split $::STEPS_COMMAND .] 0] {*}$args]
    set ::client [$::server connect]
}

# A plain command.
proc ask {args} { $::client call {*}$args }

proc request_for {steps} {
    set request $::STEPS_COMMAND
    foreach step $steps { lappend request {*}$step ";" }
    lrange $request 0 end-1
}

# Runs the steps in one command, and returns their results.
proc run {args} { ask {*}[request_for $args] }

# Each line is a step, and then perhaps "->" and a glob for its result. They run in one command.
proc steps {table} {
    set lines [split [string trim [uplevel [list subst -nocommands $table]]] \n]
    set steps [lmap line $lines { regsub {\s+->.*} $line "" }]
    foreach line $lines step $steps result [run {*}$steps] {
        if {[regexp {\s->\s*(.*)$} $line -> pattern]} {
            expect "[string trim $step] -> $result" matches "* -> $pattern"
        }
    }
}

# What a subscriber has been sent since the last look, as channels and messages.
proc heard {listener} {
    $listener send PING
    set messages {}
    while {[lindex [set message [$listener read]] 0] ne "pong"} {
        lappend messages {*}[lrange $message end-1 end]
    }
    return $messages
}
