#!/usr/bin/env bats
# Names and kinds of file that an overlay finds hard. The one call works or fails, and all else goes on.
# shellcheck disable=SC2016
load common
load running
load sync
load races

# works_or_fails PREPARATION CALL: the project ends as a plain copy does, in which the call is made if it worked.
works_or_fails() {
	local plain=$NOTES/plain worked
	echo "$1; $2"
	echo old | tee before after >/dev/null
	eval "$1"
	cp -a . "$plain"
	worked=$(inside "echo new >before; if ($2) 2>/dev/null; then echo yes; fi; ls -A >/dev/null; echo new >after")
	(cd "$plain" && echo new | tee before after >/dev/null && { [ -z "$worked" ] || eval "$2"; })
	inside 'ls -lAR' >/dev/null
	aw --quiet --sync-out
	diff <(contents "$plain") <(contents .)
	in_sync
}

# each_of PREPARATION CALL...
each_of() {
	local call failed=0
	for call in "${@:2}"; do
		in_rounds 1 works_or_fails "$1" "$call" >"$BATS_TEST_TMPDIR/round" 2>&1 &
		wait $! || { failed=1 && cut -c1-200 "$BATS_TEST_TMPDIR/round"; }
	done
	[ "$failed" = 0 ]
}

long() { printf "%0$1d" 0; }

@test "a file with a very long name is written, replaced, moved or deleted" {
	for name in "$(long 252)" "$(long 255)"; do
		each_of "echo old >$name" "echo new >>$name" "rm $name" "mv $name short" "chmod +x $name" \
			"echo new >draft; mv draft $name || ! rm draft"
	done
}

@test "a very long name is made, as a file, a directory or a link" {
	name=$(long 253)
	each_of 'echo old >short' "echo new >$name" "mkdir $name" "ln -s short $name" "mv short $name"
}

@test "a directory that has a very long name, or holds one, is written in, moved or deleted" {
	name=$(long 253)
	each_of "mkdir $name" "echo new >$name/file" "rmdir $name" "mv $name short"
	each_of "mkdir dir; echo old >dir/$name" 'rm -r dir' 'mv dir moved'
}

@test "a directory that holds a name like a whiteout's is deleted, and the rest is synced" {
	for name in .wh.x .wh..wh..opq; do
		rm -rf dir && mkdir dir && echo host >"dir/$name"
		inside "echo $name >before; rm -r dir 2>/dev/null || true; echo $name >after"
		aw --quiet --sync-out || [ $? = 1 ]
		same "$(cat before after)" "$name"$'\n'"$name"
		[ ! -e dir ] || holds "dir/$name" host
		aw --quiet --sync-in
	done
}

@test "a directory that holds a name like a whiteout's is moved, and loses nothing" {
	mkdir dir && echo host | tee dir/{.wh.x,y} >/dev/null
	inside 'mv dir moved 2>/dev/null || true; echo new >after'
	aw --quiet --sync-out || [ $? = 1 ]
	holds after new
	same "$(find . -name .wh.x -exec cat {} +; find . -name y -exec cat {} +)" $'host\nhost'
}

@test "a name like a whiteout's that the sandbox makes deletes nothing" {
	each_of 'mkdir dir; echo old | tee x y dir/x >/dev/null' 'echo new >.wh.x' 'mv y .wh.x' 'mkdir .wh.dir' \
		'ln -s y .wh.x' 'touch dir/.wh..wh..opq'
}

@test "a name like a whiteout's that the project has is written or deleted, and its namesake stays" {
	each_of 'echo old | tee x .wh.x >/dev/null' 'echo new >>.wh.x' 'rm .wh.x' 'mv .wh.x y' 'echo new >>x'
}

@test "a fifo stays a fifo" {
	each_of 'mkdir dir; mkfifo fifo dir/fifo; echo old >file' 'mv fifo moved' 'mv fifo file' 'chmod 600 fifo' \
		'touch fifo' 'ln fifo link' 'mv dir moved' 'mv file fifo'
}

@test "a socket does not become a file" {
	needs perl
	mkdir dir
	perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Local => $_, Listen => 1) or die for @ARGV' one two dir/three
	run -0 inside 'mv one moved || true; chmod 600 two || true; mv dir other || true; echo new >after; find . -type f'
	same "${lines[-1]} $(grep -c '^\./' <<<"$output")" './after 1'
	aw --quiet --sync-out || [ $? = 1 ]
	same "$(find . -type f)" ./after
}

@test "a loop of links is moved, deleted, or replaced by a directory" {
	each_of 'ln -s loop loop; ln -s b a; ln -s a b' 'mv loop moved' 'rm loop' \
		'rm loop && mkdir loop && touch loop/file && ls loop >/dev/null' 'rm a && mkdir -p a/b && ls -R >/dev/null'
}

@test "a server can set the mode and the times of its socket" {
	needs perl
	run -0 aw --quiet -- perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Local => "s", Listen => 1) or die;
		chmod 0600, "s" and utime 5, 6, "s" and chown $<, -1, "s" or die $!; printf "%o %d", (stat "s")[2, 9]'
	same "$output" '140600 6'
}
