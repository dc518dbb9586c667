#!/usr/bin/env bats
# --hide: project files that do not exist inside, and that no sync touches.
# shellcheck disable=SC2016
load common
load running

hiding() { quietly --hide .env --hide /keys/ "$PROJECT" -- bash -euc "$1"; }
secrets() { put .env secret && put config/.env secret && put config/app && put keys/a/id secret; }
intact() { same "$(cat .env config/.env keys/a/id)" $'secret\nsecret\nsecret'; }
commit_all() { git init -q && git add . && git commit -qm first; }

@test "hidden files are not there, by any way, and are no change" {
	secrets
	put lib/keys/public
	ln -s config/.env link
	ln -s config shortcut
	chmod 500 config
	same "$(hiding 'find . | sort | xargs; cat link shortcut/.env .env keys/a/id 2>/dev/null || true')" \
		'. ./config ./config/app ./lib ./lib/keys ./lib/keys/public ./link ./shortcut'
	in_sync
	same "$(ls -A "$(sandbox_dir)/upper")" ''
	same "$(inside 'cat .env')" secret
}

@test "making, moving and deleting things in their place does not bring them to light" {
	secrets
	same "$(hiding 'echo x >.env; rm .env; echo x >t; mv t .env; mv .env t; mkdir -p keys/a; ls -A keys/a; rm -r keys
		mv config other; mkdir config; rmdir config; mv other config; rm shortcut 2>/dev/null || true
		grep -rs secret . || echo none')" none
	aw --sync-out
	intact
}

@test "a review during the run, or after a kill, shows no deletion" {
	secrets
	start_run --hide .env
	during 'touch new'
	pending_is 'A new'
	kill -KILL "$RUN_PID"
	finish_run || true
	aw --sync-out --force --sync-risky
	intact
	in_sync
}

@test "deleting or moving a directory leaves its hidden files on the host" {
	secrets
	put deep/er/.env secret
	put deep/er/file && put deep/gone/file
	hiding 'rm -r deep; mv config moved'
	aw --sync-out
	same "$(find deep config moved | sort | xargs)" 'config config/.env deep deep/er deep/er/.env moved moved/app'
	in_sync
	aw --undo
	same "$(cat deep/er/file config/app)" $'text\ntext'
	intact
}

@test "a file cannot take the place of a directory with hidden files, even by force" {
	secrets
	hiding 'rm -r config; echo file >config'
	run -1 aw --sync-out --force
	contains "$output" 'it holds hidden files'
	intact
}

@test "what the sandbox makes at a hidden path stays its own, through a sync, a discard and an undo" {
	secrets
	hiding 'echo own >.env; mkdir keys; echo own >keys/new; touch other'
	aw --sync-out --force
	intact
	[ -e other ]
	[ ! -e keys/new ]
	contains "$(aw --check-diff 2>&1)" 'has its own .env and 1 more, which no sync applies'
	run -1 aw --remove
	run -0 aw -- sh -c 'cat .env; ls -A keys config'
	contains "$output" 'goes on hiding .env /keys/'
	contains "$output" $'own\nconfig:\napp\n\nkeys:\nnew'
	contains "$(aw --sync-in 2>&1)" 'discarded 2 changes'
	same "$(inside 'cat .env')" secret
	aw --undo
	aw --sync-out --force
	intact
}

@test "a tracked file that is hidden is no deletion to git, and a warning says that history holds it" {
	secrets
	commit_all
	run -0 --separate-stderr aw --hide .env -- git status --short
	same "$output" ''
	# shellcheck disable=SC2154
	contains "$stderr" '.env is hidden, but git tracks it, so its history still holds it'
	hiding 'echo new >file; git add -A; git commit -qm second; git reset -q --hard; git stash -q; test ! -e .env'
	hiding 'test -z "$(git status --short)"; echo staged >file; git add -A'
	aw --sync-out
	intact
	same "$(git show --format= --name-status; git status --short; git ls-files -v | grep -v ^H)" $'A\tfile\nM  file'
}

@test "commits that touch a hidden path go to the import branch, with a warning that names it" {
	put .gitignore .env
	commit_all
	secrets
	hiding 'echo own >.env; git add -f .env; git commit -qm second'
	contains "$(aw --check-diff)" 'a commit touches .env, which is held: it is hidden'
	run -1 aw --import=ff-only
	run -1 aw --sync-out --sync-risky --force
	same "$(git log --format=%s)" first
	git commit -q --allow-empty -m host
	run -1 aw --sync-out
	contains "$output" 'move these aside, and then try again: .env'
	lacks "$output" 'to take the commits in'
	intact
}

