# Builds RDB files and DUMP payloads byte by byte, in layouts that Shrike itself never writes too.
# A value is a type's number and its bytes, as a list of two.

namespace eval rdb {}

# ---- The frame

proc rdb::byte {number} { binary format c $number }
proc rdb::word {number} { binary format w $number }

proc rdb::length {number} {
    if {$number < 0 || $number >= 1 << 32} { return [binary format cW 0x81 $number] }
    if {$number >= 1 << 14} { return [binary format cI 0x80 $number] }
    if {$number >= 1 << 6} { return [binary format S [expr {0x4000 | $number}]] }
    byte $number
}

proc rdb::lengths {args} { join [lmap number $args {length $number}] "" }
proc rdb::text {bytes} { return [length [string length $bytes]]$bytes }
proc rdb::texts {args} { join [lmap bytes $args {text $bytes}] "" }

# A count, and then so many pieces.
proc rdb::counted {args} { return [length [llength $args]][join $args ""] }

proc rdb::checksum {bytes} {
    binary scan $bytes cu* numbers
    set sum 0
    foreach number $numbers {
        set sum [expr {$sum ^ $number}]
        for {set bit 0} {$bit < 8} {incr bit} {
            set sum [expr {$sum >> 1 ^ ($sum & 1 ? 0x95ac9329ac4bc9b5 : 0)}]
        }
    }
    word $sum
}

proc rdb::sealed {bytes} { return $bytes[checksum $bytes] }

# With a checksum of zero, which stands for none.
proc rdb::payload {value {version 14}} {
    lassign $value type bytes
    return [byte $type]$bytes[binary format sw $version 0]
}

proc rdb::key {name value} {
    lassign $value type bytes
    return [byte $type][text $name]$bytes
}

proc rdb::dump {body {version 14}} {
    set header [format [expr {$version < 80 ? "REDIS%04d" : "VALKEY%03d"}] $version]
    return $header$body\xff[expr {$version < 5 ? "" : [word 0]}]
}

proc rdb::aux {name value} { return \xfa[texts $name $value] }
proc rdb::select {number} { return \xfe[length $number] }
proc rdb::deadline {time_ms} { return \xfc[word $time_ms] }

# ---- Blobs. Each makes the whole string, and takes numbers for numbers where it can.

proc rdb::is_number {item} {
    expr {[regexp {^(0|-?[1-9][0-9]{0,18})$} $item] && $item >= -(1 << 63) && $item < 1 << 63}
}

proc rdb::fits {number bits} { expr {$number >= -(1 << $bits - 1) && $number < 1 << $bits - 1} }

# The number in the fewest bytes that one of these tags allows.
proc rdb::tagged {number tags} {
    foreach {width tag} $tags {
        if {[fits $number [expr {8 * $width}]]} {
            return [byte $tag][string range [word $number] 0 $width-1]
        }
    }
}

proc rdb::listpack_data {item} {
    if {[is_number $item]} {
        if {$item >= 0 && $item < 128} { return [byte $item] }
        if {[fits $item 13]} { return [binary format S [expr {0xc000 | $item & 0x1fff}]] }
        return [tagged $item {2 0xf1 3 0xf2 4 0xf3 8 0xf4}]
    }
    set len [string length $item]
    if {$len < 64} { return [byte [expr {0x80 | $len}]]$item }
    if {$len < 4096} { return [binary format S [expr {0xe000 | $len}]]$item }
    return [binary format ci 0xf0 $len]$item
}

# Around items that are encoded already.
proc rdb::listpack_of {count bytes} {
    text [binary format is [expr {[string length $bytes] + 7}] $count]$bytes\xff
}

proc rdb::listpack {items {count ""}} {
    set bytes ""
    foreach item $items {
        set data [listpack_data $item]
        set low_groups ""
        for {set size [string length $data]} {$size > 127} {set size [expr {$size >> 7}]} {
            set low_groups [byte [expr {$size | 0x80}]]$low_groups
        }
        append bytes $data [byte $size] $low_groups
    }
    listpack_of [expr {$count eq "" ? [llength $items] : $count}] $bytes
}

proc rdb::zip_size {size} { expr {$size < 254 ? [byte $size] : [binary format ci 254 $size]} }

proc rdb::ziplist_data {item} {
    if {![is_number $item]} { return [text $item] }
    if {$item >= 0 && $item <= 12} { return [byte [expr {0xf1 + $item}]] }
    tagged $item {1 0xfe 2 0xc0 3 0xf0 4 0xd0 8 0xe0}
}

proc rdb::ziplist {items {count ""}} {
    lassign {} bytes entry
    foreach item $items {
        set entry [zip_size [string length $entry]][ziplist_data $item]
        append bytes $entry
    }
    set end [expr {10 + [string length $bytes]}]
    if {$count eq ""} { set count [llength $items] }
    text [binary format iis [expr {$end + 1}] \
        [expr {$end - [string length $entry]}] $count]$bytes\xff
}

