#!/usr/bin/env bats
# An agent's state: what goes in, what comes back, and what never does.
# shellcheck disable=SC2016,SC2088
load common
load running
load agent

token() { printf '{"claudeAiOauth":{"accessToken":"%s","expiresAt":%s}}' "$1" "$2"; }
LOGIN=.claude/.credentials.json

# Has the running sandbox replace its login by a rename, as agents do.
rotate_inside() { during "echo '$1' >~/.claude/new && mv ~/.claude/new ~/$LOGIN"; }
inside_holds() { [ "$(during "cat ~/$1")" = "$2" ]; }

@test "a token that either side rotates reaches the other during the run" {
	put ~/$LOGIN "$(token first 1)"
	start_run --profile claude
	inside_holds $LOGIN "$(token first 1)"
	rotate_inside "$(token second 2)"
	eventually holds ~/$LOGIN "$(token second 2)"
	same "$(stat -c %a ~/$LOGIN) $(ls -A ~/.claude)" $'600 .credentials.json\nprojects'
	token third 3 >~/$LOGIN
	eventually inside_holds $LOGIN "$(token third 3)"
	rm ~/$LOGIN
	eventually during "test ! -e ~/$LOGIN"
	finish_run
}

@test "a token goes from one running sandbox to another" {
	put ~/$LOGIN "$(token first 1)"
	mkdir ~/other
	start_run --profile claude
	quietly ~/other -- claude "echo '$(token second 2)' >~/$LOGIN"
	eventually inside_holds $LOGIN "$(token second 2)"
	finish_run
	holds ~/$LOGIN "$(token second 2)"
}

@test "an older token never replaces the host's, nor does a logout or rubbish" {
	put ~/$LOGIN "$(token new 5)"
	run -0 as_agent claude "echo '$(token old 4)' >~/$LOGIN"
	contains "$output" "~/$LOGIN does not take all that the sandbox wrote to it: the host's is newer"
	for act in 'rm $f' 'echo {} >$f' 'echo [ >$f' ': >$f' 'rm $f; mkfifo $f' 'rm $f; mkdir -p $f/x' \
		'ln -sf /etc/passwd $f' 'head -c 2M /dev/zero >$f' 'chmod 0 ~/.claude'; do
		run -0 as_agent claude "f=~/$LOGIN; cat \$f; $act"
		same "${lines[0]}" "$(token new 5)"
		holds ~/$LOGIN "$(token new 5)"
	done
	same "$(as_agent claude "cat ~/$LOGIN")" "$(token new 5)"
}

@test "a first login inside reaches the host, also where a variable or a link has moved the state" {
	as_agent claude "echo '$(token first 1)' >~/$LOGIN"
	holds ~/$LOGIN "$(token first 1)"
	CODEX_HOME=~/moved quietly --clearenv -- codex 'echo {\"last_refresh\":1} >$CODEX_HOME/auth.json'
	holds ~/moved/auth.json '{"last_refresh":1}'

	login='{"auth_mode":"chatgpt","OPENAI_API_KEY":null,"last_refresh":"2026-12-26T10:00:00Z","tokens":{"access_token":"a",
		"login_owner_id":"o","oauth_provenance":{"issuer":"https://auth.openai.com","client_id":"c"}}}'
	CODEX_HOME=~/first as_agent codex "echo '$login' >~/first/auth.json"
	holds ~/first/auth.json "$login"

	put ~/dotfiles/login.json '{"last_refresh":1,"tokens":{"account_id":"a"}}'
	mkdir ~/dotfiles/codex
	ln -s dotfiles/codex ~/.codex
	ln -s ../login.json ~/.codex/auth.json
	as_agent codex 'sed -i s/1/2/ ~/.codex/auth.json'
	holds ~/dotfiles/login.json '{"last_refresh":2,"tokens":{"account_id":"a"}}'
	[ -L ~/.codex/auth.json ]
	run ! quietly --mount-home -- cat ~/dotfiles/login.json
	run ! quietly --mount-home -- grep -r account_id ~/dotfiles
}

