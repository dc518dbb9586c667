# For the tests of held changes.
# shellcheck disable=SC2016

held_paths() { aw --check-diff --json | jq -r '.projects[].changes[] | select(.held) | .path' | LC_ALL=C sort; }
holds_just() { diff <(held_paths) <(printf '%s\n' "$@" | LC_ALL=C sort); }
plant() { inside "for path in $*; do"' mkdir -p "$(dirname "$path")"; echo planted >"$path"; done'; }

# save PATH TEXT: writes a file, with printf's escapes.
save() { mkdir -p "$(dirname "$1")" && printf '%b\n' "$2" >"$1"; }

# The sandbox makes the files that lie in this directory of the host's.
bring_in() { tar -C "$1" -c . | aw --quiet "$PROJECT" -- tar -xm --no-same-owner --no-overwrite-dir; }

# runs_only_if_risky COMMAND...: what is pending makes the command write MARKER on the host, but a plain sync keeps it in.
runs_only_if_risky() {
	run -1 aw --sync-out "$PROJECT"
	"$@" </dev/null || true
	[ ! -e "$MARKER" ]
	aw --sync-out --sync-risky "$PROJECT"
	"$@" </dev/null || true
	[ -e "$MARKER" ]
}
