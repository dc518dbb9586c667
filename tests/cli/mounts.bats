#!/usr/bin/env bats
# What is visible inside: the mount options, and what a command needs in order to start.
load common
load running

@test "--mount-ro shows a directory or a file, and refuses writes" {
	put ~/data/file one
	put ~/single two
	run ! inside 'cat ~/data/file'
	same "$(quietly --mount-ro ../data --mount-ro ~/single:/mnt/file --mount-ro=~/data:~/again -- \
		cat ~/data/file /mnt/file ~/again/file)" $'one\ntwo\none'
	run ! quietly --mount-ro ~/data -- touch ~/data/new
	contains "$output" 'Read-only'
}

@test "--mount-rw writes straight to the host, and is no change" {
	mkdir ~/data
	quietly --mount-rw ~/data:/mnt/data -- touch /mnt/data/new
	[ -f ~/data/new ]
	in_sync
}

@test "--mount-to-ro and --mount-to-rw take paths with a colon" {
	put ~/a:b/file one
	quietly --mount-to-ro ~/a:b /r:o --mount-to-rw ~/a:b /r:w -- sh -c 'cp /r:o/file /r:w/copy && ! touch /r:o/new'
	same "$(cat ~/a:b/copy)" one
	refused 2 'more than one colon' aw --mount-ro ~/a:b:/c -- true
	refused 2 'one side of the colon' aw --mount-ro ~/a: -- true
}

@test "a mount that cannot be made stops the run" {
	put ~/data/file
	refused 125 "cannot mount $HOME/missing" aw --mount-ro ~/missing -- true
	refused 125 'is not a directory' aw --mount-overlay ~/data/file -- true
	refused 125 'belongs to the sandbox' aw --mount-ro ~/data:/proc/sys -- true
	refused 125 'is a project' aw --mount-rw "$PROJECT" -- true
	refused 125 'in the state directory' aw --mount-ro "$STATE/config" -- true
	refused 125 'a file and a directory clash' aw --mount-ro ~/data/file:/usr/bin -- true
	refused 2 'over /' aw --mount-ro ~/data:/ -- true
	no_mounts_or_locks
}

@test "no mount point is made on the host" {
	mkdir ~/data ~/more
	refused 125 'no mount point is made on the host' aw --mount-rw ~/data --mount-ro ~/more:~/data/new -- true
	same "$(ls -A ~/data)" ''
}

@test "--mount-overlay keeps writes from run to run, and never syncs them" {
	put ~/data/file host
	quietly --mount-overlay ~/data:/mnt/data -- sh -c 'echo sandbox >>/mnt/data/file'
	in_sync
	aw --sync-out
	same "$(cat ~/data/file)" host
	same "$(quietly --mount-overlay ~/data:/mnt/data -- cat /mnt/data/file)" $'host\nsandbox'
}

@test "an overlay may hold the project and the state, which stays masked" {
	put ~/file host
	quietly --mount-overlay ~ -- sh -c 'echo sandbox >~/file; touch new; test ! -e ~/.agent_sandboxes/config'
	same "$(cat ~/file)" host
	pending_is 'A new'
}

@test "a DEST inside the project shadows it, and is never synced" {
	put .venv/file project
	put ~/venv/file own
	put ~/settings
	same "$(quietly --mount-rw ~/venv:.venv --mount-rw ~/venv:deep/er --mount-ro ~/settings:.env -- \
		sh -c 'touch .venv/new; cat .venv/file deep/er/file .env')" $'own\nown\ntext'
	[ -f ~/venv/new ]
	in_sync
	same "$(find . | sort)" $'.\n./.venv\n./.venv/file'
	same "$(inside 'ls -A')" .venv
}

@test "a link that a sandbox left is followed neither as a source nor as a DEST" {
	put ~/private/key
	mkdir ~/shared ~/data
	quietly --mount-rw ~/shared -- sh -c 'ln -s ~/private ~/shared/link; ln -s /etc .venv'
	refused 125 'could have planted' aw --mount-ro ~/shared/link --mount-rw ~/shared -- true
	refused 125 'could have planted' aw --mount-rw ~/data:.venv -- true
}

