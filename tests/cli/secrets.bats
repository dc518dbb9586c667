#!/usr/bin/env bats
# The secrets in a project's ignored .env files and in its git configs stay outside.
# shellcheck disable=SC2016,SC2154
load common
load git

HIDDEN=withheld-by-agentwrap
REAL=$'PORT=1\nAPI_KEY=s3cret\nMODE=dev'
URL=https://me:s3cret@example.org/app.git

setup() {
	common_setup
	make_repository "$PROJECT"
	printf '.env*\n!.env.example\n' >.gitignore && git add .gitignore && git commit -qm ignore
	echo "$REAL" >.env
}

put() { mkdir -p "$(dirname "$1")" && printf '%s\n' "${@:2}" >"$1"; }
save() { printf '%s\n' "${@:2}" >../draft && mv ../draft "$1"; }
# The files in which a search from inside finds the secret.
leaks() { aw --quiet "$@" -- sh -c 'grep -rl s3cret "$HOME" | sed "s,^$HOME/,," | sort | xargs'; }
shows() { [ "$(during "cat $1 2>/dev/null")" = "$(printf '%s\n' "${@:2}")" ]; }
# The store for --undo has the host's own files, and the records of a run have the test's words.
layer_lacks_secret() { same "$(grep -rls s3cret "$(sandbox_dir)" --exclude-dir={undo,logs} --exclude=command)" ''; }

add_tokens() {
	git remote add origin "$URL"
	git config http.https://example.org/.extraHeader 'AUTHORIZATION: basic s3cret'
	git config "url.https://x:s3cret@example.com/.insteadOf" ex:
}

@test "ignored .env files in the top three levels lack their secrets, in every mode but write" {
	put x/.env.local TOKEN=s3cret && put x/y/.env TOKEN=s3cret && put x/y/c/.env TOKEN=s3cret
	put .env.example TOKEN=s3cret && put .env.test TOKEN=s3cret && git add -f .env.test
	chmod 600 .env
	local mode others='app/.env.example app/.env.test'
	same "$(leaks --mode=write)" "app/.env $others app/x/.env.local app/x/y/.env app/x/y/c/.env"
	for mode in review read discard; do
		same "$(leaks --mode=$mode)" "$others app/x/y/c/.env"
	done
	run -0 aw -- sh -c 'cat .env; stat -c %a .env'
	contains "$output" '.env, x/'
	contains "$output" $'PORT=1\nAPI_KEY='$HIDDEN$'\nMODE=dev\n600'
	in_sync
	aw --remove
}

@test "in a linked work tree inside the project, the levels count from its top" {
	local tree=.claude/worktrees/fix
	echo .claude >>.git/info/exclude
	git worktree add -q $tree
	git clone -q . lib && git -C lib worktree add -q x/y/z
	for dir in $tree $tree/x/y $tree/x/y/z lib/x/y/z; do put "$dir/.env" TOKEN=s3cret; done
	put $tree/x/.env.example TOKEN=sample
	same "$(leaks)" app/$tree/x/y/z/.env
	same "$(inside "cat $tree/x/.env.example; echo NEW=1 >>$tree/.env")" TOKEN=sample
	aw --sync-out $tree/.env
	same "$(cat $tree/.env)" $'TOKEN=s3cret\nNEW=1'

	start_watched
	git worktree add -q $tree-2 && put $tree-2/.env TOKEN=s3cret
	eventually shows $tree-2/.env TOKEN=$HIDDEN
	finish_run

	inside "cd $tree; git add -f .env; git commit -qm env"
	run -1 aw --sync-out --sync-risky
	contains "$output" 'would replace a file whose secrets are withheld'
}

