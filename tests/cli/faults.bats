#!/usr/bin/env bats
# The system calls of a sandbox's set-up fail in turn; tests/tools/saboteur.c says what has to hold.
# STRIDE=1 fails every one, which takes up to 20 minutes, and so PATIENCE=4.
load common
load running

@test "after a failed system call the command starts with the whole plan or not at all, and nothing is left" {
	not_sanitized
	for file in .claude/.credentials.json .local/share/keyrings/login .cache/huggingface/token .config/git/credentials \
		.cargo/{bin/cargo,credentials.toml} data/private app/{.env,file}; do
		put ~/"$file"
	done
	inside 'echo pending >made'
	printf '%s\n' '[mounts]' 'ro = ~/data' 'mask = ~/data/private' '[run]' 'hide = .env' '[env]' 'unset = SECRET' >>"$STATE/config"
	SECRET=text "$TOOLS/saboteur" "${STRIDE:-23}" "$AGENTWRAP" --quiet --backend="$ENGINE" --mount-home -- true </dev/null |
		tee ../outcome >&3
	grep -E ' [1-9][0-9]+ refused, [1-9][0-9]* started, 0 breaches' ../outcome
	pending_is 'A made'
	no_mounts_or_locks
}
