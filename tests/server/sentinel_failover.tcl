# Sentinels that manage real servers.

source [project_file tests/harness/sentinel.tcl]

test "three Sentinels replace a dead primary with the one fit replica, and take it back" {
    set primary [replication_server]
    new_replica $primary --replica-priority 0
    set best [new_replica $primary]
    set sentinels [lmap _ {1 2 3} { new_sentinel [list [monitor_line $primary 2]] }]
    set clients [lmap sentinel $sentinels { $sentinel connect }]
    foreach client $clients { wait_for_discovery $client 2 2 }
    set events [[lindex $sentinels 0] connect]
    $events call SUBSCRIBE +switch-master

    $primary stop KILL
    foreach client $clients {
        $client call SENTINEL SET main failover-timeout 3000 down-after-milliseconds 2000
    }
    expect [lindex [$events read] 2] is "main 127.0.0.1 [$primary port] 127.0.0.1 [$best port]"
    foreach client $clients {
        $client call SENTINEL SET main down-after-milliseconds 30000
        wait_until {[primary_port $client] == [$best port]}
    }
    $primary restart
    wait_for_discovery [lindex $clients 0] 2 2
    wait_until {[lsort -unique [lmap replica [$client call SENTINEL REPLICAS main] {
        dict get $replica master-port
    }]] == [$best port]}
}

test "a forced failover works with passwords and names, and runs the reconfig script" {
    set secured {--requirepass secret --masterauth secret --replica-announce-ip localhost}
    set primary [replication_server {*}$secured]
    set replica [replication_server {*}$secured --replicaof localhost [$primary port]]
    set script [scratch_folder]/script
    write_file $script "#!/bin/sh\necho \"\$*\" > \"\$0.new\"; mv \"\$0.new\" \"\$0.out\"\n"
    file attributes $script -permissions 0700
    set client [[new_sentinel {
        "sentinel resolve-hostnames yes" "sentinel announce-hostnames yes"
        "sentinel deny-scripts-reconfig no"
    }] connect]
    $client call SENTINEL MONITOR main localhost [$primary port] 1
    $client call SENTINEL SET main auth-user default auth-pass secret client-reconfig-script $script
    wait_for_discovery $client 1 0
    expect [$client call SENTINEL INFO-CACHE main] matches "main *role:master*role:slave*"
    lengthen_periods $client
    $client call SENTINEL FAILOVER main
    $client call SENTINEL DEBUG {*}$::QUICK_PERIODS
    wait_until {[file exists $script.out]}
    expect [read_file $script.out] is \
        "main leader start localhost [$primary port] localhost [$replica port]\n"
    wait_for_discovery $client 1 0
}

test "a forced failover loses no acknowledged write" {
    set primary [replication_server]
    set replica [new_replica $primary]
    set client [[new_sentinel [list [monitor_line $primary]]] connect]
    wait_for_discovery $client 1 0
    lengthen_periods $client
    set writer [$primary connect]
    $client call SENTINEL FAILOVER main
    set count (nil)
    while {![catch {$writer call INCR n} reply]} { set count $reply }
    set heir [$replica connect]
    expect [$heir info role] is master
    expect [$heir call GET n] is $count
    set old [$primary connect]
    wait_for_link $old
    wait_until {[$old info paused_actions] eq "none"}
}

test "Sentinels log in to each other, over TLS" {
    set options [concat [tls_options] --tls-replication yes --hz 100]
    set primary [new_server -via tls -options $options]
    set clients [lmap _ {1 2} {
        set sentinel [new_server -via tls -config "[monitor_line $primary]\nrequirepass secret\n" \
            -options [concat --sentinel $options]]
        set client [$sentinel connect]
        $client call AUTH secret
        $client call SENTINEL DEBUG {*}$::QUICK_PERIODS
        set client
    }]
    wait_until {[regexp {flags sentinel .*last-ping-sent 0 } [$client call SENTINEL SENTINELS main]]}
}

test "sentinel-user and sentinel-pass log in to an ACL user" {
    set primary [replication_server]
    set lines [list [monitor_line $primary] "user peer on >secret &* +@all" "user default on nopass &* +@all -ping"]
    new_sentinel $lines
    set sentinel [new_sentinel $lines]
    $sentinel wait_for_log "*PING is refused by*NOPERM*"
    set client [$sentinel connect]
    $client call SENTINEL CONFIG SET sentinel-user peer sentinel-pass secret
    wait_until {[regexp {last-ping-sent 0 } [$client call SENTINEL SENTINELS main]]}
}

