# The tests of blocking.tcl, over TLS.

repeat_over_tls blocking.tcl
