# The tests of monitor.tcl, over TLS.

repeat_over_tls monitor.tcl
