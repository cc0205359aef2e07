--- The buffer that holds the conversation, as a list of blocks. A change redraws only its block.
local View = require("nub.chat.view")
local scratch = require("nub.chat.scratch")
local views = require("nub.chat.views")

local api = vim.api
local M = {}

---@class nub.Block
---@field kind "user"|"answer"|"plain"|"reasoning"|"tool"|"earlier"|"todos"|"queue"|"prompt"
---@field text? string
---@field live? boolean More is to come.
---@field open? boolean The user's choice; without one, the view decides.
---@field pinned? boolean Stays below the conversation.
---@field view? nub.View As it stands in the buffer.
---@field [string] any

local namespace = api.nvim_create_namespace("nub.transcript")
local blocks = {} ---@type nub.Block[]
local buf = -1

--- The cursor on the last line follows; so does a window that is not in use and shows that line.
local function followers()
  local last = api.nvim_buf_line_count(buf)
  return vim.tbl_filter(function(win)
    return api.nvim_win_get_cursor(win)[1] == last
      or (win ~= api.nvim_get_current_win() and vim.fn.line("w$", win) == last)
  end, vim.fn.win_findbuf(buf))
end

---@param win integer
function M.follow(win)
  api.nvim_win_set_cursor(win, { api.nvim_buf_line_count(buf), 0 })
  api.nvim_win_call(win, function()
    -- From the top, Neovim scrolls no further than it must; so a block that went leaves no gap.
    vim.fn.winrestview({ topline = 1, skipcol = 0 })
    vim.fn.winline()
  end)
end

--- Counted from the end, where nearly all changes are. An empty line closes the buffer.
local function first_row(index)
  local row = api.nvim_buf_line_count(buf) - 1
  for later = #blocks, index, -1 do
    row = row - (blocks[later].view and #blocks[later].view.lines or 0)
  end
  return row
end

local function write(row, old, view)
  local following, same = followers(), 0
  while same < #old and old[same + 1] == view.lines[same + 1] do
    same = same + 1
  end
  local range = #old > 0
    and api.nvim_buf_get_extmarks(buf, namespace, { row, 0 }, { row + #old - 1, -1 }, {})
  for _, mark in ipairs(range or {}) do
    api.nvim_buf_del_extmark(buf, namespace, mark[1])
  end
  vim.bo[buf].modifiable = true
  api.nvim_buf_set_lines(buf, row + same, row + #old, true, vim.list_slice(view.lines, same + 1))
  vim.bo[buf].modifiable = false
  local top, height = row + view.gap, #view.lines - view.gap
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

local function index_of(block)
  for index = #blocks, 1, -1 do
    if blocks[index] == block then
      return index
    end
  end
end

--- The gap above a block depends on the one before it.
local function mend_gap(index)
  local block = blocks[index]
  if block and block.view and block.view.gap ~= views.gap(block, blocks[index - 1]) then
    draw(index)
  end
end

local function draw_all()
  api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  vim.bo[buf].undolevels, vim.bo[buf].modifiable = -1, false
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

--- At `index`, or else at the end of the conversation.
---@param block nub.Block
---@param index? integer
---@return nub.Block
function M.add(block, index)
  if not index then
    index = #blocks + 1
    while not block.pinned and index > 1 and blocks[index - 1].pinned do
      index = index - 1
    end
  end
  table.insert(blocks, index, block)
  draw(index)
  mend_gap(index + 1)
  return block
end

---@param block nub.Block
---@param fields table
function M.update(block, fields)
  for key, value in pairs(fields) do
    block[key] = value
  end
  draw(index_of(block) or 0)
end

---@param unwanted fun(block: nub.Block): any
function M.remove(unwanted)
  for index = #blocks, 1, -1 do
    local block = blocks[index]
    if unwanted(block) then
      if block.view and api.nvim_buf_is_loaded(buf) then
        write(first_row(index), block.view.lines, View.new())
      end
      table.remove(blocks, index)
      mend_gap(index)
    end
  end
end

---@param line integer From 1.
---@return nub.Block? block
---@return nub.Target? target
---@return integer? heading The block's first line.
function M.at(line)
  local top = 1
  for _, block in ipairs(blocks) do
    local view = block.view --[[@as nub.View]]
    if line < top + #view.lines then
      return block, view.targets[line - top - view.gap], top + view.gap
    end
    top = top + #view.lines
  end
end

--- Opens, closes or (without `open`) toggles the block under the cursor.
---@param open? boolean
function M.fold(open)
  local block, _, heading = M.at(vim.fn.line("."))
  if block and views.is_open(block) ~= nil then
    api.nvim_win_set_cursor(0, { heading, 0 })
    M.update(block, { open = open or (open == nil and not views.is_open(block)) })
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
