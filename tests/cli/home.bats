#!/usr/bin/env bats
# The user's tools inside: PATH, the shipped list, and what neither may open.
# shellcheck disable=SC2016,SC2088
load common
load running

# readable PATH...: those of these files in the home that a command can read.
readable() { quietly -- sh -c 'cd; grep -sl text "$@" | xargs' - "$@"; }
put_all() { for path; do put ~/"$path"; done; }

# A program that works only with the rest of its installation: installed PREFIX NAME
installed() {
	script "$1/bin/$2" '#!/bin/sh' 'cat "$(dirname "$(readlink -f "$0")")/../lib/version"'
	put "$1/lib/version" "the user's $2"
}

finds() { same "$(inside "$1" 2>&1)" "the user's $1"; }

@test "dotfiles, toolchains and build caches show, but not their credentials or other caches" {
	shown=(.tmux.conf .tmux/a .ssh/known_hosts .nvm/a .local/{bin,lib}/a .cargo/{bin,registry}/a .rustup/a .pyenv/a .bun/a
		go/{bin,pkg}/a .cache/{pip,uv,go-build,ms-playwright/chromium-1200}/a .npm/_cacache/a .m2/repository/a)
	hidden=(.ssh/id_ed25519 .cargo/credentials.toml .config/git/credentials .cache/{huggingface/token,browser/cookies}
		.cache/ms-playwright/mcp-chrome-profile/Cookies .npm/_logs/a .claude/a .local/share/a)
	put_all "${shown[@]}" "${hidden[@]}"
	same "$(readable "${shown[@]}" "${hidden[@]}")" "${shown[*]}"
	run ! inside 'touch ~/.local/bin/a'
	config '[mounts]' 'overlay = ~/.cache'
	same "$(readable "${hidden[@]}")" '.cache/browser/cookies .cache/ms-playwright/mcp-chrome-profile/Cookies'
}

@test "a directory of PATH lacks its secrets, and a clone of hooks its login" {
	token=ghp_text0123456789abcdefghijklmnopqrstuv
	put_all bin/{.env,credentials.json,token.txt,README,sub/.env,sub/id_rsa} tools/.git/config
	put ~/bin/deploy-key $'-----BEGIN OPENSSH PRIVATE KEY-----\ntext'
	for path in bin/deploy dotfiles/linked; do script ~/$path '#!/bin/sh' "export GITHUB_TOKEN=$token" 'echo ran'; done
	ln -s ../dotfiles/linked ~/bin
	script ~/bin/token '#!/bin/sh' 'echo text "$GITHUB_TOKEN"'
	put ~/.cache/pre-commit/repo1/.git/config "url = https://me:$token@example.org/x"
	PATH=$PATH:~/bin:~/tools
	run -0 inside 'cd; grep -Rsl text . | sort | xargs'
	same "${lines[-1]}" './bin/README ./bin/token'
	contains "$output" '~/bin/deploy holds a secret'
	same "$(quietly -- deploy 2>/dev/null) $(quietly -- linked 2>/dev/null)" 'ran ran'
	same "$(quietly --mount-ro ~/bin/deploy -- sh -c deploy 2>/dev/null)" ran

	sleep 2 # Only files that have settled are remembered.
	inside true
	[ -s "$STATE/checked-files" ]
	echo "export GITHUB_TOKEN=$token" >>~/bin/token
	same "$(readable bin/{README,token,deploy} 2>/dev/null)" bin/README
}

@test "a token cache that the host makes during a run does not show" {
	put_all .cache/{pip,ms-playwright/chromium-1200}/a
	start_run
	put_all .cache/{huggingface/token,cloud/token,ms-playwright/mcp-chrome-profile/Cookies}
	same "$(aw --enter -- sh -c 'cd ~/.cache; find . -type f | sort | xargs')" './ms-playwright/chromium-1200/a ./pip/a'
}

@test "a store takes writes from run to run, until a reset, and the host's is untouched" {
	put_all .cargo/registry/old .local/share/pnpm/{store/old,pnpm}
	before=$(fingerprint ~/.cargo && fingerprint ~/.local)
	inside 'cd; for store in .cargo/registry .local/share/pnpm/store; do echo new >>$store/old; mkdir $store/tmp; mv $store/{tmp,new}; done
		! touch .local/share/pnpm/pnpm'
	same "$(inside 'cat ~/.cargo/registry/old')" $'text\nnew'
	same "$(fingerprint ~/.cargo && fingerprint ~/.local)" "$before"
	in_sync
	aw --sync-in
	same "$(inside 'cat ~/.cargo/registry/old')" text
}

