#!/usr/bin/env bats
# The real claude CLI at work on agentwrap's own sources, with a mock in place of the model.
load ../cli/common

teardown() {
	[ -z "${MOCKS-}" ] || kill "${MOCKS[@]}"
	common_teardown
}

# Leaves an installed binary whose checkout is gone, and a clone of that checkout as the project.
install_and_clone() {
	local checkout=$BATS_TEST_TMPDIR/checkout
	mkdir "$checkout"
	cp -R "$SOURCE"/{Makefile,src,include,profiles,contrib} "$checkout"
	echo /build/ >"$checkout/.gitignore"
	git -C "$checkout" init -q
	git -C "$checkout" add .
	git -C "$checkout" commit -qm Sources
	git clone -q "$checkout" "$PROJECT"
	make -s -C "$checkout" CFLAGS=-O0 PREFIX="$BATS_TEST_TMPDIR/prefix" install
	rm -rf "$checkout"
	export AGENTWRAP=$BATS_TEST_TMPDIR/prefix/bin/agentwrap
}

# The model has the agent run this one command. Whatever else the agent asks of the network, the mock refuses.
start_model() {
	local log=$BATS_TEST_TMPDIR/model.log url
	node "$BATS_TEST_DIRNAME/mock-model.mjs" 0 "$1" >"$log" 2>&1 3>&- &
	MOCKS+=($!)
	eventually grep -q LISTENING "$log"
	url=http://127.0.0.1:$(awk '/LISTENING/ { print $2 }' "$log")
	MODEL=(--setenv ANTHROPIC_BASE_URL "$url" --setenv ANTHROPIC_API_KEY dummy --setenv IS_SANDBOX 1
		--setenv HTTPS_PROXY "$url" --setenv HTTP_PROXY "$url" --setenv NO_PROXY 127.0.0.1)
}

snapshot() { find "$PROJECT" -printf '%p %y %m %s %T@ %C@\n' | sort; }

@test "claude edits and builds a clone inside; the edit reaches the host only by --sync-out" {
	needs claude
	needs node
	# Only root's passes have a network of their own, with nothing but loopback.
	[ -n "${TEST_NAMESPACES-}" ] || skip 'needs root'
	install_and_clone
	start_model 'sed -i "s/^VERSION = .*/VERSION = 9.9.9/" Makefile && make -s CFLAGS=-O0 && build/agentwrap --version'
	before=$(snapshot)

	run -0 aw --allow-net --clearenv "${MODEL[@]}" -- claude -p go --dangerously-skip-permissions
	contains "$output" 'MOCK_DONE agentwrap 9.9.9'
	same "$(snapshot)" "$before"

	run -0 aw --check-diff
	same "${#lines[@]}" 2
	same "${lines[0]}" 'M Makefile'
	contains "${lines[1]}" 'A build/ ('

	aw --sync-out
	same "$(git status --porcelain)" ' M Makefile'
	same "$(build/agentwrap --version)" 'agentwrap 9.9.9'
	in_sync
}

@test "claude reaches its model through the proxy, with no other network" {
	needs claude
	needs node
	needs socat
	[ -n "${TEST_NAMESPACES-}" ] || skip 'needs root'
	start_model 'expr 6 + 36'
	# 127.0.0.1 would be the sandbox's own.
	port=${MODEL[2]##*:}
	socat "TCP-LISTEN:$port,bind=127.0.0.2,fork" "TCP:127.0.0.1:$port" 3>&- &
	MOCKS+=($!)
	eventually socat -u /dev/null "TCP:127.0.0.2:$port" 2>/dev/null
	run -0 aw --allow-domain "127.0.0.2:$port" --clearenv --setenv ANTHROPIC_BASE_URL "http://127.0.0.2:$port" \
		--setenv ANTHROPIC_API_KEY dummy --setenv IS_SANDBOX 1 -- claude -p go --dangerously-skip-permissions
	contains "$output" 'MOCK_DONE 42'
}
