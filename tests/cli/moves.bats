#!/usr/bin/env bats
# What other processes, and the host, find while a rename is under way and after it: the same as without a sandbox.
# shellcheck disable=SC2016
load common
load running
load sync
load races

setup() {
	common_setup
	mkdir -p big/sub
	seq 300 | split -l 1 -a 2 - big/
	seq 20 >big/sub/notes
}

# beside_mv SCRIPT: runs it over and over, from before "mv big big2" until after it.
beside_mv() {
	inside "until [ -e /tmp/moved ]; do $1; : >/tmp/looking; done &
		until [ -e /tmp/looking ] || ! kill -0 \$!; do sleep 0.001; done
		mv big big2; touch /tmp/moved; wait \$!"
}

@test "a listing of the parent has the old name or the new, and no other" {
	run -0 beside_mv 'shopt -s dotglob; names=$(echo *); [[ $names = big || $names = big2 ]] || echo "listed: $names"'
	same "$(sort -u <<<"$output")" ''
}

@test "each file is under one name or the other at every moment" {
	run -0 beside_mv 'for file in aa fa la sub/notes; do [[ -s big/$file || -s big2/$file ]] || echo "no $file"; done'
	same "$(sort -u <<<"$output")" ''
}

@test "what another process writes there meanwhile moves along" {
	run -0 beside_mv 'n=$((${n-0} + 1))
		{ echo $n >>big/sub/notes || echo $n >>big2/sub/notes; echo $n >big/new$n || echo $n >big2/new$n; } 2>/dev/null
		echo $n'
	aw --quiet --sync-out
	same "$(ls -A)" big2
	holds big2/sub/notes "$(seq 20)"$'\n'"$output"
	same "$(cat big2/new* | sort -n)" "$output"
}

@test "a watcher of the parent hears of no other name" {
	needs node
	run -0 aw --quiet -- node -e 'const fs = require("fs"), names = new Set()
		fs.watch(".", (event, name) => {
			if (name != "end") return names.add(name)
			console.log([...names].sort().join(" "))
			process.exit()
		})
		fs.renameSync("big", "big2")
		fs.mkdirSync("end")'
	same "$output" 'big big2'
}

# On the kernel engine whoever is in a renamed directory stays in the old one.
@test "a shell goes on working in a directory that is renamed" {
	only_engine fuse
	run -0 inside 'cd big/sub; mv ~/app/big ~/app/big2; ls; echo new >new; echo more >>../aa; pwd -P'
	same "$output" $'notes\n'"$PROJECT/big2/sub"
	aw --quiet --sync-out
	same "$(cat big2/sub/new big2/aa)" $'new\n1\nmore'
}

@test "so does a descriptor of the directory" {
	only_engine fuse
	run -0 inside 'exec 5<big; mv big big2; cat /dev/fd/5/aa; echo new >/dev/fd/5/new; cat big2/new'
	same "$output" $'1\nnew'
}

@test "a file that is open for reading follows later writes under its new name" {
	only_engine fuse
	run -0 inside 'exec 5<big/aa; mv big big2; echo more >>big2/aa; cat <&5'
	same "$output" $'1\nmore'
}

is_small() { ((${1%%$'\t'*} < 10240)) || same "$1" "under 10240 kilobytes"; }

# stays_sparse CALL PATH
stays_sparse() {
	echo start >big/sparse && truncate -s 200M big/sparse && echo end >>big/sparse
	local sum
	sum=$(cksum <big/sparse)
	start_run
	during "$1"
	is_small "$(during "du -k $2")"
	is_small "$(du -sk "$STATE" 2>/dev/null)"
	finish_run
	aw --quiet --sync-out
	is_small "$(du -k "$2")"
	same "$(cksum <"$2")" "$sum"
}

@test "a sparse file keeps its holes when its directory is renamed" {
	stays_sparse 'mv big big2' big2/sparse
}

@test "a sparse file keeps its holes when it is copied up by itself" {
	stays_sparse 'chmod +x big/sparse' big/sparse
}

