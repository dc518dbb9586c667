#!/usr/bin/env bats
# Offline docs: fetching them from a directory, a repository and a site; listing, mounting and searching them.
# shellcheck disable=SC2016,SC2034,SC2154 # scripts for the sandbox are quoted; teardown reads RUN_PID; run sets stderr
load common

setup_file() {
	export WEB=$BATS_FILE_TMPDIR SERVER SITE OTHER SECURE
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=docs \
		-addext subjectAltName=IP:127.0.0.1 -keyout "$WEB/key.pem" -out "$WEB/cert.pem" 2>/dev/null
	node "$BATS_TEST_DIRNAME/docs-site.mjs" "$WEB" 3>&- &
	SERVER=$!
	eventually test -s "$WEB/sites"
	read -r SITE OTHER SECURE <"$WEB/sites"
}

teardown_file() { kill "$SERVER"; }

setup() {
	common_setup
	unset {http,https,all,no}_proxy {HTTPS,ALL,NO}_PROXY SSL_CERT_{FILE,DIR}
	rm -rf "${WEB:?}"/{www,log}
	mkdir -p "$STATE/profiles"
	DOCS=$STATE/docs
}

put() { mkdir -p "${1%/*}" && printf '%s\n' "${@:2}" >"$1"; }
section() { printf '%s\n' "[docs $1]" "${@:2}" >>"$STATE/config"; }
update() { "$AGENTWRAP" --update-docs "$@"; }
listed() { "$AGENTWRAP" --list=docs "$@"; }
files_of() { (cd "$DOCS/$1/current/pages" && find . ! -type d -printf '%P\n' | sort | xargs); }
editions() { find "$DOCS/$1" -maxdepth 1 -name 'edition-*' | wc -l; }
commit() { git -C "$1" add -A && git -C "$1" commit -qm docs; }

fetched() {
	put ~/"$1"/guide.md "${@:2}"
	section "$1" "dir = ~/$1"
	update --quiet "$1"
}

call() { printf '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"%s","arguments":%s}}\n' "$@"; }
texts() { jq -j '.result | (if .isError then "error: " else "" end) + .content[0].text | sub("\n*$"; "\n")'; }

# serve NAME...: the search server, outside any sandbox.
serve() {
	local name
	for name; do ln -sf "$DOCS/$name/current/index" "$BATS_TEST_TMPDIR/$name"; done
	"$AGENTWRAP-docs" serve "${@/#/$BATS_TEST_TMPDIR/}"
}

@test "a directory is copied without links, hidden names and files that are too large, and its pages are counted" {
	put ~/secret/key.md secret
	put ~/src/a.md '# A' && put ~/src/sub/b.html '<p>b' && put ~/src/code.c 'int c;' && put ~/src/.env TOKEN=1
	ln -s ~/secret/key.md ~/src/link.md && ln -s ~/secret ~/src/linked && mkfifo ~/src/fifo.md
	truncate -s 17M ~/src/big.txt
	section mine 'dir = ~/src'
	run -0 --separate-stderr update
	same "$output" 'Updated mine: 2 pages.'
	contains "$stderr" 'left out big.txt (larger than 16 MiB)'
	same "$(files_of mine)" 'a.md code.c sub/b.html'
}

@test "subdir takes a part, and cannot lead out of the source; nor can the state directory be a source" {
	put ~/src/doc/a.md a && put ~/src/b.md b && put ~/secret/key.md secret && ln -s ~/secret ~/src/link
	section part 'dir = ~/src' 'subdir = doc/'
	section up 'dir = ~/src' 'subdir = ../secret'
	section link 'dir = ~/src' 'subdir = link'
	section home 'dir = ~'
	run -1 --separate-stderr update --json
	same "$(jq -c '[.docs[] | [.name, .updated, .pages]]' <<<"$output")" \
		'[["part",true,1],["up",false,null],["link",false,null],["home",false,null]]'
	contains "$stderr" 'docs up: subdir ../secret leads out of the source'
	contains "$stderr" 'may hold no link'
	contains "$stderr" 'overlaps the state directory'
	same "$(files_of part)" a.md
}

