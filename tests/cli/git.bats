#!/usr/bin/env bats
# A sandbox's work with git, where the host has stood still.
# shellcheck disable=SC2016
load common
load git

@test "git's bookkeeping is no change, and leaves the layer" {
	inside 'touch a; git status; git gc -q; git pack-refs --all; git update-server-info; git checkout -q main'
	in_sync
	same "$(ls -A "$(sandbox_dir)/upper")" ''
}

@test "git's bookkeeping is neither end of a rename" {
	echo second >message
	rm .git/COMMIT_EDITMSG
	inside 'git rev-parse HEAD >version; git commit -q --allow-empty -F message; rm message; git pack-refs --all'
	review_is 'branch main: 1 commit' '  ID second' 'D message' 'A version'
}

@test "commits are shown as commits, and the host's repository is not written to" {
	before=$(fingerprint .git)
	inside "$(commit a second); $(commit c third)"
	review_is 'branch main: 2 commits' '  ID second' '  ID third' 'M a' 'A c'
	same "$(aw --check-diff --json | jq -c '.projects[0] | [.commits[] | [.ref, .subject]], [.changes[].path]')" \
		$'[["refs/heads/main","second"],["refs/heads/main","third"]]\n["a","c"]'
	same "$(aw --check-diff --json | jq -r '.projects[0].commits[1].id')" "$(inside 'git rev-parse HEAD')"
	contains "$(aw --sync-out --dry-run 2>&1)" 'would apply 2 changes and 2 commits'
	aw --check-diff --patch | git apply --check
	same "$(fingerprint .git)" "$before"
}

@test "a commit alone is pending, and its subject is escaped" {
	run aw -- git commit -q --allow-empty -m $'red\033[31m'
	contains "$output" '1 commit pending'
	run -1 aw --check-diff --exit-code
	lacks "$output" $'\033'
	contains "$output" '[31m'
}

@test "commits, staged, unstaged and untracked files read on the host as they did inside" {
	inside "$(commit a second)"'; echo staged >c; git add c; echo more >>c; git rm -q b; echo loose >d'
	syncs_alike
	status_is 'D  b' 'AM c' '?? d'
	same "$(subjects)" 'second first'
}

@test "new branches, tags and stashes come over, and so does the current branch" {
	echo host >>b && git stash -q
	inside "git checkout -qb topic/x; $(commit a second)"'; git tag light; git tag -am note heavy; git branch idle main
		echo one >>b; git stash -q; echo two >u; git stash push -qum mine'
	syncs_alike
	same "$(git branch --show-current)" topic/x
	same "$(git stash list | wc -l)" 3
	same "$(git cat-file -t heavy)" tag
}

@test "a switch to a branch that the host has comes over" {
	git checkout -qb other && host_commit c other && git checkout -q main
	inside 'git checkout -q other'
	review_is 'checkout: main -> other' 'A c'
	syncs_alike
}

@test "commits on a detached HEAD come over" {
	inside "git checkout -q --detach; $(commit a second)"
	syncs_alike
	same "$(subjects)" 'second first'
}

@test "the first commit of a repository comes over" {
	rm -rf .git && git init -q
	inside 'git add a; git commit -qm root'
	syncs_alike
	same "$(subjects)" root
}

@test "commits come over from a repack, and into a repository with packed refs" {
	git gc -q
	inside "$(commit a second); git gc -q --prune=now"
	syncs_alike
	same "$(subjects)" 'second first'
}

@test "a repository with SHA-256 ids works" {
	rm -rf .git && git init -q --object-format=sha256 && git add . && git commit -qm first
	inside "$(commit a second); git rm -q b"
	syncs_alike
	same "$(subjects)" 'second first'
}

@test "staging the host's edit is a change, which survives the host's own staging" {
	echo edit >>a
	inside 'git add a'
	review_is 'C a (only in the index)'
	same "$(aw --check-diff --json | jq -c '.projects[0].checkouts')" '[{"head":null,"index":["a"],"unfinished":null}]'
	echo edit >>b && git add b
	same "$(inside 'git status --short')" $'M  a\nM  b'
	aw --sync-out
	status_is 'M  a' 'M  b'
}

@test "a sandbox with only edits pending follows the host's commits" {
	inside 'echo edit >>a; git status'
	host_commit b second
	same "$(inside 'git status --short; git log -1 --format=%s')" $' M a\nsecond'
}

@test "--undo takes refs, HEAD, index and stashes back, and all is pending again" {
	before=$(git_view)
	inside "$(commit a second); git checkout -qb topic; git tag v1; echo s >>b; git stash -q; echo c >c; git add c"
	pending=$(aw --check-diff)
	aw --sync-out
	aw --sync-out
	aw --undo
	same "$(git_view)" "$before"
	same "$(aw --check-diff)" "$pending"
	syncs_alike
}

@test "--undo is refused once the host has built on the commits" {
	inside "$(commit a second)"
	aw --sync-out
	host_commit b third
	run -1 aw --undo
	contains "$output" 'git revert'
	same "$(subjects)" 'third second first'
	status_is
}

