#!/usr/bin/env bats
# A run can be ended whatever its processes do, and nothing of it stays but its changes.
# shellcheck disable=SC2016
load common
load running
load sync
load races

setup_file() { head -c 32M /dev/urandom >"$BATS_FILE_TMPDIR/large"; }

# The command is nearly always in the middle of a call, which no signal can end once a FUSE daemon has taken it.
launch_busy() {
	cp "$BATS_FILE_TMPDIR/large" large
	launch "$@" -- bash -ec 'echo work >kept; echo >"$0"; echo >>large; while :; do cp large copy; rm copy; done' \
		"$NOTES/begun"
	await "$NOTES/begun"
}

# end_by HOW: a signal for agentwrap, abort, or timeout, for which the run is waiting already.
end_by() {
	case $1 in
	abort) timeout $((20 * ${PATIENCE:-1})) "$AGENTWRAP" --quiet --abort ;;
	timeout) ;;
	*) kill "-$1" "$RUN_PID" ;;
	esac
	all_end_within 20
	[ "$1" != timeout ] || same "$RUN_STATUS" 124
	lacks "$(cat /proc/self/mountinfo)" "$BATS_TEST_TMPDIR"
	holds_inside kept work
	aw --quiet --sync-out --sync-only /kept
	holds kept work
	no_mounts_or_locks
}

# stopped WHO HOW
stopped() {
	if [ "$2" = timeout ]; then launch_busy --timeout 1; else launch_busy; fi
	take_aim "$1"
	dawdle 10
	signal_victims STOP
	end_by "$2"
}

# truncated HOW
truncated() {
	if [ "$1" = timeout ]; then launch_busy --timeout 1; else launch_busy; fi
	dawdle 5
	truncate -s 0 large
	note_processes
	end_by "$1"
}

@test "--abort ends a run whose daemon is stopped in the middle of a call" {
	only_engine fuse
	stopped daemon abort
}

@test "--timeout ends a run whose daemon is stopped in the middle of a call" {
	only_engine fuse
	stopped daemon timeout
}

@test "SIGKILL of agentwrap ends a run whose daemon is stopped in the middle of a call" {
	only_engine fuse
	in_rounds $((KILLS / 2)) stopped daemon KILL
}

@test "--abort ends a run of which every process is stopped, agentwrap too" {
	stopped all abort
}

@test "--timeout ends a run of which every process but agentwrap is stopped" {
	stopped children timeout
}

@test "SIGKILL of agentwrap ends a run of which every process is stopped" {
	in_rounds $((KILLS / 2)) stopped all KILL
}

@test "--abort and --timeout end a run whose file the host truncated during its copy-up" {
	in_rounds 1 truncated abort
	in_rounds 1 truncated timeout
}

@test "SIGKILL of agentwrap ends a run whose file the host truncated during its copy-up" {
	in_rounds "$KILLS" truncated KILL
}

@test "a run whose daemon is stopped ends with its command" {
	only_engine fuse
	start_run
	during 'echo work >kept'
	take_aim daemon
	signal_victims STOP
	exec {RUN_IN}>&-
	all_end_within 20
	same "$RUN_STATUS" 0
	pending_is 'A kept'
}
