# `make lint` and `make format`. Included by the Makefile.

C_FILES := $(sort $(shell find src tests utils -name '*.[ch]'))
SHELL_SCRIPTS = $(shell grep -rlE '^.!/bin/(ba)?sh' .ci deps packaging tests $(wildcard utils))
RUFF := $(or $(shell command -v ruff),$(PEERS)/ruff/bin/ruff)
RUFF_FLAGS := --quiet --no-cache

# How far the analyzer follows each function's paths. Its own default, 225000, takes thrice as long.
TIDY_NODES ?= 30000

.PHONY: lint-text lint-links lint-code ruff

lint:
	@deps/install build test lint
	@$(MAKE) --keep-going lint-text lint-links lint-code BUILD=$(BUILD)/lint PEERS=$(PEERS) WERROR=1

lint-text: ruff
	@clang-format --dry-run --Werror $(C_FILES)
	@awk -f tests/lint/layers.awk $(filter src/%,$(C_FILES))
	@! grep -n __builtin_prefetch $(filter-out src/base/core.h,$(C_FILES)) || \
	    { echo 'Use cache_load, whose calls gcc cannot drop'; false; }
	@shellcheck $(SHELL_SCRIPTS)
	@for file in tests/clients/node/*.js; do node --check $$file || exit; done
	@for file in src/server/http/page/*.js; do node --input-type=module --check <$$file || exit; done
	@for file in tests/clients/ruby/*.rb; do ruby -wc $$file >/dev/null || exit; done
	@$(RUFF) check $(RUFF_FLAGS) tests
	@$(RUFF) format $(RUFF_FLAGS) --check tests

lint-links:
	@awk -f tests/lint/links.awk Makefile *.md *.conf \
	    $$(find .ci deps docs packaging src tests utils -type f ! -name '*.pyc')

# gcc's warnings come from making the objects, and clang's from clang-tidy. Nothing is linked, since
# that is where a release build spends its time.
lint-code: $(patsubst %.c,$(OUT)/%.tidy,$(filter %.c,$(C_FILES)))

# The object knows which headers the file reads, so a file is checked again only when need be.
$(OUT)/%.tidy: %.c $(OUT)/%.o .clang-tidy
	$(call show,TIDY) clang-tidy --quiet $< -- $(LANGUAGE) $(WARNINGS) $(TEST_CFLAGS) \
	    -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES) $(TIDY_FLAGS)
	@touch $@

# Each back end is checked as if it were the chosen one.
$(OUT)/src/event/poller_%.tidy: TIDY_FLAGS = $(POLLER_FLAG_$(<:src/event/poller_%.c=%)) \
                                             -Itests/unit/shims

format: ruff
	@clang-format -i $(C_FILES)
	@$(RUFF) format $(RUFF_FLAGS) tests

ruff:
	@command -v ruff >/dev/null || deps/install-conda $(PEERS)/ruff ruff ruff=0.16.9
