# The modules that tests load, and the example. Included by the Makefile. They are built without
# sanitizers, so that the very same files load in Redis.

# Only quoted names are sought in src/module, or its string.h would hide the system's.
MODULE_SOURCES := $(wildcard tests/modules/*.c utils/*.c)
TEST_MODULES := $(patsubst %.c,$(OUT)/modules/%.so,$(notdir $(MODULE_SOURCES)))
BUILD_MODULE = $(CC) -std=gnu17 -D_GNU_SOURCE -O1 -g $(WARNINGS) -iquote src/module \
               -shared -fPIC -pthread

.PHONY: test-modules
test-modules: $(TEST_MODULES)
run-tests: $(TEST_MODULES)

$(OUT)/modules/%.so: tests/modules/%.c src/module/redismodule.h $(wildcard tests/modules/*.h)
	@mkdir -p $(@D)
	$(call show,CC) $(BUILD_MODULE) $< -o $@

$(OUT)/modules/%.so: utils/%.c src/module/redismodule.h
	@mkdir -p $(@D)
	$(call show,CC) $(BUILD_MODULE) $< -o $@

# For lint.
$(OUT)/tests/modules/%.o $(OUT)/utils/%.o: private EXTRA_CFLAGS = -iquote src/module
$(OUT)/tests/modules/%.tidy $(OUT)/utils/%.tidy: TIDY_FLAGS = -iquote src/module
