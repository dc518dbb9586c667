#!/usr/bin/env bats
# contrib/editors: Neovim and Emacs themselves, and the tasks of VS Code and Zed as those editors would start them.
load ../cli/common

EDITORS=$SOURCE/contrib/editors

setup() {
	common_setup
	PROJECT=$HOME/'it'\''s "a" $HOME $(touch ran) `touch ran` %:h #1'
	mkdir -p "$PROJECT/src" "$STATE" "$HOME/bin"
	printf '[run]\nbackend = %s\n' "$ENGINE" >"$STATE/config"
	ln -s "$AGENTWRAP" "$HOME/bin/agentwrap"
	# The agent edits one file, and adds one that is held.
	printf '#!/bin/sh\n%s\n' 'echo new >src/notes; echo hook >.envrc; test -t 0 && echo on a terminal' >"$HOME/bin/claude"
	chmod +x "$HOME/bin/claude"
	export PATH=$HOME/bin:$PATH
	echo old >"$PROJECT/src/notes"
	git init -q "$PROJECT"
}

has_patch() { contains "$1" $'+++ b/src/notes\n@@ -1 +1 @@\n-old\n+new'; }

only_held_is_left() {
	same "$(cat "$PROJECT/src/notes")" new
	[ ! -e "$PROJECT/.envrc" ]
	same "$(aw --check-diff --json "$PROJECT" | jq -r '.projects[].changes[].path')" .envrc
	same "$(find "$HOME" -name ran)" ''
}

# task_variables NAME EDITOR TASKS FIELD: the task's environment, as NAME=VALUE.
task_variables() {
	jq -r --arg name "agentwrap: $1" "$3"' | select(.label == $name) | '"$4"' // {} | to_entries[] | .key + "=" + .value' \
		"$EDITORS/$2/tasks.json"
}

