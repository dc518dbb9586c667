#!/usr/bin/env bats
# --grant and --revoke. Every server is the test's own, on the loopback.
# shellcheck disable=SC2016 # scripts for the sandbox's shell
load ../cli/common
load ../cli/running
load ../cli/image

setup() {
	needs curl
	needs socat
	common_setup
	unset {http,https,all,no}_proxy {HTTP,HTTPS,ALL,NO}_PROXY
	cp "$TOOLS/endpoint" .
}

# Starts a server on the host that echoes, and sets PORT.
echo_server() {
	serve 0 && PORT=$ADDRESS
	kill "${SERVERS[-1]}" && eventually ended "${SERVERS[-1]}"
	socat "TCP-LISTEN:$PORT,bind=127.0.0.1,fork,reuseaddr" EXEC:cat 3>&- &
	SERVERS[-1]=$!
	eventually socat -u /dev/null "TCP:127.0.0.1:$PORT" 2>/dev/null
}

tunnel() { echo "PROXY:127.0.0.1:127.0.0.1:$1,proxyport=\${http_proxy##*:}"; }
reaches() { [ "$(during "echo ping | socat -t 5 - $1 2>/dev/null")" = ping ]; }

# hold NAME ADDRESS: opens a connection inside, which "ping NAME" uses; /tmp/NAME.over tells of its end.
hold() {
	during "mkfifo /tmp/$1.in; (socat -t 0 - $2 <>/tmp/$1.in >/tmp/$1.out; touch /tmp/$1.over) &>/dev/null &"
	ping "$1" first
}
ping() { during "echo $2 >/tmp/$1.in" && eventually during "grep -qs $2 /tmp/$1.out"; }

helpers() { for pid in $(descendants "$RUN_PID"); do cat "/proc/$pid/comm"; done | grep -cE '^agentwrap-(prox|conn|port)'; }

@test "a run with no network has no proxy running and reaches nothing, until it is granted a host" {
	echo_server && other=$PORT && echo_server
	start_run 2>~/said
	same "$(helpers)" 0
	line="refused a connection to 127.0.0.1:$PORT; allow it with: agentwrap --grant --allow-domain 127.0.0.1:$PORT"
	same "$(during "curl -s --noproxy '' http://127.0.0.1:$PORT/")" "agentwrap: $line"
	eventually grep -qF "$line" ~/said
	run -1 reaches "$(tunnel "$PORT")"

	run -0 aw --grant --allow-domain "127.0.0.1:$PORT"
	contains "$output" "granted --allow-domain 127.0.0.1:$PORT to the run in "
	reaches "$(tunnel "$PORT")"
	run -1 reaches "$(tunnel "$other")"
	run -1 reaches "TCP:127.0.0.1:$PORT"
	finish_run
}

@test "the refusal names the sandbox, and a grant is for that one alone" {
	echo_server
	start_run --name two 2>/dev/null
	contains "$(during "curl -s --noproxy '' http://127.0.0.1:$PORT/")" "--allow-domain 127.0.0.1:$PORT --name two"
	refused 125 'nothing is running' aw --grant --allow-domain "127.0.0.1:$PORT"
	same "$(aw --quiet --json --grant --allow-domain "127.0.0.1:$PORT" --name two | jq '.projects[0].granted')" true
	reaches "$(tunnel "$PORT")"
	finish_run
}

@test "revoking a host closes its connections, and no other" {
	echo_server && other=$PORT && echo_server
	start_run --allow-domain "127.0.0.1:$PORT" 2>/dev/null
	hold revoked "$(tunnel "$PORT")"
	aw --grant --allow-domain "127.0.0.1:$other"
	hold spared "$(tunnel "$other")"
	ping revoked second

	aw --revoke --allow-domain "127.0.0.1:$PORT"
	eventually during 'test -e /tmp/revoked.over'
	ping spared second
	run -1 reaches "$(tunnel "$PORT")"
	aw --grant --allow-domain "127.0.0.1:$PORT"
	reaches "$(tunnel "$PORT")"
	finish_run
}

