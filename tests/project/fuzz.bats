#!/usr/bin/env bats
# A short, seeded run of each fuzz target. make fuzz runs them for longer.
load ../cli/common

setup() { cd "$BATS_TEST_TMPDIR" || return; }

# survives TARGET RUNS
survives() {
	mkdir found
	TMPDIR=$PWD run -0 "$FUZZERS/$1" -seed=1 -runs="$2" -print_funcs=0 found "$SOURCE/tests/fuzz/$1"
	contains "$output" "Done $2 runs"
}

@test "the proxy's parsers keep their promises for 200,000 inputs" { survives proxy 200000; }

@test "a command line grants nothing unasked, and fails only with an error" { survives options 5000; }

@test "settings yield a sound policy, or blame the first line at fault" { survives ini 2000; }

@test "patterns match as a backtracking matcher does" { survives pattern 10000; }

@test "a message from init is taken whole or refused, and leaves no descriptor" { survives init 3000; }

@test "init starts only a whole command, and signals only its jobs" { survives jobs 3000; }

@test "a state file reads the same once it is written back" { survives state 2000; }

@test "git's config and its lists of index entries are read soundly" { survives git 10000; }

@test "no request gets past the guard or above the ceiling" { survives server 20000; }

@test "encodings come back as they went in, and escaped text holds no control" { survives text 5000; }

@test "no terminal finds a way to the clipboard or a title in filtered output" { survives terminal 20000; }

@test "the ssh filter signs only a login to the granted host" { survives ssh 20000; }

@test "a login gains on the host only what its profile allows, and loses no member" { survives logins 10000; }

@test "any page is cut into parts within the limits, and a link has one spelling" { survives pages 5000; }

@test "a copy without secrets merges back to the real file, and no placeholder gets into that" { survives secrets 10000; }

@test "a tool's settings are copied without a fault" { survives formats 3000; }

@test "so are the commands found in them" { survives settings 3000; }

@test "a .gitignore and an index are read soundly" { survives ignored 3000; }

@test "every fuzz target has a run here" {
	local seeds
	for seeds in "$SOURCE"/tests/fuzz/*/; do
		grep -q "{ survives $(basename "$seeds") " "$BATS_TEST_FILENAME"
	done
}
