VERSION = 0.2.0

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBEXECDIR ?= $(PREFIX)/libexec/agentwrap
MANDIR ?= $(PREFIX)/share/man
DATADIR ?= $(PREFIX)/share/agentwrap
BUILD ?= build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
FUZZ_SECONDS ?= 600
# The states that clang-tidy follows in one function. Its own default, 225000, takes five times as long.
LINT_DEPTH ?= 40000

LIBRARIES = libseccomp libcap-ng inih fuse3 jansson libmd
WARNINGS = -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers -Wshadow -Wformat=2 \
	-Wstrict-prototypes -Wmissing-prototypes -Wold-style-definition -Wvla -Wundef -Wpointer-arith \
	-Wimplicit-fallthrough -Wconversion -Wno-sign-conversion
HARDENING = -fPIE -fstack-protector-strong -fstack-clash-protection
# Left to the builder where the flags name a level already; without optimisation glibc would only warn.
FORTIFY = $(if $(findstring _FORTIFY_SOURCE,$(CPPFLAGS) $(CFLAGS)),,$(if $(filter-out -O0,$(filter -O%,$(CFLAGS))),-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3))
SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

# libgit2 is loaded on first use, so only its headers and its soname are needed here.
LIBGIT2 := libgit2.so.$(basename $(shell $(PKG_CONFIG) --modversion libgit2 2>/dev/null))
INCLUDES := -iquote include -iquote src $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES) libgit2 2>/dev/null))
DEFINES = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DVERSION='"$(VERSION)"' -DLIBGIT2='"$(LIBGIT2)"'
LIBS := $(shell $(PKG_CONFIG) --libs $(LIBRARIES) 2>/dev/null)

COMPILE = $(CC) -std=gnu11 -pthread $(DEFINES) $(INCLUDES) $(FORTIFY) $(CPPFLAGS) $(WARNINGS) $(HARDENING) $(CFLAGS)
LINK = $(CC) -pthread $(CFLAGS) -pie -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed $(LDFLAGS)

ALL_SOURCES := $(sort $(shell find src -name '*.c'))
# These are linked only into other programs.
INIT_ONLY = confine landlock_rules netns overlay/mount
APART = sandbox/filters run/init run/fuse_adapter cmd/completions cmd/setup serve docs \
	$(addprefix grants/,helper desktop/helper net/helper proxy/helper ssh/helper)
SOURCES = $(filter-out $(APART:%=src/%/%) $(INIT_ONLY:%=src/sandbox/%.c),$(ALL_SOURCES))
FILTER_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard src/sandbox/filters/*.c))
OBJECTS = $(SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/filters.o $(BUILD)/adapter.o $(BUILD)/profiles.o
PROFILES = $(sort $(filter-out %/config.ini,$(wildcard profiles/*.ini)))
UNIT_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/*.c))
TOOLS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))
FUZZERS = $(patsubst %.c,$(BUILD)/%,$(filter-out %/fuzz.c,$(wildcard tests/fuzz/*.c)))
PAGES = $(wildcard man/*.[1-8])

.PHONY: all libraries test-programs sanitized check check-vm lint format fuzz bench install uninstall clean
.DELETE_ON_ERROR:

all: $(BUILD)/agentwrap

$(BUILD)/agentwrap: $(OBJECTS) $(EXTRA_OBJECTS)
	$(LINK) -o $@ $^ $(LIBS) $(LDLIBS)

libraries:
	@$(PKG_CONFIG) --print-errors --short-errors --exists $(LIBRARIES) libgit2 || \
		{ echo 'A library is missing; contrib/bootstrap demo installs what the build needs.' >&2; exit 1; }

$(BUILD)/%.o: %.c Makefile | libraries
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

$(BUILD)/src/config/embedded.o $(BUILD)/fuzz/src/config/embedded.o: $(wildcard profiles/*)

# An installed tree can be moved, since agentwrap knows only the way from itself to the program.
LIBEXEC_FROM_BIN := $(shell realpath -m --relative-to='$(BINDIR)' '$(LIBEXECDIR)')
LIBEXEC_STAMP := $(BUILD)/libexec.$(firstword $(shell echo '$(LIBEXEC_FROM_BIN)' | cksum))
DEFINES += -DLIBEXEC_FROM_BIN='"$(LIBEXEC_FROM_BIN)"'

$(BUILD)/src/config/libexec.o: $(LIBEXEC_STAMP)

$(LIBEXEC_STAMP):
	@mkdir -p $(@D) && rm -f $(@D)/libexec.* && touch $@

# libseccomp takes longer to compile the system call filters than a sandbox takes to start, so it runs here.
$(BUILD)/compile-filters: $(FILTER_OBJECTS)
	$(LINK) -o $@ $^ $(LIBS) $(LDLIBS)

# CROSS is the target's architecture, if the programs that the build runs need the rules of contrib/cross.
CROSS := $(filter-out $(shell uname -m),$(filter aarch64 x86_64,$(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null))))
GENERATORS = $(BUILD)$(if $(CROSS),/for-build)

$(BUILD)/filters.c: $(GENERATORS)/compile-filters
	$< $(CROSS) >$@

# $(call table,NAME,FILES,PREFIX,SUFFIX) prints a table of files, each named without the prefix and suffix.
table = printf 'const struct shipped_file $1[] = {\n' && \
	for name in $(patsubst $3%$4,%,$2); do \
		printf '{ "%s", (const unsigned char[]){\n' $$name && \
		od -An -v -tu1 $3$$name$4 | sed 's/[0-9][0-9]*/&,/g' && printf '0 } },\n' || exit; \
	done && printf '{ NULL }\n};\n'

