# RESTORE, and through it every layout of a value.

source [project_file tests/harness/rdb.tcl]
source [project_file tests/harness/load.tcl]

set PLUM [rdb::sealed \x00[rdb::text plum]\x09\x00]
set UNTRUSTED "ERR DUMP payload version or checksum are wrong"
set DAMAGED "ERR Bad data format"

proc restore {value {version 14}} { call RESTORE k 0 [rdb::payload $value $version] REPLACE }

proc contents {key} {
    switch [call TYPE $key] {
        list { call LRANGE $key 0 -1 }
        set { lsort [call SMEMBERS $key] }
        hash { lsort -stride 2 [call HGETALL $key] }
        zset { call ZRANGE $key 0 -1 WITHSCORES }
    }
}

# ---- The command

test "RESTORE makes a key, and replaces one only if asked" {
    expect [call RESTORE k 0 $::PLUM] is OK
    expect [call GET k] is plum
    expect [call TTL k] is -1
    call RPUSH taken item
    call EXPIRE taken 1000
    expect [refusal RESTORE taken 0 $::PLUM] is "BUSYKEY Target key name already exists."
    expect [refusal RESTORE taken 0 junk-of-some-length REPLACE] is $::UNTRUSTED
    expect [call TYPE taken] is list
    expect [call RESTORE taken 0 $::PLUM replace] is OK
    expect [call GET taken] is plum
    expect [call TTL taken] is -1
}

test "RESTORE takes a lifetime or a deadline, however far off" {
    call RESTORE k 6000000000000 $::PLUM
    expect [call PTTL k] between 5999999000000 6000000000000
    call RESTORE k 9223372036854775807 $::PLUM REPLACE ABSTTL
    expect [call PEXPIRETIME k] is 9223372036854775807
    call RESTORE k 0 $::PLUM REPLACE ABSTTL
    expect [call TTL k] is -1
    expect [refusal RESTORE k 9223372036854775807 $::PLUM REPLACE] \
        is "ERR invalid expire time in 'restore' command"
}

test "RESTORE with a deadline that has passed leaves no key" {
    expect [call RESTORE k 1 [rdb::payload [rdb::stream 5]] ABSTTL] is OK
    call SET old value
    expect [call RESTORE old 1 $::PLUM ABSTTL REPLACE] is OK
    expect [call DBSIZE] is 0
}

test "RESTORE refuses bad arguments" {
    expect [refusal RESTORE k -1 $::PLUM] is "ERR Invalid TTL value, must be >= 0"
    expect [refusal RESTORE k soon $::PLUM] is "ERR value is not an integer or out of range"
    expect [refusal RESTORE k 0 $::PLUM IDLETIME -1] is "ERR Invalid IDLETIME value, must be >= 0"
    foreach frequency {-1 256} {
        expect [refusal RESTORE k 0 $::PLUM FREQ $frequency] \
            is "ERR Invalid FREQ value, must be >= 0 and <= 255"
    }
    foreach options {FREQ IDLETIME NX {FREQ 1 IDLETIME 1} {IDLETIME 1 FREQ 1}} {
        expect [refusal RESTORE k 0 $::PLUM {*}$options] is "ERR syntax error"
    }
}

test "RESTORE sets the idle time or the frequency, whichever the policy uses" {
    call RESTORE k 0 $::PLUM IDLETIME 5000
    expect [call OBJECT IDLETIME k] between 5000 5200
    call RESTORE k 0 $::PLUM FREQ 100 REPLACE
    expect [call OBJECT IDLETIME k] < 200
    configure maxmemory-policy allkeys-lfu lfu-decay-time 0
    call RESTORE k 0 $::PLUM FREQ 100 REPLACE
    expect [call OBJECT FREQ k] is 100
    call RESTORE k 0 $::PLUM IDLETIME 5000 REPLACE
    expect [call OBJECT FREQ k] is 5
}

test "RESTORE is announced, and wakes a waiting client" {
    configure notify-keyspace-events Egnoc
    set listener [connect]
    $listener call PSUBSCRIBE __keyevent@0__:*
    call RESTORE k 0 $::PLUM
    restore [list 1 [rdb::counted [rdb::text item]]]
    call RESTORE k 1 $::PLUM ABSTTL REPLACE
    foreach event {new restore new restore overwritten type_changed del} {
        expect [lrange [$listener read] 2 3] is [list __keyevent@0__:$event k]
    }

    set waiter [connect]
    $waiter send BLPOP k 0
    wait_until {[info_field blocked_clients] == 1}
    restore [list 1 [rdb::counted [rdb::text item]]]
    expect [$waiter read] is {k item}
}

