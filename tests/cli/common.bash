# What every test of the binary starts from: an empty home, and the project ~/app as the working directory.
# AGENTWRAP names the binary, ENGINE the overlay engine, TOOLS the built tests/tools and SOURCE the top of the sources.
bats_require_minimum_version 1.5.0

: "${ENGINE:=fuse}"
: "${AGENTWRAP:=$BATS_TEST_DIRNAME/../../build/agentwrap}"
: "${TOOLS:=$BATS_TEST_DIRNAME/../../build/tests/tools}"
: "${SOURCE:=$BATS_TEST_DIRNAME/../..}"

common_setup() {
	export HOME=$BATS_TEST_TMPDIR/home GIT_CONFIG_NOSYSTEM=1 LC_ALL=C.UTF-8
	unset AGENTWRAP_HOME AGENTWRAP_ACTIVE NO_COLOR
	# shellcheck disable=SC2046 # one word for each variable that moves a tool
	unset $(sed -nE 's/^(tool|store)\t\$\{?(\w+).*/\2/p' "$SOURCE/profiles/home.list")
	PROJECT=$HOME/app
	STATE=$HOME/.agent_sandboxes
	umask 022
	mkdir -p "$PROJECT"
	printf '[user]\nname = Test\nemail = test@example.org\n[init]\ndefaultBranch = main\n' >"$HOME/.gitconfig"
	cd "$PROJECT" || return
}

common_teardown() {
	if [ -n "${RUN_PID-}" ]; then
		kill "$RUN_PID" 2>/dev/null || true
		wait "$RUN_PID" || true
	fi
	chmod -R u+rwX "$BATS_TEST_TMPDIR" 2>/dev/null || true
}

setup() { common_setup; }
teardown() { common_teardown; }

aw() { "$AGENTWRAP" --backend="$ENGINE" "$@"; }

# Runs a shell script in the project's sandbox, and stops it at its first failure.
inside() { aw --quiet "$PROJECT" -- bash -euc "$1"; }

sandbox_dir() {
	local project=${1:-$PROJECT}
	echo "$STATE/${project##*/}_$(echo "$project" | md5sum | cut -c1-6)"
}

# Starts a run that goes on until finish_run. Each during runs one line in it, and gives its output and status.
start_run() {
	local pipes=$BATS_TEST_TMPDIR/pipes
	rm -rf "$pipes" && mkdir "$pipes" && mkfifo "$pipes/in" "$pipes/out"
	# shellcheck disable=SC2016
	"$AGENTWRAP" --backend="$ENGINE" --quiet "$@" "$PROJECT" -- "${SHELL_INSIDE:-bash}" -c \
		'while read -r line; do (eval "$line") </dev/null; printf "\0%s\0" $?; done' \
		<"$pipes/in" >"$pipes/out" 3>&- &
	RUN_PID=$!
	exec {RUN_IN}>"$pipes/in" {RUN_OUT}<"$pipes/out"
	during true
}

threads() { cat /proc/"$RUN_PID"/task/*/comm; }
is_watched() { threads | grep -qx watch; }
start_watched() { start_run "$@" && eventually is_watched && sleep 0.1; }

# The kernel engine's bases are recorded a moment after the write, and a host's edit before that is a conflict.
has_base() { grep -qzs " $1\$" "$(sandbox_dir "$PROJECT")/base-log"; }
watch_is_idle() { sleep 0.006 && ! grep -qs '(watch) [RD]' /proc/"$RUN_PID"/task/*/stat; }

during() {
	local text code
	printf '%s\n' "$1" >&"$RUN_IN"
	IFS= read -r -d '' -u "$RUN_OUT" text && read -r -d '' -u "$RUN_OUT" code || return
	[ "$ENGINE" != kernel ] || eventually watch_is_idle
	printf '%s' "$text"
	return "$code"
}

# shows SCRIPT TEXT: before long, the script prints the text inside the run.
gives() { [ "$(during "{ $1; } 2>&1")" = "$2" ]; }
shows() { eventually gives "$1" "$2" || same "$(during "{ $1; } 2>&1")" "$2"; }

finish_run() {
	exec {RUN_IN}>&- {RUN_OUT}<&-
	wait "$RUN_PID"
	RUN_PID=
}

# Retries a command for up to ten seconds.
eventually() {
	local _
	for _ in $(seq 200); do
		"$@" && return
		sleep 0.05
	done
	"$@"
}

same() {
	[ "$1" = "$2" ] && return
	printf 'got:\n%s\nwanted:\n%s\n' "$1" "$2" >&2
	return 1
}

contains() {
	[[ $1 == *"$2"* ]] && return
	printf 'got:\n%s\nwanted in it:\n%s\n' "$1" "$2" >&2
	return 1
}

lacks() {
	[[ $1 != *"$2"* ]] && return
	printf 'got:\n%s\nnot wanted in it:\n%s\n' "$1" "$2" >&2
	return 1
}

# pending_is LINE...: what --check-diff prints.
pending_is() { same "$(aw --check-diff "$PROJECT")" "$(printf '%s\n' "$@")"; }
in_sync() { pending_is 'In sync.'; }

needs_root() { [ "$(id -u)" = 0 ] || skip 'needs root'; }
needs_user() { [ "$(id -u)" != 0 ] || skip 'needs an ordinary user'; }
only_engine() { [ "$ENGINE" = "$1" ] || skip "only for the $1 engine"; }
needs() { command -v "$1" >/dev/null || skip "needs the program $1"; }
needs_fuse() { [[ -r /dev/fuse && -w /dev/fuse ]] || skip 'needs /dev/fuse'; }
not_sanitized() { [ -z "${SANITIZED-}" ] || skip 'not under the sanitizers'; }
