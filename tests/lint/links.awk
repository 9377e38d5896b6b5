# Fails on a link, an anchor or a path that leads nowhere. Its arguments are all the project's files.
#
# A path may leave out folders at its start, as `base/heap.c` and `heap.c` do.
BEGIN {
    for (i = 1; i < ARGC; i++) {
        for (path = ARGV[i]; path != ""; sub(/\/?[^\/]*$/, "", path)) {
            is_target[path] = 1
            tail = path
            do is_known[tail] = 1; while (sub(/^[^\/]*\//, "", tail))
        }
        if (ARGV[i] ~ /\.png$/) ARGV[i] = ""
    }
}

function complain(place, what) {
    print place ": there is no " what
    failed = 1
}

function note_heading(text) {
    sub(/^#+ /, "", text)
    gsub(/[^a-z0-9 _-]/, "", text)
    gsub(/ /, "-", text)
    is_target[FILENAME "#" text] = 1
}

function note_link(target,    folder) {
    if (target ~ /^[a-z]+:/) return
    folder = FILENAME
    if (target !~ /^#/) sub(/[^\/]*$/, "", folder)
    target = folder target
    while (sub(/[^\/]+\/\.\.\//, "", target)) {}
    wanted[target] = FILENAME ":" FNR
}

function check_word(word) {
    sub(/\.+$/, "", word)
    sub(/^(\.\.?\/)+/, "", word)
    if (word ~ /^docs\/[a-z-]+\.md#/) wanted[word] = FILENAME ":" FNR
    else if (word ~ /^[a-z][a-z0-9_\/-]*\.(c|h|md|mk|py|tcl|awk)$/ ||
             word ~ /^(deps|docs|packaging|src|tests|utils)(\/[a-z0-9_-]+)+$/)
        if (!(word in is_known)) complain(FILENAME ":" FNR, word)
}

FNR == 1 { is_page = FILENAME ~ /\.md$/; is_fenced = 0 }
is_page && /^```/ { is_fenced = !is_fenced }
is_page && !is_fenced && /^#+ / { note_heading(tolower($0)) }

is_page && !is_fenced {
    for (rest = $0; match(rest, /\]\([^) ]+\)/); rest = substr(rest, RSTART + RLENGTH))
        note_link(substr(rest, RSTART + 2, RLENGTH - 3))
}

# Of code only the comments count.
is_page || match($0, /(^|[ \t])(\/\*|\*|\/\/|#) /) {
    count = split(is_page ? $0 : substr($0, RSTART), words, /[][ \t`'"(),:;]+/)
    for (i = 1; i <= count; i++) check_word(words[i])
}

END {
    for (target in wanted) if (!(target in is_target)) complain(wanted[target], target)
    exit failed
}
