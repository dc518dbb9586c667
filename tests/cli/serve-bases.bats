#!/usr/bin/env bats
# --serve: changes and patches while the host edits the same files.
load serve

@test "a server's patch keeps what the host edited meanwhile" {
	seq 20 | tee first last >/dev/null
	start_server .
	create
	sed -i 1s/.*/host/ first
	sleep 1.1
	served 'sed -i 20s/.*/sandbox/ first last'
	sleep 0.1
	sed -i 1s/.*/host/ last
	same "$(api 200 GET "$S/changes" | jq -c '[.projects[].changes[].conflict]')" '[false,false]'
	api 200 GET "$S/patch" >../patch
	git apply ../patch
	same "$(cat first)" "$(echo host && seq 2 19 && echo sandbox)"
	cmp first last
}
