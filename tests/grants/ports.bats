#!/usr/bin/env bats
# --allow-host-port and --publish.
load ../cli/common
load ../cli/running

@test "--allow-host-port opens that port of the host's, and no other" {
	serve 0 && database=$ADDRESS
	serve 0 && neighbour=$ADDRESS
	call=(--mount-ro "$TOOLS" -- "$TOOLS/endpoint" call)
	run -1 quietly "${call[@]}" "$database"
	run -0 quietly --allow-host-port "$database" "${call[@]}" "$database"
	same "$output" hello
	run -1 quietly --allow-host-port "$database" "${call[@]}" "$neighbour"
	contains "$output" 'Connection refused'
}
