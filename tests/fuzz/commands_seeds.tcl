# A scenario for each type, in both its forms, and for each way in which a command can be run.

source [file join [file dirname [info script]] seeds.tcl]

set call {'return redis.pcall(unpack(ARGV)) -- a command'}

foreach scenario [list {
    SET string 1 PX 50
    APPEND string2 v*9000
    SETBIT bitmap 70000 1
    BITOP XOR bitmap2 bitmap string2
    @wait 60
    INCRBYFLOAT string 1.5
} {
    RPUSH list 0..140
    LINSERT list BEFORE 70 n*300
    LMOVE list list2 LEFT RIGHT
    SORT list ALPHA STORE list2
} {
    SADD set 0..6
    SADD set2 a b 1
    SUNIONSTORE set set set2
    SPOP set 3
} {
    HSET hash a 1 b 2 c 3 d 4
    HPEXPIRE hash 50 FIELDS 2 a b
    HSETEX hash2 EX 1 FIELDS 1 a 1
    @wait 60
    HINCRBY hash a 1
} {
    ZADD sorted-set 0..140
    ZADD sorted-set2 1 a 2 b 2 c
    ZUNIONSTORE sorted-set 2 sorted-set sorted-set2
    GEOADD geo 13.36 38.11 a 0 0 b 0.001 0 c
} {
    XADD stream 1-1 a 1
    XADD stream 2-0 b 2
    XADD stream IDMP p q * a 1
    XGROUP CREATE stream g 0
    XREADGROUP GROUP g c COUNT 2 STREAMS stream >
    @wait 1000
    XAUTOCLAIM stream g d 10 0
    XAUTOCLAIM stream z*140000 d 10 0
} {
    PFADD hyperloglog 0..140
    PFMERGE hyperloglog2 hyperloglog
} {
    BLMOVE list list2 LEFT RIGHT 1
    @client 1
    XREAD BLOCK 0 STREAMS stream $
    @client 2
    WATCH list2
    MULTI
    RPUSH list a b c
    XADD stream * a 1
    EXEC
} {
    CONFIG SET notify-keyspace-events AKEmnoc
    PSUBSCRIBE *
    @client 3
    MONITOR
    @client 1
    HELLO 3
    CLIENT TRACKING ON
    GET string
    @client 2
    SET string z*140000 EX 1
    @wait 101000
} [subst -nocommands -nobackslashes {
    FUNCTION LOAD "#!lua name=l\nredis.register_function('f', function(_, a) return redis.pcall(unpack(a)) end)"
    FCALL f 0 SADD set a b c
    EVAL $call 0 SPOP set
}]] {
    set lines [regsub -all {\n +} [string trim $scenario] \n]\n
    seed $lines
    seed "@small 2\n$lines"
}
