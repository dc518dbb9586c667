#!/usr/bin/env bats
# A run off a terminal: streams, exit codes, signals, records, and what is left afterwards.
load common
load running

# Starts a script in the background, and returns once it has printed a line.
start_script() {
	"$AGENTWRAP" --backend="$ENGINE" --quiet -- bash -c "$1" >../out 3>&- &
	RUN_PID=$!
	eventually test -s ../out
}

ends_with_status() {
	local code=0
	wait "$RUN_PID" || code=$?
	RUN_PID=
	same "$code" "$1"
}

@test "the three streams stay apart and keep every byte" {
	{
		printf '\r\n\0\003\004\032'
		head -c 300000 /dev/urandom
	} >../bytes
	# shellcheck disable=SC2002
	cat ../bytes | inside 'tee /tmp/copy; tail -c 1000 /tmp/copy >&2' >../out 2>../err
	cmp ../bytes ../out
	tail -c 1000 ../bytes | cmp - ../err
}

@test "two streams into one file keep their order" {
	inside 'for i in {1..200}; do echo $i >&$((i % 2 + 1)); done' >../out 2>&1
	seq 200 | cmp - ../out
}

@test "words reach the command as they are" {
	same "$(quietly -- printf '[%s]' '' 'a b' '$HOME' '*' -- --help)" '[][a b][$HOME][*][--][--help]'
}

@test "a reader that leaves ends the command with SIGPIPE" {
	same "$({ quietly -- yes || echo "$?" >../code; } | head -1)" y
	same "$(cat ../code)" 141
}

@test "a file on stdin arrives whole, and what is left unread stays for the next reader" {
	seq 100000 >../input
	quietly -- cat <../input >../out
	cmp ../input ../out
	same "$({ inside 'read -r line; echo "$line"' && head -1; } <../input)" $'1\n2'
}

@test "a file given as a stream cannot be reopened" {
	echo kept >../file
	bash -c 'echo open >/proc/self/fd/0' <../file
	same "$(cat ../file)" open

	echo kept >../file
	inside 'echo lost >/proc/self/fd/0' <../file
	inside ': >/proc/self/fd/1' >>../file
	same "$(cat ../file)" kept
}

@test "closed streams do no harm, and other descriptors stay outside" {
	inside 'cat; echo out; echo err >&2' <&- >&- 2>&-
	same "$(inside 'ls /proc/$$/fd; true' 7<.. 8>../file)" $'0\n1\n2'
}

@test "output that cannot be delivered fails the run" {
	run -125 bash -c '"$0" --quiet -- echo lost >/dev/full' "$AGENTWRAP"
	contains "$output" "cannot pass on the command's output: No space left"
}

@test "the exit status is the command's, as a shell reports it" {
	run -7 inside 'exit 7'
	run -255 inside 'exit 255'
	run -137 inside 'kill -KILL $$'
	run -143 inside 'kill -TERM $$'
	refused 127 'no-such-program: command not found' quietly -- no-such-program
	touch plain
	refused 126 'cannot run ./plain' quietly -- ./plain
	refused 126 'cannot run /usr' quietly -- /usr
}

@test "signals to agentwrap reach the command, which may handle them" {
	start_script 'trap "echo usr1" USR1; trap "echo hup" HUP; trap "exit 9" TERM
		echo ready; while :; do sleep 100 & wait; done'
	kill -USR1 "$RUN_PID"
	eventually grep -q usr1 ../out
	kill -HUP "$RUN_PID"
	eventually grep -q hup ../out
	kill -TERM "$RUN_PID"
	ends_with_status 9
}

@test "SIGTERM ends a command that has stopped itself" {
	start_script '(until grep -q "^State:.T" /proc/$$/status; do :; done; echo stopped) & kill -STOP $$'
	kill -TERM "$RUN_PID"
	eventually ended "$RUN_PID"
	ends_with_status 143
}

@test "a signal that the caller ignores stays ignored, as under nohup" {
	same "$(trap '' HUP && inside 'kill -HUP $$; echo alive')" alive
}

