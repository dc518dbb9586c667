#!/usr/bin/env bats
# Automatic checkpoints, going back to them, and the history.
# shellcheck disable=SC2016
load common
load running
load small

EDITS='echo new >>src/a; rm src/b; mkdir -p lib/x; echo made >lib/x/f; ln -s f lib/x/link; chmod +x notes; rm -r src/deep'
LATER='rm -r lib src/a; echo file >lib; mkdir src/deep src/a; echo d >src/deep/d; echo back >src/b; rm notes; touch late'
events() { aw --history --json | jq -r 'select(.event | test($kind)) | .text' --arg kind "$1"; }
newest() { events checkpoint | tail -n 1 | cut -d ' ' -f 1; }
has_event() { events "$1" | grep -q -- "$2"; }
limit() { config '[run]' "checkpoint-limit = $1"; }
store_kb() { du -sk "$(sandbox_dir)/checkpoints" | cut -f 1; }

@test "a run has a checkpoint at its start and its end, and one that changes nothing adds none" {
	inside 'echo new >>src/a; rm src/b; touch c notes; mkdir out; touch out/o'
	inside true
	run -3 inside 'touch out/p; exit 3'
	same "$(aw --history | cut -c 22-)" "checkpoint  @1
started     bash
checkpoint  @2 A c, M src/a, D src/b
ended       with status 0
started     bash
ended       with status 0
started     bash
ended       with status 3"
	same "$(aw --history --json | jq -c 'select(.checkpoint == 2) | [.count, .changes[1], .thinned]')" \
		'[3,{"status":"modified","path":"src/a"},false]'
}

@test "a restore goes back and forth over every kind of change, and can be undone" {
	first=$(inside "$TREE")
	second=$(inside "$EDITS; $TREE")
	review=$(aw --check-diff)
	third=$(inside "$LATER; $TREE")
	last_review=$(aw --check-diff)
	run -0 aw --restore @2
	contains "$output" 'to the checkpoint @2, keeping what was pending as @4; --undo reverses that'
	same "$(aw --check-diff)" "$review"
	same "$(inside "$TREE")" "$second"
	aw --undo
	same "$(aw --check-diff)" "$last_review"
	same "$(inside "$TREE")" "$third"
	run -1 aw --undo
	aw --restore @1
	in_sync
	same "$(inside "$TREE")" "$first"
	aw --restore @3
	aw --sync-out
	same "$(eval "$TREE")" "$third"
}

@test "a checkpoint comes when the changes are quiet, and is restored and undone while the command goes on" {
	start_watched
	during "$EDITS"
	second=$(during "$TREE")
	eventually has_event checkpoint 'A lib/x/f'
	good=$(newest)
	during 'echo deep >>lib/x/f'
	eventually has_event checkpoint 'M lib/x/f'
	during "$LATER"
	third=$(during "$TREE")
	aw --restore "$good"
	same "$(during "$TREE")" "$second"
	aw --undo
	same "$(during "$TREE")" "$third"
	aw --restore "$good"
	during 'echo more >>lib/x/f'
	aw --restore "$good"
	same "$(during "$TREE")" "$second"
	finish_run
	aw --sync-out
	same "$(eval "$TREE")" "$second"
}

# Files, directories and links take each other's places.
random_edits() {
	local path places=(notes src src/a src/deep src/deep/c src/deep/new new new/a new/a/b)
	for _ in 1 2 3 4; do
		path=${places[RANDOM % ${#places[@]}]}
		case $((RANDOM % 6)) in
		0) echo -n "rm -rf $path; " ;;
		1) echo -n "rm -rf $path; mkdir -p $path; " ;;
		2) echo -n "rm -rf $path; ln -s nowhere/at/all $path; " ;;
		3) echo -n "rm -rf $path; echo $RANDOM >$path; " ;;
		*) echo -n "mkdir -p $(dirname "$path"); echo $RANDOM >>$path; " ;;
		esac
	done
}

@test "restores among random edits show what was there, at rest and during a run" {
	local trees=() labels=() n
	RANDOM=${SEED:-1}
	start_watched
	for n in {0..5}; do
		random_edits >~/edits
		during "{ $(<~/edits) } 2>/dev/null; true"
		aw --quiet --import
		trees[n]=$(during "$TREE") labels[n]=$(newest)
	done
	for show in during inside; do
		for _ in {1..6}; do
			n=$((RANDOM % 6))
			aw --quiet --restore "${labels[n]}"
			same "$($show "$TREE")" "${trees[n]}"
		done
		[ $show = inside ] || finish_run
	done
	aw --sync-out
	same "$(eval "$TREE")" "${trees[n]}"
}

