# What git ignores stays in the sandbox.
# shellcheck disable=SC2016,SC2154
load common
load sync
load git

ignore() { printf '%s\n' "$@" >>.gitignore && git add -f .gitignore && git commit -qm ignore; }
put() { mkdir -p "$(dirname "$1")" && echo "${2:-$1}" >"$1"; }
# Makes the files inside, each with its own path as its contents.
make_inside() { inside "$(declare -f put); for path in $*; do put \$path; done"; }

@test "an ignored path is one line at the end of a review, in no patch or count, and is not applied" {
	ignore node_modules/ '*.log'
	run -0 aw -- sh -c 'mkdir -p node_modules/x && echo 1 >node_modules/x/i.js && echo 2 >a.log && echo 3 >z'
	contains "$output" '1 change pending'
	pending_is 'A z' '! a.log (ignored)' '! node_modules/ (ignored)'
	same "$(aw --check-diff --patch | grep -c -e node_modules -e log)" 0
	contains "$(aw --check-diff --stat)" '1 file changed'
	same "$(aw --check-diff --json | jq -c '[.projects[0].changes[] | [.path, .ignored]]')" \
		'[["a.log",true],["node_modules",true],["z",null]]'
	same "$(aw --list --json | jq '.sandboxes[0].pending')" 1

	run -0 aw --sync-out
	same "$(ls)" $'a\nb\nz'
	holds_inside node_modules/x/i.js 1
	run -0 aw --check-diff --exit-code
	same "$output" $'In sync.\n! a.log (ignored)\n! node_modules/ (ignored)'
	run -0 aw --after=sync-out -- true
	contains "$output" 'no changes in ~/app; what git ignores stays in the sandbox: a.log and 1 more'
	holds_inside a.log 2
}

@test "what both sides do to ignored files is no conflict, and each keeps its own" {
	ignore node_modules/ .coverage dist/
	put node_modules/x/i.js host && put dist/old && put .coverage host
	inside 'echo inside | tee node_modules/x/i.js node_modules/x/new.js >.coverage; rm -r dist; echo c >b'
	put node_modules/x/i.js later && put node_modules/x/new.js later && put .coverage later
	pending_is 'M b' '! .coverage (ignored)' '! dist/ (ignored, deleted)' '! node_modules/ (ignored)'
	aw --sync-out
	same "$(cat node_modules/x/* .coverage dist/old)" $'later\nlater\nlater\ndist/old'
	same "$(inside 'cat node_modules/x/* .coverage; ls')" $'inside\ninside\ninside\na\nb\nnode_modules'
}

@test "a .pth file in a virtualenv and bytecode that overrides its source do not reach the host" {
	ignore __pycache__/
	put .venv/.gitignore '*' && put .venv/lib/site-packages/six.py
	make_inside .venv/lib/site-packages/x.pth __pycache__/a.cpython-311.pyc
	pending_is 'In sync.' '! .venv/ (ignored)' '! __pycache__/ (ignored)'
	aw --sync-out --sync-risky --force
	same "$(find . -name '*.pth' -o -name '*.pyc')" ''
}

@test "a file that the host or the sandbox tracks is never ignored, in every form of the index" {
	ignore dist/
	put dist/deep/kept.js && put dist/gone.js && git add -f dist && git commit -qm dist && rm dist/gone.js
	local form
	for form in '--index-version 2' '--index-version 4' --split-index; do
		# shellcheck disable=SC2086
		git update-index $form
		inside 'echo 1 | tee dist/deep/kept.js dist/gone.js dist/other.js >dist/forced.js; git add -f dist/forced.js'
		same "$(aw --check-diff | grep '^[AM!] ')" $'M dist/deep/kept.js\nA dist/forced.js\nA dist/gone.js\n! dist/other.js (ignored)'
		aw --quiet --sync-in
	done
}

@test "the tracked files of a repository with SHA-256 ids are known" {
	rm -rf .git && git init -q --object-format=sha256
	ignore '*.o'
	put x.o && git add -f x.o
	inside 'echo 1 | tee x.o >y.o'
	pending_is 'M x.o' '! y.o (ignored)'
}

@test "info/exclude and the global file count, also one that a conditional include names" {
	put .git/info/exclude '*.a1' && put "$HOME/.config/git/ignore" '*.a2' && put "$HOME/other" '*.a3'
	make_inside x.a1 x.a2 x.a3
	pending_is 'A x.a3' '! x.a1 (ignored)' '! x.a2 (ignored)'
	printf '[core]\nexcludesFile = ~/other\n' >"$HOME/work.inc"
	git config --global 'includeIf.gitdir:~/elsewhere/.path' work.inc
	pending_is 'A x.a3' '! x.a1 (ignored)' '! x.a2 (ignored)'
	git config --global 'includeIf.gitdir:~/app/.path' work.inc
	pending_is 'A x.a2' '! x.a1 (ignored)' '! x.a3 (ignored)'
}

