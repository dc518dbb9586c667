#!/usr/bin/env bats
# A real agent at work beside its project.
load ../cli/common
load ../cli/running
load real

@test "claude works in a sibling work tree and in the project, and no line is missing after a sync and another run" {
	use claude
	seq 20 >file
	git add file
	git commit -qm first
	order 'git worktree add -q ../side && echo project >>file && cd ../side && echo committed >>file &&
		git commit -qam side && echo staged >>file && git add file && echo unstaged >>file && echo loose >notes'
	run -0 aw --agent claude -- -p go
	contains "$output" '/side/ is kept in the sandbox'
	sed -i 1ihost file

	run -0 aw --sync-out
	lacks "$output" held
	same "$(cat file)" "$(echo host && seq 20 && echo project)"
	same "$(git show side:file | tail -1)" committed

	order 'cd ../side && git commit -qm again && echo later >>notes && echo second >>../app/file'
	aw --agent claude -- -p go
	aw --sync-out
	aw --sync-out ../side
	same "$(cat file)" "$(echo host && seq 20 && printf '%s\n' project second)"
	same "$(cat ../side/{file,notes})" "$(seq 20 && printf '%s\n' committed staged unstaged loose later)"
	same "$(git -C ../side status --short --branch)" $'## side\n M file\n?? notes'
	same "$(git log --format=%s side | xargs)" 'again side first'
	git fsck --no-dangling
}

# Adds a line at the top of each file, over and over: by a rename as vim does, and in place as VS Code does.
keep_saving() {
	local n=0 text
	until [ -e ~/enough ]; do
		n=$((n + 1))
		sed -i "1ihost $n" renamed
		text=$(echo "host $n" && cat in-place) && echo "$text" >in-place
		echo $n >~/saves
		sleep 0.02
	done
}

@test "no line of either side is missing when the host keeps saving the files that claude edits" {
	use claude
	only_engine fuse # On the kernel engine such a race is a conflict.
	seq 20 | tee renamed >in-place
	git add . && git commit -qm first
	keep_saving 3>&- &
	SERVERS+=($!)
	local edit='for n in 1 2 3 4 5; do sed -i "\$a$RUN $n" renamed; echo "$RUN $n" >>in-place; sleep 0.05; done'
	order "RUN=first; git worktree add -q ../side && $edit && cd ../side && $edit && git commit -qam side"
	aw --agent claude -- -p go
	order "RUN=second; $edit && cd ../side && $edit"
	aw --agent claude -- -p go
	touch ~/enough && wait "${SERVERS[-1]}"

	aw --sync-out
	local own=$'first 1\nfirst 2\nfirst 3\nfirst 4\nfirst 5' file
	own=$(seq 20 && echo "$own" && echo "${own//first/second}")
	for file in renamed in-place; do
		same "$(cat $file)" "$(seq -f 'host %g' "$(cat ~/saves)" -1 1 && echo "$own")"
		same "$(inside "cat $file")" "$(cat $file)"
		same "$(inside "cat ../side/$file")" "$own"
	done
	same "$(git log --format=%s side | xargs)" 'side first'
}
