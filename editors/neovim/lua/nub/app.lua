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
local prompts = require("nub.prompts")
local say = require("nub.say")
local server = require("nub.server")
local state = require("nub.state")

local M = {}

local DELTAS = { text = true, reasoning = true, toolOutput = true }

local fetching, outdated = false, false
local on_restored ---@type fun()?
local command_output ---@type string? Of this turn, if it is a slash command.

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

--- One request at a time; a result that an event has overtaken is fetched again.
local function refresh()
  outdated = fetching
  if not fetching and server.client then
    fetching = true
    server.request_now("state", {}, function(current)
      fetching = false
      if outdated then
        return refresh()
      end
      if current.status == "idle" then
        input.forget_taken()
      end
      show(current)
    end, function()
      fetching = false
    end)
  end
end

--- What someone without the chat in view still needs to hear.
local function tell(event)
  if event.type == "notice" and event.level == "warning" then
    say.brief_warning(event.text)
  elseif event.type == "turnEnded" and event.error then
    say.brief_warning(event.error)
  elseif event.type == "turnEnded" and command_output and command_output:find("\n.") then
    chat.show_end()
  elseif event.type == "turnEnded" then
    say.brief_info(command_output or event.reason)
  end
end

local function on_event(_, event)
  event = server.decoded(event)
  local kind = event.type
  if kind == "turnStarted" or kind == "steered" then
    event.attached, command_output = input.started(event.text), nil
  elseif kind == "text" and event.plain then
    command_output = (command_output or "") .. event.text
  elseif kind == "session" then
    feed.reset()
  elseif kind == "prompt" then
    prompts.release_requests()
  elseif kind == "toolEnded" or kind == "turnEnded" then
    input.restore(event.returned or {})
    buffers.reload_stale()
  end
  if feed.on[kind] then
    feed.on[kind](event)
  end
  if not chat.is_open() then
    tell(event)
  end
  if not DELTAS[kind] then
    refresh()
  end
  if kind == "turnEnded" and on_restored then
    on_restored()
  end
end

--- A new server goes back to the session that the last one was in.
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
  fetching, on_restored = false, nil
  prompts.release_requests()
  feed.settle()
  input.restore_all()
  if state.current then
    local stopped = {
      status = "stopped",
      summary = "stopped",
      queues = { steer = {}, followUp = {} },
      changes = {},
    }
    state.current.prompt = nil
    show(vim.tbl_extend("force", state.current, stopped))
  end
  chat.show_status()
  if problem then
    feed.notice(problem, "NubError") -- in Insert mode, the notice is gone at once
    say.brief_warning(problem)
  end
end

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
      ["workspace/applyEdit"] = edits.handle,
      ["window/showMessageRequest"] = prompts.hold_request,
      ["textDocument/publishDiagnostics"] = diagnostics.publish,
    },
  })
end

function M.restart()
  server.stop(M.start)
end

return M
