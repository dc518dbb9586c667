# Reads the list of allowed skips, then the TAP output of one file in one pass. Writes a line for each test to the
# file named by tally: passed, failed or skipped, then the name, then the pass or the reason.
function record(verdict, name, detail) {
	printf "%s\t%s: %s\t%s\n", verdict, file, name, detail >tally
	count[verdict]++
}

function fail(name) {
	record("failed", name, "[" pass "]")
	report = report "not ok " name "\n"
}

function is_allowed(reason,    pattern) {
	for (pattern in allowed)
		if (reason == pattern || (pattern ~ /\*$/ && index(reason, substr(pattern, 1, length(pattern) - 1)) == 1))
			return 1
	return 0
}

NR == FNR { if (/^[^#]/) allowed[$0]; next }

/^1\.\.[0-9]+$/ { planned = substr($0, 4) + 0; next }

/^(not )?ok [0-9]+ / {
	seen++
	name = $0
	sub(/^(not )?ok [0-9]+ (- )?/, "", name)
	at = index(name, " # skip")
	if (/^not/)
		fail(name)
	else if (!at)
		record("passed", name, pass)
	else if (is_allowed(substr(name, at + 8)))
		record("skipped", substr(name, 1, at - 1), substr(name, at + 8))
	else
		fail(name " (a reason that tests/skips does not list)")
	next
}

{ report = report $0 "\n" }

END {
	if (!seen || seen != planned || (status && !count["failed"]))
		fail("ended with status " status " after " seen + 0 " of " planned + 0 " tests")
	printf "%-4s %-22s %-34s %3d passed %3d skipped %3d s\n%s", count["failed"] ? "FAIL" : "ok", pass, file,
		count["passed"], count["skipped"], seconds, count["failed"] ? report : ""
}
