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
