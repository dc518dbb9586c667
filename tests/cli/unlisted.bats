#!/usr/bin/env bats
# A review shows what a sync would put into git and the listed files do not show; and --commits.
# shellcheck disable=SC2016
load common
load git
load screen

COME_AND_GO='echo secret >x.sh; git add x.sh; git commit -qm add; git rm -q x.sh; git commit -qm remove'

c_lines() { aw --check-diff "$@" | sed -nE 's/\b[0-9a-f]{7}\b/ID/g; /^C /p'; }
c_lines_are() { same "$(c_lines)" "$(printf '%s\n' "$@")"; }
patch_has() { contains "$(aw --check-diff --patch)" "$1"; }
unlisted() { aw --check-diff --json | jq -c "[.projects[0].unlisted[]? | $1]"; }

@test "a file that is committed and then removed is in every form of review" {
	inside "$COME_AND_GO; echo more >>a"
	id=$(inside 'git rev-parse HEAD~')
	line="C x.sh (only in commit ${id:0:7})"
	review_is 'branch main: 2 commits' '  ID add' '  ID remove' 'C x.sh (only in commit ID)' 'M a'
	contains "$(aw --check-diff --stat)" "$line"
	contains "$(aw --check-diff --stat)" '1 file changed'
	contains "$(aw --sync-out --dry-run)" "$line"
	contains "$(aw --import --dry-run)" "$line"
	same "$(unlisted '[.path, .status, .mode, .source, .ref, .commit, .id]')" \
		"[[\"x.sh\",\"added\",\"100644\",\"branch\",\"refs/heads/main\",\"$id\",\"$(echo secret | git hash-object --stdin)\"]]"
	patch_has "# $line"$'\n# diff --git a/x.sh b/x.sh'
	patch_has $'\n# +secret\n'
	aw --check-diff --patch | git apply
	status_is ' M a'
}

@test "the host's untracked file and uncommitted lines show once they are committed or staged" {
	echo token >same && echo token >edited && echo token >>a && echo token >staged
	inside 'echo x | tee -a edited a >>staged; git add same edited a; git commit -qm all; git add staged'
	c_lines_are 'C same (only in commit ID)' 'C a (other changes, only in commit ID)' \
		'C edited (other changes, only in commit ID)' 'C staged (other changes, only in the index)'
	same "$(aw --check-diff --patch | grep -c '^# +token')" 4
}

@test "an ignored file shows if it was committed, although it stays inside" {
	host_commit .gitignore .env
	inside "$(commit .env secret); git rm -q --cached .env; git commit -qm untrack"
	c_lines_are 'C .env (only in commit ID)'
	patch_has '# +secret'
}

@test "staged content shows if the file differs from it" {
	inside 'echo one >>a; git add a; echo secret >c; git add c; echo plain >c; echo gone >d; git add d; rm d
		git rm -q --cached b; echo later >e; git add -N e'
	c_lines_are 'C b (deleted, only in the index)' 'C d (only in the index)' 'C c (other changes, only in the index)'
	patch_has '# +secret'
}

@test "steps towards a listed file are quiet, and a line that came and went is not" {
	inside "$(commit a one); $(commit a two); $(commit c one); $(commit c two); git mv b moved; git commit -qm move"
	c_lines_are
	inside "$(commit a secret)"'; sed -i /secret/d a; git commit -qam hide'
	c_lines_are 'C a (other changes, only in commit ID)'
	patch_has '# +secret'
}

@test "a line that was only removed for a while shows, and so does a last commit that the file has left behind" {
	inside 'sed -i /5/d a; git commit -qam cut; seq 10 >a; git commit -qam back; '"$(commit b two); echo three >>b"
	same "$(unlisted .path | jq -c unique)" '["a","b"]'
	patch_has '# -5'
}

@test "the host's uncommitted deletion or reordering shows once it is committed" {
	host_commit c check && host_commit c run
	sed -i 5d a && printf 'run\ncheck\n' >c
	inside 'echo more | tee -a a >>c; git commit -qam all'
	c_lines_are 'C a (other changes, only in commit ID)' 'C c (other changes, only in commit ID)'
	patch_has '# -5'
}

@test "an order that came and went shows, and one that stays is quiet" {
	inside 'sed -i "1{h;d};2G" a; git commit -qam swap; '"$(commit a more)"
	c_lines_are
	inside 'seq 9 >a; echo more >>a; git commit -qam back'
	c_lines_are 'C a (other changes, only in commit ID and 1 more)'
}

