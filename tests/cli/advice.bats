#!/usr/bin/env bats
# The commands that messages advise, run as printed.
# shellcheck disable=SC2016
load common
load git

# as_told TEXT: runs, from another directory, the command that follows TEXT in the last output.
as_told() {
	local command
	command=$(sed -n "s/.*$1//p" <<<"$output")
	contains "$command" 'agentwrap --'
	(cd / && PATH=${AGENTWRAP%/*}:$PATH bash -ec "$command")
}

in_named() { aw --quiet --name b -- bash -ec "$1"; }

@test "the advice for a conflict touches that file alone, in that sandbox" {
	inside 'echo default >>b'
	for told in "keep the host's: " "take the sandbox's version: "; do
		in_named 'echo sandbox >"it'\''s *"; echo held >.envrc'
		echo host >"it's *"
		run -1 aw --name b --sync-out
		in_named 'touch "it'\''s new"'
		as_told "$told"
		same "$(aw --name b --check-diff | cut -d '(' -f 1)" $'A .envrc \nA it\'s new'
		kept+=("$(cat "it's *")")
		rm "it's *" && aw --name b --sync-in
	done
	same "${kept[*]}" 'host sandbox'
	pending_is 'M b'
}

@test "the advice for a held change applies that sandbox's" {
	inside 'echo default >.envrc'
	in_named 'echo named >.envrc'
	run -1 aw --name b --sync-out
	as_told 'then apply with '
	same "$(cat .envrc)" named
}

@test "the advice for a repository that cannot be read spares the files" {
	inside 'echo held >.envrc; echo garbage >.git/HEAD'
	run -1 aw --sync-out
	as_told 'refs and index: '
	same "$(aw --check-diff | cut -d ' ' -f 1,2)" 'A .envrc'
}

@test "--force is not advised for the undo limit where it would take more" {
	mkdir -p "$STATE" && printf '[sync]\nundo-limit = 1K\n' >"$STATE/config"
	inside 'head -c 9000 /dev/zero >big; echo sandbox >b; touch ../beside'
	echo host >b
	for action in --sync-out --sync-in; do
		run ! aw $action
		contains "$output" 'raise undo-limit'
		lacks "$output" --force
	done
}

@test "the merge is made in the work tree that has the branch" {
	git worktree add -q ../side
	inside "git switch -q --ignore-other-worktrees side; $(commit a sandbox); git switch -q main"
	run -1 aw --sync-out
	merge_as_told
	same "$(subjects main; subjects side)" $'first\nsandbox first'
}

@test "and on the branch of the commits, if the host has switched to another" {
	inside "$(commit a sandbox)"
	host_commit b host
	git switch -qc other
	run -1 aw --sync-out
	merge_as_told
	same "$(subjects other)" 'host first'
	contains "$(subjects main)" sandbox
}
