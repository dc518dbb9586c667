#!/usr/bin/env bats
# A sandbox with work stays on its own commit and files when the host's checkout moves, and --update.
# shellcheck disable=SC2016
load common
load git

# The branch other edits the first line of a, deletes old/file and adds new/file. So does a teammate upstream.
setup() {
	common_setup
	make_repository "$PROJECT"
	host_commit old/file second
	git switch -qc other
	sed -i 1s/1/one/ a && git rm -q old/file && git add a && host_commit new/file theirs
	git switch -q main
}

VIEW='git rev-parse --abbrev-ref HEAD; git log --format=%s; git status --short; cat a b; find . -name .git -prune -o -type f -print | sort'
is_behind() { [ -n "$(cut -d '' -f 5 "$(sandbox_dir)/position" | tr -d '\0')" ]; }
is_settled() { is_behind && [ -z "$(cut -d '' -f 8 "$(sandbox_dir)/position" | tr -d '\0')" ]; }
follows() { ! is_behind; }
files_of() { git show --format= --name-only "$1" | paste -sd ' '; }
changes_are() { same "$(aw --check-diff --json | jq -r '.projects[0].changes[].path' | paste -sd ' ')" "$*"; }

add_upstream() {
	git clone -q --bare . "$HOME/upstream"
	git -C "$HOME/upstream" update-ref refs/heads/main other
	git remote add origin "$HOME/upstream"
}

MOVES=('git switch -q other' 'git checkout -q other^0' 'git pull -q origin main' 'git pull -q --rebase origin main'
	'git reset -q --hard other' 'git reset -q --hard HEAD~' 'git bisect start other main~')

go_back() {
	[ ! -e .git/BISECT_START ] || git bisect reset
	git switch -q main && git reset -q --hard other~
}

@test "a running sandbox with changes stays as it is however the host's checkout moves, and when it comes back" {
	add_upstream
	start_watched
	during 'echo mine >>b'
	before=$(during "$VIEW")
	for move in "${MOVES[@]}"; do
		$move
		eventually is_settled
		same "$move: $(during "$VIEW")" "$move: $before"
		changes_are b
		go_back
		eventually follows
		shows "$VIEW" "$before"
	done
	echo saved >>a
	shows 'tail -n 1 a' saved
	finish_run
	pending_is 'M b'
}

@test "so does a sandbox at rest that has commits" {
	add_upstream
	inside "$(commit b mine); echo staged >c; git add c"
	before=$(inside "$VIEW")
	for move in "${MOVES[@]}"; do
		$move
		same "$move: $(inside "$VIEW")" "$move: $before"
		changes_are b c
	done
	go_back
	same "$(inside "$VIEW")" "$before"
	syncs_alike
}

@test "a commit after the host's switch holds only the sandbox's files, and lands on the branch that it was made on" {
	start_watched
	during "$(commit b one)"
	git switch -q other
	eventually is_settled
	during 'echo two >c; git add -A; git commit -qm two'
	run -1 aw --sync-out
	in_sync
	same "$(subjects main), $(files_of main)" 'two one second first, c'
	same "$(git branch --show-current), $(subjects)" 'other, theirs second first'
	status_is
	during 'echo three >d; git add -A; git commit -qm three'
	finish_run
	run -1 aw --sync-out
	same "$(subjects main), $(files_of main)" 'three two one second first, d'
	in_sync
	status_is
}

@test "commits that have landed on the branch that the host left are not replayed, and an undo makes them pending" {
	start_watched
	during "git rm -qr old; $(commit deep/er/file one); $(commit a two); echo edit >>b"
	git switch -qc third && host_commit c third
	eventually is_settled
	before=$(during "$VIEW")
	run -1 aw --sync-out
	in_sync
	status_is ' M b'
	aw --undo
	same "$(subjects main), $(aw --check-diff | grep -c '^  *[0-9a-f]\{7\} ')" 'second first, 2'
	same "$(during "$VIEW")" "$before"
	run -1 aw --sync-out
	aw --update
	shows "$VIEW" "$(eval "$VIEW")"
	in_sync
}