@test "commits that the host has on another branch show when a branch or HEAD moves to them" {
	git switch -qc wip && host_commit notes private && git switch -q main
	git update-ref refs/remotes/origin/x wip
	inside 'git switch -q wip'
	c_lines_are
	inside 'rm notes'
	c_lines_are 'C notes (only in commit ID)'
	git branch -qD wip
	aw --sync-in
	inside 'git merge -q --ff-only origin/x'
	c_lines_are
	inside 'rm notes'
	c_lines_are 'C notes (only in commit ID)'
	contains "$(aw --check-diff --commits)" $'\n+private'
}

@test "a new repository's commits show although the sandbox pushed them" {
	make_repository library
	inside 'git clone -q --bare --no-hardlinks library /tmp/r; git clone -q --no-hardlinks /tmp/r cloned
		git init -q made; git -C made remote add origin /tmp/r'"
		for dir in cloned made; do (cd \$dir; $COME_AND_GO); done
		git -C cloned push -q; git -C made push -q origin HEAD:other"
	c_lines_are 'C cloned/x.sh (only in commit ID)' 'C made/x.sh (only in commit ID)'
}

@test "a dozen edits, each rewritten by a second commit, take few lines" {
	inside 'for word in one two; do for n in {1..12}; do echo $word >f$n; done; git add .; git commit -qm $word; done'
	c_lines_are 'C ... (other changes to 12 of the listed files, only in commit ID)'
	same "$(aw --check-diff | wc -l)" 16
	same "$(unlisted .path | jq length)" 12
}

@test "other branches, stashes, tags, notes and the reflog show" {
	inside "git checkout -qb side; $(commit on-side x); git checkout -q --detach main; $(commit tagged x); git tag v1
		git checkout -q main; $(commit dropped x); git reset -q --hard HEAD~"'
		echo wip >>a; echo new >stashed; git stash -qu; git notes add -m remark
		git tag blob "$(echo bare | git hash-object -w --stdin)"
		git tag -am tree tree "$(printf "100644 blob %s\tin-tree\n" "$(echo leaf | git hash-object -w --stdin)" | git mktree)"'
	c_lines_are 'C on-side (only in commit ID on side)' 'C a (only in stash ID)' 'C stashed (only in stash ID)' \
		"C $(git rev-parse HEAD) (only in commit ID on notes/commits)" \
		'C in-tree (only in tag tree)' 'C tagged (only in commit ID of tag v1)' \
		'C ID (contents without a name, only in tag blob)' 'C dropped (only in commit ID of the reflog)'
	for word in wip new remark bare leaf; do patch_has "# +$word"; done
}

@test "what only the reflog has shows as soon as a sync would bring it" {
	inside "$(commit dropped x); git reset -q --hard HEAD~"
	in_sync
	inside 'echo more >>a'
	review_is 'C dropped (only in commit ID of the reflog)' 'M a'
	aw --sync-out
	contains "$(git log --reflog --name-only)" dropped
}

@test "a commit shows that is copied although its ref is not" {
	inside 'tree=$(printf "100644 blob %s\tloose\n" "$(echo secret | git hash-object -w --stdin)" | git mktree)
		git update-ref refs/bisect/bad "$(git commit-tree -m x "$tree")"; git branch idle'
	c_lines_are 'C loose (only in commit ID on no branch)'
}

@test "what a merge adds of its own shows, and so does an old version that it takes from a parent" {
	host_commit a fixed
	inside "git checkout -qb side; $(commit c side); git checkout -q main; $(commit d main)"'
		git merge -q --no-commit side; echo evil >e; git add e; git commit -qm merge; rm e'
	c_lines_are 'C e (only in commit ID)'
	aw --sync-in
	inside 'git update-ref HEAD "$(git commit-tree -m merge -p HEAD~ -p HEAD "HEAD~^{tree}")"'
	contains "$(c_lines)" 'C a (only in commit ID)'
	patch_has '# -fixed'
}

@test "modes, symlinks, submodule entries and deletions show" {
	inside 'git update-index --chmod=+x a; git rm -q --cached b; ln -s /etc/passwd link; git add link; rm link
		git update-index --add --cacheinfo "160000,$(git rev-parse HEAD),sub"; git commit -qm odd'
	c_lines_are 'C a (mode 100644 -> 100755, only in commit ID)' 'C b (deleted, only in commit ID)' \
		'C link (only in commit ID)' 'C sub (submodule at ID, only in commit ID)'
	patch_has '# +/etc/passwd'
	patch_has "# +Subproject commit $(git rev-parse HEAD)"
}

