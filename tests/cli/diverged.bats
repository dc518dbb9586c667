#!/usr/bin/env bats
# Commits that the host's branch cannot simply follow, and --import.
# shellcheck disable=SC2016
load common
load git

@test "if the host committed too, the commits land on a branch, the merge works, and a later sync brings the rest" {
	inside "$(commit a sandbox); $(commit c more); echo loose >d; sed -i 1s/1/one/ a"
	host_commit b host
	run -1 aw --sync-out
	contains "$output" 'git merge agentwrap/default'
	same "$(subjects)" 'host first'
	same "$(subjects agentwrap/default)" 'more sandbox first'
	status_is '?? d'

	merge_as_told
	pending_is 'M a'
	aw --sync-out
	in_sync
	status_is ' M a' '?? d'
	same "$(sed -n '1p;$p' a)" $'one\nsandbox'
	same "$(inside "$GIT_VIEW")" "$(git_view)"
}

@test "a merge that the user resolved by hand is not overwritten later" {
	inside "$(commit a sandbox)"
	host_commit a host
	run -1 aw --sync-out --force
	run -1 git merge agentwrap/default
	echo resolved >a && git commit -qam merged
	in_sync
	same "$(inside 'cat a; git status --short')" resolved
}

@test "commits that the host took by a rebase are no longer pending" {
	inside "$(commit a sandbox)"
	host_commit b host
	run -1 aw --sync-out
	git cherry-pick agentwrap/default
	in_sync
}

@test "the import branch moves forward, and gets a number where it cannot" {
	inside "$(commit a one)"
	host_commit b host
	run -1 aw --sync-out
	inside "$(commit a two)"
	run -1 aw --sync-out
	inside 'git commit -q --amend -m other'
	run -1 aw --sync-out
	contains "$output" 'git merge agentwrap/default-2'
	same "$(subjects agentwrap/default)" 'two one first'
	same "$(subjects agentwrap/default-2)" 'other one first'
}

@test "rewritten history never replaces the host's, even by force" {
	host_commit b second
	inside 'echo edit >>b; git commit -qa --amend -m rewritten'
	run -1 aw --sync-out --force --sync-risky
	contains "$output" 'rewrote its history'
	contains "$output" 'git reset --keep agentwrap/default'
	same "$(subjects)" 'second first'
	status_is
	git reset -q --keep agentwrap/default
	in_sync
}

@test "a branch that the sandbox moved back stays where the host has it" {
	host_commit b second
	inside 'git reset -q --hard HEAD~'
	run aw --sync-out
	contains "$output" 'moved back'
	same "$(subjects)" 'second first'
}

@test "a commit that the host dropped is not brought back unasked" {
	host_commit b dropped
	inside "$(commit a sandbox)"
	git reset -q --hard HEAD~
	run -1 aw --sync-out
	same "$(subjects)" first
}

@test "the merge line works for an unrelated history too" {
	inside 'git checkout -q --orphan new; git commit -qm root; git branch -M main'
	run -1 aw --sync-out
	merge_as_told
	contains "$(subjects)" root
}

@test "a host commit during the run is never taken back by the sandbox's next one" {
	start_run
	during 'touch a; git status'
	host_commit b host
	eventually during 'git log -1 --format=%s | grep host'
	during "$(commit a sandbox)"
	finish_run
	run aw --sync-out
	same "$(git show HEAD:b)" $'b\nhost'
	same "$(cat b)" $'b\nhost'
	contains "$(subjects --all)" sandbox
}

@test "if the host switched branch, the branch moves and the host's checkout stays" {
	inside "$(commit a sandbox)"
	git checkout -qb elsewhere
	host_commit b host
	run -1 aw --sync-out
	same "$(git branch --show-current)" elsewhere
	same "$(subjects main)" 'sandbox first'
	status_is
	merge_as_told
	in_sync
}

@test "a branch that another work tree has checked out is not moved under it" {
	git worktree add -q "$HOME/other" -b other
	inside 'git update-ref refs/heads/other "$(git commit-tree -p HEAD -m sandbox HEAD:)"'
	run -1 aw --sync-out
	same "$(subjects other)" first
	same "$(subjects agentwrap/default)" 'sandbox first'
}

