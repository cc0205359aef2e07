--- Starts the one server process, talks to it, and notices its end.
local config = require("nub.config")
local say = require("nub.say")

local M = {}

local FEATURES = {
  chat = true,
  save = true,
  diagnostics = true,
  symbols = true,
  transcript = true,
  sessions = true,
}
local TERMINATE_MILLISECONDS = 3000 -- after the server was asked to stop
local KILL_MILLISECONDS = 6000

---@class nub.Listener
---@field handlers table<string, lsp.Handler>
---@field widen_actions fun(params: lsp.CodeActionParams): lsp.CodeActionParams
---@field on_ready fun(client: vim.lsp.Client, release: fun()) Held requests wait for `release`.
---@field on_exit fun(problem?: string) Without a problem when it was asked to stop.

---@type vim.lsp.Client?
M.client = nil
--- The project; relative paths in the chat start here.
M.root = vim.fn.getcwd()

local started_in ---@type string? The working directory for which the root was chosen.
local held ---@type function[]? The requests that wait while the server starts.
local pid ---@type integer? Of the server.
local after_exit ---@type function? Set while the server is being stopped.

--- Finds the project. It changes only with `:cd`, or a restart could leave the conversation behind.
local function choose_root()
  local cwd = vim.fn.getcwd()
  if cwd ~= started_in then
    started_in = cwd
    M.root = vim.fs.root(cwd, { ".git" }) or vim.fs.root(0, { ".git" }) or cwd
  end
end

--- Returns the message for a server that is not installed.
---@param program string
---@return string
function M.missing(program)
  return ("cannot find %s; install nub, or set vim.g.nub.cmd"):format(program)
end

local function exited(listener, code, signal)
  local was_ready = M.client and M.client.initialized
  local continue = after_exit
  M.client, held, after_exit = nil, nil, nil
  if continue or (was_ready and code == 0 and signal == 0) or vim.v.exiting ~= vim.NIL then
    listener.on_exit()
    return continue and continue()
  end
  local cause = signal ~= 0 and "signal " .. signal or "status " .. code
  local problem = was_ready and "the server stopped (%s); :Nub restart resumes the conversation"
    or "the server did not start (%s); :checkhealth nub says why"
  listener.on_exit(problem:format(cause))
end

local function spawn(cmd, dispatchers, listener)
  local function on_exit(code, signal)
    dispatchers.on_exit(0, 0) -- or Neovim would add a message of its own, with no remedy
    vim.schedule(function()
      exited(listener, code, signal)
    end)
  end
  local others = vim.api.nvim_get_proc_children(vim.fn.getpid())
  local rpc = vim.lsp.rpc.start(cmd, vim.tbl_extend("force", dispatchers, { on_exit = on_exit }))
  -- The client does not tell its process's id, so it is that of the one new child.
  pid = vim.iter(vim.api.nvim_get_proc_children(vim.fn.getpid())):find(function(child)
    return not vim.list_contains(others, child)
  end)
  local function request(method, params, ...)
    if method == "textDocument/codeAction" then
      params = listener.widen_actions(params)
    end
    return rpc.request(method, params, ...)
  end
  return vim.tbl_extend("force", rpc, { request = request })
end

---@param listener nub.Listener
---@return boolean running
function M.start(listener)
  if M.client then
    return true
  end
  local options = config.read()
  if vim.fn.executable(options.cmd[1]) == 0 then
    say.warning(M.missing(options.cmd[1]))
    return false
  end
  choose_root()
  held = {}
  local id = vim.lsp.start({
    name = "nub",
    root_dir = M.root,
    settings = { nub = options.settings },
    capabilities = { experimental = { nub = FEATURES } },
    handlers = listener.handlers,
    cmd = function(dispatchers)
      return spawn(options.cmd, dispatchers, listener)
    end,
    on_init = vim.schedule_wrap(function(client)
      client.server_capabilities.hoverProvider = nil -- or Neovim would take `K` in every file
      listener.on_ready(client, function()
        local waiting = held or {}
        held = nil
        for _, send in ipairs(waiting) do
          send()
        end
      end)
    end),
  }, {
    attach = false,
    reuse_client = function()
      return false
    end,
  })
  M.client = id and vim.lsp.get_client_by_id(id)
  return M.client ~= nil
end

---@param continue fun() Called once the process is gone, and with it its lock on the session.
function M.stop(continue)
  local client = M.client
  if not client then
    return continue()
  end
  after_exit = continue
  client:stop()
  vim.defer_fn(function()
    if M.client == client then
      client.rpc.terminate()
    end
  end, TERMINATE_MILLISECONDS)
  vim.defer_fn(function()
    if M.client == client and pid then
      vim.uv.kill(pid, "sigkill") -- a frozen server hears no other signal
    end
  end, KILL_MILLISECONDS)
end

--- Drops JSON's null, which is truthy in Lua, and spells out NUL, which Vim's functions reject.
---@return any
function M.decoded(value)
  if value == vim.NIL then
    return nil
  elseif type(value) == "string" then
    return (value:gsub("%z", "^@"))
  elseif type(value) == "table" then
    for key, item in pairs(value) do
      value[key] = M.decoded(item)
    end
  end
  return value
end

--- Sends a request at once, ahead of those that are held during start-up.
---@param name string Without `nub/`.
---@param params table
---@param on_result? fun(result: table)
---@param on_error? fun(reason: string) Called after the user was told why.
function M.request_now(name, params, on_result, on_error)
  local function handle(err, result)
    if err then
      -- The refresh of a server that is being stopped is nothing that the user asked for.
      if not (after_exit and name == "state") then
        say.warning(err.message)
      end
      return on_error and on_error(err.message)
    end
    return on_result and on_result(M.decoded(result))
  end
  ---@diagnostic disable-next-line: param-type-mismatch
  if not (M.client and M.client:request("nub/" .. name, params, handle)) then
    handle({ message = "the server is not running; :Nub restart starts it" })
  end
end

--- Sends a request, once the server is ready.
---@param name string
---@param params table
---@param on_result? fun(result: table)
---@param on_error? fun(reason: string)
function M.request(name, params, on_result, on_error)
  M.when_ready(function()
    M.request_now(name, params, on_result, on_error)
  end)
end

---@param send fun() Called at once or, during start-up, in its turn among the held requests.
function M.when_ready(send)
  if held and M.client then
    table.insert(held, send)
  else
    send()
  end
end

return M
