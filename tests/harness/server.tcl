# A server process in a folder of its own. docs/writing-tests.md lists the settings and the methods.

oo::class create Server {
    variable settings folder console pid status_channel status daemon

    constructor {args} {
        set settings [with_defaults {
            -options {} -config {} -stdin {} -files {} -args {} -wrapper {} -port {} -via {}
            -folder {}
        } [list -via $::harness::via {*}$args]]
        if {[dict get $settings -port] eq ""} { dict set settings -port [free_port] }
        set console [scratch_folder]
        set folder [dict get $settings -folder]
        if {$folder eq ""} { set folder $console }
        set status ""
        set daemon false

        dict for {name text} [dict get $settings -files] { write_file $folder/$name $text }
        write_file $console/input [dict get $settings -stdin]
        write_file $console/output ""
        set arguments [expr {[dict exists $args -args] ? [dict get $args -args] : [my Arguments]}]
        set command [list {*}[dict get $settings -wrapper] $::harness::program {*}$arguments]
        lassign [process spawn $folder $command $console] pid status_channel
    }

    destructor {
        if {[my running]} { my stop KILL }
    }

    method pid {} { return $pid }

    method port {} { dict get $settings -port }

    method path {{name ""}} { file join $folder $name }

    # All that it has written to its standard output and standard error.
    method log {} { read_file $console/output }

    method wait_for_log {pattern} {
        wait_until {[string match *$pattern* [my log]]}
    }

    method connect {args} {
        set defaults [list -via [dict get $settings -via] -from {} -resp 2 -tls {}]
        set choices [with_defaults $defaults $args]
        dict with choices { open_client [my Address ${-via} ${-from} ${-tls}] ${-resp} }
    }

    method signal {name} { process signal $pid $name }

    method running {} {
        if {$status ne ""} { return false }
        if {$daemon} {
            if {[process running $pid]} { return true }
            set status 0
        } else {
            if {[gets $status_channel status] < 0} { return true }
            close $status_channel
        }
        process release $pid
        return false
    }

    # Returns the exit status, or 128 plus the number of a fatal signal. Whoever asks for it has
    # taken on the judging of it.
    method wait_for_exit {} {
        wait_until {![my running]}
        dict set settings exit_expected true
        return $status
    }

    method stop {{signal TERM}} {
        if {[my running]} { my signal $signal }
        my wait_for_exit
    }

    # Stops the server if it runs, and returns a new one in the same folder and on the same port.
    # The settings are the old ones, except those given. The config file is left as it now is.
    method restart {args} { new_server {*}[my successor {*}$args] }

    # The same, but returns only the new server's settings: for launch_server or failed_start.
    method successor {args} {
        if {[my running] && [my stop] != 0} { error "the server did not stop well:\n[my LogEnd]" }
        set kept [dict remove $settings exit_expected -files -args]
        if {[dict get $kept -config] ne ""} { dict set kept -config [read_file $folder/redis.conf] }
        dict merge $kept [list -folder $folder] $args
    }

    method wait_until_ready {} {
        wait_until {[my Answers] || (![my running] && $status != 0)}
        if {$status ni {"" 0}} {
            my wait_for_exit
            error "the server did not start, and ended with status $status:\n[my LogEnd]"
        }
        if {[regexp -nocase {daemonize\s+yes} $settings]} { my FollowDaemon }
    }

    # Stops the server. Fails if it had died, does not exit cleanly, or a sanitizer has spoken.
    method finish {} {
        try {
            if {![dict exists $settings exit_expected]} {
                set event [expr {[my running] ? "was stopped" : "died"}]
                if {[my stop] != 0 || $event eq "died"} {
                    error "the server $event, with status $status:\n[my LogEnd]"
                }
            }
            if {[regexp {ERROR: \w+Sanitizer|WARNING: ThreadSanitizer|runtime error:} [my log]]} {
                error "a sanitizer reported:\n[my LogEnd]"
            }
        } finally {
            my destroy
        }
    }

    method Arguments {} {
        set arguments {}
        if {[dict get $settings -config] ne ""} {
            write_file $folder/redis.conf [dict get $settings -config]
            lappend arguments redis.conf
        }
        if {[dict get $settings -stdin] ne ""} { lappend arguments - }
        if {[dict get $settings -via] eq "tls"} {
            lappend arguments --port 0 --tls-port [my port] {*}[tls_options]
        } else {
            lappend arguments --port [my port]
        }
        if {![regexp -nocase {\mbind\s} $settings]} {
            lappend arguments --bind 127.0.0.1 -::1
        }
        if {$::harness::io_threads ne "" && ![string match *io-threads* $settings]} {
            lappend arguments --io-threads $::harness::io_threads
        }
        list {*}$arguments {*}[dict get $settings -options]
    }

    method Address {via {source ""} {tls_options ""}} {
        switch -- $via {
            ipv4 { list tcp 127.0.0.1 [my port] $source }
            ipv6 { list tcp ::1 [my port] $source }
            tls { list tls 127.0.0.1 [my port] $source $tls_options }
            default { list unix [my path $via] }
        }
    }

    # Whether it answers, and has loaded its data. A server that wants a password says that before
    # it says LOADING, so its log is asked instead, if that can be seen. Once QUIT has closed the
    # connection, that counts against no limit.
    method Answers {} {
        if {[catch {Client new [my Address [dict get $settings -via]]} client]} { return false }
        catch {$client write [encode PING][encode QUIT]}
        set answer [$client rest]
        $client close
        if {[string match -NOAUTH* $answer] && [string match "* is starting*" [my log]]} {
            return [expr {![my running] || [string match {*Ready to accept*} [my log]]}]
        }
        expr {$answer ne "" && ![string match -LOADING* $answer]}
    }

    method FollowDaemon {} {
        wait_until {![my running]}
        set client [my connect]
        set pid [$client info process_id]
        process adopt $pid
        $client close
        set status ""
        set daemon true
    }

    method LogEnd {} { join [lrange [split [string trimright [my log]] \n] end-80 end] \n }
}

# A port that is this process's until it ends. It lies below the range that the kernel hands to
# outgoing connections, and a listener on the next port tells other test processes that it is taken.
proc free_port {} {
    while true {
        set port [expr {10000 + 2 * int(rand() * 5000)}]
        if {[catch {socket -server {} -myaddr 127.0.0.1 [expr {$port + 1}]}]} continue
        if {![catch {close [socket -server {} -myaddr 127.0.0.1 $port]}]} { return $port }
    }
}
