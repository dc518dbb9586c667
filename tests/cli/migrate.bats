#!/usr/bin/env bats
# A config that 0.1.0 wrote gets today's defaults.
# shellcheck disable=SC2088
load common
load running

setup() {
	common_setup
	OLD=$SOURCE/tests/compat/0.1.0.ini
	put ~/.cache/browser/cookies
	put ~/.cache/pip/wheel
	mkdir -m 700 "$STATE"
}

settings() { grep '^[^#]*=' "$STATE/config"; }
has_new_defaults() { inside 'test ! -e ~/.cache/browser -a -w ~/.cache/pip/wheel'; }

@test "the template's lines go once, with a backup, and the user's own stay" {
	sed 's|^# skip = .tmux|ro = ~/notes|; s|^# set = EDITOR|set = EDITOR|' "$OLD" | tee ../before >"$STATE/config"
	chmod 640 "$STATE/config"
	lacks "$(aw --dry-run -- true 2>/dev/null)" "overlay  $HOME/.cache "
	cmp ../before "$STATE/config"

	run -0 has_new_defaults
	contains "$output" 'the old file is ~/.agent_sandboxes/config.0.1.0'
	cmp ../before "$STATE/config.0.1.0"
	same "$(settings)" $'ro = ~/notes\nset = EDITOR=vim'
	same "$(stat -c %a "$STATE/config")" 640
	same "$(has_new_defaults 2>&1)" ''

	cp "$STATE/config.0.1.0" "$STATE/config"
	same "$(inside 'cat ~/.cache/browser/cookies' 2>&1)" text
	cmp ../before "$STATE/config"
}

@test "the template is recognised however an editor saved it" {
	for edit in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 's/^/\t /' '/=/s/$/ ; note/' 's/ = /=/' 's/= \(.*\)/= "\1"/' '/^#/d' 's/^[][a-z]*/\U&/'; do
		rm -f "$STATE/config.0.1.0"
		{ cat "$OLD" && echo 'exclude = dist/'; } | sed "$edit" >"$STATE/config"
		has_new_defaults
		same "$(settings)" "$(tail -n 1 "$STATE/config.0.1.0")"
		same "$(grep -avxFf "$STATE/config.0.1.0" "$STATE/config" || true)" ''
	done
}

@test "what the user took out of the template stays out" {
	put ~/.ssh/known_hosts
	put ~/.tmux.conf
	sed '/known_hosts/d; s/^overlay/# overlay/' "$OLD" >"$STATE/config"
	inside 'test -e ~/.tmux.conf -a ! -e ~/.ssh/known_hosts -a ! -e ~/.cache/pip'
	same "$(settings)" $'skip = ~/.ssh/known_hosts\nskip = ~/.cache'
}

@test "so does a toolchain or git's config, unless another line still showed it" {
	put ~/.local/bin/tool
	grep -v -e '= ~/.local/bin' -e '= ~/.gitconfig' -e '= ~/.config/git/ignore' -e '^mask' "$OLD" >"$STATE/config"
	PATH=$PATH:~/.local/bin inside 'test ! -e ~/.local/bin/tool; ! grep -s Test ~/.gitconfig'
	same "$(settings)" $'skip = ~/.gitconfig\nskip = ~/.local/bin'
}

@test "a config of the user's own making, or in the script's format, is not migrated" {
	config '[mounts]' 'ro = ~/.nvm' 'overlay = ~/.cache'
	same "$(inside 'cat ~/.cache/browser/cookies' 2>&1)" text
	config '# agentwrap config v1' 'SANDBOX_RO_MOUNTS=(~/.gitconfig ~/.nvm ~/.cache)'
	same "$(inside 'cat ~/.cache/browser/cookies' 2>&1)" text
	[ ! -e "$STATE/config.0.1.0" ]
}

@test "a linked config stays a link, and a read-only one is left as it is" {
	mkdir ~/dotfiles
	install -m 444 "$OLD" ~/dotfiles/agentwrap
	ln -s ~/dotfiles/agentwrap "$STATE/config"
	run -0 has_new_defaults
	contains "$output" 'delete those lines'
	cmp "$OLD" ~/dotfiles/agentwrap

	chmod u+w ~/dotfiles/agentwrap
	has_new_defaults
	[ -L "$STATE/config" ]
	same "$(settings; ls -A ~/dotfiles)" agentwrap
	cmp "$OLD" "$STATE/config.0.1.0"
}

@test "first runs at the same time migrate once" {
	cat "$OLD" >"$STATE/config"
	for name in a b c d e f; do
		quietly --name $name -- test ! -e ~/.cache/browser 2>>../said &
		runs+=($!)
	done
	for pid in "${runs[@]}"; do wait "$pid"; done
	same "$(wc -l <../said)" 1
	cmp "$OLD" "$STATE/config.0.1.0"
	same "$(settings || true)" ''
}
