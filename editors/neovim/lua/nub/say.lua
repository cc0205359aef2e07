--- Messages outside the chat.
local function at(level)
  ---@param text string
  return function(text)
    vim.notify("nub: " .. text, level)
  end
end

return {
  info = at(vim.log.levels.INFO),
  warning = at(vim.log.levels.WARN),
}
