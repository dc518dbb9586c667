#!/usr/bin/env bats
# Renames and deletions inside do what they do anywhere else, in this run and the next.
# shellcheck disable=SC2016
load common

listing() { find . -mindepth 1 -printf '%y %P\n' | sort -k2; }

# alike SCRIPT...: each script is one run. It must print, and leave, what it does in a plain copy of the project.
alike() {
	local script plain=$BATS_TEST_TMPDIR/plain show
	show="$(declare -f listing); listing; grep -r '' . | sort"
	cp -a "$PROJECT" "$plain"
	for script in "$@" true; do
		same "$(inside "$script; $show")" "$(cd "$plain" && bash -euc "$script; $show")"
	done
	aw --quiet --sync-out
	diff -r --no-dereference "$PROJECT" "$plain"
}

populate() {
	mkdir -p d/sub/deep
	echo a >a
	echo b >d/b
	echo c >d/sub/deep/c
}

# mv would copy if the call failed.
RENAME='rename() { perl -e "rename shift, shift or die \$!" "$@"; }'

@test "a file that was replaced by a rename stays deleted" {
	populate
	alike 'echo x >t; mv t a; rm a; sed -i s/b/x/ d/b; rm d/b; test ! -e a; test ! -e d/b'
}

@test "a file that was replaced by a rename does not come back when its replacement moves on" {
	populate
	alike 'echo x >t; mv t a; mv a c; test ! -e a'
}

@test "a rename onto a deleted name covers its source" {
	populate
	alike 'rm d/b; touch a; mv a d/b; test ! -e a'
}

@test "a directory that was deleted and made again can move" {
	populate
	alike 'rm -r d; mkdir d; touch d/x; mv d e; test ! -e d'
}

@test "a directory that was made again stays empty once its parent is listed" {
	populate
	alike 'rm -r d; mkdir d; touch d/x; rm d/x; ls; test ! -e d/b; test ! -e d/sub/deep/c'
}

@test "a directory that replaced a link shows nothing of the link's target" {
	populate
	ln -s d link
	alike 'rm link; mkdir link; touch link/x; rm link/x; ls; test ! -e link/b'
}

@test "a backup and its successor are two files in the next run" {
	populate
	alike 'sed -i.bak s/b/x/ d/b' 'test ! d/b -ef d/b.bak; mv d/b.bak d/b'
}

@test "rename(2) moves a directory of the project's, with what is nested in it" {
	needs perl
	populate
	ln -s ../a d/link
	alike "$RENAME; rename d/sub d/other; rename d e" "$RENAME; rename e d"
}

@test "read-only directories move, and keep their modes and times" {
	needs perl
	populate
	chmod 555 d/sub/deep d
	chmod 500 d/sub
	touch -d 2001-02-03 d/sub
	alike "$RENAME; rename d e; stat -c %a e e/sub e/sub/deep; stat -c %y e/sub"
	same "$(stat -c %a e e/sub e/sub/deep | xargs)" '555 500 555'
}

@test "a rename that fails leaves the directory as it was" {
	needs perl
	populate
	mkdir -p full/x
	inside "$RENAME; if rename d full; then exit 1; fi; cat d/sub/deep/c"
	in_sync
}

@test "a directory that cannot move whole, for a mount in it, is put back with all its files and modes" {
	needs perl
	populate
	mkdir d/sub/mounted ../other
	chmod 555 d/sub
	before=$(listing)
	run -0 aw --quiet --mount-ro ~/other:"$PROJECT/d/sub/mounted" -- \
		bash -ec "$RENAME; $(declare -f listing); if rename d moved 2>/dev/null; then exit 1; fi; listing; stat -c %a d/sub"
	same "$output" "$before"$'\n555'
	in_sync
}

@test "a file that is open keeps working while its directory moves" {
	populate
	alike 'exec 3>>d/b; mv d e; echo more >&3'
}

@test "git mv moves a directory, and checkout and stash bring back nothing that is gone" {
	populate
	git init -q && git add . && git commit -qm first
	run inside 'git checkout -qb moved; git mv d e; git commit -qm second; git checkout -q main; git checkout -q moved
		echo x >>a; git stash -q; git stash pop -q; git rm -qf a; git status --short; ls'
	same "$output" $'D  a\ne'
}

@test "a hard link to a file that an earlier run replaced is the same file" {
	mkdir sub && echo old >sub/file
	inside 'echo new >next && mv next sub/file'
	same "$(inside 'ln sub/file link && stat -c %h link sub/file')" $'2\n2'
}

@test "random changes give what they give on a plain copy, over three runs" {
	local seed round churn
	churn=$(realpath "$TOOLS/churn")
	for seed in $(seq "${CHURN_SEEDS:-6}"); do
		mkdir "$HOME/$seed" && cd "$HOME/$seed"
		"$churn" "$seed" 40 wwddds >/dev/null
		cp -a . ../plain-"$seed"
		for round in 1 2 3; do
			diff <(cd ../plain-"$seed" && "$churn" "$round$seed" 100) \
				<(aw --quiet --mount-ro "$churn" . -- "$churn" "$round$seed" 100)
		done
	done
}

@test "a rename that its target rules out leaves a process in the directory at work" {
	populate
	mkdir -p full/x
	alike 'cd d; for target in "-T ../full" "-T ../a" "-nT ../full"; do mv ../d $target 2>&1 || true; done; ls; touch new; cd ..'
}

@test "a mapped page of a file that is open for appending is written in its place" {
	needs /usr/bin/python3
	printf 0123456789 >file
	alike '/usr/bin/python3 -c "import mmap; f = open(\"file\", \"a+b\"); m = mmap.mmap(f.fileno(), 0); m[:2] = b\"XX\"; m.flush()"'
}

@test "one of two hard links that is edited becomes another file" {
	echo old >a && ln a b
	same "$(inside 'echo new >>a; cp a b; cat b')" $'old\nnew'
}

@test "on a layer that holds whiteouts as files, a directory that was made anew moves without what it hid" {
	only_engine fuse
	needs_root
	populate
	mkdir e ../{lower,upper,work,state} && echo old >e/old
	run -0 unshare --mount bash -ec 'mount -t overlay state -o lowerdir=../lower,upperdir=../upper,workdir=../work ../state
		export AGENTWRAP_HOME=~/state/own
		"$0" --quiet -- bash -ec "rm -r d; mkdir d; mv d/ new; rm -r e; mkdir e; echo x >e/x"
		"$0" --quiet -- bash -ec "mv new d; rm -r e; mv d e"
		"$0" --quiet --sync-out' "$AGENTWRAP"
	same "$(listing)" $'f a\nd e'
}
