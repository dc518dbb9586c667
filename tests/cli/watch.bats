#!/usr/bin/env bats
# What the host changes during a run: it shows inside, and a sync does not lose it.
# shellcheck disable=SC2016
load common

setup() {
	common_setup
	mkdir -p src/deep empty
	seq 20 >notes
	echo one >src/a
	echo two >src/b
	echo three >src/deep/c
}

TREE='find . -mindepth 1 -printf "%p %y %m %l\n" -type f -printf "%p %s\n" -exec cksum {} + | sort'
answer() { during "{ $1; } 2>&1"; }
gives() { [ "$(answer "$1")" = "$2" ]; }
shows() { eventually gives "$1" "$2" || same "$(answer "$1")" "$2"; }

# Reading all of the tree also has the overlay remember all of it, for the next change to outdate.
mirrored() { shows "$TREE" "$(eval "$TREE")"; }

@test "saves show inside, in place and by rename, longer and shorter" {
	start_watched
	mirrored
	echo ONE 1<>src/a
	mirrored
	seq 5000 >>notes
	mirrored
	shows 'cp notes /tmp/copy && cksum </tmp/copy' "$(cksum <notes)"
	truncate -s 3 notes
	mirrored
	echo replaced >src/.b.new && mv src/.b.new src/b
	echo 'may get the old inode' >src/d
	mirrored
	finish_run
	in_sync
}

@test "new, deleted and renamed files and directories show inside" {
	start_watched
	run -1 during 'test -e new || test -e src/new'
	mirrored
	touch new src/new empty/first && ln -s a src/link && mkdir -p made/below && echo x >made/below/file
	mirrored
	echo more >>made/below/file
	mirrored
	rm notes src/a && rm -r src/deep
	mirrored
	mv src lib && mv made src
	mirrored
	echo 'after the move' | tee lib/b >src/below/other
	mirrored
	rm -r src new && touch src && mkdir new
	mirrored
	finish_run
	in_sync
}

@test "a deletion shows in a listing that the sandbox had not yet asked for" {
	start_watched
	rm notes
	echo seen >src/a
	shows 'cat src/a' seen
	mirrored
}

@test "a top directory of many entries is whole from the start, by name and by listing" {
	seq -f top%g 100 | xargs mkdir && mkdir "$HOME/shadow" && touch "$HOME/shadow/own"
	inside 'for i in {1..100}; do test -d "top$i"; done; rmdir top{1..30}'
	inside 'for i in {31..100}; do test -d "top$i"; done; touch own{1..30}'
	inside 'for i in {1..30}; do test -f "own$i" -a ! -e "top$i"; done'
	same "$(inside 'ls | wc -l')" 103
	same "$(aw --quiet --mount-ro "$HOME/shadow:$PROJECT/top77" -- sh -c 'ls top77; ls | wc -l')" $'own\n103'
}

