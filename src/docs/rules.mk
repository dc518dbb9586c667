# Two programs, so that no run has to load their libraries. agentwrap-setup fetches and indexes docs, and installs
# add-ons. agentwrap-docs searches an index; a run with --docs starts it as a sidecar, so it needs only SQLite.
DOCS_PROGRAMS = $(BUILD)/agentwrap-setup $(BUILD)/agentwrap-docs
LIBEXEC_PROGRAMS += $(notdir $(DOCS_PROGRAMS))
DOCS_LIBRARIES = libcurl libxml-2.0 sqlite3 zlib
DOCS_LIBS := $(shell $(PKG_CONFIG) --libs $(DOCS_LIBRARIES) 2>/dev/null)
DOCS_INCLUDES := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(DOCS_LIBRARIES) 2>/dev/null))
SETUP_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard src/docs/*.c src/docs/fetch/*.c src/docs/index/*.c))
SEARCH_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard src/docs/search/*.c src/serve/mcp/*.c) src/docs/database.c)

# LIBS is already fixed, so this only makes the goal "libraries" look for them.
LIBRARIES += $(DOCS_LIBRARIES)
$(foreach dir,$(BUILD) $(BUILD)/fuzz $(BUILD)/lint,$(dir)/src/docs/%.o): INCLUDES += $(DOCS_INCLUDES)

# From an archive, the linker takes only the objects that a program uses.
$(BUILD)/agentwrap.a: $(filter-out %/cmd/main.o,$(OBJECTS))
	rm -f $@ && $(AR) qcsT $@ $^

$(BUILD)/agentwrap-setup: $(SETUP_OBJECTS)
$(BUILD)/agentwrap-docs: $(SEARCH_OBJECTS)
$(DOCS_PROGRAMS): $(BUILD)/agentwrap.a $(EXTRA_OBJECTS)
	$(LINK) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LIBS) $(DOCS_LIBS) $(LDLIBS)

$(BUILD)/tests/units: $(patsubst %,$(BUILD)/src/docs/%.o,html fetch/url \
	$(addprefix index/,chunker formats html_text markdown_rst roff))
$(BUILD)/tests/units $(BUILD)/tests/fuzz/pages: private LIBS += $(DOCS_LIBS)