@test "a checkpoint holds commits and the index, also where the git directory lies outside" {
	git worktree add -q ~/linked
	for PROJECT in "$PROJECT" ~/linked; do
		cd "$PROJECT"
		inside 'git commit -q --allow-empty -m kept; echo staged >notes; git add notes'
		good=$(newest)
		start_watched
		during 'git commit -qm dropped && git switch -qc side && git gc -q'
		aw --restore "$good"
		same "$(during 'git log --format=%s && git status --short && git fsck --no-dangling')" $'kept\nfirst\nM  notes'
		during 'git commit -qm again'
		finish_run
		same "$(events commit | cut -d ' ' -f 2)" $'kept\ndropped\nagain'
		aw --restore "$good"
		aw --sync-out
		same "$(git log --format=%s && git status --short)" $'kept\nfirst\nM  notes'
	done
}

@test "with paths, a restore and its undo change only those" {
	inside 'echo new >>src/a; echo mine >notes'
	inside 'rm -r src; echo later >notes'
	refused 125 'has nowhere; check the path' aw --restore @2 nowhere
	aw --restore @2 src/a src/deep/c
	pending_is 'M notes' 'M src/a' 'D src/b'
	start_watched
	aw --restore @1 src/b
	same "$(during 'cat src/a src/b src/deep/c notes')" $'one\nnew\ntwo\nthree\nlater'
	during 'echo last >notes'
	aw --undo
	same "$(during 'ls src; cat notes')" $'a\ndeep\nlast'
}

@test "a restore leaves ignored files, and no checkpoint holds them" {
	inside 'mkdir out; head -c 3M /dev/urandom >out/old; touch a'
	inside 'rm a out/old; echo built >out/new'
	(($(store_kb) < 500))
	aw --restore @2
	same "$(inside 'ls a out')" $'a\n\nout:\nnew'
}

@test "a restore names what it leaves because that is ignored now" {
	inside 'mkdir drafts; echo good >drafts/a'
	inside 'echo drafts >>.gitignore; echo bad >drafts/a'
	run -1 aw --restore @2
	contains "$output" 'drafts was not restored, since git ignores it now'
	aw --restore @2
	same "$(inside 'cat drafts/a')" good
}

@test "what the host did since a checkpoint is merged or a conflict" {
	inside 'sed -i 1s/.*/sandbox/ notes; echo sandbox >src/a'
	aw --sync-in
	sed -i 20s/.*/host/ notes && echo host >src/a
	aw --restore @2
	pending_is "M notes (merged with the host's edit)" 'M src/a (conflict: the host changed it too)'
}

@test "a restore takes back what was applied since, as pending changes, at rest and during a run" {
	first=$(inside "$TREE")
	second=$(inside "$EDITS; $TREE")
	aw --sync-out
	third=$(inside "$LATER; $TREE")
	last=$(newest)
	aw --sync-out
	contains "$(aw --check-diff --against @1)" 'D notes'
	same "$(quietly --name b --from @2 -- bash -c "$TREE")" "$second"
	run -0 aw --restore @1
	contains "$output" 'the project keeps the files and commits that were applied since @1'
	same "$(inside "$TREE")" "$first"
	lacks "$(aw --check-diff)" conflict
	start_watched
	aw --restore @2
	same "$(during "$TREE")" "$second"
	aw --restore "$last"
	in_sync
	aw --restore @1 src/deep notes
	pending_is 'A notes' 'A src/deep/c' 'D src/deep/d'
	aw --restore @1
	same "$(eval "$TREE")" "$third"
	aw --sync-out
	same "$(eval "$TREE")" "$first"
}

@test "restores among random edits, syncs and undos show what was there" {
	local trees=() labels=() n
	RANDOM=${SEED:-1}
	start_watched
	for n in {0..4}; do
		random_edits >~/edits
		during "{ $(<~/edits) } 2>/dev/null; true"
		aw --quiet --sync-out >/dev/null
		trees[n]=$(during "$TREE") labels[n]=$(newest)
		((RANDOM % 3)) || aw --quiet --undo >/dev/null || true
	done
	for show in during inside; do
		for _ in {1..3}; do
			n=$((RANDOM % 5))
			aw --quiet --restore "${labels[n]}"
			same "$($show "$TREE")" "${trees[n]}"
			aw --quiet --sync-out >/dev/null
			same "$(eval "$TREE")" "${trees[n]}"
		done
		[ $show = inside ] || finish_run
	done
}

