#!/usr/bin/env bats
# The claims of agentwrap(7) that no other file holds. The page names each test.
# shellcheck disable=SC2016
load common
load running
load screen

# calls 64|32 NAME...: as kernel-probe, in either ABI. Whatever could do harm has arguments that the kernel rejects.
build_calls() {
	cc -D_GNU_SOURCE -x c -o "$CALLS" - <<-'END'
		#include <errno.h>
		#include <stdio.h>
		#include <string.h>
		#include <sys/syscall.h>
		#include <unistd.h>
		#define CALL(name, ...) { #name, SYS_##name, __VA_ARGS__ }
		static const struct { const char *name; long native, i386, first, rest; } calls[] = {
			CALL(getpid, 20), CALL(mount, 21), CALL(setns, 346, -1), CALL(bpf, 357, -1), CALL(clone3, 435),
			CALL(userfaultfd, 374, -1), CALL(add_key, 286), CALL(request_key, 287), CALL(keyctl, 288, -1),
			CALL(fsopen, 430), CALL(open_tree, 428, -1), CALL(move_mount, 429, -1), CALL(pivot_root, 217),
			CALL(init_module, 128), CALL(finit_module, 350, -1), CALL(delete_module, 129),
			CALL(kexec_load, 283, 0, -1), CALL(kexec_file_load, -1, -1, -1), CALL(unshare, 310, 0x10000001),
			{ "tiocsti", SYS_ioctl, 54, -1, 0x5412 }, { "packet", SYS_socket, 359, 17, -1 },
			{ "socketcall", -1, 102, 1 },
		};
		static long call32(long number, long first, long rest)
		{
			int result = -ENOEXEC;
		#ifdef __x86_64__
			asm volatile("int $0x80" : "=a"(result) : "a"(number), "b"(first), "c"(rest), "d"(rest), "S"(rest), "D"(rest)
				     : "memory", "r8", "r9", "r10", "r11");
		#endif
			errno = -result;
			return result;
		}
		int main(int argc, char **argv)
		{
			for (int i = 2; i < argc; i++)
				for (typeof(&*calls) c = calls; c < calls + sizeof(calls) / sizeof(*calls); c++) {
					if (strcmp(argv[i], c->name))
						continue;
					long result = argv[1][0] == '3' ? call32(c->i386, c->first, c->rest)
									: syscall(c->native, c->first, c->rest, c->rest, c->rest, c->rest);
					printf("%s %s\n", c->name, result < 0 ? strerrorname_np(errno) : "ok");
				}
		}
	END
}

# A library for agentwrap. Each process that has just loaded a filter notes in $NOTES what it can still do.
build_witness() {
	cc -D_GNU_SOURCE -x c -shared -fPIC -o "$WITNESS" - -ldl <<-'END'
		#include <dlfcn.h>
		#include <errno.h>
		#include <fcntl.h>
		#include <stdio.h>
		#include <stdlib.h>
		#include <sys/mman.h>
		#include <sys/socket.h>
		#include <sys/syscall.h>
		int close(int);
		static long (*real)(long, ...);
		static struct { int count; char lines[60][64]; } *notes;
		__attribute__((constructor)) static void begin(void)
		{
			int file = open(getenv("NOTES"), O_RDWR);
			notes = mmap(NULL, sizeof(*notes), PROT_WRITE, MAP_SHARED, file, 0);
			close(file);
			unsetenv("LD_PRELOAD");
		}
		static const char *made(long fd, const char *word) { return fd >= 0 && !real(SYS_close, fd) ? word : ""; }
		long syscall(long number, long a, long b, long c, long d, long e, long f)
		{
			real = real ? real : dlsym(RTLD_NEXT, "syscall");
			long result = real(number, a, b, c, d, e, f);
			if (number == SYS_seccomp && result == 0)
				sprintf(notes->lines[__sync_fetch_and_add(&notes->count, 1)], "\n%ld can%s%s%s\n", real(SYS_getpid),
					made(real(SYS_openat, AT_FDCWD, "/bin/sh", O_RDONLY), " open"),
					made(real(SYS_socket, AF_UNIX, SOCK_STREAM, 0), " socket"),
					real(SYS_connect, -1, NULL, 0) < 0 && errno == EBADF ? " connect" : "");
			return result;
		}
	END
}

setup_file() {
	export CALLS=$BATS_FILE_TMPDIR/calls WITNESS=$BATS_FILE_TMPDIR/witness.so
	command -v cc >/dev/null || return 0
	build_calls
	build_witness
}

