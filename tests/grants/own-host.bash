# A host of the test's own: a network with only a loopback, and a /run and a /tmp with nothing of the machine's.
# After make_host, AGENTWRAP runs there.

# background COMMAND...: the teardown ends it.
background() {
	"$@" </dev/null >>"$BATS_TEST_TMPDIR/servers.log" 2>&1 3>&- &
	SERVERS+=($!)
}

is_asleep() { [ "$(cat "/proc/$1/comm")" = sleep ]; }

# Keeps the entries of /tmp that hold these paths.
empty_tmp_and_run() {
	local path top
	mount -t tmpfs -o mode=755 run /run
	mkdir /run/tmp
	mount -t tmpfs tmp /run/tmp
	for path; do
		top=$(realpath "$path" | cut -d/ -f1-3)
		[[ $top == /tmp/* && ! -e /run$top ]] || continue
		mkdir "/run$top"
		mount --rbind "$top" "/run$top"
	done
	mount --move /run/tmp /tmp
}

# Sets ADMIN and HOST, the words that run a command there: as its root, and as the caller.
make_host() {
	local enter=() join=() leave=()
	if [ "$(id -u)" != 0 ]; then
		enter=(--map-root-user)
		join=(--user --preserve-credentials)
		leave=(unshare --map-user="$(id -u)" --map-group="$(id -g)")
	fi
	PATH=$PATH:/usr/sbin:/sbin
	unset DISPLAY XAUTHORITY WAYLAND_DISPLAY DBUS_SESSION_BUS_ADDRESS XDG_RUNTIME_DIR {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY

	background unshare "${enter[@]}" --mount --net sleep infinity
	eventually is_asleep $!
	ADMIN=(nsenter --target $! "${join[@]}" --mount --net env --chdir="$PROJECT")
	HOST=("${ADMIN[@]}" "${leave[@]}")
	"${ADMIN[@]}" bash -ec "$(declare -f empty_tmp_and_run)"'; ip link set lo up; empty_tmp_and_run "$@"' - \
		"$BATS_TEST_TMPDIR" "$AGENTWRAP" "$TOOLS"

	script "$BATS_TEST_TMPDIR/agentwrap" '#!/bin/bash' "exec ${HOST[*]@Q} ${AGENTWRAP@Q} \"\$@\""
	AGENTWRAP=$BATS_TEST_TMPDIR/agentwrap
}

admin() { "${ADMIN[@]}" bash -ec "$1"; }
host() { "${HOST[@]}" "$@"; }

# A directory of links to the programs on PATH that a run needs, and to no other.
bare_path() {
	local name
	mkdir "$BATS_TEST_TMPDIR/bin"
	for name in nsenter env unshare bash git fuse-overlayfs; do
		! command -v "$name" >/dev/null || ln -s "$(command -v "$name")" "$BATS_TEST_TMPDIR/bin"
	done
	echo "$BATS_TEST_TMPDIR/bin"
}

# The pid of the run's process with this name.
process_of_run() {
	local pid
	for pid in $(descendants "$RUN_PID"); do
		[ "$(cat "/proc/$pid/comm")" != "$1" ] || { echo "$pid" && return; }
	done
	return 1
}

kill_run() {
	kill -KILL "$RUN_PID"
	wait "$RUN_PID" || true
	RUN_PID=
}
