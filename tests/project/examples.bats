#!/usr/bin/env bats
# The manual's examples and its tables of precedence, taken from the pages. Each literal block is used by a test here, or
# is in the list below.
# shellcheck disable=SC2016
load ../cli/common
load ../cli/running
load ../cli/image

# Not run here:
#   block agentwrap-grants.7 'ssh github.com'      needs GitHub; tests/grants/ssh.bats pushes so to a host of its own
#   block agentwrap-grants.7 'shot.png'            needs a display; tests/grants/clipboard.bats pastes so from real ones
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
	unset "${!ANTHROPIC_@}" "${!OPENAI_@}" "${!CLAUDE_@}" "${!CODEX_@}" "${!AGENTWRAP_@}" {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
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

# Turns a session into a script that prints each command and then runs it. A command starts with "$ " and goes on in
# lines that start with "> ". Printing leaves $? as it was.
replay_script() {
	local line shown='' command=''
	echo 'show() { local status=$?; echo "$1"; return $status; }'
	while IFS= read -r line; do
		if [[ $command && $line == '> '* ]]; then
			shown+=$'\n'$line command+=$'\n'${line:2}
			continue
		fi
		[ -z "$command" ] || printf 'show %q\n%s\n' "$shown" "$command"
		command=
		[[ $line != '$ '* ]] || shown=$line command=${line:2}
	done <<<"$1"$'\n'
}

# Runs a session, and compares all that it prints with the page, where the home is /home/me and a line of three dots
# stands for any lines.
replays() {
	local printed line pattern=
	printed=$(bash -c "$(replay_script "$1")" 2>&1 </dev/null 3>&- | sed "s|$HOME|/home/me|g; s/ *$//")
	while IFS= read -r line; do
		if [ "$line" = ... ]; then pattern+='*'; else pattern+=$(printf '%q' "$line")$'\n'; fi
	done <<<"$1"
	# shellcheck disable=SC2053 # the page is the pattern
	[[ $printed$'\n' == $pattern ]] || same "$printed" "$1"
}

session() { text=$(block "$@") && replays "$text"; }

stand_in() { script ~/bin/"$1" '#!/bin/bash' "${@:2}"; }
needs_own_network() { [ -n "${TEST_NAMESPACES-}" ] || skip 'needs root'; }
members() { jq -c '[paths | map(strings) | join(".")] | unique'; }

unused_blocks() {
	local page text
	grep -ohE "\b(block|example|session) agentwrap[^ ]* '[^']+'" "$BATS_TEST_FILENAME" |
		while read -r _ page text; do file_of "$page" "${text//\'/}" || echo missing; done | sort -u |
		comm -3 - <(printf '%s\n' "$BLOCKS"/* | sort) | xargs -r -n 1 basename
}

@test "every literal block is run, or listed with the reason why not" {
	same "$(unused_blocks)" ''

	printf '%s\n' '.Dl one' text '.Bd -literal' 'two \e' .Ed >new.7
	split_pages more "$SOURCE"/man/*.[1-8] new.7
	same "$(BLOCKS=$PWD/more unused_blocks)" $'new.7:1\nnew.7:3'
}

@test "a session fails unless its output is the page's" {
	replays $'$ seq 4; echo ~ \'*\' &&\n> false\n1\n...\n4\n/home/me *\n$ echo $?\n1'
	for wrong in $'$ echo a\nb' $'$ echo a\n*' '$ echo a >&2' $'$ true\na' $'$ seq 3\n...\n2'; do
		run ! replays "$wrong"
	done
}

@test "agentwrap(1): a run, a review and a sync" {
	stand_in make 'echo "$1" >result'
	run -0 example agentwrap.1 '-- make test'
	contains "$output" +test
	same "$(<result)" test
}

@test "agentwrap-sync(7): two sandboxes, and a sandbox and its snapshot, are compared" {
	quietly --name a -- touch first
	quietly --name b -- touch second
	same "$(example agentwrap-sync.7 '--against a')" $'D first\nA second'
	inside 'echo old >file'
	aw --snapshot=before
	inside 'echo new >file'
	contains "$(example agentwrap-sync.7 '--against default:before')" $'-old\n+new'
}

@test "agentwrap-sync(7): a program ties a sync to a review" {
	needs jq
	inside 'echo new >file'
	example agentwrap-sync.7 '>review.json'
	example agentwrap-sync.7 '--reviewed'
	same "$(<file)" new
}

@test "agentwrap-sync(7): the listing is the one that such changes get" {
	mkdir src && seq 9 | tee Makefile >src/main.c && echo old >src/old.c
	git init -q && git add . && git commit -qm first
	inside 'sed -i 1s/^/x/ Makefile src/main.c; git commit -q --allow-empty -m "Fix the parser"
		mv src/old.c src/new.c; mkdir vendor build; touch .envrc vendor/{1..1204}'
	echo build >.git/info/exclude
	sed -i 9s/^/y/ Makefile && sed -i 1s/^/y/ src/main.c
	without_ids() { sed -E 's/^  [0-9a-f]{7} /  ID /'; }
	same "$(aw --check-diff | without_ids)" "$(block agentwrap-sync.7 'renamed from' | without_ids)"
}

@test "agentwrap-sync(7): the lines for what only git holds are the ones that such work gets" {
	put src/main.c && git init -q && git add . && git commit -qm first
	inside 'echo try | tee x.sh >src/main.c; git add .; git commit -qm "Try a script"
		git rm -q x.sh; echo fix >src/main.c; git commit -qam "Fix the parser"
		echo note >notes.txt; git add notes.txt; rm notes.txt'
	without_ids() { sed -E 's/\b[0-9a-f]{7}\b/ID/'; }
	same "$(aw --check-diff | without_ids)" "$(block agentwrap-sync.7 'only in the index' | without_ids)"
}

@test "agentwrap(1): the JSON has the members of a real review" {
	needs jq
	put file && git init -q && git add . && git commit -qm first
	inside 'echo more >>file; git commit -qam second; mkdir ~/side'
	same "$(aw --check-diff --json | members)" "$(block agentwrap.1 '{"projects"' | members)"
}

# The examples of agentwrap-sync(7) and agentwrap-grants(7) work in ~/app. With these dates, commits get the page's ids.
in_app() {
	export GIT_{AUTHOR,COMMITTER}_DATE='1700000000 +0000'
	mv ~/src/app ~ && cd ~/app || return
}

in_repository() { in_app && session agentwrap-sync.7 'git init'; }
with_data() { in_app && session agentwrap-grants.7 'mkdir ~/data'; }

@test "agentwrap-sync(7): review, apply, undo, and apply a part" {
	in_repository
	session agentwrap-sync.7 'echo Test >TODO'
	session agentwrap-sync.7 '$ agentwrap --undo'
	session agentwrap-sync.7 '$ agentwrap --sync-out app.conf'
}

@test "agentwrap-sync(7): work is taken during a run" {
	in_repository
	session agentwrap-sync.7 'sleep 600 &'
}

@test "agentwrap-sync(7): an ignored file is applied when it is named" {
	in_repository
	session agentwrap-sync.7 'left-pad'
}

@test "agentwrap-sync(7): edits to one file are merged" {
	in_repository
	session agentwrap-sync.7 '$ cat app.conf'
}

in_conflict() { in_repository && session agentwrap-sync.7 '1 conflict left pending'; }

@test "agentwrap-sync(7): a conflict is settled with the sandbox's version" {
	in_conflict
	session agentwrap-sync.7 '$ agentwrap --sync-out --force'
}

@test "agentwrap-sync(7): a conflict is settled with the host's version" {
	in_conflict
	session agentwrap-sync.7 '$ agentwrap --sync-in --sync-only'
}

@test "agentwrap-sync(7): a conflict is settled in a merge tool" {
	in_conflict
	session agentwrap-sync.7 'merge.tool both'
}

@test "agentwrap-sync(7): a held change" {
	in_repository
	session agentwrap-sync.7 '1 held change'
}

@test "agentwrap-sync(7): commits come to the host" {
	in_repository
	session agentwrap-sync.7 'git log --oneline'
}

@test "agentwrap-sync(7): a sandbox stays behind, and is updated" {
	in_repository
	session agentwrap-sync.7 'git switch -q -c docs'
}

@test "agentwrap-sync(7): a diverged branch is merged" {
	in_repository
	session agentwrap-sync.7 '>>README'
	session agentwrap-sync.7 'git log --graph'
}

in_merge() { in_repository && session agentwrap-sync.7 'CONFLICT'; }

@test "agentwrap-sync(7): a conflict between commits is resolved" {
	in_merge
	session agentwrap-sync.7 'port = 8443'
}

@test "agentwrap-sync(7): conflicting commits are rejected" {
	in_merge
	session agentwrap-sync.7 'git merge --abort'
}

@test "agentwrap-sync(7): a work tree beside the project is kept, and copied out" {
	in_repository
	session agentwrap-sync.7 'worktree add -q ../side'
}

@test "agentwrap-sync(7): a commit that was amended is in the host's reflog" {
	in_repository
	session agentwrap-sync.7 'git reflog | grep'
}

# web_server ADDRESS COMMAND
web_server() {
	needs_own_network
	needs python3
	needs curl
	bash -c "exec $2" >/dev/null 2>&1 3>&- &
	SERVERS+=($!)
	eventually curl -so /dev/null "http://$1:8000"
}

@test "agentwrap-grants(7): a domain is refused, and then allowed" {
	with_data
	web_server 127.0.0.2 "$(block agentwrap-grants.7 '-b 127.0.0.2')"
	session agentwrap-grants.7 'refused a connection'
}

@test "agentwrap-grants(7): a port of the host" {
	with_data
	web_server 127.0.0.1 "$(block agentwrap-grants.7 '-b 127.0.0.1')"
	session agentwrap-grants.7 '--allow-host-port 8000'
}

@test "agentwrap-sandboxes(7): the settings of tools" {
	session agentwrap-sandboxes.7 '--keep-env ~/.npmrc'
}

@test "agentwrap-sandboxes(7): the history, and going back to a checkpoint" {
	mkdir docs && touch docs/{a,b}.md && git init -q && git add . && git commit -qm first
	stand_in claude true
	inside 'mkdir src tests; touch src/parse.c tests/parse.c'
	inside 'git add . && git commit -qm "Parse empty lists"'
	inside 'rm -r docs'
	for kind in commit checkpoint; do
		last() { grep "  $kind " | tail -n 1 | cut -c 20- | sed -E 's/@[0-9]+|\b[0-9a-f]{7}\b/ID/'; }
		same "$(aw --history | last)" "$(block agentwrap-sandboxes.7 'Parse empty lists' | last)"
	done
	sleep 2 && block agentwrap-sandboxes.7 '--restore @3 docs' | sed 's/@10m/@1s/' | bash -e
	same "$(aw --check-diff --name other)" $'A src/ (1 file)\nA tests/ (1 file)'
}

@test "agentwrap-grants(7): mounts" {
	with_data
	session agentwrap-grants.7 'Read-only file system'
	session agentwrap-grants.7 '--mount-overlay'
}

@test "agentwrap-grants(7): an agent that may use the clipboard finds wl-paste" {
	stand_in claude 'command -v wl-paste; echo "$XDG_SESSION_TYPE"'
	contains "$(DISPLAY=:99 example agentwrap-grants.7 '--allow-clipboard -- claude')" $'/wl-paste\nwayland'
}

@test "agentwrap-grants(7): variables" {
	with_data
	session agentwrap-grants.7 '--unsetenv'
}

@test "agentwrap-grants(7): what a dry run shows" {
	with_data
	quietly -- true # the first run writes the config
	session agentwrap-grants.7 '--dry-run'
}

# Prints the rows of the table in agentwrap(5) that has this heading, with a tab between the cells.
table() {
	sed -n "/^\.It Sy .*$1/,/^\.El/p" "$SOURCE/man/agentwrap.5" |
		sed '1d; $d; s/^\.It //; s/ Ta /\t/g; s/"//g'
}

# What a run with these options reaches, in the words of the table. ssh finds its settings through /etc/passwd.
reached() {
	odd_host 'mount --bind ~/passwd /etc/passwd; mount -t tmpfs ssh /etc/ssh' "aw --dry-run --json $1 -- true" | jq -r '
		[{host: "the host'\''s network", isolated: "the NAT"}[.network.mode] // empty] +
		[.grants[] | (.detail | sub("^me@"; "") | match("^\\w+").string | ascii_upcase) as $what |
			{domain: $what, "host-port": "port \($what)", ssh: "ssh to \($what)"}[.name] // empty] |
		if length == 0 then "nothing" else join(", ") end'
}

@test "agentwrap(5): the table of networks" {
	for name in jq ssh ssh-keygen; do needs $name; done
	needs slirp4netns
	[ -w /dev/net/tun ] || skip 'needs root'
	echo "me:*:$(id -u):$(id -g)::$HOME:/bin/sh" >~/passwd
	mkdir ~/.ssh
	odd_host 'mount --bind ~/passwd /etc/passwd' 'ssh-keygen -q -t ed25519 -N "" -f ~/.ssh/id_ed25519'
	echo "s $(<~/.ssh/id_ed25519.pub)" >~/.ssh/known_hosts
	profile web '[network]' 'domain = W'
	profile offline '[network]' 'allow = none'

	mapfile -t rows < <(table 'The sandbox reaches')
	((${#rows[@]} >= 20))
	for row in "${rows[@]}"; do
		IFS=$'\t' read -r line options wanted <<<"$row"
		section=network
		[[ $line != ssh* ]] || section=grants
		config "[$section]" "${line#(nothing)}"
		got=$(reached "${options#(nothing)}")
		same "$line, $options: ${got:-(an error)}" "$line, $options: $wanted"
	done
}

@test "agentwrap(5): the order of the sources, and the table of how settings combine" {
	# A new row needs a check below.
	same "$(table 'How they combine' | wc -l)" 13
	stand_in ada 'echo "$LAST"'
	profile ada '[agent]' 'key = ADA_KEY' '[env]' 'set = LAST=agent'
	for name in named one two; do profile $name '[env]' "set = LAST=$name"; done
	profile outer '[env]' 'set = LAST=outer' '[run]' 'profile = one'
	config '[env]' 'set = LAST=config'
	same "$(quietly -- printenv LAST) $(quietly -- ada)" 'config agent'
	config '[run]' 'profile = named'
	same "$(quietly -- ada) $(quietly --profile two --profile one -- ada) $(quietly --profile outer -- ada)" 'named one outer'
	same "$(quietly --setenv LAST typed --profile one -- ada)" typed

	config '[run]' 'mode = read' 'hide = a'
	touch a b c
	run ! quietly -- touch c
	same "$(quietly --mode=discard --hide b -- sh -c 'touch d; echo *')" 'c d'

	for name in config typed other; do put ~/$name/$name; done
	config '[mounts]' 'ro = ~/config:/same' 'ro = ~/other:/other'
	same "$(quietly --mount-ro ~/typed:/same -- sh -c 'echo /same/* /other/*')" '/same/typed /other/other'
	config '[mounts]' 'ro = ~/config' 'skip = ~/typed'
	profile mounts '[mounts]' 'ro = ~/other'
	same "$(quietly --profile mounts --mount-ro ~/typed --no-mount ~/config --no-mount ~/other -- ls ~)" $'bin\nsrc\ntyped'

	config '[env]' 'set = A=config' 'set = B=config' 'unset = B' 'unset = C' 'keep = D'
	same "$(C=c D=d quietly --unsetenv A --keep-env C --unsetenv D -- sh -c 'echo "$A,$B,$C,$D"')" ,config,c,

	config '[grants]' 'capability = NET_RAW' 'device = /dev/null:/dev/one' '[network]' 'publish = 3001' \
		'[sidecar notes]' 'command = true'
	profile more '[sidecar notes]' 'ro = ~/other:/notes'
	run -0 aw --dry-run --profile more --cap-add CHOWN --allow-device /dev/null:/dev/two --publish 3002 -- true
	for text in net_raw chown /dev/one /dev/two 3001 3002 'notes has ro'; do
		contains "${output,,}" "$text"
	done
}

@test "agentwrap-sandboxes(7): a sandbox follows its project" {
	mv ~/src/app ~ && cd ~/app && put README
	PROJECT=~/app inside 'echo more >>README'
	session agentwrap-sandboxes.7 'mv ~/app ~/shop'
}

@test "agentwrap(1): an unattended agent sees its key and no other variable" {
	stand_in claude 'echo "has ${ANTHROPIC_API_KEY-} ${OTHER-nothing else}: $*"'
	ANTHROPIC_API_KEY=key OTHER=other run -0 example agentwrap.1 '--profile npm'
	contains "$output" 'has key nothing else: '
	contains "$output" --dangerously-skip-permissions
}

@test "agentwrap-grants(7): a development server reaches the database, and is reached" {
	needs_own_network
	serve 5432
	cp "$TOOLS/endpoint" .
	stand_in npm './endpoint call 5432; ./endpoint serve 3000 >/dev/null & read -r'
	example agentwrap-grants.7 'npm run dev' >../out < <(eventually eval './endpoint call 3000 | grep hello' >../page 2>&1; echo)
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

@test "agentwrap-sandboxes(7): secrets" {
	in_repository
	session agentwrap-sandboxes.7 'STRIPE_KEY'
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

@test "the hook of the agents' page has its script inside" {
	mkdir ~/.claude ~/tools
	block agentwrap-agents.7 'PreToolUse' >~/.claude/settings.json
	script ~/tools/guard.sh '#!/bin/sh' 'echo guarded'
	same "$(quietly --profile claude -- sh -c ~/tools/guard.sh)" guarded
}

@test "the examples of --grant, --revoke, --resume and [project] work" {
	start_run --publish 3000
	example agentwrap-grants.7 '--grant --allow-domain docs'
	example agentwrap-grants.7 '--revoke'
	finish_run

	script ~/bin/pi '#!/bin/sh' 'echo "$*"'
	quietly -- pi -p first
	same "$(example agentwrap-agents.7 '--resume')" '-p first --continue'
	run -0 bash -ec "$(block agentwrap.1 'Now add the tests' | sed 's/--allow-gpu/--allow-nested/')"
	same "${lines[-1]}" '-p Now add the tests. --continue'

	config "$(block agentwrap.5 '[project ')"
	contains "$(aw --dry-run)" registry.npmjs.org
}
