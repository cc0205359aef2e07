--- `:Nub` and its subcommands.
local app = require("nub.app")
local attachments = require("nub.chat.attachments")
local chat = require("nub.chat")
local feed = require("nub.chat.feed")
local hunks = require("nub.hunks")
local input = require("nub.chat.input")
local outbox = require("nub.chat.outbox")
local pickers = require("nub.pickers")
local plan = require("nub.plan")
local prompts = require("nub.prompts")
local say = require("nub.say")
local server = require("nub.server")
local state = require("nub.state")
local untitled = require("nub.untitled")
local windows = require("nub.chat.windows")

local M = {}

local NOT_AN_ANSWER = "not sent: a question came as you typed; send again if this is your answer"

---@class nub.Subcommand
---@field run fun(argument: string, command: vim.api.keyset.create_user_command.command_args)
---@field words? string[] The arguments that it accepts.
---@field free? boolean It accepts any.
---@field complete? fun(lead: string): string[]
---@field starts? boolean It needs the server.

--- Attaches the named file, or else the range, or else the buffer that the user was editing.
local function attach(argument, command)
  local attachment
  if argument ~= "" then
    local path =
      vim.fs.abspath(vim.fs.normalize(table.concat(command.fargs, " ", 2), { expand_env = false }))
    attachment = vim.uv.fs_stat(path) and attachments.of_file(path)
  elseif command.range > 0 then
    attachment = attachments.of_buffer(vim.api.nvim_get_current_buf(), command.line1, command.line2)
  else
    attachment =
      attachments.of_buffer(vim.api.nvim_win_get_buf(vim.w.nub and windows.editing() or 0))
  end
  if not attachment then
    return say.warning(
      argument == "" and "there is no text to attach" or "there is no file " .. argument
    )
  end
  input.attach(attachment)
end

--- Returns a subcommand that sends its argument or, without one, what is in the input box.
local function sender(delivery)
  return function(argument, command)
    local would_answer = delivery == "steer" and state.awaits_answer(state.current)
    if would_answer and argument == "" and input.take_interruption() then
      feed.add_local({ kind = "notice", level = "warning", text = NOT_AN_ANSWER })
      return chat.show_end()
    end
    if command.range > 0 then
      attach("", command)
    end
    local text = argument ~= "" and argument or input.take()
    if not text then
      return chat.focus()
    elseif text:find("^/") then
      prompts.expect_choice()
    end
    chat.show_end()
    outbox.send(text, delivery)
  end
end

local function open(_, command)
  if command.range > 0 then
    attach("", command)
  end
  chat.focus()
end

local function toggle(_, command)
  if chat.is_open() and command.range == 0 then
    windows.close()
  elseif app.start() then
    open(_, command)
  end
end

local function mover(step)
  return function()
    local path, line = hunks.neighbour(step)
    if path then
      windows.visit(path, line)
    end
  end
end

local function reviewer(action)
  return function(scope, command)
    hunks.review(action, scope, command.line1, command.line2)
  end
end

--- Returns a subcommand that runs a slash command, whether or not the chat is open.
local function slash(name)
  return function(argument)
    pickers.run(vim.trim(name .. " " .. argument))
  end
end

--- Returns a subcommand that runs a slash command, with the chat in view.
local function in_chat(name)
  return function(argument)
    chat.show_end()
    slash(name)(argument)
  end
end

--- Returns a subcommand that sends a slash command as a message, with the range and attachments.
local function as_message(name)
  return function(argument, command)
    sender("followUp")(vim.trim(name .. " " .. argument), command)
  end
end

local function stop()
  if server.client then
    server.request("cancel", {})
  end
end

local function dequeue()
  server.request("dequeue", {}, outbox.take_back)
  chat.focus()
end

local function attach_and_write(argument, command)
  attach(argument, command)
  chat.focus()
end

local function make_or_edit_plan(argument, command)
  if argument == "" then
    return plan.edit()
  end
  as_message("/plan")(argument, command)
