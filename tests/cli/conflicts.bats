#!/usr/bin/env bats
# Paths that both the host and the sandbox changed.
load common
load sync

CONFLICT='(conflict: the host changed it too)'

# Expects a sync to hold something back, and to leave both sides as they are.
changes_nothing() {
	local host seen
	host=$(host_tree) seen=$(sandbox_tree)
	run -1 aw --sync-out
	same "$(host_tree)" "$host"
	same "$(sandbox_tree)" "$seen"
}

@test "edits to separate lines are merged, with each side's mode bits" {
	seq 9 >file
	inside 'sed -i s/1/sandbox/ file; chmod u+x file'
	sed -i s/9/host/ file && chmod o-r file
	pending_is "M file (mode 640 -> 740) (merged with the host's edit)"
	aw --sync-out
	holds file "$(echo sandbox && seq 2 8 && echo host)"
	same "$(stat -c %a file)" 740
	in_sync
	same "$(sandbox_tree)" "$(host_tree)"
}

@test "the same edit on both sides is no change" {
	echo old | tee edited deleted >/dev/null
	edit='echo new | tee edited added >/dev/null; rm deleted; mkdir dir; ln -s edited dir/link'
	inside "$edit"
	eval "$edit"
	in_sync
	aw --sync-out
}

@test "an edit that the host has made too, along with more, leaves no shadow" {
	seq 9 >file
	inside 'sed -i s/1/both/ file'
	sed -i 's/1/both/; s/9/host/' file
	in_sync
	holds_inside file "$(cat file)"
}

@test "on a conflict the host's version stays, the sandbox's is pending, and the rest is applied" {
	echo old | tee file other >/dev/null
	inside 'echo sandbox | tee file other >/dev/null'
	echo host >file
	run -1 --separate-stderr aw --sync-out
	same "$output" 'M other'
	# shellcheck disable=SC2154
	contains "$stderr" "M file $CONFLICT"
	contains "$stderr" '--force'
	same "$(cat file other)" $'host\nsandbox'
	holds_inside file sandbox
	pending_is "M file $CONFLICT"
}

@test "each kind of conflict keeps both sides, until --force takes the sandbox's" {
	echo old | tee edit-delete delete-edit edit-dir dir-edit >/dev/null
	printf 'a\0\n\n\n\n\nb\n' >binary
	ln -s old link && mkdir mode
	inside 'echo sandbox | tee add-add edit-delete edit-dir >/dev/null; rm delete-edit dir-edit; mkdir dir-edit
		sed -i s/a/sandbox/ binary; ln -sfn sandbox link; chmod 700 mode'
	rm edit-delete edit-dir && mkdir edit-dir && echo host | tee add-add delete-edit dir-edit edit-dir/file >/dev/null
	sed -i s/b/host/ binary && ln -sfn host link && chmod 750 mode
	pending_is {'M '{add-add,binary},'D delete-edit','T dir-edit/ (0 files)','A edit-delete','T edit-dir'}" $CONFLICT" \
		{'D edit-dir/file','M link','M mode/ (mode 750 -> 700)'}" $CONFLICT"
	changes_nothing

	host=$(host_tree) seen=$(sandbox_tree)
	aw --sync-out --force
	same "$(host_tree)" "$seen"
	in_sync
	aw --undo
	same "$(host_tree)" "$host"
	changes_nothing
}

@test "discarding settles a conflict for the host" {
	inside 'echo sandbox >file'
	echo host >file
	aw --sync-in
	holds_inside file host
}

@test "a host edit that keeps the size and the mtime is a conflict, in a file of any size" {
	echo old >small
	truncate -s 9M large
	inside 'echo sandbox | tee small large >/dev/null'
	rewrite small new && rewrite large new
	changes_nothing
}

@test "a host that touched a file, or changed it and changed it back, is in no conflict" {
	echo old | tee touched restored >/dev/null
	inside 'echo sandbox | tee touched restored >/dev/null'
	touch touched && rm restored && echo old >restored
	syncs_exactly
}

@test "unrelated host edits nearby are no conflict, during a run or after it" {
	mkdir dir && touch dir/{ours,gone,theirs,during,after}
	start_run
	during 'echo sandbox | tee dir/ours dir/added >/dev/null; rm dir/gone'
	echo host >dir/theirs && rm dir/during && touch dir/new
	finish_run
	rm dir/after && chmod 750 dir
	pending_is 'A dir/added' 'D dir/gone' 'M dir/ours'
	syncs_exactly
	same "$(cat dir/theirs) $(stat -c %a dir)" 'host 750'
}

@test "a host edit during a run is not overwritten, whichever side wrote first" {
	echo old | tee first last >/dev/null
	start_run
	during 'cat first last; echo sandbox >last'
	echo host | tee first last >/dev/null
	during 'echo sandbox >first'
	pending_is {'M first','M last'}" $CONFLICT"
	finish_run
	changes_nothing
}

@test "a host edit during a run that is killed is not overwritten" {
	echo old | tee file other >/dev/null
	start_run
	during 'echo sandbox | tee file other >/dev/null'
	echo host >file
	kill -KILL "$RUN_PID"
	wait "$RUN_PID" || RUN_PID=
	run -1 aw --sync-out
	same "$(cat file other)" $'host\nsandbox'
}

