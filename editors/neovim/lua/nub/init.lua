--- The public interface. See `:help nub`.
local M = {}

--- Sets `vim.g.nub`. Neither this call nor that variable is required.
---@param options? nub.Options
function M.setup(options)
  vim.g.nub = options
end

--- Returns the status, tokens and context use as plain text, which is empty until nub has started.
---@return string
function M.statusline()
  local summary = require("nub.state").describe()
  return summary == "" and "" or "nub: " .. summary
end

return M
