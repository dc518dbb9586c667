#!/usr/bin/env bats
# --allow-domain. agentwrap runs in a network of this file's own, where site.mjs is every server and the DNS.
# shellcheck disable=SC2016 # scripts for the sandbox's shell
load ../cli/common
load ../cli/running
load world

PROXY=127.0.0.1:31280

setup_file() {
	make_world DNS:site.test,DNS:other.test '127.0.0.1 localhost loop.test' '0.0.0.0 zero.test' '169.254.7.7 link.test' \
		'::ffff:127.0.0.1 mapped.test'
}

setup() { world_setup; }

# allowing HOST... -- SCRIPT
allowing() {
	local options=()
	while [ "$1" != -- ]; do
		options+=(--allow-domain "$1")
		shift
	done
	quietly "${options[@]}" -- bash -euc "$2"
}

heard() { cat "$WORLD/log"; }

# Sends a printf format to the proxy from the running sandbox, and prints all that comes back.
raw() { during "printf '$1' | socat -t 10 - TCP:$PROXY,shut-none" | tr -d '\r\0'; }

# Starts a real proxy that wants a password, as a company's would.
company_proxy() {
	needs tinyproxy
	printf '%s\n' 'Port 3128' 'BasicAuth alice s3cret-1' "LogFile \"$HOME/proxy.log\"" >~/proxy.conf
	"$WORLD/outside" tinyproxy -d -c ~/proxy.conf >/dev/null 2>&1 3>&- &
	SERVERS+=($!)
	eventually "$WORLD/outside" socat /dev/null TCP:127.0.0.1:3128 2>/dev/null
}

@test "an allowed host is reached by CONNECT, plain HTTP and SOCKS5, and in no other way" {
	run ! quietly -- curl -fsS http://192.0.2.1/hello
	run ! quietly -- curl -sS --noproxy '*' http://192.0.2.1/hello
	run -0 allowing site.test 192.0.2.1 -- "
		curl -sS https://site.test/hello http://SITE.test./hello
		curl -sS --socks5-hostname $PROXY https://site.test/hello
		curl -sS --socks5 $PROXY http://192.0.2.1/hello
		! curl -s --noproxy '*' http://192.0.2.1/hello && ! getent hosts site.test"
	same "$output" $'hello\nhello\nhello\nhello'
}

@test "another host is refused, never looked up, and named once with its flag" {
	run -0 --separate-stderr allowing site.test -- "
		curl -s -w '%{http_code}\n' http://other.test/hello
		curl -s -w '%{http_connect}\n' https://other.test/hello || true
		curl -s --socks5-hostname $PROXY http://other.test/hello || echo \$?
		curl -sL -o /dev/null -w '%{http_code}\n' http://site.test/away"
	line='agentwrap: refused a connection to other.test; allow it with: agentwrap --grant --allow-domain other.test'
	same "$output" "$line"$'\n403\n403\n97\n403'
	# shellcheck disable=SC2154
	same "$stderr" "$line"
	contains "$(heard)" 'DNS site.test'
	lacks "$(heard)" other.test
	grep -rqF "$line" "$STATE"
}

@test "a rule covers its own ports, and a wildcard only the names below it" {
	start_run --allow-domain '*.site.test' --allow-domain other.test:8080 2>~/said
	for case in a.site.test=200 a.b.site.test=200 other.test:8080=200 site.test=403 asite.test=403 \
		a.site.test:8080=403 other.test=403 192.0.2.1=403; do
		same "${case%=*}=$(during "curl -s -o /dev/null -w '%{http_code}' http://${case%=*}/hello")" "$case"
	done
	eventually grep -qF 'allow it with: agentwrap --grant --allow-domain a.site.test:8080' ~/said
	finish_run
}

@test "no more than a hundred refused hosts are named" {
	run -0 --separate-stderr allowing site.test -- 'curl -s "http://host[1-120].test/"'
	same "${#lines[@]}" 120
	same "$(grep -c 'refused a connection' <<<"$stderr")" 100
	same "$(grep -c 'the rest are not named' <<<"$stderr")" 1
}