@test "a store with a mount below it stops no run" {
	mkdir -p ~/go/pkg/mod
	odd_host 'mount -t tmpfs volume ~/go/pkg/mod; touch ~/go/pkg/mod/old' 'inside "test -e ~/go/pkg/mod/old" 2>../said
		if [ "$ENGINE" = fuse ]; then inside "touch ~/go/pkg/mod/new"; else contains "$(<../said)" "is read-only"; fi
		same "$(ls ~/go/pkg/mod)" old'
}

@test "a work tree that is made in a store is work" {
	put ~/.cache/pip/a
	git init -q && git commit -q --allow-empty -m First
	inside 'git worktree add -q --detach ~/.cache/pip/side; touch ~/.cache/pip/side/work'
	pending_is 'K ~/.cache/pip/side/ (kept beside the project)'
	inside 'test -e ~/.cache/pip/side/work'
}

@test "pnpm is told of its store, unless the user has chosen one" {
	mkdir -p ~/.local/share/pnpm/store
	same "$(inside 'echo $pnpm_config_store_dir ${npm_config_store_dir-}')" ~/.local/share/pnpm/store
	same "$(pnpm_config_store_dir=/own inside 'echo $pnpm_config_store_dir')" /own
	put ~/.config/pnpm/config.yaml 'storeDir: /own'
	same "$(inside 'echo ${pnpm_config_store_dir-}')" ''
}

@test "the user's own mount wins over a store" {
	put_all .cargo/registry/old .cache/pip/old other/file
	quietly --mount-rw ~/.cargo -- touch ~/.cargo/registry/new
	[ -e ~/.cargo/registry/new ]
	run ! quietly --mount-ro ~/.cargo -- touch ~/.cargo/registry/new
	same "$(quietly --mount-ro ~/other:~/.cache -- ls ~/.cache)" file
	quietly --mount-home -- touch ~/.cache/pip/new
	[ ! -e ~/.cache/pip/new ]
}

@test "the list follows the variables that move a tool" {
	export CARGO_HOME=~/rust XDG_CACHE_HOME=~/tmp XDG_DATA_HOME=~/data GOMODCACHE=$BATS_TEST_TMPDIR/modules
	export GOPATH=~/first:~/second PYENV_ROOT=~/a:b
	shown=(first/pkg/a second/bin/a a:b/a rust/{bin,registry}/a tmp/uv/a data/mise/a ../modules/a)
	hidden=(rust/credentials.toml tmp/a data/a .cargo/registry/a)
	put_all "${shown[@]}" "${hidden[@]}"
	same "$(readable "${shown[@]}" "${hidden[@]}")" "${shown[*]}"
}

@test "node and python are the user's from a shell, in the layout of each version manager" {
	installed ~/.nvm/versions/node/v22 node
	PATH=~/.nvm/versions/node/v22/bin:$PATH finds node

	installed ~/.local/share/fnm/node-versions/v22/installation node
	mkdir -p ~/.local/share/fnm/aliases ../../run/fnm_multishells
	ln -s ~/.local/share/fnm/node-versions/v22/installation ~/.local/share/fnm/aliases/default
	ln -s ~/.local/share/fnm/aliases/default ../../run/fnm_multishells/1_2
	PATH=$BATS_TEST_TMPDIR/run/fnm_multishells/1_2/bin:$PATH finds node

	installed ~/.local/share/mise/installs/node/22 node
	put ~/.config/mise/config.toml $'[tools]\nnode = "22"'
	script ~/apps/mise '#!/bin/sh' 'exec ~/.local/share/mise/installs/node/$(cut -sd\" -f2 ~/.config/mise/config.toml)/bin/node'
	mkdir ~/.local/share/mise/shims && ln -s ~/apps/mise ~/.local/share/mise/shims/node
	PATH=~/.local/share/mise/shims:$PATH finds node

	installed ~/.asdf/installs/python/3.13 python
	put ~/.tool-versions 'python 3.13'
	script ~/.asdf/shims/python '#!/bin/sh' 'exec ~/.asdf/installs/$(tr " " / <~/.tool-versions)/bin/python'
	PATH=~/.asdf/shims:$PATH finds python

	installed ~/.volta/tools/image/node/22 node
	script ~/.volta/bin/volta-shim '#!/bin/sh' 'exec ~/.volta/tools/image/node/22/bin/node'
	ln -s volta-shim ~/.volta/bin/node
	PATH=~/.volta/bin:$PATH finds node

	installed ~/snakes/versions/3.13 python
	script ~/snakes/shims/python '#!/bin/sh' 'exec "$PYENV_ROOT/versions/3.13/bin/python"'
	PYENV_ROOT=~/snakes PATH=~/snakes/shims:$PATH finds python
}

