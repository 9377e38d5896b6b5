# What /metrics and the status page's data say, and to whom. tests/http has the page itself.

source [project_file tests/harness/http.tcl]
source [project_file tests/harness/load.tcl]
source [project_file tests/harness/module.tcl]
source [project_file tests/harness/replication.tcl]
source [project_file tests/harness/sentinel.tcl]

proc metrics {port args} {
    set samples {}
    foreach {_ name value} [regexp -all -inline -line {^redis_(.*) (\S+)$} [http_body $port /metrics {*}$args]] {
        if {[dict exists $samples $name]} { error "$name comes twice" }
        dict set samples $name $value
    }
    return $samples
}

# Objects become dictionaries. The server escapes every quote and backslash within a string as \u.
proc status {port {query ""} args} {
    set text ""
    foreach token [regexp -all -inline {"[^"]*"|[^"]} [http_body $port /status.json$query {*}$args]] {
        if {[string index $token 0] eq "\""} {
            append text [list [subst -nocommands -novariables [string range $token 1 end-1]]]
        } else {
            append text [string map {[ \{ ] \} , { } : { }} $token]
        }
    }
    lindex $text 0
}

proc column {items name} { lmap item $items {dict get $item $name} }
proc hot_keys {port args} { column [dict get [status $port "" {*}$args] hot] key }
proc big_keys {port args} { column [dict get [status $port "" {*}$args] big keys] key }
proc wait_for_scan {port args} { wait_until {[dict get [status $port "" {*}$args] big scanned] == 1} }

# ---- Metrics

test "the metrics have redis_exporter's names, labels and units" {
    start_http --maxmemory 1gb
    $client pipeline {{SET a 1 EX 1000} {GET a} {GET b} {LPOP a} {GET} {SELECT 3} {SET c 1}}
    set samples [metrics $port]
    foreach {name value} [list up 1 memory_max_bytes 1073741824 keyspace_hits_total 1 \
            keyspace_misses_total 1 connected_clients 1 rdb_last_bgsave_status 1 process_id [$server pid] \
            {db_keys{db="db0"}} 1 {db_keys_expiring{db="db0"}} 1 {db_keys{db="db3"}} 1 {db_keys{db="db1"}} 0 \
            {commands_total{cmd="get"}} 2 {commands_rejected_calls_total{cmd="get"}} 1 \
            {commands_failed_calls_total{cmd="lpop"}} 1 {errors_total{err="WRONGTYPE"}} 1 \
            {commands_latencies_usec_bucket{cmd="get",le="+Inf"}} 2 \
            {latency_percentiles_usec_count{cmd="get"}} 2 \
            commands_processed_total [$client info total_commands_processed]] {
        expect "$name [dict get $samples $name]" is "$name $value"
    }
    expect [dict get $samples {db_avg_ttl_seconds{db="db0"}}] between 800 1000
    expect [dict get $samples start_time_seconds] between [expr {[clock seconds] - 200}] [clock seconds]
    set text [http_body $port /metrics]
    expect $text contains "# TYPE redis_keyspace_hits_total counter\n"
    expect $text contains "# TYPE redis_cron_loops"
    expect $text lacks redis_master_replid
}

