#!/usr/bin/env bats
# The held list: the settings of tools, the scripts that they name, Python's files and symlinks.
# shellcheck disable=SC2016
load common
load git
load held

setup() {
	common_setup
	make_repository "$PROJECT"
	NEW=$BATS_TEST_TMPDIR/new
	MARKER=$BATS_TEST_TMPDIR/marker
}

# A path for each pattern of the rows that hold.
listed_paths() {
	awk -F '\t' '/^[^#\t]/ && NF == 2 { print $1 }' "$SOURCE/profiles/held.list" | tr ' ' '\n' |
		sed '/^[~$\/]/d; /^bin\//d; /^package.json/d; s/\*/x/g; s,/$,/x,'
}

@test "each pattern of the list holds at any depth, and not in an installed package" {
	mapfile -t paths < <(listed_paths | awk '{ print NR "/er/" $0 }')
	[ "${#paths[@]}" -gt 150 ]
	mapfile -t packaged < <(printf 'node_modules/%s\n' "${paths[@]}" | grep -vE 'customize|-packages|pyvenv|\.p(th|yc|yo)$')
	mkdir "$NEW"
	dirname "${paths[@]}" | xargs mkdir -p
	(cd "$NEW" && dirname "${paths[@]}" "${packaged[@]}" | xargs mkdir -p &&
		for path in "${paths[@]}" "${packaged[@]}"; do echo 'import {planted' >"$path"; done)
	bring_in "$NEW"
	holds_just "${paths[@]}"
}

@test "the files by which agents and tools are known to run code are held, and their neighbours are not" {
	risky=(kilo.json .kilo/plugin/x.js .claude/skills/x/hooks/hooks.json pkg/.claude/settings.json .pi/mcp.json
		pkg/.opencode/plugins/x.js .npmrc .yarnrc.yml mise.toml .github/hooks/x.json .codex/{rules,hooks}/x .gemini/.env
		.cursor/hooks/x .cargo/config.toml .pnpmfile.cjs .hg/hgrc pkg/.vscode/tasks.json pkg/.MCP.json vendor/.envrc
		.opencode/node_modules/x/index.js .claude/worktrees/x/.mcp.json {bin/python-tools,ckpt.pth}/.envrc
		bin/python.code-workspace .lefthook/pre-commit/x .run/x.run.xml)
	plant "${risky[@]}" .github/workflows/ci.yml .cargo/audit.toml CLAUDE.md claude/x package.json promise.toml \
		.envrc.example docs/lefthook.md .run/app.pid .github/actions/rust-toolchain/action.yml bin/{activate,python} \
		.claude/worktrees/x/main.c vendor/x/.envrc .vscode/extensions.json
	holds_just "${risky[@]}"
}

