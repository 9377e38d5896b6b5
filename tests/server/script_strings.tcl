# Patterns and long strings in scripts.

source [project_file tests/harness/lua.tcl]

test "patterns match as Lua's do" {
    foreach {source result} {
        {('hello'):find('l+')} {3 4}
        {('hello'):find('l', -2)} {4 4}
        {('hello'):find('', 9)} {6 5}
        {('a.b'):find('.', 1, true)} {2 2}
        {('a\0b'):find('\0b')} {2 3}
        {('hello'):find('^e')} {}
        {('hello'):find('^(e)()', 2)} {2 2 e 3}
        {('k1=v1'):match('((%a)%d)=(.-)$')} {k1 k v1}
        {('aaab'):match('^(a-)(a?)(a+)b')} {{} a aa}
        {('f(a(b)c)d'):match('%b()')} (a(b)c)
        {('say |x| y'):match('(%p)(.-)%1')} {| x}
        {('a-z^9'):match('[%^x-z-]+')} -z^
        {('AB12'):match('[^%u]%S')} 12
        {('one two'):gsub('%f[%w]%w', string.upper)} {{One Two} 2}
        {('abc'):gsub('', '-')} {-a-b-c- 4}
        {('abc'):gsub('%w*', '<%0>')} {<abc><> 2}
        {('aaa'):gsub('^a', 'b')} {baa 1}
        {('abc'):gsub('.', {a = 1, b = false}, 2)} {1bc 2}
        {('ab'):gsub('(a)(b)', '%2%%%1')} {b%a 1}
        {('b'):find('a%')} {}
    } {
        expect [lua "return {$source}"] is $result
    }
    expect [lua {
        local found = {}
        for key, value in ('a=1, b=, ^c=3'):gmatch('^?(%a)=(%d*)') do
            found[#found + 1] = key .. value
        end
        return found
    }] is {a1 b c3}
}

test "string.rep repeats, and takes no time to repeat nothing" {
    expect [lua {return {('abc'):rep(3), ('abc'):rep(1), ('abc'):rep(0), ('abc'):rep(-1)}}] \
        is {abcabcabc abc {} {}}
    expect [lua {return ('abc'):rep(1001)}] is [string repeat abc 1001]
    expect [lua {return (''):rep(2^53)}] is ""
}

test "a faulty pattern is named" {
    foreach {pattern error} [list % "malformed pattern (ends with '%')" \
        {[a} "malformed pattern (missing '\]')" %fa "missing '\[' after '%f' in pattern" \
        %ba "unbalanced pattern" (a "unfinished capture" a) "invalid pattern capture" \
        (%1) "invalid capture index" [string repeat () 33] "too many captures"] {
        expect [lua_error {local found = ('a'):match(ARGV[1])} $pattern] is \
            "ERR user_script:1: $error"
    }
}

test "equal long strings are one string, whatever the collector is doing" {
    expect [lua {
        local function text(i) return ('x'):rep(i % 300) .. i % 1000 .. ('y'):rep(i % 100) end
        local kept = {}
        for i = 1, 30000 do
            text(i + 6000) -- garbage, until it is wanted again
            collectgarbage('step', 0)
            kept[i % 50] = text(i)
            if i > 49 and kept[(i - 49) % 50] ~= text(i - 49) then return i end
        end
        return 'same'
    }] is same
}

test "long keys come in the order that they have in Redis" {
    expect [lua {
        local keyed, order = {}, {}
        for i = 1, 9 do keyed[('k'):rep(20) .. i .. ('k'):rep(21)] = i end
        for _, i in pairs(keyed) do order[#order + 1] = i end
        return order
    }] is {5 7 4 9 8 3 2 1 6}
}
