#!/usr/bin/env bats
# The shape of the sources.
load ../cli/common

FOLDERS='base config plan state sandbox grants sync run cmd serve docs'

setup() { cd "$SOURCE" || return; }

# Prints each include that names a later folder, and each file or include whose folder is unknown.
misplaced() {
	find src include -name '*.[ch]' -exec awk -v folders="$FOLDERS" '
		BEGIN { for (i = split(folders, names); i; i--) rank[names[i]] = i }
		FNR == 1 { split(FILENAME, own, "/"); if (!(own[2] in rank)) print FILENAME ": unknown folder" }
		/^#include ".*\// {
			split($2, used, "[\"/]")
			if (!(used[2] in rank) || rank[used[2]] > rank[own[2]]) print FILENAME ": " $2
		}' {} +
}

@test "a folder includes only earlier folders" {
	same "$(misplaced)" ''

	cd "$BATS_TEST_TMPDIR"
	mkdir -p src/plan include
	printf '#include "base/path.h"\n#include "plan/plan.h"\n#include "cmd/actions.h"\n' >src/plan/plan.c
	same "$(misplaced)" 'src/plan/plan.c: "cmd/actions.h"'
}

# Prints each header in include/ that no other folder needs, and each header in src/ that another folder does.
misplaced_headers() {
	find src include -name '*.[ch]' -exec awk '
		FNR == 1 { split(FILENAME, own, "/"); if (own[1] == "include") shared[substr(FILENAME, 9)] }
		/^#include ".*\// {
			split($2, used, "[\"/]")
			if (own[1] == "include" || used[2] != own[2]) needed[substr($2, 2, length($2) - 2)]
		}
		END {
			for (name in shared) if (!(name in needed)) print "include/" name
			for (name in needed) if (!(name in shared)) print "src/" name
		}' {} + | sort
}

@test "a header is in include/ exactly if another folder needs it" {
	same "$(misplaced_headers)" ''

	cd "$BATS_TEST_TMPDIR"
	mkdir -p {src,include}/{base,plan}
	echo '#pragma once' | tee src/base/path.h include/base/text.h include/plan/masks.h
	printf '#include "%s"\n' base/path.h base/text.h plan/masks.h >src/plan/plan.c
	same "$(misplaced_headers)" $'include/plan/masks.h\nsrc/base/path.h'
}

@test "the trusted core has under 4,000 lines" {
	count=$(find src/sandbox include/sandbox -name '*.[ch]' -exec cat {} + | wc -l)
	[ "$count" -gt 1000 ]
	[ "$count" -lt 4000 ]
}

# Prints each source file that a document names, by its path below src/ or src/sync/, and that does not exist.
missing_sources() {
	local name
	grep -oE '[a-z_/]+/[a-z_0-9]+\.(c|h|mk)\b' "$1" | sort -u | while read -r name; do
		[ -n "$(ls -d {.,src,include,{src,include}/sync,tests}/"$name" 2>/dev/null)" ] || echo "$name"
	done
}

@test "the files that the map of the sources and the reading order name exist" {
	same "$(missing_sources src/README.md)$(missing_sources man/agentwrap.7)" ''

	echo 'sandbox/confine.c, files/walk.h and sandbox/gone.c' >"$BATS_TEST_TMPDIR/map"
	same "$(missing_sources "$BATS_TEST_TMPDIR/map")" sandbox/gone.c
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
