#!/usr/bin/env bats
# The settings of the user's tools: the sandbox's own copies, without secrets, and with what they name.
# shellcheck disable=SC2016,SC2088
load common
load running
load image

setup() {
	common_setup
	unset CARGO_HOME GRADLE_USER_HOME GOENV GOPROXY XDG_CACHE_HOME "${!npm_config_@}" "${!NPM_CONFIG_@}" "${!PIP_@}" "${!UV_@}"
}

write() { put "$1" "$(printf '%s\n' "${@:2}")"; }

# Each file has the word "setting" in a setting, and the word "hush" in its secrets.
plant_secrets() {
	write ~/.gitconfig '# was hush' '[user]' 'name = setting' '[include]' 'path = .config/git/../more' \
		'[url "https://me:hush@git.example.org/"]' 'insteadOf = work:' '[http]' 'extraHeader = X-Pass: hush'
	write ~/.config/more '[sendemail]' 'smtpUser = setting' 'smtpPass = hush'
	write ~/.config/git/config '[credential]' 'username = setting' 'helper = "!echo password=hush #"'
	write ~/.npmrc $'\xef\xbb\xbf//npm.example.org/:_authToken=hush\r' $'tag=setting\r' '; _auth=hush'
	write ~/.config/pnpm/rc '//npm.example.org/:_password=hush' 'tag=setting'
	write ~/.yarnrc '"//npm.example.org/:_authToken" hush' 'tag setting'
	write ~/.yarnrc.yml 'npmAuthToken: |' '  hush' 'initScope: setting'
	write ~/.bunfig.toml '[install]' 'registry = { url = "https://example.org/setting", token = "hush" }'
	write ~/.config/pip/pip.conf '[global]' 'extra-index-url =' '  https://me:hush@example.org/setting'
	write ~/.config/uv/uv.toml '[[index]]' 'url = "https://me:hush@example.org/setting"'
	write ~/.cargo/config.toml '[registry]' 'token = "hush"' 'default = "setting"'
	write ~/.condarc 'channels:' '  - https://me:hush@example.org/setting'
	write ~/.config/jj/conf.d/a.toml 'user.name = "setting" # hush'
	write ~/.config/go/env 'GOPROXY=https://me:hush@example.org/setting'
	write ~/.m2/settings.xml '<settings><servers><server><id>setting</id><password>hush</password></server></servers></settings>'
	write ~/.gradle/gradle.properties 'repoPassword=hush' 'repoUser=setting'
}

# Prints how many files that can be read inside have the word: found_inside WORD [OPTION...]
found_inside() { quietly "${@:2}" -- sh -c 'grep -Rsl "$0" ~/ /run/agentwrap | wc -l' "$1"; }

@test "each tool's settings come in, and none of their secrets" {
	plant_secrets
	same "$(grep -rl hush ~ | wc -l)" 16
	for mount in --no-log --mount-home --mount-ro=~/.config --mode=discard; do
		same "$mount $(found_inside hush "$mount")" "$mount 0"
		same "$mount $(quietly "$mount" -- sh -c 'cd; cat .gitconfig .*rc .*.*ml .[cmg]*/*.* .config/more .config/*/* .config/jj/*/* 2>&- | grep -c "setting\([^s]\|$\)"')" "$mount 16"
	done
	same "$(inside 'git config sendemail.smtpUser; git ls-remote --get-url work:app')" $'setting\nhttps://git.example.org/app'
}

@test "git config --global and git lfs install work, last for one run, and leave the host's file alone" {
	needs git-lfs
	before=$(cat ~/.gitconfig)
	for option in --no-log --mount-home --mode=discard; do
		same "$(quietly "$option" -- sh -ec 'git config --global user.name New; git lfs install >/dev/null
			git config user.name; git config filter.lfs.required')" $'New\ntrue'
		same "$(inside 'git config user.name')" Test
	done
	same "$(cat ~/.gitconfig)" "$before"
	in_sync
}

@test "settings are found where a variable has moved them, and can be changed there" {
	mv ~/.gitconfig "$BATS_TEST_TMPDIR/old"
	for place in ~/.xdg ~/xdg "$BATS_TEST_TMPDIR/xdg"; do
		mkdir -p "$place/git" && cp "$BATS_TEST_TMPDIR/old" "$place/git/config"
		for variable in "XDG_CONFIG_HOME=$place" "GIT_CONFIG_GLOBAL=$place/git/config"; do
			same "$(export "${variable?}" && inside 'git config --global a.b c; git config user.name; git config a.b')" $'Test\nc'
			same "$(export "${variable?}" && quietly --clearenv -- git config user.name)" Test
		done
	done
	in_sync
}

