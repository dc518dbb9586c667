#!/usr/bin/env bats
# One conversation of real claude, during which the user applies, grants, restores and switches branches.
# shellcheck disable=SC2016
load ../cli/common
load ../cli/running
load real
export MOCK_EVERY_TURN=1

pane() { command tmux -S "$BATS_TEST_TMPDIR/tmux" "$@"; }
shows() { pane capture-pane -p | grep -q -- "$1"; }
awaits() { eventually shows "$1" || eventually shows "$1" || { pane capture-pane -p && false; }; }
checkpoint_of() { aw --history | grep -m 1 "A $1" | grep -o '@[0-9]*'; }
is_behind() { aw --check-diff 2>&1 | grep -q 'stays on main'; }

# say NAME COMMAND: one turn, whose output is left in RESULT.
say() {
	order "echo done-$1; $2"
	pane send-keys "MARK-$1"
	awaits "MARK-$1"
	pane send-keys Enter
	awaits "MOCK_DONE.*done-$1"
	RESULT=$(grep -a ^RESULT "$MODEL_LOG" | tail -n 1)
}

@test "claude goes on while its commits are taken, a host is granted, a directory restored and the branch switched" {
	use claude
	needs tmux
	needs curl
	put docs/guide text
	put a one
	git add . && git commit -qm start && git switch -qc other
	put theirs other
	git add . && git commit -qm other && git switch -q main
	export ANTHROPIC_AUTH_TOKEN=dummy
	unset ANTHROPIC_API_KEY
	put ~/.claude.json '{"hasCompletedOnboarding": true}'
	SHELL=$BASH pane -u -f /dev/null new-session -d -x 150 -y 60 "$AGENTWRAP --backend=$ENGINE --quiet --agent claude" 3>&-
	SERVERS+=("$(pane display -p '#{pid}')")
	awaits ────

	say commit 'echo two >>a; git commit -qam first'
	aw --sync-out
	same "$(git log -1 --format=%s; git status --short)" first

	node -e 'http.createServer((_, reply) => reply.end("greetings")).listen(8000, "127.0.0.2")' 3>&- &
	SERVERS+=($!)
	say refused 'curl -sS http://127.0.0.2:8000/'
	contains "$RESULT" 'agentwrap --grant'
	aw --grant --allow-domain 127.0.0.2:8000
	say granted 'curl -sS http://127.0.0.2:8000/; echo draft >docs/draft'
	contains "$RESULT" greetings

	eventually checkpoint_of docs/draft
	say delete 'rm -r docs'
	aw --restore "$(checkpoint_of docs/draft)" docs
	say restored 'cat docs/draft docs/guide'
	contains "$RESULT" 'draft\ntext'

	git switch -q other
	eventually is_behind
	aw --import
	say again 'git add -A; git commit -qm second'
	run -1 aw --sync-out
	same "$(git branch --show-current; git show --format=%s --name-only main)" $'other\nsecond\n\ndocs/draft'
	same "$(marks_seen)" 'again commit delete granted refused restored'
	aw --abort
}
