#!/usr/bin/env bats
# Work beside the project, and scratch space.
# shellcheck disable=SC2016,SC2088

load common
load running
load git
load image

# kept_is PATH...: the entries that a review names, as it spells them. OF holds the words that choose the sandbox.
kept_is() {
	# shellcheck disable=SC2086
	same "$(aw --check-diff ${OF-$PROJECT} | sed -n 's/^K \(.*\) (kept beside the project)$/\1/p')" \
		"$(printf '%s\n' "$@")"
}

teardown() {
	[ -z "${IN_TMP-}" ] || rm -rf "$IN_TMP"
	common_teardown
}

kill_run() {
	local pids
	pids=$(descendants "$RUN_PID")
	kill -KILL "$RUN_PID"
	# shellcheck disable=SC2086
	eventually ended "$RUN_PID" $pids
}

# is_held FILE PATH
is_held() {
	run -1 aw --sync-out "$2"
	contains "$output" "held: $1 ("
}

in_project() { aw --quiet "$1" -- bash -euc "$2"; }

@test "what is written in the home lasts, is named, and is left there by a sync" {
	run -0 aw -- bash -ec 'echo n >~/notes.txt; git clone -q . ~/clone; mkdir ~/empty; ln -s app ~/link'
	contains "$output" "~/notes.txt is kept in the sandbox; copy it out with: agentwrap --sync-out $PROJECT $HOME/notes.txt"
	same "$(grep -c ' is kept in the sandbox' <<<"$output")" 4
	lacks "$output" 'no changes'
	kept_is '~/clone/' '~/empty/' '~/link' '~/notes.txt'
	same "$(aw --check-diff --json | jq -c '.projects[0].kept[3]')" "{\"path\":\"$HOME/notes.txt\",\"type\":\"file\"}"
	aw --check-diff --exit-code

	inside 'echo c >c'
	contains "$(aw --check-diff --stat)" 'K ~/notes.txt'
	aw --check-diff --patch | tee "$BATS_TEST_TMPDIR/patch" | git apply --check
	grep -q '^#.*K ~/notes.txt' "$BATS_TEST_TMPDIR/patch"
	run -0 aw --sync-out
	contains "$output" '~/notes.txt is kept'
	[ ! -e ~/notes.txt ]
	same "$(inside 'cat ~/notes.txt ~/clone/b; stat -fc %T ~')" "n"$'\n'"b"$'\n'"$(stat -fc %T "$STATE")"
	same "$(aw --quiet --name other -- ls ~)" app
}

@test "an append through a link that leaves the project is kept, and the host's file is untouched" {
	echo host >~/shared.log
	ln -s ../shared.log log
	run -0 aw -- sh -c 'echo agent >>log'
	contains "$output" "~/shared.log is kept in the sandbox, apart from the host's"
	same "$(inside 'cat log')" agent
	run -1 aw --sync-out --force ~/shared.log
	same "$(cat ~/shared.log)" host
}

@test "so is one that leads among the home's settings, unless the sandbox made the link" {
	mkdir sub
	ln -s ~/.app.env .env
	ln -s ../../.config/app/rc sub/rc
	run -0 aw -- bash -ec 'mkdir -p ~/.config/app; ln -s ~/.profile own; echo agent | tee -a .env sub/rc own ~/.config/app/other'
	contains "$output" '~/.app.env is kept in the sandbox'
	same "$(inside 'cat .env sub/rc; test ! -e ~/.profile -a ! -e ~/.config/app/other')" $'agent\nagent'
	kept_is '~/.app.env' '~/.config/app/rc'
	inside 'rm ~/.app.env' && rm .env
	inside 'echo x >~/.app.env'
	kept_is '~/.config/app/rc'
}

