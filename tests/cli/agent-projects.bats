#!/usr/bin/env bats
# An agent sees this project's transcripts, memory and settings, and no other project's.
# shellcheck disable=SC2016,SC2088
load common
load running
load agent

# The marks, such as MARK-one, that the agent can read in its home.
seen() { quietly "${@:2}" -- "$1" 'grep -rhoa "MARK-[a-z]*" ~/.[a-z]* || true' | cut -d - -f 2 | sort -u | xargs; }

# session AGENT DIR MARK: a transcript on the host, where and as that agent would leave it.
session() {
	mkdir -p "$2"
	local line="{\"cwd\":\"$2\",\"payload\":{\"cwd\":\"$2\"},\"said\":\"MARK-$3\"}"
	case $1 in
	claude) FILE=~/.claude/projects/$(dashed "$2")/$3.jsonl ;;
	codex) FILE=~/.codex/sessions/2026/01/02/$3.jsonl ;;
	pi) FILE=~/.pi/agent/sessions/-${2//\//-}--/$3.jsonl ;;
	gemini) FILE=~/.gemini/tmp/$3/chats/a.jsonl && put ~/.gemini/tmp/"$3"/.project_root "$2" ;;
	esac
	put "$FILE" "$line"
}

@test "each agent reads and continues this project's transcripts, and no other's" {
	for agent in claude codex gemini pi; do
		session $agent ~/app/sub below
		session $agent ~/app-2 sibling
		sibling=$FILE
		session $agent ~ above
		session $agent ~/app own
		same "$(seen $agent)" 'below own'
		before=$(fingerprint "$sibling")
		as_agent $agent "echo more >>$FILE; mkdir -p ${sibling%/*}; echo '$(cat "$sibling")' >$sibling
			echo planted >>$sibling; cp $sibling ${sibling%/*}/new.jsonl"
		same "$(tail -n 1 "$FILE") $(fingerprint "$sibling")" "more $before"
		[ ! -e "${sibling%/*}/new.jsonl" ]
		same "$(as_agent $agent "tail -n 1 $FILE")" more
		aw --remove --force
	done
}

@test "projects whose directories have one name are still kept apart" {
	session claude ~/app/sub own
	session claude ~/app-sub twin
	same "$(seen claude)" own
	line="{\"cwd\":\"$HOME/app/sub\"}"
	run -0 as_agent claude "echo '$line' | tee $FILE >${FILE%/*}/new.jsonl"
	contains "$output" "twin.jsonl stays in the sandbox: it is not this project's"
	holds "${FILE%/*}/new.jsonl" "$line"
	same "$(wc -l <"$FILE")" 1
}

@test "transcripts that are filed by date follow the host's, and a start opens none that it has seen" {
	needs strace
	not_sanitized
	session codex ~/other other
	session codex ~/app first
	same "$(seen codex)" first
	rm "$FILE"
	session codex ~/app second
	sleep 3
	same "$(seen codex)" second
	echo MARK-appended >>"$FILE"
	same "$(seen codex)" 'appended second'
	strace -o ~/calls -e trace=%file "$AGENTWRAP" --backend="$ENGINE" -- codex true
	grep -q 2026/01/02 ~/calls
	run -1 grep -F .jsonl ~/calls
}

@test "a session that begins in a subdirectory reaches the host, and stays in view" {
	mkdir sub
	dir=~/.claude/projects/$(dashed ~/app/sub)
	as_agent claude "mkdir $dir; echo MARK-new >$dir/a.jsonl"
	holds "$dir/a.jsonl" MARK-new
	same "$(seen claude)" new
	aw --remove
}

@test "a new project does not take the directory of another with the same name" {
	session gemini ~/old/app app
	as_agent gemini 'cd ~/.gemini/tmp/*; grep -x ~/app .project_root; mkdir chats; echo new >chats/b.jsonl'
	holds ~/.gemini/tmp/app-1/chats/b.jsonl new
	same "$(ls ~/.gemini/tmp/app/chats)" a.jsonl
}

@test "settings lose the entries of other projects, also in a copy that an earlier release made" {
	entry() { printf '"%s": {"mcpServers": {"db": {"env": {"PASSWORD": "MARK-%s \\ud83d\\"}"}}}}' "$@"; }
	put ~/.claude.json "{\"projects\": {$(entry ~/app-2 sibling), $(entry ~/app own), $(entry ~ above)}, \"a\": \"MARK-all\"}"
	same "$(seen claude)" 'all own'
	same "$(as_agent claude 'sed "s/.ud83d//" ~/.claude/.claude.json | jq -r ".projects | keys[]"')" ~/app
	sed -i s/MARK-own/MARK-new/ ~/.claude.json
	same "$(seen claude)" 'all new'
	sed -i s/MARK-new/MARK-own/ ~/.claude.json
	same "$(seen claude)" 'all own'
	store=$(echo "$(sandbox_dir)"/agents/claude_*)
	mkdir "$store/files/backups"
	: >"$store/.claude.json.base"
	tee "$store/files/backups/old" <~/.claude.json >"$store/files/.claude.json"
	same "$(seen claude)" 'all own'
}

@test "a login has the tokens of this project's servers alone, and a refresh leaves the host all of them" {
	login=~/.claude/.credentials.json
	put .mcp.json '{"mcpServers": {"listed": {}}}'
	put ~/.claude.json '{"mcpServers": {"global": {}}, "source": "other", "projects": {"/a": {"mcpServers": {"other": {}}}}}'
	put $login '{"claudeAiOauth": {"expiresAt": 1}, "mcpOAuth": {"other|1": "MARK-other", "listed|2": "MARK-listed",
		"global|3": "MARK-global", "plugin:a:b|4": "MARK-plugin"}}'
	same "$(seen claude)" 'global plugin'
	sed -i "s|\"/a\"|\"$PWD\": {\"other\": {}, \"enabledMcpjsonServers\": [\"listed\"]}, &|" ~/.claude.json
	sed -i 's/^{/{"said": "\\ud83d", /' ~/.claude.json
	put .mcp.json '{"mcpServers": {"listed": {}, "other": {}}}'
	same "$(seen claude)" 'global listed plugin'
	as_agent claude "sed -i '/expiresAt/s/: 1/: 2/' $login"
	same "$(jq -c '[.claudeAiOauth.expiresAt, (.mcpOAuth | length)]' $login)" '[2,4]'
	same "$(seen claude)" 'global listed plugin'
}

@test "the variables in claude's settings lack the secrets that are not its own" {
	put ~/.claude/settings.json '{"env": {"GITHUB_TOKEN": "MARK-github", "ANTHROPIC_API_KEY": "MARK-own", "EDITOR": "MARK-plain"}}'
	same "$(seen claude)" 'own plain'
	same "$(seen claude --keep-env GITHUB_TOKEN)" 'github own plain'
	same "$(seen claude)" 'own plain'
	contains "$(aw -- claude true 2>&1)" GITHUB_TOKEN
}

@test "a mode that keeps nothing reads the memory, and leaves it as it was" {
	as_agent claude "echo MARK-kept >~/$OWN/memory/a.md"
	for mode in read discard; do
		quietly --mode=$mode -- claude "cd ~/$OWN/memory; grep -q kept a.md; test ! -e b.md; echo MARK-$mode | tee a.md >b.md"
	done
	same "$(seen claude --name other)" kept
}

@test "a dry run of --prune keeps the last sandbox of a memory, as the real one does" {
	for name in a b; do quietly --name $name -- claude "echo note >~/$OWN/memory/a.md"; done
	run aw --prune --all --dry-run
	contains "$output" 'would clear 1 item'
	run aw --prune --all
	contains "$output" 'cleared 1 item'
}

@test "memory is the same under every name, has the host's, and never reaches the host" {
	notes=$OWN/memory/MEMORY.md
	put ~/"$notes" MARK-host
	put ~/.claude/projects/-other/memory/MEMORY.md MARK-other
	put ~/.claude/agent-memory/a/MEMORY.md MARK-everywhere
	start_run --name one --profile claude
	quietly --name two -- claude "echo MARK-two >>~/$notes; echo MARK-helper >~/.claude/agent-memory/b"
	same "$(during "cat ~/$notes" | xargs)" 'MARK-host MARK-two'
	finish_run
	holds ~/"$notes" MARK-host
	echo MARK-later >>~/"$notes"
	same "$(as_agent claude "cat ~/$notes" | xargs)" 'MARK-host MARK-two MARK-later'
	same "$(seen claude)" 'helper host later two'
	mkdir ~/lib
	same "$(seen claude ~/lib)" ''

	aw --remove --name one
	aw --remove --name two
	aw --prune
	run -1 aw --remove
	contains "$output" 'sessions or memory of claude'
	same "$(seen claude)" 'helper host later two'
	aw --remove --force
	same "$(seen claude)" 'host later'
	rm ~/"$notes"
	same "$(seen claude)" ''
	aw --remove
}

@test "the memory that an earlier release kept with each sandbox stays whole" {
	projects=~/.claude/projects
	layer=projects_$(printf '%s\n%s\n' $projects $projects | md5sum | head -c 16).$ENGINE
	for name in one two; do
		quietly --name $name -- true
		upper=$(echo "$STATE"/app_*$name)/overlays/$layer/upper/$(dashed)
		put "$upper/memory/MEMORY.md" $'# Index\n'"MARK-$name"
		put "$upper/memory/topics/$name.md" "MARK-topic$name"
		put "$upper/$name.jsonl" "MARK-said$name"
		quietly --name $name -- claude true
	done
	same "$(seen claude)" 'one saidone saidtwo topicone topictwo two'
	same "$(as_agent claude 'cat ~/$OWN/memory/MEMORY.md')" $'# Index\nMARK-one\nMARK-two'
}

@test "a linked work tree has the memory and the servers of its main one, and not its transcripts" {
	git init -q && git -c user.name=a -c user.email=a@b commit -q --allow-empty -m first
	git worktree add -q ~/tree
	session claude ~/app said
	put ~/"$OWN"/memory/MEMORY.md MARK-noted
	put ~/.claude.json "{\"projects\": {\"$HOME/app\": {\"a\": \"MARK-server\"}}}"
	same "$(seen claude ~/tree)" 'noted server'
}

@test "the scripts that your settings name work inside, and bring nothing else along" {
	mkdir -p ~/tools ~/.claude ~/server/{build,node_modules}
	for name in tools/{hook,line,notify,unnamed} .claude/status server/build/index; do
		script ~/"$name".sh '#!/bin/sh' "echo $name"
	done
	script ~/tools/guard.sh '#!/bin/sh' '. ~/tools/shared.sh'
	put ~/tools/shared.sh 'echo shared'
	put ~/tools/token && put ~/server/.env && put ~/server/package.json && put ~/server/node_modules/library
	put ~/.claude/settings.json $'\xef\xbb\xbf{"statusLine": {"command": "~/.claude/status.sh"},\r
		"hooks": {"PreToolUse": [{"hooks": [{"command": "\\"$HOME\\"/tools/guard.sh --log ~/tools/token"}]}]}}'
	put ~/.claude.json "{\"mcpServers\": {\"a\": {\"args\": [\"$HOME/server/build/index.sh\"], \"command\": \"sh\"}},
		\"projects\": {\"/other\": {\"mcpServers\": {\"b\": {\"command\": \"$HOME/tools/unnamed.sh\"}}}}}"
	same "$(as_agent claude 'cd; tools/guard.sh; .claude/status.sh; find tools server -type f | sort' | xargs)" \
		'shared .claude/status server/build/index.sh server/node_modules/library server/package.json tools/guard.sh tools/shared.sh'

	put ~/.codex/work.config.toml "notify = ['sh', '$HOME/tools/notify.sh']"
	same "$(as_agent codex 'grep -c notify ~/.codex/work.config.toml; ls ~/tools' | xargs)" '1 notify.sh'
	put ~/.gemini/settings.json '{"hooks": {"BeforeTool": [{"hooks": [{"command": "~/tools/hook.sh"}]}]}} // Mine.'
	put ~/.config/opencode/opencode.jsonc '{"mcp": {"a": {"command": ["sh", "{env:HOME}/tools/hook.sh"]}}}'
	put ~/.pi/agent/mcp.json '{"mcpServers": {"a": {"command": "sh", "args": ["hook.sh"], "cwd": "~/tools"}}}'
	for agent in gemini opencode pi; do same "$(as_agent $agent '~/tools/hook.sh; ls ~/tools' | xargs)" 'tools/hook hook.sh'; done
}

@test "a script finds its helpers in a subdirectory, and behind a link into your dotfiles" {
	mkdir -p ~/dotfiles/lib ~/.claude/hooks
	script ~/dotfiles/guard.sh '#!/bin/sh' '. "$(dirname "$(realpath "$0")")/lib/common.sh"'
	put ~/dotfiles/lib/common.sh 'echo common' && put ~/dotfiles/lib/other.sh
	ln -s ../../dotfiles/guard.sh ~/.claude/hooks/guard.sh
	put ~/.claude/settings.json '{"statusLine": {"command": "${CLAUDE_CONFIG_DIR:-$HOME/.claude}/hooks/guard.sh"}}'
	same "$(as_agent claude '~/.claude/hooks/guard.sh; ls ~/dotfiles/lib' | xargs)" 'common common.sh'
}

@test "a hook has the data beside it, whether its directory is a link or is made of links" {
	script ~/dotfiles/hooks/guard.sh '#!/bin/sh' 'cat ~/.claude/hooks/blocked.txt'
	put ~/dotfiles/hooks/blocked.txt forbidden && put ~/dotfiles/diary
	put ~/.claude/settings.json '{"hooks": {"PreToolUse": [{"hooks": [{"command": "~/.claude/hooks/guard.sh"}]}]}}'
	guard() { as_agent claude '~/.claude/hooks/guard.sh; ! ls ~/dotfiles/diary 2>&-'; }
	cp -r ~/dotfiles/hooks ~/.claude
	same "$(guard)" forbidden
	rm -r ~/.claude/hooks && ln -s ../dotfiles/hooks ~/.claude/hooks
	same "$(guard)" forbidden
	rm ~/.claude/hooks && mkdir ~/.claude/hooks && ln -s ../../dotfiles/hooks/{guard.sh,blocked.txt} ~/.claude/hooks
	same "$(guard)" forbidden
}

@test "the files that your instructions import come in, but no secret, and none that the project imports" {
	put ~/.claude/CLAUDE.md $'\xef\xbb\xbf@style.md\r\n  - See @~/notes/me.md#top @~/.ssh/key @~/keys.md @~/notes @~/app/own.md\r
`cat @~/notes/span.md `\r\n```\r\n@~/notes/block.md\r\n```\r'
	put ~/.claude/style.md MARK-style && put ~/notes/me.md 'MARK-me @deeper.md @me.md'
	for name in deeper span block project; do put ~/notes/$name.md MARK-$name; done
	put ~/.ssh/key MARK-key && put ~/keys.md API_KEY=MARK-secret && put own.md @~/notes/project.md
	found() { as_agent "$1" 'grep -rhos "MARK-[a-z]*" ~/ || true' | cut -d - -f 2 | sort -u | xargs; }
	same "$(found claude)" 'deeper me style'
	contains "$(as_agent claude true 2>&1)" '~/keys.md holds a secret'
	put ~/.gemini/GEMINI.md @../notes/deeper.md
	same "$(found gemini)" deeper
}

@test "following your settings opens no secret but the agent's own key" {
	put ~/.secrets $'# Mine.\r\n  export DB_PASSWORD=MARK-sourced\r'
	put ~/tools/keys.sh "API_KEY='MARK-neighbour'"
	script ~/tools/post.sh '#!/bin/sh' "curl -u ghp_$(printf %036d 0) MARK-inline"
	script ~/tools/key.sh '#!/bin/sh' 'API_KEY=MARK-own'
	script ~/tools/scan.sh '#!/bin/sh' '. ~/tools/keys.sh' 'TOKEN=$(cat)' "SECRET_RE='ghp_[a-zA-Z0-9]{36}|MARK-scanner'" \
		'grep -e "-----BEGIN RSA PRIVATE KEY-----"'
	put ~/server/package.json
	for name in index.js:index auth/token.js:code .env:dotenv auth/token.json:stored auth/db:data server.pem:pem; do
		put ~/server/src/"${name%:*}" "MARK-${name#*:}"
	done
	put ~/.claude/settings.json '{"apiKeyHelper": "~/tools/key.sh", "statusLine": {"command": "node ~/server/src/index.js"},
		"hooks": {"Stop": [{"hooks": [{"command": "source ~/.secrets && ~/tools/scan.sh; ~/tools/post.sh"}]}]}}'
	found() { quietly "$@" -- claude 'grep -rhos "MARK-[a-z]*" ~/{.secrets,tools,server} || true' | cut -d - -f 2 | sort | xargs; }
	same "$(found)" 'code index own scanner'
	contains "$(as_agent claude true 2>&1)" '~/.secrets holds a secret'
	same "$(found --mount-ro ~/.secrets)" 'code index own scanner sourced'
}

@test "sessions outside the project, and of a run without one, are not lost" {
	as_agent claude 'mkdir ~/.claude/projects/-elsewhere; echo MARK-kept >~/.claude/projects/-elsewhere/a.jsonl'
	[ ! -e ~/.claude/projects/-elsewhere ]
	same "$(seen claude)" kept
	run -1 aw --remove
	quietly --mode none -- claude 'echo MARK-chat >~/.claude/projects/$(printf %s "$PWD" | tr -c A-Za-z0-9 -)/a.jsonl'
	same "$(seen claude --mode none)" chat
}

@test "a project's settings, or those that a sandbox wrote, show nothing" {
	script ~/private.sh '#!/bin/sh' 'echo private'
	settings='{"statusLine": {"command": "~/private.sh"}}'
	put ~/.claude/settings.json "$settings"
	same "$(as_agent claude '~/private.sh')" private
	mkdir .claude
	mv ~/.claude/settings.json .claude
	as_agent claude "echo '$settings' >~/.claude/settings.json"
	as_agent claude 'test ! -e ~/private.sh'
	ln -s ~/app/.claude/settings.json ~/.claude/settings.json
	as_agent claude 'test ! -e ~/private.sh'

	put ~/work/package.json && put ~/work/src/a.sh
	ln -s ~/work/src/a.sh link.sh && ln -s app ~/alias && rm ~/.claude/settings.json
	put ~/.claude/settings.json '{"statusLine": {"command": "~/alias/link.sh"}}'
	as_agent claude 'test ! -e ~/work'
}

@test "a settings file that is unreadable or malformed is left out with one line" {
	put ~/.claude/settings.json '{"hooks": '
	put ~/.claude.json '{"projects": {"/other": "MARK-other"'
	mkdir ~/.claude/keybindings.json
	run -0 as_agent claude 'cd ~/.claude; ls {settings,.claude,keybindings}.json 2>&- || true'
	same "${#lines[@]}" 3
	contains "$output" '~/.claude/settings.json is left out: it is not a JSON object'
	put ~/.codex/config.toml 'model = "a"'
	chmod 0 ~/.codex/config.toml
	[ "$(id -u)" = 0 ] || contains "$(as_agent codex true 2>&1)" 'config.toml is left out: Permission denied'
}
