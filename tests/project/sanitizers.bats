#!/usr/bin/env bats
# The sanitized passes are worth something only if a report cannot get lost.
load ../cli/common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$FAULTY" faulty
	truncate -s 64K faulty.reports
}

reports_after() {
	./faulty "$1"
	tail -c +5 faulty.reports | tr -d '\0'
}

@test "a sound process reports nothing" {
	same "$(reports_after none)" ''
}

@test "a bad read is reported from a process without descriptors" {
	contains "$(reports_after address)" heap-buffer-overflow
}

@test "undefined behaviour is reported from a process without descriptors" {
	contains "$(reports_after undefined)" 'signed integer overflow'
}

@test "a leak is reported from a process without descriptors" {
	contains "$(reports_after leak)" 'detected memory leaks'
}
