# Three real sshds on the loopback, each with a host key of its own: alpha, beta and gate. Every one of them lets every
# key in $KEYS log in as me, git or other, so whatever is refused was refused by agentwrap.
load ../cli/common
load ../cli/running

# make_host SCRIPT HOME ETC: writes a script that runs its arguments on a host where ssh finds HOME, which it looks up
# in /etc/passwd, and has ETC for /etc/ssh.
make_host() {
	local name enter=(unshare --mount) leave=() mounts
	for name in me git other; do echo "$name:*:$(id -u):$(id -g)::$2:/bin/sh"; done >"$1.passwd"
	grep -v "^[^:]*:[^:]*:$(id -u):" /etc/passwd >>"$1.passwd"
	if [ "$(id -u)" != 0 ]; then
		enter+=(--map-root-user)
		leave=(unshare --map-user="$(id -u)" --map-group="$(id -g)")
	fi
	mounts="mount --bind ${1@Q}.passwd /etc/passwd; mount --bind ${3@Q} /etc/ssh; ${4-}"$'\nexec "$@"'
	printf '#!/bin/bash\nexec %s sh -ec %q - %s "$@"\n' "${enter[*]}" "$mounts" "${leave[*]}" >"$1"
	chmod +x "$1"
}

listens_or_died() { grep -qs 'Server listening' "$KEYS/$1.log" || ! kill -0 "$2"; }

# start_sshd NAME OPTION...: sets NAME, in upper case, to its port.
start_sshd() {
	local name=$1 port _
	shift
	for _ in $(seq 10); do
		port=$((20000 + RANDOM % 10000))
		"$KEYS/server" "$(command -v sshd)" -D -e -f /dev/null -h "$KEYS/$name" -p "$port" -o ListenAddress=127.0.0.1 \
			-o AuthorizedKeysFile="$KEYS/authorized" -o TrustedUserCAKeys="$KEYS/ca.pub" -o StrictModes=no \
			-o PidFile=none -o PasswordAuthentication=no -o KbdInteractiveAuthentication=no \
			-o KexAlgorithms=curve25519-sha256 -o 'Subsystem=sftp internal-sftp' -o ExposeAuthInfo=yes \
			"${LENIENT[@]}" "$@" >"$KEYS/$name.log" 2>&1 3>&- &
		eventually listens_or_died "$name" $!
		grep -q 'Server listening' "$KEYS/$name.log" || continue
		echo $! >>"$KEYS/pids"
		export "${name^^}=$port"
		return
	done
	cat "$KEYS/$name.log"
	return 1
}

setup_file() {
	local name
	PATH=$PATH:/usr/sbin
	command -v sshd >/dev/null || return 0
	export KEYS=$BATS_FILE_TMPDIR/keys
	mkdir -p "$KEYS/etc"
	make_host "$KEYS/server" "$KEYS" "$KEYS/etc" \
		"$([ "$(id -u)" != 0 ] || echo 'mount -t tmpfs -o mode=755 run /run; mkdir /run/sshd')"
	for name in alpha beta gate ca first second; do "$KEYS/server" ssh-keygen -q -t ed25519 -N '' -f "$KEYS/$name"; done
	"$KEYS/server" ssh-keygen -q -t ecdsa -N '' -f "$KEYS/spare"
	"$KEYS/server" ssh-keygen -q -t ed25519 -a 1 -N secret -f "$KEYS/locked"
	"$KEYS/server" ssh-keygen -q -s "$KEYS/ca" -I beta -h -n beta.test "$KEYS/beta.pub"
	cat "$KEYS"/{first,second,locked}.pub >"$KEYS/authorized"

	# Since 9.8 sshd shuts out an address after a few failed logins.
	LENIENT=(-o PerSourcePenalties=no)
	"$KEYS/server" sshd -t -f /dev/null -h "$KEYS/alpha" "${LENIENT[@]}" 2>/dev/null || LENIENT=()
	start_sshd alpha -h "$KEYS/spare"
	start_sshd beta -o HostCertificate="$KEYS/beta-cert.pub"
	start_sshd gate
}

teardown_file() { [ ! -e "${KEYS-}/pids" ] || xargs kill <"$KEYS/pids"; }

public() { cut -d' ' -f1,2 "$KEYS/$1.pub"; }

setup() {
	[ -n "${KEYS-}" ] || skip 'needs the program sshd'
	common_setup
	unset SSH_AUTH_SOCK SSH_ASKPASS SSH_ASKPASS_REQUIRE DISPLAY WAYLAND_DISPLAY
	export SHELL=/bin/sh
	ETC=$BATS_TEST_TMPDIR/etc
	HOST=$BATS_TEST_TMPDIR/host
	mkdir "$ETC" ~/.ssh
	echo 'Include /etc/ssh/ssh_config.d/*.conf' >"$ETC/ssh_config"
	make_host "$HOST" "$HOME" "$ETC"
	REAL=$AGENTWRAP
	AGENTWRAP=$BATS_TEST_TMPDIR/agentwrap
	script "$AGENTWRAP" '#!/bin/bash' "exec ${HOST@Q} ${REAL@Q} \"\$@\""

	cp -p "$KEYS"/{first,second,locked}{,.pub} ~/.ssh
	printf '[127.0.0.1]:%s %s\n' "$ALPHA" "$(public alpha)" "$BETA" "$(public beta)" "$GATE" "$(public gate)" \
		>~/.ssh/known_hosts
	settings alpha "Port $ALPHA" 'IdentityFile ~/.ssh/first'
}

teardown() {
	[ -z "${AGENT_PID-}" ] || kill "$AGENT_PID"
	common_teardown
}

# settings ALIAS LINE...: replaces ~/.ssh/config. more_settings adds to it.
settings() { : >~/.ssh/config && more_settings "$@"; }
more_settings() { printf '%s\n' "Host $1" "${@:2}" 'HostName 127.0.0.1' >>~/.ssh/config; }

# with OPTION... SCRIPT
with() { aw --quiet "${@:1:$#-1}" "$PROJECT" -- bash -euc "${!#}" </dev/null; }

# start_agent ARGUMENT...: the user's own ssh-agent, and ssh-add.
start_agent() {
	mkdir "$BATS_TEST_TMPDIR/sockets"
	export SSH_AUTH_SOCK=$BATS_TEST_TMPDIR/sockets/agent
	ssh-agent -D -a "$SSH_AUTH_SOCK" >/dev/null 3>&- &
	AGENT_PID=$!
	eventually test -S "$SSH_AUTH_SOCK"
	"$HOST" ssh-add -q "$@"
}

# Remote commands that print the port reached and the key that logged in.
# shellcheck disable=SC2016,SC2034
PORT=\''echo ${SSH_CONNECTION##* }'\' KEY=\''cut -d" " -f2,3 "$SSH_USER_AUTH"'\'

# An ssh that takes nothing from the grant but its agent.
# shellcheck disable=SC2034
BARE='ssh -F /dev/null -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=ERROR'
