#!/usr/bin/env bats
# --memory, --cpus and --pids, as far as they can be tried on any machine. tests/vm has them under cgroup v2.
load common
load running

no_cgroups='mount -t tmpfs none /sys/fs/cgroup'

@test "a value that is no size or number is a usage error" {
	for bad in memory={0,512,-1G,lots,1e9,1.2.3G,99999999999T} cpus={0,-1,two,1e2,nan,0.001} pids={0,1.5,-3,0x10,99999999}; do
		refused 2 "--${bad%=*}: " aw "--$bad" -- true
	done
	[ ! -e "$STATE" ]
}

@test "a dry run shows the limits, with where they come from" {
	config '[run]' 'memory = 1.5 GiB' 'pids = 7'
	plan=$(aw --dry-run --cpus 0.25 --pids 9 -- true)
	contains "$plan" 'memory     1610612736  ('
	contains "$plan" $'cpus       0.25  (--cpus)\n  pids       9  (--pids)'
}

@test "a limit that cannot be enforced stops the run" {
	odd_host "$no_cgroups" '
		refused 125 "--memory cannot be enforced: /sys/fs/cgroup is not cgroup v2" aw --memory 1G -- touch ran
		refused 125 "--cpus cannot be enforced" aw --cpus 1 --pids 9 -- touch ran'
	in_sync
}

@test "without a cgroup, --pids is refused to root" {
	needs_root
	odd_host "$no_cgroups" 'refused 125 "--pids cannot be enforced" aw --pids 9 -- true'
}

@test "without a cgroup, --pids counts a user's processes in the sandbox and no others" {
	needs_user
	for _ in $(seq 8); do
		sleep 100 3>&- &
		SERVERS+=($!)
	done
	# shellcheck disable=SC2016
	odd_host "$no_cgroups" 'same "$(quietly --pids 5 -- perl -e "
		for (\$n = 1; defined(\$pid = fork); \$n++) { sleep 100 unless \$pid } print \$n")" 5
		! quietly --pids 5 -- bash -c "ulimit -u 50"'
}
