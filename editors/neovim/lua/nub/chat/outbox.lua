--- Sends messages, and keeps each until the server has settled it. Any other goes back to the input.
local attachments = require("nub.chat.attachments")
local buffers = require("nub.buffers")
local drafts = require("nub.chat.drafts")
local feed = require("nub.chat.feed")
local history = require("nub.chat.history")
local input = require("nub.chat.input")
local server = require("nub.server")
local windows = require("nub.chat.windows")

local M = {}

---@class nub.Message: nub.Draft
---@field id string The server names it by this id in its events.
---@field is_accepted? boolean The server has answered the request.

local SLOW_MILLISECONDS = 500 -- a healthy server has shown a message by then

local unsettled = {} ---@type nub.Message[]

drafts.include("sent", function()
  return unsettled
end)

--- Returns the notice that keeps a message in sight while the server is slow to take it.
local function sending_notice(message)
  return { id = "sending:" .. message.id, kind = "notice", text = "sending: " .. message.text }
end

--- Stops keeping a message, and returns it if it was still kept.
---@param id string
---@return nub.Message?
function M.release(id)
  for index, message in ipairs(unsettled) do
    if message.id == id then
      feed.remove_local(sending_notice(message))
      drafts.save()
      return table.remove(unsettled, index)
    end
  end
end

--- Puts the messages that the server has handed back into the input.
---@param handed_back { returned: string[], returnedIds: string[], elsewhere?: boolean }
function M.take_back(handed_back)
  local messages = {}
  for index, id in ipairs(handed_back.returnedIds) do
    local message = M.release(id)
    -- Of a code action there is only the text. Another session's may be a subagent's task.
    if message or not handed_back.elsewhere then
      table.insert(messages, message or { text = handed_back.returned[index], attached = {} })
    end
  end
  input.restore(messages)
end

--- Puts every unsettled message into the input, for when the server is gone.
function M.take_back_all()
  local messages = vim.list_slice(unsettled)
  for _, message in ipairs(messages) do
    M.release(message.id)
  end
  input.restore(messages)
end

--- Returns the file in which the user was last editing, in the protocol's form.
local function focus()
  local win = windows.editing()
  local buf = win and vim.api.nvim_win_get_buf(win)
  return buf and buffers.is_file(buf) and { uri = vim.uri_from_bufnr(buf) } or nil
end

--- Sends a text with the input's attachments.
---@param text string
---@param delivery "steer"|"followUp"
function M.send(text, delivery)
  local id = vim.text.hexencode(assert(vim.uv.random(6)))
  local message = { id = id, text = text, attached = input.detach() }
  table.insert(unsettled, message)
  history.add(text)
  vim.defer_fn(function()
    if vim.list_contains(unsettled, message) and not message.is_accepted then
      feed.add_local(sending_notice(message))
    end
  end, SLOW_MILLISECONDS)

  local function on_accepted(result)
    feed.remove_local(sending_notice(message))
    message.is_accepted = true
    if not result.held then
      M.release(id)
    end
  end
  local function on_refused(reason)
    feed.add_local({ kind = "error", text = reason })
    input.restore({ M.release(id) }) -- nothing, if the server's end has put it back already
  end
  server.request("prompt", {
    id = id,
    text = text,
    typed = true,
    delivery = delivery,
    attachments = vim.tbl_map(attachments.encode, message.attached),
    focus = focus(),
  }, on_accepted, on_refused)
end

return M
