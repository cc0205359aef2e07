--- Turns the server's events, history and state into the transcript's blocks.
local markdown = require("nub.chat.markdown")
local server = require("nub.server")
local transcript = require("nub.chat.transcript")

local M = {}

local LIVE_OUTPUT_BYTES = 8000
local PINNED = { "todos", "queue", "prompt" }

local streaming ---@type nub.Block?
local reply = {} ---@type table<nub.Block, true> What a retry would make void.
local calls = {} ---@type table<string, nub.Block> Those that still run.
local pinned = {}
local past = {} -- the entries of `nub/history` that are shown
local generation = 0 -- counts changes of session, so that a late page of another is dropped
local first_said ---@type string? Since that change.

local function end_stream()
  if streaming then
    transcript.update(streaming, { live = false })
    streaming = nil
  end
end

local function add(block)
  end_stream()
  return transcript.add(block)
end

local function stream(kind, text)
  if streaming and streaming.kind == kind then
    text = streaming.text .. text
  elseif not text:find("%S") then
    return
  else
    end_stream()
  end
  repeat
    local rest = kind == "answer" and markdown.boundary(text)
    local fields = { kind = kind, text = rest and text:sub(1, rest - 1) or text, live = not rest }
    local block = streaming or transcript.add(fields)
    if streaming then
      transcript.update(block, fields)
    end
    reply[block], streaming, text = true, not rest and block or nil, rest and text:sub(rest)
  until not rest
end

local function arguments_of(call)
  local ok, arguments = pcall(vim.json.decode, call.arguments or "")
  local function text(name)
    return ok
      and type(arguments) == "table"
      and type(arguments[name]) == "string"
      and arguments[name]
  end
  return text("command"),
    text("command") or text("pattern") or text("path") or text("question") or ""
end

local function outcome(result)
  return {
    live = false,
    text = result.text,
    failed = result.isError,
    diff = result.diff ~= "" and result.diff or nil,
  }
end

---@param text string
---@param group? string
function M.notice(text, group)
  add({ kind = "plain", text = text, group = group or "NubMuted" })
end

--- Ends whatever is still shown as under way.
function M.settle()
  end_stream()
  for _, block in pairs(calls) do
    transcript.update(block, { live = false, failed = true })
  end
  calls, reply = {}, {}
end

local function past_blocks(more)
  local blocks, called = { more and { kind = "earlier" } or nil }, {}
  for _, entry in ipairs(past) do
    local message = entry.message
    if message.role == "tool" then
      local command, subject = arguments_of(called[message.callId] or {})
      local summary = vim.trim(message.name .. " " .. vim.fn.slice(subject:match("[^\n]*"), 0, 80))
      table.insert(
        blocks,
        vim.tbl_extend(
          "error",
          outcome(message),
          { kind = "tool", summary = summary, command = command }
        )
      )
    end
    if (message.reasoning or ""):find("%S") then
      table.insert(blocks, { kind = "reasoning", text = message.reasoning })
    end
    if message.role ~= "tool" and message.text:find("%S") then
      table.insert(
        blocks,
        { kind = message.role == "user" and "user" or "answer", text = message.text }
      )
    end
    for _, call in ipairs(message.calls or {}) do
      called[call.id] = call
    end
  end
  return blocks
end

--- Puts the page of history before what is shown above it.
---@param done? fun()
function M.load_earlier(done)
  local asked_in, oldest = generation, past[1]
  server.request_now("history", { before = oldest and oldest.node }, function(page)
    if asked_in == generation and oldest == past[1] then
      local last = not oldest and page.entries[#page.entries]
      if last and last.message.role == "user" and last.message.text == first_said then
        table.remove(page.entries) -- a queued message began its turn meanwhile, and is shown already
      end
      past = vim.list_extend(page.entries, past)
      transcript.remove(function(block)
        return block.past
      end)
      for index, block in ipairs(past_blocks(page.more)) do
        block.past = true
        transcript.add(block, index)
      end
    end
    if done then
      done()
    end
  end, done)
end

--- Starts again from the current branch.
---@param done? fun()
function M.reset(done)
  M.settle()
  transcript.remove(function(block)
    return not block.pinned
  end)
  past, generation, first_said = {}, generation + 1, nil
  M.load_earlier(done)
end

--- By the type of event.
---@type table<string, fun(event: table)>
M.on = {}

function M.on.turnStarted(event)
  add({ kind = "user", text = event.text, attached = event.attached })
  reply, first_said = {}, first_said or event.text
end

M.on.steered = M.on.turnStarted

function M.on.text(event)
  stream(event.plain and "plain" or "answer", event.text)
end

function M.on.reasoning(event)
  stream("reasoning", event.text)
end

function M.on.retrying(event)
  transcript.remove(function(block)
    return reply[block]
  end)
  streaming, reply = nil, {}
  M.notice(("retrying in %.0f s: %s"):format(event.seconds, event.reason), "NubWarning")
end

function M.on.replied()
  end_stream()
  reply = {}
end

function M.on.toolStarted(event)
  calls[event.callId] = add({
    kind = "tool",
    live = true,
    text = "",
    summary = event.summary,
    command = (arguments_of(event)),
  })
end

function M.on.toolOutput(event)
  local block = calls[event.callId]
  if block then
    transcript.update(block, { text = (block.text .. event.text):sub(-LIVE_OUTPUT_BYTES) })
  end
end

function M.on.toolEnded(event)
  transcript.update(
    calls[event.callId] or add({ kind = "tool", text = "", summary = event.name }),
    outcome(event)
  )
  calls[event.callId] = nil
end

function M.on.notice(event)
  M.notice(event.text, event.level == "warning" and "NubWarning" or nil)
end

function M.on.turnEnded(event)
  M.settle()
  if event.reason ~= "done" then
    M.notice(event.error or "cancelled", event.error and "NubError")
  end
end

--- The tasks, the queue and the pending prompt, which stay below the conversation.
---@param state nub.State
function M.pin(state)
  local queued = vim.list_extend(vim.list_slice(state.queues.steer), state.queues.followUp)
  local wanted = {
    todos = #state.todos > 0 and { items = state.todos } or nil,
    queue = #queued > 0 and { items = queued } or nil,
    prompt = state.prompt and { prompt = state.prompt },
  }
  if not vim.deep_equal(wanted, pinned) then
    pinned = wanted
    transcript.remove(function(block)
      return block.pinned
    end)
    for _, kind in ipairs(PINNED) do
      if wanted[kind] then
        transcript.add(vim.tbl_extend("error", wanted[kind], { kind = kind, pinned = true }))
      end
    end
  end
end

return M
