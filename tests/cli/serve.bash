# A server for one test. Each reply that api gets is held to contrib/openapi.yaml when the test ends.
load ../cli/common
load ../cli/running

TOKEN=a-token-for-tests
SERVERS=()

setup() {
	needs curl
	needs jq
	common_setup
	unset AGENTWRAP_API_TOKEN {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
	REPLIES=$BATS_TEST_TMPDIR/replies
	LOG=$BATS_TEST_TMPDIR/server.log
	mkdir "$REPLIES"
}

teardown() {
	[ -z "${SERVER-}" ] || stop_server
	[ ${#SERVERS[@]} = 0 ] || kill -KILL "${SERVERS[@]}"
	common_teardown
	[ ! -e "$REPLIES/index" ] || /usr/bin/python3 "$SOURCE/tests/cli/openapi.py" "$SOURCE/contrib/openapi.yaml" "$REPLIES"
}

# start_server [OPTION...]: sets SERVER and URL.
start_server() {
	local announcement
	exec {announcement}< <(AGENTWRAP_API_TOKEN=$TOKEN exec "$AGENTWRAP" --backend="$ENGINE" --serve=0 --json "$@" 2>>"$LOG" 3>&-)
	SERVER=$!
	read -r -u "$announcement" URL || ! cat "$LOG"
	URL=$(jq -r .url <<<"$URL")
}

stop_server() {
	local pid=$SERVER
	SERVER=
	kill "$pid"
	wait "$pid"
}

# api STATUS METHOD ROUTE [CURL OPTION...]: prints the body.
api() {
	local body status type
	body=$(mktemp "$REPLIES/XXXXXX")
	read -r status type < <(curl -sS -X "$2" -H "Authorization: ${AUTHORIZATION-Bearer $TOKEN}" -o "$body" \
		-w '%{http_code} %{content_type}\n' "${@:4}" "$URL/v1$3")
	echo "$2 /v1${3%%\?*} $status $type ${body##*/}" >>"$REPLIES/index"
	cat "$body"
	same "$status" "$1" || ! head -c 1000 "$body" >&2
}

# fails STATUS TEXT METHOD ROUTE [CURL OPTION...]
fails() {
	local body
	body=$(api "$1" "${@:3}")
	contains "$(jq -r .error <<<"$body")" "$2"
}

# create [JSON]: sets ID, and S to its route.
create() {
	ID=$(api 201 POST /sandboxes --data-binary "${1-}" | jq -er .id)
	S=/sandboxes/$ID
}

# call COMMAND [JSON]: prints the result.
call() { api 200 POST "$S/run" --data-binary "$(jq -nc --arg command "$1" "{\$command} + ${2:-null}")"; }

# served COMMAND: behaves as the command does.
served() {
	local result
	result=$(call "$1") || return
	jq -j .stdout <<<"$result"
	jq -j .stderr <<<"$result" >&2
	return "$(jq .exit_code <<<"$result")"
}

sandboxes_on_disk() { aw --list --json | jq -r '.sandboxes[].sandbox' | xargs; }
none_on_disk() { same "$(sandboxes_on_disk)" ''; }

# The number of sleeps of that length which run inside.
sleeps() { served "ps -eo args= | grep -cx 'sleep $1'" || true; }
sleeps_are() { same "$(sleeps "$1")" "$2"; }
