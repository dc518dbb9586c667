#!/usr/bin/env bats
# Reviews, syncs, discards and undos of a sandbox that is running, and the host's edits to what they have applied.
# shellcheck disable=SC2016
load common
load small

mirrored() { shows "$TREE" "$(eval "$TREE")"; }
live() { aw --quiet "$@"; }

EDITS='echo new >>src/a && rm src/b && mkdir -p lib/x && echo made >lib/x/f && ln -s f lib/x/link && chmod +x notes &&
	rm -r src/deep'
EDITS=${EDITS//$'\n'/}

@test "a sync applies the changes while the command goes on, and its next edits are no conflict" {
	start_watched
	during "$EDITS"
	before=$(during "$TREE")
	live --sync-out
	same "$(eval "$TREE")" "$before"
	same "$(during "$TREE")" "$before"
	in_sync

	during 'echo more >>src/a && echo again >src/b && rm lib/x/f && mkdir src/deep && echo d >src/deep/d'
	pending_is 'D lib/x/f' 'M src/a' 'A src/b' 'A src/deep/ (1 file)'
	finish_run
	pending_is 'D lib/x/f' 'M src/a' 'A src/b' 'A src/deep/ (1 file)'
	live --sync-out
	same "$(cat src/a)" $'one\nnew\nmore'
}

@test "the host's edits to what a sync has applied show inside" {
	start_watched
	during "$EDITS"
	live --sync-out
	echo host >>src/a
	echo back >src/b
	mkdir -p src/deep/er && echo e >src/deep/er/e
	echo beside >lib/x/g
	rm lib/x/f
	mirrored
	in_sync
	rm -r lib
	mv src/deep src/moved
	mirrored
	finish_run
	in_sync
}

@test "the host's edit shows in a file that the sandbox has only touched, or opened for writing" {
	start_watched
	during 'touch src/a && : >>src/b'
	echo host >>src/a
	rm src/b
	mirrored
	during 'git commit -qam mine'
	same "$(during 'git show HEAD:src/a')" $'one\nhost'
}

@test "so does it in an ignored file, unless the sandbox has edited that" {
	echo '*.local' >>.git/info/exclude
	echo old | tee touched.local edited.local
	start_watched
	during 'touch touched.local && echo mine >>edited.local'
	for text in host again; do
		echo $text | tee edited.local touched.local
		shows 'cat touched.local edited.local' $text$'\nold\nmine'
	done
}

@test "a file that a sync has applied can be renamed" {
	start_watched
	during 'echo new >>src/a'
	live --sync-out
	during 'mv src/a src/moved'
	live --sync-out
	same "$(ls src) $(cat src/moved)" $'b\ndeep\nmoved one\nnew'
}

@test "a merged file reaches the sandbox too" {
	start_watched
	during 'sed -i s/^20$/twenty/ notes'
	sed -i 's/^1$/one/' notes
	live --sync-out
	same "$(sed -n '1p;$p' notes)" $'one\ntwenty'
	same "$(during 'cat notes')" "$(cat notes)"
	in_sync
}

@test "a write from what was read before the host's edit does not undo that edit unnoticed" {
	start_watched
	during 'touch notes && cp notes /tmp/old'
	sed -i 's/^1$/one/' notes
	mirrored
	during 'cat /tmp/old >notes && echo 21 >>notes'
	run -1 live --sync-out
	same "$(head -n 1 notes)" one
}

@test "a file that is open for writing is neither applied nor replaced until it is closed" {
	start_watched
	during 'mkfifo /tmp/go; { exec 3>>src/a 4>half; echo start >&4; : >/tmp/open; read -r </tmp/go; echo end >&4; } >/dev/null 2>&1 &'
	eventually during 'test -e /tmp/open'
	during 'echo done >whole'
	run -1 aw --sync-out
	contains "$output" 'half (waiting: the sandbox is still writing it)'
	[ -e whole ] && [ ! -e half ]

	echo host >>src/a
	sleep 0.3
	same "$(during 'cat src/a')" one
	during 'echo >/tmp/go'
	shows 'cat src/a' $'one\nhost'
	live --sync-out
	same "$(cat half)" $'start\nend'
}

@test "a discard gives the sandbox the host's files, and an undo its own" {
	start_watched
	during "$EDITS && mkdir out && echo built >out/app && rm notes && mkdir notes && echo n >notes/n"
	before=$(during "$TREE")
	live --sync-in
	same "$(during "$TREE")" "$(eval "$TREE")"
	in_sync

	live --undo
	same "$(during "$TREE")" "$before"
	pending=$(aw --check-diff)
	contains "$pending" 'D src/b'
	finish_run
	same "$(aw --check-diff)" "$pending"
	same "$(inside "$TREE")" "$before"
}

@test "an undo that meets a file which is open for writing saves the version that was to come back" {
	start_watched
	during 'echo mine >>src/a'
	live --sync-in
	during 'sleep 1000 >>src/a 2>&1 &'
	eventually during 'ls -l /proc/*/fd/1 2>/dev/null | grep -q src/a'
	run -1 live --undo
	contains "$output" /displaced/
	same "$(during 'cat src/a')" one
	same "$(cat "$(sandbox_dir)"/displaced/*/src/a)" $'one\nmine'
}

@test "making a discarded change again is a change" {
	start_watched
	during "$EDITS"
	pending=$(aw --check-diff)
	live --sync-in
	during "$EDITS"
	same "$(aw --check-diff)" "$pending"
	finish_run
	same "$(aw --check-diff)" "$pending"
}

@test "a path narrows a discard, and the ignored files elsewhere stay" {
	start_watched
	during "$EDITS && mkdir out && echo built >out/app"
	live --sync-in src
	same "$(during 'cat src/a src/b src/deep/c out/app')" $'one\ntwo\nthree\nbuilt'
	pending_is 'A lib/ (2 files)' 'M notes (mode 644 -> 755)' '! out/ (ignored)'
}

@test "ignored files are listed, stay inside, and are applied when they are named" {
	start_watched
	during 'mkdir out && echo built >out/app && echo new >>src/a'
	pending_is 'M src/a' '! out/ (ignored)'
	live --sync-out
	[ ! -e out ]
	live --sync-out out
	same "$(cat out/app)" built
	live --undo
	[ ! -e out ]
	same "$(during 'cat out/app')" built
	pending_is 'In sync.' '! out/ (ignored)'
}

@test "an undo of a sync makes its changes pending again, with the edits since" {
	original=$(eval "$TREE")
	start_watched
	during "$EDITS"
	pending=$(aw --check-diff)
	live --sync-out
	during 'echo later >>src/a'
	before=$(during "$TREE")
	run -1 live --undo
	same "$(eval "$TREE")" "$original"
	shows "$TREE" "$before"
	same "$(aw --check-diff)" "$pending"
	finish_run
	live --sync-out
	same "$(eval "$TREE")" "$before"
}

@test "a sync during a run is undone after it, and one from before during a run" {
	original=$(eval "$TREE")
	start_watched
	during "$EDITS"
	live --sync-out
	applied=$(eval "$TREE")
	finish_run
	live --undo
	same "$(eval "$TREE")" "$original"
	live --sync-out

	start_watched
	mirrored
	live --undo
	same "$(eval "$TREE")" "$original"
	shows "$TREE" "$applied"
	finish_run
	live --sync-out
	same "$(eval "$TREE")" "$applied"
}

@test "commits are taken one after another, between the host's own" {
	start_watched
	during 'echo new >>src/a && git commit -qam second'
	live --sync-out
	same "$(git log --format=%s)" $'second\nfirst'
	same "$(git status --short)$(during 'git status --short')" ''

	echo host >>src/b && git commit -qam third
	shows 'git log -1 --format=%s; git status --short' third
	during 'echo more >>src/a && git commit -qam fourth && echo staged >s && git add s'
	live --sync-out
	same "$(git log --format=%s)" $'fourth\nthird\nsecond\nfirst'
	same "$(git show --stat --format= --name-only)" src/a
	same "$(git status --short)" 'A  s'
	during 'git commit -qm fifth'
	finish_run
	live --sync-out
	same "$(git log --format=%s)" $'fifth\nfourth\nthird\nsecond\nfirst'
	git fsck --no-dangling
}

@test "the sandbox's index follows the host's commits" {
	start_watched
	during 'echo staged >s && git add s'
	echo host >>src/b && git commit -qam second
	shows 'git status --short' 'A  s'
	during 'git commit -qm third'
	live --sync-out
	same "$(git show --format= --name-only)" s
}

@test "commits are discarded and brought back, and the same commit can be made again" {
	start_watched
	during 'git switch -qc topic && echo new >>src/a && git commit -qam second && git tag v1'
	live --sync-in
	same "$(during 'git status --short --branch; git tag; git branch --format="%(refname)"')" $'## main\nrefs/heads/main'
	live --undo
	same "$(during 'git status --short --branch; git log --format=%s; git tag')" $'## topic\nsecond\nfirst\nv1'
	live --sync-in
	during 'echo new >>src/a && git commit -qam again'
	finish_run
	live --sync-out
	same "$(git log --format=%s)" $'again\nfirst'
	git fsck --no-dangling
}

@test "an import brings the commits, and a merge on the host shows inside" {
	start_watched
	during 'echo new >>src/a && git commit -qam second'
	echo host >>src/b && git commit -qam hosts
	live --import
	git merge -q --no-edit agentwrap/default
	shows 'git rev-parse HEAD; git status --short' "$(git rev-parse HEAD)"
	in_sync
}

@test "--reviewed applies what that review showed, and later edits stay pending" {
	start_watched
	during 'echo new >>src/a && echo scratch >tmp'
	id=$(aw --check-diff --json | jq -r .review)
	during 'echo later >>src/a && echo other >>src/b && rm tmp'
	live --sync-out --reviewed "$id"
	same "$(cat src/a src/b tmp)" $'one\nnew\ntwo\nscratch'
	pending_is 'M src/a' 'M src/b' 'D tmp'
	run -1 live --sync-out --reviewed "$id"
}

@test "held changes and conflicts stay pending" {
	start_watched
	during 'echo run >.envrc && echo mine >src/a && echo fine >src/b'
	echo hosts >src/a
	run -1 live --sync-out
	same "$(cat src/a src/b)" $'hosts\nfine'
	[ ! -e .envrc ]
	same "$(during 'cat src/a')" mine
	live --sync-out --force --sync-risky
	in_sync
}

@test "what the sandbox is given of the host's has no secrets, and nothing hidden" {
	printf '.env\n' >>.gitignore && git commit -qam ignore
	printf 'API_TOKEN=dummy0123456789\nPORT=1\n' >.env
	echo private >src/deep/key
	start_watched --hide key
	during 'rm -r .env src/deep'
	live --sync-in
	same "$(during 'ls src/deep; grep -c PORT .env')" $'c\n1'
	lacks "$(during 'cat .env')" dummy
	finish_run
	in_sync
	contains "$(cat .env)" dummy
}

@test "a part of a repository keeps an index without the rest" {
	PROJECT=$PROJECT/src && cd "$PROJECT"
	start_watched
	during 'echo new >>a && git commit -qam second'
	live --sync-out
	same "$(git log -1 --format=%s)$(git status --short)$(during 'git status --short')" second
	during 'echo more >>a && git commit -qam third'
	live --sync-out
	same "$(git show --format=%s --name-only)" $'third\n\nsrc/a'
}

@test "a discard during a run has the overlay mounts reset when the run ends" {
	mkdir ~/data
	start_watched --mount-overlay ~/data
	during 'echo planted >~/data/f && echo new >>src/a'
	run -0 aw --sync-in
	contains "$output" 'when the run ends'
	finish_run
	same "$(aw --quiet --mount-overlay ~/data -- ls ~/data)" ''
	live --undo
	same "$(aw --quiet --mount-overlay ~/data -- cat ~/data/f src/a)" $'planted\none\nnew'
}

@test "a run whose mode drops its writes refuses a sync, and nothing changes" {
	inside 'echo new >>src/a'
	start_watched --mode=discard
	run -125 live --sync-out
	contains "$output" 'in the mode discard'
	finish_run
	pending_is 'M src/a'
}

@test "an action that is killed at any point loses nothing" {
	needs strace
	start_watched
	original=$(eval "$TREE")
	for call in 2 5 9 14 20 27 35; do
		during "$EDITS"
		before=$(during "$TREE")
		for action in --sync-out --sync-in; do
			# On the kernel engine an edit right after an undo's writes may have raced them, and is a conflict.
			force=()
			[[ $ENGINE$action != kernel--sync-out ]] || force=(--force)
			LSAN_OPTIONS=detect_leaks=0 strace -qq -o /dev/null -e trace=renameat,renameat2 \
				-e inject="renameat,renameat2:signal=KILL:when=$call" \
				"$AGENTWRAP" --quiet "$action" "${force[@]}" & wait $! 2>/dev/null || true
			# This waits for the one that was killed to be finished or rolled back.
			live --import
			[ "$(aw --check-diff)" != 'In sync.' ] || live --undo
			same "$(eval "$TREE")" "$original"
			shows "$TREE" "$before"
		done
		live --sync-in
	done
}

@test "a git command of the host's that is under way does not stop one inside" {
	: >.git/index.lock
	start_watched
	: >.git/HEAD.lock
	: >.git/refs/heads/main.lock
	shows 'find .git -name "*.lock"' ''
	during 'echo new >>src/a && git commit -qam second'
	rm .git/{index,HEAD,refs/heads/main}.lock
	live --sync-out
	same "$(git log -1 --format=%s)" second
}

@test "work trees beside the project and in /tmp go on working after a sync" {
	start_watched
	during 'git worktree add -q ../side && git worktree add -q /tmp/try && cd ../side && echo new >>src/a && git commit -qam side'
	live --sync-out
	same "$(git log -1 --format=%s side)" side
	echo host >>src/b && git commit -qam hosts
	shows 'git log -1 --format=%s' hosts
	during 'cd ../side && echo more >>src/a && git commit -qam again && git -C /tmp/try commit -q --allow-empty -m try'
	same "$(during 'git -C ../side status --short; git -C /tmp/try status --short')" ''
	finish_run
	live --sync-out
	same "$(git log --format=%s side)" $'again\nside\nfirst'
	same "$(git log --format=%s try)" $'try\nfirst'
}

@test "each project of a run is synced by itself" {
	mkdir ~/lib && echo one >~/lib/f
	start_watched ~/lib
	during 'echo new | tee -a ~/lib/f >>~/app/src/a'
	live --sync-out ~/lib
	same "$(cat ~/lib/f src/a)" $'one\nnew\none'
	live --sync-in ~/app
	same "$(during 'cat ~/lib/f ~/app/src/a')" $'one\nnew\none'
}

@test "with --dirty=ignore the host's uncommitted edits stay out after a sync" {
	echo dirty >>src/b && echo untracked >u
	start_watched --dirty=ignore
	during 'echo new >>src/a && git commit -qam second'
	live --sync-out
	same "$(git status --short)" $' M src/b\n?? u'
	same "$(during 'cat src/b; git status --short')" two
	finish_run
	in_sync
}

@test "a run that ends while an action waits for an answer lets that finish first" {
	start_watched
	during 'echo new >>src/a && rm src/b'
	mkfifo ~/answer
	git config --global merge.tool slow && git config --global mergetool.slow.trustExitCode true
	git config --global mergetool.slow.cmd ': >~/asked; read -r _ <~/answer; echo both >"$MERGED"'
	echo hosts >>src/a
	aw --quiet --sync-out --mergetool 3>&- {RUN_IN}>&- &
	sync=$!
	eventually test -e ~/asked
	exec {RUN_IN}>&-
	eventually test ! -e "$(sandbox_dir)/entrance"
	echo >~/answer
	wait "$sync"
	wait "$RUN_PID"
	same "$(ls src) $(inside 'cat src/a')" $'a\ndeep both'
	in_sync
}

@test "an undo does not bring a secret that an earlier run was passed into a run that is not" {
	printf '.env\n' >>.gitignore && git commit -qam ignore
	printf 'API_TOKEN=dummy0123456789\n' >.env
	aw --quiet --keep-env API_TOKEN -- sh -c 'echo PORT=1 >>.env'
	live --sync-in .env
	start_watched
	run -1 live --undo
	contains "$output" 'once the run has ended'
	lacks "$(during 'cat .env')" dummy
	finish_run
	live --undo
	contains "$(inside 'cat .env')" PORT=1
}

@test "with --dirty=ignore a discard goes back to HEAD's version" {
	echo dirty >>src/b && echo untracked >u
	start_watched --dirty=ignore
	during 'echo mine | tee -a src/b >u'
	live --sync-in
	same "$(during 'cat src/b; git status --short')" two
	in_sync
	finish_run
	in_sync
}

@test "a discard gives no secret of a linked .env file, nor of one that has come to be ignored" {
	printf '.env\nvars\n' >>.gitignore && git commit -qam ignore
	echo API_TOKEN=dummy0123456789 >src/vars && ln -s src/vars .env && echo A=1 >.env.dev
	start_watched
	echo .env.dev >>.git/info/exclude && echo API_TOKEN=dummy0123456789 >>.env.dev
	eventually during 'grep -q API_TOKEN .env.dev'
	during 'echo PORT=1 | tee -a .env >>.env.dev'
	live --sync-in
	lacks "$(during 'cat .env .env.dev')" PORT
	lacks "$(during 'cat .env .env.dev')" dummy
}

@test "the host's edit does not take away a mount that was granted over the file" {
	echo stand-in >~/other
	start_watched
	during 'touch src/a src/b'
	live --grant --mount-ro ~/other:"$PROJECT/src/a"
	echo host | tee -a src/a >>src/b
	shows 'cat src/b' $'two\nhost'
	same "$(during 'cat src/a')" stand-in
}

@test "an undo brings everything back although git clean runs meanwhile" {
	start_watched
	during 'for i in {1..60}; do echo $i >src/f$i; done'
	live --sync-in
	during 'until [ -e /tmp/stop ]; do git clean -qXfd; done >/dev/null 2>&1 &'
	live --undo
	during ': >/tmp/stop'
	same "$(during 'cat src/f* | wc -l')" 60
}

@test "a link in the place of the copies' directory leads no deletion elsewhere" {
	inside true
	mkdir -p ~/docs/copy && ln -s ~/docs "$(sandbox_dir)/live"
	inside true
	[ -d ~/docs/copy ]
}

@test "a review and a sync read the host's index once, and a review waits for no disk" {
	needs strace
	start_watched
	traced() {
		LSAN_OPTIONS=detect_leaks=0 strace -y -o ~/calls -e trace=read,pread64,fsync "$AGENTWRAP" --quiet "$1"
		same "$(grep -c '/.git/index>, "DIRC' ~/calls)" 1
	}
	during 'mkdir out && echo built >out/a && echo new >>src/a'
	traced --check-diff
	lacks "$(cat ~/calls)" 'fsync('
	traced --sync-out
	same "$(cat src/a)" $'one\nnew'
}
