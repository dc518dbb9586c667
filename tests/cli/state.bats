#!/usr/bin/env bats
# The state directory: names, locks, formats, and the sandboxes of the shell script.
load common
load running

# Runs a script on the project as the shell script did: on a plain fuse-overlayfs mount at merged.
script_sandbox() {
	local dir
	dir=$(sandbox_dir)
	mkdir -p "$dir"/{upper,work,merged,logs}
	unshare --mount --map-root-user bash -ec 'fuse-overlayfs -o "lowerdir=$1,upperdir=$0/upper,workdir=$0/work" "$0/merged"
		trap "umount $0/merged" EXIT; (cd "$0/merged" && eval "$2")' "$dir" "$PROJECT" "$1" 3>&-
	rmdir "$dir/merged"
	ln -s "$PROJECT" "$dir/merged"
}

@test "a sandbox has the script's name and layout" {
	inside 'touch new'
	dir=$STATE/app_$(echo "$PROJECT" | md5sum | cut -c1-6)
	ls -d "$dir"/{upper/new,work,logs,bash_history,format} "$STATE/sandbox_profile"
	same "$(readlink "$dir/merged")" "$PROJECT"
}

@test "AGENTWRAP_HOME moves the state" {
	export AGENTWRAP_HOME=~/.cache/deep/state
	inside 'touch new'
	aw --quiet --mount-overlay ~/.cache -- test -e new -a ! -e ~/.cache/deep/state/config
	pending_is 'A new'
	[ ! -e "$STATE" ]
	AGENTWRAP_HOME=$HOME refused 125 'a directory of its own' aw -- true
	AGENTWRAP_HOME=~/.gitconfig/state refused 125 'Not a directory' aw -- true
}

@test "several projects have a sandbox each, and share logs whatever their order" {
	mkdir ~/lib
	quietly ~/lib "$PROJECT" ~/lib/. -- sh -c 'touch here ~/lib/there; echo one'
	quietly "$PROJECT" ~/lib -- echo two
	same "$(tail -qn +2 "$STATE/session_$(printf '%s\n' "$PROJECT" ~/lib | md5sum | cut -c1-6)"/logs/*.log | sort)" $'one\ntwo'
	pending_is 'A here'
	same "$(quietly ~/lib -- ls)" there
	same "$(ls ~/lib)" ''
}

@test "a wrapped project is refused with the holder's pid, alone or in a combination" {
	mkdir ~/lib ~/another
	start_run ~/lib
	refused 125 "is already wrapped by pid $RUN_PID;" aw -- true
	refused 125 "/lib is already wrapped by pid $RUN_PID;" aw ~/another ~/lib -- true
	refused 125 "pid $RUN_PID" aw --unlock
	refused 125 "pid $RUN_PID" aw --unlock --dry-run
	quietly ~/another -- true
	during 'touch still-works'
	finish_run
	no_mounts_or_locks
}

@test "of several runs that start at once, one gets the sandbox" {
	mkfifo ../hold
	exec {hold}<>../hold
	for i in 1 2 3 4; do
		{ inside 'touch "ran-$RANDOM$RANDOM"; read -r' <&"$hold" || touch "../refused-$i"; } 3>&- &
		runs+=($!)
	done
	three_refused() { [ "$(find .. -maxdepth 1 -name 'refused-*' | wc -l)" = 3 ]; }
	eventually three_refused
	echo >&"$hold"
	wait "${runs[@]}"
	same "$(inside 'ls | wc -l')" 1
}

@test "a dead holder never blocks, and --unlock clears what it left" {
	start_run
	kill -KILL "$RUN_PID"
	wait "$RUN_PID" || RUN_PID=
	cp "$(sandbox_dir)/lock" ../lock
	contains "$(aw --unlock --dry-run 2>&1)" 'would clear'
	contains "$(aw --unlock 2>&1)" 'cleared the stale lock'
	no_mounts_or_locks
	contains "$(aw --unlock 2>&1)" 'is not locked'
	cp ../lock "$(sandbox_dir)/lock"
	inside true
}