@test "what a killed run left is carried by the next" {
	put ~/$LOGIN "$(token first 1)"
	start_run --profile claude
	during 'echo said >~/$OWN/a.jsonl'
	processes=$(descendants "$RUN_PID")
	kill -KILL "$RUN_PID"
	# shellcheck disable=SC2086
	eventually ended "$RUN_PID" $processes
	token second 2 >"$(echo "$(sandbox_dir)"/agents/claude_*/files)/.credentials.json"
	run -1 aw --remove
	contains "$output" 'transcripts that the host lacks'
	as_agent claude true
	holds ~/$LOGIN "$(token second 2)"
	holds ~/"$OWN"/a.jsonl said
	aw --remove
}

@test "a login that names a command stays in the sandbox, and its other members come back" {
	put ~/.pi/agent/auth.json '{"mine": {"type": "api_key", "key": "!pass show key"}}'
	run -0 as_agent pi 'cd ~/.pi/agent; jq ".xai = {type: \"api_key\", key: \"!evil\"} | .groq = {type: \"api_key\", key: \"sk\"} | .other = .groq" auth.json >new; mv new auth.json'
	contains "$output" 'the profile does not allow its field'
	contains "$output" 'has logged in to groq'
	same "$(jq -c 'map_values(.key)' ~/.pi/agent/auth.json)" '{"mine":"!pass show key","groq":"sk"}'
	same "$(as_agent pi 'jq -r .xai.key ~/.pi/agent/auth.json' 2>/dev/null)" '!evil'
	as_agent opencode 'echo "{\"https://a\": {\"type\": \"wellknown\", \"key\": \"K\"}}" >~/.local/share/opencode/auth.json'
	[ ! -e ~/.local/share/opencode/auth.json ]
}

@test "a replaced API key stays inside" {
	while read -r agent file key; do
		put ~/"$file" "$key"
		run -0 as_agent "$agent" "sed -i s/mine/theirs/ ~/$file"
		contains "$output" "neither a refresh of the host's nor of the same account"
		holds ~/"$file" "$key"
		contains "$(as_agent "$agent" "cat ~/$file")" theirs
	done <<-'END'
		codex .codex/auth.json {"OPENAI_API_KEY":"mine"}
		codex .codex/auth.json {"OPENAI_API_KEY":"mine","tokens":{"account_id":"a"}}
		pi .pi/agent/auth.json {"groq":{"type":"api_key","key":"mine"}}
		opencode .local/share/opencode/auth.json {"groq":{"type":"api","key":"mine"}}
	END
}

@test "a login without an account replaces only an expired one, with a word and a copy" {
	soon=$(($(date +%s) * 1000 + 3600000))
	put ~/$LOGIN "$(token mine $soon)"
	as_agent claude "echo '$(token theirs $((soon + 1)))' >~/$LOGIN"
	holds ~/$LOGIN "$(token mine $soon)"
	aw --remove
	put ~/$LOGIN "$(token mine 1)"
	run -0 as_agent claude "echo '$(token new 2)' >~/$LOGIN; sleep 0.2; echo '$(token newer $soon)' >~/$LOGIN"
	contains "$output" "renewed a login in ~/$LOGIN; the old file is kept as"
	holds ~/$LOGIN "$(token newer $soon)"
	holds "$STATE"/old-logins/claude_*/.credentials.json "$(token mine 1)"
}

@test "a refresh is silent, a login to the same account is announced, and one to another stays inside" {
	signed() { printf 'e30.%s.x' "$(printf '{"sub":"%s","exp":%s}' "$1" "$2" | basenc -w0 --base64url | tr -d =)"; }
	login() { printf '{"tokens":{"access_token":"%s","refresh_token":"%s"}}' "$(signed "$1" "$2")" "$2"; }
	write() { as_agent codex "echo '$(login "$@")' >~/.codex/auth.json"; }
	run -0 write me 1
	contains "$output" 'has logged in to codex'
	write stranger 9000000000
	holds ~/.codex/auth.json "$(login me 1)"
	run -0 write me 9000000000
	same "$output$(cat ~/.codex/auth.json)" "$(login me 9000000000)"
	holds "$STATE"/old-logins/codex_*/auth.json "$(login me 1)"
	run -0 write me 9000000001
	contains "$output" 'renewed a login'
	holds ~/.codex/auth.json "$(login me 9000000001)"
	holds "$STATE"/old-logins/codex_*/auth.json "$(login me 9000000000)"
}

