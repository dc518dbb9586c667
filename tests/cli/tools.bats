#!/usr/bin/env bats
# --difftool and --mergetool, with scripted tools and with vimdiff in a tmux server of the test's own.
# shellcheck disable=SC2016
load common
load sync

term() { tmux -S "$BATS_TEST_TMPDIR/tmux" -f /dev/null "$@"; }
shows() { term capture-pane -p | grep -qF -- "$1"; }

teardown() {
	term kill-server 2>/dev/null || true
	common_teardown
}

# tool COMMAND: makes a shell command the user's diff and merge tool.
tool() {
	git config --global merge.tool mine
	git config --global mergetool.mine.cmd "$1"
}

# For a tool: a command that runs agentwrap on the project meanwhile.
meanwhile() { printf '%q ' "$AGENTWRAP" --backend="$ENGINE" --quiet "$PROJECT" "$@"; }

kept_copy() { cat "$(sed -n 's/.*it is kept in //p' <<<"$output")"; }
three_lines() { sed -n '1p;10p;20p' "$@" | xargs; }
three_inside() { inside 'cat lines' | three_lines; }
no_copies() { same "$(find "$STATE/edits" -type f)" ''; }

edit_first_line() {
	seq 20 >lines
	inside 'sed -i 1s/1/sandbox/ lines'
}

dispute_first_line() {
	seq 20 >lines
	inside 'sed -i -e 1s/1/sandbox/ -e 10s/10/ten/ lines; echo new >other'
	sed -i 1s/1/host/ lines
}

# in_vimdiff OPTION...: starts agentwrap on a terminal, for a user whose vim obeys all that it finds.
in_vimdiff() {
	needs tmux && needs vim
	printf '%s\n' 'autocmd!' 'set nocompatible exrc modeline modelines=5 shortmess+=aF' >~/.vimrc
	SHELL=/bin/sh term new-session -d -x 160 -y 40 sh -c '"$@"; echo $? >~/status' - "$AGENTWRAP" "$@" 3>&-
}

ends_with() { eventually test -s ~/status && holds ~/status "$1"; }

@test "the diff tool gets both sides of each file, as the review has them, and the list follows" {
	echo old | tee edited deleted mode >/dev/null
	seq 3 >merged
	inside 'echo new | tee edited added left-out >/dev/null; rm deleted; chmod +x mode; sed -i s/1/one/ merged'
	sed -i s/3/three/ merged
	tool 'echo "$(xargs <"$LOCAL")>$(xargs <"$REMOTE")"; false'
	run -0 aw --check-diff --difftool --sync-exclude left-out
	same "$output" $'>new\nold>\nold>new\n1 2 three>one 2 three\n'"$(aw --check-diff --sync-exclude left-out)"
	run -0 --separate-stderr aw --check-diff --difftool --json
	same "$(jq '.projects[0].changes | length' <<<"$output")" 6
	no_copies
}

@test "a tool is found as git finds it, in the host's repository too, and an unknown one changes nothing" {
	git init -q
	dispute_first_line
	git config diff.tool meld
	git config difftool.meld.path echo
	contains "$(aw --check-diff --difftool)" /sandbox_lines
	git config difftool.own.cmd 'echo own tool'
	contains "$(aw --check-diff --difftool=own)" 'own tool'
	git config mergetool.kdiff3.path /nowhere
	for name in unknown ../mergetools/meld kdiff3; do
		run -125 aw --check-diff --difftool="$name"
		contains "$output" "$name"
		run -125 aw --sync-out --mergetool="$name"
	done
	git config merge.tool unknown
	run -125 aw --sync-out --mergetool
	[ ! -e other ]
}

@test "a tool starts among plain copies, finds nothing by a name of the sandbox's, and runs as the user does" {
	mkdir bin && printf '#!/bin/sh\necho from the project\n' >bin/ls && chmod +x bin/ls
	inside 'mkdir -p .vscode sub/.git; ln -s /etc/passwd link
		for name in .exrc .editorconfig .dir-locals.el .gitattributes .vscode/settings.json sub/.git/config \
			-c +q "a b;\$(c)" "$(printf "x\ny")" "$(printf "%0250d")"; do echo text >"./$name"; done'
	tool '{ ls -A . ..; find . -type l; basename "$REMOTE"; } >>~/names; cat "$REMOTE" >>~/texts;
		echo "$(readlink /proc/self/ns/user) $(id -G)" >~/identity'
	PATH=$PROJECT/bin:$PATH aw --check-diff --difftool
	run -1 grep -vxE '\.\.?:|[[:alnum:]]{6}|(host|sandbox)_[[:alnum:]._-]+|original-(host|sandbox)|' ~/names
	same "$(grep -c text ~/texts)" 11
	contains "$(cat ~/texts)" /etc/passwd
	holds ~/identity "$(readlink /proc/self/ns/user) $(id -G)"
}

