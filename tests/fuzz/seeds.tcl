# What the scripts that write seeds share.

source [file join [file dirname [info script]] .. harness rdb.tcl]

# Writes one more seed to the folder that the script was given.
proc seed {bytes} {
    set channel [open [file join [lindex $::argv 0] seed-[incr ::seed_count]] wb]
    puts -nonewline $channel $bytes
    close $channel
}
