--- Draws the blocks that stay below the conversation: other work, the queue, offers and the prompt.
local View = require("nub.chat.view")
local state = require("nub.state")

---@type table<string, fun(view: nub.View, block: nub.Block)>
local M = {}

local LONGEST_RULE = 160 -- characters; more would push the command out of sight
local WORK_GROUPS = { waiting = "NubPrompt", ready = "NubOk", failed = "NubError" }

function M.parallel(view, block)
  for _, work in ipairs(block.items) do
    view:line({ "∥ ", "NubMuted" }, { work.line, WORK_GROUPS[work.status] or "NubMuted" })
  end
end

function M.queue(view, block)
  for _, item in ipairs(block.items) do
    view:line(
      { item.delivery == "steer" and "↳ steering: " or "↳ queued: ", "NubMuted" },
      { item.text }
    )
  end
end

local function shortened(rule)
  local start = vim.fn.slice(rule, 0, LONGEST_RULE)
  return start == rule and rule or start .. "…"
end

--- Adds a row whose key, or Enter on it, runs a subcommand.
local function offer(view, key, label, subcommand)
  view:line({ key .. " ", "NubKey" }, { label })
  view:target({ subcommand = subcommand })
end

function M.retry(view)
  view:line({ "Retry", "NubKey" }, { " with <CR> here, or :Nub retry", "NubMuted" })
  view:target({ subcommand = "retry" })
end

function M.plan(view)
  offer(view, "gy", "Approve the plan", "approve")
  offer(view, "go", "Open it for editing", "plan")
end

function M.prompt(view, block)
  local prompt = block.prompt --[[@as nub.Prompt]]
  view:text(View.split(prompt.title), "NubPrompt")
  if prompt.detailFormat == "diff" then
    view:diff(prompt.detail)
  else
    view:text(View.split(prompt.detail), nil, "  ")
  end
  if #view.lines > 10 then
    view:line({ ("%d lines above"):format(#view.lines), "NubPrompt" })
  end
  for index, choice in ipairs(prompt.choices) do
    local number = index - state.key_offset(prompt)
    local key = number < 10 and "g" .. number .. " " or "   "
    local rule = choice == "Always allow" and " " .. shortened(prompt.rule) or ""
    view:line({ key, "NubKey" }, { choice }, { rule, "NubMuted" })
    view:target({ choice = index })
  end
  if block.takes_message then
    view:line({ "or type an answer below", "NubMuted" })
  elseif prompt.kind == "question" then
    view:line({ "or :Nub answer in your own words", "NubMuted" })
  elseif prompt.kind == "permission" then
    offer(view, "gs", "Refuse, and say why", "reason")
  end
  if prompt.editableRule ~= "" then
    offer(view, "gl", "Change the rule", "rule")
  end
  view:line({ "in Insert mode <C-g>1…, elsewhere :Nub answer", "NubMuted" })
  table.insert(
    view.marks,
    { 0, 0, end_row = #view.lines - 1, sign_text = "▎", sign_hl_group = "NubPrompt" }
  )
end

return M
