#!/usr/bin/env bats
# contrib/slurm, on a real cluster of one node.
# shellcheck disable=SC2016
load contrib

array() { "$SOURCE/contrib/slurm/agentwrap-array" "$@"; }
node_is_idle() { [ "$(timeout 0.5 sinfo -ho %t)" = idle ]; }

start_cluster() {
	local dir=$BATS_TEST_TMPDIR/cluster
	needs slurmd
	needs_own_network
	needs_root
	ip address add 127.0.0.2/8 dev lo # Slurm finds no address on a host that has only 127.0.0.1.
	mkdir -m 755 "$dir" "$dir"/{state,spool}
	mungekey -c -k "$dir/key"
	background munge munged -F --force --key-file="$dir/key" --socket="$dir/munge" --pid-file="$dir/munge.pid" --seed-file="$dir/seed"
	export SLURM_CONF=$dir/slurm.conf
	cat >"$SLURM_CONF" <<-END
		ClusterName=test
		SlurmctldHost=$(hostname -s)(127.0.0.1)
		AuthInfo=socket=$dir/munge
		StateSaveLocation=$dir/state
		SlurmdSpoolDir=$dir/spool
		SlurmctldPidFile=$dir/controller.pid
		SlurmdPidFile=$dir/node.pid
		ProctrackType=proctrack/linuxproc
		SelectType=select/cons_tres
		SelectTypeParameters=CR_CPU
		SlurmdParameters=config_overrides
		SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
		MaxArraySize=10
		NodeName=one NodeAddr=127.0.0.1 CPUs=4
		PartitionName=all Nodes=one Default=YES
	END
	eventually test -S "$dir/munge"
	background controller slurmctld -D
	background node slurmd -D -N one
	eventually node_is_idle
}

@test "each task runs in a sandbox of its own, and its patch is collected even if it fails" {
	put_on_path
	start_cluster
	put file
	cd
	printf '\xef\xbb\xbf# Tasks\r\necho "$GREETING $SLURM_ARRAY_TASK_ID" >>file\r\n\r\n  echo "a  b" >new; echo said; exit 3\r\ntrue' >tasks
	run -1 array app tasks 'the 100%a results' --setenv GREETING 'hello $(there)'
	job=$(cat the*/job)
	same "$(xargs <<<"$output")" "TASK EXIT FILES NODE SANDBOX 1 0 1 one job$job-1 2 3 1 one job$job-2 3 0 0 one job$job-3"
	contains "$(cat the*/2.log)" said
	same "$(cat app/*)" text
	same "$(aw --check-diff --name "job$job-2" app)" 'A new'
	git -C app apply ~/the*/{1,2}.patch
	same "$(cat app/*)" $'text\nhello $(there) 1\na  b'

	seq 10 >tasks
	run -125 array app tasks more
	[ ! -e more ]
	aw --list=backends | grep -E '^slurm +yes'
}

@test "a mistake is named before anything is submitted" {
	needs sbatch
	cd
	echo true >tasks
	run -2 array app tasks
	run -2 array app missing results
	run -2 array app tasks app
	run -2 array app tasks app/results
	contains "$output" 'lies in the project'
	iconv -t UTF-16 tasks >wide
	run -2 array app wide results
	contains "$output" UTF-8
	run -2 array app /dev/null results
	[ ! -e results ]
}
