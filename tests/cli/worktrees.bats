#!/usr/bin/env bats
# Linked work trees that the sandbox keeps beside the project.
# shellcheck disable=SC2016
load common
load running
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

@test "one that is renamed with mv keeps its record and its index" {
	work_beside --detach
	inside 'git worktree add -q ../other; mv ../side ../gone; mv ../other ../side; mkdir ../deep; mv ../gone ../deep/side'
	aw --sync-out
	same "$(inside "git worktree prune; ${SIDE_VIEW/..\/side/../deep/side}")" "$SEEN"
	same "$(inside 'git -C ../side branch --show-current')" other
	inside 'mv ../deep/side within'
	same "$(inside 'git -C within show :c')" staged
}

@test "--sync-in --force with a pattern leaves it working" {
	work_beside -b side
	aw --sync-in --force --sync-only '*'
	is_intact
}

@test "it follows a project that is moved" {
	work_beside -b side
	mv "$PROJECT" ~/shop
	PROJECT=~/shop && cd "$PROJECT"
	is_intact
}

@test "one in an agent's directory or an overlay mount is work like any other" {
	mkdir ~/bin ~/cache
	printf '%s\n' '#!/bin/bash' 'exec bash -ec "${*: -1}"' >~/bin/codex && chmod +x ~/bin/codex
	codex() { aw --quiet --mount-overlay ~/cache -- ~/bin/codex "$1"; }
	for top in ~/.codex/worktrees/1/app ~/cache/trees/app; do
		codex "git worktree add -q --detach $top; cd $top; mkdir new; echo work >new/file; git add new; touch ../junk"
		pending_is "K ~${top#"$HOME"}/ (kept beside the project)"
		run -1 aw --remove
		contains "$output" 'work beside the project'
		aw --sync-in
		same "$(codex "cd $top; test ! -e ../junk; echo more >>b; git status --short")" $' M b\nA  new/file'
		aw --sync-out "$top"
		same "$(git -C "$top" status --short --ignored)" $' M b\nA  new/file'
		git worktree remove --force "$top"
		codex "git worktree remove --force $top"
		in_sync
	done
}

@test "one in scratch space is said to be gone, once" {
	run -0 aw -- sh -ec "git worktree add -q /dev/shm/side; cd /dev/shm/side; $(commit a beside)"
	contains "$output" 'the work tree /dev/shm/side went with /dev/shm'
	lacks "$(aw -- true 2>&1)" 'went with'
	aw --sync-out
	same "$(subjects side)" 'beside first'
}

@test "the sandbox's .git file never reaches the host, and a copy that cannot be finished is not begun" {
	inside 'git worktree add -q ../side; git init -q ~/other; echo "gitdir: $HOME/other/.git" >../side/.git
		mkdir -p .git/lfs/objects/00/00; echo x >.git/lfs/objects/00/00/$(printf %064d 0)'
	run ! aw --sync-out ../side
	contains "$output" 'was not copied'
	same "$(find ~ -maxdepth 1 -name side -o -name '.agentwrap*')" ''
	inside 'rm -r .git/lfs'
	aw --sync-out ../side
	same "$(git -C ../side rev-parse --git-common-dir)" "$PROJECT/.git"
}

