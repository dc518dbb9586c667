#!/usr/bin/env bats
# Several sandboxes of one project: names, the list, stopping a run, and deleting them.
# shellcheck disable=SC2016
load common
load running
load screen

named() { aw --quiet --name "$1" "$PROJECT" -- bash -euc "$2"; }
listed() { aw --list --json | jq -r ".sandboxes[] | [$1] | map(tostring) | join(\" \")"; }

@test "named sandboxes run side by side, and a sync of one is a host edit to the others" {
	seq 9 >file
	start_run --name a
	during 'sed -i 1s/1/one/ file'
	named b 'sed -i 9s/9/nine/ file; test "$(head -n 1 file)" = 1'
	named v1.2 'sed -i 9s/9/other/ file'
	refused 125 'use --name for another sandbox' aw --name a -- true
	aw --sync-out --name b
	finish_run
	aw --sync-out --name a
	same "$(sed -n '1p;9p' file | xargs)" 'one nine'
	run -1 aw --sync-out --name v1.2
	same "$(aw --check-diff --json --name v1.2 | jq -c '.projects[] | [.sandbox, .changes[].conflict]')" '["v1.2",true]'
	aw --undo --name a
	same "$(sed -n '1p;9p' file | xargs)" '1 nine'
}

@test "syncs of one project that start together take turns, and lose nothing" {
	for number in {1..30}; do seq 9 >"f$number"; done
	for line in 1 5 9; do named "n$line" "sed -i ${line}s/.*/edit/ f*"; done
	for line in 1 5 9; do
		aw --quiet --sync-out --name "n$line" >/dev/null &
		syncs+=($!)
	done
	for pid in "${syncs[@]}"; do wait "$pid"; done
	same "$(cat f* | grep -c edit)" 90
}

@test "a forgotten or mistyped name is pointed out" {
	run -0 aw --name fix -- touch file
	contains "$output" "review with: agentwrap --check-diff --name fix $PROJECT"
	run -0 aw --sync-out
	contains "$output" 'add --name with one of: fix'
	refused 125 'that project has: fix' aw --sync-out --name fxi "$PROJECT"
	inside 'touch other'
	same "$(aw --check-diff --name default)" 'A other'
	mkdir sub && cd sub
	quietly --name new -- true
	same "$(listed .path,.sandbox)" "$(printf "$PROJECT %s\n" default fix new)"
}

@test "a bad name or duration is a usage error" {
	for name in ../x a/b .x -x 'a b' a@b a..b x.lock é "$(printf %065d 0)"; do
		refused 2 'cannot name a sandbox' aw --name="$name" -- true
	done
	for duration in 0 -1 1x 1m30 h 1.2.3s 366d 1e9 nan; do
		refused 2 'is not a duration' aw --timeout="$duration" -- true
	done
	refused 2 'does not go with --doctor' aw --doctor --name a
	[ ! -e "$STATE" ]
}

@test "commits carry the given identity, and land on the branch of their sandbox" {
	git init -q && git commit -q --allow-empty -m first
	quietly --name try --git-user-name 'An Agent' --git-user-email agent@example.org -- git commit -q --allow-empty -m inside
	aw --import --name try
	same "$(git log -1 --format='%an %ae %cn %ce' agentwrap/try)" 'An Agent agent@example.org An Agent agent@example.org'
	refused 2 'give the name and the address apart' aw --git-user-name 'A <a@b>' -- true
}

@test "--list keeps its columns with a name beyond ASCII" {
	mkdir ~/café
	quietly ~/café -- true
	quietly "$PROJECT" -- true
	same "$(aw --list | sed -n 's/é/e/; 2,$s/default.*/|/p')" $'~/app    |\n~/cafe   |'
}

@test "--list shows each sandbox with its state, command and pending changes" {
	same "$(aw --list --json)" '{"sandboxes": []}'
	mkdir ~/{gone,a@b}
	quietly ~/gone -- touch file && rmdir ~/gone
	quietly ~/a@b --name x -- printf '\033[2J' >/dev/null
	quietly ~/a@b -- true
	inside 'head -c 2000000 /dev/urandom >big; touch small'
	start_run --name live
	during 'touch one'
	same "$(listed '(.path | sub(".*/"; "")), .sandbox, .state, .pending, .pid, .command[0], .bytes > 2000000')" "$(printf '%s\n' \
		'a@b default idle 0 null true false' 'a@b x idle 0 null printf false' 'app default idle 2 null bash true' \
		"app live running 1 $RUN_PID bash false" 'gone default orphaned null null touch false')"
	kill -KILL "$RUN_PID" && eventually ended "$RUN_PID"
	echo 99 >"$(sandbox_dir ~/a@b)/format"
	run -0 aw --list
	same "$(tr -s ' ' <<<"${lines[0]}")" 'PROJECT NAME STATE PENDING SIZE STARTED COMMAND'
	contains "${lines[1]}" 'use a newer agentwrap'
	[[ ${lines[4]} == *' live '*' crashed '*' 1 '*' just now '* ]]
}