$(BUILD)/profiles.c: $(shell find profiles) Makefile
	@mkdir -p $(@D)
	{ echo '#include "config/embedded.h"' && $(call table,shipped_profiles,$(PROFILES),profiles/,.ini); } >$@

$(BUILD)/filters.o $(BUILD)/adapter.o $(BUILD)/profiles.o: %.o: %.c
	$(COMPILE) -MMD -MP -c -o $@ $<

$(BUILD)/tests/units: $(UNIT_OBJECTS) $(filter-out %/cmd/main.o,$(OBJECTS)) $(BUILD)/src/serve/mcp/protocol.o
	$(LINK) -o $@ $^ $(LIBS) $(shell $(PKG_CONFIG) --libs check) $(LDLIBS)

$(BUILD)/tests/faulty: $(BUILD)/tests/sanitizer/faulty.o $(BUILD)/src/base/alloc.o $(EXTRA_OBJECTS)
	$(LINK) -o $@ $^ $(LDLIBS)

$(BUILD)/tests/tools/sequences: $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/sequences/*.c))

$(TOOLS): %: %.o
	$(LINK) -o $@ $^ $(LDLIBS)

# The parsers, and no more. What else their files call stays unresolved, so an input that reaches it is a crash.
FUZZED = $(wildcard src/base/*.c src/config/formats/*.c) $(patsubst %,src/%.c, \
	$(addprefix config/,embedded secret_rule tool_rules) \
	$(addprefix base/sys/,clock fd file process tree) \
	$(addprefix config/,argv config_file expand grants ini limits mode embedded mounts options policy secret_rule sections serving setters variables) \
	plan/plan state/checksummed state/redacted state/rootfs_record state/whiteout \
	sandbox/message $(addprefix run/init/,attach jobs spawn) \
	grants/net/address grants/desktop/xauthority grants/proxy/upstream \
	grants/proxy/allowlist $(addprefix grants/proxy/helper/,http http_body socks) \
	$(addprefix grants/ssh/,helper/filter host key settings wire) \
	$(addprefix sync/files/,base_log baseline changes content journal stat_data) \
	$(addprefix sync/git/,gitconfig import_records index ref_transaction) $(addprefix sync/ignored/,gitignore index_paths) \
	$(addprefix sync/secrets/,dotenv git_files redact) \
	$(addprefix run/,attach clipboard_sequences control escape_parser terminal_filter) \
	run/agent/login_change run/agent/login_merge run/image/containerfile cmd/ui/replay_filter \
	$(addprefix config/tools/,settings settings_toml settings_yaml) \
	$(addprefix serve/,auth max_policy routes mcp/arguments mcp/protocol) \
	$(addprefix docs/,html fetch/url $(addprefix index/,chunker formats html_text markdown_rst roff)))

# libFuzzer comes with clang alone.
$(BUILD)/fuzz/%.o: %.c Makefile | libraries
	@mkdir -p $(@D)
	clang -std=gnu11 $(DEFINES) $(INCLUDES) -O1 -gline-tables-only $(SANITIZERS) -fsanitize=fuzzer-no-link \
		$(UNTRACED) -MMD -MP -c -o $@ $<

# Every mistyped option is measured against all the others, and tracing that would take most of the time.
$(BUILD)/fuzz/src/base/text.o: UNTRACED = -fno-sanitize-coverage=trace-cmp

$(BUILD)/fuzz/parsers.a: $(FUZZED:%.c=$(BUILD)/fuzz/%.o)
	rm -f $@ && $(AR) rcs $@ $^

$(FUZZERS): $(BUILD)/%: $(BUILD)/fuzz/%.o $(BUILD)/fuzz/tests/fuzz/fuzz.o $(BUILD)/fuzz/parsers.a
	@mkdir -p $(@D)
	clang $(SANITIZERS) -fsanitize=fuzzer -no-pie -Wl,--as-needed,--unresolved-symbols=ignore-all -o $@ $^ $(LIBS)

test-programs: all $(TOOLS) $(BUILD)/tests/units

sanitized:
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g $(SANITIZERS)' FORTIFY= \
		EXTRA_OBJECTS=$(BUILD)/sanitized/tests/sanitizer/reports.o \
		all $(BUILD)/sanitized/tests/units $(BUILD)/sanitized/tests/faulty

check: test-programs sanitized $(FUZZERS)
	@BUILD='$(BUILD)' tests/run $(FILES)

check-vm: test-programs
	@BUILD='$(BUILD)' tests/vm/run $(if $(SCRIPT),--script '$(SCRIPT)',$(FILES))

lint:
	@BUILD='$(BUILD)' tests/lint $(FILES)

# Such an object is the record that its source has passed both the compiler and clang-tidy.
$(BUILD)/lint/%.o: %.c .clang-tidy
	@mkdir -p $(@D)
	$(COMPILE) -Werror -g0 -MMD -MP -c -o $@ $<
	clang-tidy --quiet $< -- -std=gnu11 -fno-caret-diagnostics $(DEFINES) $(INCLUDES) $(WARNINGS) \
		-Xclang -analyzer-config -Xclang max-nodes=$(LINT_DEPTH)

format:
	clang-format -i $$(find src include tests -name '*.[ch]')

fuzz: $(FUZZERS)
	for fuzzer in $^; do \
		mkdir -p $$fuzzer.found && $$fuzzer -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=$$fuzzer. \
			$$fuzzer.found tests/fuzz/$${fuzzer##*/} || exit; \
	done

