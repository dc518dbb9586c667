#!/usr/bin/env bats
# --allow-net=isolated, and DNS. The host is 192.0.2.1 on a LAN of the test's own, and its neighbour is 192.0.2.2.
load ../cli/common
load ../cli/running
load own-host

setup() {
	common_setup
	needs slirp4netns
	needs socat
	[[ -r /dev/net/tun && -w /dev/net/tun ]] || skip 'needs /dev/net/tun'
	make_host
	background "${ADMIN[@]}" unshare --net sleep infinity
	eventually is_asleep $!
	NEIGHBOUR=("${ADMIN[@]}" nsenter --target $! --net)
	admin "ip link add name lan type veth peer name lan netns $!; ip address add 192.0.2.1/24 dev lan; ip link set lan up"
	"${NEIGHBOUR[@]}" sh -ec 'ip address add 192.0.2.2/24 dev lan; ip link set lan up'

	ETC=$BATS_TEST_TMPDIR/etc
	mkdir "$ETC"
	cp -R /etc/{passwd,group} "$ETC"
	[ ! -e /etc/ld.so.cache ] || cp /etc/ld.so.cache "$ETC"
	echo 'hosts: dns' >"$ETC/nsswitch.conf"
	echo 'nameserver 127.0.0.53' >"$ETC/resolv.conf"
	admin "mount --bind ${ETC@Q} /etc"
}

isolated() { quietly --allow-net=isolated "$@"; }

# greet_on_host LISTENER CALLER, as socat spells them.
greet_on_host() {
	background "${HOST[@]}" socat "$1,fork" 'SYSTEM:echo hello'
	eventually host socat -u "$2" /dev/null
}

greet_on_lan() {
	background "${NEIGHBOUR[@]}" socat TCP-LISTEN:8000,fork 'SYSTEM:echo hello'
	eventually host socat -u TCP:192.0.2.2:8000 /dev/null
}

# Answers for wiki.example.test at an address of the host's.
serve_dns() {
	needs dnsmasq
	background "${ADMIN[@]}" dnsmasq --no-daemon --conf-file=/dev/null --no-resolv --no-hosts --bind-interfaces \
		--listen-address="$1" --local=/#/ --host-record=wiki.example.test,192.0.2.2
	eventually host socat -u /dev/null "TCP:$1:53"
}

resolves() { contains "$(quietly "$1" -- getent hosts "${2-wiki.example.test}")" 192.0.2.2; }

@test "the LAN is in reach through the NAT, and only with it" {
	greet_on_lan
	same "$(isolated -- socat -u TCP:192.0.2.2:8000 -)" hello
	run -1 quietly -- socat -u TCP:192.0.2.2:8000 -
	contains "$(aw --dry-run --allow-net=isolated)" 'slirp4netns, without the host'

	config '[network]' 'allow = isolated'
	same "$(quietly --clearenv -- socat -u TCP:192.0.2.2:8000 -)" hello
}

@test "a large transfer arrives whole" {
	head -c 20M /dev/urandom >data
	background "${NEIGHBOUR[@]}" socat -t 60 TCP-LISTEN:8000,fork EXEC:md5sum
	eventually host socat -u /dev/null TCP:192.0.2.2:8000
	same "$(isolated -- sh -c 'socat -t 60 - TCP:192.0.2.2:8000 <data')" "$(md5sum <data)"
}

@test "the host's loopback and abstract sockets stay closed, by every address" {
	echo 'nameserver 127.0.0.1' >"$ETC/resolv.conf"
	greet_on_host TCP-LISTEN:8000,bind=127.0.0.1 TCP:127.0.0.1:8000
	greet_on_host ABSTRACT-LISTEN:secret ABSTRACT-CONNECT:secret
	same "$(quietly --allow-net -- socat -u TCP:127.0.0.1:8000 -)" hello

	start_run --allow-net=isolated
	for address in TCP:{127.0.0.1,0.0.0.0,10.0.2.2,10.0.2.3,192.0.2.1}:8000 ABSTRACT-CONNECT:secret; do
		run -1 during "socat -u $address - 2>&1"
		lacks "$output" hello
	done
}

@test "a socket that is bound to the NAT's device does not reach the host's loopback" {
	background "${HOST[@]}" socat -u UDP-RECV:8000 "CREATE:$BATS_TEST_TMPDIR/heard"
	eventually host grep -q ':1F40 ' /proc/net/udp
	isolated -- bash -ec 'for address in 127.0.0.1 127.8.8.8 10.0.2.2 10.0.2.3 192.0.2.1; do
		echo $address | socat -u - UDP-SENDTO:$address:8000,bind=10.0.2.100,so-bindtodevice=tap0
	done; read -r' < <(eventually grep -qs 192.0.2.1 "$BATS_TEST_TMPDIR/heard" && echo)
	same "$(cat "$BATS_TEST_TMPDIR/heard")" 192.0.2.1
}

