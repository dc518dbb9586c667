#!/usr/bin/env bats
# What --sync-in resets besides the pending changes, and what counts as work when a sandbox is removed.
# shellcheck disable=SC2016
load common
load running
load agent

PLANT='touch new; echo planted | tee ~/cache/tool ~/.claude/{settings.json,keybindings.json} >/dev/null; rm ~/cache/old
	mkdir -p ~/.claude/skills/x; touch ~/.claude/skills/x/SKILL.md; chmod 500 ~/.claude/skills/x
	echo noted >~/$OWN/memory/MEMORY.md; echo typed >~/.claude/history.jsonl'
VIEW='ls; cd; ls cache; cat .claude/settings.json $OWN/memory/MEMORY.md .claude/history.jsonl; ls .claude/{keybindings.json,skills/x} 2>&- || :'
PLANTED='new tool planted noted typed .claude/keybindings.json .claude/skills/x: SKILL.md'
RESET='old {} noted typed'

plant() {
	put ~/cache/old
	put ~/.claude/settings.json '{}'
	config '[mounts]' 'overlay = ~/cache'
	as_agent claude "$PLANT"
}
view() { as_agent claude "$VIEW" | xargs; }

@test "--sync-in resets overlay mounts and settings, leaves memory, and is undone also after a run" {
	plant
	aw --sync-in --sync-only other
	contains "$(aw --sync-in --dry-run 2>&1)" "would reset the overlay mounts and the agents' settings"
	same "$(view)" "$PLANTED"
	aw --sync-in
	same "$(view)" "$RESET"
	contains "$(aw --sync-in 2>&1)" 'nothing was discarded'
	aw --undo
	same "$(view)" "$PLANTED"
}

@test "it resets with nothing pending, and what a run on several projects planted" {
	mkdir ~/lib
	quietly . ~/lib -- codex 'echo planted >~/.codex/hooks.json'
	aw --sync-in ~/lib
	quietly . ~/lib -- codex 'test ! -e ~/.codex/hooks.json'
	aw --undo ~/lib
	quietly . ~/lib -- codex 'test -e ~/.codex/hooks.json'
}

@test "a login and a database stay, and a program beside the transcripts goes" {
	as_agent opencode 'cd ~/.local/share/opencode; echo talk >opencode.db; echo {\"x\":{\"type\":\"wellknown\"}} >auth.json
		mkdir ~/.config/opencode/plugins; touch ~/.config/opencode/plugins/x.js'
	as_agent gemini 'mkdir -p ~/.gemini/tmp/{bin,app/memory}; cd ~/.gemini/tmp; echo x | tee bin/rg app/memory/notes'
	aw --sync-in
	as_agent opencode 'cd ~/.local/share/opencode; grep talk opencode.db; grep wellknown auth.json; ! ls ~/.config/opencode/plugins'
	same "$(as_agent gemini 'cd ~/.gemini/tmp; find . -type f ! -name .project_root')" ./app/memory/notes
}

@test "an agent whose profile does not describe its sessions loses only its settings" {
	profile robot '[agent]' 'state = ~/.robot' 'copy = settings'
	ln ~/bin/claude ~/bin/robot
	as_agent robot 'echo x | tee ~/.robot/{settings,talk}'
	aw --sync-in
	same "$(as_agent robot 'ls ~/.robot')" talk
	run -1 aw --remove
}

@test "wherever a reset or its undo is killed, the next action has all of it or none" {
	not_sanitized
	plant
	for action in --sync-in --undo; do
		for ((call = 1; ; call += 3)); do
			[ $action = --sync-in ] || aw --quiet --sync-in
			run "$TOOLS/interrupt" kill "$call" "$AGENTWRAP" $action
			seen=$(view)
			[ "$seen" = "$PLANTED" ] || { same "$seen" "$RESET" && aw --quiet --undo; }
			[ "$status" = 137 ] || break
		done
		[ "$call" -gt 10 ]
		same "$(view)" "$PLANTED"
	done
}

@test "removing a sandbox needs --force for an agent's sessions and memory, and not for its settings" {
	as_agent opencode 'echo x >~/.config/opencode/opencode.json'
	as_agent claude 'echo {} >~/$OWN/carried.jsonl'
	aw --remove
	for step in 'opencode:echo x >~/.local/share/opencode/opencode.db' \
		'claude:echo x >~/$OWN/memory/MEMORY.md'; do
		as_agent "${step%%:*}" "${step#*:}"
		run -1 aw --remove
		contains "$output" "sessions or memory of ${step%%:*}"
		run -1 aw --prune --all
		aw --remove --force
	done
}

@test "so does pruning what several projects shared" {
	mkdir ~/lib
	quietly . ~/lib -- opencode 'echo x >~/.local/share/opencode/opencode.db'
	aw --remove . ~/lib
	run -1 aw --prune
	ls "$STATE"/session_*/agents/*/files/opencode.db
	aw --prune --force
	same "$(find "$STATE" -name 'session_*')" ''
}

@test "work beside the project is listed, and goes only with --force" {
	inside 'mkdir ../side; echo work >../side/file'
	same "$(aw --list --json | jq -r '.sandboxes[].kept[].path')" ~/side
	contains "$(aw --list)" '+ ~/side/'
	run -1 aw --remove
	contains "$output" 'work beside the project (~/side)'
	run -1 aw --prune --all
	contains "$(aw --sync-in 2>&1)" '--force discards it too'
	inside 'test -e ../side/file'
	aw --sync-in --force
	inside 'test ! -e ../side'
	aw --undo
	same "$(inside 'cat ../side/file')" work
	aw --remove --force
}

@test "a damaged list of what a reset took stops --undo before it starts, and nothing else" {
	inside 'echo n >~/notes; touch new'
	aw --sync-in --force
	for damage in ': >' 'echo kept/files/other >' 'rm '; do
		eval "$damage$(sandbox_dir)/undo/reset"
		run ! aw --undo
		contains "$output" 'is damaged, so that sync cannot be undone'
		inside 'test ! -e new'
	done
}