@test "--sync-in discards commits, and --undo brings them back" {
	inside "$(commit a second)"
	run -0 aw --sync-in
	contains "$output" 'discarded 1 change and 1 commit'
	same "$(inside "$GIT_VIEW")" "$(git_view)"
	aw --undo
	syncs_alike
	same "$(subjects)" 'second first'
}

@test "commits stay pending with a file of theirs that is left out" {
	inside "$(commit a second); $(commit b third)"
	run -0 aw --sync-out --sync-exclude b
	contains "$output" 'stay pending'
	same "$(subjects)" first
	status_is ' M a'
	syncs_alike
	same "$(subjects)" 'third second first'
}

@test "--interactive asks about commits too" {
	inside "$(commit a second)"
	printf 'y\nn\n' | aw --sync-out --interactive
	same "$(subjects)" first
	echo y | aw --sync-out --interactive
	same "$(subjects)" 'second first'
	status_is
}

@test "--interactive says what its question about git is about" {
	inside 'echo staged >>a; git add a'
	contains "$(printf 'n\nn\n' | aw --sync-in --interactive)" \
		"Discard the sandbox's commits, refs and staged changes in $PROJECT/.git [y,n]?"
}

@test "a deleted branch, a moved tag and a replace ref are reported and not carried over" {
	git branch keep && git tag v1
	inside "git branch -qD keep; $(commit a second); git tag -f v1; git replace --graft HEAD"
	run -1 aw --sync-out
	contains "$output" 'keep is left as the host has it: it was deleted'
	contains "$output" 'v1 is left as the host has it'
	same "$(subjects keep v1)" first
	same "$(git replace -l)" ''
	same "$(subjects)" 'second first'
	in_sync
}

@test "a review during a run shows its commits" {
	start_run
	during "$(commit a second)"
	review_is 'branch main: 1 commit' '  ID second' 'M a'
	finish_run
}

@test "a wrecked repository stays pending, and the files are applied" {
	before=$(fingerprint .git)
	inside 'echo edit >>a; echo nonsense >.git/HEAD'
	contains "$(aw --check-diff)" 'cannot be read'
	run -1 aw --sync-out
	contains "$output" '--sync-in'
	same "$(tail -n 1 a)" edit
	same "$(fingerprint .git)" "$before"
}

@test "an object that fails git's checks never reaches the host" {
	inside 'tree=$(printf "040000 tree %s\t.git\n" "$(git rev-parse HEAD:)" | git mktree)
		git branch bad "$(git commit-tree -m bad "$tree")"'
	before=$(fingerprint .git)
	run -1 aw --sync-out
	contains "$output" hasDotgit
	same "$(fingerprint .git)" "$before"
}

@test "a lock that a killed git left does not outlast the run" {
	inside "$(commit a second); touch .git/index.lock"
	inside "$(commit a third)"
	syncs_alike
}

@test "a locked ref on the host stops the sync with nothing changed" {
	inside "$(commit a second)"
	touch .git/refs/heads/main.lock
	run -125 aw --sync-out
	contains "$output" main.lock
	status_is
	rm .git/refs/heads/main.lock
	syncs_alike
}

# STRIDE=1 tries every call, which takes minutes.
@test "a sync of commits that is killed leaves refs, index and files all old or all new" {
	state() { git_view && cat a b; }
	inside "$(commit a second); git checkout -qb topic; git tag v1; echo s >>b; git stash -q; echo staged >>b; git add b"
	old=$(state)
	new=$(inside "$GIT_VIEW; cat a b")
	for ((call = 1; ; call += ${STRIDE:-37})); do
		run "$TOOLS/interrupt" kill "$call" "$AGENTWRAP" --sync-out
		[ "$status" != 99 ] || break
		find .git -name '*.lock' -delete
		if aw --check-diff --exit-code >/dev/null; then
			same "$(state)" "$new"
			aw --quiet --undo
		fi
		same "$(state)" "$old"
	done
	echo "killed it up to call $call" >&2
	[ "$call" -gt 100 ]
	same "$(state)" "$new"
	git fsck --no-dangling
}

@test "a commit that a reset dropped can be found again in the next run" {
	inside "$(commit c precious); git reset -q --hard HEAD~"
	in_sync
	same "$(inside 'git show HEAD@{1}:c')" precious
	host_commit b second
	same "$(inside 'git log -g -1 --format=%s HEAD')" second
}

@test "a sync leaves the host's index fresh, and a sparse checkout sparse" {
	host_commit dir/file second
	git checkout -qb topic && host_commit dir/file third && host_commit dir/new fourth && git checkout -q main
	git sparse-checkout set nothing
	inside "git merge -q topic; $(commit a fifth)"
	aw --sync-out
	git diff-index --quiet HEAD
	aw --undo
	git diff-index --quiet HEAD
}

@test "a shallow fetch does not keep the sandbox's commits back" {
	make_repository "$HOME/origin" && (cd "$HOME/origin" && host_commit c one && host_commit c two)
	aw --mount-ro "$HOME/origin" -- sh -ec "git fetch -q --depth 1 file://$HOME/origin main:refs/remotes/origin/main
		$(commit a second)"
	aw --sync-out
	same "$(subjects --all)" 'second first'
	git fsck
}

