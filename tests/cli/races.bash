# For the tests that race a run, or kill a part of it. Load it after running and sync.
# RACE_SCALE multiplies their rounds: at 20 they make 10,000 racing edits or 200 kills each.
# shellcheck disable=SC2034

EDITS=$((500 * ${RACE_SCALE:-1}))
KILLS=$((10 * ${RACE_SCALE:-1}))
NOTES=$BATS_TEST_TMPDIR/notes
TOOLS=$(realpath "$TOOLS")
PROCESSES=()

# A process that the run should have ended would otherwise hold up the tests for good.
teardown() {
	kill_leftovers
	common_teardown
}

# launch [OPTION...] -- COMMAND...: starts a run in the background, which can use the tools and write to NOTES.
launch() {
	mkdir -p "$NOTES"
	env --default-signal "$AGENTWRAP" --backend="$ENGINE" --quiet --mount-ro "$TOOLS" --mount-rw "$NOTES" "$@" 3>&- &
	RUN_PID=$!
}

# Waits closely for the run to write a file.
await() {
	local deadline=$((SECONDS + 20 * ${PATIENCE:-1}))
	until [ -s "$1" ]; do
		((SECONDS < deadline)) || return
		sleep 0.001
	done
}

# Sleeps for fewer than so many milliseconds.
dawdle() { sleep "$((RANDOM % $1))e-3"; }

# Sets PROCESSES to agentwrap and all that it has started.
note_processes() { mapfile -t PROCESSES < <(echo "$RUN_PID" && descendants "$RUN_PID" 2>/dev/null); }

# processes_of agentwrap|daemon|children|any|all: picks from PROCESSES.
processes_of() {
	local pid
	case $1 in
	agentwrap) echo "$RUN_PID" ;;
	daemon) for pid in "${PROCESSES[@]}"; do ! grep -qsx fuse-overlayfs "/proc/$pid/comm" || echo "$pid"; done ;;
	children) echo "${PROCESSES[@]:1}" ;;
	any) echo "${PROCESSES[SRANDOM % ${#PROCESSES[@]}]}" ;;
	all) echo "${PROCESSES[@]}" ;;
	esac
}

# take_aim WHO: sets VICTIMS ahead of time, since finding them takes longer than most races.
take_aim() {
	note_processes
	read -ra VICTIMS -d '' < <(processes_of "$1") || [ ${#VICTIMS[@]} != 0 ]
}

# Some may have ended with the first.
signal_victims() { kill "-$1" "${VICTIMS[@]}" 2>/dev/null || true; }

kill_leftovers() {
	local pid earlier=("${PROCESSES[@]}")
	[ -z "${RUN_PID-}" ] || note_processes
	for pid in "${earlier[@]}" "${PROCESSES[@]}"; do ended "$pid" || kill -KILL "$pid" 2>/dev/null || true; done
}

# Expects every process of the run to end within that many seconds, and sets RUN_STATUS.
all_end_within() {
	local deadline=$((SECONDS + $1 * ${PATIENCE:-1}))
	until ended "${PROCESSES[@]}"; do
		if ((SECONDS > deadline)); then
			echo 'still there:' && ps -o pid,stat,wchan:24,args -p "${PROCESSES[*]}"
			return 1
		fi
		sleep 0.01
	done
	RUN_STATUS=0
	wait "$RUN_PID" || RUN_STATUS=$?
	RUN_PID='' PROCESSES=()
}

# Kills the victims, and then ends whatever can go on without them.
kill_victims() {
	signal_victims KILL
	sleep 0.02
	ended "$RUN_PID" || aw --quiet --abort
	all_end_within 10
}

kill_run() { take_aim "$1" && kill_victims; }

round_failed() {
	echo "round $ROUND failed in ${FUNCNAME[*]:1:3}, at lines ${BASH_LINENO[*]:0:3}"
	kill_leftovers
}

# in_rounds COUNT COMMAND...: runs each round in a new project, and says how many failed.
in_rounds() {
	local count=$1 round failed=0
	for ((round = 0; round < count; round++)); do
		cd "$HOME" && chmod -R u+rwX . && rm -rf "$PROJECT" "$STATE" "$NOTES"
		mkdir "$PROJECT" "$NOTES" && cd "$PROJECT" || return
		# In a condition, or before ||, a subshell would not stop at its first failure.
		(
			player=$BASHPID
			trap 'if [ "$BASHPID" = "$player" ]; then round_failed; fi' ERR
			trap - DEBUG
			ROUND=$round RANDOM=$round
			"${@:2}"
		) &
		wait $! || failed=$((failed + 1))
	done
	echo "$failed of $count rounds failed"
	[ "$failed" = 0 ]
}

# Each entry's type, mode and link target, and each file's bytes.
CONTENTS='{ find . -mindepth 1 -printf "%p %y %m %l\n"; find . -type f -exec cksum {} +; } | LC_ALL=C sort'
contents() { (cd "$1" && bash -c "$CONTENTS"); }
