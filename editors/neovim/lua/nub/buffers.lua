--- Shows the buffers of files to the server, and loads, saves and reloads them for it.
local server = require("nub.server")
local untitled = require("nub.untitled")

local api = vim.api
local M = {}

--- The stamp of each buffer's file when the two were last in step, and whether the buffer was
--- unmodified then. Neovim knows this too, but tells only by stopping the user with a question.
---@type table<integer, { stamp: string?, was_clean: boolean }>
local synced = {}

--- Returns a text that changes when the buffer's file does, or nil if there is no file.
local function stamp(buf)
  local stat = vim.uv.fs_stat(api.nvim_buf_get_name(buf))
  return stat and ("%d %d %d"):format(stat.size, stat.mtime.sec, stat.mtime.nsec)
end

local function note_synced(buf)
  synced[buf] = { stamp = stamp(buf), was_clean = not vim.bo[buf].modified }
end

local function changed_on_disk(buf)
  return not synced[buf] or synced[buf].stamp ~= stamp(buf)
end

local function disk_bytes(buf)
  local file = io.open(api.nvim_buf_get_name(buf), "rb")
  if file then
    local bytes = file:read("*a")
    file:close()
    return bytes
  end
end

--- Tells whether saving the buffer would write the very bytes that its file has.
local function mirrors_disk(buf)
  local options = vim.bo[buf]
  local ending = ({ unix = "\n", dos = "\r\n", mac = "\r" })[options.fileformat]
  local text = table.concat(api.nvim_buf_get_lines(buf, 0, -1, true), ending)
  local is_utf8 = not options.bomb
    and (options.fileencoding == "" or options.fileencoding == "utf-8")
  return is_utf8 and disk_bytes(buf) == text .. (options.endofline and ending or "")
end

---@param buf integer
---@return boolean
function M.is_file(buf)
  local name = api.nvim_buf_is_loaded(buf) and api.nvim_buf_get_name(buf) or ""
  return name ~= "" and vim.bo[buf].buftype == "" and not name:find("^%a[%w+.-]*://")
end

--- Returns the loaded buffer of a file, under whichever name it was opened.
---@param path string
---@return integer?
function M.find(path)
  if vim.startswith(path, "untitled:") then
    return untitled.find(path)
  end
  local real = vim.uv.fs_realpath(path)
  return vim.iter(api.nvim_list_bufs()):filter(M.is_file):find(function(buf)
    local name = api.nvim_buf_get_name(buf)
    return name == path or (real ~= nil and vim.uv.fs_realpath(name) == real)
  end)
end

--- Returns the loaded buffers by their files' real paths, to look up many files at once.
---@return table<string, integer>
function M.by_path()
  local found = {}
  for _, buf in ipairs(vim.tbl_filter(M.is_file, api.nvim_list_bufs())) do
    local name = api.nvim_buf_get_name(buf)
    found[vim.uv.fs_realpath(name) or name] = buf
  end
  return found
end

--- Returns the URI by which the server knows a buffer, if it can know it.
---@param buf integer
---@return string?
function M.uri(buf)
  return M.is_file(buf) and vim.uri_from_bufnr(buf) or untitled.share(buf)
end

local function reload(buf)
  if vim.bo[buf].modified or not stamp(buf) then
    return false
  end
  local is_new = synced[buf] and not synced[buf].stamp
  local autoread = vim.bo[buf].autoread
  vim.bo[buf].autoread = true
  local ok = pcall(api.nvim_buf_call, buf, function()
    vim.cmd(is_new and "silent edit" or "silent checktime " .. buf)
  end)
  vim.bo[buf].autoread = autoread
  return ok
end

--- Tells whether a plugin unpacked the file, as from gzip. Only its autocommands can write it back.
local function is_unpacked(buf)
  local is_wide = vim.bo[buf].fileencoding:find("^u[tc][fs]%-[^8]")
  return not is_wide and (disk_bytes(buf) or ""):find("\0", 1, true) ~= nil
end