@test "a work tree that ended with the run leaves only its branch" {
	inside "git worktree add -q /tmp/tree -b topic; cd /tmp/tree; $(commit a second)"
	review_is 'branch topic: new, 1 commit' '  ID second' 'C a (only in commit ID on topic)'
	aw --sync-out
	[ ! -e .git/worktrees ]
	in_sync
}

@test "a file from git add -N arrives as such, beside the host's staging, and --undo takes it back" {
	inside 'mkdir dir; echo new | tee "dir/new file" >tool; chmod +x tool; git add -N dir tool'
	echo edit >>b && git add b
	syncs_alike
	status_is 'M  b' ' A "dir/new file"' ' A tool'
	aw --undo
	status_is 'M  b'
}

@test "git's config is merged key by key" {
	git remote add origin https://example.org/old
	inside 'git remote add mine https://example.org/mine; git remote set-url origin https://example.org/new
		git config "branch.a\"b.remote" mine'
	git remote add theirs https://example.org/theirs
	aw --sync-out
	same "$(git remote -v | grep fetch | cut -d/ -f4 | paste -sd ' ')" 'mine (fetch) new (fetch) theirs (fetch)'
	same "$(git config 'branch.a"b.remote')" mine
	in_sync

	inside 'git config alias.st !x'
	git config user.name Host
	run -1 aw --sync-out
	contains "$output" 'held: git config key alias.st'
	git config alias.st status
	run -1 aw --sync-out --sync-risky
	contains "$output" conflict
}

@test "a sync by root leaves a user's repository to that user" {
	needs_root
	git config --global safe.directory '*'
	for_user() { chown -R 0:0 . && inside "$2" && chown -R 1234:1234 . && aw "$1" && same "$(find . ! -user 1234)" ''; }
	for_user --sync-out "$(commit a dropped); git reset -q --hard HEAD~; git checkout -qb deep/topic; $(commit a second)
		git tag v1; echo s >>b; git stash -q; git config user.name Other"
	for_user --import=ff-only "$(commit dir/c third)"
	for_user --sync-out "$(commit new/c fourth); ln -s c new/link"
}

@test "git's config is merged when both sides add to it during the run" {
	start_watched
	during 'git remote add mine https://example.org/mine'
	git remote add theirs https://example.org/theirs
	finish_run
	aw --sync-out
	same "$(git remote)" $'mine\ntheirs'
}

@test "discarding a path discards what is staged for it, and --undo brings both back" {
	inside 'echo staged | tee -a a b >new; git add .; echo loose | tee -a a later >intended; git add -N intended later'
	aw --sync-in --dry-run --sync-only /b
	aw --sync-in --sync-only /a --sync-only /new --sync-only /intended
	pending_is 'M b' 'A later'
	aw --undo
	aw --sync-out
	status_is 'MM a' 'M  b' ' A intended' ' A later' 'A  new'
	aw --undo
	printf '%s\n' y n y n y n | aw --sync-in --interactive
	same "$(inside 'git status --short')" $'M  b\n A later'
	syncs_alike
}

@test "keeping the host's side of a conflict leaves nothing staged" {
	inside 'echo sandbox >>a; git add a'
	echo host >>a
	aw --sync-in --sync-only /a
	in_sync
	aw --sync-out
	status_is ' M a'
}

@test "a discard of what is only staged leaves the commits, and the host's own staged work" {
	echo host >>b && git add b
	inside 'echo x >>a; git commit -qm second a; echo staged | tee -a a b >new; git add .; rm new'
	run -0 aw --sync-in --sync-only /new
	contains "$output" "discarded changes to git's refs or index"
	aw --sync-in --sync-only /b
	syncs_alike
	same "$(subjects)" 'second first'
	status_is 'M  a' 'M  b'
	same "$(git show :b)" $'b\nhost'
}

@test "--undo of such a discard after a run brings the file back, and no index whose objects are gone" {
	inside 'echo sandbox >>a; git add a'
	aw --sync-in --sync-only /a
	inside true
	run -1 aw --undo
	syncs_alike
	status_is ' M a'
}

@test "root can discard what is staged for a path in a user's repository" {
	needs_root
	git config --global safe.directory '*'
	inside 'echo sandbox | tee -a a >>b; git add a b'
	chown -R 1234:1234 .
	aw --sync-in --sync-only /a
	aw --sync-out
	status_is 'M  b'
}

@test "a sync and an undo wait for the lock of the host's index, and change nothing if it stays" {
	inside "$(commit a second)"
	for action in --sync-out --undo; do
		before=$(git_view)
		: >.git/index.lock
		run ! aw $action
		contains "$output" "remove $PROJECT/.git/index.lock"
		same "$(git_view)" "$before"
		(sleep 0.5 && rm .git/index.lock) &
		aw $action
	done
	same "$(subjects)" first
	syncs_alike
}
