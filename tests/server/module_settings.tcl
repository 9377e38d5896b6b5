# Modules' settings and INFO fields, and their access to the server's.

source [project_file tests/harness/module.tcl]

proc setting {client name} { lindex [$client call CONFIG GET $name] 1 }
proc knob {client name} { dict get [$client call KNOBS.STATE] $name }
proc load_line {} { return "loadmodule [module_path knobs]" }

proc start_from {text args} {
    upvar 1 server server client client
    set server [new_server -config "save \"\"\nenable-module-command yes\n$text\n" -options $args]
    set client [$server connect]
}

# ---- Settings

test "settings begin with their defaults, and patterns find all but the hidden" {
    start_with_modules knobs
    expect [lsort -stride 2 [$client call CONFIG GET knob*]] is [list \
        knob-bare 5 knob.naked 5 knobs.colour green knobs.count 5 knobs.fixed 5 knobs.flag yes \
        knobs.guarded 5 knobs.late 5 knobs.motto {be brief} knobs.parts {head body} \
        knobs.password {} knobs.size 5 knobs.twin 5]
    expect [setting $client knobs.hidden] is 5
    expect [$client call KNOBS.STATE] \
        matches {flag 1 count 5 * colour 20 parts 3 * applied 0 * busy 1}
}

test "CONFIG SET gives the module each kind of value" {
    start_with_modules knobs
    foreach {name text knob value shown} {
        knobs.flag NO flag 0 no        knobs.count -3 count -3 -3   knobs.size 2kb size 2048 2048
        knobs.colour RED colour 10 red knobs.parts none parts 0 none knob.naked 8 bare 8 8
        knobs.parts {tail head} parts 5 {head tail}  knobs.parts {head body tail} parts 7 all
    } {
        $client call CONFIG SET $name $text
        expect [knob $client $knob] is $value
        expect [setting $client $name] is $shown
    }
    foreach {name called} {knobs.count count knob.naked knob-bare} {
        $client call CONFIG SET $name 1
        expect [knob $client named] is $called
    }
    $client call CONFIG SET knobs.motto "two\nlines"
    expect [setting $client knobs.motto] is "two\nlines"
}

test "a refused value changes nothing" {
    start_with_modules knobs
    foreach {name value cause} {
        knobs.flag 1 " - argument must be 'yes' or 'no'"
        knobs.count 1kb " - argument couldn't be parsed into an integer"
        knobs.count -11 " - argument must be between -10 and 1073741824 inclusive"
        knobs.count 13 " - count is superstitious"
        knobs.count 14 ""
        knobs.size lots " - argument must be a memory value"
        knobs.colour "red green" " - argument(s) must be one of the following: red, green"
        knobs.parts "head leg"
            " - argument(s) must be one of the following: none, all, head, body, tail"
        knobs.fixed 1 " - can't set immutable config"
        knobs.guarded 1 " - can't set protected config"
    } {
        expect [$client refusal CONFIG SET knobs.motto new maxmemory 1gb $name $value] \
            is "ERR CONFIG SET failed (possibly related to argument '$name')$cause"
    }
    expect [setting $client knobs.motto] is "be brief"
    expect [setting $client maxmemory] is 0
}

test "an apply function runs once for each datum that has changed, and its failure undoes all" {
    start_with_modules knobs
    $client call CONFIG SET knobs.count 5 knobs.colour red
    expect [knob $client applied] is 0
    $client call CONFIG SET knobs.count 8 knobs.size 8
    expect [knob $client applied] is 2
    expect [$client refusal CONFIG SET knobs.flag no knobs.count 99] matches "* - 99 needs the flag"
    expect [$client call KNOBS.STATE] matches "flag 1 count 8 *"

    shrike_only
    set applied [knob $client applied]
    $client call CONFIG SET knobs.count 6 knobs.twin 7
    expect [knob $client applied] is [incr applied]
}

test "a sensitive value stays out of the slow log" {
    shrike_only
    start_with_modules knobs --slowlog-log-slower-than 0
    $client call CONFIG SET knobs.password hunter2 knobs.motto public
    expect [$client call SLOWLOG GET] matches "*(redacted) knobs.motto public*"
}

