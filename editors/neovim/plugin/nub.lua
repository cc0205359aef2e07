if vim.g.loaded_nub then
  return
end
vim.g.loaded_nub = true

if vim.fn.has("nvim-0.11") == 0 then
  vim.notify("nub: needs Neovim 0.11 or later", vim.log.levels.ERROR)
  return
end

vim.api.nvim_create_user_command("Nub", function(command)
  require("nub.commands").run(command)
end, {
  desc = "The coding agent; see :help nub",
  nargs = "*",
  range = true,
  complete = function(lead, line, column)
    return require("nub.commands").complete(lead, line:sub(1, column))
  end,
})

local plugs = {
  n = "toggle open attach stop cancel retry answer allow deny reason rule plan approve next prev keep revert changes sessions tree model finish actions",
  x = "attach keep revert actions",
}
for mode, names in pairs(plugs) do
  for name in names:gmatch("%S+") do
    local keys = (mode == "x" and ":" or "<Cmd>") .. "Nub " .. name .. "<CR>"
    vim.keymap.set(
      mode,
      "<Plug>(nub-" .. name .. ")",
      keys,
      { silent = true, desc = "nub: " .. name }
    )
  end
end

vim.api.nvim_create_autocmd("SessionLoadPost", {
  group = vim.api.nvim_create_augroup("nub", {}),
  pattern = "nub://*",
  callback = vim.schedule_wrap(function(event)
    require("nub.chat.windows").close_restored(event.buf)
  end),
})

-- Scheduled, so that a call to `setup()` anywhere in the user's configuration comes first.
vim.schedule(function()
  if type(vim.g.nub) == "table" and vim.g.nub.autostart then
    require("nub.app").start()
  end
end)
