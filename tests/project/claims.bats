#!/usr/bin/env bats
# agentwrap(7) against the tests. After each claim the page has lines of the form
#   .\" test: FILE: NAME
load ../cli/common

PAGE=man/agentwrap.7

setup() { cd "$SOURCE" || return; }

# Prints each such line that names no test.
dangling() {
	local line
	grep -iE '^\.\\" *tests?\b' "$1" | while IFS= read -r line; do
		[[ $line =~ ^'.\" test: '(tests/[^:]+\.bats)': '(.+)$ ]] &&
			grep -qsxF "@test \"${BASH_REMATCH[2]}\" {" "${BASH_REMATCH[1]}" || echo "$line"
	done
}

# Prints each item and subsection that names none. Only what is left open, and the reading order, may do without.
unheld() {
	awk '
		function finish() { if (part) print part; part = "" }
		/^\.(Sh|Ss|It|El)( |$)/ { finish() }
		/^\.Sh / { protects = $0 !~ /^\.Sh (WHAT IS LEFT OPEN|READING ORDER)/ }
		/^\.(Ss|It)( |$)/ && protects { part = FNR ": " $0 }
		/^\.\\" test: / { part = "" }
		END { finish() }' "$1"
}

@test "every test that the security page names exists" {
	same "$(dangling $PAGE)" ''

	good=".\\\" test: tests/project/claims.bats: $BATS_TEST_DESCRIPTION"
	bad=("${good% *}" "${good/claims/manual}" "${good/claims/gone}" "${good/test: /test }")
	printf '%s\n' "$good" "${bad[@]}" >"$BATS_TEST_TMPDIR/page"
	same "$(dangling "$BATS_TEST_TMPDIR/page")" "$(printf '%s\n' "${bad[@]}")"
}

@test "every item and subsection that says what is protected names a test" {
	same "$(unheld $PAGE)" ''

	grep -v '^\.\\" test: ' $PAGE >"$BATS_TEST_TMPDIR/page"
	run -0 unheld "$BATS_TEST_TMPDIR/page"
	for part in $'.It\n' '.It Namespaces' '.Ss As root' '.It Git'; do
		contains "$output" "$part"
	done
	lacks "$output" '.It The kernel'
}

@test "the page names every test of tests/cli/claims.bats" {
	same "$(sed -n 's|^\.\\" test: tests/cli/claims\.bats: ||p' $PAGE | sort -u)" \
		"$(sed -n 's/^@test "\(.*\)" {$/\1/p' tests/cli/claims.bats | sort)"
}
