# `make bench [SERVERS='redis-server ...'] [ARGS='--rounds 3']`. Included by the Makefile.

.PHONY: bench

bench:
	@deps/install build bench
	@$(MAKE) all
	@utils/bench --folder $(OUT) $(ARGS) $(SHRIKE) $(SERVERS)
