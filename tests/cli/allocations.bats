#!/usr/bin/env bats
# fallocate(2), which could fill the state directory's file system between two looks at it.
# shellcheck disable=SC2016
load common
load running

@test "an allocation that would leave the disk all but full fails, and a smaller one works" {
	odd_host 'mkdir "$STATE"; mount -t tmpfs -o size=200M,mode=700 small "$STATE"' '
		for file in large ../beside; do
			contains "$(inside "fallocate -l 198M $file 2>&1 || echo goes on")" "No space left on device
goes on"
		done
		inside "fallocate -l 120M large; fallocate -l 130M large; fallocate -p -l 130M large"'
}