@test "a submodule's own history shows, under its path" {
	make_repository "$HOME/library"
	git -c protocol.file.allow=always submodule -q add "$HOME/library" lib && git commit -qm lib
	inside "cd lib; $COME_AND_GO; $(commit a kept)"
	c_lines_are 'C lib/x.sh (only in commit ID)'
	same "$(unlisted .repository)" '["lib"]'
}

@test "the history of a repository that the sandbox made shows, and of a clone only what the sandbox added" {
	make_repository library && (cd library && host_commit old one && git rm -q old && git commit -qm two)
	inside 'git clone -q "file://$PWD/library" full; git clone -q --depth 1 "file://$PWD/library" shallow
		git -c protocol.file.allow=always submodule -q add "file://$PWD/library" sub'
	c_lines_are 'C sub (submodule at ID, only in the index)'
	inside "git init -q made; git init -q --object-format=sha256 sha256
		for dir in full shallow made sha256 sub; do (cd \$dir; $COME_AND_GO; $(commit c one); $(commit c two)); done
		cd full; echo staged >d; git add d; rm d"
	same "$(unlisted .path)" '["sub","sub/x.sh","full/x.sh","full/d","made/x.sh","sha256/x.sh","shallow/x.sh"]'
	contains "$(c_lines)" 'C made/x.sh (only in commit ID)'
	same "$(aw --check-diff --patch | grep -c '^# +secret')" 5
	contains "$(aw --check-diff --commits)" '(main, in made)'
	same "$(ls -A "$(sandbox_dir)/scratch")" ''
}

@test "a new repository that cannot be read says so" {
	inside "git init -q made; cd made; $COME_AND_GO; echo garbage >.git/packed-refs"
	contains "$(c_lines)" "git may hold more than this review shows: $PROJECT/made/.git cannot be read"
}

@test "from a subdirectory, a path outside it is named from the top of the repository" {
	host_commit sub/c one
	PROJECT=$PROJECT/sub && cd sub
	inside "$COME_AND_GO"'; git update-index --add --cacheinfo "100644,$(echo x | git hash-object -w --stdin),top"
		git commit -qm top'
	c_lines_are 'C :/top (only in commit ID)' 'C x.sh (only in commit ID)'
}

@test "in a partial clone, a file that was never fetched hides no other" {
	git config uploadpack.allowFilter true && host_commit a second
	git clone -q --filter=blob:none "file://$PROJECT" ../partial
	PROJECT=$HOME/partial && cd "$PROJECT"
	inside "$COME_AND_GO"'; git branch side "$(git commit-tree -p HEAD -m old "origin/main~^{tree}")"'
	c_lines_are 'C x.sh (only in commit ID)' 'C a (only in commit ID on side)'
	patch_has '# +secret'
	patch_has '# Binary files a/a and b/a differ'
	contains "$(aw --check-diff --commits)" '+secret'
}

@test "converted line endings and SHA-256 ids are no other version" {
	rm -rf .git && git init -q --object-format=sha256 && echo '*.txt eol=crlf' >.gitattributes
	printf 'one\r\n' >c.txt && git add . && git commit -qm first
	inside 'for word in two three; do printf "$word\r\n" >>c.txt; git commit -qam $word; done'
	c_lines_are
	inside "$COME_AND_GO"
	c_lines_are 'C x.sh (only in commit ID)'
}

@test "Git LFS contents show in place of their pointers, and so do those that nothing points to" {
	needs git-lfs
	git lfs install && git lfs track '*.bin' && echo old >old.bin && git add . && git commit -qm lfs
	inside "$(commit old.bin more); $(commit new.bin new); echo seen >seen.bin; git lfs clean <seen.bin >/dev/null"
	c_lines_are
	inside "$(commit gone.bin secret); git rm -q gone.bin; git commit -qm remove; echo stray | git lfs clean >/dev/null"
	c_lines_are 'C gone.bin (only in commit ID)' 'C ID (contents without a name, only in the Git LFS store)'
	patch_has '# +secret'
	patch_has '# +stray'
}

