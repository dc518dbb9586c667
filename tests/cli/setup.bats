#!/usr/bin/env bats
# --setup: the shipped commands, skills and sub-agents, in each format.
# shellcheck disable=SC2016,SC2088
load common

SHIPPED=$SOURCE/profiles/add-ons
COMMAND=.robot/commands/aw-checkpoint.md

setup() {
	common_setup
	unset CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME PI_CODING_AGENT_DIR
	mkdir -p "$STATE/profiles"
	cd "$HOME" || return
	robot 'commands -> ~/.robot/commands' 'skills -> ~/.robot/skills' 'sub-agents -> ~/.robot/agents'
}

# Writes the profile of the agent robot, with these add-ons from line 6 on.
robot() {
	printf '[agent]\nstate = ~/.robot\nro = commands\nro = skills\nro = agents\n' >"$STATE/profiles/robot.ini"
	printf 'add-on = %s\n' "$@" >>"$STATE/profiles/robot.ini"
}

set_up() { "$AGENTWRAP" --setup robot "$@"; }
status_of() { set_up --json "${@:2}" | jq -r --arg path "$HOME/$1" '.files[] | select(.path == $path).status'; }
snapshot() { find "$HOME" -printf '%p %i %T@\n' | sort; }
body() { sed -s '1,/^---$/d' "$@"; }

# The value of a multi-line TOML string, whose escapes are JSON's too.
toml_text() { sed -s "1,/^$1 = \"\"\"\$/d; /^\"\"\"\$/,\$d; s/.*/\"&\"/" "${@:2}" | jq -r .; }

@test "commands, skills and sub-agents are installed as shipped, and the manual beside its skill" {
	run -0 set_up
	contains "$output" "added     ~/$COMMAND"
	contains "$output" "installed $(find .robot -type f | wc -l) files for robot"
	diff -r "$SHIPPED/commands" .robot/commands
	diff -r "$SHIPPED/sub-agents" .robot/agents
	diff -r -x 'agentwrap*.[1-8]' "$SHIPPED/skills" .robot/skills
	diff -r -x SKILL.md "$SOURCE/man" .robot/skills/agentwrap-manual
}

@test "a second time changes nothing" {
	set_up
	before=$(snapshot)
	run -0 set_up --force
	same "$output" 'agentwrap: the add-ons of robot are up to date'
	same "$(snapshot)" "$before"
}

@test "a file that the user changed is kept until --force, and the rest is installed" {
	set_up
	echo mine >>"$COMMAND"
	rm -r .robot/agents
	run -1 set_up --quiet
	contains "$output" "kept ~/$COMMAND: you wrote or changed it; --force replaces it"
	same "$(wc -l <<<"$output")" 1
	same "$(tail -n 1 "$COMMAND")" mine
	diff -r "$SHIPPED/sub-agents" .robot/agents

	run -0 set_up --force
	contains "$output" "replaced  ~/$COMMAND"
	diff -r "$SHIPPED/commands" .robot/commands
}

@test "a file that the user wrote is kept every time, and --force leaves those of other names" {
	mkdir -p .robot/commands
	echo mine | tee "$COMMAND" .robot/commands/other.md
	run -1 set_up
	run -1 set_up
	same "$(cat "$COMMAND")" mine
	set_up --force
	same "$(cat .robot/commands/other.md)" mine
}

@test "an earlier text that the user has not touched is updated without --force" {
	set_up
	robot 'mode-sub-agents -> ~/.robot/agents'
	same "$(status_of .robot/agents/nushell-runner.md)" updated
	grep -x 'mode: subagent' .robot/agents/nushell-runner.md
}

@test "a link is kept, and --force replaces it and not its target" {
	mkdir -p .robot/commands
	echo mine >target
	ln -s ~/target "$COMMAND"
	ln -s ~/nothing .robot/commands/aw-nu.md
	same "$(status_of "$COMMAND")" kept
	set_up --force
	same "$(cat target)" mine
	[ ! -e nothing ]
	diff -r --no-dereference "$SHIPPED/commands" .robot/commands
}

@test "a directory that is a link into the user's dotfiles is followed" {
	mkdir .robot dotfiles
	ln -s ~/dotfiles .robot/commands
	set_up
	diff -r "$SHIPPED/commands" dotfiles
}

@test "a directory in the place of a file survives --force, and a file in the place of a directory too" {
	mkdir -p "$COMMAND/mine"
	run -1 set_up
	run -125 set_up --force
	contains "$output" "cannot install ~/$COMMAND: Is a directory; move it away"

	rm -r .robot/commands
	echo mine >.robot/commands
	run -125 set_up --force
	contains "$output" 'Not a directory; move away the file'
	same "$(cat .robot/commands)" mine
}

@test "a write that fails leaves the old file whole, and no temporary file" {
	set_up
	echo mine >.robot/skills/agentwrap-manual/agentwrap.1
	run -125 bash -c 'trap "" XFSZ; ulimit -f 4; exec "$0" --setup robot --force' "$AGENTWRAP"
	contains "$output" 'cannot install ~/.robot/skills/agentwrap-manual/agentwrap.1: File too large'
	same "$(cat .robot/skills/agentwrap-manual/agentwrap.1*)" mine
}

