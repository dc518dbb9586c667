#!/usr/bin/env bats
# Whose a ref is, the sandbox's or a copy of the host's, and commits that no ref leads to.
# shellcheck disable=SC2016
load common
load git

refs() { git for-each-ref --format='%(refname:short)' | paste -sd ' '; }
refs_inside() { inside 'git for-each-ref --format="%(refname:short)"' | paste -sd ' '; }

make_refs() {
	git branch old && git branch deep/er && git tag -m note v1 && git notes add -m note
	git update-ref refs/remotes/origin/old HEAD
	echo edit >>b && git stash -q
}

delete_refs() {
	git branch -qD old deep/er && git tag -d v1 && git stash drop -q
	git update-ref -d refs/notes/commits && git update-ref -d refs/remotes/origin/old
}

# Once the watch has recorded what the host has.
start_recorded() { start_run && eventually test -d "$(sandbox_dir)/ref-bases"; }

@test "refs that the host deletes between runs stay deleted, whether they were loose or packed" {
	for pack in true 'git pack-refs --all'; do
		make_refs && $pack
		inside "$(commit a sandbox); git branch mine; echo s >>b; git stash push -qm mine; git gc -q"
		delete_refs
		review_is 'branch main: 1 commit' '  ID sandbox' 'branch mine: new, 1 commit' '  ID sandbox' 'stash: new' \
			'  ID On main: mine' 'C b (only in stash ID)' 'M a'
		same "$(refs_inside)" 'main mine stash'
		syncs_alike
		same "$(refs; git stash list --format=%s)" $'main mine stash\nOn main: mine'
		git stash clear && git branch -qD mine
	done
}

@test "refs that the host deletes during the run stay deleted, also those that it made during it" {
	make_refs
	start_recorded
	git branch brief
	eventually during 'git rev-parse -q --verify brief'
	during "git branch idle; $(commit a sandbox); echo s >>b; git stash push -qm mine; git gc -q"
	delete_refs && git branch -qD brief
	lacks "$(aw --check-diff)" old
	finish_run
	syncs_alike
	same "$(refs; git stash list --format=%s)" $'idle main stash\nOn main: mine'
}

@test "and after a run that was killed" {
	make_refs
	start_recorded
	during 'git branch mine; git gc -q'
	kill -9 "$RUN_PID" && { finish_run || true; }
	delete_refs && git reflog expire --expire=now --all && git gc -q --prune=now
	eventually aw --sync-out
	same "$(refs)" 'main mine'
}

@test "and in a submodule" {
	make_repository "$HOME/library"
	git -c protocol.file.allow=always submodule -q add "$HOME/library" lib && git commit -qm second
	git -C lib branch old
	start_recorded
	eventually grep -rq refs/heads/old "$(sandbox_dir)/ref-bases"
	during 'cd lib; git branch mine; git gc -q'
	git -C lib branch -qD old
	finish_run
	aw --sync-out
	same "$(cd lib && refs)" 'main mine origin/HEAD origin/main'
}

@test "a ref that the host moves back stays there" {
	git checkout -qb side && host_commit c dropped && git update-ref refs/remotes/origin/side HEAD && git checkout -q main
	start_recorded
	during "$(commit a sandbox); git gc -q"
	git branch -f side main && git update-ref refs/remotes/origin/side main && git pack-refs --all
	finish_run
	syncs_alike
	same "$(subjects side origin/side)" first
}

@test "a branch that the sandbox packed survives the host's next commit on it" {
	git gc -q
	start_recorded
	during "$(commit a sandbox); git gc -q"
	host_commit b host
	finish_run
	run -1 aw --sync-out
	contains "$output" 'the host has moved it too'
	same "$(subjects agentwrap/default)" 'sandbox first'
}

@test "a branch that the sandbox deleted stays so inside, while the host's others show" {
	git branch gone && git branch old && git pack-refs --all
	inside 'git branch -qD gone'
	git branch -qD old && git branch new && git pack-refs --all
	same "$(refs_inside)" 'main new'
	review_is 'branch gone: deleted (not carried over: it was deleted in the sandbox)'
}

