--- Answers `nub/symbols`: passes a request on to the server that the user runs for a file.
local diagnostics = require("nub.diagnostics")
local other_servers = require("nub.other_servers")
local server = require("nub.server")
local waiting = require("nub.waiting")

local M = {}

local ANSWER_MILLISECONDS = 15000
local WARM_UP_MILLISECONDS = 3000

local warmed_up = {} ---@type table<integer, true> By the client's id.

local function is_indexing(client)
  return next(client.progress.pending) ~= nil
end

local function ask(client, buf, request)
  local params = request.params
  if params.position then
    params.position.character = request.columns[client.offset_encoding]
  end
  if params.textDocument then -- the buffer may have the file under the name of a link
    params.textDocument.uri = vim.uri_from_bufnr(buf)
  end
  local answer
  client:request(request.method, params, function(err, result)
    answer = { result = result, error = err and tostring(err.message) }
  end, buf)
  waiting.until_true(function()
    return answer or client:is_stopped()
  end, waiting.deadline(ANSWER_MILLISECONDS))
  return answer or { error = "it gave no answer" }
end

---@type lsp.Handler
function M.relay(_, request)
  request = server.decoded(request)
  local deadline = waiting.deadline(request.milliseconds)
  local buf = other_servers.open({ request.uri })[1]
  if not buf then
    return vim.empty_dict()
  end
  local have_started = waiting.until_true(function()
    return other_servers.have_started(buf)
  end, deadline)
  local client = vim.iter(other_servers.of(buf)):find(function(each)
    return each.initialized and each:supports_method(request.method, buf)
  end)
  if not client then
    return have_started and vim.empty_dict() or { server = "the language server", indexing = true }
  end

  -- Until it has checked a file, a new server may leave out those that are closed.
  if request.milliseconds > 0 and not warmed_up[client.id] then
    warmed_up[client.id] = true
    diagnostics.check({ request.uri }, WARM_UP_MILLISECONDS)
  end
  local is_ready = waiting.until_true(function()
    return not is_indexing(client)
  end, deadline)
  local facts = { server = client.name, encoding = client.offset_encoding, indexing = not is_ready }
  return vim.tbl_extend("error", facts, ask(client, buf, request))
end

return M
