# The helper programs, which read what a sandbox sends. Each is executed, so it has none of the supervisor's memory, and
# is linked from the list below and no more. The first lines of its main file say what it does.
HELPER_BASE = $(addprefix base/,alloc buf error serialize strv text vec sys/fd) sandbox/message sandbox/helper_ipc \
	grants/helper_settings grants/helper/main
HELPER_CONFINED = base/sys/capabilities base/sys/landlock plan/host/system_directories sandbox/seccomp grants/helper/confine
HELPER_DIALING = base/url base/sys/clock $(addprefix grants/net/,address connect thread)
HELPER_RELAYING = base/sys/clock grants/net/thread grants/helper/relay grants/helper/pump grants/proxy/helper/http_body
HELPER_SPAWNING = base/path base/sys/file base/sys/process
HELPER_HTTP = base/url grants/net/address $(addprefix grants/proxy/helper/,http ipc sockio)

helper_objects = $(patsubst %,$(BUILD)/src/%.o,$(HELPER_BASE) $1) $(EXTRA_OBJECTS)
confined_objects = $(call helper_objects,$(HELPER_CONFINED) $1) $(BUILD)/filters.o

$(BUILD)/agentwrap-proxy: $(call confined_objects,$(HELPER_RELAYING) $(HELPER_HTTP) \
	grants/proxy/helper/socks grants/proxy/helper/frontend)
$(BUILD)/agentwrap-connector: $(call confined_objects,$(HELPER_DIALING) $(HELPER_HTTP) base/encoding base/escape base/utf8 \
	$(addprefix grants/proxy/,allowlist upstream helper/access helper/connector))
$(BUILD)/agentwrap-ports: $(call confined_objects,$(HELPER_DIALING) $(HELPER_RELAYING) grants/net/helper/forward)
$(BUILD)/agentwrap-relay: $(call confined_objects,grants/net/thread grants/net/helper/abstract_relay)
$(BUILD)/agentwrap-nat: $(call helper_objects,$(HELPER_SPAWNING) base/sys/mount grants/net/helper/slirp)
$(BUILD)/agentwrap-ssh-agent: $(call confined_objects,base/escape base/utf8 \
	$(addprefix grants/ssh/,key wire helper/server helper/filter helper/agent))
$(BUILD)/agentwrap-ssh-route: $(call confined_objects,$(HELPER_DIALING) $(HELPER_SPAWNING) \
	$(addprefix grants/ssh/,wire helper/server helper/route))
$(BUILD)/agentwrap-clipboard: $(call helper_objects,$(HELPER_SPAWNING) $(addprefix grants/desktop/,image_types helper/clipboard))
# This one runs inside, and has a main() of its own.
$(BUILD)/agentwrap-paste: $(patsubst %,$(BUILD)/src/%.o,$(addprefix base/,alloc buf text vec sys/fd) \
	$(addprefix grants/desktop/,image_types helper/paste)) $(EXTRA_OBJECTS)

HELPER_PROGRAMS = $(addprefix agentwrap-,proxy connector ports relay nat ssh-agent ssh-route clipboard paste)
LIBEXEC_PROGRAMS += $(HELPER_PROGRAMS)

# Their only library besides libc; those that do not confine themselves do not use even that.
$(HELPER_PROGRAMS:%=$(BUILD)/%):
	$(LINK) -o $@ $^ $(shell $(PKG_CONFIG) --libs libcap-ng) $(LDLIBS)

$(BUILD)/tests/units: $(patsubst %,$(BUILD)/src/grants/%.o,$(addprefix helper/,confine pump relay) ssh/helper/filter \
	$(addprefix proxy/helper/,http http_body sockio socks))
