# shrike cli's modes: --pipe, --scan, the surveys of keys, --rdb, --replica, --stat and the latencies.

source [project_file tests/harness/cli.tcl]
source [project_file tests/harness/load.tcl]
source [project_file tests/harness/replication.tcl]

# ---- --pipe

test "--pipe sends RESP and inline commands, and counts the replies" {
    set input "\xef\xbb\xbf[string repeat [encode INCR n] 50000]SET k v"
    expect [cli_with $input 0 --pipe] is "All data transferred. Waiting for the last reply...
Last reply received from server.
errors: 0, replies: 50001\n"
    expect [call MGET n k] is {50000 v}
}

test "--pipe prints error replies, and then fails" {
    expect [cli_with "SET k v\nINCR k\nPING\n" 1 --pipe] matches "*errors: 1, replies: 3\n"
    expect $::stderr is "ERR value is not an integer or out of range\n"
}

test "--pipe sends its input as it comes" {
    set job [start_cli --pipe]
    $job type "SET k v\n"
    wait_until {[call EXISTS k]}
    $job close_input
    expect [$job finish] matches "0 *errors: 0, replies: 1*"
}

test "--pipe reads no faster than the server does" {
    set folder [scratch_folder]
    write_file $folder/in [string repeat [encode ECHO [string repeat x $MIB]] 96]
    set script {cd "$1"; shift; { "$@"; wc -c; } <in}
    set job [start_job [list sh -c $script sh $folder {*}[cli_command [list -p [start_impostor] --pipe]]]]
    set server [impersonate]
    read $server $MIB
    close $server
    expect [lindex [$job finish] 1 end] > [expr {32 * $MIB}]
}

test "--pipe sends nothing from a request that is cut short or malformed" {
    set whole [encode SET k abcdefghij]
    foreach {rest flaw} [list [string range $whole 0 end-10] "is cut short" \
            [string range $whole 0 end-3] "is cut short" [string map {\r ""} $whole] "has LF where" \
            "*1\r\nnonsense\r\n$whole" "is malformed" "SET k \"a\n$whole" "is malformed"] {
        expect [cli_with "INCR n\n$rest" 1 --pipe] matches "*errors: 1, replies: 1\n"
        expect $::stderr contains "the request at byte 7 $flaw"
    }
    expect [call EXISTS k] is 0
    cli_with [string range $whole 0 end-2] 0 --pipe
    expect [call MGET n k] is {5 abcdefghij}
}

test "--pipe takes a request that is longer than a read" {
    cli_with "\xef\xbb\xbf[encode SET k [string repeat x 1000000]]APPEND k y" 0 --pipe
    expect [call STRLEN k] is 1000001
}

test "--pipe fails if the server falls silent or hangs up" {
    expect [cli_with MULTI 1 --pipe --pipe-timeout 1] matches "*errors: 1, *"
    expect $::stderr contains "no reply for 1 s"
    cli_with QUIT 1 --pipe
    expect $::stderr contains "shrike cli: "
}

# ---- Keys

test "--scan lists the keys that match" {
    set keys [names key: 300]
    fill client $keys
    call SET "a\0 b" 1
    expect [cli --scan --pattern key:* --count 7] has_items $keys
    expect [cli --scan --pattern key:1? -i 0.001 --count 100] has_items [lrange $keys 10 19]
    expect [cli --scan --quoted-pattern {"a\x00*"}] is "a\0 b\n"
    expect [cli --scan --no-raw --pattern a*] is "\"a\\x00 b\"\n"
    expect [cli --scan --pattern ""] is ""
}

