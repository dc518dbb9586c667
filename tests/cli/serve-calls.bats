#!/usr/bin/env bats
# --serve: commands, files and patches.
# shellcheck disable=SC2016
load serve

@test "a command has its streams, its input and its exit code" {
	start_server
	create
	same "$(call 'cat; echo two >&2; exit 3' '{stdin: "one\u0000é"}' | jq -c '[.stdout, .stderr, .exit_code, .timed_out]')" \
		'["one\u0000é","two\n",3,false]'
	same "$(call 'cat; kill $$' | jq .exit_code)" 143
	same "$(call "printf 'a\\377'" | jq -ac '[.stdout, .stdout_base64]')" '["a\ufffd","Yf8="]'
	same "$(call '' '{command: ["printf", "%s|", "$HOME", "a b"]}' | jq -r .stdout)" '$HOME|a b|'
	same "$(call '' '{command: ["nothing"]}' | jq -c '[.exit_code, .stderr]')" '[127,"nothing: command not found in the sandbox\n"]'
	same "$(call '' '{command: ["/etc"]}' | jq .exit_code)" 126
	same "$(call --version | jq .exit_code)" 127
	same "$(call true '{timeout: 32.3}' | jq .timeout)" 32.3
	same "$(served 'grep -cE "^Sig(Ign|Blk):.*0{7}$" /proc/self/status; ls /proc/self/fd' | xargs)" '2 0 1 2 3'
	same "$(api 200 POST "$S/python" -d '{"code": "print(int(input()) * 7)", "stdin": "6"}' | jq -j .stdout)" 42

	for body in '{}' '{"command": 1}' '{"command": []}' '{"command": "a\u0000b"}' '{"command": ["a", 1]}' \
		'{"command": "true", "timeout": 0}' '{"command": "true", "stream": 1}' '{"command": "true", "cwd": "/"}'; do
		api 400 POST "$S/run" -d "$body"
	done
}

@test "files and background processes persist, and those may go on writing" {
	start_server
	create
	served 'echo one >file; echo two >/tmp/file; echo three >~/file; cd /usr
		(until [ -e /tmp/go ]; do sleep 0.05; done; head -c 1000000 /dev/zero && echo >&2 && touch /tmp/wrote) &'
	same "$(served 'touch /tmp/go; cat file /tmp/file ~/file' | xargs)" 'one two three'
	eventually served 'test -e /tmp/wrote'
}

@test "a command that is out of time dies with all that it started, and nothing else does" {
	start_server
	create
	served 'touch /tmp/mark; sleep 1003 &'
	run -0 call 'trap "" TERM HUP; echo begun; (setsid sleep 1004 &); setsid sleep 1004 & kill -STOP $$' '{timeout: 1}'
	same "$(jq -c '[.exit_code, .timed_out, .stdout]' <<<"$output")" '[124,true,"begun\n"]'
	sleeps_are 1004 0
	sleeps_are 1003 1
	served 'test -e /tmp/mark'
}

@test "a command that kills or stops every process neither outlives its time nor breaks the sandbox" {
	start_server
	create
	served 'touch /tmp/mark'
	same "$(call 'kill -KILL -1; sleep 1005' | jq .exit_code)" 137
	sleeps_are 1005 0
	same "$(call 'kill -STOP -1; sleep 1005' '{timeout: 0.5}' | jq .exit_code)" 124
	sleeps_are 1005 0
	same "$(call 'while :; do kill -STOP $PPID; done' '{timeout: 0.5}' | jq .exit_code)" 124
	served 'chmod 0 .'
	served 'test -e /tmp/mark'
}

@test "a sandbox that has used up its processes is usable after the timeout" {
	needs_user
	start_server --pids 30
	create
	same "$(api 200 GET "$S" | jq .limits.pids)" 30
	run -0 call 'exec perl -e "fork while 1"' '{timeout: 1}'
	same "$(jq .timed_out <<<"$output")" true
	same "$(served 'pgrep -c perl')" 0
}