@test "the home's settings start afresh, unless they hold a work tree" {
	inside 'echo x >>~/.bashrc; echo x >~/.profile; mkdir -p ~/.config/tool ~/.tool/cache ~/.trees/deep
		echo x >~/.config/tool/rc; touch ~/.tool/cache/.git; chmod 0 ~/.tool/cache ~/.tool
		git clone -q . ~/.trees/deep/one; echo x >~/.trees/index
		for dir in /tmp /var/tmp /dev/shm /run; do echo x >$dir/scratch; done'
	kept_is '~/.trees/deep/one/'
	same "$(find "$(sandbox_dir)/kept" -name .profile -o -name rc -o -name .tool)" ''
	inside '[ "$(tail -1 ~/.bashrc)" != x ]; sed -i 1d ~/.bashrc; test -f ~/.trees/deep/one/a -a ! -e ~/.trees/index
		for gone in ~/.profile ~/.config/tool ~/.tool {/tmp,/var/tmp,/dev/shm,/run}/scratch; do [ ! -e $gone ]; done
		rm -rf ~/.trees/deep/one'
	in_sync
}

@test "a work tree among the settings shelters nothing beside it, and a stray .git is none" {
	inside 'mkdir -p ~/.config/{git,stray}; echo x >~/.config/stray/.git; git worktree add -q ~/.config/deep/side
		printf "[alias]\nplanted = version\n" >~/.config/git/config; git planted; chmod 500 ~/.config/deep ~/.config
		git clone -q --bare . ~/.cache/lib.git; git -C ~/.cache/lib.git worktree add -q ../lib'
	kept_is '~/.cache/lib/' '~/.cache/lib.git/' '~/.config/deep/side/'
	run ! inside 'git planted'
	inside 'git -C ~/.config/deep/side status; git -C ~/.cache/lib status; test ! -e ~/.config/stray'
}

@test "nor is a .git file that leads nowhere, and it hides no work tree below it" {
	inside 'mkdir -p ~/.config/git; echo gitdir: x >~/.config/.git; git init -q ~/.config/real
		git init -q --separate-git-dir ~/store ~/.config/apart
		printf "[alias]\nplanted = version\n" >~/.config/git/config; git planted'
	kept_is '~/.config/apart/' '~/.config/real/' '~/store/'
	run ! inside 'git planted'
}

@test "a reset moves the work that is among the settings out of their way" {
	for aside in settings.kept settings.kept-2; do
		inside 'git init -q ~/.config/git; printf "[alias]\nplanted = version\n" >~/.config/git/config
			git worktree add -q --detach ~/.vim; cd ~/.vim; echo c >c; git add c'
		aw --dry-run --sync-in
		inside 'git planted'
		run -0 aw --sync-in
		contains "$output" "to $HOME/$aside/.vim"
		run ! inside 'git planted'
		same "$(inside "grep -q planted ~/$aside/.config/git/config; git worktree prune; git -C ~/$aside/.vim status -s")" 'A  c'
	done
	kept_is '~/settings.kept/' '~/settings.kept-2/'
}

@test "what is dropped although a link to the home leads to it is named" {
	lacks "$(aw -- sh -c 'echo x >~/.tool' 2>&1)" .tool
	ln -s ~ home
	run -0 aw -- sh -c 'echo x >home/.tool'
	contains "$output" "through a link in the project: $HOME/.tool"
}

@test "a very deep tree is no work among the settings, and elsewhere does not stop the mode discard" {
	deep='perl -e "mkdir q(d) and chdir q(d) for 1..300"'
	inside "mkdir ~/.cache; cd ~/.cache; $deep"
	in_sync
	inside "mkdir ~/work; cd ~/work; echo n >notes; $deep"
	run -0 aw --mode=discard -- cat ~/work/notes
	contains "$output" 'nested more than 256 deep'
}

@test "what lies beside a project in a dot-directory is kept" {
	mkdir -p ~/.local/src/tool
	in_project ~/.local/src/tool 'echo n >../notes'
	OF=~/.local/src/tool kept_is '~/.local/src/notes'
}

@test "elsewhere a write fails" {
	for dir in / /dev /var /usr /etc; do
		run ! inside "touch $dir/new"
		contains "$output" 'Read-only file system'
	done
}

