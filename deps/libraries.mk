# Compiler and linker flags for the libraries in packages.txt, from pkg-config. It is kept quiet,
# because deps/install says what is missing, and says it better.

PKG_CONFIG ?= pkg-config
pkg = $(shell $(PKG_CONFIG) $(1) 2>/dev/null)

# xxHash is inlined from its header, so nothing of it is linked.
LIBRARY_CFLAGS := $(call pkg,--cflags libxxhash libisal liblzf libssl libcrypto)
LIBRARY_LIBS := $(call pkg,--libs libisal liblzf libssl libcrypto libedit)

# Lua is linked statically: scripts call into it for every value, and that makes the calls direct.
# It also lets src/script/interning.c and libraries/lengthy.c stand in front of some functions.
LUA_WRAPPED := luaS_newlstr luaS_resize lua_lessthan luaL_addvalue
LUA_PACKAGES := lua5.1-cjson lua5.1-bitop lua5.1 msgpack
LIBRARY_CFLAGS += $(patsubst -I%,-isystem %,$(call pkg,--cflags $(LUA_PACKAGES)))
LIBRARY_LIBS += -Wl,-Bstatic $(call pkg,--libs $(LUA_PACKAGES)) -Wl,-Bdynamic \
                $(LUA_WRAPPED:%=-Wl,--wrap=%)

# This one is loaded when it is first needed, by src/server/http/mhd.c.
LIBRARY_CFLAGS += $(call pkg,--cflags libmicrohttpd)

# libbacktrace comes with gcc. Other compilers are given its header's path, and not the folder,
# whose other headers they cannot read.
BACKTRACE_HEADER := $(wildcard $(shell gcc -print-file-name=include/backtrace.h 2>/dev/null))
LIBRARY_CFLAGS += $(BACKTRACE_HEADER:%=-DBACKTRACE_HEADER='"%"')
LIBRARY_LIBS += -lbacktrace

# The sanitizers watch libc's allocator.
ifndef SANITIZE
LIBRARY_CFLAGS += -DSHRIKE_JEMALLOC $(call pkg,--cflags jemalloc)
LIBRARY_LIBS += $(call pkg,--libs jemalloc)
endif

TEST_CFLAGS = $(call pkg,--cflags cmocka hiredis)
CMOCKA_LIBS = $(call pkg,--libs cmocka)
HIREDIS_LIBS = $(call pkg,--libs hiredis)
