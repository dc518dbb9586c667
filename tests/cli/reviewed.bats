#!/usr/bin/env bats
# A sync brings what was reviewed: the id of a review, and a review that has gone stale.
# shellcheck disable=SC2016
load common
load running
load sync
load git

HOOK=.git/hooks/pre-commit

review_id() { aw --check-diff --json "$@" | jq -r .review; }
review() { aw --check-diff "$@" >"$BATS_TEST_TMPDIR/review"; }
records() { echo "$STATE/reviews/$(basename "$(sandbox_dir)")"; }
plant() { inside "echo planted >$HOOK"; }

# typing INPUT ARG...: runs the binary on a pty, with the input typed at it.
typing() {
	local input=$1
	shift
	printf %b "$input" | AGENTWRAP_PAGER=cat SHELL=$BASH timeout 30 script -qec \
		"$(printf '%q ' "$AGENTWRAP" --backend="$ENGINE" --color=never "$@")" /dev/null | tr -d '\r'
	return "${PIPESTATUS[1]}"
}

look() { typing '' --check-diff "$@" >"$BATS_TEST_TMPDIR/review"; }

syncs_unasked() {
	run -0 typing 'n\n' --sync-out "$@"
	lacks "$output" 'Since you reviewed'
}

hook_is_refused() {
	run -1 aw --sync-out --sync-risky "$@"
	contains "$output" 'newer than the last review'
	[ ! -e "$HOOK" ]
}

# Writes through a mapping whose page is dirty already, which moves no time of the file's.
MAPPER='import mmap, os, sys, time
with open(sys.argv[1], "r+b") as file:
    data = mmap.mmap(file.fileno(), 0)
    data[0:1] = b"1"
    open("/tmp/first", "w").close()
    while not os.path.exists("/tmp/go"): time.sleep(0.01)
    data[0:1] = b"2"
    data.close()
open("/tmp/second", "w").close()'

@test "the id follows all that a sync would bring" {
	inside 'echo one >new; ln -s a link'
	ids=$(review_id)
	for script in 'cp -p new /tmp/was; echo two >new; touch -r /tmp/was new' 'chmod +x new' 'mv new other' \
		'ln -sfn b link' 'rm b' 'mkdir empty' 'git add other' 'git commit -qm one' 'git commit -q --amend -m two' \
		'git tag v1' 'git branch side' 'git switch -q side' 'echo x >>a; git stash -q -- a' \
		'echo 10 >>a' 'truncate -s 1T hole' 'printf x | dd of=hole bs=1 seek=500G conv=notrunc status=none'; do
		inside "$script"
		id=$(review_id)
		[[ $id =~ ^[0-9a-f]{64}$ ]]
		lacks "$ids" "$id"
		ids+=" $id"
	done
	sed -i 1s/1/host/ a
	lacks "$ids" "$(review_id)"
}

@test "the id is the same during a run, after it, and after runs and restores that change nothing" {
	start_run
	during "$(commit c one); echo 10 >>a; echo staged >d; git add d; rm b; git tag v1; truncate -s 1M hole"
	id=$(review_id)
	finish_run
	same "$(review_id)" "$id"
	inside 'git status >/dev/null; touch a; cp c /tmp/c; mv /tmp/c c; head -c 1M /dev/zero >hole'
	touch a
	same "$(review_id)" "$id"
	aw --snapshot=kept
	aw --sync-in
	aw --restore kept
	same "$(aw --check-diff --json | jq -r '.projects[0].review')" "$id"
	aw --sync-out --reviewed "$id"
	in_sync
}

@test "a write that moves no time changes the id, and makes a review stale" {
	needs python3
	start_run
	during "echo 0 >$HOOK; python3 -c \"\$(echo $(base64 -w0 <<<"$MAPPER") | base64 -d)\" $HOOK &>/dev/null &"
	eventually during 'test -e /tmp/first'
	sleep 0.05
	id=$(review_id)
	during 'touch /tmp/go'
	eventually during 'test -e /tmp/second'
	finish_run
	hook_is_refused
	[ "$(review_id)" != "$id" ]
}

