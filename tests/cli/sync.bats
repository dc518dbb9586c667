#!/usr/bin/env bats
# Applying and discarding changes that only the sandbox made.
# shellcheck disable=SC2016
load common
load sync

@test "a directory that was deleted and made again loses its old contents" {
	mkdir -p dir/deep
	echo old | tee dir/old dir/deep/old dir/both >/dev/null
	inside 'rm -r dir; mkdir dir; echo new >dir/new; echo new >dir/both'
	pending_is 'M dir/both' 'D dir/deep/' 'D dir/deep/old' 'A dir/new' 'D dir/old'
	syncs_exactly
	same "$(ls dir)" $'both\nnew'
}

@test "each type of entry replaces each other, and undo reverses it" {
	local maker='make() {
		case $1 in
		file) echo "$3" >"$2" ;;
		dir) mkdir "$2" && echo "$3" >"$2/$3" ;;
		link) ln -s "$3" "$2" ;;
		fifo) mkfifo "$2" ;;
		esac
	}
	for from in file dir link fifo none; do for to in file dir link fifo none; do'
	bash -euc "$maker"' make $from $from-$to old; done; done'
	before=$(host_tree)
	inside "$maker"' rm -rf $from-$to; make $to $from-$to new; done; done; touch -h -r . *'
	same "$(aw --check-diff | grep -c '^T')" 12
	syncs_exactly
	aw --quiet --undo
	same "$(host_tree)" "$before"
	syncs_exactly
}

@test "odd names are listed safely and synced exactly" {
	touch -- $'gone\n'
	inside 'rm gone?; for name in "$(printf "a\nb")" "$(printf "\033[2J")" -rf "$(printf "\377")"; do echo x >"./$name"; done'
	pending_is 'A "\033[2J"' 'A -rf' 'A "a\nb"' 'D "gone\n"' 'A "\377"'
	aw --quiet --sync-out
	same "$(cat -- $'a\nb' $'\e[2J' -rf $'\xff')" $'x\nx\nx\nx'
	[ ! -e $'gone\n' ]
	in_sync
}

@test "the longest name can be replaced and deleted" {
	# fuse-overlayfs keeps four bytes of a name for its own prefix.
	long=$(printf "%0$([ "$ENGINE" = fuse ] && echo 250 || echo 254)d" 0)
	echo old | tee "a$long" "b$long" >/dev/null
	inside "echo new >a$long; rm b$long"
	syncs_exactly
	holds "a$long" new
}

@test "closed directories and read-only files can be reviewed, discarded, brought back and applied" {
	mkdir cache && echo old >cache/old && chmod 444 cache/old && chmod 555 cache
	inside 'chmod u+w cache; rm -f cache/old; echo new >cache/new; chmod 444 cache/new; chmod 555 cache
		mkdir -p closed/inner; echo secret >closed/inner/file; chmod 0 closed/inner/file closed/inner closed'
	pending_is 'A cache/new' 'D cache/old' 'A closed/ (1 file)'
	aw --sync-in
	in_sync
	aw --undo
	aw --sync-out
	in_sync
	same "$(stat -c %a cache cache/new closed)" $'555\n444\n0'
	for path in closed closed/inner closed/inner/file; do
		same "$(stat -c %a $path)" 0
		chmod u+rx $path
	done
	holds closed/inner/file secret
}

@test "touching a file or writing the same bytes is no change, and leaves no shadow" {
	echo one | tee touched rewritten >/dev/null
	inside 'touch touched; echo one >rewritten'
	in_sync
	echo two | tee touched rewritten >/dev/null
	same "$(inside 'cat touched rewritten')" $'two\ntwo'
}

@test "an edit that keeps the size and the mtime is a change" {
	echo one >file
	inside "$(declare -f rewrite); rewrite file two"
	same "$(inside 'stat -c "%s %.9Y" file')" "$(stat -c '%s %.9Y' file)"
	pending_is 'M file'
	aw --sync-out
	holds file two
}

@test "a host edit after a sync shows inside, and the next sync keeps it" {
	inside 'echo sandbox >file'
	aw --sync-out
	echo host >file
	same "$(inside 'cat file; touch other')" host
	aw --sync-out
	holds file host
}

@test "modes, times, holes and link targets arrive" {
	inside 'echo x >script; chmod 751 script; touch -d @1000000000.5 script; ln -s "no where" link
		truncate -s 1G sparse; echo end >>sparse; mkdir -m 1770 shared'
	aw --sync-out
	same "$(stat -c '%a %.1Y' script) $(stat -c %a shared) $(readlink link)" '751 1000000000.5 1770 no where'
	same "$(stat -c %s sparse) $(tail -c 4 sparse)" '1073741828 end'
	[ "$(stat -c %b sparse)" -lt 100 ]
}

@test "a replaced file keeps its group" {
	needs_user
	group=$(id -G | awk '{ print $NF }')
	echo old >file && chgrp "$group" file
	inside 'echo new >draft; mv draft file'
	aw --sync-out
	same "$(stat -c %g file) $(cat file)" "$group new"
}

@test "set-id bits are never applied" {
	echo old | tee edited only-bit >/dev/null
	same "$(inside 'echo new | tee edited added >/dev/null; mkdir dir; chmod 6755 edited added dir; chmod u+s only-bit
		stat -c %a added only-bit')" $'6755\n4644'
	aw --sync-out
	same "$(stat -c %a edited added dir only-bit)" $'755\n755\n755\n644'
}

@test "new contents do not inherit the host file's set-id bit" {
	echo old >tool && chmod 4755 tool
	inside 'echo new >tool; chmod 4755 tool'
	aw --sync-out
	same "$(stat -c %a tool) $(cat tool)" '755 new'
}

