# The first tests of backpressure.tcl, over TLS.

repeat_over_tls backpressure.tcl
