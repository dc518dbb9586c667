#!/usr/bin/env bats
# contrib/bootstrap, on a made-up machine where every program only logs its call.
load ../cli/common

stub() {
	printf '#!/bin/sh\n%s\n' "${2-echo \"$1 \$*\" >>\"\$LOG\"}" >"bin/$1"
	chmod +x "bin/$1"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export LOG=$PWD/log BUILD=$PWD/bin
	mkdir bin
	for name in cat dirname env sort tr; do
		ln -s "$(command -v "$name")" bin
	done
	for name in make agentwrap git fuse-overlayfs; do
		stub "$name"
	done
	stub cc :
	stub pkg-config :
	stub nproc 'echo 2'
	stub id 'echo 0'
}

bootstrap() { env PATH="$PWD/bin" "$SOURCE/contrib/bootstrap" "$@"; }
lacks_inih() { stub pkg-config '[ "$2" != inih ]'; }

@test "where nothing is missing, the demo is built and run without the package manager" {
	stub apt-get
	bootstrap demo
	same "$(cat log)" "$(printf 'make -s -j2\nagentwrap --demo')"
}

@test "only what is missing is installed, under each distribution's name for it" {
	lacks_inih
	for pair in apt-get:libinih-dev dnf:inih-devel pacman:libinih; do
		stub "${pair%:*}"
		run -0 bootstrap demo
		contains "$output" "missing: ${pair#*:}"$'\n'
		grep -E "^${pair%:*} .*-[a-z]+ ${pair#*:}$" log
		rm "bin/${pair%:*}"
	done
}

@test "the tests' packages are installed for check alone" {
	stub apt-get
	bootstrap check
	grep 'apt-get install.* bats ' log
	same "$(tail -n 1 log)" 'make -s -j2 check'
}

@test "check-vm installs the emulator and the maker of its guest on Debian" {
	stub apt-get
	stub grep :
	stub uname 'echo x86_64'
	bootstrap check-vm
	grep 'apt-get install.* mmdebstrap qemu-system-x86' log
	same "$(tail -n 1 log)" 'make -s -j2 check-vm'
}

@test "check-vm says that it cannot work elsewhere, and installs nothing" {
	stub dnf
	run -1 bootstrap check-vm
	contains "$output" 'needs Debian on x86-64'
	[ ! -e log ]
}

@test "an ordinary user installs through sudo, and builds without it" {
	lacks_inih
	stub id 'echo 1000'
	stub dnf
	stub sudo
	bootstrap demo
	same "$(cat log)" "$(printf 'sudo dnf install -y inih-devel\nmake -s -j2\nagentwrap --demo')"
}

@test "a failed installation stops before the build" {
	lacks_inih
	stub dnf 'exit 1'
	run -1 bootstrap demo
	contains "$output" 'not installed'
	[ ! -e log ]
}

@test "an unknown distribution is told what to install" {
	lacks_inih
	run -1 bootstrap demo
	contains "$output" 'missing: inih'
	contains "$output" 'install those yourself'
}

@test "an unknown goal is a usage error" {
	run -2 bootstrap install
	contains "$output" usage
	[ ! -e log ]
}
