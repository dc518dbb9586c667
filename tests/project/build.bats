#!/usr/bin/env bats
# What packagers expect of the Makefile and of the binary; the source archive; the Debian package.
load ../cli/common

# One build serves all, so it has every setting that a packager may give. $AGENTWRAP has the defaults.
as_packager() {
	CC=clang CFLAGS='-O1 -frecord-gcc-switches' CPPFLAGS='-DPACKAGER -D_FORTIFY_SOURCE=2' \
		LDFLAGS=-Wl,--build-id=0x600dcafe600dcafe600dcafe600dcafe600dcafe DEB_BUILD_OPTIONS='parallel=2 noautodbgsym' "$@"
}

build() { as_packager make -s -j2 -C "$TREE" BUILD=debian/build "$@"; }

# It is made from the archive, with no git, and is the package's build where there can be one.
setup_file() {
	needs clang
	VERSION=$("$AGENTWRAP" --version | cut -d ' ' -f 2)
	export VERSION OUT=$BATS_FILE_TMPDIR/build
	export ARCHIVE=$OUT/agentwrap-$VERSION.tar.gz TREE=$OUT/deb/agentwrap-$VERSION
	export BINARY=$TREE/debian/build/agentwrap
	find "$SOURCE" | sort >"$BATS_FILE_TMPDIR/before"
	if dpkg-checkbuilddeps "$SOURCE/contrib/debian/control"; then
		as_packager make -s -C "$SOURCE" BUILD="$OUT" deb
	else
		make -s -C "$SOURCE" BUILD="$OUT" dist && mkdir "$OUT/deb" && tar -x -f "$ARCHIVE" -C "$OUT/deb" && build
	fi >"$BATS_FILE_TMPDIR/output" 2>&1 || { tail -n 30 "$BATS_FILE_TMPDIR/output" && false; }
}

setup() { cd "$BATS_TEST_TMPDIR" || return; }