@test "a conflict that the sandbox has resolved by a rebase of its own stays resolved" {
	start_watched
	during 'sed -i 1s/1/uno/ a; git commit -qam mine'
	git merge -q other
	eventually is_settled
	run -1 aw --update
	run -1 during "${output##*run there: }"
	during 'git checkout -q --theirs a; git add a; GIT_EDITOR=true git rebase --continue'
	aw --sync-out
	same "$(subjects), $(head -n 1 a)" 'mine theirs second first, uno'
	status_is
	in_sync
}

@test "an agent whose work has been taken stays on its branch for that run, and follows a pull there" {
	add_upstream
	git branch copy
	start_watched
	during "$(commit b one)"
	aw --sync-out
	git pull -q --rebase origin main
	shows "$VIEW" "$(eval "$VIEW")"
	eventually grep -qz "$(git rev-parse HEAD)" "$(sandbox_dir)/position"
	git switch -q copy
	eventually is_settled
	during 'echo two >c; git add -A; git commit -qm two'
	run -1 aw --sync-out
	same "$(subjects main), $(files_of main), $(subjects)" 'two one theirs second first, c, second first'
	finish_run
	same "$(inside "$VIEW")" "$(eval "$VIEW")"
}

@test "a commit after the host's pull holds no teammate's change, and merging its import branch ends staying behind" {
	add_upstream
	start_watched
	during 'echo mine >>b'
	git pull -q --rebase origin main
	eventually is_settled
	during 'git add -A; git commit -qm mine'
	run -1 aw --sync-out
	contains "$output" 'the host has moved it too'
	same "$(subjects agentwrap/default), $(files_of agentwrap/default)" 'mine second first, b'
	merge_as_told
	shows "$VIEW" "$(eval "$VIEW")"
	finish_run
	in_sync
}

@test "a commit that the host has reset away does not come back with the sandbox's" {
	start_watched
	during 'echo mine >>b'
	git reset -q --hard HEAD~
	eventually is_settled
	during 'git commit -qam mine'
	run -1 aw --sync-out
	same "$(subjects)" first
	aw --update
	aw --sync-out
	same "$(subjects)" 'mine first'
	status_is
}

@test "a sandbox follows the host's saves, stashes and commits, and without changes its switches too" {
	start_watched
	git switch -q other
	shows "$VIEW" "$(eval "$VIEW")"
	eventually grep -qz other "$(sandbox_dir)/position"
	during 'echo mine >mine; git status'
	echo saved >>a
	shows 'tail -n 1 a' saved
	git stash -q
	shows 'tail -n 1 a' 9
	git stash pop -q && git switch -qc third && git commit -qam saved
	shows 'git branch --show-current; git log -1 --format=%s; git status --short' $'third\nsaved\n?? mine'
	finish_run
	follows
	git switch -q main
	same "$(inside 'git branch --show-current; git status --short')" $'main\n?? mine'
}

@test "an index that git inside has read before the host's commit does not revert that" {
	start_watched
	during 'echo mine >mine; cp .git/index .git/index.lock'
	host_commit a third
	shows 'git log -1 --format=%s' third
	sleep 0.2
	during 'mv .git/index.lock .git/index'
	shows 'git status --short' '?? mine'
	finish_run
	aw --sync-out
	status_is '?? mine'
}

@test "what the host saves on its other branch stays out, and what it had uncommitted before does not" {
	echo note >notes
	start_watched
	during 'echo mine >mine'
	before=$(during "$VIEW")
	git switch -q other
	eventually is_settled
	echo saved | tee -a b a fresh new/fresh && mkdir dir && echo saved >dir/fresh
	echo more >notes.new && mv notes.new notes
	shows "cat notes; $VIEW" "more"$'\n'"$before"
	changes_are mine
	during 'git add -A; git commit -qm mine'
	finish_run

	rm b fresh && echo again >dir/again
	same "$(inside 'git status --short; cat b; rm b')" b
	inside '[ ! -e b ]'
	git checkout b && git stash -qu
	aw --sync-out || [ $? = 1 ]
	same "$(files_of main)" 'mine notes'
}

