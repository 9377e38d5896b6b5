# FUNCTION and FCALL.

source [project_file tests/harness/functions.tcl]

proc load {args} {
    defer call FUNCTION FLUSH
    call FUNCTION LOAD {*}$args
}

proc load_error {body} { refusal FUNCTION LOAD "#!lua name=lib\n$body" }

test "a function gets its keys and its arguments, and is found in either case" {
    expect [load [library lib Echo {return {keys, args}}]] is lib
    expect [call FCALL Echo 2 a b c] is {{a b} c}
    expect [call FCALL eCHO 0] is {{} {}}
    expect [refusal FCALL nobody x] is "ERR Function not found"
    expect [refusal FCALL echo x] is "ERR Bad number of keys provided"
    expect [refusal FCALL echo -1] is "ERR Number of keys can't be negative"
    expect [refusal FCALL echo 2 a] is "ERR Number of keys can't be greater than number of args"
}

test "a library's functions share its local variables, and errors name the function and line" {
    load {#!lua name=lib
        local count = 0
        redis.register_function('up', function() count = count + 1 end)
        redis.register_function('read', function() return count end)
        redis.register_function('Fail', function() error('no') end)}
    call FCALL up 0
    call FCALL up 0
    expect [call FCALL read 0] is 2
    expect [refusal FCALL fail 0] is "ERR user_function:5: no script: Fail, on @user_function:5."
}

test "the shebang must name the engine and the library" {
    foreach {code error} {
        "return 1" "Missing library metadata"
        "#!lua name=a" "Invalid library metadata"
        "#!lua name=\"a\n" "Invalid library metadata"
        "#!lua\n" "Library name was not given"
        "#!lua name=a flags=no-writes\n" "Invalid metadata value given: flags=no-writes"
        "#!lua name=a name=a\n" "Invalid metadata value, name argument was given multiple times"
        "#!lua name=a-b\n" "Library names can only contain letters, numbers, or underscores*"
        "#!js name=a\n" "Engine 'js' not found"
        "#!LUA NAME=a\r\n" "No functions registered"
        "#!lua name=a\nx x" "Error compiling function: user_function:2: '=' expected near 'x'"
    } { expect [refusal FUNCTION LOAD $code] matches "ERR $error" }
    expect [refusal FUNCTION LOAD soon code] is "ERR Unknown option given: soon"
}

test "redis.register_function checks its arguments in both forms" {
    foreach {arguments error} {
        () "wrong number of arguments to *"
        ('f') "calling * with a single argument is only applicable to Lua table *"
        {({}, f)} "first argument to * must be a string"
        {('f', 1)} "second argument to * must be a function"
        {('f g', f)} "Library names can only contain *"
        {('taken', f)} "Function already exists in the library"
        {{callback = f}} "* must get a function name argument"
        {{function_name = 'f'}} "* must get a callback argument"
        {{function_name = {}}} "function_name argument given to * must be a string"
        {{description = {}}} "description argument given to * must be a string"
        {{callback = 1}} "callback argument given to * must be a function"
        {{flags = 'no-writes'}} "flags argument to * must be a table *"
        {{flags = {'odd'}}} "unknown flag given"
        {{flags = {{}}}} "unknown flag given"
        {{'f'}} "unknown argument given to *"
        {{[true] = 1}} "named argument key given to * is not a string"
    } {
        set body "local function f() end redis.register_function('taken', f)"
        expect [load_error "$body redis.register_function$arguments"] \
            matches "ERR Error registering functions: ERR $error"
    }
    expect [call FUNCTION LIST] is {}
}

test "while it loads, a library can only register and log, and not for long" {
    foreach {code name} {redis.call('PING') call math.random() math pcall() pcall _G.x() _G} {
        expect [load_error $code] matches "*:2: * nonexistent global variable '$name'"
    }
    foreach code {{x = 1} {redis.x = 1}} {
        expect [load_error $code] matches "*Attempt to modify a readonly table"
    }
    expect [load_error {redis.log(redis.LOG_DEBUG, redis.REDIS_VERSION)}] \
        is "ERR No functions registered"
    expect [load_error {while true do end}] \
        is "ERR Error registering functions: ERR FUNCTION LOAD timeout"
}