@test "the sandbox's own .gitignore counts, saved with a BOM and CRLF too" {
	ignore '*.old'
	inside 'printf "\xef\xbb\xbf*.new\r\nout/  \r\n" >.gitignore; mkdir out; touch x.old x.new out/y'
	pending_is 'M .gitignore' 'A x.old' '! out/ (ignored)' '! x.new (ignored)'
}

@test "nothing is ignored outside a repository, in a git directory, or in a project that a repository ignores" {
	ignore '.*' logs/ refs/ scratch/
	inside "$(commit c second)"
	aw --quiet --sync-out
	same "$(subjects)" 'second ignore first'

	PROJECT=$HOME/app/scratch && put scratch/.gitignore '*.log'
	make_inside x.log
	pending_is 'A x.log'
	PROJECT=$HOME/plain && put "$PROJECT/.gitignore" '*.log'
	make_inside x.log
	pending_is 'A x.log'
	inside 'git init -q'
	contains "$(aw --check-diff "$PROJECT")" '! x.log (ignored)'
}

@test "a project that is a subdirectory or a linked work tree goes by its repository's rules" {
	ignore /sub/build '*.log' && put sub/file && put .git/info/exclude '*.tmp'
	git add sub && git commit -qm sub
	git worktree add -q ../linked
	for PROJECT in "$HOME/app/sub" "$HOME/linked"; do
		inside 'cd $(git rev-parse --show-toplevel)/sub; touch build x.log x.tmp y.log; git add -f y.log'
		same "$(aw --check-diff "$PROJECT" | grep '^[AM!] ' | sed 's,sub/,,')" \
			$'A y.log\n! build (ignored)\n! x.log (ignored)\n! x.tmp (ignored)'
	done
}

@test "a submodule and a nested repository of the host's have their own rules, even in an ignored directory" {
	ignore '*.txt' repos/
	make_repository "$HOME/lib" && put "$HOME/lib/.gitignore" '*.o'
	git -C "$HOME/lib" add . && git -C "$HOME/lib" commit -qm ignore
	git -c protocol.file.allow=always submodule -q add "$HOME/lib" lib && git commit -qm lib
	git clone -q "$HOME/lib" repos/team/lib
	make_inside lib/x.txt lib/x.o repos/team/lib/x.txt repos/team/lib/x.o repos/note
	pending_is 'A lib/x.txt' 'A repos/team/lib/x.txt' '! lib/x.o (ignored)' '! repos/note (ignored)' \
		'! repos/team/lib/x.o (ignored)'
}

@test "a work tree in an ignored directory stays inside, and its branch arrives" {
	ignore .worktrees/
	inside "git worktree add -q .worktrees/side; cd .worktrees/side; $(commit c side); echo draft >d"
	aw --sync-out
	same "$(subjects side)" 'side ignore first'
	same "$(git worktree list | wc -l)" 1
	same "$(inside 'git -C .worktrees/side status --short')" '?? d'
	run -1 aw --remove
	aw --sync-in
	in_sync
	aw --undo
	same "$(inside 'git -C .worktrees/side status --short')" '?? d'
}

@test "deleting a directory leaves the host's ignored files in it, and then nothing is pending" {
	ignore .env
	put pkg/.env && put pkg/sub/.gitignore cache && put pkg/sub/cache
	for i in $(seq 30); do put "pkg/$i"; done
	git add . && git commit -qm pkg
	inside 'rm -r pkg'
	pending_is 'D pkg/ (31 files)' '! pkg/.env (ignored, deleted)' '! pkg/sub/cache (ignored, deleted)'
	aw --sync-out
	same "$(find pkg -type f | sort)" $'pkg/.env\npkg/sub/cache'
	aw --undo
	same "$(git status --short)" ''
	aw --sync-in pkg
	same "$(inside 'find pkg -type f | wc -l')" 33
}

