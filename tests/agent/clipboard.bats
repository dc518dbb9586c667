#!/usr/bin/env bats
# The real agents behind the terminal's filter, and their paste of an image.
load ../cli/common
load ../cli/running
load real

pane() { command tmux -S "$BATS_TEST_TMPDIR/tmux" "$@"; }
shows() { [[ $(pane capture-pane -p) == *"$1"* ]]; }
awaits() { eventually shows "$1" || { pane capture-pane -p && false; }; }
looks() { pane capture-pane -p -e -t "$1" \; display -p -t "$1" '#{pane_title} #{cursor_x} #{cursor_y} #{alternate_on}'; }
offers_image() { xclip -selection clipboard -t TARGETS -o | grep -q image/png; }

# The log has what claude wrote, so a second window shows it as it would look without the filter. The log's
# warnings are not on the screen yet.
looks_like_its_log() {
	tail -n +2 "$(sandbox_dir)"/logs/*.log | sed -z 's/agentwrap: [^\n]*\n//g' >~/written
	pane new-window -d -k -t :9 'stty raw -echo; cat ~/written; sleep 100'
	sleep 0.3
	[ "$(looks :0)" = "$(looks :9)" ]
}

@test "claude pastes an image with --allow-clipboard, and its screen is as without the filter" {
	use claude
	needs tmux
	needs Xvfb
	needs xclip
	Xvfb -displayfd 4 -noreset -nolisten unix -extension GLX 4>~/display 2>/dev/null 3>&- &
	SERVERS+=($!)
	eventually test -s ~/display
	DISPLAY=:$(<~/display)
	export DISPLAY ANTHROPIC_AUTH_TOKEN=dummy
	unset ANTHROPIC_API_KEY WAYLAND_DISPLAY
	base64 -d <<<iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg== >~/dot.png
	xclip -quiet -selection clipboard -t image/png ~/dot.png &>/dev/null 3>&- &
	eventually offers_image

	put ~/.claude.json '{"hasCompletedOnboarding": true}'
	SHELL=$BASH pane -u -f /dev/null new-session -d -x 100 -y 40 \
		"$AGENTWRAP --backend=$ENGINE --quiet --allow-clipboard --agent claude" 3>&-
	SERVERS+=("$(pane display -p '#{pid}')")
	awaits ────
	pane send-keys go
	awaits $'\u00a0go'
	pane send-keys Enter
	awaits 'MOCK_DONE 42'
	pane send-keys C-v
	awaits '[Image #1]'
	eventually looks_like_its_log || same "$(looks :0)" "$(looks :9)"
}
