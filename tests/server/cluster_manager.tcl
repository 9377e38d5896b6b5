# shrike cli --cluster.

source [project_file tests/harness/cli.tcl]
source [project_file tests/harness/cluster.tcl]

proc manage {args} { cli --cluster {*}$args }

proc failed_manage {args} { failed_cli --cluster {*}$args }

proc address {node} { return 127.0.0.1:[$node port] }

proc slots_of {node} { $node view [$node id] slots }

proc slot_count {node} {
    set count 0
    foreach run [slots_of $node] {
        set ends [split $run -]
        incr count [expr {[lindex $ends end] - [lindex $ends 0] + 1}]
    }
    return $count
}

proc new_nodes {count args} { lmap _ [lrepeat $count {}] { new_node {*}$args } }

proc reshard {source target count args} {
    list reshard [address $source] --cluster-from [$source id] --cluster-to [$target id] \
        --cluster-slots $count --cluster-yes {*}$args
}

# The tags 3560, 22179 and 1768 are of slots 0, 1 and 512.
proc fill_slot {node tag count} {
    $node call MSET {*}[concat {*}[lmap _ [lrepeat $count {}] { list "{$tag}[incr i]" $i }]]
}

proc open_slot {slot source target} {
    $target call CLUSTER SETSLOT $slot IMPORTING [$source id]
    $source call CLUSTER SETSLOT $slot MIGRATING [$target id]
}

proc set_as_guest {node key value} { [$node client] pipeline [list ASKING [list SET $key $value]] }

