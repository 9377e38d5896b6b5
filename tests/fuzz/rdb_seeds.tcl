# A file of every layout, and one of every opcode.

source [file join [file dirname [info script]] seeds.tcl]

foreach {name version value command reply} [rdb::samples] {
    seed [rdb::dump [rdb::key k $value] $version]
}
set value [list 0 [rdb::text v]]
seed [rdb::dump [string cat \
    [rdb::aux redis-ver 8.8.0] [rdb::aux ctime 1] [rdb::aux repl-id [string repeat a 40]] \
    [rdb::select 3] \xfb[rdb::lengths 4 2] \xf4[rdb::lengths 1 4 2] \
    [rdb::deadline 4000000000000] \xf8\x09 [rdb::key a $value] \
    \xfd[binary format i 1] \xf9\x09 [rdb::key b $value] \
    \xf3\x01\x01abc\x02\x07\x05\x01x\x00 [rdb::key c $value] \
    [rdb::select 0] [rdb::key a $value]]]