@test "a host edit to a committed file is merged, and stays uncommitted" {
	inside "$(commit a sandbox)"
	sed -i 1s/1/one/ a
	aw --sync-out
	same "$(subjects)" 'sandbox first'
	same "$(git diff -U0 | tail -n 2)" $'-1\n+one'
}

@test "the base of a file that both sides edited during a run comes from git" {
	for n in $(seq 300); do seq 9 >"file$n"; done
	touch -d yesterday a && git add . && git commit -qm more
	start_watched
	during 'echo sandbox >>a'
	eventually has_base a
	sed -i 1s/1/one/ a
	finish_run
	aw --sync-out
	same "$(sed -n '1p;$p' a)" $'one\nsandbox'
}

conflicting_branch() {
	git checkout -qb side && host_commit a side && git checkout -q main && host_commit a main
}

@test "an unfinished merge or rebase in the sandbox waits until it is finished" {
	conflicting_branch
	for operation in merge rebase; do
		inside "! git $operation side"
		run -1 aw --sync-out
		contains "$output" "a $operation is unfinished in the sandbox"
		status_is
		inside "git $operation --abort"
		in_sync
	done
	inside '! git merge side'
	inside 'echo both >a; git commit -qam merged'
	syncs_alike
}

@test "the host's unfinished merge is left alone" {
	conflicting_branch
	inside "$(commit b sandbox)"
	run -1 git merge side
	before=$(git status)
	run -1 aw --sync-out
	contains "$output" 'the host is in the middle of a merge'
	same "$(git status)" "$before"
	same "$(subjects -1 agentwrap/default)" sandbox
}

@test "the host's unfinished rebase is left alone" {
	conflicting_branch
	inside "$(commit b sandbox)"
	run -1 git rebase side
	before=$(git status)
	run -1 aw --sync-out
	same "$(git status)" "$before"
	same "$(subjects -1 main)" main
	echo both >a && git add a && GIT_EDITOR=true git rebase --continue
}

@test "the sandbox can finish the host's merge" {
	conflicting_branch
	run -1 git merge side
	inside 'echo both >a; git commit -qam merged'
	syncs_alike
	[ ! -e .git/MERGE_HEAD ]
}

@test "the sandbox can finish the host's rebase" {
	conflicting_branch
	run -1 git rebase side
	inside 'echo both >a; git add a; GIT_EDITOR=true git rebase --continue'
	run aw --sync-out
	contains "$(git show agentwrap/default:a)" both
	same "$(subjects -2 main)" 'main first'
}

@test "--import puts the commits on a branch, and leaves the files" {
	inside "$(commit a sandbox); echo loose >c"
	run -0 aw --import --dry-run
	same "$(git branch --list 'agentwrap/*')" ''
	run -0 aw --import
	same "$(subjects)" first
	status_is
	merge_as_told
	same "$(subjects)" 'sandbox first'
	pending_is 'A c'
}

@test "--import=ff-only moves the branch, and uncommitted changes stay pending" {
	inside "$(commit a sandbox); echo loose >>a; echo loose >c"
	aw --import=ff-only
	same "$(subjects)" 'sandbox first'
	status_is
	pending_is 'M a' 'A c'
	syncs_alike
}

@test "--import=ff-only refuses a branch that has moved, or a file that the host is editing" {
	inside "$(commit a sandbox)"
	echo mine >>a
	run -1 aw --import=ff-only
	contains "$output" 'cannot fast-forward main'
	same "$(tail -n 1 a)" mine
	git commit -qam host
	run -1 aw --import=ff-only
	same "$(subjects --all)" 'host first'
}

@test "--import says when there is nothing to import" {
	inside 'echo loose >c'
	run -0 aw --import
	contains "$output" 'no commits to import'
}

sign_everything() {
	needs ssh-keygen
	getent passwd "$(id -u)" >/dev/null || skip 'ssh-keygen needs a user name'
	ssh-keygen -q -t ed25519 -N '' -f "$HOME/key"
	echo "test@example.org $(cat "$HOME/key.pub")" >"$HOME/signers"
	git config --global gpg.format ssh
	git config --global gpg.ssh.allowedSignersFile "$HOME/signers"
	git config --global user.signingKey "$HOME/key"
	git config --global commit.gpgSign true
	git config --global tag.gpgSign true
}

