# A manifest as a server writes it, and one as a person might.

source [file join [file dirname [info script]] seeds.tcl]

seed "file a.2.base.rdb seq 2 type b\nfile a.1.base.rdb seq 1 type h
file a.3.incr.aof seq 3 type i startoffset 0 endoffset 9\n"
seed "\xef\xbb\xbf# note\r\n\r\nTYPE i seq 7 colour red file \"x \\x79\"\r\nfile 'z' seq 8 type i"