@test "an edit that was applied to the host's other branch stays in the sandbox" {
	git switch -qc third && host_commit d third && git switch -q main
	start_watched
	during 'echo mine >>b; echo new >c; rm a'
	git switch -q third
	eventually is_settled
	before=$(during "$VIEW")
	aw --sync-out
	status_is ' D a' ' M b' '?? c'
	git checkout -q b && rm c
	aw --import
	same "$(during "$VIEW")" "$before"
}

@test "the host's unfinished merge does not become the sandbox's" {
	sed -i 1s/1/uno/ a && git commit -qam third
	start_watched
	during 'echo mine >>b'
	before=$(during "$VIEW")
	run -1 git merge other
	eventually is_settled
	same "$(during "$VIEW")" "$before"
	git merge --abort
	run -1 git rebase other
	shows "$VIEW; ls .git | grep -c 'rebase-\|_HEAD$' | grep -v 1" "$before"
	during 'git commit -qam mine'
	same "$(during 'git log --format=%s | paste -sd " "')" 'mine third second first'
	run -1 aw --update
	contains "$output" 'the host is in the middle of a rebase'
	git rebase --abort
	eventually follows
	finish_run
	syncs_alike
}

@test "nor that of a sandbox without changes, which follows again once it is finished" {
	sed -i 1s/1/uno/ a && git commit -qam third
	start_watched
	before=$(during "$VIEW")
	run -1 git merge other
	eventually is_settled
	same "$(during "$VIEW")" "$before"
	git checkout -q --theirs a && git commit -qam merged
	eventually follows
	shows "$VIEW" "$(eval "$VIEW")"

	run -1 git revert --no-edit HEAD~
	eventually is_settled
	during 'echo mine >>b; git commit -qam mine'
	git revert --abort
	aw --sync-out
	same "$(subjects -2), $(files_of HEAD)" 'mine merged, b'
}

@test "uncommitted edits sync by a merge against the sandbox's own commit, and it keeps them" {
	start_watched
	during 'echo mine >>b'
	git switch -q other
	eventually is_settled
	during 'echo ten >>a'
	before=$(during "$VIEW")
	aw --sync-out
	same "$(git branch --show-current; sed -n '1p;$p' a)" $'other\none\nten'
	status_is ' M a' ' M b'
	same "$(during "$VIEW")" "$before"
	in_sync
	during 'echo eleven >>a'
	finish_run
	aw --sync-out
	same "$(sed -n '1p;10,$p' a)" $'one\nten\neleven'
	same "$(inside "$VIEW")" "$(eval "$VIEW")"
}

@test "a kept file that the sandbox deletes stays deleted when the host comes back" {
	inside "$(commit b mine)"
	git switch -q other
	inside 'git rm -q old/file; git commit -qm removed'
	inside '[ ! -e old/file ]'
	git switch -q main
	inside '[ ! -e old/file ]'
	syncs_alike
}

@test "so does one that the host has only staged the deletion of, and a discarded one is not deleted" {
	inside "$(commit c mine)"
	git switch -q other && git mv b b2
	inside 'rm b; echo edit >>old/file'
	aw --sync-in old/file
	same "$(inside 'git status --short')" ' D b'
	git mv b2 b && git switch -q main
	same "$(inside 'git status --short')" ' D b'
}

@test "an edit stays that takes back the sandbox's own commit, or that the host's new checkout has too" {
	inside "$(commit b mine); echo b >b; rm old/file; sed -i 1s/1/one/ a"
	for branch in other main; do
		git switch -q $branch
		same "$(inside 'git status --short')" $' M a\n M b\n D old/file'
	done
}

@test "work that was applied stays in the sandbox's files when the host commits it" {
	start_watched
	during 'sed -i 1s/1/first/ a; echo new >new'
	aw --sync-out
	during "sed -i 9s/9/second/ a; $(commit b mine)"
	git add -A && git commit -qm applied
	eventually is_settled
	same "$(during 'grep s a; cat new')" $'first\nsecond\nnew'
}