@test "a repository gives one branch's plain files, and no hook, filter or submodule is run" {
	git init -q ~/repo && put ~/repo/doc/old.md old && commit ~/repo
	git -C ~/repo checkout -qb next
	put ~/repo/doc/new.md new && put ~/repo/.gitattributes '* filter=spy' && ln -s /etc/passwd ~/repo/doc/link.md
	git clone -q ~/repo ~/repo/doc/module 2>/dev/null && commit ~/repo 2>/dev/null
	git -C ~/repo checkout -q main 2>/dev/null
	put ~/hooks/reference-transaction '#!/bin/sh' 'touch ~/hooked' && chmod +x ~/hooks/*
	git config --global core.hooksPath ~/hooks
	git config --global filter.spy.smudge 'touch ~/filtered; cat'
	git clone -qb next ~/repo ~/plain && rm ~/hooked ~/filtered

	section next 'git = ~/repo' 'branch = next' 'subdir = doc'
	section main "git = file://$HOME/repo"
	GIT_DIR=/nonexistent run -0 --separate-stderr update --json
	same "$(jq -r '.docs[0].revision' <<<"$output")" "$(git -C ~/repo rev-parse next)"
	same "$(files_of next), $(files_of main)" 'new.md old.md, doc/old.md'
	same "$(cat "$DOCS/next/current/pages/new.md")" new
	same "$(find ~ -name hooked -o -name filtered -o -name clone)" ''
}

@test "a URL or a branch is never an option or a command, and a password is not shown" {
	not_sanitized
	git init -q ~/repo && put ~/repo/a.md a && commit ~/repo
	git config --global protocol.ext.allow always
	run ! git ls-remote "ext::touch $HOME/ran"
	rm ~/ran
	section ext "git = ext::touch $HOME/ran"
	section option "git = --upload-pack=touch $HOME/ran"
	section branch 'git = ~/repo' "branch = --upload-pack=touch $HOME/ran"
	section url "url = --output-file=$HOME/ran"
	section login "git = ${SITE/\/\////me:hunter2@}/none"
	run -125 update
	contains "$output" "transport 'ext' not allowed"
	contains "$output" "repository '--upload-pack=touch"
	contains "$output" 'Remote branch --upload-pack=touch'
	contains "$output" "url is not a site's address"
	contains "$output" "fetching login from git $SITE/none"
	lacks "$output$(listed)" hunter2
	[ ! -e ~/ran ]
}

@test "a repository cannot write above the pages, and one with too many entries or bytes is refused" {
	git init -q --bare ~/repo && cd ~/repo
	branch() { git branch "$1" "$(git commit-tree -m docs "$2")" && section "$1" 'git = ~/repo' "branch = $1"; }
	repeated() { seq -f "$1\\t%g" "$2" | sed 's/\\t/\t/' | git mktree; }
	page=$(echo text | git hash-object -w --stdin)
	tree=$(repeated "100644 blob $page" 400)
	branch dots "$(printf '40000 tree %s\t..\n100644 blob %s\ta.md\n' "$tree" "$page" | git mktree)"
	branch many "$(repeated "40000 tree $tree" 251)"
	branch large "$(repeated "100644 blob $(head -c 1M /dev/zero | git hash-object -w --stdin)" 1025)"
	run -1 update
	contains "$output" 'docs many: there are more than 100000 entries'
	contains "$output" 'docs large: there are more than 1024 MiB'
	same "$(cd "$DOCS/dots/current" && echo * pages/*)" 'index pages record pages/a.md'
	same "$(editions many) $(editions large)" '0 0'
}

@test "a site is mirrored below its path; no link or redirect leads elsewhere, and robots.txt is obeyed" {
	local links=(guide 'a%20b.html#top' 'a%20b.html?x=1' plain notes.txt gone.html private/x.html big.html logo.png
		away up ../blog.html %2e%2e/blog.html ..%2fblog.html /docs2/ "$OTHER/docs/plain" "//${OTHER#*//}/docs/")
	put "$WEB/www/docs/index.html" "$(printf '<a href="%s">link</a>\n' "${links[@]}")"
	put "$WEB/www/docs/guide/index.html" '<a href=deep.html>' && put "$WEB/www/docs/guide/deep.html" '<a href=..>up'
	for page in 'docs/a b.html' docs/plain docs/private/x.html blog.html docs2/index.html; do
		put "$WEB/www/$page" '<p>text'
	done
	put "$WEB/www/docs/notes.txt" notes && put "$WEB/www/docs/big.html" '!endless'
	put "$WEB/www/docs/away" "!302 $OTHER/docs/plain" && put "$WEB/www/docs/up" '!302 /blog.html'
	put "$WEB/www/robots.txt" 'User-agent: *' 'Disallow: /docs/private/'
	section web "url = $SITE/docs"
	run -0 update --verbose
	contains "$output" "leaving out $SITE/docs/gone.html (status 404)"
	contains "$output" 'leaving out big.html (larger than 16 MiB)'
	same "$(files_of web)" 'a b.html guide/deep.html guide/index.html index.html notes.txt plain.html'
	same "$(LC_ALL=C sort "$WEB/log")" "$(printf 'site %s\n' /docs \
		/docs/{,a%20b.html,away,big.html,gone.html,guide,guide/,guide/deep.html,notes.txt,plain,up} /robots.txt)"
}