@test "a host edit between two runs is weighed against the first one's base" {
	seq 9 >file
	inside 'sed -i s/1/first/ file'
	sed -i s/9/host/ file
	inside 'sed -i s/2/second/ file'
	aw --sync-out
	holds file "$(printf 'first\nsecond\n' && seq 3 8 && echo host)"
}

@test "a host file under a directory that the sandbox deleted stays, with the directory" {
	mkdir -p dir/deep && touch dir/old dir/deep/old
	start_run
	during 'rm -r dir'
	echo host >dir/deep/during
	finish_run
	echo host >dir/after
	run -1 aw --sync-out
	same "$(find dir -type f | sort)" $'dir/after\ndir/deep/during'
	pending_is {'D dir/','D dir/after','D dir/deep/','D dir/deep/during'}" $CONFLICT"
}

@test "a host deletion of a file that the sandbox edited is a conflict, during a run too" {
	mkdir dir && echo old | tee during after dir/file >/dev/null
	start_run
	during 'echo sandbox | tee -a during after dir/file >/dev/null'
	rm during
	finish_run
	rm -r after dir
	changes_nothing
	same "$(aw --check-diff | grep -cF "$CONFLICT")" 3
}

@test "a directory that the host swapped for another is not overwritten" {
	for name in during after; do
		mkdir $name $name.new && echo old >$name/file && echo host >$name.new/file
	done
	start_run
	during 'echo sandbox | tee during/file after/file >/dev/null'
	mv during during.old && mv during.new during
	finish_run
	mv after after.old && mv after.new after
	pending_is {'M after/file','M during/file'}" $CONFLICT"
	changes_nothing
}

@test "a directory that the host moved into a deleted one's place and added to stays, though the run was killed" {
	mkdir dir other && touch dir/old && echo host >other/file
	start_run
	during 'rm -r dir'
	kill -KILL "$RUN_PID"
	wait "$RUN_PID" || RUN_PID=
	rm -r dir && mv other dir && touch dir/added
	run -1 aw --sync-out
	holds dir/file host
}

@test "an empty directory that the host makes during a run stays under one that the sandbox deleted" {
	mkdir dir
	start_run
	during 'rmdir dir'
	mkdir dir/new
	finish_run
	changes_nothing
}

@test "a directory that both sides put in a file's place holds the files of both" {
	touch name
	inside 'rm name; mkdir name; touch name/ours'
	rm name && mkdir name && touch name/theirs
	pending_is 'A name/ours'
	aw --sync-out
	same "$(ls name)" $'ours\ntheirs'
}

@test "JSON says which changes conflict, and which were applied" {
	needs jq
	echo old | tee clean fought >/dev/null
	inside 'echo sandbox | tee clean fought >/dev/null'
	echo host >fought
	run -1 aw --check-diff --json --exit-code
	same "$(jq -c '.projects[0].changes[] | [.path, .status, .type, .conflict, .held]' <<<"$output")" \
		'["clean","modified","file",false,null]'$'\n''["fought","modified","file",true,null]'
	run -1 --separate-stderr aw --sync-out --json
	same "$(jq -c '[.projects[0].changes[].applied]' <<<"$output")" '[true,false]'
}

@test "a conflict sets the status of a dry run, and none that is excluded does" {
	inside 'echo sandbox | tee clean fought >/dev/null'
	echo host >fought
	run -1 aw --sync-out --dry-run
	run -0 aw --sync-out --sync-exclude fought
	same "$(cat clean fought)" $'sandbox\nhost'
}

@test "once a run has made the disputed lines the same, the rest is merged" {
	seq 9 >lines
	inside 'sed -i -e 1s/1/one/ -e 5s/5/sandbox/ lines'
	sed -i -e 5s/5/host/ -e 9s/9/nine/ lines
	run -1 aw --sync-out
	inside 'sed -i s/sandbox/host/ lines'
	aw --sync-out
	same "$(sed -n '1p;5p;9p' lines)" $'one\nhost\nnine'
}

# A conflict on line 1, an edit of the sandbox's on line 10, and one of the host's on line 20.
dispute_first_line() {
	inside 'sed -i -e 1s/1/sandbox/ -e 10s/10/ten/ lines'
	sed -i -e 1s/1/host/ -e 20s/20/twenty/ lines
}

three_lines() { sed -n '1p;10p;20p' lines | xargs; }

@test "--force takes the sandbox's side of the conflicting hunk alone, as the patch shows, and can be undone" {
	seq 20 >lines
	dispute_first_line
	lacks "$(aw --check-diff --patch)" twenty
	aw --sync-out --force
	same "$(three_lines)" 'sandbox ten twenty'
	in_sync
	aw --undo
	same "$(three_lines)" 'host 10 twenty'
	pending_is "M lines $CONFLICT"
	aw --sync-out --force --interactive <<<y
	same "$(three_lines)" 'sandbox ten twenty'
}

@test "--force keeps the host's other edits after a run too, and leaves them uncommitted beside a commit" {
	seq 20 >lines
	git init -q && git add . && git commit -qm first
	dispute_first_line
	aw --after=sync-out --force -- git commit -qam sandbox
	same "$(three_lines)" 'sandbox ten twenty'
	same "$(git log -1 --format=%s; git diff -U0 | tail -n 2)" $'sandbox\n-20\n+twenty'
}