@test "nothing is left when the command ends" {
	start_run
	during 'setsid nohup sleep 1000 &>/dev/null &'
	mapfile -t family < <(descendants "$RUN_PID")
	[ "${#family[@]}" -ge 3 ]
	finish_run
	ended "${family[@]}"
	no_mounts_or_locks
}

@test "nothing is left after SIGTERM, and the work is kept" {
	start_script 'echo work >file; (trap "" TERM HUP; sleep 1000) & echo ready; wait'
	mapfile -t family < <(descendants "$RUN_PID")
	kill -TERM "$RUN_PID"
	ends_with_status 143
	ended "${family[@]}"
	no_mounts_or_locks
	pending_is 'A file'
}

@test "nothing runs on after SIGKILL, the work is kept and the next run starts" {
	start_script 'echo work >file; setsid sleep 1000 & echo ready; wait'
	mapfile -t family < <(descendants "$RUN_PID")
	kill -KILL "$RUN_PID"
	ends_with_status 137
	eventually ended "${family[@]}"
	same "$(inside 'cat file')" work
	no_mounts_or_locks
	pending_is 'A file'
}

@test "orphans are reaped" {
	inside 'orphan=$(sleep 0 >/dev/null & echo $!); timeout 10 sh -c "while [ -e /proc/$orphan ]; do :; done"'
}

@test "each run has a private log of its output, unless told not to" {
	inside 'echo first'
	inside 'echo second >&2'
	quietly --no-log -- echo third
	config '[run]' 'log = false'
	inside 'echo fourth'
	logs=("$(sandbox_dir)"/logs/session_[0-9]*.log)
	same "${#logs[@]}" 2
	same "$(tail -qn +2 "${logs[@]}" | sort)" $'first\nsecond'
	same "$(stat -c %a "${logs[0]}")" 600
}

@test "one line on stderr says what changed and how to review it" {
	same "$(aw -- echo out 2>../err)" out
	same "$(wc -l <../err)" 1
	contains "$(cat ../err)" 'agentwrap: no changes'
	same "$(aw -- touch one two 2>../err)" ''
	same "$(wc -l <../err)" 1
	contains "$(cat ../err)" '2 '
	contains "$(cat ../err)" 'agentwrap --check-diff'
	same "$(quietly -- true 2>&1)" ''
}

@test "the command starts where the caller is, or else in the first project" {
	mkdir sub ../other
	cd sub
	same "$(quietly "$HOME/other" "$PROJECT" -- pwd)" "$PROJECT/sub"
	cd /
	same "$(quietly "$HOME/other" "$PROJECT" -- pwd)" "$HOME/other"
	same "$(quietly "$PROJECT" -- printenv PWD)" "$PROJECT"
}

@test "with no command, bash reads the input" {
	same "$(echo 'echo "${BASH_VERSION:+bash}"' | quietly)" bash
}

@test "sandbox_profile prepares a command without touching its words or streams" {
	inside true
	printf '%s\n' 'export ONE=1' 'declare -x TWO=2' 'set -- changed' 'echo noise' 'cat' >"$STATE/sandbox_profile"
	same "$(echo input | quietly -- sh -c 'echo "$ONE $TWO $1"; cat' - word 2>../err)" $'1 2 word\ninput'
	same "$(cat ../err)" noise
	contains "$(inside 'cat ~/.bashrc')" 'export ONE=1'
	run -127 quietly -- no-such-program
}

@test "sandbox_profile may have a byte order mark and CRLF" {
	inside true
	printf '\357\273\277export ONE=1\r\nexport TWO=2\r\n' >"$STATE/sandbox_profile"
	same "$(quietly -- sh -c 'echo "$ONE $TWO"' 2>&1)" '1 2'
}

@test "agentwrap refuses to nest" {
	same "$(inside 'echo $AGENTWRAP_ACTIVE')" 1
	refused 125 'does not nest' quietly -- "$AGENTWRAP" -- true
}
