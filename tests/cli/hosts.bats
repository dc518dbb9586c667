#!/usr/bin/env bats
# Ordinary hosts and ordinary work, and hosts on which something is closed or full.
load common
load running

@test "a file of one of the user's other groups can be edited, and keeps its group" {
	only_engine fuse
	group=$([ "$(id -u)" = 0 ] && echo 61001 || id -G | tr ' ' '\n' | grep -vxm1 "$(id -g)") || skip 'needs a second group'
	put dir/file old
	chgrp -R "$group" dir
	inside 'echo new >dir/file'
	aw --sync-out
	same "$(cat dir/file) $(stat -c %g dir dir/file | xargs)" "new $group $group"
}

@test "a file system below the project is visible, and protected like the rest" {
	only_engine fuse
	mkdir below
	odd_host 'mount -t tmpfs below below; echo old >below/file' '
		same "$(inside "cat below/file; echo new >below/file")" old
		same "$(cat below/file)" old
		pending_is "M below/file"
		aw --sync-out
		same "$(cat below/file)" new'
}

@test "the kernel engine names the way out when a file system is below the project" {
	only_engine kernel
	mkdir below
	odd_host 'mount -t tmpfs below below' 'refused 125 "mounted below it: use --backend=fuse" aw -- true'
}

@test "a read-only mount is read-only all the way down" {
	mkdir -p ~/data/below
	odd_host 'mount -t tmpfs below ~/data/below' '
		touch ~/data/below/file
		quietly --mount-ro ~/data -- sh -c "test -e ~/data/below/file && ! touch ~/data/below/file"'
}

@test "odd characters in the paths of the project and the state do no harm" {
	PROJECT=$HOME/$'a b:c,d\\e "é\n$f'
	export AGENTWRAP_HOME="$HOME/s:t,a\\te"
	put "$PROJECT/file" old
	same "$(inside 'echo new >file; pwd')" "$PROJECT"
	pending_is 'M file'
	aw --sync-out "$PROJECT"
	same "$(cat "$PROJECT/file")" new
}

@test "a project reached through a symlink is one sandbox under both spellings" {
	ln -s app ~/link
	cd
	quietly link -- touch ~/link/one ~/app/two
	cd link
	same "$(quietly -- sh -c 'pwd; pwd -P; ls' | xargs)" "$HOME/link $PROJECT one two"
}

@test "a project on overlayfs works" {
	mkdir ../{lower,upper,work}
	put ../lower/file old
	odd_host 'mount -t overlay root -o userxattr,lowerdir=../lower,upperdir=../upper,workdir=../work "$PROJECT"' '
		cd "$PROJECT"
		inside "echo new >file"
		same "$(cat file)" old
		aw --sync-out
		same "$(cat file)" new'
}

@test "a home on overlayfs works, or the kernel engine names the way out" {
	put dir/old
	put file
	cd "$BATS_TEST_TMPDIR"
	mkdir upper work
	odd_host 'mount -t overlay root -o userxattr,lowerdir=home,upperdir=upper,workdir=work home' '
		cd "$PROJECT"
		if [ "$ENGINE" = kernel ]; then
			refused 125 "set AGENTWRAP_HOME to a directory on another file system" aw -- true
			export AGENTWRAP_HOME=$BATS_TEST_TMPDIR/state
		fi
		inside "rm -r file dir; mkdir dir; touch dir/new"
		pending_is "A dir/new" "D dir/old" "D file"
		aw --sync-out
		same "$(find . | xargs)" ". ./dir ./dir/new"'
}

@test "dotfiles that link into a repository are readable, and the rest of it is not" {
	mkdir -p ~/dotfiles ~/.config/git
	mv ~/.gitconfig ~/dotfiles/gitconfig
	put ~/dotfiles/ignore '*.tmp'
	put ~/dotfiles/tmux/plugin
	put ~/dotfiles/private
	ln -s dotfiles/gitconfig ~/.gitconfig
	ln -s ../../dotfiles/ignore ~/.config/git/ignore
	ln -s ~/dotfiles/tmux ~/.tmux
	same "$(inside 'git config user.name; cat ~/.config/git/ignore ~/.tmux/plugin; test ! -e ~/dotfiles/private')" $'Test\n*.tmp\ntext'
	quietly --mount-home -- git config user.name
}

