--- The input box. A message that the server does not take comes back here.
local attachments = require("nub.chat.attachments")
local buffers = require("nub.buffers")
local completion = require("nub.chat.completion")
local drafts = require("nub.chat.drafts")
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
---@field is_waiting? boolean It has been queued, or began a turn.
---@field session_id? string Set while its turn runs.

local SLOW_MILLISECONDS = 500 -- a healthy server has shown a message by then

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

--- Has all that the session does not hold yet written to disk.
local function save()
  drafts.save(function()
    local draft = { text = api.nvim_buf_is_loaded(buf) and typed() or "", attached = attached }
    return vim.list_extend(vim.list_slice(unstored), { draft })
  end)
end

local function decorate()
  save()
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
  local is_there = vim.iter(attached):any(function(each)
    return vim.deep_equal(each, attachment)
  end)
  if not is_there then
    table.insert(attached, attachment)
  end
  decorate()
end

function M.detach()
  attached = {}
  decorate()
end

--- Returns the notice that keeps a message in sight while the server is slow to take it.
---@param message nub.Message
local function sending_notice(message)
  return { id = "sending:" .. message.id, kind = "notice", text = "sending: " .. message.text }
end

local function end_sending(message)
  feed.change_item({ action = "remove", item = sending_notice(message) })
end

--- Stops keeping a sent message, and returns it.
---@param id string
---@return nub.Message?
function M.release(id)
  for index, message in ipairs(unstored) do
    if message.id == id then
      end_sending(message)
      save()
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

--- Puts back what an earlier Neovim had in its input box and its queue.
function M.restore_orphans()
  local texts = {}
  for _, draft in ipairs(drafts.adopt_orphans()) do
    vim.tbl_map(M.attach, draft.attached)
    if draft.text ~= "" then
      table.insert(texts, draft.text)
    end
  end
  M.restore({ returned = texts, returnedIds = {} })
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
  vim.defer_fn(function()
    if vim.list_contains(unstored, message) and not message.accepted then
      feed.add_local(sending_notice(message))
    end
  end, SLOW_MILLISECONDS)
  server.request("prompt", {
    id = id,
    text = text,
    typed = true,
    delivery = delivery,
    attachments = vim.tbl_map(attachments.encode, message.attached),
    focus = focus and buffers.is_file(focus) and { uri = vim.uri_from_bufnr(focus) } or nil,
  }, function()
    end_sending(message)
    message.accepted = true
    if not message.is_waiting then
      M.release(id) -- it was used at once, as the answer to a question is
    end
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
---@return string? text Nil if it was blank, and nothing is attached.
function M.take()
  local text = typed()
  if text:find("%S") or #attached > 0 then
    fill("")
    completion.forget()
    return text
  end
end

local function sent_with(id)
  return vim.iter(unstored):find(function(message)
    return message.id == id
  end)
end

local function end_turn(event)
  if not event.elsewhere then
    M.restore(event)
  end
  for _, message in ipairs(vim.list_slice(unstored)) do
    if vim.list_contains(event.returnedIds, message.id) then
      M.restore({ returned = { message.text }, returnedIds = { message.id } })
    elseif message.session_id == event.sessionId then
      M.release(message.id) -- a slash command is never stored
    end
  end
end

--- Follows the sent messages through the events of every session, as one that the user has left
--- may still hold some.
function M.track(event)
  if event.type == "turnStarted" then
    local message = sent_with(event.submissionId) or {}
    message.is_waiting = true
    message.session_id = event.sessionId
  elseif event.type == "queue" then
    for _, entry in ipairs(event.queued) do
      local message = sent_with(entry.submissionId) or {}
      message.is_waiting = true
    end
  elseif event.type == "item" and event.item.kind == "user" and not event.item.transient then
    M.release(event.item.id)
  elseif event.type == "turnEnded" then
    end_turn(server.decoded(event))
  end
end

return M