@test "the directories above a project outside the home are kept, under /tmp too" {
	PROJECT=$BATS_TEST_TMPDIR/srv/x/app
	mkdir -p "$PROJECT"
	inside 'echo 1 >../one; echo 2 >../../two; echo 3 >~/three; echo 4 >/tmp/four'
	kept_is '~/three' "$BATS_TEST_TMPDIR/srv/two" "$BATS_TEST_TMPDIR/srv/x/one"
	same "$(inside 'cat ../one ../../two ~/three; test ! -e /tmp/four')" $'1\n2\n3'

	odd_host 'mount -t tmpfs srv /srv; mkdir -p /srv/x/app' '
		PROJECT=/srv/x/app
		inside "echo 1 >../one; ! touch /new 2>/dev/null"
		pending_is "K /srv/x/one (kept beside the project)"
		aw --sync-out /srv/x/one
		same "$(cat /srv/x/one)" 1
		PROJECT=/srv
		rm -r /srv/x
		inside "echo 2 >../two; ln -s /etc /mnt"
		same "$(inside "cat /two")" 2
		pending_is "K /mnt (kept beside the project)" "K /two (kept beside the project)"'
}

@test "beside a project right in /tmp, work trees are kept and the rest is dropped" {
	IN_TMP=$(mktemp -d /tmp/kept.XXXXXX)
	PROJECT=$IN_TMP
	make_repository "$PROJECT"
	inside 'git clone -q . ../copy; echo x >../copy/new; echo x >/tmp/junk; mkdir /tmp/tests; echo x >/tmp/tests/.git
		git worktree add -q ../app.worktrees/side; echo y >../app.worktrees/side/new; echo n >~/notes'
	same "$(aw --check-diff --json "$PROJECT" | jq -r '.projects[0].kept[].path' | sort)" \
		"$(printf '%s\n' ~/notes /tmp/{app.worktrees,copy} | sort)"
	same "$(inside 'cat ../copy/new ../app.worktrees/side/new; stat -c %a /tmp; test ! -e /tmp/junk -a ! -e /tmp/tests')" $'x\ny\n1777'

	PROJECT=$IN_TMP/app
	mkdir "$PROJECT"
	inside 'mkdir ../.plain; echo n >../.plain/notes'
	same "$(inside 'cat ../.plain/notes')" n
}

@test "the modes read, discard and none keep nothing, and the first two show what is kept" {
	inside 'mkdir ~/old; echo old >~/old/file'
	for mode in read discard none; do
		quietly --mode=$mode "$PROJECT" -- sh -c 'echo new >~/new'
	done
	same "$(quietly --mode=read -- sh -c 'cat ~/old/file; ! touch ~/old/more 2>/dev/null')" old
	same "$(quietly --mode=discard -- sh -c 'echo more >>~/old/file; cat ~/old/file')" $'old\nmore'
	quietly --mode=none "$PROJECT" -- test ! -e ~/old
	same "$(inside 'cat ~/old/file')" old
	kept_is '~/old/'

	run -0 aw --mode=write -- sh -c 'echo new >~/new'
	contains "$output" '~/new is kept'
}

@test "no mount point or generated file shows as work, or outlasts its mount" {
	put ~/go/bin/tool
	put ~/data/sets/one
	put ~/dotfiles/git/config '[user]'
	put ~/list.txt
	mkdir -p ~/.config/git
	ln -s ../../dotfiles/git/config ~/.config/git/config
	ln -s app ~/spelled
	aw --quiet --mount-ro ~/data/sets --mount-ro ~/list.txt ~/spelled -- test -f ~/data/sets/one -a -f ~/list.txt -a -L ~/spelled
	in_sync
	inside 'test ! -e ~/data -a ! -e ~/list.txt -a ! -L ~/spelled; mkdir ~/go/src'
	kept_is '~/go/src/'
	rm -r ~/go
	inside 'test -d ~/go/src -a ! -e ~/go/bin'
	kept_is '~/go/src/'
}

