#!/usr/bin/env bats
# Linked work trees, submodules, nested repositories, and projects that are part of a repository.
# shellcheck disable=SC2016
load common
load git

work_in() {
	PROJECT=$1
	cd "$PROJECT" || return
}

in_linked_work_tree() {
	git worktree add -q "$HOME/linked" -b topic
	work_in "$HOME/linked"
}

in_subdirectory() {
	echo '*.o' >.gitignore && git add .gitignore
	host_commit sub/inner second
	work_in "$PROJECT/sub"
}

add_submodule() {
	make_repository "$HOME/library"
	git -c protocol.file.allow=always submodule -q add "$HOME/library" lib
	git commit -qm second
}

@test "in a linked work tree commits come over, and the repository is untouched until then" {
	in_linked_work_tree
	before=$(fingerprint "$HOME/app")
	inside "[ ! -e $HOME/app/a ]; $(commit a second); echo c >c; git add c; git worktree prune"
	review_is 'branch topic: 1 commit' '  ID second' 'M a' 'A c'
	same "$(fingerprint "$HOME/app")" "$before"
	syncs_alike
	same "$(git -C "$HOME/app" status --short --branch)" '## main'
}

@test "a linked work tree's sync and discard can be undone" {
	in_linked_work_tree
	before=$(git_view)
	inside "$(commit a second); git config user.name Other"
	pending=$(aw --check-diff)
	for action in --sync-out --sync-in; do
		aw "$action"
		in_sync
		aw --undo
		same "$(git_view; git config user.name)" "$before"$'\nTest'
		same "$(aw --check-diff)" "$pending"
	done
}

@test "a hook in a git directory outside the project is held" {
	in_linked_work_tree
	inside 'cd "$(git rev-parse --git-common-dir)"; echo planted >hooks/pre-commit; echo x >stray'
	run -1 aw --sync-out
	contains "$output" 'A .git/hooks/pre-commit (held'
	contains "$output" 'A .git/stray (held'
	contains "$(aw --check-diff --patch)" planted
	[ ! -e "$HOME/app/.git/hooks/pre-commit" ]
	aw --sync-out --sync-risky
	[ -e "$HOME/app/.git/hooks/pre-commit" ]
}

@test "a work tree inside its bare repository works" {
	git clone -q --bare . "$HOME/bare.git"
	git -C "$HOME/bare.git" worktree add -q main
	work_in "$HOME/bare.git/main"
	inside "$(commit a second)"
	syncs_alike
	same "$(subjects)" 'second first'
}

@test "a .git file cannot show a repository that does not name the project" {
	mkdir "$HOME/other"
	echo "gitdir: $PROJECT/.git" >"$HOME/other/.git"
	aw "$HOME/other" -- test ! -e "$PROJECT/.git"
}

@test "--no-mount .git keeps the repository out" {
	in_subdirectory
	run -0 aw --no-mount .git . -- test ! -e ../.git
	lacks "$output" 'drops no mount'
}

@test "in a subdirectory git misses nothing, and commits come over" {
	in_subdirectory
	before=$(fingerprint ../.git)
	same "$(inside '[ ! -e ../a ]; touch x.o; git status --short; rm x.o')" ''
	in_sync
	inside 'echo edit >>inner; git add -A; git commit -qam third; echo c >c; git add c'
	review_is 'branch main: 1 commit' '  ID third' 'A c' 'M inner'
	same "$(fingerprint ../.git)" "$before"
	syncs_alike
	same "$(git show --name-only --format=)" sub/inner
	lacks "$(git ls-files -t ..)" 'S '
}

@test "a subdirectory's sandbox follows the host's commits elsewhere" {
	in_subdirectory
	inside 'echo c >c; git add c'
	(cd .. && host_commit new third)
	same "$(inside 'git status --short')" 'A  c'
	aw --sync-out
	status_is 'A  c'
}

@test "a commit that reaches outside the subdirectory lands on a branch" {
	in_subdirectory
	inside 'echo planted >../outside; git add ../outside; git commit -qm outside'
	run -1 aw --sync-out
	contains "$output" 'outside the project'
	same "$(subjects)" 'second first'
}

