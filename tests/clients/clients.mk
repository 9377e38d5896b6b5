# `make test-clients`, and the libraries that it runs. Included by the Makefile.

CLIENTS ?= $(BUILD)/clients

# Installing these would start the exporter as a service, and a timer of PHP's.
UNPACKED := prometheus-redis-exporter php8.2-cli php8.2-igbinary php8.2-redis

.PHONY: test-clients client-libraries client-packages

test-clients:
	@deps/install build
	@$(MAKE) all client-libraries
	@PYTHONPATH=tests/peers python3 tests/clients --libraries $(CLIENTS) $(SHRIKE) $(ARGS)

client-libraries: client-packages $(patsubst %,$(CLIENTS)/%.installed,python node debian)

client-packages:
	@deps/install clients

$(CLIENTS)/python.installed: tests/clients/conda.txt
	@rm -rf $(basename $@)
	@deps/install-conda $(basename $@) python $$(cat $<)
	@touch $@

$(CLIENTS)/node.installed: tests/clients/package.json tests/clients/package-lock.json
	@mkdir -p $(basename $@)
	@cp $^ $(basename $@)
	@cd $(basename $@) && \
	    npm ci --ignore-scripts --engine-strict --no-audit --no-fund --loglevel error
	@touch $@

$(CLIENTS)/debian.installed: tests/clients/clients.mk
	@rm -rf $(basename $@)
	@deps/unpack $(basename $@) $(UNPACKED)
	@touch $@