@test "the host's filters do not run on what the sandbox has committed" {
	git config filter.crypt.clean 'tr a-z n-za-m' && git config filter.crypt.smudge 'tr a-z n-za-m'
	echo 'secret filter=crypt' >.gitattributes && git add .gitattributes && host_commit secret password
	aw --quiet --hide /secret -- bash -ec 'echo "file filter=crypt" >old/.gitattributes; git add old
		git update-index --cacheinfo "100644,$(git rev-parse HEAD:secret),old/file"; git commit -qm mine'
	git switch -qc third && host_commit old/file third
	same "$(aw --quiet --hide /secret -- cat old/file)" second
}

@test "nor once that commit has landed on the branch that the host has left" {
	git config filter.crypt.clean 'tr a-z n-za-m' && git config filter.crypt.smudge 'tr a-z n-za-m'
	echo 'secret filter=crypt' >.gitattributes && git add .gitattributes && host_commit secret password
	start_watched --hide /secret
	during 'echo "file filter=crypt" >old/.gitattributes; git add old'
	during 'git update-index --cacheinfo "100644,$(git rev-parse HEAD:secret),old/file"; git commit -qm mine'
	git switch -qc third && host_commit c third
	eventually is_settled
	run -1 aw --sync-out
	same "$(subjects -1 main)" mine
	host_commit old/file fourth
	shows 'cat old/file' cnffjbeq
}

@test "a file and a directory of one name, a link and a mode are kept too" {
	ln -s a link && git add link && git commit -qm link && git switch -qc kinds
	git rm -qr old b link && echo file >old && chmod +x a && git add . && host_commit b/below kinds
	git switch -q main
	start_watched
	during 'echo mine >c'
	before=$(during "$VIEW; readlink link")
	git switch -q kinds
	eventually is_settled
	same "$(during "$VIEW; readlink link")" "$before"
	changes_are c
	finish_run
	same "$(inside "$VIEW; readlink link")" "$before"
	aw --update
	same "$(inside 'git status --short; cat old b/below')" $'?? c\nfile\nkinds'
}

@test "a commit that caught the host's checkout half way goes to the import branch" {
	start_watched
	during "$(commit b one)"
	: >.git/index.lock
	git show other:a >a
	shows 'head -n 1 a' one
	during 'cp .git/index /tmp/index; export GIT_INDEX_FILE=/tmp/index; git commit -qam two; cat /tmp/index >.git/index'
	rm .git/index.lock && git checkout -qf other
	eventually is_settled
	run -1 aw --sync-out
	contains "$output" "was made while the host's checkout moved"
	same "$(subjects main), $(subjects agentwrap/default)" 'second first, two one second first'
}

# While an action is at work on the sandbox, the run cannot answer what the host does.
hold_up() { mkdir -p "$(sandbox_dir)/live" && exec {HELD}<"$(sandbox_dir)/live" && flock "$HELD"; }
has_own_head() { [ -e "$(sandbox_dir)/upper/.git/HEAD" ]; }
go_on() { exec {HELD}<&-; }

@test "what the sandbox edits or stages before it has its own files back holds nothing of the host's" {
	start_watched
	during 'echo mine >>b'
	eventually has_own_head
	hold_up
	git switch -q other
	shows 'git branch --show-current; head -n 1 a; ls -d */*' $'main\none\nnew/file'
	during 'git add -A; echo ten >>a'
	go_on
	eventually is_settled
	same "$(during 'git branch --show-current; git status --short; sed -n "1p;\$p" a')" $'main\n M a\nM  b\n1\nten'
}

@test "what it commits in that moment does not land on the host's new branch" {
	start_watched
	during 'echo mine >>b'
	eventually has_own_head
	hold_up
	git switch -q other
	shows 'git branch --show-current; head -n 1 a; ls -d */*' $'main\none\nnew/file'
	during 'git commit -qam mine'
	go_on
	run -1 aw --sync-out
	same "$(subjects), $(subjects -1 agentwrap/default)" 'theirs second first, mine'
}

