--- Shows the items of the server's transcript, and below them what its state holds.
local markdown = require("nub.chat.markdown")
local server = require("nub.server")
local state = require("nub.state")
local transcript = require("nub.chat.transcript")

local M = {}

local LIVE_OUTPUT_BYTES = 8000

local pinned = {} ---@type nub.Block[]
local oldest_id ---@type string? The first of the items that have been fetched.

--- Returns the blocks that show an item. A reply has one for each piece of its Markdown.
---@return nub.Block[]
local function blocks_of(item)
  if item.returned then
    return {} -- it is back in the input box
  elseif item.kind ~= "reply" then
    return { item }
  end
  local blocks = vim.tbl_map(function(piece)
    return { id = item.id, kind = "reply", text = piece }
  end, markdown.pieces(item.text))
  blocks[#blocks].streaming = item.streaming or nil
  return blocks
end

--- Applies an `item` event.
function M.change_item(event)
  local first, last = transcript.find(event.item.id)
  local blocks = event.action == "remove" and {} or blocks_of(event.item)
  if first and last then
    transcript.replace(first, last, blocks)
  elseif event.action == "add" then
    transcript.insert(blocks)
  end
end

--- Applies an `itemText` event.
function M.append_text(event)
  local _, index, block = transcript.find(event.id)
  if index and block then
    local text = block.text .. event.text
    if block.status == "running" then
      text = text:sub(-LIVE_OUTPUT_BYTES)
    end
    transcript.replace(index, index, blocks_of(vim.tbl_extend("force", block, { text = text })))
  end
end

--- Adds a message of the plugin's own, which the server does not know of.
---@param block nub.Block
function M.add_local(block)
  transcript.insert({ block })
end

---@param block nub.Block
function M.remove_local(block)
  M.change_item({ action = "remove", item = block })
end

local function show_page(page)
  local blocks = page.more and { { kind = "earlier" } } or {}
  for _, item in ipairs(page.items) do
    vim.list_extend(blocks, blocks_of(item))
  end
  oldest_id = page.items[1] and page.items[1].id
  transcript.insert(blocks, 1)
end

--- Fetches the page before the first item, and shows it in place of the line that stands for it.
function M.load_earlier()
  local before = oldest_id
  server.request_now("transcript", { before = before }, function(page)
    if before == oldest_id then
      transcript.replace(1, 1, {})
      show_page(page)
    end
  end)
end

--- Starts again from the latest page of the current session.
---@param done? fun()
function M.reset(done)
  oldest_id = nil
  transcript.remove(function(block)
    return not block.pinned
  end)
  server.request_now("transcript", {}, function(page)
    transcript.remove(function(block)
      return block.id or block.kind == "earlier" -- the page has all that came meanwhile
    end)
    show_page(page)
    if done then
      done()
    end
  end, done)
end

--- Shows the todos, other work, the queue, what is on offer and the pending prompt,
--- which stay below the conversation.
---@param current nub.State
function M.pin(current)
  local queued = vim.list_extend(vim.list_slice(current.queues.steer), current.queues.followUp)
  local wanted = {}
  if #current.todos > 0 then
    table.insert(wanted, { kind = "todos", items = current.todos, pinned = true })
  end
  local parallel = state.parallel_work(current)
  if #parallel > 0 then
    table.insert(wanted, { kind = "parallel", items = parallel, pinned = true })
  end
  if #queued > 0 then
    table.insert(wanted, { kind = "queue", items = queued, pinned = true })
  end
  if current.canRetry then
    table.insert(wanted, { kind = "retry", pinned = true })
  end
  if current.plan then
    table.insert(wanted, { kind = "plan", pinned = true })
  end
  if current.prompt then
    local takes_message = state.awaits_answer(current)
    table.insert(
      wanted,
      { kind = "prompt", prompt = current.prompt, takes_message = takes_message, pinned = true }
    )
  end
  if not vim.deep_equal(wanted, pinned) then
    pinned = vim.deepcopy(wanted)
    transcript.remove(function(block)
      return block.pinned
    end)
    transcript.insert(wanted)
  end
end

return M
