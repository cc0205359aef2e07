--- Shows the changes under review in their buffers, and moves among them.
local buffers = require("nub.buffers")
local say = require("nub.say")
local server = require("nub.server")
local untitled = require("nub.untitled")

local api = vim.api
local M = {}

---@class nub.Hunk
---@field id string
---@field line integer From 0.
---@field count integer 0 where lines were removed before `line`.
---@field old string
---@field oldCount? integer Its lines, if `old` is cut.
---@field cell? integer Set in a notebook, whose lines are not those of its JSON.

---@class nub.ChangedFile
---@field path string
---@field kind "edited"|"created"|"deleted"|"moved"
---@field from? string
---@field hunks nub.Hunk[]

local NONE = "no changes to review"
local namespace = api.nvim_create_namespace("nub.hunks")
local files = {} ---@type nub.ChangedFile[]
local quickfix_id

--- Returns the first and last line, from 1, on which the cursor counts as being in the hunk.
local function span(hunk, buf)
  local last = buf and api.nvim_buf_line_count(buf) or math.huge
  return math.min(hunk.line + 1, last), math.min(hunk.line + math.max(hunk.count, 1), last)
end

--- Returns the hunks that have a place in the file's buffer.
local function placed(file)
  return vim.tbl_filter(function(hunk)
    return not hunk.cell
  end, file.hunks)
end

local function old_lines(hunk)
  return hunk.old == "" and {} or vim.split(hunk.old:gsub("\n$", ""), "\n")
end

local function draw(buf, hunk)
  local first, last = span(hunk, buf)
  local is_removal = hunk.count == 0
  api.nvim_buf_set_extmark(buf, namespace, first - 1, 0, {
    end_row = last - 1,
    sign_text = is_removal and "-" or "+",
    sign_hl_group = is_removal and "NubRemovedSign" or "NubAddedSign",
    line_hl_group = not is_removal and "NubAdded" or nil,
    priority = 9, -- above version control's signs, and below diagnostics
  })
  local removed = {}
  local padding = (" "):rep(vim.o.columns)
  for index, line in ipairs(old_lines(hunk)) do
    removed[index] = { { line .. padding, "NubRemoved" } }
  end
  api.nvim_buf_set_extmark(buf, namespace, first - 1, 0, {
    virt_lines = removed,
    virt_lines_above = hunk.line < first,
  })
  -- Neovim does not scroll up for virtual lines above the first line.
  for _, win in ipairs(hunk.line == 0 and vim.fn.win_findbuf(buf) or {}) do
    api.nvim_win_call(win, function()
      if vim.fn.line("w0") == 1 then
        vim.fn.winrestview({ topfill = #removed })
      end
    end)
  end
end

local function quickfix_items()
  local items, loaded = {}, buffers.by_path()
  for _, file in ipairs(files) do
    local buf = loaded[file.path] or untitled.find(file.path)
    if file.kind == "moved" or file.kind == "deleted" or #placed(file) == 0 then
      local origin = file.from and " from " .. vim.fn.fnamemodify(file.from, ":.") or ""
      table.insert(items, { filename = file.path, lnum = 1, text = file.kind .. origin })
    end
    for _, hunk in ipairs(file.kind ~= "deleted" and placed(file) or {}) do
      local old = old_lines(hunk)
      local line = span(hunk, buf)
      local sample = buf and vim.fn.getbufoneline(buf, line) or ""
      if hunk.count == 0 then
        sample = old[1] or ""
      end
      local removed = hunk.oldCount or #old
      local text = ("+%d -%d %s"):format(hunk.count, removed, vim.trim(sample))
      table.insert(
        items,
        { bufnr = buf, filename = not buf and file.path or nil, lnum = line, text = text }
      )
    end
  end
  return items
end

local function redraw()
  for _, buf in ipairs(api.nvim_list_bufs()) do
    api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  end
  local loaded = buffers.by_path()
  for _, file in ipairs(files) do
    local buf = loaded[file.path] or untitled.find(file.path)
    for _, hunk in ipairs(buf and placed(file) or {}) do
      draw(buf, hunk)
    end
  end
end

api.nvim_create_autocmd({ "BufWinEnter", "BufReadPost" }, {
  group = api.nvim_create_augroup("nub.hunks", {}),
  callback = function()
    if #files > 0 then
      vim.schedule(redraw)
    end
  end,
})

--- Draws the marks of these files in place of the earlier ones.
---@param changed nub.ChangedFile[]
function M.show(changed)
  if vim.deep_equal(changed, files) then
    return
  end
  local has_fewer_files = #changed < #files
  files = changed
  if has_fewer_files then
    buffers.reload_stale() -- a revert may have put a file back on the disk
  end
  redraw()
  local list = quickfix_id and vim.fn.getqflist({ id = quickfix_id, idx = 0 })
  if list and list.id ~= 0 then
    vim.fn.setqflist({}, "r", { id = list.id, idx = list.idx, items = quickfix_items() })
  end
end

--- Puts the changes into the quickfix list, which then follows them.
function M.list()
  local items = quickfix_items()
  if #items == 0 then
    return say.info(NONE)
  end
  vim.fn.setqflist({}, " ", { title = "nub's changes", items = items })
  quickfix_id = vim.fn.getqflist({ id = 0 }).id
  vim.cmd("botright copen")
end

--- Returns the next or the previous hunk, in this file or another. After the last comes the first.
---@param step 1|-1
---@return string? path
---@return integer? line
function M.neighbour(step)
  local buf = api.nvim_get_current_buf()
  local line = vim.fn.line(".")
  local places = {}
  local before, after -- the indexes of the places around the cursor
  for _, file in ipairs(files) do
    local file_buf = buffers.find(file.path)
    if file_buf == buf then
      before, after = #places, #places + 1
    end
    for _, hunk in ipairs(placed(file)) do
      local first = span(hunk, file_buf)
      table.insert(places, { file.path, first })
      if file_buf == buf and first < line then
        before = #places
      end
      if file_buf == buf and first <= line then
        after = #places + 1
      end
    end
  end
  if #places == 0 then
    return say.info(NONE)
  end
  local index = step == 1 and (after or 1) or (before or 0)
  local place = places[(index - 1) % #places + 1]
  return place[1], place[2]
end

--- Keeps or reverts hunks.
---@param action "keep"|"revert"
---@param scope string "all", "file", or "" for the hunks in the lines.
---@param first integer
---@param last integer
function M.review(action, scope, first, last)
  local buf = api.nvim_get_current_buf()
  local file = vim.iter(files):find(function(each)
    return buffers.find(each.path) == buf
  end)
  if #files == 0 then
    return say.info(NONE)
  elseif scope ~= "all" and not file then
    return say.info(NONE .. " in this buffer")
  elseif scope ~= "" or (file and #placed(file) == 0) then
    return server.request(
      "review",
      { action = action, uri = scope ~= "all" and buffers.uri(buf) or nil }
    )
  end
  local chosen = vim.tbl_filter(function(hunk)
    local top, bottom = span(hunk, buf)
    return top <= last and first <= bottom
  end, file.hunks)
  if #chosen == 0 then
    return say.info("no change here; :Nub next goes to one")
  end
  local function review_next()
    local hunk = table.remove(chosen)
    if hunk then
      server.request(
        "review",
        { action = action, uri = buffers.uri(buf), hunk = hunk.id },
        review_next
      )
    end
  end
  review_next()
end

return M
