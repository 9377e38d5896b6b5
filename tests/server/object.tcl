# OBJECT.

test "OBJECT ENCODING follows the value and the room that it shares with its key" {
    foreach {key value encoding} [list \
        k -9223372036854775808 int   k 9223372036854775808 embstr   k 007 embstr   k "" embstr \
        k [string repeat v 40] embstr   k [string repeat v 41] raw \
        [string repeat k 40] v embstr   [string repeat k 41] v raw   [string repeat k 99] 1 int \
    ] {
        call SET $key $value
        expect [call OBJECT ENCODING $key] is $encoding
    }
}

test "a string that is changed in place is raw until it is set whole" {
    foreach edit {
        {APPEND k 3} {SETRANGE k 0 2} {SETBIT k 0 0} {BITFIELD k INCRBY u8 0 1} {BITOP OR k k}
    } {
        call SET k 12
        call {*}$edit
        call COPY k copy REPLACE
        foreach key {k copy} { expect [call OBJECT ENCODING $key] is raw }
        call INCR k
        expect [call OBJECT ENCODING k] is int
    }
}

test "OBJECT answers with a null for a missing key" {
    foreach subcommand {ENCODING FREQ IDLETIME REFCOUNT} {
        expect [call OBJECT $subcommand missing] is (nil)
    }
}

test "OBJECT REFCOUNT is 1" {
    call SET k 5
    expect [call OBJECT REFCOUNT k] is 1
}

test "OBJECT IDLETIME grows until the key is used, which a look at it is not" {
    call MSET touched v peeked v
    wait_until {[call OBJECT IDLETIME peeked] >= 2}
    client pipeline {{TOUCH touched} {EXISTS peeked} {TYPE peeked} {TTL peeked}}
    expect [call OBJECT IDLETIME touched] < [call OBJECT IDLETIME peeked]
    expect [refusal OBJECT FREQ peeked] matches "ERR An LFU maxmemory policy is not selected, *"
}

test "OBJECT FREQ counts uses under an LFU policy" {
    configure maxmemory-policy allkeys-lfu lfu-log-factor 0 lfu-decay-time 0
    call SET k v
    set before [call OBJECT FREQ k]
    client pipeline [lrepeat 10 {GET k}]
    expect [call OBJECT FREQ k] is [expr {$before + 10}]
    expect [refusal OBJECT IDLETIME k] matches "ERR An LFU maxmemory policy is selected, *"
}

test "OBJECT HELP names the subcommands" {
    foreach name {ENCODING FREQ IDLETIME REFCOUNT} { expect [call OBJECT HELP] contains $name }
    expect [refusal OBJECT size k] is "ERR unknown subcommand 'size'. Try OBJECT HELP."
}
