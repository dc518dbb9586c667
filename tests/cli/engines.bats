#!/usr/bin/env bats
# Which engine a run gets when fuse-overlayfs is, or is not, one that the adapter can work with.
# shellcheck disable=SC2016
load common

setup() {
	common_setup
	only_engine fuse
	echo old >file
	mkdir ~/bin ~/.cache "$STATE"
	printf '%s\n' '[mounts]' 'overlay = ~/.cache' >"$STATE/config"
	REAL=$(realpath "$(command -v fuse-overlayfs)")
}

stand_in() { printf '#!/bin/sh\n%s\n' "$1" >~/bin/fuse-overlayfs && chmod +x ~/bin/fuse-overlayfs; }
auto() { PATH=~/bin:$PATH "$AGENTWRAP" "$@"; }
WORK='echo new >>file; echo cached >~/.cache/entry; stat -fc %T . ~/.cache'

# falls_back REASON
falls_back() {
	run -0 --separate-stderr auto --verbose -- sh -ec "$WORK"
	same "$output" $'overlayfs\noverlayfs'
	# shellcheck disable=SC2154
	contains "$(grep 'using the' <<<"$stderr")" "using the kernel engine: $HOME/bin/fuse-overlayfs $1"
	same "$(auto --quiet -- cat file ~/.cache/entry)" $'old\nnew\ncached'
	auto --sync-out
	same "$(cat file)" $'old\nnew'

	run -0 auto --doctor
	contains "$(grep -A2 engine-fuse <<<"$output")" "$1"
	contains "$(grep engine-kernel <<<"$output")" 'runs use this one'
	run -125 auto --backend=fuse -- touch ran
	contains "$output" "$1"
	in_sync
}

@test "the installed daemon takes the adapter, and --verbose and --doctor say what that has hooked" {
	run -0 "$AGENTWRAP" --verbose -- sh -ec "$WORK"
	contains "$output" "using the fuse engine: in $REAL the adapter has hooked fuse_session_new"
	lacks "$output" $'\noverlayfs'
	run -0 "$AGENTWRAP" --doctor
	contains "$(grep engine-fuse <<<"$output")" 'the adapter has hooked fuse_session_new'
	contains "$(grep engine-fuse <<<"$output")" 'runs use this one'
}

@test "a program that asks for a file's time of birth gets an answer" {
	echo text >born
	inside 'stat -c %W born & sleep 0.1; timeout 5 tail -s 0.05 --pid=$! -f /dev/null' >/dev/null
}

@test "a daemon that does not start leaves the run to the kernel engine" {
	stand_in 'echo "unexpected argument" >&2; exit 2'
	falls_back "does not start with agentwrap's adapter: unexpected argument"
}

@test "so does a file that is no program" {
	echo garbage >~/bin/fuse-overlayfs && chmod +x ~/bin/fuse-overlayfs
	falls_back "does not start with agentwrap's adapter: cannot run it: Exec format error"
}

@test "a daemon that would run without the adapter never serves" {
	[[ $REAL = /usr/* ]] || REAL=/usr/bin/fuse-overlayfs
	stand_in "unset LD_PRELOAD; exec $REAL \"\$@\""
	falls_back "cannot take agentwrap's adapter"
}

@test "a script that starts the daemon is as good as the daemon" {
	[[ $REAL = /usr/* ]] || REAL=/usr/bin/fuse-overlayfs
	stand_in "exec $REAL \"\$@\""
	run -0 auto --verbose -- true
	contains "$output" 'using the fuse engine'
}

@test "files stay hidden, and a clean start stays clean, on the engine that a run falls back to" {
	stand_in 'exit 1'
	mkdir secrets && echo key >secrets/key
	git init -q && git add file && git commit -qm first && echo dirty >file
	same "$(auto --quiet --hide /secrets --dirty=ignore -- sh -c 'ls; cat file' 2>/dev/null)" $'file\nold'
	in_sync
}

@test "changes that the fuse engine wrote are not handed to the other" {
	inside 'echo new >file'
	stand_in 'exit 1'
	run -125 auto -- true
	contains "$output" 'sync what is pending'
	auto --sync-out
	same "$(auto --quiet -- cat file)" new
}