@test "all that a renamed directory holds keeps its type, mode and time" {
	mkfifo big/fifo && ln -s nowhere big/link && ln -s loop big/loop && mkdir big/empty
	chmod 400 big/aa && chmod 1777 big/empty && touch -hd 2001-02-03 big/{,aa,fifo,link,empty,sub}
	local describe='find . -printf "%p %y %m %l %T@\n" | sort' before
	before=$(cd big && eval "$describe")
	same "$(inside "mv big big2; cd big2; $describe")" "$before"
	same "$(inside "cd big2; $describe")" "$before"
	syncs_exactly
}

# The host's edits below big, and then what shows that they have arrived.
edit_big() { echo host >>big/aa && echo host >big/sub/new && rm big/ab; }
LOOK='cat big/aa big/sub/new; ls big | grep -c ^ab'
EDITED=$'1\nhost\nhost\n0'

# The kernel engine renames a copy of the directory, which hides the project's until the run ends.
@test "the host's edits show in a directory that was renamed and renamed back" {
	only_engine fuse
	start_run
	during 'mv big big2 && mv big2 big'
	edit_big
	shows "$LOOK" "$EDITED"
	finish_run
	in_sync
}

@test "a directory that was renamed and renamed back is no change, whatever the host did in it" {
	only_engine fuse
	start_run
	during 'mv big big2 && mv big2 big'
	edit_big
	in_sync
	kill_run agentwrap
	in_sync
	same "$(inside "$LOOK || true")" "$EDITED"
}

@test "the host's edits show after a rename in one run, and back in the next" {
	inside 'mv big big2'
	inside 'mv big2 big'
	edit_big
	same "$(inside "$LOOK || true")" "$EDITED"
	in_sync
}

@test "what the host writes in a directory while the sandbox renames it is not lost" {
	launch -- bash -c 'echo >"$0"; mv big big2' "$NOTES/begun"
	await "$NOTES/begun"
	for file in big/{a,f,k}{a..z}; do echo "host $file" | tee -a "$file" >"$file.new"; done
	wait "$RUN_PID"
	RUN_PID=
	aw --quiet --sync-out || [ $? = 1 ]
	same "$(grep -rh --exclude='*.new' host . | sort -u | wc -l) $(grep -rh --include='*.new' host . | sort -u | wc -l)" '78 78'
}

# pestered KIND STEPS SIGNAL: see tests/tools/moves.c.
pestered() {
	local moves=$TOOLS/moves
	"$moves" "$1" make
	cp -a . "$NOTES/plain"
	(cd "$NOTES/plain" && "$moves" "$1" run 0 "$2")
	aw --quiet --mount-ro "$moves" -- "$moves" "$1" pestered "$(kill -l "$3")" "$2"
	aw --quiet --sync-out
	same "$(contents .)" "$(contents "$NOTES/plain")"
}

@test "a rename that is stopped and continued happens once" {
	in_rounds 1 pestered files $((EDITS * 2)) STOP
	in_rounds 1 pestered directories 50 STOP
}

# On the kernel engine each rename waits for a seccomp listener, and a signal that is handled can end that wait.
@test "no signal makes the rename of a file fail" {
	only_engine fuse
	for signal in ALRM CHLD; do in_rounds 1 pestered files $((EDITS * 2)) "$signal"; done
}

@test "no signal makes the rename of a directory fail, or happen twice" {
	only_engine fuse
	for signal in ALRM WINCH; do in_rounds 1 pestered directories 50 "$signal"; done
}

@test "Python renames files under a timer" {
	only_engine fuse
	needs /usr/bin/python3
	aw --quiet -- /usr/bin/python3 -c 'import os, signal, time
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
end = time.monotonic() + 1
while time.monotonic() < end:
    os.rename("big/aa", "away")
    os.rename("away", "big/aa")
signal.setitimer(signal.ITIMER_REAL, 0)'
	in_sync
}
