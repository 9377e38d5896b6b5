# A few inputs for each format of packing_fuzz.c.

source [file join [file dirname [info script]] seeds.tcl]

proc example {format args} {seed [binary format c $format][join $args \xff\xff]}

example 0 {^(%a+)=(%d*)$} key=12 {%2 %1 %0 %%}
example 0 {%f[%w]()[^%s,a-c]-(.)%2} {ab, deed x} {%1}
example 0 {%b()%.?[]%-]+} {f(a(b)).]-} x

example 1 {>!4 b h i3 I8 x f d} [string repeat \x01\x80\x00 16] 2
example 1 {<B c0 s c3 T} \x02abtext\0xyz\1\0\0\0\0\0\0\0 text

example 2 \x93\x01\xa2ab\x82\xa1k\xc0\x02\xcb\x40\x09\x21\xfb\x54\x44\x2d\x18\xc3
example 2 \xdc\0\x02\xd3\x80\0\0\0\0\0\0\0\xde\0\x01\x90\xd9\x01x\xca\x3f\xc0\0\0

foreach marks_arrays {"" yes} {
    example 3 {{"a":[1,-2.5e3,[ ],{}],"b\"[]":null,"c":"\u00e9\ud83d\ude00\n"}} $marks_arrays
    example 3 {[[[]],true,false,0x10,"\\"]} $marks_arrays
}