@test "a page that only refreshes to another is followed, whether or not the URL is quoted" {
	put "$WEB/www/index.html" '<meta http-equiv=refresh content="0; url=a.html">'
	put "$WEB/www/a.html" "<meta http-equiv=refresh content=\"0; URL='b.html'\">" && put "$WEB/www/b.html" '<p>b'
	section web "url = $SITE"
	update
	same "$(files_of web)" 'a.html b.html index.html'
}

@test "a site that has moved, or is failing, is reported and leaves the old docs" {
	put "$WEB/www/index.html" '<a href=a.html>old</a>' && put "$WEB/www/a.html" '<p>a'
	section web "url = $SITE"
	update
	put "$WEB/www/a.html" '!503'
	run -125 update
	contains "$output" "$SITE/a.html answered with status 503; try again later"
	put "$WEB/www/index.html" "!301 $OTHER/"
	run -125 update
	contains "$output" "redirects to $OTHER/; if that is the site, make it the url"
	put "$WEB/www/index.html" '<p>new' && put "$WEB/www/robots.txt" '!500'
	run -125 update
	contains "$output" "$SITE/robots.txt answered with status 500; try again later"
	same "$(files_of web), $(editions web)" 'a.html index.html, 1'
}

@test "a broken connection is tried once more; a response that is cut short, or whose headers never end, fails" {
	put "$WEB/www/index.html" '!cut'
	section web "url = $SITE"
	run -125 update
	contains "$output" "cannot fetch $SITE/: "
	contains "$output" 'check the URL and the network'
	same "$(grep -cx 'site /' "$WEB/log")" 2
	put "$WEB/www/index.html" '!headers'
	run -125 update
	contains "$output" "cannot fetch $SITE/: "
}

@test "a site's certificate must be trusted, as by SSL_CERT_FILE" {
	put "$WEB/www/index.html" '<p>text'
	section web "url = $SECURE"
	run -125 update
	contains "$output" certificate
	[ ! -e "$WEB/log" ]
	SSL_CERT_FILE=$WEB/cert.pem update
	same "$(files_of web)" index.html
}

@test "a site is fetched through http_proxy, unless no_proxy names it" {
	put "$WEB/www/index.html" '<p>text'
	section web "url = $SITE"
	http_proxy=$OTHER update
	same "$(cat "$WEB/log")" "$(printf 'other %s\n' "$SITE"/{robots.txt,})"
	rm "$WEB/log"
	http_proxy=$OTHER no_proxy=127.0.0.1 update
	same "$(cat "$WEB/log")" "$(printf 'site %s\n' /{robots.txt,})"
}

@test "a login in .netrc goes to a site that asks for one, and to no other" {
	put "$WEB/www/index.html" '<a href=private>link</a>' && put "$WEB/www/private" '!login'
	put ~/.netrc 'machine 127.0.0.1 login me password hunter2'
	section web "url = $SITE"
	update
	same "$(cat "$DOCS/web/current/pages/private")" "Basic $(printf me:hunter2 | base64)"
	same "$(grep 'with login' "$WEB/log")" 'site /private with login'
}

