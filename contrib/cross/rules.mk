# In a cross build, a second make builds the programs that the build runs, for the machine that runs them.
CC_FOR_BUILD ?= cc
CFLAGS_FOR_BUILD ?= -O0
PKG_CONFIG_FOR_BUILD ?= env -u PKG_CONFIG_PATH -u PKG_CONFIG_LIBDIR -u PKG_CONFIG_SYSROOT_DIR pkg-config

ifneq ($(CROSS),)
.PHONY: generators
$(GENERATORS)/compile-filters $(GENERATORS)/write-completions: generators ;

# They use only these libraries, so the goal that looks for all is passed over.
generators:
	$(MAKE) --assume-old=libraries LIBRARIES='libseccomp libcap-ng inih jansson' BUILD=$(GENERATORS) CROSS= \
		CC='$(CC_FOR_BUILD)' PKG_CONFIG='$(PKG_CONFIG_FOR_BUILD)' CFLAGS='$(CFLAGS_FOR_BUILD)' \
		CPPFLAGS='$(CPPFLAGS_FOR_BUILD)' LDFLAGS='$(LDFLAGS_FOR_BUILD)' LDLIBS= \
		$(GENERATORS)/compile-filters $(GENERATORS)/write-completions
endif
