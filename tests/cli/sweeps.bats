#!/usr/bin/env bats
# Each action is stopped at every one of its system calls that changes something; tests/tools/sequences.c says what
# has to hold afterwards.
load common
load sync

setup() {
	not_sanitized
	common_setup
}

teardown() {
	common_teardown
	unmount_all
}

# sweeps FIRST-SEED MANNER
sweeps() {
	run -0 sequences sweeps "$1" 4
	same "$(sed -nE "s/^seed [0-9]+: $2 at [0-9]{2,} calls of //p" <<<"$output")" \
		"$(printf '%s\n' {,'the undo of '}--sync-out {,'the undo of '}--sync-in)"
}

@test "a sync or an undo can be killed at each of its system calls" {
	sweeps 0 kill
}

@test "an undo that copies files back from another file system can be killed at each of them" {
	needs_root
	mount_small "$HOME/other" 200M
	STATE_PARENT=$HOME/other run -0 sequences sweeps 25 1
	contains "$output" 'calls of the undo of --sync-out'
}

@test "the disk can fill up at each of them" {
	sweeps 8 fill
}

@test "the recording of a killed run's changes can be killed at each of its system calls" {
	mkdir -p remade/deep closed && echo old | tee edited touched deleted closed/file remade/{old,same,deep/old} >/dev/null
	chmod 555 closed
	start_run
	during 'touch closed/file'
	during 'echo new >edited; touch touched; rm -r deleted remade; mkdir -p remade/deep; echo old >remade/same'
	kill -KILL "$RUN_PID"
	wait "$RUN_PID" || RUN_PID=
	sandbox=$(sandbox_dir)
	eventually flock -n "$sandbox/lock" true
	chmod -R u+rwX "$sandbox/work" && mv "$sandbox" ../killed

	for call in $(seq 200); do
		rm -rf "$sandbox" && cp -a ../killed "$sandbox"
		run "$TOOLS/interrupt" kill "$call" "$AGENTWRAP" --check-diff
		pending_is 'D deleted' 'M edited' 'D remade/deep/old' 'D remade/old'
		[ "$status" = 137 ] || break
	done
	same "$status" 99
	[ "$call" -gt 10 ]
}

@test "a snapshot or a restore can be killed, or meet a full disk, at each of its system calls" {
	only_engine fuse
	echo old >deleted
	inside 'mkdir dir; echo saved >dir/saved; rm deleted'
	aw --snapshot=saved
	inside 'rm -r dir; echo old >deleted; echo later >later'
	sandbox=$(sandbox_dir)
	chmod -R u+rwX "$sandbox/work" && mv "$sandbox" ../before

	for trial in {kill,fill}\ --{restore=saved,snapshot=new}; do
		for call in $(seq 200); do
			rm -rf "$sandbox" && cp -a ../before "$sandbox"
			run "$TOOLS/interrupt" "${trial% *}" "$call" "$AGENTWRAP" "${trial#* }"
			if [ "$(aw --check-diff)" != 'A later' ]; then
				pending_is 'D deleted' 'A dir/ (1 file)'
				aw --quiet --undo
			elif [ -e "$sandbox/snapshots/new" ]; then
				aw --quiet --restore new
			fi
			pending_is 'A later'
			same "$(cat "$sandbox"/{upper/later,snapshots/saved/upper/dir/saved})" $'later\nsaved'
			[ "$status" != 99 ] || break
		done
		same "$status" 99
		[ "$call" -gt 10 ]
	done
}
