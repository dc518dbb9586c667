#!/usr/bin/env bats
# The host writes a file at the moment when the sandbox copies it up. The sandbox gets one whole version, and a sync
# loses neither side's edit. On the kernel engine the outcome may be a conflict instead, and if the call gave the
# file a new name, a torn copy may arrive under that name beside the conflict.
load common
load running
load sync
load races

# race CALLS MANNER: see tests/tools/saves.c.
race() {
	local saves=$TOOLS/saves trial=("$EDITS" "$1" "$2" "$NOTES")
	mkdir -p "$NOTES/view" && mkfifo "$NOTES"/{cues,answers}
	"$saves" make "$EDITS"
	launch -- "$saves" edit "${trial[@]}"
	"$saves" race "${trial[@]}" >"$NOTES/missed"
	wait "$RUN_PID"
	RUN_PID=
	cp -a . "$NOTES/host"
	aw --quiet --no-log -- tar c . | tar xC "$NOTES/view"
	aw --quiet --sync-out &>/dev/null || [ $? = 1 ]
	aw --check-diff >"$NOTES/pending"
	ENGINE=$ENGINE "$saves" judge "${trial[@]}"
	same "$(grep -v -e conflict -e 'In sync' "$NOTES/pending")" ''
}

@test "an append that races saves by rename lands on one whole version" {
	race append rename
}

@test "so does each other call that copies a file up" {
	race all rename
}

@test "a copy-up that races saves in place mixes no two versions" {
	race all in-place
}

@test "nor does one that races a deletion and a new file, as a checkout makes them" {
	race all anew
}

LARGE=$BATS_FILE_TMPDIR/large

# copy_up_meets CHANGE: the host changes a large file a moment after the sandbox has begun to.
copy_up_meets() {
	local calls=('echo agent >>file' 'chmod +x file' 'echo agent 1<>file' 'mv file moved')
	local call=${calls[ROUND % ${#calls[@]}]} old new seen
	cp "$LARGE" file
	launch -- bash -ec "echo >$NOTES/begun; $call"
	await "$NOTES/begun"
	dawdle 10
	eval "$1"
	note_processes
	all_end_within 10
	same "$RUN_STATUS" 0

	mkdir "$NOTES"/{old,new} && cp "$LARGE" "$NOTES/old/file" && cp file "$NOTES/new/file"
	(cd "$NOTES/old" && eval "$call" && cd ../new && eval "$call")
	old=$(contents "$NOTES/old") new=$(contents "$NOTES/new") seen=$(inside "$CONTENTS") host=$(contents .)
	[[ $ENGINE = kernel || $seen = "$old" || $seen = "$new" ]] || same "$seen" "$old"$'\nor\n'"$new"
	if aw --quiet --sync-out; then
		same "$(contents .)" "$new"
	else
		contains "$(aw --check-diff)" conflict
		[[ $ENGINE = kernel || ! -e moved ]] || cmp -s moved "$LARGE" || cmp moved file
		rm -f moved
		same "$(contents .)" "$host"
	fi
}

make_large() { [ -e "$LARGE" ] || seq 10000000 12999999 >"$LARGE"; }

@test "a write to a large file ends although the host truncates it meanwhile" {
	make_large
	in_rounds "$KILLS" copy_up_meets 'truncate -s 90000 file'
}

@test "a large file that the host replaces meanwhile is copied from one version" {
	make_large
	in_rounds $((KILLS / 2)) copy_up_meets 'seq 50000 >../draft && mv ../draft file'
}

@test "a process that reads a file of the project's sees what another then writes to it" {
	echo one | tee log data >/dev/null
	run -0 inside 'exec 5<log 6<data; echo two >>log; echo new 1<>data; cat <&5; cat <&6'
	same "$output" $'one\ntwo\nnew'
}
