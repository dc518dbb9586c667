# agentwrap-init, process 1 of every sandbox. It is made of these files and no others, with libcap-ng and the C library.
LIBEXEC_PROGRAMS += agentwrap-init
INIT_SOURCES = $(wildcard src/run/init/*.c) $(patsubst %,src/%.c, \
	$(addprefix sandbox/,confine helper_fds init_config kept_mounts landlock_rules limits message mountpoint netns \
		overlay/mount privileges hide_root_files rootfs seccomp) \
	plan/host/kernel state/kept_mountpoints state/worktree_detect \
	$(addprefix base/,alloc buf serialize error path strv text vec) \
	$(addprefix base/sys/,capabilities clock fd file landlock mount process tree userns))

$(BUILD)/agentwrap-init: $(INIT_SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/filters.o $(EXTRA_OBJECTS)
	$(LINK) -o $@ $^ $(shell $(PKG_CONFIG) --libs libcap-ng) $(LDLIBS)
