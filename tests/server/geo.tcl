# The geo commands. The digits, and the order of unsorted results, are Redis's.

proc add_ports {} {
    call GEOADD ports -9.14 38.71 lisbon -8.61 41.15 porto -6.29 36.53 cadiz -5.81 35.78 tangier \
        2.17 41.38 barcelona -16.91 32.65 funchal
}

proc near_lisbon {args} {
    call GEOSEARCH ports FROMMEMBER lisbon BYRADIUS 500 km {*}$args
}

test "GEOADD makes a sorted set whose scores are codes" {
    expect [add_ports] is 6
    expect [call TYPE ports] is zset
    expect [call ZSCORE ports lisbon] is 1966377763437408
}

test "GEOADD takes NX, XX and CH" {
    expect [call GEOADD g XX 1 1 a] is 0
    expect [call EXISTS g] is 0
    expect [call GEOADD g NX 1 1 a 2 2 a] is 1
    expect [call GEOADD g CH 1 1 a] is 0
    expect [call GEOADD g 2 2 a] is 0
    expect [call GEOADD g xx ch 3 3 a 3 3 b] is 1
    expect [call GEOADD g CH NX 4 4 a 4 4 b] is 1
    expect [call GEODIST g a b km] is 157.1502
}

test "GEOADD checks every place before it adds one" {
    foreach arguments {{NX XX 1 1 a} {1 1 a 2} {NX NX NX} {GT 1 1 a}} {
        expect [refusal GEOADD g {*}$arguments] is "ERR syntax error"
    }
    expect [refusal GEOADD g 1 1 a 1 nan b] is "ERR value is not a valid float"
    expect [refusal GEOADD g 1 1 a 1 85.06 b] is \
        "ERR invalid longitude,latitude pair 1.000000,85.060000"
    expect [refusal GEOADD g -inf 0 a] is "ERR invalid longitude,latitude pair -inf,0.000000"
    expect [call EXISTS g] is 0
}

test "GEOADD, GEOPOS and GEOHASH take many members" {
    for {set i 0} {$i < 300} {incr i} {
        lappend places [expr {$i - 150}] 10 m$i
        lappend names m$i
    }
    expect [call GEOADD g {*}$places] is 300
    expect [lindex [call GEOPOS g {*}$names] 299 0] between 148.9999 149.0001
    expect [llength [lsort -unique [call GEOHASH g {*}$names]]] is 300
}

test "GEOPOS and GEOHASH answer for each member" {
    add_ports
    expect [call GEOPOS ports porto nowhere] is {{-8.610000908374786 41.15000036612008} (nil)}
    expect [call GEOHASH ports porto nowhere] is {ez3fh54khk0 (nil)}
    expect [call GEOPOS ports] is {}
    expect [call GEOHASH missing a] is (nil)
    call GEOPOS missing a
    expect [client wire] is "*1\r\n*-1\r\n"
    set modern [connect -resp 3]
    $modern call GEOPOS ports porto nowhere
    expect [$modern wire] matches "?2\r\n?2\r\n,-8.6*\r\n,41.1*\r\n_\r\n"
}

test "GEODIST measures in four units" {
    add_ports
    expect [call GEODIST ports lisbon porto] is 275129.5340
    expect [call GEODIST ports lisbon porto KM] is 275.1295
    expect [call GEODIST ports lisbon porto ft] is 902655.9516
    expect [call GEODIST ports lisbon porto Mi] is 170.9580
    expect [call GEODIST ports porto porto] is 0.0000
    expect [call GEODIST ports porto nowhere] is (nil)
    expect [call GEODIST missing a b] is (nil)
    expect [refusal GEODIST missing a b yd] matches "ERR unsupported unit provided. *"
    expect [refusal GEODIST ports a b m m] is "ERR syntax error"
}

