#!/usr/bin/env bats
# A run on a terminal, typed at an interactive shell in a tmux server of the test's own.
load common
load running

term() { tmux -S "$BATS_TEST_TMPDIR/tmux" -f /dev/null "$@"; }
screen() { term capture-pane -p -S -; }
has_line() { screen | grep -qxE -- "$1"; }
ends_in() { [[ $(screen) == *"$1" ]]; }
type_line() { term send-keys -l "$1" \; send-keys Enter; }
shows() { eventually has_line "$1" || same "$(screen)" "$1"; }
prompts() { eventually ends_in "host>" || same "$(screen)" "host>"; }

status_is() {
	prompts
	type_line "echo status $((++asked)): \$?"
	shows "status $asked: $1"
}

setup() {
	needs tmux
	common_setup
	mkdir ../bin
	script ../bin/aw '#!/bin/sh' "exec '$AGENTWRAP' --backend=$ENGINE --quiet \"\$@\""
	SHELL=/bin/sh term new-session -d -x 120 -y 30 env "PATH=$HOME/bin:$PATH" PS1='host> ' bash --norc 3>&-
	prompts
}

teardown() {
	term kill-server 2>/dev/null || true
	common_teardown
}

@test "the command gets a terminal of its own, with the user's size and modes" {
	script job '#!/bin/sh' 'echo $(tty) $(stty size) $(ls /dev/pts)' 'stty -a | grep -o "erase = ^B"'
	type_line 'stty erase ^B; aw -- ./job'
	shows '/dev/pts/0 30 120 0 ptmx'
	shows 'erase = \^B'
	prompts
	contains "$(cat "$(sandbox_dir)"/logs/*)" '30 120'
}

@test "a resize reaches the command, alone or in a pipeline" {
	script job '#!/bin/bash' 'trap "stty size; exit" WINCH' 'echo "ready $1"; sleep 100 & wait'
	type_line 'aw -- ./job alone'
	shows 'ready alone'
	term resize-window -x 100 -y 40
	shows '40 100'
	prompts
	type_line 'aw -- ./job piped | cat'
	shows 'ready piped'
	term resize-window -x 90 -y 35
	shows '35 90'
}

@test "Ctrl-C interrupts the command, alone or in a pipeline" {
	script job '#!/bin/sh' 'echo "ready $1"; exec sleep 100'
	type_line 'aw -- ./job alone'
	shows 'ready alone'
	term send-keys C-c
	status_is 130
	type_line 'echo | aw -- ./job piped'
	shows 'ready piped'
	term send-keys C-c
	status_is 130
	no_mounts_or_locks
}

@test "a command in raw mode gets Ctrl-C and Ctrl-Z as bytes" {
	script job '#!/bin/sh' 'stty raw -echo opost; echo ready; head -c 2 | od -An -to1'
	type_line 'aw -- ./job'
	shows ready
	term send-keys C-c C-z
	shows ' 003 032'
}

@test "Ctrl-Z stops the run, and fg goes on with it" {
	script job '#!/bin/sh' 'echo ready; read -r line; echo "got $line"; exit 5'
	type_line 'aw -- ./job'
	shows ready
	term send-keys C-z
	shows '.*Stopped.*'
	prompts
	type_line fg
	shows 'aw -- ./job'
	type_line word
	shows 'got word'
	status_is 5
}

@test "a run that Ctrl-Z has stopped can be entered, and aborted" {
	type_line 'aw -- sh -c "echo ready; exec sleep 1000"'
	shows ready
	term send-keys C-z
	shows '.*Stopped.*'
	timeout 20 "$AGENTWRAP" --enter -- true
	timeout 20 "$AGENTWRAP" --abort
	no_mounts_or_locks
}

@test "a run that Ctrl-Z has stopped can be synced, and its changes discarded" {
	type_line 'aw -- sh -c "echo 1 | tee taken >dropped; echo ready; read -r _; echo has \$(ls)"'
	shows ready
	term send-keys C-z
	shows '.*Stopped.*'
	timeout 20 "$AGENTWRAP" --sync-out taken
	timeout 20 "$AGENTWRAP" --sync-in dropped
	same "$(cat taken)" 1
	type_line fg
	term send-keys Enter
	shows 'has taken'
}