@test "the dotfiles repository can itself be the project" {
	PROJECT=~/.cfg
	put ~/.cfg/ignore old
	mkdir -p ~/.config/git
	ln -s ../../.cfg/ignore ~/.config/git/ignore
	same "$(inside 'echo new >ignore; cat ~/.config/git/ignore')" new
	pending_is 'M ignore'
}

@test "a home behind a symlink works under both spellings" {
	real=$HOME
	ln -s . "$BATS_TEST_TMPDIR/var"
	export HOME=$BATS_TEST_TMPDIR/var/home
	cd ~/app
	same "$(quietly -- sh -c "touch ~/app/one '$real/app/two'; git config user.name; pwd")" $'Test\n'"$HOME/app"
	pending_is 'A one' 'A two'
	same "$(quietly --mount-home -- find ~/.agent_sandboxes "$real/.agent_sandboxes" -mindepth 1)" ''
	refused 125 'is your home' aw "$real" -- true
}

@test "tools in /nix/store, /opt and /home/linuxbrew are found and runnable" {
	root=$BATS_TEST_TMPDIR/root
	for prefix in nix/store/hash-nix opt/vendor home/linuxbrew/.linuxbrew; do
		script "$root/$prefix/bin/from-${prefix%%/*}" '#!/bin/sh' "echo ${prefix%%/*}"
		PATH=$PATH:/$prefix/bin
	done
	cp "$AGENTWRAP"{,-init} ~
	# A root of the test's own, since this machine may have no /nix to mount on.
	AGENTWRAP=~/agentwrap odd_host "cd '$root'"'
		mount --rbind . . && cd "$PWD" && mkdir old
		for dir in /usr /etc /dev /proc /bin /sbin /lib* "$HOME"; do
			if [ -L "$dir" ]; then cp -P "$dir" .; else mkdir -p ".$dir" && mount --rbind "$dir" ".$dir"; fi
		done
		PATH=$PATH:/usr/sbin pivot_root . old' 'same "$(inside "from-nix; from-opt; from-home" | xargs)" "nix opt home"'
}

@test "a uid that /etc/passwd lacks has a name, for whoami, git and ssh" {
	needs ssh
	grep -v "^[^:]*:[^:]*:$(id -u):" /etc/passwd >../passwd
	git config --global --unset user.name
	USER=ldap odd_host 'mount --bind ../passwd /etc/passwd' '
		name=$(whoami 2>/dev/null || echo ldap)
		same "$(inside whoami)" "$name"
		contains "$(inside "git var GIT_AUTHOR_IDENT")" "<test@example.org>"
		contains "$(inside "ssh -F none -G example.invalid")" "user $name"'
}

@test "closed user namespaces are named, with the fix" {
	run -125 unshare --map-root-user sh -c 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"' - \
		"$AGENTWRAP" --backend="$ENGINE" -- true
	same "${#lines[@]}" 1
	contains "$output" 'user namespaces are off: run sudo sysctl user.max_user_namespaces='
	no_mounts_or_locks
}

@test "with /dev/fuse closed, auto takes the kernel engine and fuse names the fix" {
	odd_host 'mount --bind -o nodev /dev/null /dev/fuse' '
		refused 125 "cannot open /dev/fuse" aw --backend=fuse -- true
		same "$(quietly --backend=auto -- stat -f -c %T .)" overlayfs'
}

@test "with no fuse-overlayfs, auto takes the kernel engine and fuse names the package" {
	without() { PATH=/nowhere aw "$@"; }
	refused 125 'fuse-overlayfs is not on PATH' without --backend=fuse -- /bin/true
	same "$(without --quiet --backend=auto -- /usr/bin/stat -f -c %T .)" overlayfs
}

