#!/usr/bin/env bats
# MCP sidecars, with a server that answers each line by running it.
# shellcheck disable=SC2016
load common
load running
load agent

sidecar() {
	script ~/bin/server '#!/bin/bash' 'echo "started as $$" >&2' \
		'while read -r line; do [[ $line != {* ]] || line="echo {}"; eval "$line" 2>&1; done'
	config '[sidecar tool]' 'command = server' "$@"
}

ASK='ask() { echo "$1" | /run/agentwrap/mcp/tool; }; '

@test "a sidecar has mounts and variables that the command cannot read" {
	put ~/vault/key secret-file
	sidecar 'ro = ~/vault:/vault' 'set = OWN=secret-set' 'secret = TOKEN_*'
	TOKEN_A=secret-taken run -0 quietly --keep-env TOKEN_A -- bash -c "$ASK"'ask "cat /vault/key; echo \$OWN \$TOKEN_A"
		exec 3> >(/run/agentwrap/mcp/tool); sleep 0.1; echo -; cat /vault/key ~/vault/key 2>&-
		grep -als "secret[-]\|serve[r]" /proc/[0-9]*/{environ,cmdline}; true'
	same "$output" $'secret-file\nsecret-set secret-taken\n-'
	lacks "$(TOKEN_A=secret-taken aw --dry-run)" secret-
	contains "$(aw --mount-home -- true 2>&1)" "config:3: the command can read $HOME/vault too"
	sidecar 'rw = ~/app' 'project = true' 'secret = TOKEN'
	run -0 aw --dry-run
	contains "$output" 'config:3: what the sidecar writes to the project there bypasses review'
	contains "$output" 'config:5: the sidecar may run what the command writes in the project, and so give TOKEN away'
}

@test "a sidecar sees nothing that the command can write, unless it asks for the project" {
	put file host && put dir/old && put ~/shared/file && put ~/.claude/.credentials.json '{"a":1}'
	sidecar
	run -0 quietly --mount-rw ~/shared -- claude "$ASK"'touch /tmp/x; ask "pwd; ls -d $PWD ~/shared ~/.claude /tmp/x 2>&- || true"'
	same "$output" "$HOME"

	put ~/shared/share/kilo/auth.json
	XDG_DATA_HOME=~/shared/share run -0 quietly --mount-home --mount-rw ~/shared:/elsewhere -- bash -c \
		"$ASK"'ask "cat ~/.gitconfig | wc -l; find $PWD ~/shared ~/.claude -type f"'
	same "$output" 5

	sidecar 'project = true'
	same "$(inside "echo inside >file; $ASK"'ask "cat file; echo new >made; mv dir moved"; cat made')" $'inside\nnew'
	holds file host
	aw --sync-out
	same "$(cat file made moved/old)" $'inside\nnew\ntext'
}

@test "a sidecar that asks for the project gets it without its secrets" {
	git init -q && put .gitignore .env && put .env TOKEN=s3cret
	sidecar 'project = true'
	same "$(inside "$ASK"'ask "cat .env"')" TOKEN=withheld-by-agentwrap
}

@test "a sidecar gets no copy of settings that the command can write" {
	put ~/shared/npmrc tag=planted && ln -s shared/npmrc ~/.npmrc
	sidecar
	same "$(inside "$ASK"'ask "cat ~/.npmrc"')" tag=planted
	same "$(quietly --mount-rw ~/shared -- bash -c "$ASK"'ask "cat ~/.npmrc 2>&- || echo none"')" none
}

@test "a sidecar is as confined as the command, and has its network" {
	needs curl
	sidecar
	check='grep -E "^(Cap|NoNew|Seccomp:|Uid)" /proc/self/status; readlink /proc/self/ns/net; unshare --user true 2>&-; cat /etc/shadow 2>&-; curl -s http://a.example'
	run -0 --separate-stderr quietly --allow-domain b.example -- bash -c "$ASK"'diff <(ask "$1") <(eval "$1") && ask "$1"' - "$check"
	contains "$output" $'CapEff:\t0000000000000000'
	contains "$output" 'refused a connection to a.example'
	for grant in --allow-net --allow-nested --cap-add=net_raw; do
		quietly "$grant" -- bash -c "$ASK"'test "$(ask "readlink /proc/self/ns/net")" = "$(readlink /proc/self/ns/net)"'
	done
}

@test "each client gets a process of its own, and what they say is logged" {
	sidecar
	run -0 inside "$ASK"'for i in {1..20}; do ask "echo \$\$" & done | sort -u | wc -l; ask "head -c 3000000 /dev/zero" | wc -c'
	same "$output" $'20\n3000000'
	same "$(grep -c 'started as' "$(sandbox_dir)"/logs/sidecar_tool_*.log)" 22
	run -0 inside "$ASK"'ask "exit 3"; sleep 0.2; ask "echo again"'
	contains "$output" 'sidecar tool has ended with status 3'
	contains "$output" again
}