@test "with a login in .netrc, a relative redirect is followed, and no message shows the password" {
	put "$WEB/www/docs/index.html" '<a href=guide>link</a>' && put "$WEB/www/docs/guide/index.html" '<p>text'
	put ~/.netrc 'machine 127.0.0.1 login me password hunter2'
	section web "url = $SITE/docs/"
	run -0 update
	same "$(files_of web)" 'guide/index.html index.html'
	put "$WEB/www/docs/index.html" '!301 /moved/'
	run -125 update
	contains "$output" 'redirects to /moved/;'
	lacks "$output" hunter2
}

@test "a page that passes the HTML parser's limits is read up to there, with a warning" {
	put "$WEB/www/index.html" "<p>early<a href=a.html></a>$(printf '<div>%.0s' {1..600})late<a href=b.html></a>"
	put "$WEB/www/a.html" '<p>a' && put "$WEB/www/b.html" '<p>b'
	section web "url = $SITE"
	run -0 update
	contains "$output" "left out the rest of $SITE/ (nested too deeply"
	same "$(files_of web)" 'a.html index.html'
	same "$(call read '{"path":"/docs/web/index.html"}' | serve web | texts)" early
}

@test "a slow update shows progress and keeps a second one out; killed, it leaves the old docs and no process" {
	not_sanitized
	put "$WEB/www/index.html" '<p>old'
	section web "url = $SITE"
	update
	put "$WEB/www/index.html" '<a href=slow>new</a>' && put "$WEB/www/slow" '!hang'
	SHELL=$BASH script -qfc "echo \$\$ >~/pid; exec '$AGENTWRAP' --update-docs" ~/screen </dev/null >/dev/null 3>&- &
	RUN_PID=$!
	eventually grep -q /slow "$WEB/log"
	run -125 update
	contains "$output" 'another agentwrap is updating them'
	eventually grep -q 'fetching web, pages: 1' ~/screen

	run -1 pgrep -P "$(cat ~/pid)"
	kill -KILL "$(cat ~/pid)"
	has_ended() { ! grep -qs '^State:.[^Z]' "/proc/$(cat ~/pid)/status"; }
	eventually has_ended
	same "$(cat "$DOCS/web/current/pages/index.html"), $(editions web)" '<p>old, 2'
	put "$WEB/www/slow" '<p>quick'
	update
	same "$(files_of web), $(editions web)" 'index.html slow.html, 1'
}

@test "a missing git is named with its package, and a site needs no other program" {
	section repo 'git = ~/repo'
	section web "url = $SITE"
	put "$WEB/www/index.html" '<p>text'
	run -1 env PATH=/nonexistent "$AGENTWRAP" --update-docs
	contains "$output" 'docs repo: git is not on PATH; install the git package'
	contains "$output" 'Updated web: 1 page.'
}

@test "sections of every profile are found, --dry-run fetches nothing, and a wrong name is refused" {
	put ~/src/a.md a
	put "$STATE/profiles/work.ini" '[docs manual]' 'dir = ~/src'
	put "$STATE/profiles/broken.ini" nonsense
	run -0 --separate-stderr update --dry-run
	same "$output" "Would update manual from dir $HOME/src."
	contains "$stderr" broken.ini
	[ ! -e "$DOCS" ]
	run -125 update manual manul
	contains "$output" 'there is no section [docs manul]; did you mean manual?'
	run -2 update ../manual
	[ ! -e "$DOCS" ]
	update manual
	same "$(files_of manual)" a.md
}

@test "the list has a line for each, with its state, age, pages and source" {
	same "$(listed)" ''
	fetched kept text && fetched moved text && fetched left text
	sed -i 's/"fetched": [0-9]*/"fetched": '$(($(date +%s) - 3 * 86400))/ "$DOCS/kept/current/record"
	rm "$STATE/config"
	section kept 'dir = ~/kept' && section moved 'git = ~/repo' 'branch = v2' && section new 'dir = /new'
	same "$(listed | tr -s ' ')" "kept fetched 3 days ago 1 page dir $HOME/kept
left orphaned just now 1 page dir $HOME/left
moved changed just now 1 page git ~/repo, branch v2
new missing - - dir /new"
	same "$(listed --json | jq -c '.docs[0, 3] | [.name, .state, .pages, (.fetched | type)]')" \
		$'["kept","fetched",1,"number"]\n["new","missing",null,"null"]'
}

