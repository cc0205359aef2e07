--- How each kind of block looks. Only a reply is read as Markdown; all else stays as it is.
local View = require("nub.chat.view")
local markdown = require("nub.chat.markdown")
local pinned = require("nub.chat.pinned")
local server = require("nub.server")

local M = {}

local PARSED_WHILE_STREAMING = 2000 -- bytes; a longer piece of Markdown is highlighted when it ends
local PARSED_AT_ALL = 30000 -- bytes
local LIVE_LINES = 6 -- of the output of a folded call that runs or has failed
local SHORT_DIFF = 40 -- lines; a longer diff starts folded
local WIDEST_TABLE = 46 -- columns of the chat in a screen of 120
local STEPS = { call = true, check = true, reasoning = true }
local TODO_MARKS =
  { pending = { "☐ " }, in_progress = { "◐ ", "NubWarning" }, done = { "☑ ", "NubOk" } }

local split = View.split

--- Returns the lines that a terminal would show, without colours: of a progress bar, the last state.
local function terminal_lines(output)
  local lines = split((output:gsub("\27%[[%d;?]*%a", ""):gsub("\r+\n", "\n")))
  for index, line in ipairs(lines) do
    if line:find("\r", 1, true) then
      lines[index] = table.remove(vim.split(line, "\r", { trimempty = true })) or ""
    end
  end
  return lines
end

local function count(text, pattern)
  local _, found = text:gsub(pattern, "")
  return found
end

local function has_diff(block)
  return block.diff ~= nil and block.diff ~= ""
end

local function arrow(block)
  return { M.is_open(block) and "▾ " or "▸ ", "NubMuted" }
end

---@type table<string, fun(view: nub.View, block: nub.Block)>
local kinds = {}

function kinds.user(view, block)
  for index, line in ipairs(split(block.text)) do
    view:line({ index == 1 and "❯ " or "  ", "NubUser" }, { line })
    view:shade("NubUserText")
  end
  for _, name in ipairs(block.attachments) do
    view:line({ "  + " .. name, "NubMuted" })
  end
end

function kinds.reply(view, block)
  local text = block.text:sub(block.text:match("^%s*\n()") or 1)
  view.lines = split((text:gsub("\r\n", "\n")))
  while #view.lines > 1 and not view.lines[#view.lines]:find("%S") do
    table.remove(view.lines)
  end
  if #text <= (block.streaming and PARSED_WHILE_STREAMING or PARSED_AT_ALL) then
    view.marks = markdown.marks(table.concat(view.lines, "\n"))
  end
end

local function is_wide(text)
  return vim.iter(split(text)):any(function(line)
    return vim.fn.strwidth(line) > WIDEST_TABLE
  end)
end

function kinds.output(view, block)
  if block.format == "diff" then
    view:diff(block.text)
  elseif block.format == "table" and is_wide(block.text) then
    for _, row in ipairs(block.rows) do -- wrapping would jumble the columns, so stack them
      view:line({ row[1], "NubKey" })
      view:text(split(vim.trim(table.concat(row, "  ", 2))), nil, "  ")
    end
  else
    view:text(split(block.text))
  end
end

function kinds.notice(view, block)
  view:text(split(block.text), block.level == "warning" and "NubWarning" or "NubMuted")
end

function kinds.error(view, block)
  view:text(split(block.text), "NubError")
  if block.code == "noModel" or block.code == "authentication" then
    view:line({ "Sign in", "NubKey" }, { " with <CR> here, or :Nub login", "NubMuted" })
    view:target({ subcommand = "login" })
  end
end

function kinds.reasoning(view, block)
  view:line(arrow(block), { block.streaming and "thinking…" or "thought", "NubMuted" })
  if M.is_open(block) then
    view:text(split(block.text), "NubMuted", "  ")
  elseif block.streaming then
    local last_line = table.remove(split(vim.trim(block.text:sub(-2000)))) or ""
    view:text({ vim.fn.slice(last_line, -120) }, "NubMuted", "  ")
  end
