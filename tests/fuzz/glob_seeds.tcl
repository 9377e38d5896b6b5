# Each kind of token, and parts that take each way of searching.

source [file join [file dirname [info script]] seeds.tcl]

seed "user:*:\[^a-c\]?\\*\nuser:12:dx*"
seed "*a\[\\\]z-A\xff\]*b**\[c\nxxa\]yybc"
seed "*needle*\n[string repeat hay 30]needle."
foreach width {64 130 260} {
    seed "*[string repeat a? [expr {$width / 2}]]b*\n[string repeat a [expr {$width + 9}]]b."
}
