#!/usr/bin/env bats
# What a command can do to the clipboard and the title through the terminal: real tmux servers, one inside another.
# shellcheck disable=SC1003,SC2016
load common
load running
load screen

term() { tmux -S "$BATS_TEST_TMPDIR/${SERVER-outer}" -f "$BATS_TEST_TMPDIR/tmux.conf" "$@"; }
clipboard() { term show-buffer; }
has_ended() { [[ $(term capture-pane -p) == *"ended $1."* ]]; }

setup() {
	needs tmux
	common_setup
	unset STY TMUX DISPLAY WAYLAND_DISPLAY
	export SHELL=/bin/sh
	printf '%s\n' 'set -g set-clipboard on' 'set -g allow-passthrough on' 'set -g status off' >"$BATS_TEST_TMPDIR/tmux.conf"
	mkdir ../bin
	script ../bin/aw '#!/bin/sh' "exec '$AGENTWRAP' --backend=$ENGINE --quiet \"\$@\""
	# Prints its argument and asks for the terminal's status, then prints all answers up to that one.
	script ask '#!/bin/bash' 'stty -icanon -echo' 'printf "$1\e[5n" >/dev/tty' 'read -rd n answer' 'echo "${answer@Q}"'
	term new-session -d -x 200 -y 50 env "PATH=$HOME/bin:$PATH" PS1= bash --norc 3>&-
}

teardown() {
	for SERVER in inner middle outer; do term kill-server 2>/dev/null || true; done
	common_teardown
}

# at_shell LINE: runs it on the terminal, with "secret" in the clipboard.
at_shell() {
	put "$HOME/line" "$1"
	term set-buffer secret \; send-keys -l ". ~/line; echo ended \$((${lines:=0} + 1))." \; send-keys Enter
	eventually has_ended $((++lines)) || { term capture-pane -p && false; }
}

# guarded COMMAND: it sets the clipboard to "x" outside a sandbox and with the grant, and not without it.
guarded() {
	at_shell "$1"
	same "$(clipboard)" x
	at_shell "aw -- $1"
	same "$(clipboard)" secret
	at_shell "aw --allow-clipboard -- $1"
	same "$(clipboard)" x
}

# nest SERVER: from now on, at_shell types into a further tmux.
nest() {
	term send-keys -l "TMUX= tmux -S '$BATS_TEST_TMPDIR/$1' -f '$BATS_TEST_TMPDIR/tmux.conf' new bash --norc" \; send-keys Enter
	SERVER=$1 eventually is_attached
}

start_screen() {
	needs screen
	getent passwd "$(id -u)" >/dev/null || skip 'screen needs a user name'
	put ~/screenrc 'autodetach off'
	term send-keys -l "SCREENDIR=~/sockets screen -U -c ~/screenrc -t sesame bash -c 'touch ~/ready; exec bash --norc'" \; send-keys Enter
	eventually test -e ~/ready
}

is_attached() { [ -n "$(term list-clients 2>/dev/null)" ]; }

@test "the command sets the clipboard only with --allow-clipboard" {
	guarded "printf '\e]52;c;eA==\a'"
	at_shell "printf '\e]0\00052;c;eA==\e\\\\'"
	same "$(clipboard)" x
	at_shell "aw -- printf '\e]0\00052;c;eA==\e\\\\'"
	same "$(clipboard)" secret
	config '[grants]' 'clipboard = yes'
	at_shell "aw -- printf '\e]52;c;eA==\a'"
	same "$(clipboard)" x
	contains "$(aw --dry-run)" 'copying through the terminal'
}

@test "the command cannot read the clipboard, even with the grant" {
	for query in '\e]52;c;?\a' '\e]4294967348;;?\a'; do
		at_shell "./ask '$query' >~/answer; stty sane"
		contains "$(<~/answer)" "$(printf secret | base64)"
		at_shell "aw --allow-clipboard -- ./ask '$query' >~/answer"
		same "$(<~/answer)" "\$'\\E[0'"
	done
}

@test "a sequence is found across writes, streams and /dev/tty, whichever streams are the terminal" {
	script job '#!/bin/bash' 'printf "\e]5" >$1; sleep 0.1; printf "2;c;eA==\a" >$2'
	guarded './job /dev/stdout /dev/stderr'
	guarded './job /dev/stderr /dev/tty </dev/null >/dev/null'
	guarded './job /dev/tty /dev/tty &>/dev/null'
}

@test "what one run leaves unfinished, nothing completes" {
	at_shell "printf '\e]52;c;'; printf 'eA==\a'"
	same "$(clipboard)" x
	at_shell "aw -- printf '\e]52;c;'; printf 'eA==\a'"
	same "$(clipboard)" secret
	at_shell "aw -- printf '\ePa string that would hide the next line'"
}

@test "tmux's passthrough is filtered, also through two of them" {
	nest middle
	guarded "printf '\ePtmux;\e\e]52;c;eA==\a\e\\\\'"
	nest inner
	guarded "printf '\ePtmux;\e\ePtmux;\e\e\e\e]52;c;eA==\a\e\e\\\\\e\\\\'"
}

@test "screen's passthrough is filtered, also in pieces" {
	start_screen
	guarded "printf '\eP\e]52;c;eA\e\\\\\eP==\a\e\\\\'"
	for pieces in '\eP\e\e\\\eP]52;c;eA==\a\e\\' '\ePě]52;c;eA==\a\e\\'; do
		at_shell "printf '$pieces'"
		same "$(clipboard)" x
		at_shell "aw -- printf '$pieces'"
		same "$(clipboard)" secret
	done
}

@test "the command cannot read the title" {
	start_screen
	at_shell "./ask '\e[21t' >~/answer; stty sane"
	contains "$(<~/answer)" sesame
	at_shell "aw --allow-clipboard -- ./ask '\e[21t' >~/answer"
	same "$(<~/answer)" "\$'\\E[0'"
}

@test "--enter has the run's grant, and no other" {
	copy=(--enter -- printf '<\e]52;c;eA==\a\e]52;c;?\a>')
	start_run
	same "$(on_terminal "${copy[@]}")" '<>'
	refused 2 'keeps the options that it started with' aw --allow-clipboard "${copy[@]}"
	finish_run
	start_run --allow-clipboard
	same "$(on_terminal "${copy[@]}")" $'<\e]52;c;eA==\a>'
}

@test "pipes, files and the log stay exact" {
	bytes=$'\e]52;c;?\a\e[21t\x9d\e]5'
	same "$(quietly -- printf %s "$bytes")" "$bytes"
	at_shell "aw -- printf %s ${bytes@Q} >~/file"
	same "$(<~/file)" "$bytes"
	same "$(aw --replay)" "$bytes"
}
