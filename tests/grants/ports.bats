#!/usr/bin/env bats
# --allow-host-port and --publish.
load ../cli/common
load ../cli/running

setup() {
	common_setup
	cp "$TOOLS/endpoint" .
}

has_ipv6() { grep -qs '^0*1 .* lo$' /proc/net/if_inet6; }

free_port() {
	local announcement port
	exec {announcement}< <(exec ./endpoint serve 0 3>&-)
	read -r -u "$announcement" port
	kill $!
	eventually ended $!
	echo "$port"
}

answers() { [ "$(./endpoint call "$1" 2>/dev/null)" = hello ]; }

@test "--allow-host-port opens that port of the host's, and no other" {
	serve 0 && database=$ADDRESS
	serve 0 && neighbour=$ADDRESS
	run -1 quietly -- ./endpoint call "$database"
	for network in none isolated; do
		[ $network = none ] || { command -v slirp4netns && [ -w /dev/net/tun ]; } || continue
		start_run --allow-net=$network --allow-host-port "$database" --allow-host-port "$database"
		same "$(during "./endpoint call $database")" hello
		run -1 during "./endpoint call $neighbour 2>&1"
		contains "$output" 'Connection refused'
		finish_run
	done
}

@test "a host port is there in both families, and either side may finish first" {
	needs socat
	port=$(free_port)
	socat -t 10 "TCP-LISTEN:$port,bind=127.0.0.1,fork" EXEC:sha256sum 3>&- &
	SERVERS+=($!)
	eventually socat -u /dev/null "TCP:127.0.0.1:$port" 2>/dev/null
	head -c 20M /dev/urandom >data
	start_run --allow-host-port "$port"
	same "$(during "socat -t 10 - TCP4:127.0.0.1:$port <data")" "$(sha256sum <data)"
	! has_ipv6 || same "$(during "socat -t 10 - 'TCP6:[::1]:$port' <data")" "$(sha256sum <data)"
	finish_run
}

@test "more stalled transfers than there are pipes all arrive whole, and unmixed" {
	needs socat
	port=$(free_port)
	socat -t 10 "TCP-LISTEN:$port,bind=127.0.0.1,fork,backlog=20" 'SYSTEM:sleep 1; sha256sum' 2>/dev/null 3>&- &
	SERVERS+=($!)
	eventually socat -u /dev/null "TCP:127.0.0.1:$port" 2>/dev/null
	for n in {1..12}; do head -c 12M /dev/urandom >"data$n"; done
	quietly --allow-host-port "$port" -- bash -ec "
		timeout 0.5 socat -u /dev/zero TCP:127.0.0.1:$port,linger=0 || true
		for file in data*; do socat -t 10 - TCP:127.0.0.1:$port <\$file >/tmp/\$file & done; wait
		for file in data*; do sha256sum <\$file | cmp - /tmp/\$file; done"
}

@test "a host port on which nothing listens is named once" {
	port=$(free_port)
	run quietly --allow-host-port "$port" -- sh -c "./endpoint call $port; ./endpoint call $port"
	same "$(grep -c "cannot reach port $port of the host: Connection refused; " <<<"$output")" 1
}

@test "--publish shows one port on the host's loopback only, until the run ends" {
	port=$(free_port)
	start_run --publish "$port:8000"
	run ! answers "$port"
	during "./endpoint serve 8000 >/dev/null & ./endpoint serve $port >/dev/null &"
	eventually answers "$port"
	listening=$(awk -v port="$(printf :%04X "$port")" '$4 == "0A" && $2 ~ port "$" { print $2 }' /proc/net/tcp*)
	contains "$listening" 0100007F:
	same "$(grep -vE '^(0100007F|0{24}01000000):' <<<"$listening")" ''
	finish_run
	run ! answers "$port"

	start_run --publish "$port:8000"
	during "./endpoint serve $port >/dev/null &"
	eventually during "./endpoint call $port 2>&1"
	run ! answers "$port"
	finish_run
}

@test "--publish reaches a server that listens on ::1, and opens no way out" {
	needs socat
	serve 0
	port=$(free_port)
	listen=TCP4-LISTEN:$port
	! has_ipv6 || listen="TCP6-LISTEN:$port,bind=[::1]"
	start_run --publish "$port"
	during "socat '$listen,fork' 'SYSTEM:echo hello' >/dev/null &"
	eventually answers "$port"
	run -1 during "./endpoint call $ADDRESS 2>&1"
	finish_run
}

@test "a port that is taken stops the run before the command" {
	serve 0
	refused 125 "cannot listen on port $ADDRESS of the host" quietly --publish "$ADDRESS:8000" -- touch started
	refused 125 'is taken by --allow-host-port' quietly --publish 8000 --allow-host-port 8000 -- touch started
	refused 125 'published twice' quietly --publish 9000:1 --publish 9000:2 -- touch started
	same "$(find "$STATE" -name started)" ''
}

@test "with the host's network a port is open already, and another number is still forwarded" {
	serve 0
	port=$(free_port)
	options=(--allow-net=host --allow-host-port "$ADDRESS" --publish "$ADDRESS" --publish "$port:$ADDRESS")
	run -0 aw --dry-run "${options[@]}"
	same "$(grep -c "$ADDRESS, open already" <<<"$output")" 2
	run -0 quietly "${options[@]}" -- sh -c "./endpoint call $ADDRESS && ./endpoint call $port"
	same "$output" $'hello\nhello'
}

@test "the forwarders are confined, and die with a killed run" {
	port=$(free_port)
	start_run --publish "$port" --allow-host-port 8000
	pids=()
	for pid in $(descendants "$RUN_PID"); do
		! cmp -s "/proc/$pid/mountinfo" "/proc/$RUN_PID/mountinfo" || pids+=("$pid")
	done
	same "${#pids[@]}" 2
	for pid in "${pids[@]}"; do
		same "$(grep -cE '^(Cap(Prm|Eff):.0+|NoNewPrivs:.1|Seccomp:.2)$' "/proc/$pid/status")" 4
	done
	kill -KILL "$RUN_PID"
	eventually ended "${pids[@]}"
}