@test "git's includes, excludes, attributes, hooks and template work through links into a dotfiles repository" {
	write ~/dotfiles/git/config '[core]' 'excludesFile = ~/.ignored' 'attributesFile = ~/dotfiles/attributes' \
		'hooksPath = ~/.config/git/hooks' '[init]' 'templateDir = ~/.template' '[include]' 'path = ../shared' \
		'[includeIf "gitdir:~/app/"]' 'path = work' '[includeIf "gitdir:~/other/"]' 'path = ~/.other'
	write ~/dotfiles/git/work '[user]' 'email = work@example.org' '[github]' 'token = hush' '[include]' 'path = config2'
	write ~/dotfiles/shared '[a]' 'b = shared'
	write ~/.other '[user]' 'email = other@example.org'
	put ~/dotfiles/ignored private
	put ~/dotfiles/attributes '* mark'
	put ~/dotfiles/diary hush
	put ~/.template/description mine
	script ~/dotfiles/scripts/check '#!/bin/sh' 'echo checked'
	mkdir ~/dotfiles/git/hooks ~/.config
	ln -s ../../scripts/check ~/dotfiles/git/hooks/pre-commit
	ln -s ../dotfiles/git ~/.config/git
	ln -s dotfiles/ignored ~/.ignored
	rm ~/.gitconfig
	session='git init -q; touch private file; git add .; git -c user.name=A commit -qm one 2>&1
		git log --format=%ae --name-only; git check-attr mark file; git config a.b; cat .git/description; rm -rf .git file private'
	on_host=$(bash -ec "$session")
	same "$on_host" $'checked\nwork@example.org\n\nfile\nfile: mark: set\nshared\nmine'
	same "$(inside "$session; git config --global c.d e; ! grep -Rs hush ~/ /run/agentwrap")" "$on_host"
	same "$(quietly --mount-home -- bash -ec "$session; git config --global c.d e; ! grep hush ~/dotfiles/git/work")" "$on_host"
	in_sync
}

@test "a clone that borrows objects works, and alternates open nothing but objects" {
	git init -q ~/first && put ~/first/file && git -C ~/first add . && git -C ~/first commit -qm one
	git clone -q --shared ~/first ~/second
	git clone -q --shared ~/second ~/app
	put ~/notes/diary
	echo ~/notes >>.git/objects/info/alternates
	same "$(inside 'git show HEAD:file 2>/dev/null; test ! -e ~/first/file -a ! -e ~/first/.git/config -a ! -e ~/notes')" text
}

@test "a submodule's alternates come in, and those that a sandbox has added do not" {
	git init -q ~/first && put ~/first/file && git -C ~/first add . && git -C ~/first commit -qm one
	git init -q ~/other && git init -q
	git -c protocol.file.allow=always submodule -q add --reference ~/first "file://$HOME/first" deep/part
	inside 'git -C deep/part show HEAD:file; echo ~/other/.git/objects >.git/objects/info/alternates'
	inside 'test -e .git/objects/info/alternates -a -e ~/first/.git/objects -a ! -e ~/other'
}

@test "alternates below modules are held, and those of no repository open nothing" {
	git init -q ~/other && git init -q
	inside 'mkdir -p .git/modules/a/b/objects/info; echo ~/other/.git/objects >.git/modules/a/b/objects/info/alternates'
	run aw --sync-out
	[ ! -e .git/modules/a/b/objects/info/alternates ]
	put .git/modules/c/objects/info/alternates ~/other/.git/objects
	inside 'test ! -e ~/other'
}

@test "alternates that a run in the mode write has added open nothing, and the user's own still work" {
	git init -q ~/first && put ~/first/file && git -C ~/first add . && git -C ~/first commit -qm one
	git init -q ~/other
	git clone -q --shared ~/first ~/app
	quietly --mode=write -- sh -c 'echo ~/other/.git/objects >>.git/objects/info/alternates'
	git clone -q --shared ~/app ~/borrower
	for words in '--mode=write' '--mode=review' ~/borrower; do
		run -0 quietly "$words" -- sh -ec 'git show HEAD:file; test ! -e ~/other'
		contains "$output" 'a sandbox could have changed'
	done
}