@test "output is streamed as it comes, in whole characters, and hanging up kills the command" {
	start_server
	create
	body='{"stream": true, "command": "printf \"a\\303\"; until [ -e go ]; do sleep 0.05; done; printf \"\\251\"; echo b >&2; exit 4"}'
	api 200 POST "$S/run" -Nd "$body" >../events 3>&- &
	eventually grep -rqF '{"stdout":"a"}' "$REPLIES"
	served 'touch go'
	wait $!
	same "$(jq -sc '[(map(.stdout) | add), (map(.stderr) | add), last.exit_code]' ../events)" '["aé","b\n",4]'

	for stream in true false; do
		curl -sN -H "Authorization: Bearer $TOKEN" "$URL/v1$S/run" -d '{"command": "sleep 1006; :", "stream": '$stream'}' 3>&- &
		eventually sleeps_are 1006 1
		kill $!
		eventually sleeps_are 1006 0
	done
}

@test "the time limit holds while a client does not read the stream" {
	start_server
	create
	mkfifo ../unread
	exec {unread}<>../unread
	curl -sN -H "Authorization: Bearer $TOKEN" "$URL/v1$S/run" -o ../unread \
		-d '{"command": "touch begun; sleep 1008 & yes", "stream": true, "timeout": 2}' 3>&- &
	eventually served 'test -e begun'
	eventually sleeps_are 1008 0
	same "$(grep -m 1 exit_code <&"$unread" | jq .timed_out)" true
}

@test "long output keeps its start and its end, and a flood is cut off" {
	start_server
	create
	call 'seq 500000' >../result
	same "$(jq -c '[.truncated, .exit_code, .stdout[:4], .stdout[-7:], (.stdout | length < 1050000)]' ../result)" \
		'[true,0,"1\n2\n","500000\n",true]'
	contains "$(jq -r .stdout ../result | grep left)" "[$(($(seq 500000 | wc -c) - 1048576)) bytes left out]"
	same "$(call 'yes >&2' | jq -c '[.truncated, .exit_code, .timed_out]')" '[true,137,false]'
}

@test "a body past its limit is refused, with or without a stated length" {
	start_server
	create
	truncate -s 17M ../body
	truncate -s 257M ../file
	fails 413 '16 MiB' POST "$S/run" -T ../body
	fails 413 large POST "$S/run" -T - <../body
	fails 413 '256 MiB' PUT "$S/file?path=big" -T ../file
	printf '{"command": "%0140000d"}' 0 >../body
	fails 413 '128 KiB' POST "$S/run" -T ../body
	yes '[' | head -n 100000 >../body
	fails 400 depth POST "$S/run" -T ../body
	served 'truncate -s 1T big'
	fails 413 larger GET "$S/file?path=big"
}

@test "files go in and out byte for byte, under any name" {
	start_server
	create
	head -c 3000000 /dev/urandom >../data
	name='a%20b/%FF%0A%24(x)'
	same "$(api 200 PUT "$S/file?path=$name" -T - <../data | jq .size)" 3000000
	api 200 GET "$S/file?path=$name" | cmp - ../data
	same "$(served 'cat a\ b/* | cksum')" "$(cksum <../data)"
	served 'printf longer >script; chmod 751 script; ln -s script link; mkfifo pipe'
	api 200 PUT "$S/file?path=link" -d new
	api 200 PUT "$S/file?path=~/empty"
	same "$(served 'cat script ~/empty; stat -c %a script')" new751
	same "$(api 200 GET "$S/files" | jq -r '.entries[] | "\(.name):\(.type)"' | xargs -d '\n')" 'a b:dir link:symlink pipe:other script:file'
	same "$(api 200 GET "$S/files?path=a%20b" | jq -c '.entries[] | [.name_base64, .size]')" '["/wokKHgp",3000000]'

	fails 404 'No such file' GET "$S/file?path=missing"
	fails 400 directory GET "$S/file?path=a%20b"
	fails 400 directory PUT "$S/file?path=new/" -d text
	fails 400 directory GET "$S/files?path=script"
	fails 400 'not a regular file' GET "$S/file?path=pipe"
	fails 400 'not a regular file' PUT "$S/file?path=pipe" -d text
	fails 400 'not a regular file' GET "$S/file?path=/dev/zero"
	fails 400 NUL GET "$S/file?path=script%00x"
	fails 400 path GET "$S/file"
}