# vscode_task NAME: a process task gets its arguments one by one, with the variable replaced.
vscode_task() {
	local argv variables
	mapfile -t argv < <(jq -r --arg name "agentwrap: $1" --arg folder "$PROJECT" '
		select(.version == "2.0.0") | .tasks[] | select(.label == $name and .type == "process")
		| .command, .args[] | split("${workspaceFolder}") | join($folder)' "$EDITORS/vscode/tasks.json")
	mapfile -t variables < <(task_variables "$1" vscode '.tasks[]' .options.env)
	env -C "$PROJECT" "${variables[@]}" "${argv[0]}" "${argv[@]:1}"
}

# zed_task NAME: the variable is replaced, and the words are joined for a shell with no quoting.
zed_task() {
	local task variables
	mapfile -t task < <(jq -r --arg name "agentwrap: $1" --arg folder "$PROJECT" '
		.[] | select(.label == $name) | .cwd, ([.command] + .args | join(" "))
		| split("$ZED_WORKTREE_ROOT") | join($folder)' "$EDITORS/zed/tasks.json")
	mapfile -t variables < <(task_variables "$1" zed '.[]' .env)
	env -C "${task[0]}" "${variables[@]}" sh -c "${task[1]}"
}

tasks_work() {
	# The agent's own status: it finds no terminal here.
	run -1 "$1" run </dev/null
	same "$(cat "$PROJECT/src/notes")" old
	printf '#!/bin/sh\n%s\n' 'echo "$1 $2 $(cat "$3") > $(cat "$4")"' >"$HOME/bin/$2"
	chmod +x "$HOME/bin/$2"
	run -0 "$1" review
	contains "$output" '--wait --diff old > new'
	contains "$output" '.envrc (held'
	run -0 "$1" patch
	has_patch "$output"
	run -1 "$1" apply
	contains "$output" .envrc
	only_held_is_left

	run "$1" discard <<<n
	only_held_is_left
	run -0 "$1" discard <<<y
	in_sync
}

# Runs the Lua on stdin with src/notes open. In it, after() runs a command and waits, and save() keeps a buffer in ~.
in_neovim() {
	cat - >"$HOME/steps.lua" <(echo 'vim.cmd("qall!")')
	cat >"$HOME/start.lua" <<-'END'
		function text() return table.concat(vim.fn.getline(1, "$"), "\n") end
		function save(name) vim.fn.writefile(vim.fn.getline(1, "$"), vim.env.HOME .. "/" .. name) end
		function vim.notify(message) said = message end
		function after(command, done)
			said = nil
			vim.cmd(command)
			assert(vim.wait(10000, done or function() return said end, 10), command .. " left: " .. text())
		end
		notes = vim.fn.bufnr()
		local _, problem = pcall(dofile, vim.env.HOME .. "/steps.lua")
		io.stderr:write(problem)
		vim.cmd("cquit")
	END
	mkdir -p "$HOME/.config/nvim/plugin"
	cp "$EDITORS/agentwrap.lua" "$HOME/.config/nvim/plugin"
	nvim --headless -n -i NONE -c 'autocmd VimEnter * ++nested luafile ~/start.lua' "$PROJECT/src/notes" </dev/null
}

# The same for Emacs Lisp. What is on stdin answers its questions.
in_emacs() {
	emacs -Q --batch -L "$EDITORS" -l agentwrap "$PROJECT/src/notes" --eval "(let ((notes (current-buffer)))
		(defun save (name) (write-region nil nil (expand-file-name name \"~\")))
		(defun finish () (while (get-buffer-process (current-buffer)) (accept-process-output nil 0.01)))
		$1)"
}

@test "the tasks of VS Code run, review, apply and discard" {
	tasks_work vscode_task code
}

@test "the tasks of Zed run, review, apply and discard" {
	tasks_work zed_task zed
}

@test "the agent server in the README passes JSON-RPC both ways, and nothing else" {
	printf '#!/bin/sh\n%s\n' 'read -r request; echo "$1 $request"; echo new >src/notes' >"$HOME/bin/gemini"
	chmod +x "$HOME/bin/gemini"
	mapfile -t argv < <(sed -n '/^```json/,/^```$/{/```/!p}' "$EDITORS/README.md" | jq -r '.agent_servers[] | .command, .args[]')
	run -0 --separate-stderr env -C "$PROJECT" "${argv[@]}" <<<'{"jsonrpc":"2.0","id":1}'
	same "$output" '--acp {"jsonrpc":"2.0","id":1}'
	pending_is 'M src/notes'
}

@test "Neovim runs the agent in a terminal, shows the patch, applies it, reloads and shows what was held" {
	needs nvim
	in_neovim <<-'END'
		after("AgentwrapRun", function() return text():find("Process exited 0") end)
		save("terminal")
		after("AgentwrapPatch", function() return vim.bo.filetype == "diff" end)
		save("review")
		after("AgentwrapApply")
		save("report")
		vim.api.nvim_buf_call(notes, function() save("buffer") end)
	END
	contains "$(cat ~/terminal)" 'on a terminal'
	has_patch "$(cat ~/review)"
	contains "$(cat ~/report)" '.envrc (held'
	same "$(cat ~/buffer)" new
	only_held_is_left
}

@test "Neovim runs the command that is set, applies over no unsaved edit, discards only after a yes, and shows a failure" {
	needs nvim
	in_neovim <<-'END'
		vim.g.agentwrap_command = { "sh", "-c", "echo $WORD >src/notes" }
		vim.g.agentwrap_options = { "--setenv", "WORD", "new" }
		after("AgentwrapRun", function() return text():find("Process exited 0") end)
		vim.fn.setbufline(notes, 1, "unsaved")
		after("AgentwrapApply")
		assert(said:find("write .*notes first"), said)
		function vim.ui.input(_, answer) answer("") end
		after("AgentwrapDiscard | AgentwrapPatch", function() return vim.bo.filetype == "diff" end)
		save("review")
		function vim.ui.input(_, answer) answer("y") end
		after("AgentwrapDiscard")
		after("AgentwrapPatch")
		assert(said:find("in sync"), said)
		vim.env.AGENTWRAP_HOME = "/dev/null/state"
		after("AgentwrapDiscard")
		save("report")
	END
	has_patch "$(cat ~/review)"
	contains "$(cat ~/report)" /dev/null/state
	same "$(cat "$PROJECT/src/notes")" old
	in_sync
}

@test "Emacs runs the agent in a terminal, shows the patch, applies it, reloads and shows what was held" {
	needs emacs
	in_emacs '(agentwrap-run) (finish) (save "terminal")
		(agentwrap-patch) (when (derived-mode-p (quote diff-mode)) (save "review"))
		(agentwrap-apply) (save "report")
		(set-buffer notes) (save "buffer")' </dev/null
	contains "$(cat ~/terminal)" 'on a terminal'
	has_patch "$(cat ~/review)"
	contains "$(cat ~/report)" '.envrc (held'
	same "$(cat ~/buffer)" new
	only_held_is_left
}

@test "Emacs runs the command that is set, discards only after a yes, and shows a failure" {
	needs emacs
	run -0 in_emacs '(setq agentwrap-command (list "sh" "-c" "echo $WORD >src/notes"))
		(setq agentwrap-options (list "--setenv" "WORD" "new"))
		(agentwrap-run) (finish)
		(agentwrap-discard) (agentwrap-patch) (save "review")
		(agentwrap-discard) (set-buffer notes) (agentwrap-patch)
		(setenv "AGENTWRAP_HOME" "/dev/null/state") (agentwrap-apply) (save "report")' <<<$'no\nyes'
	contains "$output" 'in sync'
	has_patch "$(cat ~/review)"
	contains "$(cat ~/report)" /dev/null/state
	same "$(cat "$PROJECT/src/notes")" old
	in_sync
}

# Two changed files, of which the first tries to set an option of each editor.
two_changes() {
	inside 'printf "%s\n" "-*- fill-column: 33 -*-" "vim: set textwidth=33:" >a.txt; echo new >src/notes'
}

has_edit() {
	contains "$(cat ~/report)" $'A a.txt\nM src/notes'
	same "$(cat ~/left)" old
	same "$(cat "$PROJECT/src/notes")" old
	same "$(inside 'cat src/notes')" $'new\nmine'
}

@test "Neovim reviews each file in diff mode, obeys no modeline, and keeps an edit" {
	needs nvim
	two_changes
	in_neovim <<-'END'
		vim.o.modeline = true
		after("AgentwrapReview", function() return vim.wo.diff and text():find("textwidth") end)
		assert(vim.bo.textwidth == 0, "the modeline was obeyed")
		after("tabclose", function() return vim.wo.diff and text() == "new" end)
		vim.cmd("wincmd h")
		save("left")
		vim.cmd("wincmd l")
		vim.fn.append("$", "mine")
		after("wq", function() return text():find("M src/notes") end)
		save("report")
	END
	has_edit
}

@test "Emacs reviews each file in Ediff, obeys no file variable, and keeps an edit" {
	needs emacs
	two_changes
	in_emacs '(setq ediff-window-setup-function (quote ediff-setup-windows-plain))
		(defun await (test) (with-timeout (10 (error "Timed out")) (while (not (funcall test)) (accept-process-output nil 0.01))))
		(defun next-file () (await (lambda () ediff-session-registry)) (set-buffer (car ediff-session-registry)))
		(agentwrap-review) (next-file)
		(when (= 33 (buffer-local-value (quote fill-column) ediff-buffer-B)) (error "The variable was obeyed"))
		(ediff-really-quit nil) (next-file)
		(with-current-buffer ediff-buffer-A (save "left"))
		(with-current-buffer ediff-buffer-B (goto-char (point-max)) (insert "mine\n"))
		(ediff-really-quit nil)
		(await (lambda () (get-buffer "*agentwrap report*")))
		(set-buffer "*agentwrap report*") (save "report")' </dev/null
	has_edit
}