@test "--reviewed applies those changes, and for any other id nothing" {
	inside "$(commit c one); echo 1 >new"
	id=$(review_id)
	inside 'echo 2 >new'
	before=$(git_view)
	refused 1 'not those of that review' aw --sync-out --reviewed "$id"
	refused 1 'not those of that review' aw --sync-out --reviewed "$id" --force --sync-risky
	refused 1 "is no review's id" aw --sync-out --reviewed "${id:0:12}"
	refused 1 "is no review's id" aw --sync-out --reviewed $'\e[2J'
	refused 2 'needs a value' aw --sync-out --reviewed ''
	refused 2 'use --sync-out --reviewed' aw --sync-in --reviewed "$id"
	run -1 --separate-stderr aw --sync-out --reviewed "$id" --json --sync-exclude none
	same "$(jq -c '[.. | .applied? | booleans] | unique' <<<"$output")" '[false]'
	same "$(git_view)" "$before"
	inside 'echo 1 >new'
	aw --sync-out --reviewed "$id"
	same "$(subjects) $(cat new)" 'one first 1'
}

@test "the id of a review holds for a sync with --sync-risky, with all that is staged behind a held commit" {
	inside "$(commit .envrc one); echo staged >>b; git add b; echo b >b"
	id=$(review_id)
	inside 'echo other >>b; git add b; echo b >b'
	run -1 aw --sync-out --sync-risky --reviewed "$id"
	aw --sync-out --sync-risky --reviewed "$(review_id)"
	same "$(subjects)" 'one first'
}

@test "a reviewed conflict in a held file can be forced or settled in a tool, and a newer one cannot" {
	seq 9 >.envrc
	inside 'sed -i 1s/1/ours/ .envrc a'
	sed -i '1s/1/host/; 9s/9/host/' .envrc a
	git config --global mergetool.own.cmd 'echo settled >"$MERGED"'
	git config --global mergetool.own.trustExitCode true
	aw --sync-out --force --sync-risky --reviewed "$(review_id)"
	aw --undo
	aw --sync-out --mergetool=own --sync-risky
	holds .envrc settled
	aw --undo
	inside 'echo planted >>.envrc'
	run -1 aw --sync-out --mergetool=own --sync-risky --force
	contains "$output" 'newer than the last review'
	same "$(head -1 .envrc) $(cat a)" 'host settled'
}

@test "ignored files change no id, raise no question, and keep no review alive" {
	inside 'echo build >.gitignore'
	id=$(review_id)
	look
	inside 'mkdir build; touch build/out'
	same "$(review_id)" "$id"
	[ "$(review_id --sync-ignored)" != "$id" ]
	syncs_unasked
	plant
	aw --sync-out --sync-risky
}

@test "for a held file that git ignores, the review that a refusal advises is one that shows it" {
	echo .envrc >.gitignore
	inside 'echo planted >.envrc'
	review
	run -1 aw --sync-out --sync-risky .envrc
	advice=$(sed -n 's/.*read it first with agentwrap //p' <<<"$output")
	contains "$(eval "aw $advice")" +planted
	aw --sync-out --sync-risky .envrc
	holds .envrc planted
}

@test "the id of a narrowed review covers what it showed, and that of a whole one any part" {
	inside 'touch one two three'
	id=$(review_id --sync-only one)
	inside 'echo more >two'
	run -1 aw --sync-out --reviewed "$id"
	aw --sync-out --reviewed "$id" --sync-only one
	aw --sync-out --reviewed "$(review_id)" --sync-only two
	pending_is 'A three'
}

@test "one id covers several projects in any order, and each has its own" {
	mkdir ~/lib
	quietly . ~/lib -- touch one ~/lib/one
	id=$(review_id . ~/lib)
	quietly ~/lib -- touch two
	run -1 aw --sync-out --reviewed "$id" . ~/lib
	[ ! -e one ]
	quietly ~/lib -- rm two
	same "$(aw --check-diff --json . ~/lib | jq -r '.projects[1].review')" "$(review_id ~/lib)"
	aw --sync-out --reviewed "$id" ~/lib .
	[ -e one ] && [ -e ~/lib/one ]
}

@test "--sync-risky refuses a hook that is newer than the review, and applies the rest" {
	plant
	aw --sync-out --sync-risky
	rm "$HOOK"

	inside 'echo seen >.envrc'
	review
	plant
	inside 'touch plain'
	hook_is_refused --dry-run
	hook_is_refused --force
	holds .envrc seen
	[ -e plain ]
	hook_is_refused
	review
	inside "cp -p $HOOK /tmp/was; echo PLANTED >$HOOK; touch -r /tmp/was $HOOK"
	hook_is_refused
	plant
	aw --sync-out --sync-risky
	holds "$HOOK" planted
}

