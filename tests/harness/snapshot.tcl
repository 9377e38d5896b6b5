# For the test files that hold a snapshot open and then check it. They source it.

source [project_file tests/harness/load.tcl]

set FOREVER_US 2000000000
set SNAPSHOT_OPTIONS {--appendonly no --save "" --enable-debug-command yes --hz 500}

proc snapshot_server {args} { new_server -options [concat $::SNAPSHOT_OPTIONS $args] }

# Begins a snapshot whose walk stands still, and returns the digest that the file must have.
proc begin_held_snapshot {client} {
    set digest [$client call DEBUG FULL-DIGEST]
    $client call CONFIG SET rdb-key-save-delay $::FOREVER_US
    $client call BGSAVE
    return $digest
}

proc wait_for_snapshot {client} {
    wait_until {![$client info rdb_bgsave_in_progress]}
}

# Lets it finish, and has another server load the file.
proc check_snapshot {server client digest} {
    $client call CONFIG SET rdb-key-save-delay 0
    wait_for_snapshot $client
    expect [$client info rdb_last_bgsave_status] is ok
    set reader [new_server -options $::SNAPSHOT_OPTIONS \
        -files [list dump.rdb [read_file [$server path dump.rdb]]]]
    set checker [$reader connect]
    wait_until {![$checker info loading]}
    expect [$checker call DEBUG FULL-DIGEST] is $digest
    expect [$reader stop] is 0
}

# Adds `count` items of about `size` bytes to a collection of any type.
proc grow {client type key count {size 1}} {
    set padding [string repeat x $size]
    $client pipeline [lmap m [names m $count] {
        switch $type {
            list { list RPUSH $key $m$padding }
            set { list SADD $key $m$padding }
            hash { list HSET $key $m $padding }
            zset { list ZADD $key [string range $m 1 end] $m$padding }
            stream { list XADD $key * $m $padding }
        }
    }]
}
