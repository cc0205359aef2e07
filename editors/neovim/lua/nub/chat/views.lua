--- How each kind of block looks. Only an answer is read as Markdown; all else stays as it is.
local View = require("nub.chat.view")
local markdown = require("nub.chat.markdown")

local M = {}

local PARSED_WHILE_STREAMING, PARSED_AT_ALL = 2000, 30000 -- bytes
local LIVE_LINES, SHORT_DIFF = 6, 40
local WIDEST_TABLE = 46 -- columns of the chat in a screen of 120
local LONGEST_RULE = 160 -- characters; more would push the command out of sight
local TODO_MARKS =
  { pending = { "☐ " }, in_progress = { "◐ ", "NubWarning" }, done = { "☑ ", "NubOk" } }

local split = View.split

--- What a terminal would leave of it: no colours, and of a progress bar only the last state.
local function settled(output)
  local lines = split((output:gsub("\27%[[%d;?]*%a", ""):gsub("\r+\n", "\n")))
  for index, line in ipairs(lines) do
    if line:find("\r", 1, true) then
      lines[index] = table.remove(vim.split(line, "\r", { trimempty = true })) or ""
    end
  end
  return lines
end

local function tally(diff)
  local body = diff:match("\n@@.*") or ""
  return select(2, body:gsub("\n%+", "")), select(2, body:gsub("\n%-", ""))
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
  for _, name in ipairs(block.attached or {}) do
    view:line({ "  + " .. name, "NubMuted" })
  end
end

function kinds.answer(view, block)
  local text = block.text:sub(block.text:match("^%s*\n()") or 1)
  view.lines = split((text:gsub("\r\n", "\n")))
  while #view.lines > 1 and not view.lines[#view.lines]:find("%S") do
    table.remove(view.lines)
  end
  if #text <= (block.live and PARSED_WHILE_STREAMING or PARSED_AT_ALL) then
    view.marks = markdown.marks(table.concat(view.lines, "\n"))
  end
end

local function is_wide_table(lines)
  local is_wide = false
  for _, line in ipairs(lines) do
    is_wide = is_wide or vim.fn.strwidth(line) > WIDEST_TABLE
    if not line:find("^%S.-  +%S") then
      return false
    end
  end
  return is_wide and #lines > 1
end

function kinds.plain(view, block)
  local lines = split(block.text)
  if block.text:find("^%-%-%- ") then
    view:diff(block.text)
  elseif block.group or not is_wide_table(lines) then
    view:text(lines, block.group)
  else
    for _, line in ipairs(lines) do -- wrapping would jumble the columns, so stack them
      local first, rest = line:match("^(.-)  +(.*)")
      view:line({ first, "NubKey" })
      view:line({ "  " .. rest:gsub("  +", "  ") })
    end
  end
end

function kinds.reasoning(view, block)
  view:line(arrow(block), { block.live and "thinking…" or "thought", "NubMuted" })
  if M.is_open(block) then
    view:text(split(block.text), "NubMuted", "  ")
  elseif block.live then
    view:text(
      { vim.fn.slice(table.remove(split(vim.trim(block.text:sub(-2000)))) or "", -120) },
      "NubMuted",
      "  "
    )
  end
end

function kinds.tool(view, block)
  local name, subject = block.summary:match("^(%S*)(.*)")
  local outcome = block.failed and { " ✗", "NubError" } or { " ✓", "NubOk" }
  if block.live then
    view:line(arrow(block), { name, "NubTool" }, { subject }, { " …", "NubWarning" })
  elseif block.diff then
    local added, removed = tally(block.diff)
    local counts = { { " +" .. added, "NubAddedSign" }, { " -" .. removed, "NubRemovedSign" } }
    view:line(arrow(block), { name, "NubTool" }, { subject }, unpack(counts))
  else
    view:line(arrow(block), { name, "NubTool" }, { subject }, outcome)
  end
  local output = settled(block.text)
  if block.diff then
    output = vim.list_slice(output, 2) -- the first line says what the heading does
  end
  if M.is_open(block) then
    view:text(
      block.command and block.command ~= vim.trim(subject) and split(block.command) or {},
      nil,
      "  "
    )
    view:diff(block.diff or "", true)
    view:text(output, "NubMuted", "  ")
  elseif block.open == nil and (block.live or block.failed) then
    view:text(vim.list_slice(output, math.max(#output - LIVE_LINES + 1, 1)), "NubMuted", "  ")
  end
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
    { "tasks", "NubTool" },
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

function kinds.queue(view, block)
  for _, item in ipairs(block.items) do
    view:line(
      { item.delivery == "steer" and "↳ steering: " or "↳ queued: ", "NubMuted" },
      { item.text }
    )
  end
end

function kinds.prompt(view, block)
  local prompt = block.prompt --[[@as nub.Prompt]]
  view:text(split(prompt.title), "NubPrompt")
  -- A command can begin like a diff, but no line is left out either way.
  if prompt.detail:find("^%-%-%- ") then
    view:diff(prompt.detail)
  else
    view:text(split(prompt.detail), nil, "  ")
  end
  if #view.lines > 10 then
    view:line({ ("%d lines above"):format(#view.lines), "NubPrompt" })
  end
  for index, choice in ipairs(prompt.choices) do
    local rule = choice == "Always allow" and " " .. vim.fn.slice(prompt.rule, 0, LONGEST_RULE)
      or ""
    rule = rule ~= "" and #rule <= #prompt.rule and rule .. "…" or rule
    view:line(
      { index < 10 and "g" .. index .. " " or "   ", "NubKey" },
      { choice },
      { rule, "NubMuted" }
    )
    view.targets[#view.lines - 1] = { choice = index }
  end
  if prompt.kind == "question" then
    view:line({ "or type an answer below", "NubMuted" })
  end
  view:line({ "in Insert mode <C-g>1…, elsewhere :Nub answer", "NubMuted" })
  table.insert(
    view.marks,
    { 0, 0, end_row = #view.lines - 1, sign_text = "▎", sign_hl_group = "NubPrompt" }
  )
end

--- Nil for a block that does not fold.
---@param block nub.Block
---@return boolean?
function M.is_open(block)
  if block.open ~= nil then
    return block.open
  elseif block.kind == "todos" then
    return vim.iter(block.items):any(function(item)
      return item.status ~= "done"
    end)
  elseif block.kind == "tool" or block.kind == "reasoning" then
    return block.diff ~= nil and select(2, block.diff:gsub("\n", "")) <= SHORT_DIFF
  end
end

--- A run of steps stands together; all else is set apart.
---@param block nub.Block
---@param previous? nub.Block
---@return integer
function M.gap(block, previous)
  local steps = { tool = true, reasoning = true }
  return previous and not (steps[block.kind] and steps[previous.kind]) and 1 or 0
end

---@param block nub.Block
---@param previous? nub.Block
---@return nub.View
function M.of(block, previous)
  local view = View.new()
  kinds[block.kind](view, block)
  view.gap = M.gap(block, previous)
  if view.gap == 1 then
    table.insert(view.lines, 1, "")
  end
  return view
end

return M