@test "single ports open beside the NAT" {
	greet_on_host TCP-LISTEN:8000,bind=127.0.0.1 TCP:127.0.0.1:8000
	start_run --allow-net=isolated --allow-host-port 8000 --publish 9000
	same "$(during 'socat -u TCP:127.0.0.1:8000 -')" hello
	during "socat TCP-LISTEN:9000,fork 'SYSTEM:echo inside' >/dev/null 2>&1 &"
	published() { [ "$(host socat -u TCP:127.0.0.1:9000 -)" = inside ]; }
	eventually published
}

@test "names resolve through a stub on the loopback, with the host's search list" {
	serve_dns 127.0.0.53
	echo 'search example.test' >>"$ETC/resolv.conf"
	resolves --allow-net=isolated wiki
	resolves --allow-net=host wiki
	same "$(isolated -- cat /etc/resolv.conf)" $'nameserver 10.0.2.3\nsearch example.test'
	run -2 quietly -- getent hosts wiki.example.test
}

@test "names resolve when resolv.conf is a link, and its neighbours stay hidden" {
	serve_dns 127.0.0.53
	admin 'mkdir -p /run/systemd/resolve /run/resolvconf /tmp/wsl
		for dir in /run/systemd/resolve /tmp/wsl; do
			cp /etc/resolv.conf $dir/stub.conf
			touch $dir/neighbour
		done
		ln -s ../systemd/resolve/stub.conf /run/resolvconf/resolv.conf'
	for target in ../run/systemd/resolve/stub.conf /var/run/resolvconf/resolv.conf /tmp/wsl/stub.conf; do
		ln -sf "$target" "$ETC/resolv.conf"
		for mode in isolated host; do
			run -0 quietly --allow-net=$mode -- sh -c 'getent hosts wiki.example.test && find /run /tmp/wsl* -name neighbour; true'
			contains "$output" 192.0.2.2
			lacks "$output" neighbour
		done
	done
	put ~/mine 'nameserver 192.0.2.2'
	same "$(isolated --mount-ro ~/mine:/etc/resolv.conf -- cat /etc/resolv.conf)" 'nameserver 192.0.2.2'
}

@test "a name server that the NAT cannot use is named, and the run goes on" {
	echo 'nameserver ::1' >"$ETC/resolv.conf"
	run -0 isolated -- true
	contains "$output" 'has no IPv4 name server'
	rm "$ETC/resolv.conf"
	run -0 isolated -- true
	contains "$output" 'the host has no /etc/resolv.conf'
	ln -s /run/gone/resolv.conf "$ETC/resolv.conf"
	same "$(isolated -- cat /etc/resolv.conf)" 'nameserver 10.0.2.3'
}

@test "a proxy on the host's loopback is pointed out, without its password" {
	HTTPS_PROXY=http://me:secret@localhost:3128/ run -0 isolated -- true
	contains "$output" 'HTTPS_PROXY names a proxy on the host'\''s loopback, which is out of reach; add --allow-host-port 3128'
	lacks "$output" secret
	contains "$(all_proxy=socks5://127.0.0.1:1080 isolated --dry-run 2>&1)" 'add --allow-host-port 1080'
	same "$(http_proxy=127.0.0.1:3128 isolated --dry-run --setenv http_proxy a.example:80 2>&1 >/dev/null)" ''
	for options in --allow-host-port=3128 --clearenv; do
		same "$(http_proxy=127.0.0.1:3128 isolated --dry-run "$options" 2>&1 >/dev/null)" ''
	done
	same "$(http_proxy=http://192.0.2.2:3128 isolated --dry-run 2>&1 >/dev/null)" ''
}

@test "slirp4netns is confined, and ends when agentwrap is killed" {
	admin 'touch /run/secret'
	start_run --allow-net=isolated
	slirp=$(process_of_run slirp4netns)
	contains "$(cat "/proc/$slirp/status")" $'Seccomp:\t2'
	same "$("${ADMIN[@]}" ls "/proc/$slirp/root" "/proc/$slirp/root/run" | grep -v : | xargs)" 'etc run'
	processes=$(descendants "$RUN_PID")
	kill_run
	# shellcheck disable=SC2086
	eventually ended $processes
}

@test "the run survives the death of the NAT, and says so" {
	start_run --allow-net=isolated 2>"$BATS_TEST_TMPDIR/errors"
	kill -KILL "$(process_of_run slirp4netns)"
	eventually grep -q 'slirp4netns has ended with status 137' "$BATS_TEST_TMPDIR/errors"
	during true
	finish_run
}

@test "a missing program or device stops the run, with the fix" {
	refused 125 'install the package slirp4netns' env PATH="$(bare_path)" "$AGENTWRAP" --allow-net=isolated -- true

	script "$BATS_TEST_TMPDIR/bin/slirp4netns" '#!/bin/sh' 'echo unknown option >&2; exit 1'
	refused 125 'status 1: unknown option' env PATH="$BATS_TEST_TMPDIR/bin" "$AGENTWRAP" --allow-net=isolated -- true

	admin 'mount --bind /dev/net/tun /dev/net/tun; mount -o remount,bind,nodev /dev/net/tun'
	refused 125 'cannot open /dev/net/tun: Permission denied' isolated -- true
	admin 'mount -t tmpfs empty /dev/net'
	refused 125 'cannot open /dev/net/tun: No such file' isolated -- true
}
