"""A workload for each data command, or several. Each line is a template of one request.

    {key} {other} {new}      a key of the stock, its partner, and a name that is not in use
    {item} {fresh} {value}   an item that the key has, one that it lacks, and some bytes
    {index} {score} {id}     the item's rank, score and stream id; {id+9} is that of nine items on
    {longitude} {latitude}   where the item lies
    {text} {byte} {bit}      a string of the stock's size, and offsets in one
    {prose}                  as much of that string as a quadratic command can bear
    {payload} {port}         the server's DUMP of such a key, and the port of another of its kind

A line may go on with `<- COMMAND`, once or more. Those run beforehand, and are not timed."""

from __future__ import annotations

from typing import NamedTuple

# These are in the data commands' groups, but handle no data.
EXEMPT = {"OBJECT HELP", "XGROUP HELP", "XINFO HELP", "PFSELFTEST", "WAIT", "WAITAOF"}


class Workload(NamedTuple):
    kind: str  # of stock
    template: str
    before: list[str]
    is_whole: bool  # It goes through the whole value or uses it up, so it meets each key once.
    weight: int  # How many times the usual work a request is.


WORKLOADS: list[Workload] = []


def declare(kind: str, parts: str = "", wholes: str = "", weight: int = 1):
    for lines, is_whole in (parts, False), (wholes, True):
        for line in filter(None, map(str.strip, lines.splitlines())):
            template, *before = line.split(" <- ")
            WORKLOADS.append(Workload(kind, template, before, is_whole, weight))


ANY_TYPE = """
    DEL {key}
    UNLINK {key}
    COPY {key} {new}
    DUMP {key}
    RESTORE {new} 0 {payload}
    """

declare(
    "string",
    """
    STRLEN {key}
    GETRANGE {key} {byte} {byte+9}
    SUBSTR {key} {byte} {byte+9}
    SETRANGE {key} {byte} abcdef
    APPEND {key} {value}
    EXISTS {key}
    TYPE {key}
    TOUCH {key}
    EXPIRE {key} 9000
    PEXPIRE {key} 9000000
    EXPIREAT {key} 4000000000
    PEXPIREAT {key} 4000000000000
    TTL {key} <- EXPIRE {key} 9000
    PTTL {key} <- EXPIRE {key} 9000
    EXPIRETIME {key} <- EXPIRE {key} 9000
    PEXPIRETIME {key} <- EXPIRE {key} 9000
    OBJECT ENCODING {key}
    OBJECT REFCOUNT {key}
    OBJECT IDLETIME {new} <- RESTORE {new} 0 {payload} IDLETIME 500
    OBJECT FREQ {new} <- CONFIG SET maxmemory-policy allkeys-lfu <- SET {new} 1
    RANDOMKEY
    SCAN {index}
    """,
    """
    GET {key}
    MGET {key} {other} {key}
    GETEX {key} EX 9000
    GETDEL {key}
    GETSET {key} {text}
    SET {key} {text}
    SET {new} {text} NX PX 9000000
    SETNX {new} {text}
    SETEX {key} 9000 {text}
    PSETEX {key} 9000000 {text}
    MSET {key} {text} {new} {text}
    MSETNX {new} {text}
    MSETEX 2 {key} {text} {new} {text} EX 9000
    DELEX {key} IFEQ {text}
    DIGEST {key}
    PERSIST {key} <- EXPIRE {key} 9000
    RENAME {key} {new}
    RENAMENX {key} {new}
    MOVE {key} 1
    RESTORE-ASKING {new} 0 {payload}
    """
    + ANY_TYPE,
)
declare("string", wholes="MIGRATE 127.0.0.1 {port} {key} 0 9000 REPLACE", weight=20)
declare("string", wholes="KEYS t1*:user:*", weight=2000)
declare("string", wholes="LCS {new} {new} LEN <- SET {new} {prose}", weight=20)

declare(
    "counter",
    """
    INCR {key}
    DECR {key}
    INCRBY {key} 250
    DECRBY {key} 17
    INCRBYFLOAT {key} 0.25
    INCREX {key} BYINT 3 UBOUND 1000000 EX 9000
    """,
)

declare(
    "bitmap",
    """
    GETBIT {key} {bit}
    SETBIT {key} {bit} 1
    BITFIELD {key} INCRBY u12 {bit} 5 GET i7 {bit+1}
    BITFIELD_RO {key} GET u12 {bit}
    """,
    """
    BITCOUNT {key}
    BITPOS {key} 1
    BITOP AND {new} {key} {other}
    BITOP NOT {new} {key}
    """,
)