@test "--keep-env takes any spelling of a file's path, and passes no other file" {
	put sub/.env API_KEY=s3cret && put ~/.npmrc _auth=s3cret && ln -s app ~/alias
	cd sub
	for path in .env ./.env sub/.env ../sub//.env "$PWD/.env" \~/alias/sub/.env; do
		same "$path $(leaks --keep-env "$path")" "$path app/sub/.env"
	done
	same "$(leaks --keep-env ../.env)" app/.env
	same "$(leaks --keep-env .env --unsetenv '*.env')" ''
	same "$(aw --quiet --keep-env ../../.npmrc -- cat ~/.npmrc)" _auth=s3cret
	ln -s ~/.npmrc planted.env
	same "$(aw --quiet --keep-env planted.env -- cat ~/.npmrc)" ''
}

@test "--keep-env passes a name in a .env file, or a whole file" {
	put .env API_KEY=s3cret TOKEN=other
	same "$(aw --quiet --keep-env 'API_*' -- cat .env)" $'API_KEY=s3cret\nTOKEN='$HIDDEN
	same "$(aw --quiet --keep-env .env -- cat .env)" "$(cat .env)"
	aw --keep-env '*' -- sed -i s/other/new/ .env
	aw --sync-out .env
	same "$(cat .env)" $'API_KEY=s3cret\nTOKEN=new'
}

@test "a file that was edited inside has a secret only in the runs that are passed it" {
	add_tokens
	inside 'echo NEW_TOKEN=mine >>.env; git config user.name Inside'
	same "$(aw --quiet --keep-env API_KEY -- cat .env)" "$REAL"$'\nNEW_TOKEN=mine'
	same "$(leaks)" ''
	same "$(aw --quiet --keep-env '*' -- sh -c 'grep -c s3cret .env .git/config' | xargs)" '.env:1 .git/config:3'
	same "$(leaks)" ''
	layer_lacks_secret
	aw --sync-out --sync-ignored
	same "$(cat .env; git config user.name; grep -c s3cret .git/config)" "$REAL"$'\nNEW_TOKEN=mine\nInside\n3'

	aw --keep-env '*' -- sh -c 'echo MORE=1 >>.env; git config user.name Again'
	lacks "$(aw --check-diff --patch --sync-ignored)" s3cret
	same "$(leaks)" ''
	aw --sync-out --sync-ignored
	same "$(grep -c -e s3cret -e MORE .env; git config user.name; git remote get-url origin)" $'2\nAgain\n'"$URL"
}

@test "the backup and the swap file of an ignored .env file lack its secrets, ignored or not" {
	echo .env >.gitignore
	cp .env .env~ && cp .env .env.bak && printf 'b0VIM\0s3cret' >.env.swp
	same "$(leaks --keep-env '*')" 'app/.env app/.env.bak app/.env.swp app/.env~'
	same "$(leaks)" ''
	in_sync
}

@test "a large project's listings are remembered, and a new .env file is found all the same" {
	mkdir -p many/{1..150}
	sleep 2.1
	same "$(leaks)" ''
	[ -s "$(sandbox_dir)/listings" ]
	put many/7/.env.new TOKEN=s3cret
	run -0 aw -- cat .env many/7/.env.new
	contains "$output" many/7/.env.new
	contains "$output" $'MODE=dev\nTOKEN='$HIDDEN
}

@test "a sandbox that is made from a snapshot lacks the secrets too" {
	add_tokens
	inside 'echo NEW=1 >>.env'
	aw --snapshot=start
	same "$(aw --quiet --from start --name fork -- sh -c '! grep -r s3cret . && tail -n 1 .env')" NEW=1
}

@test "no link, rename, copy or edit of the ignore rules inside brings the real bytes" {
	put web/.env TOKEN=s3cret && put shared/.envs TOKEN=s3cret && ln -s ../shared/.envs web/.env.local
	inside 'ln .env hard; cp .env copy; mv web moved; mv .env gone; : >.gitignore; ! grep -r s3cret .'
	same "$(leaks)" ''
	layer_lacks_secret
}

