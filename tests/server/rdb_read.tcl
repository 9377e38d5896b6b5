# Reading a dump: its frame, its opcodes, and what stops a load. For values, see restore.tcl.

source [project_file tests/harness/rdb.tcl]
source [project_file tests/harness/load.tcl]

set LATER 4000000000000

proc string_key {name {value v}} { rdb::key $name [list 0 [rdb::text $value]] }

proc dump_settings {bytes options} {
    list -files [list dump.rdb $bytes] -options [list --appendonly no --save "" {*}$options]
}

proc loaded {bytes args} { [new_server {*}[dump_settings $bytes $args]] connect }
proc load_error {bytes args} { failed_start {*}[dump_settings $bytes $args] }

proc checksummed {dump} { rdb::sealed [string range $dump 0 end-8] }

test "A dump of any version is read, in every layout" {
    foreach {name version value command reply} [rdb::samples] {
        dict append bodies $version [rdb::key $name $value]
        dict lappend checks $version [lreplace $command 1 1 $name] $reply
    }
    dict for {version body} $bodies {
        set client [loaded [rdb::dump $body $version]]
        foreach {command reply} [dict get $checks $version] {
            expect [$client call {*}$command] is $reply
        }
    }
}

test "Keys go to their databases, however often a dump switches" {
    set body [rdb::select 1]\xfb[rdb::lengths 2 0]
    for {set i 0} {$i < 3000} {incr i} {
        append body [rdb::select [expr {$i % 3}]] [string_key k[expr {$i / 3}] $i]
    }
    set client [loaded [rdb::dump $body]]
    foreach db {0 1 2} {
        $client call SELECT $db
        expect [$client call DBSIZE] is 1000
        expect [$client call GET k999] is [expr {2997 + $db}]
    }
}

test "Deadlines are kept, and what is past one is left out" {
    set client [loaded [rdb::dump [string cat \
        [rdb::deadline $::LATER] [string_key late] [string_key lasting] \
        \xfd[binary format i 2147483647] [string_key seconds] \
        [rdb::deadline 5] [string_key gone] [rdb::deadline -7] [rdb::key gone2 [rdb::stream 5]] \
        [rdb::key some [list 23 [rdb::listpack [list old 1 5 new 2 $::LATER]]]] \
        [rdb::key none [list 23 [rdb::listpack {old 1 5}]]]]]]
    expect [$client call KEYS *] has_items {late lasting seconds some}
    expect [$client call PEXPIRETIME late] is $::LATER
    expect [$client call TTL lasting] is -1
    expect [$client call EXPIRETIME seconds] is 2147483647
    expect [$client call HGETALL some] is {new 2}
    expect [$client info db0] matches "keys=4,expires=2,*subexpiry=1"
    expect [$client info rdb_last_load_keys_expired] is 3
}

test "A key keeps its idle time or its frequency" {
    set dump [rdb::dump \xf8[rdb::length 5000][string_key idle]\xf9\x64[string_key hot][string_key new]]
    set client [loaded $dump]
    expect [$client call OBJECT IDLETIME idle] between 5000 5200
    expect [$client call OBJECT IDLETIME new] < 200
    set client [loaded $dump --maxmemory-policy allkeys-lfu --lfu-decay-time 0]
    expect [$client call OBJECT FREQ hot] is 100
    expect [$client call OBJECT FREQ new] is 5
}

test "Hints are passed over, and false ones cost no memory" {
    set hints [rdb::aux unheard-of 1]\xf4[rdb::lengths 7 1 0]
    foreach db {1 0} { append hints [rdb::select $db] \xfb[rdb::lengths [expr {1 << 50}] 0] }
    set client [loaded [rdb::dump $hints[string_key k [string repeat x $::MIB]]]]
    expect [$client call STRLEN k] is $::MIB
    expect [$client info used_memory_dataset] < [expr {3 * $::MIB / 2}]
}