@test "a run whose terminal has stalled can be entered, and loses no output" {
	script job '#!/bin/sh' 'echo ready; until [ -e /tmp/go ]; do sleep 0.05; done; seq 200000; echo done'
	type_line 'aw -- ./job'
	shows ready
	server=$(term display-message -p '#{pid}')
	kill -STOP "$server"
	timeout 20 "$AGENTWRAP" --enter -- touch /tmp/go || stalled=$?
	sleep 0.5
	timeout 20 "$AGENTWRAP" --enter -- true || stalled=$?
	kill -CONT "$server"
	same "${stalled-0}" 0
	shows 'done'
	same "$(screen | grep -B1000 -x 200000)" "$(seq 199000 200000)"
}

@test "a program that stops itself stops the run" {
	script job '#!/bin/sh' 'kill -STOP $$; echo first; kill -TSTP 0; echo second'
	type_line 'aw -- ./job'
	shows '.*Stopped.*'
	prompts
	run ! has_line first
	type_line fg
	shows first
	prompts
	run ! has_line second
	type_line fg
	shows second
	status_is 0
}

@test "a run in the background leaves the keyboard to the shell until fg" {
	script job '#!/bin/sh' 'echo; echo ready; read -r line; echo "got $line"'
	type_line 'set -b; aw -- ./job &'
	shows ready
	shows '.*Stopped.*'
	type_line fg
	shows 'aw -- ./job'
	type_line word
	shows 'got word'
}

@test "the terminal's modes come back after the command crashes" {
	script job '#!/bin/sh' 'stty raw -echo; kill -KILL $$'
	script outer '#!/bin/sh' 'modes=$(stty -g); "$@"; [ "$(stty -g)" = "$modes" ] && kept=kept' \
		'stty sane; echo; echo "$1 ${kept-lost}"'
	type_line './outer ./job; ./outer aw -- ./job'
	shows './job lost'
	shows 'aw kept'
}

@test "in a pipeline the data stays exact and the terminal stays reachable" {
	script job '#!/bin/sh' 'cat; echo asking >&2; read -r answer </dev/tty; echo "$answer"'
	type_line 'printf "a\r\nb\n" | aw -- ./job | cat >../out'
	shows asking
	type_line yes
	prompts
	printf 'a\r\nb\nyes\n' | cmp - ../out
}

@test "a later command of a pipeline keeps the keyboard" {
	script pager '#!/bin/sh' 'read -r first; echo "$first"; read -r key </dev/tty; echo "key $key"'
	type_line 'aw -- sh -c "echo page; exec yes" | ./pager'
	shows page
	type_line q
	shows 'key q'
}

@test "a pager keeps the keys that are typed before it reads" {
	script pager '#!/bin/sh' 'stty -icanon -echo </dev/tty; echo page; sleep 0.5' \
		'read -r key </dev/tty; stty sane </dev/tty; echo "key $key"'
	type_line 'aw -- sh -c "echo; exec yes" | { read -r; ./pager; }'
	shows page
	type_line q
	shows 'key q'
}

@test "a command that polls its input gets lines and their end, with its output redirected" {
	script job '#!/bin/bash' 'echo "ready $1" >&2; until read -rt 0; do sleep 0.02; done; echo "got $(cat)." >&2'
	type_line 'aw -- ./job piped | cat'
	shows 'ready piped'
	type_line word
	eventually has_line word
	term send-keys C-d
	shows 'got word.'
	same "$(screen | grep -cx word)" 1
	prompts
	type_line 'aw -- ./job alone >../out'
	shows 'ready alone'
	term send-keys C-d
	shows 'got \.'
}

@test "a command substitution can read the terminal and set its modes" {
	script job '#!/bin/sh' 'stty -echo; echo ready >&2; head -1'
	type_line 'echo "got $(aw -- ./job)"'
	shows ready
	type_line secret
	shows 'got secret'
	run ! has_line secret
}

