# For the test files that concern the append-only file, or a disk that misbehaves. They source it.

source [project_file tests/harness/load.tcl]

# ---- The log

proc log_files {server} { lsort [glob -nocomplain -tails -directory [$server path appendonlydir] *] }

# The same, without any lock.
proc log_data_files {server} { lsearch -all -inline -not [log_files $server] *.lock }

proc increment_path {server} { lindex [glob [$server path appendonlydir]/*.incr.aof] 0 }

proc wait_for_rewrite {client} {
    wait_until {[regexp {aof_rewrite_in_progress:0\s+aof_rewrite_scheduled:0} \
        [$client call INFO persistence]]}
}

# Kills the server if it runs, and returns a connection to its successor.
proc after_crash {server args} {
    $server stop KILL
    [$server restart {*}$args] connect
}

# Has the next snapshot take its instant, and then stand still until resume_snapshots.
proc pause_snapshots {client} { $client call CONFIG SET rdb-key-save-delay 2000000000 }

proc resume_snapshots {client} { $client call CONFIG SET rdb-key-save-delay 0 }

proc wait_for_snapshot_to_begin {client} { wait_until {[$client info current_save_keys_total] > 0} }

# Whether a client's error says that the server has gone.
proc is_hang_up {message} {
    regexp {closed the connection|error (reading|writing|flushing)|lacks its CR} $message
}

# Whether a reply has come. If so, it can no longer be read.
proc has_reply {client} {
    set channel [$client channel]
    chan configure $channel -blocking 0
    try { expr {[read $channel 1] ne ""} } finally { chan configure $channel -blocking 1 }
}

# ---- Faults

# A server's -wrapper that preloads a library of this folder, with those variables.
proc preloading {name args} {
    set library [file dirname $::harness::program]/$name.so
    if {![file exists $library]} { skip "it needs $name.so beside the server" }
    set sanitizer verify_asan_link_order=0
    if {[info exists ::env(ASAN_OPTIONS)]} { append sanitizer :$::env(ASAN_OPTIONS) }
    list env LD_PRELOAD=$library ASAN_OPTIONS=$sanitizer {*}$args
}

# A server's disk, as disk_faults.c presents it.
oo::class create Disk {
    variable folder serial

    constructor {} {
        set folder [scratch_folder]
        set serial 0
    }

    # For a server's -wrapper.
    method wrapper {} { preloading disk_faults DISK_FAULTS=$folder }

    # Replaces the rule. Of the calls on files that match the glob, `skip` pass and the action befalls
    # the next `count`. It is EIO, ENOSPC, short, slow, hang (until the next rule) or kill. The calls
    # may be write, pwrite, pwritev, pread, fallocate, fsync, rename and unlink.
    method inject {action calls {path *} {skip 0} {count 1000000000}} {
        write_file $folder/hits ""
        write_file $folder/next "[incr serial] $action @([join $calls |]) $path $skip $count"
        file rename -force $folder/next $folder/rule
    }

    method heal {} { file delete $folder/rule }

    # These two return lines of a call and a file name.
    method hits {} { regexp -all -inline {[^\n]+} [read_file $folder/hits] }

    method trace {} { regexp -all -inline {[^\n]+} [read_file $folder/trace] }

    method start_trace {} { write_file $folder/trace "" }

    method wait_for_hit {} { wait_until {[llength [my hits]] > 0} }
}

# Sets `disk`, `server` and `client` in the caller. The disk heals before the server is stopped.
proc start_on_faulty_disk {args} {
    upvar 1 disk disk server server client client
    set disk [Disk new]
    set server [new_server -wrapper [$disk wrapper] -options [list --appendonly yes {*}$args]]
    defer $disk heal
    set client [$server connect]
}