local function save(buf)
  if not vim.bo[buf].modified then
    return true
  elseif vim.bo[buf].readonly or is_unpacked(buf) or (stamp(buf) and changed_on_disk(buf)) then
    return false
  end
  local fixendofline = vim.bo[buf].fixendofline
  vim.bo[buf].fixendofline = false
  local write = synced[buf] and synced[buf].was_clean and "write!" or "write"
  local ok = pcall(api.nvim_buf_call, buf, function()
    vim.cmd("silent noautocmd " .. write .. " ++p") -- autocommands would run the formatters
  end)
  vim.bo[buf].fixendofline = fixendofline
  if ok then
    note_synced(buf)
    for _, client in ipairs(vim.lsp.get_clients({ bufnr = buf, method = "textDocument/didSave" })) do
      client:notify("textDocument/didSave", { textDocument = { uri = vim.uri_from_bufnr(buf) } })
    end
  end
  return ok
end

--- Returns a handler that applies an action to buffers, and answers with those where it failed.
local function for_each_uri(action)
  return function(_, params)
    local function fails(uri)
      local buf = M.find(vim.uri_to_fname(uri))
      return not (buf and action(buf))
    end
    return { failed = vim.tbl_filter(fails, params.uris) }
  end
end

M.save = for_each_uri(save)
M.reload = for_each_uri(reload)

--- Reloads the unmodified buffers whose files have changed, as after a command.
function M.reload_stale()
  for _, buf in ipairs(api.nvim_list_bufs()) do
    if M.is_file(buf) and changed_on_disk(buf) then
      reload(buf)
    end
  end
end

--- Loads a closed file, unless a modeline, EditorConfig or a plugin would change its bytes.
---@param path string
---@return integer?
function M.load(path)
  local existed = vim.fn.bufexists(path) == 1
  local shortmess = vim.o.shortmess
  local buf = vim.fn.bufadd(path)
  vim.opt.shortmess:append("A") -- no dialog about a swap file
  local ok = pcall(vim.cmd --[[@as function]], "silent call bufload(" .. buf .. ")")
  vim.o.shortmess = shortmess
  if ok and mirrors_disk(buf) and vim.bo[buf].modifiable and not vim.bo[buf].readonly then
    vim.bo[buf].buflisted = true
    return buf
  end
  api.nvim_buf_delete(buf, { force = true, unload = existed })
end

--- Gives a buffer the new name of its file, and keeps its unsaved text.
---@param buf integer
---@param path string
function M.follow_rename(buf, path)
  local unsaved = vim.bo[buf].modified and api.nvim_buf_get_lines(buf, 0, -1, true)
  local old_name = api.nvim_buf_get_name(buf)
  api.nvim_buf_call(buf, function()
    local view = vim.fn.winsaveview()
    api.nvim_buf_set_name(buf, vim.fn.fnamemodify(path, ":."))
    vim.cmd("silent edit!") -- or `:write` would take the file for another's, and refuse
    if unsaved then
      api.nvim_buf_set_lines(buf, 0, -1, true, unsaved)
    end
    vim.fn.winrestview(view)
  end)
  for _, other in ipairs(api.nvim_list_bufs()) do -- a rename leaves an empty buffer behind
    if not api.nvim_buf_is_loaded(other) and api.nvim_buf_get_name(other) == old_name then
      api.nvim_buf_delete(other, {})
    end
  end
end

--- Tells whether the buffer holds just what its file does. If so, it may be saved later.
---@param buf integer
---@return boolean
function M.confirm_clean(buf)
  local is_clean = not vim.bo[buf].modified and mirrors_disk(buf)
  if is_clean then
    note_synced(buf)
  end
  return is_clean
end

local function attach(buf)
  if server.client and M.is_file(buf) then
    vim.lsp.buf_attach_client(buf, server.client.id)
  end
end

--- Shows the server every file that is open, now and later.
function M.attach_all()
  local group = api.nvim_create_augroup("nub.buffers", {})
  local function on(events, action)
    api.nvim_create_autocmd(events, {
      group = group,
      callback = function(event)
        action(event.buf)
      end,
    })
  end
  on({ "BufReadPost", "BufNewFile", "BufWritePost" }, note_synced)
  on({ "BufReadPost", "BufNewFile", "BufWritePost", "BufFilePost" }, attach)
  on("BufFilePre", function(buf) -- the server knows a buffer by its name
    if server.client and vim.lsp.buf_is_attached(buf, server.client.id) then
      vim.lsp.buf_detach_client(buf, server.client.id)
    end
  end)
  for _, buf in ipairs(vim.tbl_filter(M.is_file, api.nvim_list_bufs())) do
    reload(buf) -- or the server would take old text for unsaved typing
    if not synced[buf] then
      note_synced(buf)
    end
    attach(buf)
  end
  untitled.share_again()
end

return M