@test "--dry-run changes nothing, and reports what the real thing does" {
	mkdir -p .robot/commands
	echo mine >"$COMMAND"
	before=$(snapshot)
	run -1 set_up --dry-run
	contains "$output" "would keep ~/$COMMAND"
	contains "$output" 'would install'
	same "$(status_of "$COMMAND" --dry-run --force)" replaced
	run -1 --separate-stderr set_up --dry-run --json
	same "$(snapshot)" "$before"
	same "$(set_up --json)" "$output"
}

@test "--json names the agent, and each file with its kind and status" {
	robot 'sub-agents -> ${ROBOT_HOME:-~/.robot}/agents'
	same "$(ROBOT_HOME=~/moved set_up --json | jq -cS .)" \
		'{"agent":"robot","files":[{"kind":"sub-agents","path":"'"$HOME"'/moved/agents/nushell-runner.md","status":"added"}]}'
}

@test "TOML holds the same texts" {
	robot 'toml-commands -> ~/.robot/commands' 'toml-sub-agents -> ~/.robot/agents'
	set_up
	same "$(toml_text prompt .robot/commands/*.toml)" "$(body "$SHIPPED"/commands/* | sed 's/\$ARGUMENTS/{{args}}/')"
	same "$(head -qn 1 .robot/commands/*)" "$(sed -n 's/^description: \(.*\)/description = "\1"/p' "$SHIPPED"/commands/*)"
	toml=.robot/agents/nushell-runner.toml
	same "$(head -n 1 "$toml")" 'name = "nushell-runner"'
	same "$(toml_text developer_instructions "$toml")" "$(body "$SHIPPED/sub-agents/nushell-runner.md")"
}

@test "commands can become skills" {
	robot 'skill-commands -> ~/.robot/skills'
	set_up
	run -0 cat .robot/skills/aw-checkpoint/SKILL.md
	contains "$output" $'---\nname: aw-checkpoint\ndescription: Save '
	contains "$output" $'\n---\nSave a checkpoint'
	lacks "$output" '$ARGUMENTS'
}

@test "of two lines that give one file, the later counts" {
	robot 'mode-sub-agents -> ~/.robot/agents' 'sub-agents -> ~/.robot/agents'
	run -0 set_up
	contains "$output" 'installed 1 file for robot'
	diff -r "$SHIPPED/sub-agents" .robot/agents
}

@test "an unknown kind is named with its line, and nothing is installed" {
	robot 'commands -> ~/.robot/commands' 'macros -> ~/.robot/macros'
	run -125 set_up
	contains "$output" "robot.ini:7: 'macros' is not a kind of add-on; use one of commands, "
	[ ! -e .robot ]
}

@test "what is not an agent gets the list of agents" {
	for name in nobody npm; do
		run -125 "$AGENTWRAP" --setup "$name"
		contains "$output" "no profile $name has an [agent] section"
		contains "${output#*use one of}" robot
		lacks "${output#*use one of}" npm
	done
}

@test "an agent without add-ons is told the line to add" {
	sed -i /^add-on/d "$STATE/profiles/robot.ini"
	run -125 set_up
	contains "$output" "add a line 'add-on = KIND -> DIR'"
}

@test "a directory that the profile does not show inside gets a warning" {
	run -0 set_up
	lacks "$output" 'will lack'
	robot 'commands -> ~/.robot/prompts/ours' 'skills -> ~/.shared/skills'
	run -0 set_up
	contains "$output" "robot.ini:6: the agent's state in a sandbox will lack ~/.robot/prompts/ours"
	contains "$output" "'ro = prompts' below ~/.agent_sandboxes/profiles/robot.ini:2"
	contains "$output" "'state = $HOME/.shared' and 'ro = skills'"
}

@test "each shipped agent gets commands and skills, where its sandbox shows them" {
	rm "$STATE/profiles/robot.ini"
	names=$("$AGENTWRAP" --list=profiles --json | jq -r '.profiles[] | select(.agent).name')
	[ -n "$names" ]
	for name in $names; do
		run -0 "$AGENTWRAP" --setup "$name"
		contains "$output" /aw-checkpoint
		contains "$output" /nushell-eval/SKILL.md
		lacks "$output" 'will lack'
	done
}

@test "each shipped text has a header that needs no quoting, and its own name in it" {
	for file in "$SHIPPED"/{commands/*,sub-agents/*,skills/*/SKILL.md}; do
		same "$(head -n 1 "$file")" ---
		sed '/^---$/,/^---$/!d' "$file" | grep -E '^description: [A-Z][^:#]+$'
		name=${file%/SKILL.md}
		[[ $file == "$SHIPPED"/commands/* ]] || grep -x "name: $(basename "$name" .md)" "$file"
	done
}

@test "every agentwrap flag that the add-ons name exists" {
	help=$("$AGENTWRAP" --help=all)
	flags=$(grep -rhoE -e '--(allow|mount|sync)-[a-z0-9-]+' -e '(`|agentwrap )--[a-z][a-z0-9-]+' "$SHIPPED" | sed 's/^[^-]*//')
	contains "$flags" --publish
	for flag in $flags; do
		[[ $help == *" $flag"[[:space:][=]* ]] || same "$flag" 'a flag of --help=all'
	done
}