@test "what is staged at a hidden path does not reach the host's index" {
	put file
	commit_all
	secrets
	hiding 'echo own | tee .env file; git add .env file'
	aw --sync-out --sync-risky
	same "$(git diff --cached --name-only)" file
}

@test "when hiding lapses the next run says so, and --enter keeps it up" {
	secrets
	inside 'touch pending'
	aw --snapshot
	hiding true
	aw --restore 1
	run -1 aw --enter -- cat .env
	aw --sync-in
	contains "$(inside true 2>&1)" 'this run does not hide .env /keys/'
	same "$(inside true 2>&1)" ''
}

@test "the git directory is hidden whole or not at all, wherever it lies" {
	secrets
	commit_all
	git worktree add -q ~/linked
	quietly --hide config --hide HEAD -- git log -1 >/dev/null
	for dir in . config ~/linked; do
		run -128 quietly --hide /.git "$dir" -- git log
		same "$(aw --check-diff "$dir")" 'In sync.'
	done
}

@test "what the host saves or adds under a hidden name during a run is hidden too" {
	secrets
	start_watched --hide .env --hide '*.d/'
	echo saved >new && mv new .env
	put ~/staged/.env && put ~/staged/x.d/a/b && put ~/staged/seen && mv ~/staged later
	eventually during 'test "$(ls -A later)" = seen'
	run ! during 'test -e .env'
	finish_run
	in_sync
	same "$(cat .env later/.env later/x.d/a/b)" $'saved\ntext\ntext'
}

@test "it works in the modes that have an overlay, and is refused in write" {
	secrets
	inside 'touch pending'
	for mode in read discard; do
		run -1 quietly --mode=$mode --hide .env -- cat .env
	done
	same "$(inside 'cat .env')" secret
	config '[run]' 'hide = .env'
	refused 2 '--hide does not go with the mode write' aw --mode=write -- true
}

@test "a pattern is refused if it takes in pending work, or is a full path" {
	secrets
	inside 'echo edited >.env'
	refused 125 'takes in .env, which has a pending change' aw --hide .env -- true
	pending_is 'M .env'
	contains "$(aw --hide .evn --hide keys -- true 2>&1 | grep matches)" '--hide .evn matches nothing'
	refused 2 'write /keys for' aw --hide "$PROJECT/keys" -- true
}

@test "--verbose names a pattern of the config that matches nothing" {
	mkdir -p "$STATE" && printf '%s\n' '[run]' 'hide = .evn' >"$STATE/config"
	same "$(aw -- true 2>&1 | grep -c 'matches nothing')" 0
	contains "$(aw --verbose -- true 2>&1)" 'hide = .evn matches nothing'
}

@test "a mount that would show a hidden file is refused, and so is writing through a sandbox that hides" {
	secrets
	for mount in "$PROJECT/config" "$PROJECT:/elsewhere" "$PROJECT/keys/a:/a"; do
		refused 125 'which is to be hidden' aw --hide .env --hide /keys/ --mount-ro "$mount" -- true
	done
	same "$(aw --list --json | jq -r '.sandboxes[].state')" idle
	run -1 quietly --hide .env --mount-home -- cat .env
	hiding 'touch pending'
	refused 125 'which the mode write cannot' aw --mode=write -- true
}

@test "an undo that would hide a change is refused" {
	secrets
	hiding 'touch first'
	aw --sync-out
	inside 'echo edited >.env'
	run -1 aw --undo
	contains "$output" '.env was hidden then'
	aw --sync-out
	hiding 'touch second'
	run -1 aw --undo
	same "$(cat .env)" edited
}

@test "--from hides what the snapshot hid, a git directory outside the project too" {
	put file && commit_all && git worktree add -q ~/linked
	quietly --hide /.git ~/linked -- touch new
	aw --snapshot ~/linked
	run -1 quietly --name b --from 1 ~/linked -- test -e "$PROJECT/.git"
}

@test "a file that arrives while the run is starting is hidden too" {
	put file && put .gitattributes 'file filter=slow' && commit_all
	git config filter.slow.smudge "touch $PROJECT/.env; cat"
	echo edited >file
	start_watched --hide .env --dirty=ignore
	[ -e .env ]
	eventually during 'test ! -e .env'
	finish_run
}

@test "hiding a name that the engine takes for a whiteout deletes nothing, at any depth" {
	mkdir -p sub/deep
	touch {,sub/,sub/deep/}{,.wh.}foo
	same "$(aw --quiet --hide '.wh.*' -- find . -name '.wh.*')" ''
	in_sync
}