@test "lines added inside are merged, also beside the host's, and an undo takes them back" {
	inside 'sort -o .env .env; echo NEW=1 >>.env; sed -i s/dev/test/ .env'
	pending_is 'In sync.' '! .env (ignored)'
	echo OTHER_TOKEN=s3cret >>.env
	run -0 aw --check-diff --patch .env
	contains "$output" +NEW=1
	lacks "$output" s3cret
	aw --sync-out .env
	same "$(cat .env)" $'PORT=1\nNEW=1\nAPI_KEY=s3cret\nMODE=test\nOTHER_TOKEN=s3cret'
	in_sync
	aw --undo
	same "$(cat .env)" "$REAL"$'\nOTHER_TOKEN=s3cret'
	layer_lacks_secret
	contains "$(inside 'cat .env')" NEW=1
}

@test "a patch shows all that the sandbox wrote, and none of the host's secrets" {
	add_tokens
	inside 'echo "NODE_OPTIONS=-r ./x ghp_0123456789" >>.env; git config core.pager "x ghp_0123456789"; echo A=1 >.env.new'
	put .env.new TOKEN=s3cret
	run -0 aw --check-diff --patch --sync-ignored
	lacks "$output" s3cret
	contains "$output" '+NODE_OPTIONS=-r ./x ghp_0123456789'
	contains "$output" 'pager = "x ghp_0123456789"'
	contains "$output" "-TOKEN=$HIDDEN"

	aw --name other -- true
	for names in 'default other' 'other default'; do
		run -0 aw --check-diff --patch --sync-ignored --name "${names% *}" --against "${names#* }"
		contains "$output" NODE_OPTIONS
		lacks "$output" s3cret
	done
}

@test "a placeholder never reaches the host, and the edits around it do" {
	inside '. ./.env; printf "COPY=$API_KEY\nNEW=1\n" >>.env; cp .env .env.local'
	aw --sync-out --force --sync-ignored || true
	same "$(cat .env)" "$REAL"$'\nNEW=1'
	same "$(cat .env.local)" $'PORT=1\nMODE=dev\nNEW=1'
	run -1 aw --sync-out --force .env
	contains "$output" 'make that edit on the host'
	contains "$(inside 'cat .env')" "COPY=$HIDDEN"
	aw --sync-in --force --sync-ignored .env
	layer_lacks_secret
}

@test "--force loses no real value to a file that was rewritten, replaced or deleted inside" {
	local edit
	for edit in 'echo API_KEY=mine >.env' ': >.env' 'rm .env' 'rm .env; ln -s a .env' 'rm .env; mkdir .env' \
		'rm -r web; mv .env moved' 'mv web other; echo NEW=1 >.env'; do
		echo "$REAL" >.env && put web/.env TOKEN=s3cret
		inside "$edit"
		layer_lacks_secret
		lacks "$(aw --check-diff --patch --sync-ignored)" s3cret
		for _ in 1 2; do aw --sync-out --force --sync-risky --sync-ignored || true; done
		same "$(grep -h s3cret .env web/.env | xargs)" 'API_KEY=s3cret TOKEN=s3cret'
		aw --remove --force
	done
}

@test "no commit or index entry takes the place of a file whose secrets are withheld" {
	put web/.env TOKEN=s3cret
	local work before && before=$(git for-each-ref; git ls-files)
	for work in 'git add -f .env' 'echo NEW=1 >>.env; git add -f .env' 'git add -f .env; git commit -qm env' \
		'git checkout -qb side; git add -f web; git commit -qm env; git checkout -q main' \
		'git checkout -qb side; rm -r web; touch web; git add web; git commit -qm web; git checkout -q main' \
		'rm .env; mkdir .env; touch .env/a; git add -f .env; git commit -qm env'; do
		inside "$work"
		[[ $work != *commit* ]] || contains "$(aw --check-diff)" 'would replace a file whose secrets are withheld'
		aw --sync-out || true
		aw --import || true
		aw --sync-out --sync-risky --sync-ignored || true
		same "$(git for-each-ref; git ls-files)" "$before"
		aw --remove --force
	done
	inside 'git add -f .env; echo c >c; git add c; git commit -qm c'
	run -1 aw --sync-out
	contains "$output" 'main stays pending: a commit adds .env'
	same "$(leaks)" ''
	inside 'git rm -q --cached .env; git commit -q --amend -m amended'
	aw --sync-out
	same "$(subjects -1; git status --short)" amended

	put .env.defaults PORT=1
	inside 'echo TOKEN=sample >.env.example; git add -f .env.defaults .env.example; git commit -qm defaults'
	aw --sync-out
	same "$(subjects -1)" defaults
}