@test "docs in a later format are refused and left as they are" {
	fetched mine text
	echo 2 >"$DOCS/mine/format"
	before=$(find "$DOCS" -printf '%p %T@\n')
	run -125 update
	contains "$output" 'has format 2, from a later agentwrap'
	run -125 aw --docs mine -- true
	contains "$output" 'has format 2'
	contains "$(listed)" unreadable
	same "$(find "$DOCS" -printf '%p %T@\n')" "$before"
}

@test "--docs shows just the named docs, read-only; '*' shows all that are fetched" {
	section never 'dir = /never'
	run -125 aw --docs never -- true
	contains "$output" 'docs never were never fetched; if --list=docs has them, run: agentwrap --update-docs never'
	aw --docs '*' -- test ! -e /docs
	fetched one first && fetched two second
	same "$(aw --quiet --docs one -- sh -c 'cat /docs/*/*; touch /docs/one/new 2>&1 | grep -c Read-only')" $'first\n1'
	same "$(aw --quiet --docs '*' --docs one --no-sidecars -- sh -c 'cat /docs/*/*; ! ls /run/agentwrap/mcp/* 2>&-')" \
		$'first\nsecond'
}

@test "the sidecar searches from inside, and a running sandbox keeps its docs through updates" {
	fetched mine '# Intro' 'about seals'
	start_run --docs mine
	put ~/mine/guide.md 'about penguins'
	update && update
	same "$(editions mine)" 2
	same "$(during 'tail -1 /docs/mine/guide.md')" 'about seals'
	same "$(during "echo '$(call search '{"query":"seal"}')' | /run/agentwrap/mcp/docs" | texts)" \
		$'/docs/mine/guide.md:1 (part 1) Intro\n  about seals'
	finish_run
	update
	same "$(editions mine)" 1
}

@test "every format is searched by its words, and a hit has its path, line and headings" {
	put ~/src/a.md '# Top' '' '## Inner' 'the wombat of Markdown'
	put ~/src/b.rst Title ===== '' 'the wombat of reST'
	put ~/src/c.html '<style>.hidden {}</style><script>hidden()</script>' '<h2>Head</h2><p>the <b>wom</b>bat &amp; HTML'
	put ~/src/d.1 '.TH D 1' '.SH NAME' 'the \fBwombat\fR of man' && gzip ~/src/d.1
	put ~/src/README 'the wombat of text'$'\e[2J'
	printf 'wombat\0' >~/src/binary.txt
	section mine 'dir = ~/src'
	update
	same "$(call search '{"query":"wombats"}' | serve mine | texts | paste - - | sort)" \
		'/docs/mine/README:1 (part 1)	  the wombat of text\033[2J
/docs/mine/a.md:3 (part 2) Top > Inner	  the wombat of Markdown
/docs/mine/b.rst:1 (part 1) Title	  the wombat of reST
/docs/mine/c.html:2 (part 1) Head	  the wombat & HTML
/docs/mine/d.1.gz:2 (part 2) D > NAME	  the wombat of man'
	same "$({ call search '{"query":"hidden"}' && call read '{"path":"/docs/mine/c.html"}'; } | serve mine | texts)" \
		$'No hits.\n## Head\nthe wombat & HTML'
}

