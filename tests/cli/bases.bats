#!/usr/bin/env bats
# A change is weighed against the version that the sandbox started from: the host's at that moment, whatever the host
# did before or does afterwards, and however the run ends.
# shellcheck disable=SC2016
load common
load running
load sync
load races

# The other directory is older than the run, and its file differs from the first in its bytes alone.
two_directories() {
	mkdir -p sub ../other/sub
	echo first >sub/b && echo other >../other/sub/b
	touch -r sub/b ../other/sub/b
}

# swapped EDIT SWAP END
swapped() {
	rm -rf ../other ../old
	two_directories
	start_run
	during "$1"
	eval "$2"
	if [ "$3" = exit ]; then finish_run; else kill_run "$3"; fi
	local host
	host=$(contents .)
	run -1 aw --sync-out
	contains "$output" conflict
	same "$(contents . | grep -v moved)" "$host"
}

SWAP='mv sub ../old && mv ../other/sub sub'

@test "a directory that the host swaps in is not overwritten, whichever process is killed" {
	for victim in agentwrap children all; do
		in_rounds 1 swapped 'echo sandbox >sub/b' "$SWAP && touch sub/added" "$victim"
	done
}

@test "nor is its file appended to, replaced, deleted or moved" {
	for edit in 'echo sandbox >>sub/b' 'sed -i s/first/sandbox/ sub/b' 'rm sub/b' 'rm -r sub' 'mv sub/b moved' 'mv sub moved'; do
		in_rounds 1 swapped "$edit" "$SWAP && touch sub/added && rm sub/added" agentwrap
	done
}

@test "nor is it overwritten however the host brings it there" {
	for swap in "$SWAP" 'mv ../other/sub/b sub/b' 'ln -f ../other/sub/b sub/b' 'rm -r sub && cp -a ../other/sub .' \
		"$SWAP && chmod 700 sub && chmod 755 sub" 'mv sub ../old && ln -s ../other/sub sub'; do
		in_rounds 1 swapped 'echo sandbox >sub/b' "$swap" agentwrap
		holds ../other/sub/b other 2>/dev/null || holds "$PROJECT/sub/b" other
	done
}

@test "a directory that the host swaps in after a kill is not overwritten" {
	two_directories
	start_run
	during 'echo sandbox >sub/b'
	kill_run agentwrap
	eval "$SWAP" && touch sub/added
	run -1 aw --sync-out
	holds sub/b other
	holds_inside sub/b sandbox
}

@test "a file that the sandbox adds does not replace one in a directory that the host swaps in" {
	in_rounds 1 swapped 'echo sandbox >sub/c' "echo other >../other/sub/c && $SWAP && touch sub/added" agentwrap
}

@test "a directory that the host swapped in earlier in the run takes the sandbox's edit" {
	two_directories
	start_run
	during 'cat sub/b'
	eval "$SWAP"
	sleep 1.1
	same "$(during 'cat sub/b; echo sandbox >>sub/b')" other
	kill_run agentwrap
	aw --sync-out
	holds sub/b $'other\nsandbox'
}

# in_turn END: the host edits, and a second later the sandbox reads and edits the same lines.
in_turn() {
	local files=(appended renamed rewritten deleted moved truncated recreated binary large)
	git init -q
	echo old | tee "${files[@]}" tracked >/dev/null
	printf '\0\1' >>binary && seq 1500000 >>large && touch -d 2001-02-03 "${files[@]}"
	git add tracked && git commit -qm first
	start_run
	during 'cat -- * >/dev/null'
	echo host | tee -a "${files[@]}" tracked created >/dev/null
	sed -i s/old/saved/ renamed && rm recreated && mkdir made && echo host >made/file
	cp -a . "$NOTES/plain"
	sleep 1.1
	during 'cat -- * made/* >/dev/null 2>&1 || true'

	local edits='echo sandbox | tee -a appended renamed binary large tracked created recreated made/file >/dev/null
		sed -i s/host/sandbox/ rewritten; rm deleted; mv moved made; truncate -s 6 truncated'
	during "${edits//$'\n'/;}"
	(cd "$NOTES/plain" && eval "$edits")
	lacks "$(aw --check-diff)" conflict
	if [ "$1" = exit ]; then finish_run; else kill_run "$1"; fi
	aw --quiet --sync-out
	diff -rq -x .git . "$NOTES/plain"
	in_sync
}