test "--bigkeys finds each type's longest key" {
    fill client [names s 97] v
    call SET "long\033" 12345
    call RPUSH list a b c
    call XADD stream * f v
    set report [cli --bigkeys --count 10]
    expect $report matches "*%\\\] Biggest list   found so far \"list\" with 3 items\n*"
    expect [string range $report [string first Sampled $report] end] is {Sampled 100 keys in the keyspace!
Total key length in bytes is 296 (avg len 2.96)

Biggest string found "long\x1b" has 5 bytes
Biggest   list found "list" has 3 items
Biggest stream found "stream" has 1 entries

98 strings with 102 bytes (98.00% of keys, avg size 1.04)
1 lists with 3 items (01.00% of keys, avg size 3.00)
0 sets with 0 members (00.00% of keys, avg size 0.00)
0 hashs with 0 fields (00.00% of keys, avg size 0.00)
0 zsets with 0 members (00.00% of keys, avg size 0.00)
1 streams with 1 entries (01.00% of keys, avg size 1.00)
}
}

test "--memkeys goes by MEMORY USAGE" {
    call SADD small a
    call SADD large [string repeat x 1000]
    set line "Biggest    set found \"large\" has [call MEMORY USAGE large] bytes\n"
    expect [cli --memkeys] contains $line
    expect [cli --memkeys-samples 0 --pattern l*] matches "*Sampled 1 keys*$line*"
}

test "--keystats gives the largest keys, and the spread of sizes and types" {
    set job [start_cli -p [start_impostor] --keystats-samples 9 --top 2 --cursor 77]
    impersonate READONLY +OK\r\n DBSIZE :4\r\n 77 "*2\r\n+0\r\n*4\r\n+a\r\n+bb\r\n+ccc\r\n+d\r\n" \
        TYPE +list\r\n TYPE +list\r\n TYPE +string\r\n TYPE +graph\r\n \
        LLEN :5\r\n 9 :64\r\n LLEN :2\r\n 9 :2048\r\n STRLEN :7\r\n 9 :65\r\n 9 :40\r\n
    lassign [$job finish] status report
    expect $status is 0
    expect [string range $report [string first "--- Top" $report] end] is [join {
        {--- Top 2 key sizes ---}
        {    2.00K list       "bb"}
        {      65B string     "ccc"}
        {}
        {--- Top size per type ---}
        {      65B string     "ccc"}
        {    2.00K list       "bb"}
        {      40B graph      "d"}
        {}
        {--- Top length per type ---}
        {        7 bytes   string     "ccc"}
        {        5 items   list       "a"}
        {}
        {--- Key sizes ---}
        {    Up to         Keys Percentile}
        {      64B            2   50.0000%}
        {     128B            1   75.0000%}
        {    2.00K            1  100.0000%}
        {}
        {--- Lengths of names ---}
        {    Up to         Keys Percentile}
        {       1B            2   50.0000%}
        {       2B            1   75.0000%}
        {       4B            1  100.0000%}
        {}
        {--- Types ---}
        {Type               Keys   Share      Size Mean size  Mean length}
        {string                1  25.00%       65B       65B         7.00 bytes}
        {list                  2  50.00%     2.06K     1.03K         3.50 items}
        {graph                 1  25.00%       40B       40B }
        {}
    } \n]
    expect [cli --keystats] contains "Sampled 0 keys"
    call SET k v
    expect [cli --keystats] contains " [call MEMORY USAGE k]B string     \"k\"\n"
}

test "a survey gets past keys that go or change, and types that it does not know" {
    set job [start_cli -p [start_impostor] --bigkeys]
    impersonate READONLY +OK\r\n DBSIZE :3\r\n SCAN "*2\r\n+0\r\n*3\r\n+a\r\n+b\r\n+c\r\n" \
        TYPE +none\r\n TYPE +list\r\n TYPE +graph\r\n LLEN -WRONGTYPE\r\n
    expect [$job finish] matches "0 *1 lists with 0 items*1 graphs with 0 ?*"
}

test "Ctrl-C ends a survey with what it has seen" {
    set job [start_cli -p [start_impostor] --bigkeys]
    impersonate READONLY +OK\r\n DBSIZE :4\r\n SCAN "*2\r\n+7\r\n*1\r\n+a\r\n" TYPE +set\r\n SCARD :5\r\n SCAN ""
    $job signal INT
    expect [$job finish] matches "1 *--cursor 7 goes on*25.00%? Sampled 1 keys*set found \"a\" has 5 members*"
}

