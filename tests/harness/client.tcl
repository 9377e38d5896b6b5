# A blocking RESP2 and RESP3 client. Strings are bytes: each character stands for one.
#
# A reply becomes the plainest Tcl value that fits: an aggregate is a list, a map a dictionary, a
# null "(nil)" and an error "(error) TEXT". `type` and `wire` tell what that leaves out.

oo::class create Client {
    variable channel transport wire

    # The address is {tcp HOST PORT ?SOURCE?}, {tls HOST PORT SOURCE OPTIONS} or {unix PATH}.
    constructor {address} {
        lassign $address transport place port source tls_options
        if {$transport eq "unix"} {
            # Tcl has no Unix sockets of its own.
            set channel [open |[list socat -t 0.05 - UNIX-CONNECT:$place 2>/dev/null] r+]
        } else {
            set channel [socket {*}[expr {$source eq "" ? "" : "-myaddr $source"}] $place $port]
        }
        if {$transport eq "tls"} { shake_hands $channel $tls_options }
        chan configure $channel -translation binary -buffersize 65536
        set wire ""
    }

    destructor {
        catch {close $channel}
    }

    method close {} { my destroy }

    method channel {} { return $channel }

    # Sends the end of input, and goes on reading.
    method close_output {} {
        if {$transport eq "tls"} { skip "tcl-tls cannot close half of a connection" }
        chan close $channel write
    }

    method write {bytes} {
        puts -nonewline $channel $bytes
        flush $channel
    }

    method send {args} { my write [encode {*}$args] }

    method read {} {
        set wire ""
        my Reply
    }

    method call {args} {
        my send {*}$args
        set reply [my read]
        if {[my type] eq "error"} { error "[brief $args] was refused: [my ErrorText $reply]" }
        return $reply
    }

    method refusal {args} {
        my send {*}$args
        set reply [my read]
        if {[my type] ne "error"} { error "[brief $args] was not refused: [brief $reply]" }
        my ErrorText $reply
    }

    method pipeline {commands} {
        my write [join [lmap command $commands {encode {*}$command}] ""]
        lmap _ $commands {my read}
    }

    # The bytes of the last reply.
    method wire {} { return $wire }

    method type {} {
        if {$wire in [list "\$-1\r\n" "*-1\r\n"]} { return null }
        dict get {
            + status  - error  : integer  $ bulk  * array  _ null  # boolean  , double
            ( bignum  ! error  = verbatim  % map  ~ set  > push
        } [string index $wire 0]
    }

    # Waits for the server to close the connection, and returns the bytes that came first.
    method rest {} {
        set bytes ""
        # A reset is a close too. Single bytes, because a longer read that fails loses its start.
        while {![catch {read $channel 1} byte] && $byte ne ""} {
            append bytes $byte [read $channel [chan pending input $channel]]
        }
        return $bytes
    }

    # One field of INFO.
    method info {field} {
        if {![regexp -line "^$field:(.*)\r\$" [my call INFO everything] -> value]} {
            error "INFO has no field $field"
        }
        return $value
    }

    method ErrorText {reply} { string range $reply [string length "(error) "] end }

    method Reply {} {
        set line [my Line]
        set text [string range $line 1 end]
        switch -- [string index $line 0] {
            + - : - , - ( { return $text }
            - { return "(error) $text" }
            ! { return "(error) [my Bytes $text]" }
            _ { return (nil) }
            "#" { return [dict get {t true f false} $text] }
            $ { if {$text == -1} { return (nil) } else { return [my Bytes $text] } }
            = { return [string range [my Bytes $text] [string length txt:] end] }
            * - ~ - > { if {$text == -1} { return (nil) } else { return [my Replies $text] } }
            % { return [my Replies [expr {2 * $text}]] }
            default { error "not a reply: [brief $line]" }
        }
    }

    method Replies {count} {
        set replies {}
        for {set i 0} {$i < $count} {incr i} { lappend replies [my Reply] }
        return $replies
    }

    method Line {} {
        if {[gets $channel line] < 0} { error "the server closed the connection" }
        if {[string index $line end] ne "\r"} { error "a line lacks its CR: [brief $line]" }
        append wire $line \n
        string range $line 0 end-1
    }

    method Bytes {count} {
        set bytes [read $channel $count]
        append wire $bytes
        if {[my Line] ne ""} { error "a string is longer than its stated $count bytes" }
        return $bytes
    }
}

# The bytes of a request.
proc encode {args} {
    set bytes "*[llength $args]\r\n"
    foreach arg $args { append bytes $ [string length $arg] \r\n $arg \r\n }
    return $bytes
}

# Any value as one printable line of modest length.
proc brief {value} {
    set limit 300
    set text ""
    foreach char [split [string range $value 0 $limit-1] ""] {
        set code [scan $char %c]
        append text [expr {$code >= 32 && $code < 127 ? $char : [format {\x%02x} $code]}]
    }
    set text [string map {{\x0d} {\r} {\x0a} {\n}} $text]
    if {[string length $value] > $limit} { append text "... ([string length $value] bytes)" }
    return $text
}