@test "commits on a branch that the host deleted go to the import branch" {
	git branch side
	inside "git checkout -q side; $(commit a sandbox); git checkout -q main"
	git branch -qD side
	inside true
	run -1 aw --sync-out
	contains "$output" 'the host has deleted it'
	same "$(refs; subjects agentwrap/default)" $'agentwrap/default main\nsandbox first'
	git branch -qD agentwrap/default
	in_sync
}

@test "the host's checkout does not follow the sandbox onto a branch that it has deleted" {
	git branch side
	inside 'git checkout -q side'
	git branch -qD side
	aw --sync-out
	status_is
	same "$(refs; subjects)" $'main\nfirst'
}

@test "the sandbox can make a ref anew that the host once had" {
	git branch again
	start_recorded
	finish_run
	git branch -qD again
	inside 'git branch again; git pack-refs --all'
	aw --sync-out
	same "$(refs)" 'again main'
}

@test "an import branch that the host deletes does not come back through another sandbox" {
	aw --name one -- sh -ec "$(commit a one)"
	aw --name one --import
	aw --name two -- sh -ec 'git tag two; git gc -q'
	git branch -qD agentwrap/one
	aw --name two --sync-out
	same "$(refs)" 'main two'
}

@test "what a sync carried over in part stays deleted, and --undo makes it pending again" {
	inside "git checkout -q --detach; $(commit .envrc planted); git tag held; git checkout -qb topic main
		$(commit a sandbox); echo s >>b; git stash -q; git gc -q"
	pending=$(aw --check-diff)
	run -1 aw --sync-out
	aw --undo
	same "$(aw --check-diff)" "$pending"
	run -1 aw --sync-out
	git checkout -q main && git branch -qD topic && git stash clear
	run -1 aw --sync-out
	same "$(refs)" main
}

@test "a ref that is refused is kept under another name" {
	git tag v1 && git notes add -m base
	inside "git checkout -q --detach; $(commit a tagged); git tag -f -m words v1; git checkout -q main
		git notes append -m sandbox"
	git notes append -m host
	run -1 aw --sync-out
	kept() { sed -n "s|^agentwrap: $1 is left.* kept as ||p" <<<"$output"; }
	same "$(subjects "$(kept v1)"; subjects v1)" $'tagged first\nfirst'
	git notes merge -q -s union "$(kept notes/commits)"
	same "$(git notes show | grep -c 'host\|sandbox')" 2
	in_sync
}

@test "commits that were left behind on a detached HEAD are pending" {
	inside "git checkout -q --detach; $(commit c one); git checkout -q main; git checkout -q -
		$(commit c two); git checkout -q main"
	host_commit b host
	inside true
	run -1 aw --remove
	for _ in 1 2; do
		run -1 aw --sync-out
		same "$(refs; subjects agentwrap/default)" $'agentwrap/default main\ntwo one first'
		in_sync
		aw --undo
	done
}

@test "but not those that were picked, or given a branch" {
	inside "git checkout -q --detach; $(commit c picked); git checkout -q main; $(commit a own); git cherry-pick @{-1}
		git checkout -q --detach; $(commit d named); git checkout -qb topic; git commit -q --amend -m amended"
	syncs_alike
}

@test "so are those of a work tree that ended with the run" {
	inside "git worktree add -q --detach /dev/shm/tree; cd /dev/shm/tree; $(commit a sandbox)"
	run -1 aw --sync-out
	same "$(subjects agentwrap/default)" 'sandbox first'
	in_sync
}

@test "a commit that a reset dropped outlasts the host's commits, a sync and the sandbox" {
	found() { echo 'git show "$(git log -g --format=%H --grep precious -1 HEAD):c"'; }
	inside "$(commit c precious); git reset -q --hard HEAD~"
	host_commit b second
	same "$(inside "$(found); git log -g -1 --format=%s HEAD")" $'precious\nsecond'
	inside "git checkout -qb topic; $(commit a third)"
	syncs_alike
	aw --remove
	git gc -q --prune=now
	same "$(bash -c "$(found)"; subjects -1 'HEAD@{1}')" $'precious\nsecond'
}