test "--hotkeys ranks the sixteen most used keys, and needs LFU" {
    fill client [names key 40]
    failed_cli --hotkeys
    expect $::stderr contains "An LFU maxmemory policy is not selected"

    configure maxmemory-policy allkeys-lfu
    set payload [call DUMP key0]
    for {set i 0} {$i < 40} {incr i} { call RESTORE key$i 0 $payload REPLACE FREQ [expr {5 * $i}] }
    set found [regexp -all -inline {counter: \d+\tkeyname: "key(\d+)"\n} [cli --hotkeys]]
    expect [dict values $found] is {39 38 37 36 35 34 33 32 31 30 29 28 27 26 25 24}
}

# ---- Posing as a replica

set MARK [string repeat m 40]

proc fetch_from_impostor {path reply} {
    set ::job [start_cli -p [start_impostor] --rdb $path]
    impersonate REPLCONF +OK\r\n REPLCONF -ERR\r\n SYNC $reply
}

test "--rdb fetches a snapshot that loads, in either framing" {
    set source [replication_server]
    set client [$source connect]
    fill $client [names key 2000] [string repeat v 100]
    foreach diskless {yes no} {
        $client call CONFIG SET repl-diskless-sync $diskless
        set folder [scratch_folder]
        cli -p [$source port] --rdb $folder/dump.rdb
        expect $::stderr is "Transfer finished with success after [file size $folder/dump.rdb] bytes\n"
        expect [glob -tails -directory $folder *] is dump.rdb
        set copy [new_server -folder $folder -options {--appendonly no}]
        wait_until {[[$copy connect] call DBSIZE] eq 2000}
    }
}

test "--functions-rdb leaves the keys out, and \"-\" is stdout" {
    set source [replication_server --rdbcompression no]
    [$source connect] call SET hidden v
    [$source connect] call FUNCTION LOAD "#!lua name=tools\nredis.register_function('f', function() end)"
    set dump [cli -p [$source port] --functions-rdb -]
    expect $dump matches REDIS*name=tools*
    expect $dump lacks hidden
    expect [[start_cli -p [$source port] --rdb /dev/stdout] finish] contains hidden
}

test "a mark that comes in pieces is no part of the file, and a link is followed" {
    set folder [scratch_folder]
    write_file $folder/real old
    file link $folder/link $folder/real
    set server [fetch_from_impostor $folder/link "\n\n\$EOF:$MARK\r\nREDIS[string range $MARK 0 35]"]
    wait_until {[file size $folder/real.shrike-tmp] == 2}
    puts -nonewline $server mmmm
    expect [lindex [$job finish] 0] is 0
    expect [read_file $folder/real] is REDIS
    expect [file type $folder/link] is link
}

test "a transfer that is refused, cut short or interrupted leaves the old file" {
    set folder [scratch_folder]
    write_file $folder/dump.rdb old
    foreach {reply ending message} [list -NOPERM\r\n close "SYNC failed: NOPERM" \
            "\$9\r\nREDIS" close "closed the connection" "\$EOF:$MARK\r\nREDIS" close "closed the" \
            "\$9\r\nREDIS" interrupt ""] {
        set server [fetch_from_impostor $folder/dump.rdb $reply]
        if {$ending eq "close"} { close $server } else { $job signal INT }
        expect [$job finish] matches "1 *$message*"
        expect [glob -tails -directory $folder *] is dump.rdb
        expect [read_file $folder/dump.rdb] is old
    }
}

