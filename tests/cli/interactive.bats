#!/usr/bin/env bats
# --interactive, for --sync-out and --sync-in.
# shellcheck disable=SC2016
load common

# answer ACTION ANSWER...
answer() {
	local action=$1
	shift
	printf '%s\n' "$@" | aw "$action" --interactive
}

three_hunks() {
	seq 40 >file
	inside 'sed -i "s/^2$/two/; s/^20$/twenty/; s/^38$/last/" file'
}

words_in() { grep '[a-z]' "$1" | xargs; }

@test "files are applied one by one, and the rest stays pending" {
	echo old >gone
	inside 'echo 1 >a; echo 2 >b; rm gone'
	run -0 answer --sync-out y n y
	contains "$output" $'A a\ndiff --git a/a b/a'
	contains "$output" $'+1\nApply this change [y,n,q,p,?]?'
	same "$(ls)" a
	pending_is 'A b'
}

@test "the hunks that were left stay pending, and come with the next sync" {
	three_hunks
	run -0 answer --sync-out y n y
	contains "$output" 'this hunk (3/3)'
	contains "$output" 'M file (in part)'
	same "$(words_in file)" 'two last'
	same "$(aw --check-diff --patch | grep '^[-+][^-+]')" $'-20\n+twenty'
	same "$(inside 'grep "[a-z]" file | xargs')" 'two twenty last'
	aw --sync-out
	same "$(words_in file)" 'two twenty last'
	in_sync
}

@test "a file can be applied a hunk at a time, and each step undone" {
	three_hunks
	answer --sync-out n y n
	answer --sync-out n y
	same "$(words_in file)" 'twenty last'
	aw --undo
	same "$(words_in file)" twenty
	same "$(aw --check-diff --patch | grep '^+[^+]')" $'+two\n+last'
	answer --sync-out y y
	same "$(words_in file)" 'two twenty last'
	in_sync
}

@test "undoing a choice of hunks makes all of them pending again" {
	three_hunks
	answer --sync-out y d
	aw --undo
	same "$(cat file)" "$(seq 40)"
	pending_is 'M file'
}

@test "hunks of a merged file keep the host's edit" {
	three_hunks
	sed -i 's/^11$/host/' file
	answer --sync-out y n n
	same "$(words_in file)" 'two host'
	aw --sync-out
	same "$(words_in file)" 'two host twenty last'
}

@test "a and d answer for the rest of one file" {
	seq 40 | tee one >two
	inside 'sed -i "s/^2$/x/; s/^20$/y/; s/^38$/z/" one two'
	answer --sync-out n a y d
	same "$(words_in one), $(words_in two)" 'y z, x'
}

@test "s splits a hunk, up to a last line without a newline" {
	printf '1\n2\n3\n4\n5\n6' >file
	inside 'printf "one\n2\n4\n5\n6\nseven" >file'
	run -0 answer --sync-out s n s y y
	contains "$output" 'Split into 3 hunks.'
	contains "$output" '(1/1) [y,n,a,d,q,s,p,?]'
	contains "$output" '(2/3) [y,n,a,d,q,p,?]'
	cmp file <(printf '1\n2\n4\n5\n6\nseven')
	aw --sync-out
	cmp file <(printf 'one\n2\n4\n5\n6\nseven')
}

@test "s can take lines that were added at the very end" {
	printf '1\n2\n' >file
	inside 'printf "one\n2\nthree\n" >file'
	answer --sync-out s n y
	same "$(cat file)" $'1\n2\nthree'
}

@test "a change of mode is a question of its own" {
	echo old | tee one >two
	inside 'echo new | tee one >two; chmod +x one two'
	answer --sync-out y n n y
	same "$(stat -c %a one two | xargs) $(cat one two | xargs)" '755 644 old new'
	aw --sync-out
	same "$(stat -c %a one two | xargs) $(cat one two | xargs)" '755 755 new new'
}

@test "whichever hunks of repeated lines are chosen, the next sync gives the sandbox's version" {
	RANDOM=7
	for name in $(seq 40); do
		for _ in $(seq 14); do echo $((RANDOM % 3)); done >"$name"
		for _ in $(seq 14); do echo $((RANDOM % 3)); done >"$name.new"
	done
	inside 'for name in $(seq 40); do cp $name.new $name; done'
	choices=(y n) replies=()
	for _ in $(seq 300); do replies+=(s "${choices[RANDOM % 2]}"); done
	run -0 answer --sync-out "${replies[@]}"
	contains "$output" '(in part)'
	aw --sync-out
	for name in $(seq 40); do cmp "$name" "$name.new"; done
}