@test "edits to the sandbox's side are kept, in a new, a deleted, a merged and a binary file" {
	echo old >deleted && chmod 750 deleted && seq 9 >merged
	inside 'echo new >added; chmod 555 added; printf "a\0\n" >binary; rm deleted; sed -i s/1/one/ merged'
	sed -i s/5/five/ merged
	tool 'echo mine >>"$REMOTE"'
	aw --check-diff --difftool
	holds deleted old
	holds_inside added $'new\nmine'
	aw --sync-out
	same "$(cat added binary deleted merged | tr '\0\n' '0 ')" 'new mine a0 mine mine one 2 3 4 five 6 7 8 9 mine '
	same "$(stat -c %a added deleted | xargs)" '555 750'
	no_copies
}

@test "an edit is kept when the tool is killed, which ends the review" {
	edit_first_line
	inside 'echo new >next'
	tool 'sed -i s/20/mine/ "$REMOTE"; echo opened; kill -KILL $$'
	run -1 aw --check-diff --difftool
	same "$(grep -cx opened <<<"$output")" 1
	same "$(three_inside)" 'sandbox 10 mine'
}

@test "an edit is kept when agentwrap is killed, and is left alone while the tool is still open" {
	edit_first_line
	mkfifo ~/opened ~/go
	tool 'sed -i s/10/first/ "$REMOTE"; echo >~/opened; read -r _ <~/go; sed -i s/20/second/ "$REMOTE"'
	"$AGENTWRAP" --check-diff --difftool 3>&- &
	read -r _ <~/opened
	kill -KILL $!
	wait $! || true
	pending_is 'M lines'
	echo >~/go
	has_both() { aw --check-diff --patch | grep -qx +second; }
	eventually has_both
	same "$(three_inside)" 'sandbox first second'
}

@test "an edit is merged with what a run did meanwhile, or else is named and kept" {
	edit_first_line
	tool "$(meanwhile -- sed -i s/10/later/ lines)"'; sed -i s/20/mine/ "$REMOTE"'
	aw --check-diff --difftool
	same "$(three_inside)" 'sandbox later mine'
	tool "$(meanwhile -- sed -i s/mine/theirs/ lines)"'; sed -i s/mine/again/ "$REMOTE"'
	run -1 aw --check-diff --difftool
	same "$(kept_copy | three_lines)" 'sandbox later again'
	same "$(three_inside)" 'sandbox later theirs'
	tool "$(meanwhile --remove --force)"'; echo last >"$REMOTE"'
	run ! aw --check-diff --difftool
	holds "$(sed -n 's/.* waits in \(.*\), until.*/\1/p' <<<"$output")" last
}

@test "an edit during a run waits, and reaches the sandbox before the next sync" {
	seq 20 >lines
	start_run
	during 'sed -i 1s/1/sandbox/ lines'
	tool 'sed -i s/20/mine/ "$REMOTE"'
	run -1 aw --check-diff --difftool
	contains "$output" 'your edit to lines waits'
	during 'sed -i s/10/later/ lines'
	finish_run
	aw --sync-out
	same "$(three_lines lines)" 'sandbox later mine'
	no_copies
}

@test "an edit to the host's side changes no file, and is named and kept" {
	edit_first_line
	tool 'sed -i s/20/mine/ "$LOCAL"'
	run -1 aw --check-diff --difftool
	same "$(kept_copy | three_lines)" '1 10 mine'
	same "$(three_lines lines)" '1 10 20'
	aw --sync-out
	same "$(kept_copy | three_lines)" '1 10 mine'
}

@test "vimdiff shows both sides, obeys neither an .exrc nor a modeline, and its edit is kept" {
	echo 'from the host' >file
	inside 'echo "set textwidth=44" >.exrc; printf "%s\n" "from the sandbox" "vim: set textwidth=33:" >file'
	in_vimdiff --check-diff --difftool=vimdiff
	eventually shows textwidth=44
	term send-keys ':qa' Enter
	eventually shows 'from the host'
	shows 'from the sandbox'
	term send-keys ':call setline(1, "width " . &textwidth) | w! | qa' Enter
	ends_with 0
	inside 'cat file' >~/file.txt
	same "$(head -n 1 ~/file.txt)" 'width 0'
	vim -es -u ~/.vimrc -c 'call writefile([&textwidth], $HOME . "/width") | q' ~/file.txt
	holds ~/width 33
}