declare(
    "list",
    """
    LPUSH {key} {value}
    RPUSH {key} {value} {fresh} {item}
    LPUSHX {key} {value}
    RPUSHX {key} {value}
    LPOP {key}
    RPOP {key} 3
    BLPOP {key} 1
    BRPOP {new} {key} 1
    LMPOP 1 {key} LEFT COUNT 3
    BLMPOP 1 1 {key} RIGHT
    LMOVE {key} {other} LEFT RIGHT
    BLMOVE {key} {other} RIGHT RIGHT 1
    RPOPLPUSH {key} {key}
    BRPOPLPUSH {key} {other} 1
    LLEN {key}
    LINDEX {key} {index}
    LSET {key} {index} {value}
    LRANGE {key} {index} {index+9}
    LTRIM {key} 1 -2
    """,
    """
    LRANGE {key} 0 -1
    LPOS {key} {item}
    LPOS {key} {item} RANK -1 COUNT 0
    LINSERT {key} BEFORE {item} {value}
    LREM {key} 0 {item}
    SORT {key} ALPHA
    SORT {key} BY weight:* GET # GET name:*
    """
    + ANY_TYPE,
)

SETS = """
    SADD {key} {fresh}
    SREM {key} {item}
    SISMEMBER {key} {item}
    SMISMEMBER {key} {item} {fresh} {item+3}
    SRANDMEMBER {key}
    SPOP {key}
    """
WHOLE_SETS = """
    SMEMBERS {key}
    SINTER {key} {other}
    SUNIONSTORE {new} {key} {other}
    """

declare(
    "set",
    SETS
    + """
    SCARD {key}
    SMOVE {key} {new} {item}
    SRANDMEMBER {key} 5
    SRANDMEMBER {key} -20
    SPOP {key} 3
    SSCAN {key} 0
    SADD {new} {item} {fresh} {value} one two three four five
    """,
    WHOLE_SETS
    + """
    SUNION {key} {other}
    SDIFF {key} {other}
    SINTERCARD 2 {key} {other}
    SINTERSTORE {new} {key} {other}
    SDIFFSTORE {new} {key} {other}
    """
    + ANY_TYPE,
)

declare(
    "int-set",
    SETS,
    WHOLE_SETS
    + """
    SORT {key} DESC STORE {new}
    SORT_RO {key} LIMIT 0 10
    DUMP {key}
    RESTORE {new} 0 {payload}
    """,
)

declare(
    "hash",
    """
    HSET {key} {item} {value}
    HSETNX {key} {fresh} {value}
    HMSET {key} {item} {value} {fresh} {value+1}
    HGET {key} {item}
    HMGET {key} {item} {item+1} {item+3}
    HEXISTS {key} {item}
    HSTRLEN {key} {item}
    HLEN {key}
    HDEL {key} {item}
    HGETDEL {key} FIELDS 1 {item}
    HRANDFIELD {key}
    HRANDFIELD {key} 5 WITHVALUES
    HSCAN {key} 0
    HSET {new} name {item} email {value} plan free visits {index} seen {id}
    HEXPIRE {key} 9000 FIELDS 1 {item}
    """,
    """
    HGETALL {key}
    HKEYS {key}
    HVALS {key}
    """
    + ANY_TYPE,
)

declare(
    "int-hash",
    """
    HINCRBY {key} {item} 7
    HINCRBYFLOAT {key} {item} 0.25
    """,
)

declare(
    "ttl-hash",
    """
    HPEXPIRE {key} 9000000 FIELDS 1 {item}
    HEXPIREAT {key} 4000000500 FIELDS 2 {item} {item+1}
    HPEXPIREAT {key} 3999999999000 FIELDS 1 {item}
    HPERSIST {key} FIELDS 1 {item}
    HTTL {key} FIELDS 1 {item}
    HPTTL {key} FIELDS 2 {item} {item+1}
    HEXPIRETIME {key} FIELDS 1 {item}
    HPEXPIRETIME {key} FIELDS 1 {item}
    HGETEX {key} EX 9000 FIELDS 1 {item}
    HSETEX {key} EX 9000 FIELDS 1 {fresh} {value}
    """,
    """
    DUMP {key}
    RESTORE {new} 0 {payload}
    """,
)

