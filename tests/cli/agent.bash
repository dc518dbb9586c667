# Stand-ins for the agents: each runs its last argument as a script, with the others as that script's own.

setup() {
	common_setup
	unset "${!ANTHROPIC_@}" "${!OPENAI_@}" "${!GEMINI_@}" "${!GOOGLE_@}" "${!CLAUDE_@}" "${!CODEX_@}" XDG_STATE_HOME
	mkdir ~/bin
	# shellcheck disable=SC2016
	script ~/bin/claude '#!/bin/bash' 'exec bash -ec "${*: -1}" - "${@:1:$#-1}"'
	for name in codex gemini pi opencode; do ln ~/bin/claude ~/bin/$name; done
	PATH=~/bin:$PATH
	OWN=.claude/projects/$(dashed "$PWD")
	export OWN
}

# as_agent NAME SCRIPT
as_agent() { quietly -- "$1" "$2"; }

# The name of claude's directory for the sessions in a directory, by default this one.
dashed() { printf %s "${1:-$PWD}" | tr -c A-Za-z0-9 -; }

holds() { [ "$(cat "$1" 2>/dev/null)" = "$2" ]; }