test "GEOSEARCH sorts and counts" {
    add_ports
    expect [near_lisbon] is {lisbon porto tangier cadiz}
    expect [near_lisbon ASC] is {lisbon porto cadiz tangier}
    expect [near_lisbon DESC] is {tangier cadiz porto lisbon}
    expect [near_lisbon COUNT 2] is {lisbon porto}
    expect [near_lisbon COUNT 1 DESC] is tangier
    expect [near_lisbon COUNT 9223372036854775807] is [near_lisbon ASC]
    expect [near_lisbon COUNT 2 ANY] is [lrange [near_lisbon] 0 1]
    expect [near_lisbon COUNT 3 ANY ASC] is {lisbon porto tangier}
}

test "GEOSEARCH gives details in a fixed order" {
    add_ports
    set porto [lindex [near_lisbon ASC WITHCOORD WITHHASH WITHDIST] 1]
    expect [lrange $porto 0 2] is "porto [call GEODIST ports lisbon porto km] [call ZSCORE ports porto]"
    expect [lrange $porto 3 end] is [call GEOPOS ports porto]
}

test "GEOSEARCH takes a box, and areas of no size or no bound" {
    add_ports
    expect [call GEOSEARCH ports FROMLONLAT -3 41 BYBOX 1000 200 km ASC] is {barcelona porto}
    expect [call GEOSEARCH ports BYBOX 200 1000 km FROMLONLAT -9 39 ASC] is {lisbon porto}
    expect [call GEOSEARCH ports FROMMEMBER cadiz BYRADIUS 0 m] is cadiz
    expect [call GEOSEARCH ports FROMMEMBER cadiz BYBOX 0 0 m] is cadiz
    expect [llength [call GEOSEARCH ports FROMLONLAT 170 -40 BYRADIUS inf m]] is 6
}

test "a search crosses the date line and the pole" {
    call GEOADD g 179.9 0 west -179.8 0 east 10 85 near -170 84.9 far
    expect [call GEOSEARCH g FROMMEMBER west BYRADIUS 50 km ASC] is {west east}
    expect [call GEOSEARCH g FROMMEMBER east BYBOX 100 1 km ASC] is {east west}
    expect [call GEOSEARCH g FROMMEMBER near BYRADIUS 1200 km ASC] is {near far}
}

test "a search finds members on the map's eastern and northern edges" {
    if {![string match *server_name:shrike* [call INFO server]]} { skip "Redis overlooks them" }
    call GEOADD g 180 0 east 0 85.05112878 north
    expect [call GEOSEARCH g FROMLONLAT -179.99 0 BYRADIUS 5 km] is east
    expect [call GEOSEARCH g FROMLONLAT 0 85 BYBOX 20 20 km] is north
}

test "a search passes over scores that are no places" {
    call ZADD g -inf a -1 b 1e17 c 1e300 d inf e
    call GEOADD g 1 1 place
    expect [call GEOSEARCH g FROMLONLAT 0 0 BYRADIUS 30000 km] is place
}

test "GEOSEARCH refuses bad options" {
    add_ports
    foreach {arguments error} {
        {FROMMEMBER nowhere BYRADIUS 1 m} "could not decode requested zset member"
        {FROMMEMBER porto BYRADIUS x m} "need numeric radius"
        {FROMMEMBER porto BYRADIUS -1 m} "radius cannot be negative"
        {FROMMEMBER porto BYBOX x 1 m} "need numeric width"
        {FROMMEMBER porto BYBOX 1 x m} "need numeric height"
        {FROMMEMBER porto BYBOX 1 -1 m} "height or width cannot be negative"
        {FROMMEMBER porto BYRADIUS 1 m COUNT 0} "COUNT must be > 0"
        {FROMMEMBER porto BYRADIUS 1 m ANY} "the ANY argument requires COUNT argument"
        {FROMMEMBER porto BYRADIUS 1 m COUNT} "syntax error"
        {FROMMEMBER porto BYRADIUS 1 m STOREDIST} "syntax error"
        {FROMMEMBER porto BYRADIUS 1 m BYBOX 1 1 m} "syntax error"
        {FROMMEMBER porto FROMLONLAT 1 1 BYRADIUS 1 m} "syntax error"
        {BYRADIUS 1 m ASC ASC} "exactly one of FROMMEMBER or FROMLONLAT can be * for GEOSEARCH"
        {FROMLONLAT 1 1 ASC ASC} "exactly one of BYRADIUS and BYBOX can be * for GEOSEARCH"
    } {
        expect [refusal GEOSEARCH ports {*}$arguments] matches "ERR $error"
    }
    expect [call GEOSEARCH missing FROMMEMBER nowhere BYRADIUS 1 m] is {}
}

