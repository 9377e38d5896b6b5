# For the test files that load modules. `make` builds tests/modules/NAME.c as modules/NAME.so beside
# the server. The same tests and files run on Redis, for which TEST_MODULES names that folder.

proc module_path {name} {
    if {$::harness::program eq ""} { skip "it needs a server of its own" }
    set folder [file dirname $::harness::program]/modules
    if {[info exists ::env(TEST_MODULES)]} { set folder [file normalize $::env(TEST_MODULES)] }
    if {![file exists $folder/$name.so]} { error "$folder/$name.so has not been built" }
    return $folder/$name.so
}

# The options that load modules. Each is a name, or a list of a name and its arguments.
proc module_options {modules} {
    set options {--enable-module-command yes --enable-debug-command yes}
    foreach module $modules {
        lappend options --loadmodule [module_path [lindex $module 0]] {*}[lrange $module 1 end]
    }
    return $options
}

# A server with those modules, MODULE and DEBUG, and with no log or save rules unless asked.
proc module_server {modules args} {
    new_server -options [list --appendonly no --save "" {*}[module_options $modules] {*}$args]
}

# The same, but sets `server` and `client` in the caller.
proc start_with_modules {modules args} {
    upvar 1 server server client client
    set server [module_server $modules {*}$args]
    set client [$server connect]
}

proc is_shrike {} { expr {![regexp {^(redis|valkey)-} [file tail $::harness::program]]} }

# Ends a test here on any other server.
proc shrike_only {} { if {![is_shrike]} { skip "only Shrike does this" } }

# Gathers a module's notes (tests/modules/journal.h) until there are that many.
proc await_journal {client module count} {
    set notes {}
    wait_until {[llength [lappend notes {*}[$client call $module.journal]]] >= $count}
    return $notes
}
