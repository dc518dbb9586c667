#!/usr/bin/env bats
# Snapshots: taking, restoring, starting from and removing them.
# shellcheck disable=SC2016
load common
load running

labels() { aw --list=snapshots --json "$@" | jq -r '[.snapshots[] | .sandbox + ":" + .label] | join(" ")'; }
repository() { git init -q && put file && git add . && git commit -qm first; }
TREE='find . -mindepth 1 ! -type d -printf "%p %M %s %T@ %l\n" -o -printf "%p %M\n" 2>&1 | sort'

@test "a restore brings back every kind of change, and can be undone" {
	put edited && put deleted && put redone/old && put was-dir/file
	inside 'echo new >edited; rm -r deleted redone was-dir; mkdir redone; touch redone/new was-dir $(printf "odd\001")
		ln -s /etc/passwd link; mkfifo fifo; echo one >a; ln a b; truncate -s 1G sparse; mkdir -m 0 closed; chmod 400 a'
	saved=$(inside "$TREE")
	review=$(aw --check-diff)
	aw --snapshot=good
	inside 'chmod 600 a; echo two >a; rm -r redone link; echo later >later'
	later=$(inside "$TREE")

	run -0 aw --restore good
	contains "$output" 'keeping what was pending as displaced-1; --undo reverses that'
	same "$(aw --check-diff)" "$review"
	same "$(inside "$TREE")" "$saved"
	same "$(inside 'chmod 600 a; echo three >a; cat b')" three
	(($(du -sk "$(sandbox_dir)/snapshots" 2>/dev/null | cut -f1) < 1000))

	aw --undo
	same "$(inside "$TREE")" "$later"
	same "$(labels)" 'default:good default:displaced-2'
	run -1 aw --undo
	aw --restore good
	same "$(inside "$TREE")" "$saved"
}

@test "commits and staged changes come back too, also where the git directory lies outside" {
	repository
	git worktree add -q ~/linked
	for PROJECT in "$PROJECT" ~/linked; do
		cd "$PROJECT"
		inside 'git commit -q --allow-empty -m kept; echo staged >file; git add file'
		aw --snapshot
		inside 'git commit -qm dropped'
		aw --restore 1
		aw --sync-out
		same "$(git log --format=%s && git status --short)" $'kept\nfirst\nM  file'
	done
}

@test "what the host did since is merged or a conflict, and what was synced since is not pending again" {
	seq 20 >merged && put clash
	inside 'sed -i 1s/.*/sandbox/ merged; echo sandbox >clash; touch synced'
	aw --snapshot
	aw --sync-out --sync-only synced
	aw --sync-in
	sed -i 20s/.*/host/ merged && echo host >clash
	aw --restore 1
	pending_is 'M clash (conflict: the host changed it too)' "M merged (merged with the host's edit)"
}

@test "--undo takes back the latest of restores and syncs" {
	inside 'touch a'
	aw --snapshot
	inside 'touch b'
	aw --sync-in
	aw --restore 1
	aw --undo
	in_sync
	aw --undo
	pending_is 'A a' 'A b'
	aw --restore 1
	aw --sync-out
	contains "$(aw --undo 2>&1)" 'undid the latest --sync-out'
	pending_is 'A a'
}

@test "a running sandbox is saved as it is, with bases, and its run goes on" {
	repository
	seq 20 >merged && put clash && put .env secret
	start_run --hide .env
	during 'sed -i 1s/.*/sandbox/ merged; echo sandbox >clash; git commit -q --allow-empty -m second; touch .git/index.lock'
	echo host >clash
	same "$(aw --snapshot=live 2>&1)" 'agentwrap: saved the snapshot live of ~/app'
	during 'touch later'
	finish_run
	sed -i 20s/.*/host/ merged
	aw --restore live
	review=$(aw --check-diff)
	contains "$review" $'M clash (conflict: the host changed it too)\nM merged (merged'
	contains "$review" second
	lacks "$review" later
	lacks "$review" .env
	inside 'git commit -q --allow-empty -m third'
}