@test "where the host signs everything, committing works inside, and --sign-imports signs" {
	sign_everything
	inside "$(commit a one); git tag -m note v1; git checkout -qb side HEAD~; $(commit b side); git checkout -q main
		git merge -qm merge side; git branch -qd side; git commit -q --allow-empty --author 'Other <o@example.org>' -m two"
	seen=$(inside 'git log --format="%an %ad %T %s"')
	run -0 aw --import --sign-imports
	same "$(git log --format='%G?' main..agentwrap/default | paste -sd '')" GGGG
	same "$(git log --format='%an %ad %T %s' agentwrap/default)" "$seen"
	merge_as_told
	aw --sync-out
	in_sync
}

@test "--sign-imports without a key changes nothing, and --no-sign-imports overrides the config" {
	sign_everything
	rm "$HOME/key"
	inside "$(commit a one)"
	printf '[sync]\nsign-imports = yes\n' >>"$STATE/config"
	run -125 aw --sync-out
	contains "$output" --no-sign-imports
	same "$(subjects --all)" first
	aw --sync-out --no-sign-imports
	same "$(subjects)" 'one first'
}

@test "a commit from a file that the host has committed to since does not take that back" {
	inside 'sed -i 1s/1/one/ a'
	host_commit a host
	inside 'git commit -qam sandbox'
	run -1 aw --import=ff-only
	run -1 aw --sync-out
	contains "$output" "without the host's latest change to a"
	merge_as_told
	same "$(git show HEAD:a | sed -n '1p;$p')" $'one\nhost'
	status_is
	in_sync
}

@test "such a commit keeps its committer, whoever the environment names" {
	inside 'sed -i 1s/1/one/ a'
	host_commit a host
	inside 'GIT_COMMITTER_NAME=Agent git commit -qam sandbox'
	GIT_COMMITTER_NAME=User run -1 aw --sync-out
	same "$(git log -1 --format=%cn agentwrap/default)" Agent
}

@test "such a commit keeps its words, whichever encodings the host's git is set to" {
	git config i18n.logOutputEncoding KOI8-R
	inside 'sed -i 1s/1/one/ a'
	host_commit a host
	inside 'GIT_AUTHOR_NAME=Иван git commit -qam привет'
	same "$(aw --check-diff --json | jq -r '.projects[0].commits[].subject')" привет
	run -1 aw --sync-out
	same "$(git log -1 --encoding=UTF-8 --format='%an %s' agentwrap/default)" 'Иван привет'
}

@test "nor does a commit from an index that is older than the host's commit" {
	start_run
	during 'echo sandbox >>a; git add a'
	git rm -q b && host_commit c host && echo loose >>c
	eventually during 'git log -1 --format=%s | grep host'
	during 'git commit -qm sandbox'
	finish_run
	host_commit d later
	run -1 aw --sync-out
	merge_as_told
	same "$(git ls-files | paste -sd ' '; git show HEAD:c; tail -n 1 a)" $'a c d\nhost\nsandbox'
	status_is ' M c'
	in_sync
}

@test "a revert that the sandbox meant comes over" {
	host_commit b second
	start_run
	host_commit c host
	eventually during 'git log -1 --format=%s | grep host && grep host c'
	during 'git revert --no-edit HEAD~'
	finish_run
	aw --sync-out
	same "$(cat b)" b
	status_is
}

@test "the merge line works when the sandbox committed the host's uncommitted work" {
	echo mine | tee -a a >'new file'
	inside 'echo more >>a; git add -A; git commit -qm sandbox'
	git commit -q --allow-empty -m host
	run -1 aw --sync-out
	merge_as_told
	same "$(tail -n 2 a; cat 'new file')" $'mine\nmore\nmine'
	status_is
}

@test "the merge line names the branch that the commits belong on" {
	git branch side
	inside "git checkout -q side; $(commit a sandbox); git checkout -q main"
	git checkout -q side && host_commit b host && git checkout -q main
	run -1 aw --sync-out
	merge_as_told
	same "$(subjects main)" first
	contains "$(subjects side)" sandbox
	in_sync
}

