#!/usr/bin/env bats
# --mcp with real clients.
load ../cli/common
load ../cli/running
load real

@test "the SDK's client uses every tool and cancels a call, with a handshake and without" {
	needs mcp-server-everything
	modules=$(dirname "$(command -v mcp-server-everything)")/..
	for era in legacy:2025-11-25 modern:2026-07-28; do
		run -0 --separate-stderr node "$BATS_TEST_DIRNAME/mcp-client.mjs" "$modules" "${era%:*}" "$AGENTWRAP" --backend="$ENGINE" --mcp "$PROJECT"
		same "$output" "${era#*:}"
		pending_is 'A made'
		aw --sync-in
	done
}

@test "claude, set up as the manual says, makes its edit in the sandbox" {
	use claude
	claude mcp add sandbox -- "$AGENTWRAP" --backend="$ENGINE" --mcp "$PROJECT"
	order 'tool:sandbox__run {"command": "echo hello >made; expr 6 + 36"}'
	claude --allowedTools mcp__sandbox -p go </dev/null
	eventually no_mounts_or_locks
	made_its_edit
}
