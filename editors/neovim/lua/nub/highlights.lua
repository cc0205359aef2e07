--- The plugin's highlight groups, taken from the colour scheme.
local M = {}

local links = {
  NubUser = "Function",
  NubUserText = "CursorLine",
  NubTool = "Special",
  NubMuted = "Comment",
  NubOk = "DiagnosticOk",
  NubWarning = "DiagnosticWarn",
  NubError = "DiagnosticError",
  NubPrompt = "DiagnosticWarn",
  NubKey = "Special",
  NubAddedSign = "Added",
  NubRemovedSign = "Removed",
}

--- Returns a tint of the background. Many colour schemes' DiffAdd would hide the syntax colours.
local function tint(sign, fallback)
  local colour = vim.api.nvim_get_hl(0, { name = sign, link = false }).fg
  local background = vim.api.nvim_get_hl(0, { name = "Normal", link = false }).bg
  if not (colour and background and vim.o.termguicolors) then
    return { link = fallback, default = true }
  end
  local mixed = 0
  for _, unit in ipairs({ 0x10000, 0x100, 1 }) do
    local from, to = math.floor(background / unit) % 256, math.floor(colour / unit) % 256
    mixed = mixed + math.floor(from + (to - from) * 0.18) * unit
  end
  return { bg = mixed, default = true }
end

local function define()
  for name, link in pairs(links) do
    vim.api.nvim_set_hl(0, name, { link = link, default = true })
  end
  vim.api.nvim_set_hl(0, "NubAdded", tint("Added", "DiffAdd"))
  vim.api.nvim_set_hl(0, "NubRemoved", tint("Removed", "DiffDelete"))
end

function M.define()
  define()
  local group = vim.api.nvim_create_augroup("nub.highlights", {})
  vim.api.nvim_create_autocmd("ColorScheme", { group = group, callback = define })
end

return M