@test "an edit is kept when the terminal closes on vimdiff" {
	edit_first_line
	in_vimdiff --check-diff --difftool=vimdiff
	eventually shows sandbox_lines
	term send-keys ':20s/20/mine/ | w! | echo "sa" . "ved"' Enter
	eventually shows saved
	term kill-server
	eventually grep -qx mine "$(sandbox_dir)/upper/lines"
}

@test "what a tool saves under another name is named and kept, but not its backup of a copy" {
	edit_first_line
	tool 'cp "$REMOTE" "$REMOTE~"; touch "$BACKUP"'
	aw --check-diff --difftool
	no_copies
	tool 'echo mine >notes.md'
	run -0 aw --check-diff --difftool
	same "$(kept_copy)" mine
	aw --sync-out
	same "$(kept_copy)" mine
}

@test "vim can recover an unsaved merge after the terminal has closed" {
	dispute_first_line
	in_vimdiff --sync-out --mergetool=vimdiff
	eventually shows '<<<<<<< host'
	term send-keys ':call setline(1, "unsaved") | preserve | echo "pre" . "served!"' Enter
	eventually shows 'preserved!'
	term kill-server
	eventually test -e other
	eventually aw --quiet -- true
	cd "$(dirname "$(find "$STATE/edits" -name merged_lines)")"
	vim -es -u NONE -r merged_lines -c 'w! ~/recovered | q!' </dev/null || true
	same "$(head -n 1 ~/recovered)" unsaved
}

@test "a rename is not opened as a deletion and an addition" {
	seq 20 >lines
	inside 'mv lines moved; echo new >added'
	tool 'basename "$REMOTE" >>~/opened'
	aw --check-diff --difftool
	holds ~/opened sandbox_added
}

@test "vimdiff settles a conflict" {
	dispute_first_line
	in_vimdiff --sync-out --mergetool=vimdiff
	eventually shows '<<<<<<< host'
	term send-keys ':1,5d | call append(0, "both") | w | qa' Enter
	ends_with 0
	same "$(three_lines lines)" 'both ten 20'
}

@test "the merge tool gets the three versions, its result is applied with the rest, and --undo reverses that" {
	dispute_first_line
	tool 'head -qn 1 "$BASE" "$LOCAL" "$REMOTE" "$MERGED" | xargs >~/seen; sed -i "1,5c both" "$MERGED"'
	run -1 aw --sync-out --mergetool --dry-run
	[ ! -e ~/seen ]
	aw --sync-out --mergetool
	holds ~/seen '1 host sandbox <<<<<<< host'
	same "$(three_lines lines) $(cat other)" 'both ten 20 new'
	in_sync
	no_copies
	aw --undo --dry-run
	no_copies
	run -0 aw --undo
	same "$(kept_copy | three_lines)" 'both ten 20'
	same "$(three_lines lines) $(three_inside)" 'host 10 20 sandbox ten 20'
	pending_is 'M lines (conflict: the host changed it too)' 'A other'
}

@test "a merge tool that fails, saves nothing or leaves markers settles nothing, even with --force" {
	dispute_first_line
	for script in true 'sed -i 1d "$MERGED"' 'sed -i "1d;5d" "$MERGED"' 'rm "$MERGED"' 'echo half >"$MERGED"; false'; do
		tool "$script"
		run -1 aw --sync-out --mergetool --force
		contains "$output" 'lines is not settled'
		same "$(three_lines lines)" 'host 10 20'
	done
	same "$(kept_copy)" half
	pending_is 'M lines (conflict: the host changed it too)'
}

@test "the merge tool takes a file that both added, and no binary, deleted or held one" {
	echo old >deleted
	inside 'echo sandbox | tee added .envrc >/dev/null; printf "a\0" >binary; rm deleted'
	echo host | tee added .envrc binary deleted >/dev/null
	tool 'cat "$BASE" "$LOCAL" "$REMOTE" >"$MERGED"'
	run -1 aw --sync-out --mergetool
	same "$(cat added .envrc binary deleted | xargs)" 'host sandbox host host host'
	no_copies
}

@test "what the host saves while the merge tool is open is merged, or else both it and the result are kept" {
	dispute_first_line
	tool "sed -i s/host/again/ '$PROJECT/lines'"'; sed -i "1,5c both" "$MERGED"'
	run -1 aw --sync-out --mergetool
	same "$(three_lines lines)" 'again 10 20'
	same "$(kept_copy | three_lines)" 'both ten 20'
	tool "sed -i s/20/saved/ '$PROJECT/lines'"'; sed -i "1,5c both" "$MERGED"'
	aw --sync-out --mergetool
	same "$(three_lines lines)" 'both ten saved'
	aw --undo
	same "$(three_lines lines)" 'again 10 saved'
}
