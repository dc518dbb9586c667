# agentwrap-serve, which is --mcp and --serve. It is a program apart so that no run has to load an HTTP library.
LIBEXEC_PROGRAMS += agentwrap-serve
SERVE_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard src/serve/*.c src/serve/mcp/*.c)) $(BUILD)/tools.o

LIBRARIES += libmicrohttpd
INCLUDES += $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags libmicrohttpd 2>/dev/null))

$(BUILD)/tools.c: src/serve/tools.json Makefile
	@mkdir -p $(@D)
	{ echo '#include "serve/tools.h"' && $(call table,shipped_tools,$<,src/serve/,); } >$@

$(BUILD)/tools.o: $(BUILD)/tools.c
	$(COMPILE) -MMD -MP -c -o $@ $<

$(BUILD)/agentwrap-serve: $(SERVE_OBJECTS) $(filter-out %/cmd/main.o,$(OBJECTS)) $(EXTRA_OBJECTS)
	$(LINK) -o $@ $^ $(LIBS) $(shell $(PKG_CONFIG) --libs libmicrohttpd) $(LDLIBS)

$(BUILD)/tests/units: $(patsubst %,$(BUILD)/src/%.o,serve/auth serve/max_policy serve/mcp/arguments)