@test "a remote-tracking branch that cannot be carried over is named, and lasts inside" {
	make_repository "$HOME/origin" && (cd "$HOME/origin" && host_commit c one && host_commit .envrc two)
	fetch() { aw --mount-ro "$HOME/origin" -- git fetch -q "$@" "file://$HOME/origin" main:refs/remotes/origin/main; }
	fetch --depth 1
	same "$(inside 'git log --format=%s origin/main')" two
	run -0 aw --sync-out
	contains "$output" '1 remote-tracking branch in'
	aw --sync-in
	fetch
	run -1 aw --sync-out
	contains "$output" 'origin/main stays pending until --sync-risky'
}

@test "in a partial clone, commits on top of what the sandbox pulled come over" {
	mv "$PROJECT" "$HOME/origin" && cd "$HOME/origin" && git config uploadpack.allowFilter true
	git clone -q --filter=blob:none "file://$HOME/origin" "$PROJECT"
	host_commit c one && host_commit c two && cd "$PROJECT"
	aw --mount-ro "$HOME/origin" -- sh -ec "git pull -q; $(commit a sandbox)"
	syncs_alike
	git gc -q
	same "$(subjects; git show HEAD~2:c)" $'sandbox two one first\none'
}

@test "more than 10,000 refs come over, and go back" {
	inside 'id=$(git rev-parse HEAD)
		for kind in heads/b tags/t; do seq -f "$id refs/$kind%g" 6000; done >.git/packed-refs'
	aw --quiet --sync-out
	same "$(git for-each-ref | wc -l)" 12001
	aw --quiet --undo
	same "$(refs)" main
}

@test "a commit that the sandbox only visited, or that the host left behind, is not its work" {
	git checkout -q --detach && host_commit c old && git checkout -q main && host_commit b second
	inside "git checkout -q \$(git commit-tree -m fetched HEAD:); git checkout -q main; $(commit a sandbox)"
	git reflog expire --expire-unreachable=now HEAD
	syncs_alike
	lacks "$(git log -g --format=%s HEAD)" old
}

@test "a branch that the sandbox makes anew after the host deleted it is the sandbox's" {
	git branch again
	start_recorded
	git branch -qD again
	eventually grep -rq 'again \^' "$(sandbox_dir)/ref-bases"
	eventually during 'git branch again'
	during 'git gc -q'
	finish_run
	aw --sync-out
	same "$(refs)" 'again main'
}

@test "after git gc on both sides, the next run has the host's branches" {
	git branch old
	start_recorded
	during 'git gc -q'
	git branch -qD old && git branch fresh && git gc -q
	finish_run
	same "$(refs_inside)" 'fresh main'
	in_sync
}

clone_anew() { cd ~ && rm -rf "$PROJECT" && git clone -q ~/origin.git "$PROJECT" && cd "$PROJECT" || return; }

@test "commits outlast the unpushed ones under them, after a new clone" {
	git clone -q --bare . ~/origin.git && clone_anew
	host_commit b unpushed
	inside "$(commit a sandbox); git switch -qc side; $(commit c side); git switch -q main"
	clone_anew
	same "$(inside 'git log --format=%s' | xargs)" 'sandbox unpushed first'
	run -1 aw --sync-out
	merge_as_told
	same "$(subjects main; subjects side; tail -n 1 b)" $'sandbox unpushed first\nside sandbox unpushed first\nunpushed'
	status_is
	git fsck --no-dangling
}

@test "and after a reset and a prune" {
	host_commit b dropped
	inside "$(commit a sandbox)"
	git reset -q --hard HEAD~ && git reflog expire --expire=now --all && git gc -q --prune=now
	run -1 aw --sync-out
	same "$(subjects main; subjects agentwrap/default)" $'first\nsandbox dropped first'
	git fsck --no-dangling
}

@test "if those went during the run, the files arrive, and the commits once the host has them again" {
	git clone -q --bare . ~/origin.git
	host_commit b unpushed
	git clone -q . ~/backup
	start_run
	during "$(commit a sandbox)"
	git reset -q --hard HEAD~ && git reflog expire --expire=now --all && git gc -q --prune=now
	finish_run
	run -1 aw --sync-out
	contains "$output" "rest on $(git -C ~/backup rev-parse HEAD), which the host's repository no longer has"
	same "$(tail -n 1 a)" sandbox
	git fetch -q ~/backup main:found
	run aw --sync-out
	contains "$(subjects --all)" sandbox
}