declare(
    "zset",
    """
    ZADD {key} {score} {fresh}
    ZADD {key} GT CH {score+5} {item}
    ZINCRBY {key} 20.5 {item}
    ZREM {key} {item}
    ZCARD {key}
    ZSCORE {key} {item}
    ZMSCORE {key} {item} {item+1} {item+3}
    ZRANK {key} {item}
    ZREVRANK {key} {item} WITHSCORE
    ZCOUNT {key} {score} {score+9}
    ZRANGE {key} {index} {index+9}
    ZREVRANGE {key} 0 9 WITHSCORES
    ZRANGEBYSCORE {key} {score} +inf LIMIT 0 10
    ZREVRANGEBYSCORE {key} {score+9} {score} WITHSCORES
    ZRANGESTORE {new} {key} {index} {index+9}
    ZREMRANGEBYRANK {key} 2 3
    ZREMRANGEBYSCORE {key} {score} {score+1}
    ZPOPMIN {key}
    ZPOPMAX {key} 3
    BZPOPMIN {key} 1
    BZPOPMAX {key} 1
    ZMPOP 1 {key} MIN COUNT 3
    BZMPOP 1 1 {key} MAX
    ZRANDMEMBER {key}
    ZRANDMEMBER {key} 5 WITHSCORES
    ZSCAN {key} 0
    ZADD {new} {score} {item} 3 {fresh} 2.5 {value} 9 one 1 two 7 three
    """,
    """
    ZRANGE {key} 0 -1 WITHSCORES
    ZUNION 2 {key} {other}
    ZINTER 2 {key} {other} WITHSCORES
    ZDIFF 2 {key} {other}
    ZINTERCARD 2 {key} {other}
    ZUNIONSTORE {new} 2 {key} {other} WEIGHTS 2 3
    ZINTERSTORE {new} 2 {key} {other}
    ZDIFFSTORE {new} 2 {key} {other}
    """
    + ANY_TYPE,
)

declare(
    "lex-zset",
    """
    ZRANK {key} {item}
    ZADD {key} 0 {fresh}
    ZLEXCOUNT {key} [{item} [{item+9}
    ZRANGEBYLEX {key} [{item} + LIMIT 0 10
    ZREVRANGEBYLEX {key} [{item+9} [{item}
    ZREMRANGEBYLEX {key} [{item} [{item+1}
    """,
)

declare(
    "geo",
    """
    GEOADD {key} {longitude} {latitude} {fresh}
    GEOPOS {key} {item}
    GEOHASH {key} {item}
    GEODIST {key} {item} {item+1} km
    GEOSEARCH {key} FROMMEMBER {item} BYRADIUS 30 m
    """,
    """
    GEOSEARCH {key} FROMMEMBER {item} BYBOX 2 2 km ASC WITHDIST
    GEOSEARCHSTORE {new} {key} FROMLONLAT {longitude} {latitude} BYRADIUS 1 km
    GEORADIUS {key} {longitude} {latitude} 1 km WITHCOORD
    GEORADIUS_RO {key} {longitude} {latitude} 2 km COUNT 10
    GEORADIUSBYMEMBER {key} {item} 1 km
    GEORADIUSBYMEMBER_RO {key} {item} 1 km DESC
    """,
)

declare(
    "hyperloglog",
    """
    PFADD {key} {fresh}
    PFCOUNT {key} <- PFCOUNT {key}
    PFDEBUG ENCODING {key}
    """,
)
declare(
    "hyperloglog",
    wholes="""
    PFCOUNT {key} {other}
    PFMERGE {new} {key} {other}
    """,
    weight=4,
)

declare(
    "stream",
    """
    XADD {key} * who {item} what {value}
    XADD {key} MAXLEN 5 * who {item} what {value}
    XADD {key} IDMPAUTO producer * who {item} what {value}
    XLEN {key}
    XRANGE {key} {id} + COUNT 10
    XREVRANGE {key} {id+9} - COUNT 10
    XREAD COUNT 5 STREAMS {key} {id}
    XREADGROUP GROUP idle first COUNT 3 STREAMS {key} >
    XDEL {key} {id}
    XDELEX {key} DELREF IDS 1 {id}
    XACK {key} busy {id}
    XACKDEL {key} busy IDS 1 {id}
    XNACK {key} busy FAIL IDS 1 {id}
    XPENDING {key} busy
    XPENDING {key} busy {id} + 10
    XCLAIM {key} busy second 0 {id}
    XAUTOCLAIM {key} busy second 0 {id} COUNT 3
    XSETID {key} 1800000000000-0
    XCFGSET {key} IDMP-MAXSIZE 500
    XIDMPRECORD {key} producer {item} {id}
    XGROUP CREATE {key} {item} $
    XGROUP DESTROY {key} {item} <- XGROUP CREATE {key} {item} $
    XGROUP SETID {key} idle {id}
    XGROUP CREATECONSUMER {key} busy {item}
    XINFO STREAM {key}
    XINFO GROUPS {key}
    XINFO CONSUMERS {key} busy
    """,
    """
    XRANGE {key} - +
    XTRIM {key} MAXLEN 3
    XGROUP DELCONSUMER {key} busy first
    """
    + ANY_TYPE,
)
