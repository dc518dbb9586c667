# The add-ons and the manual are built into agentwrap-setup, so that --setup can put them where a sandbox sees them.
ADD_ONS := $(sort $(shell find profiles -path 'profiles/add-ons/*' -type f))

$(BUILD)/add_on_files.c: $(shell find profiles) $(PAGES) Makefile src/cmd/setup/rules.mk
	@mkdir -p $(@D)
	{ echo '#include "cmd/setup/add_ons.h"' && $(call table,shipped_add_ons,$(ADD_ONS),profiles/add-ons/,) && \
		$(call table,shipped_pages,$(sort $(PAGES)),man/,); } >$@

$(BUILD)/add_on_files.o: $(BUILD)/add_on_files.c
	$(COMPILE) -MMD -MP -c -o $@ $<

$(BUILD)/agentwrap-setup: $(BUILD)/add_on_files.o $(patsubst %.c,$(BUILD)/%.o,$(wildcard src/cmd/setup/*.c))
