#!/usr/bin/env bats
# Real agents with real MCP servers as sidecars.
load ../cli/common
load ../cli/running
load real

everything() {
	needs mcp-server-everything
	config '[sidecar tools]' 'set = OWN=only-the-sidecar' "$@"
}

@test "claude calls a stdio sidecar, which has a variable of its own" {
	use claude
	everything 'command = mcp-server-everything'
	order 'tool:tools__get-env {}'
	run -0 aw --agent claude -- -p go
	contains "$output" only-the-sidecar
}

@test "codex calls an HTTP sidecar, and keeps its own servers" {
	use codex
	everything 'command = mcp-server-everything streamableHttp' 'transport = http' 'port = 3001'
	printf '[mcp_servers.mine]\ncommand = "true"\nenabled = false\n' >>~/.codex/config.toml
	order 'tool:tools/echo {"message": "over http"}'
	run -0 aw --agent codex -- exec go
	contains "$output" 'Echo: over http'
	config '[sidecar tools]' 'command = mcp-server-everything'
	same "$(quietly -- codex mcp list --json 2>/dev/null | jq -r '.[].name' | xargs)" 'mine tools'
}

@test "with the profile full, gemini evaluates Nushell in the project as it sees it" {
	use gemini
	needs nu
	inside 'echo pending >file'
	order 'tool:nushell_evaluate {"input": "open file | str upcase"}'
	run -0 aw --profile full --agent gemini -- "${TASK[@]}" go
	contains "$output" PENDING
}
