--- Finds the user's other language servers, and has them look at files that are closed.
local buffers = require("nub.buffers")
local waiting = require("nub.waiting")

local api = vim.api
local M = {}

local ATTACH_MILLISECONDS = 300
local MAX_HIDDEN_BUFFERS = 80

local hidden = {} ---@type integer[] The buffers that were loaded only for the servers.
local unchecked = {} ---@type table<integer, true>

api.nvim_create_autocmd("DiagnosticChanged", {
  group = api.nvim_create_augroup("nub.other_servers", {}),
  callback = function(event)
    unchecked[event.buf] = nil
  end,
})

--- Tells whether a buffer was loaded for its servers, and none has yet reported on it.
---@param buf integer
---@return boolean
function M.is_unchecked(buf)
  return unchecked[buf] == true
end

--- Returns the other language servers of a buffer, including those that are still starting.
---@param buf integer
---@return vim.lsp.Client[]
function M.of(buf)
  return vim.tbl_filter(function(client)
    return client.name ~= "nub"
  end, vim.lsp.get_clients({ bufnr = buf, _uninitialized = true }))
end

local function unload_oldest()
  local buf = table.remove(hidden, 1)
  if api.nvim_buf_is_loaded(buf) and not vim.bo[buf].buflisted and not vim.bo[buf].modified then
    if #vim.fn.win_findbuf(buf) == 0 then
      api.nvim_buf_delete(buf, {})
    end
  end
end

--- Loads a file out of the user's way: unlisted, and with no swap file until they visit it.
local function load_hidden(path)
  local was_listed = vim.fn.buflisted(path) == 1
  local buf = buffers.load(path)
  if buf then
    unchecked[buf] = true
  end
  if buf and not was_listed then
    vim.bo[buf].buflisted = false
    vim.bo[buf].swapfile = false
    api.nvim_create_autocmd("BufWinEnter", {
      buffer = buf,
      once = true,
      callback = function()
        vim.bo[buf].swapfile = vim.go.swapfile
      end,
    })
    table.insert(hidden, buf)
    if #hidden > MAX_HIDDEN_BUFFERS then
      unload_oldest()
    end
  end
  return buf
end

--- Returns the buffers of these files. For one that is closed, it waits for a server to attach.
---@param uris string[]
---@return integer[]
function M.open(uris)
  local bufs, loaded = {}, {}
  for _, uri in ipairs(uris) do
    local path = vim.uri_to_fname(uri)
    local buf = buffers.find(path)
    if not buf then
      buf = load_hidden(path)
      table.insert(loaded, buf)
    end
    table.insert(bufs, buf)
  end
  waiting.until_true(function()
    return vim.iter(loaded):all(function(buf)
      return #M.of(buf) > 0
    end)
  end, waiting.deadline(ATTACH_MILLISECONDS))
  return bufs
end

--- Tells whether all the servers of a buffer have started.
---@param buf integer
---@return boolean
function M.have_started(buf)
  return vim.iter(M.of(buf)):all(function(client)
    return client.initialized
  end)
end

return M
