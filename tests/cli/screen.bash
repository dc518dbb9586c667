# Runs the binary on a pty.

# on_terminal ARG...: what the terminal gets, without the carriage returns that it adds.
on_terminal() {
	local status=0
	SHELL=$BASH command script -qec "$(printf '%q ' "$AGENTWRAP" "$@")" /dev/null </dev/null >"$BATS_TEST_TMPDIR/screen" || status=$?
	sed 's/\r$//' "$BATS_TEST_TMPDIR/screen"
	return "$status"
}
