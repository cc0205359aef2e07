--- Tells nub what other servers and linters report.
local buffers = require("nub.buffers")
local edits = require("nub.edits")
local other_servers = require("nub.other_servers")
local server = require("nub.server")
local waiting = require("nub.waiting")

local M = {}

local PULL = "textDocument/diagnostic"
local PULL_MILLISECONDS = 700
local RETRY_MILLISECONDS = 50
local INTERRUPTIONS = {
  [vim.lsp.protocol.ErrorCodes.ContentModified] = true,
  [vim.lsp.protocol.ErrorCodes.ServerCancelled] = true,
}

local function offers_pull(client, buf)
  return client.initialized and client:supports_method(PULL, buf)
end

--- Asks for a buffer's diagnostics, and again if the server was interrupted by a change. This goes
--- past the client, which would cancel the request whenever it makes one of its own.
local function request_report(client, buf, deadline, on_items)
  client:notify("$/setTrace", { value = client.config.trace or "off" }) -- sends pending changes
  local params = { textDocument = { uri = vim.uri_from_bufnr(buf) } }
  client.rpc.request(PULL, params, function(err, report)
    if err and INTERRUPTIONS[err.code] and vim.uv.hrtime() < deadline then
      vim.defer_fn(function()
        if vim.api.nvim_buf_is_loaded(buf) then
          request_report(client, buf, deadline, on_items)
        end
      end, RETRY_MILLISECONDS)
    else
      on_items(type(report) == "table" and report.items)
    end
  end)
end

--- Asks servers about these buffers, as Neovim asks only about those in a window. Returns their
--- lists by buffer and then by client, with false for one that did not come in time.
local function pull(bufs, deadline)
  local pulled = {}
  local unanswered = 0
  for _, buf in ipairs(bufs) do
    pulled[buf] = {}
    local version = vim.lsp.util.buf_versions[buf]
    for _, client in ipairs(other_servers.of(buf)) do
      if offers_pull(client, buf) then
        unanswered = unanswered + 1
        pulled[buf][client.id] = false
        request_report(client, buf, deadline, function(items)
          pulled[buf][client.id] = version == vim.lsp.util.buf_versions[buf] and items or false
          unanswered = unanswered - 1
        end)
      end
    end
  end
  waiting.until_true(function()
    return unanswered == 0
  end, deadline)
  return pulled
end

--- Tells whether a buffer has no server left from which a first report must be awaited.
local function is_known(buf)
  return not other_servers.is_unchecked(buf)
    or vim.iter(other_servers.of(buf)):all(function(client)
      return offers_pull(client, buf)
    end)
end

--- Has the servers check these files, even closed ones, and the buffers that nub has edited.
--- Returns the lists that they were asked for, as `pull` does.
---@param uris string[]
---@param milliseconds number
---@return table<integer, table<integer, table|false>>
function M.check(uris, milliseconds)
  local deadline = waiting.deadline(milliseconds)
  local bufs = other_servers.open(uris)
  waiting.until_true(function()
    return vim.iter(bufs):all(other_servers.have_started)
  end, deadline)
  local edited = vim.tbl_filter(function(buf)
    return edits.was_edited(buf) and buffers.is_file(buf) and not vim.list_contains(bufs, buf)
  end, vim.api.nvim_list_bufs())
  local pulled = pull(vim.list_extend(edited, bufs), deadline)
  waiting.until_true(function()
    return vim.iter(bufs):all(is_known)
  end, deadline)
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

--- Returns what is known of a buffer's problems, or nil if nothing is.
local function report(buf, pulled)
  if not is_known(buf) or vim.list_contains(vim.tbl_values(pulled), false) then
    return nil
  end
  local clients = other_servers.of(buf)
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
  params = server.decoded(params) or {}
  local pulled = M.check(params.check or {}, params.milliseconds or PULL_MILLISECONDS)
  local bufs = vim.tbl_filter(buffers.is_file, vim.api.nvim_list_bufs())
  if params.uris then
    bufs = vim.iter(params.uris):map(vim.uri_to_fname):map(buffers.find):totable()
  end
  local files = {}
  for _, buf in ipairs(bufs) do
    files[#files + 1] = report(buf, pulled[buf] or {})
  end
  return { files = files }
end

--- Adds every server's diagnostics to a request for code actions, for "Fix this". Neovim gives
--- each server only its own.
---@param params lsp.CodeActionParams
---@return lsp.CodeActionParams
function M.widen(params)
  local buf = buffers.find(vim.uri_to_fname(params.textDocument.uri))
  local here = vim.tbl_filter(function(item)
    return item.range.start.line <= params.range["end"].line
      and params.range.start.line <= item.range["end"].line
  end, buf and shown(buf, {}) or {})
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
