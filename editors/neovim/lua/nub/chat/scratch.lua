--- Creates a buffer that is no file. It replaces any of that name that `:bdelete` or a session left.
---@param name string
---@return integer
return function(name)
  if vim.fn.bufexists(name) == 1 then
    vim.api.nvim_buf_delete(vim.fn.bufadd(name), { force = true })
  end
  local buf = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_name(buf, name)
  vim.bo[buf].buftype = "nowrite" -- for "nofile", a session file would claim the name again
  return buf
end