@test "the script's lock holds while its process lives, but not for an heir to its pid" {
	inside true
	echo "pid=$BASHPID" >"$(sandbox_dir)/lock"
	refused 125 "already wrapped by pid $BASHPID;" aw -- true
	refused 125 "pid $BASHPID" aw --unlock
	touch -d '1 hour ago' "$(sandbox_dir)/lock"
	inside true
}

@test "two paths with one name and hash never share a sandbox" {
	mkdir -p ~/other/app
	quietly ~/other/app -- touch theirs
	mv "$(sandbox_dir ~/other/app)" "$(sandbox_dir)"
	before=$(fingerprint "$(sandbox_dir)")
	same "$(inside 'touch ours; ls')" ours
	pending_is 'A ours'
	same "$(fingerprint "$(sandbox_dir)")" "$before"
	mv "$(sandbox_dir)" "$(sandbox_dir ~/other/app)"
	pending_is 'A ours'
}

@test "a sandbox in a newer format is refused, and left untouched" {
	inside 'touch new'
	echo 99 >"$(sandbox_dir)/format"
	before=$(fingerprint "$STATE")
	for action in --check-diff --sync-out --sync-in --unlock --quiet; do
		refused 125 'use a newer agentwrap' aw "$action" </dev/null
	done
	same "$(fingerprint "$STATE")" "$before"
}

@test "a review leaves an earlier format as it is, and a run or a sync raises it" {
	inside 'touch new'
	same "$(<"$(sandbox_dir)/format")" 3
	for format in 1 2; do
		echo $format >"$(sandbox_dir)/format"
		pending_is 'A new'
		same "$(<"$(sandbox_dir)/format")" $format
		if [ $format = 1 ]; then inside true; else aw --sync-out; fi
		same "$(<"$(sandbox_dir)/format")" 3
	done
}

@test "a sandbox with pending changes keeps its engine until they are gone" {
	other=$([ "$ENGINE" = fuse ] && echo kernel || echo fuse)
	touch old
	inside 'rm old'
	contains "$(aw --backend="$other" -- test ! -e old 2>&1)" "keeps the $ENGINE engine"
	aw --sync-out
	lacks "$(aw --backend="$other" -- touch new 2>&1)" keeps
	same "$(cat "$(sandbox_dir)/engine" 2>/dev/null || echo fuse)" "$other"
}

@test "a sandbox that the script left opens with its changes intact" {
	for path in edited deleted kept gone/file remade/old; do
		put "$path" old
	done
	script_sandbox 'echo new | tee edited >added; rm -r deleted gone remade; mkdir remade; echo new >remade/new'
	view='grep -r "" . | sort'
	wanted=$(printf './%s\n' added:new edited:new kept:old remade/new:new)
	listed=$(aw --check-diff)
	for line in 'A added' 'D deleted' 'M edited' 'D gone/' 'A remade/new' 'D remade/old'; do
		contains "$listed" "$line"
	done
	same "$(inside "$view")" "$wanted"
	pending_is "$listed"
	aw --sync-out
	same "$(eval "$view")" "$wanted"
	[ ! -e gone ]
	in_sync
}

@test "the script's sandbox syncs with no run in between, even after its crash" {
	put remade/old
	script_sandbox 'rm -r remade; mkdir remade; touch remade/new'
	rm "$(sandbox_dir)/merged" && mkdir "$(sandbox_dir)/merged"
	echo pid=4194304 >"$(sandbox_dir)/lock"
	aw --sync-out
	same "$(ls -A remade)" new
	same "$(readlink "$(sandbox_dir)/merged")" "$PROJECT"
}

@test "a directory in other use is not taken over as the state" {
	put ~/Documents/letter
	before=$(fingerprint ~/Documents)
	AGENTWRAP_HOME=~/Documents refused 125 'a directory of its own' aw -- true
	same "$(fingerprint ~/Documents)" "$before"
}

@test "the history works again after a command has closed it" {
	inside 'chmod 0 ~/.bash_history'
	same "$(inside 'stat -c %a ~/.bash_history')" 600
}

@test "a deletion that the script's fuse-overlayfs wrote as a file is no conflict" {
	put file
	mkdir -p "$(sandbox_dir)/upper"
	ln -s "$PROJECT" "$(sandbox_dir)/merged"
	sleep 0.05
	touch "$(sandbox_dir)/upper/.wh.file"
	pending_is 'D file'
	echo edited >>file
	contains "$(aw --check-diff)" conflict
}

