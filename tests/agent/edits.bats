#!/usr/bin/env bats
# Each real agent at work, with no flag but its own.
load ../cli/common
load ../cli/running
load real

@test "claude makes an edit with a command from --setup, and its session resumes on either side" {
	use claude
	aw --setup claude
	echo MARK-installed >>~/.claude/commands/aw-checkpoint.md
	run -0 aw --agent claude -- -p '/aw-checkpoint MARK-inside'
	lacks "$output" refused
	made_its_edit
	same "$(marks_seen)" 'inside installed'
	claude --continue -p MARK-host
	same "$(marks_seen)" 'host inside installed'
	aw -- claude --continue -p MARK-again
	same "$(marks_seen)" 'again host inside installed'
}

@test "claude reaches a gateway that is not on the loopback through the proxy" {
	use claude
	needs socat
	port=${URL##*:}
	socat "TCP-LISTEN:$port,bind=127.0.0.2,fork" "TCP:127.0.0.1:$port" 3>&- &
	SERVERS+=($!)
	eventually socat -u /dev/null "TCP:127.0.0.2:$port" 2>/dev/null
	ANTHROPIC_BASE_URL=http://127.0.0.2:$port run -0 aw -- claude -p go --allowedTools Bash
	made_its_edit
}

@test "claude makes an edit on a Debian root, as uid 0" {
	use claude
	[ -n "${DEBIAN_ROOT-}" ] || skip 'needs DEBIAN_ROOT'
	mkdir ~/debian && tar -xf "$DEBIAN_ROOT" -C ~/debian --exclude='./dev/*'
	run -0 aw --image ~/debian --root --mount-ro "$(command -v claude):/usr/local/bin/claude" --agent claude -- -p go
	made_its_edit
}

@test "codex makes an edit with its own sandbox on, or for root with that turned off" {
	use codex
	put ~/.codex/skills/mine/SKILL.md $'---\nname: MARK-skill\ndescription: Mine.\n---'
	# shellcheck disable=SC2016
	order 'echo hello >made; expr 6 + 36; touch /var/tmp/outside || echo inner sandbox at work'
	sed -i '1i sandbox_mode = "workspace-write"' ~/.codex/config.toml
	run -0 aw -- codex exec MARK-inside
	lacks "$output" ERROR
	lacks "$output" refused
	if [ "$(id -u)" = 0 ]; then
		contains "$output" 'its own sandbox is off'
	else
		contains "$(grep -a ^RESULT "$MODEL_LOG")" 'inner sandbox at work'
	fi
	made_its_edit
	same "$(marks_seen)" 'inside skill'
	grep -rq MARK-inside ~/.codex/sessions
	same "$(ls -A ~/.codex/skills)" mine
}

@test "gemini makes an edit" {
	use gemini
	run -0 aw --agent gemini -- "${TASK[@]}" MARK-inside
	made_its_edit
	grep -q MARK-inside ~/.gemini/tmp/app/chats/*.jsonl
}

@test "opencode makes an edit" {
	use opencode
	run -0 aw --agent opencode -- go
	made_its_edit
}

@test "kilo makes an edit" {
	use kilo
	run -0 aw --agent kilo -- go
	made_its_edit
}

@test "pi makes an edit" {
	use pi
	run -0 aw -- pi "${TASK[@]}" MARK-inside
	made_its_edit
	grep -q MARK-inside ~/.pi/agent/sessions/*/*.jsonl
}
