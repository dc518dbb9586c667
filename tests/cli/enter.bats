#!/usr/bin/env bats
# --enter: a second command in a running sandbox.
# shellcheck disable=SC2016
load common
load running
load screen

enter() { quietly --enter "$PROJECT" -- bash -c "$1"; }
processes_inside() { same "$(during 'cat /proc/[0-9]*/comm | grep -cx '"$1")" "$2"; }

@test "it shares the run's files, processes and environment, and its writes are pending" {
	start_run --setenv WHOSE run
	during 'echo shared >/tmp/note'
	same "$(WHOSE=mine OTHER=mine enter 'cat /tmp/note; echo "$WHOSE ${OTHER-unset}"; echo new >made')" $'shared\nrun unset'
	same "$(during 'cat made')" new
	run -7 enter 'exit 7'
	same "$(echo piped | enter cat)" piped
	run -127 aw --enter -- no-such-program
	finish_run
	pending_is 'A made'
	same "$(find "$STATE" -type s)" ''
	no_mounts_or_locks
}

@test "it is confined exactly as the command is" {
	facts='readlink /proc/self/ns/*; grep -E "^(Uid|Gid|Groups|Cap|NoNewPrivs|Seccomp)" /proc/self/status
		cat /proc/self/{mountinfo,cgroup,limits}; ls /proc/self/fd'
	put "$HOME/secret"
	start_run
	same "$(enter "$facts" 2>&1 </dev/null 9<"$HOME/secret")" "$(during "${facts/$'\n'/;}")"
	run ! enter "cat $HOME/secret"
	run ! enter 'unshare --user true'
	run ! enter 'cat /proc/$PPID/environ'
	finish_run
}

@test "it starts where the user stands, reads the profile, and takes --setenv and --timeout" {
	mkdir -p sub "$STATE"
	echo 'export FROM=profile' >"$STATE/sandbox_profile"
	start_run
	same "$(cd sub && quietly --enter --setenv A b -- sh -c 'echo "$PWD $FROM $A"')" "$PROJECT/sub profile b"
	same "$(cd / && quietly --enter -- pwd)" "$PROJECT"
	run -124 aw --enter --timeout 0.1 -- sleep 100
	run -124 aw --enter --timeout 0.5 -- sh -c 'kill -STOP $PPID; sleep 100'
	during true
	finish_run
}

@test "an option that would change the sandbox is refused while it runs" {
	start_run
	refused 2 'drop --allow-net' aw --enter --allow-net -- true
	refused 2 'drop --mount-rw' aw --enter --mount-rw /tmp -- true
	finish_run
}

@test "an idle sandbox gets a new run, and a mistyped name none" {
	run -0 aw --enter "$PROJECT" -- touch file
	contains "$output" 'nothing is running in ~/app, so this starts a run'
	pending_is 'A file'
	refused 125 'there is no sandbox ~/app (typo)' aw --enter --name typo -- true
}

@test "it has a terminal of its own, and a log of its own" {
	start_run
	contains "$(on_terminal --enter -- sh -c 'tty; echo seen </dev/tty >/dev/tty')" $'/dev/pts/0\nseen'
	contains "$(aw --replay="$(echo "$(sandbox_dir)"/logs/enter_*.log)")" seen
	lacks "$(aw --replay)" seen
	finish_run
}

@test "what it leaves running does not hold it up, and can still rename the project's directories" {
	put dir/file
	start_run
	same "$(enter 'mkfifo /tmp/go; (read -r _ </tmp/go; perl -e "rename q(dir), q(moved) or die") & echo left')" left
	during 'echo >/tmp/go'
	eventually during 'test -e moved/file'
	eventually processes_inside agentwrap-init 1
	finish_run
}

@test "an --enter that is killed hangs up on its command, and the run goes on" {
	start_run
	"$AGENTWRAP" --enter -- sleep 1000 3>&- {RUN_IN}>&- &
	eventually processes_inside sleep 1
	kill -KILL $!
	eventually processes_inside sleep 0
	finish_run
}

@test "the end of the run ends what was entered" {
	start_run
	"$AGENTWRAP" --enter -- sleep 1000 2>"$HOME/said" 3>&- {RUN_IN}>&- &
	entered=$!
	eventually processes_inside sleep 1
	finish_run
	wait "$entered" || code=$?
	same "$code" 137
	contains "$(<"$HOME/said")" 'the run has ended'
}

@test "each project of a run leads to it, and many can enter at once" {
	mkdir ~/lib
	start_run ~/lib
	entered=()
	for n in $(seq 20); do
		enter "echo $n >>/tmp/all" 3>&- &
		entered+=($!)
	done
	wait "${entered[@]}"
	same "$(quietly --enter ~/lib -- sort -n /tmp/all)" "$(seq 20)"
	finish_run
}