@test "a subdirectory of a linked work tree works" {
	host_commit sub/inner second
	in_linked_work_tree
	work_in "$PROJECT/sub"
	inside "$(commit inner third)"
	syncs_alike
	same "$(subjects)" 'third second first'
}

@test "two subdirectories of one repository commit together" {
	host_commit one/x second
	host_commit two/x third
	aw one two -- sh -ec 'echo edit | tee -a x >>../two/x; git commit -qam both; [ -z "$(git status --short)" ]'
	same "$(aw --quiet two one -- git log -1 --format=%s)" both
	run -1 aw --sync-out two one
	merge_as_told
	same "$(git show HEAD:one/x HEAD:two/x)" $'second\nedit\nthird\nedit'
	status_is
}

@test "commits in a submodule come over with the one that records them" {
	add_submodule
	inside "cd lib; $(commit a inner); cd ..; git commit -qam outer"
	review_is 'branch main: 1 commit' '  ID outer' 'C lib (submodule at ID, only in commit ID)' \
		'in lib, branch main: 1 commit' '  ID inner' 'M lib/a'
	syncs_alike
	status_is
	same "$(cd lib && subjects)" 'inner first'
}

@test "a submodule can be the project" {
	add_submodule
	work_in "$PROJECT/lib"
	inside "$(commit a inner)"
	syncs_alike
	same "$(subjects)" 'inner first'
}

@test "commits in a sparse submodule come over, on a detached HEAD too" {
	add_submodule
	git -C lib sparse-checkout set dir
	git -C lib config extensions.worktreeConfig Yes
	git -C lib checkout -q --detach
	inside "cd lib; $(commit a inner)"
	same "$(inside 'git -C lib log -1 --format=%s')" inner
	aw --sync-out
	same "$(cd lib && subjects)" 'inner first'
	work_in "$PROJECT/lib"
	inside "$(commit a again)"
	syncs_alike
	same "$(subjects)" 'again inner first'
}

@test "a commit in a submodule that the host has not checked out lands on a branch" {
	add_submodule
	git submodule -q deinit lib
	inside 'git -c protocol.file.allow=always submodule -q update --init'
	[[ $(aw --check-diff) != *'detached HEAD'* ]]
	inside "cd lib; $(commit a inner)"
	same "$(inside 'git -C lib log -1 --format=%s')" inner
	run -1 aw --sync-out --sync-risky
	same "$(GIT_DIR=.git/modules/lib subjects agentwrap/default)" 'inner first'
}

@test "a nested repository is synced as a repository" {
	make_repository vendor/tool
	inside "cd vendor/tool; $(commit a sandbox)"
	(cd vendor/tool && host_commit b host)
	run -1 aw --sync-out
	merge_as_told
	same "$(git -C vendor/tool status --short)" ''
	contains "$(cd vendor/tool && subjects)" sandbox
	in_sync
}

@test "a work tree that the sandbox added is held, and its branch comes over" {
	inside "git worktree add -q tree -b topic; cd tree; $(commit a second)"
	run -1 aw --sync-out
	contains "$output" 'tree/.git (held'
	same "$(subjects topic)" 'second first'
	aw --sync-out --sync-risky
	same "$(git -C tree status --short --branch)" '## topic'
	in_sync
}

@test "a path with quotes and a colon works" {
	mv "$PROJECT" "$HOME/a \"b\": \\c"
	work_in "$HOME/a \"b\": \\c"
	inside "$(commit a second)"
	syncs_alike
	same "$(subjects)" 'second first'
}

@test "the commit of a submodule that only the sandbox has travels with the one that records it" {
	make_repository "$HOME/library"
	git config --global protocol.file.allow always
	aw --mount-ro "$HOME/library" -- sh -ec "git submodule -q add file://$HOME/library lib; cd lib; $(commit a inner)
		echo planted >../.git/modules/lib/hooks/post-checkout; cd ..; git commit -qam outer"
	run -0 aw --import
	aw --sync-in
	merge_as_told
	git submodule -q update --init
	same "$(cd lib && subjects)" 'inner first'
	status_is
	[ ! -e .git/modules/lib/hooks/post-checkout ]
}