# Each value is followed by two unused bytes.
proc rdb::zipmap {pairs {count ""}} {
    set bytes [byte [expr {$count eq "" ? [llength $pairs] / 2 : $count}]]
    foreach {name value} $pairs {
        append bytes [zip_size [string length $name]] $name
        append bytes [zip_size [string length $value]] \x02 $value ??
    }
    text $bytes\xff
}

proc rdb::intset {width numbers} {
    set letter [dict get {2 s 4 i 8 w} $width]
    text [binary format ii$letter* $width [llength $numbers] $numbers]
}

# ---- Streams. An id is written as in 5-1.

proc rdb::id {id} { lengths {*}[split $id -] }
proc rdb::raw_id {id} { binary format W2 [split $id -] }
proc rdb::raw_ids {ids} { counted {*}[lmap id $ids {raw_id $id}] }

# The first entry gives the node its base and its names. An entry is an id and its fields, and then
# anything more if it is deleted.
proc rdb::node {args} {
    lassign [lindex $args 0] base shared
    lassign [split $base -] base_ms base_seq
    lassign {0 {}} deleted items
    foreach entry $args {
        lassign $entry id fields
        lassign [split $id -] ms seq
        set is_deleted [expr {[llength $entry] > 2}]
        incr deleted $is_deleted
        set is_same [expr {[dict keys $fields] eq [dict keys $shared]}]
        set own [list [expr {$is_deleted + 2 * $is_same}] [expr {$ms - $base_ms}] \
                     [expr {$seq - $base_seq}]]
        if {$is_same} {
            lappend own {*}[dict values $fields]
        } else {
            lappend own [dict size $fields] {*}$fields
        }
        lappend items {*}$own [llength $own]
    }
    set head [list [expr {[llength $args] - $deleted}] $deleted [dict size $shared]]
    return [text [raw_id $base]][listpack [concat $head [dict keys $shared] 0 $items]]
}

proc rdb::pending {id delivered_ms deliveries} {
    return [raw_id $id][word $delivered_ms][length $deliveries]
}

# `times` has the time that it was seen, and from version 3 on, that it was active.
proc rdb::consumer {name times ids} { return [text $name][binary format w* $times][raw_ids $ids] }

# ---- Samples

# A stream of that version, with all that the version can hold. `changes` replaces some parts.
proc rdb::stream {version {changes {}}} {
    set times [expr {$version >= 3 ? "7000 6000" : 7000}]
    set claims [list [pending 5-1 3000 2] [pending 6-0 1000 1]]
    if {$version >= 5} { lappend claims [pending 7-0 0 4] [pending 9-0 0 3] }
    set parts [dict create \
        nodes [counted [node {5-1 {a 1 b x}} {5-2 {a 2 b y} deleted} {6-0 {c 3}}] \
                       [node {7-0 {d 4}} {9-0 {d -5000}}]] \
        length [length 4] \
        last_id [id 10-0] \
        history [expr {$version < 2 ? "" : "[id 5-1][id 5-2][length 5]"}] \
        group_count [length 1] \
        group [text workers][id 9-0][expr {$version < 2 ? "" : [length 5]}] \
        pending [counted {*}$claims] \
        consumers [counted [consumer ada $times 6-0] [consumer bob $times 5-1]] \
        released [expr {$version < 5 ? "" : [raw_ids {9-0 7-0}]}] \
        producers [expr {$version < 4 ? "" : [producers 60 9 m1 m2]}]]
    list [lindex {- 15 19 21 26 27} $version] [join [dict values [dict merge $parts $changes]] ""]
}

# One producer, whose messages became an entry so late that they are still remembered.
proc rdb::producers {duration_s most args} {
    set messages [counted {*}[lmap name $args {string cat [text $name] [id 4000000000000-7]}]]
    return [lengths $duration_s $most][counted [text maker]$messages][lengths 12 3]
}

