#!/usr/bin/env bats
# The man pages against the option table.
load ../cli/common

setup() { cd "$SOURCE" || return; }

real_flags() { "$AGENTWRAP" --help=all | sed -nE 's/^  --([a-z0-9-]+).*/\1/p' | sort; }

# Prints the given column of the table's rows, flag or key, where a row has it.
table_column() {
	sed -nE 's/^\t\{ (NULL|"[^"]+"), (NULL|"[^"]+"), ARG_.*/\1 \2/p' src/config/options.c |
		cut -d ' ' -f "$1" | grep -v NULL | tr -d '"' | sort
}

# section TITLE PAGE
section() { awk -v title=".Sh $1" '/^\.Sh / { within = $0 == title } within' "$2"; }

@test "the full help lists every flag of the option table" {
	contains "$(real_flags)" sync-out
	same "$(real_flags)" "$(table_column 1)"
}

@test "agentwrap(1) has one entry for each flag, and no other" {
	same "$(section OPTIONS man/agentwrap.1 | sed -nE 's/^\.It Fl -([a-z0-9-]+).*/\1/p' | sort)" "$(real_flags)"
}

@test "agentwrap(5) has one entry for each config key, under its section, and no other" {
	contains "$(table_column 2)" mounts.ro
	same "$(section KEYS man/agentwrap.5 | awk '
		/^\.Ss / { split($2, title, "[][]") }
		/^\.It Cm / { print title[2] "." $3 }' | sort)" "$(table_column 2)"
}

# Flags that are marked up as such, and those in an example, up to the command's own.
# Another program's flag is written with Li.
named_flags() {
	{
		grep -ohE '\bFl -[a-z0-9-]+' "$@"
		grep -ohE '\bagentwrap +[^|;`]*' "$@" | sed 's/ -- .*//' | grep -oE ' --[a-z0-9-]+'
	} | sed -E 's/^(Fl| -) ?-//' | sort -u
}

@test "neither the pages nor the README name a flag that does not exist" {
	same "$(named_flags man/*.[1-8] README.md | comm -23 - <(real_flags))" ''

	printf '.Fl -one ,\nagentwrap --two x --three -- make --four\n' >"$BATS_TEST_TMPDIR/page"
	same "$(named_flags "$BATS_TEST_TMPDIR/page")" "$(printf '%s\n' one three two)"
}

# Mere remarks on style include each page referred to that is not installed.
@test "mandoc has no warning about the pages" {
	needs mandoc
	run -0 mandoc -Tlint -Wwarning man/*.[1-8]
	same "$output" ''
}
