#!/usr/bin/env bats
# What a run records, and playing it back.
load common
load running
load screen

latest_log() { find "$(sandbox_dir)/logs" -name '*.log' | sort | tail -n 1; }

@test "--replay gives the latest run's output, or that of the log that is named" {
	refused 125 'no run of ~/app is recorded' aw --replay "$PROJECT"
	inside 'echo first'
	first=$(latest_log)
	inside 'echo second; printf "\0\377"' >"$HOME/wanted"
	aw --replay | cmp - "$HOME/wanted"
	same "$(aw --replay="${first##*/}")" first
	same "$(cd / && aw --replay="$first")" first
	refused 125 'cannot read' aw --replay=missing.log
}

@test "the pauses are recorded so that scriptreplay reads them, and are kept in playing" {
	inside 'echo one; sleep 0.5; echo two'
	log=$(latest_log)
	same "$(stat -c %a "$log" "${log%.log}.timing")" $'600\n600'
	awk 'NR == 2 && $1 >= 0.3 && $2 == 4 { found = 1 } END { exit !found }' "${log%.log}.timing"
	same "$(scriptreplay -d 100 "${log%.log}.timing" "$log")" $'one\ntwo'

	printf '0 4\n1000 4\n' >"${log%.log}.timing"
	run -124 timeout 1 "$AGENTWRAP" --replay
	lacks "$output" two
}

@test "a log whose timing is missing, short or damaged is still shown whole" {
	inside 'echo one; echo two'
	log=$(latest_log)
	for timing in '0 2' 'junk' '-5 -1' 'nan 99999999999999999999999'; do
		echo "$timing" >"${log%.log}.timing"
		same "$(aw --replay)" $'one\ntwo'
	done
	echo 'no heading' >"$HOME/plain"
	same "$(aw --replay="$HOME/plain")" 'no heading'
}

@test "at its limit the log ends, and the run goes on" {
	aw --log-limit 10K -- sh -c 'seq 100000; echo done >file' >"$HOME/out" 2>"$HOME/said"
	same "$(tail -n 1 "$HOME/out")" 100000
	contains "$(<"$HOME/said")" 'the log holds only the start'
	same "$(find "$(sandbox_dir)/logs" -size +11k)" ''
	contains "$(aw --replay | tail -n 1)" 'the log ends here'
	pending_is 'A file'
	refused 2 'not a size' aw --log-limit much -- true
}

# shellcheck disable=SC2016
@test "what is typed without an echo is not in the log" {
	{
		eventually grep -qrs password "$STATE" --include='*.log'
		echo hunter2
		eventually grep -qrs 'got 7' "$STATE" --include='*.log'
	} | SHELL=$BASH command script -qec "$(printf '%q ' "$AGENTWRAP" --backend="$ENGINE" -- bash -c \
		'stty -echo; read -rp password: word; echo "got ${#word}"')" /dev/null
	contains "$(aw --replay)" 'got 7'
	lacks "$(cat "$(sandbox_dir)"/logs/*)" hunter2
}

@test "on a terminal a log draws, and cannot set the clipboard or ask anything" {
	inside 'printf "\033[31mred\033]52;c;eA==\a\033[6n!\n"' >/dev/null
	contains "$(on_terminal --replay)" $'\e[31mred!'
}
