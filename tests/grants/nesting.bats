#!/usr/bin/env bats
# --allow-nested, --allow-apptainer and --cap-add.
load ../cli/common
load ../cli/running

# Root is warned of nesting even under --quiet.
stdout_of() { quietly "$@" 2>"$BATS_TEST_TMPDIR/stderr" || { cat "$BATS_TEST_TMPDIR/stderr" >&2 && return 1; }; }
probe() { stdout_of "$1" -- "$TOOLS/kernel-probe" "${@:2}" | xargs; }
capabilities() { stdout_of "$@" -- awk '/^Cap/ { print $2 }' /proc/self/status | sort -u; }

@test "bubblewrap runs inside with --allow-nested, and not without" {
	needs bwrap
	inner=(bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev --bind "$PROJECT" "$PROJECT")
	put dir/file
	run ! quietly -- "${inner[@]}" true
	contains "$output" namespace
	same "$(stdout_of --allow-nested -- "${inner[@]}" sh -c 'mv dir moved && echo $$')" 2
	same "$(inside 'ls moved')" file
	[ -e dir/file ]
}

@test "Chromium's own sandbox starts with --allow-nested, and not without" {
	needs chromium
	needs_user
	browse=(chromium --headless --disable-gpu --disable-background-networking --dump-dom
		'data:text/html,<script>document.write(6 * 7)</script>')
	contains "$(stdout_of --allow-nested -- "${browse[@]}")" '<body>42</body>'
	run ! quietly -- "${browse[@]}"
	contains "$output" sandbox
}

@test "nesting lifts no read-only mount and no mask, and opens no other call" {
	put ~/shown/secret hidden
	config '[mounts]' 'rw = ~/shown' 'mask = ~/shown/secret'
	nested() { stdout_of --allow-nested -- unshare --map-root-user --mount sh -ec "$1"; }
	same "$(nested 'mount -t tmpfs x /tmp; stat -fc %T /tmp')" tmpfs
	run ! nested 'mount -o remount,bind,rw /usr'
	run ! nested 'umount ~/shown/secret'
	run ! nested 'mount --bind ~/shown /tmp'
	same "$(probe --allow-nested unshare-user bpf keyctl io_uring tiocsti)" \
		'unshare-user ok bpf EPERM keyctl EPERM io_uring ENOSYS tiocsti EPERM'
}

@test "with nesting a host socket in a read-only mount stays out of reach" {
	mkdir ~/d
	serve ~/d/s
	same "$(stdout_of --allow-nested --mount-rw ~/d -- "$TOOLS/endpoint" call ~/d/s)" hello
	run ! quietly --allow-nested --mount-ro ~/d -- "$TOOLS/endpoint" call ~/d/s
	lacks "$output" hello
}

@test "with nesting the kernel's settings stay closed, and only root is warned" {
	run -0 quietly --allow-nested -- test ! -w /proc/sys/kernel/core_pattern
	if [ "$(id -u)" = 0 ]; then contains "$output" 'way out of the sandbox'; else same "$output" ''; fi
	stdout_of --allow-nested -- test ! -e /run/agentwrap/nesting/proc
}

@test "Apptainer builds and runs an image with --allow-apptainer, and not without" {
	needs apptainer
	needs busybox
	needs_fuse
	mkdir -p root/bin
	cp "$(command -v busybox)" root/bin/cat
	ln -s cat root/bin/sh
	ldd root/bin/cat 2>/dev/null | grep -o '/[^ ]*' | xargs -r cp -L --parents -t root
	put root/marker 'in the image'
	same "$(stdout_of --allow-apptainer -- bash -ec \
		'apptainer -q build image.sif root; apptainer -q exec image.sif cat /marker')" 'in the image'
	run ! quietly -- apptainer exec image.sif cat /marker
	contains "$output" 'user namespace'
	pending_is 'A image.sif'
}

@test "--allow-apptainer names the package that is missing" {
	run -125 env PATH=/nonexistent "$AGENTWRAP" --allow-apptainer -- /bin/true
	contains "$output" 'install the package apptainer'
}

@test "--cap-add gives that capability and no other, however it is spelled" {
	same "$(capabilities)" 0000000000000000
	same "$(capabilities --cap-add NET_BIND_SERVICE)" 0000000000000400
	same "$(capabilities --cap-add cap_net_raw --cap-add Chown)" 0000000000002001
	config '[grants]' 'capability = CAP_KILL'
	same "$(capabilities)" 0000000000000020
	refused 2 'is not one capability' aw --cap-add ALL -- true
}

@test "an added capability works on the sandbox's network, and its neighbours do not" {
	bind=(perl -MSocket -e 'socket(S, AF_INET, SOCK_STREAM, 0); bind(S, sockaddr_in(80, INADDR_LOOPBACK)) or die $!')
	run ! quietly -- "${bind[@]}"
	contains "$output" 'Permission denied'
	quietly --cap-add net_bind_service -- "${bind[@]}"
	run ! quietly --cap-add net_raw -- "${bind[@]}"
	same "$(probe --cap-add=net_raw packet-socket mount chroot)" 'packet-socket ok mount EPERM chroot EPERM'
	same "$(probe --cap-add=net_admin packet-socket unshare-user)" 'packet-socket EAFNOSUPPORT unshare-user EPERM'
	run ! quietly --cap-add net_raw -- unshare --user true
}

@test "SYS_CHROOT and SYS_ADMIN work within the sandbox, and undo none of its mounts" {
	PATH=$PATH:/usr/sbin:/sbin
	run ! quietly -- chroot / true
	quietly --cap-add sys_chroot -- chroot / true
	run ! quietly --cap-add sys_chroot -- mount -t tmpfs x /tmp
	stdout_of --cap-add sys_admin -- mount -t tmpfs x /tmp
	run ! quietly --cap-add sys_admin -- mount -o remount,bind,rw /usr
	run ! quietly --cap-add sys_admin -- umount -l /etc
}

@test "SYS_PTRACE does not open init" {
	run ! quietly --cap-add sys_ptrace -- ls /proc/1/root/
	contains "$output" 'Permission denied'
}

@test "a capability that can do nothing inside gets a warning" {
	contains "$(quietly --cap-add sys_time -- true 2>&1)" 'sys_time gives no power'
	contains "$(quietly --cap-add net_admin --allow-net -- true 2>&1)" "no power over the host's network"
	same "$(quietly --cap-add net_admin -- true 2>&1)" ''
}