@test "a host port comes and goes with its connections, also one from the start" {
	echo_server && first=$PORT && echo_server && second=$PORT && echo_server
	start_run --allow-host-port "$first" --allow-host-port "$second"
	run -1 reaches "TCP:127.0.0.1:$PORT"
	aw --grant --allow-host-port "$PORT"
	for port in "$first" "$second" "$PORT"; do hold "$port" "TCP:127.0.0.1:$port"; done

	aw --revoke --allow-host-port "$first" --allow-host-port "$PORT"
	eventually during "test -e /tmp/$first.over -a -e /tmp/$PORT.over"
	ping "$second" again
	run -1 reaches "TCP:127.0.0.1:$first"
	aw --grant --allow-host-port "$first"
	reaches "TCP:127.0.0.1:$first"
	finish_run
}

@test "a port is published and withdrawn, and one that is taken changes nothing" {
	echo_server && taken=$PORT && echo_server && free=$PORT
	kill "${SERVERS[-1]}" && eventually ended "${SERVERS[-1]}" && unset 'SERVERS[-1]'
	start_run 2>/dev/null
	during './endpoint serve 8000 &>/dev/null &'
	refused 125 "cannot listen on port $taken of the host" aw --grant --publish "$free:8000" --publish "$taken:8000" \
		--allow-domain "127.0.0.1:$taken"
	run -1 ./endpoint call "$free"
	run -1 reaches "$(tunnel "$taken")"
	refused 125 'cannot listen on port 8000 in the sandbox' aw --grant --allow-host-port 8000
	refused 125 "is the proxy's" aw --grant --publish "$free:31280"

	aw --grant --publish "$free:8000"
	same "$(./endpoint call "$free")" hello
	refused 125 "it has --publish $free:8000" aw --revoke --publish 8000
	aw --revoke --publish "$free:8000"
	run -1 ./endpoint call "$free"
	finish_run
}

@test "a profile of hosts is granted and revoked, and one with more needs a restart" {
	echo_server
	profile mirror '[network]' "domain = 127.0.0.1:$PORT"
	profile wide '[network]' "domain = 127.0.0.1:$PORT" '[env]' 'set = A=b'
	start_run 2>/dev/null
	refused 125 'needs a restart' aw --grant --profile wide
	refused 125 'needs a restart' aw --grant --profile claude
	run -1 reaches "$(tunnel "$PORT")"
	for name in npm pip cargo go gem maven github; do aw --quiet --grant --profile $name; done
	aw --grant --profile mirror
	reaches "$(tunnel "$PORT")"
	aw --revoke --profile mirror
	run -1 reaches "$(tunnel "$PORT")"
	finish_run
}

@test "a registry's profile brings the user's own registry, which outlasts other grants and not its revocation" {
	echo_server
	put ~/.npmrc "registry=http://127.0.0.1:$PORT/"$'\n@my:registry=https://npm.site.test/'
	start_run
	aw --grant --profile npm
	reaches "TCP:127.0.0.1:$PORT"
	finish_run
	start_run --profile npm
	aw --grant --allow-domain site.test
	aw --revoke --allow-domain npm.site.test:443
	finish_run
	run -0 aw --resume --dry-run
	contains "$output" registry.npmjs.org
	lacks "$output" npm.site.test
}

@test "a granted mount is read-only wherever it lies, and leaves no work behind" {
	put ~/data/deep/file hello
	put ~/single one
	start_run
	run -1 during 'cat ~/data/deep/file 2>&1'
	aw --grant --mount-ro ~/data --mount-ro ~/single --mount-ro ~/data/deep:/elsewhere/deep --mount-ro ~/single:/tmp/a/b
	same "$(during 'cat ~/data/deep/file ~/single /elsewhere/deep/file /tmp/a/b' | xargs)" 'hello one hello one'
	for path in ~/data/new ~/single /elsewhere/deep/file /elsewhere/new /new; do
		contains "$(during "touch $path 2>&1")" 'Read-only file system'
	done
	put ~/data/later text
	same "$(during 'cat ~/data/later')" text
	aw --grant --mount-ro ~/data --mount-ro ~/data/deep
	finish_run
	in_sync
}