@test "an HTTP sidecar is awaited, and its port stays inside" {
	needs socat
	config '[sidecar web]' 'transport = http' 'port = 4811' \
		'command = sh -c "sleep 0.3; exec socat TCP-LISTEN:4811,bind=127.0.0.1,fork EXEC:hostname"'
	start_run
	same "$(during 'socat -u TCP:127.0.0.1:4811 -')" "$(hostname)"
	run ! socat -u TCP:127.0.0.1:4811 -
	finish_run
	run -125 aw --allow-host-port 4811 -- true
	contains "$output" 'something else listens on port 4811'
}

@test "a sidecar ends with the run, however that ends, and has a moment to save" {
	mkdir ~/saved
	sidecar 'rw = ~/saved' 'project = true'
	for signal in '' KILL; do
		start_run
		during "$ASK"'ask "trap \"echo \\\$\\\$ >>~/saved/last\" TERM; (trap \"\" TERM; sleep 60) & touch up; wait" >/dev/null & until [ -e up ]; do sleep 0.02; done; rm up'
		processes=$(descendants "$RUN_PID")
		# shellcheck disable=SC2086
		contains "$(ps -o comm= $processes)" sleep
		# shellcheck disable=SC2086
		if [ -z "$signal" ]; then finish_run && ended $processes; else kill -KILL "$RUN_PID" && eventually ended $processes; fi
		[ -n "$signal" ] || same "$(wc -l <~/saved/last)" 1
	done
}

@test "a sidecar that does not start stops the run, with its log" {
	config '# Mine' '[sidecar bad]' "command = sh -c 'echo no token >&2; printf \"\\033[2J\"; exit 7'"
	refused 125 'config:2: sidecar bad ended with status 7 before it was ready: no token' aw -- touch file
	contains "$(aw -- true 2>&1)" "its whole log is $(sandbox_dir)/logs/sidecar_bad_"
	lacks "$(aw -- true 2>&1)" $'\033'
	refused 125 'no token' aw --no-log -- true
	quietly --no-sidecars -- true
	quietly --profile minimal -- true
	config '[sidecar bad]' 'command = no-such-program'
	refused 125 'sidecar bad cannot run no-such-program' aw -- touch file
	config '[sidecar bad]' "command = sh -c 'yes >&2'" 'wait = 1'
	refused 125 'was not ready after 1 s' aw -- touch file
	same "$(find "$(sandbox_dir)/logs" -size +17M)" ''
	grep -q 'the log ends here' "$(sandbox_dir)"/logs/sidecar_bad_*
	in_sync
	no_mounts_or_locks
}

@test "a bad sidecar is refused by file and line" {
	while IFS='|' read -r first second third message; do
		config "$first" "$second" "$third"
		refused 125 "config:$message" aw -- true
	done <<-'END'
		[sidecar]|command = x||1: the section needs a name
		[sidecar a"b]|command = x||1: the section needs a name
		[sidecar aaaaaaaaaabbbbbbbbbbccccccccccddddddddddeeeeeeeeeeffff]|command = x||1: the section needs a name
		[sidecar a]|wait = 1||1: sidecar a: it has no command
		[sidecar a]|command = x|transport = http|1: sidecar a: it has no port
		[sidecar a]|command = x|port = 80|1: sidecar a: stdio has no port
		[sidecar a]|command = x|transport = sse|3: transport: 'sse' is not a choice
		[sidecar a]|command = x|path = /"|3: path:
		[sidecar a]|command = x|ro = /no/such|3: cannot mount /no/such
		[sidecar a]|comand = x||2: unknown key 'comand' in [sidecar]; did you mean 'command'
		[mounts a]|ro = /usr||1: only [project], [sidecar] and [docs] take a name
	END
}

@test "an agent is told of the sidecars, and nothing on the host is edited" {
	put ~/.gemini/extensions/mine/gemini-extension.json '{}'
	put ~/.gemini/tmp/app/.project_root "$PWD"
	before=$(fingerprint ~/.gemini)
	sidecar
	same "$(as_agent claude 'file=${*: -1}; jq -r .mcpServers.tool.command "${file#--mcp-config=}"')" /run/agentwrap/mcp/tool
	same "$(as_agent gemini 'cat ~/.gemini/extensions/*/*.json | jq -c ".mcpServers // {} | keys"')" $'["tool"]\n[]'
	same "$(as_agent gemini 'ls ~/.gemini/extensions; ! touch ~/.gemini/extensions/mine/x 2>&-')" $'agentwrap\nmine'
	same "$(fingerprint ~/.gemini)" "$before"
	contains "$(aw -- pi true 2>&1)" 'profile pi has no way to tell it of the sidecar tool'
}
