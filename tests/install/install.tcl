# Installing: from a clone, from the source archive, and from the Debian package under systemd. The
# tests run in order, and later ones use what earlier ones have built.

set NAMES {redis-benchmark redis-check-aof redis-check-rdb redis-cli redis-sentinel redis-server}
set clone "[scratch_folder]/my clone"

proc run {args} { exec {*}$args 2>@1 }

# The output of a command that must fail.
proc failure {args} {
    if {![catch {run {*}$args} output]} { error "it has not failed: $args\n$output" }
    return $output
}

# A make of its own, and a quick one: what is tested is where the files go.
proc make_command {folder args} {
    list env -u MAKEFLAGS -u MAKELEVEL -u BUILD -u DESTDIR -u PREFIX \
        make -s -C $folder -j[exec nproc] DEBUG=1 "CFLAGS=-O0 -g0 -w" V=1 {*}$args
}

proc make {folder args} { run {*}[make_command $folder {*}$args] }

proc files_in {folder} { lsort [split [run find $folder ! -type d -printf {%P\n}] \n] }

proc expect_key_to_outlast_restart {program} {
    set ::harness::program $program
    set server [new_server]
    [$server connect] call SET name ada
    expect [[[$server restart] connect] call GET name] is ada
}

test "a clone installs a program that needs nothing of the clone" {
    run git clone --quiet file://[project_file .] $clone
    set prefix "[scratch_folder]/my prefix"
    make $clone install PREFIX=$prefix
    file rename $clone $clone.away
    defer file rename $clone.away $clone
    expect_key_to_outlast_restart $prefix/bin/shrike
    expect [read_file $prefix/lib/systemd/system/shrike.service] contains \
        "ExecStart=\"$prefix/bin/shrike\" /etc"
}

test "Redis's names are installed off the path, and take their roles" {
    expect [files_in $prefix/bin] is shrike
    expect [files_in $prefix/libexec/shrike] is $NAMES
    set harness::program $prefix/libexec/shrike/redis-server
    expect [run $prefix/libexec/shrike/redis-cli -p [[new_server] port] PING] is PONG
}

test "the manual page has no faults" {
    set page $prefix/share/man/man1/shrike.1
    expect [run groff -man -ww -z $page] is ""
    foreach name $NAMES { expect [run groff -man -Tascii -P-cbou $page] contains $name }
}

test "the libraries inside the program bring their notices" {
    set notices $prefix/share/doc/shrike/notices
    foreach {package word} {
        liblua* PUC-Rio  lua-cjson* Pulford  lua-bitop* Pall  libmsgpack* FURUHASHI
        libxxhash* Collet  libgcc* libbacktrace
    } {
        expect [read_file [lindex [glob -directory $notices $package] 0]] contains $word
    }
}

test "DESTDIR holds all the files, none names it, and uninstall takes only those" {
    set stage [scratch_folder]
    write_file $stage/usr/bin/redis-cli "the real one"
    make $clone install DESTDIR=$stage PREFIX=/usr
    expect [files_in $stage/usr] is [lsort [list bin/redis-cli {*}[files_in $prefix]]]
    expect [read_file $stage/usr/lib/systemd/system/shrike.service] contains ExecStart=/usr/bin/shrike
    make $clone uninstall DESTDIR=$stage PREFIX=/usr
    expect [files_in $stage] is usr/bin/redis-cli
}

test "REDIS_NAMES puts the names on the path, but never over Redis's own" {
    expect [failure {*}[make_command $clone install DESTDIR=$stage PREFIX=/usr REDIS_NAMES=1]] \
        contains "redis-cli is not Shrike's"
    expect [files_in $stage] is usr/bin/redis-cli
    file delete $stage/usr/bin/redis-cli
    foreach _ {first again} { make $clone install DESTDIR=$stage PREFIX=/usr REDIS_NAMES=1 }
    expect [files_in $stage/usr/bin] is "$NAMES shrike"
    expect [run $stage/usr/bin/redis-server --version] contains Shrike
    make $clone uninstall DESTDIR=$stage PREFIX=/usr
    expect [files_in $stage] is ""
}