@test "a build writes only below BUILD, and its binary runs from there" {
	same "$(find "$SOURCE" | sort)" "$(cat "$BATS_FILE_TMPDIR/before")"
	same "$(cd "$OUT/deb" && find "${TREE##*/}" -path "${TREE##*/}/debian" -prune -o ! -type d -print | sort)" \
		"$(tar -t -f "$ARCHIVE" | sort)"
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
	lacks "$output" libz.so
	lacks "$output" sqlite
	lacks "$output" curl
	lacks "$output" xml
	lacks "$output" microhttpd
	lacks "$output" PATH
}

@test "CC, CFLAGS, CPPFLAGS and LDFLAGS are honoured, and cost no hardening" {
	run -1 grep -E '(^|[0-9]: |clang: |ld: |make.*: )warning' "$BATS_FILE_TMPDIR/output"
	run -0 readelf -p .GCC.command.line "$BINARY"
	contains "$output" clang
	contains "$output" ' -O1 '
	contains "$output" PACKAGER
	contains "$output" -fstack-protector-strong
	lacks "$output" _FORTIFY_SOURCE=3
	readelf -n "$BINARY" | grep 'Build ID: 600dcafe'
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
	HOME=$PWD 'a root/opt/aw/bin/agentwrap' --list=docs
	for name in init proxy connector ports relay nat ssh-agent ssh-route; do
		cmp "$BINARY-$name" "a root/opt/aw/libexec/agentwrap/agentwrap-$name"
	done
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

@test "the archive depends on neither git, the umask, the files' times nor what is lying about" {
	export GIT_CONFIG_NOSYSTEM=1 HOME=$PWD
	umask 077
	tar -x -f "$ARCHIVE" --no-same-permissions
	cd "agentwrap-$VERSION"
	make -s dist
	cmp "$ARCHIVE" "build/${ARCHIVE##*/}"
	[ "$(readlink README)" = README.md ]

	rm -r build
	git init -q && git add .
	GIT_COMMITTER_DATE="@$(stat -c %Y Makefile) +0000" git -c user.name=Test -c user.email=test@example.org commit -qm All
	touch Makefile untracked
	make -s dist
	cmp "$ARCHIVE" "build/${ARCHIVE##*/}"

	SOURCE_DATE_EPOCH=86400 make -s dist
	same "$(TZ=UTC tar -t -v -f build/*.tar.gz | awk '{ print $1, $2, $4 }' | sort -u | xargs)" \
		"$(printf '%s 0/0 1970-01-02\n' -rw-r--r-- -rwxr-xr-x lrwxr-xr-x | sort | xargs)"
}

needs_package() { ls "$OUT"/agentwrap_*.deb || skip 'needs the program dh, with build-essential'; }

# dpkg, on a made-up system below root/.
in_root() { dpkg --root="$PWD/root" --log=/dev/null --force-not-root --force-script-chrootless "$@"; }

# stand_in NAME VERSION [FIELD]: installs a package of what the directory NAME holds.
stand_in() {
	mkdir -p "$1/DEBIAN"
	printf '%s\n' "Package: $1" "Version: $2" 'Architecture: all' 'Maintainer: -' 'Description: -' "${@:3}" >"$1/DEBIAN/control"
	dpkg-deb --build "$1"
	in_root --install "$1.deb"
}

make_system() {
	umask 022
	mkdir -p root/var/lib/dpkg
	stand_in rest 1 "Provides: $(dpkg-deb --field "$OUT"/agentwrap_*.deb Depends | sed 's/>=/=/g')"
}

install_apparmor() {
	mkdir -p apparmor/{DEBIAN,etc/apparmor.d/abi}
	touch "apparmor/etc/apparmor.d/abi/$1"
	echo "/etc/apparmor.d/abi/$1" >>apparmor/DEBIAN/conffiles
	stand_in apparmor "$1"
}

@test "lintian finds nothing to warn of in the package" {
	needs_package
	needs lintian
	HOME=$PWD lintian --fail-on error,warning "$OUT"/agentwrap_*.deb
}

@test "the package depends on the libgit2 that its programs load, and on the programs that they need" {
	needs_package
	soname=$(grep -aoE 'libgit2\.so\.[0-9.]+' "$BINARY" | sort -u)
	owner=$(dpkg-query --search "*/$soname" | cut -d : -f 1)
	depends=$(dpkg-deb --field "$OUT"/agentwrap_*.deb Depends | sed 's/ ([^)]*)//g')
	for name in "$owner" fuse-overlayfs git; do contains ", $depends," ", $name,"; done
}

@test "the installed package is whole and runs the demo, and a purge leaves nothing" {
	needs_package
	make_system
	in_root --install "$OUT"/agentwrap_*.deb
	ls root/usr/share/{bash-completion/completions/agentwrap,zsh/vendor-completions/_agentwrap} \
		root/usr/share/fish/vendor_completions.d/agentwrap.fish root/usr/libexec/agentwrap/agentwrap-{docs,setup}
	for page in "$SOURCE"/man/*.[1-8]; do zcat "root/usr/share/man/man${page##*.}/${page##*/}.gz" | cmp - "$page"; done
	contains "$(root/usr/bin/agentwrap --serve=nonsense 2>&1)" 'is not [HOST:]PORT'
	mkdir home
	mkdir home/app
	HOME=$PWD/home root/usr/bin/agentwrap --allow-domain site.test --allow-host-port 8000 home/app -- true
	HOME=$PWD/home run -0 root/usr/bin/agentwrap --demo
	contains "$output" 'agentwrap: applied'

	in_root --purge agentwrap
	same "$(find root -name '*agentwrap*')" ''
}

@test "the AppArmor profile is enabled only once AppArmor can read it, and never in place of the administrator's" {
	needs_package
	make_system
	link=root/etc/apparmor.d/agentwrap
	install_apparmor 3.0
	in_root --install "$OUT"/agentwrap_*.deb
	[ ! -L $link ]
	install_apparmor 4.0
	grep -x 'abi <abi/4.0>,' "root$(readlink $link)"
	in_root --remove agentwrap
	[ ! -L $link ]

	echo mine >$link
	in_root --install "$OUT"/agentwrap_*.deb
	in_root --purge agentwrap
	same "$(cat $link)" mine
}

@test "the AppArmor profile attaches to both programs that make namespaces" {
	pattern=$(awk '$1 == "profile" { print $3 }' "$SOURCE/contrib/apparmor/agentwrap")
	same "$(bash -c "echo $pattern")" "$(echo /usr/{,local/}{bin/agentwrap,libexec/agentwrap/agentwrap-serve})"
}

# verdict FILTER ARCHITECTURE CALL [ARGUMENT...]: runs the filter of that number in filters.c, as the kernel would.
verdict() {
	local code yes no k a at=0 steps data=("$3" "$2" 0 0 "${4-0}" 0 "${5-0}" 0)
	mapfile -t steps < <(awk -F '[{}]' -v wanted="$1" '/\.filter =/ { n++ } n == wanted + 1 && /^\t\t/ { print $2 }' filters.c)
	while IFS=', ' read -r code yes no k <<<"${steps[at++]}"; do
		case $code in
		0x20) a=$((data[k / 4])) ;;
		0x54) a=$((a & k)) ;;
		0x5) at=$((at + k)) ;;
		0x15) at=$((at + (a == k ? yes : no))) ;;
		0x25) at=$((at + (a > k ? yes : no))) ;;
		0x35) at=$((at + (a >= k ? yes : no))) ;;
		0x6) echo "$k" && return ;;
		*) return 1 ;;
		esac
	done
}

@test "a cross build for aarch64 makes its filters with this machine's compiler, for aarch64 and arm" {
	make -s -C "$SOURCE" BUILD="$PWD" CC='clang --target=aarch64-linux-gnu' "$PWD/filters.c" "$PWD/completions/agentwrap.zsh"
	cmp completions/agentwrap.zsh "${BINARY%/*}/completions/agentwrap.zsh"

	aarch64=0xc00000b7 arm=0x40000028 x86_64=0xc000003e
	allow=0x7fff0000 eperm=0x50001 enosys=0x50026 notify=0x7fc00000
	same "$(verdict 0 $aarch64 63) $(verdict 0 $arm 3)" "$allow $allow"    # read
	same "$(verdict 0 $aarch64 40) $(verdict 0 $arm 21)" "$eperm $eperm"   # mount
	same "$(verdict 0 $aarch64 435) $(verdict 0 $x86_64 0)" "$enosys $enosys" # clone3; a foreign read
	same "$(verdict 1 $aarch64 97 0x10000000) $(verdict 1 $aarch64 97 0x400)" "$eperm $allow" # unshare
	same "$(verdict 1 $aarch64 29 0 0x5412) $(verdict 1 $arm 54 0 0x5412)" "$eperm $eperm"    # TIOCSTI
	same "$(verdict 6 $aarch64 276) $(verdict 6 $arm 38)" "$notify $notify" # renameat2, rename
	grep -F "{ $arm, 38, 382 }" filters.c
}

@test "filters are not made for an architecture whose constants may differ from this one's" {
	run -1 "${BINARY%/*}/compile-filters" mips64
	contains "$output" 'not supported'
}
