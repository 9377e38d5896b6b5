# Installing, the Debian package and the source archive. Included by the Makefile, and described in
# docs/installing.md.

PREFIX ?= /usr/local
VERSION := $(shell awk -F'"' '/define SHRIKE_VERSION/ { print $$2 }' src/base/version.h)

.PHONY: install uninstall deb dist test-install

install: $(SHRIKE)
	@DESTDIR="$(DESTDIR)" packaging/files install "$(PREFIX)" $(SHRIKE) $(if $(REDIS_NAMES),--redis-names)

uninstall:
	@DESTDIR="$(DESTDIR)" packaging/files uninstall "$(PREFIX)"

deb:
	@deps/install build deb
	@$(MAKE) all
	@packaging/build-deb $(SHRIKE) $(VERSION) $(OUT)

dist:
	@mkdir -p $(BUILD)
	@git diff --quiet HEAD || echo 'Changes that are not committed are left out' >&2
	git archive --prefix=shrike-$(VERSION)/ -o $(BUILD)/shrike-$(VERSION).tar.gz HEAD

# The tests build a clone, so they see only what is committed.
test-install:
	@PATH="$$PATH:/usr/sbin" deps/install build test deb install
	@tests/run --timeout 600 $(ARGS) tests/install/install.tcl
