#!/usr/bin/env bats
# Reversing the latest sync.
load common
load sync

teardown() {
	common_teardown
	unmount_all
}

restores_everything() {
	mkdir -m 750 dir dir/deep && echo old | tee dir/deep/file file >/dev/null && chmod 4711 file
	ln -s 'no where' link && mkfifo fifo && truncate -s 64M sparse && echo end >>sparse
	touch -d @1000000000.5 file dir
	chgrp "$(id -G | awk '{ print $NF }')" dir
	before="$(host_tree) $(stat -c '%g %Y' dir)"
	inside 'rm -r link fifo sparse; mv dir/deep/file .; rm -r dir; mkdir link; echo new >link/new'
	seen=$(sandbox_tree)
	aw --sync-out
	aw --undo
	same "$(host_tree) $(stat -c '%g %Y' dir)" "$before"
	[ "$(stat -c %b sparse)" -lt 100 ]
	same "$(sandbox_tree)" "$seen"
	syncs_exactly
}

@test "undo restores modes, times, holes and links, and the changes are pending again" {
	needs_root
	restores_everything
}

@test "undo restores as much from a state directory on another file system" {
	needs_root
	mount_small "$STATE" 100M
	restores_everything
}

@test "undo gives a deleted directory its group back" {
	needs_user
	only_engine fuse
	group=$(id -G | awk '{ print $NF }')
	mkdir dir && chgrp "$group" dir && chmod 2770 dir
	inside 'rmdir dir'
	aw --sync-out
	aw --undo
	same "$(stat -c '%g %a' dir)" "$group 2770"
}

@test "only the latest sync is undone, and once" {
	inside 'touch first'
	aw --sync-out
	inside 'touch second'
	aw --sync-out
	aw --undo
	run -1 aw --undo
	contains "$output" 'nothing to undo'
	same "$(ls)" first
	pending_is 'A second'
}

@test "undo does not overwrite what the host changed since" {
	echo old | tee edited disguised deleted left >/dev/null
	inside 'echo new | tee edited disguised left >/dev/null; rm deleted; mkdir dir; touch dir/ours'
	aw --sync-out
	echo host | tee edited deleted dir/theirs >/dev/null
	rewrite disguised mine
	run -1 aw --undo
	contains "$output" 'the host has changed 4 paths since'
	same "$(cat edited disguised deleted dir/* left)" $'host\nminehost\nhost\nold'
	holds_inside edited new
}

@test "nor an edit with the same size and mtime in the instant after the sync" {
	needs_root
	# Here a sync ends within one tick of the clock that stamps files.
	mount_small "$PROJECT" 1M
	mount_small "$STATE" 1M
	for _ in $(seq 12); do
		rm -f file
		inside 'echo new >file; touch -d @1 file'
		aw --quiet --sync-out && printf hot 1<>file && touch -d @1 file
		run -1 aw --undo
		holds file hot
		aw --quiet --sync-in
	done
}

@test "undo of a merge gives each side its own version back" {
	seq 9 >file
	inside 'sed -i s/1/sandbox/ file'
	sed -i s/9/host/ file
	aw --sync-out
	aw --undo
	holds file "$(seq 8 && echo host)"
	holds_inside file "$(echo sandbox && seq 2 9)"
	pending_is "M file (merged with the host's edit)"
}

@test "undo keeps what a later run wrote" {
	mkdir gone && touch gone/old
	inside 'rm -r gone; mkdir dir; echo first | tee dir/a dir/b >/dev/null'
	aw --sync-out
	inside 'echo second >dir/a; mkdir gone; touch gone/new'
	seen=$(sandbox_tree)
	run -1 aw --undo
	contains "$output" 'keeps its newer version'
	same "$(find . -type f)" ./gone/old
	same "$(sandbox_tree)" "$seen"
	syncs_exactly
}

@test "a file that a later run moved into a directory that undo brings back is in no conflict" {
	mkdir dir && echo old >file
	inside 'rmdir dir'
	aw --sync-out
	inside 'mkdir dir; mv file dir/'
	aw --undo
	syncs_exactly
	holds dir/file old
}

@test "undo of a discard does not take a file that the host made since for a base" {
	mkdir gone && touch gone/old
	inside 'rm -r gone; mkdir dir; echo sandbox | tee dir/a dir/b >/dev/null'
	aw --sync-in --sync-exclude b
	mkdir dir && echo host | tee dir/a gone/theirs >/dev/null
	inside 'touch gone/new'
	aw --undo
	run -1 aw --sync-out
	same "$(cat dir/a dir/b gone/theirs)" $'host\nsandbox\nhost'
}

@test "undo brings a directory's mode back, and no other with it" {
	mkdir -p outer/inner
	inside 'chmod 700 outer/inner'
	aw --sync-out
	aw --undo
	pending_is 'M outer/inner/ (mode 755 -> 700)'
}

@test "a file too large for a digest is in no conflict after an undo" {
	truncate -s 9M large
	inside 'echo new >large'
	aw --sync-out
	aw --undo
	pending_is 'M large'
}

@test "changes come back into a sandbox that has switched engines" {
	needs_fuse
	other=$([ "$ENGINE" = fuse ] && echo kernel || echo fuse)
	mkdir dir && touch name dir/old
	inside 'rm -r name dir; mkdir name dir; touch name/new dir/new'
	aw --sync-in
	ENGINE=$other inside 'touch later'
	aw --undo
	pending_is 'A dir/new' 'D dir/old' 'A later' 'T name/ (1 file)'
}

@test "an action past the undo limit needs --force, and keeps nothing" {
	configure '[sync]' 'undo-limit = 1M'
	inside 'head -c 900K /dev/zero >small'
	aw --sync-out
	for action in --sync-in --sync-out; do
		inside 'head -c 2M /dev/zero >large'
		run -125 aw "$action"
		contains "$output" 'too large to undo'
		pending_is 'A large'
		run -0 aw "$action" --force
		lacks "$output" --undo
		run -1 aw --undo
	done
	same "$(ls)" $'large\nsmall'
	same "$(find "$(sandbox_dir)" -name checkpoints -prune -o -size +100k -print)" ''
}
