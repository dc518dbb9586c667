#!/usr/bin/env bats
# --box: a root and a home that last; and --root.
# shellcheck disable=SC2016
load common
load running
load image

setup() {
	common_setup
	make_root ~/plain
}

labels() { aw --list=snapshots --json | jq -r '[.snapshots[] | .box + ":" + .label] | join(" ")'; }

@test "its root and home last, for any project, and the project's changes are reviewed as ever" {
	refused 125 'there is no box tools; add --image' in_box tools true
	in_box tools 'echo root >/opt/kept; echo home >~/kept; touch /tmp/lost file' --image ~/plain
	rm -r ~/plain/usr/bin/cat && mkdir ~/lib
	same "$(quietly --box tools ~/lib -- sh -c 'cat /opt/kept ~/kept; ls /tmp/lost 2>&-; true')" $'root\nhome'
	[ ! -e ~/kept ]
	[ ! -e ~/plain/opt/kept ]
	pending_is 'A file'
	same "$(quietly --enter -- cat /opt/kept)" root
	same "$(aw --list=boxes --json | jq -c '.boxes[] | [.box, .state, .bytes > 500000, .dependants]')" '["tools","idle",true,["~/app","~/lib"]]'
}

@test "the command that made it can be repeated, but not with another image" {
	make_root ~/other
	in_box tools 'touch /mark' --image ~/plain
	in_box tools 'test -e /mark' --image ../plain
	refused 125 'was made from' in_box tools true --image ~/other
	refused 2 'cannot name a box' in_box ../x true
	config '[run]' 'box = tools'
	quietly -- test -e /mark
	on host 'test ! -e /mark'
	aw --remove
	in_box tools true
}

@test "several runs share it at once, and it cannot be restored or removed under them" {
	in_box tools true --image ~/plain
	aw --box tools --snapshot
	in_box tools 'touch /waiting; until test -e ~/answer; do sleep 0.02; done; cat ~/answer' --name first >~/seen 3>&- &
	first=$!
	eventually in_box tools 'test -e /waiting'
	contains "$(aw --list=boxes)" running
	refused 125 'is in use' aw --box tools --restore 1
	refused 125 'is in use' aw --box tools --remove --force
	aw --box tools --snapshot=live
	in_box tools 'echo shared >~/draft; mv ~/draft ~/answer'
	wait $first
	same "$(<~/seen)" shared
	in_box copy 'test -e /waiting; test ! -e ~/answer' --from live
}

@test "runs that make it at once get the same box" {
	runs=()
	for name in a b c; do
		in_box tools "touch /$name" --image ~/plain --name $name 3>&- &
		runs+=($!)
	done
	for run in "${runs[@]}"; do wait "$run"; done
	in_box tools 'ls /a /b /c'
	same "$(ls -A "$STATE/boxes")" tools
}

@test "a restore brings back root and home, and can be undone" {
	in_box tools 'echo one >/state; echo one >~/state; mkdir -m 0 /closed' --image ~/plain
	aw --box tools --snapshot=good
	in_box tools 'echo two >/state; echo two >~/state; rm /bin/ls'
	aw --box tools --restore good
	same "$(in_box tools 'cat /state ~/state; ls -d /closed')" $'one\none\n/closed'
	in_box tools 'echo three >/state'
	aw --box tools --undo
	same "$(in_box tools 'cat /state ~/state')" $'two\ntwo'
	run -1 aw --box tools --undo
	same "$(labels)" 'tools:good tools:displaced-1'
	same "$(in_box third 'cat /state' --from tools:displaced-1)" three
	same "$(in_box first 'cat /state' --from good)" one
	refused 125 'exists, so --from cannot make it' in_box first true --from good
}

@test "--remove takes a box, and its snapshots only by force" {
	in_box tools 'mkdir -m 0 /closed' --image ~/plain
	aw --box tools --snapshot && aw --box tools --snapshot
	aw --box tools --remove-snapshot 1
	before=$(fingerprint "$STATE" 2>&1)
	for action in --snapshot --restore=2 --remove-snapshot=2 '--remove --force'; do
		# shellcheck disable=SC2086
		contains "$(aw --box tools $action --dry-run 2>&1)" would
	done
	contains "$(aw --box new --image ~/plain --dry-run -- true)" 'new (not made yet)'
	same "$(fingerprint "$STATE" 2>&1)" "$before"
	run -1 aw --box tools --remove
	aw --prune --all
	same "$(aw --box tools --remove --force --json | jq '.boxes[0].removed')" true
	same "$(ls -A "$STATE/boxes")" ''
	refused 125 'there is no box tools' aw --box tools --remove
	refused 2 'a box or a project' aw --box tools --remove "$PROJECT"
}

@test "what a run is granted does not stay in it, and links that it plants lead nowhere on the host" {
	put ~/vault/key secret && mkdir ~/outside
	in_box tools 'cat ~/vault/key; ln -s "$HOME/outside" /mnt; ln -s "$HOME/outside/file" ~/planted' --image ~/plain --mount-ro ~/vault
	run ! grep -rs secret "$STATE/boxes" --include=key
	run in_box tools 'cat /mnt/sub/key' --mount-ro ~/vault:/mnt/sub --mount-ro ~/vault/key:"$HOME/planted"
	same "$(ls -A ~/outside)" ''
	config '[mounts]' 'mask = ~/vault/key'
	run ! in_box tools 'cat /mnt/sub/key' --mount-overlay ~/vault:/mnt/sub
	lacks "$output" secret
}

@test "a run says when another has taken its project's mount away" {
	mkdir ~/lib
	in_box tools 'touch /waiting; until test -e /go; do sleep 0.02; done; mkdir ~/app; touch ~/app/stray' --image ~/plain 2>~/said 3>&- &
	first=$!
	eventually test -e "$STATE/boxes/tools/files/root/waiting"
	quietly --box tools ~/lib -- sh -c 'rm -r ~/app; touch /go'
	wait $first
	contains "$(<~/said)" "the box has files of its own at $PROJECT"
}

@test "a link where a grant is to be mounted stops the run" {
	mkdir ~/data
	in_box tools 'ln -s ~/x /data; ln -s / ~/x' --image ~/plain
	refused 125 'cannot mount at /data: the way holds a link' in_box tools true --mount-rw ~/data:/data
}

@test "a box in a later format is refused untouched" {
	in_box tools true --image ~/plain
	echo 99 >"$STATE/boxes/tools/format"
	refused 125 'use a newer agentwrap' in_box tools true
	refused 125 'use a newer agentwrap' aw --box tools --remove --force
}

@test "--root is uid 0 over the sandbox's files, and over nothing of the host's" {
	put ~/shown/file
	same "$(in_box tools 'id -u; echo $USER; mkdir -m 0 /closed; touch /closed/file file; chown 12:34 /closed/file file; stat -c %u file' \
		--image ~/plain --root)" $'0\nroot\n0'
	run ! in_box tools 'touch ~/shown/new' --root --mount-ro ~/shown
	run ! quietly --root -- cat /etc/shadow
	run ! quietly --root -- mount -t tmpfs none /tmp
	aw --sync-out
	same "$(stat -c %u file)" "$(id -u)"
}
