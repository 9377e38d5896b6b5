# Modules' ordered dictionaries.

source [project_file tests/harness/module.tcl]

proc steps {client operator key args} {
    $client call DICTS.START $operator $key
    $client call DICTS.STEP {*}$args
}

proc start_with_dict {uses_strings} {
    upvar 1 client client
    start_with_modules dicts
    $client call DICTS.NEW $uses_strings
    foreach {key value} {d 4 b 2 bb 3 f 6} { $client call DICTS.SET $key $value }
}

foreach {uses_strings keys} {0 bytes 1 strings} {
    test "a dictionary holds values under $keys" [list apply {{uses_strings} {
        start_with_dict $uses_strings
        expect [$client call DICTS.SET b 9] is 1
        expect [$client call DICTS.GET b] is 2
        expect [$client call DICTS.REPLACE b 9] is 1
        expect [$client call DICTS.GET b] is 9
        set memory [$client call DICTS.MEMORY]
        foreach {key value} [list "" 10 "b\0" 11 \xff 12] {
            expect [$client call DICTS.GET $key] is (nil)
            expect [$client call DICTS.REPLACE $key $value] is 0
            expect [$client call DICTS.GET $key] is $value
        }
        expect [$client call DICTS.MEMORY] > $memory
        expect [steps $client $ "" prev prev] is [list \xff=12 f=6]
        expect [$client call DICTS.DEL b] is 9
        expect [$client call DICTS.DEL b] is (nil)
        expect [$client call DICTS.SIZE] is 6
        expect [$client call DICTS.TEMPORARY key] is 0
    }} $uses_strings]

    test "its iterators seek, turn and compare by $keys" [list apply {{uses_strings} {
        start_with_dict $uses_strings
        expect [steps $client ^ "" next next next next next prev] is {b=2 bb=3 d=4 f=6 end end}
        expect [steps $client $ "" prev prev prev prev prev] is {f=6 d=4 bb=3 b=2 end}
        expect [steps $client == d next next prev prev] is {d=4 f=6 d=4 bb=3}
        foreach {operator key found} {
            > b bb=3  >= b b=2  >= c d=4  > f end  < b end  <= b b=2  < d bb=3  <= z f=6  == c end
        } {
            expect [steps $client $operator $key next] is $found
            expect [$client call DICTS.RESEEK $operator $key] is 1
            expect [$client call DICTS.STEP prev] is $found
        }
        expect [$client call DICTS.COMPARE >= ""] is 0
        steps $client == d next
        foreach {operator answers} {< {0 0 1} <= {0 1 1} == {0 1 0} >= {1 1 0} > {1 0 0}} {
            expect [lmap key {c d dd} { $client call DICTS.COMPARE $operator $key }] is $answers
        }
        expect [$client call DICTS.RESEEK ? d] is 0
        $client call DICTS.NEW $uses_strings
        expect [steps $client ^ "" next] is end
    }} $uses_strings]
}

test "an iterator outlasts changes to its dictionary" {
    shrike_only
    start_with_dict 0
    expect [steps $client ^ "" next] is b=2
    foreach key {b bb} { $client call DICTS.DEL $key }
    $client call DICTS.SET c 7
    expect [$client call DICTS.STEP next next] is {c=7 d=4}
}