test "a relative PREFIX is refused" {
    expect [failure {*}[make_command $clone install PREFIX=here]] contains "must begin with a slash"
}

test "the source archive has every file, and installs without git" {
    make $clone dist
    set folder [scratch_folder]
    run tar -C $folder -xf [lindex [glob $clone/build/shrike-*.tar.gz] 0]
    set source [glob $folder/shrike-*]
    expect [run diff -r -x .git -x build $clone $source] is ""

    # The sources are the same, so their objects need not be compiled again.
    run cp -r $clone/build $source
    file delete $source/build/debug/shrike
    file link -symbolic $folder/git [auto_execok false]
    run env PATH=$folder:$env(PATH) {*}[make_command $source install PREFIX=$folder/usr]
    expect_key_to_outlast_restart $folder/usr/bin/shrike
}

test "the package names its libraries and its conffile" {
    make $clone deb
    set package [lindex [glob $clone/build/debug/shrike_*.deb] 0]
    foreach library {libc6 libjemalloc2 libssl3 libmicrohttpd12} {
        expect [run dpkg-deb --field $package Depends] matches "*$library (>= *"
    }
    foreach source {lua5.1 lua-cjson lua-bitop msgpack-c xxhash} {
        expect [run dpkg-deb --field $package Built-Using] contains "$source (= "
    }
    expect [run dpkg-deb --contents $package] contains /doc/shrike/notices/lua-cjson-dev
    expect [run dpkg-deb --info $package conffiles] is /etc/shrike/redis.conf
}

# ---- On a copy of this machine

proc boot_machine {} {
    set ::share [scratch_folder]
    set ::machine [open |[list [project_file tests/install/machine] $::share 2>@stderr] r+]
    gets $::machine answer
    if {[regexp {^lacks (.*)} $answer -> need]} { skip [set ::excuse "it needs $need"] }
    expect [string is digit -strict $answer] is 1
    set ::machine_pid $answer
    wait_until {![catch {inside systemctl is-system-running}]}
}

set excuse "the copy has not booted"

# Only the copy has this folder, so nothing runs if the id should have passed to another process.
proc inside {args} {
    if {![info exists ::machine_pid]} { skip $::excuse }
    run nsenter --all --target $::machine_pid env -i --chdir /only-in-the-copy \
        PATH=/usr/sbin:/usr/bin timeout --signal KILL 60 {*}$args
}

proc ask {args} { inside shrike cli -p 6380 {*}$args }

proc unit {property} { inside systemctl show --value --property $property shrike }

proc add_settings {args} { inside tee -a /etc/shrike/redis.conf << [join $args \n]\n }

test "the package starts a service of its own user, which keeps a key across a restart" {
    boot_machine
    file copy $package $share/shrike.deb
    inside dpkg --install /mnt/shrike.deb
    expect [list [unit ActiveState] [unit UnitFileState]] is "active enabled"
    expect [inside ps -o user= [unit MainPID]] is shrike
    expect [ask SET name ada] is OK
    inside systemctl restart shrike
    expect [ask GET name] is ada
    expect [inside stat -c {%U %a} /var/lib/shrike /var/lib/shrike/dump.rdb] is "shrike 700\nshrike 600"
    expect [inside dpkg --verify shrike] is ""
}

test "systemd finds no fault in the unit, and little exposed" {
    expect [inside systemd-analyze verify --man=no shrike.service] is ""
    expect [inside systemd-analyze security --threshold=20 shrike.service] contains OK
}

