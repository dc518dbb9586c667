#!/usr/bin/env bats
# The state directory as a release has left it, in tests/compat, is read in full by this binary.
# A copy has new inodes and ctimes, as after a restore from a backup, so files are recognised by their contents.
load ../cli/common

RELEASE=0.1.0
# The pending commit records a deletion that the last sync has already applied to the file.
DROPPED='C dropped (deleted, only in commit ID)'
PENDING="$DROPPED
A added
M committed
M conflicted (conflict: the host changed it too)
D deleted
A dir/new
D dir/old
M edited
A link
M merged (merged with the host's edit)
M script (mode 644 -> 755)"

setup() {
	needs bwrap
	umask 022
	tar -x -p --xattrs --xattrs-include='user.*' --no-same-owner --warning=no-timestamp \
		-f "$SOURCE/tests/compat/$RELEASE.tar.gz" -C "$BATS_TEST_TMPDIR"
	cd "$BATS_TEST_TMPDIR/home" || return
	export AGENTWRAP
}

placed() { "$SOURCE/tests/compat/place" "$BATS_TEST_TMPDIR" "$@"; }
old() { placed agentwrap "$@"; }
lines() { printf '%s\n' "$@"; }
subjects() { git -C "$1" log --format=%s | xargs; }
review() { old --check-diff "$@" | sed -E 's/^  [0-9a-f]{7} /  /; s/commit [0-9a-f]{7}/commit ID/'; }

# Each engine has a project of its name. Prints that project as a run sees it.
view() { old --quiet --backend="$1" "${@:3}" "$1" -- sh -c "$2"; }

@test "the archive has both formats, and each engine's whiteouts and opaque directories" {
	cd .agent_sandboxes
	same "$(cat {fuse,kernel}_??????{,@hiding}/format | xargs)" '1 2 1 2'
	same "$(stat -c %F {fuse,kernel}_??????/upper/deleted | uniq -c | xargs)" '2 character special file'
	ls fuse_*@crashed/upper/dir/.wh..wh..opq
	same "$(getfattr --only-values -n user.overlay.opaque kernel_*@crashed/upper/dir)" y
}

@test "every sandbox, snapshot and box is listed, and pruning takes none" {
	old --prune
	same "$(old --list --json | jq -r '.sandboxes[] | "\(.path) \(.sandbox) \(.box) \(.error)"')" \
		"$(lines '/mnt/home/boxed default tools null' /mnt/home/{fuse,kernel}\ {crashed,default,hiding}' null null')"
	same "$(old --list=snapshots --json | jq -r '.snapshots[].label' | xargs)" 'early early early'
	same "$(old --list=boxes --json | jq -c '.boxes[] | [.box, .dependants]')" '["tools",["~/boxed"]]'
}

@test "the config, the user's profile and the shell's profile take effect" {
	same "$(view kernel 'echo $FROM_CONFIG $FROM_PROFILE $FROM_SCRIPT $(git config user.name)' --profile mine)" '1 2 3 Test'
}

@test "pending changes are reviewed and applied, with their commit, merge and conflict" {
	for engine in fuse kernel; do
		same "$(review $engine)" "$(lines 'branch main: 1 commit' '  Pending' "$PENDING")"
		old --sync-out --sync-exclude conflicted $engine
		same "$(cd $engine && cat added committed edited dir/* link conflicted | xargs)" 'new new new new new mine'
		same "$(xargs <$engine/merged)" 'one 2 3 4 5 6 7 8 nine'
		[ -x $engine/script ]
		[ ! -e $engine/deleted ]
		same "$(subjects $engine)" 'Pending Applied First'
		git -C $engine fsck --strict
		same "$(review $engine)" 'M conflicted (conflict: the host changed it too)'
	done
}

@test "a run goes on where the last one ended, on either engine" {
	needs_fuse
	for engine in fuse kernel; do
		same "$(view $engine 'cat edited; ls dir deleted 2>&-; git log -1 --format=%s; touch zero' | xargs)" 'new dir: new Pending'
		same "$(review $engine)" "$(lines 'branch main: 1 commit' '  Pending' "$PENDING" 'A zero')"
	done
}

@test "a run that was killed is recovered, with its opaque directory" {
	# The ctime of this file is the start of the run, which has to follow the project's unpacking.
	sleep 0.1
	touch .agent_sandboxes/*@crashed/running
	for engine in fuse kernel; do
		same "$(review --name crashed $engine)" "$(lines 'A dir/new' 'D dir/old')"
	done
}

@test "the latest sync is undone, with its commit" {
	for engine in fuse kernel; do
		run -1 old --undo $engine
		contains "$output" 'keeps its newer version' # of git's own files, which the pending commit changed
		lacks "$output" 'the host has changed'
		same "$(cat $engine/{applied,dropped} | xargs)" 'old old'
		[ ! -e $engine/arrived ]
		same "$(subjects $engine)" First
		same "$(review $engine | grep -iE 'commits|applied|arrived|dropped')" \
			"$(lines 'branch main: 2 commits' '  Applied' 'M applied' 'A arrived' 'D dropped')"
	done
}

@test "a snapshot is restored" {
	for engine in fuse kernel; do
		old --restore early $engine
		same "$(review $engine)" "$(lines 'branch main: 1 commit' '  Pending' "$DROPPED" 'A added' 'M committed')"
		contains "$(old --check-diff --patch $engine)" +early
	done
}

@test "hidden files stay hidden, and a sync leaves them" {
	needs_fuse
	for engine in fuse kernel; do
		same "$(view $engine 'cat beside .env 2>&-' --name hiding)" new
		old --name hiding --sync-out $engine
		same "$(cat $engine/{beside,.env} | xargs)" 'new secret'
	done
}

@test "a log is played back" {
	same "$(old --replay fuse)$(old --replay kernel)" RecordedRecorded
}

@test "a box keeps its root, its home and its snapshot" {
	needs busybox
	in_box() {
		old --quiet --backend=kernel --box tools --mount-ro "$(command -v busybox):/bin/sh" boxed -- \
			sh -c 'for file in /etc/release /kept ~/kept; do read -r line <$file && echo $line; done' | xargs
	}
	same "$(in_box)" 'image late home'
	old --box tools --restore early
	same "$(in_box)" 'image early home'
}
