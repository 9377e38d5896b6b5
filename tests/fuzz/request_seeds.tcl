# Requests of both forms, from a client that has authenticated and from one that has not.

source [file join [file dirname [info script]] seeds.tcl]

foreach limits {\x00 \x01 \x0f} {
    seed "$limits*3\r\n\$3\r\nSET\r\n\$0\r\n\r\n\$12\r\nhello\r\nworld\r\n*0\r\n*-1\r\n"
    seed "$limits*13\r\n[string repeat "\$1\r\na\r\n" 13]*1\r\n\$100\r\n[string repeat x 100]\r\n"
    seed "${limits}PING\n\r\nSET \"a\\x41\\n\" 'b\\'c'\r\n*1\r\n\$16385\r\n"
}