@test "work that a mount covers for a run is there again afterwards" {
	put ~/data/file host
	put ~/list host
	chmod 555 ~/data
	inside 'mkdir ~/data; echo mine >~/data/file; echo mine >~/list'
	same "$(quietly --mount-rw ~/data --mount-ro ~/list --mount-ro ~/list:~/data/file -- cat ~/data/file ~/list)" $'host\nhost'
	same "$(stat -c %a ~/data)" 555
	kept_is '~/data/' '~/list'
	same "$(inside 'cat ~/data/file ~/list')" $'mine\nmine'
}

@test "links, files and modes left in the way of a mount neither lead it astray nor stop the next run" {
	PROJECT=$HOME/src/deep/app
	put "$PROJECT/file" project
	put ~/go/bin/tool tool
	put ~/later/file later
	put ~/single single
	mkdir ~/outside
	inside 'mv ~/src ~/moved; ln -s ~/outside ~/src; mv ~/go ~/went; echo mine >~/go; ln -s /tmp ~/later
		mkdir ~/single; echo mine >~/single/file; rm ~/.bashrc; git init -q ~/.bashrc; rmdir ~/src.kept 2>/dev/null || :
		echo taken >~/src.kept'
	same "$(quietly --mount-ro ~/later --mount-ro ~/single "$PROJECT" -- bash -ec \
		'cat file ~/go/bin/tool ~/later/file ~/single ~/go.kept ~/single.kept/file ~/src.kept; pwd -P; test -f ~/.bashrc
		chmod 0 ~/go ~/src/deep ~/src ~')" "$(printf '%s\n' project tool later single mine mine taken "$PROJECT")"
	same "$(ls -A ~/outside)" ''
	same "$(inside 'cat file ~/go/bin/tool; stat -c %a ~')" $'project\ntool\n700'
	kept_is '~/.bashrc.kept/' '~/go.kept' '~/later.kept' '~/moved/' '~/single.kept/' '~/src.kept' '~/src.kept-2' '~/went/'
}

@test "a lost record of the mount points costs no work" {
	inside 'echo n >~/notes'
	: >"$(sandbox_dir)/kept/mount-points"
	same "$(inside 'cat ~/notes')" n
	kept_is '~/notes'
}

@test "kept work shows during a run, to --enter too, and outlasts a kill; the settings do not" {
	start_run
	during 'echo n >~/notes; echo x >~/.profile'
	kept_is '~/notes'
	quietly --enter -- sh -c 'echo e >>~/notes'
	kill_run
	same "$(inside 'cat ~/notes; test ! -e ~/.profile')" $'n\ne'
	kept_is '~/notes'
}

@test "kept work is copied out during a run, but not while it is being written or if it is held" {
	git init -q && git commit -q --allow-empty -m first
	start_run
	during 'git worktree add -q ../side && (cd ../side && echo 1 >a && git add a && git commit -qm side && echo 2 >loose)'
	during 'mkdir -p ~/out ~/risky; echo first >~/risky/.envrc; echo c >c; mkfifo /tmp/go'
	during '{ { echo half; cat /tmp/go; } >~/out/file; touch /tmp/done; } &>/dev/null &'
	shows 'cat ~/out/file' half
	run -1 aw --sync-out ~/out
	contains "$output" 'the sandbox is writing to file'
	[ ! -e ~/out ]
	during 'echo whole >/tmp/go'
	eventually during 'test -e /tmp/done'
	aw --sync-out ~/out ../side
	same "$(cat ~/out/file; git -C ../side log -1 --format=%s; git -C ../side status --short)" $'half\nwhole\nside\n?? loose'
	[ ! -e c ]
	same "$(during 'cd ../side; git add loose; git commit -qm more; git status --short; git log -2 --format=%s')" \
		$'more\nside'

	run -1 aw --sync-out ~/risky
	contains "$output" 'held: '
	aw --check-diff
	during 'echo later >~/risky/.envrc'
	run -1 aw --sync-out --sync-risky ~/risky
	contains "$output" 'newer than the last review'
	aw --check-diff
	aw --sync-out --sync-risky ~/risky
	same "$(cat ~/risky/.envrc)" later
	finish_run
}