# witness_script SCRIPT PROGRAM
witness_script() {
	script "$1" '#!/bin/bash' 'export ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0' \
		"NOTES=${NOTES@Q} LD_PRELOAD=${WITNESS@Q} exec ${2@Q} \"\$@\""
}

# Has the witness in every later run of this test.
bring_witness() {
	needs cc
	NOTES=$BATS_TEST_TMPDIR/notes
	truncate -s 4096 "$NOTES"
	# A helper gets none of the environment, so the copy of agentwrap finds a script in the place of each.
	mkdir ~/programs
	cp "$AGENTWRAP"* ~/programs
	for name in init proxy connector ssh-agent ssh-route; do
		witness_script ~/programs/agentwrap-$name "$AGENTWRAP-$name"
	done
	witness_script ~/witnessed ~/programs/agentwrap
	AGENTWRAP=$HOME/witnessed
}

notes() { tr -d '\0' <"$NOTES" | grep -aE '^[0-9]+ can'; }
# Pids 1 and 2 are in namespaces of their own.
helpers_can() { notes | grep -vE '^[12] ' | cut -d' ' -f2- | sort -u; }

# The number of a system call, for perl.
number_of() { printf '#include <sys/syscall.h>\nSYS_%s\n' "$1" | cc -E -P - | tail -n 1; }

# all_are ERRNO NAME...
all_are() { printf "%s $1\n" "${@:2}"; }

@test "a run, a review and a sync start no set-id program" {
	needs strace
	not_sanitized
	git init -q
	strace --seccomp-bpf -fzqq -e trace=execve -o ../trace bash -ec \
		'"$@" -- git commit -qm one --allow-empty; "$@" --check-diff; "$@" --sync-out' - "$AGENTWRAP" --backend="$ENGINE"
	same "$(git log --format=%s)" one
	mapfile -t programs < <(grep -o 'execve("[^"]*' ../trace | cut -d'"' -f2)
	contains "${programs[*]}" /git
	same "$(find -L "${programs[@]}" -perm /6000 2>&1)" ''
}

@test "the command has the very variables that --dry-run lists" {
	export KEPT=1 DROPPED=1
	options=(--unsetenv DROPPED --setenv ADDED 1 -- env -0)
	listed=$(aw --dry-run "${options[@]}" | sed -n '/^environment:/,/^network:/s/^  \([^ ]*\)  .*/\1/p' | sort)
	contains "$listed" KEPT
	same "$(quietly "${options[@]}" | cut -z -d= -f1 | tr '\0' '\n' | sort)" "$listed"
}

@test "the command does not start if a step of its confinement fails" {
	needs strace
	not_sanitized
	mkdir ~/out
	failing() {
		strace --seccomp-bpf -fqq -o /dev/null -e "trace=$1" -e "inject=$1:error=EIO" \
			"$AGENTWRAP" --backend="$ENGINE" --mount-rw ~/out -- touch ~/out/ran
	}
	failing acct
	rm ~/out/ran
	for call in unshare mount_setattr move_mount pivot_root umount2 keyctl prctl capset close_range setsid seccomp; do
		run -125 failing "$call"
		[ ! -e ~/out/ran ]
	done
}

@test "the command's user namespace owns none of its other namespaces" {
	needs perl
	# NS_GET_USERNS fails for an owner above the caller's own.
	owned='print join " ", grep { open my $f, "<", "/proc/self/ns/$_" or die; ioctl $f, 0xb701, 0 } qw(mnt pid net ipc uts cgroup)'
	same "$(unshare --map-root-user --mount --pid --fork --net --ipc --uts --cgroup perl -e "$owned")" 'mnt pid net ipc uts cgroup'
	same "$(quietly -- perl -e "$owned; print q(.)")" .
}

@test "the root is a tmpfs, and every mount is nosuid and, but for the devices, nodev" {
	mkdir ~/ro ~/rw ~/overlay
	without() { awk -v flag="$1" '$6 !~ flag { print $5 }' | LC_ALL=C sort | xargs; }
	odd_host 'mount -t tmpfs -o suid,dev x ~/ro; mount -t tmpfs -o suid,dev x ~/rw' 'cat /proc/self/mountinfo >~/outside
		quietly --mount-ro ~/ro --mount-rw ~/rw --mount-overlay ~/overlay -- cat /proc/self/mountinfo >~/mounts'
	contains "$(without nodev <~/outside)" ~/rw
	contains "$(without nosuid <~/outside)" ~/rw
	same "$(without nosuid <~/mounts)" ''
	same "$(without nodev <~/mounts)" "$(echo /dev/{full,null,pts,random,tty,urandom,zero})"
	same "$(inside 'stat -fc %T /')" tmpfs
}