@test "a review counts until a sync leaves nothing pending, and not against --after" {
	inside 'touch one'
	review
	aw --sync-out
	plant
	aw --sync-out --sync-risky
	review
	aw --after sync-out --sync-risky -- sh -c "echo later >$HOOK"
	holds "$HOOK" later
	inside 'touch two'
	review
	aw --sync-in
	plant
	aw --sync-out --sync-risky
}

@test "a narrowed review, --against and a review during a run vouch only for what they showed" {
	start_run
	during 'touch one'
	review
	during "echo planted >$HOOK"
	finish_run
	hook_is_refused
	review --sync-only one
	hook_is_refused
	quietly --name other -- true
	review --against other
	hook_is_refused
	review
	review --sync-only one
	aw --sync-out --sync-risky
}

@test "a discard and its undo, a restore and a move do not get a hook past the review" {
	plant
	aw --snapshot=planted
	aw --sync-in
	inside 'touch one'
	review
	aw --restore planted
	hook_is_refused
	aw --sync-in
	aw --undo
	hook_is_refused
	mv "$PROJECT" ~/moved && cd ~/moved
	hook_is_refused
	aw --remove --force
	[ ! -e "$STATE/reviews" ]
}

@test "work beside the project is not copied out with a held file that is newer than the review" {
	inside 'mkdir ~/side; echo seen >~/side/.envrc'
	review
	inside 'echo planted >~/side/.envrc'
	run -1 aw --sync-out --sync-risky ~/side
	contains "$output" 'newer than the last review'
	run ! aw --sync-out --sync-risky ~/side --reviewed "$(review_id)"
	[ ! -e ~/side ]
	inside 'cat ~/side/.envrc'
	aw --sync-out --sync-risky ~/side
	holds ~/side/.envrc planted
}

@test "a damaged record vouches for nothing, and none lies where a sandbox can write" {
	plant
	for damage in ': >"$1"' 'truncate -s 20 "$1"' 'head -c 999 /dev/urandom >"$1"' 'rm "$1"; mkfifo "$1"'; do
		review
		sh -c "$damage" - "$(records)/latest"
		hook_is_refused
	done
	run ! quietly --mount-home -- ls "$(records)"
	review_id
	head -c 999 /dev/urandom >"$(records)/digests"
	aw --sync-out --sync-risky --reviewed "$(review_id)"
}

@test "--sync-risky refuses a commit, a tag, a stash or an index entry with a held path that is newer than the review" {
	inside "$(commit c seen)"
	aw --snapshot=seen
	before=$(git_view)
	for script in "$(commit .envrc planted)" "$(commit .envrc planted); git rm -q .envrc; git commit -qm gone" \
		"git switch -qc side; $(commit .envrc planted); git switch -q main" \
		"git switch -q --detach; $(commit .envrc planted); git tag v1; git switch -q main" \
		'echo x >.envrc; git add .envrc; git stash -q' 'echo x >.envrc; git add .envrc; rm .envrc'; do
		review
		inside "$script"
		run -1 aw --sync-out --sync-risky
		contains "$output" 'newer than the last review'
		same "$(git_view)" "$before"
		aw --restore seen
	done
}

@test "a held commit that was reviewed is applied, with a later one that is not held" {
	inside "$(commit .envrc seen)"
	review
	inside "$(commit c later)"
	aw --sync-out --sync-risky
	same "$(subjects)" 'later seen first'
}

@test "--import --sync-risky refuses a held commit that is newer than the review" {
	inside true
	review
	inside "$(commit .envrc planted)"
	for how in --import --import=ff-only; do
		run -1 aw "$how" --sync-risky
		contains "$output" 'newer than the last review'
		same "$(subjects --all)" first
	done
	review
	aw --import=ff-only --sync-risky
	same "$(subjects)" 'planted first'
}

@test "on a terminal, a sync shows what differs from the review there, and asks" {
	inside 'echo 1 >same; echo 1 >edited; echo 1 >gone'
	look
	inside "echo 2 >edited; rm gone; $(commit c later)"
	review
	run -1 typing 'p\nn\n' --sync-out
	contains "$(sed -E 's/\b[0-9a-f]{7}\b/ID/' <<<"$output")" "$(printf '%s\n' 'Since you reviewed ~/app:' \
		'commit ID later' 'ref refs/heads/main' 'A c' 'A edited' 'no longer pending: gone')"
	contains "$output" $'+++ b/edited\n@@ -0,0 +1 @@\n+2'
	lacks "$output" same
	run -1 typing '' --sync-out
	status_is
	run -0 typing 'y\n' --sync-out
	same "$(cat same edited) $(subjects)" $'1\n2 later first'

	inside 'touch unreviewed'
	syncs_unasked
}