# damage HOW FILE
damage() {
	case $1 in
	emptied) : >"$2" ;;
	halved) truncate -s $(($(stat -c %s "$2") / 2)) "$2" ;;
	garbled) printf 'rubbish\0' >"$2" ;;
	missing) rm "$2" ;;
	esac
}

# The command at the end of the last run's message.
advice() { echo "${output##*this mends it: }"; }

@test "a damaged record stops every action with a command that repairs it, and nothing is lost or shown" {
	put .env secret && put .key secret && put dir/old
	quietly --hide .env --hide .key -- sh -c 'rm -r dir; mkdir dir; touch new'
	before=$(aw --check-diff)
	for record in project hidden $([ "$ENGINE" = fuse ] || echo engine); do
		for how in emptied halved garbled missing; do
			damage $how "$(sandbox_dir)/$record"
			refused 125 "$(sandbox_dir)/$record is" aw -- cat .env .key
			refused 125 "$(sandbox_dir)/$record is" aw --sync-out
			run -1 aw --prune --all
			run -125 aw --remove
			eval "$(advice)"
			pending_is "$before"
		done
	done
	for how in emptied garbled missing; do
		damage $how "$(sandbox_dir)/format"
		refused 125 "$(sandbox_dir)/format is" aw --check-diff
		echo 3 >"$(sandbox_dir)/format"
	done
	pending_is "$before"
}

@test "a sandbox with a damaged record is listed, and --remove --force takes it" {
	put .env
	for record in project hidden format engine; do
		quietly --hide .env -- touch new
		damage garbled "$(sandbox_dir)/$record"
		same "$(aw --list --json | jq -r '.sandboxes[] | .path + " " + .state')" "$PROJECT unreadable"
		aw --remove --force
		[ ! -e "$(sandbox_dir)" ]
	done
}

@test "damaged patterns are not taken from a snapshot, an undo or an earlier format" {
	put .env
	quietly --hide .env -- touch new
	aw --snapshot=kept
	cp "$(sandbox_dir)/hidden" ~/whole
	rm "$(sandbox_dir)/hidden.sum" && echo 2 >"$(sandbox_dir)/format" && : >"$(sandbox_dir)/hidden"
	refused 125 'it is not known what to hide' aw -- cat .env
	cp ~/whole "$(sandbox_dir)/hidden"
	aw --sync-in
	rm "$(sandbox_dir)"/{undo,snapshots/kept}/hidden
	refused 125 "$(sandbox_dir)/undo" aw --undo
	refused 125 'snapshots/kept/hidden is damaged' aw --restore kept
	in_sync
}

@test "a damaged record of the root keeps --enter from guessing, and the next run replaces it" {
	inside true
	: >"$(sandbox_dir)/root"
	refused 125 '/root is damaged' aw --enter -- true
	inside true
	quietly --enter -- true
}

@test "an undo with a damaged record is refused, and keeps the host's earlier files" {
	git init -q && put file old && git add file && git commit -qm first
	inside 'echo new >file; git commit -qam second'
	aw --sync-out
	for record in steps ledger phase; do
		cp "$(sandbox_dir)/undo/$record" ~/whole
		for how in emptied garbled missing; do
			damage $how "$(sandbox_dir)/undo/$record"
			refused 125 "$(sandbox_dir)/undo is damaged" aw --undo
			cp ~/whole "$(sandbox_dir)/undo/$record"
		done
	done
	aw --undo
	same "$(cat file) $(git log --format=%s)" 'old first'
}

@test "without its baseline a sandbox never takes a host edit for the base" {
	seq 9 >file
	inside 'sed -i 9s/9/nine/ file'
	sed -i 1s/1/one/ file
	inside 'echo more >>file'
	for how in emptied halved garbled missing; do
		cp "$(sandbox_dir)/baseline" ~/whole
		damage $how "$(sandbox_dir)/baseline"
		run ! aw --sync-out
		[[ $output == *conflict* || $output == *'/baseline is damaged'* ]]
		same "$(head -n 1 file)" one
		cp ~/whole "$(sandbox_dir)/baseline"
	done
}
