#!/usr/bin/env bats
# A real agent's full screen, and its JSON-RPC.
load ../cli/common
load ../cli/running
load real

pane() { command tmux -S "$BATS_TEST_TMPDIR/tmux" "$@"; }
shows() { [[ $(pane capture-pane -p) == *"$1"* ]]; }
awaits() { eventually shows "$1" || { pane capture-pane -p && false; }; }

# claude rules off its prompt across the whole width.
is_wide() { [ "$(pane capture-pane -p | grep -E '^(─)+$' | tail -n 1 | wc -m)" = $(($1 + 1)) ]; }

@test "claude's full screen follows a resize, Ctrl-Z, fg and Ctrl-C" {
	use claude
	needs tmux
	export ANTHROPIC_AUTH_TOKEN=dummy
	unset ANTHROPIC_API_KEY
	put ~/.claude.json '{"hasCompletedOnboarding": true}'
	SHELL=$BASH pane -u -f /dev/null new-session -d -x 100 -y 40 'PS1="host> " bash --norc' 3>&-
	SERVERS+=("$(pane display -p '#{pid}')")
	pane send-keys "$AGENTWRAP --backend=$ENGINE --agent claude" Enter
	eventually is_wide 100

	pane resize-window -x 70 -y 40
	eventually is_wide 70
	pane send-keys C-z
	awaits Stopped
	pane resize-window -x 90 -y 40
	pane send-keys fg Enter
	eventually is_wide 90

	pane send-keys go
	awaits $'\u00a0go'
	pane send-keys Enter
	awaits 'MOCK_DONE 42'
	pane send-keys C-c
	awaits 'again to exit'
	pane send-keys C-c
	awaits '1 change pending'
	# shellcheck disable=SC2016
	pane send-keys 'echo "status $? $(stty -a | grep -c -- -icanon)"' Enter
	awaits 'status 0 0'
	made_its_edit
}

@test "--resume brings a conversation back to the full screen of claude and of codex" {
	needs tmux
	use claude && use codex
	export ANTHROPIC_AUTH_TOKEN=dummy
	unset ANTHROPIC_API_KEY
	put ~/.claude.json '{"hasCompletedOnboarding": true}'
	printf '[projects."%s"]\ntrust_level = "trusted"\n' "$PROJECT" >>~/.codex/config.toml
	SHELL=$BASH pane -u -f /dev/null new-session -d -x 150 -y 50 'PS1="host> " bash --norc' 3>&-
	SERVERS+=("$(pane display -p '#{pid}')")
	for agent in claude codex; do
		pane send-keys "clear; $AGENTWRAP --backend=$ENGINE --agent $agent -- MARK-$agent" Enter
		awaits MOCK_DONE
		aw --quiet --abort
		awaits 'agentwrap --resume'
		: >"$MODEL_LOG"
		pane send-keys "reset; $AGENTWRAP --resume -- MARK-later" Enter
		eventually grep -aq 'SAW MARK-later' "$MODEL_LOG" || { pane capture-pane -p && false; }
		aw --quiet --abort
		same "$(marks_seen)" "$agent later"
	done
}

@test "an agent that speaks JSON-RPC on stdio answers, and ends when its pipe closes or on SIGTERM" {
	use codex
	for ending in close TERM; do
		coproc RPC { exec "$AGENTWRAP" --backend="$ENGINE" -- codex app-server 2>"$BATS_TEST_TMPDIR/errors" 3>&-; }
		# shellcheck disable=SC2153
		pid=$RPC_PID requests=${RPC[1]}
		echo '{"id": 7, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}}' >&"$requests"
		read -r -t 20 -u "${RPC[0]}" answer
		same "$(jq -c '[.id, has("result")]' <<<"$answer")" '[7,true]'
		processes=$(descendants "$pid")
		if [ $ending = close ]; then exec {requests}>&-; else kill "$pid"; fi
		status=0
		wait "$pid" || status=$?
		[[ $status = 0 || $ending$status = TERM143 ]]
		# shellcheck disable=SC2086
		ended $processes
		no_mounts_or_locks
		contains "$(tail -n 2 "$BATS_TEST_TMPDIR/errors")" 'no changes'
	done
}