@test "half of a checkout is not written through" {
	start_watched
	during 'touch a; echo mine >>b'
	: >.git/index.lock
	git show other:a >a.new && mv a.new a
	sleep 0.5
	same "$(during 'head -n 1 a')" 1
	cp .git/index .git/next && GIT_INDEX_FILE=.git/next git checkout -qf other
	mv .git/next .git/index && rm .git/index.lock
	eventually is_settled
	same "$(during 'head -n 1 a; git status --short')" $'1\n M b'
}

@test "one line names --update: during a run, at a start and in a review" {
	aw --timeout 30 -- sh -c 'echo mine >>b; echo ready; until [ -e .git/stop ]; do sleep 0.05; done' >"$HOME/log" 2>&1 3>&- &
	eventually grep -q ready "$HOME/log"
	git switch -q other
	eventually grep -q 'stays on main; --update brings it along' "$HOME/log"
	touch .git/stop && wait $!
	same "$(grep -c -- --update "$HOME/log")" 1
	contains "$(aw -- true 2>&1)" --update
	contains "$(aw --check-diff 2>&1)" --update
}

WORK="$(commit a one); $(commit b two); echo staged >c; git add c; sed -i 5s/5/five/ a"
UPDATED=$'other\ntwo\none\ntheirs\nsecond\nfirst\n M a\nA  c\none 2 3 4 five 6 7 8 9 one\nnew/file'
SUMMARY='git branch --show-current; git log --format=%s; git status --short; paste -sd " " a; ls -d */*'

@test "--update replays commits, staged changes and edits on the host's commit" {
	inside "$WORK"
	git switch -q other
	host=$(fingerprint .git)
	run -0 aw --update
	contains "$output" 'is now on other'
	same "$(fingerprint .git)" "$host"
	same "$(inside "$SUMMARY; git fsck --no-dangling")" "$UPDATED"
	syncs_alike
	same "$(subjects main)" 'second first'
	run -0 aw --update
	contains "$output" 'nothing to update'
}

@test "--update does the same during a run" {
	start_watched
	during "$WORK"
	git switch -q other
	eventually is_settled
	aw --update
	same "$(during "$SUMMARY")" "$UPDATED"
	echo saved >>new/file
	shows 'tail -n 1 new/file' saved
	during 'git commit -qm three'
	aw --sync-out
	same "$(subjects), $(subjects main)" 'three two one theirs second first, second first'
	finish_run
	in_sync
}

@test "--update leaves the sandbox on a branch that it made" {
	inside "git switch -qc feat; $(commit b mine)"
	git merge -q other
	aw --update
	same "$(inside 'git branch --show-current; git status --short; git log --format=%s' | paste -sd ' ')" 'feat mine theirs second first'
	syncs_alike
}

@test "--update follows a rename of the host's, and drops with a commit what the host has reverted of it" {
	inside "$(commit a one); $(commit b two)"
	git mv a renamed && git commit -qm renamed && host_commit b two && git revert --no-edit HEAD
	aw --update
	same "$(inside 'git status --short; tail -n 1 renamed; cat b; ls')" $'one\nb\nb\nold\nrenamed'
	syncs_alike
}

@test "the rebase that --update advises leaves out what the host has reset away" {
	inside "$(commit old/file mine)"
	git reset -q --hard HEAD~
	run -1 aw --update
	inside "${output##*run there: } || { git add -A; GIT_EDITOR=true git rebase --continue; }"
	aw --sync-out
	same "$(subjects)" 'mine first'
	status_is
}

@test "--update changes nothing on a conflict, in a commit or in an edit" {
	inside "$(commit b mine); sed -i 1s/1/uno/ a"
	git switch -q other
	for step in true 'git add a' 'git commit -qm uno'; do
		before=$(inside "$step; $VIEW; git rev-parse HEAD")
		run -1 aw --update
		contains "$output" 'conflicts with the host'
		same "$(inside "$VIEW; git rev-parse HEAD")" "$before"
	done
}

