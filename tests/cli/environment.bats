#!/usr/bin/env bats
# The command's environment and network.
load common
load running

names() { quietly "$@" -- env -0 | cut -z -d= -f1 | sort -z | xargs -0; }

@test "the environment is inherited, without the ways to the desktop and to keys" {
	export ODD=$'two\nlines = $x' DISPLAY=:0 WAYLAND_DISPLAY=w XAUTHORITY=/x DBUS_SESSION_BUS_ADDRESS=d \
		XDG_RUNTIME_DIR=/r SSH_AUTH_SOCK=/s
	same "$(quietly -- printenv ODD DISPLAY WAYLAND_DISPLAY XAUTHORITY DBUS_SESSION_BUS_ADDRESS XDG_RUNTIME_DIR \
		SSH_AUTH_SOCK)" "$ODD"
	same "$(quietly --keep-env DISPLAY -- printenv DISPLAY)" :0
}

@test "--clearenv keeps four variables and what --keep-env names" {
	export USER=u TERM=t KEEP_A=1 KEEP_B=2 OTHER=3
	same "$(names --clearenv)" 'AGENTWRAP_ACTIVE HOME PATH TERM USER'
	same "$(names --keep-env 'KEEP_*' --clearenv --unsetenv KEEP_B)" 'AGENTWRAP_ACTIVE HOME KEEP_A PATH TERM USER'
}

@test "--unsetenv takes a glob, and --setenv comes last" {
	export AWS_ZONE=1 AWS_REGION=2 MY_AWS_ZONE=3
	same "$(quietly --setenv AWS_REGION 'a=b c' --setenv EMPTY '' --setenv FLAG --quiet --unsetenv 'AWS_*' -- \
		sh -c 'echo "${AWS_ZONE-unset},$AWS_REGION,$MY_AWS_ZONE,${EMPTY-unset},$FLAG"')" 'unset,a=b c,3,,--quiet'
}

@test "a variable that was dropped cannot be read from init" {
	export PLAIN=hidden-value TOKEN=secret-value
	local search='cat /proc/*/environ 2>&1 | tr "\0" " "'
	contains "$(inside "$search")" hidden-value
	contains "$(quietly --keep-env TOKEN -- sh -c "$search")" secret-value
	lacks "$(quietly --unsetenv PLAIN -- sh -c "$search")" hidden-value
	lacks "$(inside "$search")" secret-value
}

# Runs agentwrap with these variables, and few others.
with() {
	local variables=()
	while [[ $1 == *=* ]]; do variables+=("$1") && shift; done
	env -i PATH="$PATH" HOME="$HOME" "${variables[@]}" "$AGENTWRAP" --backend="$ENGINE" "$@"
}