test "a setting can refuse to change while data is loading" {
    start_with_modules knobs
    $client call DEBUG POPULATE 50000
    $client call SAVE
    set options {--key-load-delay 1000 --loading-process-events-interval-bytes 1024}
    lappend options --appendonly no {*}[module_options knobs]
    set server [launch_server {*}[$server successor -options $options]]
    $server wait_for_log "Loading "
    set client [$server connect]
    expect [$client refusal CONFIG SET knobs.late 1] matches "LOADING *"
    expect [$client call KNOBS.SET any knobs.late 1] is "Config is not allowed during loading"
    expect [$client call CONFIG SET knobs.count 1] is OK
    $server stop KILL
}

test "the configuration gives values before or after loadmodule, and its last word wins" {
    start_from "knobs.fixed 1\nknobs.motto \"a b\"\nknob-bare 2\n[load_line]\nKNOBS.parts head tail
                knobs.size 1mb\nknobs.fixed 3\nknobs.count 4" --knobs.size 2mb
    expect [lmap name {fixed motto parts size} { setting $client knobs.$name }] \
        is {3 {a b} {head tail} 2097152}
    expect [knob $client bare] is 2
    expect [knob $client applied] is 0
}

test "a line that no module takes, or a value that one refuses, stops the start" {
    set output [lmap text [list "knobs.count 1" "[load_line]\nknobs.cuont 1" \
                                "[load_line]\nknobs.count 13" "[load_line] forget"] {
        failed_start -config $text
    }]
    shrike_only
    expect [lindex $output 0] contains "redis.conf:1: unknown directive 'knobs.count'"
    expect [lindex $output 1] contains \
        "redis.conf:2: unknown directive 'knobs.cuont'; did you mean 'knobs.count'?"
    expect [lindex $output 2] contains "redis.conf:2: knobs.count: count is superstitious"
    expect [lindex $output 3] contains "has not called LoadConfigs"
    expect [failed_start -config "[load_line]\n[string repeat "odd 1\n" 2000]"] \
        contains "redis.conf:1002: more than 1000 directives are unknown"
    expect [failed_start -config "[load_line]\nknobs.count 1" -options --sentinel] \
        contains knobs.count
}

test "LOADEX gives values, which come on top of what the module has made of its defaults" {
    start_with_modules {}
    $client call MODULE LOADEX [module_path knobs] CONFIG knobs.fixed 9 CONFIG knob.naked 7 \
        ARGS defaults
    expect [setting $client knobs.fixed] is 9
    expect [$client call KNOBS.STATE] matches "* size 50 * bare 7 *"
}

test "a setting may be registered after LoadConfigs" {
    start_with_modules {{knobs more}}
    $client call CONFIG SET knobs.more 6
    expect [setting $client knobs.more] is 6
}

test "a failed load or an unload takes settings and fields back" {
    start_with_modules {}
    foreach words {{ARGS fail} {ARGS forget} {CONFIG knobs.count 13} {CONFIG knobs.flag maybe}
                   {CONFIG knobs.nothing 1 ARGS forget} {CONFIG maxmemory 1 ARGS forget}} {
        expect [$client refusal MODULE LOADEX [module_path knobs] {*}$words] \
            matches "ERR Error loading*"
        expect [$client call CONFIG GET knob*] is ""
    }
    $client call MODULE LOAD [module_path knobs]
    $client call CONFIG SET knobs.count 6
    $client call MODULE UNLOAD knobs
    expect [$client call CONFIG GET knob*] is ""
    expect [$client call INFO everything] lacks knobs_
    $client call MODULE LOAD [module_path knobs]
    expect [setting $client knobs.count] is 5
}

test "CONFIG REWRITE keeps the values through a restart" {
    start_from "[load_line]\nknobs.fixed 1\nknobs.size 1kb\nknobs.count 2" --knobs.count 5
    $client call CONFIG SET knobs.motto "it's \"new\"" knobs.parts "head tail" knob.naked 8 \
        knobs.hidden 2
    set settings [lsort -stride 2 [$client call CONFIG GET knob* knobs.hidden]]
    $client call CONFIG REWRITE
    start_from [read_file [$server path redis.conf]]
    expect [lsort -stride 2 [$client call CONFIG GET knob* knobs.hidden]] is $settings
}

test "CONFIG REWRITE leaves unchanged lines alone, and drops those of a module that has gone" {
    shrike_only
    start_from "knobs.size   1kb\n[load_line]\nknob-bare 1"
    $client call CONFIG REWRITE
    expect [read_file [$server path redis.conf]] contains "knobs.size   1kb"
    expect [read_file [$server path redis.conf]] lacks knobs.count
    $client call MODULE UNLOAD knobs
    $client call CONFIG REWRITE
    expect [read_file [$server path redis.conf]] lacks knob
}

