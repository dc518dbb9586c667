#!/usr/bin/env bats
# --resume, and what an agent is told. The agents are stand-ins; tests/agent/resume.bats has the real ones.
# shellcheck disable=SC2016 # scripts for the sandbox's shell
load common
load running
load agent

prints_its_words() { script ~/bin/"$1" '#!/bin/sh' 'echo "$*"'; }

@test "--resume repeats the options and the command, in the directory where they were typed" {
	git init -q
	mkdir sub ~/elsewhere
	put ~/data/file hello
	(cd sub && quietly --setenv WHO '-a b' --mount-ro ../../data:/data -- sh -c 'echo "$WHO $PWD $(cat /data/file)"')
	same "$(aw --resume)" "-a b $PROJECT/sub hello"
	same "$(cd ~/elsewhere && aw --resume "$PROJECT" --setenv WHO new)" "new $PROJECT/sub hello"
	refused 2 'give full paths' aw --resume --mount-ro ../data
	same "$(aw --resume -- -c 'echo other $WHO')" 'other new'
}

@test "each sandbox has its own latest run, which an entry, a dry run or a snapshot does not change" {
	refused 125 'is on record' aw --resume .
	inside 'echo first >file'
	aw --quiet --snapshot=early
	quietly --name two --from default:early -- sh -c 'echo more >>file; cat file'
	same "$(aw --resume --name two | xargs)" 'first more more'
	start_run
	quietly --enter -- true
	refused 125 'already' aw --resume
	finish_run
	aw --dry-run -- false >/dev/null
	contains "$(aw --resume --dry-run)" 'while read'
	refused 2 'drop --from' aw --resume --from early
}

@test "what --resume grants is not read from where fuse-overlayfs can write" {
	quietly --setenv MARK stored-option -- true
	same "$(grep -rl stored-option "$STATE" | grep -cv "^$STATE/reviews/")" 0
	contains "$(aw --resume --dry-run)" 'MARK  (--setenv)'
	aw --quiet --remove
	run -1 grep -r stored-option "$STATE"
}

@test "a moved project resumes in its new place" {
	quietly -- sh -c 'touch made; pwd'
	mv "$PROJECT" ~/moved
	cd ~/moved
	same "$(aw --resume 2>/dev/null)" ~/moved
}

@test "an agent gets its profile's resume words once, and the closing line says how" {
	prints_its_words pi
	run -0 aw --name two -- pi --model m -- task
	same "${lines[-1]}" "agentwrap: continue the conversation with: agentwrap --resume --name two $PROJECT"
	for _ in 1 2; do same "$(aw --quiet --resume --name two)" '--model m --continue -- task'; done
	same "$(aw --resume --name two -- --session=7)" --session=7
	quietly --agent pi -- one
	same "$(aw --resume -- two)" 'two --continue'
	run -0 aw -- true
	lacks "$output" --resume
}

@test "an agent's instructions are the user's own and then a few lines on the sandbox" {
	contains "$(as_agent claude 'cat ~/.claude/CLAUDE.md')" 'agentwrap --grant --allow-domain HOST'
	put ~/.claude/CLAUDE.md 'Be brief.'
	run -0 as_agent claude 'cat ~/.claude/CLAUDE.md; ! echo planted 2>/dev/null >>~/.claude/CLAUDE.md'
	same "${lines[0]}|${lines[1]}" 'Be brief.|# The agentwrap sandbox'
	holds ~/.claude/CLAUDE.md 'Be brief.'
	config '[mounts]' 'mask = ~/.claude/CLAUDE.md'
	lacks "$(as_agent claude 'cat ~/.claude/CLAUDE.md 2>&1; :')" brief
}
