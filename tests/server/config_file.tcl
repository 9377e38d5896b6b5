# Config files and the command line: the forms that load, and what is said of those that do not.

proc setting {server name} { lindex [[$server connect] call CONFIG GET $name] 1 }

test "redis.conf binds loopback, and its commented settings are the defaults" {
    set text [read_file [project_file redis.conf]]
    set stock [new_server -config $text]
    expect [setting $stock bind] is "127.0.0.1 -::1"
    expect [$stock log] lacks "has no effect"

    set client [$stock connect]
    set shown {}
    foreach {- line name} [regexp -all -inline -line {^# (([a-z][a-z-]+) \S+)$} $text] {
        dict set shown $name $line
    }
    expect [dict size $shown] > 10
    set uncommented [new_server -config [join [dict values $shown] \n]]
    foreach name [dict keys [dict remove $shown port]] {
        expect [setting $uncommented $name] is [lindex [$client call CONFIG GET $name] 1]
    }
}

foreach {form text name value} {
    "a byte-order mark"     "\xEF\xBB\xBFtimeout 7"            timeout 7
    "CRLF"                  "# note\r\ntimeout 7\r\n"          timeout 7
    "CR alone"              "# note\rtimeout 7\r"              timeout 7
    "tabs"                  "\ttimeout\t\t7\t"                 timeout 7
    "upper case"            "MAXMEMORY-POLICY ALLKEYS-LRU"     maxmemory-policy allkeys-lru
    "a fraction"            "maxmemory 1.5GB"                  maxmemory 1610612736
    "a unit on its own"     "maxmemory 100 mb"                 maxmemory 104857600
    "a trailing comment"    "timeout 7\t# it's \"seven"        timeout 7
    "an empty comment"      "timeout 7 #"                      timeout 7
    "a # in a word"         "masterauth #a#b"                  masterauth #a#b
    "a quoted #"            "masterauth 'a # b' # note"        masterauth "a # b"
    "escapes"               {masterauth "a\x41\t\"b"}          masterauth "aA\t\"b"
    "an old alias"          "hash-max-ziplist-entries 9"       hash-max-listpack-entries 9
    "a name of Valkey's"    "primaryuser ann"                  masteruser ann
    "a retired directive"   "gopher-enabled no"                gopher-enabled no
    "a repeated setting"    "timeout 1\ntimeout 7"             timeout 7
    "several save lines"    "save 1 1\nsave ''\nsave 9 1\nsave 3 10" save "9 1 3 10"
    "units among words"     "client-output-buffer-limit normal 1 mb 0 0\nclient-output-buffer-limit replica 2k 1k 3"
        client-output-buffer-limit "normal 1048576 0 0 slave 2000 1000 3 pubsub 33554432 8388608 60"
} {
    test "a file may have $form" [list apply {{text name value} {
        expect [setting [new_server -config $text] $name] is $value
    }} $text $name $value]
}

foreach {mistake text message} {
    "a misspelling"     "\nmax-memory 1"    "redis.conf:2: unknown directive 'max-memory'; did you mean 'maxmemory'?"
    "a stranger"        "qqqqqqqq 1"        "redis.conf:1: unknown directive 'qqqqqqqq'\n"
    "a bad choice"      "appendonly true"   "redis.conf:1: appendonly: argument must be 'yes' or 'no'"
    "no choice"         "shutdown-on-sigint ''" "must be one of the following: default, save"
    "a bad number"      "databases 0"       "databases: argument must be between 1 and"
    "a bad size"        "maxmemory 1,5gb"   "maxmemory: argument must be a memory value"
    "no value"          "timeout"           "timeout: wrong number of arguments"
    "a cramped comment" "timeout 7 #seven"  "needs a space on each side of its #"
    "one after units"   "client-output-buffer-limit pubsub 1 mb 2 kb 3 #x" "needs a space on each side"
    "an open quote"     "\r\n\r\ndir \"a"   "redis.conf:3: unbalanced quotes"
    "no such folder"    "dir nowhere"       "dir: No such file or directory"
    "a NUL"             "hz 9\ntimeout\0 7" "redis.conf:2: a NUL byte"
    "UTF-16"            "\xFF\xFEh\0z\0"    "redis.conf: the text is UTF-16"
    "a missing include" "include gone.conf" "redis.conf:1: include: cannot read gone.conf: No such file"
    "an endless include" "include /dev/zero" "/dev/zero is larger than 16 MiB"
} {
    test "the start fails on $mistake" [list apply {{text message} {
        expect [failed_start -config $text] contains $message
    }} $text $message]
}

test "no message shows a secret" {
    foreach line {
        "requirepass hunter2 x" "requirepass \"hunter2" "requirepass=hunter2" "requirpass hunter2"
        "requirepass\xC2\xA0hunter2" "user default on >hunter2 hunter2" "rename-command hunter2"
        "loadmodule a.so\nrequirepass=hunter2.x y"
    } {
        expect [failed_start -config $line] lacks hunter2
    }
    expect [failed_start -options {--requirepass a hunter2}] lacks hunter2
    set server [new_server -config "tls-key-file-pass hunter2\nuser ann >hunter2\nrename-command GET hunter2"]
    expect [$server log] lacks hunter2
}

test "includes are read in place and in sorted order, and a pattern may match nothing" {
    set server [new_server -files {d/2.conf "timeout 2\nhz 2" d/1.conf "timeout 1\ndatabases 1"} \
        -config "timeout 9\ninclude d/*.conf\ninclude none/*.conf\ninclude d/none?\nhz 9"]
    expect [lmap name {timeout databases hz} { setting $server $name }] is {2 1 9}
}

test "a mistake in an included file shows the way to it" {
    expect [failed_start -config "include a" -files {a "\nhz x"}] contains \
        "redis.conf:1: include: a:2: hz: argument couldn't be parsed into an integer"
}

test "includes cannot loop, nest without end or multiply" {
    expect [failed_start -config "include a" -files {a "include ./redis.conf"}] contains \
        "./redis.conf includes itself"
    for {set i 0} {$i < 20} {incr i} { dict set chain f$i "include f[expr {$i + 1}]\n" }
    expect [failed_start -config "include f0" -files $chain] contains "nest more than 16 deep"
    set doubling [dict map {name text} $chain { string repeat $text 2 }]
    expect [failed_start -config "include f0" -files [dict replace $doubling f15 ""]] contains \
        "more than 1000 files"
}

test "options override standard input, which overrides the file" {
    set server [new_server -config "timeout 1\nhz 1\ndatabases 1" -stdin "timeout 2\nhz 2" \
        -options {--hz 3}]
    expect [lmap name {databases timeout hz} { setting $server $name }] is {1 2 3}
}

test "options take their values as redis-server's do" {
    set server [new_server -options {
        --save --masterauth --dashes "--timeout 7" --masteruser "a # 'b" --maxmemory 2 mb
        --oom-score-adj-values "1 2 3" --latency-tracking-info-percentiles 5 6 -
    }]
    foreach {name value} {
        save "" masterauth --dashes timeout 7 masteruser "a # 'b" maxmemory 2097152
        oom-score-adj-values "1 2 3" latency-tracking-info-percentiles "5 6"
    } {
        expect [setting $server $name] is $value
    }
}

test "a mistake on the command line is explained" {
    expect [failed_start -args {--port=1}] contains "command line: unexpected = after 'port'"
    expect [failed_start -args {-p 1}] contains "expected an option such as --port 6380"
    expect [failed_start -args {gone.conf}] contains "cannot read gone.conf"
}

test "asking for security or durability that is missing logs a warning, in the log file" {
    set lines {
        "tls-auto-reload-interval 1" "unixsocketgroup a"
        "sentinel monitor a"
    }
    set server [new_server -config "[join $lines \n]\nlogfile log"]
    foreach line $lines {
        expect [read_file [$server path log]] contains "WARNING: '[lindex $line 0]'"
    }
}

test "asking for nothing logs no warning" {
    set server [new_server -options {--save "" --appendonly no --appendfsync no} -config \
        "save 1 1\nreplicaof no one\nuser default on nopass sanitize-payload ~* &* +@all"]
    expect [$server log] lacks "has no effect"
}