@test "what a run in the mode write has planted opens nothing for another project" {
	put ~/tax/return && script ~/tax/program '#!/bin/sh' && put ~/app/message && mkdir ~/other
	git config --global include.path ~/app/team
	mkdir ~/.claude && ln -s ~/app/{settings.json,CLAUDE.md} ~/.claude
	quietly --mode=write -- bash -ec 'ln -s ~/tax bin; mkdir tools; echo "#!$HOME/tax/program" >tools/run; chmod +x tools/run
		printf "[commit]\ntemplate = ~/app/message\n[core]\nhooksPath = ~/tax\nexcludesFile = ~/tax/return\n" >team
		git config -f team filter.a.clean "~/app/tools/run; ~/tax/program"; echo @~/tax/return >CLAUDE.md
		echo "{\"statusLine\": {\"command\": \"~/tax/program\"}}" >settings.json'
	PATH=$PATH:~/app/bin:~/app/tools quietly --profile claude ~/other -- sh -c 'test ! -e ~/tax -a -e ~/app/message -a -e ~/app/tools/run'
}

@test "a key of git's that names a file opens no directory" {
	put ~/tax/return
	git config --global commit.template '~/tax'
	run -0 inside 'test ! -e ~/tax'
	contains "$output" 'is not a file'
}

@test "a repository's config opens nothing, and each file that git will miss gets one line" {
	put ~/hooks/pre-commit && put ~/notes && put ~/.config/git/ignore private
	git init -q
	git config core.hooksPath '~/hooks' && git config include.path ../../notes
	git config core.excludesFile '~/.config/git/ignore' && git config core.attributesFile /dev/null
	git config commit.template ~/app/.git/HEAD
	echo '[a]' >~/notes
	run -0 inside 'test ! -e ~/hooks -a ! -e ~/notes; git check-ignore -q private'
	same "$output" "$(printf "agentwrap: git's settings: %s is named by a file that a sandbox can change, so the sandbox does not get it; --mount-ro would show it\n" '~/hooks' '~/notes')"
	same "$(quietly --mount-ro ~/hooks --no-mount ~/notes -- ls ~/hooks 2>&1)" pre-commit
}

@test "settings that another setting names, or that lie in a directory that it names, still lose their secrets" {
	write ~/.condarc 'password: hush' 'a: setting'
	write ~/.config/git/config '[core]' 'hooksPath = ~/.config/git' 'excludesFile = ~/.condarc' '[a]' 'token = hush'
	script ~/.config/git/pre-commit '#!/bin/sh'
	same "$(found_inside hush)" 0
	inside 'grep -q setting ~/.condarc; test -x ~/.config/git/pre-commit; git config --global a.b c'
}

@test "a directory of hooks comes without its repository and its secrets" {
	git init -q ~/hooks && git -C ~/hooks remote add origin https://me:hush@example.org/hooks
	script ~/hooks/pre-commit '#!/bin/sh' 'echo checked'
	put ~/hooks/.env A=hush
	write ~/hooks/lib/deploy.pem '-----BEGIN PRIVATE KEY-----' hush
	git config --global core.hooksPath '~/hooks'
	same "$(found_inside hush --mount-ro ~/hooks)" 3
	same "$(found_inside hush)" 0
	same "$(inside 'git init -q; git commit -q --allow-empty -m one 2>&1')" checked
}

@test "the scripts in git's filters and drivers work, unless they hold a secret" {
	script ~/tools/clean '#!/bin/sh' 'tr a-z A-Z'
	script ~/tools/show.sh '#!/bin/sh' '. ~/tools/word.sh'
	put ~/tools/word.sh 'echo converted'
	script ~/tools/crypt '#!/bin/sh' 'API_KEY=hush'
	put ~/tools/key hush
	git config --global filter.up.clean '~/tools/clean --key ~/tools/key'
	git config --global diff.up.textconv 'sh "$HOME/tools/show.sh"'
	git config --global filter.crypt.clean '~/tools/crypt'
	put .gitattributes 'a filter=up diff=up'
	run -0 inside 'git init -q; echo a >a; git add a; git show :a; git show --textconv :a; ! grep -r hush ~/tools'
	contains "$output" $'A\nconverted'
	contains "$output" '~/tools/crypt holds a secret'
}