@test "secrets are withheld by name and by value, one line says so, and --keep-env passes them" {
	local all=(GH_TOKEN=one ODD=ghp_0123456789 DATABASE_URL=postgres://u:pw@db.example.org/app
		LOCAL_URL=postgres://u:pw@localhost/app GIT_AUTHOR_NAME=Ada MAX_THINKING_TOKENS=4000)
	run -0 with "${all[@]}" -- sh -c 'echo "$GH_TOKEN,$ODD,$DATABASE_URL,$LOCAL_URL,$GIT_AUTHOR_NAME,$MAX_THINKING_TOKENS"'
	contains "$output" 'withheld the secrets in DATABASE_URL, GH_TOKEN, ODD; --keep-env NAME passes one'
	contains "$output" ',,postgres://db.example.org/app,postgres://u:pw@localhost/app,Ada,4000'
	run -0 with "${all[@]}" --keep-env 'GH_*' -- printenv GH_TOKEN
	contains "$output" $'in DATABASE_URL, ODD; --keep-env NAME passes one\none'
	run -0 with "${all[@]}" --keep-env '*' -- printenv GH_TOKEN ODD
	lacks "$output" withheld
	contains "$output" $'one\nghp_0123456789'
	run -0 with {A,B,C,D,E,F,G,H}_TOKEN=x -- true
	contains "$output" 'in A_TOKEN, B_TOKEN, C_TOKEN and 5 more;'
}

@test "the line about secrets names files first, and --verbose names all" {
	git init -q && put .gitignore .env && put .env A_KEY=x && put ~/.npmrc _auth=x
	run -0 with {A,B,C,D,E,F}_ACCESS_TOKEN=x -- true
	contains "$output" 'in .env, ~/.npmrc, A_ACCESS_TOKEN and 5 more;'
	run -0 with {A,B,C,D,E,F}_ACCESS_TOKEN=x --verbose -- true
	contains "$output" 'E_ACCESS_TOKEN, F_ACCESS_TOKEN;'
}

@test "a URL in a variable loses only its login, unless the name is a secret's" {
	same "$(with npm_config_registry=https://u:pw@n.example.org/ 'UV_INDEX=a=https://u:pw@a.example.org b=https://b.example.org' \
		A_SECRET=https://u:pw@example.org/ 'B_URL=https://u:pw@example.org/?token=s3cret' \
		--quiet -- sh -c 'echo "$npm_config_registry,$UV_INDEX,${A_SECRET-none},${B_URL-none}"')" \
		'https://n.example.org/,a=https://a.example.org b=https://b.example.org,none,none'
}

@test "the variables in which direnv and its kin pack other variables are withheld" {
	run -0 with {DIRENV_DIFF,__MISE_DIFF,__shadowenv_data}=packed DIRENV_DIR=-/app --quiet -- env
	lacks "$output" packed
	contains "$output" DIRENV_DIR=-/app
}

@test "an agent's profile keeps that agent's own secrets, and a cloud's only if the agent uses it" {
	local all=(ANTHROPIC_API_KEY=a OPENAI_API_KEY=o GROQ_API_KEY=g AWS_SECRET_ACCESS_KEY=w)
	local show=(--quiet -- sh -c 'echo "$ANTHROPIC_API_KEY,$OPENAI_API_KEY,$GROQ_API_KEY,$AWS_SECRET_ACCESS_KEY"')
	same "$(with "${all[@]}" "${show[@]}")" ,,,
	same "$(with "${all[@]}" --profile claude "${show[@]}")" a,,,
	same "$(with "${all[@]}" CLAUDE_CODE_USE_BEDROCK=0 --profile claude "${show[@]}")" a,,,
	same "$(with "${all[@]}" CLAUDE_CODE_USE_BEDROCK=1 --profile claude "${show[@]}")" a,,,w
	same "$(with "${all[@]}" --profile codex "${show[@]}")" ,o,,
	same "$(with "${all[@]}" --profile opencode "${show[@]}")" a,o,g,
}

@test "git works without the secrets that GIT_CONFIG_COUNT announces" {
	run -0 with GIT_CONFIG_COUNT=4 GIT_CONFIG_KEY_0=http.extraHeader 'GIT_CONFIG_VALUE_0=Authorization: Bearer s3cret' \
		GIT_CONFIG_KEY_1=url.https://u:s3cret@example.org/.insteadOf GIT_CONFIG_VALUE_1=ex: \
		GIT_CONFIG_KEY_2=core.abbrev GIT_CONFIG_VALUE_2=9 GIT_CONFIG_KEY_3=github.token GIT_CONFIG_VALUE_3=s3cret \
		--quiet -- git config --list
	lacks "$output" s3cret
	contains "$output" $'url.https://example.org/.insteadof=ex:\ncore.abbrev=9'
}

@test "a variable that is pointed at the sandbox's proxy is withheld if it has another secret" {
	local proxy=http://u:pw@127.0.0.1:9
	run -0 with https_proxy=$proxy "ONE=--proxy $proxy" "TWO=--proxy $proxy --password=s3cret" \
		--allow-domain example.org --quiet -- env
	contains "$output" ONE=--proxy
	lacks "$output" s3cret
}

@test "a command that enters a run gets no secret either" {
	export GH_TOKEN=one PLAIN=two
	start_run
	same "$(quietly --enter -- sh -c 'echo "$GH_TOKEN,$PLAIN"')" ,two
	finish_run
}

@test "every environment option has a key, and the command line wins" {
	export USER=u TERM=t KEEP_A=1 KEEP_B=2
	config '[env]' 'clear = true' 'keep = KEEP_*' 'unset = KEEP_B' 'set = ONE=1' 'set = TWO=2' 'set = THREE=3'
	same "$(names)" 'AGENTWRAP_ACTIVE HOME KEEP_A ONE PATH TERM THREE TWO USER'
	same "$(quietly --setenv ONE typed --unsetenv TWO --keep-env KEEP_B -- printenv ONE TWO THREE KEEP_B)" $'typed\n3\n2'
}

@test "TMPDIR names a directory that exists inside" {
	mkdir ~/scratch
	export TMPDIR=~/scratch
	same "$(inside 'dirname "$(mktemp)"')" /tmp
	same "$(quietly --mount-rw ~/scratch -- sh -c 'dirname "$(mktemp)"')" ~/scratch
}

@test "the host's loopback is out of reach without --allow-net" {
	serve 0
	same "$(quietly --allow-net -- "$TOOLS/endpoint" call "$ADDRESS")" hello
	run -1 quietly -- "$TOOLS/endpoint" call "$ADDRESS"
	contains "$output" 'Connection refused'
	same "$(inside 'tail -n +3 /proc/net/dev | cut -d: -f1 | xargs')" lo

	config '[network]' 'allow = host'
	same "$(quietly -- "$TOOLS/endpoint" call "$ADDRESS")" hello
	run -1 quietly --allow-net=none -- "$TOOLS/endpoint" call "$ADDRESS"
}

@test "the sandbox's own ports and sockets work with no network" {
	quietly --mount-ro "$TOOLS/endpoint:/mnt/endpoint" -- bash -ec 'for wanted in 0 @name /tmp/socket; do
		read -r address < <(/mnt/endpoint serve $wanted); /mnt/endpoint call "$address"; done' >../out
	same "$(cat ../out)" $'hello\nhello\nhello'
}
