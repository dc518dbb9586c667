#!/usr/bin/env bats
# Whichever process of a run is killed, each rename has happened wholly or not at all.
# shellcheck disable=SC2016,SC2153
load common
load running
load sync
load races

# killed_among KIND WHO MILLISECONDS [FIRST-STEP]: see tests/tools/moves.c. The step that was under way may count or not.
killed_among() {
	local moves=$TOOLS/moves plain=$NOTES/plain first=${4-0} steps before after seen
	"$moves" "$1" make
	cp -a . "$plain"
	launch -- bash -c 'echo >"$0/begun"; until [ -e "$0/go" ]; do sleep 0.001; done; exec "$@"' "$NOTES" \
		"$moves" "$1" run "$first" 1000000000 "$NOTES/steps" 2>"$NOTES/errors"
	await "$NOTES/begun"
	take_aim "$2"
	touch "$NOTES/go"
	await "$NOTES/steps"
	dawdle "$3"
	kill_victims

	steps=$(<"$NOTES/steps")
	before=$(cd "$plain" && "$moves" "$1" run "$first" "$steps" && contents .)
	after=$(cd "$plain" && "$moves" "$1" run "$steps" $((steps + 1)) && contents .)
	if ((ROUND % 2)); then seen=$(inside "$CONTENTS"); fi
	aw --quiet --sync-out
	if ((ROUND % 2)); then same "$(contents .)" "$seen"; fi
	rm -f draft
	seen=$(contents .)
	[[ $seen = "$before" || $seen = "$after" ]] || { echo "killed in step $steps" && diff <(echo "$before") - <<<"$seen"; }
}

@test "a file that is renamed over again and again is there when the daemon is killed" {
	only_engine fuse
	in_rounds "$KILLS" killed_among files daemon 10 1000
}

@test "a rename over a file leaves the old or the new when the daemon is killed" {
	only_engine fuse
	in_rounds $((KILLS / 2)) killed_among files daemon 60
}

@test "a rename over a file leaves the old or the new when agentwrap is killed" {
	in_rounds $((KILLS / 2)) killed_among files agentwrap 60
}

@test "a rename over a file leaves the old or the new when any process is killed, or all" {
	in_rounds $((KILLS / 2)) killed_among files any 60
	in_rounds $((KILLS / 2)) killed_among files all 60
}

@test "a directory has one name or the other when agentwrap is killed" {
	in_rounds "$KILLS" killed_among directories agentwrap 80
}

@test "a directory has one name or the other when the daemon is killed" {
	only_engine fuse
	in_rounds $((KILLS / 2)) killed_among directories daemon 80
}

@test "a directory has one name or the other when any process is killed, or all" {
	in_rounds $((KILLS / 2)) killed_among directories any 80
	in_rounds $((KILLS / 2)) killed_among directories all 80
}

@test "mv of 5,000 files that is killed leaves them all under one name" {
	local round names
	mkdir big && seq 5000 | split -l 1 -a 4 - big/
	for ((round = 0; round < KILLS / 10; round++)); do
		names=(*)
		rm -f "$NOTES/begun"
		launch -- bash -c 'echo >"$0"; mv "$1" "$2"; exec sleep 600' "$NOTES/begun" "${names[0]}" "big$round"
		await "$NOTES/begun"
		dawdle 200
		kill_run agentwrap
		aw --quiet --sync-out
		[[ $(ls -A) = "${names[0]}" ]] || same "$(ls -A)" "big$round"
		cat ./*/* | cmp - <(seq 5000)
	done
}

# Git moves a branch by a rename over its file.
commits_survive() {
	git init -q && git commit -q --allow-empty -m first
	launch -- bash -ec 'tree=$(git rev-parse HEAD^{tree}) tip=HEAD
		for n in 1 2 3; do tip=$(git commit-tree -p "$tip" -m "$n" "$tree"); done
		git update-ref HEAD "$tip"
		echo >"$0"
		exec perl -e "for (;;) { open F, q(>), qq(\$ARGV[0].lock); print F qq($tip\n); close F;
			rename qq(\$ARGV[0].lock), \$ARGV[0] or exit }" .git/refs/heads/main' "$NOTES/begun"
	await "$NOTES/begun"
	take_aim "$1"
	dawdle 20
	kill_victims
	aw --quiet --sync-out
	same "$(git log --format=%s main | xargs)" '3 2 1 first'
}

@test "commits survive a kill while their branch is being written" {
	needs perl
	if [ "$ENGINE" = fuse ]; then victim=daemon; else victim=all; fi
	in_rounds $((KILLS / 2)) commits_survive "$victim"
}