@test "/proc/sys and its like are read-only for any user" {
	writable='for path in /proc/{sys,sysrq-trigger,irq,bus}; do
		[ ! -e $path ] || findmnt -no OPTIONS -T $path | tail -n 1 | cut -c1-2; done | sort -u'
	same "$(unshare --map-root-user --pid --fork --mount-proc bash -c "$writable")" rw
	same "$(quietly -- bash -c "$writable")" ro
}

@test "a link in the project is not followed to a source, nor one in a read-write mount to a DEST" {
	put ~/private/key
	mkdir ~/shared ~/other
	ln -s ~/private link
	ln -s ~/private ~/shared/link
	same "$(quietly ~/other --mount-ro "$PROJECT/link:/mnt" -- cat /mnt/key)" text
	refused 125 'could have planted' aw --mount-ro "$PROJECT/link:/mnt" -- true
	refused 125 'could have planted' aw --mount-rw ~/shared --mount-ro ~/other:~/shared/link -- true
}

@test "the state and the keyrings are masked in a read-write mount and in an overlay" {
	put ~/.local/share/keyrings/login
	put ~/.local/share/other
	export AGENTWRAP_HOME=~/.local/state
	for kind in rw overlay; do
		same "$(quietly --mount-$kind ~/.local:/mnt -- find /mnt -type f)" /mnt/share/other
	done
	[ -f "$AGENTWRAP_HOME/config" ]
}

@test "a masked file with 199 neighbours stays hidden when the host replaces it" {
	put ~/data/key
	touch ~/data/{1..199}
	config '[mounts]' 'ro = ~/data' 'mask = ~/data/key'
	replace_key() { start_run && put ~/new && mv ~/new ~/data/key; }
	replace_key
	run -1 during 'cat ~/data/key'
	finish_run

	touch ~/data/200
	replace_key
	same "$(during 'cat ~/data/key')" text
	finish_run
}

@test "a rename into or out of a directory above a masked file fails with EXDEV" {
	needs perl
	put ~/data/dir/key && put ~/data/dir/in && put ~/data/out
	move='chdir "$ENV{HOME}/data"; print rename($_->[0], $_->[1]) && rename($_->[1], $_->[0]) ? "ok " : $!{EXDEV} ? "EXDEV " : $!
		for ["dir/in", "in"], ["out", "dir/out"]'
	same "$(quietly --mount-rw ~/data -- perl -e "$move")" 'ok ok '
	config '[mounts]' 'mask = ~/data/dir/key'
	same "$(quietly --mount-rw ~/data -- perl -e "$move")" 'EXDEV EXDEV '
}

@test "a socket that is bound later in a read-only mount is out of reach from Landlock ABI 9 on" {
	needs cc
	needs perl
	mkdir ~/ro ~/rw
	start_run --mount-ro ~/ro --mount-rw ~/rw --mount-ro "$TOOLS/endpoint:/mnt/endpoint"
	serve ~/ro/socket
	serve ~/rw/socket
	same "$(during '/mnt/endpoint call ~/rw/socket')" hello
	run during '/mnt/endpoint call ~/ro/socket 2>&1'
	abi=$(perl -e "print syscall $(number_of landlock_create_ruleset), 0, 0, 1")
	if ((abi >= 9)); then contains "$output" 'Permission denied'; else same "$output" hello; fi
}

@test "the session keyring is a new one" {
	needs cc
	needs perl
	# Joins a new session keyring, and adds a key that only who has that keyring can see.
	with_key() {
		perl -e 'my ($keyctl, $add_key, @key) = (0 + shift, 0 + shift, "user", "agentwrap-test", "x");
			syscall($keyctl, 1, 0) > 0 && syscall($keyctl, 5, syscall($add_key, @key, 1, -3), 0x3f000000) == 0 or die $!;
			exec @ARGV' "$(number_of keyctl)" "$(number_of add_key)" "$@"
	}
	contains "$(with_key unshare --map-root-user cat /proc/keys)" agentwrap-test
	run -0 with_key "$AGENTWRAP" --backend="$ENGINE" -- cat /proc/keys
	contains "$output" _ses
	lacks "$output" agentwrap-test
}