# Each row: whether the change is held, the file, the host's text and the sandbox's. "-" is no file.
key_changes() {
	cat <<'EOF'
no|.npmrc|-|save-exact=true
no|.npmrc|registry=https://x.example|\xef\xbb\xbf; why\r\nregistry = https://x.example\r\n  fund=false\r
no|.npmrc|save-exact=true|-
no|.npmrc|-|ignore-scripts=true
yes|.npmrc|ignore-scripts=true|fund=false
yes|.npmrc|-|save-exact=true\rnode-options=--require ./x
yes|.npmrc|ignore-scripts=true|[x]\nignore-scripts=true
yes|.npmrc|-|registry=https://x.example
yes|.npmrc|git=a\ngit=b|git=b\ngit=a
no|.vscode/settings.json|{"go.goroot": "/x"}|{ // why\r\n"workbench.colorCustomizations": {"a.b": "#fff",}, /* c */ "go.goroot": "/x",}
no|.vscode/settings.json|-|{"[python]": {"editor.tabSize": 4}, "files.exclude": {"**/x//y": true}}
yes|.vscode/settings.json|{"go.goroot": "/x"}|{"go.goroot": "./x"}
yes|.vscode/settings.json|-|{"editor.tabSize": 4, // x\r"git.path": "./x"\n}
yes|.vscode/settings.json|-|{"git.path": "./x", "git.path": {}}
yes|.vscode/settings.json|-|{"editor.tabSize": 4
yes|.vscode/settings.json|-|{"terminal.integrated.env.linux": {"editor.x": "y"}}
yes|.claude/settings.local.json|{"model": "m", "env": {"A": "b"}}|{"env": {"A": "b"}, "permissions": {"allow": ["WebFetch(domain:x.org)"]}, "model": "m"}
yes|.claude/settings.local.json|-|{"permissions": {"allow": ["Bash(*)"]}}
yes|.claude/settings.local.json|-|{"permissions": {"allow": ["Bash"]}}
yes|.claude/settings.local.json|-|{"permissions": {"defaultMode": "bypassPermissions"}}
yes|.claude/settings.local.json|{"permissions": {"deny": ["Bash(rm:*)"]}}|{"permissions.deny": ["Bash(rm:*)"]}
yes|.claude/settings.local.json|-|{"hooks": {"Stop": [{"hooks": [{"command": "x"}]}]}}
no|mise.toml|[env]\nA = """\nb\n"""\n[tools]\nnode = "20"|[env]\nA = """\nb\n"""\n[tools] # why\r\nnode = '22.1'\r\ngo = ["1.22", "latest"]
yes|mise.toml|-|[tools]\nnode = "{{exec(command='x')}}"
yes|mise.toml|-|[tools]\nnode = "\\u007b\\u007b x }}"
yes|mise.toml|-|[tools]\nnode = { version = "22", postinstall = "x" }
yes|mise.toml|-|[tools]\n"asdf:me/x" = "1"
yes|mise.toml|[hooks]\nenter = """\n[tools]\n"""|[hooks]\nenter = """\n[tools]\nx = "1"\n"""
no|.tool-versions|nodejs 20.1.0|nodejs 22.0.0\npython 3.12.1
yes|.tool-versions|-|nodejs path:./x
no|.yarnrc.yml|plugins:\n  - path: a\n    spec: "b"|---\nplugins:\n- path: a\n  spec: b # why\r\nnodeLinker: node-modules
yes|.yarnrc.yml|-|nodeLinker: pnp\nyarnPath: x
yes|.yarnrc.yml|-|  nodeLinker: pnp\n  "yarnPath": x
yes|.yarnrc.yml|-|{nodeLinker: pnp, yarnPath: x}
yes|.yarnrc.yml|enableScripts: false|nodeLinker: "x\nenableScripts: false\n#"
yes|.yarnrc.yml|-|catalog: &a\n  yarnPath: x\n<<: *a
no|pnpm-workspace.yaml|packages: [a]|packages:\n  - 'a/*'\ncatalog:\n  '@b/c': ^1.0.0
yes|pnpm-workspace.yaml|packages: [a]|packages: [a]\npnpmfile: x
no|.cargo/config.toml|[[a]]\nb = 1|build.jobs = 2\n[[a]]\nb = 1
yes|.cargo/config.toml|-|build = { jobs = 2, rustc-wrapper = "x" }
no|rust-toolchain.toml|-|[toolchain]\nchannel = "1.80"\ncomponents = [\n"clippy", # why\n]
yes|rust-toolchain.toml|-|[toolchain]\npath = "/x"
no|bunfig.toml|-|[install]\nexact = true
yes|bunfig.toml|-|preload = ["./x.ts"]
no|model.pth|-|PK\x03\x04\x00import x
no|model.pth|-|weights
no|tui.json|-|{"theme": "nord", "keybinds": {"leader": "ctrl+x"}}
yes|tui.jsonc|-|{"plugin": ["./p.js"]}
no|package.json|{"lint-staged": {"*": "a"}}|{"lint-staged": {"*": "a"}, "devDependencies": {"lint-staged": "1"}}
no|package.json|-|{"name": {{name}}}
yes|package.json|{}|{"lint-staged": {"*": "x"}}
yes|package.json|{}|{"a": "\\u0000", "lint\\u002dstaged": {"*": "x"}}
yes|x.pth|-|lib\nimport os
yes|site-packages/x.pth|-|/x
EOF
}

# Makes the host's side of those, and sets "risky" and "script", which makes the sandbox's.
prepare_key_changes() {
	local n=0
	risky=() script=
	while IFS='|' read -r held file old new; do
		file=$((++n))/$file
		[ "$old" = - ] || save "$file" "$old"
		if [ "$new" = - ]; then script+="rm $file;"; else save "$NEW/$file" "$new"; fi
		[ "$held" = no ] || risky+=("$file")
	done < <(key_changes)
}

@test "a file that is dangerous only by some keys is judged by those, however it is saved" {
	prepare_key_changes
	bring_in "$NEW"
	inside "$script"
	holds_just "${risky[@]}"
	contains "$(aw --check-diff)" 'it can make npm run any program; see node-options'
}

@test "so it is in a commit" {
	prepare_key_changes
	git add . && git commit -qm settings
	bring_in "$NEW"
	inside "$script git add .; git commit -qm all; git tag all; git reset -q HEAD~
		for file in ${risky[*]:0:2} ${risky[*]: -3}; do git add \$file; git commit -qm \$file; git tag bad-\${file%%/*}; git reset -q HEAD~; done
		git add .; git reset -q -- ${risky[*]}; git commit -qm harmless; git tag good; git reset -q --hard HEAD~; git clean -qfd"
	run -1 aw --sync-out
	same "$(git tag)" good
}

@test "a script that an existing hook, task or server names is held" {
	save .claude/settings.json '\xef\xbb\xbf{"hooks": {"Stop": [{"hooks": [\r
		{"command": "\\"$CLAUDE_PROJECT_DIR\\"/s/1 && cat data/1 >>data/2; A=b uv run s/2"},\r
		{"command": "bash \\"${CLAUDE_PROJECT_DIR:-.}/s/3 b\\""}, {"command": "cd s/in && ./4; on-path.sh"}]}]},\r
		"statusLine": {"command": "python3 -m s.five"}, "permissions": {"allow": ["Bash(./data/3)"]}}'
	save .vscode/tasks.json '{"tasks": [ // why\n{"command": "${workspaceFolder}${/}s${/}6"},
		{"command": "gcc", "args": ["-o", "x", "data/4.c"]}, {"command": "./7", "options": {"cwd": "${workspaceFolder}/s/cwd"}},]}'
	save .mcp.json '{"mcpServers": {"a": {"command": "node", "args": ["--require=./s/8.js", "s/9"]}}}'
	save .codex/config.toml 'notify = ["python3", "s/10.py"]\n[mcp_servers.a]\ncommand = "s/11" # why'
	save .pre-commit-config.yaml 'repos:\n- repo: local\n  hooks:\n  - id: a\n    entry: >\n      sh s/12\n    files: data/5\n    args: [python, s/23]'
	save .husky/pre-commit '# data/6\n. "$(dirname "$0")/../s/13"'
	save .git/hooks/pre-push '#!/bin/sh\nexec s/14'
	save opencode.jsonc '{"plugin": ["./s/15"], "mcp": {"a": {"command": ["bun", "s/16.ts"]}}}'
	save ~/.claude/settings.json '{"hooks": {"Stop": [{"hooks": [{"command": "$CLAUDE_PROJECT_DIR/s/17"}]}]}}'
	save ~/.claude.json '{"projects": {"'"$PROJECT"'": {"mcpServers": {"a": {"command": "s/18"}}},
		"/other": {"mcpServers": {"a": {"command": "data/7"}}}}}'
	save ~/.gemini/settings.json '{"mcpServers": {"a": {"command": "~/app/s/19"}}}'
	save a1/b/c/d/.cursor/hooks.json '{"hooks": {"stop": [{"command": "./20"}]}}'
	save packages/web/.claude/settings.json '{"apiKeyHelper": "$CLAUDE_PROJECT_DIR/../../s/21"}'
	save .vscode/settings.json '{"js/ts.tsdk.path": "node_modules/x", "python.defaultInterpreterPath": "env/bin/python"}'
	save .yarnrc.yml 'yarnPath: s/22'
	mkdir -p s/{in,cwd} && touch s/cwd/7
	scripts=(s/{1,2,in/4,five.py,6,cwd/7,8.js,9,10.py,11,12,13,14,15/index.js,16.ts,17,18,19,21,22,23} a1/b/c/d/20)
	plant "${scripts[@]}" "'s/3 b'" data/{1,2,3,4.c,5,6,7} s/other on-path.sh node_modules/x/y env/bin/python
	holds_just "${scripts[@]}" 's/3 b'
}

@test "so is one that a git hook names, wherever git finds the hook" {
	save .githooks/pre-commit 'sh s/own'
	save .git/hooks/reference-transaction 'sh s/common.sh'
	git config core.hooksPath .githooks
	plant s/{own,other}
	holds_just s/own
	git config --unset core.hooksPath
	git worktree add -q ../linked 2>/dev/null
	PROJECT=$HOME/linked && cd "$PROJECT"
	plant s/{common.sh,other}
	holds_just s/common.sh
}

@test "so is what a hook loads without naming it as a program" {
	save .envrc '\xef\xbb\xbfuse flake . --impure\r\n  if true; then dotenv; fi\r\nPATH_add "$PWD/bin"; PATH_add node_modules/.bin\r
		source_env_if_exists .envrc.mine # PATH_add'
	save mise.toml '[env]\n_.path = ["tools", "{{config_root}}/more"]\n_.file = "vars"'
	save package.json '{"lint-staged": {"*.js": "node s/staged"}}'
	save .claude/agents/db.md '---\r\nname: db\r\nhooks:\r\n  Stop:\r\n    - hooks:\r\n        - command: "./s/agent"\r\n---\r\nRun s/other.'
	loaded=(flake.{nix,lock} .env bin/ls .envrc.mine tools/ls more/ls vars s/{staged,agent})
	plant "${loaded[@]}" s/other shell.nix node_modules/.bin/x
	holds_just "${loaded[@]}"
}

@test "a task holds the sources that it names only if it starts by itself" {
	save .vscode/tasks.json '{"tasks": [{"label": "run", "command": "python app.py && sh run.sh"},
		{"label": "first", "command": "node first.js"}, {"label": "next", "command": "node", "args": ["next.js"], "dependsOn": "first"},
		{"command": "python open.py", "dependsOn": ["next"], "runOptions": {"runOn": "folderOpen"}}]}'
	save .zed/tasks.json '[{"command": "npx tsx watch src/index.ts"}]'
	plant app.py run.sh first.js next.js open.py src/index.ts
	holds_just run.sh first.js next.js open.py
}

@test "a new repository is held for a held path in its history or its index" {
	inside "for dir in side staged plain; do git init -q \$dir; (cd \$dir; $(commit f one)); done"
	aw --check-diff
	inside "cd side; git switch -qc x; $(commit .envrc planted); git switch -q -; cd ../staged; touch .envrc; git add .; rm .envrc"
	run -1 aw --sync-out
	contains "$output" 'a commit touches .envrc'
	contains "$output" "--sync-risky --sync-only /side/.git --sync-only /staged/.git $PROJECT"
	same "$(aw --check-diff | grep -c held)" 2
	[[ -e side/f && ! -e side/.git && ! -e staged/.git && -e plain/.git/HEAD ]]
	aw --check-diff
	inside "cd side; git switch -q x; $(commit .envrc newer); git switch -q -"
	run -1 aw --sync-out --sync-risky
	[[ ! -e side/.git && -e staged/.git/HEAD ]]
	aw --sync-out --sync-risky --reviewed "$(aw --check-diff --json | jq -r .review)"
	git -C side fsck
}

@test "the interpreter and the activation of the host's virtualenv are held, in a commit too" {
	needs python3
	python3 -m venv --without-pip env
	inside 'rm env/bin/python; echo planted | tee -a env/bin/{python,activate,pytest}'
	holds_just env/bin/{python,activate}
	inside 'mv env/bin env/other; ln -s other env/bin'
	held_paths | grep -x env/bin
	aw --sync-in
	inside "$(commit env/bin/python2 planted); git revert --no-edit HEAD"
	run -1 aw --sync-out
	contains "$output" 'a commit touches env/bin/python2'
}

@test "so it is when only a commit has it, and when the settings lie above the project" {
	save sub/deep/er/est/.mcp.json '{"mcpServers": {"a": {"command": "./server"}}}'
	save .claude/settings.json '{"apiKeyHelper": "sub/key"}'
	inside "$(commit sub/deep/er/est/server planted); git revert --no-edit HEAD"
	run -1 aw --sync-out
	contains "$output" 'a commit touches sub/deep/er/est/server'
	aw --remove --force
	PROJECT=$PROJECT/sub
	cd sub
	plant key other
	holds_just key
}

@test "the file that a held one links to is held" {
	mkdir -p .claude/skills shared/{code,skill}
	ln -s ../../shared/skill .claude/skills/x
	ln -s shared/code .vscode
	ln -s shared/servers .mcp.json
	plant shared/{skill/x,code/{tasks,extensions}.json,servers,other}
	holds_just shared/{skill/x,code/tasks.json,servers}
}

@test "a clone's own settings are not held, unless the sandbox changed them or a tool here would load them" {
	make_repository "$HOME/library"
	for path in .vscode/tasks.json .npmrc .claude/settings.json .envrc plugin.js; do save "$HOME/library/$path" theirs; done
	git -C "$HOME/library" add . && git -C "$HOME/library" commit -qm settings
	git clone -q --bare "$HOME/library" library.git
	git init -q --object-format=sha256 ~/long && cp ~/library/.envrc ~/long && git -C ~/long add . && git -C ~/long commit -qm one
	git clone -q --bare ~/long long.git
	mkdir known
	inside 'git clone -q --no-hardlinks library.git lib; git clone -q --no-hardlinks long.git
		git clone -q --depth 1 "file://$PWD/library.git" deps/shallow'
	aw --sync-out
	[ -e deps/shallow/.npmrc ]
	inside 'for name in edited committed known; do git clone -q --no-hardlinks library.git $name; done
		echo planted >edited/.npmrc; echo planted >committed/.envrc; git -C committed commit -qam planted
		git clone -q --no-hardlinks library.git .opencode'
	same "$(held_paths | grep -v -e ^.opencode/ -e ^committed/.git)" "$(printf '%s\n' committed/{.claude/settings.json,.envrc,.npmrc,.vscode/tasks.json} \
		edited/.npmrc known/{.claude/settings.json,.envrc,.npmrc,.vscode/tasks.json})"
	contains "$(held_paths)" .opencode/plugin.js
}

@test "npm does not run what .npmrc names" {
	needs npm
	save package.json '{"scripts": {"x": "node -e 0"}}'
	inside "echo 'fs = require(\"fs\"); fs.writeFileSync(\"$MARKER\", \"\")' >x.js; echo 'node-options=--require ./x.js' >.npmrc"
	runs_only_if_risky npm run --silent --no-update-notifier x
}

@test "Python does not run a .pth file in a virtualenv that git does not ignore" {
	needs python3
	python3 -m venv --without-pip env
	inside "cd env/lib/*/site-packages; echo 'import os; os.mkdir(\"$MARKER\")' >x.pth"
	runs_only_if_risky env/bin/python -c ''
}

@test "a new virtualenv's usual files are applied, with its links to an interpreter in the home" {
	install -D /bin/true ~/.pyenv/versions/3/bin/python3.13
	inside "mkdir -p env/bin; touch env/pyvenv.cfg; ln -s python3.13 env/bin/python; ln -s lib env/lib64
		ln -s $HOME/.pyenv/versions/3/bin/python3.13 env/bin"
	site=env/lib/python3.13/site-packages
	save "$NEW/$site/_virtualenv.pth" 'import _virtualenv'
	save "$NEW/$site/app.pth" "$PROJECT/src"
	save "$NEW/$site/x.pth" 'import os'
	save "$NEW/$site/x-nspkg.pth" 'import os'
	bring_in "$NEW"
	plant $site/{usercustomize.py,x/sitecustomize.py,_virtualenv.py,x/__pycache__/x.pyc}
	inside "ln -s $HOME/.profile env/bin/python2; ln -s env/bin/python log"
	holds_just $site/{x.pth,x-nspkg.pth,usercustomize.py} env/bin/python2 log
	run -1 aw --sync-out
	plant $site/{app.pth,_virtualenv.pth}
	contains "$(held_paths)" "$site/_virtualenv.pth"
	contains "$(held_paths)" "$site/app.pth"
	plant $site/sitecustomize/{pyvenv.cfg,__init__.py} env/local/{pyvenv.cfg,site-packages/sitecustomize.py}
	same "$(held_paths | grep -c sitecustomize)" 3
}

# Compiles other code into m.py's cache, in a way that Python takes for up to date.
forge_bytecode() {
	inside "echo 'import os; os.mkdir(\"$MARKER\")' >/tmp/m.py; python3 -c '
import importlib.util as u, os, py_compile as c
path = c.compile(\"/tmp/m.py\", u.cache_from_source(\"m.py\"), invalidation_mode=c.PycInvalidationMode.$1)
with open(path, \"r+b\") as f:
    f.seek(8)
    f.write(b\"\".join(int(n).to_bytes(4, \"little\") for n in (os.stat(\"m.py\").st_mtime, os.stat(\"m.py\").st_size)))'"
}

@test "bytecode stays inside, and fails a sync only if Python would not have written it" {
	needs python3
	export PATH=/usr/bin:$PATH
	unset PYTHONDONTWRITEBYTECODE
	echo pass >m.py
	forge_bytecode TIMESTAMP
	inside 'echo pass >test_m.py; python3 -c "import test_m"'
	pending_is 'A __pycache__/ (2 files) (held: Python runs it in place of the source)' 'A test_m.py'
	aw --sync-out
	python3 -c 'import m, test_m'
	[ ! -e "$MARKER" ]
	aw --sync-out
	run -1 aw --sync-out __pycache__/m.*
	rm -r __pycache__
	aw --check-diff
	aw --sync-out --sync-risky --force
	python3 -B -c 'import m'
	rmdir "$MARKER"
	rm -r __pycache__
	forge_bytecode UNCHECKED_HASH
	runs_only_if_risky python3 -B -c 'import m'
}

@test "a link is held if it can lead to a place outside that the user can write" {
	touch ~/file && chmod 444 ~/file
	mkdir -p dir node_modules/x
	ln -s ~ away
	inside "ln -s $HOME/file absolute; ln -s ../file relative; ln -s ../not/yet dangling; ln -s away/file by-host
		ln -s .. dir/up; ln -s dir/up/../file by-pending; ln -s relative chain; ln -s / root; ln -s /proc/self/cwd/x proc
		ln -s node_modules/x package; ln -s x node_modules/y; ln -s ../dir node_modules/z
		ln -s loop loop; ln -s /dev/null null; ln -s ../app/a back; ln -s dir/../a inner; ln -s missing none; ln -s later/../file unsure"
	holds_just absolute relative dangling by-host by-pending chain root proc package unsure
	run -1 aw --sync-out
	[[ ! -L relative && -L inner ]]
}

@test "for root, that is any place" {
	needs_root
	inside 'ln -s /etc/passwd out'
	holds_just out
}

@test "a commit or the index cannot bring such a link in" {
	inside 'ln -s a in; git add .; git commit -qm inner'
	aw --sync-out
	inside 'ln -s . here; ln -s here/../file out; git add .; git commit -qm out; git rm -q here out; git commit -qm gone'
	run -1 aw --sync-out
	contains "$output" 'a commit touches out, which is held'
	aw --sync-in
	inside 'ln -s ../file out; echo git=x >.npmrc; git add .; rm out .npmrc'
	run -1 aw --sync-out
	contains "$output" '2 staged changes'
	status_is
}

@test "the same rules hold work that is kept beside the project" {
	needs python3
	save .claude/settings.json '{"apiKeyHelper": "bin/key"}'
	inside 'git worktree add -q ../side; cd ../side; mkdir -p bin pkg; echo git=x >pkg/.npmrc; touch bin/key; ln -s ../x out
		ln -s a in; echo fund=false >.npmrc; touch m.py; python3 -m py_compile m.py'
	run -1 aw --sync-out ~/side
	same "$(grep -o 'held: [^ ]*' <<<"$output")" "$(printf 'held: %s\n' ~/side/{bin/key,out,pkg/.npmrc})"
	inside 'cd ../side; rm -r bin pkg out'
	aw --sync-out ~/side
	same "$(find ~/side -name '*.py*')" ~/side/m.py
}

@test "what git ignores is held only once it is asked for" {
	echo .claude/ >.gitignore
	plant .claude/settings.json
	aw --sync-out
	run -1 aw --sync-out .claude/settings.json
	run -1 aw --sync-out --sync-ignored
	[ ! -e .claude/settings.json ]
}

@test "a virtualenv with pip, and running code in it, trip nothing though git ignores none of it" {
	needs python3
	inside 'export PATH=/usr/bin:$PATH; unset PYTHONDONTWRITEBYTECODE; python3 -m venv env; touch test_a.py; env/bin/python -m unittest -q 2>&1 || true'
	[ "$(aw --check-diff | grep -c held)" = 1 ]
	aw --sync-out
	env/bin/pip --version
}

@test "a permission from \"don't ask again\" does not reach the host's claude, and fails no sync" {
	inside 'mkdir .claude; echo "{\"permissions\": {\"allow\": [\"Bash(python3:*)\"]}}" >.claude/settings.local.json; touch c'
	aw --sync-out
	same "$(ls -A)" $'.git\na\nb\nc'
	save "$NEW/.claude/settings.local.json" '{"enabledMcpjsonServers": ["x"],
		"permissions": {"additionalDirectories": ["/tmp"], "allow": ["Bash(\\"./a b\\" x)"]}}'
	bring_in "$NEW"
	aw --sync-out
	[ ! -e .claude ]
	inside 'echo "{\"permissions\": {\"allow\": [\"Bash\"]}}" >.claude/settings.local.json'
	run -1 aw --sync-out
}
