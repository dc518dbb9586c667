#!/usr/bin/env bats
# --mcp, spoken by hand. tests/agent/mcp.bats has real clients.
# shellcheck disable=SC2016
load common
load running

setup() {
	needs jq
	common_setup
}

# start_mcp [OPTION...]
start_mcp() {
	mkfifo ../requests ../replies
	"$AGENTWRAP" --backend="$ENGINE" --mcp "$@" <../requests >../replies 2>../log 3>&- &
	RUN_PID=$!
	exec {RUN_IN}>../requests {RUN_OUT}<../replies
	rm ../requests ../replies
}

say() { printf '%s\n' "$1" >&"$RUN_IN"; }
receive() { head -n 1 <&"$RUN_OUT"; }
ask() { say "$1" && receive; }

# request ID TOOL ARGUMENTS, in jq's notation
request() { jq -nc "{jsonrpc: \"2.0\", id: $1, method: \"tools/call\", params: {name: \"$2\", arguments: $3}}"; }
result() { ask "$(request 1 "$1" "$2")" | jq -c .result; }

# tool TOOL ARGUMENTS: prints the text, and fails if that is an error.
tool() {
	local result
	result=$(result "$@")
	jq -r '.content[].text' <<<"$result"
	[ "$(jq .isError <<<"$result")" = false ]
}

sleeps_are() { same "$(result run "{command: \"pgrep -cfx 'sleep $1'\"}" | jq -j .structuredContent.stdout)" "$2"; }

@test "it has eight tools, none of which applies changes, and each takes the arguments that it lists" {
	start_mcp
	same "$(ask '{"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": "2025-06-18"}}' |
		jq -c '.result | [.protocolVersion, .serverInfo.name]')" '["2025-06-18","agentwrap"]'
	say '{"jsonrpc": "2.0", "method": "notifications/initialized"}'
	ask '{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}' >../tools
	same "$(jq -r '.result.tools[].name' ../tools | xargs)" \
		'run run_python read_file write_file list_files diff create_sandbox destroy_sandbox'
	id=$(tool create_sandbox '{}' | jq .id)
	while read -r name keys; do
		run -1 tool "$name" "{unknown: 1, sandbox: $id}"
		same "$(sed 's/.*only: //; s/,//g' <<<"$output" | xargs -n 1 | sort | xargs)" "$keys"
	done < <(jq -r '.result.tools[] | [.name] + (.inputSchema.properties | keys) | join(" ")' ../tools)
	same "$(ask "$(request 2 sync_out '{}')" | jq .error.code)" -32602
}

@test "no reply has a secret of the project's" {
	git init -q && put .gitignore .env && put .env TOKEN=s3cret && git remote add origin https://me:s3cret@example.org/a
	start_mcp .
	same "$(tool read_file '{path: ".env"}')" TOKEN=withheld-by-agentwrap
	tool run '{command: "echo NEW=1 >>.env; : >.gitignore; git config core.pager x"}'
	run -0 tool diff '{}'
	contains "$output" $' TOKEN=withheld-by-agentwrap\n+NEW=1'
	contains "$output" 'pager = x'
	lacks "$output" s3cret
}

