# Rules of every kind, as the lines of a file and as the arguments of ACL SETUSER.

source [file join [file dirname [info script]] seeds.tcl]

foreach rules [list \
    [list on >secret >other <other #[string repeat a 64] ![string repeat a 64] ~* &* +@all] \
    {off nopass resetpass skip-sanitize-payload sanitize-payload reset alldbs} \
    {allkeys resetkeys ~a:* %R~b? {%W~[a-c]\*} %RW~* ~z allchannels resetchannels &news.*} \
    {allcommands -@admin +config|get -client nocommands +@read -get +json.get -@search} \
    {+select|0 -@connection +select|1 +select -select +debug|sleep +sentinel|masters} \
    {{(~a* +get &c)} clearselectors {(+@all -set %R~x)} ( ~y +select|2 ) ()}] {
    seed "# A comment\r\nuser default on\nuser someone [join $rules] # another\n"
    seed "\x00[join $rules \n]"
}
