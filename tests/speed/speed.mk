# `make speed SERVERS='redis-server ...'` and `make test-speed`. Included by the Makefile.

.PHONY: speed test-speed

SPEED := PYTHONPATH=tests/peers python3 tests/speed $(SHRIKE)

speed: $(SHRIKE)
	@$(SPEED) $(SERVERS) $(ARGS)

test-speed:
	@deps/install build peers
	@$(MAKE) all
	@$(SPEED) --check