@test "a discard ends staying behind, and its undo and a snapshot bring that back" {
	inside "$(commit b mine)"
	git switch -q other
	before=$(inside "$VIEW")
	aw --snapshot=kept
	aw --sync-in
	same "$(inside "$VIEW")" "$(eval "$VIEW")"
	aw --undo
	changes_are b
	same "$(inside "$VIEW")" "$before"
	aw --sync-in
	aw --restore=kept
	same "$(inside "$VIEW")" "$before"
	inside 'echo edit >>a'
	aw --sync-in a
	same "$(inside "$VIEW")" "$before"
	aw --undo
	same "$(inside 'tail -n 1 a')" edit
}

@test "commits whose discard is undone after the host has moved stay behind" {
	start_watched
	during "$(commit b mine)"
	before=$(during "$VIEW")
	aw --sync-in
	git switch -q other
	shows "$VIEW" "$(eval "$VIEW")"
	aw --undo
	same "$(during "$VIEW")" "$before"
	finish_run

	aw --sync-in && git switch -q main
	inside "$(commit b mine)"
	aw --sync-in && git merge -q other
	inside true
	aw --undo
	same "$(inside "$VIEW" | sed 1,2d)" "$(sed 1,2d <<<"$before")"
}

@test "restoring a path brings back a kept file that the host lacks" {
	inside "$(commit b mine)"
	aw --snapshot=early
	git switch -q other
	inside 'echo bad >old/file'
	aw --restore=early old
	same "$(inside 'git status --short')" ''
}

@test "--update does not make a revert of a commit that the sandbox's file never had" {
	start_watched
	during 'echo mine >>a'
	sed -i 1s/1/one/ a && git commit -qam third
	shows 'git log -1 --format=%s; git status --short' $'third\n M a'
	eventually grep -qz "$(git rev-parse HEAD)" "$(sandbox_dir)/position"
	during 'git commit -qam mine'
	finish_run
	host_commit c fourth
	aw --update
	aw --sync-out
	same "$(git show HEAD:a | sed -n '1p;$p')" $'one\nmine'
	status_is
}

@test "an edit that conflicted stays resolved after the rebase that --update advises" {
	start_watched
	during 'sed -i 1s/1/uno/ a'
	git merge -q other
	eventually is_settled
	run -1 aw --update
	during "${output##*run there: }; git checkout -q --theirs a; git reset -q; git stash drop -q"
	aw --sync-out
	same "$(head -n 1 a)" uno
}

@test "undoing the sync of its commits does not leave the sandbox behind" {
	inside "$(commit b one)"
	aw --sync-out
	inside true
	aw --undo
	inside "$(commit b two)"
	follows
	aw --sync-out
	start_watched
	during "$(commit b three)"
	aw --sync-out
	aw --undo
	follows
	finish_run
	syncs_alike
}

@test "a commit whose sync was undone during the run stays the sandbox's when the host commits" {
	start_watched
	during "$(commit b one)"
	aw --sync-out
	aw --undo
	host_commit a third
	eventually is_settled
	same "$(during 'git log --format=%s | paste -sd " "')" 'one second first'
}

@test "so does one whose sync has failed" {
	start_watched
	during "$(commit b one)"
	: >.git/index.lock
	run ! aw --sync-out
	rm .git/index.lock
	sleep 0.5
	aw --sync-out
	same "$(subjects)" 'one second first'
}

@test "a commit right after the host's rebase is not taken back" {
	add_upstream
	host_commit c third
	start_watched
	during "$(commit b one) && echo more >>b"
	git pull -q --rebase origin main
	during 'git commit -qm two b'
	eventually is_behind
	eventually is_settled
	aw --import
	same "$(during 'git log -2 --format=%s | paste -sd " "')" 'two one'
}

@test "a linked work tree stays behind too, and can be updated" {
	git worktree add -q "$HOME/linked" -b work && git branch copy other
	PROJECT=$HOME/linked && cd "$PROJECT"
	start_watched
	during "$(commit b mine)"
	before=$(during "$VIEW")
	git switch -q copy
	eventually is_settled
	same "$(during "$VIEW")" "$before"
	aw --update
	finish_run
	syncs_alike
	same "$(subjects copy)" 'mine theirs second first'
}
