# A Sentinel's role, commands, config file and scripts, and what it does with bad input.

source [project_file tests/harness/sentinel.tcl]
source [project_file tests/harness/sync.tcl]

set ADA [string repeat a 40]
set BOB [string repeat b 40]

# Sets $server and $client to a Sentinel whose primary is at $port, where nothing listens.
proc lone_sentinel {args} {
    set ::port [free_port]
    set ::server [new_sentinel [list "sentinel monitor main 127.0.0.1 $::port 2" {*}$args]]
    set ::client [$::server connect]
    uplevel 1 {foreach name {port server client} { set $name [set ::$name] }}
}

proc write_script {body} {
    set path [scratch_folder]/script
    write_file $path "#!/bin/sh\n$body\n"
    file attributes $path -permissions 0700
    return $path
}

test "a Sentinel has its own commands, INFO, HELLO and ROLE, and no data files" {
    lone_sentinel
    expect [$client refusal GET k] matches "ERR unknown command*"
    expect [$client refusal PUBLISH a b] is "ERR Only HELLO messages are accepted by Sentinel instances."
    expect [$client call ROLE] is {sentinel main}
    expect [dict keys [$client call HELLO]] is {server version proto id mode modules}
    expect [$client info redis_mode] is sentinel
    expect [regexp -all -inline {# \w+} [$client call INFO all]] is \
        {{# Server} {# Clients} {# Stats} {# CPU} {# Sentinel}}
    expect [$client info master0] is "name=main,status=ok,address=127.0.0.1:$port,slaves=0,sentinels=1"
    expect [$client call SENTINEL HELP] contains "CKQUORUM"
    expect [$server stop] is 0
    expect [glob -nocomplain -directory [$server path] *.rdb* appendonly* *.lock] is ""
}

test "the role comes from the first argument too, and needs a sound file" {
    set port [free_port]
    set server [new_server -port $port -files [list s.conf [read_file [project_file sentinel.conf]]] \
        -args [list sentinel s.conf --port $port --bind 127.0.0.1]]
    expect [[$server connect] call ROLE] is {sentinel {}}
    expect [failed_start -args sentinel] contains "needs config file"
    foreach {lines cause} {
        "sentinel monitor a 127.0.0.1 1 0" "quorum must be"
        "sentinel monitor a localhost 1 1" "resolve-hostnames yes"
        "sentinel parallel-syncs a 1" "No such master"
        "sentinel monitor a ::1 1 1\nsentinel monitor a ::1 2 1" "Duplicate master name"
        "sentinel monitor a ::1 1 1\nsentinel notification-script a /none" "non executable"
        "sentinel monitr a" "redis.conf:1: sentinel: Unrecognized"
    } {
        expect [failed_start -config $lines -options --sentinel] contains $cause
    }
}

test "MONITOR, SET, RESET and REMOVE check their arguments" {
    lone_sentinel
    foreach {words error} {
        {MONITOR main 127.0.0.1 1 1} "ERR Duplicate master name."
        {MONITOR b 127.0.0.1 1 0} "ERR Quorum must be 1 or greater."
        {MONITOR b 127.0.0.1 70000 1} "ERR Invalid port number."
        {MONITOR b localhost 1 1} "ERR Invalid IP address or hostname specified"
        {MONITOR "b\nport" 127.0.0.1 1 1} "ERR A master name has *"
        {SET main quorum 5 parallel-syncs 0} "ERR Invalid argument '0' for SENTINEL SET 'parallel-syncs'"
        {SET main colour red} "ERR Unknown option or number of arguments for SENTINEL SET 'colour'"
        {SET main notification-script /bin/true} "ERR Reconfiguration of scripts path is denied*"
        {CONFIG SET announce-port 1 announce-port 2} "ERR Duplicate argument*"
        {CONFIG SET loglevel loud} "ERR Invalid value 'loud' to SENTINEL CONFIG SET 'loglevel'"
        {DEBUG info-period 0} "ERR Invalid argument '0' for SENTINEL DEBUG 'info-period'"
        {MASTER none} "ERR No such master with that name"
        {FAILOVER main} "NOGOODSLAVE *"
        {CKQUORUM main} "NOQUORUM 1 usable Sentinels. Not enough * quorum for this master"
        {SIMULATE-FAILURE now} "ERR Unknown failure simulation specified"
    } {
        expect [$client refusal SENTINEL {*}$words] matches $error
    }
    expect [primary_field $client quorum] is 2
    expect [dict get [$client call SENTINEL DEBUG] INFO-PERIOD] is 100
    $client call SENTINEL MONITOR more 127.0.0.1 $port 1
    expect [$client call SENTINEL CKQUORUM more] matches "OK 1 usable*"
    expect [$client call SENTINEL RESET m*] is 2
    $client call SENTINEL REMOVE main
    expect [llength [$client call SENTINEL MASTERS]] is 1
    expect [$client call SENTINEL GET-MASTER-ADDR-BY-NAME main] is (nil)
    expect [read_file [$server path redis.conf]] lacks main
}

test "the state outlasts a crash, comments stay, and text stays text" {
    lone_sentinel "# Mine" "sentinel known-slave main 127.0.0.1 [free_port]"
    set id [$client call SENTINEL MYID]
    set text "a\"\nport 1 # \xff"
    $client call SENTINEL SET main quorum 3 auth-pass $text rename-command CONFIG $text
    $client call SENTINEL CONFIG SET sentinel-user $text announce-port 7 loglevel verbose
    expect [$server log] lacks "auth-pass a"
    $server stop KILL
    set client [[$server restart] connect]
    expect [$client call SENTINEL MYID] is $id
    expect [primary_field $client quorum] is 3
    expect [llength [$client call SENTINEL SLAVES main]] is 1
    expect [$client call SENTINEL CONFIG GET *-user *port log*] is \
        [list announce-port 7 sentinel-user $text loglevel verbose]
    set saved [read_file [$server path redis.conf]]
    expect $saved contains "# Mine"
    expect [expr {[file attributes [$server path redis.conf] -permissions] & 7}] is 0
    $client call SENTINEL FLUSHCONFIG
    expect [read_file [$server path redis.conf]] is $saved
}

test "an epoch gets one vote, even across a crash, and none while the file cannot be saved" {
    lone_sentinel
    set ask [list SENTINEL IS-MASTER-DOWN-BY-ADDR 127.0.0.1 $port]
    expect [$client call {*}$ask 5 $::ADA] is [list 0 $::ADA 5]
    expect [$client call {*}$ask 5 $::BOB] is [list 0 $::ADA 5]
    $server stop KILL
    set client [[$server restart] connect]
    expect [$client call {*}$ask 5 $::BOB] is {0 * 5}

    set path [$server path redis.conf]
    file rename $path $path.aside
    file mkdir $path
    expect [$client call {*}$ask 6 $::BOB] is {0 * 0}
    expect [$client refusal SENTINEL FLUSHCONFIG] matches "ERR Failed to save*"
    file delete $path
    expect [$client call {*}$ask 7 $::BOB] is [list 0 $::BOB 7]
    expect [read_file $path] contains "leader-epoch main 7"
}

test "no message uses the epochs up" {
    lone_sentinel
    set last [expr {2 ** 62}]
    set ask [list SENTINEL IS-MASTER-DOWN-BY-ADDR 127.0.0.1 $port]
    $client call PUBLISH __sentinel__:hello "127.0.0.1,[free_port],$::ADA,$last,main,127.0.0.1,1,$last"
    expect [primary_port $client] is $port
    expect [$client call {*}$ask $last $::ADA] is {0 * 0}
    set next [expr {2 * 2 ** 32 + 1}]
    expect [$client call {*}$ask $next $::BOB] is [list 0 $::BOB $next]
    expect [read_file [$server path redis.conf]] contains "current-epoch $next\n"
}

test "hellos add and move peers, which services share, and bad ones are dropped" {
    lone_sentinel
    $client call SENTINEL MONITOR more 127.0.0.1 $port 2
    set peer [free_port]
    foreach bad [list junk "127.0.0.1,x,$::ADA,0,main,127.0.0.1,1,0" "127.0.0.1,1,$::ADA,-1,main,127.0.0.1,1,0"] {
        $client call PUBLISH __sentinel__:hello $bad
    }
    $server wait_for_log "*Dropping a hello message*"
    expect [$client call SENTINEL SENTINELS main] is ""
    foreach {id name} [list $::ADA main $::BOB main $::BOB more] {
        $client call PUBLISH __sentinel__:hello "127.0.0.1,$peer,$id,0,$name,127.0.0.1,$port,0"
    }
    set peers [$client call SENTINEL SENTINELS main]
    expect [llength $peers] is 1
    expect [dict get [lindex $peers 0] runid] is $::BOB
    expect [dict get [lindex $peers 0] link-refcount] is 2

    $client call PUBLISH __sentinel__:hello "127.0.0.2,$peer,$::BOB,0,main,127.0.0.1,$port,0"
    foreach name {main more} {
        expect [lmap known [$client call SENTINEL SENTINELS $name] {dict get $known ip}] is 127.0.0.2
    }

    for {set i 1} {$i <= 200} {incr i} {
        $client call PUBLISH __sentinel__:hello "127.0.1.$i,$peer,[format %040d $i],0,main,127.0.0.1,$port,0"
    }
    expect [primary_field $client num-other-sentinels] is 128
}

test "names, replicas and waiting scripts stop at their limits" {
    set replicas [lmap i [names "" 257] {
        set _ "sentinel known-replica main 127.0.[expr {1 + $i / 200}].[expr {1 + $i % 200}] 1"
    }]
    expect [failed_start -options --sentinel -config [join [list \
        "sentinel monitor main 127.0.0.1 1 2" {*}$replicas ""] \n]] contains "more than 256 replicas"

    lone_sentinel "sentinel notification-script main [write_script {exit 1}]"
    expect [$client call SENTINEL MONITOR [string repeat n 255] 127.0.0.1 $port 2] is OK
    expect [$client refusal SENTINEL MONITOR [string repeat n 256] 127.0.0.1 $port 2] \
        contains "1 to 255 bytes"
    expect [$client pipeline [list \
        [list SENTINEL SET main {*}[lrepeat 300 quorum 2]] {INFO sentinel}]] \
        contains sentinel_scripts_queue_length:256
    expect [$server log] contains "Too many scripts are waiting"
}

test "a server that sends nonsense loses its link" {
    set primary [replication_server]
    set server [new_sentinel [list [monitor_line $primary]]]
    set other [$primary connect]
    wait_until {[$other call PUBLISH __sentinel__:hello [string repeat x 4000000]] > 0}
    $server wait_for_log "*Lost a link to*its reply is too long*"
    $other call ACL SETUSER default -ping
    $server wait_for_log "*PING is refused by*NOPERM*"
}

test "scripts get their arguments as they are, and are retried and killed" {
    set script [write_script {echo "$1|$2" >> "$0.out"; [ -e "$0.done" ] || exec sleep 60}]
    lone_sentinel "sentinel deny-scripts-reconfig no"
    $client call SENTINEL SET main notification-script $script
    wait_until {[file exists $script.out] && [file size $script.out] > 0}
    expect [dict get [lindex [$client call SENTINEL PENDING-SCRIPTS] 0] flags] is running
    write_file $script.done ""
    $client call SENTINEL DEBUG script-max-runtime 300 script-retry-delay 1
    wait_until {[$client info sentinel_scripts_queue_length] == 0}
    expect [read_file $script.out] contains "+set|master main 127.0.0.1 $port notification-script"

    set script [write_script "exit 1"]
    $client call SENTINEL DEBUG script-max-runtime 60000
    $client call SENTINEL SET main notification-script $script
    $server wait_for_log "*-script-error $script 0 1*"
}

test "a pause leads to TILT, which ends by itself" {
    lone_sentinel
    $client call SENTINEL DEBUG tilt-trigger 1 tilt-period 600000
    wait_until {[$client info sentinel_tilt] == 1}
    $client call SENTINEL DEBUG tilt-trigger 600000 tilt-period 50
    $server wait_for_log "*+tilt #tilt mode entered*-tilt #tilt mode exited*"
}

test "an included file's lines are not copied, and the main file outranks them" {
    set port [free_port]
    set included "sentinel monitor main 127.0.0.1 $port 2\nsentinel auth-pass main secret\n"
    append included "sentinel parallel-syncs main 3\n"
    set server [new_server -files [list more.conf $included] -config "include more.conf\n" -options --sentinel]
    expect [read_file [$server path redis.conf]] lacks monitor
    set client [$server connect]
    $client call SENTINEL SET main parallel-syncs 4
    set heir [free_port]
    $client call PUBLISH __sentinel__:hello "127.0.0.1,[free_port],$::ADA,1,main,127.0.0.1,$heir,1"
    set client [[$server restart] connect]
    expect [primary_port $client] is $heir
    expect [primary_field $client parallel-syncs] is 4
    expect [read_file [$server path redis.conf]] lacks secret
    expect [read_file [$server path more.conf]] is $included
}

test "hellos give announce-ip and announce-port" {
    set primary [replication_server]
    set listener [$primary connect]
    $listener call SUBSCRIBE __sentinel__:hello
    new_sentinel [list [monitor_line $primary] "sentinel announce-ip 127.0.0.9" "sentinel announce-port 7"]
    expect [lindex [$listener read] 2] matches "127.0.0.9,7,*,0,main,127.0.0.1,[$primary port],0"
}

test "a malformed reply closes the link, and its cause is logged" {
    foreach {bytes cause} {
        "?\r\n" "its reply is malformed"
        ":1\r\n" "its INFO is no text"
        ">1\r\n:1\r\n" "it sends what was not asked for"
    } {
        set impostor [SyncSource new]
        set server [new_sentinel [list [monitor_line $impostor]]]
        $impostor accept
        while {[lindex [$impostor request] 0] ne "INFO"} { $impostor write +PONG\r\n }
        $impostor write $bytes
        $server wait_for_log "Lost a link to*$cause"
    }
}

test "a script that keeps a server busy until it is down is killed" {
    set primary [replication_server --busy-reply-threshold 10]
    set server [new_sentinel [list [monitor_line $primary 2] "sentinel down-after-milliseconds main 300"]]
    expect [[$primary connect] refusal EVAL "while true do end" 0] contains "SCRIPT KILL"
    $server wait_for_log "+sdown master*-sdown master"
}

test "links to servers do not take the descriptors of clients, or of the config file" {
    set primary [replication_server]
    set lines [lmap name [names name 40] { set _ "sentinel monitor $name 127.0.0.1 [$primary port] 2" }]
    set client [[new_sentinel [list {*}$lines "maxclients 5"] \
        -wrapper {sh -c {ulimit -Sn 48; exec "$@"} sh}] connect]
    wait_until {![string match *disconnected* [$client call SENTINEL MASTERS]]}
    expect [$client call SENTINEL FLUSHCONFIG] is OK
}
