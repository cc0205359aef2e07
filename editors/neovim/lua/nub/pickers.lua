--- Lets the user pick a session or a node of the tree. Each choice becomes a slash command.
local prompts = require("nub.prompts")
local say = require("nub.say")
local server = require("nub.server")
local state = require("nub.state")

local M = {}

---@param command string
function M.run(command)
  prompts.expect_choice()
  server.request("prompt", { text = command })
end

local function select(title, kind, items, label, on_choice)
  vim.cmd.redraw()
  vim.ui.select(
    items,
    { prompt = "nub: " .. title, kind = "nub." .. kind, format_item = label },
    function(item)
      if item then
        on_choice(item)
      end
    end
  )
end

local function age(time)
  -- Both are UTC read as local time, so the zone cancels out.
  local format = "%Y-%m-%dT%H:%M:%S"
  local now = vim.fn.strptime(format, os.date("!" .. format) --[[@as string]])
  local minutes = math.max(now - vim.fn.strptime(format, time:sub(1, 19)), 0) / 60
  if minutes < 60 then
    return ("%d min ago"):format(minutes)
  elseif minutes < 48 * 60 then
    return ("%d h ago"):format(minutes / 60)
  end
  return ("%d days ago"):format(minutes / 1440)
end

local function session_label(session)
  local label = ("%s (%s)"):format(vim.fn.strtrans(session.title), age(session.time))
  local is_current = state.current and state.current.session.id == session.id
  return is_current and label .. "  ← current" or label
end

---@param delete boolean The server asks for the confirmation.
function M.sessions(delete)
  server.request("sessions", {}, function(result)
    if #result.sessions == 0 then
      return say.info("no sessions yet")
    end
    local title = delete and "delete a session" or "switch to a session"
    local command = delete and "/sessions delete " or "/sessions "
    select(title, "session", result.sessions, session_label, function(session)
      M.run(command .. session.id)
    end)
  end)
end

--- Lists the user's own messages, which can be taken back, and then every node.
---@return { label: string, argument: string }[]
local function places_to_rewind_to(tree)
  local places = {}
  for _, row in ipairs(tree.messages) do
    table.insert(places, { label = "take back: " .. row.label, argument = row.id .. " --before" })
  end
  for _, row in ipairs(tree.rows) do
    local mark = row.head and "  ← head" or ""
    local label = ("%s%s: %s%s"):format(row.indent, row.kind, row.summary, mark)
    table.insert(places, { label = label, argument = row.id })
  end
  return places
end

function M.tree()
  server.request("tree", {}, function(result)
    if #result.rows == 0 then
      return say.info("this session has no messages yet")
    end
    select("go on from", "node", places_to_rewind_to(result), function(place)
      return place.label
    end, function(place)
      local ways =
        { { "Only the conversation", "" }, { "The conversation and the files", " --files" } }
      select("rewind", "rewind", ways, function(way)
        return way[1]
      end, function(way)
        M.run("/rewind " .. place.argument .. way[2])
      end)
    end)
  end)
end

--- Lets the user pick a task, a subagent or another running session, and then what to do with it.
function M.tasks()
  server.request("state", {}, function(current)
    local parallel = state.parallel_work(current)
    if #parallel == 0 then
      return say.info("no tasks; :Nub background starts one")
    end
    select("tasks", "task", parallel, function(work)
      return work.line
    end, function(work)
      select(work.line, "task_action", work.actions, tostring, function(action)
        require("nub.chat").show_end()
        M.run(("/tasks %s %s"):format(action, work.key))
      end)
    end)
  end)
end

return M
