#!/usr/bin/env bats
# Linked work trees that the sandbox keeps beside the project.
# shellcheck disable=SC2016
load common
load git

SIDE_VIEW='cd ../side; git status --short --branch; git log --format=%s; git diff --cached; git diff; git fsck --no-dangling'

# work_beside OPTION...: a commit, a staged file, one from git add -N, an edit, and one more in the project.
work_beside() {
	inside "git worktree add -q ../side $*; echo project >>b; cd ../side; $(commit a beside)
		echo staged >c; git add c; echo loose >>c; echo new >d; git add -N d"
	SEEN=$(inside "$SIDE_VIEW")
	contains "$SEEN" $'AM c\n A d\nbeside\nfirst'
}

is_intact() { same "$(inside "$SIDE_VIEW")" "$SEEN"; }
host_cleans_up() { git worktree prune && git gc -q && inside true && git reflog expire --expire=now --all && git gc -q --prune=now; }

@test "a work tree beside the project outlasts a sync, which brings its branch" {
	work_beside -b side
	lacks "$(aw --check-diff)" .git
	aw --sync-out
	same "$(subjects side; tail -n 1 b)" $'beside first\nproject'
	[[ ! -e .git/worktrees && ! -e ../side ]]
	host_cleans_up
	is_intact
	inside 'cd ../side; git commit -qm more'
	aw --sync-out
	aw --undo
	aw --sync-out
	same "$(subjects side)" 'more beside first'
}

@test "so does one on a detached HEAD, whose commits stay with it" {
	work_beside --detach
	aw --sync-out
	same "$(subjects --all)" first
	host_cleans_up
	is_intact
}

@test "and one of a project that is itself a linked work tree" {
	git worktree add -q "$HOME/linked" -b topic
	PROJECT=$HOME/linked && cd "$PROJECT"
	work_beside -b side
	aw --sync-out
	host_cleans_up
	is_intact
}

@test "and one whose commits went to the import branch" {
	git branch side
	work_beside side
	git checkout -q side && host_commit c host && git checkout -q main
	run -1 aw --sync-out
	is_intact
}

@test "it stays at its commit when the host deletes or moves its branch" {
	work_beside -b side
	aw --sync-out
	SEEN=${SEEN/\#\# side/## HEAD (no branch)}
	git branch -qD side && git gc -q --prune=now
	contains "$(aw -- true 2>&1)" 'the host has moved or deleted side'
	is_intact
	inside 'cd ../side; git switch -qc side'
	aw --sync-out
	git branch -f side main
	is_intact
}

@test "--sync-in leaves it working, and discards the rest" {
	work_beside -b side
	inside "$(commit a discarded)"
	run -0 aw --sync-in
	contains "$output" '1 commit'
	same "$(inside 'git status --short; git log --format=%s')" first
	is_intact
	aw --undo
	same "$(inside 'git log -1 --format=%s')" discarded
	aw --sync-in --force
	same "$(inside 'git worktree list | wc -l; git branch')" $'1\n* main'
}

@test "its record goes with it" {
	work_beside -b side
	inside 'rm -r ../side'
	aw --sync-out
	same "$(inside 'git worktree list | wc -l')" 1
}

@test "copied out, it is a work tree of the host's" {
	for option in '-b side' --detach; do
		work_beside "$option"
		inside 'echo "[core] fsmonitor = planted" >.git/worktrees/side/config.worktree'
		aw --sync-out ../side
		same "$(bash -ec "$SIDE_VIEW")" "$SEEN"
		same "$(find .git -name config.worktree)" ''
		is_intact
		git worktree remove --force ../side
		aw --remove --force
	done
}

@test "it outlasts a work tree of the host's that has the same name" {
	work_beside -b side
	git worktree add -q "$HOME/elsewhere/side" -b other
	is_intact
	aw --sync-out
	same "$(git -C "$HOME/elsewhere/side" status --short --branch)" '## other'
	git worktree remove "$HOME/elsewhere/side"
	is_intact
}
