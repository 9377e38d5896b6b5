# Steps of the wall clock move deadlines and dates, and nothing that is an interval.

source [project_file tests/harness/disk.tcl]
source [project_file tests/harness/http.tcl]

set DAY 86400

# Sets `server` and `client`.
proc start_with_own_clock {args} {
    upvar 1 server server client client
    set ::steps [scratch_folder]/steps
    write_file $::steps [binary format m2 {0 0}]
    set server [new_server -wrapper [preloading clock_steps CLOCK_STEPS=$::steps] -options $args]
    set client [$server connect]
}

# Puts the server's clocks so many seconds ahead of the true ones, and lets its jobs notice.
proc set_clocks {client wall {monotonic 0}} {
    set channel [open $::steps r+b]
    puts -nonewline $channel [binary format m2 [list $wall $monotonic]]
    close $channel
    wait_for_ticks $client 2
}

test "deadlines follow the wall clock" {
    start_with_own_clock --hz 200
    $client pipeline {{SET k v EX 5000} {HSETEX h EX 5000 FIELDS 1 f v} {SET lasting v}}
    set_clocks $client -$DAY
    expect [$client call TTL k] between [expr {$DAY + 4000}] [expr {$DAY + 5000}]
    set_clocks $client $DAY
    wait_until {[$client call DBSIZE] == 1}
    expect [$client info expired_keys_active] is 1
}

test "timeouts, ages and save rules do not" {
    start_with_own_clock --hz 200 --timeout 3000 --save "3000 1"
    set idler [$server connect]
    $idler call SET k v
    set blocked [$server connect]
    $blocked send BLPOP list 3000
    wait_until {[$client info blocked_clients] == 1}
    $client call CLIENT PAUSE 3000000 WRITE
    foreach step [list $DAY -$DAY] {
        set_clocks $client $step
        expect [$client info connected_clients] is 3
        expect [$client info blocked_clients] is 1
        expect [$client info paused_timeout_milliseconds] between 2000000 3000000
        expect [$client info uptime_in_seconds] < 1000
        expect [$client info rdb_saves] is 0
        expect [$client call OBJECT IDLETIME k] < 1000
        foreach {_ age} [regexp -all -inline {(?:age|idle)=(\S+)} [$client call CLIENT LIST]] {
            expect $age between 0 1000
        }
    }
}

test "and after a step back they still come in their time" {
    start_with_own_clock --hz 200 --save "3000 1"
    $client call SET k v
    set blocked [$server connect]
    $blocked send BLPOP list 3000
    wait_until {[$client info blocked_clients] == 1}
    set_clocks $client -$DAY 4000
    expect [$blocked read] is (nil)
    expect [$client call OBJECT IDLETIME k] between 3999 5000
    wait_until {[$client info rdb_saves] == 1}
}

test "a step forwards does not wear down LFU counters" {
    start_with_own_clock --hz 200 --maxmemory-policy allkeys-lfu --lfu-log-factor 0
    $client pipeline [list {SET k v} {*}[lrepeat 100 {GET k}]]
    set_clocks $client $DAY
    expect [$client call OBJECT FREQ k] between 100 105
}

test "a stream's ids go on rising after a step back" {
    start_with_own_clock --hz 200
    lassign [split [$client call XADD s * f v] -] time
    set_clocks $client -$DAY
    expect [$client call XADD s * f v] is $time-1
}

test "a silent visitor to the HTTP port is closed in time" {
    set port [free_port]
    start_with_own_clock --hz 200 --http-port $port
    set visitor [open_client [list tcp 127.0.0.1 $port {}] 2]
    expect [http_status $port /healthz] is 200
    set_clocks $client -$DAY 11
    expect [$visitor rest] is ""
}