@test "the newer mount calls, userfaultfd, keys, modules and kexec fail with EPERM" {
	needs cc
	heard=(fsopen open_tree move_mount pivot_root userfaultfd add_key request_key)
	lacks "$(unshare --map-root-user --mount "$CALLS" 64 "${heard[@]}")" EPERM
	# The kernel itself keeps these from a user namespace.
	all=("${heard[@]}" init_module finit_module delete_module kexec_load kexec_file_load)
	same "$(quietly -- "$CALLS" 64 "${all[@]}")" "$(all_are EPERM "${all[@]}")"
}

@test "the filter holds for the 32-bit ABI" {
	needs cc
	needs i386
	denied=(mount setns bpf keyctl userfaultfd unshare tiocsti)
	run -0 unshare --map-root-user --mount "$CALLS" 32 "${denied[@]}" clone3 packet socketcall
	same "$(grep -cE ' (EFAULT|EINVAL|EBADF|EOPNOTSUPP)$' <<<"$output")" 10
	same "$(quietly -- "$CALLS" 32 getpid "${denied[@]}" clone3 packet socketcall)" \
		"$(echo getpid ok && all_are EPERM "${denied[@]}" && echo clone3 ENOSYS && all_are EAFNOSUPPORT packet socketcall)"
}

@test "no socket is of another family than Unix, IPv4, IPv6 and netlink" {
	needs perl
	families='print join " ", grep { socket(my $s, $_, 2, 0) or !$!{EAFNOSUPPORT} } @ARGV'
	same "$(perl -e "$families" 17)" 17
	same "$(quietly -- perl -e "$families" {0..63})" "$(perl -e "$families" 1 2 10 16)"
}

@test "the user's terminal is none of the command's descriptors, whichever streams are on it" {
	needs script
	script job '#!/bin/bash' 'stat -Lc %d:%i /proc/$$/fd/* >>~/out/$1 2>&-; true'
	mkdir ~/out
	script ../session '#!/bin/bash' 'stat -Lc %d:%i /dev/stdin >~/terminal; ./job outside' \
		"run() { ${AGENTWRAP@Q} --backend=$ENGINE --mount-rw ~/out -- ./job inside; }" \
		'run; run >/dev/null 2>&1; run </dev/null 2>/dev/null; run </dev/null >/dev/null'
	AGENTWRAP=../session on_terminal
	grep -qxFf ~/terminal ~/out/outside
	(($(wc -l <~/out/inside) >= 12))
	run -1 grep -xFf ~/terminal ~/out/inside
}

@test "a socket in a read-only mount is out of reach inside a read-write one too" {
	mkdir -p ~/rw/sub ~/ro
	cp "$TOOLS/endpoint" .
	serve ~/ro/socket
	quietly --mount-rw ~/rw --mount-rw ~/ro:"$HOME/rw/sub" -- ./endpoint call ~/rw/sub/socket
	run ! quietly --mount-rw ~/rw --mount-ro ~/ro:"$HOME/rw/sub" -- ./endpoint call ~/rw/sub/socket
}

@test "fuse-overlayfs has its own user, mount and pid namespaces, no sockets, and one writable directory" {
	only_engine fuse
	bring_witness
	start_run
	daemon=$(for pid in $(descendants "$RUN_PID"); do ! grep -qx fuse-overlayfs "/proc/$pid/comm" || echo "$pid"; done)
	for name in user mnt pid; do
		same "$({ readlink /proc/{self,"$daemon"}/ns/$name && during "readlink /proc/self/ns/$name"; } | sort -u | wc -l)" 3
	done
	contains "$(notes)" '1 can open socket'
	# Init and the daemon are each process 1, and only the daemon can make no socket.
	same "$(notes | grep -cx '1 can open connect') $(awk '/^NSpid/ { print $NF }' "/proc/$daemon/status")" '1 1'
	same "$(find "/proc/$daemon/fd" -lname 'socket:*')" ''
	writable=$(awk '$6 ~ /^rw/ && $5 != "/proc" { print $5 }' "/proc/$daemon/mountinfo")
	[ "/proc/$daemon/root$writable" -ef "$(sandbox_dir)" ]
	finish_run
}

@test "of the proxy's two processes, one can neither open a file nor connect" {
	bring_witness
	quietly --allow-domain site.test -- true
	same "$(helpers_can)" $'can\ncan open socket connect'
}

