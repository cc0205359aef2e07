--- The buffer that holds the conversation, as a list of blocks. A change redraws only its block.
local View = require("nub.chat.view")
local scratch = require("nub.chat.scratch")
local views = require("nub.chat.views")

local api = vim.api
local M = {}

--- An item of the server's transcript, a piece of a reply, or a part of the state.
---@class nub.Block
---@field kind string An item's kind, "earlier", "todos", or one that `nub.chat.pinned` draws.
---@field id? string The item's id, which the pieces of a reply share.
---@field text? string
---@field open? boolean The user's choice; without one, the view decides.
---@field pinned? boolean Stays below the conversation.
---@field view? nub.View As it stands in the buffer.
---@field [string] any

local namespace = api.nvim_create_namespace("nub.transcript")
local blocks = {} ---@type nub.Block[]
local buf = -1

--- Returns the windows that scroll with new text: those with the cursor on the last line, and
--- those that show it and are not in use.
local function followers()
  local last = api.nvim_buf_line_count(buf)
  return vim.tbl_filter(function(win)
    return api.nvim_win_get_cursor(win)[1] == last
      or (win ~= api.nvim_get_current_win() and vim.fn.line("w$", win) == last)
  end, vim.fn.win_findbuf(buf))
end

--- Scrolls a window to the end.
---@param win integer
function M.follow(win)
  api.nvim_win_set_cursor(win, { api.nvim_buf_line_count(buf), 0 })
  api.nvim_win_call(win, function()
    -- From the top, Neovim scrolls no further than it must; so a block that went leaves no gap.
    vim.fn.winrestview({ topline = 1, skipcol = 0 })
    vim.fn.winline()
  end)
end