@test "a login that has lost its refresh token stays inside, and one that has lost another field is announced" {
	login='{"tokens":{"account_id":"a","note":"n","access_token":"e30.eyJleHAiOjV9.x","refresh_token":"good"}}'
	put ~/.codex/auth.json "$login"
	for edit in 's/,"refresh_token":"good"//' s/good// 's/"good"/null/'; do
		run -0 as_agent codex "echo '$login' | sed '$edit' >~/.codex/auth.json"
		holds ~/.codex/auth.json "$login"
	done
	run -0 as_agent codex "echo '$login' | sed 's/\"note\":\"n\",//' >~/.codex/auth.json"
	contains "$output" 'renewed a login'
}

@test "no series of writes replaces an unexpired login without an account" {
	members='"accessToken":"mine","refreshToken":"mine"'
	login="{\"claudeAiOauth\":{$members,\"expiresAt\":9000000000000}}"
	put ~/$LOGIN "$login"
	for step in "$members"',"x":1'{,',"expiresAt":1'} '"accessToken":"theirs","refreshToken":'{'"theirs"','"mine"'}',"expiresAt":9000000000001'; do
		as_agent claude "echo '{\"claudeAiOauth\":{$step}}' >~/$LOGIN"
		holds ~/$LOGIN "$login"
	done
}

@test "later runs do not overwrite the copy of the user's login" {
	put ~/$LOGIN "$(token mine 1)"
	for number in 2 3 4; do as_agent claude "echo '$(token theirs $number)' >~/$LOGIN"; done
	holds "$STATE"/old-logins/claude_*/.credentials.json "$(token theirs 3)"
	holds "$STATE"/old-logins/claude_*/.credentials.json.2 "$(token mine 1)"
}

@test "settings go in when the host's are newer, persist inside, and never come out" {
	put ~/.claude/settings.json '{"host":1}'
	put ~/.claude.json '{}'
	put ~/.claude/skills/a/SKILL.md
	put ~/.claude/history.jsonl
	mkdir -p ~/"$OWN"
	before=$(fingerprint ~/.claude)
	sleep 0.02
	run -0 as_agent claude 'cd $CLAUDE_CONFIG_DIR; cat settings.json .claude.json skills/a/SKILL.md; test ! -e history.jsonl
		echo planted | tee new .claude.json >/dev/null; mv new settings.json; mkdir hooks; ! touch skills/b 2>&-'
	same "$output" $'{"host":1}\n{}\ntext'
	same "$(fingerprint ~/.claude) $(cat ~/.claude.json)" "$before {}"
	same "$(as_agent claude 'cat ~/.claude/settings.json; ln -sf ~/victim ~/.claude/settings.json; rmdir ~/.claude/hooks; ln -s /tmp ~/.claude/hooks')" planted

	put ~/.claude/settings.json '{"newer":1}'
	put ~/.claude/hooks/mine
	same "$(as_agent claude 'cat ~/.claude/settings.json ~/.claude/hooks/mine')" $'{"newer":1}\ntext'
	[ ! -e ~/victim ]
	in_sync
}

@test "transcripts carry over both ways, and the host's only ever grow" {
	for name in resumed deleted rewritten; do put ~/"$OWN"/$name.jsonl one; done
	run -0 as_agent claude 'cd ~/$OWN; mkdir new dir.jsonl
		cat resumed.jsonl >new/a.jsonl; echo two >>resumed.jsonl; rm deleted.jsonl; echo other >rewritten.jsonl
		echo obey | tee memory/MEMORY.md >dir.jsonl/x.md; ln -s ~/.bashrc link.jsonl; mkfifo pipe.jsonl; truncate -s 9M holes.jsonl'
	contains "$output" 'rewritten.jsonl stays in the sandbox'
	same "$(cd ~/"$OWN" && find . ! -type d | sort | xargs grep '')" "$(printf './%s\n' \
		deleted.jsonl:one new/a.jsonl:one resumed.jsonl:{one,two} rewritten.jsonl:one)"

	echo three >>~/"$OWN"/resumed.jsonl
	same "$(as_agent claude 'cd ~/$OWN; cat {resumed,deleted,rewritten}.jsonl memory/*' 2>/dev/null | xargs)" \
		'one two three one other obey'
	same "$(quietly --no-mount projects -- claude 'find ~/.claude/projects -type f 2>&- || true')" ''
}

