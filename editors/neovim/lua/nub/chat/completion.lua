--- Shows the menu of `/commands` and `@files` in the input box.
local server = require("nub.server")

local M = {}

local accepted ---@type string? The text after a choice, for which the menu must not open again.

local function before_cursor()
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  return table.concat(vim.api.nvim_buf_get_text(0, 0, 0, row - 1, column, {}), "\n")
end

---@return boolean
function M.has_selection()
  return vim.fn.pumvisible() == 1 and vim.fn.complete_info({ "selected" }).selected >= 0
end

function M.offer()
  local typed = before_cursor()
  local buf = vim.api.nvim_get_current_buf()
  if M.has_selection() then
    accepted = typed
  end
  if
    typed == accepted
    or not server.client
    or not (typed:find("^/%S*$") or typed:find("@%S*$"))
  then
    return
  end
  server.request("complete", { text = typed }, function(result)
    local still_there = vim.api.nvim_get_current_buf() == buf and vim.fn.mode() == "i"
    if still_there and before_cursor() == typed and not M.has_selection() then
      local first = result.items[1]
      local items = vim.tbl_map(function(item)
        return { word = item.text, menu = item.detail, equal = 1 } -- the server has filtered them
      end, result.items)
      if first or vim.fn.pumvisible() == 1 then
        accepted = typed -- showing the menu counts as a change
        vim.fn.complete(vim.fn.col(".") - (first and #first.replaces or 0), items)
      end
    end
  end)
end

function M.forget()
  accepted = nil
end

return M