@test "Ctrl-C ends a loop or a script, unless the command handles it" {
	script job '#!/bin/sh' '[ "$1" != handles ] || trap "exit 130" INT' 'echo "ready $1"; sleep 100'
	script outer '#!/bin/bash' 'aw -- ./job "$1"; echo "went on $1" >&2'
	n=0
	for line in 'for n in 1 again; do aw -- ./job $n; done' './outer 2' './outer 3 </dev/null | cat'; do
		type_line "$line"
		shows "ready $((++n))"
		term send-keys C-c
		status_is 130
	done
	run ! has_line '.*(went on .|ready again)'
	no_mounts_or_locks
	type_line './outer handles'
	shows 'ready handles'
	term send-keys C-c
	shows '.*went on handles'
}

@test "a command that interrupts itself signals nobody outside" {
	script outer '#!/bin/sh' 'aw -- sh -c "kill -INT 0"; echo "went on $?"'
	type_line ./outer
	shows 'went on 130'
}

@test "the bare shell has job control, reads sandbox_profile and keeps its history" {
	put "$STATE/sandbox_profile" "alias greet='echo from the profile'"
	type_line aw
	shows '\[agentwrap\].*'
	type_line 'greet; sh -c "echo ready; exec sleep 100"'
	shows 'from the profile'
	shows ready
	term send-keys C-z
	shows '.*Stopped.*'
	type_line 'kill -KILL %1; wait; exit 3; exit 3'
	status_is 3
	contains "$(cat "$(sandbox_dir)/bash_history")" 'greet;'
	type_line 'aw --mount-home'
	shows '\[agentwrap\] ~/app[$#]'
	type_line 'clear; history'
	shows ' *1 +greet;.*'
}

@test "closing the terminal ends the run" {
	type_line aw
	shows '\[agentwrap\].*'
	mapfile -t family < <(descendants "$(term display-message -p '#{pane_pid}')")
	term kill-server
	eventually ended "${family[@]}"
	no_mounts_or_locks
}

@test "a refused host is logged at once, and named when the command has finished drawing" {
	script ask '#!/bin/bash' 'stty -icanon' 'for _ in 1 2; do' 'exec 3<>"/dev/tcp/127.0.0.1/${http_proxy##*:}"' \
		'printf "CONNECT other.test:443 HTTP/1.1\r\n\r\n" >&3; read -r _ status _ <&3; done' \
		'echo "got $status"; read -r; echo still drawing; read -r'
	type_line 'env -u{http,https,all}_proxy -u{HTTP,HTTPS,ALL}_PROXY aw --allow-domain site.test -- ./ask'
	shows 'got 403'
	type_line ''
	shows 'still drawing'
	lacks "$(screen)" refused
	line='agentwrap: refused a connection to other.test; allow it with: agentwrap --grant --allow-domain other.test'
	eventually grep -rqF "$line" "$STATE"
	type_line ''
	status_is 0
	same "$(screen | grep refused)" "${line/--grant/--resume}"
}

@test "a refusal that had to wait is left out if the host has been granted since" {
	script ask '#!/bin/bash' 'stty -icanon' 'for host in a.one.test two.test [::2] three.test; do' \
		'exec 3<>"/dev/tcp/127.0.0.1/${http_proxy##*:}"' \
		'printf "CONNECT $host:443 HTTP/1.1\r\n\r\n" >&3; read -r _ status _ <&3; done' 'echo "got $status"; read -r'
	type_line 'env -u{http,https,all}_proxy -u{HTTP,HTTPS,ALL}_PROXY aw --allow-domain site.test -- ./ask'
	shows 'got 403'
	aw --grant --allow-domain '*.one.test' --allow-domain two.test --allow-domain '[::2]'
	aw --revoke --allow-domain two.test
	type_line ''
	status_is 0
	same "$(screen | grep -o 'with: .*')" "$(printf 'with: agentwrap --resume --allow-domain %s.test\n' two three)"
}
