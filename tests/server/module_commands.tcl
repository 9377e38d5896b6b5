# Modules' commands among the server's own, and command filters.

source [project_file tests/harness/module.tcl]
source [project_file tests/harness/cluster.tcl]

proc command_info {client name} { lindex [$client call COMMAND INFO $name] 0 }

proc allowed {client user args} { expr {[$client call ACL DRYRUN $user {*}$args] eq "OK"} }

test "commands and subcommands run, and what is wrong is refused" {
    start_with_modules table
    expect [$client call TABLE.READ k] is table.Read
    expect [$client call table.group GET k] is table.group|get
    expect [$client refusal table.group] matches "ERR wrong number of arguments*"
    expect [$client refusal table.group odd] matches "ERR unknown subcommand 'odd'*"
    expect [$client refusal table.told k] is "ERR wrong number of arguments for 'table.told' command"
    expect [$client refusal table.internal] matches "ERR unknown command 'table.internal'*"
    expect [$client call table.refusals] has_items {taken name flag taken-sub no-container nested
        not-ours category taken-category category-name twice spec keyword token subargs}
}

test "a script returns only the first of a command's two replies" {
    shrike_only
    start_with_modules table
    expect [$client pipeline {{EVAL "return redis.call('table.stammer')" 0} PING}] is {1 PONG}
}

test "COMMAND does not show an internal command" {
    start_with_modules table
    expect [$client call COMMAND LIST FILTERBY MODULE table] lacks table.internal
    expect [$client call COMMAND INFO table.internal] is (nil)
    expect [$client call COMMAND DOCS table.internal] is {}
    expect [$client refusal COMMAND GETKEYS table.internal k] is "ERR Invalid command specified"
    expect [lmap row [$client call COMMAND] {lindex $row 0}] lacks table.internal
}

test "COMMAND gives their flags, keys and categories" {
    start_with_modules table
    foreach {name expected} {
        table.plain {table.plain -1 module 0 0 0 {}}
        table.read {table.Read -1 {readonly module fast} 1 1 1 {}}
        table.pairs {table.pairs -1 {write module} 1 -1 2 {}}
        table.told {table.told -3 {write module} 1 -1 1 {@write @tabular}}
        table.sought {table.sought -1 {readonly module movablekeys} 0 0 0 {}}
        table.ask {table.ask -1 {readonly module movablekeys} 0 0 0 {}}
        table.both {table.both -1 {module movablekeys} 1 1 1 {}}
        table.group {table.group -2 module 0 0 0 {}}
        table.group|set {table.group|set -2 {write module} 2 2 1 {}}
    } {
        expect [lrange [command_info $client $name] 0 6] is $expected
    }
    expect [lindex [command_info $client table.flagged] 2] has_items {module admin pubsub noscript
        blocking loading stale skip_monitor skip_slowlog no_auth no_mandatory_keys allow_busy}
    expect [lrange [command_info $client table.told] 7 8] is [list {one two} [list \
        {notes {The target.} flags {OW update} begin_search {type index spec {index 1}} find_keys {type range spec {lastkey 0 keystep 1 limit 0}}} \
        {flags {RO access} begin_search {type index spec {index 2}} find_keys {type range spec {lastkey -1 keystep 1 limit 0}}}]]
    expect [lindex [command_info $client table.sought] 8] matches \
        "*keynum spec {keynumidx 0 firstkey 1 keystep 1}*{keyword STORE startfrom -2}*limit 2*"
    expect [$client call COMMAND LIST FILTERBY MODULE table] contains table.group|get
    expect [$client call COMMAND LIST FILTERBY ACLCAT tabular] has_items {table.told table.group|get}
}

test "COMMAND DOCS gives what the module has said" {
    start_with_modules table
    expect [$client call COMMAND DOCS table.plain] is {table.plain {group module module table}}
    expect [lindex [$client call COMMAND DOCS table.told] 1] is [list summary Tells. since 1.0.0 \
        group module complexity O(1) module table history {{1.1.0 More.}} arguments [list \
        {name to type key display_text to key_spec_index 0 summary Where.} \
        [list name how type oneof flags optional arguments [list \
            {name now type pure-token display_text now token NOW} \
            {name at type unix-time display_text time}]]]]
    expect [dict keys [dict get [$client call COMMAND DOCS] table.group subcommands]] \
        has_items {table.group|get table.group|set}
}

