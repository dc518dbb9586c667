#!/usr/bin/env bats
# No commit is lost, over seeded random git commands on the host and actions on a running sandbox that commits.
# SEEDS="FIRST LAST" plays others.
load common
load git

# Git refuses a commit during which HEAD moves.
agent_commits() {
	eventually during "echo $1 >s$1 && git add s$1 && git commit -qm s$1 s$1"
	MADE+=("s$1")
}

agent_edits() { during "echo $1 >>draft"; }

host_commits() {
	echo "$1" >"h$1" && git add "h$1" && git commit -qm "h$1" "h$1"
	MADE+=("h$1")
}

# A teammate's commit comes in below the host's latest, so that git has to rebase.
host_pulls() {
	local parent
	parent=$(git rev-parse -q --verify HEAD~) || return 0
	git worktree add -q --detach "$HOME/mate" "$parent"
	(cd "$HOME/mate" && host_commit "m$1" "m$1")
	git pull -q --rebase --autostash "$HOME/mate" HEAD
	git worktree remove "$HOME/mate"
}

host_switches() { git switch -q "$([ "$(git branch --show-current)" = main ] && echo other || echo main)" || true; }
host_stashes() { git stash -q -u && { git stash pop -q || true; }; }
acts() { aw "$@" || [ $? = 1 ]; }
syncs() { acts --sync-out; }
syncs_and_undoes() { acts --sync-out && acts --undo; }
updates() { acts --update; }
waits() { sleep 0.5; }

STEPS=(agent_commits agent_commits agent_commits agent_edits host_commits host_pulls host_switches host_stashes syncs
	syncs_and_undoes updates waits)

play() {
	local step name
	RANDOM=$1 MADE=() PROJECT=$HOME/p$1
	make_repository "$PROJECT"
	cd "$PROJECT" || return
	git branch other && host_commit b second
	start_watched
	for step in {1..10}; do
		name=${STEPS[RANDOM % ${#STEPS[@]}]}
		echo "seed $1: $name $step"
		"$name" "$step"
	done
	finish_run
	acts --sync-out
	for name in "${MADE[@]}"; do
		contains " $(subjects --branches) " " $name "
	done
}

@test "every commit of either side ends up on a branch of the host's" {
	# shellcheck disable=SC2086
	for seed in $(seq ${SEEDS:-1 6}); do
		play "$seed" >"$HOME/story" 2>&1
	done
}

teardown() {
	[ -n "${BATS_TEST_COMPLETED-}" ] || cat "$HOME/story"
	common_teardown
}