# ---- Any setting

test "a module reads any setting, by its type" {
    start_with_modules knobs --maxmemory 1gb --unixsocketperm 700
    foreach {name type value} {
        maxmemory numeric 1073741824  unixsocketperm numeric 448  appendonly bool 0
        protected-mode bool 1  appendfsync enum everysec  shutdown-on-sigint enum default
        dbfilename string dump.rdb  knobs.parts enum {head body}  knobs.count numeric 5
        knobs.flag bool 1  knobs.motto string {be brief}  nothing none failed
    } {
        expect [$client call KNOBS.TYPE $name] is $type
        foreach asked {numeric bool enum} {
            expect [$client call KNOBS.GET $asked $name] \
                is [expr {$asked eq $type ? $value : "failed"}]
        }
        if {$type eq "none"} continue
        expect [$client call KNOBS.GET any $name] is [setting $client $name]
    }
    expect [$client call KNOBS.NAMES knobs.c*] has_items {knobs.colour knobs.count}
    expect [$client call KNOBS.NAMES maxmemory] is maxmemory
    expect [$client call KNOBS.NAMES nothing] is ""
    expect [llength [$client call KNOBS.NAMES]] > 100
}

test "a module changes any setting that a client could" {
    start_with_modules knobs
    foreach {type name value shown} {
        numeric maxmemory 1000000000 1000000000  bool rdbcompression 0 no  any hz 20 20
        enum maxmemory-policy allkeys-lru allkeys-lru  bool knobs.flag 0 no  any knobs.size 1kb 1024
    } {
        expect [$client call KNOBS.SET $type $name $value] is OK
        expect [setting $client $name] is $shown
    }
    foreach {type name value cause} {
        any nothing 1 "Config name not found"  any databases 1 "Config is immutable"
        any dbfilename x "Config is protected"  numeric knobs.count 13 "count is superstitious"
        numeric knobs.count 99 "99 needs the flag"  enum appendfsync often "argument(s) must be *"
    } {
        expect [$client call KNOBS.SET $type $name $value] matches $cause
    }
    expect [knob $client count] is 5
    shrike_only
    expect [$client call KNOBS.SET bool maxmemory 1] is "Config is of another type"
}

# ---- INFO

test "a module's sections appear when they are asked for" {
    start_with_modules knobs
    set numbers "# knobs_numbers\r\nknobs_signed:-1\r\nknobs_unsigned:18446744073709551615\r\n"
    append numbers "knobs_double:0.10000000000000001\r\n"
    set dicts "# knobs_dicts\r\nknobs_odd_name_:a=x,b=2\r\nknobs_empty:\r\nknobs_open:c=1.5\r\n"
    set all "# knobs\r\nknobs_motto:be brief\r\n\r\n$numbers\r\n$dicts"
    expect [$client call INFO KNOBS] is $all
    expect [$client call INFO knobs_numbers] is $numbers
    expect [$client call INFO knobs_dicts keyspace] is "# Keyspace\r\n\r\n$dicts"
    foreach words {modules everything} {
        expect [$client call INFO {*}$words] contains \r\n\r\n$all
    }
    foreach words {{} default all memory} { expect [$client call INFO {*}$words] lacks knobs_ }
}

test "a module's field cannot forge a line" {
    shrike_only
    start_with_modules knobs
    $client call CONFIG SET knobs.motto "a\r\nrole:x"
    expect [$client call INFO knobs] contains "knobs_motto:a  role:x\r\n"
}

test "a module reads INFO's fields" {
    start_with_modules knobs
    expect [$client call KNOBS.INFO role] is {master master - - -}
    expect [$client call KNOBS.INFO connected_clients clients] is {1 1 1 1 1}
    expect [$client call KNOBS.INFO role clients] is {- - - - -}
    expect [$client call KNOBS.INFO connected] is {- - - - -}
    expect [$client call KNOBS.INFO knobs_signed knobs] is {-1 -1 -1 - -1}
    expect [lrange [$client call KNOBS.INFO knobs_unsigned everything] 2 3] \
        is {- 18446744073709551615}
    expect [lrange [$client call KNOBS.INFO knobs_double knobs_numbers] 2 end] is {- - 0.1}
}
