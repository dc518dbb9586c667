-- agentwrap for Neovim 0.7 or later. Copy this file to ~/.config/nvim/plugin/.
--
--   :AgentwrapRun [COMMAND...]   start the agent, or COMMAND, in a terminal
--   :AgentwrapReview             open each changed file in diff mode; closing its tab opens the next
--   :AgentwrapPatch              show the pending changes as a patch
--   :AgentwrapApply              apply them, and reload the buffers
--   :AgentwrapDiscard            discard them, after asking
--
-- vim.g.agentwrap_command = { "codex" } names another agent.
-- vim.g.agentwrap_options = { "--profile", "npm" } adds options to each run.

-- The git work tree around the current file, or else the working directory.
local function current_project()
  if vim.b.agentwrap_project then
    return vim.b.agentwrap_project
  end
  local file = vim.bo.buftype == "" and vim.api.nvim_buf_get_name(0) or ""
  local directory = file ~= "" and file or vim.fn.getcwd()
  while directory:match("^/.") do
    if vim.loop.fs_stat(directory .. "/.git") then
      return directory
    end
    directory = directory:match("^(.*)/")
  end
  return vim.fn.getcwd()
end

local function command_line(...)
  if vim.fn.executable("agentwrap") == 0 then
    vim.notify("agentwrap is not on Neovim's PATH", vim.log.levels.ERROR)
    return nil
  end
  local argv = { "agentwrap" }
  for _, words in ipairs({ ... }) do
    vim.list_extend(argv, words)
  end
  return argv
end

-- There is one buffer for each title, which the next action replaces.
local buffers = {}

local function close(title)
  if buffers[title] and vim.api.nvim_buf_is_valid(buffers[title]) then
    vim.api.nvim_buf_delete(buffers[title], { force = true })
  end
end

local function show(title, project, lines, filetype)
  close(title)
  vim.cmd("botright new")
  buffers[title] = vim.api.nvim_get_current_buf()
  vim.b.agentwrap_project = project
  -- The text comes from the sandbox, so it must not set options.
  vim.cmd("setlocal buftype=nofile bufhidden=wipe nobuflisted noswapfile nomodeline")
  vim.api.nvim_buf_set_name(0, "agentwrap://" .. title)
  vim.fn.setline(1, lines)
  vim.bo.modifiable = false
  vim.bo.filetype = filetype
end