@test "many files are folded by directory, and JSON and the patch still name them all" {
	inside 'git checkout -qb side; mkdir -p vendor/{1..30}; for f in vendor/{1..30}/{1..40} x.sh; do echo $f >$f; done
		git add .; git commit -qm many; git checkout -q main
		for n in {1..30}; do echo $n >f$n; done; git add .; git commit -qm fetched
		git update-ref refs/remotes/origin/new HEAD; git reset -q --hard HEAD~'
	c_lines_are 'C vendor/ (1200 files, only in commit ID on side)' 'C x.sh (only in commit ID on side)' \
		'C f'{1,10,11,12}' (only in commit ID on origin/new)' 'C ... (26 more files, only in commit ID on origin/new)'
	same "$(unlisted .path | jq length)" 1231
	aw --check-diff --patch >"$HOME/patch"
	same "$(grep -c '^# C ' "$HOME/patch") $(grep -c '^# diff ' "$HOME/patch")" '1231 1030'
}

@test "a pattern hides no line whose contents the sync would bring all the same" {
	inside "$COME_AND_GO; $(commit c one); git checkout -qb side; $(commit y.sh two); git checkout -q main"
	contains "$(c_lines --sync-exclude x.sh)" x.sh
	same "$(c_lines --sync-only x.sh)" 'C x.sh (only in commit ID)'
	contains "$(aw --check-diff --patch x.sh)" '# +secret'
	same "$(c_lines --sync-exclude .git)" ''
	same "$(c_lines --sync-exclude c --sync-exclude x.sh)" 'C y.sh (only in commit ID on side)'
}

@test "no name, message or contents leaves its comment or reaches the terminal" {
	inside 'patch="diff --git a/p b/p\nnew file mode 100644\n--- /dev/null\n+++ b/p\n@@ -0,0 +1 @@\n+p\n"
		printf "\033[2J\r$patch\n\n$patch no newline" >text; printf "\0\n$patch" >binary; printf "#!/bin/sh\n\0\n$patch" >script
		chmod +x script; echo x >"$(printf "n\033[2J\n--- a")"; git add .
		git -c user.name="$(printf "a\033[2Jb")" commit -qm "$(printf "\033[2J\rx\n\n$patch")"
		git revert --no-edit HEAD >/dev/null; echo more >>a'
	for options in '' --stat --patch --commits '--commits --stat' '--commits --patch' --json '--commits --json'; do
		# shellcheck disable=SC2086
		run -0 aw --check-diff $options
		lacks "$output" $'\033'
		lacks "$output" $'\r'
		contains "$output" '[2J'
	done
	patch_has '# Binary files /dev/null and b/binary differ'
	patch_has '# +#!/bin/sh'
	same "$(aw --check-diff --patch --commits | grep -av '^# ' | head -1)" 'diff --git a/a b/a'
	same "$(aw --check-diff --patch --commits | git apply --numstat)" $'1\t0\ta'
}

@test "--commits prints what git log -p does, and then the review" {
	inside "$(commit a second)"'; git mv b moved; echo new >c; git add c; git commit -qm third -m "A body."; echo x >d'
	same "$(aw --check-diff --commits | sed 's/ (main)$//')" \
		"$(inside 'git log -p -2' && echo && aw --check-diff)"
	contains "$(aw --check-diff --commits --stat)" "$(inside 'git log -1 --stat --format=')"
	same "$(aw --check-diff --commits --json | jq -c '.projects[0].log[0] | [.message, .author, .ref, [.files[].path]]')" \
		'["third\n\nA body.\n","Test <test@example.org>","refs/heads/main",["c","moved"]]'
	contains "$(aw --check-diff --commits --json | jq -r '.projects[0].log[1].patch')" '+second'
	contains "$(aw --check-diff --commits --color=always)" $'\033[32m+second'
	AGENTWRAP_PAGER='sed s/^/paged:/' run on_terminal --check-diff --commits
	contains "$output" 'paged:Author: Test'
	run -2 aw --sync-out --commits
}

@test "--commits is narrowed by paths and patterns, also where nothing is pending at the path" {
	inside "$(commit a second); $(commit c third)"
	run -0 aw --check-diff --commits c
	contains "$output" '+third'
	lacks "$output" second
	run -0 aw --check-diff --commits --sync-exclude c
	contains "$output" '+second'
	lacks "$output" '+third'
	aw --sync-in
	inside "$COME_AND_GO"
	contains "$(aw --check-diff --commits --sync-only x.sh)" '-secret'
}

@test "attributes neither run a driver nor hide a commit's lines" {
	git config diff.mark.textconv "touch $HOME/ran; cat"
	git config filter.mark.smudge "touch $HOME/ran; cat"
	git config diff.external "touch $HOME/ran; true"
	printf 'a diff=mark filter=mark\nx.sh -diff\n' >.gitattributes
	inside "$(commit a second); $COME_AND_GO"
	contains "$(aw --check-diff --commits)" '+secret'
	patch_has '# +secret'
	[ ! -e "$HOME/ran" ]
	aw --sync-out
	lacks "$(git log -p -3)" '+secret'
	[ -e "$HOME/ran" ]
}

# Runs inside: random_work SEED
random_work() {
	RANDOM=$1
	local names=(a b c d/e d/f 'g h') step name unique
	for step in {1..16}; do
		name=${names[RANDOM % ${#names[@]}]} unique="$1-$step"
		mkdir -p d
		case $((RANDOM % 22)) in
		0 | 1) echo "$unique" >>"$name" ;;
		2) echo "$unique" >"$name" && git add "$name" ;;
		3 | 4 | 5) echo "$unique" >>"$name" && git add -A && git commit -m "$unique" ;;
		6) echo "$unique" >"$name" && git add "$name" && git commit --amend -m "$unique" ;;
		7) git rm -f "$name" && git commit -m "$unique" ;;
		8) rm -f "$name" ;;
		9) git checkout -b "b$unique" ;;
		10) git checkout -f main ;;
		11) git reset --hard HEAD~ ;;
		12) echo "$unique" >>"$name" && git stash -u ;;
		13) git stash pop || git reset --hard ;;
		14) git tag -am tag "t$unique" && git notes add -fm "$unique" ;;
		15) git checkout --detach ;;
		16) git merge -X ours --no-edit --no-ff '@{-1}' || git reset --hard ;;
		17) git revert --no-edit HEAD || git reset --hard ;;
		18) git restore --source=main "$name" ;;
		19) git tag "t$unique" "$(echo "$unique" | git hash-object -w --stdin)" ;;
		20) git add -A && git tag "t$unique" "$(git write-tree)" && git reset ;;
		21) git mv "$name" "m$unique" && git commit -m "$unique" ;;
		esac
	done >/dev/null 2>&1
	return 0
}

