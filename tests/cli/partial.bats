#!/usr/bin/env bats
# What an action says of the commits that it leaves, brings, or takes after all.
# shellcheck disable=SC2016,SC2154
load common
load git
load running

@test "discarding a committed file names the commit that still has it, and the way to be rid of that" {
	inside "$(commit a unwanted); $(commit b wanted)"
	id=$(inside 'git rev-parse --short=7 HEAD^')
	run -0 aw --sync-in a
	contains "$output" "commit $id still has the change to a,"
	read -ra advised <<<"${output##*: agentwrap }"
	aw "${advised[@]}"
	pending_is 'M b'
}

@test "a sync lists what only git holds" {
	inside "$(commit x one)"'; git rm -q x; git commit -qm two; echo staged >>b; git add b; git show HEAD:b >b'
	review=$(aw --check-diff)
	contains "$review" 'C b (only in the index)'
	same "$(aw --sync-out)" "$review"
}

@test "held commits are to be read before a merge, and their import branch goes once a sync takes them" {
	inside "$(commit .envrc held)"
	run -1 aw --sync-out
	contains "$output" 'read them first: agentwrap --check-diff --commits'
	git branch mine agentwrap/default
	aw --sync-out --sync-risky
	same "$(git branch --format='%(refname:short)' | xargs)" 'main mine'
	in_sync
	aw --undo
	same "$(subjects agentwrap/default)" 'held first'
}

@test "a commit that conflicts with an uncommitted edit is offered --force, which leaves no import branch" {
	inside 'sed -i 1s/1/in/ a; git commit -qam in'
	sed -i 1s/1/host/ a
	run -1 aw --sync-out
	contains "$output" 'instead: agentwrap --sync-out --force'
	aw --sync-out --force
	same "$(git branch)" '* main'
}

@test "an import branch that the user has committed to stays" {
	inside "$(commit .envrc held)"
	run -1 aw --sync-out
	git branch -f agentwrap/default "$(git commit-tree -p agentwrap/default -m mine 'agentwrap/default^{tree}')"
	aw --sync-out --sync-risky
	same "$(subjects agentwrap/default)" 'mine held first'
}

@test "a review of a path counts the commits that it leaves out, and is not in sync" {
	inside "$(commit src/a one)"
	run -0 aw --check-diff src
	contains "$output" '1 commit is pending too'
	run -0 aw --check-diff b
	contains "$output" 'No changes in those paths.'
}

@test "the habits of git get a hint" {
	inside 'echo >>a'
	refused 2 'did you mean --patch?' aw --check-diff -p
	refused 2 'drop the -- before a path' aw --check-diff -- a
	refused 2 'alone lists the names' aw --check-diff --name-only
	refused 125 'write --difftool=vimdiff' aw --check-diff --difftool vimdiff
	refused 125 'write --mergetool=vimdiff' aw --sync-out --mergetool vimdiff
	refused 125 '--undo takes a whole project' aw --undo a
}