@test "going back past syncs keeps the host's own edits, before, between and after them" {
	inside 'sed -i 1s/.*/good/ notes; echo good >src/a'
	sed -i 5s/.*/before/ notes
	inside 'sed -i 10s/.*/bad/ notes; echo bad | tee src/a src/b; mkdir new; touch new/bad'
	aw --sync-out
	sed -i 15s/.*/between/ notes
	inside 'sed -i 12s/.*/worse/ notes'
	aw --sync-out
	sed -i 20s/.*/after/ notes && echo host | tee src/a new/host
	aw --restore @2
	pending_is 'D new/bad' "M notes (merged with the host's edit)" 'M src/a (conflict: the host changed it too)' 'M src/b'
	run -1 aw --sync-out
	same "$(grep '[a-z]' notes | xargs) $(cat src/a src/b | xargs) $(ls new)" 'good before between after host two host'
}

@test "work that was applied and that the host then threw away comes back" {
	inside 'sed -i 1s/.*/good/ notes; echo new >new'
	inside 'sed -i 10s/.*/bad/ notes'
	aw --sync-out
	git checkout -q . && git clean -qf && sed -i 20s/.*/host/ notes
	aw --restore @2
	aw --sync-out
	same "$(grep '[a-z]' notes | xargs) $(cat new)" 'good host new'
}

@test "a checkpoint from between a sync and its undo shows what was applied" {
	inside 'echo applied >src/a'
	aw --sync-out
	inside true
	between=$(newest)
	aw --undo && aw --sync-in
	aw --restore "$between"
	same "$(inside 'cat src/a')" applied
}

@test "a restored deletion of a directory spares what the host has put there since" {
	inside 'rm -r src'
	aw --sync-in
	echo host >src/deep/host
	aw --restore @2
	aw --sync-out
	same "$(find src -type f)" src/deep/host
}

@test "a replaced file that had no room comes from the undo, or else is named" {
	limit 1M
	head -c 400K /dev/urandom | tee big1 big2 >~/big
	inside 'rm big1 big2 notes'
	aw --sync-out
	aw --restore @1 big1
	same "$(inside 'cksum <big1')" "$(cksum <~/big)"
	aw --sync-in
	run -1 --separate-stderr aw --restore @1 --json
	same "$(jq -c '.projects[0].lacking' <<<"$output")" '["big1","big2"]'
	contains "$stderr" 'big2 was not restored'
	pending_is 'A notes'
}

@test "what syncs have replaced stays within the limit" {
	limit 1M
	for _ in {1..8}; do
		inside 'head -c 200K /dev/urandom >data'
		aw --quiet --sync-out
	done
	(($(store_kb) <= 1024 + 200))
}

@test "what each restore has replaced outlasts the limit, until it is removed" {
	limit 1M
	inside 'echo 1 >file'
	start_watched
	during 'head -c 2M /dev/urandom >only; cksum only >sum'
	first=$(aw --restore @2 --json | jq -r '.projects[0].displaced')
	aw --restore @2
	aw --restore @2
	finish_run
	aw --remove-snapshot @2 # which thins the rest
	aw --restore "$first"
	inside 'cksum only | cmp - sum'
	aw --sync-in
	for n in $(aw --history --json | jq 'select(.thinned == false) | .checkpoint'); do aw --remove-snapshot "@$n"; done
	(($(store_kb) < 100))
	refused 125 "has no checkpoint $first" aw --remove-snapshot "$first"
}

@test "the history tells of staying behind and of following again, and a restore does not end that" {
	git switch -qc other && echo other >src/a && git rm -q src/b && git commit -qam other && git switch -q -
	start_watched
	during 'echo mine >>notes'
	aw --quiet --import
	git switch -q other
	eventually has_event behind "^stays on $(git rev-parse --abbrev-ref '@{-1}') at "
	during 'touch later'
	aw --quiet --import
	lacks "$(events checkpoint)" src/
	aw --restore @1
	same "$(during 'cat src/a src/b; git status --short')" $'one\ntwo'
	aw --update
	lacks "$(events checkpoint)" src/
	same "$(events 'following|updated' | cut -d ' ' -f 1-4 | sed 's/ at.*//' | sort)" $'the host, on other\nto other'
}

