# The tests of pubsub.tcl, over TLS.

repeat_over_tls pubsub.tcl
