# For tests that change users, and so need a server of their own.

# Sets $server, and $admin to a connection of the default user's.
proc start {args} {
    uplevel 1 [list set server [set ::server [new_server {*}$args]]]
    uplevel 1 [list set admin [set ::admin [$::server connect]]]
}

# Gives the user ann these rules alone, and returns a connection of hers.
proc log_in {args} {
    $::admin call ACL SETUSER ann reset on nopass {*}$args
    set client [$::server connect]
    $client call AUTH ann any
    return $client
}