@test "--abort asks, and then kills; the changes stay" {
	for trap in 'trap "touch asked; exit" TERM' 'trap "" TERM HUP'; do
		"$AGENTWRAP" --backend="$ENGINE" --quiet --name a --after sync-out -- bash -c "$trap"'; touch file; sleep 60 & wait' 3>&- &
		RUN_PID=$!
		eventually eval 'aw --check-diff --name a 2>&1 | grep -q "A file"'
		processes=$(descendants "$RUN_PID")
		contains "$(aw --abort --dry-run --name a 2>&1)" 'would stop'
		same "$(aw --abort --name a --json | jq '.projects[].stopped')" true
		# shellcheck disable=SC2086
		ended "$RUN_PID" $processes
		same "$(listed .state)" idle
		pending+=("$(aw --check-diff --name a | xargs)")
		aw --sync-in --name a
	done
	same "${pending[*]}" 'A asked A file A file'
	contains "$(aw --abort --name a 2>&1)" 'nothing is running'
}

@test "--abort leaves alone a process that only has the holder's number" {
	inside true
	sleep 60 3>&- &
	SERVERS+=($!)
	echo "pid=$!" >"$(sandbox_dir)/lock"
	touch "$(sandbox_dir)/running"
	refused 125 'is no agentwrap' aw --abort
	run ! ended "${SERVERS[0]}"
}

@test "--timeout ends the command with status 124, and keeps its changes" {
	run -124 aw --timeout 0.3s -- sh -c 'touch file; trap "exit 0" TERM; kill -STOP $$; sleep 60'
	contains "$output" 'the time of --timeout is up'
	pending_is 'A file'
	run -124 on_terminal --timeout 0.3 -- sh -c 'stty raw; printf "\033[?1049h"; sleep 60'
	contains "$output" $'\033[?1049l'
	run -3 aw --timeout 1h30m -- sh -c 'exit 3'
}

@test "--remove never takes pending work without --force" {
	git init -q && git commit -q --allow-empty -m first
	git worktree add -q ~/linked
	config '[mounts]' 'ro = ~/.gitconfig' '[sync]' 'exclude = *'
	named file 'mkdir dir; touch dir/file; chmod 0 dir'
	quietly ~/linked -- git commit -q --allow-empty -m inside
	named empty 'git status'
	run -1 aw --remove --name file
	contains "$output" 'pending change'
	run -1 aw --remove ~/linked
	mv ~/app ~/moved && git -C ~/moved worktree repair
	run -1 aw --remove ~/linked
	mv ~/moved ~/app
	rm -r ~/linked
	run -1 aw --remove ~/linked

	start_run
	refused 125 'already wrapped' aw --remove --force
	finish_run
	aw --remove --dry-run --force --name file
	same "$(listed .sandbox | xargs)" 'default empty file default'
	aw --remove --name empty
	aw --remove --force --name file
	aw --remove --force ~/linked
	aw --remove
	same "$(find "$STATE" -mindepth 1 -type d -o -name 'last-*')" ''
	refused 125 'has no sandbox' aw --remove
}

@test "runs that race with --remove start in a whole sandbox or not at all" {
	for round in {1..10}; do
		inside true
		aw --quiet --remove "$PROJECT" 2>/dev/null &
		if inside "touch file$round" 2>/dev/null; then wait $! || true; aw --quiet --sync-out && [ -e "file$round" ]; fi
		wait $! || true
	done
	inside 'touch last'
	pending_is 'A last'
}

@test "--prune clears leftovers, and keeps what is pending or running" {
	mkdir ~/{empty,full}
	quietly ~/empty -- true && quietly ~/full -- touch file && rmdir ~/{empty,full}
	named idle true
	old=$(sandbox_dir)@idle/logs/session_old.log
	touch -d '31 days ago' "$old"
	put "$STATE/0123.1~removed/upper/file"
	start_run --name crashed
	during 'touch file'
	processes=$(descendants "$RUN_PID")
	kill -KILL "$RUN_PID"
	# shellcheck disable=SC2086
	eventually ended "$RUN_PID" $processes
	start_run --name live

	kinds() { aw --prune --json "$@" 2>/dev/null | jq -r '.pruned[].kind' | xargs; }
	same "$(kinds --dry-run)" 'crash log sandbox remains'
	same "$(kinds)" 'crash log sandbox remains'
	same "$(kinds)" ''
	same "$(find "${old%/*}" -type f | wc -l)" 1
	run -1 aw --prune --all
	same "$(listed .sandbox,.state,.pending)" $'crashed idle 1\nlive running 0\ndefault orphaned null'
	aw --prune --force
	same "$(listed .sandbox | xargs)" 'crashed live'
	finish_run
}

@test "--prune takes a project and a name, and clears what several projects shared once all their sandboxes are gone" {
	mkdir ~/lib
	quietly . ~/lib -- true
	quietly --name other -- true
	aw --prune --all --name default "$PROJECT"
	aw --prune
	same "$(aw --list --json | jq -r '.sandboxes[].sandbox' | xargs)" 'other default'
	same "$(find "$STATE" -maxdepth 1 -name 'session_*' | wc -l)" 1
	aw --remove ~/lib
	aw --prune
	same "$(find "$STATE" -maxdepth 1 -name 'session_*')" ''
}
