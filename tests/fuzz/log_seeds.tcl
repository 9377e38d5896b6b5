# Each kind of entry, a preamble, and a hole on either side of a sync.

source [file join [file dirname [info script]] seeds.tcl]

set incr "*2\r\n\$4\r\nINCR\r\n\$1\r\nn\r\n"
set synced "#B:15:d8983825:0:0:659dc074\r\n$incr"
set unsynced "#B:15:d8983825:0:ffff:231fc346\r\n$incr"

seed "*1\r\n\$5\r\nMULTI\r\n$incr#TS:1700000000\r\n*1\r\n\$4\r\nEXEC\r\n$synced"
seed [rdb::dump [rdb::key k [list 0 [rdb::text v]]]]$incr
foreach after [list $synced $unsynced $unsynced$incr] {
    seed $synced[string repeat \0 600]$after
}
