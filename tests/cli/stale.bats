#!/usr/bin/env bats
# The sandbox writes from a version that the host has since saved over. The host's edit is merged, or is a conflict.
# shellcheck disable=SC2016
load common

# Long enough for the host's save to show inside, and to be no race.
settle_down() { sleep 1.2; }

@test "however the sandbox touches a file before it writes what it read earlier, the host's line survives" {
	local file files=(plain backup chmod touched probed copied)
	for file in "${files[@]}"; do seq 30 >"$file"; done
	start_watched
	during 'for file in *; do sed s/^30$/sandbox/ $file >/tmp/$file; done'
	sed -i 's/^1$/host/' "${files[@]}"
	settle_down
	during 'cat /tmp/plain >plain; cp --backup /tmp/copied copied; rm copied~'
	during 'mv backup backup~; cat /tmp/backup >backup; rm backup~; chmod u+w chmod; touch touched; : >>probed; sleep 0.2'
	during 'cat /tmp/chmod >chmod; cp /tmp/touched new; mv new touched; cat /tmp/probed >probed'
	finish_run
	run aw --sync-out
	same "$(head -qn 1 "${files[@]}" | uniq)" host
	[ "$ENGINE" = kernel ] || same "$status $(tail -qn 1 "${files[@]}" | uniq)" '0 sandbox'
}

@test "another process's look at the new version does not make an old one current" {
	only_engine fuse
	seq 30 >file
	start_watched
	during 'sed s/^30$/sandbox/ file >/tmp/file'
	sed -i 's/^1$/host/' file
	settle_down
	during 'grep -c host file; cat /tmp/file >file'
	finish_run
	pending_is 'M file (conflict: the host changed it too)'
}

@test "nor does it when the edits are adjacent, or when the host has also touched the file" {
	only_engine fuse
	seq 30 | tee adjacent >touched
	start_watched
	during 'sed s/^2$/sandbox/ adjacent >/tmp/adjacent; sed s/^30$/sandbox/ touched >/tmp/touched'
	sed -i 's/^1$/H/' adjacent touched
	eventually during 'grep -q H adjacent && grep -q H touched'
	touch touched
	settle_down
	during 'grep -c H touched; cat /tmp/adjacent >adjacent; cat /tmp/touched >touched'
	finish_run
	pending_is 'M '{adjacent,touched}' (conflict: the host changed it too)'
}

@test "a process may edit the host's lines, and those beside them, that another has read for it" {
	seq 30 | tee replaced beside >inserted
	start_watched
	during 'cat replaced beside inserted'
	sed -i 's/^1$/host/' replaced beside && sed -i 1ihost inserted
	settle_down
	during 'sed s/host/sandbox/ replaced >/tmp/replaced; sed s/host/sandbox/ inserted >/tmp/inserted'
	during 'sed s/^2$/sandbox/ beside >/tmp/beside; cp /tmp/{replaced,beside,inserted} .'
	finish_run
	aw --sync-out
	same "$(head -qn 2 replaced beside inserted | xargs)" 'sandbox 2 host sandbox sandbox 1'
}

@test "the host's line survives a write over it in place, a deletion after a chmod, and a write after a move" {
	only_engine fuse
	mkdir sub && seq 30 | tee over gone moved >sub/below
	start_watched
	during 'cat over gone moved sub/below; seq 31 >/tmp/old'
	sed -i 's/^1$/H/' over gone moved sub/below
	settle_down
	during 'cat /tmp/old 1<>over; chmod u+w gone; rm gone'
	during 'mv moved there; cat /tmp/old >there; mv sub lib; cat /tmp/old >lib/below'
	finish_run
	run -1 aw --sync-out
	same "$(head -qn 1 over gone moved sub/below | xargs)" 'H H H H'
}

@test "a program that reads the new version may take the host's line out again" {
	seq 30 >file
	start_watched
	during 'cat file'
	sed -i '1iTODO' file
	settle_down
	during 'sed -i /TODO/d file'
	finish_run
	aw --sync-out
	same "$(cat file)" "$(seq 30)"
}

@test "lines that the host has cut off the end do not come back" {
	seq 30 >file
	start_watched
	during 'cp file /tmp/file; echo sandbox >>/tmp/file'
	sed -i '$d' file
	settle_down
	during 'cp /tmp/file new; mv new file'
	finish_run
	run -1 aw --sync-out
	same "$(cat file)" "$(seq 29)"
}

@test "nor does a file that the host has deleted" {
	only_engine fuse
	printf old >file
	start_watched
	during 'cp file /tmp/file'
	rm file
	eventually during 'test ! -e file'
	during 'cp /tmp/file file'
	finish_run
	run -1 aw --sync-out
	[ ! -e file ]
}

@test "a file of a directory that the host has swapped in is not overwritten from the one that it replaced" {
	mkdir sub ../other && echo old >sub/file && echo other >../other/file
	start_watched
	during 'cp sub/file /tmp/file'
	mv sub ../gone && mv ../other sub
	settle_down
	during 'cat /tmp/file - <<<sandbox >sub/file'
	finish_run
	run -1 aw --sync-out
	same "$(cat sub/file)" other
}

@test "a name that the sandbox has used and given up is the host's again" {
	start_watched
	during 'echo brief >out; sleep 0.1; rm out'
	echo host >out
	settle_down
	during 'cat out; echo sandbox >>out'
	finish_run
	aw --sync-out
	same "$(cat out)" $'host\nsandbox'
}

@test "what the host adds to a directory that the sandbox has made anew is no deletion" {
	mkdir dist && echo old >dist/old
	start_watched
	during 'rm -r dist && mkdir dist && echo sandbox >dist/own'
	echo host >dist/new
	pending_is 'D dist/old' 'A dist/own'
	finish_run
	aw --sync-out
	same "$(cat dist/*)" $'host\nsandbox'
}

@test "a file that the host has added can be deleted after its directory has moved away and back" {
	mkdir sub && echo old >sub/old
	start_watched
	during 'ls sub'
	echo host >sub/new
	settle_down
	during 'cat sub/new'
	during 'mv sub away; mv away sub'
	during 'rm sub/new'
	finish_run
	aw --sync-out
	same "$(ls sub)" old
}

@test "a directory that the host makes anew shows although a process stands in the old one" {
	only_engine fuse
	mkdir sub && echo old >sub/old
	start_watched
	during 'cd sub; { sleep 600 & } >/dev/null'
	rm -r sub && mkdir sub && echo new >sub/new
	eventually during 'test "$(ls sub)" = new'
	finish_run
	in_sync
}
