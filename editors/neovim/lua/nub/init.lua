--- The public interface. See `:help nub`.
local M = {}

--- The same as setting `vim.g.nub`; neither is required.
---@param options? nub.Options
function M.setup(options)
  vim.g.nub = options
end

--- Status, queue, tokens and context use, as plain text. Empty until nub has started.
---@return string
function M.statusline()
  local summary = require("nub.state").describe()
  return summary == "" and "" or "nub: " .. summary
end

return M