@test "--sync-out PATH copies that entry alone, as the user's own files" {
	inside 'echo c >c; mkdir -p ~/tools/sub ~/other; echo t >~/tools/sub/run; chmod 6755 ~/tools/sub/run
		ln -s sub/run ~/tools/link; chmod 500 ~/tools/sub'
	aw --dry-run --sync-out ../tools
	[ ! -e ~/tools ]
	run -0 aw --sync-out --json ../tools
	same "$(stat -c %a ~/tools/sub ~/tools/sub/run; cat ~/tools/sub/run; readlink ~/tools/link)" $'500\n755\nt\nsub/run'
	[ ! -e c ] && [ ! -e ~/other ]
	same "$(find ~ -maxdepth 1 -name '.agentwrap*')" ''
	kept_is '~/other/' '~/tools/'
	(cd / && aw --sync-out ~/other)
	[ -d ~/other ]
}

@test "--sync-out PATH overwrites nothing, and takes a path inside an entry" {
	put ~/docs/old host
	ln -s nowhere ~/dangling
	inside 'mkdir -p ~/docs/new; echo agent | tee ~/docs/old ~/docs/new/file ~/dangling >/dev/null'
	refused 1 'name a path inside it' aw --sync-out ~/docs
	refused 1 'the host has one' aw --sync-out ~/docs/old
	refused 1 'the host has one' aw --sync-out ~/dangling
	[ ! -e ~/docs/new ] && [ ! -e ~/nowhere ]
	aw --sync-out ~/docs/new/file
	same "$(cat ~/docs/old ~/docs/new/file)" $'host\nagent'
}

@test "--sync-out PATH holds back a repository that would run something" {
	inside 'for name in plain hook config; do git clone -q . ~/$name; done
		echo true >~/hook/.git/hooks/pre-commit; git -C ~/config config core.fsmonitor true
		mkdir ~/pointer; echo "gitdir: $PWD/.git/worktrees/../../../hook/.git" >~/pointer/.git'
	aw --sync-out ~/plain
	same "$(git -C ~/plain log --format=%s)" first
	for name in hook config pointer; do
		run -1 aw --sync-out ~/$name
		contains "$output" "held: $HOME/$name/.git"
		[ ! -e ~/$name ]
	done
	aw --sync-out --sync-risky ~/hook
	[ -f ~/hook/.git/hooks/pre-commit ]
}

