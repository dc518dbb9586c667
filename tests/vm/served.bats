#!/usr/bin/env bats
# The limits of served sandboxes, under cgroup v2.
# shellcheck disable=SC2016
load ../cli/serve

fill() { call "perl -e '\$x = q(x); \$x x= $1 << 20'" | jq -c '[.exit_code, .out_of_memory]'; }

@test "each sandbox has 512 MiB and one processor of its own, or less if it asks, and outlives a kill for memory" {
	start_server
	create
	same "$(api 200 GET "$S" | jq -c '.limits | [.memory, .cpus]')" '[536870912,1]'
	same "$(find /sys/fs/cgroup -user "$(id -u)" -regex '.*/agentwrap-[0-9]*' -exec cat {}/memory.max {}/cpu.max \;)" $'536870912\n100000 100000'
	same "$(fill 100)" '[0,false]'

	create '{"memory": 67108864, "cpus": 0.5, "pids": 20}'
	served 'touch /tmp/mark'
	same "$(fill 100)" '[137,true]'
	same "$(call 'test -e /tmp/mark && exit 3' | jq -c '[.exit_code, .out_of_memory]')" '[3,false]'
	same "$(call 'exec perl -e "fork while 1"' '{timeout: 3}' | jq .timed_out)" true
	same "$(served 'pgrep -c perl')" 0
	fails 403 'at most 536870912' POST /sandboxes -d '{"memory": 536870913}'
	stop_server
	same "$(find /sys/fs/cgroup -user "$(id -u)" -regex '.*/agentwrap-[0-9]*')" ''
}
