# The programs of contrib/ find agentwrap on PATH, and its engine in the config.
load ../cli/serve

put_on_path() {
	mkdir ~/bin
	ln -s "$AGENTWRAP" ~/bin/agentwrap
	PATH=~/bin:$PATH
	config '[run]' "backend = $ENGINE"
}

# These servers take ports of their own choice, which is safe only with a network of the test's own.
needs_own_network() { [ -n "${TEST_NAMESPACES-}" ] || skip 'needs root'; }

# background NAME COMMAND...: it ends with the test.
background() {
	"${@:2}" >"$BATS_TEST_TMPDIR/$1.log" 2>&1 3>&- &
	SERVERS+=($!)
}
