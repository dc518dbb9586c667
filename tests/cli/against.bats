#!/usr/bin/env bats
# --against: one sandbox's files compared with another's, or with a snapshot.
# shellcheck disable=SC2016
load common
load running
load git

TREE='find . -name .git -prune -o ! -type d -printf "%p %M %l\n" -type f -exec cksum {} \; | sort'

# The other sandbox is on the other engine, if this machine has it.
other_engine() { if [[ $ENGINE = kernel && -w /dev/fuse ]]; then echo fuse; else echo kernel; fi; }
in_other() { quietly --backend="$(other_engine)" --name other -- bash -euc "$1"; }
differs_by() { same "$(aw --check-diff --against "$1")" "$(printf '%s\n' "${@:2}")"; }

@test "the list, --stat, --json, --exit-code and patterns lead from the other sandbox to this one" {
	inside 'echo same >same; echo ours >both; echo ours >mine; echo 10 >>a; git add mine; touch ~/kept .envrc'
	in_other 'echo same >same; echo other >both; echo other >yours; rm b'
	differs_by other 'A .envrc' 'M a' 'A b' 'M both' 'A mine' 'D yours'
	same "$(aw --check-diff --name other --against default --sync-only '[ab]')" $'M a\nD b'
	contains "$(aw --check-diff --against other --stat)" '6 files changed, 4 insertions(+), 2 deletions(-)'
	same "$(aw --check-diff --against other --json --sync-only yours | jq -c '[.review, .projects[].changes[].status]')" \
		'[null,"deleted"]'
	run -1 aw --check-diff --against other --exit-code
	run -0 aw --check-diff --against other --exit-code --sync-only same
	same "$output" 'No differences.'
	same "$(aw --check-diff --against default --patch --quiet)" ''
}

@test "the patch turns the other's files into this one's, whatever each did and the host did since" {
	mkdir -p dir/deep gone
	touch dir/deep/x dir/y gone/z
	seq 99 >moved
	seq 50 >theirs-moved
	inside 'echo 10 >>a; touch dir/new; rm -r gone; mv moved there; ln -s a both; printf "\0\1" >binary; chmod +x b'
	in_other 'rm -r dir; echo file >dir; touch gone/more; mkdir both; touch both/x; printf "\0\2" >binary
		mv theirs-moved away; echo more >>b'
	sed -i 1s/1/host/ a
	aw --check-diff --against other --patch >~/patch
	contains "$(cat ~/patch)" 'rename to there'
	in_other 'git apply' <~/patch
	same "$(in_other "$TREE")" "$(inside "$TREE")"
}

@test "either sandbox may be running, and a snapshot can stand for one" {
	inside 'echo 1 >file; rm b'
	aw --snapshot=first
	in_other 'echo 1 >file'
	start_run
	during 'echo 2 >file; touch new'
	differs_by default:first 'M file' 'A new'
	contains "$(aw --check-diff --against default:first --patch)" $'-1\n+2'
	same "$(aw --check-diff --name other --against default)" $'A b\nM file\nD new'
	same "$(aw --check-diff --name other --against default:first)" 'A b'
	finish_run
}

@test "a path that only one sandbox has narrows it, ignored files stay out, and a diff tool gets both sides" {
	echo build >.gitignore
	inside 'echo ours >both; touch mine; mkdir build; touch build/out'
	in_other 'echo other >both; touch yours; echo other >b'
	same "$(aw --check-diff --against other mine yours)" $'A mine\nD yours'
	refused 125 'check the path' aw --check-diff --against other typo
	lacks "$(aw --check-diff --against other --patch)" b/build
	git config --global difftool.own.cmd 'cat "$LOCAL" "$REMOTE" >>~/sides; echo edit >"$REMOTE"'
	run aw --check-diff --against other --difftool=own b both
	same "$(xargs <~/sides)" 'other b other ours'
	same "$(cat b) $(inside 'cat b both' | xargs)" 'b b ours'
}

@test "a snapshot of a linked work tree's sandbox is compared too" {
	git worktree add -q ~/side
	cd ~/side
	quietly -- sh -c "$(commit c one)"
	aw --snapshot=first
	quietly -- sh -c "$(commit c two)"
	differs_by default:first 'M c'
}

@test "an unknown sandbox or snapshot is an error that changes nothing" {
	inside 'touch file'
	in_other true
	aw --snapshot=first
	before=$(fingerprint "$STATE")
	refused 125 'has no sandbox named missing' aw --check-diff --against missing
	refused 125 'write --against default:first' aw --check-diff --against first
	refused 125 'has no snapshot second in the sandbox default' aw --check-diff --against default:second
	refused 125 'has no snapshot first in the sandbox other' aw --check-diff --against other:first
	refused 2 'cannot name a sandbox' aw --check-diff --against ../other
	refused 2 'cannot name a snapshot' aw --check-diff --against other:
	refused 2 'use --check-diff --against' aw --sync-out --against other
	same "$(fingerprint "$STATE")" "$before"
}

@test "it does not read a directory that neither sandbox has changed" {
	needs strace
	not_sanitized
	mkdir untouched changed
	touch untouched/file
	inside 'touch changed/one'
	in_other 'touch changed/two'
	strace -fo ~/calls "$AGENTWRAP" --check-diff --against other
	grep -q changed ~/calls
	run -1 grep untouched ~/calls
}

@test "what only one side ignores, and a file in conflict with the host, are compared by their contents" {
	seq 20 >file
	inside 'mkdir gen; echo 1 | tee gen/same >gen/differs; sed -i 1s/1/x/ file'
	in_other 'mkdir gen; echo 1 >gen/same; echo 2 >gen/differs; echo gen/ >.gitignore'
	sed -i '1s/1/host/; 20s/20/longer/' file
	in_other 'seq 20 | sed 1s/1/x/ >file'
	differs_by other 'D .gitignore' 'M gen/differs'
	same "$(aw --check-diff --name other --against default)" $'A .gitignore\nM gen/differs'
	refused 2 'does not go with --commits' aw --check-diff --against other --commits
}
