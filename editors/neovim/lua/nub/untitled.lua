--- Shows the server buffers that have no name, which Neovim's own client cannot tell apart.
local server = require("nub.server")

local api = vim.api
local M = {}

local PREFIX = "untitled:buffer-"
local shared_with = {} ---@type table<integer, vim.lsp.Client>

local function is_untitled(buf)
  return api.nvim_buf_is_loaded(buf)
    and api.nvim_buf_get_name(buf) == ""
    and vim.bo[buf].buftype == ""
end

local function text_of(buf)
  return table.concat(api.nvim_buf_get_lines(buf, 0, -1, true), "\n") .. "\n"
end

local function follow(buf, client, uri)
  local version = api.nvim_buf_get_changedtick(buf)
  local function close()
    if shared_with[buf] == client then
      shared_with[buf] = nil
      client:notify("textDocument/didClose", { textDocument = { uri = uri } })
    end
  end
  local function report()
    if shared_with[buf] ~= client or not is_untitled(buf) then
      return close()
    elseif version ~= api.nvim_buf_get_changedtick(buf) then
      version = api.nvim_buf_get_changedtick(buf)
      client:notify("textDocument/didChange", {
        textDocument = { uri = uri, version = version },
        contentChanges = { { text = text_of(buf) } },
      })
    end
  end
  api.nvim_buf_attach(buf, false, {
    on_lines = function()
      vim.schedule(report)
      return shared_with[buf] ~= client
    end,
    on_detach = close,
  })
  -- Not local to the buffer, as `:write NAME` wipes out the autocommands of an unnamed one.
  api.nvim_create_autocmd({ "BufFilePost", "BufWritePost" }, {
    callback = function()
      report()
      return shared_with[buf] ~= client
    end,
  })
end

--- Shows the server an unnamed buffer from now on. Returns its URI, or nil for any other buffer.
---@param buf integer
---@return string?
function M.share(buf)
  local client, uri = server.client, PREFIX .. buf
  if not (client and is_untitled(buf)) then
    return nil
  elseif shared_with[buf] ~= client then
    shared_with[buf] = client
    local function open()
      local version = api.nvim_buf_get_changedtick(buf)
      client:notify("textDocument/didOpen", {
        textDocument = { uri = uri, languageId = "", version = version, text = text_of(buf) },
      })
      follow(buf, client, uri)
    end
    server.when_ready(open)
  end
  return uri
end

--- Shows a new server the buffers that the one before it knew.
function M.share_again()
  for buf in pairs(shared_with) do
    M.share(buf)
  end
end

--- Shows the server every unnamed buffer that holds a `nub:` comment.
function M.share_commented()
  for _, buf in ipairs(vim.tbl_filter(is_untitled, api.nvim_list_bufs())) do
    if text_of(buf):find("nub:", 1, true) then
      M.share(buf)
    end
  end
end

---@param uri string
---@return integer?
function M.find(uri)
  local buf = vim.startswith(uri, PREFIX) and tonumber(uri:sub(#PREFIX + 1)) or nil
  return buf and shared_with[buf] and is_untitled(buf) and buf or nil
end

return M
