#!/usr/bin/env bats
# The real version managers; tests/cli/home.bats has only their layouts. Each is given a copy of the system's node or Python
# as an installed version. fnm and mise come from PATH, and the others from their checkouts in CHECKOUTS:
#     CHECKOUTS=/opt/src tests/as user bats tests/outside/version-managers.bats
# shellcheck disable=SC2016
load ../cli/common
load ../cli/running

setup() {
	common_setup
	NODE=$(node -p process.versions.node)
	PYTHON=$(/usr/bin/python3 -c 'import platform; print(platform.python_version())')
}

checkout() { needs "${CHECKOUTS-}/$1/$2" && cp -r "$CHECKOUTS/$1" ~/".$1"; }
own_program() { needs "$1" && install -D "$(command -v "$1")" ~/.local/bin/"$1" && PATH=~/.local/bin:$PATH; }
node_in() { install -D "$(command -v node)" "$1/bin/node"; }
python_in() { install -D /usr/bin/python3 "$1/bin/python"; }

# resolves SET_UP SCRIPT: after the set-up of a login shell, a shell in a sandbox runs the same program as the host's.
resolves() {
	local outside
	outside=$(bash -c "$1; $2")
	contains "$outside" "$HOME/"
	same "$(bash -c "$1"'; echo "$0" | "$@"' "$2" "$AGENTWRAP" --backend="$ENGINE" --quiet 2>&1)" "$outside"
}

WHICH_NODE='node -p process.execPath'
WHICH_PYTHON='python -c "import sys; print(sys.executable)"'

@test "node is nvm's" {
	checkout nvm nvm-exec
	node_in ~/".nvm/versions/node/v$NODE"
	put ~/.nvm/alias/default "$NODE"
	resolves '. ~/.nvm/nvm.sh' "$WHICH_NODE"
}

@test "node is fnm's" {
	own_program fnm
	node_in ~/".local/share/fnm/node-versions/v$NODE/installation"
	fnm default "$NODE"
	resolves 'eval "$(fnm env --shell bash)"' "$WHICH_NODE"
	mkdir ../../run
	XDG_RUNTIME_DIR=$BATS_TEST_TMPDIR/run resolves 'eval "$(fnm env --shell bash)"' "$WHICH_NODE"
}

@test "node and python are mise's, by its shims or by PATH" {
	own_program mise
	export MISE_OFFLINE=1
	node_in ~/".local/share/mise/installs/node/$NODE"
	python_in ~/".local/share/mise/installs/python/$PYTHON"
	put ~/.config/mise/config.toml "$(printf '[tools]\nnode = "%s"' "$NODE")"
	put mise.toml "$(printf '[tools]\npython = "%s"' "$PYTHON")"
	mise trust && mise reshim
	for set_up in 'eval "$(mise activate bash --shims)"' 'eval "$(mise env -s bash)"'; do
		resolves "$set_up" "$WHICH_NODE"
		resolves "$set_up" "$WHICH_PYTHON"
	done
}

@test "node and python are asdf's" {
	checkout asdf bin/asdf
	mkdir -p ~/.asdf/plugins/{nodejs,python}/bin
	node_in ~/".asdf/installs/nodejs/$NODE"
	python_in ~/".asdf/installs/python/$PYTHON"
	printf '%s\n' "nodejs $NODE" "python $PYTHON" >~/.tool-versions
	~/.asdf/bin/asdf reshim
	resolves '. ~/.asdf/asdf.sh' "$WHICH_NODE"
	resolves '. ~/.asdf/asdf.sh' "$WHICH_PYTHON"
}

@test "python is pyenv's" {
	checkout pyenv bin/pyenv
	python_in ~/".pyenv/versions/$PYTHON"
	~/.pyenv/bin/pyenv global "$PYTHON"
	resolves 'PATH=~/.pyenv/bin:$PATH; eval "$(pyenv init - bash)"' "$WHICH_PYTHON"
}