test "functions have the sandbox of scripts, and cannot register others" {
    defer call FUNCTION FLUSH
    foreach {body error} {
        {x = 1} "*Attempt to modify a readonly table*"
        {redis.call = 1} "*Attempt to modify a readonly table*"
        {rawset(_G, 'x', 1)} "*Attempt to modify a readonly table*"
        {return KEYS} "*nonexistent global variable 'KEYS'*"
        {return io} "*nonexistent global variable 'io'*"
        {redis.register_function('g', type)} "*attempt to call field 'register_function'*"
        {redis.call('FUNCTION', 'FLUSH')} "*not allowed from script*"
    } {
        call FUNCTION LOAD REPLACE [library lib f $body]
        expect [refusal FCALL f 0] matches $error
    }
    call FUNCTION LOAD REPLACE {#!lua name=lib
        local register = redis.register_function
        register('f', function() register('g', type) end)
        register('json', function() return cjson.encode({math.floor(1.5)}) end)}
    expect [refusal FCALL f 0] matches "ERR * can only be called on FUNCTION LOAD command*"
    expect [call FCALL json 0] is {[1]}
}

test "flags say whether a function may write, and whether it runs without memory" {
    load [library plain put {return redis.call('SET', 'k', 1)}]
    load [library ro sneak {return redis.call('SET', 'k', 1)} no-writes]
    load [library reader get {return redis.call('GET', 'k')} no-writes]
    load [library oom force {return redis.call('SET', 'k', 2)} allow-oom]
    expect [refusal FCALL_RO put 0] matches "ERR Can not execute a script with write flag*"
    expect [refusal FCALL sneak 0] matches "ERR Write commands are not allowed from read-only*"
    expect [call FCALL put 0] is OK
    configure maxmemory 1
    expect [refusal FCALL put 0] matches "OOM *"
    expect [refusal FUNCTION LOAD [library more more {}]] matches "OOM *"
    expect [call FCALL force 0] is OK
    expect [call FCALL_RO get 0] is 2
}

test "a library is replaced whole or not at all" {
    load [library one f {return 1}]
    load [library two g {return 2}]
    expect [refusal FUNCTION LOAD [library one h {}]] is "ERR Library 'one' already exists"
    expect [refusal FUNCTION LOAD REPLACE [library one G {}]] is "ERR Function G already exists"
    refusal FUNCTION LOAD REPLACE "[library one h {}] fail()"
    expect [call FCALL f 0] is 1
    expect [refusal FCALL h 0] is "ERR Function not found"

    expect [call FUNCTION LOAD REPLACE [library one h {return 3}]] is one
    expect [call FCALL h 0] is 3
    expect [refusal FCALL f 0] is "ERR Function not found"
}

test "DELETE and FLUSH remove libraries, and FLUSHALL and SCRIPT FLUSH do not" {
    load [library one f {return 1}]
    load [library two g {return 2}]
    call FLUSHALL
    call SCRIPT FLUSH
    expect [refusal FUNCTION DELETE ONE] is "ERR Library not found"
    expect [call FUNCTION DELETE one] is OK
    expect [library_names client] is two
    expect [refusal FUNCTION FLUSH later] is "ERR FUNCTION FLUSH only supports SYNC|ASYNC option"
    expect [call FUNCTION FLUSH ASYNC] is OK
    expect [refusal FCALL g 0] is "ERR Function not found"
}

test "LIST, STATS and INFO describe the libraries" {
    set code {#!lua name=Shop
        redis.register_function{function_name = 'f', callback = function() end,
                                description = 'Sells', flags = {'allow-stale', 'NO-WRITES'}}}
    load $code
    load [library other g {}]
    set functions {{name f description Sells flags {no-writes allow-stale}}}
    expect [lindex [call FUNCTION LIST WITHCODE LIBRARYNAME s*] 0] \
        is [list library_name Shop engine LUA functions $functions library_code $code]
    expect [call FUNCTION LIST LIBRARYNAME other] \
        is {{library_name other engine LUA functions {{name g description (nil) flags {}}}}}
    expect [refusal FUNCTION LIST LIBRARYNAME] is "ERR library name argument was not given"
    expect [refusal FUNCTION LIST ALL] is "ERR Unknown argument ALL"
    expect [call FUNCTION STATS] \
        is {running_script (nil) engines {LUA {libraries_count 2 functions_count 2}}}
    expect [list [info_field number_of_libraries] [info_field number_of_functions]] is {2 2}
    expect [info_field used_memory_vm_functions] > 0
}