@test "a new directory is one question" {
	inside 'mkdir -p a/deep b; touch a/1 a/deep/2 b/3'
	run -0 answer --sync-out y n
	contains "$output" $'A a/ (2 files)\nApply this, with all that is in it [y,n,q,o,p,?]?'
	same "$(find . -type f | sort | xargs)" './a/1 ./a/deep/2'
	pending_is 'A b/ (1 file)'
}

@test "a new directory can be shown and opened" {
	inside 'mkdir -p a/deep b; echo inner >a/1; touch a/2 a/3 a/deep/4 b/5 c'
	run -0 answer --sync-out show o n a o n n
	contains "$output" '+inner'
	same "$(find . -mindepth 1 | sort | xargs)" './a ./a/2 ./a/3 ./a/deep ./a/deep/4'
	pending_is 'A a/1' 'A b/ (1 file)' 'A c'
}

@test "a deleted directory stays while anything in it does" {
	mkdir -p dir/sub
	echo 1 >dir/a
	echo 2 >dir/sub/b
	echo 3 >dir/sub/c
	inside 'rm -r dir'
	answer --sync-out o y o y n
	same "$(find dir -type f)" dir/sub/c
	aw --undo
	answer --sync-in o y o y n
	pending_is 'D dir/sub/c'
}

@test "a rename is one question for both names" {
	mkdir dir
	echo 1 >a
	echo 2 >dir/b
	inside 'mv a z; mv dir place'
	run -0 answer --sync-out n y
	same "$(grep -c '^Apply' <<<"$output")" 2
	same "$(find . -type f | sort | xargs)" './dir/b ./z'
	answer --sync-in y
	in_sync
}

@test "q and the end of input keep earlier answers, and change nothing further" {
	for end in q ''; do
		three_hunks
		inside 'touch later'
		printf 'y\n%s' "$end" | aw --sync-out --interactive
		same "$(ls) $(words_in file)" 'file two'
		same "$(inside 'ls; grep "[a-z]" file' | xargs)" 'file later two twenty last'
		aw --sync-in
	done
}

@test "without answers nothing is applied or discarded" {
	inside 'touch file'
	for action in --sync-out --sync-in; do
		run -0 --separate-stderr aw "$action" --interactive </dev/null
		contains "$stderr" 'no more answers'
		aw "$action" --interactive </dev/zero
		pending_is 'A file'
	done
}

@test "q ends the questions of every project" {
	mkdir ../lib
	aw --quiet . ../lib -- touch one ../lib/two
	printf 'q\ny\n' | aw --sync-out --interactive . ../lib
	same "$(find . ../lib -type f)" ''
}

@test "an interrupt changes nothing, whatever was answered" {
	inside 'touch a b'
	mkfifo "$HOME/answers"
	env --default-signal=INT "$AGENTWRAP" --sync-out --interactive <"$HOME/answers" >"$HOME/asked" 3>&- &
	RUN_PID=$!
	exec {answers}>"$HOME/answers"
	echo y >&"$answers"
	eventually grep -q '^A b' "$HOME/asked"
	kill -INT "$RUN_PID"
	wait "$RUN_PID" || same $? 130
	same "$(ls)" ''
	aw --sync-out
	same "$(ls)" $'a\nb'
}

@test "a host edit made while a question waits is not overwritten" {
	three_hunks
	run -125 aw --sync-out --interactive < <(
		eventually test -e "$(sandbox_dir)/lock"
		yes '?' | head -50000
		echo host >>file
		printf 'y\nd\n'
	)
	contains "$output" 'changed during the sync'
	same "$(words_in file)" host
}

@test "an unknown answer gets help and the question again" {
	inside 'touch file'
	contains "$(answer --sync-in '?' n)" 'y - yes: discard it'
	run -0 answer --sync-out maybe '' o a ' YES '
	same "$(grep -c '^y - yes: apply it' <<<"$output")" 4
	[ -e file ]
}

@test "a conflict is not offered without --force, and then only whole" {
	three_hunks
	sed -i 's/^2$/host/' file
	run -1 answer --sync-out y
	lacks "$output" Apply
	aw --sync-out --interactive --force <<<y
	same "$(words_in file)" 'two twenty last'
}

@test "discarding goes by file, and can be undone" {
	three_hunks
	inside 'mkdir dir; touch dir/a dir/b kept'
	run -0 answer --sync-in o y n y n
	lacks "$output" hunk
	pending_is 'A dir/ (1 file)' 'A kept'
	aw --undo
	pending_is 'A dir/ (2 files)' 'M file' 'A kept'
}

@test "questions are escaped, and stay out of JSON" {
	echo old >file
	inside 'printf "\033[2J\n" | tee file >"$(printf "n\033c")"'
	run -0 --separate-stderr aw --sync-out --interactive --json --dry-run <<<$'y\ny'
	lacks "$output" Apply
	contains "$stderr" '+\033[2J'
	lacks "$stderr" $'\033'
	same "$(cat file)" old
}
