# `make test-http`. Included by the Makefile.

HTTP_TOOLS ?= $(BUILD)/http-tools

.PHONY: test-http

test-http:
	@deps/install build http
	@$(MAKE) all $(HTTP_TOOLS).installed
	@PYTHONPATH=tests/peers python3 tests/http --tools $(HTTP_TOOLS)/usr/bin \
	    --screenshots $(BUILD)/screenshots $(SHRIKE) $(ARGS)

# Installing these would start them as services.
$(HTTP_TOOLS).installed: tests/http/http.mk
	@rm -rf $(HTTP_TOOLS)
	@deps/unpack $(HTTP_TOOLS) prometheus prometheus-redis-exporter
	@touch $@
