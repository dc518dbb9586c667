#!/usr/bin/env bats
# The command's environment and network.
load common
load running

names() { quietly "$@" -- env -0 | cut -z -d= -f1 | sort -z | xargs -0; }

@test "the environment is inherited, without the ways to the desktop and to keys" {
	export ODD=$'two\nlines = $x' DISPLAY=:0 WAYLAND_DISPLAY=w XAUTHORITY=/x DBUS_SESSION_BUS_ADDRESS=d \
		XDG_RUNTIME_DIR=/r SSH_AUTH_SOCK=/s
	same "$(quietly -- printenv ODD DISPLAY WAYLAND_DISPLAY XAUTHORITY DBUS_SESSION_BUS_ADDRESS XDG_RUNTIME_DIR \
		SSH_AUTH_SOCK)" "$ODD"
	same "$(quietly --keep-env DISPLAY -- printenv DISPLAY)" :0
}

@test "--clearenv keeps four variables and what --keep-env names" {
	export USER=u TERM=t KEEP_A=1 KEEP_B=2 OTHER=3
	same "$(names --clearenv)" 'AGENTWRAP_ACTIVE HOME PATH TERM USER'
	same "$(names --keep-env 'KEEP_*' --clearenv --unsetenv KEEP_B)" 'AGENTWRAP_ACTIVE HOME KEEP_A PATH TERM USER'
}

@test "--unsetenv takes a glob, and --setenv comes last" {
	export AWS_KEY=1 AWS_REGION=2 MY_AWS_KEY=3
	same "$(quietly --setenv AWS_REGION 'a=b c' --setenv EMPTY '' --setenv FLAG --quiet --unsetenv 'AWS_*' -- \
		sh -c 'echo "${AWS_KEY-unset},$AWS_REGION,$MY_AWS_KEY,${EMPTY-unset},$FLAG"')" 'unset,a=b c,3,,--quiet'
}

@test "a variable that was dropped cannot be read from init" {
	export TOKEN=hidden-value
	contains "$(inside 'cat /proc/*/environ 2>&1 | tr "\0" " "')" hidden-value
	lacks "$(quietly --unsetenv TOKEN -- sh -c 'cat /proc/*/environ 2>&1 | tr "\0" " "')" hidden-value
}

@test "every environment option has a key, and the command line wins" {
	export USER=u TERM=t KEEP_A=1 KEEP_B=2
	config '[env]' 'clear = true' 'keep = KEEP_*' 'unset = KEEP_B' 'set = ONE=1' 'set = TWO=2' 'set = THREE=3'
	same "$(names)" 'AGENTWRAP_ACTIVE HOME KEEP_A ONE PATH TERM THREE TWO USER'
	same "$(quietly --setenv ONE typed --unsetenv TWO --keep-env KEEP_B -- printenv ONE TWO THREE KEEP_B)" $'typed\n3\n2'
}

@test "TMPDIR names a directory that exists inside" {
	mkdir ~/scratch
	export TMPDIR=~/scratch
	same "$(inside 'dirname "$(mktemp)"')" /tmp
	same "$(quietly --mount-rw ~/scratch -- sh -c 'dirname "$(mktemp)"')" ~/scratch
}

@test "the host's loopback is out of reach without --allow-net" {
	serve 0
	same "$(quietly --allow-net -- "$TOOLS/endpoint" call "$ADDRESS")" hello
	run -1 quietly -- "$TOOLS/endpoint" call "$ADDRESS"
	contains "$output" 'Connection refused'
	same "$(inside 'tail -n +3 /proc/net/dev | cut -d: -f1 | xargs')" lo

	config '[network]' 'allow = host'
	same "$(quietly -- "$TOOLS/endpoint" call "$ADDRESS")" hello
	run -1 quietly --allow-net=none -- "$TOOLS/endpoint" call "$ADDRESS"
}

@test "the sandbox's own ports and sockets work with no network" {
	quietly --mount-ro "$TOOLS/endpoint:/mnt/endpoint" -- bash -ec 'for wanted in 0 @name /tmp/socket; do
		read -r address < <(/mnt/endpoint serve $wanted); /mnt/endpoint call "$address"; done' >../out
	same "$(cat ../out)" $'hello\nhello\nhello'
}