@test "--mount-home shows the home read-only, without keyrings or the state" {
	put ~/notes
	put ~/.local/share/keyrings/login
	put ~/.local/share/other
	quietly --mount-home -- bash -ec 'cat ~/notes ~/.local/share/other; touch new'
	run ! quietly --mount-home -- touch ~/notes
	same "$(quietly --mount-home -- find ~/.local/share/keyrings "$STATE" -mindepth 1)" ''
	same "$(quietly --mount-ro ~:/mnt -- find /mnt/.local/share/keyrings /mnt/.agent_sandboxes -mindepth 1)" ''
	pending_is 'A new'
}

@test "--no-mount drops a mount by path or by last component" {
	put ~/.gemini/a
	put ~/data/a
	config '[mounts]' 'ro = ~/.gemini' 'ro = ~/data:/mnt/data'
	inside 'ls ~/.gemini /mnt/data /etc/passwd'
	quietly --no-mount .gemini/ --no-mount /mnt/data --no-mount /opt -- \
		sh -c 'test ! -e ~/.gemini -a ! -e /mnt/data -a ! -e /opt'
	quietly --no-mount ~/data -- test ! -e /mnt/data
}

@test "--no-mount says when it hides nothing, even with --quiet" {
	run -0 quietly --mount-home --no-mount .aws --no-mount .nvm -- true
	contains "$output" '--no-mount .aws drops no mount'
	lacks "$output" .nvm

	put ~/.nvm/file
	put ~/.cache/huggingface/token
	put ~/.cache/pip/file
	same "$(quietly --no-mount .nvm --no-mount .cache -- true 2>&1)" ''
	contains "$(quietly --mount-home --no-mount .nvm -- true 2>&1)" "leaves $HOME/.nvm in view"
	contains "$(quietly --mount-overlay ~/.cache --no-mount token -- true 2>&1)" "lifts the mask on $HOME/.cache/huggingface/token"
}

@test "the command line wins over the config, and a later mount over an earlier" {
	put ~/one/file one
	put ~/two/file two
	config '[mounts]' 'ro = ~/two:/mnt' 'rw = ~/one:/mnt' 'skip = /srv'
	same "$(inside 'cat /mnt/file')" one
	same "$(quietly --mount-ro ~/two:/mnt --mount-ro ~/one:/srv --mount-ro ~/two:/srv -- cat /mnt/file /srv/file)" $'two\ntwo'

	mkdir ~/one/sub
	config '[mounts]' 'rw = ~/one/sub'
	inside 'touch ~/one/sub/file'
	run ! quietly --mount-ro ~/one -- touch ~/one/sub/file
}

@test "a command under nvm finds its package and its node, with no mount configured" {
	config ''
	node=~/.nvm/versions/node/v22
	script "$node/bin/node" '#!/bin/sh' 'cat "$(dirname "$(readlink -f "$1")")/data"'
	script "$node/lib/node_modules/agent/cli.js" '#!/usr/bin/env node'
	put "$node/lib/node_modules/agent/data" started
	ln -s ../lib/node_modules/agent/cli.js "$node/bin/agent"
	same "$(PATH=$node/bin:$PATH quietly -- agent)" started
}

@test "a command that is a link starts, and shows no more than itself or its packages" {
	script ~/.local/share/agent/versions/1 '#!/bin/sh' 'cd; find .local .pkg -type f 2>/dev/null | sort'
	script ~/.pkg/install/global/node_modules/other/cli '#!/bin/sh' 'cd; find .pkg -type f | sort'
	put ~/.pkg/install/global/node_modules/library/index
	put ~/.local/share/private
	mkdir -p ~/.local/bin ~/.local/lib/node_modules ~/.pkg/bin
	ln -s ~/.local/share/agent/versions/1 ~/.local/bin/agent
	ln -s ../install/global/node_modules/other/cli ~/.pkg/bin/other
	same "$(quietly -- ~/.local/bin/agent)" .local/share/agent/versions/1
	same "$(quietly -- ~/.pkg/bin/other)" "$(printf '.pkg/install/global/node_modules/%s\n' library/index other/cli)"
}

