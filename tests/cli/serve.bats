#!/usr/bin/env bats
# --serve: who may call, and the life of a sandbox.
# shellcheck disable=SC2016,SC2153
load serve

operations() { /usr/bin/python3 "$SOURCE/tests/cli/openapi.py" "$SOURCE/contrib/openapi.yaml"; }

@test "the specification has every route and no other, and each wants the token" {
	same "$(operations | sort)" "$(sed -nE 's|^\t\{ "([A-Z]+)", "(/v1[^"]*)".*|\1 \2|p' "$SOURCE/src/serve/routes.c" | sort)"
	start_server
	create
	while read -r method path; do
		path=${path/\{id\}/$ID}
		AUTHORIZATION='' fails 401 token "$method" "${path#/v1}"
	done < <(operations)
	for wrong in "Bearer ${TOKEN}x" "Bearer ${TOKEN%?}" "Basic $TOKEN" "$TOKEN" Bearer; do
		AUTHORIZATION=$wrong fails 401 token GET /health
	done
	AUTHORIZATION='' fails 401 token GET /nothing
	contains "$(curl -si "$URL/v1/health")" 'WWW-Authenticate: Bearer'
	same "$(AUTHORIZATION="bearer $TOKEN" api 200 GET /health | jq -c '[.status, .sandboxes]')" '["ok",1]'
	fails 404 route GET /nothing
	fails 405 method PUT /sandboxes
}

@test "a reply that the specification does not allow fails its test" {
	echo '{"status": "ok"}' >"$REPLIES/body"
	for reply in '200 application/json' '418 application/json' '200 text/plain'; do
		echo "GET /v1/health $reply body" >"$REPLIES/index"
		run -1 /usr/bin/python3 "$SOURCE/tests/cli/openapi.py" "$SOURCE/contrib/openapi.yaml" "$REPLIES"
	done
	rm "$REPLIES/index"
}

@test "on loopback a token is made if none is set, and any other address needs one" {
	AGENTWRAP_API_TOKEN='' "$AGENTWRAP" --backend="$ENGINE" --quiet --serve=localhost:0 2>"$LOG" 3>&- &
	SERVER=$!
	eventually grep -q TOKEN "$LOG"
	read -r _ _ _ URL _ TOKEN <"$LOG"
	TOKEN=${TOKEN#AGENTWRAP_API_TOKEN=}
	same ${#TOKEN} 64
	api 200 GET /sandboxes
	refused 125 'cannot listen' aw --serve="${URL##*:}"

	for address in 0.0.0.0:0 '[::]:0' 192.0.2.1:0; do
		refused 125 'needs a token' aw --serve="$address"
	done
	AGENTWRAP_API_TOKEN=' ' refused 125 'needs a token' aw --serve=0.0.0.0:0
}

@test "a mistake in the server's words stops it at the start" {
	for address in 70000 port 127.0.0.1: :80 ::1:80 'a b:80' 127.0.0.1:1:2; do
		refused 2 'is not [HOST:]PORT' aw --serve="$address"
	done
	refused 125 'write --serve=8765' aw --serve 8765
	refused 2 'runs no command' aw --serve -- true
	refused 2 'does not go with --serve' aw --serve --after=sync-out
	refused 2 'does not go with --serve' aw --serve --name a
	refused 2 'takes one project' aw --serve . ..
	refused 2 'needs a project' aw --serve --mode=write
	refused 2 'number of sandboxes' aw --serve --max-sandboxes 0
	refused 125 missing aw --serve=0 --mount-ro ~/missing
	none_on_disk
	contains "$(aw --serve --dry-run --allow-domain example.org .)" example.org
}

@test "a foreign Host or Origin is refused" {
	start_server --server-name Boxes.Example.org
	for host in localhost:1 boxes.example.org '[::1]:8765' 10.1.2.3; do
		api 200 GET /health -H "Host: $host" -H "Origin: https://$host"
	done
	for host in evil.example.org localhost.evil.example.org 127.0.0.1.evil.example.org ''; do
		fails 403 Host GET /health -H "Host:$host"
	done
	for origin in http://evil.example.org null http://127.0.0.1:1 "$URL.evil.example.org"; do
		fails 403 Origin POST /sandboxes -H "Origin: $origin"
	done
	none_on_disk
}

@test "a sandbox has no network, environment, agent state or token, whatever the config grants" {
	serve 0
	put ~/.claude/.credentials.json login
	put ~/data/file
	put ~/tools/file
	config '[network]' 'allow = host' '[mounts]' 'rw = ~/data' 'ro = ~/tools' 'ro = ~/.claude' 'home = true' '[env]' 'set = KEY=secret' \
		'keep = SECRET' '[run]' 'profile = claude' 'mode = write' 'after = sync-out' 'timeout = 8h'
	echo 'export SOURCED=secret' >"$STATE/sandbox_profile"
	export SECRET=secret
	look="env | grep -c secret; ls -d ~/{.claude/.credentials.json,data/file,tools/file} 2>/dev/null; (</dev/tcp/127.0.0.1/${ADDRESS##*:}) 2>/dev/null && echo reached; true"
	same "$(quietly -- bash -c "$look" 2>/dev/null | xargs)" "3 $HOME/.claude/.credentials.json $HOME/data/file $HOME/tools/file reached"

	start_server .
	create
	same "$(api 200 GET "$S" | jq -c '[.network, .mode, .limits.timeout, .limits.expire]')" '[false,"review",300,1800]'
	same "$(served "$look" | xargs)" "0 $HOME/tools/file"
	served 'echo new >made'
	stop_server
	[ ! -e made ]

	start_server --keep-env '*' --allow-net
	create
	contains "$(served "$look")" reached
	lacks "$(served 'env; cat /proc/*/environ /proc/*/cmdline 2>/dev/null; true' | tr -d '\0')" "$TOKEN"
	lacks "$(tr -d '\0' <"/proc/$SERVER/environ")" "$TOKEN"
}

@test "a client can narrow what the server was given, and never widen it" {
	serve 0
	put file
	reach="</dev/tcp/127.0.0.1/${ADDRESS##*:}"
	start_server --allow-host-port "${ADDRESS##*:}" --timeout 20 --expire 1m .
	create '{"env": {"A": "$(b) c"}, "memory": null}'
	served "$reach"
	same "$(served 'echo "$A"')" '$(b) c'
	same "$(call true '{timeout: 1000}' | jq .timeout)" 20

	create '{"network": false, "mode": "read", "timeout": 7.5}'
	same "$(api 200 GET "$S" | jq -c '[.network, .mode, .limits.timeout]')" '[false,"read",7.5]'
	run -1 served "$reach"
	run -1 served 'cat file && touch new'
	contains "$output" text
	fails 403 Read-only PUT "$S/file?path=new" -d text
	create '{"mode": "none"}'
	same "$(served "pwd; ls -A; ! ls $PROJECT 2>/dev/null")" /scratch

	fails 403 'at most 20' POST /sandboxes -d '{"timeout": 21}'
	fails 403 'at most 60' POST /sandboxes -d '{"expire": 61}'
	fails 403 'mode is review' POST /sandboxes -d '{"mode": "write"}'
	fails 403 memory POST /sandboxes -d '{"memory": 1e12}'
	for body in '{"project": "/etc"}' '{"mount_rw": "/"}' '{"name": "default"}'; do
		fails 400 'no argument' POST /sandboxes -d "$body"
	done
	fails 400 'must be a number' POST /sandboxes -d '{"timeout": "5"}'
	fails 400 'not the name' POST /sandboxes -d '{"env": {"A=B": ""}}'
	fails 413 '100 KiB' POST /sandboxes -d "{\"env\": {\"A\": \"$(printf %0110000d 0)\"}}"
	fails 400 'JSON object' POST /sandboxes -d '[]'
	fails 400 'not JSON' POST /sandboxes -d '{'
	same "$(api 200 GET /sandboxes | jq '.sandboxes | length')" 3
	stop_server

	start_server
	fails 403 'no network' POST /sandboxes -d '{"network": true}'
	fails 403 'no project' POST /sandboxes -d '{"mode": "read"}'
	create $'\xef\xbb\xbf{\r\n}\r\n'
}

@test "a client that does without the project does not get at it through a mount around it" {
	put ~/src/app/.env secret
	put ~/src/other text
	for mode in review none; do
		start_server --mount-rw ~/src --hide .env --mode=$mode ~/src/app
		create '{"mode": "none"}'
		same "$(served 'cat ~/src/other ~/src/app/.env; touch ~/src/app/new; mv ~/src/app ~/src/moved; true' 2>/dev/null)" text
		same "$(ls -A ~/src/app)" .env
		stop_server
	done
	aw --serve --dry-run --mount-rw ~/src --mode=none ~/src/app | grep -E "mask +$HOME/src/app "
}

@test "a client cannot discard the user's snapshot or the user's own run" {
	start_server .
	create
	served 'touch made'
	aw --snapshot=mine --name "$ID"
	same "$(api 200 DELETE "$S?discard=true" | jq .kept)" true
	contains "$(aw --list=snapshots)" mine
	create
	aw --abort --name "$ID"
	aw --name "$ID" -- touch mine
	same "$(api 200 DELETE "$S?discard=true" | jq .kept)" true
	same "$(aw --check-diff --name "$ID")" 'A mine'
}

@test "a server that can start no more sandboxes ends" {
	start_server
	kill -KILL "$(pgrep -P "$SERVER")"
	wait "$SERVER" || code=$?
	SERVER=
	same "$code" 125
	contains "$(cat "$LOG")" 'start the server again'
}

@test "a limit that is stated holds, and one that cannot be enforced is null or an error" {
	start_server
	create
	if [ "$(api 200 GET "$S" | jq .limits.memory)" = null ]; then
		contains "$(cat "$LOG")" 'no limit on memory'
		fails 403 'cannot enforce memory' POST /sandboxes -d '{"memory": 100000000}'
		refused 125 '--memory cannot be enforced' aw --serve=0 --memory 100M
	else
		same "$(call 'perl -e "\$x = q(x); \$x x= 600 << 20"' | jq -c '[.exit_code, .out_of_memory]')" '[137,true]'
	fi
}

@test "sandboxes are apart, and past their number one is refused until another is destroyed" {
	start_server --max-sandboxes 2
	create
	served 'touch /tmp/one ~/one one; sleep 1001 &'
	first=$S
	create
	same "$(served 'ls -d /tmp/one ~/one one 2>/dev/null; true')$(sleeps 1001)" 0
	fails 429 'limit of 2' POST /sandboxes
	same "$(api 200 DELETE "$first" | jq .kept)" false
	fails 404 'no sandbox' DELETE "$first"
	fails 404 'no sandbox' POST "$first/run" -d '{"command": "true"}'
	fails 404 'no sandbox' GET /sandboxes/default
	same "$(sandboxes_on_disk)" "$ID"
	create
}

@test "changes to the project outlast a sandbox and its server, unless the client discards them" {
	put file
	start_server .
	create
	api 200 DELETE "$S"
	create
	served 'echo unwanted >file'
	fails 400 'true or false' DELETE "$S?discard=1"
	same "$(api 200 DELETE "$S?discard=true" | jq .kept)" false
	none_on_disk

	create
	destroyed=$ID
	served 'echo one >>file'
	same "$(api 200 DELETE "$S" | jq .kept)" true
	create
	served 'echo two >other'
	stop_server
	contains "$(cat "$LOG")" "--check-diff --name $ID $PROJECT"
	same "$(ls)" file
	aw --prune
	aw --sync-out --name "$destroyed"
	aw --sync-out --name "$ID"
	same "$(cat file other | xargs)" 'text one two'
}

@test "an unused sandbox expires, but not while a command runs, and its changes are kept" {
	start_server .
	create '{"expire": 1}'
	served 'sleep 1.5; echo work >file'
	eventually grep -q "$ID" "$LOG"
	fails 404 expired GET "$S"
	same "$(aw --check-diff --name "$ID")" 'A file'
}

@test "what a served sandbox writes in its home is its own, and outlasts a restart" {
	start_server .
	create
	served 'echo work >~/notes'
	aw --abort --name "$ID"
	same "$(served 'cat ~/notes')" work
	contains "$(aw --check-diff --name "$ID")" 'K ~/notes'
	create
	served 'test ! -e ~/notes'
}

@test "the user can enter a served sandbox, or stop and sync it, and the next call starts it again" {
	start_server .
	create
	served 'echo work >file; touch /tmp/mark'
	quietly --enter --name "$ID" -- test -e /tmp/mark
	aw --abort --name "$ID"
	aw --sync-out --name "$ID"
	same "$(call 'cat file /tmp/mark' | jq -c '[.stdout, .restarted]')" '["work\n",true]'
	same "$(call true | jq .restarted)" false
}

@test "when the server is killed, its sandboxes end and are cleared up" {
	start_server .
	create '{"mode": "none"}'
	served 'touch file; sleep 1002 &'
	create
	mapfile -t pids < <(descendants "$SERVER")
	kill -KILL "$SERVER"
	SERVER=
	eventually ended "${pids[@]}"
	none_on_disk
	no_mounts_or_locks
	same "$(ls -A "$STATE")" $'config\nsandbox_profile\nscratch'
}

# As a loss of power would: nothing gets to clear up.
crash_all() {
	start_server .
	create '{"mode": "none"}'
	served 'touch file'
	create
	create
	served 'echo work >file'
	mapfile -t pids < <(descendants "$SERVER")
	kill -STOP "$SERVER" "${pids[@]}"
	kill -KILL "$SERVER" "${pids[@]}" 2>/dev/null || true
	SERVER=
	eventually ended "${pids[@]}"
	same "$(sandboxes_on_disk | wc -w)" 3
}

only_on_disk() { same "$(sandboxes_on_disk)" "$1"; }

@test "after a crash of everything, --prune or the next start clears up all but the work" {
	crash_all
	aw --prune --dry-run
	same "$(sandboxes_on_disk | wc -w)" 3
	aw --prune
	only_on_disk "$ID"
	aw --sync-out --name "$ID"
	same "$(cat file)" work
	aw --remove --name "$ID"

	rm file
	crash_all
	start_server
	eventually only_on_disk "$ID"
	same "$(aw --check-diff --name "$ID")" 'A file'
}

@test "neither --prune nor another server takes a live server's sandbox, even a stopped one" {
	start_server
	create
	served 'echo work >file'
	aw --abort --name "$ID"
	same "$(aw --check-diff --name "$ID")" 'A file'
	refused 125 'no project to apply' aw --sync-out --name "$ID"
	aw --prune --all --force
	aw --mcp </dev/null
	same "$(served 'cat file')" work
}

@test "--list=backends says what is usable, and why the rest is not" {
	script ~/bin/scontrol '#!/bin/sh' 'echo the controller is DOWN; exit 1'
	script ~/bin/kubectl '#!/bin/sh' 'echo no context >&2; exit 1'
	script ~/bin/sbatch '#!/bin/sh'
	export PATH=~/bin:$PATH
	run -0 aw --list=backends --json
	same "$(jq -r '.backends[].name' <<<"$output" | xargs)" 'fuse kernel cgroup images server slurm kubernetes'
	same "$(jq -c --arg e "$ENGINE" '[.backends[] | select(.name == ($e, "server", "slurm")).usable]' <<<"$output")" '[true,true,false]'

	mkdir ~/alone && cp "$AGENTWRAP"{,-init} ~/alone
	run -0 ~/alone/agentwrap --list=backends
	grep -E '^server +no .*agentwrap-serve is missing' <<<"$output"
	grep -E '^slurm +no .*DOWN' <<<"$output"
	refused 125 'make install' ~/alone/agentwrap --mcp
}

@test "a served sandbox has the user's settings without their secrets, where it looks for them" {
	put ~/xdg/git/config $'[a]\nb = c\ntoken = hush'
	XDG_CONFIG_HOME=~/xdg start_server .
	create
	same "$(served 'git config --global user.name New; git config user.name; git config --get-regexp ^a' | xargs)" 'New a.b c'
}