@test "no later sync deletes the host's files that a deleted .gitignore named, and an undo brings the deletion back" {
	put pkg/.gitignore .env && put pkg/m.c && put pkg/.env && put pkg/sub/.env && ignore /top && put top
	git add . && git commit -qm pkg
	local script before
	for script in 'rm -r pkg' 'git mv pkg lib' 'rm -r pkg; mkdir pkg; touch pkg/new' 'rm pkg/.gitignore pkg/.env' \
		'rm top; echo >.gitignore'; do
		inside "$script"
		before=$(inside 'find . -name .git -prune -o -print | sort')
		aw --quiet --sync-out
		aw --quiet --undo
		same "$(inside 'find . -name .git -prune -o -print | sort')" "$before"
		aw --quiet --sync-out
		aw --check-diff --exit-code
		aw --quiet --sync-out
		same "$(cat pkg/.env pkg/sub/.env top | xargs)" 'pkg/.env pkg/sub/.env top'
		aw --quiet --sync-in && git reset -q --hard && git clean -qfd
	done
	inside 'rm -r pkg'
	aw --quiet --sync-out pkg/.gitignore
	pending_is 'D pkg/m.c'
}

@test "naming a deleted directory twice spares the host's ignored files, and naming one of those deletes it" {
	ignore .env
	put pkg/m.c && put pkg/.env
	inside 'rm -r pkg'
	aw --quiet --sync-out pkg
	aw --quiet --sync-out pkg
	same "$(ls -A pkg)" .env
	aw --quiet --sync-out pkg/.env
	[ ! -e pkg/.env ]
}

@test "a file in the place of an ignored directory is pending, and waits unless the host's files can be rebuilt" {
	ignore node_modules/ data/
	put node_modules/x/i.js && put data/db
	inside 'rm -r node_modules data; ln -s a node_modules; echo file >data'
	same "$(aw --check-diff | grep -c '^T ')" 2
	run -1 aw --sync-out --force
	same "$(readlink node_modules) $(cat data/db)" 'a data/db'
	run -1 aw --sync-out
	contains "$output" 'which takes --sync-ignored'
	contains "${lines[-1]}" 'some changes were left pending'
	aw --quiet --sync-out --sync-ignored
	holds data file
}

@test "what the host adds to an ignored directory that the sandbox made first is no deletion" {
	ignore data/
	put old/k
	inside 'mkdir data; mv old data/old'
	put data/old/j
	same "$(inside 'ls data/old')" $'j\nk'
	aw --quiet --sync-out data
	same "$(ls data/old)" $'j\nk'
}

@test "a tracked file stays tracked after git init in a directory above it" {
	put web/.gitignore dist/ && put web/dist/app.js && git add -f web && git commit -qm web
	inside 'cd web; echo fix >>dist/app.js; git init -q'
	contains "$(aw --check-diff)" 'M web/dist/app.js'
}

@test "a git directory of another name is not ignored, and nor is a work tree of the host's, wherever it lies" {
	ignore node_modules/ '.r*'
	git worktree add -q node_modules/a/b/c/side
	inside "cd node_modules/a/b/c/side; $(commit c side)"
	aw --quiet --sync-out
	same "$(subjects side) $(git -C node_modules/a/b/c/side status --short)" 'side ignore first '

	rm -r node_modules && git worktree prune
	mkdir .r && mv .git .r/repo && echo 'gitdir: .r/repo' >.git
	inside 'git branch other'
	contains "$(aw --check-diff)" other
}

@test "an index that is all holes is not read" {
	needs strace
	not_sanitized
	ignore '*.o'
	inside 'git init -q r; cd r; echo x >.gitignore; touch x; git add .gitignore; truncate -s 60M .git/index'
	strace -o "$HOME/calls" -e trace=read,pread64 "$AGENTWRAP" --list
	(($(wc -l <"$HOME/calls") < 1000))
}

@test "many ignored paths take a few lines, and --json has them all" {
	ignore __pycache__/ '*.o' node_modules/
	for i in $(seq 20); do put "p$i/m.py"; done
	make_inside 'p{1..20}/__pycache__/m.pyc' 'p{1..9}/m.o' node_modules/x new/only.o
	pending_is 'In sync.' '! *.o (ignored, in 10 places)' '! __pycache__/ (ignored, in 20 places)' \
		'! node_modules/ (ignored)'
	same "$(aw --check-diff --json | jq '.projects[0].changes | length')" 31
}

@test "naming an ignored path applies it, and a directory above it does not" {
	ignore dist/ .env '*.o' '*.map'
	put src/a.c
	make_inside dist/a.js dist/a.map dist/deep/b.js .env src/a.o src/b.c obj/x.o
	aw --quiet --sync-out src
	same "$(ls src)" $'a.c\nb.c'
	contains "$(aw --check-diff --patch .env)" '+.env'
	aw --quiet --sync-out dist/deep/b.js .env
	same "$(find dist .env -type f)" $'dist/deep/b.js\n.env'
	same "$(inside 'find dist -type f | sort')" $'dist/a.js\ndist/a.map\ndist/deep/b.js'
	aw --quiet --sync-out dist
	aw --quiet --sync-out --sync-only /obj/
	same "$(find dist obj -type f | sort)" $'dist/a.js\ndist/a.map\ndist/deep/b.js\nobj/x.o'
	pending_is 'In sync.' '! src/a.o (ignored)'
	aw --quiet --undo
	pending_is 'In sync.' '! obj/ (ignored)' '! src/a.o (ignored)'
}