@test "a name that leads to a local address is refused, unless that address is granted" {
	run -0 allowing '*.test' -- 'curl -s http://{loop,zero,link,mapped}.test/hello
		for host in 127.1 2130706433 0x7f.1 "[::ffff:7f00:1]"; do
			curl -s --noproxy "" --request-target "http://$host/hello" http://site.test/
		done'
	contains "$output" 'loop.test, which leads to a local address; allow it with: agentwrap --grant --allow-domain 127.0.0.1'
	contains "$output" 'link.test, which leads to a local address; allow it with: agentwrap --grant --allow-domain 169.254.7.7'
	same "$(grep -c '^agentwrap: refused' <<<"$output")" $((8 + 5))
	same "$(heard)" ''

	run -0 allowing '*.test' 127.0.0.1:80 -- 'curl -s http://{loop.test,mapped.test,loop.test:443}/hello'
	same "$(grep -cx hello <<<"$output")" 2
	contains "$output" 'refused a connection to loop.test'
}

@test "a lookup that hangs holds up no other connection" {
	export RES_OPTIONS=timeout:30
	start_run --allow-domain '*.test'
	during '(curl -s http://silent.test/; touch /tmp/over) >/dev/null &'
	eventually grep -q 'DNS silent.test' "$WORLD/log"
	same "$(during 'curl -s http://site.test/hello && test ! -e /tmp/over')" hello
	finish_run
}

@test "a plain connection carries one request, to the host that was checked" {
	start_run --allow-domain site.test --allow-domain second.test 2>/dev/null
	same "$(during 'curl -s http://{site,second}.test/hello')" $'hello\nhello'
	same "$(grep ^GET "$WORLD/log")" $'GET site.test /hello\nGET second.test /hello'

	next='GET http://other.test/second HTTP/1.1\r\nHost: other.test\r\n\r\n'
	answer=$(raw 'GET http://site.test/headers HTTP/1.1\r\nHost: other.test\r\nProxy-Authorization: x\r\n\r\n'"$next")
	contains "$answer" $'Host\nsite.test\nConnection\nclose'
	contains "$answer" 'Connection: close'
	lacks "$answer" keep-alive
	contains "$(raw 'POST http://site.test/echo HTTP/1.1\r\nContent-Length: 4\r\n\r\nbody'"$next")" body
	contains "$(raw 'POST http://site.test/echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nbody\r\n0\r\n\r\n'"$next")" body
	lacks "$(heard)" other.test
	finish_run
}

@test "large bodies pass whole in both directions at once" {
	head -c 12M /dev/urandom >data
	allowing site.test -- '
		curl -sS -T data http://site.test/echo | cmp - data
		curl -sS -T - http://site.test/echo <data | cmp - data
		curl -sS -T data https://site.test/echo | cmp - data'
}

@test "a malformed or oversized request gets its reason, and the proxy goes on" {
	start_run --allow-domain site.test --allow-domain site.test:81 --allow-domain nowhere.example 2>~/said
	contains "$(raw 'GET /hello HTTP/1.1\r\n\r\n')" '400 agentwrap: this is a proxy'
	contains "$(raw '\026\003\001')" '400 agentwrap: this proxy speaks'
	contains "$(raw 'GET http://site.test/ HTTP/1.1\r\nA: %70000s\r\n\r\n')" '431 agentwrap'
	same "$(heard)" ''
	contains "$(during 'curl -s http://site.test:81/')" 'cannot reach port 81 of site.test: Connection refused'
	contains "$(during 'curl -s http://nowhere.example/')" 'cannot look up nowhere.example'
	eventually grep -q 'cannot look up nowhere.example' ~/said
	contains "$(raw 'CONNECT site.test:80 HTTP/1.1\r\n\r\nGET /hello HTTP/1.0\r\n\r\n')" hello
	finish_run
}

