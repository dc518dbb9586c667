#!/usr/bin/env bats
# The contents of Git LFS files, which travel with the commits that point to them.
# shellcheck disable=SC2016
load common
load git

use_lfs() {
	git lfs install >/dev/null
	git lfs track '*.bin' >/dev/null
	echo old >old.bin && git add . && git commit -qm lfs
}

setup() {
	common_setup
	needs git-lfs
	make_repository "$PROJECT"
	use_lfs
}

# Where the store has a file of this one line.
object() { echo "$1" | sha256sum | sed -E 's|(..)(..)([^ ]*).*|.git/lfs/objects/\1/\2/\1\2\3|'; }
content() { git cat-file --filters "$1"; }

@test "content travels with --import, and outlasts --sync-in" {
	inside "$(commit big.bin one); $(commit big.bin two)"
	review_is 'branch main: 2 commits' '  ID one' '  ID two' 'C big.bin (other changes, only in commit ID)' 'A big.bin'
	aw --import --dry-run
	[ ! -e "$(object one)" ]
	run -0 aw --import
	aw --sync-in
	merge_as_told
	same "$(cat big.bin; content HEAD~:big.bin)" $'one\ntwo\none'
	git lfs fsck
}

@test "content travels with --import=ff-only" {
	inside "$(commit big.bin one)"
	aw --import=ff-only
	same "$(cat big.bin)" one
	in_sync
}

@test "content travels to the import branch of a sync" {
	inside "$(commit big.bin one)"
	host_commit b host
	run -1 aw --sync-out
	aw --remove --force
	merge_as_told
	same "$(cat big.bin)" one
}

@test "content travels with tags, stashes and the index" {
	inside "git checkout -q --detach; $(commit big.bin tagged); git tag v1; git checkout -q main
		echo stashed >old.bin; git stash -q; echo staged >old.bin; git add old.bin; echo loose >old.bin"
	syncs_alike
	aw --remove
	same "$(content v1:big.bin; content stash:old.bin; content :old.bin)" $'tagged\nstashed\nstaged'
}

@test "content travels from a linked work tree and a submodule" {
	make_repository "$HOME/library" && (cd "$HOME/library" && use_lfs)
	git -c protocol.file.allow=always submodule -q add "$HOME/library" lib && git commit -qm second
	inside "cd lib; $(commit big.bin inner)"
	aw --import && aw --sync-in
	same "$(cd lib && content agentwrap/default:big.bin)" inner

	git worktree add -q "$HOME/linked" -b topic
	PROJECT=$HOME/linked && cd "$PROJECT"
	inside "$(commit big.bin linked)"
	aw --import && aw --sync-in
	same "$(content agentwrap/default:big.bin)" linked
}

@test "content travels from a store that was moved" {
	mv .git/lfs .git/large && git config lfs.storage large
	inside "$(commit big.bin one)"
	aw --import && aw --sync-in
	same "$(content agentwrap/default:big.bin)" one
}

@test "the sandbox keeps its copy through --import and --undo, whatever the host prunes" {
	inside "$(commit big.bin one)"
	aw --import && aw --sync-out && aw --undo
	git branch -qD agentwrap/default && rm -f "$(object one)"
	same "$(inside 'git cat-file --filters HEAD:big.bin')" one
	aw --sync-out
	same "$(content HEAD:big.bin)" one
}

@test "content that does not match its hash keeps the commits pending" {
	for damage in 'echo other >' 'ln -s /etc/passwd'; do
		inside "$(commit big.bin one); rm $(object one); $damage $(object one)"
		for action in --import --sync-out; do
			run -1 aw $action --sync-exclude none
			contains "$output" 'does not match its hash'
			[ ! -e "$(object one)" ]
			same "$(subjects --all)" 'lfs first'
		done
		aw --sync-in && rm big.bin
	done
}

@test "the sandbox neither replaces nor deletes the host's content" {
	echo two >two.bin && git add two.bin && git commit -qm two
	inside "$(commit a sandbox); echo other >$(object old); rm $(object two)"
	aw --sync-out --force --sync-risky
	same "$(content HEAD:old.bin; content HEAD:two.bin)" $'old\ntwo'
}

@test "a file that is edited again after its commit was imported is no conflict, whatever git makes of it" {
	echo '*.txt text eol=crlf' >>.gitattributes && git commit -qam crlf
	inside 'echo one >small.bin; head -c 9M /dev/zero >large.bin; printf "one\r\n" >dos.txt; git add .; git commit -qm one
		echo two | tee -a small.bin >>large.bin; printf "two\r\n" >>dos.txt'
	run -0 aw --import
	merge_as_told
	review_is 'M dos.txt' 'M large.bin' 'M small.bin'
	aw --sync-out
	same "$(cat small.bin dos.txt; tail -c 4 large.bin)" $'one\ntwo\none\r\ntwo\r\ntwo'
}
