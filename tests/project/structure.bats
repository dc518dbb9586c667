#!/usr/bin/env bats
# The shape of the sources.
load ../cli/common

LAYERS='base config plan state sandbox grants sync run cmd serve docs'

setup() { cd "$SOURCE" || return; }

# Prints each include that names a later layer, and each file or include whose layer is unknown.
misplaced() {
	find src include -name '*.[ch]' -exec awk -v layers="$LAYERS" '
		BEGIN { for (i = split(layers, names); i; i--) rank[names[i]] = i }
		FNR == 1 { split(FILENAME, own, "/"); if (!(own[2] in rank)) print FILENAME ": unknown layer" }
		/^#include ".*\// {
			split($2, used, "[\"/]")
			if (!(used[2] in rank) || rank[used[2]] > rank[own[2]]) print FILENAME ": " $2
		}' {} +
}

@test "a layer includes only earlier layers" {
	same "$(misplaced)" ''

	cd "$BATS_TEST_TMPDIR"
	mkdir -p src/plan include
	printf '#include "base/path.h"\n#include "plan/plan.h"\n#include "cmd/actions.h"\n' >src/plan/plan.c
	same "$(misplaced)" 'src/plan/plan.c: "cmd/actions.h"'
}

@test "no program is started through a shell" {
	run -1 grep -rnE --include='*.[ch]' '\b(system|popen)\(' src include
}

@test "the short help fits a terminal of 80 by 24, with the prompt after it" {
	run -0 "$AGENTWRAP" --help
	contains "$output" --sync-out
	[ "$(wc -l <<<"$output")" -lt 24 ]
	[ "$(wc -L <<<"$output")" -le 80 ]
}

@test "the full help is at most 80 columns wide" {
	run -0 "$AGENTWRAP" --help=all
	contains "$output" --mount-to-ro
	[ "$(wc -L <<<"$output")" -le 80 ]
}
