#!/usr/bin/env bats
# Changes that could run on the host unasked.
# shellcheck disable=SC2016
load common
load git
load held

@test "what the host would run is listed one by one, and stays pending until --sync-risky" {
	risky=(.git/hooks/pre-commit .git/info/attributes .git/objects/info/alternates .envrc deep/er/.envrc
		.vscode/{tasks,settings}.json .devcontainer/devcontainer.json .husky/pre-push .pre-commit-config.yaml
		.mcp.json .claude/settings{,.local}.json .codex/config.toml .gemini/settings.json opencode.json
		.pi/extensions/x.ts sub/.git deep/.mcp.json)
	plant "${risky[@]}" .git/hooks/x.sample .git/info/exclude .vscode/extensions.json deep/er/file
	holds_just "${risky[@]}"
	run -1 aw --sync-out
	for path in "${risky[@]}"; do
		contains "$output" "A $path (held: "
		[ ! -e "$path" ]
	done
	[[ -e deep/er/file && -e .git/hooks/x.sample ]]
	run -1 aw --sync-out --force
	aw --sync-out --sync-risky
	same "$(cat "${risky[@]}" | sort -u)" planted
}

@test "the config extends the list" {
	inside true
	printf '[sync]\nhold = Makefile\n' >>"$STATE/config"
	plant src/Makefile other
	holds_just src/Makefile
}

@test "git's config is held for every key but the harmless ones" {
	inside 'git config user.name X; git remote add origin https://example.org/x; git config branch.main.remote origin
		git config branch.main.merge refs/heads/main'
	aw --sync-out
	same "$(git config remote.origin.url)" https://example.org/x
	for setting in 'core.fsmonitor ./x' 'core.hooksPath x' 'alias.st !x' 'include.path ../x' 'remote.origin.url ext::x'; do
		inside "git config $setting"
		run -1 aw --sync-out
		contains "$output" "held: git config key $(tr P p <<<"${setting% *}")"
		aw --sync-in
	done
}

@test "the targets of the host's hooksPath, includes, linked hooks and filters are held" {
	mkdir scripts && touch scripts/{linked,strip.py}
	ln -s ../../scripts/linked .git/hooks/pre-push
	git config core.hooksPath tools/hooks
	git config include.path ../shared.config
	git config filter.strip.clean 'python3 scripts/strip.py'
	plant tools/hooks/pre-commit tools/other shared.config scripts/{linked,strip.py,other}
	holds_just tools/hooks/pre-commit shared.config scripts/{linked,strip.py}
}

@test "a script is held whichever key of the host's config makes git run it" {
	keys=(credential.https://example.org.helper core.{askPass,gitProxy} sequence.editor pager.log interactive.diffFilter
		{diff,merge}tool.x.{cmd,path} gpg.ssh.defaultKeyCommand trailer.x.{cmd,command} hook.x.command
		submodule.x.update remote.x.{upload,receive}pack tar.x.command sendemail.{to,cc}Cmd)
	scripts=(bin/alias)
	for i in "${!keys[@]}"; do
		git config "${keys[i]}" "bin/$i"
		scripts+=("bin/$i")
	done
	git config alias.up '!sh bin/alias'
	git config alias.history 'log -- bin/other'
	plant "${scripts[@]}" bin/other
	holds_just "${scripts[@]}"
}

@test "the files that an alias only reads or writes are not held" {
	touch .gitignore VERSION
	install -m 755 /dev/null release
	git config alias.ignore '!f() { echo "$1" >>.gitignore; }; f'
	git config alias.ship '!git tag "$(cat VERSION)" && git add docs/ && ./release; python3 -u bin/notes'
	plant .gitignore VERSION docs/page release bin/notes
	holds_just release bin/notes
}

@test "a script is held however the command leads up to it" {
	git config filter.a.clean 'python3 "$(git rev-parse --show-toplevel)/bin/top"'
	git config filter.b.clean '`pwd`/bin/ticks 2>/dev/null'
	git config filter.c.clean '"/bin/sh" "${PWD}"/bin/quoted $PWD/bin/variable'
	git config filter.d.clean "\$HOME/$(realpath --relative-to "$HOME" .)/bin/home"
	git config filter.e.clean $'true\nbin/line>/dev/null'
	plant bin/{top,ticks,quoted,variable,home,line,sh} dev/null
	holds_just bin/{top,ticks,quoted,variable,home,line}
}

@test "the system's config counts where GIT_CONFIG_SYSTEM has moved it" {
	export GIT_CONFIG_SYSTEM=$HOME/system.config
	unset GIT_CONFIG_NOSYSTEM
	git config --system core.hooksPath tools
	plant tools/pre-commit other
	holds_just tools/pre-commit
}

@test "a symlink in the place of a held path's parent is held" {
	inside 'mkdir x; echo planted | tee x/tasks.json >x/pre-commit; ln -s x .vscode; rm -r .git/hooks; ln -s ../x .git/hooks'
	run -1 aw --sync-out
	[[ ! -e .vscode && ! -L .git/hooks ]]
}

@test "a hook is held in a new repository, a bare one and a submodule's" {
	make_repository "$HOME/library"
	git -c protocol.file.allow=always submodule -q add "$HOME/library" lib
	inside 'git init -q new; git init -q --bare plain; git -C plain config core.pager x'
	plant new/.git/hooks/post-checkout plain/hooks/update .git/modules/lib/hooks/pre-commit
	holds_just new/.git/hooks/post-checkout plain/{config,hooks/update} .git/modules/lib/hooks/pre-commit
}

