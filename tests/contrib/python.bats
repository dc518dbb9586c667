#!/usr/bin/env bats
# contrib/python, and TLS by a reverse proxy as the manual has it.
load contrib

install_client() {
	cp -R "$SOURCE/contrib/python" ~/source
	/usr/bin/python3 -m pip install -q --no-index --no-build-isolation --target ~/installed ~/source
	export PYTHONPATH=~/installed
	put_on_path
}

@test "the client installs with its types, and passes its tests and its README's example" {
	install_client
	[ -e ~/installed/agentwrap/py.typed ]
	run -0 /usr/bin/python3 -W error "$BATS_TEST_DIRNAME/client.py"
	contains "$output" 'Ran 6 tests'
	same "$(sed -n '/^```python/,/^```$/{/^```/!p}' ~/source/README.md | /usr/bin/python3)" '0 42'
}

@test "behind the manual's nginx, the client streams and uploads over TLS" {
	needs nginx
	needs_own_network
	start_server --serve=8765 --server-name sandboxes.example.org
	cd
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 \
		-keyout sandboxes.key -out sandboxes.crt 2>/dev/null
	{
		echo "daemon off; master_process off; pid pid; events {} http { access_log off;"
		printf '%s_temp_path .;' client_body proxy fastcgi uwsgi scgi
		sed -n '/^server {/,/^}/p' "$SOURCE/man/agentwrap-serving.7" | sed "s|/etc/ssl/[a-z]*|$HOME|; s|443|127.0.0.1:8443|"
		echo '}'
	} >nginx.conf
	background nginx nginx -e stderr -p "$HOME" -c nginx.conf
	export {SSL_CERT_FILE,CURL_CA_BUNDLE}="$HOME/sandboxes.crt" AGENTWRAP_URL=https://127.0.0.1:8443 AGENTWRAP_API_TOKEN=$TOKEN
	URL=$AGENTWRAP_URL
	eventually curl -so /dev/null "$URL"
	api 200 GET /health -H 'Host: sandboxes.example.org'
	fails 403 Host GET /health -H 'Host: other.example.org'
	PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$SOURCE/contrib/python run -0 /usr/bin/python3 -c 'import agentwrap
with agentwrap.Sandbox(timeout=20) as s:
    go = lambda *_: s.write_file("new", bytes(3000000)) or s.run("mv -n new go")
    print(s.run("echo; until [ -e go ]; do sleep 0.05; done; wc -c <go", on_output=go).stdout.strip())'
	same "$output" 3000000
}
