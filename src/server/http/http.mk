# The status page's files are read by the assembler, so the compiler does not list them, and
# link-time optimisation does not see their names. Included by the Makefile.

$(OUT)/src/server/http/assets.o: $(wildcard src/server/http/page/*)
$(OUT)/src/server/http/assets.o: private EXTRA_CFLAGS = -fno-lto
