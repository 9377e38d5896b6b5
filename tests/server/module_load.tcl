# Loading, listing and unloading modules.

source [project_file tests/harness/module.tcl]

set LOAD_ERROR "ERR Error loading the extension. Please check the server logs."

# What MODULE LIST, or the list given, says of one module. Redis has one of its own.
proc listed {client name {modules -}} {
    if {$modules eq "-"} { set modules [$client call MODULE LIST] }
    lsearch -inline -index 1 $modules $name
}

proc info_line {client name} {
    lindex [regexp -inline "module:name=$name,(\[^\r\]*)" [$client call INFO modules]] 1
}

proc function_names {text} { lsort -unique [regexp -all -inline {(?:Redis|Valkey)Module_\w+} $text] }

proc header_functions {} {
    set rows [regexp -all -inline { X\((\w+),} [read_file [project_file src/module/redismodule.h]]]
    lmap {row name} $rows { expr {$name eq "name" ? [continue] : "RedisModule_$name"} }
}

test "loadmodule loads a module with its arguments, and MODULE LIST, HELLO and INFO show it" {
    start_with_modules {{life one option filter}}
    expect [$client call ONE.PING] is PONG
    set expected [list name one ver 7 path [module_path life] args {one option filter}]
    expect [listed $client one] is $expected
    expect [listed $client one [dict get [$client call HELLO 3] modules]] is $expected
    expect [info_line $client one] is [join {ver=7 api=1 filters=1 usedby=[] using=[]
        options=[handle-io-errors|handle-repl-async-load|no-implicit-signal-modified]} ,]
    expect [$client call one.late] is 1
    expect [$client call MODULE HELP] contains LOADEX
}

test "MODULE LOAD, LOADEX and UNLOAD add and remove commands" {
    start_with_modules {}
    set count [$client call COMMAND COUNT]
    foreach arguments {{LOAD one} {LOADEX ARGS one} {LOAD one}} {
        $client call MODULE {*}[linsert $arguments 1 [module_path life]]
        expect [$client call one.ping] is PONG
        expect [$client call COMMAND COUNT] > $count
        expect [$client call INFO commandstats] contains cmdstat_one.ping:calls=1,
        $client call MODULE UNLOAD ONE
        expect [$client refusal one.ping] matches "ERR unknown command 'one.ping'*"
        expect [$client call COMMAND COUNT] is $count
        expect [$client call INFO everything] lacks one.ping
        expect [listed $client one] is ""
    }
    expect [$client refusal MODULE UNLOAD one] is "ERR Error unloading module: no such module with that name"
    foreach arguments {odd {CONFIG name}} {
        expect [$client refusal MODULE LOADEX [module_path life] {*}$arguments] is $::LOAD_ERROR
    }
}

test "clients may not load or unload unless enable-module-command says so" {
    set client [[new_server -options [list --loadmodule [module_path life]]] connect]
    foreach arguments [list [list LOAD [module_path life] one] [list LOADEX a] {UNLOAD life}] {
        expect [$client refusal MODULE {*}$arguments] matches \
            "ERR MODULE command not allowed. If the enable-module-command option is set to \"local\"*"
    }
    expect [listed $client life] is_not ""
    expect [$client refusal CONFIG SET enable-module-command yes] contains immutable
    start_with_modules life --enable-module-command local
    expect [$client call MODULE UNLOAD life] is OK
}

test "a load that fails leaves nothing behind, and the log names the cause" {
    start_with_modules {{life one}}
    write_file [$server path text.so] [string repeat "no library " 10]
    file attributes [$server path text.so] -permissions 0755
    file copy [module_path life] [$server path tame.so]
    file attributes [$server path tame.so] -permissions 0644
    set life [module_path life]
    set before [list [$client call COMMAND COUNT] [$client call ACL CAT] [$client call INFO modules]]
    set causes [list \
        ./absent.so "No such file" ./text.so "invalid ELF header" ./tame.so "not executable" \
        tame.so "is ./tame.so" ./ "not a file" [module_path hollow] "has no RedisModule_OnLoad" \
        [module_path unlinked] "undefined symbol: absent_function" \
        [list $life ONE] "a module named ONE is loaded already" \
        [list $life two clash] "the command GET was refused, since the name is taken" \
        [list $life two export filter category fail] "its RedisModule_OnLoad has failed\n"]
    if {[is_shrike]} { lappend causes [list $life nameless] "no name" {{}} "no path" "a\0b" "no path" }
    if {[is_shrike]} {
        write_file [$server path half.so] [string range [read_file $life] 0 5000]
        file attributes [$server path half.so] -permissions 0755
        lappend causes ./half.so "cut short"
    }
    foreach {arguments cause} $causes {
        if {![is_shrike] && [lindex $arguments 1] eq "ONE"} { lset arguments 1 one }
        expect [$client refusal MODULE LOAD {*}$arguments] is $::LOAD_ERROR
        if {[is_shrike]} { expect [lindex [split [$server log] \n] end-1]\n contains $cause }
    }
    expect [list [$client call COMMAND COUNT] [$client call ACL CAT] [$client call INFO modules]] is $before
    expect [$client call one.borrow answer] is (nil)
    expect [$client call MODULE LOAD $life two] is OK
}

test "a module that cannot be loaded stops the start" {
    expect [failed_start -options [module_options {life hollow}]] contains hollow.so
}

test "what a module does to users at the start lasts" {
    start_with_modules {{life one users}} --requirepass secret
    expect [$client refusal PING] matches NOAUTH*
    $client call AUTH secret
    expect [$client call ACL DRYRUN helper PING] is OK
    expect [$client refusal FLUSHALL] matches NOPERM*
}

test "a module may refuse to be unloaded, and one that another uses is kept" {
    start_with_modules {{life one export} {life two}}
    expect [$client call two.borrow answer] is 42
    expect [info_line $client one] contains {usedby=[two],using=[]}
    expect [info_line $client two] contains {usedby=[],using=[one]}
    expect [$client refusal MODULE UNLOAD one] contains "exports APIs used by other modules"
    $client call two.refuse 1
    expect [$client refusal MODULE UNLOAD two] is "ERR Error unloading module: operation not possible."
    $client call two.refuse 0
    $client call MODULE UNLOAD two
    $client call MODULE UNLOAD one
    $client call MODULE LOAD [module_path life] two
    expect [$client call two.borrow answer] is (nil)
}

test "an unload leaves nothing that points into the module" {
    shrike_only
    start_with_modules {{life one}}
    expect [$client call ACL SETUSER ada +one.ping|first] is OK
    expect [$client refusal one.unload one] is "ERR Error unloading module: the module is running"
    set queuer [$server connect]
    expect [$queuer pipeline {MULTI one.ping PING one.ping}] is {OK QUEUED QUEUED QUEUED}
    $client call MODULE UNLOAD one
    expect [$client call CLIENT LIST] contains cmd=one.ping
    expect [$queuer call EXEC] matches {{(error) ERR unknown command 'one.ping'} PONG {(error) *}}
    set load [list MODULE LOAD [module_path life] one]
    expect [$client pipeline [list MULTI $load EXEC one.ping]] is {OK QUEUED OK PONG}
    expect [$client call ACL DRYRUN ada one.ping first] is OK
}

test "CONFIG REWRITE keeps the modules that are loaded" {
    set life [module_path life]
    set server [new_server -config "enable-module-command yes\nloadmodule $life one\nloadmodule $life two\n"]
    set client [$server connect]
    $client call MODULE UNLOAD one
    $client call MODULE LOAD $life three "a b"
    $client call CONFIG REWRITE
    $client call CONFIG REWRITE
    expect [regexp -all loadmodule [read_file [$server path redis.conf]]] is 2
    set client [[$server restart] connect]
    expect [listed $client one] is ""
    expect [dict get [listed $client two] args] is two
    expect [listed $client three] is_not ""
    if {[is_shrike]} { expect [dict get [listed $client three] args] is {three {a b}} }
}

test "a rewrite does not have a module of the command line or of an included file loaded twice" {
    shrike_only
    set server [new_server -config "include more.conf\n" -options [module_options life] \
        -files [list more.conf "loadmodule [module_path basics]\n"]]
    [$server connect] call CONFIG REWRITE
    expect [lmap each [[[$server restart] connect] call MODULE LIST] { dict get $each name }] is {basics life}
}

test "a module that was built for Valkey loads" {
    shrike_only
    start_with_modules valkey
    expect [$client call valkey.obeys] is 0
    expect [$client pipeline {valkey.fail {valkey.fail counted}}] is {{(error) OWN 1} {(error) OWN 2}}
    expect [$client info errorstat_OWN] is count=1
    $client call valkey.update a b
    expect [dict get [listed $client valkey] args] is {a b}
}

test "the header has every function that the server resolves, and no other" {
    start_with_modules life
    # Redis declares two that it does not resolve.
    set expected [expr {[is_shrike] ? "" : "RedisModule_GetApi RedisModule_ReplySetPushLength"}]
    expect [$client call life.unresolved {*}[header_functions]] is $expected
    expect [$client call life.unresolved RedisModule_Odd Alloc] is {RedisModule_Odd Alloc}
    if {![is_shrike]} {
        set known [header_functions]
        set others [lmap name [function_names [read_file $::harness::program]] {
            expr {$name in $known ? [continue] : $name}
        }]
        expect [$client call life.unresolved {*}$others] is $others
    }
}

test "a function that Shrike lacks fails, is logged once, and is in the manual" {
    shrike_only
    start_with_modules life
    expect [$client pipeline {life.fork life.fork}] is {-1 -1}
    expect [regexp -all {RedisModule_Fork, which Shrike lacks} [$server log]] is 1
    expect [read_file [project_file docs/modules.md]] contains [program_output --manual modules]
}

test "the example counts up to a limit, and its changes are logged" {
    start_with_modules tally_module --appendonly yes
    expect [$client pipeline [lrepeat 3 {TALLY.ADD seats 4 10}]] is {4 8 (nil)}
    expect [$client refusal TALLY.ADD seats 4] is "ERR wrong number of arguments for 'tally.add' command"
    expect [$client refusal TALLY.ADD seats four 10] contains integers
    $client call RPUSH list a
    expect [$client refusal TALLY.ADD list 1 1] matches WRONGTYPE*
    expect [[[$server restart] connect] call GET seats] is 8
}