@test "a copy is held for the hooks and settings that the host's own history lacks" {
	git config core.hooksPath .githooks
	host_commit .githooks/pre-push old
	host_commit .envrc old
	git switch -qc feature && host_commit .envrc feature && git switch -q main
	host_commit .envrc new
	inside 'git worktree add -q ../plain feature; echo more >>../plain/b; git worktree add -q ../side; cd ../side
		echo planted >>.envrc; git commit -qam planted; echo true >.githooks/post-index-change; chmod +x .githooks/*'
	aw --sync-out ../plain
	run -1 aw --sync-out
	run -1 aw --sync-out ../side
	same "$(grep -o 'held: [^ ]*' <<<"$output" | xargs)" \
		"held: $HOME/side/.envrc held: $HOME/side/.githooks/post-index-change held: $HOME/side/.githooks/pre-push"
	run -1 aw --sync-out ../side/.githooks
	contains "$output" core.hooksPath
	[ ! -e ../side ]
	aw --sync-out --sync-risky ../side
}

@test "one in an overlay mount outlasts a kill, also for a project that is itself a linked work tree" {
	git worktree add -q "$HOME/linked" -b topic
	PROJECT=$HOME/linked && cd "$PROJECT"
	mkdir ~/cache
	start_run --mount-overlay ~/cache
	during 'git worktree add -q --detach ~/cache/side; echo work >~/cache/side/new'
	pids=$(descendants "$RUN_PID")
	kill -KILL "$RUN_PID"
	# shellcheck disable=SC2086
	eventually ended "$RUN_PID" $pids
	run -1 aw --remove
	contains "$output" 'work beside the project'
	same "$(inside 'git -C ~/cache/side status --short')" '?? new'
}

host_commits_beside() { (cd ../side && host_commit b host); }

@test "once it is copied out, it stays at its commit when the host commits in the copy" {
	inside 'git worktree add -q ../side'
	aw --sync-out ../side
	host_commits_beside
	same "$(inside 'git -C ../side status --short --branch')" '## HEAD (no branch)'
}

@test "and during a run its commits do not take the host's back" {
	inside 'git worktree add -q ../side'
	aw --sync-out ../side
	start_watched
	host_commits_beside
	sleep 1
	same "$(during 'git -C ../side status --short')" ''
	during "cd ../side; $(commit a sandbox)"
	finish_run
	run -1 aw --sync-out
	merge_as_told
	same "$(tail -qn 1 ../side/{a,b}; subjects main)" $'sandbox\nhost\nfirst'
	pending_is 'K ~/side/ (kept beside the project)'
}

@test "nor do they in the run that made it, on a branch of the host's" {
	git branch side
	start_watched
	during 'git worktree add -q ../side side'
	git switch -q side && host_commit b host && git switch -q main
	eventually during 'git log -1 --format=%s side | grep -q host'
	during "cd ../side; git reset -q; echo sandbox >>a; git commit -qam sandbox"
	finish_run
	run -1 aw --sync-out
	merge_as_told
	same "$(git branch --show-current; tail -qn 1 a b)" $'side\nsandbox\nhost'
}

@test "it stays apart from one that the host makes at the same path" {
	for when in during after; do
		start_run
		during "git worktree add -q ../side; cd ../side; $(commit a one)"
		[ $when = during ] || finish_run
		git worktree add -q ../side && host_commits_beside
		[ $when = after ] || finish_run
		run -1 aw --sync-out
		same "$(inside "cd ../side; git status --short; $(commit a two); git log --format=%s" | xargs)" 'two one first'
		run -1 aw --sync-out
		merge_as_told
		same "$(tail -qn 1 ../side/{a,b})" $'two\nhost'
		git worktree remove ../side && git branch -qD side agentwrap/default && aw --remove --force
	done
}

@test "one from the mode write outlasts the host's prune, for as long as the sandbox keeps it" {
	aw --mode=write -- sh -ec 'git worktree add -q ../other; git worktree add -q ../side; cd ../side; echo c >c; git add c'
	git worktree prune
	aw --sync-out ../side
	same "$(git -C ../side status --short --branch)" $'## side\nA  c'
	host_commits_beside
	same "$(inside 'git -C ../side status --short --branch')" $'## HEAD (no branch)\nA  c'
	git worktree remove --force ../side
	aw --remove --force
	git worktree prune
	same "$(git worktree list | wc -l)" 1
}

@test "edits to the host's work tree in an overlay mount are named, and are work" {
	config '[mounts]' 'overlay = ~/.cache'
	git worktree add -q ~/.cache/side
	inside 'echo x >~/.cache/junk; cat ~/.cache/side/a'
	aw --dry-run --remove
	run -0 aw -- sh -c 'echo work >>~/.cache/side/a'
	lacks "$output" 'no changes'
	contains "$(aw --check-diff 2>&1)" "the edits in $HOME/.cache/side"
	refused 1 'work in an overlay mount' aw --remove
}

@test "a clone in an overlay mount is work once it has a commit of its own, and hides no work tree" {
	config '[mounts]' 'overlay = ~/.cache'
	mkdir -p ~/.cache
	inside 'git clone -q . ~/.cache/clone; git init -q ~/.cache/tool; git -C ~/.cache/tool commit -q --allow-empty -m init'
	aw --dry-run --remove
	inside "cd ~/.cache/clone; $(commit a own)"
	refused 1 'work in an overlay mount' aw --remove
	inside 'git worktree add -q --detach ~/.cache/clone/side'
	pending_is 'K ~/.cache/clone/side/ (kept beside the project)'
}

@test "once it is copied out, its commits on a detached HEAD go to the import branch" {
	inside 'git worktree add -q ../side'
	aw --sync-out ../side
	host_commits_beside
	inside "cd ../side; $(commit a later)"
	lacks "$(aw --sync-in 2>&1)" '1 commit'
	run -1 aw --check-diff --exit-code
	contains "$output" later
	run -1 aw --sync-out
	same "$(subjects agentwrap/default)" 'later first'
	pending_is 'K ~/side/ (kept beside the project)'
	same "$(inside 'git -C ../side status --short; git -C ../side log -1 --format=%s')" later
}

@test "once it is copied out, it works in the mode write, apart from the copy" {
	aw --mode=write -- git worktree add -q ../side
	aw --sync-out ../side
	host_commits_beside
	aw --mode=write -- sh -ec "cd ../side; $(commit a later); echo c >c; git add c"
	same "$(ls .git/worktrees; git -C ../side status --short; subjects side)" $'side\nhost first'
	for mode in write review; do
		same "$(quietly --mode=$mode -- sh -ec 'cd ../side; git status --short; git log --format=%s')" $'A  c\nlater\nfirst'
	done
	run -1 aw --sync-out
	same "$(subjects agentwrap/default)" 'later first'
}

@test "and after such a run is killed" {
	inside 'git worktree add -q ../side'
	aw --sync-out ../side
	records=$(ls .git/worktrees)
	start_run --mode=write
	during 'cd ../side; echo c >c; git add c'
	pids=$(descendants "$RUN_PID")
	kill -KILL "$RUN_PID"
	# shellcheck disable=SC2086
	eventually ended "$RUN_PID" $pids
	same "$(inside 'git -C ../side status --short')" 'A  c'
	same "$(ls .git/worktrees)" "$records"
}