end

local function send_comments(argument, command)
  untitled.share_commented()
  as_message("/comments")(argument, command)
end

local function log_in(argument)
  chat.focus() -- the page to open is shown there
  slash("/login")(argument)
end

local function start_task(argument, command)
  sender("steer")("/background " .. argument, command)
end

local function complete_file(lead)
  return vim.fn.getcompletion(lead, "file")
end

local function starting_with(lead, words)
  return vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, words)
end

local function complete_choice(lead)
  return starting_with(lead, (prompts.pending() or {}).choices or {})
end

---@type table<string, nub.Subcommand>
local subcommands = {
  toggle = { run = toggle },
  open = { run = open, starts = true },
  close = { run = windows.close },
  ask = { run = sender("steer"), starts = true, free = true },
  queue = { run = sender("followUp"), starts = true, free = true },
  stop = { run = stop },
  cancel = { run = stop },
  retry = { run = in_chat("/retry"), starts = true },
  dequeue = { run = dequeue },
  attach = { run = attach_and_write, starts = true, free = true, complete = complete_file },
  detach = { run = input.detach },
  actions = { run = pickers.code_actions, starts = true },
  answer = { run = prompts.answer, free = true, complete = complete_choice },
  allow = { run = prompts.allow },
  deny = { run = prompts.deny, free = true },
  reason = { run = prompts.ask_for_reason },
  rule = { run = prompts.change_rule },
  auto = { run = slash("/auto"), starts = true, words = { "on", "off" } },
  plan = { run = make_or_edit_plan, starts = true, free = true },
  approve = { run = slash("/approve"), starts = true, free = true },
  next = { run = mover(1) },
  prev = { run = mover(-1) },
  keep = { run = reviewer("keep"), words = { "file", "all" } },
  revert = { run = reviewer("revert"), words = { "file", "all" } },
  changes = { run = hunks.list },
  finish = { run = in_chat("/finish"), starts = true, free = true },
  undo = { run = slash("/undo"), starts = true },
  redo = { run = slash("/redo"), starts = true },
  review = { run = as_message("/review"), starts = true, free = true },
  comments = { run = send_comments, starts = true, free = true },
  model = { run = slash("/model"), starts = true, free = true },
  login = { run = log_in, starts = true, free = true },
  logout = { run = slash("/logout"), starts = true, free = true },
  new = { run = slash("/new"), starts = true },
  sessions = { run = pickers.sessions, starts = true, words = { "delete" } },
  background = { run = start_task, starts = true, free = true },
  tasks = { run = pickers.tasks, starts = true },
  tree = { run = pickers.tree, starts = true },
  restart = { run = app.restart },
}

local function accepts(subcommand, argument)
  return argument == "" or subcommand.free or vim.list_contains(subcommand.words or {}, argument)
end

---@param command vim.api.keyset.create_user_command.command_args
function M.run(command)
  local name, argument = command.args:match("^%s*(%S*)%s*(.-)%s*$")
  local subcommand = subcommands[name == "" and "toggle" or name]
  if not subcommand then
    say.warning(("no subcommand %s; for a message, use :Nub ask"):format(name))
  elseif not accepts(subcommand, argument) then
    local accepted = table.concat(subcommand.words or { "no argument" }, " or ")
    say.warning((":Nub %s takes %s"):format(name, accepted))
  elseif not subcommand.starts or app.start() then
    subcommand.run(argument, command)
  end
end

---@param lead string
---@param line string Up to the cursor.
---@return string[]
function M.complete(lead, line)
  local name = line:match("Nu?b?%s+(%S+)%s")
  if not name then
    return starting_with(lead, vim.fn.sort(vim.tbl_keys(subcommands)))
  end
  local subcommand = subcommands[name] or {}
  if subcommand.complete then
    return subcommand.complete(lead)
  end
  return starting_with(lead, subcommand.words or {})
end

return M