test "RESTORE appends, replaces or flushes, and a failure changes nothing" {
    load [library one f {return 'old'}]
    load [library two g {}]
    set payload [call FUNCTION DUMP]
    call FUNCTION DELETE two
    call FUNCTION LOAD REPLACE [library one f {return 'new'}]
    call FUNCTION LOAD [library three g {}]

    expect [refusal FUNCTION RESTORE $payload] matches "ERR * already exists"
    expect [refusal FUNCTION RESTORE $payload REPLACE] is "ERR Function g already exists"
    expect [refusal FUNCTION RESTORE x$payload FLUSH] \
        is "ERR DUMP payload version or checksum are wrong"
    expect [refusal FUNCTION RESTORE $payload MERGE] matches "ERR Wrong restore policy given*"
    expect [call FCALL f 0] is new

    call FUNCTION LOAD REPLACE [library three h {}]
    expect [call FUNCTION RESTORE $payload REPLACE] is OK
    expect [call FCALL f 0] is old
    expect [library_names client] is {one three two}
    expect [call FUNCTION RESTORE $payload FLUSH] is OK
    expect [library_names client] is {one two}
}

test "a payload with a bad part is refused whole" {
    load [library kept f {}]
    set good \xf5[rdb::text [library new g {}]]
    foreach {rest error} [list \x00 "given type is not a function" \
        \xf6 "Pre-GA function format not supported" \xf5\x01x "Missing library metadata" \
        $good "Library 'new' already exists" \xf5\x3f "Failed loading library payload"] {
        set payload $good$rest[binary format sw 10 0]
        expect [refusal FUNCTION RESTORE $payload FLUSH] is "ERR $error"
    }
    expect [library_names client] is kept
}

test "a slow function shows in STATS, and only FUNCTION KILL ends it" {
    set server [new_server -options {--busy-reply-threshold 1}]
    set runner [$server connect]
    set other [$server connect]
    expect [$other refusal FUNCTION KILL] is "NOTBUSY No scripts in execution right now."
    $runner call FUNCTION LOAD [library lib spin {while true do pcall(type, 1) end}]
    $runner send FCALL spin 0 x
    wait_until {[$other pipeline PING] ne "PONG"}
    set running [dict get [$other call FUNCTION STATS] running_script]
    expect $running matches "name spin command {FCALL spin 0 x} duration_ms *"
    expect [$other refusal SCRIPT KILL] matches "BUSY * FUNCTION KILL or SHUTDOWN NOSAVE."
    expect [$other call FUNCTION KILL] is OK
    expect [$runner read] matches "(error) ERR Script killed by user*"

    $runner send EVAL {while true do end} 0
    wait_until {[$other pipeline PING] ne "PONG"}
    expect [$other refusal FUNCTION STATS] matches "BUSY * SCRIPT KILL *"
    expect [$other refusal FUNCTION KILL] matches "BUSY * SCRIPT KILL *"
    $other call SCRIPT KILL
    expect [$runner read] matches "(error) ERR Script killed by user*"
}

test "libraries and functions stay within lua-max-memory" {
    set client [[new_server -options {--lua-max-memory 8mb}] connect]
    $client call FUNCTION LOAD [library lib hog {local t = {} for i = 1, 1e9 do t[i] = i end}]
    expect [$client refusal FCALL hog 0] matches "*not enough memory*"
    set comment "-- [string repeat x 1500000]"
    foreach name {a b} { $client call FUNCTION LOAD "[library $name $name {return 1}] $comment" }
    expect [$client refusal FUNCTION LOAD "[library c c {}] $comment"] \
        is "ERR Libraries would take more than half of lua-max-memory"
    expect [$client call FCALL a 0] is 1
    $client call FUNCTION FLUSH
    wait_until {[$client info used_memory_vm_functions] < 1000000}
}

test "a library may call the API by Valkey's name" {
    load "#!lua name=lib\nserver.register_function('f', function() return server.call('PING') end)"
    expect [call FCALL f 0] is PONG
}