-- Calls done(status, stdout, stderr) when the action has ended. Each stream is a list of lines.
local function act(project, flags, done)
  local argv = command_line(flags, { "--color=never", project })
  if not argv then
    return
  end
  local streams = { stdout = {}, stderr = {} }
  local function keep(_, lines, name)
    if lines[#lines] == "" then
      table.remove(lines)
    end
    streams[name] = lines
  end
  vim.fn.jobstart(argv, {
    stdin = "null",
    stdout_buffered = true,
    stderr_buffered = true,
    on_stdout = keep,
    on_stderr = keep,
    on_exit = vim.schedule_wrap(function(_, status)
      done(status, streams.stdout, streams.stderr)
    end),
  })
end

local function file_buffers(project)
  local top = (vim.loop.fs_realpath(project) or project) .. "/"
  return vim.tbl_filter(function(buffer)
    local name = vim.api.nvim_buf_get_name(buffer)
    return vim.api.nvim_buf_is_loaded(buffer)
      and vim.bo[buffer].buftype == ""
      and (vim.startswith(name, project .. "/") or vim.startswith(vim.loop.fs_realpath(name) or name, top))
  end, vim.api.nvim_list_bufs())
end

local function sync(project, flag)
  act(project, { flag }, function(status, stdout, stderr)
    close("review")
    close("report")
    -- Status 1 means that some changes were held back, and the others applied.
    for _, buffer in ipairs(file_buffers(project)) do
      vim.cmd("checktime " .. buffer)
    end
    local lines = vim.list_extend(stdout, stderr)
    if status == 0 then
      vim.notify(lines[#lines] or "agentwrap: done")
    else
      show("report", project, lines, "")
      vim.notify(status == 1 and "agentwrap: some changes were held back" or "agentwrap failed", vim.log.levels.WARN)
    end
  end)
end

local function run(given)
  local project = current_project()
  local command = given.args ~= "" and given.fargs or vim.g.agentwrap_command or { "claude" }
  local argv = command_line(vim.g.agentwrap_options or {}, { project, "--" }, command)
  if not argv then
    return
  end
  vim.cmd("botright new")
  vim.b.agentwrap_project = project
  if vim.fn.has("nvim-0.11") == 1 then
    vim.fn.jobstart(argv, { cwd = project, term = true })
  else
    vim.fn.termopen(argv, { cwd = project })
  end
  vim.cmd("startinsert")
end

-- A diff tool that hands the two copies to this editor, and waits for its word: a status of 130 ends the review.
local tool = {
  GIT_CONFIG_COUNT = "1",
  GIT_CONFIG_KEY_0 = "difftool.editor.cmd",
  GIT_CONFIG_VALUE_0 = [[printf 'open %s\n' "$LOCAL" "$REMOTE"; read -r status; exit "${status:-130}"]],
}

local function open_copy(command, path)
  local buffer = vim.fn.bufadd(path)
  -- The text comes from the sandbox, so it must not set options.
  local modelines = vim.o.modelines
  vim.o.modelines = 0
  pcall(vim.fn.bufload, buffer)
  vim.bo[buffer].modeline = false
  vim.o.modelines = modelines
  vim.cmd(command .. " sbuffer " .. buffer)
  vim.cmd("setlocal bufhidden=wipe | diffthis")
  return buffer
end

-- Shows the two copies side by side in a new tab, and calls closed() once the sandbox's is gone.
local function compare(project, host, sandbox, closed)
  local left = open_copy("tab", host)
  local right = open_copy("vertical rightbelow", sandbox)
  vim.b[left].agentwrap_project = project
  vim.b[right].agentwrap_project = project
  vim.api.nvim_create_autocmd("BufWipeout", {
    buffer = right,
    callback = vim.schedule_wrap(function()
      -- An unsaved edit of the host's copy keeps its window.
      pcall(vim.api.nvim_buf_delete, left, {})
      closed()
    end),
  })
end

-- The job of the review that is open, and whether it is to end with the present file.
local reviewing, stopping

local function review(given)
  if reviewing then
    stopping = given.bang
    return vim.notify("agentwrap: close the file under review to " .. (stopping and "finish" or "go on"))
  end
  local project = current_project()
  local argv = command_line({ "--check-diff", "--difftool=editor", "--color=never", project })
  if not argv then
    return
  end
  local rest, copies, list, messages = "", {}, {}, {}
  local function take_line(line)
    local path = line:match("^open (/.*)")
    table.insert(path and copies or list, path or line)
    if #copies == 2 then
      compare(project, copies[1], copies[2], function()
        pcall(vim.fn.chansend, reviewing, stopping and "130\n" or "0\n")
      end)
      copies = {}
    end
  end
  close("report")
  reviewing = vim.fn.jobstart(argv, {
    env = tool,
    stderr_buffered = true,
    on_stdout = function(_, lines)
      lines[1] = rest .. lines[1]
      rest = table.remove(lines)
      vim.tbl_map(take_line, lines)
    end,
    on_stderr = function(_, lines)
      messages = vim.list_slice(lines, 1, #lines - 1)
    end,
    on_exit = vim.schedule_wrap(function()
      reviewing, stopping = nil, nil
      show("report", project, vim.list_extend(list, messages), "")
    end),
  })
end

local function patch()
  local project = current_project()
  act(project, { "--check-diff", "--patch" }, function(status, stdout, stderr)
    close("review")
    if status ~= 0 then
      return show("report", project, stderr, "")
    end
    if #stdout > 0 then
      show("review", project, stdout, "diff")
    end
    if #stderr > 0 then
      vim.notify(table.concat(stderr, "\n"))
    end
  end)
end

local function apply()
  local project = current_project()
  -- agentwrap can merge only with edits that are on the disk.
  for _, buffer in ipairs(file_buffers(project)) do
    if vim.bo[buffer].modified then
      return vim.notify("agentwrap: write " .. vim.fn.bufname(buffer) .. " first", vim.log.levels.ERROR)
    end
  end
  sync(project, "--sync-out")
end

local function discard()
  local project = current_project()
  vim.ui.input({ prompt = "Discard the pending changes of " .. project .. "? [y/N] " }, function(answer)
    if answer == "y" or answer == "yes" then
      sync(project, "--sync-in")
    end
  end)
end

vim.api.nvim_create_user_command("AgentwrapRun", run, { nargs = "*", complete = "shellcmd" })
vim.api.nvim_create_user_command("AgentwrapReview", review, { bar = true, bang = true })
vim.api.nvim_create_user_command("AgentwrapPatch", patch, { bar = true })
vim.api.nvim_create_user_command("AgentwrapApply", apply, { bar = true })
vim.api.nvim_create_user_command("AgentwrapDiscard", discard, { bar = true })
