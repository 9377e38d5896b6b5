BUILD ?= build
SOURCES := $(wildcard src/*.c src/*/*.c)
CFLAGS := -std=gnu17 -D_GNU_SOURCE -DSHRIKE_JEMALLOC -Isrc -O2 -g -flto=auto -Wall -Wextra -Werror

$(BUILD)/shrike: $(SOURCES:%.c=$(BUILD)/%.o)
	$(CC) $(CFLAGS) $^ -o $@ -ljemalloc -lm -pthread

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -MMD -c $< -o $@

-include $(SOURCES:%.c=$(BUILD)/%.d)
