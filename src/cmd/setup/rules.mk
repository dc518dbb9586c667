# The manual travels inside the binary, so that --setup can put it where a sandbox sees it.
$(BUILD)/pages.c: $(PAGES) Makefile src/cmd/setup/rules.mk
	@mkdir -p $(@D)
	{ echo '#include "cmd/setup/add_ons.h"' && $(call table,shipped_pages,$(sort $(PAGES)),man/,); } >$@

$(BUILD)/pages.o: $(BUILD)/pages.c
	$(COMPILE) -MMD -MP -c -o $@ $<

$(BUILD)/agentwrap $(BUILD)/tests/units: $(BUILD)/pages.o
