#!/usr/bin/env bats
# Changes that are held for what they lead to: links inside the project, and the scripts of a package.
# shellcheck disable=SC2016,SC2154
load common
load git
load held

@test "a link to a held path, into a git directory or to an ignored file of the host's is held" {
	save .gitignore .env && save .env KEY=1 && save .git/hooks/pre-push 'sh tools/push.sh'
	inside 'ln -s .env env; ln -s env twice; ln -s .git/config config; ln -s .git git; ln -s .envrc rc
		mkdir gen; ln -s ../.git/hooks/pre-commit gen/tool; ln -s .claude dir; ln -s tools/push.sh named; ln -s a plain'
	holds_just env twice config git rc gen/tool dir named
	run -1 aw --sync-out
	same "$(find . -type l)" ./plain
}

@test "so is one that only a commit has" {
	inside 'ln -s .git/config out; git add out; git commit -qm link; rm out'
	run -1 aw --sync-out
	contains "$output" 'it leads into a git directory'
	same "$(subjects)" first
}

@test "the links of ordinary work are not held" {
	save .gitignore 'dist/\n*.so.*\n*.txt' && save pkg/dist/cli.js '' && save lib.so.1 '' && save tracked.txt ''
	git add -f tracked.txt
	inside 'mkdir -p node_modules/.bin; ln -s ../pkg node_modules/pkg; ln -s ../pkg/dist/cli.js node_modules/.bin/cli
		ln -s lib.so.1 lib.so; ln -s tracked.txt same; ln -s epoch3.pth latest; ln -s pkg current
		git init -q other; ln -s .cursor/rules/all.md other/AGENTS.md'
	aw --sync-out
}

@test "a package's script is held if a hook runs it, or runs a script that does" {
	needs npm
	export MARKER=$PWD/marker
	save package.json '{"scripts": {"check": "npm run -s lint", "lint": "sh lint.sh", "dev": "true"}}'
	save lint.sh true
	save .git/hooks/pre-commit '#!/bin/sh\nnpm run -s check; echo dev' && chmod +x .git/hooks/pre-commit
	inside 'sed -i "s/true/vite/" package.json'
	aw --sync-out
	for edit in 's/sh lint.sh/true/' 's/"dev"/"precheck"/'; do
		inside "sed -i '$edit' package.json; echo >>lint.sh"
		holds_just package.json lint.sh
		aw --sync-in
	done
	inside 'sed -i "s/npm run -s lint/touch marker/" package.json'
	runs_only_if_risky git commit -q --allow-empty -m next
}

@test "each package manager and kind of hook counts, and a task that starts by hand does not" {
	save package.json '{"scripts": {"a": "1", "b": "2", "c": "3", "d": "4"}}'
	save .husky/pre-push 'yarn a'
	save lefthook.yml 'pre-commit:\n  commands:\n    x:\n      run: pnpm --silent run b'
	save .mcp.json '{"mcpServers": {"x": {"command": "bun", "args": ["run", "c"]}}}'
	save .vscode/tasks.json '{"tasks": [{"label": "x", "command": "npm run d"}]}'
	for value in 1 2 3; do
		inside "sed -i s/$value/x/ package.json"
		holds_just package.json
		aw --sync-in
	done
	inside 'sed -i s/4/x/ package.json'
	aw --sync-out
}

@test "pytest's directories and git's line endings are not held, but pytest's plugins are" {
	mkdir .vscode
	inside 'echo "{\"python.testing.pytestArgs\": [\"tests\", \"-v\"]}" >.vscode/settings.json; git config core.autocrlf input'
	aw --sync-out
	for argument in -pplugin /tmp ../other @file; do
		inside "echo '{\"python.testing.pytestArgs\": [\"$argument\"]}' >.vscode/settings.json"
		holds_just .vscode/settings.json
	done
}

@test "the search for settings does not list an ignored directory" {
	needs strace
	not_sanitized
	save .gitignore build/ && save build/x/file '' && save src/file ''
	inside 'echo >>a'
	strace -y -e trace=getdents64 -o ../calls "$AGENTWRAP" --check-diff
	grep -q /app/src ../calls
	run ! grep /app/build ../calls
}