--- Returns a block's first row. It counts from the end, where nearly all changes are, and where
--- one empty line follows the last block.
local function first_row(index)
  local row = api.nvim_buf_line_count(buf) - 1
  for later = #blocks, index, -1 do
    row = row - (blocks[later].view and #blocks[later].view.lines or 0)
  end
  return row
end

local function clear_marks(row, height)
  if height > 0 then
    local last = { row + height - 1, -1 }
    for _, mark in ipairs(api.nvim_buf_get_extmarks(buf, namespace, { row, 0 }, last, {})) do
      api.nvim_buf_del_extmark(buf, namespace, mark[1])
    end
  end
end

--- Sets a view's highlights, cut so that none reaches into the next block.
local function set_marks(row, view)
  local top = row + view.gap
  local height = #view.lines - view.gap
  for _, mark in ipairs(view.marks) do
    local options = vim.tbl_extend("force", mark, { strict = false })
    options[1], options[2] = nil, nil
    if mark.end_row and mark.end_row >= height then
      options.end_row, options.end_col = top + height - 1, #view.lines[#view.lines]
    elseif mark.end_row then
      options.end_row = top + mark.end_row
    end
    if mark[1] < height then
      api.nvim_buf_set_extmark(buf, namespace, top + mark[1], mark[2], options)
    end
  end
end

--- Puts a view in place of the old lines. Those that it begins with too are left alone.
local function write(row, old, view)
  local following = followers()
  local same = 0
  while same < #old and old[same + 1] == view.lines[same + 1] do
    same = same + 1
  end
  clear_marks(row, #old)
  vim.bo[buf].modifiable = true
  api.nvim_buf_set_lines(buf, row + same, row + #old, true, vim.list_slice(view.lines, same + 1))
  vim.bo[buf].modifiable = false
  set_marks(row, view)
  vim.tbl_map(M.follow, following)
end

local function draw(index)
  local block = blocks[index]
  if block and api.nvim_buf_is_loaded(buf) then
    local view = views.of(block, blocks[index - 1])
    write(first_row(index), block.view and block.view.lines or {}, view)
    block.view = view
  end
end

--- Redraws a block if the gap above it, which depends on the block before, has changed.
local function mend_gap(index)
  local block = blocks[index]
  if block and block.view and block.view.gap ~= views.gap(block, blocks[index - 1]) then
    draw(index)
  end
end

local function draw_all()
  api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  vim.bo[buf].undolevels = -1
  vim.bo[buf].modifiable = false
  for _, block in ipairs(blocks) do
    block.view = nil
  end
  for index = 1, #blocks do
    draw(index)
  end
end

---@return integer buf
---@return boolean is_new
function M.buffer()
  if api.nvim_buf_is_loaded(buf) then
    return buf, false
  end
  buf = scratch("nub://chat")
  api.nvim_create_autocmd("BufReadCmd", { buffer = buf, callback = draw_all }) -- `:edit` empties it
  draw_all()
  return buf, true
end

--- Returns where an item's blocks are, if it is shown, and the last of them.
---@param id string
---@return integer? first
---@return integer? last
---@return nub.Block? last_block
function M.find(id)
  for last = #blocks, 1, -1 do
    if blocks[last].id == id then
      local first = last
      while first > 1 and blocks[first - 1].id == id do
        first = first - 1
      end
      return first, last, blocks[last]
    end
  end
end

--- Inserts blocks at `index`, or else at the end of the conversation, above what is pinned.
---@param new nub.Block[]
---@param index? integer
function M.insert(new, index)
  if not index then
    index = #blocks + 1
    while index > 1 and blocks[index - 1].pinned do
      index = index - 1
    end
  end
  for _, block in ipairs(new) do
    block.view = nil
    table.insert(blocks, index, block)
    draw(index)
    index = index + 1
  end
  mend_gap(index)
end

local function remove_at(index)
  local view = blocks[index].view
  if view and api.nvim_buf_is_loaded(buf) then
    write(first_row(index), view.lines, View.new())
  end
  table.remove(blocks, index)
  mend_gap(index)
end

--- Puts blocks in place of those from `first` to `last`, and redraws only those that differ.
---@param first integer
---@param last integer
---@param new nub.Block[]
function M.replace(first, last, new)
  local kept = math.min(#new, last - first + 1)
  for index = last, first + kept, -1 do
    remove_at(index)
  end
  for index = first, first + kept - 1 do
    local block = new[index - first + 1]
    block.open = blocks[index].open
    block.view = blocks[index].view
    if not vim.deep_equal(block, blocks[index]) then
      blocks[index] = block
      draw(index)
    end
  end
  M.insert(vim.list_slice(new, kept + 1), first + kept)
end

---@param is_unwanted fun(block: nub.Block): any
function M.remove(is_unwanted)
  for index = #blocks, 1, -1 do
    if is_unwanted(blocks[index]) then
      remove_at(index)
    end
  end
end

--- Shows all that was under way as ended, for when the server is gone.
function M.interrupt()
  for index, block in ipairs(blocks) do
    if block.streaming or views.is_unfinished(block) then
      block.streaming = nil
      block.status = block.status and "interrupted"
      draw(index)
    end
  end
end

--- Returns what is on a line of the buffer.
---@param line integer From 1.
---@return nub.Block? block
---@return nub.Target? target
---@return integer? heading The block's first line.
---@return integer? index
function M.at(line)
  local top = 1
  for index, block in ipairs(blocks) do
    local view = block.view --[[@as nub.View]]
    if line < top + #view.lines then
      return block, view.targets[line - top - view.gap], top + view.gap, index
    end
    top = top + #view.lines
  end
end

--- Opens, closes or (without `open`) toggles the block under the cursor.
---@param open? boolean
function M.fold(open)
  local block, _, heading, index = M.at(vim.fn.line("."))
  if block and views.is_open(block) ~= nil then
    api.nvim_win_set_cursor(0, { heading, 0 })
    if open == nil then
      open = not views.is_open(block)
    end
    block.open = open
    draw(index)
  end
end

---@param open boolean
function M.fold_all(open)
  for index, block in ipairs(blocks) do
    if views.is_open(block) ~= nil then
      block.open = open
      draw(index)
    end
  end
end

return M
