#!/usr/bin/env bats
# A short, seeded run of each fuzz target. make fuzz runs them for longer.
load ../cli/common

setup() { cd "$BATS_TEST_TMPDIR" || return; }

@test "the proxy's parsers keep their promises for 200,000 inputs" {
	mkdir found
	run -0 "$FUZZERS/proxy" -seed=1 -runs=200000 found "$SOURCE/tests/fuzz/proxy"
	contains "$output" 'Done 200000 runs'
}
