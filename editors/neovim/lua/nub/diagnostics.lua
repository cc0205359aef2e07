--- Tells nub what other servers and linters report.
local buffers = require("nub.buffers")
local edits = require("nub.edits")

local M = {}

local PULL = "textDocument/diagnostic"
local PULL_MILLISECONDS = 1000

--- Returns the other language servers of a buffer.
local function others(buf)
  -- One that is still starting counts: the edit may have opened the first file in its language.
  return vim.tbl_filter(function(client)
    return client.name ~= "nub"
  end, vim.lsp.get_clients({ bufnr = buf, _uninitialized = true }))
end

--- Asks servers about the buffers that nub edited, as Neovim asks only about those in a window.
--- Returns the lists that came in time, by buffer and then by client.
local function pull(bufs)
  local thread = coroutine.running()
  local pulled = {}
  local waiting = 0 -- requests; -1 once the wait is over
  local wake = vim.schedule_wrap(function()
    if waiting >= 0 then
      waiting = -1
      coroutine.resume(thread)
    end
  end)
  for _, buf in ipairs(bufs) do
    pulled[buf] = {}
    local version = vim.lsp.util.buf_versions[buf]
    local params = { textDocument = { uri = vim.uri_from_bufnr(buf) } }
    for _, client in ipairs(edits.was_edited(buf) and others(buf) or {}) do
      if client.initialized and client:supports_method(PULL, buf) then
        waiting = waiting + 1
        client:request(PULL, params, function(_, report)
          local is_current = version == vim.lsp.util.buf_versions[buf]
          pulled[buf][client.id] = is_current and report and report.items
          waiting = waiting - 1
          if waiting == 0 then
            wake()
          end
        end, buf)
      end
    end
  end
  if waiting > 0 then
    vim.defer_fn(wake, PULL_MILLISECONDS)
    coroutine.yield()
  end
  return pulled
end

--- Returns the diagnostics that Neovim shows, without nub's own and those of `superseded` namespaces.
local function shown(buf, superseded)
  local found = {}
  for _, item in ipairs(vim.diagnostic.get(buf)) do
    local origin = vim.diagnostic.get_namespace(item.namespace).name
    local is_old = vim.iter(superseded):any(function(part)
      return origin:find(part, 1, true) ~= nil
    end)
    if item.source ~= "nub" and not is_old then
      local start = { line = item.lnum, character = item.col }
      local range = { start = start, ["end"] = { line = item.end_lnum, character = item.end_col } }
      table.insert(
        found,
        { range = range, message = item.message, severity = item.severity, source = item.source }
      )
    end
  end
  return found
end

local function report(buf, pulled)
  local clients = others(buf)
  local fresh = {}
  local superseded = {}
  for _, client in ipairs(clients) do
    if pulled[client.id] then
      vim.list_extend(fresh, pulled[client.id])
      table.insert(superseded, (".lsp.%s.%d."):format(client.name, client.id))
    end
  end
  local rest = shown(buf, superseded)
  if #clients > 0 or #rest > 0 then
    -- Nothing says which text a pushed diagnostic is about.
    local is_current = #superseded == #clients and #rest == 0
    return {
      uri = vim.uri_from_bufnr(buf),
      version = is_current and vim.lsp.util.buf_versions[buf] or nil,
      diagnostics = vim.list_extend(fresh, rest),
    }
  end
end

--- Answers `nub/diagnostics`.
---@type lsp.Handler
function M.collect(_, params)
  local bufs = vim.tbl_filter(buffers.is_file, vim.api.nvim_list_bufs())
  if params and type(params.uris) == "table" then
    bufs = vim.iter(params.uris):map(vim.uri_to_fname):map(buffers.find):totable()
  end
  local files = {}
  for buf, pulled in pairs(pull(bufs)) do
    files[#files + 1] = buffers.is_file(buf) and report(buf, pulled) or nil
  end
  return { files = files }
end

--- Adds every server's diagnostics to a request for code actions, for "Fix this". Neovim gives
--- each server only its own.
---@param params lsp.CodeActionParams
---@return lsp.CodeActionParams
function M.widen(params)
  local here = vim.tbl_filter(function(item)
    return item.range.start.line <= params.range["end"].line
      and params.range.start.line <= item.range["end"].line
  end, shown(vim.uri_to_bufnr(params.textDocument.uri), {}))
  return vim.tbl_extend(
    "force",
    params,
    { context = vim.tbl_extend("force", params.context or {}, { diagnostics = here }) }
  )
end

--- Shows nub's diagnostics without its hints, which mark hunks for editors that have no better way.
---@type lsp.Handler
function M.publish(err, params, context)
  params.diagnostics = vim.tbl_filter(function(item)
    return item.severity ~= vim.diagnostic.severity.HINT
  end, params.diagnostics)
  return vim.lsp.handlers[context.method](err, params, context)
end

return M