test "RESTORE checks the version and the checksum" {
    expect [refusal RESTORE k 0 [string replace $::PLUM 2 2 b]] is $::UNTRUSTED
    expect [refusal RESTORE k 0 short] is $::UNTRUSTED
    foreach version {15 81} {
        set payload [rdb::payload [list 0 [rdb::text new]] $version]
        configure rdb-version-check strict
        expect [refusal RESTORE k$version 0 $payload] is $::UNTRUSTED
        configure rdb-version-check relaxed
        call RESTORE k$version 0 $payload
        expect [call GET k$version] is new
    }
}

# ---- Layouts

foreach {name version value command reply} [rdb::samples] {
    test "RESTORE reads $name" [list apply {{version value command reply} {
        restore $value $version
        expect [call {*}$command] is $reply
    }} $version $value $command $reply]
}

test "RESTORE refuses a value of any layout that is cut short" {
    foreach {name version value command reply} [rdb::samples] {
        lassign $value type bytes
        for {set len [string length $bytes]} {$len > 0} {} {
            set len [expr {$len > 300 ? $len / 2 : $len - 1}]
            set cut [list $type [string range $bytes 0 $len-1]]
            expect [refusal RESTORE cut 0 [rdb::payload $cut $version]] is $::DAMAGED
        }
    }
}

test "A listpack's item may have a zero before a size of full groups" {
    set item [string repeat x 16378]
    foreach size {\x7f\xff \x00\xff\xff} {
        restore [list 20 [rdb::listpack_of 1 [rdb::listpack_data $item]$size]]
        expect [call SISMEMBER k $item] is 1
    }
}

test "A stream keeps all that its version holds" {
    foreach version {1 2 3 4 5} {
        restore [rdb::stream $version]
        set stream [call XINFO STREAM k FULL]
        set group [lindex [dict get $stream groups] 0]
        expect [dict get $stream last-generated-id] is 10-0
        expect [dict get $stream recorded-first-entry-id] is 5-1
        expect [dict get $stream max-deleted-entry-id] is [expr {$version < 2 ? "0-0" : "5-2"}]
        expect [dict get $stream entries-added] is [expr {$version < 2 ? 4 : 5}]
        expect [dict get $group last-delivered-id] is 9-0
        expect [dict get $group entries-read] is [expr {$version < 2 ? "(nil)" : 5}]
        expect [lrange [dict get $group pending] 0 1] is {{5-1 bob 3000 2} {6-0 ada 1000 1}}
        expect [lrange [lindex [dict get $group consumers] 0] 0 5] \
            is [list name ada seen-time 7000 active-time [expr {$version < 3 ? 7000 : 6000}]]
    }
    expect [lmap field {idmp-duration idmp-maxsize iids-tracked iids-added iids-duplicates} {
        dict get $stream $field
    }] is {60 9 2 12 3}
    expect [call XADD k IDMP maker m2 * a 1] is 4000000000000-7
    set claimed [lindex [call XREADGROUP GROUP workers eve CLAIM 1 STREAMS k >] 0 1]
    expect [lmap entry $claimed {lindex $entry 0}] is {9-0 7-0 6-0 5-1}
}

test "A field whose deadline has passed expires after RESTORE" {
    restore [list 23 [rdb::listpack {old 1 5 kept 2 0}]]
    wait_until {[call HLEN k] == 1}
    expect [call HGETALL k] is {kept 2}
}

test "A field's deadline beyond the year 4199 becomes that" {
    restore [list 22 [rdb::counted [rdb::texts a 1][rdb::word 9223372036854775807]]] 80
    expect [call HPEXPIRETIME k FIELDS 1 a] is [expr {(1 << 46) - 1}]
}

