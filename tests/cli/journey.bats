#!/usr/bin/env bats
# The main job, from end to end.
load common

@test "a run leaves the project alone until its changes are applied" {
	echo old >file
	inside 'echo new >file; mkdir dir; touch dir/one dir/two'
	same "$(cat file)" old
	pending_is 'A dir/ (2 files)' 'M file'

	aw --sync-out
	same "$(cat file)" new
	[ -f dir/two ]
	in_sync
}

@test "discarding makes the sandbox equal the project again" {
	echo old >file
	inside 'echo new >file'
	aw --sync-in
	same "$(inside 'cat file')" old
	in_sync
}

@test "a review works while the run goes on" {
	start_run
	during 'echo new >file'
	pending_is 'A file'
	finish_run
}