@test "nobody is asked while the changes are the reviewed ones, or without a terminal" {
	start_run
	during 'echo 1 >one; echo 2 >two; echo 3 >three'
	look
	finish_run
	inside 'echo 1 >one; truncate -s 1G large'
	syncs_unasked --sync-only one
	look --sync-only large
	inside true
	aw --sync-in --sync-only two
	syncs_unasked --sync-only large --dry-run
	syncs_unasked --sync-only large
	syncs_unasked

	look
	inside 'touch later'
	aw --sync-out
}

@test "a narrowed review or a partial sync leaves the question for the rest, and a yes does not cover a hook" {
	inside 'touch one two'
	look --sync-only one
	syncs_unasked --sync-only one
	run -1 typing 'n\n' --sync-out
	contains "$output" $':\nA two\nApply'
	plant
	run -1 typing 'y\n' --sync-out --sync-risky
	[ -e two ] && [ ! -e "$HOOK" ]
}

@test "the list of --after=ask is a review" {
	# What is typed before the question is dropped, so the answer is repeated until it is heard.
	while sleep 0.1 && echo k; do :; done 2>/dev/null | SHELL=$BASH timeout 30 script -qec \
		"$(printf '%q ' "$AGENTWRAP" --backend="$ENGINE" --after ask -- touch one)" /dev/null
	plant
	hook_is_refused
}

@test "a commit that only the reflog reaches changes the id, since a sync brings it along" {
	inside 'echo more >>a'
	local id
	id=$(aw --check-diff --json | jq -r .review)
	inside 'echo key >x; git add x; git commit -qm x; git reset -q HEAD~; rm x'
	run -1 aw --sync-out --reviewed "$id"
	aw --sync-out --reviewed "$(aw --check-diff --json | jq -r .review)"
}

@test "a review that went to /dev/null, or could not be written, vouches for nothing" {
	inside 'echo 1 >new'
	review
	plant
	run -1 eval 'aw --check-diff --exit-code >/dev/null'
	run ! eval 'aw --check-diff --patch >/dev/full'
	hook_is_refused
}

@test "a sync asks about a reviewed file that has become ignored, but not about one that was so in the review" {
	inside 'mkdir lib; echo 1 | tee lib/new.c >new'
	look
	inside 'echo "*" >lib/.gitignore'
	run -1 typing 'n\n' --sync-out
	contains "$output" 'no longer pending: lib/new.c'
	look lib
	syncs_unasked
}

@test "a narrowed review does not forget what has vanished outside its paths" {
	inside 'echo 1 | tee gone >new'
	look
	inside 'rm gone'
	look new
	run -1 typing 'n\n' --sync-out
	contains "$output" 'no longer pending: gone'
}

@test "--force asks if the host has rewritten a reviewed conflict" {
	inside 'printf "b\0" >b; sed -i 1s/1/ours/ a'
	printf 'c\0' >b && sed -i 1s/1/host/ a
	look
	printf 'dd\0' >b && sed -i 1s/host/later/ a
	run -1 typing 'n\n' --sync-out --force
	same "$(grep -c '^M [ab] (conflict' <<<"$output")" 2
}

@test "bytecode that stays pending keeps no review alive" {
	needs python3
	inside 'echo 1 >new.py; python3 -m py_compile new.py'
	review
	aw --quiet --sync-out
	plant
	aw --quiet --sync-out --sync-risky
	holds "$HOOK" planted
}

@test "a sync that lists held changes is a review of them, unless nobody can have seen it" {
	inside 'echo 1 >.envrc'
	run -1 aw --sync-out
	plant
	hook_is_refused
	[ -e .envrc ]
	hook_is_refused
	aw --sync-out 2>/dev/null || true
	hook_is_refused
	run -1 aw --sync-out
	aw --sync-out --sync-risky
	[ -e $HOOK ]
}

@test "a run is told that an action holds the sandbox while that waits for an answer" {
	inside 'echo 1 >>a'
	look
	inside 'echo 2 >>a'
	local out=$BATS_TEST_TMPDIR/out
	: >"$out"
	{
		eventually grep -q 'Apply the changes' "$out"
		aw -- true 2>"$out.run" </dev/null >&2 || true
		echo n
	} | SHELL=$BASH timeout 30 script -qfec "$(printf '%q ' "$AGENTWRAP" --sync-out)" "$out" >/dev/null || true
	contains "$(<"$out.run")" 'in use by an action'
}