test "keys are found by position, by specs and by asking" {
    start_with_modules table
    foreach {request keys} {
        {table.pairs a 1 b 2} {{a {RW access update}} {b {RW access update}}}
        {table.told a b} {{a {OW update}} {b {RO access}}}
        {table.group get a} {{a {RW access update}}}
        {table.sought 2 a b STORE c} {{a {RO access}} {b {RO access}} {c {OW update}}}
        {table.sought 1 x HALF a b 1 2} {{x {RO access}} {a {RO access}} {b {RO access}}}
        {table.ask x READ a KEY b} {{a {RO access}} {b {RW access update}}}
    } {
        expect [$client call COMMAND GETKEYSANDFLAGS {*}$request] is $keys
    }
    foreach request {{table.sought x a} {table.sought 5 a} {table.ask x} table.read} {
        expect [$client refusal COMMAND GETKEYS {*}$request] is "ERR Invalid arguments specified for command"
    }
    expect [$client refusal COMMAND GETKEYS table.plain a] is "ERR The command has no key arguments"
    expect [$client call table.keys table.ask READ a] is {2 17}
    expect [lmap {position flags} [$client call table.keys MSET a 1 b 2] { set position }] is {1 3}
    expect [lmap name {odd GET PING} { $client call table.keys $name }] is {ENOENT EINVAL none}
}

test "ACL rules cover their commands, categories, keys and channels" {
    start_with_modules table
    $client call ACL SETUSER ada on nopass +@all -table.plain -table.group|set %R~r* ~w* &news &a*
    foreach {is_allowed request} {
        0 table.plain  1 {table.group get w}  0 {table.group set w}  0 {table.read r}
        1 {table.told w r}  0 {table.told r w}  1 {table.sought 1 r STORE w}
        0 {table.sought 1 r STORE r}  1 {table.ask READ r x}  0 {table.ask KEY r}
        1 {table.channels publish news}  0 {table.channels publish other}
        1 {table.channels pattern a*}  0 {table.channels pattern ab*}  1 {table.channels leave other}
    } {
        expect "$request [allowed $client ada {*}$request]" is "$request $is_allowed"
    }
    expect [$client call ACL CAT tabular] has_items {table.told table.group|get}
    $client call AUTH ada any
    expect [$client refusal table.ask KEY secret] matches NOPERM*
}

test "users that were made before a load get the commands that their rules give" {
    start_with_modules {}
    foreach {user rules} {writer {+@write} reader {+@all -@write} none {}} {
        $client call ACL SETUSER $user on nopass ~* &* {*}$rules
    }
    set reader [$server connect]
    $reader call AUTH reader any
    $client call MODULE LOAD [module_path table]
    expect [lmap user {writer reader none} { allowed $client $user table.told a b }] is {1 0 0}
    expect [lmap user {writer reader none} { allowed $client $user table.plain }] is {0 1 0}
    expect [$reader refusal table.told a b] matches NOPERM*
}

test "a rule holds again when its module comes back" {
    shrike_only
    start_with_modules table
    $client call ACL SETUSER ada ~* +@all -table.plain -@tabular
    $client call MODULE UNLOAD table
    $client call MODULE LOAD [module_path life]
    $client call MODULE LOAD [module_path table]
    expect [lmap request {life.ping table.plain {table.told a b}} { allowed $client ada {*}$request }] is {1 0 0}
}

test "the config file and the ACL file may name them" {
    set line "user ada on nopass ~* +table.plain +@tabular\n"
    foreach settings [list [list -config $line] [list -config "aclfile users.acl\n" -files [list users.acl $line]]] {
        set client [[new_server {*}$settings -options [module_options table]] connect]
        expect [lmap request {table.plain {table.told a b} {table.read a}} { allowed $client ada {*}$request }] is {1 1 0}
    }
    foreach modules {{} table} {
        set output [failed_start -config "\nuser ada -table.plian\n" -options [module_options $modules]]
        expect $output contains table.plian
        if {[is_shrike]} { expect $output contains "redis.conf:2: user: Error in applying" }
    }
}

test "their flags decide where they may run" {
    start_with_modules table
    expect [$client pipeline {MULTI {table.write k} EXEC}] is {OK QUEUED table.write}
    expect [$client call EVAL {return redis.call('table.write', 'k')} 0] is table.write
    expect [$client refusal EVAL_RO {return redis.call('table.write', 'k')} 0] contains "Write commands are not allowed"
    expect [$client refusal EVAL {return redis.call('table.flagged')} 0] contains "not allowed from script"
    $client call CONFIG SET maxmemory 1
    expect [$client refusal table.write k] matches OOM*
    $client call CONFIG SET maxmemory 0 requirepass secret
    expect [[$server connect] pipeline {table.flagged table.plain}] matches {table.flagged {(error) NOAUTH*}}
    $client call REPLICAOF 127.0.0.1 [free_port]
    expect [$client refusal table.write k] matches READONLY*
    expect [$client call table.read k] is table.Read
}