@test "a partly masked /proc is named, with the fix" {
	odd_host 'mount --bind /dev/null /proc/version' 'refused 125 "systempaths=unconfined" aw -- true'
	no_mounts_or_locks
}

@test "a full disk gives one message, and the next run starts once there is room" {
	mkdir "$STATE"
	odd_host 'mount -t tmpfs -o size=256k,mode=700 small "$STATE"' '
		for round in first later; do
			cat /dev/zero >"$STATE/filler" 2>/dev/null || true
			refused 125 "No space left on device" aw -- touch ran
			same "$(find "$STATE" -name lock -o -name "*~")" ""
			rm "$STATE/filler"
			inside "test ! -e ran"
		done'
}

@test "a disk that fills during a run fails the write, and the sandbox can be discarded" {
	mkdir "$STATE"
	odd_host 'mount -t tmpfs -o size=256k,mode=700 small "$STATE"' '
		said=$(aw -- sh -c "head -c 1000000 /dev/zero >big || exit 3" 2>&1) || code=$?
		same "$code" 3
		contains "$said" "No space left on device"
		contains "$said" "agentwrap: the log is incomplete"
		aw --sync-in --force
		in_sync'
}

@test "semaphores, socket pairs and a large /dev/shm work" {
	same "$(quietly -- "$TOOLS/kernel-probe" share)" 'share ok'
	inside 'fallocate -l 100M /dev/shm/large'
}

@test "node's workers and child processes work" {
	needs node
	same "$(quietly -- node -e 'new worker_threads.Worker(`require("worker_threads").parentPort.postMessage("echo hello")`,
		{ eval: true }).on("message", line => child_process.execSync(line, { stdio: "inherit" }))')" hello
}

@test "a write to one of two hard links reaches the name that was written" {
	put one old
	ln one two
	inside 'cat one two; echo new >two'
	aw --sync-out
	same "$(cat two)" new
}

@test "a debugger works" {
	needs gdb
	contains "$(quietly -- gdb -nx -batch -ex starti -ex continue --args /bin/sh -c 'exit 3' 2>&1)" 'exited with code 03'
}

@test "the command starts before anything has walked the project" {
	needs strace
	not_sanitized
	mkdir -p top/{1..20}
	# Whether a directory below the top one was listed ahead of the second exec, which is the command's.
	walks_first() {
		strace -f -y -e trace=execve,getdents64 -o ../trace "$@"
		awk '/execve\(/ && ++execs == 2 { exit } /getdents64.*\/top/ { print "walked"; exit }
			END { if (execs == 2) print "started" }' ../trace
	}
	same "$(walks_first bash -c ': top/*; exec /bin/true')" walked
	same "$(walks_first "$AGENTWRAP" --backend="$ENGINE" -- /bin/true)" started
}

@test "a run leaves no stub or mount point in the project or the home" {
	put ~/data/file
	mkdir "$STATE"
	listing() { fingerprint ~ | grep -vF "$STATE"; }
	before=$(listing)
	quietly --mount-ro ~/data:new/place --mount-ro ~/data/file:.env --mount-ro ~/data:~/.new --mount-overlay ~/data -- true
	quietly --mount-home -- true
	same "$(listing)" "$before"
	in_sync
}

@test "a fuse-overlayfs with libraries of its own, as in a conda environment, serves" {
	only_engine fuse
	needs cc
	mkdir -p ~/env/{bin,lib}
	cc -x c -shared -fPIC -o ~/env/lib/libown.so - <<<"const char *real = \"$(command -v fuse-overlayfs)\";"
	# shellcheck disable=SC2016 # for the loader
	cc -x c -o ~/env/bin/fuse-overlayfs - -L ~/env/lib -lown -Wl,-rpath,'$ORIGIN/../lib' <<-'END'
		#include <unistd.h>
		extern const char *real;
		int main(int argc, char **argv) { return execv(real, argv); }
	END
	PATH=~/env/bin:$PATH quietly -- touch made
	pending_is 'A made'
}
