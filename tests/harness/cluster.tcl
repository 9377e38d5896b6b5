# Nodes and whole clusters for tests.

# A free port whose bus port is free too. No other test takes one in that range.
proc free_node_port {} {
    while true {
        set port [free_port]
        if {![catch {close [socket -server {} -myaddr 127.0.0.1 [bus_port $port]]}]} { return $port }
    }
}

proc bus_port {port} { expr {$port + 10000} }

# The settings of a node, for new_server or failed_start. Its node timeout is long, so that a busy
# machine starts no failover: a test that wants one calls hasten_failure.
proc node_settings {args} {
    set settings [dict merge {-options {}} $args]
    if {![dict exists $settings -port]} { dict set settings -port [free_node_port] }
    dict set settings -options [list --cluster-enabled yes --save "" --appendonly no \
        --cluster-node-timeout 60000 --cluster-ping-interval 100 --repl-diskless-sync-delay 0 \
        {*}[dict get $settings -options]]
}

# A server that also has a connection of its own, and so a client's methods.
oo::class create Node {
    variable connection

    method client {} {
        if {![info exists connection] || ![info object isa object $connection]} {
            set connection [my connect]
        }
        return $connection
    }

    method call {args} { [my client] call {*}$args }

    method refusal {args} { [my client] refusal {*}$args }

    method info {field} { [my client] info $field }

    method id {} { my call CLUSTER MYID }

    method cluster_info {field} {
        lindex [regexp -inline -line "^$field:(.*)\r" [my call CLUSTER INFO]] 1
    }

    # What its CLUSTER NODES says of a node, as a dictionary. It is empty for an unknown one.
    method line {id} {
        set line [lsearch -inline -glob [split [my call CLUSTER NODES] \n] "$id *"]
        if {$line eq ""} { return {} }
        set slots [lassign [split $line] - address flags primary - - epoch link]
        dict create address $address flags [split $flags ,] primary $primary epoch $epoch \
            link $link slots $slots
    }

    # One field of that, or nothing.
    # A field of that node in CLUSTER NODES.
    method view {id field} {
        set line [my line $id]
        if {$line ne ""} { dict get $line $field }
    }

    method meet {other} { my call CLUSTER MEET 127.0.0.1 [$other port] [bus_port [$other port]] }

    method restart {args} { as_node [next {*}$args] }
}

proc as_node {server} {
    oo::objdefine $server mixin Node
    return $server
}

proc new_node {args} { as_node [new_server {*}[node_settings {*}$args]] }

# Has the nodes meet, and waits until each knows all, and both links with each. A handshake with a
# node that gossip has brought already displaces a link, so those must be over first.
proc introduce {args} {
    for {set i 1} {$i < [llength $args]} {incr i} {
        foreach earlier [lrange $args 0 $i-1] { [lindex $args $i] meet $earlier }
    }
    foreach node $args { wait_until {![string match *handshake* [$node call CLUSTER NODES]]} }
    foreach other $args {
        set id [$other id]
        foreach node $args { wait_until {[$node view $id link] eq "connected"} }
    }
    set link_count [expr {2 * ([llength $args] - 1)}]
    foreach node $args { wait_until {[llength [$node call CLUSTER LINKS]] >= $link_count} }
}

proc wait_until_up {args} {
    foreach node $args { wait_until {[$node cluster_info cluster_state] eq "ok"} }
}

# Waits until the replica has synced, and the others know whose it is.
proc wait_for_replica {replica primary args} {
    wait_until {[lrange [$replica call ROLE] 2 3] eq "[$primary port] connected"}
    foreach node [list $primary {*}$args] {
        wait_until {[$node view [$replica id] primary] eq [$primary id]}
    }
}

# Returns primaries that share the slots evenly and in order, and then replicas, which go to the
# primaries in turn. The settings are those of new_server.
proc new_cluster {primary_count {replica_count 0} args} {
    set nodes [lmap _ [lrepeat [expr {$primary_count + $replica_count}] {}] {
        as_node [launch_server {*}[node_settings {*}$args]]
    }]
    set epoch 0
    foreach node $nodes {
        $node wait_until_ready
        $node call CLUSTER SET-CONFIG-EPOCH [incr epoch]
    }
    for {set i 0} {$i < $primary_count} {incr i} {
        [lindex $nodes $i] call CLUSTER ADDSLOTSRANGE [expr {$i * 16384 / $primary_count}] \
            [expr {($i + 1) * 16384 / $primary_count - 1}]
    }
    introduce {*}$nodes
    set primary_of {}
    for {set i $primary_count} {$i < [llength $nodes]} {incr i} {
        dict set primary_of [lindex $nodes $i] [lindex $nodes [expr {$i % $primary_count}]]
    }
    dict for {replica primary} $primary_of { $replica call CLUSTER REPLICATE [$primary id] }
    dict for {replica primary} $primary_of { wait_for_replica $replica $primary {*}$nodes }
    wait_until_up {*}$nodes
    return $nodes
}

# Lowers the node timeout from a minute to half a second.
proc hasten_failure {args} {
    foreach node $args {
        $node call CONFIG SET cluster-node-timeout 500 cluster-replica-validity-factor 0
    }
}

# Undoes that. A primary that was wrongly taken for failed stays so for two node timeouts, so the
# long one is kept only if all is well.
proc end_haste {args} {
    wait_until {[is_up_at_leisure $args]}
}

proc is_up_at_leisure {nodes} {
    foreach node $nodes { $node call CONFIG SET cluster-node-timeout 60000 }
    if {"fail" ni [lmap node $nodes {$node cluster_info cluster_state}]} { return true }
    hasten_failure {*}$nodes
    return false
}
