# For tests of libraries of functions.

source [project_file tests/harness/rdb.tcl]

# The code of a library with one function, whose body has `keys` and `args`.
proc library {name function body args} {
    set flags [join [lmap flag $args { string cat ' $flag ' }] ,]
    return "#!lua name=$name\nredis.register_function{function_name = '$function',\
        callback = function(keys, args) $body end, flags = {$flags}}"
}

proc library_names {client} {
    lsort [lmap library [$client call FUNCTION LIST] { dict get $library library_name }]
}
