# A path inside a project narrows a review or a sync.
# shellcheck disable=SC2016,SC2154
load common
load sync
load git

edit() {
	mkdir -p src && echo 1 >src/old.c && echo 1 >src/gone.c
	inside 'echo 2 | tee src/old.c "src/[n]ew*.c" >b; rm src/gone.c; mkdir -p doc/api; touch doc/api/x doc/y; ln -s /etc link'
}

@test "a file, a directory and a path that only the sandbox has each narrow a review, from any directory" {
	edit
	same "$(aw --check-diff src/old.c)" 'M src/old.c'
	same "$(aw --check-diff 'src/[n]ew*.c' ./b)" $'M b\nA src/[n]ew*.c'
	same "$(cd src && aw --check-diff .)" $'A src/[n]ew*.c\nD src/gone.c\nM src/old.c'
	same "$(cd / && aw --check-diff "$PROJECT/doc/api/")" 'A doc/ (1 file)'
	contains "$(aw --check-diff link)" 'A link'
	same "$(aw --check-diff --patch src/old.c | grep -c '^diff')" 1
	same "$(aw --check-diff src --sync-exclude 'g*' --sync-only '*o*')" 'M src/old.c'
	run -0 aw --check-diff --exit-code a
	contains "$output" 'some changes are pending, but not in the paths that were named'
}

@test "a sync takes the named paths and leaves the rest, and a discard of a path resets nothing" {
	edit
	aw --quiet --sync-out src/gone.c doc/api/x
	same "$(find src doc -type f | sort)" $'doc/api/x\nsrc/old.c'
	aw --quiet --sync-in src link
	pending_is 'M b' 'A doc/y'
	aw --quiet --undo
	holds_inside src/old.c 2
}

@test "commits stay pending when a path is named" {
	inside "$(commit b second); echo 2 >c"
	aw --quiet --sync-out c
	same "$(subjects)" first
	aw --quiet --sync-out
	same "$(subjects)" 'second first'
}

@test "a path that exists nowhere is an error that changes nothing" {
	edit
	run ! aw --sync-out b src/olf.c
	contains "$output" 'neither ~/app nor its sandbox has src/olf.c'
	run ! aw --sync-in . b
	contains "$output" 'name only the one that you mean'
	holds b b
	holds_inside b 2
}

@test "a subdirectory with a sandbox of its own is a project, and paths of two projects go to each" {
	mkdir sub "$HOME/other"
	aw --quiet sub -- touch own
	aw --quiet . "$HOME/other" -- touch "$PROJECT"/{sub/outer,c} "$HOME"/other/{x,y}
	same "$(aw --check-diff sub)" 'A own'
	aw --quiet --sync-out c ../other/y
	same "$(echo * sub/* ../other/*)" 'a b c sub sub/* ../other/y'
}

@test "a directory that is nested too deep waits alone, and can be excluded or discarded" {
	local deep
	deep=$(printf 'd/%.0s' $(seq 300))
	inside "mkdir -p $deep src/$deep; touch $deep/f src/$deep/f src/x c"
	pending_is 'A c' 'A d/ (waiting: directories in it are nested 256 deep or more)' 'A src/ (1 file)' \
		'A src/d/ (waiting: directories in it are nested 256 deep or more)'
	aw --quiet --sync-out --sync-exclude d
	same "$(echo * src/*)" 'a b c src src/x'
	run -1 aw --sync-out --force
	aw --quiet --sync-in --sync-only /d
	aw --quiet --sync-in src/d
	in_sync
	aw --quiet --undo
	inside "test -f src/$deep/f"
}

@test "the deletion of a host's directory that is nested too deep waits, and the rest is applied" {
	mkdir -p "$(printf 'd/%.0s' $(seq 300))"
	inside 'rm -r d; touch c'
	run -1 aw --sync-out
	contains "$output" 'D d/ (waiting: directories in it are nested 256 deep or more)'
	test -f c
	aw --quiet --sync-in d
	in_sync
}

@test "a link to another project is a path of this one, unless it ends in a slash" {
	mkdir ~/other && ln -s ../other lib
	PROJECT=~/other inside 'touch work'
	inside 'ln -sfn a lib'
	same "$(aw --check-diff lib/)" 'A work'
	aw --quiet --sync-in lib
	in_sync
	PROJECT=~/other pending_is 'A work'
}
