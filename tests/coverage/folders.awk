# Sums gcovr's CSV by folder of src. Fails if less than `minimum` percent of all lines have run.

function row(name, ran, lines) {
    return sprintf("%-18s %6d of %6d lines %6.1f%%", name, ran, lines, lines ? 100 * ran / lines : 0)
}

NR > 1 {
    folder = split($1, parts, "/") > 2 ? parts[1] "/" parts[2] : parts[1]
    lines[folder] += $2
    ran[folder] += $3
    all_lines += $2
    all_ran += $3
}

END {
    for (folder in lines) print row(folder, ran[folder], lines[folder]) | "sort"
    close("sort")
    print row("In all", all_ran, all_lines)
    if (all_lines && 100 * all_ran >= minimum * all_lines) exit 0
    print "That is less than " minimum "%"
    exit 1
}