test "Debian's Redis shares no file with it, and runs beside it" {
    set ours [inside dpkg --listfiles shrike]
    run [project_file deps/unpack] $share/redis redis-server redis-tools redis-sentinel
    foreach path [files_in $share/redis] { expect $ours\n lacks /$path\n }
    expect [read_file $share/redis/lib/systemd/system/redis-server.service] contains User=redis

    inside cp -r /mnt/redis/usr /mnt/redis/etc /
    inside mkdir -p /var/lib/redis /var/log/redis
    inside redis-server /etc/redis/redis.conf
    wait_until {![catch {inside redis-cli PING}]}
    expect [inside redis-cli INFO server] lacks shrike
    inside systemctl restart shrike
    expect [inside redis-cli -p 6380 GET name] is ada
    inside redis-cli SHUTDOWN NOSAVE
}

test "the service can rewrite its settings, its users and its data, and nothing else" {
    inside touch /etc/shrike/users.acl
    add_settings "aclfile /etc/shrike/users.acl" "logfile /var/log/shrike/log" \
        "unixsocket /run/shrike/socket" "enable-protected-configs yes" "enable-module-command yes"
    inside systemctl restart shrike
    foreach command {{CONFIG SET maxmemory 1gb} {CONFIG REWRITE} {ACL SETUSER ada} {ACL SAVE} SAVE} {
        expect [ask {*}$command] is OK
    }
    ask BGREWRITEAOF
    wait_until {[string match *aof_rewrite_in_progress:0* [ask INFO persistence]]}
    expect [ask INFO persistence] contains aof_last_bgrewrite_status:ok
    inside install -d -o shrike /srv/elsewhere
    inside systemctl restart shrike
    expect [ask CONFIG GET maxmemory] is "maxmemory\n1073741824"
    expect [inside shrike cli -s /run/shrike/socket ACL USERS] contains ada
    expect [inside cat /var/log/shrike/log] contains "Ready to accept"
    expect [inside stat -c {%G %a} /etc/shrike/redis.conf] is "shrike 640"
    expect [inside sh -c "! nsenter --mount --target [unit MainPID] touch /srv/elsewhere/file"] \
        contains Read-only
}

test "it loads a module built on the installed header, but not from where it can write" {
    inside cc -shared -fPIC -I/usr/include/shrike -o /usr/lib/probe.so -x c - << {
        #include "redismodule.h"
        int RedisModule_OnLoad(RedisModuleCtx *context, RedisModuleString **argv, int argc) {
            return RedisModule_Init(context, "probe", 1, REDISMODULE_APIVER_1);
        }
    }
    inside cp /usr/lib/probe.so /var/lib/shrike
    catch {ask MODULE LOAD /var/lib/shrike/probe.so} answer
    expect $answer contains "Error loading"
    expect [ask MODULE LOAD /usr/lib/probe.so] is OK
}

test "systemd waits for a load or a save however long, and restarts a server that was killed" {
    expect [list [unit TimeoutStartUSec] [unit TimeoutStopUSec]] is "infinity infinity"
    ask SET latest write
    inside systemctl kill --signal KILL shrike
    wait_until {[unit NRestarts] == 1 && [unit ActiveState] eq "active"}
    expect [ask GET latest] is write
}

test "an upgrade keeps the settings, and restarts the service" {
    set old_pid [unit MainPID]
    inside dpkg --install /mnt/shrike.deb
    expect [unit MainPID] is_not $old_pid
    expect [ask CONFIG GET maxmemory] is "maxmemory\n1073741824"
}

test "removal stops the service and keeps the data, and so does a purge" {
    inside dpkg --remove shrike
    expect [unit ActiveState] is inactive
    expect [inside ls /etc/shrike] contains redis.conf
    inside dpkg --purge shrike
    expect [inside find /etc /usr/bin /usr/libexec -path *shrike*] is "/etc/shrike\n/etc/shrike/users.acl"
    inside dpkg --install /mnt/shrike.deb
    expect [ask GET name] is ada
}

if {[info exists machine]} { close $machine }