@test "a repository's own hooks and filters open nothing, and each that is missing gets a line" {
	git init -q
	for name in hook clean; do script ~/tools/$name '#!/bin/sh'; done
	script own '#!/bin/sh'
	ln -s ~/tools/hook .git/hooks/pre-commit && ln -s ../../own .git/hooks/pre-push
	git config filter.up.clean 'sh ~/tools/clean'
	run -0 quietly -- test ! -e ~/tools
	same "${#lines[@]}" 2
	contains "$output" '~/tools/hook is behind a link'
	contains "$output" '~/tools/clean is named by a file'
	same "$(quietly --mount-ro ~/tools -- .git/hooks/pre-commit 2>&1)" ''
	rm -r .git/hooks && ln -s ~/tools .git/hooks
	contains "$(quietly -- test ! -e ~/tools 2>&1)" '~/tools is behind a link'
}

@test "pip's constraints come in, unless they hold a login" {
	for name in one two three; do put ~/pins/$name.txt tiktoken==0.9; done
	put ~/pins/login.txt '--index-url https://me:hush@example.org/simple'
	write ~/.config/pip/pip.conf '[install]' "constraint = $HOME/pins/one.txt $HOME/pins/login.txt" "  $HOME/pins/two.txt"
	same "$(UV_CONSTRAINT=~/pins/three.txt inside 'ls ~/pins' | xargs)" 'one.txt three.txt two.txt'
}

@test "no setting refers to a variable that is missing because it was withheld" {
	export NPM_TOKEN=hush PATH_TOKEN=hush PROJECT_TOKEN=hush OTHER_TOKEN=hush
	write ~/.npmrc 'ignore-scripts=true' '//example.org/:_authToken=${NPM_TOKEN}' '@a:registry=https://example.org/${PATH_TOKEN}/'
	write .npmrc '//example.org/:_authToken=${PROJECT_TOKEN}'
	same "$(inside 'cut -d = -f 1 ~/.npmrc; env | grep -E "^(NPM|PATH|PROJECT|OTHER)_TOKEN" | sort' | xargs)" \
		'ignore-scripts @a:registry PATH_TOKEN= PROJECT_TOKEN='
	contains "$(quietly --keep-env NPM_TOKEN -- cat ~/.npmrc)" '_authToken=${NPM_TOKEN}'
}

@test "a changed copy is never written over the host's file, even where the home's files are kept" {
	write ~/xdg/git/config '[a]' 'token = hush' 'b = c'
	export XDG_CONFIG_HOME=~/xdg
	inside 'git config --file ~/xdg/git/config a.b d; test "$(git config a.b)" = d; touch ~/xdg/git/new'
	aw --sync-out --force
	run aw --sync-out --force ~/xdg
	contains "$output" xdg
	same "$(git config a.token; git config a.b)" $'hush\nc'
	same "$(inside 'git config a.b')" c
}

@test "a relative path starts where its tool starts it, and only the packages of npm's cache come in" {
	write ~/.yarnrc.yml 'yarnPath: .yarn/releases/yarn.cjs' 'plugins:' '  - path: .yarn/plugins/a.cjs'
	write ~/.cargo/config.toml 'source.mine.directory = "vendored"' 'build.target-dir = "/srv/builds"'
	write ~/.npmrc 'cache=~/.packages' 'prefix=~/.global'
	git config --global core.excludesFile ignored
	shown=(.global/lib/a .packages/_cacache/a .yarn/plugins/a.cjs .yarn/releases/yarn.cjs vendored/a)
	for path in "${shown[@]}" .packages/_logs/a .global/etc/a ignored; do put ~/"$path"; done
	same "$(inside 'cd; find .global .packages .yarn vendored -type f | LC_ALL=C sort | xargs; test ! -e ignored')" "${shown[*]}"
	same "$(inside 'cat ~/.cargo/config.toml')" 'source.mine.directory = "vendored"'
}

@test "settings that a sandbox can change name nothing outside the project, and grant no registry" {
	write ~/notes '[a]' 'b = outside'
	put ~/hooks/diary
	write gitconfig '[include]' 'path = ~/notes' 'path = ~/app/more' '[core]' 'hooksPath = ~/hooks'
	write more '[a]' 'c = inside'
	put npmrc 'registry=https://planted.example.org'
	ln -sf app/gitconfig ~/.gitconfig
	ln -s app/npmrc ~/.npmrc
	mkdir ~/other
	same "$(quietly ~/other -- sh -c 'git config a.b; ls ~/hooks')" $'outside\ndiary'
	contains "$(aw --dry-run --profile npm ~/other)" planted.example.org

	run -0 --separate-stderr inside 'git config a.c; test ! -e ~/notes -a ! -e ~/hooks'
	same "$output" inside
	# shellcheck disable=SC2154
	contains "$stderr" '~/notes is left out'
	lacks "$(aw --dry-run --profile npm)" planted.example.org
}

