#!/usr/bin/env bats
# What the real agents still know after --sync-in, and whether their sandboxes are removed unasked.
load ../cli/common
load ../cli/running
load real

# remembers AGENT WORD...: after a reset, it continues its conversation by these words.
remembers() {
	use "$1"
	aw --agent "$1" -- "${TASK[@]}" MARK-before
	aw --sync-in
	marks_seen
	aw --agent "$1" -- "${@:2}" MARK-after
	same "$(marks_seen)" 'after before'
}

@test "claude's conversation outlasts a reset, and is no reason to keep the sandbox" {
	remembers claude --continue -p
	aw --sync-in
	aw --remove
}

@test "so it is with codex" {
	remembers codex exec resume --last
	aw --sync-in
	aw --remove
}

@test "so it is with gemini" {
	remembers gemini --resume latest -m gemini-2.5-flash -p
	aw --sync-in
	aw --remove
}

@test "opencode's and kilo's outlast it too, and are removed only with --force" {
	for agent in opencode kilo; do
		remembers $agent --continue
		aw --sync-in
		run -1 aw --remove
		contains "$output" "sessions or memory of $agent"
		aw --remove --force
	done
}
