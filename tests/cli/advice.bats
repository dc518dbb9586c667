#!/usr/bin/env bats
# The commands that messages advise, run as printed.
# shellcheck disable=SC2016
load common
load git

# as_told TEXT: runs, from another directory, the command that follows TEXT in the last output.
as_told() {
	local command
	command=$(sed -n "s/.*$1//p" <<<"$output")
	contains "$command" 'agentwrap --' || return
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

@test "the advice for a conflict in a text file says what each command does to the rest of that file" {
	seq 20 >lines
	inside 'sed -i -e 1s/1/sandbox/ -e 10s/10/ten/ lines'
	sed -i -e 1s/1/host/ -e 20s/20/twenty/ lines
	run -1 aw --sync-out
	contains "$output" "to discard all of the sandbox's edits to it and keep the host's: "
	as_told 'side of each conflicting hunk: '
	same "$(sed -n '1p;10p;20p' lines | xargs)" 'sandbox ten twenty'
}

@test "the advice for a conflict over a directory spares what else is pending in it" {
	mkdir dir
	for told in "keep the host's: " "take the sandbox's version: "; do
		chmod 755 dir
		inside 'chmod 700 dir; echo held >dir/.envrc; echo new >dir/left-out'
		chmod 750 dir
		run -1 aw --sync-out --sync-exclude left-out
		as_told "$told"
		same "$(aw --check-diff | cut -d ' ' -f 1,2)" $'A dir/.envrc\nA dir/left-out'
	done
	same "$(stat -c %a dir)" 700
}

@test "the advice for a held change applies it with its index entry, and nothing that was left out or came later" {
	inside 'echo held >.envrc; git add .envrc; mkdir sub; echo other >sub/.envrc; touch left-out'
	run -1 aw --sync-out --sync-exclude left-out --sync-exclude sub
	inside 'touch later'
	as_told 'then apply with '
	same "$(git status --short)" 'A  .envrc'
	same "$(aw --check-diff | cut -d ' ' -f 1,2)" $'A later\nA left-out\nA sub/\nA sub/.envrc'
}

@test "the advice for a held conflict leads through both decisions" {
	inside 'echo sandbox >.envrc'
	echo host >.envrc
	run -1 aw --sync-out
	run -1 as_told "take the sandbox's version: "
	same "$(cat .envrc)" host
	as_told 'then apply with '
	same "$(cat .envrc)" sandbox
}

@test "the advice for a repository that cannot be read spares its hooks" {
	inside 'echo mine >.git/hooks/pre-push; echo garbage >.git/HEAD'
	run -1 aw --sync-out
	as_told 'refs and index: '
	same "$(aw --check-diff | cut -d ' ' -f 1,2)" 'A .git/hooks/pre-push'
}

@test "the advice asks where the config's patterns would widen it" {
	mkdir -p "$STATE" && printf '[sync]\nonly = *\n' >"$STATE/config"
	inside 'echo sandbox >b; echo held >.envrc'
	echo host >b
	run -1 aw --sync-out
	as_told "keep the host's: " <<<$'n\ny'
	same "$(aw --check-diff | cut -d ' ' -f 1,2)" 'A .envrc'
}
