# `make fuzz` and `make test-corpus`. Included by the Makefile.
#
# A target is NAME_fuzz.c. NAME_seeds.tcl writes its first inputs to the folder that it is given. An
# input that once failed becomes a seed.

FUZZ ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_SECONDS ?= 60
FUZZ_FLAGS := -max_total_time=$(FUZZ_SECONDS) -max_len=8192 -timeout=30 -malloc_limit_mb=64 \
              -verbosity=0 -print_final_stats=1
FUZZ_INPUTS = $(filter %.o,$^) -o $@ $(ARCHIVE) $(LIBS) $(WRAPPED:%=-Wl,--wrap=%)

.PHONY: fuzz test-corpus

fuzz:
	@deps/install build fuzz
	@$(MAKE) $(FUZZ:%=run-fuzz-%) CC=clang SANITIZE=address,undefined BUILD=$(BUILD)/fuzz \
	    CFLAGS=-fsanitize=fuzzer-no-link

$(OUT)/tests/fuzz/%_fuzz: $(OUT)/tests/fuzz/%_fuzz.o $(ARCHIVE)
	$(call show,LINK) $(LINK) -fsanitize=fuzzer $(FUZZ_INPUTS)

$(OUT)/tests/fuzz/%_replay: $(OUT)/tests/fuzz/%_fuzz.o $(OUT)/tests/fuzz/replay.o $(ARCHIVE)
	$(call show,LINK) $(LINK) $(FUZZ_INPUTS)

# Runs every target on its seeds, in whichever build is chosen.
test-corpus: $(FUZZ:%=$(OUT)/tests/fuzz/%_replay)
	@tests/fuzz/replay-seeds $^

# The corpus is kept from run to run, and an input that fails is left beside it.
run-fuzz-%: $(OUT)/tests/fuzz/%_fuzz
	@mkdir -p $(BUILD)/$*
	@tclsh tests/fuzz/$*_seeds.tcl $(BUILD)/$*
	$< $(FUZZ_FLAGS) -artifact_prefix=$(BUILD)/$*- $(ARGS) $(BUILD)/$*

# Tracing its loops would take a third of the cluster's targets' time, and teach the fuzzer nothing.
ifneq ($(findstring fuzzer,$(CFLAGS)),)
$(OUT)/src/cluster/slot_bits.o: private EXTRA_CFLAGS = -fno-sanitize=fuzzer-no-link
$(OUT)/tests/fuzz/commands/%.o: private EXTRA_CFLAGS = -fno-sanitize=fuzzer-no-link
endif

$(OUT)/tests/fuzz/packing_fuzz.o: tests/fuzz/packing_fuzz.lua

COMMANDS_PROGRAMS := $(OUT)/tests/fuzz/commands_fuzz $(OUT)/tests/fuzz/commands_replay
$(COMMANDS_PROGRAMS): $(OUT)/tests/fuzz/commands/scenario.o $(OUT)/tests/fuzz/commands/world.o
$(COMMANDS_PROGRAMS): private WRAPPED := clock_gettime poller_wait recv send sendmsg
$(OUT)/tests/fuzz/commands_fuzz: $(OUT)/tests/fuzz/commands/mutate.o
# With so many features, libFuzzer's usual schedule would take longer than the commands.
run-fuzz-commands: FUZZ_FLAGS += -entropic=0 -max_len=2048
