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
	echo old >file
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
