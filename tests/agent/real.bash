# The real agents, with dummy keys and a mock in place of the model.

setup() {
	# Only root's passes have a network of their own, with nothing but loopback.
	[ -n "${TEST_NAMESPACES-}" ] || skip 'needs root'
	needs node
	common_setup
	unset "${!ANTHROPIC_@}" "${!OPENAI_@}" "${!GEMINI_@}" "${!GOOGLE_@}" "${!CLAUDE@}" "${!CODEX_@}" \
		{http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
	git init -q

	MODEL_LOG=$BATS_TEST_TMPDIR/model.log
	export MOCK_CMD_FILE=$BATS_TEST_TMPDIR/order
	order 'echo hello >made; expr 6 + 36'
	node "$BATS_TEST_DIRNAME/mock-model.mjs" 0 >>"$MODEL_LOG" 2>&1 3>&- &
	SERVERS+=($!)
	eventually grep -qs LISTENING "$MODEL_LOG"
	URL=http://127.0.0.1:$(awk '/LISTENING/ { print $2 }' "$MODEL_LOG")
}

# What the model has the agent do: a shell command, or tool:NAME JSON.
order() { echo "$1" >"$MOCK_CMD_FILE"; }

# Debian's is too old for pi.
use_new_node() {
	local node
	for node in $(type -ap node); do
		if "$node" -e 'process.exit(+(parseInt(process.versions.node) < 22))'; then
			PATH=${node%/*}:$PATH
			return
		fi
	done
	skip 'needs the program node, version 22 or later'
}

# use AGENT: points it at the mock as a user with a gateway would, and sets TASK to its words for one task.
# shellcheck disable=SC2034
use() {
	needs "$1"
	local compatible='{"model": "mock/m", "provider": {"mock": {"npm": "@ai-sdk/openai-compatible",
		"options": {"baseURL": "'$URL'/v1", "apiKey": "dummy"}, "models": {"m": {}}}}}'
	case $1 in
	claude)
		export ANTHROPIC_BASE_URL=$URL ANTHROPIC_API_KEY=dummy ENABLE_TOOL_SEARCH=false
		TASK=(-p)
		;;
	codex)
		export OPENAI_BASE_URL=$URL/v1 OPENAI_API_KEY=dummy
		put ~/.codex/config.toml "$(printf '%s\n' 'model = "mock"' 'model_provider = "mock"' '[model_providers.mock]' \
			'name = "mock"' "base_url = '$URL/v1'" 'env_key = "OPENAI_API_KEY"' 'wire_api = "responses"')"
		TASK=(exec)
		;;
	gemini)
		export GOOGLE_GEMINI_BASE_URL=$URL GEMINI_API_KEY=dummy GEMINI_CLI_NO_RELAUNCH=true
		put ~/.gemini/settings.json '{"security": {"auth": {"selectedType": "gemini-api-key"}}}'
		TASK=(-m gemini-2.5-flash -p)
		;;
	opencode | kilo)
		export OPENAI_BASE_URL=$URL/v1
		put ~/.config/"$1/$1.json" "$compatible"
		TASK=()
		;;
	pi)
		use_new_node
		config '[network]' "host-port = ${URL##*:}"
		put ~/.pi/agent/models.json '{"providers": {"mock": {"baseUrl": "'"$URL"'/v1", "api": "openai-completions",
			"apiKey": "dummy", "models": [{"id": "m"}]}}}'
		TASK=(--provider mock --model m -p)
		;;
	esac
}

# The marks, such as MARK-one, that reached the model since the last call.
marks_seen() {
	grep -a ^SAW "$MODEL_LOG" | cut -d - -f 2 | sort -u | xargs
	: >"$MODEL_LOG"
}

made_its_edit() {
	contains "$(grep -a ^RESULT "$MODEL_LOG")" 42
	[ ! -e made ]
	pending_is 'A made'
	aw --sync-out
	same "$(cat made)" hello
}
