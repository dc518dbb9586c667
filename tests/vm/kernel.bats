#!/usr/bin/env bats
# The guest's kernel and systemd, which the other files here rely on.
# shellcheck disable=SC2016
load ../cli/common
load ../cli/running

edits_reviews_and_syncs() {
	echo old | tee edited deleted >/dev/null
	inside 'echo new >edited; echo new >added; rm deleted'
	same "$(cat edited deleted)" $'old\nold'
	pending_is 'A added' 'D deleted' 'M edited'
	aw --quiet --sync-out
	same "$(ls && cat added edited)" $'added\nedited\nnew\nnew'
	in_sync
}

@test "a run, a review and a sync work on the kernel engine" {
	export ENGINE=kernel
	edits_reviews_and_syncs
	same "$(inside 'stat -f -c %T .')" overlayfs
}

@test "a run, a review and a sync work on the fuse engine" {
	export ENGINE=fuse
	edits_reviews_and_syncs
	contains "$(inside 'stat -f -c %T .')" fuse
}

@test "the kernel engine is refused on a tmpfs that has no extended attributes" {
	mkdir "$STATE" old
	ENGINE=kernel odd_host 'mount -t tmpfs -o mode=700 small "$STATE"' '
		if setfattr -n user.probe -v 1 "$STATE" 2>/dev/null; then
			inside "rmdir old && mkdir old"
		else
			refused 125 "has no extended attributes" aw -- true
		fi'
}

@test "the user is logged in, with a manager and a session bus" {
	needs_user
	same "$(loginctl show-session --value -p Class "$XDG_SESSION_ID")" user
	same "$XDG_RUNTIME_DIR" "/run/user/$(id -u)"
	same "$DBUS_SESSION_BUS_ADDRESS" "unix:path=$XDG_RUNTIME_DIR/bus"
	busctl --user call org.freedesktop.systemd1 /org/freedesktop/systemd1 org.freedesktop.DBus.Peer Ping
}

@test "systemd holds a scope to its MemoryMax" {
	manager=$([ "$(id -u)" = 0 ] && echo --system || echo --user)
	fill_64M() { systemd-run "$manager" --quiet --scope -p MemoryMax="$1" dd if=/dev/zero of=/dev/null bs=64M count=1; }
	run -0 fill_64M 128M
	run -137 fill_64M 32M
}

@test "root can mount XFS and Btrfs from a file, and clone a file there" {
	needs_root
	mkdir mounted
	for type in xfs btrfs; do
		truncate -s 320M "$type"
		"mkfs.$type" -q "$type"
		unshare --mount sh -ec "mount -o loop $type mounted; seq 9999 >mounted/file; cp --reflink=always mounted/file mounted/clone"
	done
}