@test "the host's staged edit never turns into a staged revert of the sandbox's commit" {
	inside "$(commit a sandbox)"
	sed -i 1s/1/one/ a && git add a
	run -1 aw --sync-out
	contains "$output" 'the host has staged'
	status_is 'M  a'
}

@test "commits that the host squashed are no longer pending" {
	inside "$(commit a one); $(commit a two)"
	aw --import
	git merge -q --squash agentwrap/default && git commit -qm squashed
	in_sync
}

@test "when the host has moved the branch too, its commit does not look like an edit inside" {
	inside "$(commit a sandbox)"
	host_commit b host
	same "$(inside 'git status --short; cat b')" b
	contains "$(aw -- true 2>&1)" --update
}

@test "a branch named agentwrap leaves room for an import" {
	git branch agentwrap
	inside "$(commit a sandbox)"
	run -0 aw --import
	merge_as_told
	same "$(subjects)" 'sandbox first'
}

@test "the sandbox can abort the host's rebase" {
	conflicting_branch
	run -1 git rebase side
	inside 'git rebase --abort'
	syncs_alike
	lacks "$(git status)" rebas
}

@test "a conflict from git stash pop waits too" {
	inside "echo stashed >>a; git stash -q; $(commit a sandbox); ! git stash pop"
	run -1 aw --sync-out
	contains "$output" unfinished
	status_is
}

@test "--sign-imports leaves commits that the host has as they are" {
	sign_everything
	git checkout -qb side && git commit -q --no-gpg-sign --allow-empty -m published && git checkout -q main
	inside "git merge -q side; $(commit a sandbox)"
	aw --import --sign-imports
	same "$(git rev-parse agentwrap/default~)" "$(git rev-parse side)"
}

@test "while the host is taking the commits in, a sync says to finish that, and prints no command" {
	inside "$(commit a sandbox)"
	host_commit a host
	run -1 aw --sync-out
	for operation in merge cherry-pick rebase 'merge --squash'; do
		# shellcheck disable=SC2086
		run -1 git $operation agentwrap/default
		[ "$operation" = 'merge --squash' ] || { echo both >a && git add a; }
		run -1 aw --sync-out
		contains "$output" 'finish or abort that'
		lacks "$output" 'to take the commits in'
		[ "$operation" = 'merge --squash' ] || git "$operation" --abort
	done
}

@test "what the user rejected in the merge does not come back staged" {
	inside "$(commit a sandbox); $(commit new more)"
	host_commit a host
	run -1 aw --sync-out
	run -1 git merge agentwrap/default
	git checkout -q --ours a && git rm -qf new && git commit -qa --no-edit
	in_sync
	aw --sync-out
	status_is
	same "$(inside 'git status --short')" ''
}

@test "what the sandbox staged on top of a merged commit arrives staged" {
	inside "$(commit a sandbox); echo staged >>a; git add a; echo loose >>a"
	host_commit b host
	run -1 aw --sync-out
	merge_as_told
	aw --sync-out
	status_is 'MM a'
	same "$(git show :a | tail -n 1)" staged
}

@test "the merge line leaves the host's uncommitted edits in the work tree" {
	inside "$(commit a sandbox); $(commit same x); $(commit b twin); sed -i 5s/5/five/ a"
	host_commit c host
	sed -i 1s/1/one/ a && echo x >same && echo twin >>b && echo mine >other
	run -1 aw --sync-out
	merge_as_told
	aw --sync-out
	same "$(sed -n '1p;5p;$p' a)" $'one\nfive\nsandbox'
	status_is ' M a' '?? other'
	same "$(git stash list)" ''
	in_sync
}

@test "they come back after a merge that stopped at a conflict" {
	inside "$(commit a sandbox); $(commit b sandbox)"
	host_commit b host
	sed -i 1s/1/one/ a
	run -1 aw --sync-out
	merge_as_told || echo both >b
	git commit -qa --no-edit
	same "$(git diff -U0 | tail -n 2)" $'-1\n+one'
}