test "Empty collections and optional metadata are left out, and the log says so" {
    set body [rdb::key empty {2 \x00}]\xf3\x01\x01abc\x02\x07\x00[string_key k]
    set server [new_server {*}[dump_settings [rdb::dump $body] {}]]
    expect [[$server connect] call KEYS *] is k
    expect [$server log] contains "Left out 1 keys that held empty collections"
    expect [$server log] contains "Left out 1 pieces of key metadata"
}

test "Values that span the reader's buffers arrive whole" {
    set items [lmap name [names i 40] {string cat $name [string repeat x 99999]}]
    set members [names member 50000]
    set client [loaded [rdb::dump [string cat \
        [rdb::key list [list 1 [rdb::length 40][rdb::texts {*}$items]]] \
        [rdb::key hash [list 4 [rdb::length 20][rdb::texts {*}$items]]] \
        [rdb::key set [list 2 [rdb::length 50000][rdb::texts {*}$members]]] \
        [string_key [lindex $items 0] [join $items]]]]]
    expect [expr {[$client call LRANGE list 0 -1] eq $items}] is 1
    expect [expr {[$client call HMGET hash {*}[dict keys $items]] eq [dict values $items]}] is 1
    expect [expr {[lsort [$client call SMEMBERS set]] eq [lsort $members]}] is 1
    expect [expr {[$client call GET [lindex $items 0]] eq [join $items]}] is 1
}

test "The checksum is verified" {
    set dump [checksummed [rdb::dump [string_key k value]]]
    expect [[loaded $dump] call GET k] is value
    expect [load_error [string map {value vblue} $dump]] contains "the checksum is wrong"
}

test "A newer version is read only if rdb-version-check is relaxed" {
    foreach version {15 81} {
        set dump [rdb::dump [string_key k] $version]
        expect [load_error $dump] contains "newer than Shrike knows"
        expect [[loaded $dump --rdb-version-check relaxed] call GET k] is v
    }
}

set JSON_ID [rdb::length 0x45e25238df912c03]
foreach {name bytes message} [list \
    "another kind of file" "REDIS, they said" "this is not an RDB file" \
    "a missing end" [string range [rdb::dump [string_key k]] 0 end-9] \
        "ends too soon, at offset 14" \
    "a cut in a value" REDIS0009\x00\x01k\x05ab "ends too soon, at offset 13, in the key k" \
    "a repeated key" [rdb::dump [string_key k][string_key j][string_key k]] \
        "a key is repeated, at offset 19, in the key k" \
    "a repeated member" [rdb::dump [rdb::key "a\nb" [list 2 \x02[rdb::texts m m]]]] \
        "a member is repeated, at offset 19, in the key \"a" \
    "a database too many" [rdb::dump [rdb::select 16]] \
        "database 16, but the setting 'databases' is 16" \
    "an array" [rdb::dump [rdb::key k {28 \x00}]] \
        "lacks the array type, at offset 12, in the key k" \
    "a module's value" [rdb::dump [rdb::key doc [list 7 $JSON_ID\x00]]] \
        "module type ReJSON-RL, at offset 23, in the key doc" \
    "a module's global data" [rdb::dump \xf7$JSON_ID\x02\x02\x00] \
        "data of the module type ReJSON-RL" \
    "metadata that is needed" [rdb::dump \xf3\x01\x00\x83\x10\x00\x00[string_key k]] \
        "metadata class ABCD, at offset 19, in the key k" \
    "functions" [rdb::dump \xf5[rdb::text "#!lua name=x"]] "a library cannot be loaded: Invalid library metadata" \
    "an import of slots" [rdb::dump \xf3[rdb::text job]\x00 80] "an import of cluster slots" \
    "a type of the other dialect" [rdb::dump [rdb::key k [rdb::stream 4]] 80] \
        "the type 26 is unknown" \
] {
    test "The start stops at $name" [list apply {{bytes message} {
        expect [load_error $bytes] contains $message
    }} $bytes $message]
}