@test "an edit of what the host wrote earlier in the run is applied" {
	in_rounds 1 in_turn exit
}

@test "it is applied although the run is killed" {
	in_rounds 1 in_turn all
}

@test "a host edit before the sandbox's, and another after it, are merged with it" {
	seq 20 >file
	start_run
	sed -i 10s/.*/before/ file
	sleep 1.1
	during 'sed -i "10s/$/ sandbox/" file'
	sleep 0.1
	sed -i 20s/.*/after/ file
	finish_run
	aw --sync-out
	holds file "$(seq 9 && echo before sandbox && seq 11 19 && echo after)"
}

@test "a host edit between the sandbox's read of a file and its save is not lost" {
	seq 20 | tee rewritten >replaced
	start_run
	during 'cp rewritten replaced /tmp && echo sandbox | tee -a /tmp/{rewritten,replaced}' >/dev/null
	sed -i 1s/.*/host/ rewritten replaced
	during 'cat /tmp/rewritten >rewritten && cp /tmp/replaced draft && mv draft replaced'
	finish_run
	aw --quiet --sync-out || [ $? = 1 ]
	same "$(head -qn1 rewritten replaced | xargs)" 'host host'
	same "$(inside 'tail -qn1 rewritten replaced' | xargs)" 'sandbox sandbox'
}

# The host edits the first line and the sandbox the last, in files that are old, large, and in no repository.
edit_both_ends() {
	"$1" 'sed -i "\$s/.*/sandbox/" replaced large; echo sandbox >>appended'
	sleep 0.1
	sed -i 1s/.*/host/ replaced large && echo h 1<>appended
}

three_files() { seq 20 | tee replaced >appended && seq 200000 >large && touch -d 2001-02-03 replaced appended large; }

has_both_ends() {
	same "$(head -qn1 replaced large appended | xargs)" 'host host h'
	same "$(tail -qn1 replaced large appended | xargs)" 'sandbox sandbox sandbox'
}

reviews() { aw --check-diff && aw --check-diff --json && aw --check-diff --patch; }

@test "a review during the run says what one after it does, and its patch keeps the host's edit" {
	three_files
	start_run
	edit_both_ends during
	live=$(reviews)
	aw --check-diff --patch >../patch
	finish_run
	lacks "$live" 'conflict:'
	same "$live" "$(reviews)"
	git apply ../patch
	has_both_ends
}

@test "a review during the run names the real conflicts, and no others" {
	echo old | tee fought same touched deleted >/dev/null
	start_run
	during 'echo sandbox >fought; echo both >same; touch touched; rm deleted'
	sleep 0.1
	echo host | tee fought touched >/dev/null && echo both >same
	pending_is 'D deleted' 'M fought (conflict: the host changed it too)'
	live=$(reviews)
	finish_run
	same "$live" "$(reviews)"
}

@test "a snapshot taken during the run merges as the run's own changes do" {
	three_files
	start_run
	edit_both_ends during
	aw --quiet --snapshot=live
	finish_run
	aw --quiet --sync-in
	aw --quiet --restore live
	aw --quiet --sync-out
	has_both_ends
}

@test "a file that the sandbox deleted, and the host then only touched, is no conflict" {
	echo old | tee touched saved >/dev/null
	start_run
	during 'rm touched saved'
	sleep 0.1
	touch touched && echo old >draft && mv draft saved
	pending_is 'D saved' 'D touched'
	finish_run
	pending_is 'D saved' 'D touched'
}