blobs() { git cat-file --batch-all-objects --batch-check='%(objecttype) %(objectname)' | sed -n 's/^blob //p' | sort; }

# Each new blob is named by its id in the review, or has no line that the patch or the host's last commit lacks.
review_names_new_blobs() {
	local id
	make_repository "$PROJECT" && cd "$PROJECT" || return
	echo "untracked $1" >c
	inside "$(declare -f random_work); set +e; random_work $1"
	((RANDOM % 4)) || host_commit b host
	blobs >../before
	git ls-tree -r --object-only HEAD | git cat-file --batch= >../seen
	aw --check-diff --json >../json
	aw --check-diff --patch | sed -n 's/^[+ ]//p' >>../seen
	jq -e '.projects[0].problems == null' ../json >/dev/null
	jq -r '.projects[0] | .changes[].path, .unlisted[]?.path // empty' ../json >../paths
	aw --quiet --sync-out >/dev/null 2>&1 || [ $? = 1 ]

	# Every path that any tree or the index gives to a blob.
	git cat-file --batch-all-objects --batch-check='%(objecttype) %(objectname)' | sed -n 's/^tree //p' |
		xargs -n1 git ls-tree -r --format='%(objectname) %(path)' >../places
	git ls-files --format='%(objectname) %(path)' >>../places
	for id in $(blobs | comm -13 ../before -); do
		((++NEW_BLOBS))
		grep -q "\"id\": \"$id\"" ../json && continue
		sed -n "s/^$id //p" ../places | grep -qxFf ../paths || same "seed $1: no path of $id is named" ''
		same "seed $1: $(git cat-file blob "$id" | grep -vxFf ../seen)" "seed $1: "
	done
}

# FIRST_SEED and LAST_SEED choose other sequences, or more.
@test "over random git work, every blob that a sync brings was in the review" {
	NEW_BLOBS=0
	for seed in $(seq "${FIRST_SEED:-1}" "${LAST_SEED:-6}"); do
		PROJECT=$HOME/$seed/app RANDOM=$seed
		review_names_new_blobs "$seed"
	done
	echo "$NEW_BLOBS new blobs"
	((NEW_BLOBS > 0))
}