@test "the first file of an empty project shows inside" {
	rm -r ./*
	start_watched
	run -1 during 'ls && test -e first'
	echo hello >first
	mirrored
	finish_run
	in_sync
}

@test "chmod takes effect inside" {
	printf '#!/bin/sh\necho ran\n' >tool
	start_watched
	run -126 during ./tool
	mirrored
	chmod +x tool && chmod 700 src
	shows ./tool ran
	mirrored
}

@test "edits show in a directory that a process inside stands in" {
	start_watched
	during 'cd empty && ls && { sleep 600 & } >/dev/null; cd ../src && ls && { sleep 600 & } >/dev/null'
	touch empty/new src/new && rm src/a
	mirrored
	finish_run
	in_sync
}

@test "a file that grew while it was open inside is copied whole afterwards" {
	start_watched
	during '{ sleep 600 3<notes & } >/dev/null; echo $! >/tmp/holder'
	eventually during 'test -e /proc/$(cat /tmp/holder)/fd/3'
	run -1 during 'test -e marker'
	seq 5000 >>notes && touch marker
	shows 'cksum <notes && ls marker' "$(cksum <notes && ls marker)"
	sleep 0.1
	during 'kill $(cat /tmp/holder)'
	shows 'cp notes copy && cksum <copy' "$(cksum <notes)"
}

@test "a file that is replaced or deleted while it is open inside shows so once it is closed" {
	start_watched
	during '{ sleep 600 4<src/a 5<src/b & } >/dev/null; echo $! >/tmp/holder'
	eventually during 'test -e /proc/$(cat /tmp/holder)/fd/5'
	mirrored
	echo successor >next && mv next src/a && rm src/b && touch marker
	shows 'ls marker' marker
	during 'kill $(cat /tmp/holder)'
	mirrored
}

@test "a deleted file that is open inside does not hide its neighbours" {
	start_watched
	during '{ sleep 600 3<src/a & } >/dev/null; echo $! >/tmp/holder'
	eventually during 'test -e /proc/$(cat /tmp/holder)/fd/3'
	rm src/a && touch src/new
	shows 'ls src | grep -vx a' $'b\ndeep\nnew'
	during 'kill $(cat /tmp/holder)'
	mirrored
}

@test "a name leaves the listing although the directory was being read inside" {
	needs perl
	start_watched
	during "{ perl -e 'opendir D, q(src); readdir D; open F, q(>/tmp/reading); sleep' & } >/dev/null; echo \$! >/tmp/holder"
	eventually during 'test -e /tmp/reading'
	rm src/a && touch src/new
	shows 'ls src | grep new' new
	during 'kill $(cat /tmp/holder)'
	mirrored
}

@test "random edits on the host show to a sandbox that keeps reading" {
	rm -r ./*
	start_watched
	during '{ while :; do ls -lR; cat a b c a/a b/b; done & } >/dev/null 2>&1'
	for seed in $(seq "${WATCH_SEEDS:-8}"); do
		"$TOOLS/churn" "$seed" 12 >/dev/null
		mirrored
	done
	finish_run
	in_sync
}

@test "the sandbox's own version stays, and the host's edits beside it show" {
	start_watched
	during 'echo mine >src/a && rm src/b'
	echo theirs | tee src/a src/b >src/new
	shows 'cd src && grep -s . a b new; ls' "$(printf '%s\n' a:mine new:theirs a deep new)"
}

@test "a commit and a checkout on the host show to git inside" {
	git init -q && git add . && git commit -qm first
	start_watched
	local state='git log --format=%s%d && git --no-optional-locks status --short && git ls-files'
	shows "$state" "$(eval "$state")"
	git checkout -qb topic && git mv src lib && echo edit >>notes && git commit -qam second
	shows "$state" "$(eval "$state")"
	mirrored
	git checkout -q main && git gc -q
	shows "$state" "$(eval "$state")"
	mirrored
}

@test "a commit on the host shows in a linked worktree, whose git directory lies elsewhere" {
	git init -q && git add . && git commit -qm first && git worktree add -q "$HOME/linked"
	PROJECT=$HOME/linked
	cd "$PROJECT"
	start_watched
	shows 'git log --format=%s' first
	echo edit >>notes && git commit -qam second
	shows 'git log --format=%s && git --no-optional-locks status --short' $'second\nfirst'
}

@test "each project of a run is watched" {
	mkdir "$HOME/other"
	start_watched "$HOME/other"
	during "ls '$PROJECT' ~/other"
	echo here >new && echo there >"$HOME/other/new"
	shows "cat '$PROJECT/new' ~/other/new" $'here\nthere'
}

@test "a mount inside the project outlives the host's edits around it" {
	mkdir "$HOME/shadow" && touch "$HOME/shadow/own"
	start_watched --mount-ro "$HOME/shadow:$PROJECT/src/deep"
	rm -r src/deep && mkdir src/deep && touch src/deep/theirs src/new
	shows 'ls src/new src/deep/*' $'src/deep/own\nsrc/new'
}

@test "edits show although inotify's queue has overflowed" {
	start_watched
	mirrored
	kill -STOP "$RUN_PID"
	run -0 awk -v most="$(cat /proc/sys/fs/inotify/max_queued_events)" \
		'BEGIN { for (i = 0; i <= most; i++) { to = "flood" (i % 2 + 1); printf "." >>to; fflush(to) } }'
	echo ONE 1<>src/a && rm src/b && mv src/deep moved && mkdir made
	kill -CONT "$RUN_PID"
	mirrored
	touch made/later moved/later
	mirrored
}

@test "thousands of new files show inside" {
	start_watched
	mirrored
	mkdir many && seq -f many/%g 1500 | xargs touch && seq -f src/%g 1500 | xargs touch && touch empty/last
	shows 'find . | wc -l' "$(find . | wc -l)"
}

# A user namespace has inotify limits of its own.
with_limit() {
	unshare --user --map-current-user --keep-caps sh -c \
		'echo "$2" >"/proc/sys/user/max_inotify_$1" && shift 2 && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"' \
		sh "$@"
}

requests_so_far() { awk '/^syscr/ { print $2 }' "/proc/$(pgrep -n -x fuse-overlayfs -P "$RUN_PID")/io"; }
is_done_prefetching() { ! threads | grep -qx prefetch; }

@test "while an agent boots the tracked files are looked up for it, and the host's edits to them still show" {
	only_engine fuse
	touch src/deep/{1..300}
	git init -q && git add .
	mkdir ~/bin && ln -s "$(command -v bash)" ~/bin/pi
	for SHELL_INSIDE in bash ~/bin/pi; do
		start_watched
		eventually is_done_prefetching
		before=$(requests_so_far)
		during 'for n in {1..300}; do [ -f src/deep/$n ]; done'
		made+=($(($(requests_so_far) - before)))
		echo "$SHELL_INSIDE" >src/deep/1
		shows 'cat src/deep/1' "$SHELL_INSIDE"
		finish_run
	done
	((made[0] >= 300 && made[1] < 30))
	in_sync
}

@test "reaching an inotify limit is said once, and the run goes on" {
	mkdir "$HOME/other"
	local wait='until grep -q inotify /errors; do sleep 0.02; done; echo kept >mine'
	local limit errors=$BATS_TEST_TMPDIR/errors
	for limit in watches:2 instances:0; do
		: >"$errors"
		with_limit "${limit%:*}" "${limit#*:}" timeout 10 "$AGENTWRAP" --backend="$ENGINE" --quiet \
			--mount-ro "$errors:/errors" "$PROJECT" "$HOME/other" -- sh -c "$wait" 2>>"$errors"
		same "$(wc -l <"$errors")" 1
		contains "$(cat "$errors")" "raise the fs.inotify.max_user_${limit%:*} sysctl"
	done
	pending_is 'A mine'

	run -0 with_limit watches 4 "$AGENTWRAP" --backend="$ENGINE" --quiet "$PROJECT" -- sleep 0.2
	same "$output" ''
}

wake_ups() { cat /proc/"$RUN_PID"/task/*/status | awk '/ctxt_switches/ { sum += $2 } END { print sum }'; }
is_still() { local before && before=$(wake_ups) && sleep 0.4 && [ "$(wake_ups)" = "$before" ]; }

