#!/usr/bin/env bats
# Real agents that log in and refresh a token, at a mock of their providers behind the host's proxy.
load ../cli/common
load ../cli/running
load real

start_provider() {
	needs openssl
	local dir=$BATS_TEST_TMPDIR new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1)
	"${new[@]}" -subj /CN=authority -keyout "$dir/authority.key" -out "$dir/authority.pem" 2>/dev/null
	"${new[@]}" -subj /CN=provider -keyout "$dir/key" -out "$dir/certificate" -CA "$dir/authority.pem" \
		-CAkey "$dir/authority.key" -addext basicConstraints=CA:false \
		-addext subjectAltName=DNS:auth.openai.com,DNS:api.anthropic.com,DNS:platform.claude.com 2>/dev/null
	node "$BATS_TEST_DIRNAME/mock-provider.mjs" "$dir/key" "$dir/certificate" "$URL" >"$dir/provider.log" 3>&- &
	SERVERS+=($!)
	eventually grep -qs LISTENING "$dir/provider.log"
	https_proxy=http://127.0.0.1:$(cut -d ' ' -f 2 "$dir/provider.log")
	export https_proxy SSL_CERT_FILE=$dir/authority.pem NODE_EXTRA_CA_CERTS=$dir/authority.pem
}

@test "claude works with the host's login and no flag, and the token that it refreshes reaches the host" {
	needs claude
	start_provider
	put ~/.claude/.credentials.json '{"claudeAiOauth": {"accessToken": "old", "refreshToken": "refresh-0",
		"expiresAt": 1000, "scopes": ["user:inference", "user:profile"]}}'
	run -0 aw -- claude -p go --allowedTools Bash
	lacks "$output" 'does not take'
	made_its_edit
	same "$(jq -r .claudeAiOauth.refreshToken ~/.claude/.credentials.json)" refresh-1
}

@test "codex's first login inside reaches the host" {
	needs codex
	start_provider
	run -0 aw -- codex login --device-auth
	lacks "$output" 'does not take'
	same "$(jq -r .tokens.refresh_token ~/.codex/auth.json)" refresh-1
	contains "$(codex login status 2>&1)" 'Logged in'
}
