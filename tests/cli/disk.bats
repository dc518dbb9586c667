#!/usr/bin/env bats
# [run] disk-reserve: a run leaves the host room on the state directory's file system.
# shellcheck disable=SC2016
load serve
load sync
load image

teardown() {
	[ -z "${SERVER-}" ] || stop_server
	common_teardown
	unmount_all
}

# A disk of 400 MiB, of which 100 are the reserve.
small_disk() {
	needs_root
	mount_small "$STATE" 400M
	chmod 700 "$STATE"
	config '[run]' 'disk-reserve = 100M'
}

free_mib() { df -m --output=avail "$STATE" | tail -n 1; }

# is_stopped COMMAND...: by the reserve, with a fifth of that left.
is_stopped() {
	run -137 "$@"
	contains "$output" 'the run was stopped, since its writes brought the disk'
	[ "$(free_mib)" -ge 20 ]
}

@test "a writer that ignores signals is stopped, its changes are kept, and the next run can delete them" {
	small_disk
	is_stopped aw --quiet --after sync-out -- sh -c 'trap "" TERM HUP; echo work >file; cat /dev/zero >large; sleep 9'
	contains "$output" 'reserve of 100.0 MiB (disk-reserve under [run])'
	pending_is 'A file' 'A large'
	same "$(inside 'sleep 0.3; echo more >>file; rm large; sleep 0.1; cat file')" $'work\nmore'
	[ "$(free_mib)" -ge 390 ]
}

@test "so it is for an ordinary user, at the default of 5%" {
	needs_user
	odd_host 'mkdir "$STATE"; mount -t tmpfs -o size=400M,mode=700 small "$STATE"' '
		refused 137 "reserve of 20.0 MiB" inside "while head -c 1M /dev/zero >>large; do :; done"
		[ "$(df -m --output=avail "$STATE" | tail -n 1)" -ge 5 ]'
}

@test "it is stopped in an overlay mount, an agent's state, a box, the log and a file without a name" {
	small_disk
	mkdir ~/cache
	make_root ~/plain
	fills() {
		is_stopped "$@"
		rm -rf "$(sandbox_dir)" "$STATE/boxes"
	}
	fills quietly --mount-overlay ~/cache -- sh -c 'cat /dev/zero >~/cache/large; sleep 9'
	fills quietly --profile claude -- sh -c 'cat /dev/zero >~/.claude/large; sleep 9'
	fills in_box tools 'cat /dev/zero >/opt/large; sleep 9' --image ~/plain
	fills quietly --mode=discard -- sh -c 'exec >large; rm large; cat /dev/zero; sleep 9'
	logs() { quietly --log-limit 1G -- head -c 500M /dev/zero >/dev/null; }
	fills logs
}

@test "many small files are stopped, also where the inodes run out first" {
	small_disk
	many='mkdir -p many; perl -e "for (1..1e6) { open F, q(>), qq(many/\$_) or die; print F q(x) x $0 }"'
	is_stopped quietly -- sh -c "$many" 30000
	aw --quiet --remove --force
	mount -o remount,nr_inodes=300000 "$STATE"
	mkdir "$STATE/filler" && perl -e 'open F, ">", "$ARGV[0]/$_" or die for 1 .. 270000' "$STATE/filler"
	is_stopped quietly -- sh -c "$many" 0
	contains "$output" 'reserve of 15000 more files'
	[ "$(df --output=iavail "$STATE" | tail -n 1)" -ge 50 ]
}

@test "what fallocate has taken at a stroke is given back, and no contents change" {
	small_disk
	is_stopped inside 'echo start >large; fallocate -l 390M large; sleep 9'
	[ "$(free_mib)" -ge 390 ]
	same "$(inside 'head -n 1 large')" start
	run inside 'touch more; fallocate -n -l 390M more'
	contains "$output" 'under its reserve'
	[ "$(free_mib)" -ge 390 ]
}

@test "a run that starts under the reserve cannot take the rest" {
	small_disk
	fallocate -l 320M "$STATE/filler"
	is_stopped inside 'cat /dev/zero >large; sleep 9'
}

@test "a run that starts just above the reserve is stopped as it goes below" {
	small_disk
	fallocate -l 298M "$STATE/filler"
	is_stopped inside 'head -c 6M /dev/zero >large; sleep 9'
}

@test "a served sandbox is stopped too, and the next call can delete its files" {
	small_disk
	start_server "$PROJECT"
	create
	curl -s -H "Authorization: Bearer $TOKEN" -d '{"command": "cat /dev/zero >large; sleep 9"}' "$URL/v1$S/run"
	eventually grep -q 'the run was stopped' "$LOG"
	[ "$(free_mib)" -ge 20 ]
	served 'rm large'
	[ "$(free_mib)" -ge 390 ]
}

@test "a run goes on when it is the host that fills the disk" {
	small_disk
	start_run
	during 'head -c 50M /dev/zero >earlier'
	sleep 0.3
	for part in {1..16}; do
		fallocate -l 21M "$STATE/filler$part"
		during 'echo line >>notes'
		sleep 0.03
	done
	[ "$(free_mib)" -le 20 ]
	during 'echo line >>earlier'
	fill_up "$STATE/rest"
	sleep 0.2
	rm "$STATE/rest"
	finish_run
}

@test "a discard that frees nothing says how to get the room back" {
	small_disk
	is_stopped aw --quiet -- sh -c 'echo work >file; cat /dev/zero >large; sleep 9'
	run -0 aw --sync-in --sync-only /large
	contains "$output" "to get the room back now, delete the large files in a run after: agentwrap --undo $PROJECT"
	aw --undo && inside 'rm large'
	[ "$(free_mib)" -ge 390 ]
	lacks "$(aw --sync-in 2>&1)" 'room'
}