@test "a directory of PATH comes with its installation, and with what its links and scripts need" {
	installed ~/.npm-global prefixed
	installed "$BATS_TEST_TMPDIR/store/profile" profiled
	ln -s "$BATS_TEST_TMPDIR/store/profile" ~/.nix-profile
	installed ~/venvs/one linked && installed ~/venvs/two scripted
	put_all venvs/{one,two}/pyvenv.cfg venvs/other/a .npm-global/notes lib/a
	mkdir ~/bin && ln -s ../venvs/one/bin/linked ~/bin
	script ~/bin/scripted "#!$HOME/venvs/two/bin/scripted"
	run ! inside prefixed
	# shellcheck disable=SC2147 # bash expands it
	PATH=~/.npm-global/bin:~/.nix-profile/bin:'~/bin/':$PATH
	for name in prefixed profiled linked scripted; do finds $name; done
	same "$(readable venvs/other/a .npm-global/notes lib/a)" ''
	run ! inside 'touch ~/bin/new'
}

@test "neither PATH nor a variable opens the home, a shared directory or secrets, and each gets one line" {
	export CARGO_HOME=~/rust
	hidden=(notes .local/a .config/a .local/share/a rust/credentials.toml .ssh/bin/a dotfiles/aws/a .claude/a)
	put_all "${hidden[@]}"
	ln -s dotfiles/aws ~/.aws
	for dir in '' /.local /.config /.local/share /rust /.ssh/bin /dotfiles /.claude; do
		same "$(PATH=$PATH:$HOME$dir readable "${hidden[@]}" 2>../said)" ''
		contains "$(<../said)" "PATH: ~$dir "
		same "$(wc -l <../said)" 1
	done
	same "$(NVM_DIR=~ GOMODCACHE=~/.config TERMINFO=~/.ssh JAVA_HOME=~/.. readable "${hidden[@]}" 2>../said)" ''
	same "$(wc -l <../said)" 4
}

@test "a link in a directory of PATH opens a program, and no other file" {
	put_all notes .ssh/key documents/a tool
	chmod +x ~/.ssh/key ~/tool
	mkdir ~/bin && ln -s ~/{notes,.ssh/key,documents,tool} ~/bin
	same "$(PATH=~/bin:$PATH readable bin/{notes,key,documents/a,tool})" bin/tool
}

@test "a command that is linked from a package comes with that package's code, and not its other files" {
	put ~/cli/package.json '{"name": "@me/cli", "bin": {"cli": "./bin/cli.js"}}'
	script ~/cli/bin/cli.js '#!/bin/sh' 'cd "$(dirname "$(readlink -f "$0")")/.."; cat lib.js dist/a.js node_modules/a'
	script ~/cli/scripts/other.js '#!/bin/sh'
	put_all cli/{lib.js,dist/a.js,node_modules/a} elsewhere/a
	hidden=(cli/{.env,.npmrc,.git/config,notes.md,dist/token.json})
	put_all "${hidden[@]}"
	mkdir -p ~/bin ~/prefix/{bin,lib/node_modules/@me} && ln -s ~/elsewhere ~/cli/escape.js
	ln -s ~/cli/scripts/other.js ~/bin
	same "$(PATH=~/bin:$PATH readable cli/lib.js)" ''
	ln -s ~/cli/bin/cli.js ~/bin/cli
	ln -s ../../../../cli ~/prefix/lib/node_modules/@me/cli && ln -s ../lib/node_modules/@me/cli/bin/cli.js ~/prefix/bin/cli
	for dir in ~/bin ~/prefix/bin; do
		same "$(PATH=$dir:$PATH inside cli | xargs)" 'text text text'
		same "$(PATH=$dir:$PATH readable "${hidden[@]}" elsewhere/a)" ''
	done
}

@test "the project's virtual environment has its interpreter if the list knows it, and otherwise gets a line" {
	for prefix in miniforge3/envs/work private; do installed ~/$prefix python3 && put ~/$prefix/conda-meta/history; done
	mkdir -p .venv/bin env/bin && ln -s ~/miniforge3/envs/work/bin/python3 .venv/bin/python
	same "$(inside .venv/bin/python 2>&1)" "the user's python3"
	ln -s ~/private/bin/python3 env/bin/python
	contains "$(VIRTUAL_ENV=$PROJECT/env inside 'test ! -e ~/private' 2>&1)" '~/private/bin/python3 is behind a link'
	same "$(VIRTUAL_ENV=$PROJECT/env readable private/lib/version private/conda-meta/history)" ''
}

@test "uv is told to copy from its cache, unless the user has chosen otherwise" {
	mkdir -p ~/.cache/uv
	same "$(inside 'echo $UV_LINK_MODE'; UV_LINK_MODE=symlink inside 'echo $UV_LINK_MODE')" $'copy\nsymlink'
}

