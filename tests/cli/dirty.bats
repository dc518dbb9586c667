#!/usr/bin/env bats
# --dirty=ignore: a run that starts from HEAD, beside the host's uncommitted work.
# shellcheck disable=SC2016
load common
load running

from_head() { quietly --dirty=ignore "${2:-$PROJECT}" -- bash -euc "$1"; }
host_state() { git status --short --ignored && git diff HEAD && git diff --cached; }

setup() {
	common_setup
	git init -q
	seq 20 >edited
	for name in staged deleted mode gone/deep/file was-file was-dir/file sub/file; do put "$name"; done
	ln -s edited link
	echo built >.gitignore
	git add . && git commit -qm first
	cp -a . ~/head

	sed -i 1s/.*/host/ edited
	echo host | tee staged added untracked sub/file sub/new >/dev/null
	git add staged added
	rm -r deleted gone was-file was-dir link
	put was-file/inner && put was-dir && put fresh/dir/file && put built
	ln -s staged link
	chmod +x mode
	before=$(host_state)
}

@test "inside, the tree and the index are HEAD's, with what git ignores; and nothing is pending" {
	same "$(quietly --dirty=ignore --mount-ro ~/head -- sh -c 'git status --short; diff -r --no-dereference -x .git ~/head .')" \
		'Only in .: built'
	in_sync
	same "$(ls -A "$(sandbox_dir)/upper")" ''
	same "$(inside 'git status --short')" "$(git status --short)"
	same "$(host_state)" "$before"
}

@test "a review during the run, and a sync after a kill, leave the host's work alone" {
	start_run --dirty=ignore
	during 'touch new'
	pending_is 'A new'
	kill -KILL "$RUN_PID"
	finish_run || true
	aw --sync-out --force
	rm new
	same "$(host_state)" "$before"
}

@test "its edits merge with the host's uncommitted ones" {
	from_head 'sed -i 20s/.*/sandbox/ edited'
	pending_is "M edited (merged with the host's edit)"
	same "$(from_head 'git status --short')" ' M edited'
	aw --sync-out
	same "$(sed -n '1p;$p' edited)" $'host\nsandbox'
	same "$(git diff --cached --name-only)" $'added\nstaged'
}

@test "where both changed the same thing, it is a conflict and the host's version stays" {
	from_head 'echo sandbox | tee staged deleted untracked >/dev/null; rm -r sub'
	run -1 aw --sync-out
	for name in staged deleted untracked sub/file; do contains "$output" "$name (conflict"; done
	same "$(host_state)" "$before"
}

@test "a directory that it deletes or moves stays to hold the host's untracked files" {
	git checkout -q sub/file
	put sub/deep/new
	from_head 'mv sub lib'
	aw --sync-out
	same "$(find sub lib -type f | sort | xargs)" 'lib/file sub/deep/new sub/new'
}

@test "a directory that both made shows only the sandbox's files" {
	from_head 'mkdir fresh; touch fresh/own'
	same "$(from_head 'ls fresh')" own
	aw --sync-out
	same "$(ls fresh)" $'dir\nown'
}

@test "its commits hold none of the host's work, which stays staged and unstaged as it was" {
	from_head 'echo new >new; git add -A; git commit -qm second'
	same "$(from_head 'git status --short')" ''
	aw --sync-out
	same "$(git show --format=%s --name-status)" $'second\n\nA\tnew'
	same "$(host_state)" "$before"
}

@test "what it stages lasts to its next run, and joins what the host has staged" {
	from_head 'echo new >new; git add new'
	same "$(from_head 'git status --short')" 'A  new'
	aw --sync-out
	same "$(git diff --cached --name-only)" $'added\nnew\nstaged'
}

@test "a commit to a file with uncommitted edits lands on a branch, and loses neither" {
	from_head 'echo sandbox >staged; git commit -qam second'
	run -1 aw --sync-out
	same "$(git show agentwrap/default:staged)" sandbox
	same "$(host_state)" "$before"
}

@test "it works in a part of a work tree, with --hide, and in the modes read and discard" {
	same "$(from_head 'cat *; git status --short' "$PROJECT/sub")" text
	same "$(quietly --dirty=ignore --hide edited --hide deleted -- sh -c 'git status --short; ls edited deleted' 2>/dev/null)" ''
	for mode in read discard; do
		same "$(quietly --dirty=ignore --mode=$mode -- sh -c 'git status --short; head -n 1 edited')" 1
	done
	in_sync
	same "$(host_state)" "$before"
}

@test "a file too large to compare is not taken for a change" {
	git stash -qu
	head -c 9M /dev/zero >large
	git add large && git commit -qm large
	echo host >large
	same "$(from_head 'stat -c %s large')" 9437184
	in_sync
	from_head 'printf x | dd of=large conv=notrunc status=none'
	pending_is 'M large (conflict: the host changed it too)'
}

@test "with no HEAD to start from, or no overlay, it is refused" {
	refused 2 '--dirty does not go with the mode write' aw --dirty=ignore --mode=write -- true
	git rev-parse HEAD >.git/MERGE_HEAD
	refused 125 'in the middle of an operation' aw --dirty=ignore -- true
	rm -rf .git
	refused 125 'in no git work tree' aw --dirty=ignore -- true
	git init -q
	refused 125 'has no commit to start from' aw --dirty=ignore -- true
}

@test "what only an uncommitted .gitignore covers is not there to be committed" {
	printf '%s\n' .env cache/ >>.gitignore
	put .env && put sub/cache/file && put sub/built
	same "$(from_head 'git status --short --ignored')" $'!! built\n!! sub/built'
	in_sync
}