@test "hits are ranked, limited and chosen by docs; a query is only text; a long page is read in steps" {
	fetched one '# Other' 'a retry, in passing' '# Retry' 'how to do it' '# A' a '# B' b '# C' c
	fetched two '# Flags' 'pass --no-retry to foo_bar()' "$(seq -f $'\nparagraph %g' 2000)"
	paths() { serve one two | texts | grep -v '^  ' | cut -d ' ' -f 1 | xargs; }
	same "$(call search '{"query":"retry","docs":"one"}' | paths)" '/docs/one/guide.md:3 /docs/one/guide.md:1'
	same "$(call search '{"query":"retry","limit":2,"docs":null}' | paths)" '/docs/two/guide.md:1 /docs/one/guide.md:3'
	same "$(call search '{"query":"passing zebra"}' | serve one | texts | head -2)" \
		$'No part has all of the words. These have some:\n/docs/one/guide.md:1 (part 1) Other'
	for query in '--no-retry' 'foo_bar(' '\"foo_bar' 'flags: ^foo* {'; do
		call search "{\"query\":\"$query\"}"
	done >~/calls
	same "$(paths <~/calls)" "$(echo /docs/two/guide.md:1{,,,})"
	same "$(call search '{"query":"NOT NEAR( AND *"}' | serve one | texts)" 'No hits.'
	same "$(call search '{"query":"how to zebra"}' | serve one | texts)" 'No hits.'

	run -0 texts < <(call read '{"path":"/docs/two/guide.md"}' | serve two)
	same "${lines[0]} ${lines[-1]}" '# Flags [The page goes on in part 9.]'
	next=$((${lines[-2]#paragraph } + 1))
	same "$(call read '{"path":"/docs/two/guide.md","part":9}' | serve two | texts | head -1)" "paragraph $next"
}

@test "the server negotiates a revision, ignores notifications, and outlives every bad message" {
	fetched mine text
	request() { printf '{"jsonrpc":"2.0","id":"%s","method":"%s","params":%s}\n' "$1" "$2" "${3:-"{}"}"; }
	stateless() { request "$1" "$2" '{"_meta":{"io.modelcontextprotocol/protocolVersion":"'"$3"'"}}'; }
	{
		request known initialize '{"protocolVersion":"2025-03-26"}'
		request unknown initialize '{"protocolVersion":"1999-01-01"}'
		echo '{"jsonrpc":"2.0","method":"notifications/initialized"}'
		printf '%s\n' '' '{oops' 7 "[$(request batched ping)]"
		request long ping "\"$(printf %70000s x)\""
		request method resources/list
		request tool tools/call '{"name":"rm"}'
		request list tools/list
		stateless discover server/discover 2026-07-28
		stateless future tools/list 2099-01-01
	} >~/messages
	same "$(serve mine <~/messages | jq -r '[.] | flatten[] | "\(.id) \(.error.code // (.result |
		.protocolVersion // .supportedVersions[0] // (.tools | values | map(.name)) // .))"')" \
		'known 2025-03-26
unknown 2025-11-25
null -32700
null -32600
batched {}
null -32600
method -32601
tool -32602
list ["search","read"]
discover 2026-07-28
future -32022'
	same "$({
		call search '{}' && call search '{"query":"a","limit":0}' && call search '{"query":"a","docs":"yours"}'
		call read '{"path":"/docs/mine/../../etc/passwd"}' && call read '{"path":"/docs/mine/guide.md","part":2}'
	} | serve mine | texts | cut -d ';' -f 1)" "error: query must be a string
error: limit must be a whole number from 1 to 50
error: there are no docs 'yours'
error: there is no page /docs/mine/../../etc/passwd
error: the page ends with part 1"
}

@test "agentwrap finds its programs where they are installed, says when it cannot, and leaves their libraries to them" {
	not_sanitized
	fetched mine text
	install -D "$AGENTWRAP" ~/prefix/bin/agentwrap
	run -125 ~/prefix/bin/agentwrap --update-docs
	contains "$output" "$HOME/prefix/libexec/agentwrap/agentwrap-setup is missing"
	install -D "$AGENTWRAP-setup" ~/prefix/libexec/agentwrap/agentwrap-setup
	~/prefix/bin/agentwrap --update-docs
	run -125 ~/prefix/bin/agentwrap --docs mine -- true
	contains "$output" "$HOME/prefix/libexec/agentwrap/agentwrap-docs is missing"
	needs readelf
	contains "$(readelf -d "$AGENTWRAP-docs")" libsqlite3
	lacks "$(readelf -d "$AGENTWRAP")" libsqlite3
	contains "$(readelf -d "$AGENTWRAP-setup")" libcurl
	run -1 grep -E 'libcurl|libxml2' <(readelf -d "$AGENTWRAP" "$AGENTWRAP-docs")
}
