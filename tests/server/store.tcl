# How keys are held: the forms of a record, and giving memory back.

source [project_file tests/harness/load.tcl]

# Bytes that show a shift or a mix-up.
proc text {seed size} {
    set unit "$seed\0\xff/$size."
    string range [string repeat $unit [expr {$size / [string length $unit] + 1}]] 0 $size-1
}

# On both sides of each size at which a record changes its form.
set key_sizes {0 1 62 63 64 4095 4096 4097 65535 65536}
set value_sizes {0 1 126 127 128 1023 1024 1025 8190 8191 8192 21504 21505 65536}

test "keys and values of every form are kept, with and without a deadline" {
    foreach key_size $key_sizes {
        set key [text k $key_size]
        foreach size $value_sizes {
            set value [text v $size]
            expect [client pipeline [list \
                [list SET $key $value] [list GET $key] [list EXPIRE $key 1000] [list GET $key] \
                [list PERSIST $key] [list GETDEL $key]]] is [list OK $value 1 $value 1 $value]
        }
    }
    expect [info_field used_memory_dataset] is 0
}

test "a value of any form may replace one of any other" {
    foreach key [list k [text k 64] [text k 4097]] {
        foreach old $value_sizes {
            foreach new $value_sizes {
                foreach {options deadline} {{} -1 KEEPTTL 9000000000} {
                    set value [text new $new]
                    expect [client pipeline [list \
                        [list SET $key [text old $old] EXAT 9000000000] \
                        [list SET $key $value {*}$options] [list GET $key] [list EXPIRETIME $key] \
                    ]] is [list OK OK $value $deadline]
                }
            }
        }
        call DEL $key
    }
    expect [info_field used_memory_dataset] is 0
}

test "APPEND and SETRANGE carry a value through every form" {
    foreach key [list k [text k 4097]] {
        call MSETEX 2 $key "" padded "" EXAT 9000000000
        set value ""
        foreach size [lrange $value_sizes 1 end] {
            set piece [text a [expr {$size - [string length $value]}]]
            expect [call APPEND $key $piece] is $size
            expect [call GET $key] is [append value $piece]
            call SETRANGE padded [expr {$size - 1}] "\0"
            expect [call BITCOUNT padded] is 0
        }
        expect [call EXPIRETIME $key] is 9000000000
    }
}

test "a value that shrank in place shows none of its old bytes when it grows" {
    foreach size {100 5000 100000} {
        call SET k [string repeat \xff $size]
        call SET k [string repeat \0 [expr {$size - 2}]]
        call SETRANGE k $size \0
        expect [call BITCOUNT k] is 0
    }
}

test "RENAME and COPY carry a value between keys of every form" {
    foreach size {0 127 128 8191 8192} {
        set value [text v $size]
        call SET from $value EXAT 9000000000
        foreach key_size $key_sizes {
            set key [text k $key_size]
            call RENAME from $key
            call COPY $key from
            expect [call GETDEL $key] is $value
        }
        expect [call EXPIRETIME from] is 9000000000
        expect [call GETDEL from] is $value
    }
    expect [info_field used_memory_dataset] is 0
}

test "huge keys that differ in one byte are different keys" {
    set stem [text k [expr {2 * $MIB}]]
    set keys [list $stem ${stem}a ${stem}b a$stem]
    foreach key $keys value {1 2 3 4} { call SET $key $value }
    expect [call MGET {*}$keys ${stem}c] is {1 2 3 4 (nil)}
    expect [call KEYS *] has_items $keys
    call PEXPIRE $stem 1
    wait_until {[call DBSIZE] == 3}
}

test "random changes leave what a model says, and then no memory" {
    expr {srand(2)}
    proc pick {items} { lindex $items [expr {int(rand() * [llength $items])}] }
    set keys [concat [names k 2000] [names [text k 61] 1000]]
    set model {}
    for {set i 0} {$i < 20000} {incr i} {
        set key [pick $keys]
        set value [text $i [expr {int(2 ** (rand() * 11))}]]
        switch [pick {set set timed append delete expire persist}] {
            set { lappend commands [list SET $key $value]; dict set model $key $value }
            timed { lappend commands [list SETEX $key 1000 $value]; dict set model $key $value }
            append { lappend commands [list APPEND $key $value]; dict append model $key $value }
            delete { lappend commands [list DEL $key]; dict unset model $key }
            expire { lappend commands [list EXPIRE $key 1000] }
            persist { lappend commands [list PERSIST $key] }
        }
    }
    client pipeline $commands
    expect [call KEYS *] has_items [dict keys $model]
    expect [call MGET {*}[dict keys $model]] is [dict values $model]
    call DEL {*}$keys
    expect [info_field used_memory_dataset] is 0
}

test "deleting most keys gives their slabs back, and the rest survive being moved" {
    set client [[new_server] connect]
    set keys [names k 100000]
    set index 0
    foreach group [groups $keys 1000] {
        set value [text $index [expr {300 + 50 * ([incr index] % 7)}]]
        fill $client $group $value EXAT 9000000000
        foreach ten [groups $group 10] {
            lappend doomed {*}[lassign $ten key]
            dict set survivors $key $value
        }
    }
    set peak [$client info mem_slabs]
    foreach group [groups $doomed 1000] { $client call DEL {*}$group }
    wait_until {[$client info mem_slabs] <= $peak / 5}
    expect [$client info active_defrag_hits] > 5000
    expect [$client call MGET {*}[dict keys $survivors]] is [dict values $survivors]

    $client pipeline [lmap key [dict keys $survivors] {list PEXPIRE $key 1}]
    wait_until {[$client info mem_slabs] == 0}
}

test "deleting large values gives their memory back" {
    set client [[new_server] connect]
    set before [$client info used_memory]
    foreach key [names k 8] { $client call SETRANGE $key [expr {4 * $MIB}] x }
    expect [$client info used_memory] > [expr {$before + 32 * $MIB}]
    $client pipeline {{DEL k0 k1} {SET k2 small} {RENAME k2 k3} {PEXPIRE k4 1} FLUSHALL}
    wait_until {[$client info used_memory] < $before + $MIB}
}