end

--- Returns the parts that end the heading of a call or a check.
local function outcome(block)
  if M.is_unfinished(block) then
    return { " …", "NubWarning" }
  elseif has_diff(block) then
    local hunks = block.diff:match("\n@@.*") or ""
    local added = { " +" .. count(hunks, "\n%+"), "NubAddedSign" }
    return added, { " -" .. count(hunks, "\n%-"), "NubRemovedSign" }
  end
  return block.status == "done" and { " ✓", "NubOk" } or { " ✗", "NubError" }
end

--- Shows a step's output: whole if it is unfolded or an answer, and else its end if it went badly.
local function show_output(view, block)
  local lines = terminal_lines(block.text)
  if M.is_open(block) or block.effect == "ask" then
    view:text(lines, "NubMuted", "  ")
  elseif block.open == nil and block.status ~= "done" then
    view:text(vim.list_slice(lines, math.max(#lines - LIVE_LINES + 1, 1)), "NubMuted", "  ")
  end
end

local function command_of(call)
  local ok, arguments = pcall(vim.json.decode, call.arguments)
  local command = ok and type(arguments) == "table" and arguments.command
  return type(command) == "string" and server.decoded(command) or nil
end

function kinds.call(view, block)
  local subject = block.subject ~= "" and " " .. block.subject or ""
  view:line(arrow(block), { block.name, "NubTool" }, { subject }, outcome(block))
  if M.is_open(block) then
    local command = command_of(block)
    if command and command ~= block.subject then -- the heading has only its start
      view:text(split(command), nil, "  ")
    end
    view:diff(block.diff, true)
  end
  -- Beside a diff, a result of one line says no more than the heading does.
  if not has_diff(block) or #split(block.text) > 1 then
    show_output(view, block)
  end
  if block.childSession and M.is_open(block) then
    view:line({ ("  /sessions %s opens its session"):format(block.childSession), "NubMuted" })
  end
end

function kinds.check(view, block)
  view:line(arrow(block), { "check", "NubTool" }, { " " .. block.command }, outcome(block))
  show_output(view, block)
end

function kinds.earlier(view)
  view:line({ "▸ earlier messages", "NubMuted" })
end

function kinds.todos(view, block)
  local done = #vim.tbl_filter(function(item)
    return item.status == "done"
  end, block.items)
  view:line(
    arrow(block),
    { "todos", "NubTool" },
    { (" %d of %d done"):format(done, #block.items), "NubMuted" }
  )
  for _, item in ipairs(M.is_open(block) and block.items or {}) do
    view:line(
      { "  " },
      TODO_MARKS[item.status],
      { item.text, item.status == "done" and "NubMuted" or nil }
    )
  end
end

--- Tells whether a block is a call or a check that has yet to end.
---@param block nub.Block
---@return boolean
function M.is_unfinished(block)
  return block.status == "pending" or block.status == "running"
end

--- Tells whether a block is unfolded. Returns nil for one that does not fold.
---@param block nub.Block
---@return boolean?
function M.is_open(block)
  if block.open ~= nil then
    return block.open
  elseif block.kind == "todos" then
    return vim.iter(block.items):any(function(item)
      return item.status ~= "done"
    end)
  elseif STEPS[block.kind] then
    return has_diff(block) and count(block.diff, "\n") <= SHORT_DIFF
  end
end

--- Returns how many blank lines go above a block. Steps stand together, and all else apart.
---@param block nub.Block
---@param previous? nub.Block
---@return integer
function M.gap(block, previous)
  if not previous or (STEPS[block.kind] and STEPS[previous.kind]) then
    return 0
  end
  return 1
end

---@param block nub.Block
---@param previous? nub.Block
---@return nub.View
function M.of(block, previous)
  local view = View.new()
  local draw = kinds[block.kind] or pinned[block.kind]
  draw(view, block)
  view.gap = M.gap(block, previous)
  if view.gap == 1 then
    table.insert(view.lines, 1, "")
  end
  return view
end

return M
