--- Opens the plan that `/plan` has saved, so that the user can change it before `:Nub approve`.
local say = require("nub.say")
local state = require("nub.state")
local windows = require("nub.chat.windows")

local M = {}

function M.edit()
  local path = state.current and state.current.plan
  if not path then
    return say.info("no plan awaits approval; make one with :Nub plan {text}")
  end
  windows.visit(path)
end

--- Shows a new plan beside the chat, which is all that the server asks this plugin to show.
--- Someone who is at work in a file is not disturbed.
---@type lsp.Handler
function M.show_document(_, params)
  if vim.w.nub then
    local chat_window = vim.api.nvim_get_current_win()
    windows.visit(vim.uri_to_fname(params.uri))
    vim.api.nvim_set_current_win(chat_window)
  end
  return { success = true }
end

return M