@test "an age names the checkpoint that was the newest then" {
	for n in 1 2 3; do inside "echo $n >file"; done
	for n in 1 2 3; do touch -d "$((40 - 10 * n)) minutes ago" "$(sandbox_dir)/checkpoints/$n"; done
	refused 125 'no checkpoint as old as 1h' aw --restore @1h
	same "$(aw --restore @15m --json | jq -r '.projects[0].label')" @2
	same "$(inside 'cat file')" 1
	for bad in @ @0 @-1 @x @1.5 @10y @1m2; do refused 2 'names no checkpoint' aw --restore "$bad"; done
	refused 2 'cannot name a snapshot' aw --snapshot=@1
	refused 125 'has no checkpoint @99' aw --restore @99
}

@test "--from and --against take a checkpoint" {
	echo secret >key
	quietly --hide key -- sh -c 'echo 1 >file; git add file; git commit -qm mine'
	inside 'echo 2 >file; touch more'
	same "$(aw --check-diff --against @2)" $'M file\nA more'
	same "$(quietly --name b --from @2 -- sh -c 'ls; git log -1 --format=%s; echo b >>file')" $'file\nnotes\nsrc\nmine'
	same "$(aw --name b --check-diff --against default:@2)" 'M file'
	aw --restore @2
	same "$(inside 'cat file')" 1
	refused 125 'has no checkpoint @9' aw --name c --from @9 -- true
	[ ! -e "$(sandbox_dir)@c" ]
}

@test "older checkpoints thin out within the limit, and one that has gone changes nothing" {
	limit 2M
	for n in $(seq 12); do inside "head -c 300K /dev/urandom >data; echo $n >count"; done
	(($(store_kb) <= 2048))
	gone=$(aw --history --json | jq 'select(.thinned) | .checkpoint' | head -n 1)
	refused 125 "the checkpoint @$gone of ~/app has been thinned out; the nearest are" aw --restore "@$gone"
	same "$(inside 'cat count')" 12
	for n in $(aw --history --json | jq 'select(.thinned == false and .checkpoint > 1) | .checkpoint' | tail -n 2); do
		aw --restore "@$n"
		same "$(inside 'cat count')" $((n - 1))
	done
}

@test "a limit of 0 turns them off, and a review during a run still has its own" {
	limit 0
	start_watched
	during 'echo 1 >file'
	id=$(aw --check-diff --json | jq -r .review)
	during 'echo 2 >file'
	aw --sync-out --reviewed "$id"
	finish_run
	same "$(cat file)$(events checkpoint)$(ls "$(sandbox_dir)/checkpoints/files")" 1
}

@test "a file that is too large is left out, and a restore says so" {
	limit 8M
	inside 'head -c 3M /dev/urandom >big; echo 1 >small'
	inside 'echo short >big; echo 2 >small'
	run -1 aw --restore @2
	contains "$output" 'big was not restored'
	same "$(inside 'cat big small')" $'short\n1'
}

@test "a large file that keeps growing is copied once during a run" {
	start_watched
	during 'head -c 3M /dev/urandom >log'
	for n in 1 2 3 4; do
		during "echo more >>log; touch $n"
		aw --quiet --import
	done
	has_event checkpoint 'A 4'
	same "$(aw --history --json | jq -s '[.[] | select(.checkpoint)] | length > 4')" true
	(($(store_kb) < 4 * 3072 + 500))
}

@test "no checkpoint is taken near the disk's reserve" {
	config '[run]' "disk-reserve = $(($(df -k --output=avail . | tail -n 1) * 2 / 3))K"
	inside 'echo 1 >file'
	run -1 grep -rx 1 "$(sandbox_dir)/checkpoints/files"
	same "$(events warning)" 'no checkpoint was taken: the disk is too near its reserve'
}