test "GEOSEARCHSTORE replaces its destination, even if that is its source" {
    add_ports
    set area {FROMMEMBER lisbon BYRADIUS 300 km}
    call SET out text EX 1000
    expect [call GEOSEARCHSTORE out ports {*}$area] is 2
    expect [call TTL out] is -1
    expect [call GEOPOS out porto] is [call GEOPOS ports porto]
    expect [refusal GEOSEARCHSTORE out ports {*}$area WITHDIST] matches "ERR GEOSEARCHSTORE is not *"
    expect [call GEOSEARCHSTORE out missing {*}$area] is 0
    expect [call EXISTS out] is 0
    expect [call GEOSEARCHSTORE ports ports {*}$area STOREDIST] is 2
    expect [call ZRANGE ports 0 -1 WITHSCORES] matches {lisbon 0 porto 275.*}
}

test "the GEORADIUS commands search as GEOSEARCH does" {
    add_ports
    set expected [near_lisbon WITHDIST DESC COUNT 3]
    set lisbon [lindex [call GEOPOS ports lisbon] 0]
    foreach {command centre} [list GEORADIUS $lisbon GEORADIUSBYMEMBER lisbon] {
        set area [list ports {*}$centre 500 km]
        expect [call $command {*}$area WITHDIST DESC COUNT 3] is $expected
        expect [call ${command}_RO {*}$area WITHDIST DESC COUNT 3] is $expected
        expect [refusal ${command}_RO {*}$area STORE out] is "ERR syntax error"
        expect [refusal $command {*}$area STORE out WITHHASH] matches "ERR STORE option in *"
        expect [call $command {*}$area STORE unused STOREDIST out] is 4
        expect [call ZRANGE out 0 -1] is [near_lisbon ASC]
        expect [call $command {*}$area COUNT 1 STORE out] is 1
        expect [call ZSCORE out lisbon] is [call ZSCORE ports lisbon]
    }
    expect [call GEORADIUSBYMEMBER missing a 1 m STORE out] is 0
    expect [call EXISTS out unused] is 0
}

test "geo commands refuse other types" {
    call SET s text
    foreach command {
        {GEOADD s 1 1 a} {GEOPOS s} {GEOHASH s} {GEODIST s a b} {GEORADIUS s 1 1 1 m}
        {GEORADIUSBYMEMBER s a 1 m} {GEOSEARCH s FROMMEMBER a BYRADIUS 1 m}
        {GEOSEARCHSTORE out s FROMMEMBER a BYRADIUS 1 m}
    } {
        expect [refusal {*}$command] matches "WRONGTYPE *"
    }
}

test "a pipeline of geo commands on a large set answers as single ones do" {
    for {set i 0} {$i < 200} {incr i} { lappend places [expr {$i / 10.0}] 50 m$i }
    call GEOADD large {*}$places
    set reads {{GEOPOS large m7 none} {GEOHASH large m150} {GEOHASH large} {GEODIST large m0 m199}}
    set expected [lmap command $reads {call {*}$command}]
    expect [client pipeline [list {*}$reads {GEOADD large 1 2 new} {GEOADD large CH 3 4 m5}]] \
        is [list {*}$expected 1 1]
}
