#!/usr/bin/env bats
# The manual's examples, taken from the pages. Each literal block is used by a test here, or is in the list below.
# shellcheck disable=SC2016
load ../cli/common
load ../cli/running
load ../cli/image

# Not run here:
#   block agentwrap.1 '--allow-ssh github.com'     needs GitHub; tests/grants/ssh.bats pushes so to a host of its own
#   block agentwrap-serving.7 'proxy_pass'         tests/contrib/python.bats runs it

# Writes each literal block of these pages to a file PAGE:LINE in the directory, without roff's escapes.
split_pages() {
	mkdir "$1"
	awk -v dir="$1" '
		function begin() { file = FILENAME; sub(/.*\//, "", file); file = dir "/" file ":" FNR }
		function add(text) { gsub(/\\\(dq/, "\"", text); gsub(/\\&/, "", text); gsub(/\\e/, "\\", text); print text >file }
		/^\.Ed/ { within = 0 }
		within { add($0) }
		/^\.Bd .*-(literal|unfilled)/ { within = 1; begin() }
		/^\.Dl / { begin(); add(substr($0, 5)) }' "${@:2}"
}

setup_file() {
	export BLOCKS=$BATS_FILE_TMPDIR/blocks
	split_pages "$BLOCKS" "$SOURCE"/man/*.[1-8]
}

setup() {
	common_setup
	unset "${!ANTHROPIC_@}" "${!OPENAI_@}" "${!CLAUDE_@}" "${!CODEX_@}" "${!AGENTWRAP_@}" {http,all}_proxy ALL_PROXY
	mkdir ~/src && mv ~/app ~/src
	PROJECT=~/src/app
	cd "$PROJECT" || return
	script ~/bin/agentwrap '#!/bin/bash' "exec ${AGENTWRAP@Q} --backend=$ENGINE \"\$@\""
	PATH=~/bin:$PATH
}

# The one block of the page that has this text in it.
file_of() {
	local found
	found=$(grep -lF -- "$2" "$BLOCKS/$1":*) && [ -f "$found" ] && echo "$found" && return
	echo "no single block of $1 has: $2" >&2
	return 1
}

block() { file=$(file_of "$@") && cat "$file"; }
# Runs a block, up to its first failure.
example() { file=$(file_of "$@") && bash -e -o pipefail "$file"; }

stand_in() { script ~/bin/"$1" '#!/bin/bash' "${@:2}"; }
needs_own_network() { [ -n "${TEST_NAMESPACES-}" ] || skip 'needs root'; }
members() { jq -c '[paths | map(strings) | join(".")] | unique'; }

unused_blocks() {
	local page text
	grep -ohE "\b(block|example) agentwrap[^ ]* '[^']+'" "$BATS_TEST_FILENAME" |
		while read -r _ page text; do file_of "$page" "${text//\'/}" || echo missing; done | sort -u |
		comm -3 - <(printf '%s\n' "$BLOCKS"/* | sort) | xargs -r -n 1 basename
}

@test "every literal block is run, or listed with the reason why not" {
	same "$(unused_blocks)" ''

	printf '%s\n' '.Dl one' text '.Bd -literal' 'two \e' .Ed >new.7
	split_pages more "$SOURCE"/man/*.[1-8] new.7
	same "$(BLOCKS=$PWD/more unused_blocks)" $'new.7:1\nnew.7:3'
}

@test "agentwrap(1): a run, a review and a sync" {
	stand_in make 'echo "$1" >result'
	run -0 example agentwrap.1 '-- make test'
	contains "$output" +test
	same "$(<result)" test
}

@test "agentwrap(1): the listing is the one that such changes get" {
	mkdir src && seq 9 | tee Makefile >src/main.c && echo old >src/old.c
	git init -q && git add . && git commit -qm first
	inside 'sed -i 1s/^/x/ Makefile src/main.c; git commit -q --allow-empty -m "Fix the parser"
		mv src/old.c src/new.c; mkdir node_modules; touch .envrc node_modules/{1..1204}'
	sed -i 9s/^/y/ Makefile && sed -i 1s/^/y/ src/main.c
	without_ids() { sed -E 's/^  [0-9a-f]{7} /  ID /'; }
	same "$(aw --check-diff | without_ids)" "$(block agentwrap.1 'branch main: 1 commit' | without_ids)"
}

@test "agentwrap(1): the JSON has the members of a real review" {
	needs jq
	put file && git init -q && git add . && git commit -qm first
	inside 'echo more >>file; git commit -qam second; mkdir ~/side'
	same "$(aw --check-diff --json | members)" "$(block agentwrap.1 '{"projects"' | members)"
}

# Runs the commands of a block that shows a session, and compares what they print with the rest of it.
transcript() {
	local text
	text=$(cat)
	same "$(bash -ec "$(sed -n 's/^\$ //p' <<<"$text")" 2>&1 | grep -e "${1:-.}")" "$(grep -v '^\$ ' <<<"$text")"
}

@test "agentwrap(1): a work tree beside the project is kept, and copied out" {
	put file && git init -q && git add . && git commit -qm first
	block agentwrap.1 'worktree add -q ../side' | transcript '^branch\|^K '
	same "$(git -C ../side branch --show-current)" side
}

@test "agentwrap(1): a commit that was reset away is in the host's reflog" {
	put file && git init -q && git add . && git commit -qm first
	inside 'git commit -q --allow-empty -m "Try a cache"; git reset -q HEAD~; git commit -q --allow-empty -m kept'
	aw --sync-out
	run -0 bash -c "$(block agentwrap.1 'git reflog | grep' | sed -n 's/^\$ //p')"
	contains "$output" "$(block agentwrap.1 'git reflog | grep' | sed -n 's/.*}: //p')"
}

@test "agentwrap-sandboxes(7): a sandbox follows its project" {
	mv ~/src/app ~ && cd ~/app && put README
	PROJECT=~/app inside 'echo more >>README'
	block agentwrap-sandboxes.7 'mv ~/app ~/shop' | transcript
}

@test "agentwrap(1): an unattended agent sees its key and no other variable" {
	stand_in claude 'echo "has ${ANTHROPIC_API_KEY-} ${OTHER-nothing else}: $*"'
	ANTHROPIC_API_KEY=key OTHER=other run -0 example agentwrap.1 '--profile npm'
	contains "$output" 'has key nothing else: '
	contains "$output" --dangerously-skip-permissions
}

@test "agentwrap(1): a development server reaches the database, and is reached" {
	needs_own_network
	serve 5432
	cp "$TOOLS/endpoint" .
	stand_in npm './endpoint call 5432; ./endpoint serve 3000 >/dev/null & read -r'
	example agentwrap.1 'npm run dev' >../out < <(eventually eval './endpoint call 3000 | grep hello' >../page 2>&1; echo)
	same "$(cat ../out && tail -n 1 ../page)" $'hello\nhello'
}

@test "agentwrap(1): two projects and a data set" {
	mkdir ~/src/lib
	echo 'cp /data/set . && cp /data/set ../lib' |
		odd_host 'mount -t tmpfs srv /srv; mkdir /srv/data; touch /srv/data/set' "$(block agentwrap.1 '/srv/data')"
	pending_is 'A set'
	PROJECT=~/src/lib pending_is 'A set'
}

@test "agentwrap(1): a virtual environment apart" {
	put .venv/mine
	example agentwrap.1 'venvs' <<<'touch .venv/its'
	same "$(ls .venv) $(ls ~/venvs/app)" 'mine its'
}

@test "agentwrap(1): a part is applied, and the rest discarded" {
	inside 'mkdir -p src lib/src; touch src/kept lib/src/dropped'
	example agentwrap.1 '--sync-only /src'
	same "$(find . -type f)" ./src/kept
	in_sync
}

@test "agentwrap(5): a profile extends the shipped one" {
	profile codex "$(block agentwrap.5 'profile = codex')"
	run -0 aw --dry-run --profile codex
	contains "$output" llm.example.org
	contains "$output" api.openai.com
}

@test "agentwrap(5): a new agent" {
	profile ada "$(block agentwrap.5 'ADA_HOME')"
	stand_in ada
	put ~/.ada/token.json '{"access_token": "a", "expires": 1}'
	run -0 aw --dry-run --agent ada
	contains "$output" 'ada --yes'
	contains "$output" api.ada.example
	contains "$output" ~/.ada
}

@test "agentwrap(5): the hash is the one in the sandbox's name" {
	inside true
	[ -d "$STATE/app_$(p=$PROJECT example agentwrap.5 'md5sum')/upper" ]
}

@test "agentwrap(5): the config loads" {
	config "$(block agentwrap.5 'undo-limit')"
	put ~/.cache/huggingface/token
	run -0 odd_host 'mount -t tmpfs srv /srv; mkdir /srv/datasets' 'aw --dry-run'
	for text in '/data from /srv/datasets' huggingface/token EDITOR 'network: host'; do
		contains "$output" "$text"
	done
}

@test "agentwrap-agents(7): three ways to start an agent" {
	stand_in claude 'echo "in $PWD: $*"'
	run -0 --separate-stderr example agentwrap-agents.7 '--chat'
	same "${#lines[@]}" 3
	contains "${lines[0]}" "in $PROJECT:"
	contains "${lines[1]}" '--dangerously-skip-permissions -p fix the tests'
	lacks "${lines[2]}" "$PROJECT"
}

@test "agentwrap-agents(7): the sidecars load" {
	config "$(block agentwrap-agents.7 '[sidecar notes]')"
	mkdir ~/notes
	stand_in mcp-server-filesystem
	stand_in forge-mcp
	FORGE_TOKEN=token run -0 aw --dry-run
	contains "$output" 'mcp-server-filesystem /notes'
	contains "$output" 'forge-mcp --listen 127.0.0.1:3001'
}

@test "agentwrap-agents(7): docs are fetched, shown to the agent and listed" {
	needs jq
	config "$(block agentwrap-agents.7 '[docs git]')"
	aw --dry-run
	put ~/git/Documentation/git.md '# Git'
	git -C ~/git init -q && git -C ~/git add . && git -C ~/git commit -qm first
	sed -i "s|^git = .*|git = file://$HOME/git|" "$STATE/config"
	stand_in claude 'cat /docs/git/git.md'
	contains "$(example agentwrap-agents.7 '--update-docs git')" '# Git'
	same "$(aw --list=docs --json | members)" "$(block agentwrap-agents.7 '{"docs"' | members)"
}

@test "agentwrap-boxes(7): an image and a box" {
	needs busybox
	needs slirp4netns
	[ -w /dev/net/tun ] || skip 'needs root'
	# Directories stand in for the registry's images. The Containerfile's base needs the real one.
	make_root python:3.12 && make_root debian:12
	script python:3.12/usr/bin/python '#!/bin/sh' 'echo Python'
	script debian:12/usr/bin/apt-get '#!/bin/sh' '[ "$1" = update ] || ln -s echo-made "/usr/bin/$3"'
	script debian:12/usr/bin/echo-made '#!/bin/sh' 'echo made'
	run -0 --separate-stderr bash -ec "$(block agentwrap-boxes.7 'apt-get' | grep -v Containerfile)"
	same "$output" $'Python\nmade'
}

@test "agentwrap-boxes(7): the actions on a box" {
	needs busybox
	make_root ~/root
	script ~/root/usr/bin/make '#!/bin/sh' 'echo made'
	in_box dev true --image ~/root
	run -0 example agentwrap-boxes.7 '--snapshot=clean'
	contains "$output" made
	run -0 aw --list=boxes
	contains "$output" other
	lacks "$output" dev
}

@test "agentwrap-sandboxes(7): two agents at once" {
	for name in claude codex; do
		stand_in $name "touch $name; echo working; until [ -e enough ]; do sleep 0.02; done"
	done
	# Line by line, since a person takes a moment.
	mapfile -t steps < <(block agentwrap-sandboxes.7 '--abort')
	for step in "${steps[@]}"; do
		if [[ $step == *'has ended' ]]; then
			quietly --name a --enter -- touch enough
			wait "${SERVERS[@]:0:1}"
		fi
		eval "$step" <<<'touch entered' >../out 3>&-
		[[ $step == *'&' ]] || continue
		SERVERS+=($!)
		eventually grep -q working ../out
	done
	SERVERS=()
	same "$(echo *)" 'claude enough entered'
	contains "$(aw --list=snapshots)" green
	[[ -d $(sandbox_dir)@a && ! -e $(sandbox_dir)@b ]]
}

@test "agentwrap-sandboxes(7): hidden files" {
	for path in .env a/key.pem private/file a/private/file; do put $path; done
	stand_in claude 'find . -type f'
	same "$(example agentwrap-sandboxes.7 '--hide .env')" ./a/private/file
}

@test "agentwrap-sandboxes(7): two attempts from one snapshot" {
	inside 'touch parser'
	stand_in claude 'touch attempt'
	example agentwrap-sandboxes.7 '--from parser'
	pending_is 'A attempt' 'A parser'
}

@test "agentwrap-sandboxes(7): scriptreplay plays a log" {
	needs scriptreplay
	inside 'echo recorded'
	cd "$(sandbox_dir)/logs"
	for kind in log timing; do mv session_*.$kind session_DATE_TIME.$kind; done
	same "$(example agentwrap-sandboxes.7 'scriptreplay')" recorded
}

@test "agentwrap-serving(7): an MCP client's work is reviewed" {
	put ~/requests '{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "run", "arguments": {"command": "touch made"}}}'
	stand_in claude 'until [ "$1" = -- ]; do shift; done' \
		'coproc "${@:2}"; server=$!; cat ~/requests >&"${COPROC[1]}"; head -n 1 <&"${COPROC[0]}"; exec {COPROC[1]}>&-; wait $server'
	run -0 example agentwrap-serving.7 'claude mcp add'
	same "${lines[-1]}" 'A made'
}

@test "agentwrap-serving(7): a command over HTTP" {
	needs_own_network
	for name in curl jq openssl; do needs $name; done
	# curl would wait a second before it tries again.
	stand_in curl 'for _ in {1..200}; do (: </dev/tcp/127.0.0.1/8765) 2>&- && break; sleep 0.02; done' "exec $(command -v curl) \"\$@\""
	run -0 --separate-stderr bash -ec 'trap "kill \$!; wait" EXIT'$'\n'"$(block agentwrap-serving.7 'api()')" 3>&-
	same "$(jq -r .stdout <<<"${lines[-1]}")" Linux
}