@test "a --sync-only without wildcards takes the ignored paths of that name at any depth" {
	ignore .env node_modules/
	put pkg/m.c
	make_inside pkg/.env new/.env node_modules/x/.env
	aw --quiet --sync-out --sync-only pkg
	[ ! -e pkg/.env ]
	aw --quiet --sync-out --sync-only .env
	same "$(find . -name .env | sort)" $'./new/.env\n./pkg/.env'
}

@test "an undo and the mode write do not call ignored files pending" {
	ignore data/
	make_inside data/db
	aw --quiet --sync-in
	run -0 aw --undo
	contains "$output" '! data/ (ignored)'
	lacks "$(aw --mode=write -- true 2>&1)" 'has pending changes'
	make_inside new
	contains "$(aw --mode=write -- true 2>&1)" 'has pending changes'
}

@test "with --sync-ignored they merge and conflict like any other file, runs later" {
	ignore out/
	mkdir -p out/x/y && seq 9 | tee out/x/y/merged out/x/y/both out/x/y/later out/x/gone >out/x/y/same
	inside 'cd out/x; sed -i s/1/one/ y/merged y/both; rm gone; touch y/same'
	inside 'sed -i s/1/one/ out/x/y/later'
	sed -i s/9/nine/ out/x/y/{merged,same} && sed -i s/1/uno/ out/x/y/both
	inside 'echo c >b'
	holds_inside out/x/y/same "$(cat out/x/y/same)"
	configure '[sync]' 'ignored = yes'
	pending_is 'M b' 'D out/x/gone' 'M out/x/y/both (conflict: the host changed it too)' 'M out/x/y/later' \
		"M out/x/y/merged (merged with the host's edit)"
	configure
	run -1 aw --sync-out --sync-ignored
	same "$(sed -n '1p;$p' out/x/y/merged)" $'one\nnine'
}

@test "a file that is no longer ignored is pending, with the base that it had" {
	ignore out/
	put out/x/old host
	make_inside out/x/old out/x/new out/fresh/file
	inside true
	put out/x/new host
	git rm -q .gitignore
	pending_is 'A out/fresh/ (1 file)' 'M out/x/new (conflict: the host changed it too)' 'M out/x/old'
}

@test "--sync-in discards them undoably, but not by a pattern that only matches inside them, or beside an exclusion" {
	ignore node_modules/ data/
	put data/old host
	make_inside node_modules/x/i.js data/old data/db c.js d
	aw --quiet --sync-in --sync-only '*.js'
	aw --quiet --sync-in --sync-exclude db
	pending_is 'In sync.' '! data/ (ignored)' '! node_modules/ (ignored)'
	run -0 aw --sync-in --sync-only 'dat?'
	contains "$output" 'discarded ignored files (data/)'
	holds_inside data/old host
	aw --quiet --undo
	aw --quiet --sync-in
	in_sync
	aw --quiet --undo
	same "$(inside 'cat node_modules/x/i.js data/*')" $'node_modules/x/i.js\ndata/db\ndata/old'
	same "$(aw --check-diff data)" $'A data/db\nM data/old'
}

@test "--remove and --prune need --force for ignored files, unless all can be rebuilt" {
	ignore node_modules/ '*.pyc' '*.db' .env
	put .env
	make_inside node_modules/x/i.js cache/m.pyc dev.db
	run -1 aw --remove
	contains "$output" 'has git-ignored files (dev.db)'
	run -1 aw --prune --all
	holds_inside dev.db dev.db
	inside 'rm dev.db .env'
	aw --remove
}

@test "--remove looks into build products for repositories, and into out/ and its like for any unknown file" {
	ignore node_modules/ out/ build/
	git clone -q . node_modules/hosts && git clone -q . build/dep
	local script
	for script in 'mkdir out; echo 1 >out/results.csv' 'git worktree add -q --detach node_modules/x/side' \
		'git init -q node_modules/x/dep' 'echo edit >>node_modules/hosts/a' \
		'git -C build/dep commit -q --allow-empty -m own'; do
		inside "$script"
		run -1 aw --remove
		contains "$output" 'has git-ignored files'
		aw --quiet --remove --force
	done
	make_inside build/x/a.o node_modules/x/i.js
	aw --remove
}