@test "a file stays withheld in every sandbox after a sync has changed what git ignores" {
	put web/.env TOKEN=s3cret && put api/.env TOKEN=s3cret
	inside 'echo "!.env" >web/.gitignore; git init -q api'
	aw --sync-out --sync-risky
	same "$(leaks --name other)" ''
	inside ': >.gitignore'
	aw --sync-out
	aw --remove
	same "$(leaks)" ''
	same "$(aw --quiet web -- cat .env)" TOKEN=$HIDDEN
	git add .env
	same "$(leaks)" app/.env
}

@test "a placeholder does not replace a file of another name" {
	cp .env prod.env && cp .env tracked && put token s3cret && put notes none
	printf 'prod.env\ntoken\n' >>.gitignore && git add tracked notes
	inside '. ./.env; cp .env prod.env; cp .env tracked; echo "$API_KEY" | tee token notes new'
	run -1 aw --sync-out --force --sync-ignored
	contains "$output" 'M prod.env (waiting: '
	same "$(cat prod.env tracked token notes new)" "$(printf '%s\n' "$REAL" "$REAL" s3cret $HIDDEN $HIDDEN)"
}

@test "a second assignment to a secret's name stays inside, and only a host's edit is called one" {
	inside 'printf "export API_KEY=your-key\nNEW=1\n" >>.env'
	run -1 aw --sync-out .env
	contains "$output" 'M .env (in part)'
	same "$(cat .env)" "$REAL"$'\nNEW=1'
	inside 'echo MORE=1 >>.env'
	echo HOST=1 >>.env
	contains "$(aw --check-diff .env)" "M .env (merged with the host's edit)"
}

@test "a sync that leaves settings out names them, and fails" {
	echo "DB=$URL" >>.env
	inside 'sed -i "s/app.git/other.git/; s/PORT=1/PORT=2/" .env; echo API_KEY=fake >>.env'
	run -1 aw --sync-out .env
	contains "$output" ".env does not get the sandbox's version of API_KEY, DB, which"
	same "$(cat .env)" "${REAL/=1/=2}"$'\n'"DB=$URL"
	aw --sync-in .env
	in_sync

	inside 'mkdir cfg; cp .env cfg/'
	run -1 aw --sync-out --sync-ignored
	contains "$output" "cfg/.env does not get the sandbox's version of API_KEY, DB, which"
	same "$(cat cfg/.env)" $'PORT=2\nMODE=dev'
}

@test "a secret that one run was passed is gone in the next, whatever the host has done to it" {
	local keep change
	for keep in API_KEY '*'; do
		for change in 'sed -i s/s3cret/rotated/ .env' 'sed -i /API_KEY/d .env' 'rm .env'; do
			echo "$REAL" >.env && git config remote.origin.url "$URL"
			aw --keep-env "$keep" -- sh -c 'echo MY_TOKEN=mine >>.env; git config user.name Inside'
			$change && git config remote.origin.url "${URL/s3cret/rotated}"
			same "$(inside 'grep -h -e s3cret -e rotated -e mine .env .git/config')" MY_TOKEN=mine
			aw --remove --force
		done
	done
}

@test "the project's git config loses the same settings as the user's" {
	local scope
	for scope in --global --local; do
		git config $scope http.proxy me:s3cret@proxy.example.org:8080
		git config $scope http.extraHeader 'X-Request: s3cret'
		git config $scope credential.helper '!f() { echo password=s3c; }; f'
		git config $scope deploy.sshPass s3cret
	done
	git config credential.https://example.org.helper '!f() { echo password=$GH_TOKEN; }; f'
	run -0 inside 'git config --list'
	lacks "$output" s3c
	contains "$output" 'password=$GH_TOKEN'
	in_sync
}