@test "a PATH entry or a link that a sandbox could have written opens nothing" {
	installed ~/private tool
	mkdir -p bin ~/shared/bin
	ln -s ~/private/bin link && ln -s ~/private/bin/tool bin && ln -s ~/private/bin/tool ~/shared/bin
	script bin/job "#!$HOME/private/bin/tool"
	PATH=$PATH:~/private/bin inside 'test -e ~/private/bin/tool'
	PATH=$PATH:$PROJECT/link:$PROJECT/bin:link:~/shared/bin NVM_DIR=$PROJECT/link GOMODCACHE=$PROJECT/link \
		quietly --mount-rw ~/shared -- test ! -e ~/private
}

@test "a tool's settings stay out if they hold a secret" {
	put_all .npm-global/{bin/a,lib/node_modules/a,etc/npmrc} .config/mise/config.toml
	PATH=$PATH:~/.npm-global/bin
	same "$(readable .npm-global/etc/npmrc .config/mise/config.toml)" '.npm-global/etc/npmrc .config/mise/config.toml'
	echo '//npm.example.org/:_authToken=abcdefghijklmnop' >>~/.npm-global/etc/npmrc
	echo 'API_TOKEN = "abcdefghijklmnop"' >>~/.config/mise/config.toml
	same "$(readable .npm-global/{bin/a,etc/npmrc} .config/mise/config.toml 2>../said)" .npm-global/bin/a
	contains "$(<../said)" '~/.config/mise/config.toml holds a secret'
}

@test "a dotfile that is a private key stays out" {
	put ~/server.pem $'-----BEGIN OPENSSH PRIVATE KEY-----\ntext'
	ln -s server.pem ~/.tmux.conf
	same "$(readable .tmux.conf server.pem 2>../said)" ''
	contains "$(<../said)" '~/.tmux.conf holds a private key'
}

@test "--print-config and --dry-run show the lists, and a skip or a mask drops an entry" {
	all=(.nvm/a .cache/pip/a bin/a .pyenv/a)
	put_all "${all[@]}"
	PATH=$PATH:~/bin
	contains "$(aw --print-config)" $'# tool\t${NVM_DIR:-~/.nvm}'
	config "$(aw --print-config)"
	run -0 aw --dry-run -- true
	contains "$output" "overlay  $HOME/.cache/pip  (a store)"
	contains "$output" "ro       $HOME/bin  (PATH)"
	same "$(readable "${all[@]}")" "${all[*]}"
	same "$(quietly --no-mount pip --no-mount ~/bin -- find ~/.cache/pip ~/bin 2>/dev/null)" ''
	config '[mounts]' 'skip = .nvm' 'skip = ~/.cache' 'skip = bin' 'mask = ~/.py*'
	same "$(readable "${all[@]}")" ''
}

@test "lscpu and nproc count the processors, and the rest of /sys is not there" {
	same "$(inside 'lscpu -p=cpu,core; nproc --all')" "$(lscpu -p=cpu,core; nproc --all)"
	same "$(inside 'ls /sys /sys/devices | xargs')" '/sys: devices /sys/devices: system'
}

@test "tput knows a terminal that only the user has" {
	needs tic
	put ~/source $'own|own terminal,\n\tcols#123,'
	tic -o ~/.terminfo ~/source
	same "$(inside 'tput -T own cols </dev/null 2>&1')" 123
	mv ~/.terminfo ~/kitty
	same "$(TERMINFO=~/kitty inside 'tput -T own cols </dev/null 2>&1')" 123
	same "$(TERMINFO_DIRS=/usr/share/terminfo:~/kitty: inside 'tput -T own cols </dev/null 2>&1')" 123
}

@test "ssh -G reads the system's config without a network" {
	needs ssh
	put ~/ssh/ssh_config 'Include /etc/ssh/ssh_config.d/*.conf'
	put ~/ssh/ssh_config.d/port.conf 'Port 2222'
	odd_host 'mount --bind ~/ssh /etc/ssh' 'same "$(inside "ssh -G server.invalid" | grep "^port ")" "port 2222"
		contains "$(aw --dry-run -- true)" "file     /etc/ssh/ssh_config.d/port.conf"'
}

@test "a CA's file shows with a network, also in a home behind a link" {
	put ~/certs/company.pem '-----BEGIN CERTIFICATE-----'
	put ~/certs/key
	ln -s "$HOME" "$BATS_TEST_TMPDIR/account"
	for HOME in "$HOME" "$BATS_TEST_TMPDIR/account"; do
		export NODE_EXTRA_CA_CERTS=~/certs/company.pem
		same "$(quietly --allow-net -- ls ~/certs)" company.pem
		quietly --allow-domain site.test -- grep -q BEGIN ~/certs/company.pem
		inside 'test ! -e ~/certs'
	done
}