bench: all $(TOOLS)
	@BUILD='$(BUILD)' tests/bench/run $(CASES)

install: all
	install -D -m 755 -t '$(DESTDIR)$(LIBEXECDIR)' $(LIBEXEC_PROGRAMS:%=$(BUILD)/%)
	install -D -m 755 $(BUILD)/agentwrap '$(DESTDIR)$(BINDIR)/agentwrap'
	install -D -m 644 contrib/apparmor/agentwrap '$(DESTDIR)$(DATADIR)/apparmor/agentwrap'
	install -D -m 644 contrib/openapi.yaml '$(DESTDIR)$(DATADIR)/openapi.yaml'
	for page in $(notdir $(PAGES)); do \
		install -D -m 644 man/$$page '$(DESTDIR)$(MANDIR)'/man$${page##*.}/$$page || exit; \
	done

uninstall:
	rm -f '$(DESTDIR)$(BINDIR)/agentwrap' $(LIBEXEC_PROGRAMS:%='$(DESTDIR)$(LIBEXECDIR)/%')
	rmdir '$(DESTDIR)$(LIBEXECDIR)' 2>/dev/null || true
	rm -f '$(DESTDIR)$(DATADIR)/apparmor/agentwrap' '$(DESTDIR)$(DATADIR)/openapi.yaml'
	rmdir '$(DESTDIR)$(DATADIR)/apparmor' '$(DESTDIR)$(DATADIR)' 2>/dev/null || true
	for page in $(notdir $(PAGES)); do rm -f '$(DESTDIR)$(MANDIR)'/man$${page##*.}/$$page; done

clean:
	rm -rf $(BUILD)

# Parts with rules of their own, which add to the goals above and to LIBEXEC_PROGRAMS.
include $(sort $(wildcard src/*/rules.mk src/*/*/rules.mk contrib/*/rules.mk))
all: $(LIBEXEC_PROGRAMS:%=$(BUILD)/%)

-include $(wildcard $(BUILD)/*.d $(foreach dir,$(BUILD) $(addprefix $(BUILD)/,adapter fuzz lint), \
	$(ALL_SOURCES:%.c=$(dir)/%.d) $(dir)/tests/*/*.d))