@test "git init, git clone, npm install and a virtualenv trip nothing" {
	needs npm
	needs python3
	inside 'git init -q new; git clone -q "file://$PWD" clone; python3 -m venv --without-pip .venv
		mkdir -p tool/.vscode; touch tool/.vscode/settings.json tool/cli.js
		echo "{\"name\": \"tool\", \"version\": \"1.0.0\", \"bin\": \"cli.js\"}" >tool/package.json
		echo {} >package.json; npm install --silent --offline --no-audit --install-links ./tool'
	contains "$(aw --check-diff)" 'A node_modules/ ('
	aw --sync-out
	same "$(git -C clone status --short --branch)" '## main...origin/main'
	[ -x node_modules/.bin/tool ]
}

@test "a commit that touches a held path lands on a branch, even if a later one takes it back" {
	inside "$(commit .envrc planted); git rm -q .envrc; git commit -qm removed; $(commit a second)"
	run -1 aw --sync-out
	contains "$output" 'a commit touches .envrc'
	same "$(subjects)" first
	status_is
	run -1 aw --import=ff-only
	aw --sync-out --sync-risky
	same "$(subjects)" 'second removed planted first'
}

@test "a held file is not staged on the host either" {
	inside 'echo planted >.envrc; git add .envrc; echo planted >.mcp.json; git add .mcp.json; rm .mcp.json'
	run -1 aw --sync-out
	status_is
}

@test "deleting a repository is held" {
	before=$(fingerprint .git)
	inside 'rm -rf .git'
	run -1 aw --sync-out
	same "$(fingerprint .git)" "$before"
	same "$(aw --check-diff | grep -c held)" 1
}

@test "a repository made anew in the place of the host's does not replace its history" {
	inside 'rm -rf .git; git init -q; git add .; git commit -qm anew'
	run -1 aw --sync-out
	same "$(subjects)" first
	git fsck
}

@test "set-id bits are dropped, and a link to what the user cannot write is marked but applied" {
	needs_user
	inside 'echo x >tool; chmod 6755 tool; ln -s /etc/passwd out; ln -s a in'
	pending_is 'A in' 'A out (symlink that leads outside the project)' 'A tool'
	aw --sync-out
	same "$(stat -c %a tool)" 755
	[ -L out ]
}

# Each way of making git start a program leaves a marker outside the sandbox.
plant_programs() {
	MARKER=$BATS_TEST_TMPDIR/marker
	inside "$(commit a second); echo staged >>b; git add b; echo loose >>b
		printf '#!/bin/sh\necho \$0 >>$MARKER\ncat\n' >run; chmod +x run; echo '* filter=x diff=x merge=x' >.gitattributes"'
		hooks=$(git rev-parse --git-common-dir)/hooks
		for hook in reference-transaction post-{merge,checkout,index-change,commit} pre-auto-gc; do cp run "$hooks/$hook"; done
		for key in core.{fsmonitor,pager,editor,sshCommand} filter.x.{clean,smudge} diff.{external,x.textconv} \
			merge.x.driver gpg.program uploadpack.packObjectsHook; do git config "$key" "$PWD/run"; done'
}

every_action() {
	for action in --check-diff{,' --patch',' --stat',' --json'} '--sync-out --dry-run' --import --sync-out --undo \
		--sync-in --undo --import=ff-only --sync-out '--after=sync-out -- true'; do
		# shellcheck disable=SC2086
		run aw "$PROJECT" $action
		[ "$status" -le 1 ]
	done
	same "$(subjects)" 'second first'
	[ ! -e "$MARKER" ]
	aw --sync-out --sync-risky
	aw --undo
	aw --sync-out --sync-risky
	[ ! -e "$MARKER" ]
	git status </dev/null
	[ -e "$MARKER" ]
}

@test "no action runs a planted hook, fsmonitor, filter, pager or diff driver" {
	plant_programs
	every_action
}

@test "nor in a linked work tree" {
	git worktree add -q "$HOME/linked" -b topic
	PROJECT=$HOME/linked
	cd "$PROJECT"
	plant_programs
	every_action
}

@test "a tag, a stash or a remote branch cannot bring a held path in" {
	inside "git checkout -q --detach; $(commit .envrc planted); git tag bad; git update-ref refs/remotes/origin/bad HEAD
		git checkout -q main; git tag good; echo planted >.mcp.json; git stash push -qu"
	run -1 aw --sync-out
	same "$(git for-each-ref --format='%(refname)')" $'refs/heads/main\nrefs/tags/good'
	aw --sync-out --sync-risky
	same "$(git tag; git stash list | wc -l)" $'bad\ngood\n1'
}

@test "nor can a switch to a branch that has one" {
	git checkout -qb other && host_commit .envrc theirs && git checkout -q main
	inside 'git checkout -q other; rm .envrc'
	run -1 aw --sync-out
	same "$(git branch --show-current)" main
}

@test "a new ref cannot stand in for a branch, or for an option, in the merge line" {
	inside "git tag agentwrap/default; git tag main; git update-ref refs/heads/--abort HEAD; $(commit a sandbox)"
	host_commit b host
	run -1 aw --sync-out
	same "$(git tag; git branch --list -- '-*')" ''
	merge_as_told
	contains "$(subjects)" sandbox
}

@test "a new ref cannot take a remote's name, which stands for that remote's HEAD" {
	git update-ref refs/remotes/origin/main HEAD
	git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main
	inside "git checkout -qb origin; $(commit a sandbox); git checkout -q main"
	run -1 aw --sync-out
	same "$(subjects agentwrap/default)" 'sandbox first'
	same "$(subjects origin)" first
}
