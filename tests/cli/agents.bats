#!/usr/bin/env bats
# Which profile a run gets, what it grants, and what it adds to the command.
# shellcheck disable=SC2016
load common
load running
load agent
load screen

plan() { aw --dry-run --json "$@"; }
hosts() { plan "$@" | jq -r '[.grants[] | select(.name == "domain" or .name == "host-port").detail] | join(" ")'; }
words() { plan "$@" | jq -r '.command | join(" ")'; }
logins() { plan "$@" | jq -r '[.grants[] | select(.name == "login").detail] | join(" ")'; }

@test "a command named like an agent gets its profile, and one line says so" {
	ANTHROPIC_API_KEY=key run -0 aw -- ~/bin/claude 'test -n "$HTTPS_PROXY"'
	same "${#lines[@]}" 3
	contains "${lines[0]}" 'profile claude grants its state and api.anthropic.com, platform.claude.com'
	same "$(hosts --allow-net=none -- claude)" ''
	same "$(hosts --no-profile -- claude)$(logins --no-profile -- claude)" ''
	same "$(hosts -- npm)" ''
	config '[run]' 'auto-profile = false'
	same "$(hosts -- claude)" ''
}

@test "an agent that is not logged in is told the way without a callback" {
	run -0 aw -- codex true
	contains "$output" 'codex login --device-auth'
	put ~/.codex/auth.json '{"tokens": {}}'
	run -0 aw -- codex true
	lacks "$output" 'no login'
}

@test "a custom base URL is granted, or the message says how to grant it" {
	contains "$(ANTHROPIC_BASE_URL=https://me:pw@Gate.example:8443/v1 hosts -- claude)" ' gate.example:8443'
	contains "$(hosts --setenv ANTHROPIC_BASE_URL http://gate.example -- claude)" ' gate.example:80'
	contains "$(ANTHROPIC_BASE_URL=http://localhost:4000 hosts -- claude)" ' 4000'
	lacks "$(ANTHROPIC_BASE_URL=http://gate.example hosts --clearenv -- claude)" gate
	same "$(ANTHROPIC_BASE_URL=http://localhost:4000 hosts --allow-net=none -- claude)" ''
	for url in gate.example 'https://*.example' 'https://a b/' https://; do
		ANTHROPIC_BASE_URL=$url run -0 aw --dry-run -- claude
		contains "$output" 'ANTHROPIC_BASE_URL is not an http or https URL'
	done
}

@test "an agent with many providers reaches those that it has a login or a key for" {
	contains "$(hosts -- pi)" api.x.ai
	put ~/.pi/agent/auth.json '{"groq": {"type": "api_key", "key": "k"}}'
	same "$(hosts --clearenv -- pi)" api.groq.com
	same "$(hosts --clearenv --setenv MISTRAL_API_KEY k -- pi)" 'api.groq.com api.mistral.ai'
}

@test "a host that the profile ignores is refused without a word" {
	needs curl
	run -0 as_agent claude 'for host in downloads.claude.ai github.com other.example; do curl -sw "%{http_connect}\n" https://$host || true; done'
	same "$(grep -v agentwrap: <<<"$output")" $'403\n403\n403'
	same "$(grep agentwrap: <<<"$output")" \
		'agentwrap: refused a connection to other.example; allow it with: agentwrap --grant --allow-domain other.example'
}

@test "on a terminal a refusal shows at once, unless the command draws the screen" {
	needs curl
	run -0 on_terminal --quiet -- claude 'curl -s https://a.example || sleep 0.3; echo after'
	contains "${lines[0]}" 'refused a connection to a.example'
	run -0 on_terminal --quiet -- claude 'stty -icanon; curl -s https://a.example || sleep 0.3; echo after'
	same "${lines[0]}" after
	contains "${lines[1]}" 'refused a connection to a.example'
}

@test "--agent runs it unattended, with its own sandbox off and the words appended" {
	[[ $(words --agent claude -- -p go) == 'claude --settings={"sandbox":{"enabled":false}'*' --dangerously-skip-permissions -p go' ]]
	same "$(quietly --agent claude -- 'echo $IS_SANDBOX')" 1
	lacks "$(plan --agent codex)" '"nested"'
	same "$(words --agent gemini -- --yolo)" 'gemini --skip-trust --yolo'
	same "$(words --agent opencode)" 'opencode --auto'
	same "$(words --agent opencode -- go)" 'opencode run --auto go'
	same "$(words --agent opencode -- run go)" 'opencode run --auto go'
	refused 125 'use one of claude, codex,' aw --agent npm
	refused 125 'no profile clod' aw --agent clod

	config '[run]' 'agent = gemini'
	same "$(words)" 'gemini --yolo --skip-trust'
	same "$(words -- make)" make
}

@test "an agent's own sandbox may nest, but for root, where it is turned off" {
	if [ "$(id -u)" = 0 ]; then
		same "$(words -- codex)" 'codex --no-daemon -c sandbox_mode=danger-full-access'
		run ! as_agent codex 'unshare --user true'
	else
		same "$(words -- codex --no-daemon)" 'codex --no-daemon'
		as_agent codex 'unshare --user true'
	fi
	run ! as_agent gemini 'unshare --user true'
	config '[grants]' 'nested = false'
	contains "$(words -- codex)" danger-full-access
}

@test "claude nests only if its settings turn its own sandbox on" {
	nests() { contains "$(aw "$@" true 2>&1)" 'its own sandbox'; }
	on='{"sandbox": {"enabled": true}}'
	run ! as_agent claude 'unshare --user true'
	run ! nests -- claude
	nests -- claude --settings "$on"
	put ~/.claude/settings.json "$on"
	nests -- claude
	[ "$(id -u)" = 0 ] || as_agent claude 'unshare --user true'
	put .claude/settings.local.json "${on/true/false}"
	run ! nests -- claude
	rm ~/.claude/settings.json
	put .claude/settings.local.json "$on"
	nests -- claude
	rm -r .claude
	as_agent claude "mkdir .claude; echo '$on' | tee .claude/settings.json >~/.claude/settings.json"
	run ! as_agent claude 'unshare --user true'
}

