#!/usr/bin/env bats
# Snapshots on the file systems that can share blocks.
load ../cli/common

teardown() {
	umount -l "$STATE" 2>/dev/null || true
	common_teardown
}

free_megabytes() { sync -f "$STATE" && df -m --output=avail "$STATE" | tail -n 1; }

shares_blocks() {
	needs_root
	truncate -s 400M "$HOME/disk"
	"mkfs.$1" -q "$HOME/disk"
	mkdir "$STATE" && mount -o loop "$HOME/disk" "$STATE" && chmod 700 "$STATE"
	sum=$(inside 'head -c 40M /dev/urandom >large; md5sum large')
	before=$(free_megabytes)
	for _ in 1 2 3; do aw --snapshot; done
	inside 'printf x | dd of=large conv=notrunc status=none'
	aw --restore 1
	same "$(aw --quiet --name other --from 2 -- md5sum large)" "$sum"
	same "$(inside 'md5sum large')" "$sum"
	after=$(free_megabytes)
	echo "six copies of 40 MB took $((before - after)) MB"
	((before - after < 10))
}

@test "snapshots, restores and --from share blocks on XFS" { shares_blocks xfs; }

@test "snapshots, restores and --from share blocks on Btrfs" { shares_blocks btrfs; }
