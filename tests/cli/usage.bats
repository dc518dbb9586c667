#!/usr/bin/env bats
# The command line: its mistakes, and which project is meant.
load common
load running

project_taken() { aw --dry-run "$@" | sed -n 's/^  project  \(.*\)  (project)$/\1/p'; }

@test "--help fits one screen, and --help=all lists the rest" {
	[ "$(aw --help | wc -l)" -le 24 ]
	[ "$(aw --help=all | wc -L)" -le 80 ]
	lacks "$(aw --help)" --mount-to-ro
	contains "$(aw --help=all)" --mount-to-ro
	[[ $(aw --version) =~ ^agentwrap\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
	[ ! -e "$STATE" ]
}

@test "a mistyped flag gets the nearest one suggested, and none is abbreviated" {
	refused 2 'did you mean --check-diff?' aw --chek-diff
	refused 2 'did you mean --sync-out?' aw --sync_out
	refused 2 'did you mean --allow-net?' aw --allow-ne
	refused 2 'did you mean --dry-run?' aw -dry-run
	refused 2 'go after --' aw --xyzzy
}

@test "an action or a command in a project's place gets the right spelling" {
	refused 2 'agentwrap --doctor' aw doctor
	refused 2 'agentwrap -- claude' aw claude
	refused 2 "agentwrap . -- git commit 'a b'" aw . git commit 'a b'
	mkdir doctor
	same "$(project_taken doctor)" "$PROJECT/doctor"
}

@test "what other tools call an action gets its flag suggested, and after -- is still a command" {
	for pair in {diff,status,review}:check-diff {apply,merge,accept,sync}:sync-out {discard,reject,reset}:sync-in \
		ls:list rm:remove {stop,kill}:abort attach:enter; do
		refused 2 "did you mean: agentwrap --${pair#*:}" aw "${pair%:*}"
		refused 2 "did you mean --${pair#*:}?" aw "--${pair%:*}"
	done
	refused 2 'did you mean --commits?' aw --check-diff --commit
	refused 2 'did you mean --difftool?' aw --diff --check-diff
	refused 2 'did you mean --reviewed?' aw --sync-out --review x
	refused 2 'did you mean --mergetool?' aw --sync-out --merge
	refused 2 'did you mean: agentwrap --sync-in' aw sync in
	refused 2 'agentwrap -- diff a b' aw diff a b
	[ ! -e "$STATE" ]
	echo 1 >a
	echo 2 >b
	run -1 quietly -- diff a b
	contains "$output" '< 1'
}

@test "an action takes one --name, besides that of the config" {
	refused 2 'name the second with --against' aw --check-diff --name a --name b
	refused 2 '--sync-in takes one --name' aw --name a --sync-in --name=b
	refused 2 'takes one --against' aw --check-diff --against a --against b
	config '[run]' 'name = a'
	quietly --name a --name b -- touch file
	same "$(aw --check-diff --name b)" 'A file'
}

@test "usage errors return 2, and do nothing" {
	refused 2 'one action at a time' aw --sync-out --sync-in
	refused 2 'needs a value' aw --backend=
	refused 2 'needs a value' aw --allow-net=
	refused 2 'needs a value' aw --mount-ro -- true
	refused 2 'needs a value' aw --mount-ro --quiet
	refused 2 'needs a value' aw --setenv A
	refused 2 'takes no value' aw --quiet=yes
	refused 2 'use one of' aw --color=sometimes
	refused 2 "not a variable's name" aw --setenv A=1 true
	refused 2 'runs no command' aw --check-diff -- true
	refused 2 'does not go with --sync-in' aw --sync-in --patch
	refused 2 'use --check-diff --patch' aw --patch
	refused 2 'path is empty' aw ''
	[ ! -e "$STATE" ]
}

@test "options may stand anywhere before --" {
	same "$(aw --setenv A 1 "$PROJECT" --quiet --setenv=B 2 -- printenv A B 2>&1)" $'1\n2'
}

@test "what cannot be a project is refused" {
	mkdir sub
	touch file
	refused 125 'cannot find the project ../missing' aw ../missing -- true
	refused 125 'cannot find the project no-such-name' aw no-such-name
	refused 125 'is not a directory' aw file
	refused 125 'is your home' aw ~ -- true
	refused 125 'holds your home' aw ~/.. -- true
	refused 125 'holds your home' aw / -- true
	refused 125 'holds the other' aw . sub -- true
	refused 125 'holds the other' aw sub . -- true
	[ ! -e "$STATE" ]
	inside true
	refused 125 'state directory' aw "$(sandbox_dir)/upper" -- true
	cd
	refused 125 'is your home' aw -- true
}

@test "a name in a message is escaped" {
	refused 125 'a\033[2J\nb' aw $'./a\e[2J\nb'
}

@test "with no PROJECT: the nearest sandbox or work tree, else the directory" {
	mkdir -p repo/sub/deep
	cd repo/sub/deep
	same "$(project_taken)" "$PWD"
	mkdir ../.git
	git init -q ~
	same "$(project_taken)" "$PWD"
	git init -q "$PROJECT/repo"
	same "$(project_taken)" "$PROJECT/repo"
	inside true
	same "$(project_taken)" "$PROJECT/repo"
	quietly .. -- true
	same "$(project_taken)" "$PROJECT/repo/sub"
}

@test "outside any project, a review takes the latest run's and says so" {
	mkdir ~/lib
	quietly ~/lib -- touch earlier
	inside 'touch latest'
	cd /
	same "$(aw --check-diff 2>~/err)" 'A latest'
	contains "$(cat ~/err)" "of the latest run: $PROJECT"
}

@test "outside any project, --sync-out takes only what was reviewed and has not run since" {
	inside 'touch one'
	cd /
	refused 2 "$PROJECT" aw --sync-out
	aw --check-diff
	refused 2 "$PROJECT" aw --sync-in
	inside 'touch two'
	refused 2 "$PROJECT" aw --sync-out
	same "$(ls "$PROJECT")" ''
	aw --check-diff
	aw --snapshot=both "$PROJECT"
	aw --restore both "$PROJECT"
	refused 2 "$PROJECT" aw --sync-out
	aw --check-diff
	contains "$(aw --sync-out 2>&1)" "last reviewed: $PROJECT"
	same "$(ls "$PROJECT")" $'one\ntwo'
}

@test "a word that would silently mean something else is refused" {
	mkdir none ~/data
	refused 2 'write --allow-net=none' aw --allow-net none -- true
	refused 2 'write --import=branch' aw --import branch
	refused 2 "'ro' would be the DEST" aw --mount-rw ~/data:ro -- true
	contains "$(aw --dry-run --allow-net ./none)" "project  $PROJECT/none"

	inside 'touch file'
	refused 2 'write /file for' aw --sync-in --sync-exclude "$PROJECT/file"
	pending_is 'A file'
}

@test "an action on a part of a project names the whole, and a moved project is named as such" {
	mkdir sub
	inside 'touch sub/new'
	refused 2 "has no sandbox, but lies in the project $PROJECT; name that" aw --remove sub
	cd && mv app moved
	refused 125 'move it back' aw --check-diff app
	mv moved app
	pending_is 'A sub/new'
}

@test "the nearest work tree wins over a sandbox above it, whose pending changes are named" {
	git init -q repo && mkdir repo/sub plain
	inside 'touch repo/early'
	cd repo/sub
	refused 2 "lies in the project $PROJECT" aw --check-diff
	run -0 aw -- sh -c 'test ! -e ../../plain'
	contains "$output" "the sandbox of $PROJECT has pending changes"
	contains "$(aw --quiet --check-diff 2>&1)" "the sandbox of $PROJECT has pending changes"
	cd ../../plain
	aw --sync-out
	cd ../repo
	same "$(aw --check-diff 2>&1)" 'In sync.'
}
