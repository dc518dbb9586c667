# Shell completions: each is a template of src/cmd/completions, with the option table written into it.
BASHCOMPDIR ?= $(PREFIX)/share/bash-completion/completions
ZSHCOMPDIR ?= $(PREFIX)/share/zsh/site-functions
FISHCOMPDIR ?= $(PREFIX)/share/fish/vendor_completions.d

COMPLETIONS = $(addprefix $(BUILD)/completions/agentwrap.,bash zsh fish)

.PHONY: install-completions uninstall-completions
all: $(COMPLETIONS)
install: install-completions
uninstall: uninstall-completions

# The table points at its handlers, and so needs the folders up to its own.
TABLE_OBJECTS = $(filter $(foreach layer,base config,$(BUILD)/src/$(layer)/%) $(BUILD)/profiles.o,$(OBJECTS))
$(BUILD)/write-completions: $(BUILD)/src/cmd/completions/write.o $(TABLE_OBJECTS)
	$(LINK) -o $@ $^ $(LIBS) $(LDLIBS)

$(COMPLETIONS): $(BUILD)/completions/agentwrap.%: src/cmd/completions/template.% $(GENERATORS)/write-completions
	@mkdir -p $(@D)
	$(GENERATORS)/write-completions $* <$< >$@

install-completions: $(COMPLETIONS)
	install -D -m 644 $(BUILD)/completions/agentwrap.bash '$(DESTDIR)$(BASHCOMPDIR)/agentwrap'
	install -D -m 644 $(BUILD)/completions/agentwrap.zsh '$(DESTDIR)$(ZSHCOMPDIR)/_agentwrap'
	install -D -m 644 $(BUILD)/completions/agentwrap.fish '$(DESTDIR)$(FISHCOMPDIR)/agentwrap.fish'

uninstall-completions:
	rm -f '$(DESTDIR)$(BASHCOMPDIR)/agentwrap' '$(DESTDIR)$(ZSHCOMPDIR)/_agentwrap' \
		'$(DESTDIR)$(FISHCOMPDIR)/agentwrap.fish'
