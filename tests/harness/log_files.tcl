# For tests that write or spoil the files of a log.

source [project_file tests/harness/load.tcl]

set MANIFEST appendonlydir/appendonly.aof.manifest
set INCREMENT appendonlydir/appendonly.aof.1.incr.aof
set LOG_ON {--appendonly yes --save {} --enable-debug-command yes}

# The settings for a server whose log is one increment with these bytes.
proc with_log {bytes args} {
    set manifest "file [file tail $::INCREMENT] seq 1 type i\n"
    list -options [concat $::LOG_ON $args] -files [list $::MANIFEST $manifest $::INCREMENT $bytes]
}

# The increment that a server writes for these commands, each a batch of its own, if it is killed.
proc batches {commands args} {
    set server [new_server {*}[with_log "" {*}$args]]
    set client [$server connect]
    foreach command $commands { $client call {*}$command }
    $server stop KILL
    read_file [$server path $::INCREMENT]
}

proc last_batch_at {bytes} { string last #B: $bytes }

# The bytes of an RDB with the data that these commands make.
proc rdb_of {commands} {
    set server [new_server -options {--appendonly no}]
    [$server connect] pipeline [list {*}$commands SAVE]
    read_file [$server path dump.rdb]
}
