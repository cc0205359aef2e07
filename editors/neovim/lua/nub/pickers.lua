--- Lets the user pick a session, a node of the tree, a task or a code action.
local buffers = require("nub.buffers")
local prompts = require("nub.prompts")
local say = require("nub.say")
local server = require("nub.server")
local state = require("nub.state")

local M = {}

--- Runs a slash command. If that offers a choice, the picker opens at once.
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

--- Lets the user pick a session to switch to or, with "delete", one to delete.
---@param action string
function M.sessions(action)
  local delete = action == "delete"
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

local REWINDS = {
  { label = "Only the conversation", flag = "" },
  { label = "The conversation and the files", flag = " --files" },
}

local function label_of(item)
  return item.label
end

--- Lets the user pick a place in the session to go on from.
function M.tree()
  server.request("tree", {}, function(result)
    if #result.rows == 0 then
      return say.info("this session has no messages yet")
    end
    select("go on from", "node", places_to_rewind_to(result), label_of, function(place)
      select("rewind", "rewind", REWINDS, label_of, function(rewind)
        M.run("/rewind " .. place.argument .. rewind.flag)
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

local function title_of(action)
  return (action.title:gsub("^nub: ", ""))
end

--- Offers nub's code actions for the range, or for the cursor's line. Unlike Neovim's own menu,
--- it works in a buffer that has no name.
---@param command vim.api.keyset.create_user_command.command_args
function M.code_actions(_, command)
  local uri = buffers.uri(vim.api.nvim_get_current_buf())
  if not uri then
    return say.info("this buffer holds no text of yours to act on")
  end
  local start = { line = command.line1 - 1, character = 0 }
  local stop = command.range > 0 and { line = command.line2, character = 0 } or start
  local params = { textDocument = { uri = uri }, range = { start = start, ["end"] = stop } }
  server.when_ready(function()
    local client = assert(server.client)
    client:request("textDocument/codeAction", params, function(_, actions)
      select("actions", "action", actions or {}, title_of, function(action)
        client:exec_cmd(action.command)
      end)
    end)
  end)
end

return M