test "a replica that follows the wrong server is corrected" {
    set primary [replication_server]
    set replica [new_replica $primary]
    set sentinel [new_sentinel [list [monitor_line $primary] "sentinel failover-timeout main 100"]]
    wait_for_discovery [$sentinel connect] 1 0
    [$replica connect] call REPLICAOF 127.0.0.1 [free_port]
    $sentinel wait_for_log "*+fix-slave-config slave 127.0.0.1:[$replica port] *"
    wait_for_discovery [$sentinel connect] 1 0
}

test "SIMULATE-FAILURE ends the process once the preferred replica is promoted and saved" {
    set primary [replication_server]
    new_replica $primary
    set replica [new_replica $primary --replica-priority 10]
    set sentinel [new_sentinel [list [monitor_line $primary]]]
    set client [$sentinel connect]
    wait_for_discovery $client 2 0
    lengthen_periods $client
    $client call SENTINEL SIMULATE-FAILURE crash-after-promotion
    $client send SENTINEL FAILOVER main
    expect [$sentinel wait_for_exit] is 99
    expect [primary_port [[$sentinel restart] connect]] is [$replica port]
}

test "replicas are repointed one at a time, through a renamed command" {
    set renamed {--rename-command CONFIG SETTINGS}
    set primary [replication_server {*}$renamed]
    foreach _ {1 2 3} { new_replica $primary {*}$renamed }
    set sentinel [new_sentinel [list [monitor_line $primary] "sentinel rename-command main config SETTINGS"]]
    set client [$sentinel connect]
    wait_for_discovery $client 3 0
    lengthen_periods $client
    $client call SENTINEL FAILOVER main
    $client call SENTINEL DEBUG {*}$::QUICK_PERIODS slave-reconf-timeout 600000
    $sentinel wait_for_log "*+switch-master*"
    expect [regexp -all -inline {reconf-(?:sent|done)} [$sentinel log]] is \
        {reconf-sent reconf-done reconf-sent reconf-done}
}

test "a server that is known under two addresses is not told to follow itself" {
    set primary [replication_server]
    set replica [new_replica $primary --bind 127.0.0.1 127.0.0.2]
    set sentinel [new_sentinel [list [monitor_line $primary] \
        "sentinel known-replica main 127.0.0.2 [$replica port]"]]
    set client [$sentinel connect]
    wait_for_discovery $client 2 0
    lengthen_periods $client
    $client call SENTINEL FAILOVER main
    $client call SENTINEL DEBUG {*}$::QUICK_PERIODS
    $sentinel wait_for_log "+switch-master"
    $primary wait_for_log "is now a replica"
    [$primary connect] call REPLICAOF NO ONE
    $sentinel wait_for_log "+switch-master*+convert-to-slave slave 127.0.0.1:[$primary port] "
    wait_for_discovery $client 1 0
    expect [regexp "(reconf-sent|convert-to-slave) slave \\S*:[$replica port] " [$sentinel log]] is 0
}

test "SIMULATE-FAILURE ends the process once it is elected, with its vote saved" {
    set primary [free_port]
    set sentinel [new_sentinel [list "sentinel monitor main 127.0.0.1 $primary 1"]]
    set client [$sentinel connect]
    $client call SENTINEL SIMULATE-FAILURE crash-after-election
    $client send SENTINEL SET main down-after-milliseconds 1
    expect [$sentinel wait_for_exit] is 99
    expect [read_file [$sentinel path redis.conf]] contains "leader-epoch main 1"
}

test "a restarted primary that stays loading is down after master-reboot-down-after-period" {
    set primary [replication_server --appendonly no]
    set client [$primary connect]
    fill $client [names key 40000] [string repeat v 16]
    $client call SAVE
    set sentinel [new_sentinel [list [monitor_line $primary 2] \
        "sentinel down-after-milliseconds main 600000" "sentinel master-reboot-down-after-period main 100"]]
    set client [$sentinel connect]
    wait_until {[primary_field $client runid] ne ""}
    set slow {--appendonly no --key-load-delay 1000000}
    launch_server {*}[$primary successor -options $slow]
    $sentinel wait_for_log "+reboot master*+sdown master"
}
