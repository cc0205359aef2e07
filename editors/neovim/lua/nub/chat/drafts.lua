--- Keeps what the user has not yet sent in a file, so that it survives the end of Neovim.
--- Each file is named after its process, so that a second Neovim leaves the first one's alone.
local server = require("nub.server")

local M = {}

---@class nub.Draft
---@field text string
---@field attached nub.Attachment[]

local PAUSE_MILLISECONDS = 100

local folder = vim.fs.joinpath(vim.fn.stdpath("state") --[[@as string]], "nub", "drafts")
local own_file = vim.fs.joinpath(folder, ("%d-%d.json"):format(vim.fn.getpid(), os.time()))
local sources = {} ---@type table<"sent"|"input", fun(): nub.Draft[]>
local is_due = false

local function is_blank(draft)
  return draft.text == "" and #draft.attached == 0
end

local function write()
  local drafts = vim.list_extend(vim.list_slice(sources.sent()), sources.input())
  if vim.iter(drafts):all(is_blank) then
    os.remove(own_file)
    return
  end
  vim.fn.mkdir(folder, "p", "0700")
  local content = vim.json.encode({ root = server.root, drafts = drafts })
  vim.fn.writefile({ content }, own_file .. ".new", "S") -- S: with no fsync, which typing would feel
  os.rename(own_file .. ".new", own_file)
end

local function flush()
  if is_due then
    is_due = false
    pcall(write) -- a full disk must not keep the user from writing a message
  end
end

--- Names a function that returns some of the drafts.
---@param name "sent"|"input"
---@param source fun(): nub.Draft[]
function M.include(name, source)
  sources[name] = source
end

--- Has the drafts written soon, and once for a run of keystrokes.
function M.save()
  if not is_due then
    is_due = true
    vim.defer_fn(flush, PAUSE_MILLISECONDS)
  end
end

local function is_orphan(path)
  local pid = tonumber(vim.fs.basename(path):match("^(%d+)-%d+%.json$"))
  if not pid or path == own_file then
    return false
  end
  return pid == vim.fn.getpid() or not vim.uv.kill(pid, 0) -- signal 0 only asks
end

local function read(path)
  return vim.json.decode(vim.fn.readblob(path))
end

--- Returns the drafts that ended Neovims left in this project, and removes their files.
---@return nub.Draft[]
function M.adopt_orphans()
  local drafts = {}
  for name in vim.fs.dir(folder) do
    local path = vim.fs.joinpath(folder, name)
    if is_orphan(path) then
      local ok, saved = pcall(read, path)
      if ok and saved.root == server.root then
        vim.list_extend(drafts, saved.drafts)
        os.remove(path)
      end
    end
  end
  return drafts
end

vim.api.nvim_create_autocmd("VimLeavePre", {
  group = vim.api.nvim_create_augroup("nub.drafts", {}),
  callback = flush,
})

return M