@test "a stored file that a power loss cut short is neither restored nor used again" {
	inside 'echo whole >file'
	truncate -s 0 "$(sandbox_dir)"/checkpoints/files/*
	refused 125 'is damaged' aw --restore @2
	start_watched
	aw --sync-out
	same "$(cat file)" whole
}

@test "a restore that is killed at any point loses nothing" {
	needs strace
	second=$(inside "$EDITS; $TREE")
	third=$(inside "$LATER; $TREE")
	for call in renameat:{1,3,5,7,9,11,13} unlinkat:{4,12,20} linkat:{2,5}; do
		LSAN_OPTIONS=detect_leaks=0 strace -o /dev/null -e "inject=${call%:*}:signal=KILL:when=${call#*:}" "$AGENTWRAP" --quiet --restore @2 || true
		now=$(inside "$TREE")
		[ "$now" = "$third" ] && continue
		same "$now" "$second"
		aw --quiet --undo
		same "$(inside "$TREE")" "$third"
	done
}

@test "a snapshot is restored during a run, with its ignored files" {
	saved=$(inside "$EDITS; mkdir out; echo old >out/o; $TREE")
	aw --snapshot=good
	start_watched
	during "$LATER; echo new >out/o; touch out/p"
	later=$(during "$TREE")
	aw --restore good
	same "$(during "$TREE")" "$saved"
	aw --undo
	same "$(during "$TREE")" "$later"
	finish_run
	aw --restore good
	start_watched
	aw --undo
	same "$(during "$TREE")" "$later"
}

@test "the history has syncs and hosts, and no secret, query or raw control character" {
	token=ghp_$(printf 'a1B2%.0s' {1..9})
	inside "touch \$'odd\\033[2J'; git commit -q --allow-empty -m 'use $token at https://example.invalid/x?key=hush'"
	aw --sync-out && aw --undo && aw --sync-in
	quietly --allow-domain allowed.invalid -- curl -s "http://refused.invalid/path?hush" >/dev/null 2>&1
	same "$(events 'applied|undid|discarded|refused')" \
		$'1 change and 1 commit\n--sync-out\n1 change and 1 commit\nrefused.invalid:80'
	same "$(aw --history --json | jq -r '.commit // empty | length')" 40
	same "$(events commit | cut -c 9-)" 'use [withheld] at https://example.invalid/x'
	run -1 grep -r -e hush -e "$token" "$STATE/history"
	lacks "$(aw --history)$(aw --history --json)" $'\033'
	contains "$(aw --history)" 'A odd'
}

@test "--follow prints events as they come, also when the history has grown too long" {
	inside true
	timeout 30 "$AGENTWRAP" --history --follow >~/followed 2>&1 3>&- &
	follower=$!
	eventually grep -q ended ~/followed
	file=$STATE/history/$(basename "$(sandbox_dir)")
	for n in 1 2 3; do
		head -c 600K /dev/zero >>"$file"
		inside "touch file$n"
		eventually grep -q "A file$n" ~/followed
	done
	same "$(grep -c started ~/followed)" 4
	(($(cat "$file"* | wc -c) < 1 << 20))
	aw --remove --force
	wait "$follower"
	[ ! -e "$file" ]
}

@test "checkpoints are no work, and the history moves with the project" {
	inside 'touch a'
	aw --sync-in
	cd ~ && mv "$PROJECT" moved && cd moved
	aw --check-diff
	has_event checkpoint 'A a'
	aw --remove
	[ ! -e "$STATE/history" ]
}

@test "snapshots store a file once, give back copies of it, and free it with the last of them" {
	limit 0
	inside 'mkdir out; head -c 2M /dev/urandom >out/big; cksum out/big >sum'
	for n in 1 2 3; do inside "echo $n >count" && aw --snapshot; done
	(($(du -skc "$(sandbox_dir)"/{checkpoints,snapshots} | tail -n 1 | cut -f 1) < 3000))
	aw --restore 1
	inside 'echo more >>out/big'
	aw --restore 2
	same "$(inside 'cksum out/big | cmp - sum; cat count')" 2
	for label in 1 2 3 displaced-{1,2}; do aw --remove-snapshot "$label"; done
	(($(store_kb) < 100))
}

@test "a restore brings no secret into a run that is not passed it" {
	echo .env >>.gitignore && echo API_KEY=s3cret >.env
	git remote add origin https://me:s3cret@example.invalid/app.git
	quietly --keep-env '*' -- sh -c 'echo PORT=1 >>.env; git config user.name Inside; touch file'
	aw --snapshot=passed
	start_watched
	during 'rm file'
	for label in @2 passed; do
		aw --restore $label
		same "$(during 'grep -rl s3cret .; ls file')" file
	done
}
