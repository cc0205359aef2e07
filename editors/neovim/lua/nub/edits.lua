--- Answers `workspace/applyEdit`. Unlike Neovim's own handler, it admits it when it drops an edit,
--- leaves mixed line endings alone, and keeps its undo step apart from that of someone who types.
local buffers = require("nub.buffers")
local waiting = require("nub.waiting")

local api = vim.api
local M = {}

local REMEMBERED_CHANGES = 200
local PATIENCE_MILLISECONDS = 45000 -- the server waits for a minute

--- The latest changes to each buffer that nub has tried to edit, complete from version `since`.
---@type table<integer, { since: integer, [integer]: table }>
local logs = {}
local edited = {} ---@type table<integer, true>

---@param buf integer
---@return boolean
function M.was_edited(buf)
  return edited[buf] == true
end

-- Under a new name, as after its first save, a buffer's versions count from 0 again.
api.nvim_create_autocmd("LspAttach", {
  group = api.nvim_create_augroup("nub.edits", {}),
  callback = function(event)
    logs[event.buf] = nil
  end,
})

--- Starts to log which lines of a buffer change.
local function keep_log(buf)
  if logs[buf] then
    return
  end
  local is_attached = buffers.is_file(buf)
  local log = { since = is_attached and vim.lsp.util.buf_versions[buf] or vim.b[buf].changedtick }
  local function drop()
    logs[buf] = nil
  end
  logs[buf] = log
  api.nvim_buf_attach(buf, false, {
    on_lines = function(_, _, version, first, stop, new_stop)
      table.insert(log, { version = version, first = first, stop = stop, new_stop = new_stop })
      if #log > REMEMBERED_CHANGES then
        log.since = table.remove(log, 1).version
      end
      return logs[buf] ~= log -- true detaches
    end,
    on_reload = drop,
    on_detach = drop,
  })
end

--- Tells whether the typing since `version` has neither touched nor moved the lines of the edits.
--- Someone who types without a pause is always a version ahead of the server.
local function still_fits(buf, version, edits)
  local log = logs[buf]
  for _, change in ipairs(log) do
    for _, edit in ipairs(change.version > version and edits or {}) do
      local is_below = change.first > edit.range["end"].line
      local is_above = change.stop <= edit.range.start.line and change.stop == change.new_stop
      if not (is_below or is_above) then
        return false
      end
    end
  end
  return version >= log.since
end

local function replace(buf, edit, encoding)
  local count = api.nvim_buf_line_count(buf)
  local function place(position)
    local row = math.min(position.line, count - 1)
    local line = api.nvim_buf_get_lines(buf, row, row + 1, true)[1]
    if row < position.line then
      return row, #line
    end
    return row, vim.str_byteindex(line, encoding, position.character, false)
  end
  -- The last line's ending is an option of the buffer, and no part of its text.
  local lines = vim.split(edit.newText, vim.bo[buf].fileformat == "unix" and "\n" or "\r\n?")
  if edit.range.start.line >= count then
    table.insert(lines, 1, "")
  end
  if edit.range["end"].line >= count and #lines > 1 and lines[#lines] == "" then
    table.remove(lines)
  end
  local row, column = place(edit.range.start)
  local end_row, end_column = place(edit.range["end"])
  api.nvim_buf_set_text(buf, row, column, end_row, end_column, lines)
end

local function close_undo_step(buf)
  api.nvim_buf_call(buf, function()
    vim.cmd("noautocmd let &l:undolevels = &l:undolevels")
  end)
end

--- Runs an action and keeps the selection on its text. Neovim moves only the cursor's end of it.
local function keeping_selection(buf, action)
  local mode = api.nvim_get_current_buf() == buf and vim.fn.mode() or ""
  local is_select = mode:find("[sS\19]")
  if not (is_select or mode:find("[vV\22]")) then
    return action()
  end
  vim.cmd("noautocmd normal! \27")
  action()
  vim.cmd("noautocmd normal! gv" .. (is_select and "\7" or ""))
end

local function has_lone_return(buf)
  return vim.iter(api.nvim_buf_get_lines(buf, 0, -1, true)):any(function(line)
    return line:find("\r.") ~= nil
  end)
end

--- Applies the edits to one file, or returns why it cannot.
---@return string? refusal
local function apply(change, encoding)
  local path = vim.uri_to_fname(change.textDocument.uri)
  local version = tonumber(change.textDocument.version) -- nil for a file that was closed
  local buf = buffers.find(path) or (not version and buffers.load(path))
  if not buf then
    return "the file cannot be opened unchanged"
  elseif not vim.bo[buf].modifiable then
    return "'modifiable' is off"
  elseif has_lone_return(buf) then
    return "a line holds a carriage return, where LSP counts a new line; close the buffer first"
  end
  keep_log(buf)
  if not buffers.confirm_clean(buf) and not version then
    return "the buffer differs from its file"
  elseif version and not still_fits(buf, version, change.edits) then
    return "the buffer has changed"
  end
  edited[buf] = true
  vim.bo[buf].buflisted = true -- it may have been loaded only for another server
  close_undo_step(buf)
  keeping_selection(buf, function()
    for index = #change.edits, 1, -1 do -- nub sends them from top to bottom
      replace(buf, change.edits[index], encoding)
    end
  end)
  close_undo_step(buf)
  if not vim.bo[buf].endofline and api.nvim_buf_get_lines(buf, -2, -1, true)[1] == "" then
    vim.bo[buf].fixendofline = false -- the edit added the last newline, and one is enough
  end
end

--- Renames an open file, or returns why it cannot. Unlike Neovim's own handler, it saves nothing.
---@return string? refusal
local function rename(change)
  local old, new = vim.uri_to_fname(change.oldUri), vim.uri_to_fname(change.newUri)
  local buf = buffers.find(old)
  if not buf or vim.uv.fs_lstat(new) or buffers.find(new) then
    return "the file is not open, or its new name is taken"
  end
  assert(vim.uv.fs_rename(old, new))
  buffers.follow_rename(buf, new)
end

--- Tells whether no operator or command line is half typed. Either holds line numbers that an edit
--- would outdate, and during the preview of `:substitute` no server hears of a change.
local function is_between_commands()
  return not (vim.fn.mode(1):find("^no") or vim.fn.getcmdtype():find("[:/?]"))
end

---@type lsp.Handler
function M.handle(_, params, context)
  local client = assert(vim.lsp.get_client_by_id(context.client_id))
  local deadline = waiting.deadline(PATIENCE_MILLISECONDS)
  if not waiting.until_true(is_between_commands, deadline) or client:is_stopped() then
    return { applied = false, failureReason = "the user is in the middle of a command" }
  end
  for _, change in ipairs(params.edit.documentChanges) do
    local handler = change.kind == "rename" and rename or apply
    local _, refusal = pcall(handler, change, client.offset_encoding)
    if refusal then
      return { applied = false, failureReason = refusal }
    end
  end
  return { applied = true }
end

return M
