--- The input box, with the attachments for its message.
local completion = require("nub.chat.completion")
local drafts = require("nub.chat.drafts")
local history = require("nub.chat.history")
local scratch = require("nub.chat.scratch")
local windows = require("nub.chat.windows")

local api = vim.api
local M = {}

local namespace = api.nvim_create_namespace("nub.input")
local buf = -1
local attached = {} ---@type nub.Attachment[]
local is_interrupted = false -- the draft is older than the latest prompt
local on_new_buffer

local function typed()
  return table.concat(api.nvim_buf_get_lines(M.buffer(), 0, -1, true), "\n")
end

drafts.include("input", function()
  return { { text = api.nvim_buf_is_loaded(buf) and typed() or "", attached = attached } }
end)

local function decorate()
  drafts.save()
  is_interrupted = is_interrupted and typed() ~= ""
  api.nvim_buf_clear_namespace(M.buffer(), namespace, 0, -1)
  api.nvim_buf_set_extmark(buf, namespace, 0, 0, {
    sign_text = "❯",
    sign_hl_group = "NubUser",
    virt_text = typed() == "" and { { "Ask nub, or type / or @", "NubMuted" } } or nil,
    virt_text_pos = "overlay",
  })
  api.nvim_buf_set_extmark(buf, namespace, api.nvim_buf_line_count(buf) - 1, 0, {
    virt_lines = vim.tbl_map(function(attachment)
      return { { "+ " .. attachment.name, "NubTool" } }
    end, attached),
  })
  windows.fit_input()
end

local function fill(text)
  api.nvim_buf_set_lines(M.buffer(), 0, -1, true, vim.split(text, "\n"))
  decorate()
end

--- Returns the input's buffer, which is made anew if the user has wiped it out.
---@param prepare? fun(buf: integer) Called for this buffer if it is new, and for any later one.
---@return integer
function M.buffer(prepare)
  on_new_buffer = prepare or on_new_buffer
  if not api.nvim_buf_is_loaded(buf) then
    buf = scratch("nub://input")
    vim.bo[buf].completeopt = "menuone,noselect"
    vim.b[buf].completion = false -- asks completion plugins to leave the menu to us
    api.nvim_create_autocmd({ "TextChanged", "TextChangedI", "TextChangedP" }, {
      buffer = buf,
      callback = function(event)
        decorate()
        if event.event ~= "TextChanged" then
          completion.offer()
        end
      end,
    })
    decorate()
  end
  if on_new_buffer and vim.bo[buf].filetype == "" then
    on_new_buffer(buf)
  end
  return buf
end

---@param attachment nub.Attachment
function M.attach(attachment)
  local is_there = vim.iter(attached):any(function(each)
    return vim.deep_equal(each, attachment)
  end)
  if not is_there then
    table.insert(attached, attachment)
  end
  decorate()
end

--- Drops the attachments, and returns them.
---@return nub.Attachment[]
function M.detach()
  local detached = attached
  attached = {}
  decorate()
  return detached
end

--- Puts messages above whatever the user is typing, and attaches what they had attached.
---@param messages nub.Draft[]
function M.restore(messages)
  local lines = {}
  for _, message in ipairs(messages) do
    vim.tbl_map(M.attach, message.attached)
    if message.text ~= "" then
      vim.list_extend(lines, vim.split(message.text, "\n"))
    end
  end
  if #lines == 0 then
    return
  elseif typed() ~= "" then
    api.nvim_buf_set_lines(buf, 0, 0, true, lines)
    return decorate()
  end
  fill(table.concat(lines, "\n"))
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    api.nvim_win_set_cursor(win, { #lines, #lines[#lines] })
  end
end

--- Tells whether an arrow key goes through the history, and does not move the cursor.
---@param step integer -1 for Up, and 1 for Down.
---@return boolean
function M.can_recall(step)
  local edge = step < 0 and 1 or vim.fn.line("$")
  return vim.fn.pumvisible() == 0 and vim.fn.line(".") == edge and history.may_replace(typed())
end

--- Shows an earlier or a later message.
---@param step integer
function M.recall(step)
  local text = history.step(step, typed())
  fill(text)
  api.nvim_win_set_cursor(0, { step < 0 and 1 or vim.fn.line("$"), #text })
end

--- Notes that a prompt has come, perhaps while the user was writing something else.
function M.note_interruption()
  is_interrupted = typed() ~= ""
end

--- Tells whether a prompt came while the draft was being written, and forgets that it did.
---@return boolean
function M.take_interruption()
  local was = is_interrupted
  is_interrupted = false
  return was
end

--- Empties the box, and returns its text.
---@return string? text Nil if it was blank, and nothing is attached.
function M.take()
  local text = typed()
  if text:find("%S") or #attached > 0 then
    fill("")
    completion.forget()
    return text
  end
end

return M
