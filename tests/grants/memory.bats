#!/usr/bin/env bats
# The programs that read what a sandbox sends: each is executed, and holds none of the supervisor's secrets.
# shellcheck disable=SC2016
load ../cli/common
load ../cli/running

LOGIN_KEY=dummy-key-of-a-login VARIABLE_KEY=dummy-key-of-a-variable

setup() {
	common_setup
	unset SSH_AUTH_SOCK {http,https,all,no}_proxy {HTTP,HTTPS,ALL,NO}_PROXY
}

# keys_in PID KEY...: those that the process has anywhere in its memory.
keys_in() {
	perl -e 'my ($pid, @keys) = @ARGV;
		open(my $maps, "<", "/proc/$pid/maps") && open(my $memory, "<", "/proc/$pid/mem") or die "$pid: $!\n";
		my ($all, $part);
		while (<$maps>) {
			my ($start, $end) = map { hex } /^(\w+)-(\w+) r/ or next;
			$all .= $part if sysseek($memory, $start, 0) && sysread($memory, $part, $end - $start);
		}
		length $all or die "$pid: no memory was read\n";
		print join(" ", grep { index($all, $_) >= 0 } @keys)' "$@"
}

# The run's processes that ps shows under this name.
processes_named() {
	local pid
	for pid in $(descendants "$RUN_PID"); do
		[ "$(cat "/proc/$pid/comm")" != "${1:0:15}" ] || echo "$pid"
	done
}

# start_with_keys OPTION...: a run whose supervisor has both keys, and whose command has not the variable.
start_with_keys() {
	needs_root # The helpers shut out their owner's debugger.
	needs perl
	not_sanitized
	put ~/.robot/.credentials.json "{\"claudeAiOauth\":{\"accessToken\":\"$LOGIN_KEY\",\"expiresAt\":1}}"
	profile robot '[agent]' 'state = ~/.robot' 'login = .credentials.json' 'login-field = claudeAiOauth/* = *'
	HOST_ONLY=$VARIABLE_KEY start_run --profile robot --unsetenv HOST_ONLY "$@"
	same "$(keys_in "$RUN_PID" "$LOGIN_KEY" "$VARIABLE_KEY")" "$LOGIN_KEY $VARIABLE_KEY"
}

# hold_no_key NAME...: each name has a process, and none of them has either key.
hold_no_key() {
	local name pid pids found
	for name; do
		pids=$(processes_named "$name")
		[ -n "$pids" ] || { echo "no process is named $name" && return 1; }
		for pid in $pids; do
			found=$(keys_in "$pid" "$LOGIN_KEY" "$VARIABLE_KEY")
			same "$name: $found" "$name: "
		done
	done
}

count_is() { [ "$(processes_named "$1" | wc -l)" = "$2" ]; }

@test "init holds no key of the supervisor's" {
	start_with_keys
	hold_no_key agentwrap-init
}

@test "the proxy holds no key of the supervisor's, and only its connector has the host proxy's password" {
	https_proxy=http://me:dummy-password@127.0.0.1:9 start_with_keys --allow-domain site.test
	hold_no_key agentwrap-proxy agentwrap-connector
	found=$(keys_in "$(processes_named agentwrap-connector)" dummy-password)
	same "$found" dummy-password
	found=$(keys_in "$(processes_named agentwrap-proxy)" dummy-password "$(printf me:dummy-password | base64)")
	same "$found" ''
	lacks "$(cat "/proc/$(processes_named agentwrap-connector)"/{cmdline,environ} | tr '\0' ' ')" dummy
}

@test "the port forwarders and the relay hold no key of the supervisor's" {
	needs_root
	needs perl
	perl -MIO::Socket::UNIX -e '$server = IO::Socket::UNIX->new(Local => "\0memory-test", Listen => 1); sleep' 3>&- &
	SERVERS+=($!)
	eventually grep -q ' @memory-test$' /proc/net/unix
	DBUS_SESSION_BUS_ADDRESS=unix:abstract=memory-test start_with_keys --allow-host-port 8000 --publish 8001 --allow-dbus
	count_is agentwrap-ports 2
	hold_no_key agentwrap-ports agentwrap-relay
}

@test "the NAT holds no key of the supervisor's" {
	needs slirp4netns
	start_with_keys --allow-net=isolated
	hold_no_key agentwrap-nat slirp4netns
}

@test "the ssh helpers hold no key of the supervisor's, and a ProxyCommand still gets the user's variables" {
	needs ssh
	needs ssh-agent
	needs_root
	ssh-keygen -q -t ed25519 -N '' -f ~/key
	echo "127.0.0.1 $(<~/key.pub)" >~/known
	printf '%s\n' 'HostName 127.0.0.1' "IdentityFile $HOME/key" "UserKnownHostsFile $HOME/known" \
		"ProxyCommand printenv HOST_ONLY >$HOME/seen" >~/settings
	script ~/bin/ssh '#!/bin/sh' "exec $(command -v ssh) -F '$HOME/settings' \"\$@\""
	PATH=~/bin:$PATH start_with_keys --allow-net=none --allow-ssh alpha

	# Each open connection has a process of its own.
	during 'perl -MIO::Socket::UNIX -e "@s = map { IO::Socket::UNIX->new(\$_) } @ARGV; sleep" /run/agentwrap/ssh/1/{agent,route} >/dev/null &'
	eventually count_is agentwrap-ssh-agent 2
	eventually count_is agentwrap-ssh-route 2
	hold_no_key agentwrap-ssh-agent agentwrap-ssh-route

	run -255 during "$(command -v ssh) alpha"
	same "$(<~/seen)" "$VARIABLE_KEY"
}

@test "a helper program that is missing or cannot run stops the run, with the fix" {
	mkdir ~/partial
	cp "$AGENTWRAP"* ~/partial
	AGENTWRAP=~/partial/agentwrap
	quietly --allow-domain site.test --allow-host-port 8000 -- true
	for name in init proxy connector ports; do
		mv ~/partial/agentwrap-$name ~/aside
		refused 125 "/agentwrap-$name is missing; install agentwrap with make install" \
			quietly --allow-domain site.test --allow-host-port 8000 -- touch ran
		mv ~/aside ~/partial/agentwrap-$name
	done
	script ~/partial/agentwrap-ports '#!/bin/sh' 'exit 127'
	refused 125 'the port forwarder has died' quietly --allow-host-port 8000 -- touch ran
	in_sync
}
