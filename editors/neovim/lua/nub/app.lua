--- Joins the server to the chat, the prompts and the buffers.
local buffers = require("nub.buffers")
local chat = require("nub.chat")
local config = require("nub.config")
local diagnostics = require("nub.diagnostics")
local edits = require("nub.edits")
local feed = require("nub.chat.feed")
local highlights = require("nub.highlights")
local hunks = require("nub.hunks")
local input = require("nub.chat.input")
local outbox = require("nub.chat.outbox")
local plan = require("nub.plan")
local prompts = require("nub.prompts")
local say = require("nub.say")
local server = require("nub.server")
local state = require("nub.state")
local symbols = require("nub.symbols")
local transcript = require("nub.chat.transcript")

local M = {}

--- These events change nothing in `nub/state`.
local STATELESS_EVENTS = { "item", "itemText", "text", "reasoning", "toolOutput", "settled" }

local is_fetching = false
local is_outdated = false -- an event came while the state was being fetched
local on_restored ---@type fun()? Called when the turn that reopens the last session ends.
local command_output = {} ---@type string[] What the running slash command has printed.

highlights.define()
config.warn_of_mistakes()

local function show(current)
  state.current = current
  feed.pin(current)
  hunks.show(current.changes)
  prompts.update()
  chat.show_status()
  vim.cmd("redrawstatus!")
  vim.api.nvim_exec_autocmds("User", { pattern = "NubState", modeline = false })
end

--- Fetches the state, one request at a time. A result that an event has overtaken is fetched again.
local function refresh()
  is_outdated = is_fetching
  if not is_fetching and server.client then
    is_fetching = true
    server.request_now("state", {}, function(current)
      is_fetching = false
      if is_outdated then
        return refresh()
      end
      show(current)
    end, function()
      is_fetching = false
    end)
  end
end

--- Tells how a turn ended to someone who does not have the chat in view.
local function announce_end(event)
  local output = table.concat(command_output, "\n")
  if event.error then
    say.brief_warning(event.error)
  elseif output:find("\n.") then
    chat.show_end()
  else
    say.brief_info(output ~= "" and output or event.reason)
  end
end

---@type table<string, fun(event: table)>
local on = {
  itemText = feed.append_text,
  prompt = prompts.release_requests,
  toolEnded = buffers.reload_stale,
}

function on.item(event)
  local item = event.item
  feed.change_item(event)
  if item.kind == "output" then
    table.insert(command_output, item.text)
  end
end

function on.session()
  feed.reset()
end

function on.notice(event)
  if event.level == "warning" and not chat.is_open() then
    say.brief_warning(event.text)
  end
end

function on.turnEnded(event)
  input.restore({ { text = event.takenBack, attached = {} } })
  buffers.reload_stale()
  if not chat.is_open() then
    announce_end(event)
  end
  command_output = {}
  if on_restored then
    on_restored()
  end
end

local function on_event(_, event)
  event = server.decoded(event)
  if event.type == "settled" then -- a session that the user has left may still hold messages
    outbox.release(event.submissionId)
  elseif event.type == "turnEnded" then
    outbox.take_back(event)
  end
  if event.elsewhere then
    return -- the state lists what other sessions do
  end
  if on[event.type] then
    on[event.type](event)
  end
  if not vim.list_contains(STATELESS_EVENTS, event.type) then
    refresh()
  end
end

--- Sends a new server back to the session that the last one was in.
local function on_ready(_, release)
  local previous = state.current and state.current.session.id
  buffers.attach_all()
  local function begin()
    on_restored = nil
    refresh()
    release()
  end
  if not previous then
    return begin()
  end
  server.request_now("sessions", {}, function(result)
    for _, session in ipairs(result.sessions) do
      if session.id == previous then
        on_restored = begin
        return server.request_now("prompt", { text = "/sessions " .. previous }, nil, begin)
      end
    end
    feed.reset(begin)
  end, begin)
end

local function on_exit(problem)
  if vim.v.exiting ~= vim.NIL then
    return
  end
  is_fetching = false
  on_restored = nil
  prompts.release_requests()
  transcript.interrupt()
  outbox.take_back_all()
  if state.current then
    local stopped = {
      status = "stopped",
      summary = "stopped",
      activity = "",
      queues = { steer = {}, followUp = {} },
      changes = {},
      running = {},
      tasks = {},
    }
    state.current.prompt = nil
    show(vim.tbl_extend("force", state.current, stopped))
  end
  chat.show_status()
  if problem then
    feed.add_local({ kind = "error", text = problem }) -- in Insert mode, a warning is gone at once
    say.brief_warning(problem)
  end
end

--- Starts the server, unless it is running.
---@return boolean running
function M.start()
  return server.start({
    on_ready = on_ready,
    on_exit = on_exit,
    widen_actions = diagnostics.widen,
    handlers = {
      ["nub/event"] = on_event,
      ["nub/save"] = buffers.save,
      ["nub/reload"] = buffers.reload,
      ["nub/diagnostics"] = diagnostics.collect,
      ["nub/symbols"] = symbols.relay,
      ["workspace/applyEdit"] = edits.handle,
      ["window/showDocument"] = plan.show_document,
      ["window/showMessageRequest"] = prompts.hold_request,
      ["textDocument/publishDiagnostics"] = diagnostics.publish,
    },
  })
end

function M.restart()
  server.stop(M.start)
end

return M
