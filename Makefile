# Builds, tests and checks Shrike. docs/testing.md describes each target and variable.
#
#   make [run]                        build/shrike
#   make DEBUG=1                      build/debug/shrike: quick to build, with the costly checks
#   make SANITIZE=address,undefined   build/address-undefined/shrike
#   make test [TESTS=file] [MATCH=pattern], make unit-NAME, make test-peers, make test-clients
#   make test-partitions, make coverage, make fuzz, make bench
#   make lint, make format, make docs, make clean
#   make install [PREFIX=folder], make uninstall, make deb, make dist, make test-install

BUILD ?= build
PEERS ?= $(BUILD)/peers

comma := ,
ifdef SANITIZE
OUT := $(BUILD)/$(subst $(comma),-,$(SANITIZE))
MODE_FLAGS := -O1 -DSHRIKE_DEBUG -fsanitize=$(SANITIZE) -fno-sanitize-recover=all \
              -fno-omit-frame-pointer
else ifdef COVERAGE
OUT := $(BUILD)/coverage
MODE_FLAGS := -O1 -DSHRIKE_DEBUG --coverage
else ifdef DEBUG
OUT := $(BUILD)/debug
MODE_FLAGS := -O1 -DSHRIKE_DEBUG
else
OUT := $(BUILD)
MODE_FLAGS := -O2 -flto=auto -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
endif

include deps/libraries.mk

POLLER_FLAG_evport := -DPOLLER_EVPORT
POLLER_FLAG_epoll := -DPOLLER_EPOLL
POLLER_FLAG_kqueue := -DPOLLER_KQUEUE
POLLER_FLAG_select := -DPOLLER_SELECT
POLLER_FLAG := $(if $(POLLER),$(or $(POLLER_FLAG_$(POLLER)), \
                 $(error POLLER must be evport, epoll, kqueue or select)))

# Warnings are errors only on request, so that a newer compiler cannot break a user's build.
WARNINGS := -Wall -Wextra $(if $(WERROR),-Werror)
HARDENING := -fPIE -fstack-protector-strong -fstack-clash-protection
LANGUAGE := -std=gnu17 -D_GNU_SOURCE -Isrc $(LIBRARY_CFLAGS)
CODE_FLAGS := -g -pthread $(MODE_FLAGS) $(HARDENING) $(WARNINGS)

# COMPILE leaves out POLLER_FLAG, so that a test can choose a back end of its own.
COMPILE = $(CC) $(LANGUAGE) $(CODE_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(CODE_FLAGS) $(CFLAGS) -pie -Wl,-z,relro,-z,now $(LDFLAGS)
LIBS = $(LIBRARY_LIBS) -lm $(LDLIBS)

SOURCES := $(wildcard src/*.c src/*/*.c src/*/*/*.c)
OBJECTS := $(SOURCES:%.c=$(OUT)/%.o)
SHRIKE := $(OUT)/shrike
ARCHIVE := $(OUT)/libshrike.a

.PHONY: all run test run-tests test-peers test-partitions measure lint format docs clean FORCE
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-print-directory --no-builtin-rules

# Commands are shown in brief, unless V=1.
show = $(if $(V),,@echo '  $(1) $(@:$(OUT)/%=%)';)

# ---- The server

all: $(SHRIKE)

$(SHRIKE): $(OBJECTS) $(OUT)/sources.stamp
	$(call show,LINK) $(LINK) $(OBJECTS) -o $@ $(LIBS)

$(OUT)/%.o: %.c $(OUT)/flags.stamp
	@mkdir -p $(@D)
	$(call show,CC) $(COMPILE) $(POLLER_FLAG) $(EXTRA_CFLAGS) -c $< -o $@

# It is called only on processors that have these instructions, which LTO must not spread.
$(OUT)/src/types/digest_avx2.o: private EXTRA_CFLAGS = \
    $(if $(findstring x86_64,$(shell $(CC) -dumpmachine)),-mavx2 -fno-lto)

include src/server/http/http.mk

# A stamp is rewritten only when its text changes, so what depends on it is rebuilt only then.
stamp = mkdir -p $(@D); text='$(subst ','\'',$(1))'; \
        [ "$$text" = "$$(cat $@ 2>/dev/null)" ] || printf '%s\n' "$$text" > $@

$(OUT)/flags.stamp: FORCE
	@deps/install --check build
	@$(call stamp,$(COMPILE) $(POLLER_FLAG) $(LINK) $(LIBS))

$(OUT)/sources.stamp: FORCE
	@$(call stamp,$(SOURCES))

# A target that installs packages goes on in a second make, which asks pkg-config again.
run:
	@deps/install build
	@$(MAKE) all
	$(SHRIKE) redis.conf $(ARGS)

# ---- Tests