test "bad command lines are refused, and help lists the actions" {
    expect [manage help] matches "*rebalance NODE*--cluster-weight*--tls*"
    foreach {words complaint} {
        shuffle "no action 'shuffle'"
        check "wrong number of arguments"
        {add-node a:1} "wrong number of arguments"
        {reshard a:1 --cluster-slots 16385} --cluster-slots
        {fix a:1 --cluster-simulate} "only reshard and rebalance"
        {check nowhere} "Invalid address 'nowhere'"
        {check redis://ada:secret@a:1} "Invalid address '@a:1'"
        {redis://ada:secret@a:1} "no action '@a:1'"
        {create a:1 b:1 c:1 --cluster-replicas 1} "At least 6 nodes"
    } {
        expect [failed_manage {*}$words]$::stderr contains $complaint
    }
    expect [failed_manage check 127.0.0.1:[free_port]] contains "Could not connect"
    expect [failed_manage check 127.0.0.1:[[new_server] port]] contains "not configured as a cluster"
}

test "create asks first, keeps replicas off their primaries' hosts, and returns a working cluster" {
    set nodes [new_nodes 6]
    # Three names pass for three machines.
    set hosts {localhost localhost 127.0.0.1 127.0.0.1 127.1 127.1}
    set addresses [lmap node $nodes host $hosts { string cat $host : [$node port] }]
    set create [list --cluster create {*}$addresses --cluster-replicas 1]
    expect [cli_with no\n 0 {*}$create] contains "(type 'yes' to accept): "
    expect [failed_cli {*}$create] contains "no answer"
    expect [slots_of [lindex $nodes 0]] is ""

    set output [cli_with yes\r\n 0 {*}$create]
    expect $output contains "\[OK\] All 16384 slots covered."
    expect $output lacks WARNING
    set pairs [regexp -all -inline {Adding replica (\S+):\d+ to (\S+):\d+} $output]
    expect [llength $pairs] is 9
    foreach {_ replica_host primary_host} $pairs { expect $replica_host is_not $primary_host }
    expect [lmap node $nodes {slots_of $node}] has_items {0-5460 5461-10922 10923-16383 {} {} {}}
    foreach node $nodes { expect [$node cluster_info cluster_state] is ok }
    expect [failed_cli {*}$create] contains "is not empty"
}

test "create refuses a node that is named twice" {
    set node [new_node]
    expect [failed_manage create [address $node] localhost:[$node port] --cluster-allow-small] \
        contains "are the same node"
}

test "info counts, and call and set-timeout reach the nodes asked for" {
    lassign [new_cluster 2 1 -config "# to be rewritten"] first second replica
    fill_slot $first 3560 5
    expect [manage info 127.0.0.1 [$replica port]] contains \
        "[address $first] ([string range [$first id] 0 7]...) -> 5 keys | 8192 slots | 1 slaves."
    expect [manage check [address $first]] contains "\[OK\] 5 keys in 2 masters."
    expect [manage call [address $first] DBSIZE --cluster-only-masters] is \
        ">>> Calling DBSIZE\n[address $first]: 5\n[address $second]: 0\n"
    expect [manage call [address $first] ECHO -1 --cluster-only-replicas] is \
        ">>> Calling ECHO -1\n[address $replica]: -1\n"
    expect [failed_manage call [address $first] -- --nope] contains "unknown command '--nope'"
    expect [manage set-timeout [address $first] 70000] contains "3 OK, 0 ERR"
    expect [read_file [$replica path redis.conf]] contains "cluster-node-timeout 70000"
}

test "nodes are added with the cluster's functions, and removed once they have no slots" {
    lassign [new_cluster 1] first
    lassign [new_nodes 3] second replica chosen
    $first call FUNCTION LOAD "#!lua name=lib\nredis.register_function('f', function() return 7 end)"
    set entry [address $first]
    expect [manage add-node [address $second] $entry] contains "New node added correctly."
    expect [$second call FCALL f 0] is 7
    expect [failed_manage add-node [address $replica] $entry --cluster-slave --cluster-master-id x] \
        contains "No such master ID x"
    manage add-node [address $replica] $entry --cluster-slave --cluster-master-id [$first id]
    manage add-node [address $chosen] $entry --cluster-slave
    expect [$first view [$replica id] primary] is [$first id]
    expect [$first view [$chosen id] primary] is [$second id]

    expect [failed_manage del-node $entry [$first id]] contains "is not empty!"
    expect [failed_manage del-node $entry abc] contains "No such node ID abc"
    manage del-node $entry [$second id]
    expect [$chosen view [$chosen id] primary] is [$first id]
    expect [$second cluster_info cluster_known_nodes] is 1
    set id [$replica id]
    $replica stop
    manage del-node $entry $id
    foreach node [list $first $chosen] { expect [$node line $id][$node line [$second id]] is "" }
}

test "reshard asks for what is missing, and takes from its sources in proportion" {
    lassign [new_cluster 3] first second third
    fill_slot $first 3560 250
    set ask [list --cluster reshard [address $first]]
    cli_with "10\n[$third id]\nall\nno\n" 1 {*}$ask
    cli_with "10\n" 1 {*}$ask
    expect [failed_manage {*}[reshard $first $first 1]] contains "target node as source"
    expect [slot_count $third] is 5462
    set output [cli_with "0\n10\nnobody\n[$third id]\n[$first id]\n[$second id]\ndone\nyes" 0 {*}$ask]
    expect $output contains "(nobody) is not known"
    expect [$second view [$third id] slots] is "0-4 5461-5465 10922-16383"
    expect [list [$first call DBSIZE] [$third call DBSIZE]] is "0 250"
}

test "rebalance obeys weights, its threshold and --cluster-simulate, and can empty a node" {
    lassign [new_cluster 2] first second
    set third [new_node]
    manage add-node [address $third] [address $first]
    fill_slot $first 3560 3
    set rebalance [list rebalance [address $first]]
    expect [manage {*}$rebalance] contains "No rebalancing needed"
    expect [manage {*}$rebalance --cluster-use-empty-masters --cluster-simulate] matches \
        "*Moving 273? slots*Moving 273? slots*"
    expect [slot_count $third] is 0
    foreach {weight complaint} {x=1 "No such master" =1 Invalid a=-1 Invalid a=nan Invalid a Invalid} {
        expect [failed_manage {*}$rebalance --cluster-weight $weight] contains $complaint
    }

    set weights [list --cluster-weight [string range [$first id] 0 9]=63 [$second id]=64 [$third id]=1]
    manage {*}$rebalance {*}$weights
    expect [lmap node [list $first $second $third] {slot_count $node}] is "8064 8192 128"
    expect [$third call DBSIZE] is 3
    expect [manage {*}$rebalance {*}$weights --cluster-threshold 0] contains "No rebalancing"
    manage {*}$rebalance --cluster-weight [$third id]=0
    expect [lmap node [list $first $second $third] {slot_count $node}] is "8192 8192 0"
    expect [$first call DBSIZE] is 3
}

test "it works with users, passwords and TLS" {
    set nodes [new_nodes 2 -via tls -config "user ada on >secret ~* +@all" \
        -options {--tls-cluster yes --requirepass other}]
    set login [list --tls --cacert [certificate ca.crt] --cert [certificate client.crt] \
        --key [certificate client.key] --no-auth-warning]
    lassign $nodes first second
    foreach node $nodes { $node call AUTH other }
    manage create {*}[lmap node $nodes {address $node}] --cluster-allow-small --cluster-yes {*}$login -a other
    fill_slot $first 3560 3
    fill_slot $first 22179 2
    expect [failed_manage check [address $first] {*}$login] contains NOAUTH
    manage {*}[reshard $first $second 1] {*}$login -a other
    cli {*}$login --user ada --pass secret --cluster {*}[reshard $first $second 1]
    expect [$second call DBSIZE] is 5
}

test "no write is lost or doubled while its slot moves" {
    lassign [new_cluster 2] first second
    fill_slot $first 3560 300
    set job [start_cli --cluster {*}[reshard $first $second 2 --cluster-pipeline 1]]
    set count 0
    while {[$second view [$first id] slots] ne "2-8191"} {
        set push [list RPUSH "{22179}[expr {$count % 20}]" $count]
        if {[catch {$first call {*}$push}]} {
            expect [lindex [[$second client] pipeline [list ASKING $push]] 1] is [expr {$count / 20 + 1}]
        }
        incr count
    }
    expect [lindex [$job finish] 0] is 0
    expect [$first call DBSIZE] is 0
    for {set i 0} {$i < 20} {incr i} { incr count -[$second call LLEN "{22179}$i"] }
    expect $count is 0
}

test "Ctrl-C lets open slots finish, and fix completes a move that was killed" {
    lassign [new_cluster 2] first second
    fill_slot $first 3560 10
    foreach signal {INT KILL} {
        lassign [list [slot_count $second] [$second call DBSIZE]] slots keys
        $second call CLIENT PAUSE 600000 WRITE
        set job [start_cli --cluster {*}[reshard $first $second 1000]]
        $job await "Moving 1000 slots"
        wait_until {[string match *->-* [slots_of $first]]}
        $job signal $signal
        if {$signal eq "KILL"} {
            $job finish
            expect [failed_manage check [address $first]] contains "The following slots are open: 512,"
            expect [failed_manage {*}[reshard $first $second 1]] contains "Please fix your cluster"
        }
        $second call CLIENT UNPAUSE
        if {$signal eq "INT"} {
            expect [$job finish] matches "1 *Interrupted after 512 slots*"
            fill_slot $first 1768 10
        } else {
            manage fix [address $first]
        }
        wait_until {![catch {manage check [address $first]}]}
        expect [list [slot_count $second] [$second call DBSIZE]] is "[incr slots 512] [incr keys 10]"
    }
}

test "a wait for a node that is stuck comes to an end" {
    lassign [new_cluster 2] first second
    fill_slot $first 3560 1
    $second call CLIENT PAUSE 600000 WRITE
    expect [failed_manage {*}[reshard $first $second 1 --cluster-timeout 200]] contains "Run --cluster fix"
    $second call CLIENT UNPAUSE
    manage fix [address $first]
    expect [$second call GET "{3560}1"] is 1
}

test "fix brings stray keys home, and overwrites only a copy unless it is told to" {
    lassign [new_cluster 3] first second third
    fill_slot $first 3560 3
    open_slot 0 $first $second
    set_as_guest $second "{3560}1" 1
    set_as_guest $second "{3560}2" other
    $third call CLUSTER SETSLOT 1 IMPORTING [$first id]
    set_as_guest $third "{22179}stray" 1
    $first call CLUSTER SETSLOT 2 MIGRATING [$third id]
    expect [failed_manage fix [address $first]] contains "The key \"{3560}2\" is on both"
    manage fix [address $first] --cluster-replace
    expect [$second call MGET "{3560}1" "{3560}2" "{3560}3"] is "1 2 3"
    expect [slots_of $first] is 1-5460
    expect [$first call GET "{22179}stray"] is 1

    $third call CLUSTER SETSLOT 1 IMPORTING [$first id]
    set_as_guest $third "{22179}hidden" 1
    $third call CLUSTER SETSLOT 1 STABLE
    expect [failed_manage check [address $first] --cluster-search-multiple-owners] contains \
        "multiple owners: 1."
    manage fix [address $first] --cluster-search-multiple-owners
    expect [$first call GET "{22179}hidden"] is 1
}

test "fix covers slots with the node that has their keys, and a lost node's only if told to" {
    lassign [new_cluster 3] first second third
    fill_slot $first 3560 3
    $first call CLUSTER DELSLOTS 0 1
    expect [failed_manage check [address $first]] contains "Not all 16384 slots are covered"
    expect [cli_with yes\nno\n 1 --cluster fix [address $first]] contains "keys in just one node:\n\[0\]"
    cli_with yes\nyes\n 0 --cluster fix [address $first]
    expect [$first call GET "{3560}3"] is 3

    $third stop
    expect [failed_manage fix [address $first] --cluster-yes] contains "1 masters cannot"
    manage fix [address $first] --cluster-yes --cluster-fix-with-unreachable-masters
    expect [expr {[slot_count $first] + [slot_count $second]}] is 16384
}

test "a slot that is closed behind the mover's back is not handed over" {
    lassign [new_cluster 2] first second
    fill_slot $first 3560 1
    $second call CLIENT PAUSE 600000 WRITE
    set job [start_cli --cluster {*}[reshard $first $second 2]]
    wait_until {[string match *->-* [slots_of $first]] && [$second info blocked_clients] == 1}
    $first call CLUSTER SETSLOT 1 STABLE
    fill_slot $first 22179 1
    $second call CLIENT UNPAUSE
    expect [$job finish] matches "1 *no longer migrates*"
    manage fix [address $first]
    expect [list [$second call GET "{3560}1"] [$first call GET "{22179}1"]] is "1 1"
}

test "the keys of a new node that dies while it imports are waited for" {
    lassign [new_cluster 1] first
    set second [new_node -options {--appendonly yes}]
    manage add-node [address $second] [address $first]
    fill_slot $first 3560 2
    open_slot 0 $first $second
    $first call MIGRATE 127.0.0.1 [$second port] "{3560}1" 0 60000
    set id [$second id]
    $second call CLUSTER SAVECONFIG
    $second stop KILL
    expect [failed_manage fix [address $first]] contains "1 masters cannot be reached"
    expect [failed_manage del-node [address $first] $id] contains "Slots are open"
    set second [$second restart]
    manage fix [address $first]
    expect [$second call MGET "{3560}1" "{3560}2"] is "1 2"
}

# A node that claims every slot, and cannot reach its rival's bus to learn better.
proc new_claimant {id port epoch rival_id rival_port} {
    new_node -port $port -files [list nodes.conf [join [list \
        "$id 127.0.0.1:$port@[bus_port $port] myself,master - 0 0 $epoch connected 0-16383" \
        "$rival_id 127.0.0.1:$rival_port@[free_port] master - 0 0 0 connected" \
        "vars currentEpoch $epoch lastVoteEpoch 0\n"] \n]]
}

test "fix gives a slot that two nodes claim to the one with more keys, and it gets them all" {
    lassign [list [string repeat a 40] [string repeat b 40] [free_node_port] [free_node_port]] a b p q
    set first [new_claimant $a $p 2 $b $q]
    set second [new_claimant $b $q 1 $a $p]
    wait_until_up $first $second
    fill_slot $first 3560 3
    $second call MSET "{3560}1" 1 "{3560}only" 4
    expect [failed_manage check [address $first] --cluster-search-multiple-owners] contains \
        "multiple owners: 0,1,2,"
    expect [failed_manage {*}[reshard $first $second 1]] contains "Please fix your cluster"
    set job [start_cli --cluster fix [address $second]]
    wait_until {[$second view $a slots] eq "0-16383"}
    $second meet $first
    expect [lindex [$job finish] 0] is 0
    expect [$first call MGET "{3560}1" "{3560}2" "{3560}3" "{3560}only"] is "1 2 3 4"
    expect [list [slots_of $second] [$second call DBSIZE]] is "{} 0"
}

test "it works over IPv6" {
    if {[catch {close [socket -server {} -myaddr ::1 0]}]} { skip "it needs IPv6" }
    lassign [new_nodes 2 -options {--bind ::1 127.0.0.1}] first second
    manage create "\[::1\]:[$first port]" ::1:[$second port] --cluster-allow-small --cluster-yes
    expect [$first view [$second id] address] matches ::1:*
    fill_slot $first 3560 3
    manage {*}[reshard $first $second 1]
    expect [$second call DBSIZE] is 3
}
