--- Remembers the messages that were sent since Neovim started, for Up and Down in the input.
local M = {}

local sent = {} ---@type string[]
local position = 1 -- one past the end stands for the empty input

---@param text string
function M.add(text)
  if sent[#sent] ~= text then
    table.insert(sent, text)
  end
  position = #sent + 1
end

--- Tells whether the input holds nothing that would be lost.
---@param typed string
---@return boolean
function M.may_replace(typed)
  return typed == "" or typed == sent[position]
end

--- Moves by one message, and returns it.
---@param step integer
---@param typed string
---@return string
function M.step(step, typed)
  local start = typed == "" and #sent + 1 or position
  position = math.max(math.min(start + step, #sent + 1), 1)
  return sent[position] or ""
end

return M