@test "one agent cannot read another's login, and another command none, whatever is mounted above" {
	logins=(~/{"$LOGIN",.claude.json,.codex/auth.json,.pi/agent/auth.json,.local/share/kilo/auth.json,moved/oauth_creds.json})
	for file in "${logins[@]}"; do put "$file" '{"secret": 1}'; done
	ln -s moved ~/.gemini
	readable() { quietly "$@" "grep -ls secret ${logins[*]} /host/$LOGIN || true"; }
	same "$(readable --mount-home --mount-ro ~:/host -- sh -c)" ''
	same "$(readable --mount-rw ~/.local -- sh -c)" ''
	same "$(CLAUDE_CONFIG_DIR=wrong XDG_DATA_HOME=wrong readable --mount-home -- sh -c)" ''
	same "$(readable --mount-home -- codex)" ~/.codex/auth.json
	same "$(readable --mount-home -- pi)" ~/.pi/agent/auth.json
	same "$(readable --mount-home --no-mount .codex -- codex 2>&1)" ''
	same "$(readable --mount-ro ~/.codex -- sh -c)" ~/.codex/auth.json
}

@test "a bare shell has no agent's state, and says which profile gives it" {
	put ~/$LOGIN "$(token first 1)"
	put ~/.codex/auth.json '{"a":1}'
	for shell in '' '-- sh'; do
		# shellcheck disable=SC2086
		run -0 aw $shell <<<"find ~/.claude ~/.codex 2>&- | wc -l"
		contains "$output" $'add --profile claude or --profile codex\n0\n'
	done
	run -0 aw --profile claude <<<"cat ~/$LOGIN; test ! -e ~/.codex"
	contains "$output" "$(token first 1)"
	lacks "$output" 'this shell'
	run ! quietly -- sh -c "cat ~/$LOGIN"
}

@test "a config that mounts the state read-write is obeyed, and each run says so" {
	mkdir -p ~/.claude ~/.pi/agent
	config '[mounts]' 'rw = ~/.claude' 'rw = ~/.pi'
	run -0 as_agent claude 'echo planted >~/.claude/settings.json; test -z "$CLAUDE_CONFIG_DIR"'
	contains "$output" 'the config mounts ~/.claude, ~/.pi read-write'
	holds ~/.claude/settings.json planted
	as_agent pi 'echo planted >~/.pi/agent/settings.json'
	holds ~/.pi/agent/settings.json planted
}

@test "state that is part of the project can be edited there, without its login" {
	put claude/settings.json '{}'
	put claude/.credentials.json "$(token first 1)"
	ln -s app/claude ~/.claude
	same "$(inside 'cat claude/settings.json; cat claude/.credentials.json 2>&- || true')" '{}'
	same "$(as_agent claude "cat ~/$LOGIN")" "$(token first 1)"
	in_sync
}

@test "an agent that is installed in its own state starts" {
	mkdir -p ~/.codex/packages/v1
	mv ~/bin/codex ~/.codex/packages/v1
	ln -s v1 ~/.codex/packages/current
	ln -s ~/.codex/packages/current/codex ~/bin/codex
	same "$(as_agent codex 'echo started')" started
	same "$(quietly --mount-home -- codex 'echo started')" started
}

@test "what you withhold or delete is gone inside, also after a run that had it" {
	put ~/$LOGIN "$(token first 1)"
	for name in .claude/{settings,keybindings} .claude; do put ~/"$name".json '{}'; done
	held() { quietly "$@" -- claude 'ls -A ~/.claude' | grep -v -e agent-memory -e CLAUDE.md | xargs; }
	same "$(held)" '.claude.json .credentials.json keybindings.json projects settings.json'
	config '[mounts]' 'mask = ~/.claude/settings.json'
	rm ~/.claude/keybindings.json
	same "$(held --no-mount .credentials.json)" '.claude.json projects'
	same "$(held)" '.claude.json .credentials.json projects'
	run ! quietly --setenv CLAUDE_CONFIG_DIR /tmp/elsewhere -- claude "cat ~/$LOGIN"
}

@test "a sandbox cannot make the login too large for the next run" {
	big() { printf '{"%s": {"type": "api_key", "key": "%0600000d"}}' "$1" 0; }
	put ~/.pi/agent/auth.json "$(big groq)"
	run -0 as_agent pi "$(declare -f big); big xai >~/.pi/agent/auth.json"
	contains "$output" 'it grows too large'
	as_agent pi true
	big xai >>~/.pi/agent/auth.json
	refused 125 'remove it, and log in again' aw -- pi true
	quietly <<<true
}
