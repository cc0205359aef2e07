--- Suspends the handler of a request from the server, while the editor goes on.
local M = {}

local POLL_MILLISECONDS = 15

--- Returns the time that is so far ahead.
---@param milliseconds number
---@return number
function M.deadline(milliseconds)
  return vim.uv.hrtime() + milliseconds * 1e6
end

--- Waits until a condition holds or the deadline has passed.
---@param condition fun(): any
---@param deadline number
---@return boolean holds
function M.until_true(condition, deadline)
  local thread = coroutine.running()
  while not condition() do
    if vim.uv.hrtime() > deadline then
      return false
    end
    vim.defer_fn(function()
      coroutine.resume(thread)
    end, POLL_MILLISECONDS)
    coroutine.yield()
  end
  return true
end

return M