# Both sides of the limits on small forms, and of the size of a batch.
foreach limit {default 2000} {
    test "Collections of any size are restored whole, with $limit as their limit" \
        [list apply {limit {
        if {$limit ne "default"} {
            foreach type {hash-max-listpack set-max-listpack set-max-intset zset-max-listpack} {
                configure $type-entries $limit
            }
        }
        foreach count {1 128 129 512 513 1025 2001} {
            set names [names m $count]
            set numbers [lmap name $names {string range $name 1 end}]
            set pairs [concat {*}[lmap name $names number $numbers \
                {list $name [expr {$number % 7}]}]]
            foreach {type words add} [list 2 $names SADD 2 $numbers SADD \
                                          4 $pairs HSET 1 $names RPUSH 3 $pairs ZADD] {
                call DEL model
                call $add model {*}[expr {$add eq "ZADD" ? [lreverse $words] : $words}]
                restore [list $type [rdb::length $count][rdb::texts {*}$words]]
                expect [call OBJECT ENCODING k] is [call OBJECT ENCODING model]
                expect [contents k] is [contents model]
                if {$add eq "RPUSH"} continue
                set repeated [list {*}$words {*}[lrange $words 0 [expr {$type != 2}]]]
                set value [list $type [rdb::length [expr {$count + 1}]][rdb::texts {*}$repeated]]
                expect [refusal RESTORE other 0 [rdb::payload $value]] is $::DAMAGED
            }
        }
    }} $limit]
}

# ---- Damage

foreach {name value} [list \
    "an unknown type" {8 \x00} \
    "an array" {28 \x01\x00\x00\x03\x01x} \
    "a module's value" [list 7 [rdb::length 1]\x00] \
    "an unknown length" {0 \x82\x00\x00\x00\x00\x00\x00\x00\x00} \
    "a huge string" [list 0 [rdb::length -1]x] \
    "a huge count" [list 2 [rdb::length [expr {1 << 60}]][rdb::texts {*}[names m 2000]]] \
    "a huge compressed string" [list 0 \xc3[rdb::lengths 2 4000000000]\x00a] \
    "a compressed string that is too short" [list 0 \xc3[rdb::lengths 2 2]\x00a] \
    "a compressed string that looks back too far" [list 0 \xc3[rdb::lengths 4 4]\x00a\x20\x09] \
    "an empty list" {1 \x00} \
    "a list of empty nodes" [list 18 [rdb::counted \x02[rdb::listpack {}]]] \
    "a node of an unknown kind" [list 18 [rdb::counted \x03[rdb::listpack a]]] \
    "an empty set" [list 11 [rdb::intset 2 {}]] \
    "an intset out of order" [list 11 [rdb::intset 2 {2 1}]] \
    "an intset with a repeat" [list 11 [rdb::intset 2 {1 1}]] \
    "an intset of an odd width" [list 11 [rdb::text [binary format iic 1 1 7]]] \
    "a listpack with too high a count" [list 20 [rdb::listpack {a b} 3]] \
    "a listpack with too low a count" [list 20 [rdb::listpack {a b} 1]] \
    "a listpack with a wrong item size" [list 20 [rdb::listpack_of 1 \x81a\x03]] \
    "a listpack with an unknown encoding" [list 20 [rdb::listpack_of 1 \xf5\x01]] \
    "a ziplist with too high a count" [list 10 [rdb::ziplist {a b} 3]] \
    "a zipmap with too low a count" [list 9 [rdb::zipmap {a 1 b 2} 1]] \
    "a field without a value" [list 16 [rdb::listpack {a 1 b}]] \
    "a field that is repeated as a number" \
        [list 16 [rdb::listpack_of 4 \x07\x01\x01\x01\x817\x02\x01\x01]] \
    "a field with a negative deadline" [list 23 [rdb::listpack {a 1 -5}]] \
    "a field whose deadline overflows" [list 24 [rdb::word 5]\x01[rdb::length -1][rdb::texts a 1]] \
    "a binary NaN" [list 5 \x01[rdb::text a][rdb::word 0x7ff8000000000000]] \
    "a marked NaN" [list 3 \x01[rdb::text a]\xfd] \
    "a packed NaN" [list 17 [rdb::listpack {a nan}]] \
    "a stream of the wrong length" [rdb::stream 5 [list length \x05]] \
    "a stream past its last id" [rdb::stream 5 [list last_id [rdb::id 8-0]]] \
    "a stream with too few entries added" [rdb::stream 5 [list history [rdb::lengths 5 1 0 0 3]]] \
    "a stream out of order" [rdb::stream 5 [list nodes \
        [rdb::counted [rdb::node {7-0 {a 1}} {9-0 {a 1}}] [rdb::node {5-1 {a 1}} {6-0 {a 1}}]]]] \
    "pending entries without a consumer" [rdb::stream 5 [list consumers \x00]] \
    "a consumer's entry that is not pending" [rdb::stream 5 [list pending \x00]] \
    "an entry with two consumers" [rdb::stream 1 [list consumers \
        [rdb::counted [rdb::consumer a 0 {5-1 6-0}] [rdb::consumer b 0 6-0]]]] \
    "a repeated consumer" [rdb::stream 1 [list consumers \
        [rdb::counted [rdb::consumer a 0 5-1] [rdb::consumer a 0 6-0]]]] \
    "a repeated group" [rdb::stream 1 [list group_count \x02[rdb::text workers][rdb::lengths 0 0 0 0]]] \
    "an entry released twice" [rdb::stream 5 [list released [rdb::raw_ids {9-0 7-0 9-0}]]] \
    "a released entry with a consumer" [rdb::stream 5 \
        [list released [rdb::raw_ids {9-0 7-0 6-0}]]] \
    "a producer's repeated message" [rdb::stream 5 [list producers [rdb::producers 60 9 m m]]] \
    "producers with no duration" [rdb::stream 5 [list producers [rdb::producers 0 9 m]]] \
] {
    test "RESTORE refuses $name" [list apply {value {
        expect [refusal RESTORE k 0 [rdb::payload $value]] is $::DAMAGED
        expect [call EXISTS k] is 0
    }} $value]
}