@test "the refusal of claude's connectors says what they would open" {
	needs curl
	run -0 as_agent claude 'curl -s https://mcp-proxy.anthropic.com || true'
	contains "$output" 'mcp-proxy.anthropic.com, which would open the accounts that you have connected to claude.ai; allow'
}

@test "a new agent is a new file, however it was saved" {
	cp ~/bin/claude ~/bin/ada
	put ~/.ada/token.json '{"token": "one", "ends": 1}'
	mkdir -p "$STATE/profiles"
	printf '\xef\xbb\xbf# Ada. More.\r\n [Agent]\r\n\tState = ~/.ada\r\n\tLOGIN = token.json\r\nlogin-field = token = *\r\nlogin-expiry = ends\r\nalways = -a "b c"\r\n' \
		>"$STATE/profiles/ada.ini"
	same "$(as_agent ada 'sed -i s/one/two/ ~/.ada/token.json; echo "$2"')" 'b c'
	holds ~/.ada/token.json '{"token": "two", "ends": 1}'
	same "$(quietly --mount-home -- ls -A ~/.ada)" ''
	same "$(aw --list=profiles | grep ^ada | tr -s ' ')" 'ada agent yours Ada.'
	same "$(aw --list=profiles --json | jq -r '[.profiles[] | select(.agent).name] | join(" ")')" \
		'ada claude codex gemini kilo opencode pi'
}

@test "a profile that names itself extends the shipped one" {
	profile claude '[run]' 'profile = claude' '[network]' 'domain = a.example' '[agent]' 'always = "--verbose -d"'
	same "$(hosts -- claude)" 'api.anthropic.com platform.claude.com a.example'
	same "$(plan -- claude | jq -c '.command[1:3]')" '["--verbose","-d"]'
	same "$(logins -- claude)" ~/.claude/.credentials.json
	profile claude '[network]' 'domain = a.example'
	contains "$(aw --dry-run -- claude 2>&1)" "add 'profile = claude' under [run]"
}

@test "a mistake in an agent's profile stops that agent by file and line, and nothing else" {
	while IFS='|' read -r line message; do
		profile claude '[agent]' 'state = ~/.claude' "$line"
		refused 125 "profiles/claude.ini:3: ${line%% *}: $message" aw -- claude true
	done <<-'END'
		login = a/b|'a/b' is not one name
		ro = ..|'..' is not one name
		always = "open|a quote is left open
		always = a b|it holds a no-break space
		state = .claude|'.claude' is not a full path
		state = $NOT_SET/x|'$NOT_SET/x' names a variable that is not set
		base-url = $URL|'$URL' is not a variable's name
		provider = a KEY https://a/|'https://a/' is a URL
		transcripts = projects|'projects' lacks its second part
		memory = ../x|'../x' is not below
		commands = a|it describes an entry
		project-dir = a|'a' is not one name with
		mcp-place = ../x|'../x' is not below
	END
	quietly -- true
	contains "$(aw --list=profiles | grep ^claude)" 'claude.ini:3'
	profile claude '[agent]' 'state = ~'
	refused 125 'claude.ini:2' aw -- claude true
	profile claude '[agent]' 'state = ~/.claude' 'login = x'
	refused 125 'claude.ini:3: no new token could come back' aw -- claude true
	profile claude '[agent]' 'domain = a.example'
	refused 125 "did you mean 'domain' in [network]?" aw -- claude true
	profile claude '[agent]' 'login = x'
	refused 125 "put a line 'state = DIR' above it" aw -- claude true
	config '[agent]' 'command = x'
	refused 125 'config:1: an agent is described by a profile' aw -- true
}

@test "--chat works directly in the directory of the day" {
	cd
	dir=~/Documents/agentwrap/claude/$(date +%F)
	contains "$(aw --chat --dry-run --agent claude)" "directory: $dir"
	[ ! -e ~/Documents ]
	run -0 aw --chat -- claude 'echo idea >notes; ls ~/Documents/agentwrap/claude ~/app || true'
	contains "$output" "what it wrote is in ~/Documents/agentwrap/claude/"
	contains "$output" 'No such file'
	holds "$dir/notes" idea
	same "$(quietly --chat --agent claude -- 'cat notes')" idea
	refused 2 '--chat needs an agent' aw --chat -- make
	refused 2 '--chat takes no project' aw --chat app -- claude
}

@test "--doctor names each installed agent, its login and its profile" {
	put ~/.claude/.credentials.json '{"claudeAiOauth": {}}'
	profile gemini '[run]' 'profile = gemini'
	profile broken 'nonsense'
	PATH=~/bin:/usr/bin:/bin GEMINI_API_KEY=secret run "$AGENTWRAP" --doctor
	contains "$output" "agent-claude      ~/bin/claude, logged in by ~/.claude/.credentials.json; the shipped profile claude"
	contains "$output" 'logged in by $GEMINI_API_KEY; your profile gemini'
	contains "$output" 'warning agent-codex       ~/bin/codex, not logged in'
	contains "$output" 'profiles/broken.ini:1'
	lacks "$output" agent-kilo
	lacks "$output" secret
}

@test "no agent's name is in the C source" {
	names=$(aw --list=profiles | awk '$2 == "agent" { print $1 }')
	contains "$names" claude
	run -1 grep -rniwF "$names" --include='*.[ch]' "$SOURCE"/{src,include}
}
