#!/usr/bin/env bats
# Each real agent is told of the sandbox, and continues its conversation under --resume.
load ../cli/common
load ../cli/running
load real

# resumes AGENT INSTRUCTIONS
resumes() {
	use "$1"
	put "$2" MARK-own
	run -0 aw --agent "$1" -- "${TASK[@]}" MARK-first </dev/null
	contains "${lines[-1]}" "agentwrap --resume $PROJECT"
	grep -aq '^TOLD' "$MODEL_LOG"
	same "$(marks_seen)" 'first own'
	run -0 aw --resume -- "${TASK[@]}" MARK-second </dev/null
	same "$(marks_seen)" 'first own second'
}

@test "claude is told, and resumes" { resumes claude ~/.claude/CLAUDE.md; }
@test "codex is told, and resumes" { resumes codex ~/.codex/AGENTS.md; }
@test "gemini is told, and resumes" { resumes gemini ~/.gemini/GEMINI.md; }
@test "opencode is told, and resumes" { resumes opencode ~/.config/opencode/AGENTS.md; }
@test "kilo is told, and resumes" { resumes kilo ~/.config/kilo/AGENTS.md; }
@test "pi is told, and resumes" { resumes pi ~/.pi/agent/AGENTS.md; }