test "MONITOR, SLOWLOG and commandstats see them, less what they redact" {
    start_with_modules table --slowlog-log-slower-than 0
    set monitor [$server connect]
    $monitor call MONITOR
    expect [$client pipeline {table.flagged {table.redact 2 secret open} {table.redact 9 shown}}] is {table.flagged 0 1}
    expect [$monitor read] matches {*"table.redact" "2" "(redacted)" "open"}
    expect [$monitor read] matches {*"table.redact" "9" "shown"}
    expect [lmap entry [$client call SLOWLOG GET 2] { lindex $entry 3 }] is {{table.redact 9 shown} {table.redact 2 (redacted) open}}
    $client pipeline {table.fail table.told}
    expect [$client info cmdstat_table.fail] matches calls=1,*rejected_calls=0,failed_calls=1*
    expect [$client info cmdstat_table.told] matches calls=0,*rejected_calls=1,*
    $client call table.a:b#
    expect [$client info cmdstat_table.a_b_] matches calls=1,*
    expect [$client call INFO everything] lacks table.a:
}

test "tracking notes the keys that they read" {
    start_with_modules table
    set cacher [$server connect -resp 3]
    $cacher pipeline {{CLIENT TRACKING ON} {table.read a} {table.ask READ b}}
    $client call MSET a 1 b 2
    expect [list [$cacher read] [$cacher read]] is {{invalidate a} {invalidate b}}
}

test "a log with a module's command replays, whatever its flags and its reply" {
    start_with_modules table --appendonly yes
    $client pipeline {table.logged {SET k v}}
    expect [[[$server restart] connect] call GET k] is v
}

test "a replica applies a module's command, even one that fails" {
    start_with_modules table --repl-diskless-sync-delay 0
    set replica [[module_server table --replicaof 127.0.0.1 [$server port]] connect]
    wait_until {[$replica info master_link_status] eq "up"}
    $client pipeline {table.logged {SET k v}}
    wait_until {[$replica call GET k] eq "v"}
    expect [$replica info cmdstat_table.logged] matches calls=1,*
}

test "a cluster routes them by their keys" {
    set node [new_node -options [list {*}[module_options table] --cluster-require-full-coverage no]]
    $node call CLUSTER ADDSLOTSRANGE 10000 16383
    wait_until_up $node
    expect [$node call table.refusals] contains cluster
    foreach request {table.read {table.ask KEY} {table.sought 1} {table.group get}} {
        expect [$node call {*}$request foo] matches table.*
        expect [$node refusal {*}$request bar] matches CLUSTERDOWN*
    }
    expect [$node refusal table.ask KEY foo KEY a] matches CROSSSLOT*
}

# ---- Filters

test "a filter changes the requests of clients, transactions, scripts and modules" {
    start_with_modules filter --slowlog-log-slower-than 0
    expect [$client call RPUSH list a @drop @swap @more b] is 5
    expect [lindex [$client call SLOWLOG GET 1] 0 3] is {RPUSH list a echo @more added b}
    expect [$client call LRANGE list 0 -1] is {a echo @more added b}
    expect [$client call @drop @swap hello] is hello
    expect [$client info cmdstat_echo] matches calls=1,*
    expect [$client refusal GET @drop] matches "ERR wrong number of arguments*"
    expect [$client pipeline {MULTI {@swap one} {PING @swap} EXEC}] is {OK QUEUED QUEUED {one echo}}
    expect [$client call EVAL {return redis.call('@' .. 'swap', 'two')} 0] is two
    expect [$client call filter.call] is echo
    expect [$client call filter.client] is [$client call CLIENT ID]
    expect [$client pipeline {filter.stop {PING @swap}}] is {0 @swap}
}

test "a filtered request is checked, logged and kept waiting as it now is" {
    start_with_modules filter --appendonly yes
    set waiter [$server connect]
    $waiter send BLPOP @swap 0
    wait_until {[$client info blocked_clients] == 1}
    $client call RPUSH echo @swap @drop last
    expect [$waiter read] is {echo echo}
    $client call ACL SETUSER default -echo
    expect [$client refusal @swap hello] matches NOPERM*
    expect [[[$server restart] connect] call LRANGE echo 0 -1] is last
}

test "a filter may spare its own module's calls, and goes with the module" {
    start_with_modules {{filter noself}}
    expect [$client call filter.call] is @swap
    if {[is_shrike]} { expect [$client refusal @drop] matches "ERR unknown command*" }
    $client call MODULE UNLOAD filter
    expect [$client call PING @swap] is @swap
}