@test "a sandbox that never stops writing still gets a snapshot, of all that was at rest" {
	start_run
	during 'mkdir calm; for n in $(seq 50); do echo $n >calm/$n; done'
	during '(while mkdir -p busy/a/b; do echo x >busy/a/b/c; mv busy/a busy/z; ln -s z busy/a; rm -r busy; done) >/dev/null 2>&1 &'
	for _ in 1 2 3; do aw --snapshot; done
	finish_run
	aw --restore 2
	same "$(inside 'cat calm/* | sort -n')" "$(seq 50)"
}

@test "--from starts other sandboxes, on either engine, and they go their own ways" {
	put gone/file
	inside 'echo base >file; rm -r gone; mkdir gone'
	aw --snapshot=fork
	for name in fuse kernel; do
		"$AGENTWRAP" --quiet --backend=$name --name $name --from fork -- sh -c "ls gone; echo $name >>file"
	done
	same "$(inside 'cat file')" base
	refused 125 'has pending changes, so --from cannot start it' aw --name fuse --from fork -- true
	aw --name kernel --sync-out
	same "$(cat file && ls gone)" $'base\nkernel'
}

@test "a label that several sandboxes have needs its sandbox's name, and a missing one makes nothing" {
	for name in a b; do
		quietly --name $name -- touch $name
		aw --name $name --snapshot
	done
	refused 2 'name one, as in a:1' aw --name c --from 1 -- true
	refused 125 'has no snapshot 2' aw --name c --from 2 -- true
	[ ! -e "$(sandbox_dir)@c" ]
	same "$(quietly --name c --from b:1 -- ls)" b
	aw --name b --restore a:1
	same "$(quietly --name b -- ls)" a
	same "$(labels --name a)" a:1
	same "$(labels /tmp/elsewhere)" ''
}

@test "labels are checked, counted, and replaced only by force" {
	refused 125 'has no sandbox' aw --snapshot "$PROJECT"
	inside 'touch a'
	for bad in ../x .draft a/b -x a:b 'a b' "$(printf %065d 0)"; do
		refused 2 'cannot name a snapshot' aw --snapshot="$bad"
	done
	refused 2 'cannot name a sandbox' aw --restore ../x:1
	aw --snapshot && aw --snapshot=7
	same "$(aw --snapshot --json | jq -r '.projects[0].label')" 8
	inside 'touch b'
	refused 125 'has a snapshot 7 already' aw --snapshot=7
	aw --snapshot=7 --force
	aw --remove-snapshot 1
	refused 125 'has no snapshot 1' aw --remove-snapshot 1
	same "$(labels)" 'default:8 default:7'
	contains "$(aw --list=snapshots)" $'LABEL  SIZE  TAKEN\n~/app    default  8 '
}

@test "a dry run changes nothing" {
	inside 'touch a'
	aw --snapshot
	inside 'touch b'
	before=$(fingerprint "$STATE")
	for action in --snapshot --restore=1 --remove-snapshot=1; do
		contains "$(aw "$action" --dry-run 2>&1)" would
	done
	aw --name new --from 1 --dry-run -- true
	same "$(fingerprint "$STATE")" "$before"
}

@test "snapshots count as work to --remove and --prune" {
	inside 'touch a'
	aw --snapshot
	aw --sync-in
	run -1 aw --remove
	contains "$output" 'has 1 snapshot'
	cd / && rm -r "$PROJECT"
	run -1 aw --prune
	aw --remove-snapshot 1 "$PROJECT"
	aw --prune
	[ ! -e "$(sandbox_dir)" ]
}

@test "snapshots that race each get a label of their own" {
	inside 'touch a'
	takers=()
	for _ in $(seq 8); do
		aw --quiet --snapshot 3>&- &
		takers+=($!)
	done
	for taker in "${takers[@]}"; do wait "$taker"; done
	same "$(labels)" "$(seq -f default:%g 8 | xargs)"
}

@test "a snapshot taken during a run has the run's bases" {
	seq 20 | tee both >deleted
	start_watched
	during 'sed -i 20s/.*/sandbox/ both && echo sandbox >next && mv next deleted'
	eventually has_base both && eventually has_base deleted
	sed -i 1s/.*/host/ both && rm deleted
	aw --snapshot=live
	finish_run
	aw --sync-in
	aw --restore live
	run -1 aw --sync-out
	same "$(sed -n '1p;$p' both)" $'host\nsandbox'
	[ ! -e deleted ]
}
