# For the tests of git: the project is a repository with one commit, of the files a and b.
# shellcheck disable=SC2016

# What a user sees of a repository.
GIT_VIEW='git status --short --branch; git log --all --format="%H %D %s" | sort; git stash list; git diff --cached'

make_repository() {
	git init -q "$1"
	seq 9 >"$1/a"
	echo b >"$1/b"
	git -C "$1" add .
	git -C "$1" commit -qm first
}

setup() {
	common_setup
	make_repository "$PROJECT"
}

git_view() { bash -c "$GIT_VIEW"; }
subjects() { git log --format=%s "$@" | paste -sd ' '; }
status_is() { same "$(git status --short)" "$(printf '%s\n' "$@")"; }

# commit FILE SUBJECT: prints a script that appends the subject to the file and commits it.
commit() { echo "mkdir -p $(dirname "$1"); echo $2 >>$1; git add -f $1; git commit -qm $2"; }
host_commit() { bash -ec "$(commit "$@")"; }

# The listing, without the ids.
review_is() { same "$(aw --check-diff "$PROJECT" | sed -E 's/\b[0-9a-f]{7}\b/ID/g')" "$(printf '%s\n' "$@")"; }

# Syncs, and expects git to say on the host what it said inside.
syncs_alike() {
	local seen
	seen=$(inside "$GIT_VIEW")
	aw --quiet --sync-out "$PROJECT"
	same "$(git_view)" "$seen"
	git fsck --no-dangling
	in_sync
	same "$(inside "$GIT_VIEW")" "$seen"
}

# Runs the command that the last output gave for taking the commits in.
merge_as_told() {
	# shellcheck disable=SC2154
	GIT_EDITOR=true bash -ec "$(sed -n 's/^agentwrap: to take the commits in: //p' <<<"$output")"
}

fingerprint() { find "$1" -type f -exec cksum {} + | sort; }
