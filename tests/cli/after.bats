#!/usr/bin/env bats
# What a run does with its changes when the command ends.
# shellcheck disable=SC2016
load common
load git

# answer ANSWER...: runs a command under --after=ask on a terminal, and types each answer once it is asked for.
answer() {
	local screen=$BATS_TEST_TMPDIR/screen asked=0 word
	asks() { [ "$(grep -c 'for later?' "$screen")" -gt "$asked" ]; }
	: >"$screen"
	for word; do
		eventually asks
		echo "$word"
		asked=$((asked + 1))
	done | PAGER=cat SHELL=$BASH script -qefc "$AGENTWRAP --backend=$ENGINE --after=ask -- sh -c 'echo edit >>b'" \
		/dev/null >"$screen"
	cat "$screen"
}

@test "--after=sync-out applies even if the command fails, and keeps its status and its stdout" {
	run -3 --separate-stderr aw --after=sync-out -- sh -c "$(commit a second); echo said; exit 3"
	same "$output" said
	same "$(subjects)" 'second first'
	in_sync
}

@test "--after=sync-out holds back what --sync-out would" {
	run -0 aw --after=sync-out -- touch .envrc c
	contains "$output" '1 held change left pending'
	status_is '?? c'
}

@test "--after=import and import-ff bring the commits only" {
	run -0 aw --after=import -- sh -c "$(commit a second); touch c"
	contains "$output" 'git merge agentwrap/default'
	same "$(subjects)" first
	run -0 aw --after=import-ff -- true
	contains "$output" '1 change pending'
	same "$(subjects)" 'second first'
	pending_is 'A c'
}

@test "--after=ask shows the patch, keeps, discards and applies" {
	contains "$(answer what p k)" '+edit'
	pending_is 'M b'
	contains "$(answer d)" 'discarded 1 change'
	in_sync
	status_is
	contains "$(answer a)" 'applied 1 change'
	status_is ' M b'
}

@test "discarding at the prompt leaves the overlay mounts" {
	mkdir ~/cache
	aw --quiet --mount-overlay ~/cache -- sh -c 'echo built >~/cache/tool'
	contains "$(answer d)" 'discarded 1 change'
	same "$(aw --quiet --mount-overlay ~/cache -- cat ~/cache/tool)" built
}

@test "--after=ask takes no answer from a pipe" {
	run -0 aw --after=ask -- touch c <<<apply
	contains "$output" 'no terminal'
	pending_is 'A c'
}

@test "changes that the config's patterns hide are not called none" {
	inside true
	printf '[sync]\nonly = /src\n' >>"$STATE/config"
	run -0 aw -- touch c
	contains "$output" 'some changes are pending'
	run -0 aw --check-diff
	contains "$output" 'some changes are pending'
}