# Every layout. For each: a name, a version that has it, the value, a command that reads it from
# the key k, and the reply.
proc rdb::samples {} {
    set numbers {0 12 13 127 128 -1 -128 4095 4096 -4096 -4097 32767 32768 -8388608 8388608
                 2147483647 2147483648 -9223372036854775808 9223372036854775807}
    set items [list {*}$numbers "" 007 {*}[lmap len {63 64 253 254 4095 4096 16384} {
        string repeat x $len
    }]]
    set list {LRANGE k 0 -1}
    set set {SORT k ALPHA}
    set zset {ZRANGE k 0 -1 WITHSCORES}
    set scores {low -inf 7 -3 a 1.5 b 1.5 high inf}
    set binary_scores [lmap {name score} {b 1.5 high Inf 7 -3 a 1.5 low -Inf} {
        string cat [text $name] [binary format q $score]
    }]
    set hash {HMGET k a 7 long}
    set long [string repeat y 300]
    set fields [list a 1 7 "" long $long]
    set values [dict values $fields]
    set timed {HPEXPIRETIME k FIELDS 3 a b c}
    set later 4000000000000
    set deadlines [list $later -1 [expr {$later + 500}]]
    set triples [listpack [list a 1 $later c 3 [expr {$later + 500}] b 2 0]]

    set samples [list \
        "a string" 1 [list 0 [text $long]] {GET k} $long \
        "a string of 8 bits" 1 [list 0 \xc0\x80] {GET k} -128 \
        "a string of 16 bits" 1 [list 0 \xc1\x00\x80] {GET k} -32768 \
        "a string of 32 bits" 1 [list 0 \xc2\xff\xff\xff\x7f] {GET k} 2147483647 \
        "a string with a wide length" 8 [list 0 [binary format cW 0x81 2]ab] {GET k} ab \
        "a compressed string" 1 [list 0 \xc3[lengths 6 12]\x01ab\xe0\x01\x01] {GET k} abababababab \
        "a plain list" 1 [list 1 [length [llength $items]][texts {*}$items]] $list $items \
        "a list in a ziplist" 2 [list 10 [ziplist $items]] $list $items \
        "a list in an uncounted ziplist" 6 [list 10 [ziplist {a 1} 65535]] $list {a 1} \
        "a list of ziplists" 7 [list 14 [counted [ziplist {a b}] [ziplist {}] [ziplist 3]]] \
            $list {a b 3} \
        "a list of listpacks" 10 [list 18 [counted \x02[listpack $items] \x01[text z]]] \
            $list [list {*}$items z] \
        "a list in an uncounted listpack" 10 [list 18 [counted \x02[listpack {a 1} 65535]]] \
            $list {a 1} \
        "a plain set" 1 [list 2 [counted [text b] \xc0\x07 [text a]]] $set {7 a b} \
        "a plain set of integers" 1 [list 2 \x03[texts 9 -4 70000]] {SMEMBERS k} {-4 9 70000} \
        "an intset of 2 bytes" 2 [list 11 [intset 2 {-32768 5}]] {SMEMBERS k} {-32768 5} \
        "an intset of 4 bytes" 2 [list 11 [intset 4 {-5 32768}]] {SMEMBERS k} {-5 32768} \
        "an intset of 8 bytes" 2 [list 11 [intset 8 [list 1 $later]]] {SMEMBERS k} [list 1 $later] \
        "a set in a listpack" 11 [list 20 [listpack {9 3 5}]] {SMEMBERS k} {9 3 5} \
        "a sorted set with text scores" 1 \
            [list 3 \x05[texts b 1.5 high]\xfe[texts 7 -3 a 15e-1 low]\xff] $zset $scores \
        "a sorted set with binary scores" 8 [list 5 [counted {*}$binary_scores]] $zset $scores \
        "a sorted set in a ziplist" 2 [list 12 [ziplist $scores]] $zset $scores \
        "a sorted set in a listpack" 10 [list 17 [listpack $scores]] $zset $scores \
        "a plain hash" 1 [list 4 \x03[texts {*}$fields]] $hash $values \
        "a hash in a zipmap" 2 [list 9 [zipmap $fields]] $hash $values \
        "a hash in an uncounted zipmap" 2 [list 9 [zipmap $fields 254]] $hash $values \
        "a hash in a ziplist" 4 [list 13 [ziplist $fields]] $hash $values \
        "a hash in a listpack" 10 [list 16 [listpack $fields]] $hash $values \
        "a draft timed hash" 12 [list 22 [counted [length $later][texts a 1] \x00[texts b 2] \
            [length [expr {$later + 500}]][texts c 3]]] $timed $deadlines \
        "a draft timed hash in a listpack" 12 [list 23 $triples] $timed $deadlines \
        "a timed hash" 12 [list 24 [word $later][counted \x01[texts a 1] \x00[texts b 2] \
            [length 501][texts c 3]]] $timed $deadlines \
        "a timed hash in a listpack" 12 [list 25 [word $later]$triples] $timed $deadlines \
        "a timed hash of Valkey's" 80 [list 22 [counted [texts a 1][word $later] \
            [texts b 2][word -1] [texts c 3][word [expr {$later + 500}]]]] $timed $deadlines]
    foreach version {1 2 3 4 5} since {9 10 11 13 14} {
        lappend samples "a stream of version $version" $since [stream $version] {XRANGE k - +} \
            {{5-1 {a 1 b x}} {6-0 {c 3}} {7-0 {d 4}} {9-0 {d -5000}}}
    }
    return $samples
}