@test "the processes that read a sandbox's ssh requests are confined like the proxy's" {
	needs ssh
	needs ssh-agent
	whoami || skip 'ssh-keygen needs a user name'
	unset SSH_AUTH_SOCK
	serve 0
	ssh-keygen -q -t ed25519 -N '' -f ~/key
	echo "[127.0.0.1]:$ADDRESS $(<~/key.pub)" >~/known
	printf '%s\n' 'HostName 127.0.0.1' "Port $ADDRESS" "IdentityFile $HOME/key" "UserKnownHostsFile $HOME/known" >~/settings
	script ~/bin/ssh '#!/bin/sh' "exec $(command -v ssh) -F '$HOME/settings' \"\$@\""
	bring_witness
	PATH=~/bin:$PATH start_run --allow-net=none --allow-ssh alpha --no-mount ~/bin
	same "$(helpers_can)" ''
	during 'ssh-add -l'
	same "$(helpers_can)" can
	run -255 during 'ssh -v alpha 2>&1'
	contains "$output" hello
	same "$(helpers_can)" $'can\ncan open socket connect'
	finish_run
}

@test "a virtual display's server is a process of the sandbox, confined like the command" {
	needs Xvfb
	facts='grep -E "^(Cap|NoNewPrivs|Seccomp)" status; readlink ns/*'
	run -0 quietly --allow-x11=virtual -- bash -ec \
		'server=$(grep -lx Xvfb /proc/[0-9]*/comm); diff <(cd /proc/$$; eval "$1") <(cd "${server%/*}"; eval "$1") && cat "$server"' - "$facts"
	same "$output" Xvfb
}

@test "the firmware, debugging and security directories of /sys are masked" {
	odd_host 'mount -t tmpfs sys /sys; cd /sys; mkdir -p firmware kernel/{debug,security,other}
		touch {firmware,kernel/{debug,security,other}}/file; cd "$PROJECT"' '
		same "$(find /sys -type f | wc -l)" 4
		same "$(quietly --allow-gpu -- find /sys -type f 2>/dev/null)" /sys/kernel/other/file'
}

@test "for root the system directories belong to nobody, or else their private files are masked" {
	needs_root
	files='/usr/local/etc/a/b/key /opt/key /opt/a/key /opt/a/b/key'
	odd_host 'mount -t tmpfs -o mode=755 x /usr/local; mount -t tmpfs -o mode=755 x /opt
		mkdir -p /usr/local/etc/a/b /opt/a/b; umask 077; echo key | tee '"$files"' >/dev/null; umask 022' '
		same "$(setpriv --bounding-set -all grep -l key '"$files"' | wc -l)" 4
		contains "$(quietly -- stat -c %u /etc/passwd /opt/key)" 65534 # not every file system can be id-mapped
		same "$(setpriv --bounding-set -sys_admin "$AGENTWRAP" --backend="$ENGINE" --quiet -- grep -ls key '"$files"')" /opt/a/b/key'
}

# A repository with a commit pending, and a git that first runs these lines when one of its words is the given one.
before_git() {
	git init -q && git commit -q --allow-empty -m first
	inside 'git config planted.key yes; git commit -q --allow-empty -m second'
	script ~/bin/git '#!/bin/bash' "git() { $(command -v git) \"\$@\"; }" "if [[ \" \$* \" == *' $1 '* ]]; then" "${@:2}" 'fi' 'git "$@"'
}

@test "the git that packs a sandbox's commits has no network, no home and not the sandbox's config" {
	serve 0
	put ~/secret
	before_git pack-objects "echo sees \$(cat '$HOME/secret' 2>&-; cat 2>&- </dev/tcp/127.0.0.1/$ADDRESS;" \
		'git "$1" "$2" config planted.key) only >&2; exit 1'
	git init -q ../other && git -C ../other config planted.key yes
	contains "$(~/bin/git --git-dir ../other/.git pack-objects 2>&1)" 'sees text hello yes only'
	PATH=~/bin:$PATH run aw --sync-out
	contains "$output" 'sees only'
}

@test "the git that takes the pack can use no transport" {
	before_git index-pack 'git ls-remote ~/app >>~/answers 2>&1'
	git ls-remote ~/app | grep -q refs/heads/main
	PATH=~/bin:$PATH run aw --sync-out
	same "$(git log -1 --format=%s)" second
	same "$(sort -u ~/answers)" "fatal: transport 'file' not allowed"
}

@test "a branch that the host moves in the last instant of a sync stays the host's" {
	before_git update-ref 'mkdir ~/once 2>&- && git update-ref refs/heads/main "$(git commit-tree -p main -m host main:)"'
	PATH=~/bin:$PATH run -125 aw --sync-out
	contains "$output" 'but expected'
	same "$(git log --format=%s | xargs)" 'host first'
}
