#!/usr/bin/env bats
# A review on a terminal: the pager, colour, escaping and --exit-code.
# shellcheck disable=SC2016,SC2030,SC2031
load common
load screen

setup() {
	common_setup
	needs script
	unset PAGER LESS
	export TERM=xterm AGENTWRAP_PAGER=
	MARK=$BATS_TEST_TMPDIR/mark
}

# program PATH LINE
program() {
	mkdir -p "${1%/*}"
	printf '#!/bin/sh\n%s\n' "$2" >"$1"
	chmod +x "$1"
}

@test "AGENTWRAP_PAGER comes before PAGER, which comes before less" {
	inside 'touch file'
	program "$HOME/bin/less" 'echo "less $LESS"; cat'
	PATH=$HOME/bin:$PATH
	export PAGER='sed "s/^/second /"' AGENTWRAP_PAGER='sed "s/^/first /"'
	same "$(on_terminal --check-diff --color=never)" 'first A file'
	unset AGENTWRAP_PAGER
	same "$(on_terminal --check-diff --color=never)" 'second A file'
	unset PAGER
	same "$(on_terminal --check-diff --color=never)" $'less FRX\nA file'
	same "$(LESS=S on_terminal --check-diff --color=never)" $'less S\nA file'
	same "$(TERM=dumb on_terminal --check-diff)" 'A file'
}

@test "a pipe and JSON are not paged" {
	inside 'touch file'
	export AGENTWRAP_PAGER='echo paged'
	same "$(on_terminal --check-diff)" paged
	same "$(aw --check-diff)" 'A file'
	lacks "$(on_terminal --check-diff --json)" paged
}

@test "a pager in the project's git config is not run" {
	git init -q
	git config core.pager "touch $MARK; cat"
	git config pager.diff "touch $MARK; cat"
	inside 'touch file'
	unset AGENTWRAP_PAGER
	program "$HOME/bin/less" cat
	contains "$(PATH=$HOME/bin:$PATH on_terminal --check-diff --patch)" 'b/file'
	[ ! -e "$MARK" ]
}

@test "the pager is never found in the project" {
	inside 'touch file'
	program "$PROJECT/less" "touch $MARK"
	program "$PROJECT/bin/less" "touch $MARK"
	program "$HOME/bin/less" 'echo real; cat'
	ln -s "$PROJECT/bin" "$HOME/link"
	unset AGENTWRAP_PAGER
	for entry in . '' bin "$PROJECT/bin" "$HOME/link"; do
		PATH=$entry:$HOME/bin:$PATH sh -c less </dev/null
		rm "$MARK"
		same "$(PATH=$entry:$HOME/bin:$PATH on_terminal --check-diff --color=never)" $'real\nA file'
		[ ! -e "$MARK" ]
	done
	contains "$(PAGER=./less on_terminal --check-diff)" 'A file'
	[ ! -e "$MARK" ]
}

@test "a pager that is missing leaves the review on the terminal" {
	inside 'touch file'
	AGENTWRAP_PAGER='no-such-pager -R' run -0 on_terminal --check-diff --color=never
	same "${lines[-1]}" 'A file'
	unset AGENTWRAP_PAGER
	mkdir "$HOME/bin"
	ln -s "$(command -v script)" "$(command -v sed)" "$HOME/bin"
	same "$(PATH=$HOME/bin on_terminal --check-diff --color=never)" 'A file'
}

@test "quitting the pager early is no error" {
	inside 'seq 200000 >file'
	export AGENTWRAP_PAGER='head -1'
	run -0 on_terminal --check-diff --patch --color=never
	same "$output" 'diff --git a/file b/file'
	run -1 on_terminal --check-diff --patch --exit-code
}

@test "Ctrl-C in the pager is the pager's" {
	inside 'touch file'
	program "$HOME/bin/pager" 'trap "" INT; cat; kill -INT 0; echo still here'
	AGENTWRAP_PAGER=$HOME/bin/pager run -0 on_terminal --check-diff --color=never
	same "$output" $'A file\nstill here'
}

@test "colour is for terminals, unless --color or NO_COLOR says otherwise" {
	inside 'echo line >file'
	green=$'\033[32mA file\033[m'
	same "$(on_terminal --check-diff)" "$green"
	same "$(on_terminal --check-diff --color=never)" 'A file'
	same "$(NO_COLOR=1 on_terminal --check-diff)" 'A file'
	same "$(NO_COLOR='' on_terminal --check-diff)" "$green"
	same "$(aw --check-diff)" 'A file'
	same "$(NO_COLOR=1 aw --check-diff --color=always)" "$green"
	contains "$(on_terminal --check-diff --patch)" $'\033[32m+line\033[m'
	lacks "$(aw --check-diff --json --color=always)" $'\033'
}

@test "nothing that a sandbox wrote reaches a terminal unescaped" {
	inside 'printf "a\033[2J\r\302\233\342\200\256\tb\n" >"$(printf "n\n\033]0;x\a")"; ln -s "$(printf "t\033c")" link
		printf "\0\033[2J" >binary'
	contains "$(aw --check-diff --patch)" $'+a\033[2J\r'
	for flag in --verbose --patch --stat; do
		run -0 on_terminal --check-diff "$flag" --color=never
		contains "$output" 'n\n\033]0;x\a"'
		same "$(LC_ALL=C tr -d '\n\t -~' <<<"$output")" ''
	done
	run -0 on_terminal --check-diff --patch --color=never
	contains "$output" $'+a\\033[2J\\r\\302\\233\\342\\200\\256\tb'
	contains "$output" 'Binary files /dev/null and b/binary differ (0 -> 5 bytes)'
	lacks "$(aw --check-diff --patch --color=always)" $'\033[2J'
}

@test "--exit-code tells whether anything is shown as pending" {
	run -0 aw --check-diff --exit-code "$PROJECT"
	inside 'touch file'
	run -0 aw --check-diff
	for flag in --quiet --patch --stat --json; do
		run -1 aw --check-diff --exit-code "$flag"
	done
	run -0 aw --check-diff --exit-code --sync-exclude file
}