# Every cmocka program that `make test` runs. A fragment that builds one in its own way adds it
# here, as $(OUT)/tests/unit/NAME_test, and writes its rule with COMPILE, LINK and UNIT_LIBS.
UNIT_PROGRAMS := $(patsubst %.c,$(OUT)/%,$(wildcard tests/unit/*_test.c))
UNIT_LIBS = $(ARCHIVE) $(CMOCKA_LIBS) $(LIBS)
-include tests/unit/pollers.mk

CLIENT_PROGRAMS := $(patsubst %.c,$(OUT)/%,$(wildcard tests/client/*_test.c))
TESTS ?= $(wildcard tests/server/*.tcl) $(UNIT_PROGRAMS) $(CLIENT_PROGRAMS)

# From an archive, a unit test takes only the objects that it needs.
$(ARCHIVE): $(filter-out $(OUT)/src/main.o,$(OBJECTS)) $(OUT)/sources.stamp
	@rm -f $@
	$(call show,AR) $(AR) rcs $@ $(filter %.o,$^)

$(OUT)/tests/%.o: private EXTRA_CFLAGS = $(TEST_CFLAGS)

$(OUT)/tests/unit/%_test: $(OUT)/tests/unit/%_test.o $(ARCHIVE)
	$(call show,LINK) $(LINK) $(filter %.o,$^) -o $@ $(UNIT_LIBS)

$(OUT)/tests/client/%_test: $(OUT)/tests/client/%_test.o
	$(call show,LINK) $(LINK) $^ -o $@ $(HIREDIS_LIBS) $(CMOCKA_LIBS)

unit-%: $(OUT)/tests/unit/%_test
	$<

test:
	@deps/install build test
	@$(MAKE) run-tests

# Libraries to preload. Tests find them beside the server, and are skipped where there are none.
PRELOADS := $(if $(filter Linux,$(shell uname -s)),$(OUT)/disk_faults.so $(OUT)/clock_steps.so)

$(OUT)/%.so: tests/harness/%.c
	@mkdir -p $(@D)
	$(call show,CC) $(CC) -O2 -D_GNU_SOURCE $(WARNINGS) -shared -fPIC -pthread $< -o $@ -ldl

run-tests: $(SHRIKE) $(PRELOADS) $(filter-out %.tcl,$(TESTS))
	@tests/run --server $(SHRIKE) $(if $(MATCH),--match '$(MATCH)') $(ARGS) $(TESTS)

SEARCH_MODULE := $(BUILD)/search/usr/lib/redis/modules/redisearch.so

test-peers:
	@deps/install build peers
	@deps/install-conda $(PEERS)/redis redis-server redis-server=8.8.0
	@deps/install-conda $(PEERS)/redis-7.0 redis-server redis-server=7.0.10
	@deps/install-conda $(PEERS)/valkey valkey-server valkey-server=9.1.0
	@test -f $(SEARCH_MODULE) || deps/unpack $(BUILD)/search redis-redisearch
	@$(MAKE) all test-modules
	@python3 tests/peers --shrike $(SHRIKE) --redis $(PEERS)/redis/bin/redis-server \
		--old-redis $(PEERS)/redis-7.0/bin/redis-server --search $(SEARCH_MODULE) \
		--valkey $(PEERS)/valkey/bin/valkey-server --modules $(OUT)/modules $(ARGS)

test-partitions:
	@PATH="$$PATH:/usr/sbin" deps/install build peers $(if $(filter Linux,$(shell uname -s)),network)
	@$(MAKE) all
	@PYTHONPATH=tests/peers python3 tests/partitions --server $(SHRIKE) $(ARGS)

$(OUT)/pass_meter.so: tests/measure/pass_meter.c
	$(call show,CC) $(CC) -O2 $(WARNINGS) -shared -fPIC $< -o $@

measure: $(SHRIKE) $(OUT)/pass_meter.so
	@PYTHONPATH=tests/peers python3 tests/measure --meter $(OUT)/pass_meter.so $(SHRIKE) $(ARGS)

-include tests/clients/clients.mk
-include tests/coverage/coverage.mk
-include tests/fuzz/fuzz.mk
-include tests/http/http.mk
-include utils/bench.mk
-include tests/modules/modules.mk
-include tests/soak/soak.mk
-include tests/speed/speed.mk

# ---- Installing

-include packaging/packaging.mk

# ---- Upkeep

-include tests/lint/lint.mk

# A page is replaced only once the whole of it has been printed.
docs: $(SHRIKE)
	for page in commands configuration; do \
	    $(SHRIKE) --manual $$page > $(OUT)/page.md && mv $(OUT)/page.md docs/$$page.md || exit; \
	done
	sed '/^<!-- The rest is written/q' docs/modules.md > $(OUT)/page.md
	$(SHRIKE) --manual modules >> $(OUT)/page.md && mv $(OUT)/page.md docs/modules.md

clean:
	rm -rf $(BUILD)

-include $(wildcard $(OBJECTS:.o=.d) $(OUT)/tests/*/*.d $(OUT)/tests/*/*/*.d)
