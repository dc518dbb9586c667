#!/usr/bin/env bats
# No work is lost to a kill or a full disk.
load common
load sync

teardown() {
	common_teardown
	unmount_all
}

@test "a sync or an undo that is killed or runs out of space is finished or rolled back" {
	sequences cuts 12 12
}

@test "it is too with the state on another file system" {
	needs_root
	mount_small "$HOME/other" 200M
	STATE_PARENT=$HOME/other sequences cuts 24 2
}

@test "however little space is left, a sync happens wholly or not at all" {
	needs_root
	mount_small "$HOME/disk" 1M
	export AGENTWRAP_HOME=$HOME/disk/state PROJECT=$HOME/disk/app
	mkdir -p "$PROJECT/gone" && cd "$PROJECT"
	echo old | tee edited gone/file >/dev/null
	inside 'echo new >edited; rm -r gone; mkdir dir; seq 2000 >dir/added'
	before=$(host_tree) seen=$(sandbox_tree)
	for pages in $(seq 0 20); do
		fill_up ../filler
		truncate -s "-$((pages * 4))K" ../filler
		run aw --sync-out
		rm ../filler
		[ "$status" != 0 ] || break
		contains "$output" 'No space left on device'
		pending_is 'A dir/ (1 file)' 'M edited' 'D gone/' 'D gone/file'
		same "$(host_tree)" "$before"
	done
	[ "$pages" -gt 3 ]
	same "$(host_tree)" "$seen"
}

@test "a sync into a full project changes nothing, and works once there is space" {
	needs_root
	mount_small "$PROJECT" 1M
	echo old | tee a z >/dev/null
	inside 'echo new >a; mkdir dir; head -c 2M /dev/zero >dir/large; rm z'
	before=$(host_tree)
	run -125 aw --sync-out
	contains "$output" 'No space left on device'
	same "$(host_tree)" "$before"
	pending_is 'M a' 'A dir/ (1 file)' 'D z'
	mount -o remount,size=4M "$PROJECT"
	syncs_exactly
}

@test "an undo into a full project is finished once there is space" {
	needs_root
	mount_small "$PROJECT" 1M
	head -c 500K /dev/urandom >deleted
	before=$(host_tree)
	inside 'rm deleted; touch added'
	aw --sync-out
	fill_up filler
	run -125 aw --undo
	contains "$output" 'No space left on device'
	rm filler
	pending_is 'A added' 'D deleted'
	same "$(host_tree)" "$before"
}

@test "with a full state directory changes can be reviewed, and are applied once there is space" {
	needs_root
	mount_small "$STATE" 1M
	echo old >file
	inside 'echo new >file'
	fill_up "$STATE/filler"
	for action in --sync-out --sync-in; do
		run -125 aw "$action"
		contains "$output" 'No space left on device'
		holds file old
		pending_is 'M file'
	done
	rm "$STATE/filler"
	syncs_exactly
}

@test "a sandbox that has filled the state directory can be reviewed and discarded" {
	needs_root
	mount_small "$STATE" 1M
	echo old >file
	run ! inside 'echo new >file; cat /dev/zero >large'
	run -0 --separate-stderr aw --check-diff
	same "$output" $'M file\nA large'
	run ! dd if=/dev/zero of="$STATE/rest" status=none # what the run's end has freed
	run -125 aw --sync-in
	contains "$output" '--force'
	aw --sync-in --force
	in_sync
	holds_inside file old
}

@test "a host edit between a killed sync and its rollback survives" {
	echo old | tee a b >/dev/null
	inside 'echo new | tee a b >/dev/null'
	for call in $(seq 200); do
		run -137 "$TOOLS/interrupt" kill "$call" "$AGENTWRAP" --sync-out
		[ "$(cat a)" = old ] || break
	done
	same "$(cat a b)" $'new\nold'
	rewrite a hot
	run -1 aw --sync-out
	contains "$output" 'rolled back'
	same "$(ls -A) $(cat a b)" $'a\nb hot\nnew'
	holds_inside a new
}