@test "the merge line keeps an untracked or ignored file that the commits add too" {
	inside "$(commit untracked sandbox); $(commit ignored sandbox)"
	host_commit b host
	echo ignored >>.git/info/exclude
	echo mine | tee untracked >ignored
	run -1 aw --sync-out
	merge_as_told
	same "$(cat untracked ignored | grep -c -e mine -e sandbox)" 4
}

@test "the merge line stashes no file that the commits leave alone, however many they touch" {
	touch file{1..30}
	inside 'for file in file*; do echo sandbox >"$file"; done; git add .; git commit -qm sandbox'
	host_commit b host
	echo mine | tee -a a >other
	run -1 aw --sync-out
	merge_as_told
	status_is ' M a' '?? other'
}

@test "a commit whose file is a conflict with an uncommitted edit goes to the import branch" {
	inside "sed -i 1s/1/one/ a; $(commit a sandbox); $(commit b more)"
	sed -i 1s/1/mine/ a
	run -1 aw --sync-out
	same "$(subjects)" first
	same "$(subjects agentwrap/default)" 'more sandbox first'
	status_is ' M a'
	merge_as_told
	same "$(grep -x -e one -e mine -e sandbox a)" $'one\nmine\nsandbox'
	in_sync
}

@test "--force takes such a commit with its file" {
	inside "$(commit a sandbox)"
	echo mine >>a
	run -1 aw --sync-out
	aw --sync-out --force
	same "$(subjects)" 'sandbox first'
	status_is
	in_sync
}

@test "after a cherry-pick with a resolved conflict, a sync gives the way out" {
	inside "$(commit a sandbox); sed -i 1s/1/one/ a"
	host_commit a host
	run -1 aw --sync-out
	lacks "$output" '-s ours'
	run -1 git cherry-pick agentwrap/default
	sed -i '/^[<=>]/d' a && git commit -qa --no-edit
	run -1 aw --sync-out
	contains "$output" 'git merge -s ours agentwrap/default'
	git merge -q -s ours --no-edit agentwrap/default
	aw --sync-out
	same "$(git diff -U0 HEAD | tail -n 2)" $'-1\n+one'
	in_sync
}

@test "a rebase onto the import branch does not count as its merge until it is finished" {
	inside "$(commit a sandbox); $(commit b more); echo loose >>b"
	host_commit a host
	run -1 aw --sync-out
	run -1 git rebase agentwrap/default
	run -1 aw --sync-out
	lacks "$output" --force
	git rebase --abort
	contains "$(aw --check-diff)" 'branch main: 2 commits'
	same "$(inside 'cat b')" $'b\nmore\nloose'
}

@test "nothing is applied to a work tree while the host could abort an operation there" {
	conflicting_branch
	for edit in 'echo loose >>b' 'echo staged >>b; git add b'; do
		inside "$edit"
		for operation in merge rebase cherry-pick; do
			run -1 git "$operation" side
			before=$(git status --short)
			run -1 aw --sync-out
			contains "$output" "M b (waiting: the host is in the middle of a $operation"
			same "$(git status --short)" "$before"
			git "$operation" --abort
		done
	done
	aw --sync-out
	status_is 'M  b'
	same "$(cat b)" $'b\nloose\nstaged'
}

@test "an operation in a nested repository holds back only its files, and --force applies them" {
	make_repository nested
	(cd nested && conflicting_branch && ! git merge side)
	inside 'echo loose | tee -a b >>nested/b'
	run -1 aw --sync-out
	same "$(cat b nested/b)" $'b\nloose\nb'
	aw --sync-out --force
	in_sync
}

@test "an unfinished rebase of the import branch does not count as its merge" {
	inside "$(commit a sandbox); $(commit b more); sed -i 1s/1/one/ a"
	host_commit a host
	run -1 aw --sync-out
	run -1 git rebase main agentwrap/default
	run -1 aw --sync-out
	git rebase --abort && git checkout -q main
	contains "$(aw --check-diff)" 'branch main: 2 commits'
	same "$(inside 'git status --short; head -n 1 a')" $' M a\none'
}