@test "the project's own sandbox keeps its state between calls and servers, for the user to review" {
	put file
	start_mcp .
	tool write_file '{path: "src/a.py", content: "print(6 * 7)\n"}'
	same "$(tool run '{command: "python3 src/a.py; cat >>file", stdin: "more\n"}')" $'42\n[exit code 0]'
	contains "$(tool run_python '{code: "print(open(\"file\").read().split())"}')" "['text', 'more']"
	same "$(tool read_file '{path: "file", sandbox: null}')" $'text\nmore'
	same "$(tool list_files '{}' | jq -r '.entries[].name' | xargs)" 'file src'
	contains "$(tool diff '{}')" +more
	run -1 tool run '{command: "printf out; echo err >&2; exit 3"}'
	same "$output" $'out\n[stderr]\nerr\n[exit code 3]'
	run -1 tool destroy_sandbox '{sandbox: "default", discard: true}'
	contains "$output" 'only the user'
	finish_run
	contains "$(cat ../log)" "pending; review with: agentwrap --check-diff $PROJECT"
	same "$(cat file)" text

	start_mcp .
	contains "$(tool read_file '{path: "file"}')" more
	finish_run
	aw --sync-out
	same "$(cat file src/a.py | xargs)" 'text more print(6 * 7)'
}

@test "with no project it works in a scratch sandbox, wherever it was started, and leaves nothing" {
	put file
	git init -q
	start_mcp
	same "$(tool run "{command: \"pwd; ls -A; ! ls $PROJECT 2>/dev/null\"}")" $'/scratch\n[exit code 0]'
	same "$(tool diff '{}')" 'No changes.'
	tool write_file '{path: "one", content: ""}'
	id=$(tool create_sandbox '{timeout: 9}' | jq .id)
	run -1 tool read_file "{path: \"one\", sandbox: $id}"
	tool destroy_sandbox "{sandbox: $id}"
	run -1 tool run "{command: \"true\", sandbox: $id}"
	contains "$output" 'there is no sandbox'
	run -1 tool destroy_sandbox '{sandbox: ""}'
	tool read_file '{path: "one", sandbox: ""}'
	kill "$RUN_PID"
	finish_run
	same "$(aw --list --json | jq -c .sandboxes)" '[]'
}

@test "a project that is in use is told to the model, and --name gives another sandbox" {
	start_run
	run -0 --separate-stderr aw --mcp . <<<"$(request 1 run '{command: "true"}')"
	contains "$output" 'already wrapped'
	aw --mcp --name b . <<<"$(request 1 run '{command: "touch made"}')"
	same "$(aw --check-diff --name b)" 'A made'
	refused 2 'takes --name' aw --mcp --name b
}

@test "a cancelled call is killed and gets no reply, while others are answered" {
	start_mcp
	say "$(request '"slow"' run '{command: "sleep 1010; :"}')"
	say "$(request 7 run '{command: "until [ -e go ]; do sleep 0.05; done"}')"
	eventually sleeps_are 1010 1
	say '{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "7"}}'
	say '{"jsonrpc": "2.0", "method": "notifications/cancelled"}'
	say '{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "slow"}}'
	eventually sleeps_are 1010 0
	say "$(request 8 write_file '{path: "go", content: ""}')"
	exec {RUN_IN}>&-
	same "$(jq -c '[.id, .result.isError]' <&"$RUN_OUT" | sort | xargs)" '[7,false] [8,false]'
}

@test "a timeout is an error that leaves the sandbox usable, and the end of the input ends what runs" {
	start_mcp
	run -1 tool run '{command: "echo begun >file; sleep 1011", timeout: 0.5}'
	contains "$output" 'the time was up'
	same "$(tool read_file '{path: "file"}')" begun
	say "$(request 2 run '{command: "sleep 1011"}')"
	eventually sleeps_are 1011 1
	mapfile -t pids < <(descendants "$RUN_PID")
	finish_run
	ended "${pids[@]}"
}

@test "a signal ends the server even if its client has stopped reading" {
	start_mcp
	say "$(request 1 run '{command: "seq 100000"}')"
	head -c 1 <&"$RUN_OUT"
	kill "$RUN_PID"
	eventually ended "$RUN_PID"
}

@test "bytes that are not text travel as base64, and what is too much is cut or refused" {
	start_mcp
	tool write_file '{path: "binary", content: "AP8K\n", encoding: "base64"}'
	same "$(tool run '{command: "od -An -tx1 binary; cat binary"}' | tr -d '\0')" $' 00 ff 0a\n\xef\xbf\xbd\n[exit code 0]'
	same "$(tool read_file '{path: "binary", encoding: "base64"}')" AP8K
	run -1 tool read_file '{path: "binary"}'
	contains "$output" base64
	run -1 tool write_file '{path: "binary", content: "*", encoding: "base64"}'

	run -0 tool run '{command: "seq 400000 | tee big; mkdir many; cd many; seq 2001 | xargs touch"}'
	[ ${#output} -lt 66000 ]
	contains "$output" $'400000\n[not all output is shown]'
	run -1 tool read_file '{path: "big"}'
	contains "$output" '1024 KiB'
	run -1 tool diff '{}'
	same "$(tool list_files '{path: "many"}' | jq -c '[.truncated, (.entries | length)]')" '[true,2000]'

	head -c 17M /dev/zero | tr '\0' x >&"$RUN_IN"
	same "$(ask '' | jq .error.code)" -32600
	same "$(ask '{' | jq .error.code)" -32700
	same "$(ask $'{"jsonrpc": "2.0", "id": 3, "method": "ping"}\r' | jq -c .result)" '{}'
}
