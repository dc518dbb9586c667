# Helpers for the tests of a run: its refusals, its leavings, servers on the host, and hosts of the tests' own making.

# A run in a tmux server goes on writing for a moment after that has ended.
teardown() {
	local pid started=()
	for pid in "${SERVERS[@]}"; do
		[[ $(cat "/proc/$pid/comm") != tmux* ]] || mapfile -t -O "${#started[@]}" started < <(descendants "$pid")
		kill "$pid"
	done
	eventually ended "${started[@]}" || true
	common_teardown
}

# Runs a command in the sandbox with no lines of agentwrap's own: quietly [OPTION...] -- COMMAND...
quietly() { aw --quiet "$@"; }

config() {
	mkdir -p "$STATE"
	printf '%s\n' "$@" >"$STATE/config"
}

profile() { put "$STATE/profiles/$1.ini" "$(printf '%s\n' "${@:2}")"; }

# refused STATUS TEXT COMMAND...: it prints nothing but one line on stderr, with TEXT and a next step in it.
refused() {
	local wanted=$1 text=$2 code=0 message
	shift 2
	message=$("$@" 2>&1 >"$BATS_TEST_TMPDIR/refused") || code=$?
	contains "$message" "$text"
	same "$code" "$wanted"
	same "${message:0:11}" 'agentwrap: '
	lacks "$message" $'\n'
	contains "$message" '; '
	[ ! -s "$BATS_TEST_TMPDIR/refused" ]
}

descendants() {
	local child children
	read -ra children < <(cat /proc/"$1"/task/*/children) || true
	for child in "${children[@]}"; do
		echo "$child"
		descendants "$child"
	done
}

# Whether these processes have ended, whoever is left to reap them.
ended() {
	local pid
	for pid; do
		! grep -qs '^State:.[^Z]' "/proc/$pid/status" || return
	done
}

no_mounts_or_locks() {
	lacks "$(cat /proc/self/mountinfo)" "$BATS_TEST_TMPDIR"
	same "$(find "$STATE" -maxdepth 2 -name lock 2>/dev/null)" ''
}

# Every name, mode, size and time below a directory.
fingerprint() { find "$1" -printf '%p %M %s %T@ %C@\n' | sort; }

# Starts a server on the host and sets ADDRESS.
serve() {
	local announcement
	exec {announcement}< <(exec "$TOOLS/endpoint" serve "$1" 3>&-)
	SERVERS+=($!)
	# shellcheck disable=SC2034
	read -r -u "$announcement" ADDRESS
}

# odd_host SETUP SCRIPT: runs SETUP as root of a private mount namespace, then SCRIPT there as the caller.
odd_host() {
	local enter=(unshare --mount) leave=()
	if [ "$(id -u)" != 0 ]; then
		enter+=(--map-root-user)
		leave=(unshare --map-user="$(id -u)" --map-group="$(id -g)")
	fi
	AGENTWRAP=$AGENTWRAP ENGINE=$ENGINE PROJECT=$PROJECT STATE=$STATE "${enter[@]}" bash -ec "$1"$'\nexec "$@"' - \
		"${leave[@]}" bash -ec "$(declare -f aw quietly inside same contains lacks pending_is in_sync refused)"$'\n'"$2"
}

# script PATH LINE...: makes an executable.
script() {
	put "$1" "$(printf '%s\n' "${@:2}")"
	chmod +x "$1"
}

# put PATH [TEXT]: makes a file, and the directories above it.
put() {
	[[ $1 != */* || -d ${1%/*} ]] || mkdir -p "${1%/*}"
	echo "${2-text}" >"$1"
}
