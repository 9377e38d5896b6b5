# Checks that each folder of src includes only from itself and from the folders before it here.
BEGIN {
    count = split("base config event resp net types store persist exec commands " \
                  "script replication cluster sentinel module server tools main.c", layers)
    for (i = 1; i <= count; i++) rank[layers[i]] = i
}

function complain(message) {
    print FILENAME ":" FNR ": " message
    failed = 1
}

FNR == 1 {
    split(FILENAME, path, "/")
    layer = path[2]
    if (!(layer in rank)) complain(layer " has no place in tests/lint/layers.awk")
}

/^[ \t]*#[ \t]*include[ \t]*"/ && layer in rank {
    split($0, quoted, "\"")
    split(quoted[2], path, "/")
    if (!(path[1] in rank) || quoted[2] ~ /\.\./) complain("write this as \"folder/file.h\"")
    else if (rank[path[1]] > rank[layer]) complain(layer " may not include from " path[1])
}

END { exit failed }