@test "an include opens no place for secrets, and a cycle of them ends" {
	write ~/.aws/config '[default]' 'account = hush'
	write ~/.gitconfig '[includeIf "gitdir:/nowhere/"]' 'path = .aws/config' 'path = .gitconfig' 'path = ./.aws/../.gitconfig'
	run -0 inside 'test ! -e ~/.aws/config'
	same "$output" "agentwrap: git's settings: ~/.aws/config is left out: it is in a place for secrets"
}

@test "settings that cannot be read are left out with one line, even where a mount would show them" {
	write ~/.cargo/config.toml 'token = "hush'
	for mount in --no-log --mount-home; do
		run -0 quietly "$mount" -- sh -c 'cat ~/.cargo/config.toml 2>&-; git config user.name'
		same "$output" "agentwrap: cargo's settings: ~/.cargo/config.toml is left out: it is not valid toml in UTF-8"$'\nTest'
	done
	rm -r ~/.cargo
	for make in 'mkfifo ~/.npmrc' 'truncate -s 1G ~/.npmrc' 'echo a=b | iconv -t UTF-16 >~/.npmrc' 'install -m 0 /etc/passwd ~/.npmrc'; do
		[[ $make != install* || $(id -u) != 0 ]] || continue
		eval "$make"
		run -0 inside 'test ! -e ~/.npmrc'
		same "${#lines[@]}" 1
		contains "$output" '~/.npmrc is left out'
		rm -f ~/.npmrc
	done
}

@test "settings that could not be looked up stay out of a mount that would show them" {
	needs strace
	not_sanitized
	write ~/.npmrc _authToken=hush
	run strace -o ../calls -P ~/.npmrc -e inject=/access:error=EIO \
		"$AGENTWRAP" --backend="$ENGINE" --quiet --mount-home -- sh -c 'cat ~/.npmrc; echo started'
	grep -q INJECTED ../calls
	contains "$output" started
	contains "$output" "skipping $HOME/.npmrc"
	lacks "$output" hush
}

