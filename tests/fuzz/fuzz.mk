# `make fuzz`. Included by the Makefile.
#
# A target is NAME_fuzz.c. NAME_seeds.tcl writes its first inputs to the folder that it is given.

FUZZ ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_SECONDS ?= 60
FUZZ_FLAGS := -max_total_time=$(FUZZ_SECONDS) -max_len=8192 -timeout=30 -malloc_limit_mb=64 \
              -verbosity=0 -print_final_stats=1

.PHONY: fuzz

fuzz:
	@deps/install build fuzz
	@$(MAKE) $(FUZZ:%=run-fuzz-%) CC=clang SANITIZE=address,undefined BUILD=$(BUILD)/fuzz \
	    CFLAGS=-fsanitize=fuzzer-no-link

$(OUT)/tests/fuzz/%_fuzz: $(OUT)/tests/fuzz/%_fuzz.o $(ARCHIVE)
	$(call show,LINK) $(LINK) -fsanitize=fuzzer $^ -o $@ $(LIBS)

# The corpus is kept from run to run, and an input that fails is left beside it.
run-fuzz-%: $(OUT)/tests/fuzz/%_fuzz
	@mkdir -p $(BUILD)/$*
	@tclsh tests/fuzz/$*_seeds.tcl $(BUILD)/$*
	$< $(FUZZ_FLAGS) -artifact_prefix=$(BUILD)/$*- $(ARGS) $(BUILD)/$*

# Tracing its loops would take a third of the cluster's targets' time, and teach the fuzzer nothing.
ifneq ($(findstring fuzzer,$(CFLAGS)),)
$(OUT)/src/cluster/slot_bits.o: private EXTRA_CFLAGS = -fno-sanitize=fuzzer-no-link
endif

$(OUT)/tests/fuzz/packing_fuzz.o: tests/fuzz/packing_fuzz.lua
