--- Holds the server's latest `nub/state`, and sums it up for a statusline.
local M = {}

---@class nub.Prompt
---@field id string
---@field kind "permission"|"question"|"choice"
---@field title string
---@field detail string
---@field detailFormat "text"|"diff"
---@field rule string
---@field editableRule string
---@field choices string[] The first is the safe one.

---@class nub.Work
---@field key string
---@field status "running"|"waiting"|"ready"|"failed"|"applied"
---@field line string
---@field actions string[]

---@class nub.State
---@field status "idle"|"running"|"waiting"|"stopped"
---@field summary string
---@field activity string What the turn has long been waiting for, or "".
---@field canRetry boolean
---@field session { id: string, title: string }
---@field model? string
---@field queues { steer: table[], followUp: table[] }
---@field prompt? nub.Prompt
---@field plan? string The file of a plan that awaits approval.
---@field todos { text: string, status: string }[]
---@field usageSummary string
---@field facts string[] The profile, effort, cost and context, as the server words them.
---@field changes nub.ChangedFile[]
---@field running nub.Work[] Other sessions, and subagents.
---@field tasks nub.Work[]

---@type nub.State?
M.current = nil

--- Returns what to add to a key's number to get its choice. A question's options count from 1, as
--- in the terminal, so its first choice, Skip, has the key 0.
---@param prompt? nub.Prompt
---@return integer
function M.key_offset(prompt)
  return prompt and prompt.kind == "question" and 1 or 0
end

--- Tells whether this session has a question open, which a steering message would answer.
--- No message answers the question of a task or of another session.
---@param state? nub.State
---@return boolean
function M.awaits_answer(state)
  return state ~= nil and state.status == "waiting" and state.prompt.kind == "question"
end

--- Returns what runs beside the session, and the tasks that are not yet applied.
---@param state nub.State
---@return nub.Work[]
function M.parallel_work(state)
  local all = vim.list_extend(vim.list_slice(state.running), state.tasks)
  return vim.tbl_filter(function(work)
    return work.status ~= "applied"
  end, all)
end

--- Returns the status line's text, which is empty until there is a state.
---@param width? integer Leaves out the last parts where they do not fit.
---@return string
function M.describe(width)
  local state = M.current
  if not state then
    return ""
  end
  local parts = { state.summary }
  if state.activity ~= "" then
    table.insert(parts, state.activity)
  end
  vim.list_extend(parts, state.facts)
  local beside = #M.parallel_work(state)
  if beside > 0 then
    table.insert(parts, 2, "tasks: " .. beside)
  end
  if state.usageSummary ~= "" then
    table.insert(parts, state.usageSummary)
  end
  while width and #parts > 1 and vim.fn.strwidth(table.concat(parts, " · ")) > width do
    table.remove(parts)
  end
  return table.concat(parts, " · ")
end

return M