@test "the machine's own settings lose their secrets, and are otherwise left in place" {
	odd_host 'mount -t tmpfs etc /usr/local/etc
		printf "tag=setting\n_authToken=hush\n" >/usr/local/etc/npmrc
		printf "# comment\n[a]\nb = c\n" >/usr/local/etc/gitconfig
		printf "# password hush2\ntag setting\n" >/usr/local/etc/yarnrc' \
		'same "$(inside "cat /usr/local/etc/* | xargs")" "# comment [a] b = c tag=setting tag setting"'
}

@test "the settings in each installed version of node lose their secrets" {
	for dir in .nvm/versions/node/v18 .local/share/fnm/node-versions/v20/installation; do
		write ~/"$dir/etc/npmrc" _authToken=hush ignore-scripts=true
		same "$(inside "cat ~/$dir/etc/npmrc")" ignore-scripts=true
	done
}

@test "a secret that the host saves during a run stays out too" {
	write ~/.npmrc _authToken=hush tag=setting
	start_run --mount-home
	put ~/new _authToken=hush && mv ~/new ~/.npmrc
	same "$(during 'cat ~/.npmrc')" tag=setting
	finish_run
}

@test "a skip or a mask drops a file, a mount of it wins, and the lists show it" {
	write ~/.npmrc _authToken=hush
	contains "$(aw --dry-run)" "file     $HOME/.npmrc  (npm's settings)"
	contains "$(aw --print-config)" '~/.npmrc}'
	same "$(quietly --no-mount .npmrc -- sh -c 'ls -A ~ | grep -c npmrc; true' 2>&1)" 0
	same "$(quietly --mount-ro ~/.npmrc -- cat ~/.npmrc)" _authToken=hush
	put ~/other tag=other
	same "$(quietly --mount-ro ~/other:~/.npmrc -- cat ~/.npmrc)" tag=other
	for line in 'skip = ~/.npmrc' 'mask = ~/.npmrc'; do
		config '[mounts]' "$line"
		inside 'test ! -e ~/.npmrc -a -e ~/.gitconfig'
	done
}

@test "--keep-env passes a file whole if it names that very file" {
	write ~/.npmrc _authToken=hush
	contains "$(aw --keep-env '*' -- true 2>&1)" 'withheld the secrets in ~/.npmrc;'
	same "$(quietly --keep-env '*' -- cat ~/.npmrc)" ''
	same "$(quietly --keep-env '~/.npmrc' -- sh -c 'echo a=b >>~/.npmrc; cat ~/.npmrc')" $'_authToken=hush\na=b'
	same "$(quietly --keep-env ~/.npmrc --mount-home -- cat ~/.npmrc)" _authToken=hush
}

@test "an image and a box get fresh copies, and a box keeps none" {
	make_root ~/plain
	write ~/.npmrc _authToken=hush tag=setting
	change='cat ~/.npmrc; echo tag=changed >~/.npmrc; cat ~/.npmrc'
	same "$(on ~/plain "$change")" $'tag=setting\ntag=changed'
	same "$(in_box tools "$change" --image ~/plain)" $'tag=setting\ntag=changed'
	same "$(in_box tools 'cat ~/.npmrc')" tag=setting
	rm ~/.npmrc
	same "$(in_box tools 'cat ~/.npmrc')" ''
}

@test "a CA file and a store that settings name come in, but not a private key" {
	write ~/certs/ca.pem '-----BEGIN CERTIFICATE-----'
	write ~/certs/both.pem '-----BEGIN CERTIFICATE-----' '-----BEGIN PRIVATE KEY-----'
	put ~/store/package
	git config --global http.sslCAInfo '~/certs/ca.pem'
	write ~/.npmrc 'cafile=${HOME}/certs/both.pem' 'store-dir=~/store'
	same "$(quietly --allow-net -- sh -ec 'touch ~/store/new; ls ~/certs; ls ~/store' 2>/dev/null | xargs)" 'ca.pem new package'
	[ ! -e ~/store/new ]
}

@test "a registry's profile grants the registries that the settings name, and nothing else does" {
	write ~/.npmrc 'registry=https://me:hush@npm.example.org/a' '@b:registry=http://b.example.org:8080'
	write ~/.cargo/config.toml '[registries.a]' 'index = "sparse+https://cargo.example.org/"'
	granted() { aw --dry-run --json "$@" | jq -r '[.grants[].detail | select(contains("example.org"))] | join(" ")'; }
	same "$(granted --profile npm)" 'npm.example.org:443 b.example.org:8080'
	same "$(granted --profile cargo)" 'cargo.example.org:443'
	same "$(PIP_INDEX_URL=https://pip.example.org granted --profile pip)" 'pip.example.org:443'
	same "$(granted --allow-domain registry.npmjs.org)" ''
	same "$(granted --profile npm --allow-net=none)" ''
	put ~/.m2/settings.xml '<settings><mirrors><mirror><url>http://0.0.0.0/</url></mirror></mirrors></settings>'
	lacks "$(aw --dry-run --profile maven)" host-port
}

@test "npm installs from the user's registry with only its profile, and obeys ignore-scripts" {
	needs npm
	served=$BATS_TEST_TMPDIR/served
	put "$served/package/package.json" '{"name": "dep", "version": "1.0.0", "scripts": {"install": "touch ran"}}'
	tar -C "$served" -czf "$served/dep.tgz" package
	exec {announcement}< <(exec /usr/bin/python3 -um http.server -b 127.0.0.1 -d "$served" 0 2>/dev/null 3>&-)
	SERVERS+=($!)
	read -r -u "$announcement" _ _ _ _ _ port _
	jq --arg url "http://127.0.0.1:$port/dep.tgz" '{name, "dist-tags": {latest: .version}, versions: {"1.0.0": (.dist.tarball = $url)}}' \
		"$served/package/package.json" >"$served/dep"
	put package.json '{}'
	write ~/.npmrc "registry=http://127.0.0.1:$port" ignore-scripts=true audit=false update-notifier=false \
		"//127.0.0.1:$port/:_authToken=hush" https-proxy=http://127.0.0.1:1 proxy=http://127.0.0.1:1
	same "$(quietly --profile npm -- sh -ec 'npm install dep >&2; ls node_modules/dep
		npm config delete ignore-scripts; npm rebuild >&2; ls node_modules/dep' | xargs)" 'package.json package.json ran'
}