@test "a granted mount has the masks and the checks of a start" {
	put ~/data/open hello
	put ~/data/keys/key secret
	put ~/data/sub/token secret
	put ~/data/sub/beside hello
	put ~/outside/file secret
	ln -s ~/outside planted
	config '[mounts]' 'mask = ~/data/keys' 'mask = ~/data/sub/token'
	start_run
	aw --grant --mount-ro ~/data --mount-ro ~:/whole
	same "$(during 'cat ~/data/open ~/data/sub/beside /whole/data/open' | xargs)" 'hello hello hello'
	lacks "$(during 'cat {~,/whole}/data/{keys/key,sub/token} 2>&1')" secret
	same "$(during "ls -A /whole/${STATE#"$HOME"/}")" ''
	refused 125 'a sandbox could have planted' aw --grant --mount-ro planted:/mnt/a
	refused 125 'in the state directory' aw --grant --mount-ro "$STATE:/mnt/a"
	refused 125 'belongs to the sandbox' aw --grant --mount-ro ~/data:/proc/a
	refused 125 'cannot mount' aw --grant --mount-ro ~/missing
	during 'ln -s /tmp ~/link'
	refused 125 'the way holds a link' aw --grant --mount-ro ~/outside:/mnt/a --mount-ro ~/outside:"$HOME/link/a"
	run -1 during 'cat /mnt/a/file 2>/dev/null'
	refused 125 'cannot be made there' aw --grant --mount-ro ~/outside:"$PROJECT/new"
	finish_run
}

@test "a mount is granted on an image, in a box, and where the home is not kept" {
	needs busybox
	make_root ~/root
	put ~/data/file hello
	for options in "--image $HOME/root" "--image $HOME/root --box mine" --mode=read; do
		# shellcheck disable=SC2086 # one word for each
		SHELL_INSIDE='sh' start_run $options
		aw --grant --mount-ro ~/data --mount-ro ~/data:/srv/data
		same "$(during 'cat ~/data/file /srv/data/file' | xargs)" 'hello hello'
		finish_run
	done
}

@test "what cannot change during a run is refused, and the rest of that request with it" {
	echo_server
	put ~/data/file
	start_run --allow-domain '*.site.test' --allow-domain a.site.test 2>/dev/null
	refused 2 '--allow-net cannot change during a run' aw --grant --allow-net
	refused 2 '--mount-rw cannot change during a run' aw --grant --mount-rw ~/data --allow-host-port "$PORT"
	refused 2 'needs to be told what' aw --grant
	refused 2 'does not go with --revoke' aw --revoke --save --allow-domain a.site.test
	refused 125 'needs a restart' aw --grant --mount-ro ~ --allow-host-port "$PORT" --allow-domain "127.0.0.1:$PORT"
	run -1 reaches "TCP:127.0.0.1:$PORT"
	run -1 reaches "$(tunnel "$PORT")"
	refused 125 'cannot be taken' aw --revoke --mount-ro ~/data
	refused 125 'has no grant --allow-domain b.site.test' aw --revoke --allow-domain b.site.test
	refused 125 'would stay open through' aw --revoke --allow-domain a.site.test
	aw --revoke --allow-domain A.site.test. --allow-domain '*.site.test'
	finish_run

	start_run --allow-net
	aw --grant --allow-domain site.test --allow-host-port "$PORT"
	refused 125 'cannot be taken from the host network' aw --revoke --allow-domain site.test
	finish_run
	start_run --clearenv
	refused 125 'needs a restart' aw --grant --allow-domain site.test
	finish_run
	start_run --cap-add net_raw
	refused 125 'needs a restart' aw --grant --mount-ro ~/data
	aw --grant --allow-host-port "$PORT"
	reaches "TCP:127.0.0.1:$PORT"
	finish_run
}

@test "--resume has the later grants, and lacks what was revoked" {
	echo_server && revoked=$PORT && echo_server
	put ~/data/file hello
	config '[network]' "host-port = $revoked"
	start_run 2>/dev/null
	aw --grant --mount-ro ../data --allow-domain "127.0.0.1:$PORT"
	aw --revoke --allow-host-port "$revoked"
	finish_run
	probe="cat ~/data/file; echo domain | socat - $(tunnel "$PORT"); echo port | socat - TCP:127.0.0.1:$revoked; :"
	same "$(aw --resume -- -c "$probe" 2>/dev/null | xargs)" 'hello domain'
	same "$(aw --resume 2>/dev/null | xargs)" 'hello domain'
	same "$(aw --resume --allow-host-port "$revoked" 2>/dev/null | xargs)" 'hello domain port'
	same "$(aw --resume --allow-net=none --mount-ro ~/data 2>/dev/null | grep -c domain)" 0
	same "$(aw -- bash -c "$probe" 2>/dev/null)" port
}