@test "--list counts ignored files in the size, as they come and go" {
	ignore big/
	size() { aw --list --json | jq '.sandboxes[0].bytes / 1000000 | floor'; }
	inside 'mkdir -p big/deep; head -c 2000000 /dev/urandom >big/deep/1'
	same "$(size) $(size)" '2 2'
	inside 'head -c 2000000 /dev/urandom >big/deep/2'
	same "$(size)" 4
	aw --quiet --sync-in
	same "$(size)" 4
}

@test "a review, a start and an exit do not enter an ignored directory" {
	needs strace
	not_sanitized
	ignore node_modules/ target/ build/
	put target/debug/a && put build/sub/a
	make_inside node_modules/x/inner target/debug/a target/new/inner build/sub/a
	local action
	for action in --check-diff '--quiet -- true'; do
		# shellcheck disable=SC2086
		strace -o "$HOME/calls" -e trace=%file "$AGENTWRAP" --backend="$ENGINE" $action
		contains "$(cat "$HOME/calls")" node_modules
		same "$(grep -c -e '"inner"' -e '"x"' -e '"sub/.git"' -e '"a"' "$HOME/calls")" 0
	done
}

@test "hiding still works inside an ignored directory" {
	ignore secrets/
	put secrets/deep/key && put secrets/deep/other
	same "$(aw --quiet --hide key -- sh -c 'touch secrets/deep/new; ls secrets/deep')" $'new\nother'
	aw --quiet --sync-out --sync-ignored
	same "$(ls secrets/deep)" $'key\nnew\nother'
}

@test "--hide is refused for a file that the sandbox has a copy of in an ignored directory" {
	ignore secrets/
	put secrets/key
	inside 'echo more >>secrets/key'
	run ! aw --hide key -- cat secrets/key
	contains "$output" '--hide takes in secrets/key'
	aw --quiet --sync-in secrets/key
	inside true
	run ! aw --hide key -- cat secrets/key
	contains "$output" 'No such file'
}

random_pattern() {
	local globs=(a b c A '*' '**' '?' '[ab]' '[!a]' 'a*' '*b' '\a' 'a.b' '*.b') starts=('' '' '' / ! '!/' '#') ends=('' '' / ' ')
	local text=${globs[RANDOM % ${#globs[@]}]}
	while ((RANDOM % 3 == 0)); do text+=/${globs[RANDOM % ${#globs[@]}]}; done
	echo "${starts[RANDOM % ${#starts[@]}]}$text${ends[RANDOM % ${#ends[@]}]}"
}

@test "over random patterns, a review shows just the files that git shows" {
	git rm -q a b && git commit -qm empty
	make_inside '{,a/,b/,a/a/,a/b/,b/a/,a/b/a/}{c,a.b,ab,A}'
	mkdir -p a/b b
	local seed file i
	for seed in $(seq "${IGNORE_SEEDS:-40}"); do
		RANDOM=$seed
		git config core.ignorecase "$((RANDOM % 4 == 0))"
		for file in .gitignore a/.gitignore a/b/.gitignore .git/info/exclude; do
			for ((i = RANDOM % 4; i > 0; i--)); do random_pattern; done >"$file"
		done
		same "$seed $(aw --check-diff --json | jq -r '.projects[0].changes[] | select(.type == "file" and (.ignored | not)).path' | LC_ALL=C sort)" \
			"$seed $(inside 'git ls-files -o --exclude-standard' | grep -v gitignore)"
	done
}

@test "a sandbox is kept while a file that a sync deleted has its only copy among build products" {
	ignore node_modules/ target/
	put notes.txt && put drafts/one
	make_inside node_modules/x/i.js target/x
	inside 'mv notes.txt node_modules/x; mv drafts target'
	aw --sync-out
	run -1 aw --remove
	contains "$output" 'git-ignored files (node_modules/ and 1 more)'
	inside 'rm -r node_modules/x/notes.txt target/drafts'
	aw --remove
}

@test "a review says which ignored files are deleted, and a sync which ones it leaves" {
	ignore .env node_modules/
	put src/.env && host_commit src/m.c m
	inside 'git mv src lib; mkdir node_modules; touch node_modules/x'
	contains "$(aw --check-diff)" $'! lib/.env (ignored)\n! node_modules/ (ignored)\n! src/.env (ignored, deleted)'
	run -0 aw --sync-out
	contains "$output" 'what git ignores stay in the sandbox: lib/.env and 1 more;'
	aw --sync-in lib/.env src
	run -0 aw --sync-out
	lacks "$output" ignores
}
