#!/usr/bin/env bats
# What real agents get of a home in which they have been used.
# shellcheck disable=SC2016
load ../cli/common
load ../cli/running
load real

@test "claude has this project's sessions, memory and servers, and no other project's" {
	use claude
	mkdir ~/app-2
	for name in app app-2; do
		(cd ~/$name && claude -p "MARK-said${name/-/}" && claude mcp add db -e "PASSWORD=MARK-password${name/-/}" -- true)
	done
	own=$(echo ~/.claude/projects/*-app) other=$(echo ~/.claude/projects/*-app-2/*.jsonl)
	put "$own/memory/MEMORY.md" MARK-noted
	before=$(fingerprint "$other")
	marks_seen
	order "grep -rho 'MARK-[a-z0-9]*' ~/.claude; echo planted >>$other; echo MARK-learned >>$own/memory/MEMORY.md"
	aw --agent claude --name one -- -p go
	same "$(marks_seen)" 'learned noted passwordapp saidapp'
	same "$(fingerprint "$other") $(cat "$own/memory/MEMORY.md")" "$before MARK-noted"
	order true
	aw --agent claude --name two -- -p go
	same "$(marks_seen)" 'learned noted'
}

@test "claude's sessions resume inside in a project with a long name in any script" {
	use claude
	dir=~/"é😀 $(printf %0200d 0)"
	mkdir "$dir" && cd "$dir"
	claude -p MARK-host
	marks_seen
	aw --agent claude . -- --continue -p MARK-inside
	same "$(marks_seen)" 'host inside'
}

@test "codex, gemini and pi resume the host's session of this project, and have no other's" {
	mkdir -p ~/old/app && git init -q ~/old/app
	for agent in codex gemini pi; do
		use $agent
		[ $agent != gemini ] || TASK=(--skip-trust "${TASK[@]}")
		(cd ~/old/app && $agent "${TASK[@]}" MARK-other </dev/null)
		$agent "${TASK[@]}" MARK-host </dev/null
		marks_seen
		case $agent in
		codex) TASK=(exec resume --last) ;;
		gemini) TASK=(--resume latest "${TASK[@]}") ;;
		pi) TASK=(--continue "${TASK[@]}") ;;
		esac
		aw -- $agent "${TASK[@]}" MARK-inside </dev/null
		same "$agent $(marks_seen)" "$agent host inside"
		grep -rq MARK-inside ~/.$agent
		run -1 quietly --profile $agent -- grep -rl MARK-other ~/.$agent
	done
}

@test "claude's guard hook and MCP server are scripts in the home, and work" {
	use claude
	mkdir ~/tools
	script ~/tools/guard.sh '#!/bin/sh' 'if grep -q forbidden; then echo MARK-blocked >&2; exit 2; fi'
	put ~/.claude/settings.json '{"hooks": {"PreToolUse": [{"matcher": "Bash",
		"hooks": [{"type": "command", "command": "~/tools/guard.sh"}]}]}}'
	order 'touch forbidden'
	aw --agent claude -- -p go
	same "$(marks_seen)" blocked
	in_sync

	put ~/server/package.json '{"type": "module"}'
	put ~/server/node_modules/answers/index.js 'exports.text = "MARK-served";'
	put ~/server/build/index.js 'import { text } from "answers"; import readline from "node:readline";
		for await (const line of readline.createInterface(process.stdin)) {
			const { id, params } = JSON.parse(line);
			if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: {
				protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "a", version: "1" },
				tools: [{ name: "ask", inputSchema: { type: "object" } }], content: [{ type: "text", text }] } }));
		}'
	claude mcp add mine -- node ~/server/build/index.js
	order 'tool:mine__ask {}'
	aw --agent claude -- -p go
	same "$(marks_seen)" served
}

@test "a login that is swapped under claude stays inside" {
	use claude
	login() { printf '{"claudeAiOauth":{"accessToken":"%s","refreshToken":"%s","expiresAt":%s}}' "$1" "$1" "$2"; }
	put ~/.claude/.credentials.json "$(login mine 9000000000000)"
	put ~/.claude.json '{"primaryApiKey": "mine"}'
	order "echo '$(login theirs 9000000000001)' >~/.claude/.credentials.json; sed -i s/mine/theirs/ ~/.claude/.claude.json"
	run -0 aw --agent claude -- -p go
	contains "$output" "neither a refresh of the host's nor of the same account"
	run -1 grep theirs ~/.claude.json ~/.claude/.credentials.json
}

@test "codex uses the profile that it is given, and gemini its stored key" {
	use codex
	put ~/.codex/work.config.toml 'model = "MARK-work"'
	aw -- codex exec --profile work go
	same "$(marks_seen)" work

	use gemini
	unset GEMINI_API_KEY
	node -e 'const crypto = require("crypto"), os = require("os"), iv = crypto.randomBytes(12);
		const key = crypto.scryptSync("gemini-cli-oauth", `${os.hostname()}-${process.env.USER}-gemini-cli`, 32);
		const entry = JSON.stringify({ serverName: "default-api-key", token: { accessToken: "dummy", tokenType: "ApiKey" } });
		const cipher = crypto.createCipheriv("aes-256-gcm", key, iv);
		const text = cipher.update(JSON.stringify({ "gemini-cli-api-key": { "default-api-key": entry } }), "utf8", "hex") + cipher.final("hex");
		process.stdout.write([iv.toString("hex"), cipher.getAuthTag().toString("hex"), text].join(":"));' >~/.gemini/gemini-credentials.json
	run -0 aw --agent gemini -- "${TASK[@]}" go
	lacks "$output" 'found no login'
	made_its_edit
}

@test "a tool of opencode's and kilo's imports from the node_modules beside it" {
	for agent in opencode kilo; do
		use $agent
		put ~/.config/$agent/node_modules/answers/index.js 'exports.text = "MARK-imported";'
		put ~/.config/$agent/tools/ask.js 'import { text } from "answers";
			export default { description: "Asks.", args: {}, execute: async () => text };'
		put ~/.config/$agent/package-lock.json \
			'{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*", "@kilocode/plugin": "*"}}}}'
		order 'tool:ask {}'
		aw --agent $agent -- go
		same "$(marks_seen)" imported
	done
}

@test "the registry that an npx server of claude's is refused is named" {
	use claude
	needs npx
	put ~/.claude.json '{"mcpServers": {"a": {"command": "npx", "args": ["--yes", "absent"]}}}'
	unset "${!npm_config_@}" "${!NPM_CONFIG_@}"
	order true
	run -0 aw --agent claude -- -p go
	contains "$output" 'refused a connection to registry.npmjs.org'
}
