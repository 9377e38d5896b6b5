# For the test files that play the primary's part in a full sync, byte by byte. They source it.

source [project_file tests/harness/replication.tcl]
source [project_file tests/harness/functions.tcl]
source [project_file tests/harness/disk.tcl]

# For a primary whose replicas must stand at its very offset when it stops or is replaced.
set NO_PINGS {--repl-ping-replica-period 3600}

set SYNC_ID [string repeat a 40]
set SYNC_MARK [string repeat 0123456789 4]

# Listens until the test ends, and has one link at a time.
oo::class create SyncSource {
    variable listener waiting link

    constructor {} {
        lassign {} waiting link
        set listener [socket -server [namespace code {my Accept}] -myaddr 127.0.0.1 0]
        defer [self] destroy
    }

    destructor { foreach channel [list $listener $link {*}$waiting] { catch {close $channel} } }

    method Accept {channel args} { lappend waiting $channel }

    method port {} { lindex [chan configure $listener -sockname] 2 }

    method is_called {} {
        update
        llength $waiting
    }

    # Takes the next link, and returns its channel.
    method accept {} {
        my hang_up
        wait_until {[my is_called]}
        set waiting [lassign $waiting link]
        chan configure $link -translation binary -buffering none
        return $link
    }

    # Takes the next link, agrees to all of its handshake, and returns the arguments of PSYNC.
    method greet {} {
        my accept
        while {[lindex [set request [my request]] 0] ne "PSYNC"} {
            append replies [expr {[lindex $request 0] eq "PING" ? "+PONG" : "+OK"}]\r\n
            if {[chan pending input $link] > 0} continue ;# a second small write would wait 40 ms
            my write $replies
            set replies ""
        }
        lrange $request 1 end
    }

    # Has the replica, which is a connection, follow this source, and offers it a full sync. Links
    # that it has begun by itself and given up may still be waiting.
    method call_up {replica} {
        while {[my is_called]} {
            set waiting [lassign $waiting stale]
            close $stale
        }
        $replica call REPLICAOF 127.0.0.1 [my port]
        my offer
    }

    method offer {{id ""}} {
        my greet
        my write "+FULLRESYNC [expr {$id eq "" ? $::SYNC_ID : $id}] 1000\r\n"
    }

    method line {} {
        if {[gets $link line] < 0} { error "the replica has closed the link" }
        string trimright $line \r
    }

    method request {} {
        while {[set head [my line]] eq ""} {}
        lmap _ [lrepeat [string range $head 1 end] {}] {
            set word [read $link [string range [my line] 1 end]]
            my line
            set word
        }
    }

    # The replica may close the link as soon as it has seen enough.
    method write {bytes} { catch {puts -nonewline $link $bytes} }

    method hang_up {} { catch {close $link} }

    method wait_for_hang_up {} { catch {read $link} }
}

# How many full and partial syncs a primary has granted.
proc syncs {primary} { list [$primary info sync_full] [$primary info sync_partial_ok] }

proc with_length {rdb} { return \$[string length $rdb]\r\n$rdb }

proc with_mark {rdb} { return \$EOF:$::SYNC_MARK\r\n$rdb$::SYNC_MARK }

proc rdb_strings {keys {value v}} {
    join [lmap key $keys { rdb::key $key [list 0 [rdb::text $value]] }] ""
}

proc rdb_library {name} { return \xf5[rdb::text [library $name ${name}_function "return 1"]] }

# The data before a sync and after it, and `holdings`, which tells the two apart.
proc give_old_data {client} {
    $client call MSET old v both old
    $client call FUNCTION LOAD [library old old_function "return 1"]
}

set NEW_BODY [rdb_library new][rdb_strings {new both} new]
set NEW_RDB [rdb::dump $NEW_BODY 10]
set OLD {{both old} old old}
set NEW {{both new} new new}

proc holdings {client} {
    list [lsort [$client call KEYS *]] [$client call GET both] [library_names $client]
}

# Kills the server, and returns what a primary then finds in its folder.
proc holdings_after_crash {server args} {
    $server stop KILL
    set successor [$server restart -wrapper {} {*}$args]
    set found [holdings [$successor connect]]
    expect [$successor stop] is 0
    return $found
}

proc temporary_files {server} {
    glob -nocomplain -tails -directory [$server path] *shrike-tmp appendonlydir/temp-*
}
