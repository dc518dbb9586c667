#!/usr/bin/env bats
# What packagers expect of the Makefile and of the binary.
load ../cli/common

# One build serves all, so it has every setting that a packager may give. $AGENTWRAP has the defaults.
build() {
	CC=clang CFLAGS='-O1 -frecord-gcc-switches' CPPFLAGS='-DPACKAGER -D_FORTIFY_SOURCE=2' LDFLAGS=-Wl,-rpath,/mark \
		make -s -j2 -C "$SOURCE" BUILD="$BATS_FILE_TMPDIR/build" "$@"
}

setup_file() {
	needs clang
	export BINARY=$BATS_FILE_TMPDIR/build/agentwrap
	find "$SOURCE" | sort >"$BATS_FILE_TMPDIR/before"
	build >"$BATS_FILE_TMPDIR/output" 2>&1
}

setup() { cd "$BATS_TEST_TMPDIR" || return; }

@test "a build writes only below BUILD, and its binary runs from there" {
	same "$(find "$SOURCE" | sort)" "$(cat "$BATS_FILE_TMPDIR/before")"
	contains "$("$BINARY" --version)" 'agentwrap '
}

@test "the binary is position independent, with full RELRO" {
	readelf -d "$AGENTWRAP" | grep -E 'FLAGS_1.* NOW.* PIE'
	readelf -lW "$AGENTWRAP" | grep GNU_RELRO
}

@test "neither the stack nor any other segment is both writable and executable" {
	run -0 readelf -lW "$AGENTWRAP"
	grep -E 'GNU_STACK.* RW ' <<<"$output"
	lacks "$output" RWE
}

@test "the binary has a stack protector and fortified calls" {
	run -0 readelf --dyn-syms -W "$AGENTWRAP"
	contains "$output" __stack_chk_fail
	grep -E '__v?[a-z]*printf_chk' <<<"$output"
}

@test "the binary has no library path of its own, and leaves libgit2 until it is needed" {
	run -0 readelf -d "$AGENTWRAP"
	contains "$output" libc.so
	lacks "$output" libgit2
	lacks "$output" sqlite
	lacks "$output" microhttpd
	lacks "$output" PATH
}

@test "CC, CFLAGS, CPPFLAGS and LDFLAGS are honoured, and cost no hardening" {
	same "$(cat "$BATS_FILE_TMPDIR/output")" ''
	run -0 readelf -p .GCC.command.line "$BINARY"
	contains "$output" clang
	contains "$output" ' -O1 '
	contains "$output" PACKAGER
	contains "$output" -fstack-protector-strong
	lacks "$output" _FORTIFY_SOURCE=3
	readelf -d "$BINARY" | grep -F '[/mark]'
}

@test "a missing library is named, with the way to get it" {
	PKG_CONFIG_LIBDIR=/nonexistent PKG_CONFIG_PATH='' run -2 build BUILD="$PWD/other"
	contains "$output" libseccomp
	contains "$output" contrib/bootstrap
}

@test "install puts the binary, every page and the completions below DESTDIR and PREFIX, readable by all and not set-id" {
	umask 077
	build install DESTDIR="$PWD/a root" PREFIX=/opt/aw
	same "$(ls 'a root' 'a root/opt')" "$(printf 'a root:\nopt\n\na root/opt:\naw')"
	same "$(stat -c %a 'a root/opt/aw/bin/agentwrap')" 755
	cmp "$BINARY" 'a root/opt/aw/bin/agentwrap'
	for page in "$SOURCE"/man/*.[1-8]; do
		[ ! -e "$page" ] || cmp "$page" "a root/opt/aw/share/man/man${page##*.}/${page##*/}"
	done
	cmp "${BINARY%/*}/completions/agentwrap.bash" 'a root/opt/aw/share/bash-completion/completions/agentwrap'
	cmp "${BINARY%/*}/completions/agentwrap.zsh" 'a root/opt/aw/share/zsh/site-functions/_agentwrap'
	cmp "${BINARY%/*}/completions/agentwrap.fish" 'a root/opt/aw/share/fish/vendor_completions.d/agentwrap.fish'
	[ -x 'a root/opt/aw/libexec/agentwrap/agentwrap-docs' ]
	contains "$('a root/opt/aw/bin/agentwrap' --serve=nonsense 2>&1)" 'is not [HOST:]PORT'
	same "$(find 'a root/opt' ! -perm -444)" ''
}

@test "uninstall removes all that install made, and nothing else" {
	mkdir -p root/usr/local/{bin,share/man/man1}
	touch root/usr/local/{bin/other,share/man/man1/other.1}
	before=$(find root ! -type d | sort)
	build install DESTDIR="$PWD/root"
	[ -x root/usr/local/bin/agentwrap ]

	build uninstall DESTDIR="$PWD/root"
	same "$(find root ! -type d | sort)" "$before"
	same "$(find root -name '*agentwrap*')" ''
}
