# Values of modules' types, as commands see them.

source [project_file tests/harness/module.tcl]
source [project_file tests/harness/load.tcl]
source [project_file tests/harness/rdb.tcl]

# The calls of the type's methods that a command causes.
proc diary_of {client args} {
    $client call SHELF.DIARY
    $client call {*}$args
    $client call SHELF.DIARY
}

proc resealed {payload} { rdb::sealed [string range $payload 0 end-8] }

test "a module's value is a key like any other, of a type of its own" {
    start_with_modules shelf
    $client call SHELF.SET books a b
    $client call SET text x
    expect [$client call TYPE books] is shelf_ty1
    expect [$client call SCAN 0 TYPE shelf_ty1] is {0 books}
    expect [$client call OBJECT ENCODING books] is raw
    expect [$client call DEBUG OBJECT books] contains "encoding:raw serializedlength:"
    foreach command {{GET books} {LPUSH books a} {APPEND books a} {SORT books} {SHELF.ADD text a}} {
        expect [$client refusal {*}$command] matches "WRONGTYPE *"
    }
    $client call EXPIRE books 1000
    $client call SHELF.ADD books c
    expect [$client call SHELF.GET books] is {a b c}
    expect [$client call SHELF.GET text] is (nil)
    expect [$client call SHELF.REPLACE books 1 x] is (nil)
    expect [$client call SHELF.REPLACE text 2 x] is (nil)
    expect [$client call SHELF.REPLACE books 2 x] is {a b c}
    expect [$client call TTL books] > 0
    $client call SHELF.SET books y
    expect [$client call TTL books] is -1
    expect [$client call SHELF.COUNT] is 1
}

test "a type is made only while loading, and keeps its module loaded" {
    start_with_modules shelf
    expect [$client call SHELF.LATE] is 0
    expect [$client refusal MODULE UNLOAD shelf] \
        is "ERR Error unloading module: the module exports one or more module-side\
            data types, can't unload"
}

test "a failed load takes its types and their values back" {
    shrike_only
    start_with_modules {}
    $client refusal MODULE LOAD [module_path shelf] fail
    expect [$client call DBSIZE] is 0
    expect [$client call MODULE LOAD [module_path shelf]] is OK
}

test "a value is unlinked and freed within the command that removes it" {
    start_with_modules shelf
    $client call SELECT 3
    $client call SADD members a
    foreach command {{DEL k} {UNLINK k} {SHELF.UNLINK k} {SET k v} {SHELF.SET k} {PEXPIREAT k 1}
                     {SUNIONSTORE k members} {COPY members k REPLACE} {RENAME members k}} {
        $client call DEL k
        $client call SHELF.SET k a b
        expect "$command: [diary_of $client {*}$command]" is "$command: unlink2:k:3 free::2"
    }
}

test "UNLINK frees a value of much effort on another thread" {
    foreach manner {new old} {
        start_with_modules [list "shelf $manner"]
        foreach {command count aside} {
            DEL 65 0  UNLINK 64 0  UNLINK 65 1  UNLINK 0 1  SHELF.UNLINK 65 1
        } {
            $client call SHELF.SET k {*}[lrepeat $count x]
            $client call $command k
            wait_until {[$client call SHELF.COUNT] == 0}
            expect [string match *aside* [$client call SHELF.DIARY]] is $aside
        }
        wait_until {[$client info lazyfreed_objects] == 3}
    }
}

test "a flush frees values at once, or with ASYNC soon, and unlinks none" {
    start_with_modules shelf
    $client call DEBUG POPULATE 20000
    foreach key [names k 20] { $client call SHELF.SET $key }
    expect [lindex [$client pipeline {MULTI FLUSHALL SHELF.COUNT EXEC}] end] is {OK 0}
    $client call SHELF.SET k a
    $client call FLUSHDB ASYNC
    wait_until {[$client call SHELF.COUNT] == 0}
    expect [$client call SHELF.DIARY] lacks unlink
}

test "values expire, and are evicted for the memory that their module has allocated" {
    start_with_modules shelf --maxmemory 20mb --maxmemory-policy allkeys-random
    $client call SHELF.SET k a
    $client call PEXPIRE k 1
    wait_until {[$client call SHELF.COUNT] == 0}
    expect [$client call SHELF.DIARY] is "unlink2:k:0 free::1"
    foreach key [names k 40] { $client call SHELF.BALLAST $key $MIB }
    expect [$client call DBSIZE] between 10 21
    expect [$client call SHELF.COUNT] is [$client call DBSIZE]
    $client call CONFIG SET maxmemory-policy noeviction maxmemory 5mb
    expect [$client refusal SET k v] matches "OOM *"
}

test "RENAME, MOVE and SWAPDB carry the value itself" {
    start_with_modules shelf
    $client call SHELF.SET a x
    expect [diary_of $client RENAME a b] is unlink2:a:0
    expect [diary_of $client MOVE b 1] is unlink2:b:0
    expect [diary_of $client SWAPDB 0 1] is ""
    expect [$client call SHELF.GET b] is x
    expect [diary_of $client FLUSHDB] matches free*::1
}

