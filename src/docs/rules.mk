# agentwrap-docs, which indexes and searches offline docs. It is a program apart so that no run has to load SQLite.
SEARCH_LIBRARIES = sqlite3 zlib libxml-2.0
SEARCH_TEXT = $(patsubst %.c,$(BUILD)/%.o,$(wildcard src/docs/text/*.c))
SEARCH_OBJECTS = $(SEARCH_TEXT) $(patsubst %.c,$(BUILD)/%.o,$(wildcard src/docs/program/*.c src/base/*.c src/serve/mcp/*.c) \
	src/docs/html.c src/base/sys/clock.c src/base/sys/fd.c src/base/sys/file.c src/base/sys/landlock.c src/base/sys/tree.c)

# LIBS is already fixed, so this only makes the goal "libraries" look for them.
LIBRARIES += $(SEARCH_LIBRARIES) libcurl
DOCS_INCLUDES := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(SEARCH_LIBRARIES) libcurl 2>/dev/null))
$(foreach dir,$(BUILD) $(BUILD)/fuzz $(BUILD)/lint,$(dir)/src/docs/%.o): INCLUDES += $(DOCS_INCLUDES)
LIBS += $(shell $(PKG_CONFIG) --libs libcurl libxml-2.0 2>/dev/null)

# An installed tree can be moved, since agentwrap knows only the way from itself to the program.
LIBEXEC_FROM_BIN := $(shell realpath -m --relative-to='$(BINDIR)' '$(LIBEXECDIR)')
LIBEXEC_STAMP := $(BUILD)/libexec.$(firstword $(shell echo '$(LIBEXEC_FROM_BIN)' | cksum))
DEFINES += -DLIBEXEC_FROM_BIN='"$(LIBEXEC_FROM_BIN)"'

$(BUILD)/src/config/libexec.o: $(LIBEXEC_STAMP)

$(LIBEXEC_STAMP):
	@mkdir -p $(@D) && rm -f $(@D)/libexec.* && touch $@

$(BUILD)/agentwrap-docs: $(SEARCH_OBJECTS) $(EXTRA_OBJECTS)
	$(LINK) -o $@ $^ $(shell $(PKG_CONFIG) --libs jansson $(SEARCH_LIBRARIES)) $(LDLIBS)

$(BUILD)/tests/units: $(SEARCH_TEXT)

.PHONY: install-search uninstall-search
all: $(BUILD)/agentwrap-docs
install: install-search
uninstall: uninstall-search

install-search: $(BUILD)/agentwrap-docs
	install -D -m 755 $< '$(DESTDIR)$(LIBEXECDIR)/agentwrap-docs'

uninstall-search:
	rm -f '$(DESTDIR)$(LIBEXECDIR)/agentwrap-docs'
	rmdir '$(DESTDIR)$(LIBEXECDIR)' 2>/dev/null || true
