# A Sentinel that meets a peer and hears of its failover, and one that promotes a replica alone.

source [file join [file dirname [info script]] seeds.tcl]

lassign [lmap digit {a b c} {string repeat $digit 40}] a b c

set primary "run_id:$a\r\nrole:master\r\nslave0:ip=10.0.0.3,port=2,state=online\r\n"
set replica "run_id:$b\r\nrole:slave\r\nmaster_host:10.0.0.2\r\nmaster_port:1\r
master_link_status:down\r\nmaster_link_down_since_seconds:1\r\nslave_priority:5\r
slave_repl_offset:7\r\nreplica_announced:1\r\n"

seed [join [list "sentinel myid $a
sentinel resolve-hostnames yes
sentinel monitor main cache.example 1 2
sentinel auth-pass main \"a b\\n\"
sentinel rename-command main CONFIG hidden
sentinel config-epoch main 1
sentinel leader-epoch main 2
sentinel known-replica main ::1 2
sentinel known-sentinel main 10.0.0.4 3 $b
sentinel current-epoch 2
" "1$primary" "010.0.0.5,3,$c,2,main,10.0.0.2,1,1" "010.0.0.4,4,$b,3,main,10.0.0.3,2,3"] \0]

seed [join [list "sentinel monitor main 10.0.0.2 1 1\nsentinel down-after-milliseconds main 1000\n" \
    "1$primary" {*}[lrepeat 6 "2$replica"] "2role:master\r\n" "2role:master\r\n"] \0]