@test "connections past the limit are turned away, and room comes back" {
	cp "$TOOLS/traffic" .
	ulimit -n 332
	exec {served}< <(exec "$WORLD/outside" "$TOOLS/traffic" serve 7000 3>&-)
	SERVERS+=($!)
	read -r -u "$served"
	start_run --allow-domain 127.0.0.1:7000 2>~/said
	same "$(during "./traffic hold 110 7000 ${PROXY#*:}")" 100
	eventually during "./traffic requests 3 7000 ${PROXY#*:}"
	finish_run
	same "$(grep -c 'the proxy has no room beyond 100 connections' ~/said)" 1
}

@test "git, npm and pip work with no set-up, under a company's CA" {
	needs npm && needs pip && needs python3
	mkdir -p ~/made/{package,toy-1.dist-info} "$WORLD/www/simple/toy" && cd ~/made
	git init -q source && git -C source commit -q --allow-empty -m First
	git clone -q --bare source "$WORLD/www/toy.git" && git -C "$WORLD/www/toy.git" update-server-info
	echo '{"name":"toy","version":"1.0.0"}' >package/package.json && tar czf "$WORLD/www/toy.tgz" package
	echo '{"name":"toy","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"toy","version":"1.0.0",
		"dist":{"tarball":"https://site.test/toy.tgz"}}}}' >"$WORLD/www/toy"
	printf 'Metadata-Version: 2.1\nName: toy\nVersion: 1\n' >toy-1.dist-info/METADATA
	printf 'Wheel-Version: 1.0\n' >toy-1.dist-info/WHEEL
	python3 -m zipfile -c "$WORLD/www/toy-1-py3-none-any.whl" toy-1.dist-info
	echo '<a href="/toy-1-py3-none-any.whl">toy</a>' >"$WORLD/www/simple/toy/index.html"
	cd "$PROJECT"

	run -0 allowing site.test -- 'cd /tmp
		git clone -q https://site.test/toy.git && git -C toy log --format=%s
		npm install --silent --no-audit --no-update-notifier --fetch-retries 0 --registry https://site.test --prefix . toy@1
		pip download -q --disable-pip-version-check --index-url https://site.test/simple toy
		ls node_modules/toy/* ./*.whl'
	same "$output" $'First\n./toy-1-py3-none-any.whl\nnode_modules/toy/package.json'
}

@test "node's own fetch reaches an allowed host and its own loopback, beside the user's NODE_OPTIONS" {
	cat >fetch.mjs <<-'END'
		import http from 'node:http';
		const show = (url, init) => fetch(url, init).then((r) => (r.ok ? r.text() : r.status), () => 'failed');
		const own = http.createServer((request, response) => response.end('own')).listen(0, '127.0.0.1', async () => {
			console.log(process.title, await show('https://site.test/echo', { method: 'POST', body: 'secure' }),
				await show('http://site.test/echo', { method: 'POST', body: 'plain' }),
				await show(`http://127.0.0.1:${own.address().port}/`), await show('https://other.test/hello'));
			process.exit();
		});
	END
	NODE_OPTIONS=--title=inherited run -0 --separate-stderr allowing site.test -- 'node fetch.mjs'
	same "$output" 'inherited secure plain own failed'
	contains "$stderr" '--allow-domain other.test'
	run -0 --separate-stderr quietly --allow-domain site.test --setenv NODE_OPTIONS --title=set -- node fetch.mjs
	same "$output" 'set secure plain own failed'
}

@test "the sandbox's own loopback and a port of the host's bypass the proxy" {
	run -0 quietly --allow-domain site.test --allow-host-port 8080 --allow-host-port "${PROXY#*:}" -- \
		curl -sS http://{localhost:8080,127.0.0.1:8080,site.test}/hello
	same "$output" $'hello\nhello\nhello'
	run -7 allowing site.test -- 'curl -s http://localhost:8080/hello'
}

@test "it goes through the host's proxy, whose credentials stay outside" {
	company_proxy
	url=http://alice:s3cret%2d1@127.0.0.1:3128
	export http_proxy=$url HTTPS_PROXY=$url npm_config_https_proxy=$url TOOL_FLAGS="--via $url" no_proxy=.second.test
	run -0 allowing '*.test' -- 'curl -s {https://site,http://site,http://a.second,http://loop}.test/hello'
	same "$(grep -cx hello <<<"$output")" 3
	contains "$output" 'loop.test, which leads to a local address'
	contains "$(<~/proxy.log)" 'CONNECT site.test:443'
	contains "$(<~/proxy.log)" 'GET http://site.test/hello'
	lacks "$(<~/proxy.log)" second.test

	run -0 allowing site.test -- 'env; curl -s http://site.test/headers http://other.test/; curl -si -X TRACE http://site.test/'
	lacks "$output" s3cret
	lacks "$output" "$(printf alice:s3cret | base64)"
	lacks "$(<~/proxy.log)" other.test
	contains "$(quietly --allow-net -- env)" s3cret
	run -0 aw --dry-run --allow-domain site.test
	contains "$output" 'tunnels through 127.0.0.1:3128'
	lacks "$output" s3cret

	HTTPS_PROXY=alice:wrong@192.0.2.1:3128 run ! allowing site.test -- 'curl -s https://site.test/hello'
	contains "$output" "the host's proxy failed"
	contains "$output" 'check HTTPS_PROXY on the host'
	HTTPS_PROXY=socks5://127.0.0.1:3128 refused 125 'only an http:// one' quietly --allow-domain site.test -- true
}

@test "a proxy of the host's at the machine's own address does not lead to its loopback either" {
	company_proxy
	http_proxy=alice:s3cret-1@site.test:3128 run -0 allowing '*.test' -- 'curl -s http://{site,loop}.test/hello'
	same "$(grep -cx hello <<<"$output")" 1
	contains "$output" 'loop.test, which leads to a local address'
}

@test "an error page of the host's proxy is withheld if it could quote the password" {
	ask='curl -si http://other.test/quote'
	contains "$(http_proxy=site.test:8080 allowing other.test -- "$ask")" other.test
	http_proxy=alice:s3cret@site.test:8080 run -0 allowing other.test -- "$ask"
	contains "$output" '503 Service Unavailable'
	lacks "$output" "$(printf alice:s3cret | base64)"
}

@test "tools' own proxy settings give way, and other variables stay as they are" {
	git init -q --bare "$WORLD/www/empty.git" && git -C "$WORLD/www/empty.git" update-server-info
	git config --global http.proxy http://corp.test:3128
	export REVERSE_PROXY=app:8080 PIP_PROXY=corp.test:3128 YARN_PROXY=corp.test:3128
	export MAVEN_OPTS='-Xmx2g -Dhttps.proxyHost=corp.test -Dhttps.proxyPassword=s3cret -ea'
	run -0 quietly --allow-domain site.test --unsetenv YARN_PROXY -- sh -c \
		'git ls-remote https://site.test/empty.git && echo $REVERSE_PROXY $PIP_PROXY ${YARN_PROXY-unset} $MAVEN_OPTS'
	contains "$output" "app:8080 http://$PROXY unset -Dhttp.proxyHost=127.0.0.1 "
	contains "$output" ' -Xmx2g -ea'
	lacks "$output" corp.test
}

@test "a CA's file or directory is shown, and no key with it" {
	mkdir ~/certs && cp "$WORLD"/{ca.pem,key} ~/certs
	ln -s ca.pem ~/certs/"$(openssl x509 -hash -noout -in ~/company.pem).0"
	cp "$WORLD/site.pem" ~/both.pem
	unset SSL_CERT_FILE CURL_CA_BUNDLE
	SSL_CERT_DIR=~/certs PIP_CERT=~/both.pem run -0 allowing site.test -- \
		'curl -sS --capath ~/certs https://site.test/hello; test ! -e ~/both.pem -a ! -e ~/certs/key'
	contains "$output" hello
	contains "$output" 'both.pem holds a private key'
	quietly -- test ! -e ~/company.pem
}

# The two processes that have a system call filter and the host's mounts.
proxy_processes() {
	local pid
	for pid in $(descendants "$RUN_PID"); do
		! cmp -s "/proc/$pid/mountinfo" "/proc/$RUN_PID/mountinfo" || echo "$pid"
	done
}

@test "the proxy is confined from the start, holds none of the host's environment, and dies with a killed run" {
	HOST_SECRET=hush start_run --allow-domain site.test
	mapfile -t pids < <(proxy_processes)
	same "${#pids[@]}" 2
	for pid in "${pids[@]}"; do
		same "$(grep -cE '^(Cap(Prm|Eff):.0+|NoNewPrivs:.1|Seccomp:.2)$' "/proc/$pid/status")" 4
		run ! grep -qs hush "/proc/$pid/environ"
	done
	grep -q hush "/proc/$RUN_PID/environ"
	kill -KILL "$RUN_PID"
	eventually ended "${pids[@]}"
}
