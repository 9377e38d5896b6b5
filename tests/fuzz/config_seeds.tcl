# The grammar's corners, and each setting of the manual with its default.

source [file join [file dirname [info script]] seeds.tcl]

seed "\xef\xbb\xbf# note\r\n  MaxMemory 1.5 gb # why\r\nsave 9 1\rsave \"60 5\"\nrequirepass '#a\\'b'
\0maxmemory 2k\nsave \nrequirepass a \"b\x01\n"
seed "bind 127.0.0.1 -::1\nslaveof host 1\nunixsocketperm 700\0bind \"a b\"\nreplicaof no one\n"
seed "client-output-buffer-limit pubsub 1 mb 2kb 3\0notify-keyspace-events KEA\nmaxmemory-clients 5%"
seed "client-output-buffer-limit pubsub 1 mb 2 kb #note"

set manual [open [file join [file dirname [info script]] .. .. docs configuration.md]]
foreach {row name default} [regexp -all -inline -line {^\| `([a-z0-9-]+)`[^|]*\| `?([^|`]*)} [read $manual]] {
    seed "$name \"$default\"\0$name $default"
}
close $manual
