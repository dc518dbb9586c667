#!/usr/bin/env bats
# A program inside that watches a file makes the kernel hold on to it. The host's edits show within a second all the same.
# shellcheck disable=SC2016
load common

setup() {
	needs node
	common_setup
	mkdir -p dir/deep
	seq 1000 | tee file other dir/file dir/deep/file >/dev/null
	printf '#!/bin/sh\necho ran\n' >tool
	start_run
	during '{ node -e "for (const path of process.argv.slice(1)) fs.watch(path); fs.mkdirSync(\"/tmp/watching\")" $(find .) & } >/dev/null'
	eventually during 'test -e /tmp/watching'
	during 'ls -lR; cat file other tool dir/file dir/deep/file' >/dev/null
}

# current SCRIPT...: a second from now, each prints inside what it does on the host.
current() {
	local script
	sleep "${PATIENCE:-1}"
	for script; do same "$(during "{ $script; } 2>&1")" "$(eval "$script" 2>&1)"; done
}

TREE='find . -mindepth 1 -printf "%p %y %m\n" -type f -printf "%p %s\n" -exec cksum {} + | sort'
# Within one file system a copy goes by the length that the kernel remembers. Each side has its own name for it.
TO='to=copy${AGENTWRAP_ACTIVE-}; trap "rm -f $to" EXIT'
COPY="($TO; cp file \$to && cksum <\$to)"
NODE_COPY="($TO; timeout -s KILL 10 node -e 'fs.copyFileSync(...process.argv.slice(1))' file \$to && cksum <\$to)"

@test "a watched file that the host grows is read and copied whole" {
	seq 50000 >>file
	current "$TREE" 'tar c file | tar xO | cksum' 'tail -n1 file' "$COPY" "$NODE_COPY"
}

@test "a watched file that the host shortens is read and copied whole" {
	truncate -s 100 file
	current "$TREE" "$COPY" "$NODE_COPY"
}

@test "a watched file that the host saves by rename, twice, is current each time" {
	for lines in 50000 10; do
		seq "$lines" >draft && mv draft file
		current "$TREE" "$COPY" "$NODE_COPY"
	done
}

@test "a watched file that the host deletes or renames is gone" {
	rm file dir/file && mv other dir/moved
	current 'ls . dir' 'cat file' 'test -e other || echo gone' "$TREE"
}

@test "a watched file takes the host's chmod" {
	chmod 600 file && chmod 700 dir
	current 'stat -c %a file dir' "$TREE"
}

# The kernel engine checks permissions against the mode that a file had when it began to be held.
@test "a watched file can be run as soon as the host allows it, and no longer" {
	only_engine fuse
	chmod +x tool
	current ./tool
	chmod -x tool
	current 'test -x tool || echo plain'
}

@test "a watched directory that the host deletes, or makes anew, is current" {
	rm -r dir
	current ls "$TREE"
	mkdir dir && echo new >dir/new && rm file && mkdir file
	current "$TREE"
}

@test "an edit of a watched file starts from the host's latest version" {
	seq 50000 >>file && echo saved >draft && mv draft other && rm dir/file
	sleep "${PATIENCE:-1}"
	during 'echo sandbox | tee -a file other dir/file' >/dev/null
	finish_run
	aw --quiet --sync-out
	same "$(cksum <file)" "$({ seq 1000 && seq 50000 && echo sandbox; } | cksum)"
	same "$(cat other dir/file)" $'saved\nsandbox\nsandbox'
}

# Prints the name in each event, and what that file then holds.
WATCHER='fs.watch("heard", (_, name) => fs.readFile("heard/" + name, "utf8", (_, text) => console.log(name, text)))'

@test "a watcher inside hears of the host's saves, new files and deletions, and the layer stays empty" {
	only_engine fuse
	mkdir heard && printf 1 | tee heard/{saved,replaced} >heard/deleted
	eventually during 'test -s heard/deleted'
	during "cat heard/* >/dev/null; node -e '$WATCHER; console.log(\"ready\")' >/tmp/heard 2>&1 &"
	eventually during 'grep -qx ready /tmp/heard'
	printf 2 >heard/saved
	printf 2 >next && mv next heard/replaced
	printf 2 >heard/new
	rm heard/deleted
	for line in 'saved 2' 'replaced 2' 'new 2' 'deleted undefined'; do
		eventually during "grep -qx '$line' /tmp/heard"
	done
	same "$(during 'stat -c %y heard heard/saved')" "$(stat -c %y heard heard/saved)"
	same "$(ls -A "$(sandbox_dir)/upper")" ''
}

@test "on the kernel engine watchers are told to poll, unless the user has told them otherwise" {
	only_engine kernel
	same "$(during 'echo $CHOKIDAR_USEPOLLING')" true
	finish_run
	same "$(CHOKIDAR_USEPOLLING=0 inside 'echo $CHOKIDAR_USEPOLLING')" 0
}