@test "a rejected commit does not come back with an edit that was staged on top of it" {
	inside "$(commit a rejected); sed -i 1s/1/one/ a; git add a"
	host_commit b host
	run -1 aw --sync-out
	git merge -q -s ours --no-edit agentwrap/default
	aw --sync-out
	status_is ' M a'
	same "$(sed -n '1p;$p' a)" $'one\n9'
	in_sync
}

@test "while the host has staged changes, a sync says to commit or unstage them, and prints no command" {
	inside "$(commit a sandbox)"
	host_commit b host
	for stage in 'sed -i 1s/1/one/ a; git add a; sed -i 1s/one/two/ a' 'echo mine >>b; git add b' \
		'touch new; git add -N new' 'git merge --squash agentwrap/default'; do
		bash -ec "$stage"
		run -1 aw --sync-out
		contains "$output" 'commit or unstage them'
		lacks "$output" 'to take the commits in'
		git reset -q --hard
	done
	run -1 aw --sync-out
	merge_as_told
	contains "$(subjects)" sandbox
}

@test "a stash that holds the only copy of an edit is not called a backup" {
	sed -i 1s/1/mine/ a
	inside "git checkout a; $(commit a sandbox)"
	host_commit b host
	run -1 aw --sync-out
	lacks "$output" backup
	contains "$output" 'the only copy'
	merge_as_told
	contains "$(git stash show -p)" +mine
}

# Expects no command until the ignored file is out of the way.
must_move_aside() {
	echo '*.log' >>.git/info/exclude
	echo mine >"$1"
	run -1 aw --sync-out
	contains "$output" "move these aside, and then try again: $1"
	lacks "$output" 'to take the commits in'
	lacks "$output" 'reset --keep'
	mv "$1" "$HOME/aside"
	run -1 aw --sync-out
	merge_as_told
}

@test "no merge line deletes an ignored file in a directory that becomes a file" {
	host_commit dir/file first
	inside "git rm -qr dir; $(commit dir sandbox)"
	host_commit b host
	must_move_aside dir/my.log
	same "$(cat dir)" sandbox
}

@test "no merge line deletes an ignored file whose name becomes a directory's" {
	inside "$(commit my.log/file sandbox)"
	host_commit b host
	must_move_aside my.log
}

@test "no merge line overwrites an ignored file by switching branch" {
	git checkout -qb side && git checkout -q main
	inside "git checkout -q side; $(commit a sandbox); git checkout -q main"
	git checkout -q side && host_commit my.log host && git checkout -q main
	echo my.log >>.git/info/exclude
	echo mine >my.log
	run -1 aw --sync-out
	contains "$output" 'move these aside, and then merge agentwrap/default into side: my.log'
	lacks "$output" 'to take the commits in'
}

@test "commits on a branch of their own are taken in by a switch, which leaves the host's branch alone" {
	inside "git checkout -qb feat; sed -i 1s/1/one/ a; $(commit a sandbox); $(commit b more); echo loose >>b"
	sed -i 1s/1/mine/ a
	run -1 aw --sync-out
	run merge_as_told
	same "$(git branch --show-current; subjects main)" $'feat\nfirst'
	same "$(grep -x -e one -e mine -e sandbox a)" $'one\nmine\nsandbox'
	git reset -q
	aw --sync-out
	same "$(cat b)" $'b\nmore\nloose'
	in_sync
}

@test "no merge line overwrites an ignored file to which a renamed directory leads" {
	host_commit old/file first
	inside "$(commit old/my.log sandbox)"
	git mv old new && git commit -qm renamed
	git config merge.directoryRenames true
	must_move_aside new/my.log
	same "$(cat new/my.log)" sandbox
}

@test "the sandbox keeps what the host has only by a merge that is then aborted" {
	host_commit gone first
	inside "$(commit a sandbox); $(commit b more); $(commit dir/new more); git rm -q gone; git commit -qm less"
	host_commit a host
	run -1 aw --sync-out
	run -1 git merge agentwrap/default
	run -1 aw --sync-out
	git merge --abort
	same "$(inside 'git status --short; cat b dir/new')" $'b\nmore\nmore'
	run -1 git merge agentwrap/default
	run -1 aw --sync-out
	echo both >a && git commit -qa --no-edit
	in_sync
}