@test "the supervisor sleeps once the host's edits have shown" {
	start_watched
	during 'echo mine >src/a && rm -r src/deep && mkdir src/deep'
	echo theirs | tee src/a src/deep/c notes >.wh.new
	shows 'cat notes' theirs
	is_still || is_still || is_still || is_still
}

@test "edits to separate lines during a run are merged, whichever came first" {
	seq 20 >other
	start_watched
	during 'sed -i 1s/.*/sandbox/ notes'
	eventually has_base notes
	sed -i '20s/.*/host/' notes other
	shows 'tail -1 other' host
	[ "$ENGINE" = fuse ] || sleep 1
	during 'sed -i 1s/.*/sandbox/ other'
	finish_run
	aw --sync-out
	same "$(cat notes)" "$(echo sandbox && seq 2 19 && echo host)"
	cmp notes other
	in_sync
}

@test "edits to one line during a run conflict, and both are kept" {
	start_watched
	during 'echo sandbox >src/a && echo clean >src/b'
	echo host >src/a
	finish_run
	run -1 aw --sync-out
	same "$(cat src/a src/b)" $'host\nclean'
	same "$(inside 'cat src/a')" sandbox
}

@test "a file that the host deletes during a run is not brought back by the sandbox's edit" {
	start_watched
	echo new >brief
	shows 'cat brief' new
	during 'for file in src/a brief; do echo sandbox >next && mv next $file; done; echo added >src/added'
	rm src/a brief
	finish_run
	run -1 aw --sync-out
	[ ! -e src/a ] && [ ! -e brief ] || false
	same "$(cat src/added)" added
	same "$(inside 'cat src/a brief')" $'sandbox\nsandbox'
}

@test "a directory that the host swaps during a run is not overwritten" {
	mkdir "$HOME/fresh" && echo precious >"$HOME/fresh/a"
	start_watched
	during 'echo sandbox >src/a'
	mv src "$HOME/old" && mv "$HOME/fresh" src && touch src/later
	finish_run
	run -1 aw --sync-out
	same "$(cat src/a)" precious
	same "$(inside 'cat src/a')" sandbox
}