test "COPY asks the module, which may refuse" {
    start_with_modules shelf
    $client call SHELF.SET a x
    $client call EXPIRE a 1000
    expect [diary_of $client COPY a b DB 2] is "from2:a:0 to2:b:2"
    $client call SHELF.ADD a y
    $client call SELECT 2
    expect [$client call SHELF.GET b] is x
    expect [$client call TTL b] > 0
    $client call SHELF.SET one unique
    $client call SHELF.SETPLAIN plain x
    expect [$client refusal COPY one b REPLACE] is "ERR module key failed to copy"
    expect [$client refusal COPY plain b REPLACE] is "ERR not supported for this module key"
    expect [$client call COPY plain b] is 0
    expect [$client call SHELF.GET b] is x
}

test "MEMORY USAGE adds what the module says" {
    start_with_modules shelf
    $client call SHELF.SET k a b
    expect [$client call MEMORY USAGE k] between 2000001 2000200
    expect [$client call SHELF.DIARY] is usage2:k:5
    expect [diary_of $client MEMORY USAGE k SAMPLES 9] is usage2:k:9
    expect [diary_of $client MEMORY USAGE k SAMPLES 0] is usage2:k:9223372036854775807
}

test "a module of an older version has only that version's methods called" {
    start_with_modules {{shelf old}}
    $client call SHELF.SET a x
    expect [diary_of $client COPY a b] is "from:a:0 to:b:0"
    expect [$client call MEMORY USAGE b] > 1000000
    expect [diary_of $client DEL b] is "unlink:b:0 free::1"
}

test "digests are Redis's" {
    start_with_modules shelf
    $client call SELECT 1
    $client call SHELF.SET k a b
    $client call SHELF.SETPLAIN plain a
    expect [$client call DEBUG DIGEST-VALUE k plain] \
        is {abf088818619b850c6c60f68e551aaebfdaafe1b 865b1024b47cf7b38672487172782cb7502865bb}
    expect [$client call SHELF.DIARY] is digest:k:1
    expect [$client call DEBUG DIGEST] is 94669990b9395393fa8f7bd535d47e093e8d2bbc
}

test "DUMP gives Redis's bytes, and RESTORE and MIGRATE take them" {
    start_with_modules shelf
    $client call SELECT 1
    $client call SHELF.SET k a 12 ""
    $client call CONFIG SET rdbcompression no
    set samples 0281fffffffffffffffb030000c03f04000000000000f0ff0516
    append samples [binary encode hex 0xa.aaaaaaaaaaaaaabp-5]
    if {$::tcl_platform(machine) eq "x86_64"} {
        expect [binary encode hex [string range [$client call DUMP k] 0 end-10]] \
            is 0781b217a57ffb72d403${samples}05c1d204020305016105c00c050000
    }
    $client call CONFIG SET rdbcompression yes
    $client call SHELF.ADD k [string repeat long 100]
    $client call SHELF.DIARY
    $client call RESTORE twin 0 [$client call DUMP k]
    expect [$client call SHELF.DIARY] matches "save:k:1 *load:twin:1"
    expect [$client call SHELF.GET twin] is [$client call SHELF.GET k]

    set target [module_server shelf]
    $client call MIGRATE 127.0.0.1 [$target port] k 0 10000
    expect [[$target connect] call SHELF.GET k] is [$client call SHELF.GET twin]
    expect [$client call SHELF.COUNT] is 1
}

test "RESTORE refuses a value that is cut, or that its module refuses or lacks" {
    start_with_modules shelf
    $client call SHELF.SET k a b
    set payload [$client call DUMP k]
    set footer [string range $payload end-9 end]
    set damaged [list [string replace $payload 9 9 \x04] [string replace $payload 4 4 x] \
                      [string replace $payload end-10 end-10 \x02\x01\x00]]
    for {set len 1} {$len < [string length $payload] - 13} {incr len} {
        lappend damaged [string range $payload 0 $len-1]$footer
    }
    foreach bytes $damaged {
        expect [$client refusal RESTORE bad 0 [resealed $bytes]] is "ERR Bad data format"
    }
    expect [$client call SHELF.COUNT] is 1
    expect [$server log] contains "<shelf> encoding 4 is too new"
}

test "a read that fails never returns to a module that does not handle errors" {
    shrike_only
    start_with_modules {{shelf careless}}
    $client call SHELF.SET k a
    set payload [resealed [string replace [$client call DUMP k] 10 10 \x05]]
    $client call SHELF.DIARY
    expect [$client refusal RESTORE bad 0 $payload] is "ERR Bad data format"
    expect [$client call SHELF.UNPACK junk] is (nil)
    expect [$client call SHELF.DIARY] is "load:bad:0 load::-1"
}

test "a value goes to a string and back" {
    start_with_modules shelf
    set items [list a [string repeat long 100]]
    $client call SHELF.SET k {*}$items
    set packed [$client call SHELF.PACK k]
    expect [$client call SHELF.DIARY] is save::-1
    expect [$client call DUMP k] contains $packed
    expect [$client call SHELF.UNPACK $packed] is $items
    expect [$client call SHELF.UNPACK $packed 3] is $items
    expect [$client call SHELF.UNPACK $packed 4] is (nil)
    expect [$client call SHELF.UNPACK [string range $packed 0 end-1]] is (nil)
}

test "a value whose type cannot save is left out of snapshots" {
    shrike_only
    start_with_modules shelf
    $client call SHELF.SETMUTE mute a
    $client call SHELF.SET k a
    expect [$client refusal DUMP mute] is "ERR This key's module has no way to save it"
    $client call DEBUG RELOAD
    expect [$client call KEYS *] is k
    expect [$server log] contains "shelfmute cannot be saved"
}
