#!/usr/bin/env bats
# --allow-wayland, --allow-dbus, --allow-keyring and --allow-flatpak.
load ../cli/common
load ../cli/running
load own-host

setup() {
	common_setup
	make_host
	export XDG_RUNTIME_DIR=$BATS_TEST_TMPDIR/run
	mkdir -m 700 "$XDG_RUNTIME_DIR"
	put "$XDG_RUNTIME_DIR/secret"
	KEYRINGS=~/.local/share/keyrings
}

serve_wayland() {
	needs weston
	needs wayland-info
	background "${HOST[@]}" weston --backend=headless-backend.so --shell=kiosk-shell.so --no-config --socket="$1"
	eventually test -S "$XDG_RUNTIME_DIR/$1"
}

# serve_bus ADDRESS: sets BUS to the address that the daemon gives out.
serve_bus() {
	needs dbus-daemon
	needs dbus-send
	getent passwd "$(id -u)" >/dev/null || skip 'dbus-daemon needs a user name'
	local file=$BATS_TEST_TMPDIR/bus${#SERVERS[@]}
	put "$file.conf" "<busconfig><type>session</type><listen>$1</listen><auth>EXTERNAL</auth><policy context='default'>
		<allow send_destination='*'/><allow receive_sender='*'/></policy></busconfig>"
	background "${HOST[@]}" sh -c 'exec dbus-daemon --config-file="$0.conf" --print-address >"$0"' "$file"
	eventually test -s "$file"
	BUS=$(cat "$file")
}

BUS_ID=(dbus-send --session --print-reply=literal --dest=org.freedesktop.DBus / org.freedesktop.DBus.GetId)
bus_id() { DBUS_SESSION_BUS_ADDRESS=$BUS host "${BUS_ID[@]}"; }
runtime_entries() { quietly "$@" -- sh -c 'ls -A "$XDG_RUNTIME_DIR"' | xargs; }

@test "the compositor answers with the grant, and not without it" {
	serve_wayland wayland-1
	export WAYLAND_DISPLAY=wayland-1
	contains "$(quietly --allow-wayland --clearenv -- wayland-info)" wl_compositor
	run ! quietly --keep-env 'WAYLAND_*' --keep-env 'XDG_*' -- wayland-info
	same "$(runtime_entries --allow-wayland)" wayland-0
	contains "$(aw --dry-run --allow-wayland)" "wayland    $XDG_RUNTIME_DIR/wayland-1"

	WAYLAND_DISPLAY=$XDG_RUNTIME_DIR/wayland-1
	unset XDG_RUNTIME_DIR
	contains "$(quietly --allow-wayland --mount-ro "${WAYLAND_DISPLAY%/*}" -- wayland-info)" wl_compositor
}

@test "the runtime directory inside is private and writable" {
	serve "$XDG_RUNTIME_DIR/wayland-0"
	before=$(fingerprint "$XDG_RUNTIME_DIR")
	same "$(quietly --allow-wayland -- sh -ec 'cd "$XDG_RUNTIME_DIR"; mkdir new; stat -c "%a %u" .')" "700 $(id -u)"
	run ! quietly --allow-wayland -- sh -c 'chmod 777 "$XDG_RUNTIME_DIR/wayland-0"'
	same "$(fingerprint "$XDG_RUNTIME_DIR")" "$before"
	same "$(runtime_entries --allow-wayland)" wayland-0
}

@test "a name that is no socket shows nothing" {
	for name in wayland-0 . secret; do
		WAYLAND_DISPLAY=$name refused 125 'no compositor listens at' aw --allow-wayland -- true
	done
	refused 125 "no session bus listens at $XDG_RUNTIME_DIR/bus" aw --allow-dbus -- true
	DBUS_SESSION_BUS_ADDRESS=unix:path=$XDG_RUNTIME_DIR refused 125 'no session bus listens' aw --allow-dbus -- true
	DBUS_SESSION_BUS_ADDRESS=unix:abstract=gone refused 125 'no session bus listens at @gone' aw --allow-dbus -- true
	DBUS_SESSION_BUS_ADDRESS=autolaunch: refused 125 'names no Unix socket' aw --allow-dbus -- true
	refused 125 'has nothing of flatpak' aw --allow-flatpak -- true
	XDG_RUNTIME_DIR='' refused 125 'XDG_RUNTIME_DIR names no directory' aw --allow-wayland -- true
}

@test "a config that asks for a desktop still serves a login without one" {
	config '[grants]' 'wayland = yes' 'dbus = yes' 'flatpak = yes'
	put "$KEYRINGS/login.keyring" words
	run -0 --separate-stderr quietly -- sh -c 'echo "${XDG_RUNTIME_DIR-unset}"; test ! -e "$0"' "$KEYRINGS"
	same "$output" unset
	same "${#stderr_lines[@]}" 3
}

@test "a link that a sandbox could have planted does not lead to another socket" {
	serve "$XDG_RUNTIME_DIR/other"
	ln -s "$XDG_RUNTIME_DIR/other" link
	WAYLAND_DISPLAY=$PROJECT/link refused 125 'could have planted' aw --allow-wayland -- true
}

@test "the session bus answers with the grant, and not without it" {
	serve_bus "unix:path=$XDG_RUNTIME_DIR/bus"
	same "$(quietly --allow-dbus --clearenv -- "${BUS_ID[@]}")" "$(bus_id)"

	serve_bus "unix:path=$XDG_RUNTIME_DIR/a%20b%2c"
	export DBUS_SESSION_BUS_ADDRESS="unix:path=/gone;$BUS"
	same "$(quietly --allow-dbus --allow-net -- "${BUS_ID[@]}")" "$(bus_id)"
	same "$(runtime_entries --allow-dbus)" bus
	run ! quietly --keep-env 'DBUS_*' -- "${BUS_ID[@]}"
}

@test "an abstract bus is relayed, and no other abstract socket" {
	serve_bus unix:abstract=other
	serve_bus unix:abstract=session
	export DBUS_SESSION_BUS_ADDRESS=$BUS
	same "$(quietly --allow-dbus --allow-net -- "${BUS_ID[@]}")" "$(bus_id)"

	start_run --allow-dbus
	same "$(during "${BUS_ID[*]}")" "$(bus_id)"
	run ! during "DBUS_SESSION_BUS_ADDRESS=unix:abstract=other ${BUS_ID[*]}"
	processes=$(descendants "$RUN_PID")
	kill_run
	# shellcheck disable=SC2086
	eventually ended $processes
}

@test "the relay passes descriptors and bulk data both ways, for more clients than it holds at once" {
	PATH=/usr/bin:$PATH # A version manager's shim does not work inside.
	needs python3
	background "${HOST[@]}" python3 -c 'if 1:
		import socket
		server = socket.socket(socket.AF_UNIX)
		server.bind("\0echo")
		server.listen()
		while True:
			with server.accept()[0] as peer:
				while (got := socket.recv_fds(peer, 4096, 4))[0]:
					socket.send_fds(peer, [got[0]], got[1])'
	eventually host grep -q @echo /proc/net/unix
	DBUS_SESSION_BUS_ADDRESS=unix:abstract=echo quietly --allow-dbus -- python3 -c 'if 1:
		import os, socket, threading
		def call():
			peer = socket.socket(socket.AF_UNIX)
			peer.connect(os.environ["XDG_RUNTIME_DIR"] + "/bus")
			return peer
		for _ in range(300):
			call().close()
		peer, (out, into), data = call(), os.pipe(), os.urandom(4 << 20)
		socket.send_fds(peer, [b"x"], [into])
		returned = socket.recv_fds(peer, 1, 1)[1][0]
		os.write(returned, b"through")
		os.close(returned)
		assert os.read(out, 9) == b"through"
		threading.Thread(target=lambda: (peer.sendall(data), peer.shutdown(socket.SHUT_WR))).start()
		assert peer.makefile("rb").read() == data'
}

@test "the keyrings can be read with the grant, and never written" {
	put "$KEYRINGS/login.keyring" words
	put ~/.local/share/neighbour
	for options in --clearenv --mount-home --mount-rw=~/.local --mount-overlay=~/.local; do
		run ! quietly "$options" -- cat "$KEYRINGS/login.keyring"
		same "$(quietly --allow-keyring "$options" -- sh -c 'cat "$0/login.keyring"; ! touch "$0/new" 2>/dev/null' "$KEYRINGS")" words
	done
	same "$(quietly --allow-keyring -- ls ~/.local/share) $(ls "$KEYRINGS")" 'keyrings login.keyring'
}

@test "the keyrings are found through XDG_DATA_HOME and through links" {
	put ~/dotfiles/local/share/keyrings/login.keyring linked
	ln -s dotfiles/local ~/.local
	put ~/data/keyrings/login.keyring moved
	for options in --clearenv --mount-home; do
		same "$(XDG_DATA_HOME=~/data quietly --allow-keyring "$options" -- \
			sh -c 'cat ~/.local/share/keyrings/* "$XDG_DATA_HOME"/keyrings/*')" $'linked\nmoved'
	done
}

@test "the bus implies the keyrings, and no other grant does" {
	serve "$XDG_RUNTIME_DIR/bus"
	serve "$XDG_RUNTIME_DIR/wayland-0"
	same "$(quietly --allow-dbus -- true 2>&1)" ''
	contains "$(quietly --allow-keyring -- true 2>&1)" 'has no keyrings to show'

	put "$KEYRINGS/login.keyring" words
	same "$(quietly --allow-dbus --mount-home -- cat "$KEYRINGS/login.keyring")" words
	same "$(quietly --allow-wayland --allow-flatpak --mount-home -- ls "$KEYRINGS")" ''
}

@test "flatpak gets its five entries of the runtime directory, and no other" {
	serve_bus "unix:path=$XDG_RUNTIME_DIR/bus"
	mkdir "$XDG_RUNTIME_DIR"/{.flatpak,.flatpak-cache,.flatpak-helper,doc,systemd}
	serve "$XDG_RUNTIME_DIR/.flatpak-helper/pkcs11"
	start_run --allow-flatpak --clearenv --mount-to-ro "$(realpath "$TOOLS/endpoint")" /tmp/endpoint
	same "$(during 'ls -A $XDG_RUNTIME_DIR' | xargs)" '.flatpak .flatpak-cache .flatpak-helper bus doc'
	same "$(during "${BUS_ID[*]}")" "$(bus_id)"
	same "$(during '/tmp/endpoint call $XDG_RUNTIME_DIR/.flatpak-helper/pkcs11')" hello
	during 'echo saved >$XDG_RUNTIME_DIR/doc/file'
	finish_run
	same "$(cat "$XDG_RUNTIME_DIR/doc/file")" saved

	rmdir "$XDG_RUNTIME_DIR/.flatpak-cache"
	same "$(runtime_entries --allow-flatpak --allow-dbus)" '.flatpak .flatpak-helper bus doc'
	host test ! -e "$XDG_RUNTIME_DIR/.flatpak-cache"
}
