#!/usr/bin/env bats
# Projects that the host moves, deletes or replaces, between runs and during one.
# shellcheck disable=SC2016
load common
load running

review() { aw --quiet --check-diff "$@" | sed -E 's/^  [0-9a-f]{7} /  /' | xargs; }
paths() { aw --list --json | jq -r '.sandboxes[] | "\(.path) \(.sandbox) \(.state)"' | sed "s|^$HOME/||" | xargs; }
repository() { git init -q "$1" && echo old | tee "$1"/{file,other} >/dev/null && git -C "$1" add . && git -C "$1" commit -qm first; }

# Starts a run whose own lines go to ~/said.
start_telling() { start_watched --no-log 2>~/said; }
said() { grep -q "$1" ~/said; }

@test "a renamed project finds its sandboxes of every name, with their snapshots, undo and staged changes" {
	repository .
	inside 'echo one >applied; git add .; git commit -qm applied'
	aw --sync-out
	quietly --name b -- sh -c 'echo new >file; git add file'
	aw --name b --snapshot=staged
	echo mine >other && git add other
	before=$(review --name b)
	mv ~/app ~/moved && mkdir ~/moved/sub && cd ~/moved/sub
	run -0 aw --undo
	contains "$output" '/app has been moved, and its sandbox is now that of ~/moved'
	same "$(git log --format=%s)" first
	same "$(paths)" 'moved b idle moved default idle'
	aw --name b --restore staged
	same "$(review --name b)" "$before"
	aw --name b --sync-out
	same "$(git diff --cached --name-only | xargs)" 'file other'
}

@test "a project that is no repository is found from a directory in it, and --prune never takes its work" {
	mkdir sub
	inside 'touch new'
	mkdir -p ~/far/away/there && mv ~/app ~/far/away/there
	run -1 aw --prune
	cd ~/far/away/there/app/sub
	same "$(review)" 'A new'
	mv ~/far ~/renamed
	aw --prune --force
	same "$(paths)" 'renamed/away/there/app default idle'
}

@test "a renamed parent takes along the commits of a linked work tree, and what several projects share" {
	repository ~/src/main
	git -C ~/src/main worktree add -q ../linked
	mkdir ~/src/lib
	quietly ~/src/{linked,lib} -- sh -c 'cd ~/src/linked; echo new >file; git commit -qam inside'
	mv ~/src ~/code && cd ~/code/linked
	run -0 aw --check-diff
	contains "$output" 'git worktree repair'
	git -C ~/code/main worktree repair ~/code/linked
	aw --sync-out
	same "$(git log --format=%s | xargs) $(git status --short)" 'inside first '
	quietly ~/code/{linked,lib} -- true
	same "$(find "$STATE"/session_* -name '*.log' | wc -l) $(find "$STATE" -name 'session_*' -type d | wc -l)" '2 1'
}

@test "a new directory at the old path does not get the changes, whichever is looked at first" {
	for first in app moved; do
		quietly ~/app -- touch new
		mv ~/app ~/moved && mkdir ~/app
		aw --check-diff ~/$first
		same "$(review ~/app)" 'In sync.'
		same "$(review ~/moved)" 'A new'
		aw --remove --force ~/moved && rmdir ~/moved
	done
}

@test "two projects that trade places keep their own sandboxes, and none is lost under a move" {
	mkdir ~/{lib,gone}
	for name in app lib gone; do quietly ~/$name -- touch of-$name; done
	mv ~/app ~/tmp && mv ~/lib ~/app && mv ~/tmp ~/lib
	same "$(review ~/app) $(review ~/lib)" 'A of-lib A of-app'
	mv -T ~/app ~/gone
	same "$(review ~/gone)" 'A of-lib'
	mkdir ~/gone.~1~
	same "$(review ~/gone.~1~)" 'A of-gone'
}

@test "wherever a move is killed, the next action finishes it" {
	inside 'touch new'
	mv ~/app ~/at0
	for call in $(seq 200); do
		mv ~/at$((call - 1)) ~/at"$call"
		run "$TOOLS/interrupt" kill "$call" "$AGENTWRAP" --check-diff ~/at"$call"
		same "$(review ~/at"$call")" 'A new'
		same "$(paths | cut -d ' ' -f 1,2,4)" "at$call default"
		[ "$status" = 137 ] || break
	done
	[ "$call" -gt 5 ]
}

@test "a copy, or a sandbox without an inode, is named and never called in sync" {
	mkdir ~/older
	sleep 1.1
	for how in copy rename; do
		mkdir -p ~/app
		quietly ~/app -- touch new
		if [ $how = copy ]; then
			cp -a ~/app ~/$how && rmdir ~/app
		else
			rm "$(sandbox_dir)/inode" && mv ~/app ~/$how
		fi
		cd ~/$how
		for action in --check-diff --sync-out --quiet '--check-diff --patch' --check-diff; do
			# shellcheck disable=SC2086
			run -0 aw . $action </dev/null
			contains "$output" "/app is gone, and its sandbox $(sandbox_dir) has pending changes"
			lacks "${output,,}" 'in sync'
		done
		same "$(aw --check-diff ~/older 2>&1)" 'In sync.'
	done
}

@test "a project that is deleted and cloned anew during a run is told of, and its changes are judged by the clone" {
	repository ~/origin
	cd && git clone -q origin app
	start_telling
	during 'echo new >file; rm other; echo new >added'
	eventually grep -qsa other "$(sandbox_dir)/base-log"
	rm -rf ~/app
	eventually said 'app has been deleted or replaced'
	mkdir ~/app
	finish_run
	said 'its changes are kept, so review them'
	git clone -q ~/origin ~/app && cd ~/app
	same "$(review)" 'A added M file D other'
	aw --sync-out
	same "$(git status --short | xargs)" 'M file D other ?? added'
}

@test "a run goes on with a project that is moved, and can be stopped from its new place" {
	repository .
	start_telling
	during 'echo new >file'
	mv ~/app ~/moved && git clone -q ~/moved ~/app && cd ~/moved
	eventually said "has been moved to $HOME/moved"
	during 'echo new >>other'
	refused 125 'while its sandbox is in use' aw -- true
	aw --abort
	finish_run || true
	same "$(review)" 'M file M other'
	same "$(review ~/app)" 'In sync.'
}

@test "--prune --dry-run moves nothing, and does not count a moved project's sandbox as left over" {
	inside true
	cd ~ && mv app shop
	before=$(ls "$STATE")
	run -0 aw --prune --dry-run
	contains "$output" 'would clear 0 items'
	same "$(ls "$STATE")" "$before"
}

@test "an overlay mount follows its source" {
	mkdir -p ~/src/{app,data,fixed}
	cd ~/src/app
	on() { quietly --mount-overlay ../data --mount-overlay ../fixed:/mnt -- sh -ec "$1"; }
	on 'echo 1 >../data/one; echo 2 >/mnt/two'
	mv ~/src ~/code && cd ~/code/app
	same "$(on 'cat ../data/one /mnt/two' | xargs)" '1 2'
}

@test "a deleted project's sandbox is named in a clone of it, and in no unrelated project" {
	repository .
	inside 'echo new >file'
	cd ~ && git clone -q app clone && rm -rf app
	mkdir empty && repository fresh && git clone -q fresh other && echo unlike >other/file
	for name in empty fresh other; do
		same "$(aw --check-diff --exit-code ~/$name 2>&1)" 'In sync.'
	done
	contains "$(aw --check-diff ~/clone 2>&1)" '/app is gone'
	same "$(paths)" 'app default orphaned'
}
