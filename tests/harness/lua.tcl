# For tests that run scripts.

proc lua {source args} { call EVAL $source 0 {*}$args }

# The error that a script fails with, less the script's name and line.
proc lua_error {source args} { regsub { script: [0-9a-f]{40}.*} [refusal EVAL $source 0 {*}$args] "" }