test "RESTORE refuses a stream that would repeat long names without bound" {
    set name [string repeat n 20000]
    set node [rdb::node {*}[lmap ms [lrange [names "" 1001] 1 end] {list $ms-0 [list $name 1]}]]
    set value [list 15 \x01$node[rdb::length 1000][rdb::id 2000-0]\x00]
    expect [refusal RESTORE k 0 [rdb::payload $value]] is $::DAMAGED
}

test "A stream's node may be larger than a block, and mix its entries' names and sizes" {
    set entries [lmap ms [lrange [names "" 2001] 1 end] {
        if {$ms % 700 == 0} {
            list $ms-0 [list a [string repeat x 17000]]
        } else {
            list $ms-[expr {$ms % 3}] [expr {$ms % 7 ? [list a v$ms] : [list b $ms c ""]}]
        }
    }]
    call RESTORE k 0 [rdb::payload \
        [list 15 \x01[rdb::node {*}$entries][rdb::length 2000][rdb::id 2000-2]\x00]]
    lappend entries [list [call XADD k 3000-0 a last] {a last}]
    expect [call XRANGE k - +] is $entries
    expect [call XREVRANGE k + -] is [lreverse $entries]
    expect [call XRANGE k 1401-0 1401-0] is [lrange $entries 1400 1400]
}

test "A restored stream's blocks end where they did, whatever the limits have become" {
    configure stream-node-max-entries 3
    client pipeline [lmap ms {1 2 3 4 5 6 7} {list XADD k $ms-0 a 1}]
    configure stream-node-max-entries 100
    call RESTORE copy 0 [call DUMP k]
    expect [call XTRIM copy MAXLEN ~ 3] is 3
}

test "A restored stream's count of entries added cannot wrap around" {
    call RESTORE k 0 [rdb::payload [rdb::stream 5 [list history [rdb::lengths 5 1 0 0 -1]]]]
    call XADD k * a 1
    expect [call RESTORE copy 0 [call DUMP k]] is OK
}

test "Redis's own types mean nothing in Valkey's payloads" {
    expect [refusal RESTORE k 0 [rdb::payload [rdb::stream 5] 80]] is $::DAMAGED
}

test "A key's metadata is left out only if its module allows that" {
    set value [rdb::payload [list 0 [rdb::text v]]]
    set data \x02\x07\x05[rdb::text note]\x04[rdb::word 0]\x03abcd\x00
    expect [refusal RESTORE k 0 \xf3\x01\x00abc$data$value] is $::DAMAGED
    call RESTORE k 0 \xf3\x01\x01abc$data$value
    expect [call GET k] is v
}
