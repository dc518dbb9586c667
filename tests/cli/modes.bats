#!/usr/bin/env bats
# --mode: what becomes of a run's writes.
# shellcheck disable=SC2016
load common
load running

in_mode() { quietly --mode="$1" "$PROJECT" -- bash -euc "$2"; }
repository() { git init -q && put sub/file && git add . && git commit -qm first; }

@test "write: changes reach the project at once, and the rest stays closed" {
	put "$HOME/secret"
	start_run --mode=write
	during 'echo new >file'
	same "$(cat file)" new
	run ! during "cat $HOME/secret"
	finish_run
	in_sync
}

@test "write: pending changes are neither seen nor lost, and meet its writes as the host's" {
	echo old >file
	inside 'echo pending >file; touch added'
	run -0 aw --mode=write -- sh -c 'ls; echo direct >file'
	contains "$output" 'has pending changes, which this run neither sees nor alters'
	lacks "$output" added
	pending_is 'A added' 'M file (conflict: the host changed it too)'
}

@test "write: a linked work tree can commit, and a part of a work tree gets no repository" {
	repository
	git worktree add -q ~/linked
	quietly --mode=write ~/linked -- git commit -q --allow-empty -m inside
	same "$(git log -1 --format=%s linked)" inside
	run -128 aw --mode=write sub -- git status
	contains "$output" 'git will not work inside'
}

@test "read: the pending changes and the host's edits show, and nothing can be written" {
	repository
	inside 'echo pending >added'
	start_watched --mode=read --mount-rw "$BATS_TEST_TMPDIR/pipes:$PROJECT/out"
	same "$(during 'cat added; git status --short -- added')" $'pending\n?? added'
	for attempt in 'touch new' 'echo x >added' 'rm sub/file' 'mv sub other' 'chmod 600 sub/file' 'git tag t'; do
		contains "$(during "{ $attempt; } 2>&1")" 'Read-only file system'
	done
	during 'touch out/granted /tmp/own'
	echo fresh >later
	eventually during 'test -e later'
	finish_run
	pending_is 'A added'
}

@test "read: a nested sandbox cannot uncover the writable mount" {
	run -1 quietly --mode=read --allow-nested -- unshare -Urm sh -c \
		'cd /; umount -l "$0"; mount -o remount,bind,rw "$0"; touch "$0/file"' "$PROJECT"
	contains "$output" 'Read-only file system'
	in_sync
}

@test "discard: it starts from the pending changes, and leaves them as they were" {
	repository
	inside 'echo pending >added; ln added twin; rm -r sub; mkdir sub; mkdir -m 0 closed'
	before=$(aw --check-diff)
	same "$(in_mode discard 'echo more >>twin; cat added; ls sub; rm added; touch new; git commit -qam gone')" $'pending\nmore'
	same "$(aw --check-diff)" "$before"
	same "$(inside 'cat added; git log --format=%s')" $'pending\nfirst'
	[ ! -e "$(sandbox_dir)/throwaway" ]
}

@test "discard: a killed run leaves nothing either" {
	start_run --mode=discard
	during 'touch new'
	kill -KILL "$RUN_PID"
	finish_run || true
	in_sync
	same "$(find "$STATE" -name new)" ''
}

@test "none: an empty directory stands in for the project that is named" {
	repository
	inside 'touch pending'
	same "$(cd sub && in_mode none 'pwd; ls -A; touch made')" "$PROJECT"
	same "$(in_mode none 'ls -A')" ''
	pending_is 'A pending'
}

@test "none: with no project it starts anywhere, even in the home, and several run at once" {
	put file
	same "$(quietly --mode=none -- sh -c 'pwd; touch made; test -e "$0" || echo unseen' "$PROJECT")" $'/scratch\nunseen'
	cd ~
	runs=()
	for n in 1 2 3; do
		quietly --mode=none --mount-rw "$PROJECT:/meet" -- sh -c \
			'touch $0 /meet/$0; until [ -e /meet/1 -a -e /meet/2 -a -e /meet/3 ]; do sleep 0.02; done; ls' $n >"$HOME/seen$n" 3>&- &
		runs+=($!)
	done
	wait "${runs[@]}"
	same "$(cat ~/seen?)" "$(seq 3)"
	same "$(aw --list | grep -c scratch)" 3
	aw --prune --all
	same "$(aw --list 2>&1)" 'agentwrap: there is no sandbox yet'
}

@test "none: its run can be entered and aborted, and the state cannot be had as a project" {
	cd ~
	aw --mode=none -- sh -c 'touch mark; exec sleep 1000' 3>&- &
	eventually aw --enter "$STATE/scratch" -- test -e mark
	aw --abort "$STATE/scratch"
	refused 125 'state directory' aw "$STATE/scratch" -- true
	refused 125 'nothing is running' aw --enter "$STATE/scratch" -- true
}

@test "a mode comes from the config too, shows in a dry run, and refuses what it rules out" {
	config '[run]' 'mode = Read' 'after = sync-out'
	contains "$(aw --dry-run -- true)" 'mode       read'
	run -1 quietly -- touch file
	refused 2 '--after does not go with the mode read' aw --after=ask -- true
	refused 2 'not a choice' aw --mode=overlay -- true
	refused 2 'a second project' aw --mode=none . /tmp -- true
	quietly --mode=review -- touch file
	[ -e file ]
}