test "label values are escaped, and different ones stay different" {
    start_http
    foreach code [list {A"B} A\\ \xff %FF] { $client refusal EVAL {return {err = ARGV[1] .. ' x'}} 0 $code }
    expect [dict keys [metrics $port] errors_total*] has_items [list {errors_total{err="A\"B"}} \
        {errors_total{err="A\\"}} {errors_total{err="%FF"}} {errors_total{err="%25FF"}}]
}

test "both ends of replication have their metrics" {
    lassign [list [free_port] [free_port]] primary_port replica_port
    set primary [replication_server --http-port $primary_port]
    set replica [new_replica $primary --http-port $replica_port]
    set link "{master_host=\"127.0.0.1\",master_port=\"[$primary port]\"}"
    expect [dict get [metrics $replica_port] master_link_up$link] is 1
    set labels "{slave_ip=\"127.0.0.1\",slave_port=\"[$replica port]\",slave_state=\"online\"}"
    wait_until {[dict exists [metrics $primary_port] connected_slave_offset_bytes$labels]}
}

test "a Sentinel has the metrics of its primaries" {
    set primary [new_server]
    set port [free_port]
    new_sentinel [list [monitor_line $primary 1] "http-port $port" "sentinel down-after-milliseconds main 600000"]
    set labels "{master_address=\"127.0.0.1:[$primary port]\",master_name=\"main\"}"
    expect [dict get [metrics $port] sentinel_master_status$labels] is 1
    expect [readiness $port] is "200 ok"
    expect [dict keys [status $port]] is {time user obstacle info history clients}
}

test "a metric that another command than INFO gives needs that command" {
    start_http
    $client call ACL SETUSER scraper on >pw +info
    set others {slowlog_length slowlog_last_id commands_latencies_usec_count*}
    foreach name $others { expect [dict keys [metrics $port -login scraper:pw] $name] is {} }
    $client call ACL SETUSER scraper +slowlog +latency
    foreach name $others { expect [dict keys [metrics $port -login scraper:pw] $name] is_not {} }
}

# ---- The page's data

test "history is kept while nobody looks, and can be asked for from a sample on" {
    start_http --hz 100
    wait_for_ticks $client 2
    $client pipeline {MULTI {CONFIG RESETSTAT} {SET a 1} {GET a} {GET a} {GET a} {GET b} EXEC}
    wait_for_ticks $client 110
    set samples [dict get [status $port] history]
    set busy [lindex $samples [lsearch -exact [column $samples hits] 75]]
    foreach name {requests mean p99 memory} { expect [dict get $busy $name] > 0 }
    set last [dict get [lindex $samples end] n]
    expect [lindex [column [dict get [status $port ?since=[expr {$last - 1}]] history] n] 0] is $last
    foreach since {99999999 -1} { expect [dict get [status $port ?since=$since] history] is {} }
}

test "hot keys are sampled only once the page has been asked for, and apart from HOTKEYS" {
    start_http
    $client call GET unseen
    expect [hot_keys $port] is {}
    expect [$client call HOTKEYS GET] is (nil)
    $client call HOTKEYS START METRICS 1 NET
    $client pipeline [list {GET a} {MGET a a b} [list GET \xff\x00\"] {GET b}]
    expect [hot_keys $port] is [list a b \xff\x00\"]
    expect [dict get [lindex [dict get [status $port] hot] 0] share] between 0.49 0.51
    $client call HOTKEYS STOP
    $client pipeline [lrepeat 9 {GET c}]
    expect [lindex [hot_keys $port] 0] is c
    expect [dict size [dict get [lindex [$client call HOTKEYS GET] 0] by-net-bytes]] is 3
}

test "a flood of keys does not end the sampling" {
    start_http
    status $port
    $client call EXISTS {*}[names cold: 5000]
    wait_until {[$client call EXISTS {*}[lrepeat 50 hot]] == 0 && [lindex [hot_keys $port] 0] eq "hot"}
}

test "big keys are found in every database, kept up to date, and not touched" {
    start_http --maxmemory-policy allkeys-lfu --lfu-log-factor 0 --lfu-decay-time 0
    fill $client [names small: 5000]
    $client pipeline [list [list SET text [string repeat x 300000]] {SELECT 5} \
        [list RPUSH list {*}[names item: 5000]] [list SET [string repeat n 2000] v]]
    set uses [$client call OBJECT FREQ list]
    set hits [$client info keyspace_hits]
    wait_for_scan $port
    lassign [dict get [status $port] big keys] first second third
    expect [dict get $first key] is text
    expect $second is [list key list length 4 db 5 type list bytes [$client call MEMORY USAGE list]]
    expect [list [string length [dict get $third key]] [dict get $third length]] is {1024 2000}
    expect [$client info keyspace_hits] is $hits
    expect [$client call OBJECT FREQ list] is $uses
    $client pipeline [list {SELECT 0} [list SET text [string repeat x 9000]]]
    expect [lrange [big_keys $port] 0 1] is {list text}
    $client call DEL text
    expect [big_keys $port] lacks text
}

test "a user's biggest keys are found among many bigger ones, and go with the right to them" {
    start_http
    $client call ACL SETUSER ann on >pw +@read ~app:*
    $client pipeline [lmap key [names other: 200] {list SET $key [string repeat x 1000]}]
    $client call MSET app:small v app:large [string repeat x 100]
    wait_for_scan $port
    wait_for_scan $port -login ann:pw
    expect [big_keys $port -login ann:pw] is {app:large app:small}
    expect [big_keys $port] lacks app:
    $client call ACL SETUSER ann resetkeys ~app:s*
    expect [big_keys $port -login ann:pw] is app:small
}

test "so are those of a user whom a module makes for one request" {
    start_http {*}[module_options users]
    $client pipeline {{MSET guest:a v other v} users.judge_logins}
    wait_for_scan $port -login any:quick:guest
    expect [big_keys $port -login any:quick:guest] is guest:a
}

test "a module's value is weighed by the module, but not each time that it is shown" {
    start_http {*}[module_options shelf]
    $client pipeline [lmap key [names other: 200] {list SET $key [string repeat x 1000]}]
    $client call SHELF.SET books a b
    set bytes [$client call MEMORY USAGE books]
    wait_for_scan $port
    $client call SHELF.DIARY
    for {set i 0} {$i < 5} {incr i} {
        expect [lindex [dict get [status $port] big keys] 0] is \
            [list key books length 5 db 0 type shelf_ty1 bytes $bytes]
    }
    expect [llength [$client call SHELF.DIARY]] < 5
    $client call DEL books
    expect [big_keys $port] lacks books
}

test "slow commands come without their secrets, and clients by how active they are" {
    start_http --slowlog-log-slower-than 0
    for {set i 0} {$i < 12} {incr i} { [$server connect] call PING }
    $client pipeline [list {CLIENT SETNAME <b>"x} {*}[lrepeat 20 PING] {CONFIG SET masterauth secret}]
    set status [status $port]
    set newest [lindex [dict get $status slow] 0]
    expect [dict get $newest arguments] is {config SET masterauth (redacted)}
    expect [dict get $newest name] is {<b>"x}
    expect [dict get $status clients count] is 13
    set liveliest [dict get $status clients liveliest]
    expect [llength $liveliest] is 10
    expect [dict get [lindex $liveliest 0] last] is config|set
}

test "each panel needs the command that would give it" {
    start_http
    foreach {rules panels} {{} {} +info {info history} +hotkeys|get hot +scan {} +memory|usage {}
            {+scan +memory|usage} big +slowlog|get slow +client|list clients} {
        $client call ACL SETUSER ann reset on >pw ~* {*}$rules
        expect [lrange [dict keys [status $port "" -login ann:pw]] 3 end] is $panels
    }
    expect [$client call ACL LOG] is {}
}

test "a command that has been renamed takes its panel with it" {
    start_http --rename-command SLOWLOG secret-name
    expect [dict exists [status $port] slow] is 0
}

test "a key is shown only to those who may read it" {
    start_http --slowlog-log-slower-than 0
    $client call ACL SETUSER ann on >pw +@all ~app:* %W~drop:* ~*:public
    set long [string repeat x 1017]:public
    $client call MSET app:a v hidden2 v drop:hidden3 v ${long}hidden v
    wait_for_scan $port
    expect [llength [big_keys $port]] is 4
    $client pipeline [list {MSET app:a hidden1 hidden2 v drop:hidden3 v} {KEYS hidden*} \
        [list SET ${long}hidden v]]
    $client call CONFIG SET slowlog-log-slower-than -1
    expect [llength [hot_keys $port]] is 4
    expect [hot_keys $port -login ann:pw] is app:a
    wait_for_scan $port -login ann:pw
    expect [big_keys $port -login ann:pw] is app:a
    set slow [dict get [status $port "" -login ann:pw] slow]
    expect [lrange [column $slow arguments] 0 2] is \
        {{set null null} {keys null} {mset app:a null null null null null}}
}

test "a key that the slow log has shortened is judged by what is left of it" {
    start_http --slowlog-log-slower-than 0 --slowlog-entry-max-string-len 6
    $client call ACL SETUSER ann on >pw +@all ~app:* ~*.*
    $client pipeline {{MGET payroll:2027 app:orders a.b} {CONFIG SET slowlog-log-slower-than -1}}
    expect [column [dict get [status $port "" -login ann:pw] slow] arguments] contains \
        [list [list mget null "app:or... (4 more bytes)" a.b]]
}
