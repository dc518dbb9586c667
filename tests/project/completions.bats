#!/usr/bin/env bats
# The completions that the build writes beside the binary, in the real shells.
load ../cli/common

COMPLETIONS=${AGENTWRAP%/*}/completions
BASH_COMPLETION=/usr/share/bash-completion/bash_completion

setup() {
	common_setup
	mkdir -p "$HOME"/{bin,.ssh,zsh} source 'two words' "$STATE/profiles"
	touch some-file data.csv
	touch "$STATE/profiles/own-grants.ini"
	# Docs that need no fetching.
	printf '#!/bin/sh\n%s\n' '[ "$1" != --list=docs ] || exec echo handbook fetched' "exec ${AGENTWRAP@Q} \"\$@\"" \
		>"$HOME/bin/agentwrap"
	chmod +x "$HOME/bin/agentwrap"
	ln -s /bin/true "$HOME/bin/frobnicate"
	echo 'Host build-server' >"$HOME/.ssh/config"
	export PATH=$HOME/bin:$PATH TERM=dumb EXPORTED_MARK=1
}

# Each line is what is typed after "agentwrap", then | and the word that Tab makes of the last one.
every_shell() {
	cat <<-'END'
		--sync-ou|--sync-out
		--check-diff --pat|--patch
		--sync-out --pat|--pat
		--check-diff --sync-ou|--sync-ou
		--patch source --sync-ou|--sync-ou
		--backend k|kernel
		--backend=k|--backend=kernel
		--backend so|so
		--backend=kernel so|source/
		--allow-net=i|--allow-net=isolated
		--allow-net so|source/
		--help=|--help=all
		so|source/
		source tw|two\ words/
		da|da
		--mount-ro da|data.csv
		--mount-ro=da|--mount-ro=data.csv
		--mount-ro source:da|source:data.csv
		--mount-ro source:/mnt so|source/
		--mount-to-ro source da|data.csv
		--mount-to-ro=source da|data.csv
		--mount-to-ro source /mnt so|source/
		--setenv EXPORTED_M|EXPORTED_MARK
		--setenv NAME so|so
		--publish so|so
		--allow-ssh build-s|build-server
		--mount-ro ~/.gitc|~/.gitconfig
		--profile own|own-grants
		--profile=np|--profile=npm
		--agent ge|gemini
		--setup np|np
		--docs h|handbook
		--update-docs h|handbook
		--update-docs so|so
		--doctor so|so
		"$(touch ran)" --sync-ou|--sync-out
		-- frobn|frobnicate
		--backend=kernel source -- frobn|frobnicate
		-- frobnicate --sync-ou|--sync-ou
	END
}

# The shell's set-up gives frobnicate a completion.
with_command() {
	every_shell
	echo '--mount-ro=source:/mnt -- frobnicate --tw|--twiddle'
}

# completes SHELL CASES: SHELL is a function that reads command lines and prints each as it stands after a Tab.
completes() {
	local got
	got=$(cut -d '|' -f 1 <<<"$2" | sed 's/^/agentwrap /' | "$1" | sed 's/ $//')
	diff <(sed -E 's/[^ ]*\|//; s/^/agentwrap /' <<<"$2") - <<<"$got"
	[ ! -e ran ]
}

# Types its input into an interactive bash, where Ctrl-T prints the line and clears it.
type_in_bash() {
	bash --rcfile <(printf '%s\n' "${PRELUDE-}" "source ${COMPLETIONS@Q}/agentwrap.bash" \
		'bind -x "\"\C-t\": printf %s\\\\n \"\$READLINE_LINE\"; READLINE_LINE="') -i
}

in_bash() { sed 's/$/\t\x14/' | tr -d '\n' | type_in_bash 2>/dev/null; }

# zsh edits lines only on a terminal. What it drew there is left in ~/screen.
in_zsh() {
	cp "$COMPLETIONS/agentwrap.zsh" "$HOME/zsh/_agentwrap"
	cat >"$HOME/.zshrc" <<-'END'
		fpath=(~/zsh $fpath)
		autoload compinit && compinit -u -D
		compdef '_arguments --twiddle' frobnicate
		take() { print -r -- $BUFFER >>~/lines; BUFFER= }
		zle -N take && bindkey -e '^T' take
		LISTMAX=1000 PS1=ready
	END
	zsh -fc 'zmodload zsh/zpty
		zpty shell "stty cols 100 rows 100; exec zsh -di"
		zpty -r shell screen "*ready*"
		while IFS= read -r line; do zpty -wn shell "$line"$'\''\t\C-t'\''; done
		zpty -w shell exit
		zpty -r shell >~/screen'
	cat "$HOME/lines"
}

run_fish() { fish --no-config -c "set fish_complete_path; source \$argv[1]; $1" "$COMPLETIONS/agentwrap.fish"; }

# fish also offers words that only resemble the typed one, and inserts a match only if it is the sole one.
in_fish() {
	run_fish 'complete -c frobnicate -l twiddle
		while read -l line
			set -l word (string split " " -- $line)[-1]
			set -l found (complete -C $line | string replace -r "\t.*" "" | string match -- "$word*")
			test (count $found) = 1; and set word (string replace -a " " "\\ " -- $found)
			string replace -r -- "[^ ]*\$" "" $line | string trim -r | read -l start
			echo $start $word
		end'
}

all_flags() { "$AGENTWRAP" --help=all | grep -oE '^ +--[a-z0-9-]+' | tr -d ' ' | sort; }

@test "bash completes flags, values, projects and the command by itself" {
	completes in_bash "$(every_shell)"
}

@test "with bash-completion, bash also completes the command's arguments" {
	[ -r "$BASH_COMPLETION" ] || skip 'needs the program bash-completion'
	PRELUDE="source $BASH_COMPLETION; complete -W --twiddle frobnicate" completes in_bash "$(with_command)"
}

@test "bash completes after a quote or a redirection, and in the middle of a line" {
	completes in_bash "$(printf '%s\n' "--backend 'k|'kernel'" '--check-diff > da|data.csv')"
	same "$(printf 'agentwrap --backend=k -- ls\2\2\2\2\2\2\t\24' | type_in_bash 2>/dev/null)" \
		'agentwrap --backend=kernel -- ls'
}

@test "bash leaves room for the = of an optional value" {
	same "$(printf 'agentwrap %s\n' --allow-x --allow-gp | in_bash)" $'agentwrap --allow-x11\nagentwrap --allow-gpu '
}

@test "bash lists every flag, with its help" {
	PRELUDE='bind "set page-completions off"; bind "set completion-query-items 0"' \
		run -0 type_in_bash < <(printf 'agentwrap --\t\t\25')
	same "$(grep -oE '^--[a-z0-9-]+' <<<"$output" | sort)" "$(all_flags)"
	grep -E "^--allow-net +the host's network" <<<"$output"
}

@test "zsh completes flags, values, projects, the command and its arguments, and lists every flag with its help" {
	needs zsh
	completes in_zsh "$(with_command && echo '--|--')"
	same "$(grep -aoE '^--[a-z0-9-]+' "$HOME/screen" | sort -u)" "$(all_flags)"
	grep -aE "^--allow-net +-- the host's network" "$HOME/screen"
}

@test "fish completes flags, values, projects, the command and its arguments" {
	needs fish
	completes in_fish "$(with_command)"
}

@test "fish lists every flag, with its help" {
	needs fish
	run -0 run_fish 'complete -C "agentwrap --"'
	same "$(grep -oE '^--[a-z0-9-]+' <<<"$output" | sort -u)" "$(all_flags)"
	contains "$output" $'--allow-net\t'"the host's network"
}
