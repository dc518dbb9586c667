#!/usr/bin/env bats
# What a command cannot reach. Each test first shows that it can without the sandbox.
load common
load running

probe() { quietly -- "$TOOLS/kernel-probe" "$@"; }

# As root in a container: with no CAP_SYS_ADMIN, and so with no id-mapped mounts.
contained() { setpriv --bounding-set -sys_admin "$AGENTWRAP" --backend="$ENGINE" --quiet "$@"; }

@test "the home and the temporary directories start empty, and no write to them reaches the host" {
	config ''
	put ~/.ssh/id_ed25519
	put "$BATS_TEST_TMPDIR/outside"
	inside 'touch ~/.new /tmp/new /var/tmp/new /dev/shm/new /run/new'
	same "$(inside 'ls -A ~ | sort | xargs')" '.bash_history .bashrc .gitconfig app'
	same "$(inside "ls -A '$BATS_TEST_TMPDIR'; find /var/tmp /dev/shm /run -mindepth 1 -path /run/agentwrap -prune -o -print; test ! -e /tmp/new")" home
	[ ! -e ~/.new ]
}

@test "the system directories and the root are read-only" {
	for dir in / /usr /etc /bin; do
		run ! inside "mkdir $dir/agentwrap-test"
		contains "$output" 'Read-only'
	done
}

@test "/dev holds only harmless devices" {
	same "$(inside 'ls /dev | xargs')" 'fd full null ptmx pts random shm stderr stdin stdout tty urandom zero'
	same "$(inside 'echo >/dev/null; head -c 3 /dev/urandom | wc -c')" 3
	run ! inside 'chmod 666 /dev/null'
	contains "$output" 'Read-only'
}

@test "the caller keeps their ids and name" {
	same "$(inside 'id -u; id -g; touch new; stat -c %u:%g new')" "$(id -u && id -g && echo "$(id -u):$(id -g)")"
	same "$(inside whoami)" "$(whoami 2>/dev/null || echo "$USER")"
}

@test "host processes can be neither seen nor signalled" {
	serve 0
	kill -0 "${SERVERS[0]}"
	run ! inside "kill -0 ${SERVERS[0]}"
	same "$(inside 'cd /proc; all=([0-9]*); echo "${all[*]/$$/own}"')" '1 own'
}

@test "every namespace is the sandbox's own" {
	names=(/proc/self/ns/{user,mnt,pid,net,ipc,uts,cgroup})
	same "$({ readlink "${names[@]}" && quietly -- readlink "${names[@]}"; } | sort -u | wc -l)" 14
}

@test "init can be neither killed nor looked into" {
	inside 'sleep 100 & ls /proc/$!/root/ /proc/$!/fd/0 >/dev/null'
	inside 'kill -KILL 1; kill -STOP 1; kill -TERM 1; ! ls /proc/1/root/ && ! readlink /proc/1/fd/0 && ! head -c0 /proc/1/mem'
}

@test "a host socket is reachable only where it was mounted by name or read-write" {
	mkdir ~/d
	serve ~/d/s
	same "$(quietly --mount-ro ~/d/s -- "$TOOLS/endpoint" call ~/d/s)" hello
	same "$(quietly --mount-rw ~/d -- "$TOOLS/endpoint" call ~/d/s)" hello
	run -1 quietly -- "$TOOLS/endpoint" call ~/d/s
	run -1 quietly --mount-home -- "$TOOLS/endpoint" call ~/d/s
	run -1 quietly ~/d -- "$TOOLS/endpoint" call ~/d/s
}

@test "the host's abstract sockets are out of reach" {
	serve "@agentwrap-test-$BASHPID"
	same "$("$TOOLS/endpoint" call "$ADDRESS")" hello
	run -1 quietly -- "$TOOLS/endpoint" call "$ADDRESS"
	printf '6.12\n%s\n' "$(uname -r)" | sort -CV && grep -q landlock_restrict_self /proc/kallsyms || skip 'needs Landlock scopes'
	run -1 quietly --allow-net -- "$TOOLS/endpoint" call "$ADDRESS"
}

@test "no capability is left, none can be gained, and a filter is in place" {
	lacks "$(grep CapBnd /proc/self/status)" 0000000000000000
	for process in self 1; do
		same "$(inside "grep -E '^(Cap|NoNewPrivs|Seccomp:)' /proc/$process/status | cut -f2 | uniq | xargs")" '0000000000000000 1 2'
	done
	same "$(inside 'grep -v nosuid /proc/self/mountinfo || true')" ''
}

@test "dangerous system calls are refused" {
	calls=(mount umount chroot setns keyctl bpf tioclinux)
	lacks "$("$TOOLS/kernel-probe" "${calls[@]}")" EPERM
	same "$(probe "${calls[@]}" perf)" "$(printf '%s EPERM\n' "${calls[@]}" perf)"
}

@test "clone3, io_uring and unusual sockets seem absent, so that libraries fall back" {
	lacks "$("$TOOLS/kernel-probe" clone3)" ENOSYS
	same "$(probe clone3 io_uring packet-socket inet-socket | xargs)" \
		'clone3 ENOSYS io_uring ENOSYS packet-socket EAFNOSUPPORT inet-socket ok'
	same "$("$TOOLS/kernel-probe" odd-socketpair) $(probe odd-socketpair)" 'odd-socketpair EFAULT odd-socketpair EAFNOSUPPORT'
}

@test "nothing can be typed into a terminal" {
	# Where the kernel has TIOCSTI turned off, its own answer is EIO.
	lacks "$("$TOOLS/kernel-probe" tiocsti tiocsti-wide)" EPERM
	same "$(probe tiocsti tiocsti-wide | xargs)" 'tiocsti EPERM tiocsti-wide EPERM'
}

@test "no further user namespace can be made" {
	same "$("$TOOLS/kernel-probe" unshare-user clone-user | xargs)" 'unshare-user ok clone-user ok'
	same "$(probe unshare-user clone-user | xargs)" 'unshare-user EPERM clone-user EPERM'
	same "$(inside 'cat /proc/sys/user/max_user_namespaces')" 0
}

@test "root cannot read its private files, with or without CAP_SYS_ADMIN" {
	needs_root
	setpriv --bounding-set -all head -c0 /etc/shadow
	for way in quietly contained; do
		"$way" -- cat /etc/passwd
		run ! "$way" -- head -c0 /etc/shadow
		contains "$output" 'Permission denied'
		same "$("$way" -- find /etc -type f ! -perm -o=r -readable 2>/dev/null)" ''
		"$way" --mount-ro /etc/shadow -- head -c0 /etc/shadow
		AGENTWRAP_HOME=$STATE HOME=/ "$way" -- sh -c 'test -r /etc/passwd && ! head -c0 /etc/shadow'
	done
}

@test "root cannot write to the kernel's settings, with or without CAP_SYS_ADMIN" {
	needs_root
	setpriv --bounding-set -all test -w /proc/sys/kernel/core_pattern
	for way in quietly contained; do
		"$way" -- cat /proc/sys/kernel/core_pattern /proc/meminfo >/dev/null
		same "$("$way" --allow-net -- find /proc -path '/proc/[0-9]*' -prune -o -type f ! -samefile /dev/null \
			\( -writable -o ! -perm -o=r -readable \) -print 2>/dev/null)" ''
	done
}