@test "a command in a virtual environment finds its libraries" {
	script ~/venvs/tool/bin/tool '#!/bin/sh' 'cat ~/venvs/tool/lib/data'
	put ~/venvs/tool/pyvenv.cfg
	put ~/venvs/tool/lib/data started
	mkdir ~/elsewhere
	same "$(quietly -- ~/elsewhere/../venvs/tool/bin/tool)" started
}

@test "a command is found by the PATH that is set for it, and a checkout shows only its library" {
	script ~/tool/bin/tool '#!/bin/sh' 'cd ~/tool; find . -type f | sort | xargs'
	put ~/tool/lib/tool/main
	put ~/tool/data
	same "$(quietly --setenv PATH ~/tool/bin:"$PATH" -- tool)" './bin/tool ./data ./lib/tool/main'
	git init -q ~/tool
	same "$(quietly -- ~/tool/bin/tool)" './bin/tool ./lib/tool/main'
}

@test "the active nvm and conda environments stay active" {
	config ''
	script ~/nvm/versions/node/v22/bin/from-nvm '#!/bin/sh' 'echo nvm'
	script ~/envs/work/bin/from-conda '#!/bin/sh' 'echo "$CONDA_PREFIX"'
	script ~/forge/bin/conda '#!/bin/sh' 'echo conda'
	export NVM_DIR=~/nvm NVM_BIN=~/nvm/versions/node/v22/bin CONDA_EXE=~/forge/bin/conda CONDA_PREFIX=~/envs/work
	PATH=$NVM_BIN:$CONDA_PREFIX/bin:$PATH
	same "$(inside 'from-nvm; from-conda; $CONDA_EXE; ! touch $CONDA_PREFIX/new 2>/dev/null')" $'nvm\n'"$CONDA_PREFIX"$'\nconda'
}

@test "a file in the project cannot ask for a mount" {
	script ~/private/tool '#!/bin/sh' 'echo private'
	ln -s ~/private/tool link
	script job "#!$HOME/private/tool"
	same "$(./link)" private
	run -127 quietly -- ./link
	run -127 quietly -- ./job
}

@test "--dry-run prints the plan with its origins, and changes nothing" {
	mkdir ~/data
	export AGENTWRAP_HOME=~/state
	before=$(fingerprint ~)
	run -0 aw --dry-run --mount-home --mount-rw ~/data:/mnt --setenv TOKEN secret --allow-net -- touch ran
	same "$(fingerprint ~)" "$before"
	contains "$output" "rw       /mnt from $HOME/data  (--mount-rw)"
	contains "$output" 'ro       /usr  (built-in)'
	contains "$output" "mask     $HOME/state  (the state directory)"
	contains "$output" 'TOKEN  (--setenv)'
	contains "$output" 'network: host  (--allow-net)'
	contains "$output" 'command: touch ran'
	lacks "$output" secret
}

@test "--dry-run makes no source, and lists the very mounts of a run" {
	needs jq
	inside true
	printf '[mounts]\nrw-create = ~/made\n' >>"$STATE/config"
	before=$(fingerprint ~)
	planned=$(aw --dry-run --json -- true | jq -r '.mounts[] | select(.kind != "symlink" and .kind != "file") | .dest' | sort)
	same "$(fingerprint ~)" "$before"
	mounted=$(inside 'cut -d" " -f5 /proc/self/mountinfo' | sort -u)
	contains "$planned" ~/made
	same "$(comm -23 <(echo "$planned") <(echo "$mounted"))" ''
	same "$(grep -F "$HOME" <<<"$mounted")" "$(grep -F "$HOME" <<<"$planned")"
}

@test "a read-only mount above a private directory leaves that private" {
	put ~/notes
	quietly --mount-ro /var --mount-ro "${HOME%/*}" -- sh -c 'touch /var/tmp/new && test -d /var/lib -a ! -e ~/notes'
}

@test "a system directory can be overlaid" {
	quietly --mount-overlay /usr -- true
}