@test "a file that is too large or is not text is withheld whole, and no sync touches it" {
	seq -f 'TOKEN_%.0f=s3cret' 70000 >.env && iconv -t UTF-16 <<<"$REAL" >.env.local
	local before && before=$(cksum .env .env.local)
	same "$(inside 'cat .env .env.local; chmod 700 .env .env.local; echo NEW=1 >>.env.local')" "# $HIDDEN"$'\n'"# $HIDDEN"
	aw --sync-out --force --sync-risky --sync-ignored || true
	same "$(cksum .env .env.local)" "$before"
}

@test "a setting that both sides changed is a conflict, which --force settles without a loss" {
	inside 'sed -i s/PORT=1/PORT=2/ .env'
	save .env PORT=3 API_KEY=s3cret-new MODE=dev
	run -1 aw --sync-out .env
	aw --sync-out --force .env
	same "$(cat .env)" $'PORT=2\nAPI_KEY=s3cret-new\nMODE=dev'
}

@test "the host's saves show without their secrets, and the real bytes never do" {
	put .env PORT=1 && put web/.env.example PORT=1
	start_watched
	during '(while [ ! -e /tmp/stop ]; do cat .env .env.local web/.env; done >/tmp/seen 2>&1 &)'
	printf 'TOKEN=s3cret\n' >>.env
	eventually shows .env PORT=1 TOKEN=$HIDDEN
	save .env PORT=2 TOKEN=s3cret
	eventually shows .env PORT=2 TOKEN=$HIDDEN
	rm .env
	eventually shows .env
	for file in .env .env.local web/.env; do
		put $file TOKEN=s3cret
		eventually shows $file TOKEN=$HIDDEN
	done
	run -1 during 'touch /tmp/stop; grep s3cret /tmp/seen'
	put .env.example TOKEN=sample
	eventually shows .env.example TOKEN=sample

	save .env PORT=4 TOKEN=s3cret
	eventually during '[ "$(stat -c %s .env)" = 35 ]'
	sleep 0.1
	during 'echo NEW=1 >>.env'
	finish_run
	aw --sync-out .env
	same "$(cat .env)" $'PORT=4\nTOKEN=s3cret\nNEW=1'
	in_sync
}

@test "a .env file that the host makes anywhere is replaced, even in a directory that is in use" {
	mkdir busy && put old/.env TOKEN=s3cret
	start_watched
	during '(cd busy; sleep 60 >/dev/null 2>&1 &)'
	put busy/.env.dev TOKEN=s3cret && put new/sub/.env TOKEN=s3cret && mv old moved
	for file in busy/.env.dev new/sub/.env moved/.env; do
		eventually shows $file TOKEN=$HIDDEN
	done
	eventually during '[ ! -e old ]'
	finish_run
	in_sync
}

@test "on fuse a new .env file is never seen whole, whatever its name and place" {
	only_engine fuse
	start_run
	for name in {1..10}; do
		put "d$name/.env.$name" TOKEN=s3cret
		lacks "$(during "cat d$name/.env.$name 2>&1 || true")" s3cret
	done
	eventually shows d10/.env.10 TOKEN=$HIDDEN
	finish_run
}

@test "a snapshot and a kill keep the added lines, and the real values where they were" {
	start_run
	during 'echo NEW=1 >.env'
	aw --snapshot=live
	layer_lacks_secret
	kill -KILL "$RUN_PID"
	finish_run || true
	eventually aw --restore=live
	same "$(leaks)" ''
	aw --sync-out --force .env || true
	same "$(sort .env)" $'API_KEY=s3cret\nNEW=1'
}