@test "--sync-out PATH judges a path by the directories above it, and by the held list" {
	git init -q ~/lib && git -C ~/lib config core.hooksPath scripts && rm -r ~/lib/.git/hooks
	git init -q --bare ~/bare && rm -r ~/bare/hooks
	git config --global core.hooksPath ~/hooks
	local paths=(lib/.git/hooks/pre-commit bare/hooks/update lib/scripts/pre-push lib/.vscode/tasks.json hooks/pre-push
		notes/.envrc tool/.mcp.json)
	for path in "${paths[@]}" lib/plain; do
		inside "mkdir -p ~/${path%/*}; echo true >~/$path"
	done
	for path in "${paths[@]}"; do
		is_held "$HOME/$path" ~/"$path"
		[[ -e ~/${path%/*} ]] || is_held "$HOME/$path" ~/"${path%/*}"
	done
	aw --sync-out ~/lib/plain
}

@test "--sync-out PATH holds what would lie among the home's settings" {
	inside 'git init -q ~/.config/autostart; git worktree add -q ~/.local/bin; git worktree add -q ~/.cache/side'
	is_held ~/.config/autostart ~/.config/autostart
	is_held ~/.local/bin ~/.local/bin
	aw --sync-out ~/.cache/side
	for top in ~/.bashrc.d ~/.vim ~/.config/nvim/git-worktree.nvim; do
		inside "git worktree add -q --detach $top"
		is_held "$top" "$top"
	done
}

@test "--sync-out PATH holds a .git file that leads to a record which is not its own" {
	git worktree add -q ../mine
	for record in .. mine; do
		inside "mkdir -p ../notes; echo 'gitdir: $PROJECT/.git/worktrees/$record' >../notes/.git"
		is_held "$HOME/notes/.git" ../notes
	done
}

@test "under root, what --sync-out PATH makes belongs to the owner of the directory" {
	needs_root
	git config --global safe.directory '*'
	PROJECT=$(mktemp -d /var/tmp/kept.XXXXXX) && IN_TMP=$PROJECT && PROJECT+=/app
	make_repository "$PROJECT"
	inside 'git worktree add -q ../side; mkdir -p ../new/dir; echo n >../new/dir/file; ln -s file ../new/dir/link'
	chown -R 61000:61000 "$IN_TMP"
	aw --sync-out "$IN_TMP"/{side,new/dir}
	same "$(find "$IN_TMP" ! -uid 61000; ls "$IN_TMP/new/dir")" $'file\nlink'
}

@test "a work tree that was made in the mode write can be copied out and used" {
	quietly --mode=write -- sh -c 'git worktree add -q ../side; echo more >>../side/b'
	aw --sync-out ../side
	same "$(git -C ../side status --short --branch)" $'## side\n M b'
}

@test "--sync-out PATH does not guess between sandboxes" {
	mkdir ~/lib
	inside 'echo app >~/notes'
	in_project ~/lib 'echo lib >~/notes'
	quietly --name two -- sh -c 'echo two >~/only'
	cd /
	refused 2 'name one of the projects' aw --sync-out ~/notes
	refused 2 'add --name two' aw --sync-out ~/only
	refused 2 'neither a project' aw --sync-out ~/notes ~/typo
	aw --sync-out ~/lib ~/notes
	aw --sync-out --name two ~/only
	same "$(cat ~/notes ~/only)" $'lib\ntwo'
}

@test "a name that a terminal or a shell would act on stays text, and the advice for it works" {
	run -0 aw -- bash -c 'echo x | tee ~/"$1" ~/"$2" >/dev/null' - $'a\e[2J\n' "b' \$(touch pwned)"
	lacks "$output$(aw --check-diff)" $'\e'
	same "$(grep -c 'copy it out' <<<"$output")" 1
	bash -ec "'$AGENTWRAP' ${output##*with: agentwrap}"
	aw --sync-out ~/$'a\e[2J\n'
	same "$(cat ~/a?\[* ~/b\'*)" $'x\nx'
	[ ! -e pwned ]
}

@test "a run of several projects shows what each keeps, and gives each its own work trees" {
	make_repository ~/lib
	in_project ~/lib 'echo old >~/lib-notes'
	quietly "$PROJECT" ~/lib -- bash -ec 'echo new >>~/lib-notes; echo n >~/notes
		git -C ~/lib worktree add -q ~/trees/of-lib; git worktree add -q ~/trees/of-app'
	kept_is '~/notes' '~/trees/'
	OF=~/lib kept_is '~/lib-notes' '~/trees/of-lib/'
	same "$(in_project ~/lib 'cat ~/lib-notes ~/trees/of-lib/b')" $'old\nnew\nb'
	aw --sync-out ~/lib
	same "$(in_project ~/lib 'git -C ~/trees/of-lib status --short --branch')" '## of-lib'
	same "$(quietly ~/lib "$PROJECT" -- cat ~/notes ~/trees/of-{app,lib}/b)" $'n\nb\nb'
}

@test "in a run of several projects, what is written beside one outside the home stays with that one" {
	local far=$BATS_TEST_TMPDIR/srv/lib
	mkdir -p "$far"
	quietly "$PROJECT" "$far" -- sh -c "echo n >$far/../notes"
	in_sync
	same "$(in_project "$far" 'cat ../notes')" n
}

@test "after a killed run of several projects, a work tree is still its repository's" {
	make_repository ~/lib
	start_run ~/lib
	during 'cd ~/app; git worktree add -q ../side; cd ../side; echo c >c; git add c'
	kill_run
	same "$(inside 'git -C ../side status --short')" 'A  c'
	kept_is '~/side/'
	OF=~/lib kept_is
}

@test "a snapshot holds kept work, and a restore keeps what it displaces" {
	start_run
	during 'echo one >~/notes; echo token >~/.netrc'
	aw --snapshot=first
	finish_run
	same "$(find "$(sandbox_dir)" -name .netrc)" ''
	inside 'echo two >~/notes'
	same "$(quietly --name fork --from first -- cat ~/notes)" one
	refused 125 'has files beside the project' aw --from first -- true
	run -0 aw --restore first
	contains "$output" displaced-1
	same "$(inside 'cat ~/notes')" one
	aw --restore displaced-1
	same "$(inside 'cat ~/notes')" two
}

@test "on an image the home is kept, and so is a directory above the project that the image leaves empty" {
	needs busybox
	make_root "$BATS_TEST_TMPDIR/root"
	PROJECT=$BATS_TEST_TMPDIR/srv/app
	mkdir -p "$PROJECT"
	on "$BATS_TEST_TMPDIR/root" 'echo 1 >~/one; echo 2 >../two'
	kept_is '~/one' "$BATS_TEST_TMPDIR/srv/two"
	same "$(on "$BATS_TEST_TMPDIR/root" 'cat ~/one ../two')" $'1\n2'
	same "$(in_box box 'cat ../two; echo 3 >~/three' --image "$BATS_TEST_TMPDIR/root")" 2
	same "$(in_box box 'cat ~/three')" 3
}

@test "beside a project in a directory that the image fills, what is new is kept and the image's entries stay" {
	needs busybox
	make_root ~/root
	put ~/root/srv/www/index image
	put ~/root/srv/readme image
	ln -s www ~/root/srv/site
	odd_host 'mount -t tmpfs srv /srv; mkdir /srv/app' '
		PROJECT=/srv/app
		on() { quietly --image ~/root $PROJECT -- sh -ec "$1"; }
		on "mkdir ../side; echo work >../side/file; echo run >../www/index; echo run >../readme"
		pending_is "K /srv/side/ (kept beside the project)"
		same "$(on "cat ../side/file ../site/index ../readme" | xargs)" "work image image"
		same "$(inside "ls .." | xargs)" "app side"'
}

@test "so it is in the higher directories that an image fills, and beside a project right in its root" {
	needs busybox
	make_root ~/root
	put ~/root/srv/readme image
	put ~/root/srv/x/index image
	odd_host 'mount -t tmpfs srv /srv; mkdir -p /srv/x/app' '
		on() { quietly --image ~/root $PROJECT -- sh -ec "$1"; }
		PROJECT=/srv/x/app
		on "echo 1 >../one; echo 2 >../../two"
		same "$(on "cat ../one ../../two ../index /srv/readme" | xargs)" "1 2 image image"
		PROJECT=/srv
		on "mkdir ../side; echo work >../side/file; echo run >/bin/new"
		pending_is "K /side/ (kept beside the project)"
		same "$(on "cat /side/file; test ! -e /bin/new")" work'
}

@test "all scratch space shares one budget, half of the memory" {
	local half=$(($(sed -n 's/^MemTotal: *\([0-9]*\) kB/\1/p' /proc/meminfo) / 2))
	run -0 quietly --mode=discard -- bash -ec 'head -c 8M /dev/zero >/tmp/fill
		findmnt -rnt tmpfs -O rw -o TARGET | while read -r dir; do df -k --output=size,used "$dir" | tail -1; done | sort -u
		stat -c %a /tmp /var/tmp /dev/shm /run ~; ls -A /var/tmp /dev/shm | grep -c fill || :'
	read -r size used <<<"${lines[0]}"
	((size <= half && size > half - 8 && used >= 8192))
	same "${lines[*]:1}" '1777 1777 1777 755 700 0'
}
