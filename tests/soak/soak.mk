# The soak: `make soak` takes half an hour, and `make test-soak` some seconds.

SOAK = PYTHONPATH=tests/peers python3 tests/soak --server $(SHRIKE)

.PHONY: soak test-soak

soak: $(SHRIKE)
	@$(SOAK) $(ARGS)

test-soak: $(SHRIKE)
	@$(SOAK) --minutes 0.05 --cpu 1 --maxmemory 8mb $(ARGS)
