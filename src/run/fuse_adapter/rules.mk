# The library that is loaded into fuse-overlayfs. It travels inside the binary.
ADAPTER_SOURCES = $(wildcard src/run/fuse_adapter/*.c) $(patsubst %,src/%.c, \
	$(addprefix base/,alloc buf path pattern set strv text utf8 vec) $(addprefix base/sys/,clock fd file tree) \
	$(addprefix state/,hide_patterns redacted running whiteout worktree_detect) \
	$(addprefix sync/files/,base_log baseline content stat_data))

# The daemon has no sanitizer's runtime.
$(BUILD)/adapter/%.o: %.c Makefile | libraries
	@mkdir -p $(@D)
	$(filter-out -fsanitize% -fPIE,$(COMPILE)) -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections \
		-MMD -MP -c -o $@ $<

# libfuse is the daemon's own. It is bound on first use, so that a script which starts the daemon can load this too.
$(BUILD)/adapter.so: $(ADAPTER_SOURCES:%.c=$(BUILD)/adapter/%.o)
	$(CC) -shared -nostartfiles -s -Wl,--gc-sections,-z,relro,-z,noexecstack $(filter-out -fsanitize%,$(LDFLAGS)) \
		-Wl,-z,lazy -o $@ $^ $(shell $(PKG_CONFIG) --libs libmd)

$(BUILD)/adapter.c: $(BUILD)/adapter.so
	{ printf '#include "sandbox/overlay/fuse_adapter.h"\nconst unsigned char adapter_library[] = {\n' && \
		od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' && \
		printf '};\nconst size_t adapter_library_size = sizeof(adapter_library);\n'; } >$@