@test "no path or link of a file call reaches the host" {
	put ~/secret 'the secret'
	put file
	SECRET=variable start_server .
	create
	served "ln -s ~/secret link; ln -s $STATE state; ln -s /proc/self/environ environ"
	same "$(api 200 GET "$S/file?path=../app/file")" text
	for path in ~/secret ../secret link state/config; do
		api 404 GET "$S/file?path=$path"
	done
	for path in environ /proc/self/mem /proc/1/environ /proc/thread-self/environ; do
		api 403 GET "$S/file?path=$path"
	done
	for path in /proc/self/exe /proc/self/fd/0 /dev/stdin "/proc/self/root$PROJECT/file"; do
		api 400 GET "$S/file?path=$path"
		api 400 PUT "$S/file?path=$path" -d text
	done
	api 403 PUT "$S/file?path=/usr/planted" -d text
	api 200 PUT "$S/file?path=link" -d changed
	api 200 PUT "$S/file?path=file" -d changed
	same "$(cat ~/secret file | xargs)" 'the secret text'
}

@test "the patch and the changes show what only a commit holds" {
	put file && git init -q && git add . && git commit -qm first
	start_server .
	create
	served 'echo secret >x.sh; git add x.sh; git commit -qm add; git rm -q x.sh; git commit -qm remove'
	contains "$(api 200 GET "$S/patch")" $'\n# +secret'
	same "$(api 200 GET "$S/changes" | jq -r '.projects[].unlisted[].path')" x.sh
}

@test "the patch applies with git, and a client's look is not the user's review" {
	put file
	put gone
	start_server .
	create
	same "$(api 200 GET "$S/patch")" ''
	served 'echo more >>file; rm gone; printf "\0\377" >binary'
	same "$(api 200 GET "$S/changes" | jq -r '.projects[].changes[].path' | xargs)" 'binary file gone'
	id=$(api 200 GET "$S/changes" | jq -r .review)
	api 200 GET "$S/patch" >../patch
	same "$(find "$STATE" -name 'last-*' -o -name latest ! -path '*/checkpoints/*' -o -name terminal)" ''
	same "$(aw --check-diff --json --name "${S##*/}" | jq -r .review)" "$id"
	git apply ../patch
	same "$(cksum ./*)" "$(served 'cksum ./*')"

	create '{"mode": "none"}'
	served 'echo new >made'
	contains "$(api 200 GET "$S/patch")" $'+++ b/made\n@@ -0,0 +1 @@\n+new'
	stop_server
	start_server --mode=write .
	create
	served 'touch direct'
	[ -e direct ]
	fails 400 'no changes to show' GET "$S/patch"
}

@test "on an image with neither bash nor Python, commands and file calls work" {
	needs busybox
	mkdir -p ~/root/bin
	cp "$(command -v busybox)" ~/root/bin/sh
	start_server --image ~/root
	create
	api 200 PUT "$S/file?path=file" -d text
	same "$(served 'read -r line <file; echo "$0 $line"')" 'sh text'
	same "$(api 200 POST "$S/python" -d '{"code": ""}' | jq .exit_code)" 127
}

held() { echo "$(find "/proc/$SERVER/fd" | wc -l) $(descendants "$SERVER" | wc -l)"; }
holds() { same "$(held)" "$1"; }
has_one_child() { [ "$(descendants "$SERVER" | wc -l)" = 1 ]; }

@test "many clients at once each get their own output, and leave no descriptor or process" {
	start_server .
	eventually has_one_child
	before=$(held)
	AGENTWRAP_API_TOKEN=$TOKEN run -0 "$TOOLS/calls" load "${URL##*:}" 8 4 200 <<<''
	same "${#lines[@]}" 2
	eventually holds "$before"
	none_on_disk
}

@test "stopping the server ends the commands that are running" {
	start_server
	create
	curl -s -H "Authorization: Bearer $TOKEN" "$URL/v1$S/run" -d '{"command": "sleep 1007"}' 3>&- &
	eventually sleeps_are 1007 1
	mapfile -t pids < <(descendants "$SERVER")
	stop_server
	ended "${pids[@]}"
	none_on_disk
}
