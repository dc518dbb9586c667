#!/usr/bin/env bats
# --doctor and --demo.
# shellcheck disable=SC2016,SC2030,SC2031
load common

setup() {
	common_setup
	export TMPDIR=$BATS_TEST_TMPDIR/tmp
	mkdir "$TMPDIR"
}

# status_is CHECK STATUS, in $output.
status_is() { same "$(awk -v name="$1" '$2 == name { print $1 }' <<<"$output")" "$2"; }

# on_host_where SCRIPT ARG...: runs the binary in namespaces that the script has spoiled.
on_host_where() {
	unshare --user --map-root-user --mount sh -ec "$1"'; exec "$@"' sh "$AGENTWRAP" "${@:2}"
}

# A PATH with the given programs only.
path_of() {
	local program
	mkdir "$BATS_TEST_TMPDIR/bin"
	for program; do ln -s "$(command -v "$program")" "$BATS_TEST_TMPDIR/bin"; done
	echo "$BATS_TEST_TMPDIR/bin"
}

everything() { find "$HOME" "$TMPDIR" | sort; }

@test "the doctor passes a working machine, and leaves nothing behind" {
	before=$(everything)
	run -0 aw --doctor
	for check in user-namespaces namespaces proc seccomp state config "engine-$ENGINE" libgit2 git; do
		status_is "$check" ok
	done
	contains "$output" 'agentwrap works here'
	same "$(everything)" "$before"

	inside 'touch file'
	before=$(everything)
	run -0 aw --doctor
	same "$(everything)" "$before"
}

@test "the doctor reports as JSON" {
	needs jq
	mkdir -m 700 "$STATE"
	printf '[mounts]\nor = x\n' >"$STATE/config"
	run -1 aw --doctor --json
	same "$(jq -c '[.ok, (.checks[] | select(.status == "failed") | .name)]' <<<"$output")" '[false,"config"]'
	same "$(jq -c '[.checks[] | keys] | unique' <<<"$output")" '[["detail","effect","fix","name","status"]]'
}

@test "a broken config fails its own check, with the line, and no other" {
	mkdir -m 700 "$STATE"
	printf '[mounts]\nor = x\n' >"$STATE/config"
	run -1 aw --doctor
	status_is config failed
	contains "$output" 'config:2'
	status_is "engine-$ENGINE" ok
	contains "$output" '1 check failed'
}

@test "a state directory that cannot be made fails, with the fix" {
	touch "$HOME/file"
	AGENTWRAP_HOME=$HOME/file/state run -1 aw --doctor
	status_is state failed
	status_is engine-kernel skipped
	contains "$output" 'fix: make room there, or set AGENTWRAP_HOME'
}

@test "missing programs that have a fallback are warnings, with the package to install" {
	path=$(path_of sh)
	touch "$path/dnf"
	chmod +x "$path/dnf"
	run -0 env PATH="$path" "$AGENTWRAP" --doctor --quiet
	status_is git warning
	status_is fuse warning
	status_is seccomp ''
	contains "$output" 'fix: run: sudo dnf install git'
	run -1 env PATH="$path" "$AGENTWRAP" --doctor --backend=fuse
	status_is fuse failed
}

@test "an engine that is there but does not work fails, and the other is suggested" {
	only_engine fuse
	path=$(path_of sh)
	cp "$(type -P false)" "$path/fuse-overlayfs"
	run -1 env PATH="$path" "$AGENTWRAP" --doctor --backend=fuse
	status_is engine-fuse failed
	contains "$output" 'fix: use --backend=kernel'

	mkdir -m 700 "$STATE"
	printf '[run]\nbackend = kernel\n' >"$STATE/config"
	run -0 env PATH="$path" "$AGENTWRAP" --doctor
	status_is engine-fuse warning
}

@test "closed namespaces are named, with the setting that opens them" {
	run -1 on_host_where 'echo 0 >/proc/sys/user/max_user_namespaces' --doctor
	status_is user-namespaces failed
	status_is proc skipped
	contains "$output" 'sysctl user.max_user_namespaces='

	run -1 on_host_where 'echo 0 >/proc/sys/user/max_net_namespaces' --doctor
	status_is user-namespaces ok
	status_is namespaces failed
	contains "$output" 'sysctl user.max_net_namespaces='
}

@test "a partly masked /proc is named" {
	run -1 on_host_where 'mount --bind /dev/null /proc/uptime' --doctor
	status_is proc failed
	contains "$output" 'systempaths=unconfined'
}

@test "inotify at its limit is a warning" {
	run on_host_where 'echo 0 >/proc/sys/user/max_inotify_instances' --doctor
	status_is inotify warning
	contains "$output" 'sysctl fs.inotify.max_user_instances='
}

@test "the demo runs, reviews and syncs, and touches nothing of the user's" {
	mkdir -m 700 "$STATE"
	echo broken >"$STATE/config"
	before=$(everything)
	AGENTWRAP_HOME=$STATE QUOTING_STYLE=c run -0 aw --demo
	contains "$output" $'  no such file\n'
	contains "$output" $'  $ agentwrap --check-diff\n  M greeting\n  D notes\n  A todo'
	contains "$output" "--backend=$ENGINE"
	same "$(everything)" "$before"
}

@test "the demo needs only sh and coreutils" {
	HOME=/nonexistent run -0 on_host_where 'for name in git grep sed awk find less fuse-overlayfs bash; do
		path=$(readlink -f "$(command -v $name)") || continue
		[ "$path" = "$(readlink -f /bin/sh)" ] || mount --bind /dev/null "$path"
	done' --demo
	contains "$output" 'In sync.'
}

@test "the demo stops at a command that fails, says why, and cleans up" {
	run -125 on_host_where 'echo 0 >/proc/sys/user/max_user_namespaces' --demo
	contains "$output" 'user.max_user_namespaces'
	contains "$output" 'the demo stopped'
	lacks "$output" 'untouched'
	same "$(ls -A "$TMPDIR")" ''
}

@test "the demo stops if a command does not show what it claims" {
	path=$(path_of sh ls)
	cp "$(type -P true)" "$path/cat"
	run -125 env PATH="$path" "$AGENTWRAP" --demo
	contains "$output" 'did not print what it should'
}

@test "a demo that is killed cleans up all the same" {
	path=$(path_of sh)
	printf '#!/bin/sh\necho * >"%s"; kill -KILL $PPID\n' "$HOME/seen" >"$path/ls"
	chmod +x "$path/ls"
	run -137 env PATH="$path" "$AGENTWRAP" --demo
	same "$(cat "$HOME/seen")" 'greeting notes'
	eventually rmdir "$TMPDIR"
}

@test "the demo says so if it has nowhere to work" {
	TMPDIR=$HOME/missing run -125 aw --demo
	contains "$output" 'set TMPDIR'
}
