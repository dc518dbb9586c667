#!/usr/bin/env bats
# --allow-x11, against real servers.
load ../cli/common
load ../cli/running
load own-host

setup() {
	common_setup
	needs Xvfb
	needs xdotool
	needs xauth
	make_host
}

# serve_display NUMBER [OPTION...]: a server with the cookie of 32 times that digit, which ~/.Xauthority gets too.
serve_display() {
	local ready=$BATS_TEST_TMPDIR/ready$1 file
	for file in "$BATS_TEST_TMPDIR/cookie$1" ~/.Xauthority; do
		touch "$file"
		xauth -f "$file" add ":$1" . "$(cookie "$1")"
	done
	background "${HOST[@]}" sh -c 'exec Xvfb "$@" 4>"$0"' "$ready" ":$1" "${@:2}" -displayfd 4 -noreset \
		-extension GLX -auth "$BATS_TEST_TMPDIR/cookie$1" -screen 0 "64$1x480x24"
	eventually test -s "$ready"
}

cookie() { printf '%032d' 0 | tr 0 "$1"; }
pointer_on_host() { DISPLAY=$1 host xdotool getmouselocation | cut -d' ' -f1,2; }

@test "the real display works with the grant, in every network, and not without it" {
	serve_display 1
	export DISPLAY=:1
	x=10
	for options in --clearenv --allow-net --mount-home; do
		quietly --allow-x11 "$options" -- xdotool mousemove $((++x)) 20 getmouselocation
		same "$(pointer_on_host :1)" "x:$x y:20"
	done
	run ! quietly --mount-home --setenv DISPLAY :1 -- xdotool getmouselocation
	contains "$(aw --dry-run --allow-x11)" 'your display :1, with its cookie'
}

@test "only that display's socket and cookie are inside" {
	serve_display 1
	serve_display 2
	DISPLAY=unix:2.0 start_run --allow-x11=real
	same "$(during 'xdotool getdisplaygeometry')" '642 480'
	same "$(during 'ls /tmp/.X11-unix')" X2
	same "$(during 'xauth -i list' | sed 's/.* //' | sort -u)" "$(cookie 2)"
	run ! during "xauth -f /tmp/stolen add :1 . $(cookie 1); XAUTHORITY=/tmp/stolen DISPLAY=:1 xdotool getmouselocation"
	run ! during 'XAUTHORITY=/dev/null xdotool getmouselocation'
}

@test "XAUTHORITY is followed, and a server that asks for no cookie needs none" {
	serve_display 1
	serve_display 2 -ac
	mv ~/.Xauthority ~/elsewhere
	DISPLAY=:1 run ! quietly --allow-x11 -- xdotool getdisplaygeometry
	same "$(DISPLAY=:1 XAUTHORITY=~/elsewhere quietly --allow-x11 -- xdotool getdisplaygeometry)" '641 480'
	same "$(DISPLAY=:2 quietly --allow-x11 -- xdotool getdisplaygeometry)" '642 480'
}

@test "a display over TCP works, and opens no other port" {
	serve_display 1 -listen tcp -nolisten unix -nolisten local
	serve_display 2 -listen tcp -ac
	export DISPLAY=localhost:1.0
	same "$(quietly --allow-x11 -- xdotool getdisplaygeometry)" '641 480'
	same "$(quietly --allow-x11 --allow-net -- env DISPLAY=127.0.0.1:2 xdotool getdisplaygeometry)" '642 480'
	run ! quietly --allow-x11 -- env DISPLAY=127.0.0.1:2 xdotool getdisplaygeometry

	admin 'ip address add 192.0.2.1 dev lo'
	xauth -f ~/.Xauthority remove :1
	xauth -f ~/.Xauthority add 192.0.2.1:1 . "$(cookie 1)"
	for network in none host; do
		same "$(DISPLAY=192.0.2.1:1 quietly --allow-x11 --allow-net=$network -- xdotool getdisplaygeometry)" '641 480'
	done
}

