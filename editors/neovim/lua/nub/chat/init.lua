--- Opens the chat's buffers in their windows, and maps its keys.
local completion = require("nub.chat.completion")
local config = require("nub.config")
local drafts = require("nub.chat.drafts")
local feed = require("nub.chat.feed")
local input = require("nub.chat.input")
local links = require("nub.chat.links")
local say = require("nub.say")
local server = require("nub.server")
local state = require("nub.state")
local transcript = require("nub.chat.transcript")
local windows = require("nub.chat.windows")

local api = vim.api
local M = {}

local function map(buf, modes, keys, action, description, options)
  options = vim.tbl_extend("error", options or {}, { buffer = buf, desc = "nub: " .. description })
  vim.keymap.set(modes, keys, action, options)
end

local function command(line)
  return "<Cmd>Nub " .. line .. "<CR>"
end

local function choose(number)
  require("nub.prompts").answer(number) -- not at the top, as that module needs this one
end

--- Maps the keys of both buffers. No bare letter or digit answers a prompt, as one could be on its
--- way when the prompt appears.
local function map_shared(buf, keys)
  map(buf, { "n", "i" }, keys.cancel, command("stop"), "stop")
  map(buf, "n", "q", command("close"), "close the chat")
  map(buf, "n", "g?", "<Cmd>help nub-keys<CR>", "help")
  for key, name in pairs({ s = "reason", l = "rule", y = "approve", o = "plan" }) do
    map(buf, "n", "g" .. key, command(name), name)
    map(buf, "i", "<C-g>" .. key, command(name), name)
  end
  for number = 0, 9 do
    for mode, prefix in pairs({ n = "g", i = "<C-g>" }) do
      map(buf, mode, prefix .. number, function()
        choose(number + state.key_offset(state.current and state.current.prompt))
      end, "answer with choice " .. number)
    end
  end
end

local function prepare_input(buf)
  local keys = config.read().keys --[[@as table]]
  map_shared(buf, keys)
  local function sending(name)
    return (vim.fn.pumvisible() == 1 and "<C-y>" or "") .. command(name)
  end
  map(buf, { "n", "i" }, keys.queue, function()
    return sending("queue")
  end, "send after this turn", { expr = true })
  map(buf, { "n", "i" }, keys.send, function()
    return completion.has_selection() and "<C-y>" or sending("ask")
  end, "send, or steer the running turn", { expr = true })
  map(buf, "i", keys.newline, "<CR>", "new line")
  for key, in_menu in pairs({ ["<Tab>"] = "<C-n>", ["<S-Tab>"] = "<C-p>" }) do
    map(buf, "i", key, function()
      return vim.fn.pumvisible() == 1 and in_menu or key
    end, "move in the menu", { expr = true })
  end
  for key, step in pairs({ ["<Up>"] = -1, ["<Down>"] = 1 }) do
    local recall = ("<Cmd>lua require('nub.chat.input').recall(%d)<CR>"):format(step)
    map(buf, { "n", "i" }, key, function()
      return input.can_recall(step) and recall or key
    end, "earlier messages", { expr = true })
  end
  vim.b[buf].nub_keys = ("%s send/steer  %s queue  %s stop"):format(
    keys.send,
    keys.queue,
    keys.cancel
  )
  vim.bo[buf].filetype = "nub-input"
end

local function place_under_cursor()
  local _, target = transcript.at(vim.fn.line("."))
  local path = target and target.path and links.resolve(target.path)
  return target and path and { path = path, line = target.line }
    or links.find(api.nvim_get_current_line(), vim.fn.col("."))
end

local function go_to_file()
  local place = place_under_cursor()
  if not place then
    return say.info("this line names no file")
  end
  windows.visit(place.path, place.line, place.column)
end

local function toggle()
  if (transcript.at(vim.fn.line(".")) or {}).kind == "earlier" then
    feed.load_earlier()
  else
    transcript.fold()
  end
end

local function activate()
  local _, target = transcript.at(vim.fn.line("."))
  if target and target.choice then
    choose(target.choice)
  elseif target and target.subcommand then
    vim.cmd.Nub(target.subcommand)
  elseif place_under_cursor() then
    go_to_file()
  else
    toggle()
  end
end

local function prepare_transcript(buf)
  map_shared(buf, config.read().keys)
  map(buf, "n", "<CR>", activate, "choose, go to the file, or fold")
  map(buf, "n", "gf", go_to_file, "go to the file")
  map(buf, "n", "<Tab>", toggle, "fold or unfold")
  map(buf, "n", "za", toggle, "fold or unfold")
  for keys, open in pairs({ zo = true, zc = false }) do
    map(buf, "n", keys, function()
      transcript.fold(open)
    end, open and "unfold" or "fold")
  end
  for keys, open in pairs({ zR = true, zM = false }) do
    map(buf, "n", keys, function()
      transcript.fold_all(open)
    end, open and "unfold all" or "fold all")
  end
  for keys in ("iIaAo"):gmatch(".") do
    map(buf, "n", keys, command("open"), "write a message")
  end
  vim.bo[buf].filetype = "nub"
end

function M.show_status()
  local win = windows.find("chat")
  local current = state.current
  if win then
    local status = server.client and "starting" or "stopped"
    if current then
      status = state.describe(api.nvim_win_get_width(win) - 1)
    end
    local variables = vim.b[api.nvim_win_get_buf(win)]
    vim.b[input.buffer()].nub_status = status
    variables.nub_status = status
    variables.nub_title = current and current.session.title or ""
    variables.nub_model = current and current.model or ""
  end
end

---@return boolean
function M.is_open()
  return windows.find("chat") ~= nil
end

--- Opens the chat, and leaves the cursor where it is.
---@return integer? window Nil if there is no room for it.
local function show()
  if M.is_open() then
    return windows.find("chat")
  end
  local buf, is_new = transcript.buffer()
  if is_new then
    prepare_transcript(buf)
  end
  local win = windows.open(buf, input.buffer(prepare_input))
  if not win then
    return say.brief_warning("no room for the chat; enlarge the window")
  end
  transcript.follow(win)
  input.restore(drafts.adopt_orphans())
  windows.fit_input()
  M.show_status()
  return win
end

--- Shows the chat with its end in view.
---@return boolean is_shown
function M.show_end()
  local win = show()
  if win then
    transcript.follow(win)
  end
  return win ~= nil
end

--- Shows the chat, and starts Insert mode at the end of its input.
function M.focus()
  if not show() then
    return
  end
  api.nvim_set_current_win(windows.find("input") --[[@as integer]])
  vim.cmd("normal! G")
  vim.cmd("startinsert!")
end

return M