@test "patterns choose what is reviewed and applied, and the rest stays pending" {
	mkdir src && touch src/old.c
	inside 'rm src/old.c; mkdir -p build/src; touch src/a.c src/a.o build/src/b.c build/b.o'
	seen=$(sandbox_tree)
	same "$(aw --check-diff --sync-only /src --sync-exclude '*.o')" $'A src/a.c\nD src/old.c'
	same "$(aw --check-diff --sync-exclude src/ --sync-exclude build)" 'No changes in those paths.'

	contains "$(aw --sync-out --sync-only mistyped 2>&1)" 'some changes are pending'
	aw --sync-out --sync-only '*.c'
	same "$(find . -type f | sort)" $'./build/src/b.c\n./src/a.c'
	pending_is 'A build/b.o' 'A src/a.o'
	same "$(sandbox_tree)" "$seen"
	aw --sync-out --sync-exclude build
	pending_is 'A build/b.o'
}

@test "patterns choose what is discarded" {
	echo old | tee a b >/dev/null
	inside 'echo new | tee a b >/dev/null; mkdir dir; touch dir/a dir/c'
	aw --sync-in --sync-only a
	pending_is 'M b' 'A dir/ (1 file)'
	aw --sync-in --sync-exclude /b
	pending_is 'M b'
	holds_inside a old
}

@test "part of a deleted directory can be wanted back, and undo deletes it again" {
	mkdir -p dir/deep && touch dir/a dir/deep/b dir/deep/c
	inside 'rm -r dir'
	aw --sync-in --sync-exclude c
	pending_is 'D dir/deep/c'
	aw --undo
	same "$(inside ls)" ''
	syncs_exactly
}

@test "part of a directory that replaces a file can be applied" {
	touch name
	inside 'rm name; mkdir name; touch name/a name/b'
	aw --sync-out --sync-only a
	pending_is 'A name/b'
	same "$(inside 'ls name')" $'a\nb'
}

@test "a dry run says what would happen and changes nothing" {
	echo old >file
	inside 'echo new >file'
	for action in --sync-out --sync-in; do
		run -0 aw "$action" --dry-run
		contains "$output" $'M file\nagentwrap: would '
		holds file old
		pending_is 'M file'
	done
	aw --sync-out
	run -0 aw --undo --dry-run
	contains "$output" 'would undo the latest --sync-out'
	holds file new
	in_sync
}

@test "nothing is written through a symlink that the host put in the way" {
	mkdir dir ../outside && echo old | tee dir/file file ../outside/file >/dev/null
	inside 'echo new | tee dir/file dir/added file >/dev/null'
	rm -r dir file && ln -s ../outside dir && ln -s ../outside/file file
	run -1 aw --sync-out
	same "$(readlink dir file)" $'../outside\n../outside/file'
	aw --sync-out --force
	same "$(cat dir/file dir/added file)" $'new\nnew\nnew'
	same "$(ls ../outside) $(cat ../outside/file)" 'file old'
}

@test "nothing is written or deleted through a symlink that the sandbox made" {
	mkdir dir ../outside && echo old | tee dir/file ../outside/file >/dev/null
	inside 'rm -r dir; ln -s ../outside dir'
	aw --sync-out --sync-risky
	holds dir/file old
	inside 'rm dir; mkdir dir; echo new | tee dir/file dir/added >/dev/null'
	aw --sync-out
	holds dir/file new
	same "$(ls ../outside) $(cat ../outside/file)" 'file old'
}

@test "a directory that replaced a symlink shows nothing of the link's target, at any depth and in any run" {
	mkdir -p store/lib && touch store/lib/old && ln -s store package
	inside 'rm package; mkdir -p package/lib; touch package/lib/a package/lib/b'
	same "$(inside 'ls package/lib')" $'a\nb'
	aw --sync-out --sync-only a
	same "$(inside 'ls package/lib')" $'a\nb'
	pending_is 'A package/lib/b'
	aw --undo
	same "$(inside 'ls package/lib')" $'a\nb'
	syncs_exactly
}

@test "a directory replaces a symlink that leads to itself" {
	ln -s loop loop
	inside 'rm loop; mkdir loop; echo new >loop/file'
	aw --sync-out
	holds loop/file new
	aw --undo
	same "$(readlink loop)" loop
}

@test "a directory's new mode stays pending when all that it holds is applied or discarded" {
	mkdir dir && touch dir/old
	for action in --sync-in --sync-out; do
		inside 'chmod 700 dir; touch dir/new'
		aw "$action" --sync-only new
		pending_is 'M dir/ (mode 755 -> 700)'
	done
}

@test "a tree as deep as the limit, with a path past PATH_MAX, is applied and undone" {
	only_engine kernel
	inside 'for _ in $(seq 25); do
			path=$(printf "a-name-of-some-length/%.0s" $(seq 10)); mkdir -p "$path"; cd -P "$path"
		done; mkdir -p a/b/c/d/e; echo bottom >a/b/c/d/e/file'
	ulimit -n 1024
	aw --quiet --sync-out
	same "$(find . -type f -printf '%d %s')" '256 7'
	aw --quiet --undo
	same "$(ls)" ''
}

@test "a layer that a power loss may have cut short needs --force" {
	only_engine kernel
	inside 'echo new >file'
	echo another-boot >"$(sandbox_dir)/running"
	run -0 aw --check-diff
	contains "$output" 'may be incomplete'
	run -125 aw --sync-out
	contains "$output" 'add --force'
	[ ! -e file ]

	aw --sync-in
	aw --undo
	run -125 aw --sync-out
	aw --sync-out --force
	inside 'echo newer >file'
	aw --sync-out
	holds file newer
}