@test "a display with only an abstract socket works" {
	serve_display 1 -nolisten unix
	host test ! -e /tmp/.X11-unix/X1
	for network in none host; do
		same "$(DISPLAY=:1 quietly --allow-x11 --allow-net=$network -- xdotool getdisplaygeometry)" '641 480'
	done
}

@test "a missing display stops the run, unless only the config asked for it" {
	refused 125 'DISPLAY is not set; for a private display, use --allow-x11=virtual' aw --allow-x11 -- true
	DISPLAY=:5 refused 125 'no X server listens at DISPLAY=:5' aw --allow-x11 -- true
	DISPLAY=:../x refused 125 'names no display' aw --allow-x11 -- true
	admin 'mkdir -p /tmp/.X11-unix/X5'
	DISPLAY=:5 refused 125 'no X server listens' aw --allow-x11 -- true

	config '[grants]' 'x11 = real'
	run -0 --separate-stderr quietly -- sh -c 'echo "${DISPLAY-unset}"'
	same "$output" unset
	contains "$stderr" 'DISPLAY is not set'
}

@test "a virtual display keeps its state, wants its cookie, and is not the host's" {
	serve_display 1
	before=$(pointer_on_host :1)
	DISPLAY=:1 start_run --allow-x11=virtual --clearenv
	during 'xdotool mousemove 1700 20'
	contains "$(during 'xdotool getmouselocation')" 'x:1700 y:20'
	run ! during 'XAUTHORITY=/dev/null xdotool getmouselocation'
	run ! during "xauth -f /tmp/stolen add :1 . $(cookie 1); XAUTHORITY=/tmp/stolen DISPLAY=:1 xdotool getmouselocation"
	same "$(pointer_on_host :1)" "$before"

	first=$(during 'xauth -i list')
	server=$(process_of_run Xvfb)
	finish_run
	ended "$server"
	[ "$(quietly --allow-x11=virtual -- xauth -i list)" != "$first" ]
	in_sync
}

@test "a virtual display leaves nothing in the host's network or /tmp, and avoids the host's numbers" {
	taken=$(quietly --allow-x11=virtual --dry-run | grep -o 'private display :[0-9]*' | cut -d: -f2)
	background "${HOST[@]}" Xvfb ":$taken" -nolisten unix -extension GLX -screen 0 640x480x24
	eventually host grep -q "X$taken\$" /proc/net/unix
	listeners() { host sh -c 'find /tmp/.X* /run/shared ! -type d; grep -o "@.*" /proc/net/unix | sort -u; cat /proc/net/tcp*'; }

	config '[grants]' 'x11 = virtual'
	admin 'mkdir -p /run/shared/.X11-unix "/run/shared/${PWD#/tmp/}"'
	before=$(listeners)
	start_run --allow-net --mount-rw /run/shared:/tmp
	same "$(during 'xdotool getdisplaygeometry')" '1920 1080'
	same "$(listeners)" "$before"
	server=$(process_of_run Xvfb)
	kill_run
	eventually ended "$server"
}

@test "the run survives the end of its virtual display, and says so" {
	start_run --allow-x11=virtual 2>"$BATS_TEST_TMPDIR/errors"
	kill -KILL "$(process_of_run Xvfb)"
	eventually grep -q 'Xvfb has ended with status 137' "$BATS_TEST_TMPDIR/errors"
	during true
	finish_run
}

@test "an Xvfb that is missing, out of sight or failing stops the run" {
	bin=$(bare_path)
	refused 125 'install the package xvfb' env PATH="$bin" "$AGENTWRAP" --allow-x11=virtual -- true
	script "$bin/Xvfb" '#!/bin/sh' 'echo no fonts >&2'
	refused 125 'show it with --mount-ro' env PATH="$bin" "$AGENTWRAP" --allow-x11=virtual -- true
	refused 125 'did not start: no fonts' env PATH="$bin" "$AGENTWRAP" --allow-x11=virtual --mount-ro "$bin" -- true
}
