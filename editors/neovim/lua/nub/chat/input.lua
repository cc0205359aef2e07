--- The input box. A message that the server does not take comes back here.
local attachments = require("nub.chat.attachments")
local buffers = require("nub.buffers")
local completion = require("nub.chat.completion")
local feed = require("nub.chat.feed")
local history = require("nub.chat.history")
local scratch = require("nub.chat.scratch")
local server = require("nub.server")
local windows = require("nub.chat.windows")

local api = vim.api
local M = {}

---@class nub.Message
---@field id string The server names it by this id in its events.
---@field text string
---@field attached nub.Attachment[]
---@field accepted? boolean The server has answered the request.

local namespace = api.nvim_create_namespace("nub.input")
local buf = -1
local attached = {} ---@type nub.Attachment[]
local unstored = {} ---@type nub.Message[] Sent, but not yet stored in the session.
local is_interrupted = false -- the draft is older than the latest prompt
local on_new_buffer

local function names(list)
  return vim.tbl_map(function(attachment)
    return attachment.name
  end, list)
end

local function typed()
  return table.concat(api.nvim_buf_get_lines(M.buffer(), 0, -1, true), "\n")
end

local function decorate()
  is_interrupted = is_interrupted and typed() ~= ""
  api.nvim_buf_clear_namespace(M.buffer(), namespace, 0, -1)
  api.nvim_buf_set_extmark(buf, namespace, 0, 0, {
    sign_text = "❯",
    sign_hl_group = "NubUser",
    virt_text = typed() == "" and { { "Ask nub, or type / or @", "NubMuted" } } or nil,
    virt_text_pos = "overlay",
  })
  api.nvim_buf_set_extmark(buf, namespace, api.nvim_buf_line_count(buf) - 1, 0, {
    virt_lines = vim.tbl_map(function(name)
      return { { "+ " .. name, "NubTool" } }
    end, names(attached)),
  })
  windows.fit_input()
end

local function fill(text)
  api.nvim_buf_set_lines(M.buffer(), 0, -1, true, vim.split(text, "\n"))
  decorate()
end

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
  if not (attachment.uri and vim.list_contains(names(attached), attachment.name)) then
    table.insert(attached, attachment)
  end
  decorate()
end

function M.detach()
  attached = {}
  decorate()
end

--- Stops keeping a sent message, and returns it.
---@param id string
---@return nub.Message?
function M.release(id)
  for index, message in ipairs(unstored) do
    if message.id == id then
      return table.remove(unstored, index)
    end
  end
end

--- Puts messages that the server handed back above whatever the user is typing.
---@param handed_back { returned: string[], returnedIds: string[] }
function M.restore(handed_back)
  if #handed_back.returned == 0 then
    return
  end
  for _, id in ipairs(handed_back.returnedIds) do
    local message = M.release(id)
    vim.tbl_map(M.attach, message and message.attached or {})
  end
  local text = table.concat(handed_back.returned, "\n")
  if typed() ~= "" then
    api.nvim_buf_set_lines(buf, 0, 0, true, vim.split(text, "\n"))
    return decorate()
  end
  fill(text)
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    api.nvim_win_set_cursor(win, { api.nvim_buf_line_count(buf), #text })
  end
end

--- Puts back every message that was not stored, for when the server is gone.
function M.restore_all()
  local texts, ids = {}, {}
  for index, message in ipairs(unstored) do
    texts[index] = message.text
    ids[index] = message.id
  end
  M.restore({ returned = texts, returnedIds = ids })
end

---@param text string
---@param delivery? "steer"|"followUp"
function M.submit(text, delivery)
  local id = vim.text.hexencode(assert(vim.uv.random(6)))
  local message = { id = id, text = text, attached = attached }
  local win = windows.editing()
  local focus = win and api.nvim_win_get_buf(win)
  table.insert(unstored, message)
  history.add(text)
  M.detach()
  server.request("prompt", {
    id = id,
    text = text,
    typed = true,
    delivery = delivery,
    attachments = vim.tbl_map(attachments.encode, message.attached),
    focus = focus and buffers.is_file(focus) and { uri = vim.uri_from_bufnr(focus) } or nil,
  }, function()
    message.accepted = true
  end, function(reason)
    feed.add_local({ kind = "error", text = reason })
    if vim.list_contains(unstored, message) then -- the server's end may have put it back already
      M.restore({ returned = { text }, returnedIds = { id } })
    end
  end)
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
---@return string? text Nil if it was blank.
function M.take()
  local text = typed()
  if text:find("%S") then
    fill("")
    completion.forget()
    return text
  end
end

--- Forgets the messages that an idle server has accepted. Those that it did not store were slash
--- commands or answers.
function M.forget_accepted()
  unstored = vim.tbl_filter(function(message)
    return not message.accepted
  end, unstored)
end

return M
