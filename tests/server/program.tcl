# The program's own options, and the pages that it writes.

test "--version and -v give both versions" {
    foreach option {--version -v} {
        expect [program_output $option] \
            matches "Shrike server v=8.8.0 shrike=*.*.* malloc=* bits=*\n"
    }
}

test "--help and -h give the usage" {
    foreach option {--help -h} { expect [program_output $option] matches "Usage: shrike *" }
}

test "--manual names its pages" {
    foreach arguments {--manual {--manual nothing} {--manual commands more}} {
        expect [failed_start -args $arguments] contains "commands, configuration or modules"
    }
}

test "the generated pages are current: `make docs` writes them" {
    foreach page {commands configuration} {
        set committed [split [read_file [project_file docs/$page.md]] \n]
        foreach line [split [program_output --manual $page] \n] expected $committed {
            expect $expected is $line
        }
    }
}
