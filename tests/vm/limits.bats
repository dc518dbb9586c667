#!/usr/bin/env bats
# --memory, --cpus and --pids under cgroup v2, by systemd and in a delegated cgroup.
# shellcheck disable=SC2016
load ../cli/common
load ../cli/image
load ../cli/running

FILL='$x = "x"; $x x= $ARGV[0] << 20; print "held\n"'
COUNT='for ($n = 1; defined($pid = fork); $n++) { sleep 100 unless $pid } print "$n\n"'
SPIN='sub clock { open my $f, "/proc/uptime"; <$f> + 0 } sub used { @t = times; $t[0] + $t[1] + $t[2] + $t[3] }
	($start, $before) = (clock(), used()); $child = fork; 1 until clock() > $start + 5; exit unless $child;
	wait; printf "%d\n", 100 * (used() - $before) / (clock() - $start)'

own_cgroups() { find /sys/fs/cgroup -name "agentwrap-$1*"; }
no_cgroup_of() { same "$(own_cgroups "$1-")$(find /sys/fs/cgroup -name "agentwrap-$1")" ''; }

# delegated SCRIPT: runs it in a cgroup that is its own, with no way to reach systemd.
delegated() {
	local manager=--system
	[ "$(id -u)" = 0 ] || manager=--user
	script "$HOME/bin/busctl" '#!/bin/sh' 'echo no bus >&2; exit 1'
	AGENTWRAP=$AGENTWRAP ENGINE=$ENGINE COUNT=$COUNT systemd-run "$manager" --quiet --scope -p Delegate=yes \
		env PATH="$HOME/bin:$PATH" bash -ec \
		"$(declare -f aw same contains lacks refused)"$'\nown=/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)\n'"$1"
}

@test "--memory lets a command within it be, and reports one past it as out of memory" {
	same "$(quietly --memory 64M -- perl -e "$FILL" 20 2>&1)" held
	run -137 aw --memory 64M -- sh -c 'echo kept >file; exec perl -e "$0" 200' "$FILL"
	contains "$output" 'out of memory: the kernel killed 1 process at the limit of 64 MiB (--memory)'
	pending_is 'A file'
}

@test "a child that is killed for memory is reported, and the command goes on" {
	run -0 aw --memory 64M -- sh -c 'perl -e "$0" 200; echo after' "$FILL"
	contains "$output" after
	contains "$output" 'out of memory'
}

@test "files in /tmp count as memory" {
	run -137 aw --memory 32M -- dd if=/dev/zero of=/tmp/big bs=4k count=50000
	contains "$output" 'out of memory'
	no_mounts_or_locks
}

@test "a kill that is not for memory is not reported as one" {
	run -137 aw --memory 64M -- sh -c 'kill -KILL $$'
	lacks "$output" 'out of memory'
}

@test "--cpus holds all the processes together to their share" {
	percent=$(quietly --cpus 0.2 -- perl -e "$SPIN")
	echo "used $percent%"
	((percent > 0 && percent <= 25))
}

@test "--pids counts the sandbox's processes and no others" {
	run -0 --separate-stderr aw --pids 5 -- perl -e "$COUNT"
	same "$output" 5
	# shellcheck disable=SC2154
	contains "$stderr" 'could not start, at the limit of 5 (--pids)'
}

@test "limits hold on an image and in a box" {
	make_root ~/root
	for box in '' --box=tools; do
		run -137 aw --image ~/root ${box:+"$box"} --memory 32M "$PROJECT" -- busybox dd if=/dev/zero of=/dev/null bs=200M count=1
		contains "$output" 'out of memory'
	done
}

@test "what is entered is under the run's limits" {
	start_run --memory 64M
	run -137 aw --enter -- perl -e "$FILL" 200
	finish_run
}

@test "a nested sandbox that mounts its cgroup finds no limit to raise" {
	run -137 aw --allow-nested --memory 64M -- unshare -UrCm sh -c '
		mount -t cgroup2 none /tmp && echo mounted; echo max >/tmp/memory.max; exec perl -e "$0" 200' "$FILL"
	contains "$output" 'out of memory'
}

@test "no cgroup is left by a run, even a killed one" {
	for signal in TERM KILL; do
		start_run --memory 64M --cpus 1 --pids 50
		[ -n "$(own_cgroups "$RUN_PID")" ]
		kill -"$signal" "$RUN_PID"
		eventually no_cgroup_of "$RUN_PID"
		finish_run || true
	done
}

@test "alone in a delegated cgroup it needs no systemd" {
	same "$(delegated 'exec "$AGENTWRAP" --backend="$ENGINE" --memory 64M --pids 4 -- perl -e "$COUNT" 2>/dev/null')" 4
}

@test "in a leaf of a delegated cgroup it makes its own beside that, and clears a crash's" {
	delegated '
		refused 125 "no cgroup is yours to divide" aw --memory 64M -- true || [ "$(id -u)" = 0 ]
		mkdir -p "$own"/{shell,agentwrap-4194303/sandbox}
		echo $$ >"$own/shell/cgroup.procs"
		echo +memory +pids >"$own/cgroup.subtree_control"
		same "$(aw --memory 64M --pids 4 -- perl -e "$COUNT" 2>/dev/null)" 4
		same "$(find "$own" -mindepth 1 -type d -printf %f)" shell'
}
