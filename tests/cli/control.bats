#!/usr/bin/env bats
# The control socket: who may ask what of a run, and what a bad client costs it.
# shellcheck disable=SC2016
load common
load running

# A Python program that starts in the sandbox's directory. A message is its type, job, value and flags, then text.
PRELUDE='
import os, socket, struct, sys, time
os.chdir(sys.argv[1])
REQUEST, REPLY, FAILED = 19, 20, 14
def new(): return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
def connect():
    client = new()
    client.connect("entrance")
    return client
def show(client):
    answer = client.recv(9000)
    print({REPLY: "reply", FAILED: "refused"}[struct.unpack_from("I", answer)[0]], answer[16:].decode())
def ask(version, kind):
    client = connect()
    client.send(struct.pack("IIiI", REQUEST, version, kind, 0))
    show(client)
'
talk() { "${WRAPPER[@]}" python3 -c "$PRELUDE$1" "$(sandbox_dir)"; }

# Leaves the program running once it has printed a line, and OUTPUT open for the rest.
keep_talking() {
	exec {OUTPUT}< <(exec python3 -uc "$PRELUDE$1"$'\ntime.sleep(100)' "$(sandbox_dir)" 3>&- {RUN_IN}>&-)
	SERVERS+=($!)
	read -r -u "$OUTPUT" _
}

setup() {
	needs python3
	common_setup
	WRAPPER=()
	start_run
}

@test "an unknown request, another version and garbage are refused, and the run goes on" {
	same "$(talk 'ask(1, 0)')" 'reply '
	for request in 'ask(1, 99)' 'ask(1, -1)' 'ask(2, 0)' 'c = connect(); c.send(b"x"); show(c)'; do
		contains "$(talk "$request")" 'which does not know this request; use the agentwrap that started it'
	done
	contains "$(talk 'ask(1, 2)')" "refused this run is not a server's"
	talk 'connect().close()'
	during true
	finish_run
}

@test "silent clients hold up nobody, and are told why they are dropped" {
	keep_talking 'silent = [connect() for _ in range(20)]; print(); show(silent[0])'
	quietly --enter -- true
	run ! read -r -t 0 -u "$OUTPUT"
	read -r -u "$OUTPUT" line
	contains "$line" 'got no request; use the agentwrap that started it'
	finish_run
}

@test "a flood of clients while init is stopped does not block the supervisor" {
	mapfile -t children < <(descendants "$RUN_PID")
	kill -STOP "${children[@]}"
	keep_talking '
for _ in range(600):
    client = connect()
    client.send(struct.pack("IIiI", REQUEST, 1, 0, 0))
    client.close()
print()'
	timeout $((20 * ${PATIENCE:-1})) "$AGENTWRAP" --quiet --abort
	ended "$RUN_PID" "${children[@]}"
}

@test "only its owner can use it, and not from a pid namespace such as fuse-overlayfs has" {
	same "$(stat -c %a "$(sandbox_dir)/entrance")" 600
	run ! during "test -e '$(sandbox_dir)/entrance'"
	WRAPPER=(unshare --map-current-user --fork)
	same "$(talk 'ask(1, 0)')" 'reply '
	WRAPPER+=(--pid)
	contains "$(talk 'ask(1, 0)')" "refused only the run's own user"
	finish_run
}

@test "--abort is a request, and a signal if the socket is gone" {
	lacks "$(aw --verbose --abort 2>&1)" signal
	ended "$RUN_PID"
	start_run
	rm "$(sandbox_dir)/entrance"
	contains "$(aw --verbose --abort 2>&1)" 'gets a signal instead'
	ended "$RUN_PID"
}

@test "--abort ends a run that is still starting" {
	finish_run
	script ~/bin/slow '#!/bin/sh' 'sleep 2; echo {}; exec cat'
	config '[sidecar slow]' "command = $HOME/bin/slow" "ro = $HOME/bin"
	"$AGENTWRAP" --backend="$ENGINE" --quiet -- sleep 1000 3>&- &
	RUN_PID=$!
	eventually test -S "$(sandbox_dir)/entrance"
	timeout $((20 * ${PATIENCE:-1})) "$AGENTWRAP" --quiet --abort
	wait "$RUN_PID" || code=$?
	same "$code" 143
	no_mounts_or_locks
}

@test "--enter says that a run is of an older release, and --abort ends it" {
	# The init of 0.1.0 speaks first, with a message of type 8.
	keep_talking '
os.unlink("entrance")
old = new()
old.bind("entrance")
old.listen()
print()
while True:
    client = old.accept()[0]
    client.send(struct.pack("IIiI", 8, 0, 0, 0))'
	refused 125 'started by an older release of agentwrap' aw --enter -- true
	cp "$STATE/config" ~/before
	refused 125 'started by an older release of agentwrap' aw --grant --save --allow-domain site.test
	cmp ~/before "$STATE/config"
	aw --abort
	ended "$RUN_PID"
}