@test "tokens in git's configs and logs are out of reach, and are no change" {
	add_tokens
	git init -q --bare ../lib.git && git push -q ../lib.git main
	git -c protocol.file.allow=always submodule -q add "$HOME/lib.git" vendor/lib
	git -C vendor/lib remote set-url origin "$URL"
	git config extensions.worktreeConfig true
	git worktree add -q ../side && git -C ../side config --worktree http.extraHeader 'Authorization: Bearer s3cret'
	git init -q nested && git -C nested remote add origin "$URL"
	GIT_REFLOG_ACTION="pull $URL" git commit -qm lib
	echo "branch 'main' of $URL" >.git/FETCH_HEAD
	same "$(leaks --keep-env '*' | wc -w)" 8
	same "$(leaks)" ''
	same "$(inside 'git remote get-url origin; git status --short')" $'https://example.org/app.git\n?? nested/'
	in_sync
	(cd ../side && same "$(leaks)" '')

	inside "$(commit a more)"
	same "$(leaks)" ''
	aw --sync-out
	same "$(subjects -2)" 'more lib'
	in_sync
}

@test "git's config is synced key by key, and never as the shortened copy" {
	add_tokens
	git worktree add -q ../side
	local dir count=0
	for dir in "$PROJECT" "$HOME/side"; do
		cd "$dir"
		count=$((count + 1))
		aw -- sh -ec "git config user.name Inside$count; git remote add r$count https://example.net/r.git
			git init -q --bare /tmp/r; git push -qu /tmp/r HEAD"
		git config core.abbrev 1$count
		lacks "$(aw --check-diff --patch)" s3cret
		aw --sync-out
		same "$(git config user.name; git config core.abbrev; git remote get-url r$count; git remote get-url origin)" \
			"Inside$count"$'\n'1$count$'\nhttps://example.net/r.git\n'"$URL"
		same "$(git config "branch.$(git branch --show-current).remote")" /tmp/r
		same "$(grep -c -e s3cret -e $HIDDEN "$PROJECT/.git/config")" 3
	done
}

@test "a change to a setting whose secret was withheld stays inside" {
	add_tokens
	inside 'git remote set-url origin https://example.net/r.git; git config user.name Inside'
	aw --sync-out --force --sync-risky || true
	same "$(git remote get-url origin; git config user.name)" "$URL"$'\nInside'
	run -1 aw --sync-out --force --sync-risky
	contains "$output" 'make that edit on the host'
}

@test "a token that the host adds to git's config during a run never shows" {
	start_watched
	git remote add origin "$URL"
	lacks "$(during 'cat .git/config')" s3cret
	eventually during 'git remote get-url origin'
	during 'git config user.name Inside; ! grep -r s3cret .git'
	finish_run
	aw --sync-out
	same "$(git remote get-url origin; git config user.name)" "$URL"$'\nInside'
}

@test "git's everyday commands inside neither show a secret nor cost one" {
	add_tokens
	GIT_REFLOG_ACTION="pull $URL" git commit -q --allow-empty -m pulled
	local work
	for work in 'git stash -qa; git stash pop -q' 'git gc -q' 'git clean -fdxq' 'git add -f .env; git commit -qm env'; do
		inside "$work"
		run -0 aw --check-diff --patch --commits
		lacks "$output" s3cret
		aw --sync-out || true
		same "$(cat .env; git remote get-url origin; grep -c s3cret .git/logs/HEAD)" "$REAL"$'\n'"$URL"$'\n1'
		aw --remove --force
	done
}

@test "the copies hold beside --hide and --dirty=ignore, and follow the host in the modes read and discard" {
	same "$(aw --quiet --dirty=ignore -- cat .env)" "${REAL/s3cret/$HIDDEN}"
	run -1 aw --hide .env --keep-env '*' -- cat .env
	lacks "$output" s3cret
	local mode
	for mode in read discard; do
		start_run --mode=$mode
		save .env MODE=$mode TOKEN=s3cret
		eventually shows .env MODE=$mode TOKEN=$HIDDEN
		finish_run
	done
}

@test "a run does not start if it cannot look for secrets" {
	needs strace
	not_sanitized
	add_tokens
	same "$(leaks)" ''
	run ! strace -o /dev/null -P .git/config -e trace=openat2 -e inject=openat2:error=EIO \
		"$AGENTWRAP" --backend="$ENGINE" -- cat .git/config
	contains "$output" 'cannot withhold the secrets of ~/app'
	lacks "$output" s3cret
}
