# For the tests of syncs.
# shellcheck disable=SC2016

# A command that describes the working directory: each entry's type, mode, link target, and a file's time and bytes.
DESCRIBE='find . -mindepth 1 \( -type f -printf "%p %m %T@ " -exec cksum {} \; -o -printf "%p %y %m %l\n" \) | LC_ALL=C sort'

host_tree() { bash -c "$DESCRIBE"; }
sandbox_tree() { inside "$DESCRIBE"; }

holds() { same "$(cat -- "$1")" "$2"; }
holds_inside() { same "$(inside "cat -- '$1'")" "$2"; }

# Syncs, and expects the host to be all that the sandbox saw.
syncs_exactly() {
	local seen
	seen=$(sandbox_tree)
	aw --quiet --sync-out
	same "$(host_tree)" "$seen"
	in_sync
}

# rewrite FILE TEXT: overwrites the start of a file and puts its mtime back.
rewrite() {
	local time
	time=$(stat -c %.9Y "$1")
	printf %s "$2" | dd of="$1" conv=notrunc status=none
	touch -d "@$time" "$1"
}

sequences() { AGENTWRAP=$AGENTWRAP ENGINE=$ENGINE "$TOOLS/sequences" "$@"; }

configure() { mkdir -p "$STATE" && printf '%s\n' "$@" >"$STATE/config"; }

# mount_small DIRECTORY SIZE: mounts a file system of its own, until unmount_all.
mount_small() {
	mkdir -p "$1"
	mount -t tmpfs -o "size=$2,mode=755" small "$1"
	MOUNTED+=("$1")
	[ "$ENGINE" = fuse ] || setfattr -n user.probe -v 1 "$1" 2>/dev/null || skip 'needs extended attributes on tmpfs'
	cd "$PROJECT" || return
}

unmount_all() {
	local dir
	for dir in "${MOUNTED[@]}"; do umount -l "$dir"; done
}

fill_up() { run ! dd if=/dev/zero of="$1" bs=4096 status=none; }
