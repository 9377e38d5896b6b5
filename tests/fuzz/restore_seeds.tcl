# A payload of every layout.

source [file join [file dirname [info script]] seeds.tcl]

foreach {name version value command reply} [rdb::samples] { seed [rdb::payload $value $version] }
foreach {type blob} {10 ziplist 20 listpack} {
    seed [rdb::payload [list $type [rdb::$blob {a 1 -200 70000 9000000 5000000000}]]]
}
seed \xf3\x01\x01abc\x02\x07\x05\x01x\x00[rdb::payload {0 \x01v}]