test "so does one that meets a full disk, or a later fetch to the same file" {
    set path [scratch_folder]/dump.rdb
    write_file $path old
    # ThreadSanitizer begins by writing a file in TMPDIR, if it can.
    set job [start_job [list sh -c {ulimit -f 0; TMPDIR=/dev/null exec "$@"} sh \
        {*}[cli_command [list -p [start_impostor] --rdb $path]]]]
    impersonate REPLCONF +OK\r\n REPLCONF +OK\r\n SYNC "\$5\r\nREDIS"
    expect [$job finish] matches "1 *File too large*"
    expect [glob $path*] is $path

    set server [fetch_from_impostor $path "\$5\r\nRED"]
    set earlier $job
    set later_server [fetch_from_impostor $path "\$5\r\nLAT"]
    puts -nonewline $server IS
    expect [$earlier finish] matches "1 *another fetch has taken over*"
    expect [read_file $path] is old
    puts -nonewline $later_server ER
    expect [lindex [$job finish] 0] is 0
    expect [read_file $path] is LATER
}

test "a file that cannot be written is refused before the server is asked" {
    set before [info_field sync_full]
    failed_cli --rdb [scratch_folder]/missing/dump.rdb
    expect $::stderr matches "*cannot write *dump.rdb: No such file or directory\n"
    expect [info_field sync_full] is $before
}

test "--replica prints the writes that follow" {
    set source [replication_server]
    set job [start_cli -p [$source port] --replica]
    $job await "Logging commands"
    [$source connect] call SET k "a b"
    $job await "\"k\",\"a b\"\n"
}

# ---- Watching

test "--stat prints a row at each interval" {
    call MSET a 1 b 2
    cli -n 1 SET c 3
    foreach protocol {-2 -3} {
        set job [start_cli $protocol --stat -i 0.01]
        $job await "connections          \n"
        expect [regexp {^3 +[\d.]+[KMG] +\d+ +0 +\d+ \(\+0\) +\d+ +\n} [$job await \n]] is 1
        expect [$job await \n] matches "3 * (+\[1-9\]*) *"
        $job await "- child -"
    }
}

test "--stat goes on after it has lost its connection" {
    set job [start_cli --stat -i 0.01]
    $job await "(+0)"
    call CLIENT KILL TYPE normal
    $job await "shrike cli: "
    $job await "(+0)"
}

test "a mode fails if the server wants a password" {
    set port [[new_server -options {--requirepass secret}] port]
    foreach flags {--stat --latency --latency-dist --scan --bigkeys --hotkeys {--rdb -} --replica} {
        failed_cli -p $port {*}$flags
        expect $::stderr contains NOAUTH
    }
}

test "--latency samples for one period off a terminal, in each format" {
    foreach {flag pattern} {
        --raw {^\d+ \d+ \d+\.\d\d \d+\n$} --csv {^\d+,\d+,\d+\.\d\d,\d+\n$}
        --json {^\{"min": \d+, "max": \d+, "avg": \d+\.\d\d, "count": \d+\}\n$}
    } {
        expect [regexp $pattern [cli $flag --latency -i 0.03]] is 1
    }
    [start_cli --latency --no-raw] await "(2 samples)"
}

test "the latency modes count the time that a reply takes" {
    set job [start_cli -p [start_impostor] --latency -i 0.001]
    set server [impersonate PING ""]
    after 50
    puts -nonewline $server +PONG\r\n
    lassign [lindex [$job finish] 1] least most mean count
    expect $least >= 50
    expect $mean between $least $most
    expect $count is 1
}

test "--latency-history and --latency-dist begin afresh in each period" {
    set job [start_cli --latency-history -i 0.03]
    $job await "seconds range\n"
    expect [lindex [$job await \n] 3] is 1

    set job [start_cli --latency-dist -i 0.001]
    $job await more\n
    foreach _ {1 2} { expect [$job await \n] has_items [list 100 {*}[lrepeat 15 .]] }
}

test "--intrinsic-latency needs no server" {
    expect [cli -p [free_port] --intrinsic-latency 0.02] matches \
        "Max latency so far: * microseconds.\n*\n\[1-9\]* total runs (avg latency: *Worst run took *"
}
